package session

import (
	"context"
	"io"
	"time"

	"github.com/tieline/tieline/internal/proc"
)

const (
	// keepAfter is how long a command runs before a crash would leave a trace of it.
	keepAfter = 100 * time.Millisecond
	// stopGrace is how long processes have between TERM and KILL.
	stopGrace = 2 * time.Second
)

// A Command is a process to run as a session.
type Command struct {
	Label
	Argv []string
	Dir  string
	Env  []string
	// Stdin is the first input. The pipe is closed after it, unless KeepStdin is set.
	Stdin     string
	KeepStdin bool
	// Timeout stops the session, background processes included. 0 is no limit.
	Timeout time.Duration
	// Cleanup, if set, is called once nothing of the command is left, or if it did not start.
	Cleanup func()
}

// Start runs a command, unless as many as the limit allows are running.
func (st *Store) Start(c Command) (*Session, error) {
	if c.Cleanup == nil {
		c.Cleanup = func() {}
	}
	s, ctx, err := st.admit(c.Label, true)
	if err != nil {
		c.Cleanup()
		return nil, err
	}
	s.tree, err = proc.Start(proc.Spec{Argv: c.Argv, Dir: c.Dir, Env: c.Env, Stdin: c.Stdin != "" || c.KeepStdin, Output: output{s}})
	if err == nil {
		s.record.Mark = s.tree.Mark
		s.input = newInput(s.tree.Stdin, c.Stdin, c.KeepStdin)
	}
	s.mu.Unlock()
	if err != nil {
		c.Cleanup()
		s.setState(Stopped, 0, true)
		st.running.Done()
		return nil, err
	}
	go s.supervise(ctx, c)
	return s, nil
}

// supervise sees a command through to the end of its last process.
func (s *Session) supervise(ctx context.Context, c Command) {
	defer s.store.running.Done()
	if c.Timeout > 0 {
		defer time.AfterFunc(c.Timeout, func() { s.stop(endedAs(Timeout)) }).Stop()
	}
	keeper := time.AfterFunc(keepAfter, func() { s.Keep() })
	stopped := make(chan struct{})
	unwatch := context.AfterFunc(ctx, func() {
		s.stopErr = s.tree.Stop(stopGrace)
		close(stopped)
	})

	state, code := Exited, s.tree.Wait()
	keeper.Stop()
	if ctx.Err() == nil && s.tree.Alive() {
		s.Keep()
		s.setState(Exited, code, false)
		s.outliveChildren(ctx)
	}
	if !unwatch() {
		<-stopped
		// An agent that shuts down takes background processes with it, but the exit code stands.
		if end := endState(ctx); end != Lost || s.Status().State != Exited {
			state = end
		}
	}
	s.tree.Close()
	s.input.wait()
	c.Cleanup()
	s.setState(state, code, true)
	s.store.tidyAfter(s)
}

// outliveChildren polls, since only a parent is told of an exit.
func (s *Session) outliveChildren(ctx context.Context) {
	for pause := 10 * time.Millisecond; s.tree.Alive(); pause = min(2*pause, time.Second) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// Adopt makes a session of in-process work that is under way. result blocks until
// the work ends, and cancel asks it to. Its text becomes the log, with exit code 1
// if it failed. The limit on commands does not apply, since the work has started.
func (st *Store) Adopt(label Label, started time.Time, cancel func(), result func() (text string, failed bool)) (*Session, error) {
	s, ctx, err := st.admit(label, false)
	if err != nil {
		return nil, err
	}
	s.record.Started, s.record.Verbatim = started, true
	s.keep()
	s.mu.Unlock()
	go func() {
		defer st.running.Done()
		defer context.AfterFunc(ctx, cancel)()
		text, failed := result()
		_, _ = io.WriteString(output{s}, text)
		switch {
		case !failed: // it finished, whatever it was told
			s.setState(Exited, 0, true)
		case ctx.Err() != nil:
			s.setState(endState(ctx), 1, true)
		default:
			s.setState(Exited, 1, true)
		}
		st.tidyAfter(s)
	}()
	return s, nil
}
