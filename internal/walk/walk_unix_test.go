//go:build unix

package walk_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tieline/tieline/internal/walk"
)

func TestLinksAndFIFOsAreListedButNeverOpened(t *testing.T) {
	outside := newTree(t, "secret", "rules=*")
	root := newTree(t, "file=12345")
	must(t, root.Chmod("file", 0o750|fs.ModeSetuid))
	must(t, root.Symlink(".", "loop"))
	must(t, root.Symlink(outside.Name(), "out"))
	must(t, root.Symlink(filepath.Join(outside.Name(), "rules"), ".gitignore"))
	must(t, root.Mkdir("d", 0o755))
	must(t, unix.Mkfifo(filepath.Join(root.Name(), "d/.gitignore"), 0o644))
	must(t, unix.Mkfifo(filepath.Join(root.Name(), "d/.git"), 0o644))
	must(t, root.Mkdir("d/e", 0o755))

	if got, _ := list(t, root, ".", walk.Options{}); got != ".gitignore d/ d/.gitignore d/e/ file loop out" {
		t.Errorf("got %q", got)
	}
	if got, _ := list(t, root, "d/e", walk.Options{}); got != "" {
		t.Errorf("got %q", got)
	}
	_, err := walk.Walk(t.Context(), root, walk.Options{}, func(e *walk.Entry) error {
		if _, err := read(e); errors.Is(err, walk.ErrNotRegular) == (e.Path == "file") {
			t.Errorf("opening %s: %v", e.Path, err)
		}
		got, err := e.Info()
		want, _ := root.Lstat(e.Path)
		if err != nil || got.Mode() != want.Mode() || got.Size() != want.Size() || !got.ModTime().Equal(want.ModTime()) {
			t.Errorf("%s: got %v, %v, want %v", e.Path, got, err, want)
		}
		if target, _ := e.Readlink(); e.Path == "loop" && target != "." {
			t.Errorf("loop points at %q", target)
		}
		return nil
	})
	must(t, err)
}

// Each swap happens at the worst moment: after the entry was listed and before it is opened.
func TestSwapsDuringTheWalkLeadNowhere(t *testing.T) {
	outside := newTree(t, "x=secret")
	root := newTree(t, "dir/x", "parent/x=inside", "file", "fifo", "fifodir/x")
	summary, err := walk.Walk(t.Context(), root, walk.Options{}, func(e *walk.Entry) error {
		var swap error
		switch e.Path {
		case "dir":
			swap = errors.Join(root.RemoveAll("dir"), root.Symlink(outside.Name(), "dir"))
		case "parent/x":
			swap = errors.Join(root.Rename("parent", "moved"), root.Symlink(outside.Name(), "parent"))
		case "file":
			swap = errors.Join(root.Remove("file"), root.Symlink(filepath.Join(outside.Name(), "x"), "file"))
		case "fifo", "fifodir":
			swap = errors.Join(root.RemoveAll(e.Path), unix.Mkfifo(filepath.Join(root.Name(), e.Path), 0o644))
		}
		if swap != nil {
			t.Error(swap)
		}
		if e.Type.IsDir() {
			return nil
		}
		content, err := read(e)
		if (err == nil) != (e.Path == "parent/x") || err == nil && content != "inside" {
			t.Errorf("reading %s gave %q, %v", e.Path, content, err)
		}
		return err
	})
	must(t, err)
	if summary.Unreadable != 4 {
		t.Errorf("%d entries were unreadable, want the 4 that were swapped", summary.Unreadable)
	}
}

func TestFewDescriptorsAreOpenAndNoneIsLeft(t *testing.T) {
	root := newTree(t, manyFiles(600)...)
	open := func() int {
		dir, err := os.Open("/dev/fd")
		if err != nil {
			t.Error(err)
			return 0
		}
		defer dir.Close()
		names, _ := dir.Readdirnames(0)
		return len(names)
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	before := open()
	for _, stopAt := range []string{"", "10/10/f"} {
		var mu sync.Mutex
		most := 0
		_, err := walk.Walk(t.Context(), root, walk.Options{}, func(e *walk.Entry) error {
			mu.Lock()
			defer mu.Unlock()
			if most = max(most, open()); e.Path == stopAt {
				return fs.SkipAll
			}
			return nil
		})
		must(t, err)
		if after := open(); most <= before || most > before+4*3 || after != before {
			t.Errorf("open descriptors: %d before, at most %d, %d after", before, most, after)
		}
	}
}
