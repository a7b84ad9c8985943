package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tieline/tieline/internal/config"
	"github.com/tieline/tieline/internal/testenv"
)

const fakeKey = "-----BEGIN PRIVATE KEY-----\nprivate\n-----END PRIVATE KEY-----\n"

func TestSecretFilesAreHiddenUntilAllowed(t *testing.T) {
	r := newRig(t, bwrapNow)
	for _, name := range []string{".env.example", "cert.pem", ".env/venv.cfg", "node_modules/x/.env"} {
		r.write("project/plain/"+name, "private\n")
		r.works("grep -q private plain/" + name)
	}
	// Each appears between two commands.
	for _, name := range []string{".env", "a/b/.env.local", "tls/server.key", "id_ed25519", "config/real"} {
		r.write("project/"+name, fakeKey)
		if name == "config/real" {
			r.unconfined("ln -s real config/.env")
		}
		r.stops("grep -q private " + name)
	}
	r.works("chmod 0 a/b")
	r.stops("chmod 755 a/b; grep -q private a/b/.env.local")
	r.works("echo x > a/b/f && " + python("os.rename('a/b/f', 'f')"))
	r.stops("mv a node_modules") // where no sandbox looks for secret files

	if got := r.run("cat .env"); len(got.hints) != 1 || !strings.Contains(got.hints[0], "`tieline allow secret "+r.at("project/.env")+"`") {
		t.Errorf("got %v", got)
	}
	r.configure(func(c *config.Config) { c.Allow.Secrets = []string{r.at("project/.env")} })
	r.works("grep -q private .env")
	r.stops("grep -q private tls/server.key")
	r.stops("rm tls/server.key")
}

func TestACommitKeepsTrackedFilesThatAreHidden(t *testing.T) {
	r := newRig(t, bwrapNow)
	r.write(".config/git/ignore", "*.mine\n")
	for name, content := range map[string]string{".env": "A=private\n", "sub dir/.env.prod": strings.Repeat("B=private\n", 50), "closed/file": "private\n", "edited.env": "C=1\n"} {
		r.write("project/"+name, content)
	}
	r.unconfined("git init -q && chmod +x .env && git add -A && git commit -qm one")
	r.write("project/edited.env", "C=private and longer\n")
	r.write("project/untracked.env", "D=private\n")
	r.configure(func(c *config.Config) { c.Deny.Paths = []string{"closed"} })

	if out := r.works("echo x > new; echo x > a.mine; git diff; git add -A && git commit -qm two && echo y > new && git commit -qam three"); strings.Contains(out, "private") {
		t.Errorf("the output holds a secret: %s", out)
	}
	if got := r.unconfined("git diff --name-only HEAD~2 HEAD; git status --short"); got != "new\n M edited.env\n?? untracked.env\n" {
		t.Errorf("got %q", got)
	}
	if got := r.read("project/edited.env"); got != "C=private and longer\n" {
		t.Errorf("got %q", got)
	}
}

func TestWhatOtherProgramsExecuteIsReadOnly(t *testing.T) {
	r := newRig(t, bwrapNow)
	r.works("git init -q && git add -A && git commit -qm one && git clone -q . deep/clone")
	r.write("project/.vscode/tasks.json", "{}")
	r.write("project/.mcp.json", "{}")
	r.write("project/scripts/pre-commit", "")
	r.unconfined("ln -s ../../scripts/pre-commit .git/hooks && mkdir -p tools/hooks && git config core.hooksPath tools/hooks && git init -q --bare bare")
	for _, script := range []string{
		"echo x > .git/hooks/pre-push", "git config core.pager x", "echo x > deep/clone/.git/hooks/post-merge",
		"echo x > .vscode/new.json", "echo x > .mcp.json", "echo x > a && mv a .mcp.json", "mv .git .git2 && mv .git2 .git",
		"echo x >> scripts/pre-commit", "echo x > tools/hooks/post-merge", "echo x > bare/hooks/update",
		"echo '#' >> .git/config", // which the owner's git config has just replaced
	} {
		r.stops(script)
	}
	r.works("git push -q bare HEAD && echo x > scripts/other && echo x > b && git add b && git commit -qm two && git checkout -qb topic && git stash list && cat .mcp.json .git/config")
	if r.planted != nil {
		t.Errorf("reported %q", r.planted)
	}
	r.configure(func(c *config.Config) { c.Allow.Protected = []string{".vscode"} })
	r.works("echo x > .vscode/new.json")
}

