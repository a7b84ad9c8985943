package testenv

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// A Sleep is a `sleep` command of a length that no other has, so that its
// processes can be counted from outside, whatever they do to hide. It needs Linux's /proc.
type Sleep struct {
	Length string
}

// NewSleep returns a Sleep of about 15 minutes.
func NewSleep() Sleep { return Sleep{fmt.Sprintf("900.%d", rand.Uint32())} }

// Running counts the live processes that run it.
func (s Sleep) Running() (n int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if line, _ := os.ReadFile(path); string(line) == "sleep\x00"+s.Length+"\x00" {
			n++
		}
	}
	return n
}
