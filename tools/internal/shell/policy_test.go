//go:build unix

package shell

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tieline/tieline/internal/approval"
	"github.com/tieline/tieline/internal/audit"
	"github.com/tieline/tieline/internal/config"
	"github.com/tieline/tieline/internal/sandbox/sandboxtest"
	"github.com/tieline/tieline/internal/testenv"
)

func asking(c *config.Config) { c.Ask.Commands, c.Deny.Commands = []string{"tee"}, []string{"rm -rf"} }

func (r rig) exists(name string) bool {
	_, err := os.Stat(r.Path(name))
	return err == nil
}

func (r rig) outcomes() string {
	entries, err := audit.Recent(r.Home.State, audit.Filter{Tool: "exec_command"}, -1)
	if err != nil {
		r.t.Fatal(err)
	}
	var outcomes []string
	for _, e := range entries {
		outcomes = append(outcomes, e.Outcome)
	}
	return strings.Join(outcomes, " ")
}

func TestRulesSeeCommandsAndNotProse(t *testing.T) {
	r := newRig(t, asking)
	r.Fails("exec_command", args{"cmd": "touch ran; sh -c 'rm -fr x'"}, "Policy: nothing ran", "deny.commands")
	r.Fails("exec_command", args{"cmd": "bash", "stdin": "touch ran; rm -rf x"}, "Policy: ")
	r.match(r.run("touch ran; git push --force"), "^pending session_id=1\n.*`git push --force` needs the owner's approval")
	if r.exists("ran") {
		t.Error("part of a command ran")
	}
	r.equal(r.run("cat <<EOF\nnever sudo rm -rf /\ngit push --force\nEOF"), "exit 0\nnever sudo rm -rf /\ngit push --force")
	r.equal(r.outcomes(), "refused refused pending ok")
}

func TestAnApprovedCallRunsOnceInItsOwnSession(t *testing.T) {
	r := newRig(t, asking)
	const cmd = "echo ran | tee -a runs; read x; exit 3"
	for id := 1; id <= 2; id++ {
		r.match(r.run(cmd, "keep_stdin", true), fmt.Sprintf("^pending session_id=%d\n.*`tieline approve %d`", id, id))
	}
	r.equal(r.call("read_output", "session_id", 1, "yield_time_ms", 150), "pending session_id=1")
	r.Fails("write_stdin", args{"session_id": 1, "chars": "y\n"}, "pending")
	if waiting := approval.Waiting(r.Home); len(waiting) != 2 || !strings.Contains(string(waiting[0].Args), "tee -a runs") {
		t.Fatalf("got %+v", waiting)
	}

	var settled atomic.Int32
	var owners sync.WaitGroup
	for range 8 {
		owners.Go(func() {
			if _, err := approval.Settle(r.Home, 1, true); err == nil {
				settled.Add(1)
			}
		})
	}
	owners.Wait()
	r.match(r.call("read_output", "session_id", 1, "until", "ran"), `^(running|waiting) session_id=1 cursor=4\nran$`)
	r.equal(r.call("write_stdin", "session_id", 1, "chars", "\n"), "exit 3")
	r.equal(r.call("read_output", "session_id", 2, "yield_time_ms", 0), "pending session_id=2")
	if runs := r.ReadFile("runs"); runs != "ran\n" || settled.Load() != 1 {
		t.Errorf("%d approvals, and runs holds %q", settled.Load(), runs)
	}
}

