package document

import (
	"encoding/hex"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/ledongthuc/pdf"
	"golang.org/x/text/unicode/norm"
)

const (
	maxCode = 0xFFFF
	// maxAssigned bounds the work of a font's tables, whose ranges can overlap.
	maxAssigned = 4 * maxCode
)

// A font knows the text and the width of each code.
type font struct {
	codeSize int
	text     map[int]string
	encoding pdf.TextEncoding // for the codes that text lacks, or nil
	widths   map[int]float64
	fallback float64 // the width of the other codes
	unit     float64 // of the widths, in the font's size
	assigned int
}

func loadFont(v pdf.Value) *font {
	f := &font{codeSize: 1, text: map[int]string{}, widths: map[int]float64{}, unit: 0.001}
	if v.Key("Subtype").Name() == "Type0" {
		f.codeSize = 2
		f.readCompositeWidths(v.Key("DescendantFonts").Index(0))
	} else {
		f.readSimpleWidths(v)
	}
	table := v.Key("ToUnicode")
	if table.Kind() == pdf.Stream {
		f.readUnicodeTable(table)
	} else if program := v.Key("FontDescriptor").Key("FontFile"); program.Kind() == pdf.Stream && v.Key("Encoding").IsNull() {
		f.readOwnEncoding(program)
	}
	if encoding := v.Key("Encoding"); f.codeSize == 1 && (table.Kind() != pdf.Stream || len(f.text) == 0 || !encoding.IsNull()) || encoding.Name() == "UniGB-UCS2-H" {
		f.encoding = (&pdf.Font{V: v}).Encoder()
	}
	return f
}

// glyph returns a code's text, which is U+FFFD if the font does not say, and its width.
func (f *font) glyph(raw string) (text string, width float64) {
	code := bigEndian(raw)
	text, known := f.text[code]
	if !known {
		if text = "\uFFFD"; f.encoding != nil {
			text = f.encoding.Decode(raw)
		}
		f.text[code] = text
	}
	if width, known = f.widths[code]; !known {
		width = f.fallback
	}
	if text >= "ﬀ" && text <= "ﬆ" { // a search for "fi" should find the ligature
		text = norm.NFKC.String(text)
	}
	return text, width * f.unit
}

func bigEndian(raw string) (n int) {
	for i := range min(len(raw), 3) {
		n = n<<8 | int(raw[i])
	}
	return n
}

// eachCode calls do for a range of codes, with their offsets in it.
func (f *font) eachCode(first, last int, do func(code, i int)) {
	for code := max(first, 0); code <= min(last, maxCode) && f.assigned < maxAssigned; code++ {
		do(code, code-first)
		f.assigned++
	}
}

func (f *font) readWidths(first int, widths pdf.Value) {
	f.eachCode(first, first+widths.Len()-1, func(code, i int) { f.widths[code] = widths.Index(i).Float64() })
}

func (f *font) readSimpleWidths(v pdf.Value) {
	f.readWidths(int(v.Key("FirstChar").Int64()), v.Key("Widths"))
	if m := v.Key("FontMatrix"); m.Len() == 6 {
		f.unit = m.Index(0).Float64()
	}
	// The standard fonts need not list their widths. These are their averages.
	if f.fallback = 500; strings.Contains(v.Key("BaseFont").Name(), "Courier") {
		f.fallback = 600
	}
}

// readCompositeWidths reads entries of the forms "first [widths]" and "first last width".
func (f *font) readCompositeWidths(v pdf.Value) {
	if f.fallback = 1000; !v.Key("DW").IsNull() {
		f.fallback = v.Key("DW").Float64()
	}
	for w, i := v.Key("W"), 0; i+1 < w.Len(); i += 2 {
		first, next := int(w.Index(i).Int64()), w.Index(i+1)
		if next.Kind() == pdf.Array {
			f.readWidths(first, next)
			continue
		}
		width := w.Index(i + 2).Float64()
		f.eachCode(first, int(next.Int64()), func(code, _ int) { f.widths[code] = width })
		i++
	}
}

// readUnicodeTable reads a ToUnicode CMap. The library ignores it wherever a font also has an encoding.
func (f *font) readUnicodeTable(table pdf.Value) {
	const maxTable = 2 << 20
	data, _ := io.ReadAll(io.LimitReader(table.Reader(), maxTable)) // what was read is still of use
	var args []string
	var inList bool
	for _, token := range regexp.MustCompile(`<[[:xdigit:]\s]*>|[\[\]]|(begin|end)bf(char|range)`).FindAllString(string(data), -1) {
		switch {
		case token == "endbfchar":
			for ; len(args) >= 2; args = args[2:] {
				f.text[bigEndian(args[0])] = fromUTF16(args[1], 0)
			}
		case token == "endbfrange":
			for ; len(args) >= 3; args = args[3:] {
				f.eachCode(bigEndian(args[0]), bigEndian(args[1]), func(code, i int) { f.text[code] = fromUTF16(args[2], i) })
			}
		case token == "[" && len(args) >= 2:
			// The list's range is replaced with one for each of its items.
			inList, args[len(args)-1] = true, args[len(args)-2]
		case token == "]" && inList:
			inList, args = false, args[:len(args)-2]
		case token[0] == '<':
			raw, _ := hex.DecodeString(strings.Join(strings.Fields(token[1:len(token)-1]), ""))
			if args = append(args, string(raw)); inList {
				code := bigEndian(args[len(args)-2]) + 1
				next := string([]byte{byte(code >> 8), byte(code)})
				args = append(args, next, next)
			}
		default:
			inList, args = false, nil
		}
	}
}

// readOwnEncoding reads where a Type 1 font keeps its signs. TeX's keep them in
// odd places, so that 3.14 would otherwise read as 3:14.
func (f *font) readOwnEncoding(program pdf.Value) {
	signs := map[string]string{
		"period": ".", "comma": ",", "slash": "/", "less": "<", "greater": ">", "bar": "|", "backslash": `\`,
		"braceleft": "{", "braceright": "}", "quotedblleft": "“", "quotedblright": "”", "endash": "–", "emdash": "—",
		"minus": "−", "plusminus": "±", "multiply": "×", "periodcentered": "·", "bullet": "•", "lessequal": "≤", "greaterequal": "≥",
		"ff": "ff", "fi": "fi", "fl": "fl", "ffi": "ffi", "ffl": "ffl",
	}
	head, _ := io.ReadAll(io.LimitReader(program.Reader(), 16<<10)) // what was read is still of use
	for _, m := range regexp.MustCompile(`dup (\d+) ?/(\w+) put`).FindAllStringSubmatch(string(head), -1) {
		if code, err := strconv.Atoi(m[1]); err == nil && signs[m[2]] != "" {
			f.text[code] = signs[m[2]]
		}
	}
}

// fromUTF16 decodes a glyph's text, with its last unit raised by offset.
func fromUTF16(raw string, offset int) string {
	const maxUnits = 16
	var units []uint16
	for ; raw != "" && len(units) < maxUnits; raw = raw[min(2, len(raw)):] {
		units = append(units, uint16(bigEndian(raw[:min(2, len(raw))])))
	}
	if len(units) > 0 {
		units[len(units)-1] += uint16(offset)
	}
	return string(utf16.Decode(units))
}
