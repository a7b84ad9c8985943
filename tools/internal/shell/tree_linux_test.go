package shell

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/tieline/tieline/internal/config"
	"github.com/tieline/tieline/internal/testenv"
)

// escapes leaves a process behind in every way that a command can. Each is a sleep of the given length.
func escapes(length string) string {
	return strings.ReplaceAll(`
		sleep N | cat | cat &
		setsid sleep N &
		(trap '' TERM; exec sleep N) &
		(env -i setsid sleep N >/dev/null 2>&1 &)
		sleep N & sleep 0.1; kill -STOP $!
		echo ready
	`, "sleep N", "sleep "+length)
}

func TestNoDescendantOutlivesAStopOrATimeout(t *testing.T) {
	for _, how := range []string{"stopped", "timeout", "stopped after the exit"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			r, sleep := newRig(t), testenv.NewSleep()
			bystander := exec.Command("sleep", "900")
			if err := bystander.Start(); err != nil {
				t.Fatal(err)
			}
			neighbour, _ := r.start("echo ready; sleep 900")

			script, timeout := escapes(sleep.Length), 0
			if mode != config.SandboxStrict { // where a command is branded a moment after it starts
				script = `while [ "$(ulimit -x)" = unlimited ]; do :; done` + script
			}
			if how != "stopped after the exit" {
				script += "wait"
			}
			if how == "timeout" {
				timeout = 6000
			}
			id, _ := r.start(script, "timeout_ms", timeout)
			testenv.Eventually(t, "all five are asleep", func() bool { return sleep.Running() == 5 })
			if how != "timeout" {
				r.call("manage_session", "action", "stop", "session_id", id)
			}
			r.match(r.call("read_output", "session_id", id, "cursor", 0), "^"+strings.Fields(how)[0]+"\nready")
			if n := sleep.Running(); n != 0 {
				t.Errorf("%d descendants remain", n)
			}

			r.match(r.call("read_output", "session_id", neighbour, "yield_time_ms", 0), "^running")
			_ = bystander.Process.Kill()
			if err := bystander.Wait(); err.Error() != "signal: killed" {
				t.Errorf("the bystander ended with %v", err)
			}
		})
	}
}

func TestABackgroundChildIsListedAndEndsWithItsSession(t *testing.T) {
	r, sleep := newRig(t), testenv.NewSleep()
	for _, redirect := range []string{"", ">/dev/null 2>&1"} {
		got := r.run(fmt.Sprintf("sleep %s %s & echo started", sleep.Length, redirect))
		r.match(got, `^exit 0 session_id=\d cursor=8\nstarted\n\[in the background: \d+ `)
	}
	testenv.Eventually(t, "both are asleep", func() bool { return sleep.Running() == 2 })
	r.match(r.call("read_output", "session_id", 2), `\[in the background: \d+ sleep `+sleep.Length+`\]$`)
	r.match(r.call("read_output"), `^exit 0 session_id=2 \(background processes remain\)`)
	r.call("manage_session", "action", "remove", "session_id", 1)
	if n := sleep.Running(); n != 1 {
		t.Errorf("%d remain after one session was removed", n)
	}
	r.Gate.Close()
	if n := sleep.Running(); n != 0 {
		t.Errorf("%d outlived the agent", n)
	}
}

func TestABackgroundChildsOutputCanBeAwaited(t *testing.T) {
	r := newRig(t)
	id := r.number(r.run("("+gated+"; echo late) &"), "session_id=")
	r.WriteFile("go", "")
	r.equal(strings.Split(r.call("read_output", "session_id", id, "until", "never"), "\n[")[0], "exit 0\nlate")
}

func TestACommandThatAsksForInputIsWaiting(t *testing.T) {
	testenv.Need(t, "python3")
	r := newRig(t)
	r.equal(r.run(`print("hello", input("name? "), input("age? "))`, "shell", "python", "keep_stdin", true), "waiting session_id=1 cursor=6\nname? ")
	r.equal(r.call("write_stdin", "session_id", 1, "chars", "Ada\n"), "waiting session_id=1 cursor=11\nage? ")
	r.equal(r.call("read_output", "session_id", 1), "waiting session_id=1 cursor=11\nname? age? ")
	r.equal(r.call("write_stdin", "session_id", 1, "chars", "36\n"), "exit 0\nhello Ada 36")

	r.equal(r.run("sleep 0.3 | cat; echo slept", "keep_stdin", true), "exit 0\nslept")
}
