package textfile_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/tieline/tieline/internal/textfile"
)

type edits = []textfile.Edit

// A style is a way to save text, implemented by x/text and not by the package under test.
type style struct {
	format  string
	bom     string
	codec   encoding.Encoding
	letters string
}

func styles() []style {
	le, be := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	return []style{
		{"", "", unicode.UTF8, "ab é日😀"},
		{"BOM", "\xEF\xBB\xBF", unicode.UTF8, "ab é日😀"},
		{"Windows-1252", "", charmap.Windows1252, "ab éü"},
		{"UTF-16LE, BOM", "\xFF\xFE", le, "ab é\u0A0A😀"},
		{"UTF-16BE, BOM", "\xFE\xFF", be, "ab é\u0A0D😀"},
		{"UTF-16LE", "", le, "abcdefgh é"},
	}
}

func (s style) save(t *testing.T, text string) []byte {
	t.Helper()
	encoded, err := s.codec.NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return []byte(s.bom + encoded)
}

func (s style) word(rng *rand.Rand) string {
	letters := []rune(s.letters)
	word := make([]rune, rng.IntN(8))
	for i := range word {
		word[i] = letters[rng.IntN(len(letters))]
	}
	return string(word)
}

func parse[T string | []byte](t *testing.T, raw T) *textfile.File {
	t.Helper()
	f, err := textfile.Parse([]byte(raw))
	if err != nil {
		t.Fatalf("Parse(%q): %v", raw, err)
	}
	return f
}

