package info

import (
	"slices"
	"strings"
	"testing"

	"github.com/tieline/tieline/internal/gate/gatetest"
	"github.com/tieline/tieline/tools/internal/shell"
)

func contains(t *testing.T, got string, want ...string) {
	t.Helper()
	for _, part := range want {
		if !strings.Contains(got, part) {
			t.Errorf("%q is missing from:\n%s", part, got)
		}
	}
}

func TestTheOverviewIsEnoughToResume(t *testing.T) {
	r := gatetest.New(t, slices.Concat(Tools(), shell.Tools()))
	r.OK("exec_command", gatetest.Args{"cmd": "sleep 900", "name": "server", "yield_time_ms": 0})
	for range 2 {
		r.OK("exec_command", gatetest.Args{"cmd": "seq 10000; exit 4", "yield_time_ms": 45_000})
	}
	contains(t, r.OK("workspace_info", gatetest.Args{"limit": 1}),
		"roots: "+r.Root, "commands are unconfined", "16000 bytes a reply",
		"running session_id=1 (server, started", "exit 4 session_id=3", "[1 more: read_output")
}

func TestHelp(t *testing.T) {
	r := gatetest.New(t, slices.Concat(Tools(), shell.Tools()))
	contains(t, r.OK("workspace_info", gatetest.Args{"topic": "help"}), "first root", "manage_session")
	contains(t, r.OK("workspace_info", gatetest.Args{"topic": "help", "name": "manage_session"}), "action (stop | stop_all")
	r.Fails("workspace_info", gatetest.Args{"name": "exec"}, `did you mean "exec_command"`)
}
