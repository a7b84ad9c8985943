// Package plain turns what a program wrote for a terminal into text to read.
//
// Escape codes go, a line that was rewritten with \r keeps its last form, a run
// of blank lines becomes one, and a byte that is not text becomes \xNN. The
// result remembers where its parts came from, so that it can be cut and the
// rest asked for by offset.
package plain

import (
	"bytes"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi/parser" // not its parent, whose width tables take 30 ms to start
)

// Nothing is a byte that leaves no trace in the text: ASCII's "shift in".
const Nothing = '\x0f'

// Options adjust [Clean].
type Options struct {
	// Color keeps the escape codes that set colours.
	Color bool
	// Verbatim is for input that is already text: nothing is removed or collapsed.
	Verbatim bool
	// More says that input may follow, so half a character or code at the end is left unread.
	More bool
}

const (
	// markEvery is how finely a long line can be cut.
	markEvery = 64
	// longestCode bounds how much a code that never ends can swallow.
	longestCode = 4096
)

// Clean reads raw output.
func Clean(raw []byte, o Options) *Text {
	c := cleaner{Options: o}
	c.text, c.marks = make([]byte, 0, min(len(raw), 64<<10)), []mark{{}}
	for c.read < len(raw) {
		n := c.step(raw[c.read:])
		if n == 0 {
			break
		}
		c.read += n
		if c.last().text+markEvery <= len(c.text) || c.lineStart == len(c.text) && c.last().text < len(c.text) {
			c.marks = append(c.marks, mark{len(c.text), c.read})
		}
	}
	return &c.Text
}

type cleaner struct {
	Options
	Text
	lineStart int  // where the current line starts in text
	returned  bool // the cursor went back to the line's start; the next character replaces the line
	rewritten bool // the current line has been replaced
}

// step handles the start of raw and returns how much it took, or 0 to wait for more.
func (c *cleaner) step(raw []byte) int {
	n := 0
	for n < len(raw) && n < markEvery && (raw[n] >= ' ' && raw[n] < 0x7f || raw[n] == '\t') {
		n++
	}
	switch b := raw[0]; {
	case n > 0:
		c.print(raw[:n]...)
		return n
	case b >= utf8.RuneSelf:
		return c.character(raw)
	case b == '\n':
		c.endLine()
	case c.Verbatim:
		c.print(b)
	case b == '\r':
		c.returned = true
	case b == '\x1b':
		return c.escape(raw)
	case b == '\b':
		_, size := utf8.DecodeLastRune(c.text[c.lineStart:])
		c.truncate(len(c.text) - size)
	case b != '\a' && b != '\x0e' && b != Nothing: // a bell, and shifts of the character set
		c.printHex(b)
	}
	return 1
}

func (c *cleaner) character(raw []byte) int {
	if c.More && !utf8.FullRune(raw) {
		return 0
	}
	_, size := utf8.DecodeRune(raw)
	if size == 1 {
		c.printHex(raw[0])
	} else {
		c.print(raw[:size]...)
	}
	return size
}

func (c *cleaner) escape(raw []byte) int {
	line, _, ended := bytes.Cut(raw[:min(len(raw), longestCode)], []byte("\n"))
	code := leadingCode(line)
	if code == nil {
		if c.More && !ended && len(raw) < longestCode {
			return 0
		}
		return 1
	}
	switch string(code) {
	case "\x1b[G", "\x1b[0G", "\x1b[1G":
		c.returned = true
	case "\x1b[2K":
		c.eraseLine()
	case "\x1b[K", "\x1b[0K":
		if c.returned {
			c.eraseLine()
		}
	default:
		if c.Color && bytes.HasPrefix(code, []byte("\x1b[")) && bytes.HasSuffix(code, []byte("m")) {
			c.print(code...)
		}
	}
	return len(code)
}

// leadingCode returns the escape code that line starts with, or nil if that does not end.
func leadingCode(line []byte) []byte {
	state := parser.GroundState
	for i, b := range line {
		if b == '\x1b' && i > 0 {
			return line[:i] // the next code starts, so no byte is searched twice
		}
		if b >= utf8.RuneSelf {
			if state == parser.OscStringState {
				continue // a title or a link, in UTF-8
			}
			return line[:i]
		}
		if state, _ = parser.Table.Transition(state, b); state == parser.GroundState {
			return line[:i+1]
		}
	}
	return nil
}

func (c *cleaner) print(text ...byte) {
	if c.returned {
		c.eraseLine()
	}
	c.text = append(c.text, text...)
}

func (c *cleaner) printHex(b byte) {
	const digits = "0123456789abcdef"
	c.print('\\', 'x', digits[b>>4], digits[b&0xf])
}

func (c *cleaner) eraseLine() {
	c.truncate(c.lineStart)
	c.returned, c.rewritten = false, true
}

func (c *cleaner) truncate(n int) {
	c.text = c.text[:n]
	for c.last().text > n {
		c.marks = c.marks[:len(c.marks)-1]
	}
}

func (c *cleaner) endLine() {
	if c.rewritten { // progress bars pad with spaces to cover what they replace
		c.truncate(c.lineStart + len(bytes.TrimRight(c.text[c.lineStart:], " ")))
	}
	if c.Verbatim || !bytes.HasSuffix(c.text, []byte("\n\n")) {
		c.text = append(c.text, '\n')
	}
	c.lineStart, c.returned, c.rewritten = len(c.text), false, false
}