func toLF(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

func TestFormatIsDetected(t *testing.T) {
	for _, s := range styles() {
		if f := parse(t, s.save(t, "café\nau lait")); f.Format.String() != s.format || f.Text() != "café\nau lait" {
			t.Errorf("got %q as %q, want %q", f.Text(), f.Format, s.format)
		}
	}
	for raw, want := range map[string]string{
		"": "", "a\rb": "CR not counted as a line break", "a\rb\n": "", "a\r\nb": "CRLF", "a\r\nb\n": "mixed line endings", "é é \xE9": "", "\x00a\x00b": "UTF-16BE",
	} {
		if got := parse(t, raw).Format.String(); got != want {
			t.Errorf("%q is %q, want %q", raw, got, want)
		}
	}
	for _, raw := range []string{"\x00", "\x89PNG\r\n\x1a\n\x00\x00\x00\r", "\x01\x00\x02\x00", "\xFF\xFE\x00\x00a\x00\x00\x00", "ab\x00cd\x00"} {
		if _, err := textfile.Parse([]byte(raw)); !errors.Is(err, textfile.ErrBinary) {
			t.Errorf("%q: got %v, want ErrBinary", raw, err)
		}
	}
}

func TestEditsGiveExactlyTheseBytes(t *testing.T) {
	for _, tc := range []struct {
		name, before string
		edits        edits
		after        string
	}{
		{"dollars", "a b", edits{{Old: "a", New: "$$ $1 ${x}"}}, "$$ $1 ${x} b"},
		{"all", "aaaaa", edits{{Old: "aa", New: "b", All: true}}, "bba"},
		{"in order", "a", edits{{Old: "a", New: "b"}, {Old: "b", New: "c"}}, "c"},
		{"LF into CRLF", "\uFEFFa\r\nb", edits{{Old: "a\nb", New: "a\nx\ny\nb"}}, "\uFEFFa\r\nx\r\ny\r\nb"},
		{"CRLF into LF", "a\nb\n", edits{{Old: "a\r\n", New: "x\r\ny\r\n"}}, "x\ny\nb\n"},
		{"first line break as given", "a", edits{{Old: "a", New: "a\r\n"}}, "a\r\n"},
		{"mixed follows the line", "a\nb\r\nc", edits{{Old: "a", New: "1\n2"}, {Old: "b", New: "3\n4"}, {Old: "c", New: "5\n6"}}, "1\n2\n3\r\n4\r\n5\r\n6"},
		{"legacy", "caf\xE9\n", edits{{Old: "café", New: "thé €"}}, "th\xE9 \x80\n"},
		{"stray byte in UTF-8", "é é\n\xE9\nx\n", edits{{Old: "é é\né\nx", New: "日\né\né"}}, "日\n\xE9\né\n"},
		{"unpaired surrogate and odd byte", "\xFF\xFE\x00\xD8a\x00!", edits{{Old: "a", New: "b"}}, "\xFF\xFE\x00\xD8b\x00!"},
		{"lone CR", "a\rb\r\n", edits{{Old: "b", New: "c"}}, "a\rc\r\n"},
		{"final lone CR", "a\nb\r", edits{{StartLine: 1, EndLine: 1, New: "x"}}, "x\nb\r"},
		{"lines keep their numbers", "1\n2\n3\n", edits{{Old: "1", New: "0\n1"}, {StartLine: 3, EndLine: 3, New: "c"}, {StartLine: 2, EndLine: 2}}, "0\n1\nc\n"},
		{"insert", "1\n", edits{{StartLine: 2, EndLine: 1, New: "z"}, {StartLine: 1, EndLine: 1, New: "m"}, {StartLine: 1, New: "a\n"}}, "a\nm\nz\n"},
		{"insert into nothing", "", edits{{StartLine: 1, New: "a"}}, "a\n"},
		{"last line stays unfinished", "1\r\n2", edits{{StartLine: 2, EndLine: 2, New: "b\nc\n"}}, "1\r\nb\r\nc"},
		{"add after an unfinished line", "1\r\n2", edits{{StartLine: 3, EndLine: 2, New: "3"}}, "1\r\n2\r\n3"},
		{"delete an unfinished line", "1\n2", edits{{StartLine: 2, EndLine: 2}}, "1"},
		{"delete everything", "\uFEFF1\n2", edits{{StartLine: 1, EndLine: 2}}, "\uFEFF"},
	} {
		got, err := parse(t, tc.before).Edit(t.Context(), tc.edits)
		if err != nil {
			t.Errorf("%s: %v", tc.name, err)
		} else if string(got.Bytes()) != tc.after {
			t.Errorf("%s: got %q, want %q", tc.name, got.Bytes(), tc.after)
		}
	}
}

func TestFailedEditsSayWhy(t *testing.T) {
	const code = "func a() {\n\tif ready {\n\t\treturn compute(1, 2)\n\t}\n}\n\nfunc b() {\n\tlog(\"caf\xE9\")\n}\n"
	for _, tc := range []struct {
		edits edits
		want  string
	}{
		{edits{{Old: "func"}}, "edit 1: old_text matches 2 times, at lines 1, 7;"},
		{edits{{Old: "\n", New: "\n\n", All: true}, {Old: "func"}}, "edit 2: old_text matches 2 times, at lines 1, 7;"},
		{edits{{Old: " ", New: "   ", All: true}, {Old: "  "}}, "edit 2: old_text was not found"},
		{edits{{Old: "ready", New: "log"}, {Old: "log"}}, "edit 2: after the other edits, old_text matches 2 times"},
		{edits{{Old: "  if ready {\n    return compute(1, 2)\n"}}, "differs only in whitespace, from line 2:\n\tif ready {\n\t\treturn compute(1, 2)"},
		{edits{{Old: "return compute(1, 3)"}}, "nearest match, from line 3:\n\t\treturn compute(1, 2)"},
		{edits{{Old: "return compute(0)", New: "return compute(1, 2)"}}, "new_text is already at line 3"},
		{edits{{Old: "something quite different"}}, "nor anything like it"},
		{edits{{Old: "café", New: "日本"}}, "cannot hold '日' (U+65E5)"},
		{edits{{StartLine: 9, EndLine: 10}}, "the file ends at line 9"},
		{edits{{StartLine: 5, EndLine: 2}}, "end_line 2 is before start_line 5"},
		{edits{{StartLine: 0, EndLine: 2}}, "counts from 1"},
		{edits{{StartLine: 3, EndLine: 4}, {StartLine: 1, EndLine: 3}}, "edit 1: its lines overlap those of edit 2"},
		{edits{{Old: "\t", New: strings.Repeat("x", textfile.MaxSize/4), All: true}}, "over the limit of 64 MiB"},
	} {
		if _, err := parse(t, code).Edit(t.Context(), tc.edits); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("got %v, want %q", err, tc.want)
		}
	}
	for _, tc := range [][3]string{
		{"aaa", "aa", "matches 2 times"},
		{strings.Repeat("a\n", 50), "a", "matches 50 times, at lines 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, …;"},
		{"", "a", "the file is empty"},
		{"un cafe\u0301 noir", "café noir", "other code points"},
	} {
		if _, err := parse(t, tc[0]).Edit(t.Context(), edits{{Old: tc[1]}}); err == nil || !strings.Contains(err.Error(), tc[2]) {
			t.Errorf("got %v, want %q", err, tc[2])
		}
	}
}

func TestLongMismatchIsQuotedFromWhereItDiffers(t *testing.T) {
	var text strings.Builder
	for i := range 200 {
		fmt.Fprintf(&text, "value%d = %d\n", i+1, i*i)
	}
	_, old, _ := strings.Cut(text.String(), "value50 = 2401\n")
	old = strings.Replace(old[:1500], "value101 = 10000", "value101 = 7", 1)
	_, err := parse(t, text.String()).Edit(t.Context(), edits{{Old: old}})
	if err == nil || !strings.Contains(err.Error(), "from line 99:\n") || !strings.Contains(err.Error(), "value101 = 10000") || len(err.Error()) > 400 {
		t.Errorf("got %v", err)
	}
}

