package document

import (
	"context"
	"math"
	"strings"

	"github.com/ledongthuc/pdf"
)

// A matrix is PDF's transformation [a b c d e f].
type matrix [6]float64

func translation(x, y float64) matrix { return matrix{1, 0, 0, 1, x, y} }

func matrixOf(at func(i int) float64) matrix { return matrix{at(0), at(1), at(2), at(3), at(4), at(5)} }

func (m matrix) then(n matrix) matrix {
	return matrix{
		m[0]*n[0] + m[1]*n[2], m[0]*n[1] + m[1]*n[3],
		m[2]*n[0] + m[3]*n[2], m[2]*n[1] + m[3]*n[3],
		m[4]*n[0] + m[5]*n[2] + n[4], m[4]*n[1] + m[5]*n[3] + n[5],
	}
}

// A typesetter follows a page's drawing commands and collects its text, in the
// order drawn. Many PDFs hold no spaces or line breaks, so it recovers them from
// where each glyph lands. The library's own extraction loses them.
type typesetter struct {
	ctx   context.Context
	fonts map[string]*font // by their dictionaries, for all pages
	text  []byte

	graphics
	pen, lineStart matrix
	endX, endY     float64 // of the last glyph, on the page
}

// graphics is the state that a page can save and restore.
type graphics struct {
	transform                                  matrix
	font                                       *font
	size, stretch, leading, letterGap, wordGap float64
}

func (t *typesetter) page(p pdfPage) {
	t.graphics = graphics{transform: translation(0, 0), stretch: 1}
	t.draw(p.contents, p.resources, 0)
}

func (t *typesetter) draw(contents, resources pdf.Value, depth int) {
	const maxForms = 12
	var saved []graphics
	fonts := map[string]*font{}
	interpret(t.ctx, contents, func(op string, args []pdf.Value) {
		args = append(args, make([]pdf.Value, max(6-len(args), 0))...) // a missing operand is 0
		switch op {
		case "q":
			saved = append(saved[max(len(saved)-maxDepth, 0):], t.graphics)
		case "Q":
			if last := len(saved) - 1; last >= 0 {
				t.graphics, saved = saved[last], saved[:last]
			}
		case "Tf":
			name := args[0].Name()
			if fonts[name] == nil {
				fonts[name] = t.load(resources.Key("Font").Key(name))
			}
			t.font, t.size = fonts[name], args[1].Float64()
		case "Do":
			if form := resources.Key("XObject").Key(args[0].Name()); form.Key("Subtype").Name() == "Form" && depth < maxForms {
				t.form(form, resources, depth+1)
			}
		default:
			t.operate(op, args)
		}
	})
}

func (t *typesetter) form(form, resources pdf.Value, depth int) {
	before := t.graphics
	if m := form.Key("Matrix"); m.Len() == 6 {
		t.transform = matrixOf(func(i int) float64 { return m.Index(i).Float64() }).then(t.transform)
	}
	if own := form.Key("Resources"); !own.IsNull() {
		resources = own
	}
	t.draw(form, resources, depth)
	t.graphics = before
}

func (t *typesetter) load(v pdf.Value) *font {
	const maxFonts = 200
	key := v.String()
	if t.fonts[key] == nil {
		if len(t.fonts) == maxFonts {
			clear(t.fonts)
		}
		t.fonts[key] = loadFont(v)
	}
	return t.fonts[key]
}

func (t *typesetter) operate(op string, args []pdf.Value) {
	number := func(i int) float64 { return args[i].Float64() }
	switch op {
	case "cm":
		t.transform = matrixOf(number).then(t.transform)
	case "BT":
		t.lineStart = translation(0, 0)
		t.newLine(0, 0)
	case "Tm":
		t.lineStart = matrixOf(number)
		t.newLine(0, 0)
	case "TD":
		t.leading = -number(1)
		t.newLine(number(0), number(1))
	case "Td":
		t.newLine(number(0), number(1))
	case "T*":
		t.newLine(0, -t.leading)
	case "TL":
		t.leading = number(0)
	case "Tc":
		t.letterGap = number(0)
	case "Tw":
		t.wordGap = number(0)
	case "Tz":
		t.stretch = number(0) / 100
	case `"`:
		t.wordGap, t.letterGap = number(0), number(1)
		t.operate("'", args[2:])
	case "'":
		t.newLine(0, -t.leading)
		t.show(args[0].RawString())
	case "Tj":
		t.show(args[0].RawString())
	case "TJ":
		for i := range args[0].Len() {
			item := args[0].Index(i)
			t.show(item.RawString())
			t.advance(-item.Float64() / 1000 * t.size)
		}
	}
}

func (t *typesetter) newLine(x, y float64) {
	t.lineStart = translation(x, y).then(t.lineStart)
	t.pen = t.lineStart
}

func (t *typesetter) advance(by float64) { t.pen = translation(by*t.stretch, 0).then(t.pen) }

func (t *typesetter) show(codes string) {
	for f := t.font; f != nil && len(codes) >= f.codeSize; codes = codes[f.codeSize:] {
		if len(t.text) > maxText {
			panic("it holds too much text")
		}
		code := codes[:f.codeSize]
		text, width := f.glyph(code)
		t.separate()
		if strings.TrimSpace(text) != "" {
			t.text = append(t.text, text...)
		} else if text != "" {
			t.gap(' ')
		}
		t.advance(width * t.size)
		end := t.pen.then(t.transform)
		t.endX, t.endY = end[4], end[5]
		if t.advance(t.letterGap); code == " " {
			t.advance(t.wordGap)
		}
	}
}

// Gaps, as multiples of the font's size.
const wordGap, columnGap, lineGap = 0.15, 1.5, 0.6

// separate adds what the distance from the last glyph to the pen stands for.
func (t *typesetter) separate() {
	m := t.pen.then(t.transform)
	dx, dy := m[4]-t.endX, m[5]-t.endY
	// Measured in the text's own direction, since a page can be turned.
	along := (dx*m[0] + dy*m[1]) / (m[0]*m[0] + m[1]*m[1]) / t.size
	across := (dx*m[2] + dy*m[3]) / (m[2]*m[2] + m[3]*m[3]) / t.size
	switch {
	case math.Abs(across) > lineGap:
		t.gap('\n')
	case math.Abs(along) > columnGap:
		t.gap('\t')
	case along > wordGap:
		t.gap(' ')
	}
}

// gap adds white space. Of several in a row, the widest is kept.
func (t *typesetter) gap(c byte) {
	const byWidth = " \t\n"
	if last := len(t.text) - 1; last >= 0 && strings.IndexByte(byWidth, t.text[last]) >= 0 {
		t.text[last] = byWidth[max(strings.IndexByte(byWidth, t.text[last]), strings.IndexByte(byWidth, c))]
	} else {
		t.text = append(t.text, c)
	}
}
