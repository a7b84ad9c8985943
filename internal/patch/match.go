package patch

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tieline/tieline/internal/reply"
	"github.com/tieline/tieline/internal/textfile"
)

// A pass is a way of comparing lines. Each is looser than the one before.
type pass int

const (
	exact pass = iota
	trailingSpace
	outerSpace
	punctuation
	passes
)

// key returns what is left of a line for the pass to compare.
func (p pass) key(line string) string {
	switch p {
	case exact:
		if text, ok := strings.CutSuffix(line, "\n"); ok {
			return strings.TrimSuffix(text, "\r")
		}
		return line
	case trailingSpace:
		return strings.TrimRightFunc(line, unicode.IsSpace)
	case outerSpace:
		return strings.TrimSpace(line)
	}
	return strings.Map(toASCII, strings.TrimSpace(line))
}

func (p pass) keys(lines []string) []string {
	keys := make([]string, len(lines))
	for i, line := range lines {
		keys[i] = p.key(line)
	}
	return keys
}

// toASCII folds typographic dashes, quotes and spaces.
func toASCII(r rune) rune {
	switch {
	case '\u2010' <= r && r <= '\u2015', r == '\u2212':
		return '-'
	case '\u2018' <= r && r <= '\u201B':
		return '\''
	case '\u201C' <= r && r <= '\u201F':
		return '"'
	case r > unicode.MaxASCII && unicode.Is(unicode.Zs, r):
		return ' '
	}
	return r
}

// A target is the text that hunks are looked for in. Its lines count from 0.
type target struct {
	text   string
	lines  []string
	byPass [passes][]string // filled on first use
}

func (t *target) keys(p pass) []string {
	if t.byPass[p] == nil {
		t.byPass[p] = p.keys(t.lines)
	}
	return t.byPass[p]
}

// maxPlaces is how many places an error lists.
const maxPlaces = 10

// locate returns the line at which a hunk starts, and how strictly it matched.
// Hunks come in order as a rule, so what lies above from is only a last resort.
func (t *target) locate(h Hunk, from int) (int, pass, error) {
	old := h.old()
	anchors, err := t.anchors(h.anchors, from)
	if err != nil {
		return 0, 0, err
	}
	if len(old) == 0 {
		at, err := t.insertion(h, anchors)
		return at, exact, err
	}
	for p := range passes {
		keys, want := t.keys(p), p.keys(old)
		fits := func(at int) bool {
			return at >= 0 && at+len(want) <= len(keys) && slices.Equal(keys[at:at+len(want)], want)
		}
		var places []int
		switch {
		case h.atEnd:
			if at := len(keys) - len(want); fits(at) {
				places = []int{at}
			}
		case h.numbers != nil && fits(h.numbers.start):
			places = []int{h.numbers.start}
		case anchors != nil:
			places = firstAfterEach(anchors, occurrences(keys, want, anchors[0]))
		default:
			// A hunk with numbers does not lean on its order: they were meant to say where it is.
			if h.numbers == nil {
				places = firstFew(occurrences(keys, want, from))
			}
			if places == nil {
				places = firstFew(occurrences(keys, want, 0))
			}
		}
		if len(places) == 1 {
			return places[0], p, nil
		} else if len(places) > 1 {
			return 0, 0, fmt.Errorf("it matches at lines %s; add context, or start it with the number meant, as in @@ -%d +%[2]d @@",
				lineList(places), places[0]+1)
		}
	}
	return 0, 0, t.notFound(h)
}

// insertion places a hunk that has no old lines to look for.
func (t *target) insertion(h Hunk, anchors []int) (int, error) {
	switch {
	case h.numbers != nil && h.numbers.start > len(t.lines):
		return 0, fmt.Errorf("it has no context, and the file ends at line %d, before its line number", len(t.lines))
	case h.atEnd:
	case h.numbers != nil:
		return h.numbers.start, nil
	case len(anchors) > 1:
		return 0, fmt.Errorf("its @@ line matches at lines %s; add context", lineList(anchors))
	case len(anchors) == 1:
		return anchors[0] + 1, nil
	}
	return len(t.lines), nil
}

// anchors returns the lines that the last of a hunk's anchors may mean.
func (t *target) anchors(texts []string, from int) (places []int, err error) {
	for _, text := range texts {
		if places != nil {
			places = firstAfterEach(places, slices.Values(t.anchor(text, places[0]+1)))
		} else if places = t.anchor(text, from); places == nil {
			places = t.anchor(text, 0)
		}
		if places == nil {
			return nil, fmt.Errorf("its line %q was not found%s", "@@ "+reply.Brief(text, 80), t.nearest([]string{text + "\n"}))
		}
	}
	return places, nil
}