func TestWhatACommandPlantsIsReported(t *testing.T) {
	each(t, []variant{bwrapNow, landlockNow}, func(t *testing.T, r *rig) {
		r.works("git init -q && git commit -q --allow-empty -m one && git clone -q . plain")
		r.write("project/.envrc", "the owner's own")
		r.works("echo .. > .git/commondir; git init -q n; git -C n config core.fsmonitor x; echo x > n/.git/hooks/pre-commit; mkdir .vscode; echo x > .vscode/tasks.json")
		want := []string{".git/commondir", ".vscode/tasks.json", "n/.git/config", "n/.git/hooks/pre-commit"}

		// A cover does not stop its folder from being moved aside.
		r.works("mv plain old && cp -r old plain && git -C plain config core.pager x")
		want = append(want, "plain/.git/config")
		r.works("git init -q linked && ln linked/.git/config notes")
		r.works("git init -q --bare bare && git init -q --bare odd && git -C odd config core.fsmonitor x")
		want = append(want, "linked/.git/config", "odd/config")
		r.works("echo '#' >> notes")
		want = append(want, "linked/.git/config")
		if r.partial() {
			r.write("project/.claude/hooks/a.sh", "")
			r.works("echo changed | tee .envrc .claude/hooks/a.sh")
			want = append(want, ".claude/hooks/a.sh", ".envrc")
		}
		for i := range want {
			want[i] = r.at("project/" + want[i])
		}
		if !slices.Equal(r.planted, want) {
			t.Errorf("reported %q, want %q", r.planted, want)
		}
	})
}

func TestGitWorksInALinkedWorktree(t *testing.T) {
	each(t, []variant{bwrapNow, landlockNow}, func(t *testing.T, r *rig) {
		r.write("main/private", "private")
		r.unconfined("cd ~/main && git init -q && git commit -q --allow-empty -m one && git worktree add -q ~/linked && git config --global commit.gpgsign true")
		r.root = r.at("linked")
		r.configure(func(c *config.Config) { c.Roots = []string{r.root} })
		r.works("echo x > new && git add -A && git commit -qm two")
		if got := r.unconfined("git -C ~/main log --format=%s linked"); got != "two\none\n" {
			t.Errorf("got %q", got)
		}
		r.stops("cat ~/main/private")
		r.stops("echo x > ~/main/.git/hooks/pre-push")
		r.stops("git config a.b c")
		r.works("echo x > ~/main/.git/worktrees/linked/config.worktree")
		if want := []string{r.at("main/.git/worktrees/linked/config.worktree")}; !slices.Equal(r.planted, want) {
			t.Errorf("reported %q", r.planted)
		}
	})
}

func TestWhatARunningCommandPlantsIsReportedWithoutAnotherCall(t *testing.T) {
	r := newRig(t, bwrapNow)
	r.configure(func(c *config.Config) { c.Roots = []string{r.user} })
	r.works("(sleep 0.2; mkdir ~/.ssh; sleep 900) >/dev/null &")
	testenv.Eventually(t, "it is reported", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return slices.Contains(r.planted, r.at(".ssh"))
	})
}

func TestDotfilesThatAreLinksIntoARoot(t *testing.T) {
	each(t, []variant{bwrapNow, landlockNow}, func(t *testing.T, r *rig) {
		r.write("Documents/notes", "private\n")
		r.write("project/bashrc", "")
		r.unconfined("mv ~/.gitconfig gitconfig && ln -s project/gitconfig ~/.gitconfig && ln -s project/bashrc ~/.bashrc")
		r.configure(func(*config.Config) {})
		const include = "printf '[include]\\npath = ~/Documents/notes\\n' >> gitconfig"
		if r.partial() {
			r.works(include)
			r.configure(func(*config.Config) {})
			r.stops("cat ~/Documents/notes")
			return
		}
		r.works("test $(git config user.name) = A")
		r.stops("echo x >> bashrc")
		r.stops(include)

		// With the link itself in a root, nothing could keep a command from replacing it.
		r.unconfined("mkdir aws && ln -s project/aws ~/.aws")
		r.configure(func(c *config.Config) { c.Roots = []string{r.user} })
		if _, err := r.set.Enter(t.Context(), r.workspace); err == nil || !strings.Contains(err.Error(), "the link "+r.at(".aws")) {
			t.Errorf("got %v", err)
		}
	})
}

func TestAReadOnlyFolderInARootStaysSo(t *testing.T) {
	r := newRig(t, bwrapNow)
	r.write("project/v/lib/f", "")
	r.configure(func(c *config.Config) { c.Allow.Read = []string{r.at("project/v/lib")} })
	r.works("echo x > v/other")
	r.stops("echo x > v/lib/f")
	r.stops("mv v w")
}

func TestMoreCoversThanTheLimitOnOpenFiles(t *testing.T) {
	r := newRig(t, bwrapNow)
	for i := range 100 {
		r.write(fmt.Sprintf("project/%d.env", i), "A=private\n")
	}
	// Go gives its children the limit that it started with, so this test runs itself under a low one.
	if os.Getenv("LOW_LIMIT") == "" {
		cmd := exec.Command("sh", "-c", `ulimit -Sn 64; exec "$0" -test.run=`+t.Name(), must(os.Executable()))
		cmd.Env = append(os.Environ(), "LOW_LIMIT=1")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
	}
	r.stops("grep -q private *.env")
}

func TestCommandsStartWhileAnotherKeepsMakingRepositories(t *testing.T) {
	r := newRig(t, bwrapNow)
	r.works("(for i in $(seq 60); do git init -q r$i; sleep 0.01; done; touch done) >/dev/null 2>&1 &")
	testenv.Eventually(t, "it is done", func() bool { return r.works("ls done 2>/dev/null; true") != "" })
}
