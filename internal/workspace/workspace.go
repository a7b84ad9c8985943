// Package workspace is the only way from a tool to the file system.
//
// A path is first resolved: its symlinks are followed and the result is checked
// against the roots. It is then opened from its root one folder at a time,
// through [os.Root], refusing any link on the way. What is opened is therefore
// what was checked, however the tree changes in between.
package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tieline/tieline/internal/config"
	"github.com/tieline/tieline/internal/home"
	"github.com/tieline/tieline/internal/policy"
)

// A Set is the workspaces of all chats.
type Set struct {
	roots   []string // without symlinks; none means that chats get their own folders
	blocked []string // out of reach even inside a root
	jailed  bool
	shared  bool
	home    home.Home
	chats   chatFolders
}

// NewSet checks the owner's roots.
func NewSet(cfg *config.Config, h home.Home) (*Set, error) {
	s := &Set{jailed: cfg.Sandbox != config.SandboxOff, shared: cfg.Shared, home: h}
	s.chats.home = h
	for _, path := range []string{h.Config, h.State, cfg.File} {
		if path == "" {
			continue
		}
		resolved, err := followLinks(path)
		if err != nil {
			return nil, err
		}
		s.blocked = append(s.blocked, resolved)
	}
	for _, root := range cfg.Roots {
		resolved, err := s.checkRoot(root)
		if err != nil {
			return nil, fmt.Errorf("root %s: %w", root, cause(err))
		}
		if !slices.Contains(s.roots, resolved) {
			s.roots = append(s.roots, resolved)
		}
	}
	return s, nil
}

func (s *Set) checkRoot(root string) (string, error) {
	resolved, err := filepath.EvalSymlinks(root)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(resolved)
	switch {
	case err != nil:
		return "", err
	case !info.IsDir():
		return "", errors.New("not a folder")
	case s.isBlocked(resolved):
		return "", errors.New("it is inside Tieline's own home, which no tool may reach")
	}
	return resolved, nil
}

func (s *Set) isBlocked(abs string) bool {
	return slices.ContainsFunc(s.blocked, func(dir string) bool { return within(dir, abs) })
}

// For returns the workspace of a chat.
func (s *Set) For(chat string) *Workspace {
	if s.shared {
		chat = ""
	}
	return &Workspace{set: s, chat: chat}
}

// A Workspace is the folders that one chat works in.
type Workspace struct {
	set  *Set
	chat string
}

// Roots returns the workspace's folders. A chat that has yet to use its own folder has none.
func (w *Workspace) Roots() []string {
	if len(w.set.roots) > 0 {
		return w.set.roots
	}
	if dir := w.set.chats.find(w.chat); dir != "" {
		return []string{dir}
	}
	return nil
}

// useRoots is Roots for a real use, which makes the chat's folder.
func (w *Workspace) useRoots() ([]string, error) {
	if len(w.set.roots) > 0 {
		return w.set.roots, nil
	}
	dir, err := w.set.chats.make(w.chat)
	if err != nil {
		return nil, fmt.Errorf("cannot make this chat's folder: %w", err)
	}
	return []string{dir}, nil
}

// Allows reports whether a crawl of a resolved folder may show its descendant at abs.
func (w *Workspace) Allows(abs string) bool { return !w.set.isBlocked(abs) }

// A Path is a place that the workspace allows. It need not exist.
type Path struct {
	abs   string
	root  string // the outermost root that holds it; "" for a path outside them all
	first string // the root that relative paths start at
}

// Abs returns the absolute path, without symlinks.
func (p Path) Abs() string { return p.abs }

// Root returns the root that holds p, or the first root if none does.
func (p Path) Root() string {
	if p.root == "" {
		return p.first
	}
	return p.root
}

// String returns the shortest name by which a call reaches p, with forward slashes.
func (p Path) String() string {
	if within(p.first, p.abs) {
		if rel, err := filepath.Rel(p.first, p.abs); err == nil {
			if strings.HasPrefix(rel, "~") {
				return "./" + filepath.ToSlash(rel)
			}
			return filepath.ToSlash(rel)
		}
	}
	return filepath.ToSlash(p.abs)
}

