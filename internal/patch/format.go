package patch

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tieline/tieline/internal/textfile"
)

// A model sees no CR and no byte order mark, so its patch leaves them to the
// file. Git shows both, and a patch that has them is taken to mean them.

func anyLine(hunks []Hunk, is func(line) bool) bool {
	return slices.ContainsFunc(hunks, func(h Hunk) bool { return slices.ContainsFunc(h.lines, is) })
}

// reformat makes the changes of format that hunks spell out, in a file that has had their runs.
func reformat(f *textfile.File, hunks []Hunk, runs []run) (*textfile.File, error) {
	marks := func(kind byte) bool {
		return anyLine(hunks, func(l line) bool { return l.kind == kind && strings.HasPrefix(l.text, byteOrderMark) })
	}
	dropsBOM := f.Format.BOM && marks(removed) && !marks(added)
	hasCRLF := anyLine(hunks, func(l line) bool { return strings.HasSuffix(l.text, "\r\n") })
	if f.Format.Encoding.Wide() || !dropsBOM && !hasCRLF { // git makes no text diff of UTF-16
		return f, nil
	}
	raw := f.Bytes()
	if hasCRLF {
		raw = withGivenEndings(raw, runs)
	}
	if dropsBOM {
		raw = bytes.TrimPrefix(raw, []byte(byteOrderMark))
	}
	return textfile.Parse(raw)
}

// withGivenEndings ends each line that runs have added as the patch ends it.
func withGivenEndings(raw []byte, runs []run) []byte {
	lines, shift := slices.Collect(bytes.Lines(raw)), 0
	for _, r := range runs {
		for i, given := range r.lines {
			if at := r.start + shift + i; at < len(lines) && bytes.HasSuffix(lines[at], []byte("\n")) {
				lines[at] = []byte(exact.key(string(lines[at])) + given[len(exact.key(given)):])
			}
		}
		shift += len(r.lines) - (r.end - r.start)
	}
	return bytes.Join(lines, nil)
}

// withoutBOM drops the mark that git shows as part of a file's first line.
func (h Hunk) withoutBOM() Hunk {
	h.lines = slices.Clone(h.lines)
	for i, l := range h.lines {
		h.lines[i].text = strings.TrimPrefix(l.text, byteOrderMark)
	}
	// A file that holds only the mark has a line to git, and none as text.
	h.lines = slices.DeleteFunc(h.lines, func(l line) bool { return l.text == "" })
	return h
}
