// Package backend holds the questions that every back end asks of a lowered kernel.
package backend

import (
	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/ir"
)

// A Position is the byte Index*Scale + Offset. Index is nil if all of it is constant.
type Position struct {
	Index         *ir.Value
	Scale, Offset int64
}

// PositionOf returns where an access starts.
func PositionOf(v *ir.Value) Position {
	if n, ok := v.Args[0].Int(); ok || v.Scale == 0 {
		return Position{Offset: n*v.Scale + v.Offset}
	}
	return Position{v.Args[0], v.Scale, v.Offset}
}

// Plus returns the position that many bytes further on.
func (p Position) Plus(bytes int) Position {
	p.Offset += int64(bytes)
	return p
}

// Outside reports whether a t at p is sure to lie outside an array. A check keeps threads
// from such an access, but assemblers and drivers may refuse the constant.
func (p Position) Outside(m *ir.Memory, t ir.Type) bool {
	return p.Index == nil && (p.Offset < 0 || p.Offset > m.Size()-int64(t.Size()))
}

// DataType returns the type of the data that an instruction takes, or that an access moves.
//
//go:noinline
func DataType(v *ir.Value) ir.Type {
	switch {
	case v.Op == ir.OpStore, v.Op == ir.OpAtomicStore:
		return v.Args[1].Type
	case len(v.Args) == 0, v.Op == ir.OpSelect, v.Op.Reads():
		return v.Type
	}
	return v.Args[0].Type
}

// widestAccess is the most bytes that devices move at once.
const widestAccess = 16

// PieceType returns what a load or store is cut into: the widest vector that its alignment allows.
// Narrow lanes travel in words, and bools in bytes.
func PieceType(v *ir.Value) ir.Type {
	t := DataType(v)
	lane := Either(t.Scalar() == ir.Bool, ir.U8, t.Scalar())
	all := t.Size() | max(int(v.Imm), lane.Size()) | widestAccess
	size := all & -all
	if lane.Size() < 4 && size >= 4 {
		lane = ir.U32
	}
	return lane.Vector(size / lane.Size())
}

// IsStatus reports whether m is the gate or the report. Their atomics need order nothing:
// only the host reads what they guard, and only after the launch.
func IsStatus(r *lower.Result, m *ir.Memory) bool { return m == r.Gate || m == r.Report }

// AddWouldFlush reports whether a GPU's own instruction would lose a denormal that the atomic addition v must keep.
// NVIDIA's does so for float32 in a buffer, whatever the rest of the kernel does.
func AddWouldFlush(k *ir.Kernel, v *ir.Value) bool {
	return v.Type == ir.F32 && v.Mem.Space == ir.Buffer && !k.FastMath && !v.Flags.Has(ir.NoDenormals)
}

// IsSmallFloat reports whether t's lanes are floats of under 32 bits.
func IsSmallFloat(t ir.Type) bool { return t.IsFloat() && t.Bits() < 32 }

// Either returns yes if cond holds, and otherwise no.
func Either[T any](cond bool, yes, no T) T {
	if cond {
		return yes
	}
	return no
}
