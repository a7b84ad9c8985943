package link

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"
)

// linger delays a flush. A handler that writes one event, flushes and returns,
// as most calls do, then costs one message rather than two.
const linger = 2 * time.Millisecond

// A reply is the [http.ResponseWriter] of a call. It cuts what is written into
// frames, and keeps them until the relay has passed them on.
//
// The exported methods and finish are the handler's, and take the lock. The
// others are the session's, which holds it.
type reply struct {
	ctx    context.Context
	call   uint64
	send   func(frame)
	header http.Header

	mu       *sync.Mutex
	room     sync.Cond     // pending has shrunk, or the reply is closed
	head     *responseHead // set by WriteHeader
	pending  []byte        // at most maxChunk, not yet in a frame
	flushing *time.Timer
	flushed  bool  // pending is due, however short
	last     uint8 // the flags of the last frame, once the handler has returned
	closed   bool  // no more frames will be made
	next     uint32
	unacked  []frame
	inFlight int // the cost of unacked
}

func newReply(ctx context.Context, call uint64, mu *sync.Mutex, send func(frame)) *reply {
	r := &reply{ctx: ctx, call: call, send: send, header: http.Header{}, mu: mu}
	r.room.L = mu
	return r
}

func (r *reply) Header() http.Header { return r.header }

func (r *reply) WriteHeader(status int) {
	if status < 100 || status > 599 {
		panic(fmt.Sprintf("invalid HTTP status %d", status))
	}
	if status < http.StatusOK || r.head != nil {
		return
	}
	head := &responseHead{Status: status, Headers: [][2]string{}}
	size := 0
	for _, name := range slices.Sorted(maps.Keys(r.header)) {
		for _, value := range r.header[name] {
			head.Headers = append(head.Headers, [2]string{name, value})
			size += len(name) + len(value) + 2
		}
	}
	if size > maxMeta/8 { // JSON can make six bytes of one
		panic(fmt.Sprintf("%d bytes of response headers do not fit in a frame", size))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.head = head
}

// Write blocks while the caller is a window behind.
func (r *reply) Write(p []byte) (int, error) {
	r.WriteHeader(http.StatusOK)
	r.mu.Lock()
	defer r.mu.Unlock()
	for written := 0; written < len(p); {
		for len(r.pending) == maxChunk && !r.closed {
			r.room.Wait()
		}
		if r.closed {
			if err := r.ctx.Err(); err != nil {
				return written, err
			}
			break
		}
		n := min(len(p)-written, maxChunk-len(r.pending))
		r.pending = append(r.pending, p[written:written+n]...)
		written += n
		r.pump()
	}
	return len(p), nil
}

func (r *reply) Flush() {
	r.WriteHeader(http.StatusOK)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.flushing != nil {
		return
	}
	r.flushing = time.AfterFunc(linger, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.flushing, r.flushed = nil, len(r.pending) > 0 || r.next == 0
		r.pump()
	})
}

// finish ends the response, as a whole one if the handler returned normally.
func (r *reply) finish(whole bool) {
	last := uint8(flagEnd)
	if whole {
		r.WriteHeader(http.StatusOK)
	} else {
		last |= flagAbort
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.flushing != nil {
		r.flushing.Stop()
	}
	r.last = last
	r.pump()
}

// pump sends what is pending, if it is due and the window allows.
func (r *reply) pump() {
	due := r.last != 0 || r.flushed || len(r.pending) == maxChunk
	if !due || r.closed || r.inFlight >= window {
		return
	}
	f := frame{typ: typeData, flags: r.last, seq: r.next, call: r.call, body: r.pending}
	if r.next == 0 && r.head != nil {
		f.typ, f.meta = typeResponse, r.head
	}
	r.pending, r.flushed, r.closed = nil, false, r.last != 0
	r.next++
	r.unacked = append(r.unacked, f)
	r.inFlight += f.cost()
	r.send(f)
	r.room.Broadcast()
}

func (r *reply) acknowledge(consumed uint32) {
	for len(r.unacked) > 0 && r.unacked[0].seq < consumed {
		r.inFlight -= r.unacked[0].cost()
		r.unacked[0] = frame{}
		r.unacked = r.unacked[1:]
	}
	r.pump()
}

func (r *reply) resend(received uint32) {
	for _, f := range r.unacked {
		if f.seq >= received {
			r.send(f)
		}
	}
}

// discard drops what was and will be written.
func (r *reply) discard() {
	r.pending, r.unacked, r.closed = nil, nil, true
	r.room.Broadcast()
}
