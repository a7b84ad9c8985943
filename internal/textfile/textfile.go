// Package textfile reads and changes text files in the format they already have.
//
// Callers see text as UTF-8 with "\n" line breaks and no byte order mark. A
// change to that text is spliced into the original bytes, which are never
// decoded and encoded again, so all that it does not touch stays as it was:
// mixed line endings, stray bytes and unpaired surrogates too.
package textfile

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// MaxSize is the size of the largest file that is changed in memory.
const MaxSize = 64 << 20

// ErrTooLarge is the error of a change that would pass [MaxSize].
var ErrTooLarge = fmt.Errorf("the result would be over the limit of %d MiB", MaxSize>>20)

// A File is the content of a text file. It is immutable.
type File struct {
	// Format is what the file had when it was parsed. Changes follow it.
	Format Format

	raw   []byte
	start int // of the text in raw, after any byte order mark
	text  string
}

// Parse detects the format of raw, which it keeps. It fails with [ErrBinary].
func Parse(raw []byte) (*File, error) {
	format, start, decoded, err := detect(raw)
	if err != nil {
		return nil, err
	}
	return &File{format, raw, start, toLF(string(decoded))}, nil
}

// Text returns the content as UTF-8 with "\n" line breaks.
func (f *File) Text() string { return f.text }

// Bytes returns the content as it is stored.
func (f *File) Bytes() []byte { return f.raw }

// A Change puts New in the place of Text()[Start:End].
type Change struct {
	Start, End int
	New        string
}

// Splice returns the file after changes, which are in order, do not overlap,
// and start and end between characters. A new line break takes the form that
// its line has, or in a file without any, the form that it was given in.
func (f *File) Splice(changes ...Change) (*File, error) {
	size := len(f.text)
	for _, c := range changes {
		size += len(c.New) - (c.End - c.Start)
	}
	if size > MaxSize {
		return nil, ErrTooLarge
	}

	enc := f.Format.Encoding
	raw := make([]byte, 0, size*enc.width()+f.start)
	copied, at := 0, cursor{file: f, raw: f.start, lineEnd: -1}
	for _, whole := range changes {
		for _, c := range f.narrow(whole) {
			raw = append(raw, f.raw[copied:at.seek(c.Start)]...)
			if strings.Contains(c.New, "\n") && at.onCRLFLine() {
				c.New = toCRLF(c.New)
			}
			var err error
			if raw, err = enc.appendEncoded(raw, c.New); err != nil {
				return nil, err
			}
			copied = at.seek(c.End)
		}
	}
	return f.with(append(raw, f.raw[copied:]...)), nil
}

// Overwrite returns a file of the same format that holds text. Text with CRLF
// in it is taken to mean its line endings, and keeps them.
func (f *File) Overwrite(text string) (*File, error) {
	if !strings.Contains(text, "\r\n") {
		return f.Splice(Change{0, len(f.text), f.Format.withoutBOM(text)})
	}
	raw, err := f.Format.Encode(text)
	if err != nil {
		return nil, err
	}
	return f.with(slices.Concat(f.raw[:f.start], raw)), nil
}

func (f *File) with(raw []byte) *File {
	return &File{f.Format, raw, f.start, toLF(string(f.Format.Encoding.Decode(raw[f.start:])))}
}

// narrow cuts a change down to what differs. Callers quote unchanged text around
// and between their changes, and encoding that again could alter its bytes.
func (f *File) narrow(c Change) []Change {
	if f.Format.Ending != 0 {
		c.New = toLF(c.New)
	}
	c = f.trim(c)
	old := f.text[c.Start:c.End]
	if !strings.Contains(old, "\n") {
		return []Change{c}
	}
	var parts []Change
	for _, e := range Diff(old, c.New) {
		// Lines that were rewritten pair off with the old ones, and keep their endings.
		rest := Change{c.Start + e.Start, c.Start + e.End, e.New}
		for {
			oldLen, newLen := strings.IndexByte(f.text[rest.Start:rest.End], '\n')+1, strings.IndexByte(rest.New, '\n')+1
			if oldLen == 0 || newLen == 0 {
				break
			}
			parts = append(parts, f.trim(Change{rest.Start, rest.Start + oldLen, rest.New[:newLen]}))
			rest.Start, rest.New = rest.Start+oldLen, rest.New[newLen:]
		}
		parts = append(parts, f.trim(rest))
	}
	return parts
}

// trim drops the characters that a change's old and new text start or end with.
func (f *File) trim(c Change) Change {
	for c.New != "" {
		_, n := utf8.DecodeRuneInString(c.New)
		if !strings.HasPrefix(f.text[c.Start:c.End], c.New[:n]) {
			break
		}
		c.Start, c.New = c.Start+n, c.New[n:]
	}
	for c.New != "" {
		_, n := utf8.DecodeLastRuneInString(c.New)
		if !strings.HasSuffix(f.text[c.Start:c.End], c.New[len(c.New)-n:]) {
			break
		}
		c.End, c.New = c.End-n, c.New[:len(c.New)-n]
	}
	return c
}

// A cursor moves forward through a file's text and its bytes in step.
type cursor struct {
	file      *File
	text, raw int

	// The last answer of onCRLFLine, and the text offset up to which it holds.
	crlf    bool
	lineEnd int
}

// seek moves to an offset in the text and returns the offset in the bytes.
func (c *cursor) seek(offset int) int {
	for c.text < offset {
		r, size := c.file.Format.Encoding.next(c.file.raw[c.raw:])
		c.text, c.raw = c.text+utf8.RuneLen(r), c.raw+size
	}
	return c.raw
}

// onCRLFLine reports whether the cursor's line ends with CRLF. An unfinished
// last line goes by the line before it.
func (c *cursor) onCRLFLine() bool {
	f := c.file
	if f.Format.Ending != Mixed {
		return f.Format.Ending == CRLF
	}
	if c.text <= c.lineEnd {
		return c.crlf
	}
	probe := *c
	if i := strings.IndexByte(f.text[c.text:], '\n'); i >= 0 {
		c.lineEnd = c.text + i
		probe.seek(c.lineEnd)
	} else {
		c.lineEnd, probe.text, probe.raw = len(f.text), 0, f.start
		probe.seek(strings.LastIndexByte(f.text, '\n'))
	}
	c.crlf = false
	if rest := f.raw[probe.raw:]; len(rest) > 0 {
		r, _ := f.Format.Encoding.decodeRune(rest)
		c.crlf = r == '\r'
	}
	return c.crlf
}
