// Package gate is the one path that every call takes, from every transport:
//
//	caller → decode → policy → run → clean and cap
//
// A handler does only "run". The gate sees to it that the call is answered in
// time and within the reply limit, whatever the handler does.
package gate

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/tieline/tieline/internal/config"
	"github.com/tieline/tieline/internal/home"
	"github.com/tieline/tieline/internal/policy"
	"github.com/tieline/tieline/internal/reply"
	"github.com/tieline/tieline/internal/schema"
	"github.com/tieline/tieline/internal/session"
	"github.com/tieline/tieline/internal/suggest"
	"github.com/tieline/tieline/internal/workspace"
	"github.com/tieline/tieline/tools/tool"
)

// Budget is how long a call may take. ChatGPT gives up near 60 seconds.
const Budget = 50 * time.Second

// A Gate serves a fixed list of tools.
type Gate struct {
	config     *config.Config
	workspaces *workspace.Set
	sessions   *session.Store
	logger     *slog.Logger
	entries    []Entry

	life     context.Context
	end      context.CancelFunc
	mu       sync.Mutex // orders a handler's start and Close
	handlers sync.WaitGroup
}

// An Entry is a tool with the schema of its arguments.
type Entry struct {
	tool.Tool
	Schema *schema.Schema
}

// New returns a gate to tools. It must be closed.
func New(cfg *config.Config, h home.Home, tools []tool.Tool, logger *slog.Logger) (*Gate, error) {
	g := &Gate{config: cfg, logger: logger}
	validName := regexp.MustCompile(`^[\w-]{1,64}$`)
	for _, t := range tools {
		if _, taken := g.find(t.Name); taken || !validName.MatchString(t.Name) || t.Handler == nil {
			return nil, fmt.Errorf("tool %q needs a handler, and a name of its own in letters, digits, _ and -", t.Name)
		}
		s, err := schema.For(t.Handler.NewArgs())
		if err != nil {
			return nil, fmt.Errorf("tool %s: %w", t.Name, err)
		}
		g.entries = append(g.entries, Entry{t, s})
	}
	var err error
	if g.workspaces, err = workspace.NewSet(cfg, h); err != nil {
		return nil, err
	}
	g.sessions = session.Open(h.Path("sessions"), cfg.Limits, logger)
	g.life, g.end = context.WithCancel(context.Background())
	return g, nil
}

// Close ends all calls and sessions, and waits for them.
func (g *Gate) Close() {
	g.sessions.Close() // first, so that its commands read as lost, not as stopped by their calls
	g.mu.Lock()
	g.end()
	g.mu.Unlock()
	g.handlers.Wait()
}

// Tools returns the tools, in their order.
func (g *Gate) Tools() []Entry { return g.entries }

func (g *Gate) find(name string) (Entry, bool) {
	i := slices.IndexFunc(g.entries, func(e Entry) bool { return e.Name == name })
	if i < 0 {
		return Entry{}, false
	}
	return g.entries[i], true
}

// Unknown returns the error of calling a tool that the gate does not have, and nil for one that it has.
func (g *Gate) Unknown(name string) error {
	if _, ok := g.find(name); ok {
		return nil
	}
	var names []string
	for _, e := range g.entries {
		names = append(names, e.Name)
	}
	return fmt.Errorf("unknown tool %q; %s", reply.Brief(name, 80), suggest.Hint(name, names))
}

// A Request is one call of a tool.
type Request struct {
	Tool string
	Args []byte // JSON
	// Conversation is the caller's own name for the chat, if it gives one.
	Conversation string
	// MayDrop says that the call's context can end because a connection dropped, like
	// [Caller.Gone]. Otherwise its end is a deliberate cancel, and stops the work.
	MayDrop bool
	// Progress, if set, passes a message to the caller.
	Progress func(message string)
}

// A Reply is the answer to a call.
type Reply struct {
	Text    string
	IsError bool
}

// Call runs one call, for the [Caller] in ctx.
func (g *Gate) Call(ctx context.Context, req Request) Reply {
	return g.reply(g.call(ctx, req))
}

func (g *Gate) call(ctx context.Context, req Request) (tool.Result, error) {
	entry, ok := g.find(req.Tool)
	if !ok {
		return tool.Result{}, g.Unknown(req.Tool)
	}
	args := entry.Handler.NewArgs()
	// Models that learnt these tools in Codex also send its approval arguments.
	if err := entry.Schema.Decode(req.Args, args, "justification", "sandbox_permissions", "prefix_rule"); err != nil {
		return tool.Result{}, err
	}
	c := &Call{
		Config:   g.config,
		Sessions: g.sessions,
		Caller:   callerFrom(ctx),
		Limit:    int(g.config.Limits.Reply),
		Progress: req.Progress,
		gate:     g,
	}
	c.Chat = c.Caller.ID
	if req.Conversation != "" {
		c.Chat += " " + reply.Prefix(req.Conversation, 256)
	}
	c.Workspace = g.workspaces.For(c.Chat)
	if err := policy.Allow(entry.Name, accessOf(entry, args), c.Config.ReadOnly, c.Caller.ReadOnly); err != nil {
		return tool.Result{}, err
	}
	return g.run(ctx, c, job{entry, args, req.MayDrop || c.Caller.Gone != nil})
}

// accessOf returns what a call does. Where that depends on the arguments, their struct has an Access method.
func accessOf(entry Entry, args any) policy.Access {
	if a, ok := args.(interface{ Access() policy.Access }); ok {
		return a.Access()
	}
	if entry.Risk.ReadOnly {
		return policy.Read
	}
	return policy.Write
}

func (g *Gate) reply(result tool.Result, err error) Reply {
	if refusal, ok := errors.AsType[*policy.Refusal](err); ok {
		err = refusal // unwrapped, so that the reply starts with "Policy:"
	}
	switch {
	case err != nil:
		result.Text = err.Error()
	case result.Text == "":
		result.Text = "done"
	}
	return Reply{Text: reply.Cap(result.Text, int(g.config.Limits.Reply)), IsError: err != nil}
}
