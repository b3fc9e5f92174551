package emulate

import (
	"slices"

	"github.com/gokiln/kiln/ir"
)

func isSmall(t ir.Type) bool { return t.IsFloat() && t.Bits() < 32 }

// isOptional reports whether t's lanes are floats that some targets hold only as bits.
func isOptional(t ir.Type) bool { return t.IsFloat() && t.Scalar() != ir.F32 }

// carriedAs returns the type, or for a split vector the type of each lane, in which a t
// passes from one block to another.
func (e *expander) carriedAs(t ir.Type) ir.Type {
	switch {
	case t.Lanes() == 1 && !isOptional(t):
		return t
	case e.has(ir.OpSelect, t, ir.Bool.Vector(t.Lanes()), t, t) && (!isOptional(t) || e.has(ir.OpAdd, t, t, t)):
		return t
	case t.Lanes() > 1:
		return e.carriedAs(t.Scalar())
	}
	return t.Unsigned()
}

// declarations turns the floats that the target lacks, among the parameters and memories, into bits.
func (e *expander) declarations() {
	memories := slices.Clone(e.kernel.Arrays)
	for i := range e.kernel.Params {
		if p := &e.kernel.Params[i]; p.Mem != nil {
			memories = append(memories, p.Mem)
		} else {
			p.Value = e.receive(e.kernel.Body, []*ir.Value{p.Value}, nil)[0]
		}
	}
	for _, m := range memories {
		if lane := m.Elem.Scalar(); e.carriedAs(lane) != lane {
			m.Elem = m.Elem.Unsigned()
		}
	}
}

// control handles a conditional, a loop or a terminator.
func (e *expander) control(out *ir.Block, v, origin *ir.Value) {
	v.Args = e.send(out, v, origin)
	out.Values = append(out.Values, v)
	for _, inner := range v.Blocks {
		values := inner.Values
		inner.Values = nil
		inner.Params = e.receive(inner, inner.Params, origin)
		e.instructions(inner, values, origin)
	}
	v.Results = e.receive(out, v.Results, origin)
}

// send returns v's operands in the types that carry them.
func (e *expander) send(out *ir.Block, v, origin *ir.Value) (parts []*ir.Value) {
	b := e.builder(v.Pos)
	for _, x := range b.operands(v) {
		t := e.carriedAs(x.Type)
		if t == x.Type {
			parts = append(parts, x.Value)
			continue
		}
		for _, lane := range x.lanes() {
			parts = append(parts, lane.as(t).Value)
		}
	}
	e.instructions(out, b.Block.Values, origin)
	for i, part := range parts {
		parts[i] = e.resolve(part)
	}
	return parts
}

// receive is the other end of send. It returns what stands for values, and rebuilds them in out.
func (e *expander) receive(out *ir.Block, values []*ir.Value, origin *ir.Value) (parts []*ir.Value) {
	for _, v := range values {
		t := e.carriedAs(v.Type)
		if t == v.Type {
			parts = append(parts, v)
			continue
		}
		b := e.builder(v.Pos)
		lanes := make([]num, v.Type.Lanes())
		for i := range lanes {
			part := e.kernel.New(ir.Value{Op: v.Op, Type: t, Owner: v.Owner, Pos: v.Pos})
			parts, lanes[i] = append(parts, part), b.num(part).as(v.Type.Scalar())
		}
		whole := b.join(lanes)
		e.instructions(out, b.Block.Values, origin)
		e.replace(v, whole.Value)
	}
	return parts
}
