package audit

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
)

// TestMain lets the test binary stand in for another process that shares the log.
func TestMain(m *testing.M) {
	if dir := os.Getenv("AUDIT_TEST_DIR"); dir != "" {
		l := Open(dir, Options{MaxFileBytes: racingFileBytes})
		for i := range racingEntries {
			if err := l.Write(Entry{Caller: os.Args[1], Session: i + 1}); err != nil {
				fmt.Println(err)
				os.Exit(1)
			}
		}
		return
	}
	goleak.VerifyTestMain(m)
}

const racingEntries, racingFileBytes = 300, 12 << 10

func open(t testing.TB, dir string, o Options) *Log {
	l := Open(dir, o)
	t.Cleanup(func() { l.Close() })
	return l
}

func write(t testing.TB, l *Log, entries ...Entry) {
	t.Helper()
	for _, e := range entries {
		if err := l.Write(e); err != nil {
			t.Fatal(err)
		}
	}
}

func expect(t *testing.T, dir string, f Filter, n int, sessions ...int) {
	t.Helper()
	entries, err := Recent(dir, f, n)
	var got []int
	for _, e := range entries {
		got = append(got, e.Session)
	}
	if err != nil || !slices.Equal(got, sessions) {
		t.Errorf("Recent(%+v, %d) = %v, %v; want %v", f, n, got, err, sessions)
	}
}

func TestNothingIsCreatedBeforeTheFirstLine(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	l := open(t, dir, Options{})
	expect(t, dir, Filter{}, 5)
	if _, err := os.Stat(dir); !os.IsNotExist(err) {
		t.Fatalf("the folder exists: %v", err)
	}
	write(t, l, Entry{Time: time.Unix(0, 0), Caller: "c", Addr: "a", Chat: "h", Tool: "t", Outcome: OK, Detail: "d",
		Args: []byte("{\"z\": \"a && b\",\n \"a\": [1.50, null, true, {}]}"), Session: 3, DurationMS: 1.23456})
	want := `{"v":1,"time":"1970-01-01T00:00:00Z","caller":"c","addr":"a","chat":"h","tool":"t",` +
		`"args":{"z":"a && b","a":[1.50,null,true,{}]},"outcome":"ok","detail":"d","session":3,"duration_ms":1.235}` + "\n"
	if got, err := os.ReadFile(current(dir)); string(got) != want {
		t.Errorf("wrote %s (%v)", got, err)
	}
	if info, err := os.Stat(current(dir)); err != nil || info.Mode() != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the file is %v (%v)", info, err)
	}
}

func TestFiltersSelect(t *testing.T) {
	dir, now := t.TempDir(), time.Now()
	write(t, open(t, dir, Options{MaxFileBytes: 200}),
		Entry{Session: 1, Tool: "exec", Caller: "a", Outcome: OK, Time: now.Add(-time.Hour), Args: json.RawMessage(`{"cmd":"echo \"Hi\""}`)},
		Entry{Session: 2, Tool: "read", Caller: "b", Outcome: Refused, Detail: "a secret file"},
		Entry{Session: 3, Tool: "exec", Caller: "b", Outcome: Failed, Chat: "x"})
	expect(t, dir, Filter{}, -1, 1, 2, 3)
	expect(t, dir, Filter{}, 2, 2, 3)
	expect(t, dir, Filter{}, 0)
	expect(t, dir, Filter{Tool: "exec"}, 2, 1, 3)
	expect(t, dir, Filter{Caller: "b", Outcome: Refused}, 9, 2)
	expect(t, dir, Filter{Chat: "x"}, 9, 3)
	expect(t, dir, Filter{Text: "SECRET"}, 9, 2)
	expect(t, dir, Filter{Text: `echo "hi"`}, 9, 1)
	expect(t, dir, Filter{Since: now.Add(-time.Minute)}, 9, 2, 3)
	expect(t, dir, Filter{Keep: func(e Entry) bool { return e.Session < 3 }}, 1, 2)
}

