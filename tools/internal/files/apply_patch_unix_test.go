//go:build unix

package files

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/tieline/tieline/internal/testenv"
)

func TestPatchKeepsModes(t *testing.T) {
	r := newRig(t, tree{"script": "a\n", "private": "a\n", "locked": "a\n"})
	for name, mode := range map[string]os.FileMode{"script": 0o755, "private": 0o600, "locked": 0o444} {
		r.must(os.Chmod(r.Path(name), mode))
	}
	r.Fails("apply_patch", patchOf("*** Update File: locked", "+b"), "read-only")
	r.OK("apply_patch", patchOf("*** Update File: script", "*** Move to: bin/script", "+b", "*** Update File: locked", "*** Move to: still"))
	r.expect("apply_patch", args{"input": "diff --git a/private b/private\nold mode 100644\nnew mode 100755\n"}, "edited private (executable)")
	for name, want := range map[string]os.FileMode{"bin/script": 0o755, "private": 0o700, "still": 0o444} {
		if info, err := os.Stat(r.Path(name)); err != nil || info.Mode() != want {
			t.Errorf("%s: got %v, %v; want %v", name, info, err, want)
		}
	}
}

func TestPatchEditsThroughALinkButMovesAndDeletesTheLink(t *testing.T) {
	r := newRig(t, tree{"real": "a\n", ".env": "secret\n"})
	for link, target := range map[string]string{"one": "real", "two": "real", "three": "real", "dangling": "nowhere", "hidden": ".env"} {
		r.must(os.Symlink(target, r.Path(link)))
	}
	r.Fails("apply_patch", patchOf("*** Add File: dangling", "+x"), "already exists")
	r.Fails("apply_patch", patchOf("*** Update File: hidden", "+x"), "Policy: ")
	r.OK("apply_patch", patchOf("*** Update File: one", "*** Move to: moved", "-a", "+b", "*** Delete File: two",
		"*** Delete File: three", "*** Add File: three", "+own", "*** Update File: three", "+more", "*** Update File: hidden", "*** Move to: plain"))
	r.expectTree(tree{"real": "b\n", "three": "own\nmore\n", ".env": "secret\n"})
	r.Fails("read_files", args{"paths": "plain"}, "Policy: ")
	for link, want := range map[string]string{"one": "", "two": "", "moved": "real"} {
		if got, _ := os.Readlink(r.Path(link)); got != want {
			t.Errorf("%s leads to %q, want %q", link, got, want)
		}
	}
}

// A draft is a file of a random tree.
type draft struct {
	lines                  []string
	bom, ending            string
	unfinished, executable bool
}

func (d draft) write(path string) error {
	content, mode := d.bom, os.FileMode(0o644)
	for _, line := range d.lines {
		content += line + d.ending
	}
	if d.unfinished {
		content = strings.TrimSuffix(content, d.ending)
	}
	if d.executable {
		mode = 0o755
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), mode)
}

// drawTrees returns a tree, and the same after some work on it. Its lines
// repeat, and look like the syntax of a patch.
func drawTrees(t *rapid.T) (before, after map[string]draft) {
	line := rapid.SampledFrom([]string{"a", "a", " a", "a ", "b", "", "\t", "-- a/x", "++ b/x", "- ", "@@ -1 +1 @@", `\ x`, "*** End Patch", "```", "é–", "diff --git a/x b/x"})
	before, after = map[string]draft{}, map[string]draft{}
	for _, name := range []string{"f", "a/f", "b/a b/c d", "ü/\"q\"\t\\", "~x", "end "} {
		d := draft{
			lines: rapid.SliceOfN(line, 0, 30).Draw(t, "lines"), ending: rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "ending"),
			bom: rapid.SampledFrom([]string{"", "", "\uFEFF"}).Draw(t, "bom"), unfinished: rapid.Bool().Draw(t, "unfinished"), executable: rapid.Bool().Draw(t, "x"),
		}
		fate := rapid.SampledFrom([]string{"edit", "edit", "move", "add", "delete"}).Draw(t, "fate")
		if fate != "add" {
			before[name] = d
		}
		d.lines, d.unfinished, d.executable = slices.Clone(d.lines), rapid.Bool().Draw(t, "unfinished"), rapid.Bool().Draw(t, "x")
		for range rapid.IntRange(0, 3).Draw(t, "edits") {
			at := rapid.IntRange(0, len(d.lines)).Draw(t, "at")
			d.lines = slices.Replace(d.lines, at, min(at+rapid.IntRange(0, 2).Draw(t, "cut"), len(d.lines)), rapid.SliceOfN(line, 0, 2).Draw(t, "new")...)
		}
		if rapid.IntRange(0, 4).Draw(t, "conversion") == 4 {
			d.ending, d.bom = rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "ending"), rapid.SampledFrom([]string{"", "\uFEFF"}).Draw(t, "bom")
		}
		if fate == "move" {
			name = "new/" + name
		}
		if fate != "delete" {
			after[name] = d
		}
	}
	return before, after
}

func TestGitDiffGivesTheTreeThatGitHas(t *testing.T) {
	testenv.Seed(t)
	program, r, repo, source := testenv.Need(t, "git"), newRig(t, nil), t.TempDir(), t.TempDir()
	git := func(dir string, words ...string) string {
		cmd := exec.Command(program, words...)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + repo, "GIT_CONFIG_NOSYSTEM=1", "GIT_DIR=" + repo, "GIT_WORK_TREE=" + dir}
		out, err := cmd.Output()
		r.must(err)
		return string(out)
	}
	git(source, "init")
	lay := func(dir string, files map[string]draft) {
		r.must(os.RemoveAll(dir))
		r.must(os.Mkdir(dir, 0o755))
		for _, name := range slices.Sorted(maps.Keys(files)) {
			r.must(files[name].write(filepath.Join(dir, name)))
		}
		git(dir, "add", "--all")
	}
	rapid.Check(t, func(rt *rapid.T) {
		before, after := drawTrees(rt)
		lay(r.Path("work"), before)
		base := strings.TrimSpace(git(r.Path("work"), "write-tree"))
		lay(source, after)
		diff := git(source, "diff", "--cached", base,
			rapid.SampledFrom([]string{"-U3", "-U1", "-U0"}).Draw(rt, "context"),
			rapid.SampledFrom([]string{"-M", "--no-renames", "--no-prefix"}).Draw(rt, "option"))
		if diff == "" {
			rt.Skip("nothing changed")
		}
		got := r.Call("apply_patch", args{"input": diff, "workdir": "work"})
		if wrong := cmp.Diff(filesIn(t, source), filesIn(t, r.Path("work"))); wrong != "" || got.IsError {
			rt.Fatalf("%s\n%q\n(-git +got):\n%s", got.Text, diff, wrong)
		}
	})
}
