package host

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/gokiln/kiln/internal/abi/packed"
	"github.com/gokiln/kiln/internal/runtime/driver"
)

// Elements that hold strings, slices or pointers share their allocation with all that they lead to, as
// package packed lays it out. A View covers only the elements, but any work on it uses the whole block.

// UploadPacked makes v a buffer of the n values of type t at src.
func UploadPacked(v *View, d *Device, t reflect.Type, src unsafe.Pointer, n int) error {
	plan, err := packed.NewPlan(t, src, n)
	if err != nil {
		return fmt.Errorf("kiln: element type %v is %w: %w", t, driver.ErrUnsupported, err)
	}
	inPlace := d != nil && d.Info.Driver == CPU
	upload := func(size int64) (driver.Memory, error) {
		if inPlace {
			return d.driver.Alloc(size)
		}
		block := make([]byte, size)
		plan.Pack(block, 0)
		return d.driver.Upload(block)
	}
	if err := v.own(d, plan.Size/8, 8, &Allocation{Origin: Uploaded}, upload); err != nil {
		return failed("upload", err)
	}
	if inPlace {
		plan.Pack(unsafe.Slice((*byte)(Pointer(v)), plan.Size), v.base())
	}
	v.offset, v.stride, v.length = int64(plan.First), int64(t.Size()), n
	v.alloc.packed = n
	return nil
}

// base returns what the pointers in v's block count from.
func (v *View) base() uintptr {
	if v.empty() || v.alloc.device.Info.Driver != CPU {
		return 0
	}
	return uintptr(v.alloc.address)
}

// block returns a view of all of v's allocation, in words of 8 bytes.
func (v *View) block() *View {
	if v.empty() {
		return nil
	}
	whole := &View{alloc: v.alloc, stride: 8, length: int(v.alloc.Size / 8), tether: v.tether}
	whole.closed.Store(v.closed.Load())
	return whole
}

// Packed adds a buffer of packed elements, which may be nil: its block, its base, and a pointer to the first.
func (c *Call) Packed(name string, v *View, writes bool) {
	c.Buffer(name, v.block(), writes)
	c.Word(uint64(v.base()))
	if v.empty() {
		c.Word(0)
	} else {
		c.Word(uint64(v.base()) + uint64(v.offset))
	}
}

// Word adds an argument of 64 bits.
func (c *Call) Word(bits uint64) { c.Value(unsafe.Slice((*byte)(unsafe.Pointer(&bits)), 8), 8) }

// ReadPacked waits for the queue's work, and returns the address of a copy of the n elements of src, which have type t.
func (q *Queue) ReadPacked(ctx context.Context, t reflect.Type, n int, src *View) (unsafe.Pointer, error) {
	if n != Len(src) || n == 0 {
		return nil, q.Read(ctx, nil, n, src) // for the error, or only to wait
	}
	whole := src.block()
	block := make([]byte, whole.size())
	if err := q.Read(ctx, block, whole.length, whole); err != nil {
		return nil, err
	}
	values, err := packed.Unpack(t, block, src.base(), int(src.offset), n)
	return values, failed("read", err)
}

// WritePacked queues the replacing of dst's block by one of the n values of type t at src.
func (q *Queue) WritePacked(dst *View, t reflect.Type, src unsafe.Pointer, n int) error {
	if n != Len(dst) || n == 0 {
		return q.Write(dst, nil, n)
	}
	if err := q.Admit(dst, true); err != nil {
		return failed("write", err)
	}
	plan, err := packed.NewPlan(t, src, n)
	whole := dst.block()
	switch {
	case err != nil:
	case dst.length != dst.alloc.packed:
		err = errors.New("the elements hold pointers, so only the whole buffer can be written")
	case int64(plan.Size) > whole.size() || int64(plan.First) != dst.offset:
		err = fmt.Errorf("the values and what they point to take %d bytes, and do not fit the buffer's %d; upload a new one", plan.Size, whole.size())
	default:
		block := make([]byte, whole.size())
		plan.Pack(block, dst.base())
		return q.Write(whole, block, whole.length)
	}
	return failed("write", err)
}
