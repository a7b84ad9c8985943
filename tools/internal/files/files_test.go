package files

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/tieline/tieline/internal/config"
	"github.com/tieline/tieline/internal/gate/gatetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	args = gatetest.Args
	tree = map[string]string
)

// A rig is the file tools on a root of their own.
type rig struct {
	*gatetest.Rig
	t *testing.T
}

func newRig(t *testing.T, files tree, adjust ...func(*config.Config)) rig {
	t.Helper()
	r := rig{gatetest.New(t, Tools(), adjust...), t}
	for name, content := range files {
		r.WriteFile(name, content)
	}
	return r
}

const smallLimit = 1000

func smallReplies(cfg *config.Config) { cfg.Limits.Reply = smallLimit }

// expect makes a call whose reply must be exactly these lines.
func (r rig) expect(tool string, a args, lines ...string) {
	r.t.Helper()
	if diff := cmp.Diff(lines, strings.Split(r.OK(tool, a), "\n")); diff != "" {
		r.t.Errorf("%s %v (-want +got):\n%s", tool, a, diff)
	}
}

func (r rig) expectFile(name, want string) {
	r.t.Helper()
	if got := r.ReadFile(name); got != want {
		r.t.Errorf("%s holds %.200q, want %.200q", name, got, want)
	}
}

func (r rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// follow makes a call, and each call that a reply names for the rest. It returns
// the replies without those notes.
func (r rig) follow(tool string, a args) (pages []string) {
	r.t.Helper()
	note := regexp.MustCompile(`\n\[[^\n]*; ` + tool + ` with (only )?(\w+)=(\d+) continues\]$`)
	for range 1000 {
		text := r.OK(tool, a)
		if strings.Contains(text, "ask for less at a time") {
			r.t.Fatalf("the gate had to cut the reply to %v:\n%s", a, text)
		}
		next := note.FindStringSubmatch(text)
		if next == nil {
			return append(pages, text)
		}
		pages = append(pages, strings.TrimSuffix(text, next[0]))
		if next[1] != "" {
			a = args{"paths": a["paths"]}
		}
		a[next[2]], _ = strconv.Atoi(next[3])
	}
	r.t.Fatal("the pages do not end")
	return nil
}

// callsOn returns a call of each tool on a file.
func callsOn(path string) map[string]args {
	return map[string]args{
		"read_files":  {"paths": path},
		"list_files":  {"path": path, "view": "hash"},
		"search_text": {"path": path, "pattern": "secret"},
		"write_file":  {"path": path, "content": "x", "mode": "append"},
		"edit_file":   {"path": path, "edits": args{"old_text": "secret", "new_text": "changed"}},
	}
}

func TestNoToolLeavesTheRoots(t *testing.T) {
	r := newRig(t, nil)
	outside := filepath.Join(t.TempDir(), "file")
	r.must(os.WriteFile(outside, []byte("secret"), 0o644))
	relative, err := filepath.Rel(r.Root, outside)
	r.must(err)
	for _, path := range []string{outside, relative} {
		for tool, a := range callsOn(path) {
			if got := r.Fails(tool, a); !strings.HasPrefix(got, "Policy:") {
				t.Errorf("%s %s: %s", tool, path, got)
			}
			r.WriteFile("inside", "secret")
			r.OK(tool, callsOn("inside")[tool])
		}
	}
	if got, _ := os.ReadFile(outside); string(got) != "secret" {
		t.Errorf("the file outside holds %q", got)
	}
}

func TestMissingPathNamesItsNeighbour(t *testing.T) {
	r := newRig(t, tree{"src/server.go": ""})
	for tool, a := range callsOn("src/sever.go") {
		if tool != "write_file" {
			r.Fails(tool, a, "src/sever.go: ", "did you mean src/server.go?")
		}
	}
}
