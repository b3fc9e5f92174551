package opt

import (
	"math"
	"slices"

	"github.com/gokiln/kiln/ir"
)

// Package math has only float64, so Go clamps a float32 as in float32(math.Max(0, math.Min(float64(x), 1))).
// No step of that rounds, and so it needs no float64.

const maxWidenedDepth = 6

// isWidened reports whether v is a float64 that the same steps would give exactly in float32.
func isWidened(v *ir.Value, depth int) bool {
	if v.Type != ir.F64 || depth == 0 {
		return false
	}
	switch v.Op {
	case ir.OpConst:
		c := math.Float64frombits(v.Imm)
		return c == 0 || float64(float32(c)) == c && math.Abs(c) >= 0x1p-126 // a device may flush a denormal
	case ir.OpConvert:
		return v.Args[0].Type == ir.F32
	case ir.OpAbs, ir.OpNeg, ir.OpFloor, ir.OpCeil, ir.OpTrunc, ir.OpRoundEven, ir.OpMin, ir.OpMax, ir.OpSelect:
		return !slices.ContainsFunc(v.Args, func(x *ir.Value) bool { return x.Type != ir.Bool && !isWidened(x, depth-1) })
	}
	return false
}

// inFloat32 takes those steps.
func (f *folder) inFloat32(v *ir.Value) *ir.Value {
	switch {
	case v.Type == ir.Bool:
		return v
	case v.Op == ir.OpConst:
		return f.k.Const(ir.F32, uint64(math.Float32bits(float32(math.Float64frombits(v.Imm)))))
	case v.Op == ir.OpConvert:
		return v.Args[0]
	}
	args := make([]*ir.Value, len(v.Args))
	for i, x := range v.Args {
		args[i] = f.inFloat32(x)
	}
	return f.op(v.Op, args...)
}
