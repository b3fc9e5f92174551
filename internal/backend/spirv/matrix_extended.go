package spirv

import (
	"maps"
	"math"
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/internal/binary/spirv/spec"
	"github.com/gokiln/kiln/ir"
)

func (w *writer) needExtended(c spec.Capability) {
	w.need(c, abi.FeatureMatrixExtended, "SPV_NV_cooperative_matrix2")
	w.version = version16
}

// keepFactor goes by way of a float32 sum, the only kind of fragment whose places the kernel knows.
func (w *writer) keepFactor(v *ir.Value) {
	w.needExtended(spec.CapabilityCooperativeMatrixConversionsNV)
	elem := ir.Type(v.Args[1].Imm)
	var parts []id
	for _, x := range v.Args[2:] {
		if elem == ir.F16 && converts(x, ir.F16) && converts(x.Args[0], ir.F32) {
			x = x.Args[0].Args[0] // the conversion below rounds it just the same
		}
		parts = append(parts, w.Scalar(x))
	}
	typ := w.fragmentType(elem, leftUse)
	w.out.add(spec.OpStore, w.numbered(v, typ), w.emit(spec.OpFConvert, typ, w.join(parts)))
}

func converts(v *ir.Value, from ir.Type) bool { return v.Op == ir.OpConvert && v.Args[0].Type == from }

func (w *writer) reduceFragment(v *ir.Value) id {
	w.needExtended(spec.CapabilityCooperativeMatrixReductionsNV)
	op := ir.Op(v.Args[0].Imm)
	if w.combiners[op] == 0 {
		w.combiners[op] = w.newID()
	}
	var parts []id
	for values := range slices.Chunk(w.Flatten(v.Args[2:]), len(v.Args[2:])/v.Type.Lanes()) {
		parts = append(parts, w.combine(op, values...))
	}
	along := backend.Either(v.Args[1].Imm == 1, spec.CooperativeMatrixReduceRow, spec.CooperativeMatrixReduceColumn)
	return w.emit(spec.OpCooperativeMatrixReduceNV, w.sumType(), w.join(parts), uint32(along), w.combiners[op])
}

// writeCombiners adds, after the entry point, the functions that reductions name.
func (w *writer) writeCombiners() {
	for _, op := range slices.Sorted(maps.Keys(w.combiners)) {
		float := w.typ(ir.F32)
		typ := w.internType(spec.OpTypeFunction, float, float, float)
		w.out.add(spec.OpFunction, float, w.combiners[op], uint32(spec.FunctionControlNone), typ)
		x, y := w.emit(spec.OpFunctionParameter, float), w.emit(spec.OpFunctionParameter, float)
		w.out.add(spec.OpLabel, w.newID())
		w.out.add(spec.OpReturnValue, w.combine(op, x, y))
		w.out.add(spec.OpFunctionEnd)
	}
}

// combine is Go's sum, min or max of float32 values. The device's own min and max lose NaN and the sign
// of zero, and it is cheaper to mend that once than at each step.
func (w *writer) combine(op ir.Op, values ...id) id {
	if op == ir.OpAdd || w.kernel.FastMath || len(values) == 1 {
		return fold(values, func(x, y id) id { return w.floatInstruction(op, ir.F32, x, y) })
	}
	var words, nans []id
	for _, x := range values {
		words, nans = append(words, w.retype(x, ir.F32, ir.U32)), append(nans, w.floatInstruction(ir.OpNe, ir.F32, x, x))
	}
	by := func(op spec.Op, t ir.Type) func(x, y id) id { return func(x, y id) id { return w.op(op, t, x, y) } }
	and, or := by(spec.OpBitwiseAnd, ir.U32), by(spec.OpBitwiseOr, ir.U32)
	extreme := fold(values, func(x, y id) id {
		return w.extended(backend.Either(op == ir.OpMin, spec.GLSLNMin, spec.GLSLNMax), w.typ(ir.F32), x, y)
	})
	// The least is negative if any is, and the greatest if all are.
	const sign = 1 << 31
	signed := or(and(w.retype(extreme, ir.F32, ir.U32), w.word(sign-1)), and(fold(words, backend.Either(op == ir.OpMin, or, and)), w.word(sign)))
	return w.op(spec.OpSelect, ir.F32, fold(nans, by(spec.OpLogicalOr, ir.Bool)), w.float32(float32(math.NaN())), w.retype(signed, ir.U32, ir.F32))
}

// fold combines values as a tree, whose branches do not wait for each other.
func fold(values []id, combine func(x, y id) id) id {
	if half := len(values) / 2; half > 0 {
		return combine(fold(values[:half], combine), fold(values[half:], combine))
	}
	return values[0]
}
