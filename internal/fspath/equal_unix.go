//go:build unix

package fspath

// Equal reports whether two clean paths are spelled the same, as far as this system tells spellings apart.
func Equal(a, b string) bool { return a == b }
