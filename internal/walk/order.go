package walk

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
)

// Compare orders paths as a tree is read: by name within a folder, and a
// folder's content directly after the folder.
func Compare(a, b string) int {
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
		case a[i] == '/':
			return -1
		case b[i] == '/':
			return 1
		default:
			return cmp.Compare(a[i], b[i])
		}
	}
	return cmp.Compare(len(a), len(b))
}

// Least keeps the n least of the values that concurrent visits add, so that a
// page of results is the same on every run and memory follows n, not the tree.
type Least[T any] struct {
	n       int
	compare func(a, b T) int
	bound   atomic.Pointer[T] // the n-th least value at the last trim

	mu     sync.Mutex
	values []T
}

// NewLeast returns an empty collection. n must be positive.
func NewLeast[T any](n int, compare func(a, b T) int) *Least[T] {
	return &Least[T]{n: n, compare: compare}
}

// Admits reports whether v could still be among the least. Once it is false
// for a value, it stays so, which lets a walk skip the work of finding it.
func (l *Least[T]) Admits(v T) bool {
	bound := l.bound.Load()
	return bound == nil || l.compare(v, *bound) < 0
}

// Add offers a value.
func (l *Least[T]) Add(v T) {
	if !l.Admits(v) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.values = append(l.values, v)
	if len(l.values) >= 2*l.n || len(l.values) == l.n {
		l.trim()
	}
}

// Sorted returns the least values, in order.
func (l *Least[T]) Sorted() []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.trim()
	return slices.Clone(l.values)
}

func (l *Least[T]) trim() {
	slices.SortFunc(l.values, l.compare)
	if len(l.values) >= l.n {
		l.values = slices.Delete(l.values, l.n, len(l.values))
		l.bound.Store(new(l.values[l.n-1]))
	}
}
