package files

import (
	"archive/zip"
	"fmt"
	"image"
	"image/png"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/tieline/tieline/internal/config"
)

func TestImagesComeInTheOrderAskedUpToTheCap(t *testing.T) {
	r := newRig(t, nil)
	var paths []string
	for i := range maxImages + 1 {
		var b strings.Builder
		r.must(png.Encode(&b, image.NewGray(image.Rect(0, 0, 2400>>i, 2))))
		paths = append(paths, fmt.Sprint(i, ".txt"))
		r.WriteFile(paths[i], b.String())
	}
	got := r.Call("read_files", args{"paths": paths[:3]})
	if len(got.Images) != 3 || !strings.HasPrefix(got.Text, "== 0.txt (PNG image, 2400x2, ") || strings.Count(got.Text, "shown at 1200x1)") != 1 ||
		string(got.Images[2].Data) != r.ReadFile("2.txt") {
		t.Errorf("%d images came with:\n%s", len(got.Images), got.Text)
	}
	if got := r.Call("read_files", args{"paths": paths}); len(got.Images) != maxImages || strings.Count(got.Text, "another read_files gets this one") != 1 {
		t.Errorf("%d images came with:\n%s", len(got.Images), got.Text)
	}
}

func TestDocumentsAreReadLikeTextEvenWhenReadOnly(t *testing.T) {
	var rows, file strings.Builder
	for line := range strings.Lines(numbered(300)) {
		fmt.Fprintf(&rows, `<row><c t="str"><v>%s</v></c></row>`, line)
	}
	r := newRig(t, nil, smallReplies, func(cfg *config.Config) { cfg.ReadOnly = true })
	z := zip.NewWriter(&file)
	for name, content := range (tree{
		"_rels/.rels":         `<Relationship Type="officeDocument" Target="xl/w.xml"/>`,
		"xl/_rels/w.xml.rels": `<R><Relationship Id="a" Target="a.xml"/><Relationship Id="b" Target="b.xml"/></R>`,
		"xl/w.xml":            `<sheets><sheet name="Long" r:id="a"/><sheet name="Rows" r:id="b"/></sheets>`,
		"xl/a.xml":            `<row><c t="str"><v>` + strings.Repeat("x", 2000) + "</v></c></row>",
		"xl/b.xml":            "<sheetData>" + rows.String() + "</sheetData>",
	}) {
		w, err := z.Create(name)
		r.must(err)
		_, err = io.WriteString(w, content)
		r.must(err)
	}
	r.must(z.Close())
	r.WriteFile("f", file.String())

	r.expect("read_files", args{"paths": "f", "part": 2, "tail_lines": 1}, `== f (Excel, sheet 2 "Rows" of 2, lines 300-300 of 300) ==`, "line 300")
	r.expect("read_files", args{"paths": "f", "part": "Rows", "pattern": " 7$"}, `== f (Excel, sheet 2 "Rows" of 2, 1 matching line) ==`, "7:line 7")
	if got := strings.Join(bodies(r.follow("read_files", args{"paths": "f", "part": "Rows"})), "\n"); got+"\n" != numbered(300) {
		t.Errorf("the pages hold:\n%s", got)
	}
	if got := r.OK("read_files", args{"paths": "f", "part": "Long"}); !strings.Contains(got, "with only part and byte_offset=") {
		t.Errorf("a long row gave:\n%s", got)
	}
}

func TestEditRefusesAStaleVersion(t *testing.T) {
	r := newRig(t, tree{"f": "\uFEFFa\r\nb\r\n"})
	version := func(text string) string {
		_, rest, _ := strings.Cut(text, " version=")
		return rest[:8]
	}
	read := func() string { return version(r.OK("read_files", args{"paths": "f", "end_line": 1})) }
	a := edit("f", replace("a", "x"))
	a["version"] = read()

	info, err := os.Stat(r.Path("f"))
	r.must(err)
	r.WriteFile("f", "\uFEFFa\r\nc\r\n")
	r.must(os.Chtimes(r.Path("f"), info.ModTime(), info.ModTime()))
	r.Fails("edit_file", a, "f is unchanged", "no longer that version", "read_files")
	r.expectFile("f", "\uFEFFa\r\nc\r\n")

	a["version"] = read()
	if got := r.OK("edit_file", a); got != "edited f (+1 -1 at line 1) version="+read() {
		t.Errorf("got %q", got)
	}
}