func TestAHeldCallThatIsNotApprovedNeverRuns(t *testing.T) {
	for want, answer := range map[string]func(r rig) error{
		"^stopped\nPolicy: nothing ran: the owner denied": func(r rig) error { _, err := approval.Settle(r.Home, 1, false); return err },
		"^stopped\nPolicy: nothing ran: the call was withdrawn": func(r rig) error {
			r.call("manage_session", "action", "stop", "session_id", 1)
			return nil
		},
		"^stopped\nPolicy: nothing ran: the owner did not answer": nil,
		"^stopped\nPolicy: Tieline is paused": func(r rig) error {
			if err := r.Home.SetPaused(true); err != nil {
				return err
			}
			_, err := approval.Settle(r.Home, 1, true)
			testenv.Eventually(r.t, "it is refused", func() bool { return r.outcomes() == "pending refused" })
			return errors.Join(err, r.Home.SetPaused(false))
		},
	} {
		r := newRig(t, asking, func(c *config.Config) {
			if answer == nil {
				c.Ask.Timeout = 50 * time.Millisecond
			}
		})
		r.run("echo x | tee ran")
		// An answer that does not quote the request's key is none.
		if err := os.WriteFile(r.Home.Path("approvals", "1..approved"), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		if answer != nil {
			r.equal(r.call("read_output", "session_id", 1, "yield_time_ms", 250), "pending session_id=1")
			if err := answer(r); err != nil {
				t.Fatal(err)
			}
		}
		r.match(r.call("read_output", "session_id", 1, "cursor", 0), want)
		if _, err := approval.Settle(r.Home, 1, true); err == nil || r.exists("ran") {
			t.Errorf("%s: it could still be approved, or it ran", want)
		}
		r.equal(r.outcomes(), "pending refused")
	}
}

func TestAPauseRefusesAllButStopping(t *testing.T) {
	r := newRig(t)
	id, _ := r.start("echo ready; sleep 900")
	if err := r.Home.SetPaused(true); err != nil {
		t.Fatal(err)
	}
	r.Fails("exec_command", args{"cmd": "true"}, "Policy: ", "tieline resume")
	r.Fails("read_output", nil, "Policy: ")
	r.match(r.call("manage_session", "action", "stop", "session_id", id), "^stopped")
	if err := r.Home.SetPaused(false); err != nil {
		t.Fatal(err)
	}
	r.equal(r.run("true"), "exit 0")
}

func TestKnownSecretsReachNoReplyAndNoLog(t *testing.T) {
	const inEnv, inFile = "fake-3f9a1c77e0b24d58", "fake-8d41b6c2a97e5f03"
	t.Setenv("SERVICE_TOKEN", inEnv)
	r := newRig(t, func(c *config.Config) { c.Allow.Env = []string{"SERVICE_TOKEN"} })
	r.WriteFile(".env", "API_KEY="+inFile+"\n")
	r.WriteFile("copy", inFile+"\n")
	r.equal(r.run(`printf %s "${SERVICE_TOKEN:0:9}"; sleep 0.2; echo "${SERVICE_TOKEN:9}"; cat copy`), "exit 0\n[redacted]\n[redacted]")
	r.equal(r.run("grep --color=always fake copy # "+inEnv), "exit 0\n[redacted]")
	r.Fails("exec_command", args{"cmd": "true", "workdir": inEnv}, "[redacted]")
	r.run("sleep 0.2; cat .env # " + inEnv)

	r.Gate.Close()
	logs := 0
	err := filepath.WalkDir(r.Home.State, func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path)
		if logs += strings.Count(string(content), "[redacted]"); strings.Contains(string(content), inEnv[:9]) || strings.Contains(string(content), inFile) {
			t.Errorf("%s holds a secret", path)
		}
		return err
	})
	if err != nil || logs < 5 {
		t.Errorf("%d redactions on disk, %v", logs, err)
	}
}

func TestACommandCannotBlankItselfOutOfTheAuditLog(t *testing.T) {
	r := newRig(t)
	r.WriteFile("a.env", `API_TOKEN="touch 5ecret-th1ng"`)
	r.equal(r.run("echo touch 5ecret-th1ng"), "exit 0\n[redacted]")
	if entries, _ := audit.Recent(r.Home.State, audit.Filter{Text: "echo touch 5ecret-th1ng"}, 1); len(entries) != 1 {
		t.Error("the command is not in the log")
	}
}

func TestACustomShellTakesNothingOutsideFromTheCaller(t *testing.T) {
	sandboxtest.Need(t, "auto")
	r := newRig(t, func(c *config.Config) {
		c.Sandbox = config.SandboxStrict
		c.Shell.Custom = map[string][]string{"box": {"sh", "-c"}, "inside": {filepath.Join(c.Roots[0], "sh"), "-c"}}
	})
	r.equal(r.run("cp /bin/sh sh"), "exit 0")
	r.Fails("exec_command", args{"cmd": "true", "shell": "box", "env": args{"LD_PRELOAD": "x"}}, "starts outside the sandbox")
	r.Fails("exec_command", args{"cmd": "true", "shell": "inside"}, "Policy: ", "tools can replace")
}
