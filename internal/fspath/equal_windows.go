package fspath

import "strings"

// Equal reports whether two clean paths are spelled the same, as far as this system tells spellings apart.
func Equal(a, b string) bool { return strings.EqualFold(a, b) }
