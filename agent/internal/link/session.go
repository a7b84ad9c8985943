package link

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"runtime/debug"
	"sync"
	"time"
)

const (
	// returnTrip is the part of a call's budget kept for the reply's way back.
	returnTrip = time.Second

	// overtime keeps a call past its budget, so that the relay is sure to have
	// given it up first.
	overtime = 2 * time.Second

	// maxBuffered bounds the request bodies of all calls together.
	maxBuffered = 4 * maxBody
)

// A session holds the calls of one run of the agent, across connections.
type session struct {
	ctx      context.Context // parent of every call's
	cancel   context.CancelFunc
	handler  http.Handler
	host     string
	log      *slog.Logger
	instance string
	handlers sync.WaitGroup

	mu       sync.Mutex // also guards every call and reply
	out      *outbox    // nil between connections
	since    int64
	calls    map[uint64]*call // those that the relay may still hold
	buffered int
}

// A call is one request, from its first frame until the relay is done with it.
type call struct {
	id       uint64
	request  *http.Request // nil once the handler has it, or never will
	body     net.Buffers
	size     int
	received uint32 // frames
	unacked  int    // their cost since the last ack
	reply    *reply
	cancel   context.CancelFunc
	expiry   *time.Timer
}

func newSession(ctx context.Context, handler http.Handler, host string, log *slog.Logger) *session {
	s := &session{handler: handler, host: host, log: log, instance: rand.Text(), calls: map[uint64]*call{}}
	// Calls end after the goodbye, in close, so that none of them passes off an
	// interruption as its result.
	s.ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	return s
}

// close cancels all calls and waits for their handlers.
func (s *session) close() {
	s.cancel()
	s.mu.Lock()
	for _, c := range s.calls {
		s.end(c)
	}
	s.mu.Unlock()
	s.handlers.Wait()
}

func (s *session) hello(version string) *hello {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := &hello{Protocol: protocol, MinProtocol: minProtocol, Version: version, Instance: s.instance, Since: s.since}
	for id, c := range s.calls {
		h.Calls = append(h.Calls, progress{id, c.received})
	}
	return h
}

// attach resumes, on a new connection, the calls that the relay still holds.
//
// The others lost their caller, perhaps to a reset of the relay. Stopping them
// halfway would help nobody, so they run on, unheard, within their budget.
func (s *session) attach(out *outbox, w *welcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.out, s.since = out, w.Since
	received := make(map[uint64]uint32, len(w.Calls))
	for _, p := range w.Calls {
		received[p.ID] = p.Received
	}
	for id, c := range s.calls {
		if n, held := received[id]; held {
			c.unacked = 0 // hello was an ack
			c.reply.resend(n)
		} else {
			s.forget(c)
		}
	}
}

func (s *session) detach() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.out = nil
}

// receive acts on a frame from the relay, without blocking.
func (s *session) receive(f frame) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.calls[f.call]
	switch {
	case f.typ == typeRequest && c == nil:
		return s.begin(f)
	case c == nil: // it has ended here, and the frame crossed that
	case f.typ == typeRequest, f.typ == typeData:
		return s.collect(c, f)
	case f.typ == typeAck:
		c.reply.acknowledge(f.seq)
	case f.typ == typeCancel:
		s.end(c)
	}
	return nil
}

func (s *session) begin(f frame) error {
	head := f.meta.(*requestHead)
	for _, id := range head.Done {
		if c := s.calls[id]; c != nil {
			s.end(c)
		}
	}

	budget := time.Duration(head.BudgetMS) * time.Millisecond
	who := head.Caller
	ctx, cancel := context.WithCancel(context.WithValue(s.ctx, callerKey{}, Caller{
		Kind: who.Kind, ID: who.ID, Name: who.Name, ReadOnly: who.ReadOnly, Addr: who.Addr,
		Deadline: time.Now().Add(budget - returnTrip),
	}))
	req, err := http.NewRequestWithContext(ctx, head.Method, head.Path, nil)
	if err != nil {
		cancel()
		return fmt.Errorf("%w: invalid method or path", errMalformed)
	}
	req.Host, req.RequestURI, req.RemoteAddr = s.host, head.Path, net.JoinHostPort(who.Addr, "0")
	for _, h := range head.Headers {
		req.Header.Add(h[0], h[1])
	}

	c := &call{id: f.call, request: req, cancel: cancel}
	c.reply = newReply(ctx, c.id, &s.mu, func(f frame) { s.out.put(f) })
	c.expiry = time.AfterFunc(budget+overtime, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.end(c)
	})
	s.calls[c.id] = c
	return s.collect(c, f)
}

// collect adds a frame to the request, and starts the handler after the last.
func (s *session) collect(c *call, f frame) error {
	if f.seq != c.received {
		return fmt.Errorf("%w: number %d where %d was due", errMalformed, f.seq, c.received)
	}
	c.received++
	if c.request == nil {
		return nil
	}
	c.body = append(c.body, f.body)
	c.size += len(f.body)
	s.buffered += len(f.body)

	switch {
	case s.buffered > maxBuffered:
		s.dropRequest(c)
		s.handlers.Go(func() { s.serve(http.HandlerFunc(refuseBusy), c.reply, nil) })
	case f.flags&flagEnd != 0:
		s.dispatch(c)
	default:
		if c.unacked += f.cost(); c.unacked >= window/4 {
			c.unacked = 0
			s.out.put(frame{typ: typeAck, call: c.id, seq: c.received})
		}
	}
	return nil
}

func refuseBusy(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Tieline-Outcome", "did not run")
	http.Error(w, "The call did not run: the machine is busy with other large requests. Try again shortly.", http.StatusServiceUnavailable)
}

func (s *session) dispatch(c *call) {
	req, body, size := c.request, c.body, c.size
	c.request, c.body, c.size = nil, nil, 0
	req.Body, req.ContentLength = io.NopCloser(&body), int64(size)
	s.handlers.Go(func() {
		s.serve(s.handler, c.reply, req)
		c.cancel()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.buffered -= size
	})
}

// serve runs a handler as net/http would: a panic fails that call alone.
func (s *session) serve(handler http.Handler, w *reply, req *http.Request) {
	returned := false
	defer func() {
		if v := recover(); v != nil && v != http.ErrAbortHandler { //nolint:errorlint // compared as net/http does
			s.log.Error("a handler panicked", "panic", v, "stack", string(debug.Stack()))
		}
		w.finish(returned)
	}()
	handler.ServeHTTP(w, req)
	returned = true
}

// dropRequest frees a request that has not reached the handler.
func (s *session) dropRequest(c *call) {
	s.buffered -= c.size
	c.request, c.body, c.size = nil, nil, 0
}

// forget detaches a call from the relay, but lets its handler run on.
func (s *session) forget(c *call) {
	delete(s.calls, c.id)
	s.dropRequest(c)
	c.reply.discard()
}

func (s *session) end(c *call) {
	c.cancel()
	c.expiry.Stop()
	s.forget(c)
}
