package fspath

// Self returns the path by which a process that this one forks can run this program. On Linux
// it works even if the file is hidden, replaced or gone.
func Self() (string, error) { return "/proc/self/exe", nil }
