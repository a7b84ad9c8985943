package audit

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tieline/tieline/internal/home"
)

// keptFiles bounds the rotated files together, in multiples of one full file.
const keptFiles = 10

// lock takes the lock under which the log's files are written, renamed, removed and opened.
func lock(dir string) (unlock func(), err error) {
	ctx, cancel := context.WithTimeoutCause(context.Background(), time.Second, home.ErrLocked)
	defer cancel()
	if unlock, err = home.Lock(ctx, filepath.Join(dir, "audit.lock")); err != nil {
		return nil, fmt.Errorf("audit log: %w", err)
	}
	return unlock, nil
}

func current(dir string) string { return filepath.Join(dir, "audit.jsonl") }

// rotated returns the paths of the rotated files, oldest first.
func rotated(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // a folder that cannot be read fails the next step too
	for _, e := range entries {
		if number(e.Name()) > 0 {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	slices.SortFunc(paths, func(a, b string) int { return number(a) - number(b) })
	return paths
}

// number returns the number of a rotated file, or 0 for any other.
func number(path string) int {
	name, ours := strings.CutPrefix(filepath.Base(path), "audit.")
	name, log := strings.CutSuffix(name, ".jsonl")
	if n, err := strconv.Atoi(name); ours && log && err == nil {
		return n
	}
	return 0
}

// files returns the paths of all of the log's files, oldest first.
func files(dir string) []string {
	paths := rotated(dir)
	if _, err := os.Stat(current(dir)); !os.IsNotExist(err) {
		paths = append(paths, current(dir))
	}
	return paths
}

// tidy rotates the current file if it is old or has no room for more bytes, and deletes what is past
// keeping. It needs the lock. What fails, as on Windows while a reader has a file open, is tried again later.
func (l *Log) tidy(more int) {
	l.tidied = time.Now()
	old := rotated(l.dir)
	if l.due(more) {
		n := 1
		if len(old) > 0 {
			n += number(old[len(old)-1])
		}
		if next := filepath.Join(l.dir, fmt.Sprintf("audit.%06d.jsonl", n)); os.Rename(current(l.dir), next) == nil {
			old = append(old, next)
		}
	}
	var total int64
	for _, path := range slices.Backward(old) {
		info, err := os.Stat(path)
		if err != nil {
			continue
		}
		total += info.Size()
		if total > keptFiles*l.opts.MaxFileBytes || l.opts.Retention > 0 && time.Since(info.ModTime()) > l.opts.Retention {
			_ = os.Remove(path)
		}
	}
}

// due reports whether the current file should be rotated. Files go whole, so one
// may span only an eighth of the retention: no entry then outstays it by much more.
func (l *Log) due(more int) bool {
	f, err := os.Open(current(l.dir))
	if err != nil {
		return false
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || info.Size() == 0 {
		return false
	}
	if info.Size()+int64(more) > l.opts.MaxFileBytes {
		return true
	}
	for lines := bufio.NewScanner(f); lines.Scan(); {
		if first, ok := decode(lines.Bytes()); ok {
			return l.opts.Retention > 0 && time.Since(first.Time) > l.opts.Retention/8
		}
	}
	return true // nothing in it can be read
}
