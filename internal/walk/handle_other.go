//go:build !unix

package walk

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

// A handle is an open directory, from which single names are opened.
//
// An os.Root follows a link that stays inside it, so whatever was opened is
// compared with what the name itself is.
type handle struct {
	root *os.Root
	file *os.File
}

var errReplaced = errors.New("replaced while it was being opened")

func openStart(dir *os.Root) (handle, error) { return openBelow(dir, ".") }

func openBelow(dir *os.Root, name string) (handle, error) {
	sub, err := dir.OpenRoot(name)
	if err != nil {
		return handle{}, err
	}
	f, err := sub.Open(".")
	if err != nil {
		sub.Close()
		return handle{}, err
	}
	return handle{sub, f}, nil
}

func (h handle) close() {
	h.file.Close()
	h.root.Close()
}

func (h handle) readDir(n int) ([]fs.DirEntry, error) { return h.file.ReadDir(n) }

func (h handle) openDir(name string) (handle, error) {
	sub, err := openBelow(h.root, name)
	if err != nil {
		return handle{}, err
	}
	if err := h.confirm(name, sub.file, fs.FileMode.IsDir); err != nil {
		sub.close()
		return handle{}, err
	}
	return sub, nil
}

func (h handle) openFile(name string) (io.ReadCloser, error) {
	f, err := h.root.Open(name)
	if err != nil {
		return nil, err
	}
	if err := h.confirm(name, f, fs.FileMode.IsRegular); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (h handle) confirm(name string, f *os.File, rightType func(fs.FileMode) bool) error {
	named, err := h.lstat(name)
	if err != nil {
		return err
	}
	opened, err := f.Stat()
	if err != nil {
		return err
	}
	if !rightType(named.Mode()) || !os.SameFile(named, opened) {
		return errReplaced
	}
	return nil
}

func (h handle) lstat(name string) (fs.FileInfo, error) { return h.root.Lstat(name) }

func (h handle) readlink(name string) (string, error) { return h.root.Readlink(name) }
