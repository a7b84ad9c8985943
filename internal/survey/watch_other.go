//go:build !linux

package survey

// A watcher here covers no folder, so each is polled.
type watcher struct{}

func newWatcher() *watcher { return nil }

func (*watcher) close()                                 {}
func (*watcher) live(*folder) bool                      { return false }
func (*watcher) add(*folder) bool                       { return false }
func (*watcher) remove(*folder)                         {}
func (*watcher) drain(func(*folder, string, bool)) bool { return true }
