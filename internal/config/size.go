package config

// A Size is a count of bytes.
type Size int64
