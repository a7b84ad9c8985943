package redact

import (
	"io"
	"sync"
)

// Writer returns a stream that redacts what it passes to w, however secrets are split across writes.
//
// It holds back only a tail of four or more bytes that is the start of a secret, so prompts
// are not delayed. The price is that a secret split within its first three bytes shows those.
// Close passes on what is held, and leaves w open.
func (s *Set) Writer(w io.Writer) io.WriteCloser { return &writer{set: s, dst: w} }

type writer struct {
	set *Set
	dst io.Writer

	mu     sync.Mutex
	tail   []byte // the end of the stream, from the first byte at which a secret may yet begin
	done   int    // how much of tail has been passed on or redacted
	marked bool   // the last thing passed on was a marker
}

func (w *writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	m := w.set.matcher()
	text, err := w.join(m, p)
	if err == nil {
		err = w.pass(m, text, false)
	}
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

func (w *writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.done == len(w.tail) {
		return nil
	}
	return w.pass(w.set.matcher(), w.tail, true)
}

// join returns the tail followed by p. To spare copying a large p, it first looks at the seam
// alone: if no secret begins in the tail, it passes the tail on and returns p itself.
func (w *writer) join(m *matcher, p []byte) ([]byte, error) {
	n := len(w.tail)
	if n == 0 {
		return p, nil
	}
	w.tail = append(w.tail, p[:min(len(p), maxSecret)]...)
	if len(p) <= maxSecret {
		return w.tail, nil
	}
	if m.next(w.tail, 0).start < n {
		return append(w.tail, p[maxSecret:]...), nil
	}
	held := w.tail[w.done:n]
	w.done, w.marked = 0, w.marked && len(held) == 0
	return p, w.send(held)
}

// pass sends text from w.done on, up to where a secret may be under way, and keeps the new tail.
func (w *writer) pass(m *matcher, text []byte, last bool) error {
	var out []byte // stays nil, and text uncopied, while there is no secret
	hold := len(text)
	for h := m.next(text, 0); h.start < len(text); h = m.next(text, h.start+1) {
		if h.end > max(h.start, w.done) {
			if h.start > w.done || !w.marked {
				out = append(append(out, text[w.done:max(w.done, h.start)]...), marker...)
			}
			w.done, w.marked = h.end, true
		}
		if h.open && !last {
			hold = h.start
			break
		}
	}
	if hold > w.done {
		if out == nil {
			out = text[w.done:hold]
		} else {
			out = append(out, text[w.done:hold]...)
		}
		w.done, w.marked = hold, false
	}
	err := w.send(out) // before the tail, which out may share, is overwritten
	keep := max(0, min(hold, len(text)-(gram-1)))
	w.tail, w.done = append(w.tail[:0], text[keep:]...), w.done-keep
	return err
}

func (w *writer) send(p []byte) error {
	if len(p) == 0 {
		return nil
	}
	_, err := w.dst.Write(p)
	return err
}
