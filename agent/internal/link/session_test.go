package link

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

// A desk plays the relay to a session, with no socket and a fake clock.
type desk struct {
	*testing.T
	session *session
	out     *outbox
}

func atDesk(t *testing.T, handler http.HandlerFunc, test func(*desk)) {
	synctest.Test(t, func(t *testing.T) {
		d := &desk{T: t, session: newSession(t.Context(), handler, "relay", slog.New(slog.DiscardHandler))}
		defer d.session.close()
		d.reconnect()
		test(d)
	})
}

func (d *desk) reconnect(held ...progress) {
	d.out = newOutbox()
	d.session.attach(d.out, &welcome{Calls: held})
}

// exchange delivers frames, and returns what the session then has to say.
func (d *desk) exchange(frames ...frame) []frame {
	d.Helper()
	for _, f := range frames {
		if err := d.session.receive(f); err != nil {
			d.Fatal(err)
		}
	}
	time.Sleep(2 * linger)
	synctest.Wait()
	d.out.mu.Lock()
	defer d.out.mu.Unlock()
	sent := d.out.frames
	d.out.frames = nil
	return sent
}

func (d *desk) held() int { return len(d.session.hello("").Calls) }

func request(id uint64, flags uint8, done ...uint64) frame {
	head := &requestHead{Method: http.MethodPost, Path: "/mcp", BudgetMS: 50_000, Done: done}
	return frame{typ: typeRequest, flags: flags, call: id, meta: head}
}

func TestASmallFlushedReplyIsOneFrame(t *testing.T) {
	atDesk(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		must(io.WriteString(w, "data: 1\n\n"))
		w.(http.Flusher).Flush()
	}, func(d *desk) {
		head := &responseHead{200, [][2]string{{"Content-Type", "text/event-stream"}}}
		want := []frame{{typeResponse, flagEnd, 0, 1, head, []byte("data: 1\n\n")}}
		if diff := diffFrames(want, d.exchange(request(1, flagEnd))); diff != "" {
			d.Error(diff)
		}
	})
}

func TestAStalledReaderStopsTheHandlerAtTheWindow(t *testing.T) {
	stopped := make(chan error, 1)
	atDesk(t, func(w http.ResponseWriter, _ *http.Request) {
		_, err := w.Write(make([]byte, 10*window))
		stopped <- err
	}, func(d *desk) {
		if n := len(d.exchange(request(1, flagEnd))); n != window/maxChunk {
			d.Errorf("sent %d frames unacknowledged", n)
		}
		if n := len(d.exchange(frame{typ: typeAck, call: 1, seq: 2})); n != 2 {
			d.Errorf("an ack of 2 frames released %d", n)
		}
		d.reconnect(progress{1, 5})
		if sent := d.exchange(); len(sent) != 1 || sent[0].seq != 5 {
			d.Errorf("resent %d frames, want number 5 alone", len(sent))
		}
		d.exchange(frame{typ: typeCancel, call: 1})
	})
	if err := <-stopped; !errors.Is(err, context.Canceled) {
		t.Errorf("the blocked write returned %v", err)
	}
}

func TestCallsAreHeldUntilTheRelayIsDoneWithThem(t *testing.T) {
	atDesk(t, func(http.ResponseWriter, *http.Request) {}, func(d *desk) {
		d.exchange(request(1, flagEnd), request(2, flagEnd))
		d.exchange(request(3, flagEnd, 1, 2))
		time.Sleep(50 * time.Second)
		if d.held() != 1 {
			d.Errorf("holds %d calls, want the last, for all of its budget", d.held())
		}
		time.Sleep(overtime)
		if d.held() != 0 {
			d.Error("holds a call past its budget")
		}
	})
}

func TestACallThatTheRelayLostRunsOnWithinItsBudget(t *testing.T) {
	var ranFor time.Duration
	atDesk(t, func(w http.ResponseWriter, r *http.Request) {
		start := time.Now()
		if _, err := w.Write(make([]byte, 10*window)); err == nil {
			<-r.Context().Done()
		}
		ranFor = time.Since(start)
	}, func(d *desk) {
		d.exchange(request(1, flagEnd))
		d.reconnect()
		time.Sleep(time.Minute)
		if sent := d.exchange(); len(sent) != 0 {
			d.Errorf("sent %d frames to nobody", len(sent))
		}
	})
	if ranFor != 50*time.Second+overtime {
		t.Errorf("ran for %v", ranFor)
	}
}

func TestNothingRunsEarlyOrTwice(t *testing.T) {
	runs := 0
	atDesk(t, func(http.ResponseWriter, *http.Request) { runs++ }, func(d *desk) {
		d.exchange(request(1, 0), frame{typ: 200, call: 1}, frame{typ: typeCancel, call: 1})
		d.exchange(frame{typ: typeData, flags: flagEnd, call: 1, seq: 1}, request(2, flagEnd))
		if err := d.session.receive(request(2, flagEnd)); !errors.Is(err, errMalformed) {
			d.Errorf("a repeated request gave %v", err)
		}
	})
	if runs != 1 {
		t.Errorf("ran %d times, want call 2 alone", runs)
	}
}

func TestRequestBodiesShareOneBound(t *testing.T) {
	atDesk(t, func(http.ResponseWriter, *http.Request) {}, func(d *desk) {
		big := make([]byte, maxBody)
		start := func(id uint64) frame { f := request(id, 0); f.body = big; return f }
		status := func(frames []frame) int { return frames[len(frames)-1].meta.(*responseHead).Status }

		d.exchange(start(1), start(2), start(3), start(4))
		if got := status(d.exchange(start(5))); got != http.StatusServiceUnavailable {
			d.Errorf("over the bound: %d", got)
		}
		d.exchange(frame{typ: typeCancel, call: 1}, start(6))
		if got := status(d.exchange(frame{typ: typeData, flags: flagEnd, call: 6, seq: 1})); got != http.StatusOK {
			d.Errorf("under it again: %d", got)
		}
	})
}
