package survey

// unavailableWatcher is what a user who has used up their inotify instances gets.
func unavailableWatcher() *watcher { return &watcher{fd: -1} }
