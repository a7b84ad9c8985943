// Package info provides workspace_info, the tool that tells a model where it is.
package info

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/tieline/tieline/internal/gate"
	"github.com/tieline/tieline/internal/reply"
	"github.com/tieline/tieline/internal/shell"
	"github.com/tieline/tieline/internal/version"
	"github.com/tieline/tieline/tools/tool"
)

// Tools returns the group's tools.
func Tools() []tool.Tool {
	return []tool.Tool{{
		Name:        "workspace_info",
		Description: "Shows the machine, roots, sandbox, shells, limits and recent sessions: enough to start or resume work. help explains a tool.",
		Risk:        tool.Risk{ReadOnly: true},
		Handler:     gate.Handler(run),
	}}
}

type args struct {
	Topic string `json:"topic" enum:"overview,help"`
	Name  string `json:"name" doc:"A tool, for help"`
	Limit int    `json:"limit" min:"0"`
}

func run(_ context.Context, c *gate.Call, a args) (tool.Result, error) {
	if a.Topic == "help" || a.Topic == "" && a.Name != "" {
		return help(c, a.Name)
	}
	return overview(c, cmp.Or(a.Limit, 5)), nil
}

func overview(c *gate.Call, recent int) tool.Result {
	cfg := c.Config
	host, _ := os.Hostname() // the line reads well enough without it
	roots := strings.Join(c.Workspace.Roots(), ", ")
	defaultShell, _ := shell.Find(cfg.Shell, "")
	timeout := "none"
	if cfg.Limits.Timeout > 0 {
		timeout = cfg.Limits.Timeout.String()
	}

	out := reply.NewBuilder(c.Limit, 100)
	out.Line(fmt.Sprintf("machine: %s %s/%s, %s, Tieline %s", host, runtime.GOOS, runtime.GOARCH, time.Now().Format("2006-01-02 15:04 -0700"), version.String()))
	out.Line("roots: " + cmp.Or(roots, "an empty folder for this chat, made on first use"))
	out.Line("sandbox: " + cfg.Confinement())
	if cfg.ReadOnly || c.Caller.ReadOnly {
		out.Line("access: read-only")
	}
	out.Line(fmt.Sprintf("shells: %s; the default is %s", strings.Join(shell.Installed(cfg.Shell), ", "), cmp.Or(defaultShell.Name, "missing")))
	out.Line(fmt.Sprintf("limits: %d bytes a reply, %d sessions at once, %s of log each, time limit %s",
		c.Limit, cfg.Limits.Sessions, reply.Size(int64(cfg.Limits.Log)), timeout))

	sessions := c.Sessions.List(c.Workspace.Roots())
	if len(sessions) > 0 {
		out.Line("sessions:")
	}
	for i, s := range sessions {
		status := s.Status()
		if !status.Live() {
			recent--
		}
		if recent < 0 || !out.Line(status.String()) {
			out.Note("%d more: read_output with no arguments", len(sessions)-i)
			break
		}
	}
	return tool.Result{Text: out.String()}
}
