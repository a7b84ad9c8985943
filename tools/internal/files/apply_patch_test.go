package files

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func patchOf(lines ...string) args {
	return args{"input": "*** Begin Patch\n" + strings.Join(lines, "\n") + "\n*** End Patch"}
}

// filesIn returns the content of each file below dir, after a * if it is executable.
func filesIn(t testing.TB, dir string) tree {
	t.Helper()
	files := tree{}
	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		files[filepath.ToSlash(path[len(dir)+1:])] = strings.Repeat("*", int(info.Mode()>>6&1)) + string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func (r rig) expectTree(want tree) {
	r.t.Helper()
	if diff := cmp.Diff(want, filesIn(r.t, r.Root)); diff != "" {
		r.t.Errorf("the root (-want +got):\n%s", diff)
	}
}

func TestPatchAddsEditsMovesAndDeletes(t *testing.T) {
	before := tree{"p/edit": "a\n  b\n", "p/move": "a\n", "p/data": "\x00\x01", "p/gone": "\x00"}
	r := newRig(t, before)
	call := patchOf("*** Add File: d/new", "+${vars.x}", "*** Update File: edit", "-b", "+c", "*** Delete File: gone",
		"*** Update File: move", "*** Move to: d/moved", "-a", "+b", "*** Update File: data", "*** Move to: data2")
	report := []string{
		"added p/d/new (1 line)", "edited p/edit (+1 -1 at line 2) (matched ignoring whitespace or punctuation)", "deleted p/gone",
		"moved p/move to p/d/moved (+1 -1 at line 1)", "moved p/data to p/data2",
	}
	call["workdir"], call["dry_run"] = "p", true
	r.expect("apply_patch", call, append([]string{"dry run: the patch applies; without dry_run the result is"}, report...)...)
	r.expectTree(before)
	call["dry_run"] = false
	r.expect("apply_patch", call, report...)
	r.expectTree(tree{"p/d/new": "${vars.x}\n", "p/edit": "a\nc\n", "p/d/moved": "b\n", "p/data2": "\x00\x01"})
}

func TestEachPartOfAPatchSeesThoseBeforeIt(t *testing.T) {
	r := newRig(t, tree{"a": "a\n", "b": "b\n", "c": "c\n"})
	r.OK("apply_patch", patchOf(
		"*** Update File: a", "*** Move to: spare", "-a", "+A", "*** Update File: b", "*** Move to: a", "*** Update File: spare", "*** Move to: b",
		"*** Update File: a", "+2", "*** Update File: b", "+1", "*** Delete File: c", "*** Add File: c", "+C", "*** Update File: c", "+3"))
	r.expectTree(tree{"a": "b\n2\n", "b": "A\n1\n", "c": "C\n3\n"})
}

func TestPatchThatFailsAtItsEndChangesNothing(t *testing.T) {
	before := tree{"first": "a\n", "last": "a\n", "dir/server.go": "", "data": "\x00", ".env": "a\n", ".git/config": "a\n"}
	r := newRig(t, before)
	for last, want := range map[string]string{
		"*** Update File: last\n-b":                          "no file was changed: last: hunk 1: its lines were not found",
		"*** Add File: last\n+b":                             "last: already exists; to replace it, delete it",
		"*** Update File: data\n*** Move to: last":           "last: already exists",
		"*** Update File: data\n+b":                          "binary",
		"*** Delete File: dir/sever.go":                      "did you mean dir/server.go?",
		"*** Delete File: dir":                               "is a folder",
		"*** Add File: new\n+b":                              "both a file and a folder",
		"*** Add File: ../outside\n+b":                       "Policy: ",
		"*** Update File: .env\n*** Move to: plain":          "Policy: ",
		"*** Update File: last\n*** Move to: .mcp.json":      "Policy: ",
		"*** Update File: .git/config\n*** Move to: setting": "Policy: ",
		"*** Delete File: .git/config":                       "Policy: ",
	} {
		r.Fails("apply_patch", patchOf("*** Update File: first", "-a", "+b", "*** Add File: new/file", "+x", last), want)
		r.expectTree(before)
	}
	r.Fails("apply_patch", args{"input": "--- a/last\n+++ /dev/null\n@@ -1 +0,0 @@\n-other\n"}, "not found")
	r.WriteFile("last", "a\nb\n")
	r.Fails("apply_patch", args{"input": "--- a/last\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n"}, "holds more than")
	r.Fails("apply_patch", patchOf(strings.Repeat("*** Delete File: last\n", maxBatchFiles+1)), "over the limit")
}

func TestParallelPatchesAllLand(t *testing.T) {
	const patches = 8
	r := newRig(t, tree{"0": "", "1": ""})
	var wg sync.WaitGroup
	for i := range patches {
		wg.Go(func() {
			if got := r.Call("apply_patch", patchOf(fmt.Sprintf("*** Update File: %d\n+x\n*** Update File: %d\n+x", i%2, 1-i%2))); got.IsError {
				t.Error(got.Text)
			}
		})
	}
	wg.Wait()
	r.expectTree(tree{"0": strings.Repeat("x\n", patches), "1": strings.Repeat("x\n", patches)})
}
