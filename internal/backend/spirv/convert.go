package spirv

import (
	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/internal/binary/spirv/spec"
	"github.com/gokiln/kiln/ir"
)

// convert gives the scalar x, a from, the type to.
func (w *writer) convert(x id, from, to ir.Type) id {
	switch {
	case from == to:
		return x
	case from == ir.Bool:
		return w.op(spec.OpSelect, to, x, w.one(to), w.constant(to, 0))
	case to == ir.Bool:
		return w.operator(ir.OpNe, from, x, w.constant(from, 0))
	case from.IsInt() && to.IsInt():
		if to.Bits() < min(32, from.Bits()) {
			// NVIDIA's driver sometimes leaves the upper bits in place.
			return w.resize(w.lowBits(w.resize(x, from, ir.U32), to.Bits()), ir.U32, to)
		}
		return w.resize(x, from, to)
	case from.IsInt():
		return w.exact(w.op(backend.Either(from.IsSigned(), spec.OpConvertSToF, spec.OpConvertUToF), to, x))
	case to.IsInt():
		return w.exact(w.op(backend.Either(to.IsSigned(), spec.OpConvertFToS, spec.OpConvertFToU), to, x))
	}
	if to == ir.BF16 && !w.kernel.FastMath {
		x = w.roundForBFloat16(x)
	}
	x = w.fromFloat(w.exact(w.emit(spec.OpFConvert, w.floatType(to), w.asFloat(x, from))), to)
	if backend.IsSmallFloat(to) && !w.kernel.FastMath {
		// NVIDIA's driver drops this rounding even so, unless the bits pass through something else.
		bits := to.Unsigned()
		x = w.resize(w.lowBits(w.resize(x, bits, ir.U32), to.Bits()), ir.U32, bits)
	}
	return x
}

// exact marks a conversion. Drivers otherwise drop one that rounds if the next seems to undo it.
func (w *writer) exact(conversion id) id {
	if !w.kernel.FastMath {
		w.decorate(conversion, spec.DecorationNoContraction)
	}
	return conversion
}

// roundForBFloat16 rounds a float32 to nearest even in its upper half. NVIDIA's conversion truncates,
// and Vulkan has no mode that asks otherwise.
func (w *writer) roundForBFloat16(x id) id {
	u := func(op ir.Op, a, b id) id { return w.operator(op, ir.U32, a, b) }
	bits := w.retype(x, ir.F32, ir.U32)
	odd := u(ir.OpAnd, w.field(bits, ir.U32, w.word(16), ir.U32), w.word(1))
	rounded := u(ir.OpAnd, u(ir.OpAdd, u(ir.OpAdd, bits, w.word(0x7fff)), odd), w.word(0xffff0000))
	return w.retype(w.op(spec.OpSelect, ir.U32, w.operator(ir.OpNe, ir.F32, x, x), w.word(0x7fc00000), rounded), ir.U32, ir.F32)
}

// resize truncates an integer, or extends it by the sign of from.
func (w *writer) resize(x id, from, to ir.Type) id {
	if from.Bits() == to.Bits() {
		return x
	}
	if from.IsSigned() && from.Bits() < min(32, to.Bits()) {
		// NVIDIA's driver merges a sign extension that it recognises with a negation before it, or
		// with a conversion to float after it, and gets both wrong.
		sign := w.word(1 << (from.Bits() - 1))
		x = w.op(spec.OpISub, ir.U32, w.op(spec.OpBitwiseXor, ir.U32, w.op(spec.OpUConvert, ir.U32, x), sign), sign)
		return w.resize(x, ir.I32, to)
	}
	return w.op(backend.Either(from.IsSigned(), spec.OpSConvert, spec.OpUConvert), to, x)
}

// asFloat turns what holds a float t into the device's own type, and fromFloat turns it back.
func (w *writer) asFloat(x id, t ir.Type) id {
	if backend.IsSmallFloat(t) {
		return w.emit(spec.OpBitcast, w.floatType(t), x)
	}
	return x
}

func (w *writer) fromFloat(x id, t ir.Type) id {
	if backend.IsSmallFloat(t) {
		return w.op(spec.OpBitcast, t, x)
	}
	return x
}

// retype reads a scalar as another of its size. A bool is a byte, as in memory.
func (w *writer) retype(x id, from, to ir.Type) id {
	switch {
	case w.typ(from) == w.typ(to):
		return x
	case from == ir.Bool:
		return w.convert(x, from, ir.U8)
	case to == ir.Bool:
		return w.convert(x, ir.U8, to)
	}
	return w.op(spec.OpBitcast, to, x)
}

// bitcast reads a run of scalars as a run of another type, lowest bits first.
func (w *writer) bitcast(lanes []id, from, to ir.Type) []id {
	var out []id
	switch {
	case from.Size() == to.Size():
		for _, x := range lanes {
			out = append(out, w.retype(x, from, to))
		}
	case from.Size() > to.Size():
		for _, x := range lanes {
			x = w.retype(x, from, from.Unsigned())
			for shift := 0; shift < from.Bits(); shift += to.Bits() {
				out = append(out, w.field(x, from.Unsigned(), w.shiftCount(shift), to))
			}
		}
	default:
		for n := to.Size() / from.Size(); len(lanes) > 0; lanes = lanes[n:] {
			out = append(out, w.retype(w.concatenate(lanes[:n], from, to.Unsigned()), to.Unsigned(), to))
		}
	}
	return out
}

// concatenate makes one unsigned integer of narrower parts. Drivers see through the shifts,
// whereas lavapipe with 16 lanes crashes on a bitcast of two words that differ among threads.
func (w *writer) concatenate(parts []id, part, whole ir.Type) id {
	x := w.placed(parts[0], part, 0, whole)
	for i := 1; i < len(parts); i++ {
		x = w.op(spec.OpBitwiseOr, whole, x, w.placed(parts[i], part, w.shiftCount(i*part.Bits()), whole))
	}
	return x
}

// shiftCount returns a constant count for field and placed, to which the id 0 means no shift.
func (w *writer) shiftCount(bits int) id {
	if bits == 0 {
		return 0
	}
	return w.word(uint32(bits))
}

// field returns the part of the unsigned integer x that starts at bit shift.
func (w *writer) field(x id, whole ir.Type, shift id, part ir.Type) id {
	if shift != 0 {
		x = w.op(spec.OpShiftRightLogical, whole, x, shift)
	}
	if part == ir.Bool {
		return w.convert(w.op(spec.OpBitwiseAnd, whole, x, w.constant(whole, 0xff)), whole, part)
	}
	return w.retype(w.resize(x, whole, part.Unsigned()), part.Unsigned(), part)
}

// placed returns the unsigned integer that has x at bit shift, and zeros elsewhere.
func (w *writer) placed(x id, part ir.Type, shift id, whole ir.Type) id {
	x = w.resize(w.retype(x, part, part.Unsigned()), part.Unsigned(), whole)
	if shift != 0 {
		x = w.op(spec.OpShiftLeftLogical, whole, x, shift)
	}
	return x
}
