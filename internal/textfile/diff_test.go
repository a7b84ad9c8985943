package textfile_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/tieline/tieline/internal/textfile"
)

func TestDiffTurnsOneTextIntoTheOther(t *testing.T) {
	rng := rand.New(rand.NewPCG(13, 14))
	text := func() string {
		var b strings.Builder
		for range rng.IntN(12) {
			b.WriteString([]string{"a\n", "b\n", "\n", "a"}[rng.IntN(4)])
		}
		return b.String()
	}
	for range 3000 {
		before, after := text(), text()
		diff := textfile.Diff(before, after)
		if got, err := udiff.Apply(before, diff); err != nil || got != after {
			t.Fatalf("%q to %q by %v gave %q, %v", before, after, diff, got, err)
		}
		for _, e := range diff {
			if e.Start > 0 && before[e.Start-1] != '\n' || e.End > 0 && e.End < len(before) && before[e.End-1] != '\n' {
				t.Fatalf("%q to %q: %v splits a line", before, after, e)
			}
		}
	}
}

func TestDiffKeepsHundredsOfChangesApart(t *testing.T) {
	var b strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&b, "line %d\n", i)
	}
	if diff := textfile.Diff(b.String(), strings.ReplaceAll(b.String(), "5\n", "five\nand more\n")); len(diff) != 300 {
		t.Errorf("got %d changes, want 300", len(diff))
	}
}
