package edit

import (
	"sync"

	"github.com/gokiln/kiln/ir"
)

// A Table holds a T for each value, the zero T until one is set. It grows with the kernel.
//
// A kernel meets about a hundred passes, and each wants a few tables. Making them anew would be most
// of what the compiler allocates, so a pass that is done with one should release it.
type Table[T any] struct {
	items []T // zero beyond its length
}

// NewTable returns a table with room for the values that k has now.
func NewTable[T any](k *ir.Kernel) (t Table[T]) {
	t.grow(k.NumValues())
	return t
}

// Get returns v's entry.
func (t *Table[T]) Get(v *ir.Value) (item T) {
	if uint(v.ID) < uint(len(t.items)) {
		item = t.items[v.ID]
	}
	return item
}

// Set changes v's entry.
//
//go:noinline
func (t *Table[T]) Set(v *ir.Value, item T) { *t.At(v) = item }

// At returns the place of v's entry, which is good until the table next grows.
func (t *Table[T]) At(v *ir.Value) *T {
	if v.ID >= len(t.items) {
		t.grow(v.ID + 1)
	}
	return &t.items[v.ID]
}

// Release empties the table, and lets another have its memory.
func (t *Table[T]) Release() {
	Recycle(t.items)
	t.items = nil
}

func (t *Table[T]) grow(n int) {
	n += n/8 + 32
	if n <= cap(t.items) {
		t.items = t.items[:n]
		return
	}
	items := Scratch[T](n)
	copy(items, t.items)
	t.items = items
}

// pools has a *sync.Pool of zeroed slices for each type of element. The key is a nil pointer to that type.
var pools sync.Map

func poolOf[T any]() *sync.Pool {
	pool, ok := pools.Load((*T)(nil))
	if !ok {
		pool, _ = pools.LoadOrStore((*T)(nil), new(sync.Pool))
	}
	return pool.(*sync.Pool)
}

// Scratch returns n zeros, in memory that was recycled if there is any.
func Scratch[T any](n int) []T {
	if old, ok := poolOf[T]().Get().(*[]T); ok && cap(*old) >= n {
		return (*old)[:n]
	}
	return make([]T, n, 2*n) // kernels grow
}

// Recycle takes back what Scratch gave.
func Recycle[T any](items []T) {
	if items != nil {
		clear(items)
		poolOf[T]().Put(&items)
	}
}
