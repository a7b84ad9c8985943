package cmdrule

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A Script is the simple commands that a shell script spells out.
type Script struct {
	commands [][]string // each is a program and its arguments, unquoted
}

// Parse finds the commands in a script that is run with the given standard input: in pipelines, lists,
// substitutions and functions, behind wrappers such as env and xargs, and in text that is handed to
// a shell, up to 16 shells deep. Other text, such as a heredoc for cat, is not searched.
// What does not parse as Bash (fish, PowerShell, cmd) is split at line ends and separators.
func Parse(script, stdin string) Script {
	f := finder{budget: 4*(len(script)+len(stdin)) + 1<<16}
	f.script(script, &input{stdin})
	return Script{f.commands}
}

const maxDepth = 16

type finder struct {
	commands [][]string
	depth    int // of scripts within scripts
	budget   int // bytes left to parse, so that nesting cannot multiply the work
}

// An input is the text on a command's standard input, as far as the script shows it.
type input struct{ text string }

// take empties the input, as a command that reads it does.
func (in *input) take() (text string) {
	text, in.text = in.text, ""
	return text
}

func (f *finder) script(text string, in *input) {
	if text == "" || f.depth > maxDepth || len(text) > f.budget {
		return
	}
	f.budget -= len(text)
	f.depth++
	defer func() { f.depth-- }()

	// Statements are let go as parsing proceeds, since a tree is many times the size of its text.
	// They lag behind, because the body of a heredoc comes only after the rest of its line.
	const lag = 32
	var pending []*syntax.Stmt
	var last *syntax.Stmt
	failed := false
	for stmt, err := range syntax.NewParser().StmtsSeq(strings.NewReader(text)) {
		if failed = failed || err != nil; failed {
			continue
		}
		if len(pending) == lag {
			f.stmt(pending[0], in)
			pending = slices.Delete(pending, 0, 1)
		}
		pending, last = append(pending, stmt), stmt
	}
	for _, stmt := range pending {
		f.stmt(stmt, in)
	}
	if failed {
		if last != nil {
			text = text[min(len(text), int(last.End().Offset())):]
		}
		for command := range split(text) {
			f.command(command, in)
		}
	}
}

// stmt finds the commands of a statement, and returns what it prints if that is plain to see.
func (f *finder) stmt(s *syntax.Stmt, in *input) (out string) {
	for _, r := range s.Redirs {
		f.within(r, in)
		switch {
		case r.Hdoc != nil:
			in = &input{heredoc(r)}
		case r.Op == syntax.WordHdoc:
			in = &input{unquote(r.Word.Parts, "")}
		case r.Op == syntax.RdrIn && r.N == nil:
			in = &input{}
		}
	}
	switch cmd := s.Cmd.(type) {
	case nil:
	case *syntax.BinaryCmd:
		return f.chain(cmd, in)
	case *syntax.CallExpr:
		f.within(cmd, in)
		words := make([]string, len(cmd.Args))
		for i, arg := range cmd.Args {
			words[i] = unquote(arg.Parts, "")
		}
		f.command(words, in)
		return printed(words, in)
	default:
		f.within(cmd, in)
	}
	return ""
}

// chain follows a | b && c. Such a tree is as deep as it is long, so this does not recurse along it.
func (f *finder) chain(last *syntax.BinaryCmd, in *input) string {
	links := []*syntax.BinaryCmd{last}
	for {
		first := links[len(links)-1].X
		link, ok := first.Cmd.(*syntax.BinaryCmd)
		if !ok || len(first.Redirs) > 0 {
			break
		}
		links = append(links, link)
	}
	out := f.stmt(links[len(links)-1].X, in)
	for _, link := range slices.Backward(links) {
		if link.Op == syntax.Pipe || link.Op == syntax.PipeAll {
			out = f.stmt(link.Y, &input{out})
		} else {
			out = f.stmt(link.Y, in)
		}
	}
	return out
}

// within finds the statements below a node, as in a loop or a substitution.
func (f *finder) within(node syntax.Node, in *input) {
	syntax.Walk(node, func(n syntax.Node) bool {
		s, ok := n.(*syntax.Stmt)
		if ok {
			f.stmt(s, in)
		}
		return !ok
	})
}

// printed returns the output of the few commands that people use to pipe a script to a shell.
func printed(words []string, in *input) string {
	if len(words) == 0 {
		return ""
	}
	switch args := words[1:]; words[0] {
	case "cat":
		if len(args) == 0 || args[0] == "-" {
			return in.text
		}
	case "tee":
		return in.text
	case "echo":
		return strings.ReplaceAll(strings.Join(operands(args, ""), " "), `\n`, "\n")
	case "printf":
		return strings.ReplaceAll(strings.Join(args, "\n"), `\n`, "\n")
	}
	return ""
}

func heredoc(r *syntax.Redirect) string {
	if delimiter := r.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
		return r.Hdoc.Lit() // a quoted delimiter keeps the body as it is
	}
	return unquote(r.Hdoc.Parts, "$`\\")
}

// unquote returns a word as its program gets it, with a stand-in for each expansion.
// A backslash escapes only the bytes in escapable, or any byte if that is empty.
func unquote(parts []syntax.WordPart, escapable string) string {
	if len(parts) == 1 {
		return unquotePart(parts[0], escapable)
	}
	var b strings.Builder
	for _, part := range parts {
		b.WriteString(unquotePart(part, escapable))
	}
	return b.String()
}

func unquotePart(part syntax.WordPart, escapable string) string {
	switch part := part.(type) {
	case *syntax.Lit:
		return unescape(part.Value, escapable)
	case *syntax.DblQuoted:
		return unquote(part.Parts, "$`\\\"")
	case *syntax.SglQuoted:
		if part.Dollar {
			return unescapeC(part.Value)
		}
		return part.Value
	case *syntax.ParamExp:
		if part.Param != nil {
			return "$" + part.Param.Value
		}
	}
	return "$_"
}

func unescape(s, escapable string) string {
	// Much PowerShell parses as Bash, and the backslashes in its paths are not escapes.
	if i := strings.IndexByte(s, '\\'); i < 0 || s[:i] == "." || i == 2 && s[1] == ':' {
		return s
	}
	b := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) && (escapable == "" || strings.IndexByte(escapable, s[i+1]) >= 0) {
			i++
		}
		b = append(b, s[i])
	}
	return string(b)
}

// unescapeC decodes the inside of $'…'.
func unescapeC(s string) string {
	var b strings.Builder
	for s != "" {
		r, _, rest, err := strconv.UnquoteChar(s, '\'')
		if err != nil {
			r, rest = rune(s[0]), s[1:]
		}
		b.WriteRune(r)
		s = rest
	}
	return b.String()
}
