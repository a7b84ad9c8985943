package gate

import (
	"context"
	"errors"
	"time"

	"github.com/tieline/tieline/internal/config"
	"github.com/tieline/tieline/internal/workspace"
	"github.com/tieline/tieline/tools/tool"
)

// A Call is what the gate gives a handler to work with.
type Call struct {
	Config    *config.Config
	Workspace *workspace.Workspace
	Caller    Caller
	// Chat is the caller's credential together with its conversation, where it names one.
	Chat string
	// Limit is how many bytes of text the reply may hold.
	Limit int
	// Deadline is when a handler that can stop early should return what it has.
	// One that runs on becomes a session.
	Deadline time.Time
}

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
