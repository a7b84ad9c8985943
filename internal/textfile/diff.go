package textfile

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// diffEffort is how many bytes Diff reads again to break up long hunks.
const diffEffort = 16 << 20

// Diff returns the runs of whole lines that differ between two texts, in order.
// In a large text with thousands of changes, a run may take in unchanged lines.
func Diff(before, after string) []udiff.Edit {
	d := differ{before: before, effort: diffEffort}
	d.add(udiff.Edit{End: len(before), New: after})
	return d.edits
}

type differ struct {
	before string
	effort int
	edits  []udiff.Edit
}

// add breaks an edit up. After some fifty changes udiff gives up and returns
// what lies between them as one, so its edits are broken up in turn.
func (d *differ) add(e udiff.Edit) {
	e = d.trim(e)
	old := d.before[e.Start:e.End]
	if old == e.New {
		return
	}
	if old == "" || e.New == "" || d.effort < 0 {
		d.edits = append(d.edits, e)
		return
	}
	d.effort -= len(old) + len(e.New)
	parts := udiff.Lines(old, e.New)
	for _, part := range parts {
		part.Start, part.End = e.Start+part.Start, e.Start+part.End
		if len(parts) == 1 {
			d.edits = append(d.edits, part)
		} else {
			d.add(part)
		}
	}
}

// trim drops the lines that both sides start or end with, which udiff would
// first split and index.
func (d *differ) trim(e udiff.Edit) udiff.Edit {
	for {
		n := strings.IndexByte(e.New, '\n') + 1
		if n == 0 || !strings.HasPrefix(d.before[e.Start:e.End], e.New[:n]) {
			break
		}
		e.Start, e.New = e.Start+n, e.New[n:]
	}
	for e.New != "" {
		// The line break before the last line shows that it is whole on both sides.
		i := strings.LastIndexByte(e.New[:len(e.New)-1], '\n')
		if i < 0 || !strings.HasSuffix(d.before[e.Start:e.End], e.New[i:]) {
			break
		}
		e.End, e.New = e.End-len(e.New[i+1:]), e.New[:i+1]
	}
	return e
}
