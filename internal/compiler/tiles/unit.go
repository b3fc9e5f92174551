// Package tiles rewrites operations on tiles as the code that each thread runs, so that no later
// pass knows of them. What is left is ordinary IR and, for a matrix unit, a few [ir.OpTarget].
//
// A tile that is only loaded and then multiplied lives in shared memory. Any other is spread over
// the threads' variables by one layout for the whole kernel, so that a map needs no exchange.
package tiles

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A Kind is a way to multiply.
type Kind uint8

// The kinds.
const (
	Plain     Kind = iota // scalar arithmetic
	Warp                  // NVIDIA's mma, by 32 threads
	WarpGroup             // NVIDIA's wgmma, by 128 threads
	Opaque                // square fragments, which the device spreads over a subgroup as it likes
	Simd                  // Apple's simdgroup_matrix
)

// A Unit describes what a device has for tiles. The zero Unit suits every device.
type Unit struct {
	Kind Kind
	// Side is that of a square fragment, and Lanes the size of the subgroup that holds one.
	Side, Lanes int
	// ByteDepth is set if opaque fragments multiply int8 and not 16-bit floats. It is the depth of one product.
	ByteDepth int
	// Extended is set if the device reduces an opaque fragment, and turns a sum into a left factor.
	Extended bool
	// Shared is how many bytes of shared memory asynchronous copies may fill, or 0 if there are none.
	Shared int
}

// square reports whether the unit has fragments of Side by Side, which any subgroup may take.
func (u Unit) square() bool { return u.Side > 0 }

// SharedOnly is the Text of a barrier that need not order buffers.
const SharedOnly = "shared"

// The Text of each OpTarget, with its operands. Positions are u32 bytes in its Mem, and "element" is
// an [ir.Type] as a constant. Unless a result is given, it is a u32 that only these instructions use.
const (
	Copy       = "copy"        // (position, u64 address, bool, constant n): starts to copy n bytes, or zeros if false
	CopyCommit = "copy.commit" // closes a batch of copies
	CopyWait   = "copy.wait"   // (constant n): waits for all batches but the last n

	WarpLoad   = "warp.load"   // (position, constant transposed) u32x4: ldmatrix
	WarpMulAdd = "warp.muladd" // (element, 4 words of a, 2 words of b, 4 sums): the 4 sums
	Permute    = "permute"     // (two words, constant): the bytes of those that its four hexadecimal digits number

	GroupAddress = "group.address" // u32: where Mem starts
	GroupPublish = "group.publish" // lets the unit see what this thread wrote to shared memory
	GroupHold    = "group.hold"    // (constant once, sums): hands them to the unit, for one product if once is set
	GroupBegin   = "group.begin"
	GroupMulAdd  = "group.muladd" // (held, element, constants a transposed and b transposed, u64 b, u64 a or 4 words)
	GroupCommit  = "group.commit"
	GroupWait    = "group.wait" // (constant n): waits for all products but the last n
	GroupTake    = "group.take" // (held, constant n) f32x8: the sums from n on

	SimdMulAdd = "simd.muladd" // (2 f32 of a, 2 of b, 2 sums) f32x2

	// Sums stay in numbered accumulators, since drivers are slow to take a fragment apart.
	FragmentA      = "fragment.a"      // (element, position in pieces, constant further bytes, constant stride in bytes, constant transposed)
	FragmentB      = "fragment.b"      // likewise
	FragmentSum    = "fragment.sum"    // likewise, but gives the thread's part as a vector
	FragmentMulAdd = "fragment.muladd" // (constant accumulator, a, b)
	FragmentSet    = "fragment.set"    // (constant accumulator, the thread's part, or nothing for zeros)
	FragmentGet    = "fragment.get"    // (constant accumulator): gives the thread's part

	// These need an extended unit.
	FragmentKeep   = "fragment.keep"   // (constant factor, element, the thread's part as f32): sets a numbered left factor
	FragmentKept   = "fragment.kept"   // (constant factor, element)
	FragmentReduce = "fragment.reduce" // (constant ir.Op, constant axis to combine along, some f32 for each part in turn): the thread's part, repeated along that axis
)

const (
	warpLanes      = 32
	warpGroupLanes = 128
	warpSide       = 16 // the rows and the depth of one of NVIDIA's products
)

// Used reports whether k has tiles.
func Used(k *ir.Kernel) bool { return has(k, ir.OpTile) }

func has(k *ir.Kernel, op ir.Op) bool {
	for v := range k.Body.All() {
		if v.Op == op {
			return true
		}
	}
	return false
}

// Suits reports whether k can use the unit, and would gain by it.
func (u Unit) Suits(k *ir.Kernel) bool {
	s := newSurvey(k)
	if u.Kind == Plain {
		return slices.ContainsFunc(s.tiles, (*tile).staged)
	}
	lanes := [...]int{Warp: warpLanes, WarpGroup: warpGroupLanes, Opaque: u.Lanes, Simd: u.Lanes}[u.Kind]
	if threads := edit.Threads(k); len(s.products) == 0 || threads&(threads-1) != 0 || k.Group[0]%lanes != 0 {
		return false
	}
	l := newLayout(u, edit.Threads(k), s)
	for _, t := range s.tiles {
		if !t.staged() && !(l.fits(0, t.Rows) && l.fits(1, t.Cols)) {
			return false
		}
	}
	return !slices.ContainsFunc(s.products, func(v *ir.Value) bool { return !l.multiplies(s, v) })
}

func (l *layout) multiplies(s *survey, v *ir.Value) bool {
	u := l.Unit
	a, b := v.Args[1].TileShape(), v.Args[2].TileShape()
	if u.ByteDepth > 0 {
		// A row of a factor must have room for its padding.
		return a.Elem == ir.I8 && min(a.Rows, a.Cols, b.Cols) >= max(u.Side, chunkBytes) && a.Cols >= u.ByteDepth
	}
	side := warpSide
	if u.square() {
		side = u.Side
	}
	if left, right := s.view(v.Args[1]), s.view(v.Args[2]); u.Kind == WarpGroup {
		// Rows that run along the sum must fill a panel.
		if left.transposed && left.Cols < panelCols || !right.transposed && right.Cols < panelCols {
			return false
		}
	}
	if l.bytes {
		return a.Elem == ir.I8 && a.Cols >= byteDepth && min(a.Rows, b.Cols) >= side
	}
	return (a.Elem.Bits() == 16 || a.Elem == ir.F32 && u.Kind == Simd) && min(a.Rows, a.Cols, b.Cols) >= side
}
