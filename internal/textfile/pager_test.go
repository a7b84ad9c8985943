package textfile_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tieline/tieline/internal/textfile"
)

// forEachPager runs check on a text of several blocks, saved in each style.
func forEachPager(t *testing.T, check func(t *testing.T, p *textfile.Pager, lines []string, rng *rand.Rand)) {
	for _, s := range styles() {
		t.Run(s.format, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(11, 12))
			var text strings.Builder
			for text.Len() < 150_000 {
				text.WriteString(strings.Repeat(s.word(rng), 1+rng.IntN(3)*rng.IntN(20)) + []string{"\n", "\r\n"}[rng.IntN(2)])
			}
			text.WriteString("the last line is é")
			raw := s.save(t, text.String())
			p, err := textfile.NewPager(bytes.NewReader(raw), int64(len(raw)))
			if err != nil {
				t.Fatal(err)
			}
			if want := parse(t, raw).Format; p.Format != want {
				t.Errorf("format %q, want %q", p.Format, want)
			}
			check(t, p, slices.Collect(strings.Lines(toLF(text.String()))), rng)
		})
	}
}

func TestPagesAddUpToTheText(t *testing.T) {
	forEachPager(t, func(t *testing.T, p *textfile.Pager, lines []string, rng *rand.Rand) {
		var all strings.Builder
		for offset := p.Start; offset < p.End; {
			limit := 4 + rng.IntN(300)
			text, next, err := p.Text(offset, p.End, limit)
			if err != nil || text == "" || len(text) > limit || next < p.End && strings.Contains(text, "\n") && !strings.HasSuffix(text, "\n") {
				t.Fatalf("at %d with limit %d: got %q, %v", offset, limit, text, err)
			}
			all.WriteString(text)
			offset = next
		}
		if all.String() != strings.Join(lines, "") {
			t.Error("the pages differ from the text")
		}
	})
}

func TestLinesAreFoundByNumber(t *testing.T) {
	forEachPager(t, func(t *testing.T, p *textfile.Pager, lines []string, rng *rand.Rand) {
		for range 10 {
			n := rng.IntN(len(lines))
			offset, passed, err := p.SkipLines(t.Context(), p.Start, p.End, n)
			text, _, _ := p.Text(offset, p.End, len(lines[n]))
			if err != nil || passed != n || text != lines[n] {
				t.Fatalf("after %d of %d lines: got %q, %v, want %q", passed, n, text, err, lines[n])
			}
		}
		if offset, passed, _ := p.SkipLines(t.Context(), p.Start, p.End, math.MaxInt); offset != p.End || passed != len(lines)-1 {
			t.Errorf("passed %d line breaks, want %d", passed, len(lines)-1)
		}
	})
}

func TestAnyOffsetAlignsToACharacter(t *testing.T) {
	forEachPager(t, func(t *testing.T, p *textfile.Pager, lines []string, _ *rand.Rand) {
		whole := strings.Join(lines, "")
		for offset := p.End - 400; offset <= p.End+1; offset++ {
			aligned, err := p.Align(offset)
			text, _, _ := p.Text(aligned, p.End, 1000)
			if err != nil || aligned < min(offset, p.End) || aligned > offset+3 || !strings.HasSuffix(whole, text) {
				t.Fatalf("%d became %d: %q, %v", offset, aligned, text, err)
			}
		}
	})
}

func TestTailKeepsTheTrueEnd(t *testing.T) {
	forEachPager(t, func(t *testing.T, p *textfile.Pager, lines []string, _ *rand.Rand) {
		last := func(n int) string { return strings.Join(lines[max(len(lines)-n, 0):], "") }
		for _, tc := range []struct {
			n, limit int
			want     string
			cut      bool
		}{
			{5, len(last(5)), last(5), false},
			{6, len(last(6)) - 1, last(5), true},
			{1, 5, "is é", true},
			{1, 1, "", true},
			{math.MaxInt, 200_000, last(len(lines)), false},
		} {
			if got, cut, err := p.Tail(tc.n, tc.limit); err != nil || got != tc.want || cut != tc.cut {
				t.Errorf("Tail(%d, %d) = %.80q, %v, %v", tc.n, tc.limit, got, cut, err)
			}
		}
	})
}
