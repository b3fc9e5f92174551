package opt

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/linear"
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

// slopes knows the induction variables that derive from a loop's counter: the integers that are a
// multiple of it plus something that the loop does not change, modulo their width.
type slopes struct {
	counter *ir.Value
	outside func(*ir.Value) bool
}

// A slope is what a value changes by when the counter rises by one: the product of scale and factors.
// For counter j, the slope of x - (j+1)*w has the scale -1 and the factor w.
type slope struct {
	scale   int64 // 0 if the value does not derive from the counter
	factors []*ir.Value
}

// maxFactors is how many products a slope is followed through.
const maxFactors = 4

func (s slopes) of(v *ir.Value) slope {
	found := slope{scale: 1}
	for len(found.factors) <= maxFactors {
		form := linear.Of(v, func(t linear.Term) bool { return !s.outside(t.Value) && linear.Additive(t) })
		varying := slices.DeleteFunc(form.Terms, func(t linear.Term) bool { return s.outside(t.Value) })
		if len(varying) != 1 {
			break
		}
		v = varying[0].Value
		found.scale *= varying[0].Scale
		if v == s.counter {
			return found
		}
		if v.Op != ir.OpMul || s.outside(v.Args[0]) == s.outside(v.Args[1]) {
			break
		}
		fixed := boolInt(s.outside(v.Args[1]))
		found.factors = append(found.factors, v.Args[fixed])
		v = v.Args[1-fixed]
	}
	return slope{}
}

// unit returns 1 or -1 if that is v's slope, and otherwise 0.
func (s slopes) unit(v *ir.Value) int {
	if found := s.of(v); len(found.factors) == 0 && (found.scale == 1 || found.scale == -1) {
		return int(found.scale)
	}
	return 0
}

// at emits, before the loop, what v is when the counter has a value. V is fixed, or has a unit slope.
func (s slopes) at(b *ir.Builder, v, counter *ir.Value) *ir.Value {
	if s.outside(v) {
		return v
	}
	form := linear.Of(v, func(t linear.Term) bool { return !s.outside(t.Value) && linear.Additive(t) })
	sum := b.Int(v.Type, 0)
	for _, t := range form.Terms {
		if t.Value == s.counter {
			t.Value = counter
		}
		if t.Scale < 0 {
			sum = b.Sub(sum, b.Mul(t.Value, b.Int(v.Type, -t.Scale)))
		} else {
			sum = b.Add(sum, b.Mul(t.Value, b.Int(v.Type, t.Scale)))
		}
	}
	return b.Add(sum, b.Int(v.Type, form.Offset))
}

// stride emits what v changes by when the counter rises by step. It returns nil unless that takes a multiplication
// by a variable.
func (s slopes) stride(b *ir.Builder, v, step *ir.Value) *ir.Value {
	found := s.of(v)
	if !slices.ContainsFunc(found.factors, func(x *ir.Value) bool { return !isConst(x) }) {
		return nil
	}
	for _, factor := range slices.Backward(found.factors) {
		step = b.Mul(step, factor)
	}
	return b.Mul(step, b.Int(step.Type, found.scale))
}
