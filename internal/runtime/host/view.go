package host

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/cpu"
	"github.com/gokiln/kiln/internal/runtime/marks"
)

var (
	errBufferClosed = fmt.Errorf("the buffer is %w", driver.ErrClosed)
	errBorrowed     = errors.New("the buffer is borrowed, and so read-only")
)

// An Origin says which call made an Allocation.
type Origin uint8

// The origins.
const (
	Allocated Origin = iota
	Uploaded
	Borrowed    // and so read-only
	Lent        // by a queue, as scratch memory
	Wrapped     // owned by other code, and not counted
	OfVariables // an Image
)

// Counted reports whether the memory is one of the program's buffers, which it should close.
func (o Origin) Counted() bool { return o != Wrapped && o != OfVariables }

// An Allocation is device memory and the count of calls that use it.
type Allocation struct {
	Size   int64
	Origin Origin

	lease
	device  *Device
	memory  driver.Memory
	address uint64
	lender  *Queue      // of scratch memory
	block   *block      // that it lent
	strayed atomic.Bool // it is scratch memory, and another queue has used it
	keeper  *Keeper     // of the scope that made it
	packed  int         // elements, if they hold pointers
	marks   marks.Set
	exposed atomic.Bool // its address has been taken
	dropped atomic.Bool // the cleanup has closed it
}

// done ends a use. The caller is inside the device's gate.
func (a *Allocation) done() {
	if !a.release() {
		return
	}
	if a.device.observed() {
		a.tell(OpFree, 0)
	}
	switch {
	case a.lender == nil:
		a.memory.Free()
	case a.strayed.Load():
		a.block.drop() // the lender's order does not cover the other queue's work
	default:
		a.lender.spares.put(a.block, a.lender.spareBudget())
	}
	if a.Origin.Counted() {
		a.device.count(-1, -a.Size)
	}
}

// A View is a run of elements in an allocation. A nil View is an empty one of any device.
type View struct {
	alloc  *Allocation
	offset int64 // in bytes
	stride int64
	length int
	tether *tether
	owns   bool // it is the first view, whose closing frees the allocation
	closed atomic.Bool
}

// A Viewer is a type that embeds a View: a *kiln.Buffer.
type Viewer interface{ view() *View }

func (v *View) view() *View { return v }

// ViewOf returns the View inside b, which must not be a nil pointer.
func ViewOf(b Viewer) *View { return b.view() }

// Alloc makes v a buffer of n zeroed elements.
func Alloc(v *View, d *Device, n, stride int) error {
	alloc := func(size int64) (driver.Memory, error) { return d.driver.Alloc(size) }
	return failed("alloc", v.own(d, n, stride, &Allocation{}, alloc))
}

// Upload makes v a buffer of the n elements in data.
func Upload(v *View, d *Device, n, stride int, data []byte) error {
	upload := func(int64) (driver.Memory, error) { return d.driver.Upload(data) }
	return failed("upload", v.own(d, n, stride, &Allocation{Origin: Uploaded}, upload))
}

// Borrow makes v a read-only buffer of the n elements in data, which it may use in place.
func Borrow(v *View, d *Device, n, stride int, data []byte) error {
	borrow := func(int64) (driver.Memory, error) { return d.driver.Borrow(data) }
	return failed("borrow", v.own(d, n, stride, &Allocation{Origin: Borrowed}, borrow))
}

// A wrapper is a device that can use memory which other code allocated.
type wrapper interface {
	Wrap(address uint64, size int64) (driver.Memory, error)
}

// Wrap makes v a buffer of n elements that other code allocated at address.
func Wrap(v *View, d *Device, n, stride, align int, address uint64) error {
	wrap := func(size int64) (driver.Memory, error) {
		w, ok := d.driver.(wrapper)
		if !ok {
			return nil, fmt.Errorf("foreign memory is %w on %s", driver.ErrLacking, d.Info.Name())
		}
		if address == 0 || address%uint64(align) != 0 {
			return nil, fmt.Errorf("address %#x is zero or not a multiple of %d", address, align)
		}
		return w.Wrap(address, size)
	}
	return failed("wrap", v.own(d, n, stride, &Allocation{Origin: Wrapped}, wrap))
}

func (v *View) own(d *Device, n, stride int, a *Allocation, get func(size int64) (driver.Memory, error)) error {
	if d == nil {
		return errNilDevice
	}
	if err := d.enter(); err != nil {
		return err
	}
	defer d.leave()
	if n < 0 {
		return fmt.Errorf("negative length %d", n)
	}
	// Half of the range leaves drivers room to round a size up.
	if stride > 0 && int64(n) > math.MaxInt64/2/int64(stride) {
		return fmt.Errorf("%w: %d elements of %d bytes are an impossible size", driver.ErrOutOfMemory, n, stride)
	}
	a.device, a.Size = d, int64(n)*int64(stride)
	var began time.Time
	observed := d.observed()
	if observed {
		began = time.Now()
	}
	var err error
	if a.Origin == Lent {
		a.memory, err = get(a.Size) // which mostly allocates nothing
	} else {
		a.memory, err = d.allocate(a.Size, get)
	}
	if err != nil {
		return err
	}
	a.address = a.memory.Address()
	if a.Origin.Counted() {
		d.count(1, a.Size)
	}
	v.alloc, v.stride, v.length, v.tether, v.owns = a, int64(stride), n, a.tie(), true
	if observed {
		a.tell(OpAlloc, time.Since(began))
	}
	runtime.KeepAlive(v)
	return nil
}

