package textfile

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"unicode/utf8"
)

const blockSize = 64 << 10

// A Pager reads parts of a text file of any size in bounded memory. Its
// offsets count the file's own bytes.
type Pager struct {
	// Format is that of the file's first block.
	Format Format
	// Start and End are the offsets between which the text lies.
	Start, End int64

	r   io.ReaderAt
	buf []byte
}

// NewPager detects the format of a file. It fails with [ErrBinary].
func NewPager(r io.ReaderAt, size int64) (*Pager, error) {
	p := &Pager{r: r}
	head, err := p.read(0, blockSize)
	if err != nil {
		return nil, err
	}
	// The files of /proc and /sys do not know their size.
	if p.End = max(size, blockSize); len(head) < blockSize {
		p.End = int64(len(head))
	} else if enc, _, _ := Sniff(head); !enc.Wide() {
		head = bytes.TrimRight(head, "\uFFFD") // as a cutset, this stands for any invalid byte: here, a split character
	}
	format, start, _, err := detect(head)
	if err != nil {
		return nil, err
	}
	p.Format, p.Start = format, int64(start)
	return p, nil
}

// read returns up to n bytes, which are valid until the next read.
func (p *Pager) read(offset, n int64) ([]byte, error) {
	if int64(len(p.buf)) < n {
		p.buf = make([]byte, n)
	}
	got, err := p.r.ReadAt(p.buf[:n], offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return p.buf[:got], err
}

// SkipLines passes up to n line breaks between two offsets. It returns where
// it stopped and how many it passed, also when ctx ends first.
func (p *Pager) SkipLines(ctx context.Context, from, to int64, n int) (offset int64, passed int, err error) {
	enc := p.Format.Encoding
	for offset = from; offset < to && passed < n; {
		if err := ctx.Err(); err != nil {
			return offset, passed, err
		}
		block, err := p.read(offset, min(blockSize, to-offset))
		if err != nil || len(block) == 0 {
			return offset, passed, err
		}
		length := len(block)
		if enc.Wide() {
			// One byte for each unit, so that line breaks are found as usual.
			for i := range length / 2 {
				block[i] = byte(min(enc.unit(block[2*i:]), 0xFF))
			}
			block = block[:length/2]
		}
		if count := bytes.Count(block, []byte("\n")); count < n-passed {
			offset, passed = offset+int64(length), passed+count
			continue
		}
		for ; passed < n; passed++ {
			i := bytes.IndexByte(block, '\n') + 1
			offset, block = offset+int64(i*enc.width()), block[i:]
		}
	}
	return offset, passed, nil
}

// Align moves an offset forward, if need be, to the start of a character.
func (p *Pager) Align(offset int64) (int64, error) {
	enc := p.Format.Encoding
	offset = max(offset, p.Start)
	offset += offset % int64(enc.width())
	at := max(p.Start, offset-utf8.UTFMax)
	raw, err := p.read(at, 2*utf8.UTFMax)
	for at < offset && len(raw) > 0 {
		_, size := enc.decodeRune(raw)
		at, raw = at+int64(size), raw[size:]
	}
	return min(max(at, offset), p.End), err
}

// Text returns the text between two offsets, or as much of it as fits in limit
// bytes, and the offset that follows. It cuts between lines, unless the first
// line alone is too long.
func (p *Pager) Text(from, to int64, limit int) (text string, next int64, err error) {
	// A byte of text takes at most four of the file: CRLF in UTF-16.
	enc := p.Format.Encoding
	raw, err := p.read(from, min(to-from, int64(2*enc.width()*limit+2*utf8.UTFMax)))
	if err != nil {
		return "", from, err
	}
	var out []byte
	var used, lineOut, lineUsed int
	for used < len(raw) {
		r, size := enc.next(raw[used:])
		if len(out)+utf8.RuneLen(r) > limit {
			if lineOut > 0 {
				out, used = out[:lineOut], lineUsed
			}
			break
		}
		out, used = utf8.AppendRune(out, r), used+size
		if r == '\n' {
			lineOut, lineUsed = len(out), used
		}
	}
	return string(out), from + int64(used), nil
}

// Tail returns the last n lines, or as many of them as fit in limit bytes, and
// whether that is fewer. If the last line alone is too long, it returns its end.
func (p *Pager) Tail(n, limit int) (text string, cut bool, err error) {
	enc := p.Format.Encoding
	from, err := p.Align(p.End - int64(2*enc.width()*(limit+utf8.UTFMax)))
	if err != nil {
		return "", false, err
	}
	raw, err := p.read(from, p.End-from)
	if err != nil {
		return "", false, err
	}
	text = toLF(string(enc.Decode(raw)))
	start := len(text)
	for ; n > 0 && start > 0; n-- {
		above := strings.LastIndexByte(text[:start-1], '\n') + 1
		if len(text)-above <= limit {
			start = above
			continue
		}
		if start == len(text) {
			return strings.ToValidUTF8(text[start-limit:], ""), true, nil
		}
		return text[start:], true, nil
	}
	return text[start:], false, nil
}
