package numfmt

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// plain is the General format, with the 15 digits that spreadsheets keep.
func plain(v float64) string { return strconv.FormatFloat(v, 'G', 15, 64) }

// round rounds half up in decimal, as spreadsheets do: 1.005 gives 1.01. A whole part of 0 is empty.
func round(v float64, places int) (whole, fraction string) {
	text := plain(v)
	if whole, fraction, _ = strings.Cut(text, "."); len(fraction) > places || strings.Contains(text, "E") {
		if r, ok := new(big.Rat).SetString(text); ok {
			whole, fraction, _ = strings.Cut(r.FloatString(places), ".")
		}
	}
	return strings.TrimLeft(whole, "0"), fraction
}

// number shows v, which is not negative.
func (s section) number(v float64) string {
	if !s.has(digit) || s.has(general) {
		var b strings.Builder
		for _, t := range s.tokens {
			if t.kind == general {
				t.text = plain(v)
			}
			b.WriteString(t.text)
		}
		return b.String()
	}
	var tokens []token
	grouped := false
	for i, t := range s.tokens {
		switch {
		case t.kind == percent:
			v *= 100
		case t.kind != comma, index(tokens, digit) < 0:
		case i+1 < len(s.tokens) && s.tokens[i+1].kind == digit:
			grouped = true
			continue
		case tokens[len(tokens)-1].kind == digit:
			v /= 1000
			continue
		}
		tokens = append(tokens, t)
	}
	if i := index(tokens, exponent); i >= 0 {
		return scientific(v, tokens[:i], tokens[i].text, tokens[i+1:])
	}
	if i := index(tokens, slash); i > 0 && tokens[i-1].kind == digit && i+1 < len(tokens) {
		return fraction(v, tokens[:i], tokens[i+1:], grouped)
	}
	return decimal(v, tokens, grouped)
}

func splitAtPoint(tokens []token) (before, after []token) {
	if i := index(tokens, point); i >= 0 {
		return tokens[:i], tokens[i:]
	}
	return tokens, nil
}

func places(tokens []token) (n int) {
	for _, t := range tokens {
		if t.kind == digit {
			n++
		}
	}
	return n
}

func decimal(v float64, tokens []token, grouped bool) string {
	before, after := splitAtPoint(tokens)
	whole, digits := round(v, places(after))
	digits = strings.TrimRight(digits, "0")
	var b strings.Builder
	b.WriteString(integer(whole, before, grouped))
	for _, t := range after {
		switch {
		case t.kind == digit && digits != "":
			b.WriteByte(digits[0])
			digits = digits[1:]
		case t.kind != digit, t.text == "0":
			b.WriteString(t.text)
		}
	}
	return b.String()
}

// integer fills placeholders from the right. The first takes all the digits that are left.
func integer(digits string, tokens []token, grouped bool) string {
	first := index(tokens, digit)
	if first < 0 {
		first, tokens = len(tokens), append(slices.Clip(tokens), token{digit, "#"})
	}
	var pieces []string
	count := 0
	put := func(d string) {
		if grouped && count > 0 && count%3 == 0 {
			d += ","
		}
		pieces, count = append(pieces, d), count+1
	}
	for i, t := range slices.Backward(tokens) {
		switch {
		case t.kind != digit:
			pieces = append(pieces, t.text)
		case digits == "" && t.text == "0":
			put("0")
		default:
			for more := true; more && digits != ""; more = i == first {
				put(digits[len(digits)-1:])
				digits = digits[:len(digits)-1]
			}
		}
	}
	slices.Reverse(pieces)
	return strings.Join(pieces, "")
}

func scientific(v float64, mantissa []token, e string, power []token) string {
	before, after := splitAtPoint(mantissa)
	step, n := max(places(before), 1), 0
	if v > 0 {
		n = int(math.Floor(math.Log10(v)/float64(step))) * step
		if whole, _ := round(v/math.Pow10(n), places(after)); len(whole) > step {
			n += step
		}
	}
	sign := strings.TrimSuffix(e[1:], "-")
	if n < 0 {
		sign = "-"
	}
	return decimal(v/math.Pow10(n), mantissa, false) + e[:1] + sign + integer(strconv.Itoa(max(n, -n)), power, false)
}

func fraction(v float64, above, below []token, grouped bool) string {
	for len(above) > 0 && above[len(above)-1].kind == digit {
		above = above[:len(above)-1]
	}
	var pattern, suffix string
	for _, t := range below {
		if suffix == "" && strings.Trim(t.text, "0123456789#?") == "" {
			pattern += t.text
		} else {
			suffix += t.text
		}
	}
	miss := func(d int) float64 { return math.Abs(v - math.Round(v*float64(d))/float64(d)) }
	denominator, _ := strconv.Atoi(pattern)
	if denominator == 0 {
		denominator = 1
		for d, end := 2, int(math.Pow10(min(len(pattern), 4))); d < end; d++ {
			if miss(d) < miss(denominator)-1e-12 {
				denominator = d
			}
		}
	}
	numerator, whole := math.Round(v*float64(denominator)), ""
	if places(above) > 0 {
		whole, _ = round(math.Floor(numerator/float64(denominator)), 0)
		if numerator = math.Mod(numerator, float64(denominator)); numerator == 0 {
			return integer(max(whole, "0"), above, grouped) + suffix
		}
	}
	return fmt.Sprintf("%s%.0f/%d%s", integer(whole, above, grouped), numerator, denominator, suffix)
}