// Len returns the number of elements in v.
func Len(v *View) int {
	if v == nil {
		return 0
	}
	return v.length
}

// Stride returns the bytes in an element of v, which is not nil.
func Stride(v *View) int64 { return v.stride }

func (v *View) size() int64 { return int64(v.length) * v.stride }

func (v *View) empty() bool { return v == nil || v.alloc == nil }

// DeviceOf returns the device that holds v, or nil if v is nil.
func DeviceOf(v *View) *Device {
	if v.empty() {
		return nil
	}
	return v.alloc.device
}

// Overlap reports whether v and w have some bytes in common, or all.
func Overlap(v, w *View) (some, all bool) {
	if v.empty() || w.empty() || v.alloc != w.alloc {
		return false, false
	}
	vEnd, wEnd := v.offset+int64(v.length)*v.stride, w.offset+int64(w.length)*w.stride
	some = max(v.offset, w.offset) < min(vEnd, wEnd)
	return some, some && v.offset == w.offset && vEnd == wEnd
}

// Slice makes v a view of the elements of from between lo and hi, which are in range.
func Slice(v, from *View, lo, hi int) {
	v.alloc, v.offset, v.stride, v.length = from.alloc, from.offset+int64(lo)*from.stride, from.stride, hi-lo
	v.tether = from.tether
	v.closed.Store(from.closed.Load())
}

// Cast makes v a view of the bytes of from as elements of another type.
func Cast(v, from *View, stride, align int) error {
	address, err := from.address()
	switch {
	case err != nil:
	case stride == 0:
		err = errors.New("the new element type has no size")
	case address%uint64(align) != 0:
		err = fmt.Errorf("misaligned view: the buffer starts %d bytes past a multiple of %d", address%uint64(align), align)
	case from.size()%int64(stride) != 0:
		err = fmt.Errorf("a length of %d bytes is not a multiple of the new element's %d", from.size(), stride)
	default:
		v.alloc, v.offset, v.stride, v.length = from.alloc, from.offset, int64(stride), int(from.size()/int64(stride))
		v.tether = from.tether
	}
	return failed("view", err)
}

// Address returns where the device sees the first element of v.
func Address(v *View) (uint64, error) {
	address, err := v.address()
	if err == nil && address != 0 {
		v.alloc.exposed.Store(true)
		err = v.alloc.device.share()
	}
	runtime.KeepAlive(v)
	return address, failed("address", err)
}

// share tells a driver that fills new memory in the background that other code may look at it.
func (d *Device) share() error {
	if err := d.enter(); err != nil {
		return err
	}
	defer d.leave()
	if s, ok := d.driver.(interface{ Share() error }); ok {
		return s.Share()
	}
	return nil
}

func (v *View) address() (uint64, error) {
	switch {
	case v.empty():
		return 0, nil
	case v.alloc.device.gate.closed():
		return 0, errDeviceClosed
	case v.closed.Load() || v.alloc.closed():
		return 0, errBufferClosed
	}
	return v.alloc.address + uint64(v.offset), nil
}

// Pointer returns the first element of a view on the CPU device, and nil for any other.
func Pointer(v *View) unsafe.Pointer {
	if v.empty() {
		return nil
	}
	return cpu.Pointer(v.alloc.memory, v.offset)
}

// Close ends the use of v. If v owns its memory, that is freed once no call is using it.
func Close(v *View) {
	if v.empty() {
		return
	}
	if wasClosed := v.closed.Swap(true); v.owns && !wasClosed {
		v.alloc.untie(v.tether)
		v.alloc.free()
	}
}

// free frees a once no call is using it.
func (a *Allocation) free() {
	if a.device.enter() != nil {
		return
	}
	defer a.device.leave()
	if a.close() {
		a.done()
	}
}

// usable returns the reason, if there is one, why a call on q could not use v, which is not empty.
func (v *View) usable(q *Queue, writes bool) error {
	switch {
	case v.alloc.device != q.device:
		return fmt.Errorf("the buffer belongs to another device (an opening of %s)", v.alloc.device.Info.Name())
	case writes && v.alloc.Origin == Borrowed:
		return errBorrowed
	case v.alloc.keeper.Err() != nil:
		return v.alloc.keeper.Err()
	case v.closed.Load() || v.alloc.closed():
		return errBufferClosed
	}
	return nil
}

// use holds v's memory for a call on q, until done. The caller is inside the device's gate.
func (v *View) use(q *Queue, writes bool) error {
	if v.empty() {
		return nil
	}
	if err := v.usable(q, writes); err != nil {
		return err
	}
	if !v.alloc.acquire() {
		return errBufferClosed
	}
	if lender := v.alloc.lender; lender != nil && lender != q.itself() {
		v.alloc.strayed.Store(true)
	}
	return nil
}

func (v *View) done() {
	if !v.empty() {
		v.alloc.done()
	}
}
