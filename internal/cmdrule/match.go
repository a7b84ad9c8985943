package cmdrule

import (
	"slices"
	"strings"
)

func (r *rule) matches(program string, args []string) bool {
	present := func(t term) bool { return t.anywhere(args) }
	absent := func(t term) bool { return !t.anywhere(args) }
	return r.hasWords(program, args) && !slices.ContainsFunc(r.flags, absent) && !slices.ContainsFunc(r.unless, present)
}

func (r *rule) hasWords(program string, args []string) bool {
	words := r.words
	if len(words) > 0 && hasSubcommands(program) && !slices.ContainsFunc(words[0], isGlob) {
		i := subcommand(program, args, words[0])
		if i < 0 {
			return false
		}
		words, args = words[1:], args[i+1:]
	}
	options := true
	for _, arg := range args {
		switch {
		case len(words) == 0:
			return true
		case options && isFlag(arg):
			options = arg != "--"
		case words[0].matches(arg):
			words = words[1:]
		}
	}
	return len(words) == 0
}

func hasSubcommands(program string) bool {
	switch program {
	case "git", "gh", "npm", "pnpm", "yarn", "bun", "deno", "cargo", "go", "gem", "pip", "uv", "poetry",
		"docker", "podman", "kubectl", "helm", "terraform", "systemctl", "brew", "dotnet":
		return true
	}
	return false
}

// subcommand returns the index of the subcommand if t matches it, or else -1.
// Only git's options are known. For the others, a word after any option may be its value.
func subcommand(program string, args []string, t term) int {
	for i, arg := range args {
		mayBeValue := i > 0 && isFlag(args[i-1]) && !strings.Contains(args[i-1], "=")
		switch {
		case isFlag(arg), strings.HasPrefix(arg, "+"): // cargo +nightly
		case program == "git" && mayBeValue && among(args[i-1], "-C -c --git-dir --work-tree --namespace --config-env"):
		case t.matches(arg):
			return i
		case program == "git" || !mayBeValue:
			return -1
		}
	}
	return -1
}

func (t term) matches(word string) bool {
	return slices.ContainsFunc(t, func(pattern string) bool { return glob(pattern, word) })
}

func (t term) anywhere(args []string) bool {
	return slices.ContainsFunc(t, func(pattern string) bool {
		if isFlag(pattern) {
			return hasFlag(args, pattern)
		}
		return slices.ContainsFunc(args, func(arg string) bool { return glob(pattern, arg) })
	})
}

func hasFlag(args []string, flag string) bool {
	if end := slices.Index(args, "--"); end >= 0 && flag != "--" {
		args = args[:end]
	}
	// Up to three letters are short flags, whose case counts. More are a name, such as find's -delete.
	if len(flag) <= 4 && isCluster(flag) {
		return !strings.ContainsFunc(flag[1:], func(letter rune) bool {
			return !slices.ContainsFunc(args, func(arg string) bool {
				name, _, _ := strings.Cut(arg, "=")
				return isCluster(name) && strings.ContainsRune(name, letter)
			})
		})
	}
	return slices.ContainsFunc(args, func(arg string) bool {
		name, value, _ := strings.Cut(arg, "=")
		return glob(flag, arg) || glob(flag, name) && !among(value, "false none 0")
	})
}

func isFlag(s string) bool { return len(s) > 1 && s[0] == '-' }
func isGlob(s string) bool { return strings.Contains(s, "*") }

// isCluster reports whether s could be one or more short flags.
func isCluster(s string) bool {
	return isFlag(s) && len(s) <= 8 && !strings.ContainsFunc(s[1:], func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9')
	})
}

// glob matches s in any case against a pattern in which * is any text.
func glob(pattern, s string) bool {
	head, rest, wild := strings.Cut(pattern, "*")
	if !wild {
		return strings.EqualFold(pattern, s)
	}
	if len(s) < len(head) || !strings.EqualFold(head, s[:len(head)]) {
		return false
	}
	s, rest = strings.ToLower(s[len(head):]), strings.ToLower(rest)
	for {
		if head, rest, wild = strings.Cut(rest, "*"); !wild {
			return strings.HasSuffix(s, head)
		}
		var found bool
		if _, s, found = strings.Cut(s, head); !found {
			return false
		}
	}
}

// programName reduces a path to the name by which rules know it.
func programName(path string) string {
	name := strings.ToLower(path[strings.LastIndexAny(path, `/\`)+1:])
	if dot := len(name) - len(".exe"); dot > 0 && name[dot] == '.' && among(name[dot:], ".exe .cmd .bat .com") {
		return name[:dot]
	}
	return name
}

// among reports whether word is in a list with a space between its words.
func among(word, list string) bool {
	for w := range strings.FieldsSeq(list) {
		if w == word {
			return true
		}
	}
	return false
}
