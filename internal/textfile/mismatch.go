package textfile

import (
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Limits on what an error quotes.
const (
	maxListedLines = 10
	maxQuotedLines = 12
	maxQuotedBytes = 1500
)

// ambiguous says where old occurs in text.
func ambiguous(text, old string) error {
	var lines []string
	count, line := 0, 1
	for rest := text; count <= maxListedLines; count++ {
		i := strings.Index(rest, old)
		if i < 0 {
			break
		}
		line += strings.Count(rest[:i], "\n")
		lines = append(lines, strconv.Itoa(line))
		line += strings.Count(rest[i:i+1], "\n")
		rest = rest[i+1:] // occurrences may overlap
	}
	if count > maxListedLines {
		count, lines[maxListedLines] = max(count, strings.Count(text, old)), "…"
	}
	return fmt.Errorf("old_text matches %d times, at lines %s; include more of the text around it, or set replace_all",
		count, strings.Join(lines, ", "))
}

// notFound shows the part of text that old was probably meant to be.
func notFound(text, old, replacement string) error {
	if text == "" {
		return errors.New("old_text was not found, because the file is empty")
	}
	message := "old_text was not found"
	// Clients repeat calls. A short replacement is there by chance too often.
	if len(strings.TrimSpace(replacement)) >= 8 && !strings.Contains(old, replacement) && strings.Count(text, replacement) == 1 {
		before, _, _ := strings.Cut(text, replacement)
		message += fmt.Sprintf(" (new_text is already at line %d)", 1+strings.Count(before, "\n"))
	}
	// Quoting such a match would not help: it looks like what was given.
	if before, _, alike := strings.Cut(norm.NFKC.String(text), norm.NFKC.String(old)); alike {
		return fmt.Errorf("%s; line %d looks the same but has other code points, such as combining accents or no-break spaces; "+
			"an edit by start_line can replace it", message, 1+strings.Count(before, "\n"))
	}
	line, near := Nearest(text, old)
	switch {
	case near == "":
		return errors.New(message + ", nor anything like it; read the file again")
	case strings.Contains(withoutSpace(near), withoutSpace(old)):
		message += "; the nearest match differs only in whitespace"
	default:
		message += "; this is the nearest match"
	}
	line, near = fromFirstDifference(line, near, old)
	return fmt.Errorf("%s, from line %d:\n%s", message, line, near)
}

func withoutSpace(s string) string { return strings.Join(strings.Fields(s), "") }

// fromFirstDifference cuts a long match down to the part that is worth quoting.
func fromFirstDifference(line int, near, old string) (int, string) {
	lines := strings.Split(strings.TrimSuffix(near, "\n"), "\n")
	old = "\n" + old + "\n"
	if len(lines) > maxQuotedLines {
		same := 1 // old may start in the middle of a line
		for same < len(lines) && strings.Contains(old, "\n"+lines[same]+"\n") {
			same++
		}
		skip := min(max(same-2, 0), len(lines)-maxQuotedLines)
		line, lines = line+skip, lines[skip:skip+maxQuotedLines]
	}
	near = strings.Join(lines, "\n")
	if len(near) > maxQuotedBytes {
		near = strings.ToValidUTF8(near[:maxQuotedBytes], "") + "…"
	}
	return line, near
}

// Nearest returns the run of lines in text that is most like want, and the
// number of its first line. It returns "" if none is much like it.
//
// A window as high as want slides down the text and is scored by the trigrams
// that the two share, which takes linear time whatever their sizes.
func Nearest(text, want string) (line int, lines string) {
	want = strings.Trim(want, "\n")
	missing := make([]int32, 1<<16) // how many more of each trigram want has than the window
	wanted := 0
	for t := range trigrams(want) {
		missing[t]++
		wanted++
	}

	height := CountLines(want)
	var start, end, first, last, shared, size, best int
	for entering := range strings.Lines(text) {
		for t := range trigrams(entering) {
			if missing[t]--; missing[t] >= 0 {
				shared++
			}
			size++
		}
		end, last = end+len(entering), last+1
		if last-first > height {
			leaving, _, _ := strings.Cut(text[start:], "\n")
			for t := range trigrams(leaving) {
				if missing[t]++; missing[t] > 0 {
					shared--
				}
				size--
			}
			start, first = start+len(leaving)+1, first+1
		}
		// Extra text costs little, since want may be part of a line.
		if score := 16*shared - (size - shared); 2*shared >= wanted && score > best {
			best, line, lines = score, first+1, text[start:end]
		}
	}
	return line, lines
}

// trigrams yields a hash of each three bytes in a row within a line, leaving
// out whitespace and ignoring the case of ASCII letters.
func trigrams(text string) iter.Seq[uint16] {
	return func(yield func(uint16) bool) {
		var window uint32
		for _, c := range []byte(text) {
			if c == '\n' {
				window = 0
			}
			if c <= ' ' {
				continue
			}
			window = (window<<8 | uint32(c|0x20)) & 0xFFFFFF
			if !yield(uint16(window * 0x9E3779B1 >> 16)) {
				return
			}
		}
	}
}
