package gitignore

import "strings"

// A pattern is one line of an ignore file.
type pattern struct {
	segments []segment
	anchored bool // it has a slash, so it matches the whole path and not only the name
	dirOnly  bool
	negated  bool
}

// A segment matches one name of a path, or any number of names if it is deep.
type segment struct {
	tokens []token
	deep   bool
}

// A token is a star, or else matches one byte of a set. Git matches bytes, so
// `?` does not match "é".
type token struct {
	set  byteSet
	star bool
}

// parsePattern reports false for comments, blank lines and malformed patterns,
// all of which match nothing.
func parsePattern(line string, foldCase bool) (p pattern, ok bool) {
	line = trimSpaces(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))
	if strings.HasPrefix(line, "#") {
		return p, false
	}
	line, p.negated = strings.CutPrefix(line, "!")
	line, p.dirOnly = strings.CutSuffix(line, "/")
	p.anchored = strings.Contains(line, "/")
	line = strings.TrimPrefix(line, "/")
	if line == "" {
		return p, false
	}
	if p.segments, ok = parseSegments(line, foldCase); !ok {
		return p, false
	}
	// A final `**` matches what is inside a folder but not the folder itself.
	if last := &p.segments[len(p.segments)-1]; last.deep {
		last.deep = false
		p.segments = append(p.segments, segment{deep: true})
	}
	return p, true
}

// trimSpaces drops trailing spaces that no backslash protects.
func trimSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`))
	if backslashes%2 == 1 && trimmed != line {
		return trimmed + " "
	}
	return trimmed
}

func parseSegments(glob string, foldCase bool) ([]segment, bool) {
	var segments []segment
	var tokens []token
	endSegment := func() {
		deep := len(tokens) > 1
		for _, t := range tokens {
			deep = deep && t.star
		}
		segments, tokens = append(segments, segment{tokens, deep}), nil
	}
	for glob != "" {
		c, escaped, rest, ok := cutByte(glob)
		if !ok {
			return nil, false
		}
		glob = rest
		var t token
		switch {
		case c == '/':
			endSegment()
			continue
		case c == '*' && !escaped:
			t.star = true
		case c == '?' && !escaped:
			t.set.invert()
		case c == '[' && !escaped:
			if t.set, glob, ok = parseClass(glob, foldCase); !ok {
				return nil, false
			}
		default:
			t.set.add(c, c, foldCase)
		}
		tokens = append(tokens, t)
	}
	endSegment()
	return segments, true
}

// cutByte takes one byte, which a backslash may precede, off the front of s.
func cutByte(s string) (c byte, escaped bool, rest string, ok bool) {
	s, escaped = strings.CutPrefix(s, `\`)
	if s == "" {
		return 0, false, "", false
	}
	return s[0], escaped, s[1:], true
}

func (p *pattern) matches(rel, name string, isDir bool) bool {
	switch {
	case p.dirOnly && !isDir:
		return false
	case p.anchored:
		return matchPath(p.segments, rel)
	default:
		return matchName(p.segments[0].tokens, name)
	}
}

// matchPath and matchName go back only to the latest wildcard, which is enough
// and keeps a hostile pattern from taking exponential time.
func matchPath(segments []segment, path string) bool {
	i, retry, retryPath := 0, -1, ""
	for path != "" {
		name, rest, _ := strings.Cut(path, "/")
		switch {
		case i < len(segments) && segments[i].deep:
			i++
			retry, retryPath = i, path
		case i < len(segments) && matchName(segments[i].tokens, name):
			i, path = i+1, rest
		case retry >= 0:
			_, retryPath, _ = strings.Cut(retryPath, "/")
			i, path = retry, retryPath
		default:
			return false
		}
	}
	for i < len(segments) && segments[i].deep {
		i++
	}
	return i == len(segments)
}

func matchName(tokens []token, name string) bool {
	// Most patterns are `*.ext`, which the last byte alone rules out.
	if n := len(tokens); n > 0 && name != "" && !tokens[n-1].star && !tokens[n-1].set.has(name[len(name)-1]) {
		return false
	}
	i, retry, retryName := 0, -1, ""
	for name != "" {
		switch {
		case i < len(tokens) && tokens[i].star:
			i++
			retry, retryName = i, name
		case i < len(tokens) && tokens[i].set.has(name[0]):
			i, name = i+1, name[1:]
		case retry >= 0:
			retryName = retryName[1:]
			i, name = retry, retryName
		default:
			return false
		}
	}
	for i < len(tokens) && tokens[i].star {
		i++
	}
	return i == len(tokens)
}
