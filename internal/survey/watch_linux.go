package survey

import (
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// maxWatches leaves the user's allowance of watches to their editor. Further folders are polled.
const maxWatches = 20_000

// A watcher is inotify with no goroutine. The kernel queues an event before the
// call that caused it returns, so an empty queue proves that nothing has changed.
type watcher struct {
	fd      int
	folders map[int]*folder
	watches map[*folder]int
	buf     []byte
}

func newWatcher() *watcher {
	fd, _ := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK) // with -1, every folder is polled
	return &watcher{fd: fd, folders: map[int]*folder{}, watches: map[*folder]int{}, buf: make([]byte, 16<<10)}
}

func (w *watcher) close() { unix.Close(w.fd) }

func (w *watcher) live(f *folder) bool { return w.folders[w.watches[f]] == f }

func (w *watcher) add(f *folder) bool {
	const events = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB
	if w.live(f) || len(w.folders) >= maxWatches {
		return w.live(f)
	}
	watch, err := unix.InotifyAddWatch(w.fd, f.path, events|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW)
	if err != nil {
		return false
	}
	w.watches[f], w.folders[watch] = watch, f // a folder that has moved takes its watch along
	return true
}

func (w *watcher) remove(f *folder) {
	if w.live(f) {
		_, _ = unix.InotifyRmWatch(w.fd, uint32(w.watches[f])) // the kernel drops it with a deleted folder
		delete(w.folders, w.watches[f])
	}
	delete(w.watches, f)
}

// drain reports what has happened in each folder, and whether that is all.
func (w *watcher) drain(report func(f *folder, name string, isDir bool)) (complete bool) {
	for complete = true; ; {
		n, err := unix.Read(w.fd, w.buf)
		if err != nil {
			return complete
		}
		for events := w.buf[:n]; len(events) > 0; {
			field := func(at int) uint32 { return binary.NativeEndian.Uint32(events[at:]) }
			watch, mask, end := int(int32(field(0))), field(4), unix.SizeofInotifyEvent+int(field(12))
			switch f := w.folders[watch]; {
			case mask&unix.IN_Q_OVERFLOW != 0:
				complete = false
			case mask&unix.IN_IGNORED != 0:
				delete(w.folders, watch)
			case f != nil:
				report(f, unix.ByteSliceToString(events[unix.SizeofInotifyEvent:end]), mask&unix.IN_ISDIR != 0)
			}
			events = events[end:]
		}
	}
}
