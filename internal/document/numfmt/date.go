package numfmt

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// lastDay is the end of the year 9999.
const lastDay = 2958466

// date shows a count of days, which is not negative, as a date or a time.
func (s section) date(v float64, date1904 bool) string {
	_, afterPoint := splitAtPoint(s.tokens)
	decimals := min(places(afterPoint), 3)
	perSecond := int64(math.Pow10(decimals))
	ticks := int64(math.Round(v * 86400 * float64(perSecond)))
	seconds, subsecond := ticks/perSecond, fmt.Sprintf("%0*d", decimals, ticks%perSecond)

	epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	if date1904 {
		epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	} else if v < 60 { // Excel counts a 29 February 1900
		epoch = epoch.AddDate(0, 0, 1)
	}
	at := time.Unix(epoch.Unix()+seconds, 0).UTC()

	var b strings.Builder
	for i, t := range s.tokens {
		switch t.kind {
		case datePart:
			t.text = s.field(i, at)
		case elapsed:
			unit := []int64{3600, 60, 1}[strings.IndexByte("hms", t.text[0])]
			t.text = fmt.Sprintf("%0*d", len(t.text), seconds/unit)
		case meridiem:
			t.text = strings.Split(t.text, "/")[at.Hour()/12]
		case digit:
			n := min(1, len(subsecond))
			t.text, subsecond = subsecond[:n], subsecond[n:]
		}
		b.WriteString(t.text)
	}
	return b.String()
}

// field shows the date part that is token i.
func (s section) field(i int, at time.Time) string {
	code := s.tokens[i].text
	padded := func(n int) string { return fmt.Sprintf("%0*d", min(len(code), 2), n) }
	layout := func(byLength ...string) string { return at.Format(byLength[min(len(code), len(byLength))-1]) }
	switch {
	case code[0] == 'y':
		return layout("06", "06", "2006")
	case code[0] == 'd':
		return layout("2", "02", "Mon", "Monday")
	case code[0] == 'h' && s.has(meridiem):
		return layout("3", "03")
	case code[0] == 'h':
		return padded(at.Hour())
	case code[0] == 's':
		return padded(at.Second())
	case len(code) <= 2 && s.meansMinutes(i):
		return padded(at.Minute())
	case code == "mmmmm":
		return at.Month().String()[:1]
	}
	return layout("1", "01", "Jan", "January")
}

// meansMinutes reports whether the m that is token i follows hours or comes before seconds.
func (s section) meansMinutes(i int) bool {
	if j := index(s.tokens[i+1:], datePart, elapsed); j >= 0 && s.tokens[i+1+j].text[0] == 's' {
		return true
	}
	for _, t := range slices.Backward(s.tokens[:i]) {
		if t.kind == datePart || t.kind == elapsed {
			return t.text[0] == 'h'
		}
	}
	return false
}
