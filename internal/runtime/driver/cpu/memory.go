package cpu

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gokiln/kiln/internal/runtime/driver"
)

const (
	alignment = 256
	// probeSize is the least size for which the system is asked first.
	probeSize = 16 << 20
	hugePage  = 2 << 20
	// assumedMemory stands in where the system does not say how much it has.
	assumedMemory = 64 << 30
)

var totalMemory = sync.OnceValue(func() int64 {
	if total := systemMemory(); total > 0 {
		return total
	}
	return assumedMemory
})

// A memory is on the Go heap, where the race detector sees it, and where queued work keeps it
// alive after Free.
type memory struct {
	device  *device
	base    atomic.Pointer[byte] // nil once freed, so that a closed buffer holds nothing
	size    int64
	counted int64 // in the device's reserved bytes
}

func (m *memory) Address() uint64 { return uint64(uintptr(unsafe.Pointer(m.base.Load()))) }

func (m *memory) Free() {
	m.base.Store(nil)
	m.device.reserved.Add(-m.counted)
}

// Pointer returns the byte at offset in memory of the CPU device, and nil for another driver's.
func Pointer(of driver.Memory, offset int64) unsafe.Pointer {
	m, ok := of.(*memory)
	if !ok {
		return nil
	}
	base := unsafe.Pointer(m.base.Load())
	if base == nil || offset == m.size && m.counted == 0 {
		return base // Go forbids a pointer past the end of a borrowed slice
	}
	return unsafe.Add(base, offset)
}

func bytesOf(s driver.Span) []byte { return unsafe.Slice((*byte)(Pointer(s.Memory, s.Offset)), s.Size) }

func (d *device) Alloc(size int64) (driver.Memory, error) { return d.alloc(size, true) }

// newBlock has all cores clear a block of some megabytes at most. Go would do that on one, with a page
// fault at each page that is new. A larger block is mostly new, and then needs no clearing.
func (d *device) newBlock(size int, zeroed bool) (block []byte) {
	if block = d.reserve.take(size); block != nil {
		return block
	}
	byGo := zeroed && (size < minShared || size >= probeSize)
	if byGo {
		block = make([]byte, size)
	} else {
		block = uncleared(size)
	}
	if size >= 2*hugePage {
		wantHugePages(block)
	}
	if zeroed && !byGo {
		d.clearBytes(block)
	}
	return block
}

// uncleared returns memory with any contents. Only a Builder gets that from Go's heap.
func uncleared(size int) []byte {
	var b strings.Builder
	b.Grow(size)
	b.WriteByte(0)
	return unsafe.Slice(unsafe.StringData(b.String()), size)
}

// alloc refuses what cannot fit, because a failure of Go's allocator would end the process.
func (d *device) alloc(size int64, zeroed bool) (driver.Memory, error) {
	total, padded := totalMemory(), size+alignment
	if size > total {
		return nil, fmt.Errorf("%w: %d bytes are wanted, and the machine has %d", driver.ErrOutOfMemory, size, total)
	}
	if held := d.reserved.Add(padded); held > total || size >= probeSize && !systemGrants(padded) {
		d.reserved.Add(-padded)
		return nil, fmt.Errorf("%w: %d bytes are wanted beside the %d in use", driver.ErrOutOfMemory, size, held-padded)
	}
	block := d.newBlock(int(padded), zeroed)
	m := &memory{device: d, size: size, counted: padded}
	m.base.Store(&block[-uintptr(unsafe.Pointer(&block[0]))%alignment])
	return m, nil
}

func (d *device) Upload(data []byte) (driver.Memory, error) {
	m, err := d.alloc(int64(len(data)), false)
	if err == nil {
		d.copyBytes(bytesOf(driver.Span{Memory: m, Size: int64(len(data))}), data)
	}
	return m, err
}

func (d *device) Borrow(data []byte) (driver.Memory, error) {
	if len(data) == 0 {
		return d.Alloc(0)
	}
	m := &memory{device: d, size: int64(len(data))}
	m.base.Store(&data[0])
	return m, nil
}

// piece is the bytes that one core copies or clears at a time. Go cannot preempt that.
const piece = 16 << 10

// minShared is the fewest bytes that take one core longer than waking the others does,
// and minAwake is the same if they have just had work.
const minShared, minAwake = 256 << 10, 4 * piece

// inPieces shares out the work on n bytes, if they are many. One core cannot use all of the memory's speed.
func (d *device) inPieces(n int, work func(lo, hi int)) {
	if n < minAwake || n < minShared && !d.crew.Awake() {
		work(0, n)
		return
	}
	d.crew.Spread((n+piece-1)/piece, func(_, lo, hi int) error {
		for ; lo < hi; lo++ {
			work(lo*piece, min((lo+1)*piece, n))
		}
		return nil
	})
}

func (d *device) copyBytes(dst, src []byte) {
	n := min(len(dst), len(src))
	to, from := uintptr(unsafe.Pointer(unsafe.SliceData(dst))), uintptr(unsafe.Pointer(unsafe.SliceData(src)))
	if max(to, from)-min(to, from) < uintptr(n) { // they overlap
		copy(dst, src)
		return
	}
	d.inPieces(n, func(lo, hi int) { copy(dst[lo:hi], src[lo:hi]) })
}

func (d *device) clearBytes(dst []byte) {
	d.inPieces(len(dst), func(lo, hi int) { clear(dst[lo:hi]) })
}
