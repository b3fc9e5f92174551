package writer

import (
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/internal/spirv/spec"
	"github.com/gokiln/kiln/internal/tiles"
	"github.com/gokiln/kiln/ir"
)

// units are the cooperative matrices that kernels get variants for: those of NVIDIA's cards, and of lavapipe.
var units = []tiles.Unit{{Kind: tiles.Opaque, Side: 16, Lanes: 32}, {Kind: tiles.Opaque, Side: 8, Lanes: 8}}

// matrixVariants translates a kernel once for each unit that suits it. They ask only for the common
// optional features, since a device that lacks one still has the plain variants.
func matrixVariants(k *ir.Kernel) (programs []*abi.Program, err error) {
	for _, u := range units {
		if !u.Suits(k) {
			continue
		}
		m, err := Compile(k, Options{Features: slices.Concat(Float16, Specials), TableLimit: 32, unit: u})
		if err != nil {
			return nil, err
		}
		programs = append(programs, m.Program)
	}
	return programs, nil
}

func (w *writer) fragmentType(elem ir.Type, use spec.CooperativeMatrixUse) id {
	key := declaration{op: spec.OpTypeCooperativeMatrixKHR, operands: [3]uint32{uint32(elem), uint32(use)}}
	if w.interned[key] == 0 {
		u := w.opts.unit
		w.need(spec.CapabilityVulkanMemoryModel, abi.FeatureMemoryModel)
		if elem != ir.F32 {
			w.need(spec.CapabilityCooperativeMatrixKHR, abi.MatrixFeature(elem.String(), u.Side, u.Lanes), "SPV_KHR_cooperative_matrix")
		}
		if elem == ir.BF16 {
			w.need(spec.CapabilityBFloat16CooperativeMatrixKHR, abi.FeatureBFloat16)
		}
		side := w.word(uint32(u.Side))
		w.interned[key] = w.newType(spec.OpTypeCooperativeMatrixKHR, w.floatType(elem), w.word(uint32(spec.ScopeSubgroup)), side, side, w.word(uint32(use)))
	}
	return w.interned[key]
}

const sumUse = spec.CooperativeMatrixUseMatrixAccumulatorKHR

// fragment translates the instructions that package tiles leaves. The value of a factor is a cooperative matrix.
func (w *writer) fragment(v *ir.Value) []id {
	switch typ := w.fragmentType(ir.F32, sumUse); v.Text {
	case tiles.FragmentA:
		return []id{w.loadFragment(v, spec.CooperativeMatrixUseMatrixAKHR)}
	case tiles.FragmentB:
		return []id{w.loadFragment(v, spec.CooperativeMatrixUseMatrixBKHR)}
	case tiles.FragmentSum:
		return w.parts(w.loadFragment(v, sumUse), v.Type)
	case tiles.FragmentGet:
		return w.parts(w.emit(spec.OpLoad, typ, w.accumulator(v)), v.Type)
	case tiles.FragmentSet:
		sums := w.emit(spec.OpCompositeConstruct, typ, w.constant(ir.F32, 0))
		for i, x := range w.flatten(v.Args[1:]) {
			sums = w.emit(spec.OpCompositeInsert, typ, x, sums, uint32(i))
		}
		w.out.add(spec.OpStore, w.accumulator(v), sums)
	case tiles.FragmentMulAdd:
		sums := w.emit(spec.OpLoad, typ, w.accumulator(v))
		w.out.add(spec.OpStore, w.accumulator(v), w.emit(spec.OpCooperativeMatrixMulAddKHR, typ, w.scalar(v.Args[1]), w.scalar(v.Args[2]), sums))
	default:
		w.fail(v.Pos, "SPIR-V has no instruction %q", v.Text)
	}
	return nil
}

// accumulator returns the variable that v's first operand numbers.
func (w *writer) accumulator(v *ir.Value) id {
	for uint64(len(w.accumulators)) <= v.Args[0].Imm {
		w.accumulators = append(w.accumulators, w.local("sums", w.fragmentType(ir.F32, sumUse)))
	}
	return w.accumulators[v.Args[0].Imm]
}

func (w *writer) parts(fragment id, t ir.Type) (parts []id) {
	for i := range t.Lanes() {
		parts = append(parts, w.op(spec.OpCompositeExtract, ir.F32, fragment, uint32(i)))
	}
	return parts
}

func (w *writer) loadFragment(v *ir.Value, use spec.CooperativeMatrixUse) id {
	c := w.array(v.Mem)
	start := backend.Position{Index: v.Args[1], Scale: int64(quad.Size()), Offset: int64(v.Args[2].Imm)}
	layout := backend.Either(v.Args[4].Imm != 0, spec.CooperativeMatrixLayoutColumnMajorKHR, spec.CooperativeMatrixLayoutRowMajorKHR)
	operands := []uint32{c.pointer(start), w.word(uint32(layout)), w.word(uint32(v.Args[3].Imm) / uint32(c.cell.Size()))}
	return w.emit(spec.OpCooperativeMatrixLoadKHR, w.fragmentType(ir.Type(v.Args[0].Imm), use), append(operands, w.cellOperands(c)...)...)
}
