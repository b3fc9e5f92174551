package ptx

import (
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/ir"
)

// convert gives the scalar x, a from, the type to.
func (w *writer) convert(x operand, from, to ir.Type) operand {
	switch {
	case from == to:
		return x
	case from == ir.Bool && to.IsFloat():
		return w.choose(to, x, w.float(to, 1), w.float(to, 0))
	case from == ir.Bool:
		return w.choose(to, x, "1", "0")
	case to == ir.Bool:
		return w.operator(ir.OpNe, from, x, w.constant(from, 0))
	case from == ir.F16:
		return w.convert(w.def(word, "cvt.f32.f16", w.toHalf(x)), ir.F32, to)
	}
	x = w.inRegister(x, from)
	types := suffix(to) + suffix(from)
	switch {
	case to == ir.F16:
		return w.fromHalf(w.def(half, "cvt.rn.f16"+suffix(from), x))
	case to == ir.BF16:
		return w.fromHalf(w.def(half, "cvt.rn.bf16.f32", x))
	case from == ir.F32 && to == ir.F64:
		return w.def(double, "cvt"+types, x)
	case to.IsFloat():
		return w.def(classOf(to), "cvt.rn"+types, x)
	case from.IsFloat():
		return w.wrap(w.def(classOf(to), "cvt.rzi"+types, x), to)
	case classOf(from) != classOf(to):
		// The source's sign decides how it is extended.
		sign := backend.Either(from.IsSigned(), to.Signed(), to.Unsigned())
		return w.wrap(w.def(classOf(to), "cvt"+suffix(sign)+suffix(from), x), to)
	case from.Bits() < to.Bits() && (to.IsSigned() || !from.IsSigned()):
		return x
	}
	return w.wrap(x, to)
}

// holder returns the integer type whose registers look like those of t. A bool is a byte, as in memory.
func holder(t ir.Type) ir.Type { return backend.Either(t.IsInt(), t, t.Unsigned()) }

// toBits returns the bits of a scalar as the unsigned integer of its size.
func (w *writer) toBits(x operand, t ir.Type) operand {
	if t == ir.Bool {
		return w.convert(x, t, ir.U8)
	}
	return w.convert(w.inRegister(x, t), holder(t), t.Unsigned())
}

// fromBits returns the scalar that has the low bits of x, an unsigned integer of type whole.
func (w *writer) fromBits(x operand, whole, t ir.Type) operand {
	x = w.convert(x, whole, holder(t))
	if t == ir.Bool {
		return w.convert(x, ir.U8, t)
	}
	return x
}

// reinterpret reads a value as a run of another type. Since sm_80, one instruction rounds two floats to
// 16 bits and packs them, at several times the rate of rounding one.
func (w *writer) reinterpret(v *ir.Value, to ir.Type) []operand {
	half := func(x *ir.Value) bool { return rounding(x) != nil && rounding(x).Type == rounding(v.Args[0]).Type }
	if !w.recent || to != ir.U32 || v.Op != ir.OpVector || slices.ContainsFunc(v.Args, func(x *ir.Value) bool { return !half(x) }) {
		return w.bitcast(w.Lanes(v), v.Type.Scalar(), to)
	}
	var words []operand
	for pair := range slices.Chunk(v.Args, 2) {
		low, high := rounding(pair[0]), rounding(pair[1])
		words = append(words, w.def(word, "cvt.rn."+low.Type.String()+"x2.f32", w.Scalar(high.Args[0]), w.Scalar(low.Args[0])))
	}
	return words
}

// rounding returns the conversion of a float32 to a float of 16 bits that v is, or has the bits of. Otherwise it returns nil.
func rounding(v *ir.Value) *ir.Value {
	if v.Op == ir.OpBitcast {
		v = v.Args[0]
	}
	if v.Op != ir.OpConvert || v.Args[0].Type != ir.F32 || v.Type != ir.F16 && v.Type != ir.BF16 {
		return nil
	}
	return v
}

// bitcast reads a run of scalars as a run of another type, lowest bits first.
func (w *writer) bitcast(lanes []operand, from, to ir.Type) []operand {
	if from == to {
		return lanes
	}
	var out []operand
	if whole := from.Unsigned(); from.Size() >= to.Size() {
		for _, x := range lanes {
			x = w.toBits(x, from)
			out = append(out, w.fromBits(x, whole, to))
			for shift := to.Bits(); shift < from.Bits(); shift += to.Bits() {
				out = append(out, w.fromBits(w.typed("shr", whole, x, number(shift)), whole, to))
			}
			if whole == ir.U32 && to.Bits() == 16 {
				w.upperHalves[out[len(out)-1]] = x
			}
		}
		return out
	}
	for n := to.Size() / from.Size(); len(lanes) > 0; lanes = lanes[n:] {
		out = append(out, w.fromBits(w.concatenate(lanes[:n], from, to.Unsigned()), to.Unsigned(), to))
	}
	return out
}

// concatenate makes one unsigned integer of narrower parts.
func (w *writer) concatenate(parts []operand, part, whole ir.Type) operand {
	if part.Size() == 4 {
		return w.def(double, "mov.b64", list(w.toBits(parts[0], part), w.toBits(parts[1], part)))
	}
	var all operand
	for i, x := range parts {
		x = w.convert(w.toBits(x, part), part.Unsigned(), whole)
		if i > 0 {
			x = w.operator(ir.OpOr, whole, all, w.def(classOf(whole), "shl"+untyped(whole), x, number(i*part.Bits())))
		}
		all = x
	}
	return all
}

// list returns one operand as it is, and several as a vector.
func list(operands ...operand) operand {
	if len(operands) == 1 {
		return operands[0]
	}
	return "{" + strings.Join(operands, ", ") + "}"
}