// anchor finds the lines that are text or, failing that, start with it.
// Indentation does not count, since "@@ " hides whether there was any.
func (t *target) anchor(text string, from int) []int {
	var whole, partial []int
	want := punctuation.key(text)
	for i, key := range t.keys(punctuation)[from:] {
		if key == want {
			whole = append(whole, from+i)
		} else if strings.HasPrefix(key, want) {
			partial = append(partial, from+i)
		}
	}
	if whole != nil {
		return whole
	}
	return partial
}

// occurrences yields each line from which want follows. It is Knuth, Morris and
// Pratt's search, so a file of like lines takes no longer than any other.
func occurrences(lines, want []string, from int) iter.Seq[int] {
	fallback := make([]int, len(want))
	advance := func(matched int, line string) int {
		for matched > 0 && (matched == len(want) || want[matched] != line) {
			matched = fallback[matched-1]
		}
		if want[matched] == line {
			matched++
		}
		return matched
	}
	for i := 1; i < len(want); i++ {
		fallback[i] = advance(fallback[i-1], want[i])
	}
	return func(yield func(int) bool) {
		for i, matched := from, 0; i < len(lines); i++ {
			if matched = advance(matched, lines[i]); matched == len(want) && !yield(i+1-matched) {
				return
			}
		}
	}
}

func firstFew(found iter.Seq[int]) (places []int) {
	for at := range found {
		if places = append(places, at); len(places) > maxPlaces {
			break
		}
	}
	return places
}

// firstAfterEach keeps the places that are the first at or after some anchor.
func firstAfterEach(anchors []int, found iter.Seq[int]) (places []int) {
	for at := range found {
		passed, _ := slices.BinarySearch(anchors, at+1)
		if passed > 0 {
			places = append(places, at)
		}
		if anchors = anchors[passed:]; len(anchors) == 0 {
			break
		}
	}
	return places
}

func lineList(places []int) string {
	var list []string
	for _, at := range places[:min(len(places), maxPlaces)] {
		list = append(list, strconv.Itoa(at+1))
	}
	if len(places) > maxPlaces {
		list = append(list, "…")
	}
	return strings.Join(list, ", ")
}

var errNotFound = errors.New("its lines were not found")

func (t *target) notFound(h Hunk) error {
	var where string
	switch {
	case h.atEnd:
		where = " at the end of the file"
	case h.anchors != nil:
		where = " below its @@ line"
	}
	// Clients repeat calls.
	if result := h.side(removed); h.has(added) && len(result) > 1 {
		if places := firstFew(occurrences(t.keys(exact), exact.keys(result), 0)); len(places) == 1 {
			where += fmt.Sprintf(" (its result is already at line %d)", places[0]+1)
		}
	}
	return fmt.Errorf("%w%s%s", errNotFound, where, t.nearest(h.old()))
}

// nearest quotes what want was probably meant to be, from just above where they differ.
func (t *target) nearest(want []string) string {
	const maxLines, maxLineBytes = 12, 200
	first, near := textfile.Nearest(t.text, strings.Join(want, ""))
	if near == "" {
		return ", nor anything similar; read the file again"
	}
	start := t.align(first-1, want)
	lines, same := exact.keys(t.lines[start:min(start+len(want), len(t.lines))]), 0
	for same < min(len(lines), len(want)) && punctuation.key(lines[same]) == punctuation.key(want[same]) {
		same++
	}
	skip := max(min(same-2, len(lines)-maxLines), 0)
	lines = lines[skip:min(skip+maxLines, len(lines))]
	for i, line := range lines {
		if len(line) > maxLineBytes {
			lines[i] = reply.Prefix(line, maxLineBytes) + "…"
		}
	}
	return fmt.Sprintf("; this is the nearest match, from line %d:\n%s", start+skip+1, strings.Join(lines, "\n"))
}

// align shifts a run of lines so that the longest line of want, if it is among
// them, lies level. Short lines count for too little in a likeness to do that.
func (t *target) align(start int, want []string) int {
	keys := punctuation.keys(want)
	longest := slices.MaxFunc(keys, func(a, b string) int { return len(a) - len(b) })
	i := slices.Index(t.keys(punctuation)[start:min(start+len(want), len(t.lines))], longest)
	if i < 0 {
		return start
	}
	return max(start+i-slices.Index(keys, longest), 0)
}
