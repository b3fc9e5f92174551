package spmd

import (
	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

var atomicOperators = map[ir.Op]ir.Op{
	ir.OpAtomicAdd: ir.OpAdd, ir.OpAtomicMin: ir.OpMin, ir.OpAtomicMax: ir.OpMax,
	ir.OpAtomicAnd: ir.OpAnd, ir.OpAtomicOr: ir.OpOr, ir.OpAtomicXor: ir.OpXor,
}

// atomic does an atomic operation lane by lane, or once for all if they only add to one place or the like.
func (g *gang) atomic(v *ir.Value) value {
	t := edit.Accessed(v)
	p, fields := g.locate([]*ir.Value{v}, edit.Accessed)
	offset, used := int(fields[0].offset), g.uses.Get(v) > 0
	op, combines := atomicOperators[v.Op]
	// Floats that are added in another order are rounded as no order of the threads would round them.
	if combines && !used && p.uniform() && (t.IsInt() || op != ir.OpAdd) {
		all := g.bitcast(word(t), g.reduce(op, g.get(v.Args[1])))
		g.update(v, g.firstAddress(p, nil).Plus(offset), all, all)
		return value{}
	}
	g.note(v, LaneByLane)
	addresses := g.addressByLane(p)
	operands := [2]func(value) value{func(value) value { return value{} }, func(value) value { return value{} }}
	for i, arg := range v.Args[1:] {
		operands[i] = g.byLane(g.get(arg))
	}
	one := func(lane value) value {
		return g.update(v, addresses(lane).Plus(offset), operands[0](lane), operands[1](lane))
	}
	if used {
		return g.collect(t, one)
	}
	g.eachLane(func(lane value) { one(lane) })
	return value{}
}

// update does one lane's atomic operation on scalars, and returns the old bits.
func (g *gang) update(v *ir.Value, a mir.Address, x, y value) value {
	t := edit.Accessed(v)
	bits := word(t)
	op, combines := atomicOperators[v.Op]
	next := func(old value) value {
		switch {
		case combines:
			return g.bitcast(bits, g.op(op, g.bitcast(t, old), g.bitcast(t, x)))
		case v.Op == ir.OpAtomicCAS:
			return scalar(bits, g.sel.Choose(g.cond(ir.OpEq, old, x), y.scalar, old.scalar))
		}
		return x
	}
	switch {
	case v.Mem.Space == ir.Shared: // one processor runs the whole group
		old := g.loadUniform(bits, a, false)
		if v.Op != ir.OpAtomicLoad {
			g.sel.Store(bits, a, next(old).scalar)
		}
		return old
	case v.Op == ir.OpAtomicStore:
		return scalar(bits, g.sel.Atomic(ir.OpAtomicSwap, bits, a, x.scalar, mir.None))
	case !combines || op == ir.OpAdd && t.IsInt():
		return scalar(bits, g.sel.Atomic(v.Op, bits, a, x.scalar, y.scalar))
	}
	defer g.forget(len(g.f.Vars))
	seen := g.variableFor(scalar(bits, g.sel.Atomic(ir.OpAtomicLoad, bits, a, mir.None, mir.None)), uniformShape)
	done := g.f.NewLabel()
	l := g.f.BeginLoop(false, mir.Int)
	expected := g.read(seen)
	wanted := next(expected)
	if op == ir.OpMin || op == ir.OpMax { // most change nothing
		g.branch(g.cond(ir.OpEq, wanted, expected), done)
	}
	found := scalar(bits, g.sel.Atomic(ir.OpAtomicCAS, bits, a, expected.scalar, wanted.scalar))
	g.set(seen, found)
	g.branch(g.cond(ir.OpEq, found, expected), done)
	g.f.Continue(l)
	g.f.EndLoop(l)
	g.f.Bind(done)
	return g.read(seen)
}
