//go:build !linux

package survey

func unavailableWatcher() *watcher { return nil }
