package sandbox

import (
	"slices"
	"strings"
	"testing"

	"github.com/tieline/tieline/internal/config"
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
	r.works("mv a moved && chmod 0 moved/b")
	r.stops("chmod 755 moved/b; grep -q private moved/b/.env.local")
	r.stops("grep -q private moved/b/.env.local")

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
	for _, script := range []string{
		"echo x > .git/hooks/pre-push", "git config core.pager x", "echo x > deep/clone/.git/hooks/post-merge",
		"echo x > .vscode/new.json", "echo x > .mcp.json", "echo x > a && mv a .mcp.json", "mv .git .git2 && mv .git2 .git",
		"echo '#' >> .git/config", // which the owner's git config has just replaced
	} {
		r.stops(script)
	}
	r.works("echo x > b && git add b && git commit -qm two && git checkout -qb topic && git stash list && cat .mcp.json .git/config")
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
		if r.partial() {
			r.works("echo changed > .envrc")
			want = append(want, ".envrc")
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
	})
}