// Resolve follows the symlinks in a caller's path and checks where it leads.
// The empty path is the first root.
func (w *Workspace) Resolve(name string) (Path, error) { return w.resolve(name, followLinks) }

// ResolveDir is Resolve for a folder that must exist.
func (w *Workspace) ResolveDir(name string) (Path, error) {
	p, err := w.Resolve(name)
	if err != nil {
		return Path{}, err
	}
	info, err := w.Stat(p)
	if err == nil && !info.IsDir() {
		err = p.fail(ErrNotDir)
	}
	return p, err
}

// ResolveLink is Resolve, but a symlink at the end of the path stands for itself.
func (w *Workspace) ResolveLink(name string) (Path, error) {
	return w.resolve(name, func(abs string) (string, error) {
		dir, err := followLinks(filepath.Dir(abs))
		return filepath.Join(dir, filepath.Base(abs)), err
	})
}

func (w *Workspace) resolve(name string, follow func(string) (string, error)) (Path, error) {
	if strings.ContainsRune(name, 0) {
		return Path{}, fmt.Errorf("path %q holds a NUL byte", name)
	}
	roots, err := w.useRoots()
	if err != nil {
		return Path{}, err
	}
	given, err := home.Expand(name)
	if err != nil {
		return Path{}, err
	}
	if !filepath.IsAbs(given) {
		given = filepath.Join(roots[0], given)
	}
	given = filepath.Clean(given)

	// The policy speaks first, so that an error tells nothing about what lies outside.
	abs, followErr := follow(given)
	p := Path{abs: abs, first: roots[0]}
	for _, root := range roots {
		if within(root, abs) && (p.root == "" || within(root, p.root)) {
			p.root = root
		}
	}
	switch {
	case w.set.isBlocked(abs):
		return Path{}, refuseHome(name)
	case p.root == "" && w.set.jailed:
		return Path{}, policy.Refuse("%s leads outside the roots (%s). The owner can add a folder with --root, or to roots in config.toml.",
			name, strings.Join(roots, ", "))
	case followErr != nil:
		return Path{}, p.fail(followErr)
	}
	return p, nil
}

func refuseHome(name string) error {
	return policy.Refuse("%s is part of Tieline's own config and state, which no tool may reach. The owner changes settings with `tieline config`.", name)
}

// followLinks is [filepath.EvalSymlinks] for a path whose end may not exist.
// Even with an error, it returns where the path leads as far as it could be followed.
func followLinks(abs string) (_ string, failure error) {
	const maxLinks = 40
	rest := ""
	for links := 0; ; {
		resolved, err := filepath.EvalSymlinks(abs)
		if err == nil {
			return filepath.Join(resolved, rest), failure
		}
		if failure == nil && !errors.Is(err, fs.ErrNotExist) {
			failure = err
		}
		parent := filepath.Dir(abs)
		if parent == abs {
			return filepath.Join(abs, rest), err
		}
		target, err := os.Readlink(abs)
		if err != nil {
			abs, rest = parent, filepath.Join(filepath.Base(abs), rest)
			continue
		}
		dir, err := filepath.EvalSymlinks(parent)
		if links++; err != nil || links > maxLinks {
			return filepath.Join(abs, rest), cmp.Or(err, errors.New("too many links"))
		}
		if abs = filepath.Clean(target); !filepath.IsAbs(target) {
			abs = filepath.Join(dir, target)
		}
	}
}

// within reports whether path is dir or lies below it. Both are clean and absolute.
func within(dir, path string) bool {
	if len(path) < len(dir) || !samePath(path[:len(dir)], dir) {
		return false
	}
	return len(path) == len(dir) || os.IsPathSeparator(path[len(dir)]) || os.IsPathSeparator(dir[len(dir)-1])
}

// fail names p in an error from the OS.
func (p Path) fail(err error) error {
	if _, refused := errors.AsType[*policy.Refusal](err); refused {
		return err
	}
	return fmt.Errorf("%s: %w", p, cause(err))
}

// cause drops the system call and the partial path from an error.
func cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	if e, ok := errors.AsType[*os.LinkError](err); ok {
		return e.Err
	}
	return err
}
