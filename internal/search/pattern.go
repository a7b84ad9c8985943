// Package search finds the lines that match a regular expression, in one
// stream or across a walk.
//
// Package regexp reads some 30 MB a second. So the strings that a match must
// contain are drawn from the expression's syntax tree and looked for first, at
// gigabytes a second, and the expression runs only on lines that have them.
package search

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"sync"
)

// ErrMultiline is the error of a pattern that needs a line break to match.
var ErrMultiline = errors.New("it contains a line break, but lines are matched one at a time")

// Syntax says how to read a pattern.
type Syntax struct {
	// Literal takes the pattern as plain text and not as RE2 syntax.
	Literal    bool
	IgnoreCase bool
}

// A Pattern is a compiled expression. It is safe for concurrent use.
type Pattern struct {
	// exprs holds the expression for each way in which a line can be cut.
	exprs [cutStart | cutEnd + 1]func() *regexp.Regexp
	// required lists what a matching line must contain, the rarest first.
	required []anyOf
	// whole is set if finding this needle is as good as a match.
	whole *needle
	// keepCR is set if the pattern looks for "\r", which is otherwise taken
	// to be part of the line break.
	keepCR bool

	buffers sync.Pool
}

// cuts tell which ends of a piece of text are not the ends of its line.
type cuts uint8

const (
	cutStart cuts = 1 << iota
	cutEnd
)

// Compile prepares a pattern for searching.
func Compile(pattern string, s Syntax) (*Pattern, error) {
	flags := syntax.Perl
	if s.Literal {
		flags |= syntax.Literal
	}
	if s.IgnoreCase {
		flags |= syntax.FoldCase
	}
	tree, err := syntax.Parse(pattern, flags)
	if err != nil {
		return nil, err
	}
	p := &Pattern{required: requirements(tree), keepCR: mentions(tree, '\r')}
	if needsLineBreak(tree) {
		return nil, ErrMultiline
	}
	if tree.Op == syntax.OpLiteral && len(p.required) > 0 && len(p.required[0][0].text) == len(string(tree.Rune)) {
		p.whole = p.required[0][0]
	}

	// At a cut, one more character must match, so that ^, $ and \b cannot.
	expr := "(?:" + tree.String() + ")"
	if _, err := regexp.Compile("." + expr + "."); err != nil {
		return nil, err
	}
	for c, source := range map[cuts]string{0: expr, cutStart: "." + expr, cutEnd: expr + ".", cutStart | cutEnd: "." + expr + "."} {
		p.exprs[c] = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
	}
	p.buffers.New = func() any { return new(make([]byte, bufferSize)) }
	return p, nil
}

// find returns where the first match in a decoded line starts, or -1.
func (p *Pattern) find(line []byte, c cuts) int {
	if p.whole != nil {
		if i := p.whole.index(line); i >= 0 {
			return i
		}
	}
	for _, needles := range p.required {
		if !slices.ContainsFunc(needles, func(n *needle) bool { return n.index(line) >= 0 }) {
			return -1
		}
	}
	if at := p.exprs[c]().FindIndex(line); at != nil {
		return at[0]
	}
	return -1
}

func mentions(re *syntax.Regexp, r rune) bool {
	return re.Op == syntax.OpLiteral && slices.Contains(re.Rune, r) ||
		slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return mentions(sub, r) })
}

func needsLineBreak(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral:
		return slices.Contains(re.Rune, '\n')
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return slices.ContainsFunc(re.Sub, needsLineBreak)
	}
	return false
}
