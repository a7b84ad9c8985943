// Package search finds the lines that match a regular expression, in one
// stream or across a walk.
//
// A string that every match must contain is drawn from the expression's syntax
// tree and looked for first, at gigabytes a second. Only the lines that have it
// go through the expression itself, which runs as a DFA.
package search

import (
	"errors"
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
	// prefilter is nil if the pattern has nothing rare enough to look for.
	prefilter anyOf
	// keepCR is set if the pattern looks for "\r", which is otherwise taken
	// to be part of the line break.
	keepCR bool

	scratch sync.Pool // of *scratch
}

// scratch is the memory that one scan works in, and leaves to the next.
type scratch struct {
	buf       []byte
	automaton *automaton
}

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
	if needsLineBreak(tree) {
		return nil, ErrMultiline
	}
	prog, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, err
	}
	p := &Pattern{keepCR: mentions(tree, '\r')}
	if needles := required(tree); needles.frequency() < maxFrequency {
		p.prefilter = needles
	}
	p.scratch.New = func() any { return &scratch{make([]byte, bufferSize), newAutomaton(prog)} }
	return p, nil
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
