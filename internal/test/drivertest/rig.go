// Package drivertest holds the tests and benchmarks that the GPU drivers share.
//
// They use one kernel, which each driver's tests supply in their own language:
//
//	func step(p gpu.XYZ, out []uint32, k, rounds uint32) {
//		i := (p.Z*extent.Y+p.Y)*extent.X + p.X
//		for range rounds {
//			out[i] = out[i]*3 + k + uint32(i)
//		}
//	}
//
// In its spilling form, k and rounds are the last 8 bytes of a block of SpillSize.
package drivertest

import (
	"encoding/binary"
	"slices"
	"testing"
	"unsafe"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
)

// SpillSize is the size of the spilling kernel's argument block.
const SpillSize = 8192

// Kernel describes the test kernel, given its code.
func Kernel(code []byte, spills bool) *driver.Kernel {
	p := &abi.Program{
		Entry: "main", Code: code, Axes: 3, Group: [3]int{64, 1, 1}, Tile: [3]int{64, 1, 1}, Size: 88, Inline: 88,
		Sites: []abi.Site{{File: "step.go", Line: 4, Text: "index out of range [{}] with length {}", Operands: []string{"i64", "i64"}}},
	}
	if spills {
		p.Size, p.Inline, p.Spills = SpillSize, 80, true
	}
	return &driver.Kernel{Name: "step", Compile: func(abi.Target) (*abi.Program, error) { return p, nil }}
}

// Step returns a launch of the test kernel.
func Step(p driver.Program, extent [3]int, out driver.Span, k, rounds uint32) *driver.Launch {
	code, _ := p.Kernel().Compile(abi.Target{})
	args, le := make([]byte, code.Size), binary.LittleEndian
	le.PutUint64(args[64:], out.Memory.Address()+uint64(out.Offset))
	le.PutUint64(args[72:], uint64(out.Size/4))
	le.PutUint32(args[len(args)-8:], k)
	le.PutUint32(args[len(args)-4:], rounds)
	return &driver.Launch{Program: p, Extent: extent, Args: args, Buffers: []driver.Use{{Span: out, Writes: true}}}
}

// A Subject is a driver under test.
type Subject struct {
	Open           func() (driver.Device, error)
	Plain, Spilled *driver.Kernel
}

// A rig is an open device whose every error fails the test.
type rig struct {
	testing.TB
	device         driver.Device
	queue          driver.Queue
	plain, spilled driver.Program
}

func (s Subject) rig(t testing.TB) *rig {
	r := &rig{TB: t}
	var err error
	r.device, err = s.Open()
	r.ok(err)
	t.Cleanup(func() { r.ok(r.device.Close()) })
	r.queue = r.newQueue()
	r.plain, err = r.device.Load(s.Plain)
	r.ok(err)
	r.spilled, err = r.device.Load(s.Spilled)
	r.ok(err)
	return r
}

func (r *rig) ok(err error) {
	if err != nil {
		r.Helper()
		r.Fatal(err)
	}
}

func (r *rig) newQueue() driver.Queue {
	q, err := r.device.NewQueue()
	r.ok(err)
	return q
}

func replay(q driver.Queue, g driver.Graph) error {
	_, err := q.Replay(g)
	return err
}

func bytesOf(words []uint32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 4*len(words))
}

// An array is device memory, and what plain Go says it must hold.
type array struct {
	driver.Span
	want []uint32
}

func (r *rig) zeros(n int) *array {
	m, err := r.device.Alloc(4 * int64(n))
	r.ok(err)
	return &array{driver.Span{Memory: m, Size: 4 * int64(n)}, make([]uint32, n)}
}

func pattern(n int) []uint32 {
	words := make([]uint32, n)
	for i := range words {
		words[i] = uint32(i+1) * 2654435761
	}
	return words
}

func (r *rig) filled(n int, upload func([]byte) (driver.Memory, error)) *array {
	m, err := upload(bytesOf(pattern(n)))
	r.ok(err)
	return &array{driver.Span{Memory: m, Size: 4 * int64(n)}, pattern(n)}
}

func (a *array) part(offset, size int64) driver.Span {
	return driver.Span{Memory: a.Memory, Offset: offset, Size: size}
}

func (a *array) launch(p driver.Program, k, rounds uint32) *driver.Launch {
	return Step(p, [3]int{len(a.want), 1, 1}, a.Span, k, rounds)
}

func (a *array) expect(k, rounds uint32) {
	for i, v := range a.want {
		for range rounds {
			v = v*3 + k + uint32(i)
		}
		a.want[i] = v
	}
}

func (r *rig) step(q driver.Queue, p driver.Program, a *array, k, rounds uint32) {
	a.expect(k, rounds)
	r.ok(q.Launch(a.launch(p, k, rounds)))
}

func (r *rig) check(q driver.Queue, a *array) {
	r.Helper()
	got := make([]uint32, len(a.want))
	r.ok(q.Read(r.Context(), bytesOf(got), a.Span))
	if slices.Equal(got, a.want) {
		return
	}
	for i := range got {
		if got[i] != a.want[i] {
			r.Fatalf("word %d of %d is %#x, want %#x", i, len(got), got[i], a.want[i])
		}
	}
}
