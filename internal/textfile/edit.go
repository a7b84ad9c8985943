package textfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxReplacements bounds the memory that one edit's changes take.
const maxReplacements = 1_000_000

// An Edit puts New in the place of some text or, if Old is empty, of some lines.
type Edit struct {
	// Old must occur exactly once, unless All is set.
	Old string
	All bool
	// StartLine and EndLine count from 1 and are both replaced. An EndLine of
	// StartLine-1 replaces nothing, and so inserts before StartLine.
	StartLine, EndLine int
	New                string
}

// An EditError is the failure of one edit of a list.
type EditError struct {
	Index int // from 0
	Err   error
}

func (e *EditError) Error() string { return fmt.Sprintf("edit %d: %v", e.Index+1, e.Err) }

func (e *EditError) Unwrap() error { return e.Err }

// Edit returns the file after all edits. Those by line come first and all at
// once, so that their numbers are the ones that the caller has seen. Those by
// text follow in order, each on the result of the last.
func (f *File) Edit(ctx context.Context, edits []Edit) (*File, error) {
	edited, err := f.editLines(edits)
	if err != nil {
		return nil, err
	}
	for i, e := range edits {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if e.Old == "" {
			continue
		}
		if edited, err = edited.replace(e); err != nil {
			// The original's line numbers are the ones that the caller can use.
			if _, inOriginal := f.replace(e); inOriginal != nil {
				return nil, &EditError{i, inOriginal}
			}
			return nil, &EditError{i, fmt.Errorf("after the other edits, %w", err)}
		}
	}
	return edited, nil
}

func (f *File) replace(e Edit) (*File, error) {
	old := toLF(e.Old)
	first := strings.Index(f.text, old)
	switch {
	case first < 0:
		return nil, notFound(f.text, old, toLF(e.New))
	case !e.All && strings.Contains(f.text[first+1:], old):
		return nil, ambiguous(f.text, old)
	}
	var changes []Change
	for end := 0; ; {
		i := strings.Index(f.text[end:], old)
		if i < 0 {
			return f.Splice(changes...)
		}
		if len(changes) == maxReplacements {
			return nil, fmt.Errorf("old_text occurs more than %d times, which is the limit", maxReplacements)
		}
		changes = append(changes, Change{end + i, end + i + len(old), e.New})
		end += i + len(old)
	}
}

// editLines makes the edits that go by line. Whether the file ends with a line
// break is kept, by lending it one meanwhile if it has none.
func (f *File) editLines(edits []Edit) (*File, error) {
	lines := CountLines(f.text)
	order, err := orderByLine(edits, lines)
	if err != nil || len(order) == 0 {
		return f, err
	}
	lent := unfinished(f.text) && edits[order[len(order)-1]].EndLine == lines
	if lent {
		if f, err = f.Splice(Change{len(f.text), len(f.text), "\n"}); err != nil {
			return nil, err
		}
	}

	line, offset := 1, 0
	seek := func(to int) int {
		for ; line < to; line++ {
			offset += strings.IndexByte(f.text[offset:], '\n') + 1
		}
		return offset
	}
	var changes []Change
	for _, i := range order {
		e := edits[i]
		if unfinished(e.New) {
			e.New += "\n"
		}
		changes = append(changes, Change{seek(e.StartLine), seek(e.EndLine + 1), e.New})
	}
	if f, err = f.Splice(changes...); err != nil || !lent || f.text == "" {
		return f, err
	}
	return f.Splice(Change{len(f.text) - 1, len(f.text), ""})
}

// orderByLine checks the edits that go by line and returns their indexes, from
// the top of the file down.
func orderByLine(edits []Edit, lines int) ([]int, error) {
	var order []int
	for i, e := range edits {
		switch {
		case e.Old != "":
		case e.StartLine < 1:
			return nil, &EditError{i, errors.New("start_line counts from 1")}
		case e.EndLine < e.StartLine-1:
			return nil, &EditError{i, fmt.Errorf("end_line %d is before start_line %d; to insert, use end_line=%d", e.EndLine, e.StartLine, e.StartLine-1)}
		case e.EndLine > lines:
			return nil, &EditError{i, fmt.Errorf("the file ends at line %d; to add after it, use start_line=%d end_line=%d", lines, lines+1, lines)}
		default:
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(edits[a].StartLine, edits[b].StartLine), cmp.Compare(edits[a].EndLine, edits[b].EndLine))
	})
	for n := 1; n < len(order); n++ {
		if above, i := order[n-1], order[n]; edits[i].StartLine <= edits[above].EndLine {
			return nil, &EditError{i, fmt.Errorf("its lines overlap those of edit %d; merge the two", above+1)}
		}
	}
	return order, nil
}
