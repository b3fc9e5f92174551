package spirv

import (
	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/abi/intrinsic"
	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/internal/binary/spirv/spec"
	"github.com/gokiln/kiln/ir"
)

const nvidiaSide = 16

func (w *writer) fragmentType(elem ir.Type, use spec.CooperativeMatrixUse) id {
	key := declaration{op: spec.OpTypeCooperativeMatrixKHR, operands: [3]uint32{uint32(elem), uint32(use)}}
	if w.interned[key] == 0 {
		u := w.opts.unit
		w.need(spec.CapabilityVulkanMemoryModel, abi.FeatureMemoryModel)
		if use != sumUse {
			w.need(spec.CapabilityCooperativeMatrixKHR, abi.MatrixFeature(elem.String(), u.Side, u.Depth(), u.Lanes), "SPV_KHR_cooperative_matrix")
		}
		if elem == ir.BF16 {
			w.need(spec.CapabilityBFloat16CooperativeMatrixKHR, abi.FeatureBFloat16)
		}
		component := backend.Either(elem.IsFloat(), w.floatType, w.typ)(elem)
		rows, cols := backend.Either(use == rightUse, u.Depth(), u.Side), backend.Either(use == leftUse, u.Depth(), u.Side)
		w.interned[key] = w.newType(spec.OpTypeCooperativeMatrixKHR, component,
			w.word(uint32(spec.ScopeSubgroup)), w.word(uint32(rows)), w.word(uint32(cols)), w.word(uint32(use)))
	}
	return w.interned[key]
}

func (w *writer) sumType() id { return w.fragmentType(w.opts.unit.Sum(), sumUse) }

const allSigned = spec.CooperativeMatrixOperandsMatrixASignedComponentsKHR | spec.CooperativeMatrixOperandsMatrixBSignedComponentsKHR |
	spec.CooperativeMatrixOperandsMatrixCSignedComponentsKHR | spec.CooperativeMatrixOperandsMatrixResultSignedComponentsKHR

const (
	sumUse   = spec.CooperativeMatrixUseMatrixAccumulatorKHR
	leftUse  = spec.CooperativeMatrixUseMatrixAKHR
	rightUse = spec.CooperativeMatrixUseMatrixBKHR
)

// fragment translates the instructions that package tiles leaves. The value of a factor is a cooperative matrix.
func (w *writer) fragment(v *ir.Value) []id {
	switch typ := w.sumType(); v.Intrinsic {
	case intrinsic.FragmentA:
		return []id{w.loadFragment(v, leftUse)}
	case intrinsic.FragmentB:
		return []id{w.loadFragment(v, rightUse)}
	case intrinsic.FragmentSum:
		return w.parts(w.loadFragment(v, sumUse), v.Type)
	case intrinsic.FragmentGet:
		return w.parts(w.emit(spec.OpLoad, typ, w.numbered(v, typ)), v.Type)
	case intrinsic.FragmentSet:
		w.out.add(spec.OpStore, w.numbered(v, typ), w.join(w.Flatten(v.Args[1:])))
	case intrinsic.FragmentKeep:
		w.keepFactor(v)
	case intrinsic.FragmentKept:
		typ = w.fragmentType(ir.Type(v.Args[1].Imm), leftUse)
		return []id{w.emit(spec.OpLoad, typ, w.numbered(v, typ))}
	case intrinsic.FragmentReduce:
		return w.parts(w.reduceFragment(v), v.Type)
	case intrinsic.FragmentMulAdd:
		operands := []uint32{w.Scalar(v.Args[1]), w.Scalar(v.Args[2]), w.emit(spec.OpLoad, typ, w.numbered(v, typ))}
		if w.opts.unit.Sum().IsInt() {
			operands = append(operands, uint32(allSigned))
		}
		w.out.add(spec.OpStore, w.numbered(v, typ), w.emit(spec.OpCooperativeMatrixMulAddKHR, typ, operands...))
	default:
		w.fail(v.Pos, "SPIR-V has no instruction %q", v.Intrinsic)
	}
	return nil
}

// numbered returns the variable that v's first operand numbers.
func (w *writer) numbered(v *ir.Value, typ id) id {
	n := v.Args[0].Imm
	if w.fragments[n] == 0 {
		w.fragments[n] = w.local("", typ)
	}
	return w.fragments[n]
}

// join returns the sums of which the thread has those parts, or zeros.
func (w *writer) join(parts []id) id {
	typ := w.sumType()
	sums := w.emit(spec.OpCompositeConstruct, typ, w.constant(w.opts.unit.Sum(), 0))
	for i, x := range parts {
		sums = w.emit(spec.OpCompositeInsert, typ, x, sums, uint32(i))
	}
	return sums
}

func (w *writer) parts(fragment id, t ir.Type) (parts []id) {
	for i := range t.Lanes() {
		parts = append(parts, w.op(spec.OpCompositeExtract, t.Scalar(), fragment, uint32(i)))
	}
	return parts
}

func (w *writer) loadFragment(v *ir.Value, use spec.CooperativeMatrixUse) id {
	c := w.array(v.Mem)
	start := backend.Position{Index: v.Args[1], Scale: int64(w.opts.unit.Piece()), Offset: int64(v.Args[2].Imm)}
	layout := backend.Either(v.Args[4].Imm != 0, spec.CooperativeMatrixLayoutColumnMajorKHR, spec.CooperativeMatrixLayoutRowMajorKHR)
	operands := []uint32{c.pointer(start), w.word(uint32(layout)), w.word(uint32(v.Args[3].Imm) / uint32(c.cell.Size()))}
	return w.emit(spec.OpCooperativeMatrixLoadKHR, w.fragmentType(ir.Type(v.Args[0].Imm), use), append(operands, w.cellOperands(c)...)...)
}
