package gate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tieline/tieline/internal/approval"
	"github.com/tieline/tieline/internal/policy"
	"github.com/tieline/tieline/internal/session"
)

// maxHeld bounds the calls that wait for the owner, each of which keeps its arguments in memory.
const maxHeld = 32

// hold answers with a pending session, in which the call runs if the owner approves.
func (g *Gate) hold(ctx context.Context, c *Call, j job, reason string) outcome {
	if g.held.Add(1) > maxHeld {
		g.held.Add(-1)
		return outcome{err: policy.Refuse("nothing ran: %s, and %d other calls already await it. The owner can answer them with `tieline approve`.", reason, maxHeld)}
	}
	task, err := g.adopt(c, j, session.Pending)
	if err != nil {
		g.held.Add(-1)
		return outcome{err: err}
	}
	id := task.Keep()
	// The owner is shown the arguments as they were understood, in full.
	args, err := json.Marshal(j.args)
	var wait func(context.Context) (bool, error)
	if err == nil {
		wait, err = approval.Post(g.home, approval.Request{
			ID: id, Asked: c.started, Caller: c.Caller.ID, Addr: c.Caller.Addr, Root: task.Status().Root, Tool: j.Name, Args: args, Reason: reason,
		})
	}
	if err != nil {
		g.held.Add(-1)
		err = fmt.Errorf("nothing ran: %s, who cannot be asked: %w", reason, err)
		task.Finish(err.Error(), true)
		return outcome{err: err}
	}
	g.logger.Warn(fmt.Sprintf("a call awaits `tieline approve %d` or `tieline deny %d`", id, id), "reason", reason)

	go func() {
		patience, cancel := context.WithTimeout(task.Context(), c.Config.Ask.Timeout)
		defer cancel()
		approved, err := wait(patience)
		g.held.Add(-1)
		var o outcome
		switch {
		case errors.Is(err, context.DeadlineExceeded):
			o.err = policy.Refuse("nothing ran: the owner did not answer within %v (ask.timeout).", c.Config.Ask.Timeout)
		case err != nil:
			o.err = policy.Refuse("nothing ran: the call was withdrawn before the owner answered.")
		case !approved:
			o.err = policy.Refuse("nothing ran: the owner denied this call.")
		default:
			o = g.runApproved(ctx, c, j, task)
		}
		g.finish(c, task, o)
	}()
	return outcome{
		text:    fmt.Sprintf("pending session_id=%d\n[%s. Nothing has run. The owner can run `tieline approve %d` or `tieline deny %d`; read_output collects the result]", id, reason, id, id),
		pending: true,
		session: id,
	}
}

// runApproved runs a call under the settings as they are now, which may have come to forbid it.
func (g *Gate) runApproved(ctx context.Context, asked *Call, j job, task session.Task) outcome {
	c := g.newCall(asked.Caller, asked.request)
	if _, err := g.authorize(c, j); err != nil {
		return outcome{err: err}
	}
	task.Begin()
	c.held, c.Progress, c.Deadline = task.Session, nil, time.Now().Add(Budget)
	work, stop := context.WithCancel(context.WithValue(context.WithoutCancel(ctx), callKey{}, c))
	defer stop()
	defer context.AfterFunc(task.Context(), stop)()
	// Nobody is waiting for this reply. It is read from the session.
	var leave context.CancelFunc
	c.listening, leave = context.WithCancel(work)
	leave()
	o := g.invoke(work, c, j)
	o.summary = "approved by the owner"
	return o
}
