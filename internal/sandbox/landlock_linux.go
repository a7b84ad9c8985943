package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tieline/tieline/internal/fspath"
)

// landlock needs no privilege and no other program. It can only allow, so it cannot carve anything out of a writable folder.
type landlock struct{ *kernel }

func (k landlock) traits() traits {
	return traits{name: "Landlock", partial: true, signals: k.landlock < abiScopes}
}

const (
	readRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	fileRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE |
		unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	// everyRight is all those up to and including truncation.
	everyRight = unix.LANDLOCK_ACCESS_FS_TRUNCATE<<1 - 1
)

func (k landlock) launch(p *plan, network loopback) (*helper, error) {
	if k.landlock < abiTruncate {
		return nil, errors.New("it needs Linux 6.2 or newer, with Landlock turned on")
	}
	handled := unix.LandlockRulesetAttr{Handled_access_fs: everyRight}
	options := filterOptions{sharesProcesses: true, noUnixSockets: k.landlock < abiPathSockets && !p.unixSockets}
	if k.landlock >= abiScopes {
		handled.Scoped = unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET | unix.LANDLOCK_SCOPE_SIGNAL
	}
	if k.landlock >= abiPathSockets {
		handled.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	guard, guarded := network.(*portGuard)
	if guarded {
		handled.Handled_access_net, options.supervised = unix.LANDLOCK_ACCESS_NET_CONNECT_TCP, true
	}

	var l launch
	defer l.close()
	if err := l.addHelper("host"); err != nil {
		return nil, err
	}
	return l.start(func(cmd *exec.Cmd) error {
		return onDoomedThread(func() error {
			err := restrict(handled, func(ruleset int) error {
				g := granter{ruleset: ruleset, handled: handled.Handled_access_fs}
				return errors.Join(g.allowFile(l.files[len(l.files)-1], readRights), g.allowPlan(p))
			})
			if err != nil {
				return err
			}
			// Root gives up its capabilities, and with no new privileges does not get them back.
			if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &new([2]unix.CapUserData)[0]); err != nil {
				return os.NewSyscallError("capset", err)
			}
			notifications, err := seccompFilter(options).install(guarded)
			if err != nil {
				return err
			}
			if guarded {
				guard.supervise(notifications)
			}
			return cmd.Start()
		})
	})
}

// restrict puts this thread in a new Landlock domain. The library go-landlock would put the whole agent there.
func restrict(handled unix.LandlockRulesetAttr, allow func(ruleset int) error) error {
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&handled)), unsafe.Sizeof(handled), 0)
	if errno != 0 {
		return os.NewSyscallError("landlock_create_ruleset", errno)
	}
	defer unix.Close(int(ruleset))
	if allow != nil {
		if err := allow(int(ruleset)); err != nil {
			return err
		}
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return os.NewSyscallError("landlock_restrict_self", errno)
	}
	return nil
}

type granter struct {
	ruleset int
	handled uint64
	hidden  []string
}

func (g granter) allowPlan(p *plan) error {
	for _, r := range p.rules {
		if r.access < read {
			g.hidden = append(g.hidden, r.path)
		}
	}
	errs := []error{g.allow("/proc", readRights)}
	// /dev/pts is not among these: it holds the owner's other terminals.
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty", "ptmx", "shm"} {
		_ = g.allow("/dev/"+name, g.handled&^unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX) // a container may lack some
	}
	for _, r := range p.rules {
		switch r.access {
		case read:
			errs = append(errs, g.allowAround(r.path))
		case write, pinned:
			errs = append(errs, g.allow(r.path, g.handled))
		case hidden, fenced:
		}
	}
	return errors.Join(errs...)
}

// allowAround makes a folder readable but for the hidden paths in it, by allowing their neighbours one by one.
func (g granter) allowAround(path string) error {
	if slices.Contains(g.hidden, path) {
		return nil
	}
	if !slices.ContainsFunc(g.hidden, func(hidden string) bool { return fspath.Within(path, hidden) }) {
		return g.allow(path, readRights)
	}
	entries, _ := os.ReadDir(path) // what the user cannot list, commands need not read
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink == 0 {
			_ = g.allowAround(filepath.Join(path, entry.Name())) // it stays hidden
		}
	}
	return g.allow(path, unix.LANDLOCK_ACCESS_FS_READ_DIR)
}

func (g granter) allow(path string, rights uint64) error {
	f, err := openExact(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return g.allowFile(f, rights)
}

func (g granter) allowFile(f *os.File, rights uint64) error {
	if info, err := f.Stat(); err != nil || !info.IsDir() {
		rights &= fileRights
	}
	beneath := unix.LandlockPathBeneathAttr{Allowed_access: rights & g.handled, Parent_fd: int32(f.Fd())}
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(g.ruleset), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&beneath)), 0, 0, 0); errno != 0 {
		return fmt.Errorf("cannot allow %s: %w", f.Name(), errno)
	}
	return nil
}
