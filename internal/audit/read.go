package audit

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"
)

// A Filter selects entries. Fields that are zero select all.
type Filter struct {
	Tool, Caller, Chat, Outcome string // the whole field
	Text                        string // a part of any field or argument, in any case
	Since                       time.Time
	Keep                        func(Entry) bool
}

func (f Filter) selects(e Entry) bool {
	is := func(want, got string) bool { return want == "" || want == got }
	return is(f.Tool, e.Tool) && is(f.Caller, e.Caller) && is(f.Chat, e.Chat) && is(f.Outcome, e.Outcome) &&
		!e.Time.Before(f.Since) && (f.Text == "" || e.mentions(f.Text)) && (f.Keep == nil || f.Keep(e))
}

func (e Entry) mentions(text string) bool {
	has := func(s, part string) bool { return strings.Contains(strings.ToLower(s), strings.ToLower(part)) }
	if has(strings.Join([]string{e.Caller, e.Addr, e.Chat, e.Tool, e.Outcome, e.Detail, string(e.Args)}, "\n"), text) {
		return true
	}
	var quoted bytes.Buffer // in the arguments, quotes and backslashes are escaped
	return writeJSON(&quoted, text) == nil && has(string(e.Args), quoted.String()[1:quoted.Len()-1])
}

func decode(line []byte) (e Entry, ok bool) {
	err := json.Unmarshal(line, &e)
	return e, err == nil && e.Version > 0
}

// Recent returns the last n entries that f selects, oldest first, or all of them if n is negative.
// It reads only as far back as it must, and skips damaged lines.
func Recent(dir string, f Filter, n int) ([]Entry, error) {
	s, err := openSnapshot(dir)
	if err != nil {
		return nil, err
	}
	defer s.close()
	return s.recent(f, n)
}

// Follow calls found with what [Recent] returns and then with each new entry
// that f selects, across rotation and [Clear]. It returns nil when ctx ends.
func Follow(ctx context.Context, dir string, f Filter, n int, found func(Entry)) error {
	var seen *part // the newest file, as it was last read
	read := func(s snapshot) ([]Entry, error) { return s.recent(f, n) }
	tick := time.NewTicker(100 * time.Millisecond)
	defer tick.Stop()
	for {
		s, err := openSnapshot(dir)
		if err != nil {
			return err
		}
		entries, err := read(s)
		s.close() // before found, which may block
		if err != nil {
			return err
		}
		for _, e := range entries {
			found(e)
		}
		if len(s) > 0 {
			seen = s[len(s)-1]
		}
		read = func(s snapshot) ([]Entry, error) { return s.after(seen, f) }
		for changed := false; !changed; changed = seen.outdated(dir) {
			select {
			case <-ctx.Done():
				return nil
			case <-tick.C:
			}
		}
	}
}

// A snapshot is the log's files at one moment, open, oldest first. Rotation does not disturb it.
type snapshot []*part

type part struct {
	file *os.File
	info fs.FileInfo
	head []byte // tells this file from a later one that is given its inode
}

func openSnapshot(dir string) (s snapshot, err error) {
	if len(files(dir)) == 0 {
		return nil, nil // and the lock's file is not created
	}
	if unlock, err := lock(dir); err == nil { // a copy on a read-only disk needs none
		defer unlock()
	}
	for _, path := range files(dir) {
		p := &part{head: make([]byte, 128)}
		if p.file, err = os.Open(path); err == nil {
			s = append(s, p)
			p.info, err = p.file.Stat()
		}
		if err != nil {
			s.close()
			return nil, err
		}
		n, _ := p.file.ReadAt(p.head, 0)
		p.head = p.head[:n]
	}
	return s, nil
}

func (s snapshot) close() {
	for _, p := range s {
		p.file.Close()
	}
}

// outdated reports whether the log may have entries that come after p.
func (p *part) outdated(dir string) bool {
	now, err := os.Stat(current(dir))
	if err != nil {
		return false
	}
	return p == nil || !os.SameFile(now, p.info) || now.Size() != p.info.Size() || !now.ModTime().Equal(p.info.ModTime())
}

func (s snapshot) recent(f Filter, n int) (entries []Entry, err error) {
	for _, p := range slices.Backward(s) {
		// The minute allows for file systems with coarse clocks.
		if len(entries) == n || p.info.ModTime().Add(time.Minute).Before(f.Since) {
			break
		}
		err := p.backward(func(line []byte) bool {
			if e, ok := decode(line); ok && f.selects(e) {
				entries = append(entries, e)
			}
			return len(entries) != n
		})
		if err != nil {
			return nil, err
		}
	}
	slices.Reverse(entries)
	return entries, nil
}

// backward yields lines from the last to the first.
func (p *part) backward(yield func([]byte) bool) error {
	const block = 64 << 10 // longer than any line that is not damaged
	var rest []byte        // the end of a line that begins in an earlier block
	for end := p.info.Size(); end > 0; end -= block {
		b := make([]byte, min(end, block))
		if _, err := p.file.ReadAt(b, end-int64(len(b))); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		b = append(b, rest...)
		for i := bytes.LastIndexByte(b, '\n'); i >= 0; i = bytes.LastIndexByte(b, '\n') {
			if !yield(b[i+1:]) {
				return nil
			}
			b = b[:i]
		}
		rest = b[:min(len(b), block)]
	}
	yield(rest)
	return nil
}

// after returns the entries that were written since seen was read. If
// that file is gone, so are all older ones, and every entry is new.
func (s snapshot) after(seen *part, f Filter) (entries []Entry, err error) {
	var offset int64
	if i := slices.IndexFunc(s, seen.became); i >= 0 {
		s, offset = s[i:], seen.info.Size()
	}
	for _, p := range s {
		lines := bufio.NewReader(io.NewSectionReader(p.file, offset, p.info.Size()-offset))
		for err = nil; err == nil; {
			var line []byte
			line, err = lines.ReadBytes('\n')
			if e, ok := decode(line); ok && f.selects(e) {
				entries = append(entries, e)
			}
		}
		if !errors.Is(err, io.EOF) {
			return nil, err
		}
		offset = 0
	}
	return entries, nil
}

// became reports whether now is the same file as p, under whatever name.
func (p *part) became(now *part) bool {
	return p != nil && os.SameFile(p.info, now.info) && now.info.Size() >= p.info.Size() && bytes.HasPrefix(now.head, p.head)
}
