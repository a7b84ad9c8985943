package redact

import "strings"

// FromFile returns the strings to redact for a secret file: the body lines of PEM private keys, and
// of a dotenv file the values that [Values] finds or that look random. Settings such as
// "production" and "http://localhost:3000" are left alone.
func FromFile(content []byte) []string {
	text := strings.ReplaceAll(strings.TrimPrefix(string(content), "\ufeff"), "\r\n", "\n")
	found := privateKeyLines(text)
	for text != "" {
		line, rest, _ := strings.Cut(text, "\n")
		// A line that is commented out often holds a key that still works.
		name, _, ok := strings.Cut(line, "=")
		names := strings.Fields(strings.TrimLeft(name, "# \t"))
		if ok && (len(names) == 1 || len(names) == 2 && names[0] == "export") {
			var forms []string
			forms, rest = dotenvValue(text[len(name)+1:])
			for _, value := range forms {
				secrets := Values(names[len(names)-1], value)
				if len(secrets) == 0 && looksRandom(value) && !isURL(value) && !isPath(value) {
					secrets = []string{value}
				}
				found = append(found, secrets...)
			}
		}
		text = rest
	}
	return worthRedacting(found)
}

// dotenvValue reads the value at the start of text. It returns it as a program gets it and as the
// file shows it, and the text after its last line.
func dotenvValue(text string) (forms []string, rest string) {
	text = strings.TrimLeft(text, " \t")
	if end := closingQuote(text); end > 0 {
		value := text[1:end]
		forms = []string{value}
		if text[0] == '"' && strings.Contains(value, `\`) {
			forms = append(forms, strings.NewReplacer(`\n`, "\n", `\"`, `"`, `\\`, `\`, `\$`, `$`).Replace(value))
		}
		_, rest, _ = strings.Cut(text[end:], "\n")
		return forms, rest
	}
	value, rest, _ := strings.Cut(text, "\n")
	value, _, _ = strings.Cut(value, " #")
	value, _, _ = strings.Cut(value, "\t#")
	if strings.HasPrefix(value, "#") {
		return nil, rest
	}
	return []string{strings.Trim(value, " \t\"'")}, rest
}

// closingQuote returns where the quoted value at the start of text ends, or 0. A quote with more
// of a value after it opens a later line's value: this one was left unclosed.
func closingQuote(text string) int {
	if text == "" || !strings.ContainsAny(text[:1], "\"'`") {
		return 0
	}
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\' && text[0] == '"':
			i++
		case text[i] != text[0]:
		case i+1 == len(text) || strings.ContainsAny(text[i+1:i+2], " \t\n#;"):
			return i
		default:
			return 0
		}
	}
	return 0
}
