package walk_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/tieline/tieline/internal/testenv"
	"github.com/tieline/tieline/internal/walk"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newTree makes files from "path" or "path=content", away from the user's git config.
func newTree(t *testing.T, files ...string) *os.Root {
	t.Helper()
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", home)
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(home, "none"))
	root, err := os.OpenRoot(t.TempDir())
	must(t, err)
	t.Cleanup(func() { root.Close() })
	for _, file := range files {
		name, content, _ := strings.Cut(file, "=")
		must(t, root.MkdirAll(filepath.Dir(name), 0o755))
		must(t, root.WriteFile(name, []byte(content), 0o644))
	}
	return root
}

// list returns the paths of a walk in order, with "/" after folders and "!" after ignored entries.
func list(t *testing.T, root *os.Root, dir string, opts walk.Options) (string, walk.Summary) {
	t.Helper()
	paths := walk.NewLeast(1000, walk.Compare)
	start, err := root.OpenRoot(dir)
	must(t, err)
	defer start.Close()
	opts.Base = root.Name()
	summary, err := walk.Walk(t.Context(), start, opts, func(e *walk.Entry) error {
		path := e.Path
		if e.Type.IsDir() {
			path += "/"
		}
		if e.Ignored {
			path += "!"
		}
		paths.Add(path)
		return nil
	})
	must(t, err)
	return strings.Join(paths.Sorted(), " "), summary
}

func read(e *walk.Entry) (string, error) {
	f, err := e.Open()
	if err != nil {
		return "", err
	}
	defer f.Close()
	content, err := io.ReadAll(f)
	return string(content), err
}

func TestOptionsChooseWhatIsVisited(t *testing.T) {
	root := newTree(t, ".git/HEAD", ".gitignore=out/\n*.o", "a.go", "a/b.o", "a/c/d", "out/x", "vendor/v")
	hideA := func(path string, isDir bool) bool { return isDir && path == filepath.Join(root.Name(), "a") }
	for _, tc := range []struct {
		name, dir string
		opts      walk.Options
		want      string
		ignored   int
	}{
		{"default", ".", walk.Options{}, ".gitignore a/ a/c/ a/c/d a.go vendor/ vendor/v", 2},
		{"depth", ".", walk.Options{Depth: 1}, ".gitignore a/ a.go vendor/", 1},
		{"skip", ".", walk.Options{Skip: hideA}, ".gitignore a.go vendor/ vendor/v", 1},
		{"ignored", ".", walk.Options{IncludeIgnored: true, Depth: 2}, ".gitignore a/ a/b.o! a/c/ a.go out/! out/x! vendor/ vendor/v", 0},
		{"git", ".", walk.Options{IncludeGit: true, Depth: 1}, ".git/ .gitignore a/ a.go vendor/", 1},
		{"rules from above", "a", walk.Options{}, "c/ c/d", 1},
		{"an ignored folder by name", "out", walk.Options{}, "x", 0},
	} {
		if got, summary := list(t, root, tc.dir, tc.opts); got != tc.want || summary.Ignored != tc.ignored {
			t.Errorf("%s: got %q with %d ignored, want %q with %d", tc.name, got, summary.Ignored, tc.want, tc.ignored)
		}
	}
}

func TestNestedRepositoryHasOnlyItsOwnRules(t *testing.T) {
	root := newTree(t, ".gitignore=*.a", "x.a", "x.b", "n/.git/info/exclude=*.b", "n/x.a", "n/x.b")
	if got, _ := list(t, root, ".", walk.Options{}); got != ".gitignore n/ n/x.a x.b" {
		t.Errorf("got %q", got)
	}
}

