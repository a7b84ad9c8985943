package patch

import (
	"strconv"
	"strings"
)

const devNull = "/dev/null"

// A label is what follows "---" or "+++".
type label struct {
	name string
	// epoch is set by the date that diff -N gives a missing file, in any time zone.
	epoch bool
}

func parseLabel(text string) label {
	name, date, _ := strings.Cut(text, "\t")
	return label{unquote(strings.TrimSpace(name)), hasAnyPrefix(date, "1970-01-01 ", "1969-12-31 ")}
}

// unquote reads a name that git has written as a C string, and leaves any other.
func unquote(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}

// gitName returns the path that a git header names twice, or "" if it names
// two. Names with spaces are not quoted, so the only clue is their equal length.
func gitName(header string) string {
	middle := len(header) / 2
	if header == "" || header[middle] != ' ' {
		return ""
	}
	path, _ := samePath(unquote(header[:middle]), unquote(header[middle+1:]))
	return path
}

// samePath returns what two names have in common if they are equal, or differ
// only in a first folder such as a/ and b/.
func samePath(before, after string) (string, bool) {
	if before == after {
		return before, true
	}
	_, before, _ = strings.Cut(before, "/")
	_, after, _ = strings.Cut(after, "/")
	if before != after || before == "" {
		return "", false
	}
	return before, true
}

// pathsOf works out which file the two labels of a diff mean.
func pathsOf(before, after string) (path, moveTo string, ok bool) {
	from, hasA := strings.CutPrefix(before, "a/")
	to, hasB := strings.CutPrefix(after, "b/")
	switch same, isSame := samePath(before, after); {
	case before == devNull:
		return to, "", to != "" && to != devNull
	case after == devNull:
		return from, "", from != ""
	case isSame:
		return same, "", same != ""
	case strings.HasPrefix(from, to+".") && !hasA, from == to+"~": // against a backup such as x.orig
		return to, "", to != ""
	case hasA && hasB:
		return from, to, from != "" && to != ""
	}
	return "", "", false
}
