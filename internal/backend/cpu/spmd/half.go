package spmd

import (
	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/ir"
)

// Where the processor converts f16, such a value exists only between its bits and an f32. It is held as a u16 is.

// isHalfCast reports whether v is one of those steps.
func isHalfCast(v *ir.Value) bool {
	if v.Op != ir.OpConvert && v.Op != ir.OpBitcast {
		return false
	}
	half, other := v.Type, v.Args[0].Type
	if half != ir.F16 {
		half, other = other, half
	}
	return half == ir.F16 && either(v.Op == ir.OpConvert, other == ir.F32, other == ir.U16 || other == ir.I16)
}

func (g *gang) castHalf(v *ir.Value, x value) (result value) {
	switch {
	case v.Type == ir.F32:
		result = g.widenHalf(v.Args[0], x)
	case x.t == ir.F32:
		result = g.build(ir.F16, func(i int) mir.Reg {
			return g.sel.Convert(ir.U32, ir.U16, g.sel.Convert(ir.F16, ir.F32, g.spread(x)[i]))
		})
	case x.t == ir.F16:
		result = g.convert(v.Type, g.vector(ir.U16, x))
	default:
		result = g.vector(ir.F16, g.convert(ir.U16, x))
	}
	if x.uniform {
		return g.asUniform(result)
	}
	return result
}

// widenHalf converts lanes of 16 bits, which come straight from memory if they can.
func (g *gang) widenHalf(v *ir.Value, x value) value {
	var packed []mir.Reg
	if v.Op == ir.OpBitcast && g.packedParts(2) > 0 {
		packed = (&packer{g, 2, ir.U16, map[*ir.Value][]mir.Reg{}}).get(v.Args[0])
	}
	return g.build(ir.F32, func(i int) mir.Reg {
		if packed != nil {
			return g.sel.Widen(ir.F32, ir.F16, packed[i/2], i%2)
		}
		return g.sel.Convert(ir.F32, ir.F16, g.squeeze(g.spread(x)[i:i+1], 4, 2, true)[0])
	})
}
