package plain

import (
	"iter"
	"sort"
)

// A Text is cleaned output.
type Text struct {
	text  []byte
	marks []mark // ascending; one at the start of every line, and more within long ones
	read  int
}

// A mark is a place where the text can be cut, with its offset in the raw input.
type mark struct{ text, raw int }

func (t *Text) last() mark { return t.marks[len(t.marks)-1] }

func (t *Text) startsLine(m mark) bool { return m.text == 0 || t.text[m.text-1] == '\n' }

// Bytes returns the whole text.
func (t *Text) Bytes() []byte { return t.text }

// Read returns how much of the raw input the text stands for.
func (t *Text) Read() int { return t.read }

// Head returns at most n bytes from the start, and the raw offset where they end.
// It ends with a whole line unless that would waste half of n.
func (t *Text) Head(n int) (text string, end int) {
	if len(t.text) <= n {
		return string(t.text), t.read
	}
	i := sort.Search(len(t.marks), func(i int) bool { return t.marks[i].text > n }) - 1
	cut := t.marks[i]
	for ; i > 0 && t.marks[i].text >= n/2; i-- {
		if t.startsLine(t.marks[i]) {
			cut = t.marks[i]
			break
		}
	}
	return string(t.text[:cut.text]), cut.raw
}

// Tail returns at most n bytes from the end, and the raw offset where they start.
// It starts with a whole line unless that would waste half of n.
func (t *Text) Tail(n int) (text string, start int) {
	i := sort.Search(len(t.marks), func(i int) bool { return len(t.text)-t.marks[i].text <= n })
	if i == len(t.marks) {
		return "", t.read
	}
	cut := t.marks[i]
	for ; i < len(t.marks) && len(t.text)-t.marks[i].text >= n/2; i++ {
		if t.startsLine(t.marks[i]) {
			cut = t.marks[i]
			break
		}
	}
	return string(t.text[cut.text:]), cut.raw
}

// Lines yields each line's raw offset and its text, without the newline.
func (t *Text) Lines() iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		start := t.marks[0]
		for _, m := range t.marks[1:] {
			if t.startsLine(m) {
				if !yield(start.raw, t.text[start.text:m.text-1]) {
					return
				}
				start = m
			}
		}
		if start.text < len(t.text) {
			yield(start.raw, t.text[start.text:])
		}
	}
}

// OpenLine returns the raw offset that follows the last newline, or 0 if there is none.
func (t *Text) OpenLine() int { return t.marks[t.lastLine()].raw }

// DropOpenLine removes what follows the last newline.
func (t *Text) DropOpenLine() {
	t.marks = t.marks[:t.lastLine()+1]
	t.text, t.read = t.text[:t.last().text], t.last().raw
}

func (t *Text) lastLine() int {
	i := len(t.marks) - 1
	for !t.startsLine(t.marks[i]) {
		i--
	}
	return i
}
