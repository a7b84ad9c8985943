package document

import (
	"strconv"
	"strings"

	"github.com/tieline/tieline/internal/reply"
)

// levels is how deep Word's lists and headings go.
const levels = 9

// A numbering counts the items of a Word file's lists. The file holds only the
// rules, yet its text refers to the numbers: "see clause 2.1".
type numbering struct {
	definitions map[string]*list
	instances   map[string]*listInstance
}

type list [levels]struct {
	format, pattern string // such as "lowerRoman" and "%1.%2)"
	start, seen     int
}

// A listInstance goes on counting its list, apart from the levels that it restarts.
type listInstance struct {
	*list
	restarts map[int]int
}

func newNumbering() numbering { return numbering{map[string]*list{}, map[string]*listInstance{}} }

func (m numbering) add(n *node) {
	const maxLists = 50_000
	if len(m.definitions)+len(m.instances) > maxLists {
		return
	}
	if n.name == "num" {
		instance := &listInstance{m.definitions[n.child("abstractNumId").attr("val")], map[int]int{}}
		for _, override := range n.find("lvlOverride") {
			if start := override.child("startOverride"); start != nil {
				instance.restarts[override.number("ilvl")] = start.number("val")
			}
		}
		m.instances[n.attr("numId")] = instance
		return
	}
	l := new(list)
	for _, level := range n.find("lvl") {
		if i := level.number("ilvl"); i >= 0 && i < levels {
			l[i].format, l[i].start = level.child("numFmt").attr("val"), level.child("start").number("val")
			l[i].pattern = reply.Prefix(level.child("lvlText").attr("val"), 60)
		}
	}
	m.definitions[n.attr("abstractNumId")] = l
}

// next counts an item, and returns its indent and marker.
func (m numbering) next(id string, level int) string {
	instance := m.instances[id]
	if instance == nil || instance.list == nil || level < 0 || level >= levels {
		return ""
	}
	l := instance.list
	if start, ok := instance.restarts[level]; ok {
		l[level].seen = start - l[level].start
		delete(instance.restarts, level)
	}
	l[level].seen++
	marker := l[level].pattern
	for i := range l {
		if i > level {
			l[i].seen = 0
		}
		marker = strings.ReplaceAll(marker, "%"+strconv.Itoa(i+1), numeral(l[i].start+max(l[i].seen-1, 0), l[i].format))
	}
	if l[level].format == "bullet" {
		marker = "-"
	} else if marker == "" {
		return ""
	}
	return strings.Repeat("  ", level) + marker + " "
}

func numeral(n int, format string) string {
	var text string
	switch {
	case n < 1 || n > 399:
		return strconv.Itoa(n)
	case strings.HasSuffix(format, "Letter"):
		text = strings.Repeat(string(rune('a'+(n-1)%26)), (n-1)/26+1)
	case strings.HasSuffix(format, "Roman"):
		tens := []string{"", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx", "xc"}
		ones := []string{"", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"}
		text = strings.Repeat("c", n/100) + tens[n/10%10] + ones[n%10]
	default:
		return strconv.Itoa(n)
	}
	if strings.HasPrefix(format, "upper") {
		return strings.ToUpper(text)
	}
	return text
}