// The expected bytes come from editing a list of lines and saving that anew.
func TestRandomEditsChangeOnlyTheBytesAskedFor(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 10))
	for range 3000 {
		s := styles()[rng.IntN(len(styles()))]
		endings := [][]string{{"\n"}, {"\r\n"}, {"\n", "\r\n"}}[rng.IntN(3)]
		lines := make([]string, 3+rng.IntN(8))
		for i := range lines {
			lines[i] = fmt.Sprintf("<%d é %s>%s", i, s.word(rng), endings[rng.IntN(len(endings))])
		}
		finish := func(text string) string { return text }
		if rng.IntN(2) == 0 {
			finish = func(text string) string { return strings.TrimRight(text, "\r\n") }
		}
		before := s.save(t, finish(strings.Join(lines, "")))

		// One edit spans some lines, changes a few, and repeats the rest.
		first := rng.IntN(len(lines))
		end := first + 1 + rng.IntN(len(lines)-first)
		old := toLF(strings.Join(lines[first:end], ""))
		for i := first; i < end; i++ {
			switch body := strings.TrimRight(lines[i], "\r\n"); rng.IntN(4) {
			case 0:
				lines[i] = strings.Replace(lines[i], " é ", s.word(rng), 1)
			case 1:
				if len(endings) == 1 {
					lines[i] += "+" + s.word(rng) + lines[i][len(body):]
				}
			}
		}
		e := textfile.Edit{StartLine: first + 1, EndLine: end, New: toLF(strings.Join(lines[first:end], ""))}
		if rng.IntN(2) == 0 {
			e = textfile.Edit{Old: strings.TrimSuffix(old, "\n"), New: strings.TrimSuffix(e.New, "\n")}
		}

		got, err := parse(t, before).Edit(t.Context(), edits{e})
		if err != nil {
			t.Fatalf("%+v in %q: %v", e, before, err)
		}
		want := finish(strings.Join(lines, ""))
		if !bytes.Equal(got.Bytes(), s.save(t, want)) || got.Text() != toLF(want) {
			t.Fatalf("%+v in %q\n got %q\nwant %q", e, before, got.Bytes(), s.save(t, want))
		}
	}
}

func TestOverwriteKeepsTheFormat(t *testing.T) {
	for _, tc := range [][3]string{
		{"\uFEFFa\r\n", "x\ny", "\uFEFFx\r\ny"},
		{"\uFEFFa", "\uFEFFx", "\uFEFFx"},
		{"a\n", "x\r\ny\n", "x\r\ny\n"},
		{"\xFF\xFEa\x00", "é\r\n", "\xFF\xFE\xE9\x00\r\x00\n\x00"},
		{"\xE9", "ü", "\xFC"},
	} {
		if got, err := parse(t, tc[0]).Overwrite(tc[1]); err != nil || string(got.Bytes()) != tc[2] {
			t.Errorf("%q over %q: got %+v, %v, want %q", tc[1], tc[0], got, err, tc[2])
		}
	}
}

func FuzzSpliceTouchesNothingElse(f *testing.F) {
	f.Add([]byte("\uFEFFa\r\nb\nc"), "a\nb", "é\n\nb")
	f.Add([]byte("a\r\nb\n\xE9c"), "b\né", "x\ny")
	f.Add([]byte("\xFE\xFF\xD8\x00\x00a\x00\r\x00\n\x00"), "a\n", "")
	f.Fuzz(func(t *testing.T, raw []byte, old, replacement string) {
		old, replacement = toLF(strings.ToValidUTF8(old, "")), strings.ToValidUTF8(replacement, "")
		file, err := textfile.Parse(raw)
		if err != nil || !strings.Contains(file.Text(), old) || strings.Contains(old, "\r") {
			return
		}
		at := strings.Index(file.Text(), old)
		same, err := file.Splice(textfile.Change{Start: at, End: at + len(old), New: old})
		if err != nil || !bytes.Equal(same.Bytes(), raw) {
			t.Fatalf("replacing %q with itself gave %+v, %v", old, same, err)
		}
		got, err := file.Splice(textfile.Change{Start: at, End: at + len(old), New: replacement})
		if _, refused := errors.AsType[*textfile.EncodeError](err); refused {
			return
		}
		if err != nil {
			t.Fatal(err)
		}
		// A CR, stray bytes or half a surrogate pair may join with new neighbours.
		want := strings.Replace(file.Text(), old, replacement, 1)
		regular := (file.Format.Encoding.Wide() || utf8.Valid(raw)) && !strings.ContainsAny(file.Text()+replacement, "\r\uFFFD")
		if regular && got.Text() != want {
			t.Fatalf("got %q, want %q", got.Text(), want)
		}
	})
}
