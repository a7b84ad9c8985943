package patch

import (
	"errors"
	"strings"
)

// The markers of the format that OpenAI's models are trained on.
const (
	beginPatch = "*** Begin Patch"
	endPatch   = "*** End Patch"
	addFile    = "*** Add File:"
	deleteFile = "*** Delete File:"
	updateFile = "*** Update File:"
	moveTo     = "*** Move to:"
	endOfFile  = "*** End of File"
)

func isFileMarker(line string) bool { return hasAnyPrefix(line, addFile, deleteFile, updateFile) }

// envelopes reads all that lies between the markers of a patch's start and end.
func (p *parser) envelopes() ([]File, error) {
	var files []File
	open := false
	for !p.done() {
		switch line := strings.TrimSpace(p.peek(0)); {
		case line == beginPatch || line == endPatch:
			open = line == beginPatch
			p.at++
		case !open && (isFileMarker(line) || p.atDiff() || hasAnyPrefix(line, "@@")):
			return nil, p.errorf("it comes after %q", endPatch)
		case !open || line == "":
			p.at++
		default:
			f, err := p.section()
			if err != nil {
				return nil, err
			}
			files = append(files, f)
		}
	}
	if open {
		return nil, errors.New(`the patch does not end with "*** End Patch", so it may have been cut short`)
	}
	return files, nil
}

// marker moves past a line that has the marker and a path, and returns the path.
func (p *parser) marker(marker string) (string, bool) {
	path, ok := strings.CutPrefix(strings.TrimSpace(p.peek(0)), marker)
	if !ok || path == "" {
		return "", false
	}
	p.at++
	return strings.TrimSpace(path), true
}

func (p *parser) section() (File, error) {
	if path, ok := p.marker(addFile); ok {
		return p.addition(path)
	}
	if path, ok := p.marker(deleteFile); ok {
		return File{Op: Delete, Path: path}, nil
	}
	if path, ok := p.marker(updateFile); ok {
		return p.update(path)
	}
	return File{}, p.errorf("expected %q, %q or %q and a path, or %q", addFile, updateFile, deleteFile, endPatch)
}

func (p *parser) atMarker() bool { return p.done() || strings.HasPrefix(p.peek(0), "*** ") }

func (p *parser) addition(path string) (File, error) {
	f := File{Op: Add, Path: path}
	if p.skipEmpty(); p.atMarker() {
		return f, nil
	}
	h, err := p.hunk(func(*numbers) (n int) {
		for hasAnyPrefix(p.peek(n), "+", `\ `) {
			n++
		}
		return n
	})
	if err != nil || !p.atMarker() {
		return f, p.errorf("each line of a new file starts with +, an empty one too")
	}
	f.Hunks = []Hunk{h}
	return f, nil
}

func (p *parser) update(path string) (File, error) {
	f := File{Op: Update, Path: path}
	f.MoveTo, _ = p.marker(moveTo)
	for p.skipEmpty(); !p.atMarker(); p.skipEmpty() {
		if !p.inHunk(0) && !strings.HasPrefix(p.peek(0), "@@") {
			return f, p.errorf(lineRule)
		}
		h, err := p.hunk(func(*numbers) (n int) {
			for p.inHunk(n) {
				n++
			}
			return n
		})
		if err != nil {
			return f, err
		}
		if _, ok := p.take(endOfFile); ok {
			h.atEnd = true
		}
		f.Hunks = append(f.Hunks, h)
	}
	if f.Hunks == nil && f.MoveTo == "" {
		return f, p.errorf("the update before it has no hunk; " + lineRule)
	}
	return f, nil
}
