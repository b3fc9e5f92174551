package ptx

import (
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/ir"
)

// A guesser turns an integer into a formula of the launch's arguments, for an [abi.TensorMap].
// What it cannot follow counts as zero.
type guesser struct {
	*writer
	steps   int
	partial bool // something was not followed
}

func (g *guesser) formula(v *ir.Value) abi.Formula {
	const mostSteps = 64
	field := func(offset int) abi.Formula {
		return abi.Formula{{Scale: 1, Fields: []abi.Field{{Offset: offset, Size: v.Type.Size()}}}}
	}
	g.steps++
	switch op := v.Op; {
	case g.steps > mostSteps || !v.Type.IsInt() || v.Type.Lanes() > 1:
	case op == ir.OpConst:
		n, _ := v.Int()
		return constantFormula(n)
	case op == ir.OpParam:
		return field(g.params[v])
	case op == ir.OpLoad && v.Mem.Space == ir.Argument && backend.PositionOf(v).Index == nil:
		if at := backend.PositionOf(v); !at.Outside(v.Mem, v.Type) {
			return field(g.offsets[v.Mem] + int(at.Offset))
		}
	case op == ir.OpConvert, op == ir.OpMax && v.Args[1].Op == ir.OpConst: // as in Matrix.From
		return g.formula(v.Args[0])
	case op == ir.OpAdd:
		return slices.Concat(g.formula(v.Args[0]), g.formula(v.Args[1]))
	case op == ir.OpSub:
		return slices.Concat(g.formula(v.Args[0]), g.product(g.formula(v.Args[1]), constantFormula(-1)))
	case op == ir.OpMul:
		return g.product(g.formula(v.Args[0]), g.formula(v.Args[1]))
	case op == ir.OpShl && v.Args[1].Op == ir.OpConst:
		return g.product(g.formula(v.Args[0]), constantFormula(1<<(v.Args[1].Imm%uint64(v.Type.Bits()))))
	}
	g.partial = true
	return nil
}

func constantFormula(n int64) abi.Formula { return abi.Formula{{Scale: n}} }

func (g *guesser) product(x, y abi.Formula) (product abi.Formula) {
	const mostTerms = 16
	if len(x)*len(y) > mostTerms {
		g.partial = true
		return nil
	}
	for _, a := range x {
		for _, b := range y {
			product = append(product, abi.Term{Scale: a.Scale * b.Scale, Fields: slices.Concat(a.Fields, b.Fields)})
		}
	}
	return product
}

// describeMap notes the formulas of a MapMatrix. A size only gives the spare columns, which a start at a
// multiple of the tile does not change, so part of it will do. A walk's stride must be known in full,
// since the producer is slow without the engine.
func (w *writer) describeMap(v *ir.Value) {
	n := int(v.Args[0].Imm)
	m := &w.role.plan.Maps[n]
	for axis := range m.Size {
		m.Size[axis] = (&guesser{writer: w}).formula(v.Args[1+axis])
		stride := &guesser{writer: w}
		m.Stride[axis] = stride.formula(v.Args[3+axis])
		w.role.unmapped = w.role.unmapped || stride.partial && n < w.role.plan.Rings
	}
}
