package patch

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tieline/tieline/internal/testenv"
	"github.com/tieline/tieline/internal/textfile"
)

func envelope(hunks string) string {
	return "*** Begin Patch\n*** Update File: f\n" + hunks + "*** End Patch\n"
}

func unified(hunks string) string { return "--- a/f\n+++ b/f\n" + hunks }

func apply(t *testing.T, before, input string) (string, error) {
	files, err := Parse(input)
	if err != nil {
		return "", err
	}
	f, err := textfile.Parse([]byte(before))
	if err != nil {
		return "", err
	}
	if f, _, err = Apply(t.Context(), f, files[0].Hunks); err != nil {
		return "", err
	}
	return string(f.Bytes()), nil
}

const twins = "func a() {\n\tx\n}\nfunc b() {\n\tx\n}\nfunc c() {\n\tx\n}\n"

func TestHunksLandWhereTheyAreMeant(t *testing.T) {
	second := strings.Replace(twins, "b() {\n\tx", "b() {\n\ty", 1)
	for name, c := range map[string]struct{ before, patch, want string }{
		"no header":             {"a\nb\n", envelope(" a\n-b\n+c\n"), "a\nc\n"},
		"wrong numbers":         {"a\nb\nc\n", unified("@@ -40,9 +7,1 @@\n b\n-c\n+d\n"), "a\nb\nd\n"},
		"counts too small":      {"a\nb\n", unified("@@ -1 +1 @@\n-a\n+c\n-b\n+d\n"), "c\nd\n"},
		"number settles":        {twins, unified("@@ -5 +5 @@\n-\tx\n+\ty\n"), second},
		"anchor settles":        {twins, envelope("@@ func b() {\n-\tx\n+\ty\n"), second},
		"start of an anchor":    {twins, envelope("@@ func b\n-\tx\n+\ty\n"), second},
		"anchor in the context": {twins, envelope("@@ func b() {\n func b() {\n-\tx\n+\ty\n"), second},
		"nested anchors":        {"A\nf\nx\nB\nf\nx\n", envelope("@@ B\n@@ f\n-x\n+y\n"), "A\nf\nx\nB\nf\ny\n"},
		"end settles":           {"x\nx\n", envelope("-x\n+y\n*** End of File\n"), "x\ny\n"},
		"order settles":         {"x\na\nx\n", envelope("-a\n+b\n@@\n-x\n+y\n"), "x\nb\ny\n"},
		"out of order":          {"a\nb\nc\n", envelope("-c\n+C\n@@\n-a\n+A\n"), "A\nb\nC\n"},
		"shared context":        {"a\nb\nc\n", envelope("-a\n+A\n b\n@@\n b\n-c\n+C\n"), "A\nb\nC\n"},
		"exact before loose":    {" x\nx\n", envelope("-x\n+y\n"), " x\ny\n"},
		"loose context stays":   {"\ta  \nb\n", envelope(" a\n-b\n+c\n"), "\ta  \nc\n"},
		"punctuation":           {"“a” – b\nc\n", envelope(" \"a\" - b\n-c\n"), "“a” – b\n"},
		"bare empty context":    {"a\n\nb\n", envelope(" a\n\n-b\n+c\n\n"), "a\n\nc\n"},
		"phantom last line":     {"a\n", envelope("-a\n+b\n \n"), "b\n"},
		"append":                {"a\n", envelope("@@\n+b\n"), "a\nb\n"},
		"insert below anchor":   {"a\nc\n", envelope("@@ a\n+b\n"), "a\nb\nc\n"},
		"insert by number":      {"a\nc\n", unified("@@ -1,0 +2 @@\n+b\n"), "a\nb\nc\n"},
		"unfinished, append":    {"a", envelope(" a\n+b\n"), "a\nb"},
		"unfinished, remove":    {"a\nb", envelope("-b\n"), "a"},
		"gains a line break":    {"a", unified("@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+a\n"), "a\n"},
		"loses a line break":    {"a\n", unified("@@ -1 +1 @@\n-a\n+a\n\\ No newline at end of file\n"), "a"},
		"BOM and CRLF":          {"\uFEFFa\r\nb", envelope("-a\n+c\n+d\n b\n"), "\uFEFFc\r\nd\r\nb"},
		"mixed endings":         {"a\r\nb\nc\r\n", envelope(" a\n-b\n+B\n c\n"), "a\r\nB\nc\r\n"},
		"endings spelled out":   {"a\nb\r\nc\n", unified("@@\n-a\n-b\r\n+a\r\n+b\n c\n"), "a\r\nb\nc\n"},
		"BOM spelled out":       {"\uFEFFa\n", unified("@@\n-\uFEFFa\n+a\n"), "a\n"},
		"only a BOM":            {"\uFEFF", unified("@@\n-\uFEFF\n\\ No newline\n+\uFEFFa\n"), "\uFEFFa\n"},
		"gap of spaces":         {"a\nb\n", unified("@@\n-a\n+c\n   \n \n"), "c\nb\n"},
		"legacy encoding":       {"caf\xe9\nb\n", envelope(" café\n-b\n+é\n"), "caf\xe9\n\xe9\n"},
		"UTF-16":                {"\xff\xfea\x00\n\x00", envelope("-a\n+b\n"), "\xff\xfeb\x00\n\x00"},
		"patch in CRLF":         {"a\n", strings.ReplaceAll(envelope("-a\n+b\n"), "\n", "\r\n"), "b\n"},
		"heredoc":               {"a\n", "apply_patch <<'EOF'\n" + envelope("-a\n+b\n") + "EOF\n", "b\n"},
		"fence and prose":       {"a\n", "So:\n```diff\n" + unified("@@\n-a\n+b\n") + "```\n- a remark\n", "b\n"},
		"mail":                  {"a\n", "Subject: x\n---\n f | 2\n\n" + unified("@@ -1 +1 @@\n-a\n+b\n-- \n2.39.5\n\n"), "b\n"},
		"lines like names":      {"-- a\n\nc\n", unified("@@ -1 +1 @@\n--- a\n+++ b\n@@ -3 +3 @@\n-c\n+d\n"), "++ b\n\nd\n"},
		"lines like markers":    {"*** End Patch\na\n", envelope(" *** End Patch\n-a\n"), "*** End Patch\n"},
	} {
		if got, err := apply(t, c.before, c.patch); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestWhatIsUnclearIsRefusedWithItsRemedy(t *testing.T) {
	const git = "diff --git a/f b/f\n"
	for _, c := range []struct{ patch, want string }{
		{envelope("-\tx\n"), "hunk 1: it matches at lines 2, 5, 8; add context"},
		{unified("@@ -4 +4 @@\n-\tx\n"), "at lines 2, 5, 8"},
		{envelope("@@ func\n-\tx\n"), "at lines 2, 5, 8"},
		{envelope("@@ }\n+y\n"), "its @@ line matches at lines 3, 6, 9"},
		{envelope("@@ func bb() {\n-\tx\n"), `"@@ func bb() {" was not found`},
		{envelope("-func a() {\n@@\n func b() {\n-\ty\n"), "hunk 2: its lines were not found; this is the nearest match, from line 4:\nfunc b() {\n\tx"},
		{envelope(" func b() {\n-\ty\n+\tx\n"), "its result is already at line 4"},
		{envelope("-func a() {\n*** End of File\n"), "not found at the end of the file"},
		{envelope("-func a() {\n@@\n-func a() {\n"), "hunks 1 and 2 both change line 1"},
		{unified("@@ -20,0 +21 @@\n+y\n"), "the file ends at line 9"},
		{envelope("-func a() {\nx\n"), `line 4 of the patch, "x": each line of a hunk`},
		{unified("@@ -1 +1 @@\n-func a() {\n}\n+y\n"), "outside any hunk"},
		{unified("@@\n+a\n\\ No newline at end of file\n+b\n"), "goes on after"},
		{"*** Begin Patch\r*** End Patch\r", "CR alone"},
		{envelope(""), "has no hunk"},
		{"*** Begin Patch\n*** Update File: f\n-a\n", "cut short"},
		{"*** Begin Patch\n*** Add File: f\n+a\n\n+b\n*** End Patch", "starts with +"},
		{"*** Begin Patch\n*** End Patch", "names no file"},
		{envelope("-a\n") + "*** Delete File: g\n", "comes after"},
		{"*** Delete File: f\n", "has to come first"},
		{"@@\n-a\n+b\n", "not a patch"},
		{"--- one\n+++ two\n@@\n-a\n", "name one file"},
		{git + "index 1..2 100644\nBinary files a/f and b/f differ\n", "binary patches"},
		{git + "index 1..2\nGIT binary patch\n", "binary patches"},
		{git + "new file mode 120000\n", "f: line 2 of the patch, \"new file mode 120000\": patches of symlinks"},
		{git + "index 1..2 160000\n", "submodules"},
		{"diff --git a/f b/g\nsimilarity index 100%\ncopy from f\n", "copies"},
		{"diff --cc f\nindex 1,2..3\n", "merge"},
	} {
		if got, err := apply(t, twins, c.patch); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %q, %v; want %q", c.patch, got, err, c.want)
		}
	}
}

func TestDiffsNameTheirFiles(t *testing.T) {
	const change = "\n@@ -1 +1 @@\n-a\n+b\n"
	for input, want := range map[string]File{
		"--- a/x\n+++ a/x" + change:                                              {Path: "a/x"},
		"--- old/d/x y\t2020-01-01\n+++ new/d/x y\t2020-01-02" + change:          {Path: "d/x y"},
		"--- x.orig\n+++ x" + change:                                             {Path: "x"},
		"--- a/x\n+++ b/y" + change:                                              {Path: "x", MoveTo: "y"},
		"--- /dev/null\n+++ b/x\n@@\n+a\n":                                       {Op: Add, Path: "x"},
		"--- a/x\t2020-01-01\n+++ b/x\t1970-01-01 00:00:00\n@@ -1 +0,0 @@\n-a\n": {Op: Delete, Path: "x"},
		"diff --git b/x b/x\nnew file mode 100644\n":                             {Op: Add, Path: "b/x"},
		`diff --git "i/\303\251" "w/\303\251"` + "\ndeleted file mode 100644\n":  {Op: Delete, Path: "é"},
	} {
		files, err := Parse(input)
		if err != nil || len(files) != 1 || files[0].Op != want.Op || files[0].Path != want.Path || files[0].MoveTo != want.MoveTo {
			t.Errorf("%q: got %+v, %v", input, files, err)
		}
	}
}

func TestOccurrencesAreThoseOfAPlainSearch(t *testing.T) {
	testenv.Seed(t)
	rapid.Check(t, func(t *rapid.T) {
		line := rapid.SampledFrom([]string{"a", "b"})
		lines, want := rapid.SliceOfN(line, 0, 40).Draw(t, "lines"), rapid.SliceOfN(line, 1, 5).Draw(t, "want")
		var plain []int
		for i := range max(len(lines)-len(want)+1, 0) {
			if slices.Equal(lines[i:i+len(want)], want) {
				plain = append(plain, i)
			}
		}
		if got := slices.Collect(occurrences(lines, want, 0)); !slices.Equal(got, plain) {
			t.Fatalf("got %v, want %v", got, plain)
		}
	})
}

// FuzzApply holds any input to a result or a short error.
func FuzzApply(f *testing.F) {
	f.Add(twins, envelope("@@ func b\n@@ x\n-\tx\n+\ty\n*** End of File\n"))
	f.Add("a", "diff --git a/f b/f\nold mode 100644\nnew mode 100755\n"+unified("@@ -1 +1 @@\n-a\n\\ No newline\n+a\n"))
	f.Fuzz(func(t *testing.T, before, input string) {
		if _, err := apply(t, before, strings.ToValidUTF8(input, "")); len(fmt.Sprint(err)) > 4000+len(input) {
			t.Errorf("the error is too long: %v", err)
		}
	})
}
