package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/tieline/tieline/internal/testenv"
)

func TestSessionsOutliveAnAgentThatIsKilled(t *testing.T) {
	l, sleep := newLaptop(t), testenv.NewSleep()
	l.env = append(l.env, "TIELINE_SANDBOX=workspace") // where nothing ends the job with its agent
	agent, url := l.serveHTTP()
	call(url, "exec_command", args{"cmd": "sleep 0.1; echo the tail; exit 7", "yield_time_ms": 0})
	expect(t, call(url, "read_output", args{"session_id": 1, "yield_time_ms": 45_000}), "exit 7")
	call(url, "exec_command", args{"cmd": "echo once >>runs; echo so far; setsid sleep " + sleep.Length + " & wait", "yield_time_ms": 0})
	expect(t, call(url, "read_output", args{"session_id": 2, "cursor": 0, "until": "so far"}), "running")
	testenv.Eventually(t, "the job is asleep", func() bool { return sleep.Running() == 1 })

	agent.end(syscall.SIGKILL)
	_, url = l.serveHTTP()
	expect(t, call(url, "read_output", args{"session_id": 1}), "exit 7\nthe tail")
	expect(t, call(url, "read_output", args{"session_id": 2}), "lost\nso far")
	testenv.Eventually(t, "what the job left has ended", func() bool { return sleep.Running() == 0 })
	if runs := string(must(os.ReadFile(filepath.Join(l.root, "runs")))); runs != "once\n" {
		t.Errorf("the job ran as %q", runs)
	}
}

func TestCommandsEndWithAStdioClient(t *testing.T) {
	for name, leave := range map[string]func(*process){
		"stdin closes": func(p *process) { p.stdin.Close() },
		"SIGTERM":      func(p *process) { _ = p.Process.Signal(syscall.SIGTERM) },
	} {
		sleep := testenv.NewSleep()
		agent := newLaptop(t).serveStdio()
		expect(t, replyText(agent.ask(callMessage("exec_command", args{"cmd": "sleep " + sleep.Length + " &"}))), "exit 0 session_id=1")
		testenv.Eventually(t, "the job is asleep", func() bool { return sleep.Running() == 1 })
		leave(agent)
		extra, _ := agent.stdout.ReadString(0)
		if err := agent.Wait(); err != nil || extra != "" || sleep.Running() != 0 {
			t.Errorf("%s: the agent ended with %v, printed %q and left %d running", name, err, extra, sleep.Running())
		}
	}
}
