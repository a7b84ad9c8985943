package document

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type files = map[string]string

// rels lists references, each a type, which is also its id, and a target.
func rels(pairs ...string) string {
	var b strings.Builder
	for i := 0; i < len(pairs); i += 2 {
		fmt.Fprintf(&b, `<Relationship Id=%q Type="http://example.com/%[1]s" Target=%q/>`, pairs[i], pairs[i+1])
	}
	return "<Relationships>" + b.String() + "</Relationships>"
}

func pack(t *testing.T, main string, content files, raw ...*zip.FileHeader) string {
	t.Helper()
	var b strings.Builder
	z := zip.NewWriter(&b)
	add := func(name, text string) {
		w, err := z.Create(name)
		if err == nil {
			_, err = io.WriteString(w, text)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	add("_rels/.rels", rels("officeDocument", main))
	for name, text := range content {
		add(name, text)
	}
	for _, header := range raw {
		if _, err := z.CreateRaw(header); err != nil {
			t.Fatal(err)
		}
	}
	if err := z.Close(); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func read(ctx context.Context, file, part string) (Document, error) {
	f, err := os.CreateTemp("", "document")
	if err != nil {
		return Document{}, err
	}
	defer os.Remove(f.Name())
	defer f.Close()
	if _, err := f.WriteString(file); err != nil {
		return Document{}, err
	}
	return Read(ctx, f, int64(len(file)), part)
}

// expect wants a summary, followed by the lines of the text.
func expect(t *testing.T, file, part string, want ...string) {
	t.Helper()
	doc, err := read(t.Context(), file, part)
	if err != nil {
		t.Fatal(err)
	}
	got := strings.Split(doc.Summary+"\n"+string(bytes.TrimSuffix(doc.Text, []byte("\n"))), "\n")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("part %q (-want +got):\n%s", part, diff)
	}
}

func expectError(t *testing.T, file, part, want string) {
	t.Helper()
	if _, err := read(t.Context(), file, part); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

func TestWordKeepsHeadingsListsAndTables(t *testing.T) {
	p := func(properties, text string) string {
		return "<w:p><w:pPr>" + properties + "</w:pPr><w:r><w:t>" + text + "</w:t></w:r></w:p>"
	}
	item := func(list, level int, text string) string {
		return p(fmt.Sprintf(`<w:numPr><w:ilvl w:val="%d"/><w:numId w:val="%d"/></w:numPr>`, level, list), text)
	}
	file := pack(t, "word/document.xml", files{
		"word/_rels/document.xml.rels": rels("styles", "s.xml", "numbering", "/word/n.xml", "footnotes", "f.xml"),
		"word/s.xml":                   `<styles><style styleId="Titre2"><name val="heading 2"/></style></styles>`,
		"word/f.xml":                   `<footnotes><footnote id="1">` + p("", "Source") + `</footnote></footnotes>`,
		"word/n.xml": `<numbering><abstractNum abstractNumId="0">
			<lvl ilvl="0"><start val="1"/><lvlText val="%1."/></lvl>
			<lvl ilvl="1"><start val="4"/><numFmt val="lowerRoman"/><lvlText val="%1.%2)"/></lvl>
			<lvl ilvl="2"><numFmt val="bullet"/></lvl></abstractNum>
			<num numId="1"><abstractNumId val="0"/></num>
			<num numId="2"><abstractNumId val="0"/><lvlOverride ilvl="0"><startOverride val="1"/></lvlOverride></num></numbering>`,
		"word/document.xml": "<w:document>" + p(`<w:pStyle w:val="Titre2"/><w:tabs><w:tab/></w:tabs>`, "Plan") +
			`<w:p><w:t>a</w:t><w:del><w:t>old</w:t></w:del><w:ins><w:t>b</w:t></w:ins><w:tab/><w:t>c</w:t><w:footnoteReference w:id="1"/></w:p>` +
			item(1, 0, "one") + item(1, 1, "sub") + item(1, 2, "dot") + item(1, 0, "two") + item(2, 0, "anew") +
			`<w:tbl><w:tr><w:tc><w:tcPr><w:gridSpan w:val="2"/></w:tcPr>` + p("", "x|y") + p("", "z") + "</w:tc><w:tc>" + p("", "end") + "</w:tc></w:tr></w:tbl></w:document>",
	})
	expect(t, file, "", "Word", "## Plan", "ab\tc[^1]", "1. one", "  1.iv) sub", "    - dot", "2. two", "1. anew", `| x\|y\nz |  | end |`, "[^1]: Source")
	expectError(t, file, "2", "no fixed pages")
}

func workbookOf(t *testing.T, properties, rows, shared string) string {
	return pack(t, "xl/workbook.xml", files{
		"xl/_rels/workbook.xml.rels": rels("a", "a.xml", "b", "b.xml", "styles", "styles.xml", "sharedStrings", "strings.xml"),
		"xl/workbook.xml":            `<workbook><workbookPr ` + properties + `/><sheets><sheet name="Sales" r:id="a"/><sheet name="2024" state="hidden" r:id="b"/></sheets></workbook>`,
		"xl/styles.xml":              `<s><numFmts><numFmt numFmtId="164" formatCode="0.0%"/></numFmts><cellStyleXfs><xf/></cellStyleXfs><cellXfs><xf/><xf numFmtId="14"/><xf numFmtId="164"/></cellXfs></s>`,
		"xl/strings.xml":             "<sst>" + shared + "</sst>",
		"xl/a.xml":                   "<sheetData>" + rows + "</sheetData>",
		"xl/b.xml":                   `<sheetData><row><c s="1"><v>45292</v></c></row></sheetData>`,
	})
}

func TestSheetsKeepCellsInPlaceAsDisplayed(t *testing.T) {
	file := workbookOf(t, "", `
		<row r="1"><c r="A1" t="s"><v>1</v></c><c r="C1" t="inlineStr"><is><t>two_x000A_lines</t></is></c><c r="D1" s="1"/></row>
		<row r="3"><c r="B3" s="2"><f>1/4</f><v>0.25</v></c><c t="b"><v>1</v></c><c t="e"><v>#N/A</v></c><c><f>A1</f></c></row>`,
		"<si><t>unused</t></si><si><r><t>ri</t></r><r><t>ch</t></r><rPh><t>sound</t></rPh></si>")
	first, third := "rich\t\t"+`two\nlines`, "\t25.0%\tTRUE\t#N/A\t=A1"
	expect(t, file, "", "Excel, 2 sheets", `Sheets: 1 "Sales", 2 "2024" (hidden)`, `# Sheet 1 "Sales"`, first, "", third, `# Sheet 2 "2024" (hidden)`, "2024-01-01")
	expect(t, file, "sales", `Excel, sheet 1 "Sales" of 2`, first, "", third)
	expect(t, file, "2024", `Excel, sheet 2 "2024" (hidden) of 2`, "2024-01-01")
	expect(t, workbookOf(t, `date1904="1"`, "", ""), "2", `Excel, sheet 2 "2024" (hidden) of 2`, "2028-01-02")
	expectError(t, file, "3", `not among its sheets: 1 "Sales", 2`)
}

func TestSlidesComeInPresentationOrder(t *testing.T) {
	shape := func(role, text string) string {
		return `<sp><nvSpPr><nvPr><ph type="` + role + `"/></nvPr></nvSpPr><p><t>` + text + "</t></p></sp>"
	}
	file := pack(t, "ppt/presentation.xml", files{
		"ppt/presentation.xml":            `<p><sldIdLst><sldId id="9" r:id="b"/><sldId id="8" r:id="a"/></sldIdLst></p>`,
		"ppt/_rels/presentation.xml.rels": rels("a", "slides/1.xml", "b", "slides/2.xml"),
		"ppt/slides/1.xml":                "<sld><tbl><tr><tc><p><t>a</t></p></tc><tc/></tr></tbl></sld>",
		"ppt/slides/2.xml":                "<sld>" + shape("title", "Hello") + shape("sldNum", "1") + "</sld>",
		"ppt/slides/_rels/2.xml.rels":     rels("notesSlide", "../notes.xml"),
		"ppt/notes.xml":                   "<notes>" + shape("hdr", "header") + shape("body", "Smile") + "</notes>",
	})
	expect(t, file, "", "PowerPoint, 2 slides", "# Slide 1", "Hello", "Notes: Smile", "# Slide 2", "| a |  |")
	expect(t, file, "2-", "PowerPoint, slide 2 of 2", "# Slide 2", "| a |  |")
	expectError(t, file, "3", "not among its 2 slides")
}

func TestUnreadableFilesNameTheCause(t *testing.T) {
	const main = "word/document.xml"
	word := func(xml string) string { return pack(t, main, files{main: xml}) }
	compound := func(stream string) string {
		return fmt.Sprintf("%s%s\x09%s%s", compoundMagic, make([]byte, 22), make([]byte, 481), strings.Join(strings.Split(stream, ""), "\x00")) + string(make([]byte, 128))
	}
	repeated := strings.Repeat(`<row><c t="s"><v>0</v></c></row>`, 1000)
	for want, file := range map[string]string{
		"damaged (zip":              word("<p/>")[:100],
		"damaged (XML":              word("<p><t>"),
		"is missing":                pack(t, main, nil),
		"too deeply nested":         word(strings.Repeat("<p>", 1000)),
		"over the limit of 128 MiB": pack(t, main, nil, &zip.FileHeader{Name: main, UncompressedSize64: 1 << 40}),
		"over the limit of 16 MiB":  workbookOf(t, "", repeated, "<si><t>"+strings.Repeat("😀", 30_000)+"</t></si>"),
		"encrypted":                 compound("EncryptionInfo"),
		"Word 97-2003 (.doc)":       compound("WordDocument"),
		"saved as .xlsx":            compound("Workbook"),
		"PowerPoint 97-2003":        compound("PowerPoint Document"),
	} {
		expectError(t, file, "", want)
	}
	for _, file := range []string{"", "text", compound("Other"), pack(t, "other.xml", nil)} {
		if _, err := read(t.Context(), file, ""); !errors.Is(err, ErrNotDocument) {
			t.Errorf("%.20q gave %v", file, err)
		}
	}
	late, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	if _, err := read(late, word("<p/>"), ""); err == nil || !strings.Contains(err.Error(), "time ran out") {
		t.Errorf("past the deadline: %v", err)
	}
}
