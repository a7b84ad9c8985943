// Package numfmt shows a spreadsheet's values as its format codes display them,
// with the names and separators of US English.
package numfmt

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxCode is far more than the 255 characters that Excel allows.
const maxCode = 1024

// A Format is a parsed format code. The zero value is General.
type Format struct{ sections []section }

// A section is the part of a code between semicolons.
type section struct {
	tokens   []token
	operator string // of its condition, if it has one
	operand  float64
}

type token struct {
	kind kind
	text string
}

type kind int

const (
	literal kind = iota
	digit        // 0, # or ?
	point
	comma
	percent
	exponent
	slash
	general
	atSign
	datePart // a run of y, m, d, h or s
	elapsed  // the same in brackets
	meridiem
)

// Builtin returns the code that a workbook may refer to by number alone. The
// dates that follow the reader's region are given in ISO order, which no reader can mistake.
func Builtin(id int) string {
	switch {
	case id >= 27 && id <= 31, id == 36, id >= 50 && id <= 58: // East Asian dates
		id = 14
	case id >= 32 && id <= 35: // and times
		id = 21
	}
	return map[int]string{
		1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00",
		5: "$#,##0;($#,##0)", 6: "$#,##0;($#,##0)", 7: "$#,##0.00;($#,##0.00)", 8: "$#,##0.00;($#,##0.00)",
		9: "0%", 10: "0.00%", 11: "0.00E+00", 12: "# ?/?", 13: "# ??/??",
		14: "yyyy-mm-dd", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy",
		18: "h:mm AM/PM", 19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss", 22: "yyyy-mm-dd h:mm",
		37: "#,##0;(#,##0)", 38: "#,##0;(#,##0)", 39: "#,##0.00;(#,##0.00)", 40: "#,##0.00;(#,##0.00)",
		41: "#,##0;(#,##0);-", 42: "$#,##0;$(#,##0);$-", 43: "#,##0.00;(#,##0.00);-", 44: "$#,##0.00;$(#,##0.00);$-",
		45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0", 48: "##0.0E+0", 49: "@",
	}[id]
}

// Parse reads a format code. What it does not know, it takes for literal text.
func Parse(code string) Format {
	if code == "" || len(code) > maxCode {
		return Format{}
	}
	sections := []section{{}}
	for code != "" {
		if code[0] == ';' {
			sections, code = append(sections, section{}), code[1:]
		} else {
			code = sections[len(sections)-1].scan(code)
		}
	}
	return Format{sections}
}

// scan takes one token from the start of code, and returns the rest.
func (s *section) scan(code string) string {
	take := func(k kind, n int) string {
		s.tokens = append(s.tokens, token{k, code[:n]})
		return code[n:]
	}
	starts := func(word string) bool { return len(code) >= len(word) && strings.EqualFold(code[:len(word)], word) }
	c, size := utf8.DecodeRuneInString(code)
	_, next := utf8.DecodeRuneInString(code[size:])
	switch lower := strings.ToLower(string(c)); {
	case c == '"':
		text, rest, _ := strings.Cut(code[1:], `"`)
		s.tokens = append(s.tokens, token{literal, text})
		return rest
	case c == '[':
		inside, rest, _ := strings.Cut(code[1:], "]")
		s.bracket(inside)
		return rest
	case c == '\\':
		code = code[1:]
		return take(literal, next)
	case c == '_', c == '*': // padding
		return code[1+next:]
	case starts("General"):
		return take(general, len("General"))
	case starts("AM/PM"):
		return take(meridiem, len("AM/PM"))
	case starts("A/P"):
		return take(meridiem, len("A/P"))
	case starts("E+"), starts("E-"):
		return take(exponent, 2)
	case strings.ContainsRune("ymdhsYMDHS", c):
		rest := strings.TrimLeft(code, lower+strings.ToUpper(lower))
		s.tokens = append(s.tokens, token{datePart, strings.Repeat(lower, len(code)-len(rest))})
		return rest
	}
	if i := strings.IndexRune("0#?.,%/@", c); i >= 0 {
		return take([]kind{digit, digit, digit, point, comma, percent, slash, atSign}[i], 1)
	}
	return take(literal, size)
}

// bracket reads a currency, an elapsed time or a condition. Colours and locales leave no trace.
func (s *section) bracket(inside string) {
	operand := strings.TrimLeft(inside, "<>=")
	switch lower := strings.ToLower(inside); {
	case inside == "":
	case inside[0] == '$':
		symbol, _, _ := strings.Cut(inside[1:], "-")
		s.tokens = append(s.tokens, token{literal, symbol})
	case strings.Trim(lower, "hms") == "":
		s.tokens = append(s.tokens, token{elapsed, lower})
	case operand != inside:
		if n, err := strconv.ParseFloat(strings.TrimSpace(operand), 64); err == nil {
			s.operator, s.operand = strings.TrimSuffix(inside, operand), n
		}
	}
}

func index(tokens []token, kinds ...kind) int {
	return slices.IndexFunc(tokens, func(t token) bool { return slices.Contains(kinds, t.kind) })
}

func (s section) has(kinds ...kind) bool { return index(s.tokens, kinds...) >= 0 }

func (s section) admits(v float64) bool {
	return s.operator == "" ||
		v < s.operand && strings.Contains(s.operator, "<") ||
		v > s.operand && strings.Contains(s.operator, ">") ||
		v == s.operand && strings.Contains(s.operator, "=")
}

// choose returns the section for v, and whether that leaves the minus sign to be added.
func (f Format) choose(v float64) (s section, signed bool) {
	all := f.sections
	if n := len(all); n > 0 && all[n-1].has(atSign) {
		all = all[:n-1]
	}
	switch {
	case slices.ContainsFunc(all, func(s section) bool { return s.operator != "" }):
		if i := slices.IndexFunc(all, func(s section) bool { return s.admits(v) }); i >= 0 {
			onlyNegative := strings.HasPrefix(all[i].operator, "<") && all[i].operator != "<>" && all[i].operand <= 0
			return all[i], v < 0 && !onlyNegative
		}
	case v < 0 && len(all) > 1:
		return all[1], false
	case v == 0 && len(all) > 2:
		return all[2], false
	case len(all) > 0:
		return all[0], v < 0
	}
	return section{tokens: []token{{kind: general}}}, v < 0
}

// Number shows a number. With date1904, day 0 is 1 January 1904.
func (f Format) Number(v float64, date1904 bool) string {
	if math.IsInf(v, 0) || math.IsNaN(v) {
		return plain(v)
	}
	s, signed := f.choose(v)
	var text string
	if s.has(datePart, elapsed, meridiem) {
		if math.Abs(v) > lastDay || v < 0 && !date1904 && !s.has(elapsed) {
			return plain(v) // where Excel shows ####
		}
		text = s.date(math.Abs(v), date1904)
	} else {
		text = s.number(math.Abs(v))
	}
	if signed && strings.ContainsAny(text, "123456789") {
		text = "-" + text
	}
	return strings.TrimSpace(text)
}

// Text shows a string.
func (f Format) Text(text string) string {
	n := len(f.sections)
	if n == 0 || !f.sections[n-1].has(atSign) {
		return text
	}
	var b strings.Builder
	for _, t := range f.sections[n-1].tokens {
		if t.kind == atSign {
			// Only once, so that a code cannot multiply the size of its cells.
			t.text, text = text, ""
		}
		b.WriteString(t.text)
	}
	return b.String()
}
