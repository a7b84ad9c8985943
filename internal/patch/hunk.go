package patch

import (
	"slices"
	"strconv"
	"strings"
)

// A Hunk is some changed lines, and what tells where they are.
type Hunk struct {
	lines []line
	// anchors are lines that come before the hunk, outermost first.
	anchors []string
	// numbers is nil if the header has none.
	numbers *numbers
	atEnd   bool
}

type line struct {
	kind byte // kept, removed or added
	// text ends with its line break, unless the patch says that it has none.
	text string
}

const (
	kept    = ' '
	removed = '-'
	added   = '+'
)

// numbers are what a header such as "@@ -7,3 +7,4 @@" claims.
type numbers struct {
	start              int // the lines above the hunk, in the old file
	oldCount, newCount int
}

const lineRule = "each line of a hunk starts with a space (kept), - (removed) or + (added)"

func (h Hunk) has(kinds ...byte) bool {
	return slices.ContainsFunc(h.lines, func(l line) bool { return slices.Contains(kinds, l.kind) })
}

// hunk reads any "@@" lines, and then as many lines as length says that it has.
func (p *parser) hunk(length func(*numbers) int) (Hunk, error) {
	var h Hunk
	for h.numbers == nil && strings.HasPrefix(p.peek(0), "@@") {
		header, _ := p.take("@@")
		if h.numbers = parseNumbers(header); h.numbers != nil {
			break
		}
		if anchor := strings.TrimSuffix(strings.TrimRight(header, " \t\r"), "@@"); strings.Trim(anchor, " .") != "" {
			h.anchors = append(h.anchors, strings.TrimPrefix(anchor, " "))
		}
	}
	end := p.at + length(h.numbers)
	// An empty line is context that has lost its space or, at the end, a gap before what follows.
	for end > p.at && isEmpty(p.lines[end-1]) {
		end--
	}
	for ; p.at < end; p.at++ {
		switch text := p.peek(0); {
		case isEmpty(text):
			h.lines = append(h.lines, line{kept, "\n"})
		case text[0] != '\\':
			h.lines = append(h.lines, line{text[0], text[1:] + "\n"})
		case len(h.lines) == 0:
			return h, p.errorf("it follows no line")
		default:
			last := &h.lines[len(h.lines)-1]
			last.text, h.atEnd = strings.TrimSuffix(last.text, "\n"), true
		}
	}
	if len(h.lines) == 0 {
		return h, p.errorf("the hunk is empty; " + lineRule)
	}
	if !h.breaksOnlyAtEnd() {
		p.at--
		return h, p.errorf(`this hunk goes on after a line that is marked "\ No newline at end of file"`)
	}
	p.skipEmpty()
	return h, nil
}

// breaksOnlyAtEnd reports whether, on each side, only the last line lacks a line break.
func (h Hunk) breaksOnlyAtEnd() bool {
	var oldEnded, newEnded bool
	for _, l := range h.lines {
		isOld, isNew := l.kind != added, l.kind != removed
		if isOld && oldEnded || isNew && newEnded {
			return false
		}
		if !strings.HasSuffix(l.text, "\n") {
			oldEnded, newEnded = oldEnded || isOld, newEnded || isNew
		}
	}
	return true
}

func (p *parser) skipEmpty() {
	for !p.done() && isEmpty(p.peek(0)) {
		p.at++
	}
}

func isEmpty(text string) bool { return text == "" || text == "\r" }

// inHunk reports whether the line that is n ahead has the shape of a hunk's.
func (p *parser) inHunk(n int) bool {
	return p.at+n < len(p.lines) && (isEmpty(p.peek(n)) || hasAnyPrefix(p.peek(n), " ", "-", "+", `\ `))
}

func parseNumbers(header string) *numbers {
	ranges, _, _ := strings.Cut(header, "@@")
	fields := strings.Fields(ranges)
	if len(fields) != 2 {
		return nil
	}
	start, oldCount, oldOK := parseRange(fields[0], "-")
	_, newCount, newOK := parseRange(fields[1], "+")
	if !oldOK || !newOK {
		return nil
	}
	// An empty range is named by the line before it.
	if oldCount > 0 {
		start = max(start-1, 0)
	}
	return &numbers{start, oldCount, newCount}
}

func parseRange(field, sign string) (start, count int, ok bool) {
	field, signed := strings.CutPrefix(field, sign)
	first, length, hasLength := strings.Cut(field, ",")
	if !hasLength {
		length = "1"
	}
	s, startErr := strconv.ParseUint(first, 10, 30)
	n, countErr := strconv.ParseUint(length, 10, 30)
	return int(s), int(n), signed && startErr == nil && countErr == nil
}
