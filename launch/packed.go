package launch

import "github.com/gokiln/kiln"

// PackedSlice is like [Slice], for elements that hold strings, slices or pointers.
func PackedSlice[T any](c *Call, name string, b *kiln.Buffer[T], access Access) {
	c.inner().Packed(name, viewOf(b), bool(access))
	c.inner().Word(uint64(b.Len()))
}

// PackedPointer is like [Pointer], for such an element.
func PackedPointer[T any](c *Call, name string, b *kiln.Buffer[T], access Access) {
	c.inner().Packed(name, viewOf(b), bool(access))
	checkPointer(c, name, b)
}
