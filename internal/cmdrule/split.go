package cmdrule

import (
	"iter"
	"strings"
)

// split yields the commands of a script in an unknown language, by what most shells share: line ends,
// separators and brackets end a command, quotes make one word, and # starts a comment.
// A backslash is itself, as on Windows, and a quote that its line does not close is a letter.
func split(script string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for line := range strings.Lines(script) {
			for line != "" {
				var words []string
				words, line = splitCommand(line)
				if words = skipAssignments(words); len(words) > 0 && !yield(words) {
					return
				}
			}
		}
	}
}

func splitCommand(line string) (words []string, rest string) {
	for {
		line = strings.TrimLeft(line, " \t\r\n")
		switch {
		case line == "" || line[0] == '#':
			return words, ""
		case isSeparator(line[0]):
			return words, line[1:]
		}
		var word string
		word, line = splitWord(line)
		switch {
		case len(words) == 0:
			words = append(words, strings.TrimPrefix(word, "@")) // cmd's "do not echo"
		case word == "=" && len(words) == 1: // PowerShell's $result = command
			words = nil
		default:
			words = append(words, word)
		}
	}
}

func splitWord(line string) (word, rest string) {
	var b strings.Builder
	for line != "" && !isSeparator(line[0]) && strings.IndexByte(" \t\r\n", line[0]) < 0 {
		if line[0] == '"' || line[0] == '\'' {
			if quoted, rest, ok := strings.Cut(line[1:], line[:1]); ok {
				b.WriteString(quoted)
				line = rest
				continue
			}
		}
		b.WriteByte(line[0])
		line = line[1:]
	}
	return b.String(), line
}

func isSeparator(c byte) bool { return strings.IndexByte(";&|(){}`", c) >= 0 }