func TestSameFilesAsGit(t *testing.T) {
	git := testenv.Need(t, "git")
	rng := rand.New(rand.NewPCG(5, 6))
	pick := func(from ...string) string { return from[rng.IntN(len(from))] }
	var files []string
	for range 400 {
		var dir strings.Builder
		for range rng.IntN(5) {
			dir.WriteString(pick("a/", "b/", "build/", ".h/"))
		}
		rule := func() string {
			return pick("*.o", "!*.o", "/a/b", "build/", "!build", "b/**/x", "**/a/*.c", "/*.c", "!y.*") + "\n"
		}
		files = append(files, dir.String()+pick("x", "x.o", "y.o", "x.c", "y.c", ".gitignore="+rule()+rule()))
	}
	root := newTree(t, files...)
	var out []byte
	for _, args := range [][]string{{"init", "-q"}, {"ls-files", "--others", "--exclude-standard"}} {
		cmd := exec.Command(git, args...)
		cmd.Dir = root.Name()
		var err error
		out, err = cmd.Output()
		must(t, err)
	}
	want := strings.Fields(string(out))
	slices.SortFunc(want, walk.Compare)

	all, summary := list(t, root, ".", walk.Options{})
	got := slices.DeleteFunc(strings.Fields(all), func(path string) bool { return strings.HasSuffix(path, "/") })
	if diff := cmp.Diff(want, got); diff != "" || summary.Ignored < 10 {
		t.Errorf("%d ignored; files (-git +ours):\n%s", summary.Ignored, diff)
	}
}

func TestVisitorSteersTheWalk(t *testing.T) {
	root := newTree(t, "a/x", "b/x", "c/x=content", "d/x")
	var mu sync.Mutex
	seen := map[string]string{}
	summary, err := walk.Walk(t.Context(), root, walk.Options{}, func(e *walk.Entry) error {
		switch e.Path {
		case "a":
			return fs.SkipDir
		case "b/x", "d":
			return fs.ErrPermission
		case "b", "c":
			return nil
		}
		mu.Lock()
		defer mu.Unlock()
		var err error
		seen[e.Path], err = read(e)
		return err
	})
	must(t, err)
	if diff := cmp.Diff(map[string]string{"c/x": "content"}, seen); diff != "" {
		t.Error(diff)
	}
	if summary.Unreadable != 2 || summary.Problem.Path != "b/x" || !errors.Is(summary.Problem, fs.ErrPermission) {
		t.Errorf("got %+v", summary)
	}
}

func manyFiles(n int) (files []string) {
	for i := range n {
		files = append(files, fmt.Sprintf("%d/%d/f", i%20, i))
	}
	return files
}

func TestWalkEndsEarly(t *testing.T) {
	root := newTree(t, manyFiles(200)...)
	for _, want := range []error{nil, context.Canceled} {
		ctx, cancel := context.WithCancel(t.Context())
		var visits atomic.Int64
		_, err := walk.Walk(ctx, root, walk.Options{}, func(*walk.Entry) error {
			switch {
			case visits.Add(1) < 10:
			case want == nil:
				return fs.SkipAll
			default:
				cancel()
			}
			return nil
		})
		cancel()
		if !errors.Is(err, want) || visits.Load() > 50 {
			t.Errorf("got %v after %d visits, want %v after about 10", err, visits.Load(), want)
		}
	}
}

func TestPanicReachesTheCaller(t *testing.T) {
	root := newTree(t, "a/x")
	defer func() {
		if got := recover(); got != "boom" {
			t.Errorf("recovered %v", got)
		}
	}()
	_, err := walk.Walk(t.Context(), root, walk.Options{}, func(*walk.Entry) error { panic("boom") })
	t.Errorf("Walk returned %v", err)
}

func TestFoldersBelowMaxDepthAreReported(t *testing.T) {
	root := newTree(t, strings.Repeat("d/", walk.MaxDepth)+"f")
	got, summary := list(t, root, ".", walk.Options{})
	if strings.Contains(got, "f") || summary.Unreadable != 1 || !errors.Is(summary.Problem, walk.ErrTooDeep) {
		t.Errorf("got %+v", summary)
	}
}

func TestLeastKeepsTheLeastInAnyOrder(t *testing.T) {
	least := walk.NewLeast(5, func(a, b int) int { return a - b })
	var adders sync.WaitGroup
	for values := range slices.Chunk(rand.New(rand.NewPCG(7, 8)).Perm(1000), 100) {
		adders.Go(func() {
			for _, v := range values {
				least.Add(v)
			}
		})
	}
	adders.Wait()
	if got := least.Sorted(); !slices.Equal(got, []int{0, 1, 2, 3, 4}) || least.Admits(5) {
		t.Errorf("got %v; admits 5: %v", got, least.Admits(5))
	}
}