func TestDamageCostsOnlyItsOwnLine(t *testing.T) {
	dir := t.TempDir()
	l := open(t, dir, Options{})
	want := []int{}
	for i, damage := range []string{`{"v":1,"time":"20`, "null\n", strings.Repeat("\x00", 200<<10), ""} {
		for range 100 { // enough to cross the blocks in which the file is read
			want = append(want, len(want)+1)
			write(t, l, Entry{Session: len(want), Detail: strings.Repeat("x", 300*i)})
		}
		f, err := os.OpenFile(current(dir), os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprint(f, damage)
		f.Close()
	}
	expect(t, dir, Filter{}, -1, want...)
}

func follow(t *testing.T, dir string, n int) (next func() Entry) {
	ctx, cancel := context.WithCancel(context.Background())
	entries, done := make(chan Entry, 10_000), make(chan error)
	go func() { done <- Follow(ctx, dir, Filter{}, n, func(e Entry) { entries <- e }) }()
	t.Cleanup(func() {
		cancel()
		if err := <-done; err != nil || len(entries) > 0 {
			t.Errorf("Follow ended with %v, and %d entries too many", err, len(entries))
		}
	})
	return func() Entry {
		select {
		case e := <-entries:
			return e
		case <-time.After(30 * time.Second):
			t.Fatal("no entry came")
			return Entry{}
		}
	}
}

func TestRacingProcessesLoseNoLine(t *testing.T) {
	dir := t.TempDir()
	next := follow(t, dir, -1)
	var writers []*exec.Cmd
	for i := range 4 {
		cmd := exec.CommandContext(t.Context(), os.Args[0], strconv.Itoa(i))
		cmd.Env, cmd.Stdout = append(os.Environ(), "AUDIT_TEST_DIR="+dir), os.Stdout
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		writers = append(writers, cmd)
	}
	for _, cmd := range writers {
		if err := cmd.Wait(); err != nil {
			t.Fatal(err)
		}
	}
	entries, err := Recent(dir, Filter{}, -1)
	if err != nil || len(entries) != len(writers)*racingEntries || len(rotated(dir)) < 5 {
		t.Fatalf("%d entries in %d files: %v", len(entries), len(files(dir)), err)
	}
	last := map[string]int{}
	for _, e := range entries {
		last[e.Caller]++
		if followed := next(); e.Session != last[e.Caller] || followed.String() != e.String() {
			t.Fatalf("entry %d of its writer is %v, and was followed as %v", last[e.Caller], e, followed)
		}
	}
}

func TestFollowingAndWritingGoOnAfterClear(t *testing.T) {
	dir := t.TempDir()
	l := open(t, dir, Options{MaxFileBytes: 150})
	write(t, l, Entry{Session: 1}, Entry{Session: 2}, Entry{Session: 3})
	next := follow(t, dir, 1)
	if e := next(); e.Session != 3 {
		t.Fatalf("began with %v", e)
	}
	for session := 4; session < 7; session++ {
		if err := Clear(dir); err != nil {
			t.Fatal(err)
		}
		write(t, l, Entry{Session: session})
		if notice, e := next(), next(); notice.Outcome != Notice || e.Session != session {
			t.Fatalf("after Clear came %v and %v", notice, e)
		}
		expect(t, dir, Filter{}, -1, 0, session)
	}
}

func TestTotalSizeIsBounded(t *testing.T) {
	dir := t.TempDir()
	l := open(t, dir, Options{MaxFileBytes: 1000})
	for i := range 500 {
		write(t, l, Entry{Session: i})
	}
	var total int
	for _, path := range files(dir) {
		content, err := os.ReadFile(path)
		if total += len(content); err != nil || len(content) > 1000 {
			t.Errorf("%s has %d bytes (%v)", path, len(content), err)
		}
	}
	if total < 9000 || total > 11_000 {
		t.Errorf("%d bytes are kept", total)
	}
	expect(t, dir, Filter{}, 2, 498, 499)
}

func TestOldEntriesGoOnAQuietMachine(t *testing.T) {
	const day = 24 * time.Hour
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		l := open(t, dir, Options{Retention: 8 * day})
		call := func(session int) {
			write(t, l, Entry{Session: session})
			if err := os.Chtimes(current(dir), time.Now(), time.Now()); err != nil { // the disk has the real clock
				t.Fatal(err)
			}
		}
		wait := func(d time.Duration) { time.Sleep(d); synctest.Wait() }
		call(1)
		wait(7 * day)
		call(2)
		expect(t, dir, Filter{}, -1, 1, 2)
		wait(2 * day)
		expect(t, dir, Filter{}, -1, 2)

		l.Close()
		wait(30 * day)
		expect(t, dir, Filter{}, -1, 2)
		l = open(t, dir, Options{Retention: 8 * day})
		call(3)
		expect(t, dir, Filter{}, -1, 3)
	})
}

func BenchmarkWrite(b *testing.B) {
	l := open(b, b.TempDir(), Options{})
	e := Entry{Caller: "chatgpt", Tool: "exec_command", Outcome: OK, Args: json.RawMessage(`{"cmd":"go test ./...","workdir":"app"}`)}
	for b.Loop() {
		if err := l.Write(e); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkEncodeLargeArguments(b *testing.B) {
	e := Entry{Args: json.RawMessage(`{"content":"` + strings.Repeat(`a line of text\n`, 1<<16) + `"}`)}
	b.SetBytes(int64(len(e.Args)))
	for b.Loop() {
		if _, err := encode(e, hide); err != nil {
			b.Fatal(err)
		}
	}
}
