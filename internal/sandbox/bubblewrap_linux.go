package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tieline/tieline/internal/fspath"
)

// bubblewrap builds a file system of mounts, in namespaces of the sandbox's own.
type bubblewrap struct{ *kernel }

func (bubblewrap) traits() traits { return traits{name: "bubblewrap", mounts: true} }

// program finds a launcher that the commands of a plan cannot replace.
func (b bubblewrap) program(name string, p *plan) (string, error) {
	for _, dir := range b.programs {
		path, _, err := fspath.Trace(filepath.Join(dir, name))
		if err != nil {
			continue
		}
		if p != nil && p.at(path).access >= write && (unix.Access(path, unix.W_OK) == nil || unix.Access(filepath.Dir(path), unix.W_OK) == nil) {
			return "", fmt.Errorf("%s lies in a root, where a command could replace it", path)
		}
		return path, nil
	}
	return "", fmt.Errorf("%s is not installed", name)
}

func (b bubblewrap) launch(p *plan, network loopback) (*helper, error) {
	var l launch
	defer l.close()
	if ns, ok := network.(*namespace); ok {
		nsenter, err := b.program("nsenter", p)
		if err != nil {
			return nil, err
		}
		l.add(nsenter, "--target", ns.pid, "--user", "--net", "--preserve-credentials", "--")
	}
	bwrap, err := b.program("bwrap", p)
	if err != nil {
		return nil, err
	}
	// Abstract sockets, such as X11's, belong to the network, and no mount hides them.
	scoped := network == nil && b.landlock >= abiScopes
	filter, err := memoryFile(seccompFilter(filterOptions{noUnixSockets: network == nil && !scoped && !p.unixSockets}).bytes())
	if err != nil {
		return nil, err
	}
	// The helper is pid 1, which no command can kill, and whose end is the end of them all.
	l.add(bwrap, "--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-cgroup-try", "--as-pid-1", "--cap-drop", "ALL", "--seccomp", l.pass(filter))
	if err := errors.Join(l.addMounts(p), l.addHelper("host")); err != nil {
		return nil, err
	}
	return l.start(func(cmd *exec.Cmd) error {
		return onDoomedThread(func() error {
			if scoped {
				if err := restrict(unix.LandlockRulesetAttr{Scoped: unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET}, nil); err != nil {
					return err
				}
			}
			return cmd.Start()
		})
	})
}

func (l *launch) addMounts(p *plan) error {
	rules := p.sorted()
	sealed := []string{"/"} // empty folders, which become read-only once they hold their mount points
	if len(rules) > 0 && rules[0].path == "/" {
		if err := l.addBind(rules[0]); err != nil {
			return err
		}
		rules, sealed = rules[1:], nil
	}
	l.add("--proc", "/proc", "--dev", "/dev")
	for _, r := range rules {
		var err error
		switch {
		case r.access == pinned:
		case r.access >= read:
			err = l.addBind(r)
		case r.info.IsDir():
			// git takes the files of a folder that it cannot enter for unchanged, and those of an empty one for deleted.
			mode := "0000"
			if r.access == fenced {
				mode = "0755"
			} else if slices.ContainsFunc(rules, func(inner rule) bool { return inner.path != r.path && fspath.Within(r.path, inner.path) }) {
				mode = "0111"
			}
			l.add("--perms", mode, "--tmpfs", r.path)
			sealed = append(sealed, r.path)
		default:
			var f *os.File
			if f, err = memoryFile(standIn(r)); err == nil {
				l.add("--perms", fmt.Sprintf("%04o", 0o444|r.info.Mode()&0o111), "--ro-bind-data", l.pass(f), r.path)
			}
		}
		if err != nil {
			return err
		}
	}
	if err := l.addPins(p, rules); err != nil {
		return err
	}
	for _, link := range p.links {
		if p.at(link.Path).source == "" { // one in /tmp would stay there
			l.add("--symlink", link.Target, link.Path)
		}
	}
	for _, dir := range sealed {
		l.add("--remount-ro", dir)
	}
	l.add("--")
	return nil
}

// addPins makes each pinned folder a mount point, which cannot be moved. It does so in a second
// view of the folder, out of sight, since a mount in the first would fail every rename across it.
func (l *launch) addPins(p *plan, sorted []rule) error {
	const hiding = "/run/tieline/pins"
	views := map[string]string{}
	for _, r := range slices.Backward(sorted) {
		if r.access != pinned {
			continue
		}
		area := r
		for area.access == pinned {
			area = p.at(filepath.Dir(area.path))
		}
		if views[area.path] == "" {
			views[area.path] = fmt.Sprint(hiding, "/", len(views))
			if err := l.addBind(rule{path: views[area.path], source: area.path, access: read}); err != nil {
				return err
			}
		}
		l.add("--tmpfs", filepath.Join(views[area.path], r.path[len(area.path):]))
	}
	if len(views) > 0 {
		l.add("--perms", "0000", "--tmpfs", hiding, "--remount-ro", hiding)
	}
	return nil
}

// addBind mounts from an open file, so that a running command cannot swap the source for a link.
func (l *launch) addBind(r rule) error {
	if strings.HasPrefix(r.path, "/dev/") && r.access >= write {
		l.add("--dev-bind", r.path, r.path)
		return nil
	}
	source := r.path
	if r.source != "" {
		source = r.source
	}
	f, err := openExact(source)
	if err == nil {
		l.add(map[bool]string{true: "--ro-bind-fd", false: "--bind-fd"}[r.access == read], l.pass(f), r.path)
	}
	return err
}

func memoryFile(content []byte) (*os.File, error) {
	fd, err := unix.MemfdCreate("tieline", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	f := os.NewFile(uintptr(fd), "memory")
	if _, err := f.WriteAt(content, 0); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// standIn returns what commands see in place of a hidden file. It has the file's
// size, since git takes a file of another size for changed without looking.
func standIn(r rule) []byte {
	const largest = 1 << 20
	size := int(min(r.info.Size(), largest))
	refusal := "# " + r.kind.Refuse("This", r.path).Error()
	for _, text := range []string{refusal, "# Tieline hides this file", "# hidden", "#", ""} {
		text = strings.ReplaceAll(text, "\n", " ")
		if len(text) < size {
			return []byte(text + strings.Repeat("\n", size-len(text)))
		}
	}
	return nil
}
