package outlog

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tieline/tieline/internal/plain"
	"github.com/tieline/tieline/internal/testenv"
)

// checkKept compares all that a log says it has kept with what was written.
func checkKept(t rapid.TB, l *Log, written []byte) {
	err := l.View(func(v View) error {
		from, to := v.Gap()
		for _, r := range [][2]int64{{0, from}, {to, int64(len(written))}} {
			got, err := v.read(r[0], r[1])
			if err != nil || v.Size() != int64(len(written)) || !bytes.Equal(got, written[r[0]:r[1]]) {
				return fmt.Errorf("range %v of %d differs: %w", r, v.Size(), err)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestKeepsTheStartAndTheEndWithinTheCap(t *testing.T) {
	testenv.Seed(t)
	path := filepath.Join(t.TempDir(), "log")
	rapid.Check(t, func(t *rapid.T) {
		const limit = 1024
		l := New(limit)
		chunks := rapid.SliceOfN(rapid.SliceOfN(rapid.Byte(), 0, 1500), 1, 12).Draw(t, "chunks")
		move := rapid.IntRange(0, len(chunks)-1).Draw(t, "move")
		var written []byte
		for i, chunk := range chunks {
			if i == move {
				if err := l.MoveTo(path); err != nil {
					t.Fatal(err)
				}
			}
			_, _ = l.Write(chunk)
			written = append(written, chunk...)
			checkKept(t, l, written)
		}
		checkKept(t, Open(path), written)
		l.Close()
		checkKept(t, l, written)
		from, to := l.Gap()
		if info, _ := os.Stat(path); info.Size() > limit+headerSize || int64(len(written))-(to-from) < min(int64(len(written)), limit*3/4) {
			t.Fatalf("%d bytes on disk, with %d to %d dropped", info.Size(), from, to)
		}
	})
}

func TestGoesOnInMemoryWhenTheDiskFails(t *testing.T) {
	l := New(16 << 20)
	if err := l.MoveTo(filepath.Join(t.TempDir(), "log")); err != nil {
		t.Fatal(err)
	}
	written := bytes.Repeat([]byte("0123456789abcde\n"), 100_000)
	_, _ = l.Write(written[:1000])
	l.data.(*os.File).Close()
	_, _ = l.Write(written[1000:])
	checkKept(t, l, written)
	if _, to := l.Gap(); l.OnDisk() || len(*l.data.(*memory)) > memoryCap+headerSize || to > int64(len(written))-memoryCap/2 {
		t.Errorf("the log kept from %d on, in %d bytes", to, len(*l.data.(*memory)))
	}
}

func TestScanSeesEachKeptLineOnceAtItsOffset(t *testing.T) {
	l := New(1 << 20)
	var written strings.Builder
	for i := range 200_000 {
		fmt.Fprintf(&written, "line %d\n", i)
	}
	all := written.String() + "open"
	_, _ = l.Write([]byte(all))
	gapFrom, gapTo := l.Gap()
	var seen strings.Builder
	next, err := l.Scan(0, plain.Options{}, func(base int64, text *plain.Text) bool {
		for offset, line := range text.Lines() {
			if at := base + int64(offset); !strings.HasPrefix(all[at:], string(line)) {
				t.Fatalf("%q is not at %d", line, at)
			}
		}
		seen.Write(text.Bytes())
		return true
	})
	if err != nil || next != int64(written.Len()) || gapTo == 0 || seen.String() != all[:gapFrom]+all[gapTo:] {
		t.Errorf("the scan saw %d bytes and ended at %d, %v", seen.Len(), next, err)
	}
}

func TestPagingCrossesAGapThatSplitsACharacterOrCode(t *testing.T) {
	for _, unit := range []string{"漢", "\x1b[31m"} {
		l := New(1024)
		_, _ = l.Write([]byte(strings.Repeat(unit, 1000)))
		err := l.View(func(v View) error {
			for from := int64(0); from < v.Size(); {
				part, err := v.Head(from, v.Size(), 200, plain.Options{})
				if err != nil || part.To <= from {
					return errors.Join(err, fmt.Errorf("paging is stuck at %d", from))
				}
				from = part.To
			}
			return nil
		})
		if err != nil {
			t.Errorf("%q: %v", unit, err)
		}
	}
}

func TestAFileThatIsNoLogIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	for _, content := range []string{"", strings.Repeat("x", 100), magic + strings.Repeat("\x00", 24)} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if Open(path).View(func(View) error { return nil }) == nil {
			t.Errorf("%q was read as a log", content)
		}
	}
}
