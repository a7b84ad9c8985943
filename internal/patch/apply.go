package patch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tieline/tieline/internal/textfile"
)

// Apply returns a file after hunks, which all refer to the file as it is given.
// It also reports whether any of them matched only loosely.
//
// Kept lines are never written again, so they stay as the file has them.
func Apply(ctx context.Context, f *textfile.File, hunks []Hunk) (_ *textfile.File, loose bool, _ error) {
	t := &target{text: f.Text(), lines: slices.Collect(strings.Lines(f.Text()))}
	var runs []run
	from := 0
	for i, h := range hunks {
		if err := ctx.Err(); err != nil {
			return nil, false, err
		}
		if f.Format.BOM {
			h = h.withoutBOM()
		}
		at, p, err := t.locate(h, from)
		// Models take the final line break for an empty line, or leave a gap after a hunk.
		if errors.Is(err, errNotFound) && h.dropBlankEnd() {
			if retried, looser, again := t.locate(h, from); again == nil {
				at, p, err = retried, looser, nil
			}
		}
		if err != nil && f.Format.BareCR {
			err = errors.New("the file has CR alone for line breaks, so it is all one line to a patch; edit_file can change it")
		}
		if err != nil {
			return nil, false, fmt.Errorf("hunk %d: %w", i+1, err)
		}
		runs, from, loose = append(runs, h.runs(i+1, at)...), at+len(h.old()), loose || p != exact
		if h.has(added, removed) {
			from = runs[len(runs)-1].end // the next hunk may share this one's context
		}
	}
	runs, err := merge(runs)
	if err != nil {
		return nil, false, err
	}
	if f, err = f.Splice(t.changes(runs)...); err != nil {
		return nil, false, err
	}
	f, err = reformat(f, hunks, runs)
	return f, loose, err
}

// dropBlankEnd drops the blank context that ends a hunk, unless that is all that it can be found by.
func (h *Hunk) dropBlankEnd() (dropped bool) {
	for old := len(h.old()); old > 1; old-- {
		last := h.lines[len(h.lines)-1]
		if last.kind != kept || strings.TrimSpace(last.text) != "" {
			break
		}
		h.lines, dropped = h.lines[:len(h.lines)-1], true
	}
	return dropped
}

// old returns the lines that a hunk expects to find.
func (h Hunk) old() []string { return h.side(added) }

func (h Hunk) side(without byte) (lines []string) {
	for _, l := range h.lines {
		if l.kind != without {
			lines = append(lines, l.text)
		}
	}
	return lines
}

// A run puts lines in the place of those from start up to end.
type run struct {
	hunk       int
	start, end int
	lines      []string
	// finishes is set if the patch knows that a removed line had no line break.
	finishes bool
}

func (h Hunk) runs(number, at int) (runs []run) {
	for i, l := range h.lines {
		if l.kind == kept {
			at++
			continue
		}
		if i == 0 || h.lines[i-1].kind == kept {
			runs = append(runs, run{hunk: number, start: at, end: at})
		}
		if r := &runs[len(runs)-1]; l.kind == added {
			r.lines = append(r.lines, l.text)
		} else {
			at++
			r.end, r.finishes = at, !strings.HasSuffix(l.text, "\n")
		}
	}
	return runs
}

// merge sorts runs and joins those that touch, so that only one can reach the end of the file.
func merge(runs []run) (merged []run, _ error) {
	slices.SortStableFunc(runs, func(a, b run) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end)) })
	for _, r := range runs {
		if len(merged) == 0 || merged[len(merged)-1].end < r.start {
			merged = append(merged, r)
			continue
		}
		last := &merged[len(merged)-1]
		if r.start < last.end {
			return nil, fmt.Errorf("hunks %d and %d both change line %d; merge them", min(last.hunk, r.hunk), max(last.hunk, r.hunk), r.start+1)
		}
		last.hunk, last.end, last.lines, last.finishes = r.hunk, r.end, append(last.lines, r.lines...), last.finishes || r.finishes
	}
	return merged, nil
}

// changes turns runs of lines into offsets. A file that has no final line break
// stays so, unless the patch says otherwise.
func (t *target) changes(runs []run) (changes []textfile.Change) {
	next, offset := 0, 0
	seek := func(to int) int {
		for ; next < to; next++ {
			offset += len(t.lines[next])
		}
		return offset
	}
	unfinished := t.text != "" && !strings.HasSuffix(t.text, "\n")
	for _, r := range runs {
		c := textfile.Change{Start: seek(r.start), End: seek(r.end), New: strings.Join(r.lines, "")}
		if unfinished && r.end == len(t.lines) && !r.finishes {
			if r.start == r.end {
				c.New = "\n" + c.New
			}
			if c.New != "" {
				c.New = exact.key(c.New)
			} else if c.Start > 0 {
				c.Start--
			}
		}
		changes = append(changes, c)
	}
	return changes
}
