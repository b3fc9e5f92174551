package opt

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// outsideOf returns the test of whether a value is defined outside a loop.
func outsideOf(loop *ir.Value) func(*ir.Value) bool {
	inside := map[*ir.Value]bool{loop: true}
	for v := range loop.Blocks[0].All() {
		inside[v] = true
	}
	return func(v *ir.Value) bool { return !inside[v] && !inside[v.Owner] }
}

// slopes knows the integers of a loop that are a multiple of its counter plus something fixed, modulo their width.
type slopes struct {
	counter *ir.Value
	outside func(*ir.Value) bool
}

// maxSlopeDepth is how deep an expression is followed.
const maxSlopeDepth = 6

// path returns the instructions from the counter to v, each of which has a fixed other operand.
func (s slopes) path(v *ir.Value) (steps []*ir.Value, ok bool) {
	for v != s.counter {
		if len(steps) == maxSlopeDepth || s.outside(v) || v.Op != ir.OpAdd && v.Op != ir.OpSub && v.Op != ir.OpMul ||
			s.outside(v.Args[0]) == s.outside(v.Args[1]) {
			return nil, false
		}
		steps, v = append([]*ir.Value{v}, steps...), v.Args[boolInt(s.outside(v.Args[0]))]
	}
	return steps, true
}

// unit returns 1 or -1 if that is what v changes by when the counter rises by one, and otherwise 0.
func (s slopes) unit(v *ir.Value) int {
	steps, ok := s.path(v)
	slope := int(boolInt(ok))
	for _, step := range steps {
		if step.Op == ir.OpMul {
			return 0
		} else if step.Op == ir.OpSub && s.outside(step.Args[0]) {
			slope = -slope
		}
	}
	return slope
}

// at emits what v, which is fixed or has a path, is when the counter has a value.
func (s slopes) at(b *ir.Builder, v, counter *ir.Value) *ir.Value {
	steps, _ := s.path(v)
	c := edit.Copier{s.counter: counter}
	c.Copy(b, steps...)
	return c.Get(v)
}

// stride emits what v changes by when the counter rises by step. It returns nil unless that takes a multiplication by a variable.
func (s slopes) stride(b *ir.Builder, v, step *ir.Value) *ir.Value {
	steps, _ := s.path(v)
	if !slices.ContainsFunc(steps, func(x *ir.Value) bool { return x.Op == ir.OpMul && !isConst(x.Args[1]) }) {
		return nil
	}
	for _, x := range steps {
		if x.Op == ir.OpMul {
			step = b.Mul(step, x.Args[boolInt(s.outside(x.Args[1]))])
		} else if x.Op == ir.OpSub && s.outside(x.Args[0]) {
			step = b.Op(ir.OpNeg, step)
		}
	}
	return step
}
