package kiln

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/gokiln/kiln/internal/runtime/host"
)

// A Buffer is a []T in a device's memory, with Go's own layout.
// Only [Upload] makes one whose elements hold strings, slices or pointers.
// Its methods use the device's own queue. A nil *Buffer is like a nil slice.
type Buffer[T any] struct {
	_ [0]*T // forbids converting one buffer type to another
	bufferView
}

type bufferView = host.View

func (b *Buffer[T]) inner() *host.View {
	if b == nil {
		return nil
	}
	return &b.bufferView
}

// Alloc returns a buffer of n zeroed elements, aligned to 256 bytes and ready for every queue.
func Alloc[T any](d *Device, n int) (*Buffer[T], error) {
	return newBuffer[T](func(v *host.View, size, _ int) error { return host.Alloc(v, d.inner(), n, size) })
}

// Upload is like [Alloc], with a copy of src as the contents.
//
// If the elements hold strings, slices or pointers, as in a []string, a [][]float32 or an [image.RGBA], the copy is deep:
// the buffer also has all that they lead to, shared just as it is in src, but for the slices' spare capacity.
// Reading the buffer gives a deep copy too. Only the whole of it can be written, with values that take no more room.
func Upload[T any](d *Device, src []T) (*Buffer[T], error) {
	if isPacked[T]() {
		return uploadPacked(d, src)
	}
	return newBuffer[T](func(v *host.View, size, _ int) error {
		return host.Upload(v, d.inner(), len(src), size, bytesOf(src))
	})
}

// Borrow returns a read-only buffer of src. Where the device can read host memory it makes no
// copy, so src must not change until the buffer is closed and the work that uses it has ended.
func Borrow[T any](d *Device, src []T) (*Buffer[T], error) {
	return newBuffer[T](func(v *host.View, size, _ int) error {
		return host.Borrow(v, d.inner(), len(src), size, bytesOf(src))
	})
}

// Scratch returns a buffer of n elements with any contents, for work on q alone. Close it as soon
// as that work is queued: q then lends the memory again, so calling Scratch often costs little.
//
// Under [Record] the graph keeps the memory, and its runs on different queues take turns.
func Scratch[T any](q Queue, n int) (*Buffer[T], error) {
	return newBuffer[T](func(v *host.View, size, _ int) error {
		return host.Through(q, func(q *host.Queue) error { return host.Scratch(v, q, n, size) })
	})
}

// Wrap returns a buffer of the n elements that other CUDA code allocated at address, in the
// device's primary context. Closing it frees nothing. Other drivers return [ErrUnsupported].
func Wrap[T any](d *Device, address uint64, n int) (*Buffer[T], error) {
	return newBuffer[T](func(v *host.View, size, align int) error {
		return host.Wrap(v, d.inner(), n, size, align, address)
	})
}

// View returns the bytes of b as elements of another type. They must start at a multiple of
// U's alignment, and be a whole number of U.
func View[U, T any](b *Buffer[T]) (*Buffer[U], error) {
	if err := cmp.Or(checkElement(reflect.TypeFor[T]()), checkElement(reflect.TypeFor[U]())); err != nil || b == nil {
		return nil, err
	}
	return newBuffer[U](func(v *host.View, size, align int) error { return host.Cast(v, b.inner(), size, align) })
}

// Overlap reports whether a and b have some bytes in common, and whether they are just the same bytes.
func Overlap[T, U any](a *Buffer[T], b *Buffer[U]) (some, same bool) {
	return host.Overlap(a.inner(), b.inner())
}

// Readable returns the error that work on q would get for reading b, if any. With it and [Writable],
// a library can refuse a call of several steps before the first has changed anything.
func Readable[T any](q Queue, b *Buffer[T]) error { return host.Admit(q, b.inner(), false) }

// Writable is like [Readable], for work that writes b.
func Writable[T any](q Queue, b *Buffer[T]) error { return host.Admit(q, b.inner(), true) }

