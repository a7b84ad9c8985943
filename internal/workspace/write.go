package workspace

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/tieline/tieline/internal/home"
)

// Write replaces or creates the file at p in one step, under a lock that all of
// Tieline's processes share. The file keeps its mode, owner and extended
// attributes, and missing folders are made.
//
// content is given the file as it is, or nil if there is none, and returns what
// it should hold: the reader may draw on old. A nil reader or an error changes
// nothing. content is called again if another program writes the file meanwhile.
func (w *Workspace) Write(ctx context.Context, p Path, content func(old *os.File) (io.Reader, error)) error {
	if err := w.CheckWrite(p); err != nil {
		return err
	}
	// Files share a fixed number of locks, so that lock files do not pile up.
	bucket := crc32.ChecksumIEEE([]byte(strings.ToLower(p.abs))) % 64
	unlock, err := home.Lock(ctx, w.set.home.Path("locks", fmt.Sprintf("edit-%02d", bucket)))
	if err != nil {
		return fmt.Errorf("cannot lock %s: %w", p, err)
	}
	defer unlock()
	for attempt := 1; ; attempt++ {
		if err := w.write(p, content); !errors.Is(err, errChanged) || attempt == 3 {
			return err
		}
	}
}

func (w *Workspace) write(p Path, content func(old *os.File) (io.Reader, error)) error {
	old, err := w.Open(p)
	var before fs.FileInfo
	switch {
	case err == nil:
		defer old.Close()
		if before, err = old.Stat(); err != nil {
			return p.fail(err)
		}
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	r, err := content(old)
	if r == nil || err != nil {
		return err
	}
	if before != nil && before.Mode().Perm()&0o222 == 0 {
		return p.fail(errors.New("is read-only; chmod it first"))
	}
	if err := w.commit(p, r, old, before); err != nil {
		return p.fail(err)
	}
	return nil
}

// commit writes r beside the file and moves it into place.
func (w *Workspace) commit(p Path, r io.Reader, old *os.File, before fs.FileInfo) error {
	dir, name, err := w.openParent(p, true)
	if err != nil {
		return err
	}
	defer dir.Close()

	temp, mode := ".tieline-"+rand.Text()[:10], fs.FileMode(0o666)
	if old != nil {
		mode = 0o600
	}
	f, err := dir.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer dir.Remove(temp) //nolint:errcheck // gone already, unless the write failed or linked it
	if err := errors.Join(fill(f, r, old, before), f.Close()); err != nil {
		return err
	}

	if old == nil {
		// A link, unlike a rename, fails if the name was taken meanwhile. Not every file system has them.
		if dir.Link(temp, name) == nil {
			return nil
		}
	} else {
		old.Close() // Windows does not replace an open file
	}
	if now, _ := dir.Lstat(name); !unchanged(before, now) {
		return errChanged
	}
	return dir.Rename(temp, name)
}

func fill(f *os.File, r io.Reader, old *os.File, before fs.FileInfo) error {
	if _, err := io.Copy(f, r); err != nil {
		return err
	}
	if old != nil {
		copyAttributes(f, old, before)
		if err := f.Chmod(before.Mode()); err != nil && !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	return f.Sync()
}

func unchanged(before, now fs.FileInfo) bool {
	if before == nil || now == nil {
		return before == nil && now == nil
	}
	return os.SameFile(before, now) && before.Size() == now.Size() && before.ModTime().Equal(now.ModTime())
}
