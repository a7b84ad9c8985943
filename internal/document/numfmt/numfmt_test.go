package numfmt

import (
	"math"
	"testing"
)

func TestNumbersAreShownAsDisplayed(t *testing.T) {
	const accounting = `_("$"* #,##0.00_);_("$"* \(#,##0.00\);_("$"* "-"??_);_(@_)`
	for _, tc := range []struct {
		code  string
		value float64
		want  string
	}{
		{"", 0.30000000000000004, "0.3"},
		{"General", -123456789012, "-123456789012"},
		{"@", 12.5, "12.5"},
		{"0.00", 1.005, "1.01"},
		{"0", 2.5, "3"},
		{"0.0", -0.01, "0.0"},
		{"#.##", 0.5, ".5"},
		{"#,##0.00", -1234567.891, "-1,234,567.89"},
		{`0.0,,"M"`, 1250000, "1.3M"},
		{"0.0%", 0.256, "25.6%"},
		{"000-00-0000", 1234567, "001-23-4567"},
		{`#,##0.00\ [$€-407]`, 1234.5, "1,234.50 €"},
		{accounting, -5, "$(5.00)"},
		{accounting, 0, "$-"},
		{"[<=9999999]###-####;(###) ###-####", 5551234567, "(555) 123-4567"},
		{"0;[Red]-0;", 0, ""},
		{"0.00E+00", 0.00099999, "1.00E-03"},
		{"##0.0E+0", 45292, "45.3E+3"},
		{"# ?/?", 1.75, "1 3/4"},
		{"# ?/?", 0, "0"},
		{"?/8", 1.25, "10/8"},
		{Builtin(14), 45292, "2024-01-01"},
		{Builtin(14), 1, "1900-01-01"},
		{Builtin(14), -1, "-1"},
		{"dddd, mmmm d, yyyy", 45351, "Thursday, February 29, 2024"},
		{"DD.MM.YY hh:mm", 45292.999999999, "02.01.24 00:00"},
		{"h:mm AM/PM", 0.75, "6:00 PM"},
		{"[h]:mm:ss", 1.5, "36:00:00"},
		{"mm:ss.0", 61.5 / 86400, "01:01.5"},
	} {
		if got := Parse(tc.code).Number(tc.value, false); got != tc.want {
			t.Errorf("%v as %s is %q, want %q", tc.value, tc.code, got, tc.want)
		}
	}
	if got := Parse(Builtin(14)).Number(43830, true); got != "2024-01-01" {
		t.Errorf("a 1904 date is %q", got)
	}
	if got := Parse(`0;0;0;"to "@`).Text("Ann"); got != "to Ann" {
		t.Errorf("a text is %q", got)
	}
}

func FuzzAnyCodeShowsAnyNumberBriefly(f *testing.F) {
	for _, code := range []string{`"`, "[", `\`, "_", "0/", "E+", ",0", "[$", "[>x]0;;", "s.0000", "0%%%%"} {
		f.Add(code, math.MaxFloat64)
		f.Add(code, -1.5)
	}
	f.Fuzz(func(t *testing.T, code string, v float64) {
		if got := Parse(code).Number(v, false); len(got) > 10*len(code)+500 {
			t.Errorf("%v as %q is %q", v, code, got)
		}
	})
}
