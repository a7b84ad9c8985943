package document

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strconv"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxDepth = 200
	// maxElement and maxNodes bound an element that is held whole, such as a table's row.
	maxElement = 16 << 20
	maxNodes   = 250_000
)

var errElement = errors.New("a single paragraph, row or shape in it is too large or too deeply nested to read")

// A node is an XML element. Names have no prefix, so strict and transitional
// files read alike. A nil node is empty, so lookups can be chained.
type node struct {
	name     string
	attrs    []xml.Attr
	text     []byte
	children []*node
}

func (n *node) attr(name string) string {
	if n != nil {
		for _, a := range n.attrs {
			if a.Name.Local == name {
				return a.Value
			}
		}
	}
	return ""
}

// number returns an attribute that is a whole number, or else 0.
func (n *node) number(name string) int {
	i, _ := strconv.ParseInt(n.attr(name), 10, 32)
	return int(i)
}

// link returns r:id, which may stand beside a plain id.
func (n *node) link() string {
	for _, a := range n.attrs {
		if a.Name.Local == "id" && a.Name.Space != "" {
			return a.Value
		}
	}
	return ""
}

// child follows a path of names.
func (n *node) child(path ...string) *node {
	if n == nil || len(path) == 0 {
		return n
	}
	for _, c := range n.children {
		if c.name == path[0] {
			return c.child(path[1:]...)
		}
	}
	return nil
}

// find returns the outermost descendants that have one of the names.
func (n *node) find(names ...string) (found []*node) {
	if n == nil {
		return nil
	}
	for _, c := range n.children {
		if slices.Contains(names, c.name) {
			found = append(found, c)
		} else {
			found = append(found, c.find(names...)...)
		}
	}
	return found
}

// hidden reports whether an element repeats other content, or holds what is no longer there.
func hidden(element string) bool {
	return slices.Contains([]string{"Fallback", "rPh", "del", "moveFrom", "pPrChange", "extLst"}, element)
}

// each streams a file, and visits the outermost elements that have one of the
// names. Only one of them is in memory at a time.
func (o *office) each(name string, visit func(*node), elements ...string) error {
	r, err := o.open(name)
	if err != nil {
		return err
	}
	defer r.Close()
	source := &io.LimitedReader{R: transform.NewReader(r, unicode.BOMOverride(transform.Nop)), N: maxElement}
	d := xml.NewDecoder(source)
	d.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil } // the BOM has decided

	var open []*node
	var depth, hiddenAt, nodes int
	for o.out.err == nil && o.ctx.Err() == nil {
		token, err := d.Token()
		switch {
		case source.N == 0, depth > maxDepth, nodes > maxNodes:
			return errElement
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return damaged(err)
		}
		switch t := token.(type) {
		case xml.StartElement:
			if depth++; hiddenAt == 0 && hidden(t.Name.Local) {
				hiddenAt = depth
			}
			if hiddenAt == 0 && (len(open) > 0 || slices.Contains(elements, t.Name.Local)) {
				open, nodes = append(open, &node{name: t.Name.Local, attrs: t.Attr}), nodes+1
			}
		case xml.CharData:
			if last := len(open) - 1; hiddenAt == 0 && last >= 0 {
				open[last].text = append(open[last].text, t...)
			}
		case xml.EndElement:
			switch last := len(open) - 1; {
			case hiddenAt == depth:
				hiddenAt = 0
			case hiddenAt > 0, last < 0:
			case last == 0:
				visit(open[0])
				open = open[:0]
			default:
				open[last-1].children, open = append(open[last-1].children, open[last]), open[:last]
			}
			depth--
		}
		if len(open) == 0 {
			source.N, nodes = maxElement, 0
		}
	}
	return cmp.Or(o.out.err, o.ctx.Err())
}
