// Package cmdrule matches shell scripts against rules such as "git push --force|-f".
//
// It is a seat belt, not a boundary: it sees the commands that a script spells out, and not what a
// variable, an alias, a script file, make or another language goes on to run.
//
// A rule reads like a command. The first word is the program, matched by base name, in any case and
// without .exe, .cmd, .bat or .com. Then:
//
//	publish       a word, in any case; words must appear in the rule's order, with anything between
//	--force       a flag, anywhere before "--"; it also matches --force=yes
//	-f            a short flag, also when combined (-uf); -rf matches -fr and -r -f
//	--force|-f    either; if one choice is a flag, the others may be anywhere too
//	of=/dev/*     * stands for any text, slashes included; it works in the program too
//	!--dry-run    the rule does not match if this appears
//
// For git, npm, docker and their like, a first word without * is the subcommand, so that "git push"
// matches "git -C dir push" but not "git stash push". Write "git * main" for a word in any place.
package cmdrule

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tieline/tieline/internal/reply"
)

// Rules are compiled rules. A nil *Rules matches nothing.
type Rules struct {
	named   map[string][]*rule // by program
	globbed []*rule            // those with * in a program
}

type rule struct {
	text     string
	programs term
	words    []term // in order
	flags    []term // anywhere
	unless   []term
}

// A term is the choices of one word of a rule.
type term []string

// Compile checks and compiles rules. Its error names each bad one.
func Compile(rules []string) (*Rules, error) {
	compiled := &Rules{named: map[string][]*rule{}}
	var errs []error
	for _, text := range rules {
		r, err := compile(text)
		switch {
		case err != nil:
			errs = append(errs, fmt.Errorf("command rule %q %w", text, err))
		case slices.ContainsFunc(r.programs, isGlob):
			compiled.globbed = append(compiled.globbed, r)
		default:
			for _, p := range r.programs {
				compiled.named[p] = append(compiled.named[p], r)
			}
		}
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return compiled, nil
}

func compile(text string) (*rule, error) {
	fields := strings.Fields(text)
	switch {
	case len(fields) == 0 || isFlag(fields[0]) || fields[0][0] == '!':
		return nil, errors.New("must begin with a program")
	case strings.ContainsAny(text, `"'`):
		return nil, errors.New("has quotes; write * in place of a space within a word")
	case strings.ContainsAny(text, ";<>\n") || strings.Contains(text, "&&"):
		return nil, errors.New("must be one command, without redirections")
	}
	r := &rule{text: text}
	for i, field := range fields {
		field, negated := strings.CutPrefix(field, "!")
		t := term(strings.Split(field, "|"))
		switch {
		case slices.Contains(t, ""):
			return nil, errors.New("has an empty choice; a|b means either word, and a rule cannot describe a pipeline")
		case i == 0:
			for _, p := range t {
				r.programs = append(r.programs, programName(p))
			}
		case negated:
			r.unless = append(r.unless, t)
		case slices.ContainsFunc(t, isFlag):
			r.flags = append(r.flags, t)
		default:
			r.words = append(r.words, t)
		}
	}
	return r, nil
}

// Match returns the first simple command of s that matches one of r and none of except, and the rule
// as it was written. The command is for people to read: it is unquoted, and shortened if long.
func (r *Rules) Match(s Script, except *Rules) (rule, command string, ok bool) {
	if r == nil {
		return "", "", false
	}
	for _, c := range s.commands {
		if found := r.find(c); found != nil && except.find(c) == nil {
			return found.text, show(c), true
		}
	}
	return "", "", false
}

func (r *Rules) find(command []string) *rule {
	if r == nil {
		return nil
	}
	program, args := programName(command[0]), command[1:]
	for _, candidate := range r.named[program] {
		if candidate.matches(program, args) {
			return candidate
		}
	}
	for _, candidate := range r.globbed {
		if candidate.programs.matches(program) && candidate.matches(program, args) {
			return candidate
		}
	}
	return nil
}

func show(command []string) string {
	const limit = 300
	var b strings.Builder
	for _, word := range command {
		if b.Len() > limit {
			break
		}
		if word = reply.Prefix(word, limit+1); word == "" || strings.ContainsAny(word, " \t\n") {
			word = fmt.Sprintf("%q", word)
		}
		b.WriteString(" " + word)
	}
	return reply.Brief(b.String()[1:], limit)
}
