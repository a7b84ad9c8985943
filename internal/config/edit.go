package config

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/tieline/tieline/internal/home"
	"github.com/tieline/tieline/internal/textfile"
)

// Set writes one setting to the config file at path, and leaves its other bytes
// as they are. value is text, as on a command line, or a typed value.
func Set(ctx context.Context, h home.Home, path, name string, value any) error {
	return update(ctx, h, path, name, func(string) (any, error) { return value, nil })
}

// ChangeList is [Set] for a list, which change is given as the file has it.
func ChangeList(ctx context.Context, h home.Home, path, name string, change func([]string) ([]string, error)) error {
	return update(ctx, h, path, name, func(text string) (any, error) {
		c, err := parse(path, text)
		if err != nil {
			return nil, err
		}
		list, err := c.Get(name)
		if err != nil {
			return nil, err
		}
		return change(list.([]string))
	})
}

// pairFor checks a value, and returns the parts of its key and its text in TOML.
func pairFor(name string, value any) (parts []string, literal string, err error) {
	scratch := Default()
	if err := scratch.set(name, value, source{}); err != nil {
		return nil, "", err
	}
	key, entry, _ := lookup(name) // it was just set
	if parts = strings.Split(key.Name, "."); entry != "" {
		parts = append(parts, entry)
	}
	value, err = scratch.Get(name)
	return parts, Literal(value), err
}

func update(ctx context.Context, h home.Home, path, name string, valueFor func(text string) (any, error)) error {
	unlock, err := home.Lock(ctx, h.Path("locks", "config"))
	if err != nil {
		return err
	}
	defer unlock()
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // a config that is linked from a dotfiles folder stays linked
	}
	file, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		file, err = textfile.Parse(fmt.Appendf(nil, "version = %d\n", Version))
	}
	if err != nil {
		return err
	}
	if err := toml.Unmarshal([]byte(file.Text()), new(map[string]any)); err != nil {
		return syntaxError(path, file.Text(), err)
	}
	value, err := valueFor(file.Text())
	if err != nil {
		return err
	}
	parts, literal, err := pairFor(name, value)
	if err != nil {
		return err
	}
	if file, err = file.Splice(outline(file.Text()).change(parts, literal)); err != nil {
		return err
	}
	if toml.Unmarshal([]byte(file.Text()), new(map[string]any)) != nil {
		return fmt.Errorf("%s: %s belongs to a table that is written inline; edit the file by hand", path, name)
	}
	return home.WriteFile(path, file.Bytes())
}

// Literal writes a value as TOML, on one line.
func Literal(value any) string {
	var b strings.Builder
	if toml.NewEncoder(&b).SetTablesInline(true).Encode(map[string]any{"v": value}) != nil {
		return fmt.Sprint(value)
	}
	return strings.TrimSpace(strings.TrimPrefix(b.String(), "v = "))
}

// A document says where the keys and tables of a valid TOML text are.
type document struct {
	text    string
	entries []entry
}

type entry struct {
	name  string // in full, with dots
	table string // the header that it stands under
	// start is that of the key. A pair's value is text[value:end]; a header has none, and ends with its name.
	start, value, end int
}

func outline(text string) document {
	doc, table := document{text: text}, ""
	var parser unstable.Parser
	parser.Reset([]byte(text))
	for parser.NextExpression() {
		node := parser.Expression()
		var parts []string
		var e entry
		for key := node.Key(); key.Next(); {
			raw := key.Node().Raw
			if parts = append(parts, string(key.Node().Data)); len(parts) == 1 {
				e.start = int(raw.Offset)
			}
			e.end = int(raw.Offset + raw.Length)
		}
		e.name = strings.Join(parts, ".")
		if node.Kind == unstable.KeyValue {
			e.name = strings.TrimPrefix(table+"."+e.name, ".")
			e.value = len(text) - len(strings.TrimLeft(text[e.end:], " \t="))
			e.end = int(node.Raw.Offset + node.Raw.Length)
		} else {
			table = e.name
		}
		e.table = table
		doc.entries = append(doc.entries, e)
	}
	return doc
}

// line returns the line of a key, or of the first thing that holds it or that it holds.
func (d document) line(name string) int {
	for _, e := range d.entries {
		if e.name == name || strings.HasPrefix(e.name, name+".") || e.value > 0 && strings.HasPrefix(name, e.name+".") {
			return 1 + strings.Count(d.text[:e.start], "\n")
		}
	}
	return 1
}

// change returns the edit that gives a key a value: in its place, or after the last line of its table, or in a new table.
func (d document) change(parts []string, value string) textfile.Change {
	name, table := strings.Join(parts, "."), strings.Join(parts[:len(parts)-1], ".")
	var after *entry
	for _, e := range d.entries {
		switch {
		case e.name == name && e.value > 0:
			return textfile.Change{Start: e.value, End: e.end, New: value}
		case e.table == table, len(e.table) < len(table) && e.value > 0 && strings.HasPrefix(e.name, table+"."):
			after = &e
		}
	}
	pair := quoteKey(parts[len(parts)-1]) + " = " + value
	switch {
	case after != nil:
		if dotted := strings.TrimPrefix(strings.TrimPrefix(table, after.table), "."); dotted != "" {
			pair = dotted + "." + pair
		}
		rest, _, _ := strings.Cut(d.text[after.end:], "\n")
		return textfile.Change{Start: after.end + len(rest), End: after.end + len(rest), New: "\n" + pair}
	case table == "":
		return textfile.Change{New: pair + "\n"}
	case d.text != "" && !strings.HasSuffix(d.text, "\n"):
		return textfile.Change{Start: len(d.text), End: len(d.text), New: "\n\n[" + table + "]\n" + pair}
	default:
		return textfile.Change{Start: len(d.text), End: len(d.text), New: "\n[" + table + "]\n" + pair + "\n"}
	}
}

func quoteKey(key string) string {
	if regexp.MustCompile(`^[\w-]+$`).MatchString(key) {
		return key
	}
	return Literal(key)
}