func newBuffer[T any](fill func(v *host.View, size, align int) error) (*Buffer[T], error) {
	t := reflect.TypeFor[T]()
	if err := checkElement(t); err != nil {
		return nil, err
	}
	b := new(Buffer[T])
	if err := fill(b.inner(), int(t.Size()), t.Align()); err != nil {
		return nil, err
	}
	return b, nil
}

func checkElement(t reflect.Type) error {
	if part := pointerIn(t); part != nil {
		return fmt.Errorf("kiln: element type %v is %w: it holds pointers (in %v), which only Upload can put on a device", t, ErrUnsupported, part)
	}
	return nil
}

// pointerIn returns a part of t that holds a pointer, or nil.
func pointerIn(t reflect.Type) reflect.Type {
	switch t.Kind() {
	case reflect.Array:
		return pointerIn(t.Elem())
	case reflect.Struct:
		for i := range t.NumField() { // ranging over Fields would make every call allocate
			if part := pointerIn(t.Field(i).Type); part != nil {
				return part
			}
		}
	case reflect.Pointer, reflect.UnsafePointer, reflect.Slice, reflect.String, reflect.Map,
		reflect.Chan, reflect.Func, reflect.Interface:
		return t
	}
	return nil
}

func bytesOf[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), uintptr(len(s))*unsafe.Sizeof(s[0]))
}

// Len returns the number of elements.
func (b *Buffer[T]) Len() int { return host.Len(b.inner()) }

// Slice returns a view of the elements from lo up to hi. Views may overlap.
// It panics as Go's slicing does, unless 0 <= lo <= hi <= Len.
func (b *Buffer[T]) Slice(lo, hi int) *Buffer[T] {
	_ = make([]struct{}, b.Len())[lo:hi] // for the runtime's own panic
	if b == nil {
		return nil
	}
	view := new(Buffer[T])
	host.Slice(view.inner(), b.inner(), lo, hi)
	return view
}

// Write queues a copy of src to b, which must be as long. src may be reused once Write returns.
func (b *Buffer[T]) Write(src []T) error {
	d := host.DeviceOf(b.inner())
	if d == nil {
		return checkNilTransfer("write", len(src))
	}
	return write(d.Queue, b, src)
}

// Read waits for the device's queue, and copies b to dst, which must be as long.
func (b *Buffer[T]) Read(dst []T) error {
	d := host.DeviceOf(b.inner())
	if d == nil {
		return checkNilTransfer("read", len(dst))
	}
	return read(context.Background(), d.Queue, dst, b)
}

func checkNilTransfer(op string, n int) error {
	if n != 0 {
		return fmt.Errorf("kiln: %s: lengths differ: the buffer is nil and the slice has %d elements", op, n)
	}
	return nil
}

// Download is like [Buffer.Read], into a new slice.
func (b *Buffer[T]) Download() ([]T, error) {
	if b == nil {
		return nil, nil
	}
	dst := make([]T, b.Len())
	if err := b.Read(dst); err != nil {
		return nil, err
	}
	return dst, nil
}

// At is like [Buffer.Read], for the one element at index i.
func (b *Buffer[T]) At(i int) (T, error) {
	var one [1]T
	if i < 0 || i >= b.Len() {
		return one[0], fmt.Errorf("kiln: read: index out of range [%d] with length %d", i, b.Len())
	}
	err := b.Slice(i, i+1).Read(one[:])
	return one[0], err
}

// Address returns the device's address of the first element, for other code that uses the same
// device. It is valid until the buffer is closed, which the garbage collector then never does.
// It is zero for a nil buffer.
func (b *Buffer[T]) Address() (uint64, error) { return host.Address(b.inner()) }

// Close frees b, once the work queued so far has ended, and closes its views. Closing a view
// closes only that view, and frees nothing. Closing twice is harmless.
//
// The garbage collector frees a buffer that no view or graph refers to, but it may be long in coming.
func (b *Buffer[T]) Close() error {
	host.Close(b.inner())
	return nil
}
