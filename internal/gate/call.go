package gate

import (
	"context"
	"errors"
	"time"

	"github.com/tieline/tieline/internal/config"
	"github.com/tieline/tieline/internal/session"
	"github.com/tieline/tieline/internal/workspace"
	"github.com/tieline/tieline/tools/tool"
)

// A Call is what the gate gives a handler to work with.
//
// The handler's context is cancelled when its work should stop. A caller that
// merely hangs up does not stop a tool that writes; it only ends [Call.Patience].
type Call struct {
	Config    *config.Config
	Workspace *workspace.Workspace
	Sessions  *session.Store
	Caller    Caller
	// Chat is the caller's credential together with its conversation, where it names one.
	Chat string
	// Limit is how many bytes of text the reply may hold.
	Limit int
	// Deadline is when a handler that can stop early should return what it has.
	// One that runs on becomes a session.
	Deadline time.Time
	// Progress tells the caller how the work goes. It is nil unless the caller asked.
	Progress func(message string)

	gate      *Gate
	listening context.Context
}

// Patience returns a context for waiting. It ends after d, at the deadline, or when the caller leaves.
func (c *Call) Patience(d time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(c.listening, min(d, time.Until(c.Deadline)))
}

// Heard reports whether the caller is still there to get the reply.
func (c *Call) Heard() bool { return c.listening.Err() == nil }

// Tools returns the tools that the gate serves.
func (c *Call) Tools() []Entry { return c.gate.Tools() }

type callKey struct{}

// Handler makes a tool's handler of a function that needs the [Call].
func Handler[Args any](run func(context.Context, *Call, Args) (tool.Result, error)) tool.Handler {
	return tool.Func(func(ctx context.Context, args Args) (tool.Result, error) {
		c, ok := ctx.Value(callKey{}).(*Call)
		if !ok {
			return tool.Result{}, errors.New("this tool runs only behind Tieline's gate")
		}
		return run(ctx, c, args)
	})
}
