package proc

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// reading reports whether a member is asleep in a read of stdin, while no other member is at work.
func (g *local) reading() bool {
	blocked := false
	for _, p := range g.scan() {
		if p.busy {
			return false
		}
		blocked = blocked || reads(p.pid, g.stdin)
	}
	return blocked
}

func reads(pid int, pipe os.FileInfo) bool {
	for _, thread := range numberedEntries(procPath(pid, "task")) {
		var buf [256]byte
		var call, fd int
		line := readSmall(procPath(pid, fmt.Sprintf("task/%d/syscall", thread)), buf[:])
		if _, err := fmt.Sscanf(string(line), "%d %v", &call, &fd); err != nil || call != unix.SYS_READ && call != unix.SYS_READV {
			continue
		}
		if info, err := os.Stat(procPath(pid, fmt.Sprintf("fd/%d", fd))); err == nil && os.SameFile(info, pipe) {
			return true
		}
	}
	return false
}
