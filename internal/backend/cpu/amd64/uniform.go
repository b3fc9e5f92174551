package amd64

import (
	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/ir"
)

// A divider takes longer for each quad, and AVX2 converts 64-bit integers only one at a time.

// onOneQuad is an instruction on the first quad, whose first lane then fills the result.
//
//go:noinline
func onOneQuad(long bool, e *encoding) *mir.Form {
	return pure(mir.Vector, 0, 0, func(a *assembler, in *mir.Instr) {
		to := reg(in.DstAt)
		a.emit(e, []operand{to, reg(in.At[0]), reg(in.At[1])}[:len(e.slots)]...)
		a.emit(broadcasts.of(long), to, to)
	})
}

var (
	uniformForms = map[ir.Op]forms{
		ir.OpDiv: {ir.F32: onOneQuad(false, define("vdivps", "V 0F 5E", "rX vX mX")),
			ir.F64: onOneQuad(true, define("vdivpd", "V 66 Q 0F 5E", "rX vX mX"))},
		ir.OpSqrt: {ir.F32: onOneQuad(false, define("vsqrtps", "V 0F 51", "rX mX")),
			ir.F64: onOneQuad(true, define("vsqrtpd", "V 66 Q 0F 51", "rX mX"))},
	}
	fromLong = forms{ir.F32: onOneQuad(false, define("vcvtsi2ss", "V F3 W 0F 2A", "rX vX m8")),
		ir.F64: onOneQuad(true, define("vcvtsi2sd", "V F2 W 0F 2A", "rX vX m8"))}
	toLong = forms{ir.F32: unaryOf(mir.Int, 0, define("vcvttss2si", "V F3 W 0F 2C", "r8 mX4")),
		ir.F64: unaryOf(mir.Int, 0, define("vcvttsd2si", "V F2 W 0F 2C", "r8 mX8"))}
)

func (s *selector) Uniform(op ir.Op, to, from ir.Type, x, y mir.Reg) mir.Reg {
	switch {
	case op != ir.OpConvert:
		return s.f.Op(uniformForms[op][to], x, y)
	case from == ir.I64:
		return s.f.Op(fromLong[to], s.f.Splat(4, 0), x)
	case to == ir.I64:
		return s.f.Op(toLong[from], x)
	}
	return mir.None
}
