package opt

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// thread is jump threading. It moves a conditional into the arms of the one before it, where at least one
// of them settles its condition. The front end makes such flags for each return from an inlined call:
//
//	done = if a { X; yield true } else { yield false }      if a { X; Y }
//	if done { Y } else { Z }                            =>  else { Z }
func (s *branchSimplifier) thread(b *ir.Builder, test *ir.Value, depth int) bool {
	values := b.Block.Values
	at := len(values) - 1
	for at >= 0 && values[at].Op.Pure() && len(values)-at <= maxBetween {
		at--
	}
	if at < 0 || values[at].Op != ir.OpIf || !edit.Yields(values[at].Blocks[0]) || !edit.Yields(values[at].Blocks[1]) {
		return false
	}
	setter, between := values[at], values[at+1:]
	var taken [2]int // the arm of test that each arm of setter leads to, or -1
	for i := range taken {
		taken[i] = -1
		if truth, ok := s.evaluate(test.Args[0], setter, i, 4); ok {
			taken[i] = int(1 - truth)
		}
	}
	if taken[0] == taken[1] || s.contents.Of(test).Size > maxMoved || depth+s.contents.Of(test).Depth >= maxThreaded {
		return false
	}
	if min(taken[0], taken[1]) < 0 {
		repeated := s.contents.Of(test.Blocks[max(taken[0], taken[1])].Values...)
		if repeated.Size > maxRepeated+1 || repeated.Has(edit.Convergent|edit.Loops) {
			return false
		}
	}
	s.replaced.Block(&ir.Block{Values: append(slices.Clone(between), test)})
	for i, arm := range setter.Blocks {
		s.extend(arm, setter.Results, between, test, taken[i], depth+1)
	}
	for _, result := range test.Results {
		result.Owner = setter
	}
	setter.Results = append(setter.Results, test.Results...)
	s.contents.Forget(setter)
	return true
}

// extend ends an arm that gives results with a copy of test, or of the arm of it that is taken.
func (s *branchSimplifier) extend(arm *ir.Block, results, between []*ir.Value, test *ir.Value, taken, depth int) {
	yield := arm.Terminator()
	s.replaced.Args(yield)
	arm.Values = edit.Body(arm)
	b, c := &ir.Builder{Kernel: s.k, Block: arm}, edit.Copier{}
	for i, result := range results {
		c[result] = yield.Args[i]
	}
	c.Copy(b, between...)
	if taken >= 0 {
		c.Copy(b, test.Blocks[taken].Values...)
		if end := arm.Terminator(); end.Op == ir.OpYield {
			end.Args = append(yield.Args, end.Args...)
		}
		return
	}
	c.Copy(b, test)
	arm.Values = edit.Body(arm)
	yield.Args = append(yield.Args, c[test].Results...)
	s.conditional(b, c[test], depth)
	edit.Append(b, yield)
}

// evaluate returns the bits of v after an arm of a conditional, if that settles them.
func (s *branchSimplifier) evaluate(v, conditional *ir.Value, arm, depth int) (uint64, bool) {
	v = s.replaced.Get(v)
	if v.Op == ir.OpResult && v.Owner == conditional {
		v = s.replaced.Get(conditional.Blocks[arm].Terminator().Args[slices.Index(conditional.Results, v)])
	}
	switch {
	case v == s.replaced.Get(conditional.Args[0]):
		return uint64(1 - arm), true
	case v.Op == ir.OpConst:
		return v.Imm, true
	case depth == 0 || !v.Op.Lanewise() || !bounded(v.Type):
		return 0, false
	}
	var bits [3]uint64
	all := true
	for i, arg := range v.Args {
		n, ok := s.evaluate(arg, conditional, arm, depth-1)
		if ok && v.Type == ir.Bool && (v.Op == ir.OpAnd && n == 0 || v.Op == ir.OpOr && n == 1) {
			return n, true
		}
		bits[i], all = n, all && ok
	}
	if !all {
		return 0, false
	}
	return arith.Eval(v.Op, v.Type, v.Args[len(v.Args)-1].Type, bits[:len(v.Args)]...), true
}
