package search

import (
	"cmp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// Each alternative costs a pass over the text.
	maxAlternatives = 64
	maxClassSize    = 10
	// Checking a line for more than a few requirements costs more than it saves.
	maxRequirements = 4
)

// anyOf is a requirement: a matching line contains one of these needles.
type anyOf []*needle

// frequency estimates how often a requirement is met by chance.
func (a anyOf) frequency() (sum float64) {
	for _, n := range a {
		sum += n.frequency
	}
	return sum
}

// ascii reports whether the needles read the same in every narrow encoding.
// The two non-ASCII letters that fold to ASCII exist only in UTF-8.
func (a anyOf) ascii() bool {
	return !slices.ContainsFunc(a, func(n *needle) bool {
		return strings.ContainsFunc(string(n.text), func(r rune) bool { return r >= utf8.RuneSelf && r != kelvin && r != longS })
	})
}

// Unicode folds these to "k" and "s".
const (
	kelvin = '\u212A'
	longS  = '\u017F'
)

// requirements returns what every match of re contains, the rarest first.
func requirements(re *syntax.Regexp) []anyOf {
	switch re.Op {
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase != 0 {
			return foldedRequirements(re.Rune)
		}
		if len(re.Rune) > 0 {
			return []anyOf{{newNeedle(string(re.Rune), false)}}
		}
	case syntax.OpCharClass:
		return classRequirements(re.Rune)
	case syntax.OpCapture, syntax.OpPlus:
		return requirements(re.Sub[0])
	case syntax.OpRepeat:
		if re.Min > 0 {
			return requirements(re.Sub[0])
		}
	case syntax.OpConcat:
		var all []anyOf
		for _, sub := range re.Sub {
			all = append(all, requirements(sub)...)
		}
		return rarest(all)
	case syntax.OpAlternate:
		var either anyOf
		for _, sub := range re.Sub {
			branch := requirements(sub)
			if len(branch) == 0 {
				return nil
			}
			either = append(either, branch[0]...)
		}
		if len(either) <= maxAlternatives {
			return []anyOf{either}
		}
	}
	return nil
}

func rarest(all []anyOf) []anyOf {
	slices.SortStableFunc(all, func(a, b anyOf) int { return cmp.Compare(a.frequency(), b.frequency()) })
	return all[:min(len(all), maxRequirements)]
}

func classRequirements(ranges []rune) []anyOf {
	var members anyOf
	for i := 0; i < len(ranges); i += 2 {
		for r := ranges[i]; r <= ranges[i+1]; r++ {
			if len(members) == maxClassSize {
				return nil
			}
			members = append(members, newNeedle(string(r), false))
		}
	}
	if members == nil {
		return nil
	}
	return []anyOf{members}
}

// foldedRequirements handles a literal whose case is ignored. A needle folds
// only ASCII, so each other letter that has case is spelled out in all of them.
func foldedRequirements(literal []rune) []anyOf {
	var all []anyOf
	for len(literal) > 0 {
		n := slices.IndexFunc(literal, func(r rune) bool { return r >= utf8.RuneSelf && unicode.SimpleFold(r) != r })
		if n == 0 {
			all, literal = append(all, spellings(literal[0])), literal[1:]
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
		all, literal = append(all, run), literal[n:]
	}
	return rarest(all)
}

func spellings(letter rune) anyOf {
	all := anyOf{newNeedle(string(letter), false)}
	for r := unicode.SimpleFold(letter); r != letter; r = unicode.SimpleFold(r) {
		all = append(all, newNeedle(string(r), false))
	}
	return all
}
