package search

import (
	"cmp"
	"context"
	"io"

	"github.com/tieline/tieline/internal/walk"
)

// A Match is a matching line of a file.
type Match struct {
	Path   string
	Number int
	// Lines holds the line and those around it, which may match too.
	Lines []Line
}

// Matches collects the first matches, by path and line, of files that are
// scanned concurrently and in any order.
type Matches struct {
	pattern   *Pattern
	n, around int
	first     *walk.Least[Match]
}

// First returns an empty collection of up to n matches, each with up to around
// lines before and after it.
func (p *Pattern) First(n, around int) *Matches {
	return &Matches{p, n, around, walk.NewLeast(n, func(a, b Match) int {
		return cmp.Or(walk.Compare(a.Path, b.Path), cmp.Compare(a.Number, b.Number))
	})}
}

// Wants reports whether the file or folder at path could still hold one of the
// first matches. A walk that heeds it ends soon after they are found.
func (m *Matches) Wants(path string) bool { return m.first.Admits(Match{Path: path}) }

// Scan adds the matches of one file: if it fails, those found so far.
func (m *Matches) Scan(ctx context.Context, path string, r io.Reader) error {
	var lines []Line
	var matched []int // indexes into lines
	err := m.pattern.Scan(ctx, r, m.around, func(line Line) bool {
		if line.Match && len(matched) < m.n {
			matched = append(matched, len(lines))
		}
		lines = append(lines, line)
		return len(matched) < m.n || len(lines) <= matched[m.n-1]+m.around
	})
	for _, i := range matched {
		near := lines[max(i-m.around, 0):min(i+m.around+1, len(lines))]
		m.first.Add(Match{path, lines[i].Number, near})
	}
	return err
}

// Sorted returns the matches in order.
func (m *Matches) Sorted() []Match { return m.first.Sorted() }
