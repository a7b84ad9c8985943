package workspace

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/tieline/tieline/internal/home"
)

// Change alters the files at paths, all of them or none, under locks that all
// of Tieline's processes share. Files keep their mode, owner and extended
// attributes, and missing folders are made.
//
// plan says what becomes of them; if it fails, nothing changes. It is called
// again, with a new batch, if another program writes one of them meanwhile.
func (w *Workspace) Change(ctx context.Context, paths []Path, plan func(*Batch) error) error {
	for _, p := range paths {
		if err := w.CheckWrite(p); err != nil {
			return err
		}
	}
	unlock, err := w.lock(ctx, paths)
	if err != nil {
		return err
	}
	defer unlock()
	for attempt := 1; ; attempt++ {
		if err := w.attempt(ctx, paths, plan); !errors.Is(err, errChanged) || attempt == 3 {
			return err
		}
	}
}

// Write is [Workspace.Change] for replacing or creating one file.
//
// content is given the file as it is, or nil if there is none, and returns what
// it should hold: the reader may draw on old. A nil reader changes nothing.
func (w *Workspace) Write(ctx context.Context, p Path, content func(old *os.File) (io.Reader, error)) error {
	return w.Change(ctx, []Path{p}, func(b *Batch) error {
		old, err := b.Open(p)
		if err != nil {
			return err
		}
		r, err := content(old)
		if r == nil || err != nil {
			return err
		}
		return b.Put(p, r)
	})
}

func (w *Workspace) attempt(ctx context.Context, paths []Path, plan func(*Batch) error) error {
	b := &Batch{w: w, byPath: make(map[string]*slot, len(paths))}
	defer b.closeFiles()
	for _, p := range paths {
		if err := b.include(p); err != nil {
			return err
		}
	}
	if err := plan(b); err != nil {
		return err
	}
	if err := b.checkNesting(); err != nil || b.discarded {
		return err
	}
	return b.commit(ctx)
}

// lockBuckets is how many locks all files share, so that lock files do not pile up.
const lockBuckets = 64

// lock takes each bucket once and in rising order, so no two callers can each
// hold a lock that the other waits for.
func (w *Workspace) lock(ctx context.Context, paths []Path) (unlock func(), err error) {
	var wanted [lockBuckets]*Path
	for i, p := range paths {
		wanted[crc32.ChecksumIEEE([]byte(strings.ToLower(p.abs)))%lockBuckets] = &paths[i]
	}
	var held []func()
	unlock = func() {
		for _, release := range slices.Backward(held) {
			release()
		}
	}
	for bucket, p := range wanted {
		if p == nil {
			continue
		}
		release, err := home.Lock(ctx, w.set.home.Path("locks", fmt.Sprintf("edit-%02d", bucket)))
		if err != nil {
			unlock()
			return nil, fmt.Errorf("cannot lock %s: %w", p, err)
		}
		held = append(held, release)
	}
	return unlock, nil
}
