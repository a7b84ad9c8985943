package files

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tieline/tieline/internal/textfile"
)

// maxFileMatches bounds the memory that one file's changes take.
const maxFileMatches = 1_000_000

// A replacer rewrites the matches in a text, a line at a time as a search finds them.
type replacer struct {
	re       *regexp.Regexp
	template []piece
}

// A piece of a replacement is some text, and then a group unless that is negative.
type piece struct {
	text  string
	group int
}

func newReplacer(args replaceArgs) (*replacer, error) {
	pattern := args.Pattern
	if args.Literal {
		pattern = regexp.QuoteMeta(pattern)
	}
	if args.IgnoreCase {
		pattern = "(?i)" + pattern
	}
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("pattern: %w", err)
	}
	r := &replacer{re, []piece{{args.Replacement, -1}}}
	if !args.Literal {
		r.template, err = parseTemplate(args.Replacement, re)
	}
	return r, err
}

// parseTemplate differs from [regexp.Regexp.Expand] where that would silently
// drop text: $1x is group 1 and an x, and a group that does not exist is an error.
func parseTemplate(text string, re *regexp.Regexp) ([]piece, error) {
	var pieces []piece
	end := 0
	for _, m := range regexp.MustCompile(`\$(\$|\d+|\w+|\{\w+\})`).FindAllStringIndex(text, -1) {
		before, reference := text[end:m[0]], text[m[0]:m[1]]
		end = m[1]
		if reference == "$$" {
			pieces = append(pieces, piece{before + "$", -1})
			continue
		}
		name := strings.Trim(reference, "${}")
		group, err := strconv.Atoi(name)
		if err != nil {
			group = re.SubexpIndex(name)
		}
		if group < 0 || group > re.NumSubexp() {
			return nil, fmt.Errorf("replacement: the pattern has no group %s; $$ writes a $, and literal=true writes all of it as given", reference)
		}
		pieces = append(pieces, piece{before, group})
	}
	if pieces == nil && re.NumSubexp() > 0 && strings.Contains(text, `\1`) {
		return nil, errors.New(`replacement: a group is written $1, not \1; to write \1 itself, make the pattern's groups (?:…)`)
	}
	return append(pieces, piece{text[end:], -1}), nil
}

// changes returns the replacements in text that alter it.
func (r *replacer) changes(ctx context.Context, text string) ([]textfile.Change, error) {
	var changes []textfile.Change
	offset, matches, written := 0, 0, 0
	for whole := range strings.Lines(text) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		line := strings.TrimSuffix(whole, "\n")
		for _, m := range r.re.FindAllStringSubmatchIndex(line, maxFileMatches+1) {
			if matches++; matches > maxFileMatches {
				return nil, fmt.Errorf("it has more than %d matches, which is the limit", maxFileMatches)
			}
			var b strings.Builder
			for _, p := range r.template {
				b.WriteString(p.text)
				if p.group >= 0 && m[2*p.group] >= 0 {
					b.WriteString(line[m[2*p.group]:m[2*p.group+1]])
				}
				if written+b.Len() > textfile.MaxSize {
					return nil, textfile.ErrTooLarge
				}
			}
			if written += b.Len(); b.String() != line[m[0]:m[1]] {
				changes = append(changes, textfile.Change{Start: offset + m[0], End: offset + m[1], New: b.String()})
			}
		}
		offset += len(whole)
	}
	return changes, nil
}
