package search

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Beyond these, looking for needles is slower than running the automaton on
// every line: each needle costs a pass over the text, and each hit a stop.
const (
	maxNeedles   = 16
	maxFrequency = 0.2
)

// Unicode folds these to "k" and "s".
const (
	kelvin = '\u212A'
	longS  = '\u017F'
)

// anyOf is a requirement: a matching line contains one of these needles.
// Nil requires nothing.
type anyOf []*needle

// frequency estimates how often a requirement is met by chance.
func (a anyOf) frequency() (sum float64) {
	for _, n := range a {
		sum += n.frequency
	}
	return sum
}

// rarer returns the more telling of two requirements.
func rarer(a, b anyOf) anyOf {
	if a == nil || b != nil && b.frequency() < a.frequency() {
		return b
	}
	return a
}

// ascii reports whether the needles read the same in every narrow encoding.
// The two non-ASCII letters that fold to ASCII exist only in UTF-8.
func (a anyOf) ascii() bool {
	return !slices.ContainsFunc(a, func(n *needle) bool {
		return strings.ContainsFunc(string(n.text), func(r rune) bool { return r >= utf8.RuneSelf && r != kelvin && r != longS })
	})
}

// required returns the rarest thing that every match of re is known to contain.
func required(re *syntax.Regexp) (needles anyOf) {
	switch re.Op {
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase != 0 {
			return requiredFolded(re.Rune)
		}
		if len(re.Rune) > 0 {
			return anyOf{newNeedle(string(re.Rune), false)}
		}
	case syntax.OpCharClass:
		return members(re.Rune)
	case syntax.OpCapture, syntax.OpPlus:
		return required(re.Sub[0])
	case syntax.OpRepeat:
		if re.Min > 0 {
			return required(re.Sub[0])
		}
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			needles = rarer(needles, required(sub))
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			branch := required(sub)
			if needles = append(needles, branch...); branch == nil || len(needles) > maxNeedles {
				return nil
			}
		}
	}
	return needles
}

// members spells out a small character class.
func members(ranges []rune) (needles anyOf) {
	for i := 0; i < len(ranges); i += 2 {
		for r := ranges[i]; r <= ranges[i+1]; r++ {
			if len(needles) == maxNeedles {
				return nil
			}
			needles = append(needles, newNeedle(string(r), false))
		}
	}
	return needles
}

// requiredFolded handles a literal whose case is ignored. A needle folds only
// ASCII, so each other letter that has case stands alone, in all its spellings.
func requiredFolded(literal []rune) (needles anyOf) {
	for len(literal) > 0 {
		n := slices.IndexFunc(literal, func(r rune) bool { return r >= utf8.RuneSelf && unicode.SimpleFold(r) != r })
		if n == 0 {
			needles, literal = rarer(needles, spellings(literal[0])), literal[1:]
			continue
		}
		if n < 0 {
			n = len(literal)
		}
		run := anyOf{newNeedle(string(literal[:n]), true)}
		for _, odd := range []rune{kelvin, longS} {
			if slices.ContainsFunc(literal[:n], func(r rune) bool { return strings.EqualFold(string(r), string(odd)) }) {
				run = append(run, newNeedle(string(odd), false))
			}
		}
		needles, literal = rarer(needles, run), literal[n:]
	}
	return needles
}

func spellings(letter rune) anyOf {
	all := anyOf{newNeedle(string(letter), false)}
	for r := unicode.SimpleFold(letter); r != letter; r = unicode.SimpleFold(r) {
		all = append(all, newNeedle(string(r), false))
	}
	return all
}
