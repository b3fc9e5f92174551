package adjoint

import (
	"slices"

	"github.com/gokiln/kiln/ir"
)

// forward writes the code that computes the values of some nodes. If it will be followed by the way back, their loops leave marks.
func (w *writer) forward(nodes []*node, marking bool) {
	for _, n := range nodes {
		switch {
		case n.instruction != nil:
			w.instruction(n.instruction)
		case n.loop != nil:
			w.forwardLoop(n, marking)
		case n.condition != nil:
			w.If(w.value(n.condition), func() { w.forward(n.arms[0].nodes, marking) }, func() { w.forward(n.arms[1].nodes, marking) })
		case !w.isSettled(n.to):
			w.Set(w.variableOf(n.to), w.value(n.from))
		}
	}
}

// isSettled reports whether a variable belongs to code around a loop that is only being run again, and so has its value already.
func (w *writer) isSettled(v *ir.Value) bool {
	for r := w.round; r.loop != w.tree.blockOf(v).loop; r = r.outer {
		if r.repeats {
			return true
		}
	}
	return false
}

func (w *writer) instruction(v *ir.Value) {
	w.Pos = v.Pos
	var result *ir.Value
	switch v.Op {
	case ir.OpSurrogate:
		result = w.value(v.Args[0])
	case ir.OpLen, ir.OpExtent:
		result = w.fixed(v)
	case ir.OpAddress:
		result = w.scalar(Address, w.tree.params[v.Mem], ir.U64)
	case ir.OpGroups:
		result = w.Convert(ir.U32, w.scalar(Groups, int(v.Imm), ir.I64))
	case ir.OpIndex:
		result = w.indices[v.Imm]
	case ir.OpGroup:
		result = w.coordinate(ir.OpGroup, ir.U32, int(v.Imm))
	case ir.OpBarrier:
		w.logBarrier()
		w.Barrier()
	case ir.OpCheck:
		// The first run checks all the indices that the others use.
		if !w.round.again && !w.readsOnly {
			w.copy(v)
		}
	default:
		if v.Mem != nil {
			result = w.forwardAccess(v)
		} else {
			result = w.copy(v)
		}
	}
	if result != nil && v.Type != ir.Void {
		w.Set(w.variableOf(v), w.throughMemo(v, result))
	}
}

func (w *writer) values(list []*ir.Value) (values []*ir.Value) {
	for _, v := range list {
		values = append(values, w.value(v))
	}
	return values
}

func (w *writer) copy(v *ir.Value) *ir.Value {
	return w.Emit(ir.Value{Op: v.Op, Type: v.Type, Flags: v.Flags & ir.Optional, Imm: v.Imm, Text: v.Text, Args: w.values(v.Args)})
}

// coordinate returns a thread's index or group along an axis.
func (w *writer) coordinate(op ir.Op, t ir.Type, axis int) *ir.Value {
	if w.log == nil {
		return w.Emit(ir.Value{Op: op, Type: t, Imm: uint64(axis)})
	}
	size := Groups
	if op == ir.OpIndex {
		size = Extent
	}
	number := w.Add(w.scalar(First, 0, ir.I64), w.log.unit)
	for lower := range axis {
		number = w.Div(number, w.scalar(size, lower, ir.I64))
	}
	return w.Convert(t, w.Op(ir.OpRem, number, w.scalar(size, axis, ir.I64)))
}

func (w *writer) forwardAccess(v *ir.Value) *ir.Value {
	r := w.tree.regions[v.Mem]
	isSeen := slices.ContainsFunc(r.loads, func(load *ir.Value) bool { return w.tree.mayFollow(load, v) })
	if v.Op == ir.OpStore && !isSeen || v.Op.Writes() && w.round.again && !w.isUndone(v) {
		return nil
	}
	if v.Op.Writes() && w.leavesAlone(r) {
		return nil
	}
	at := w.placeIn(w.primal(r), 1, v)
	if v.Op.Writes() && w.isLogged(v) {
		w.logStore(v, at)
	}
	access := w.access(v.Op, v.Type, at, w.values(v.Args[1:])...)
	switch {
	case v.Op.Atomic():
		access.Imm = v.Imm
		w.atomics = append(w.atomics, access)
	case v.Op == ir.OpLoad && w.round.again:
		w.reloads[access] = v
	}
	return access
}
