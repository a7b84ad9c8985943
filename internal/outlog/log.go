// Package outlog keeps a command's output within a cap, addressed by byte offset.
//
// A log holds the start of the output and, in a ring, its end. It begins in
// memory, which is all that most commands need, and moves to a file on request.
// Other processes can read that file while it is written:
//
//	0   magic, which holds the format's version
//	8   size of the head       (little-endian 64-bit, as are the next two)
//	16  size of the ring
//	24  bytes written so far
//	32  the head, then the ring
package outlog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/tieline/tieline/internal/plain"
)

const (
	magic      = "TLLOG\x00\x00\x01"
	headerSize = 32

	// memoryCap is the cap of a log that could not be kept on disk.
	memoryCap = 256 << 10
)

type storage interface {
	io.ReaderAt
	io.WriterAt
}

// A Log is safe for concurrent use.
type Log struct {
	mu     sync.Mutex
	layout layout
	data   storage // nil if the log is only at path
	path   string
}

// New returns an empty log in memory that keeps about limit bytes.
func New(limit int64) *Log {
	return &Log{layout: newLayout(limit), data: new(memory)}
}

// Open returns the log in a file, for reading.
func Open(path string) *Log { return &Log{path: path} }

// Write never fails: when the disk does, the log goes on in memory with its end alone.
func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for rest := p; len(rest) > 0; {
		n, err := l.append(rest)
		if err != nil {
			l.shrink()
		}
		rest = rest[n:]
	}
	return len(p), nil
}

// Erase overwrites the last n bytes with a control character that is no part of any text.
func (l *Log) Erase(n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for offset := max(l.layout.size-int64(n), l.layout.floor); offset < l.layout.size; {
		at, room := l.layout.locate(offset)
		blanks := bytes.Repeat([]byte{plain.Nothing}, int(min(room, l.layout.size-offset)))
		_, _ = l.data.WriteAt(blanks, at) // a failing disk also fails the write that follows
		offset += int64(len(blanks))
	}
}

// append writes a first part of p and then counts it, so that readers never see what is not there.
func (l *Log) append(p []byte) (int, error) {
	at, room := l.layout.locate(l.layout.size)
	n := min(int64(len(p)), room, l.layout.slack())
	if _, err := l.data.WriteAt(p[:n], at); err != nil {
		return 0, err
	}
	l.layout.size += n
	_, err := l.data.WriteAt(l.layout.header(), 0)
	return int(n), err
}

// shrink moves the log's end to a small ring in memory.
func (l *Log) shrink() {
	old := View{layout: l.layout, data: l.data}
	_, from := old.Gap()
	from = max(from, old.Size()-memoryCap/2)
	tail, err := old.read(from, old.Size())
	if err != nil {
		tail, from = nil, old.Size()
	}
	if f, ok := l.data.(*os.File); ok {
		f.Close()
	}
	l.layout, l.data = layout{ring: memoryCap, floor: from, size: from}, new(memory)
	for len(tail) > 0 {
		n, _ := l.append(tail) // memory does not fail
		tail = tail[n:]
	}
}

// MoveTo continues the log in a new file. After an error it stays in memory, with a small cap.
func (l *Log) MoveTo(path string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	held := l.data.(*memory)
	_, _ = held.WriteAt(l.layout.header(), 0)
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err == nil {
		if _, err = f.Write(*held); err != nil {
			f.Close()
		}
	}
	if err != nil {
		l.shrink()
		return err
	}
	l.data, l.path = f, path
	return nil
}

// Close ends writing. The log can still be read.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	f, ok := l.data.(*os.File)
	if !ok {
		return nil
	}
	l.data = nil
	return f.Close()
}

// OnDisk reports whether [Open] would find all that this log holds.
func (l *Log) OnDisk() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, inMemory := l.data.(*memory)
	return !inMemory
}

// Size returns how many bytes have been written, kept or not.
func (l *Log) Size() (size int64) {
	_ = l.View(func(v View) error { size = v.Size(); return nil })
	return size
}

// Gap returns the range that the cap has dropped, as [View.Gap] does.
func (l *Log) Gap() (from, to int64) {
	_ = l.View(func(v View) error { from, to = v.Gap(); return nil })
	return from, to
}

// View calls read with the log held still, since a flood can lap the ring in milliseconds.
func (l *Log) View(read func(View) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.data != nil {
		return read(View{layout: l.layout, data: l.data})
	}
	f, err := os.Open(l.path)
	if err != nil {
		return err
	}
	defer f.Close()
	stored, err := readLayout(f)
	if err != nil {
		return fmt.Errorf("%s: %w", l.path, err)
	}
	return read(View{layout: stored, data: f, shared: true})
}

// A layout maps offsets in the output to places in the storage.
type layout struct {
	head, ring int64
	size       int64
	floor      int64 // nothing before this offset is kept; only ever set in memory
}

func newLayout(limit int64) layout { return layout{head: limit / 8, ring: limit - limit/8} }

// slack is the most that one write covers. Readers stay that far clear of the writer.
func (l layout) slack() int64 { return min(l.ring/8, 256<<10) }

// locate returns where an offset is stored, and how many bytes follow it there.
func (l layout) locate(offset int64) (at, room int64) {
	if offset >= l.head {
		offset = l.head + (offset-l.head)%l.ring
	}
	return headerSize + offset, l.head + l.ring - offset
}

func (l layout) header() []byte {
	b := append(make([]byte, 0, headerSize), magic...)
	for _, n := range []int64{l.head, l.ring, l.size} {
		b = binary.LittleEndian.AppendUint64(b, uint64(n))
	}
	return b
}

func readLayout(r io.ReaderAt) (layout, error) {
	var b [headerSize]byte
	if _, err := r.ReadAt(b[:], 0); err != nil {
		return layout{}, fmt.Errorf("cannot read the log's header: %w", err)
	}
	field := func(at int) int64 { return int64(binary.LittleEndian.Uint64(b[at:])) }
	l := layout{head: field(8), ring: field(16), size: field(24)}
	if string(b[:8]) != magic || l.head < 0 || l.ring <= 0 || l.size < 0 {
		return layout{}, errors.New("not a log that this Tieline can read")
	}
	return l, nil
}

// memory is storage that grows as it is written.
type memory []byte

func (m *memory) WriteAt(p []byte, at int64) (int, error) {
	if grow := int(at) + len(p) - len(*m); grow > 0 {
		*m = append(*m, make([]byte, grow)...)
	}
	return copy((*m)[at:], p), nil
}

func (m *memory) ReadAt(p []byte, at int64) (int, error) { return copy(p, (*m)[at:]), nil }
