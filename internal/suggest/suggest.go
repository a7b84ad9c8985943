// Package suggest finds the name that someone most likely meant.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longestName bounds the work: nothing longer is a misspelt name.
const longestName = 80

// Nearest returns the one of names that word is a slip or a short form of, or "".
func Nearest(word string, names []string) string {
	if word == "" || len(word) > longestName {
		return ""
	}
	word = fold(word)
	best, bestDistance := "", longestName
	for _, name := range names {
		folded := fold(name)
		distance := levenshtein.ComputeDistance(word, folded)
		related := distance <= max(1, (len(word)+2)/3) || shortens(word, folded) || shortens(folded, word)
		if related && distance < bestDistance {
			best, bestDistance = name, distance
		}
	}
	return best
}

// Hint ends an error about an unknown word: with the nearest name, or else with all of them.
func Hint(word string, names []string) string {
	if name := Nearest(word, names); name != "" {
		return fmt.Sprintf("did you mean %q?", name)
	}
	return "use one of: " + strings.Join(names, ", ")
}

func fold(s string) string {
	return strings.ToLower(strings.NewReplacer("_", "", "-", "").Replace(s))
}

// shortens reports whether short is part of long ("dir", "workdir") or
// abbreviates it ("cmd", "command").
func shortens(short, long string) bool {
	if len(short) < 3 || len(short) >= len(long) {
		return false
	}
	if strings.Contains(long, short) {
		return true
	}
	if short[0] != long[0] || short[len(short)-1] != long[len(long)-1] {
		return false
	}
	for _, r := range short {
		var found bool
		if _, long, found = strings.Cut(long, string(r)); !found {
			return false
		}
	}
	return true
}
