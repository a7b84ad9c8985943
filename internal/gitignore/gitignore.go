// Package gitignore decides which paths git's ignore rules leave out.
//
// [Rules] are immutable and chain from a folder to its parents, so that a
// parallel walk shares them without locks. Paths are absolute and use forward
// slashes. The index is never read: a tracked file that matches a rule is
// ignored, as with `git check-ignore --no-index`.
package gitignore

import (
	"bytes"
	"slices"
	"strings"
)

// FileName is the name of the ignore file that any folder may hold.
const FileName = ".gitignore"

// MaxFileSize is how much of an ignore file is worth reading. It also bounds all
// the files that apply to one folder, since parsed rules take many times their size.
const MaxFileSize = 1 << 20

// Rules are the ignore rules in force in one folder. Nil ignores nothing.
type Rules struct {
	outer    *Rules
	dir      string // where the patterns are anchored, with a final slash
	patterns []pattern
	foldCase bool
	size     int // bytes of ignore files, outer ones included
}

// With returns r overridden by the content of an ignore file in dir.
func (r *Rules) With(dir string, content []byte) *Rules {
	inner := &Rules{outer: r, dir: strings.TrimSuffix(dir, "/") + "/"}
	if r != nil {
		inner.foldCase, inner.size = r.foldCase, r.size
	}
	if room := MaxFileSize - inner.size; len(content) >= room {
		// Half a line could match far more than the whole.
		content = content[:bytes.LastIndexByte(content[:room], '\n')+1]
	}
	inner.size += len(content)
	for line := range strings.Lines(strings.TrimPrefix(string(content), byteOrderMark)) {
		if p, ok := parsePattern(line, inner.foldCase); ok {
			inner.patterns = append(inner.patterns, p)
		}
	}
	if len(inner.patterns) == 0 {
		return r
	}
	return inner
}

// Ignores reports whether the rules leave out path, an entry of their folder.
// It does not look at the folders above path: a walk has judged them already,
// and nothing inside an ignored folder can be brought back.
func (r *Rules) Ignores(path string, isDir bool) bool {
	name := path[strings.LastIndexByte(path, '/')+1:]
	for ; r != nil; r = r.outer {
		rel := strings.TrimPrefix(path, r.dir)
		for _, p := range slices.Backward(r.patterns) {
			if p.matches(rel, name, isDir) {
				return !p.negated
			}
		}
	}
	return false
}

const byteOrderMark = "\uFEFF"
