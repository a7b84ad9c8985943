package credential

import (
	"fmt"
	"log/slog"
)

// hidden is text that stays out of logs and errors.
//
// It is a pointer because fmt calls no methods on an unexported field of the
// value that it prints; there it shows an address.
type hidden struct{ text *string }

func hide(text string) hidden { return hidden{&text} }

// Reveal returns the credential itself, to be stored or handed to its holder.
func (h hidden) Reveal() string {
	if h.IsZero() {
		return ""
	}
	return *h.text
}

// IsZero reports whether there is no credential.
func (h hidden) IsZero() bool { return h.text == nil }

// String names the kind of credential.
func (h hidden) String() string {
	if h.IsZero() {
		return "[no credential]"
	}
	return "[" + kindOf(*h.text) + "]"
}

// Format prints the same as String for every verb.
func (h hidden) Format(f fmt.State, _ rune) { fmt.Fprint(f, h.String()) }

// LogValue logs the same as String.
func (h hidden) LogValue() slog.Value { return slog.StringValue(h.String()) }
