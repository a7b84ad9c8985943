// Package gate is the one path that every call takes.
package gate

import (
	"context"
	"time"

	"github.com/tieline/tieline/internal/config"
	"github.com/tieline/tieline/internal/home"
	"github.com/tieline/tieline/internal/reply"
	"github.com/tieline/tieline/internal/schema"
	"github.com/tieline/tieline/internal/workspace"
	"github.com/tieline/tieline/tools/tool"
)

// A Caller is who makes a call.
type Caller struct{ ID string }

// A Gate runs calls.
type Gate struct {
	cfg   *config.Config
	set   *workspace.Set
	tools map[string]tool.Tool
}

// A Reply is the answer to a call.
type Reply struct {
	Text    string
	IsError bool
}

// New returns a gate to tools.
func New(cfg *config.Config, h home.Home, tools []tool.Tool) (*Gate, error) {
	set, err := workspace.NewSet(cfg, h)
	g := &Gate{cfg, set, map[string]tool.Tool{}}
	for _, t := range tools {
		g.tools[t.Name] = t
	}
	return g, err
}

// Call runs one call.
func (g *Gate) Call(ctx context.Context, name string, data []byte) Reply {
	t := g.tools[name]
	args := t.Handler.NewArgs()
	s, err := schema.For(args)
	if err == nil {
		err = s.Decode(data, args)
	}
	var result tool.Result
	limit := int(g.cfg.Limits.Reply)
	if err == nil {
		c := &Call{Config: g.cfg, Workspace: g.set.For("test"), Limit: limit, Deadline: time.Now().Add(47 * time.Second)}
		result, err = t.Handler.Run(context.WithValue(ctx, callKey{}, c), args)
	}
	if err != nil {
		return Reply{reply.Cap(err.Error(), limit), true}
	}
	return Reply{Text: reply.Cap(result.Text, limit)}
}
