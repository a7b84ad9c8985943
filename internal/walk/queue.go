package walk

import (
	"io/fs"
	"slices"
	"sync"
)

// A task is a run of entries of one folder.
type task struct {
	folder  *folder
	entries []fs.DirEntry
}

// A queue shares tasks among workers, newest first. Going deep before going
// wide is what keeps few folders open.
type queue struct {
	mu      sync.Mutex
	changed sync.Cond
	stack   []task
	running int
}

func newQueue() *queue {
	q := &queue{}
	q.changed.L = &q.mu
	return q
}

// add puts tasks at the front, in the order given.
func (q *queue) add(tasks []task) {
	slices.Reverse(tasks)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.stack = append(q.stack, tasks...)
	q.changed.Broadcast()
}

// take waits for a task, which the caller ends with done. It reports false
// when there is none and no running task could add one.
func (q *queue) take() (task, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.stack) == 0 {
		if q.running == 0 {
			return task{}, false
		}
		q.changed.Wait()
	}
	last := len(q.stack) - 1
	t := q.stack[last]
	q.stack = slices.Delete(q.stack, last, last+1)
	q.running++
	return t, true
}

func (q *queue) done() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.running--; q.running == 0 {
		q.changed.Broadcast()
	}
}
