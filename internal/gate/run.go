package gate

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/tieline/tieline/internal/session"
	"github.com/tieline/tieline/tools/tool"
)

// What is kept back from the end of a call's budget.
const (
	// travelTime is for the reply's way back. A handler that is still running then becomes a session.
	travelTime = 1500 * time.Millisecond
	// wrapUpTime is for a handler to finish after its deadline.
	wrapUpTime = 1500 * time.Millisecond
)

// A job is a call that has been decoded and allowed.
type job struct {
	Entry
	args    any
	mayDrop bool
}

type outcome struct {
	result tool.Result
	err    error
}

// run runs a handler beside the call, so that the call can be answered without it.
func (g *Gate) run(ctx context.Context, c *Call, j job) (tool.Result, error) {
	started, due := time.Now(), c.Caller.Deadline
	if due.IsZero() {
		due = started.Add(Budget)
	}
	c.Deadline = due.Add(-travelTime - wrapUpTime)
	if ctx.Err() != nil || due.Before(started) {
		return tool.Result{}, errors.New("the call did not run: its caller had already given up")
	}

	work, stop := context.WithCancel(context.WithValue(context.WithoutCancel(ctx), callKey{}, c))
	listening, leave := context.WithCancel(work)
	defer leave()
	c.listening = listening
	finished, err := g.start(work, stop, j)
	if err != nil {
		return tool.Result{}, err
	}

	overdue := time.NewTimer(time.Until(due.Add(-travelTime)))
	defer overdue.Stop()
	for cancelled, gone := ctx.Done(), c.Caller.Gone; ; cancelled, gone = nil, nil {
		select {
		case o := <-finished:
			return o.result, o.err
		case <-overdue.C:
			return g.adopt(c, j, started, stop, finished)
		case <-cancelled:
		case <-gone:
		}
		if !j.mayDrop || j.Risk.ReadOnly {
			stop()
		}
		leave()
	}
}

func (g *Gate) start(ctx context.Context, stop context.CancelFunc, j job) (<-chan outcome, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.life.Err() != nil {
		stop()
		return nil, errors.New("the call did not run: the agent is shutting down")
	}
	finished := make(chan outcome, 1)
	g.handlers.Go(func() {
		defer stop()
		defer context.AfterFunc(g.life, stop)()
		o := outcome{err: fmt.Errorf("%s crashed, and may have done part of its work; this is a bug in the tool", j.Name)}
		defer func() {
			if cause := recover(); cause != nil {
				g.logger.Error("a tool panicked", "tool", j.Name, "panic", cause, "stack", string(debug.Stack()))
				o.err = fmt.Errorf("%w: %v", o.err, cause)
			}
			finished <- o
		}()
		o.result, o.err = j.Handler.Run(ctx, j.args)
	})
	return finished, nil
}

// adopt answers for a handler that has overrun, with a session that will hold its reply.
func (g *Gate) adopt(c *Call, j job, started time.Time, stop context.CancelFunc, finished <-chan outcome) (tool.Result, error) {
	root, err := c.Workspace.Resolve("")
	var s *session.Session
	if err == nil {
		label := session.Label{Command: j.Name, Root: root.Root(), Caller: c.Caller.ID}
		s, err = g.sessions.Adopt(label, started, stop, func() (string, bool) {
			o := <-finished
			r := g.reply(o.result, o.err)
			return r.Text, r.IsError
		})
	}
	if err != nil {
		stop()
		return tool.Result{}, fmt.Errorf("%s ran out of time and was told to stop; it may have done part of its work: %w", j.Name, err)
	}
	g.sessions.SetCursor(s.Keep(), c.Chat, 0)
	return tool.Result{Text: fmt.Sprintf("running session_id=%d cursor=0\n[%s is still at work; read_output collects its reply]", s.Keep(), j.Name)}, nil
}
