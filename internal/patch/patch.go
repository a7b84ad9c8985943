// Package patch reads patches, and applies their hunks to text.
//
// It takes the "*** Begin Patch" format and unified diffs, git's included, as
// language models write them: line numbers are a hint, counts may be wrong, and
// a code fence or a heredoc may surround it all. It forgives only what leaves
// the meaning clear. A line that may be part of a change is never skipped, and
// a hunk that fits in two places is refused.
package patch

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tieline/tieline/internal/reply"
)

// An Op is what a patch does to a file.
type Op uint8

// An Update may also move the file or change its mode.
const (
	Update Op = iota
	Add
	Delete
)

// A File is the part of a patch that concerns one file.
type File struct {
	Op     Op
	Path   string
	MoveTo string
	// Executable is nil unless the patch sets the mode.
	Executable *bool
	// Hunks of an Add only add. Those of a Delete, if any, remove all of the file.
	Hunks []Hunk
}

// Content returns the bytes of a file that is added.
func (f File) Content() string {
	var b strings.Builder
	for _, h := range f.Hunks {
		for _, l := range h.lines {
			b.WriteString(l.text)
		}
	}
	return b.String()
}

// Parse returns the files of a patch, in order.
func Parse(input string) ([]File, error) {
	if strings.Contains(input, "\r") && !strings.Contains(input, "\n") {
		return nil, errors.New("the lines of the patch end with CR alone; end them with LF")
	}
	p := &parser{lines: strings.Split(strings.TrimSuffix(strings.TrimPrefix(input, byteOrderMark), "\n"), "\n")}
	for ; !p.done(); p.at++ {
		var parse func() ([]File, error)
		switch line := strings.TrimSpace(p.peek(0)); {
		case line == beginPatch:
			parse = p.envelopes
		case p.atDiff():
			parse = p.diffs
		case isFileMarker(line):
			return nil, p.errorf("%q has to come first, on a line of its own", beginPatch)
		default:
			continue
		}
		// A CR after a header was added on the way. Without one, any other CR is a file's own.
		if strings.HasSuffix(p.peek(0), "\r") {
			for i, line := range p.lines {
				p.lines[i] = strings.TrimSuffix(line, "\r")
			}
		}
		files, err := parse()
		if err == nil && len(files) == 0 {
			err = errors.New("the patch names no file")
		}
		return files, err
	}
	return nil, errors.New(`this is not a patch; give "*** Begin Patch", "*** Update File: PATH", "@@", lines that start with ` +
		`a space, - or +, and "*** End Patch"; or a unified diff with its --- and +++ lines`)
}

const byteOrderMark = "\uFEFF"

type parser struct {
	lines []string
	at    int
}

func (p *parser) done() bool { return p.at >= len(p.lines) }

// peek returns the line that is n ahead, or "" past the end.
func (p *parser) peek(n int) string {
	if p.at+n >= len(p.lines) {
		return ""
	}
	return p.lines[p.at+n]
}

// take moves past a line that starts with prefix, and returns the rest of it.
func (p *parser) take(prefix string) (string, bool) {
	rest, ok := strings.CutPrefix(p.peek(0), prefix)
	if ok {
		p.at++
	}
	return rest, ok
}

func (p *parser) errorf(format string, args ...any) error {
	return fmt.Errorf("line %d of the patch, %q: %s", p.at+1, reply.Brief(p.peek(0), 80), fmt.Sprintf(format, args...))
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(s, prefix) {
			return true
		}
	}
	return false
}
