package document

import (
	"fmt"
	"strings"
	"testing"
)

func stream(dictionary, content string) string {
	return fmt.Sprintf("<<%s /Length %d>>\nstream\n%s\nendstream", dictionary, len(content), content)
}

// pdfOf returns a PDF with a page for each content, a simple font F, a composite font C, a mathematical font M and a form X.
func pdfOf(contents ...string) string {
	objects := []string{
		"<</Type/Catalog /Pages 2 0 R>>",
		"",
		"<</Subtype/Type1 /BaseFont/Courier /Encoding/WinAnsiEncoding>>",
		"<</Subtype/Type0 /Encoding/Identity-H /ToUnicode 5 0 R /DescendantFonts [<</W [1 [500 500] 3 5 500]>>]>>",
		stream("", "1 beginbfchar <0001> <FB01> endbfchar 2 beginbfrange <0002> <0003> [<006E> <0065>] <0004> <0005> <0416> endbfrange"),
		stream("/Subtype/Form", "BT /F 10 Tf 0 50 Td (form) Tj ET"),
		"<</Subtype/Type1 /FontDescriptor <</FontFile 8 0 R>> >>",
		stream("", "dup 58 /period put"),
	}
	var kids strings.Builder
	for _, content := range contents {
		fmt.Fprintf(&kids, "%d 0 R ", len(objects)+1)
		objects = append(objects, fmt.Sprintf("<</Type/Page /Contents %d 0 R>>", len(objects)+2), stream("", content))
	}
	objects[1] = "<</Type/Pages /Kids [" + kids.String() + "] /Resources <</Font <</F 3 0 R /C 4 0 R /M 7 0 R>> /XObject <</X 6 0 R>> >> >>"
	var body, index strings.Builder
	body.WriteString("%PDF-2.0\n")
	for i, object := range objects {
		fmt.Fprintf(&index, "%010d 00000 n \n", body.Len())
		fmt.Fprintf(&body, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Sprintf("%sxref\n1 %d\n%strailer\n<</Size %d /Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n\x00\x00",
		&body, len(objects), &index, len(objects)+1, body.Len())
}

func TestPDFGetsItsSpacesFromWhereGlyphsLand(t *testing.T) {
	file := pdfOf(
		`BT /F 10 Tf 0 700 Td [(ker) 30 (ned) -300 (caf\351)] TJ 200 0 Td (cell) Tj -200 -12 Td (next) Tj 24 0 Td (line) Tj ET /X Do`,
		"0 1 -1 0 0 0 cm BT /C 10 Tf <000100020003> Tj 18 0 Td <00040005> Tj /M 10 Tf ( 3:14) Tj ET",
		"")
	expect(t, file, "", "PDF, 3 pages", "# Page 1", "kerned café\tcell", "nextline", "form", "# Page 2", "fine ЖЗ 3.14", "# Page 3", "[no text on this page]")
	expect(t, file, "2", "PDF, page 2 of 3", "# Page 2", "fine ЖЗ 3.14")
	expectError(t, file, "3", "no text (page 3 of 3); it may be a scan")
	expectError(t, file, "2-1", "not among its 3 pages")
}

func TestUnreadablePDFsNameTheCause(t *testing.T) {
	file := pdfOf("BT /F 10 Tf (text) Tj ET")
	for want, file := range map[string]string{
		"damaged":          file[:len(file)/2],
		"is a ring":        strings.Replace(file, "[9 0 R", "[2 0 R", 1),
		"too many objects": strings.Replace(file, "xref\n1 ", "xref\n4000000000 ", 1),
		"encrypted":        strings.Replace(file, "/Root", "/Encrypt <</Filter/Standard /V 5>> /Root", 1),
		"limit of 16 MiB":  pdfOf(strings.Repeat(" ", maxStream)),
		"form a ring":      strings.Replace(file, "/Root", fmt.Sprintf("/Prev %d /Root", strings.Index(file, "xref")), 1),
	} {
		expectError(t, file, "", want)
	}
}

func TestAPDFThatExhaustsItsParserDoesNotEndThisProcess(t *testing.T) {
	// The parser allocates a row of this many bytes. The file keeps its length, and so its offsets.
	const filter = "/Filter/FlateDecode/DecodeParms<</Predictor 12/Columns 70000000000000>>"
	before := stream("", strings.Repeat(" ", len(filter))+"x\x9c"+strings.Repeat(" ", 10))
	after := stream(filter, "x\x9c"+strings.Repeat(" ", 10))
	file := pdfOf(strings.Repeat(" ", 4096), strings.Repeat(" ", len(filter))+"x\x9c"+strings.Repeat(" ", 10), strings.Repeat(" ", 8192))
	expectError(t, strings.Replace(file, before, after, 1), "", "more memory")
}
