package plain

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/tieline/tieline/internal/testenv"
)

func TestClean(t *testing.T) {
	var bar strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&bar, "\r%d/5000", i+1)
	}
	for _, c := range []struct {
		name, raw, want string
		Options
	}{
		{name: "colours", raw: "\x1b[1;31mred\x1b[0m\x1b(B ok", want: "red ok"},
		{name: "colours kept", raw: "\x1b[31mred\x1b[0m\x1b[?25l", want: "\x1b[31mred\x1b[0m", Options: Options{Color: true}},
		{name: "title and link", raw: "\x1b]0;✜ title\a\x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\", want: "link"},
		{name: "code that never ends", raw: "\x1b]0;lost\nnext", want: "]0;lost\nnext"},
		{name: "code that another interrupts", raw: "\x1b]0;lost\x1b[31mred", want: "\x1b[31mred", Options: Options{Color: true}},
		{name: "progress bar", raw: bar.String() + "\ndone", want: "5000/5000\ndone"},
		{name: "bar that ends in CR", raw: "1%\r2%\r", want: "2%"},
		{name: "bar padded with spaces", raw: "downloading\rok         \n", want: "ok\n"},
		{name: "spinner", raw: "a\n-\x1b[1G\\\x1b[1G\x1b[0Kb", want: "a\nb"},
		{name: "erased line", raw: "a\nworking\r\x1b[K", want: "a\n"},
		{name: "grep's clear to the end", raw: "a\x1b[Kb", want: "ab"},
		{name: "CRLF", raw: "a\r\nb\r\r\n", want: "a\nb\n"},
		{name: "blank lines", raw: "a\n\n\n\r\n\nb", want: "a\n\nb"},
		{name: "a diff's blank context", raw: "a\n \n \n \nb", want: "a\n \n \n \nb"},
		{name: "overstrike", raw: "b\bbé\bo\n\bx", want: "bo\nx"},
		{name: "bytes", raw: "caf\xe9\x00\a", want: `caf\xe9\x00`},
		{name: "half a character", raw: "a\xe4\xb8", want: "a", Options: Options{More: true}},
		{name: "half a code", raw: "a\x1b[3", want: "a", Options: Options{More: true}},
		{name: "verbatim", raw: "a\n\n\n\rb\x1b[m", want: "a\n\n\n\rb\x1b[m", Options: Options{Verbatim: true}},
	} {
		if got := string(Clean([]byte(c.raw), c.Options).Bytes()); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAFloodOfUnfinishedCodesIsCleanedInLinearTime(t *testing.T) {
	for _, code := range []string{"\x1b", "\x1b[", "\x1b]0;", "\x1bP"} {
		raw, start := []byte(strings.Repeat(code, 1<<20)+"\x1b\\done"), time.Now()
		if got := string(Clean(raw, Options{}).Bytes()); got != "done" || time.Since(start) > 10*time.Second {
			t.Errorf("%q: got %.40q in %v", code, got, time.Since(start))
		}
	}
}

func TestPagesJoinUpToTheWhole(t *testing.T) {
	testenv.Seed(t)
	word := rapid.SampledFrom([]string{"a", "漢字", "🙂", "x\n", "\x1b[31m", "\xff", strings.Repeat("long", 40), "y\r\n"})
	rapid.Check(t, func(t *rapid.T) {
		raw := []byte(strings.Join(rapid.SliceOfN(word, 0, 200).Draw(t, "words"), ""))
		budget := rapid.IntRange(200, 600).Draw(t, "budget")
		whole := Clean(raw, Options{})

		var joined string
		for rest := raw; len(rest) > 0; {
			page, n := Clean(rest, Options{}).Head(budget)
			if len(page) > budget || !utf8.ValidString(page) || n == 0 {
				t.Fatalf("page %q takes %d raw bytes", page, n)
			}
			joined, rest = joined+page, rest[n:]
		}
		if joined != string(whole.Bytes()) {
			t.Fatalf("pages join to %q, want %q", joined, whole.Bytes())
		}

		tail, start := whole.Tail(budget)
		if before := Clean(raw[:start], Options{}).Bytes(); len(tail) > budget || string(before)+tail != joined {
			t.Fatalf("tail %q from %d does not complete %q", tail, start, before)
		}
	})
}

func FuzzClean(f *testing.F) {
	f.Add([]byte("a\r\x1b[Kb\b\b\n\n\n\xe4\x1b]0;"), 10)
	f.Fuzz(func(t *testing.T, raw []byte, n int) {
		text := Clean(raw, Options{})
		head, end := text.Head(n & 0xff)
		tail, start := text.Tail(n & 0xff)
		if !utf8.Valid(text.Bytes()) || !utf8.ValidString(head+tail) || text.Read() != len(raw) || end > len(raw) || start > len(raw) {
			t.Fatalf("%q gave %q, cut as %q and %q", raw, text.Bytes(), head, tail)
		}
	})
}
