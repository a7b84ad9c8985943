//go:build unix

package survey

import (
	"io/fs"
	"syscall"
)

// HasOtherNames reports whether a file is hard-linked, so that it can be written through a path that nothing covers.
func HasOtherNames(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && !info.IsDir() && stat.Nlink > 1
}
