package spirv

import (
	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/internal/binary/spirv/spec"
	"github.com/gokiln/kiln/ir"
)

// localSize returns the workgroup's shape. A kernel that uses subgroups gets a single row, because
// drivers cut other shapes into tiles, or into rows that each end in a partial subgroup.
func (w *writer) localSize() [3]int {
	g := w.kernel.Group
	if w.survey.subgroups {
		return [3]int{g[0] * g[1] * g[2], 1, 1}
	}
	return g
}

// builtin returns the value of a built-in variable.
func (w *writer) builtin(b spec.BuiltIn, t ir.Type) id {
	if w.builtins[b] == 0 {
		defer w.atEntry()()
		variable := w.global(spec.StorageClassInput, w.typ(t), spec.KindBuiltIn.Format(uint32(b)))
		w.decorate(variable, spec.DecorationBuiltIn, uint32(b))
		w.builtins[b] = w.op(spec.OpLoad, t, variable)
	}
	return w.builtins[b]
}

func (w *writer) builtinAxis(b spec.BuiltIn, axis int) id {
	return w.op(spec.OpCompositeExtract, ir.U32, w.builtin(b, ir.U32.Vector(3)), uint32(axis))
}

var subgroupBuiltins = map[ir.Op]spec.BuiltIn{
	ir.OpLane:      spec.BuiltInSubgroupLocalInvocationId,
	ir.OpLanes:     spec.BuiltInSubgroupSize,
	ir.OpSubgroup:  spec.BuiltInSubgroupId,
	ir.OpSubgroups: spec.BuiltInNumSubgroups,
}

func (w *writer) threadPlace(v *ir.Value) id {
	switch v.Op {
	case ir.OpGroup:
		return w.builtinAxis(spec.BuiltInWorkgroupId, int(v.Imm))
	case ir.OpLocal:
		return w.localIndex(int(v.Imm))
	}
	w.need(spec.CapabilityGroupNonUniform, abi.FeatureSubgroups)
	if v.Op == ir.OpSubgroups && w.opts.has(abi.QuirkWholeSubgroups) {
		g, lanes := w.kernel.Group, w.builtin(spec.BuiltInSubgroupSize, ir.U32)
		return w.op(spec.OpUDiv, ir.U32, w.addConstant(lanes, ir.U32, int64(g[0]*g[1]*g[2]-1)), lanes)
	}
	return w.builtin(subgroupBuiltins[v.Op], ir.U32)
}

func (w *writer) localIndex(axis int) id {
	g := w.kernel.Group
	if w.localSize() == g {
		return w.builtinAxis(spec.BuiltInLocalInvocationId, axis)
	}
	x := w.builtinAxis(spec.BuiltInLocalInvocationId, 0)
	for _, size := range g[:axis] {
		x = w.op(spec.OpUDiv, ir.U32, x, w.word(uint32(size)))
	}
	return w.op(spec.OpUMod, ir.U32, x, w.word(uint32(g[axis])))
}

func (w *writer) subgroup(v *ir.Value) id {
	t, x := v.Args[0].Type, w.Scalar(v.Args[0])
	scope := w.word(uint32(spec.ScopeSubgroup))
	w.need(spec.CapabilityGroupNonUniform, abi.FeatureSubgroups)
	if t.IsInt() && t.Bits() == 64 {
		w.requires[abi.FeatureSubgroupTypes] = true
	}
	switch v.Op {
	case ir.OpSubgroupAny, ir.OpSubgroupAll:
		w.need(spec.CapabilityGroupNonUniformVote, abi.FeatureSubgroups)
		return w.op(backend.Either(v.Op == ir.OpSubgroupAny, spec.OpGroupNonUniformAny, spec.OpGroupNonUniformAll), t, scope, x)
	case ir.OpSubgroupBallot:
		w.need(spec.CapabilityGroupNonUniformBallot, abi.FeatureSubgroups)
		votes := w.op(spec.OpGroupNonUniformBallot, ir.U32.Vector(4), scope, x)
		return w.op(spec.OpBitcast, ir.U64, w.op(spec.OpVectorShuffle, ir.U32.Vector(2), votes, votes, 0, 1))
	case ir.OpSubgroupShuffle:
		w.need(spec.CapabilityGroupNonUniformShuffle, abi.FeatureSubgroups)
		last := w.addConstant(w.builtin(spec.BuiltInSubgroupSize, ir.U32), ir.U32, -1)
		return w.op(spec.OpGroupNonUniformShuffle, t, scope, x, w.op(spec.OpBitwiseAnd, ir.U32, w.Scalar(v.Args[1]), last))
	}
	w.need(spec.CapabilityGroupNonUniformArithmetic, abi.FeatureSubgroups)
	kind := backend.Either(v.Op == ir.OpSubgroupPrefixSum, spec.GroupOperationExclusiveScan, spec.GroupOperationReduce)
	return w.op(reduction(v.Op, t), t, scope, uint32(kind), x)
}

func reduction(op ir.Op, t ir.Type) spec.Op {
	choices := [3]spec.Op{spec.OpGroupNonUniformFAdd, spec.OpGroupNonUniformIAdd, spec.OpGroupNonUniformIAdd}
	switch op {
	case ir.OpSubgroupMin:
		choices = [3]spec.Op{spec.OpGroupNonUniformFMin, spec.OpGroupNonUniformSMin, spec.OpGroupNonUniformUMin}
	case ir.OpSubgroupMax:
		choices = [3]spec.Op{spec.OpGroupNonUniformFMax, spec.OpGroupNonUniformSMax, spec.OpGroupNonUniformUMax}
	}
	return backend.Either(t.IsFloat(), choices[0], backend.Either(t.IsSigned(), choices[1], choices[2]))
}
