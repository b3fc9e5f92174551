package opt

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

const (
	maxDepth      = 64 // blocks are not nested further to save a branch
	maxSpeculated = 4  // instructions of an arm that may run needlessly to save a branch
	maxRepeated   = 3  // instructions of an arm that may be repeated to save a branch
	maxBetween    = 8  // instructions from a flag to its test
	maxMoved      = 2000
	maxThreaded   = 24 // threading leaves no block deeper, or it would nest a long switch again, which lavapipe gets wrong
)

type shaper struct {
	k        *ir.Kernel
	replaced edit.Replacements
	contents edit.Contents
}

// simplifyBranches simplifies control flow: it joins a conditional that sets a flag to the one that tests
// it, turns cheap conditionals into selects, and undoes loops that never come round.
func simplifyBranches(k *ir.Kernel) {
	s := &shaper{k: k}
	defer s.replaced.Release()
	s.block(k.Body, 0)
	s.replaced.Block(k.Body)
}

func (s *shaper) block(block *ir.Block, depth int) {
	b := &ir.Builder{Kernel: s.k, Block: block}
	for _, v := range edit.Take(block) {
		s.replaced.Args(v)
		for _, inner := range v.Blocks {
			s.block(inner, depth+1)
		}
		switch {
		case v.Op == ir.OpIf:
			s.conditional(b, v, depth)
		case v.Op == ir.OpLoop && s.once(b, v, depth):
		default:
			edit.Append(b, v)
		}
	}
}

func (s *shaper) conditional(b *ir.Builder, v *ir.Value, depth int) {
	if s.panics(b, v) {
		edit.Append(b, v)
	} else if cheap(v.Blocks[0]) && cheap(v.Blocks[1]) && !slices.ContainsFunc(v.Results, func(r *ir.Value) bool { return r.Type.Lanes() > 1 }) {
		edit.Append(b, edit.Body(v.Blocks[0])...)
		edit.Append(b, edit.Body(v.Blocks[1])...)
		b.Pos = v.Pos
		for i, result := range v.Results {
			s.replaced.Set(result, b.Select(v.Args[0], v.Blocks[0].Terminator().Args[i], v.Blocks[1].Terminator().Args[i]))
		}
	} else if s.merge(b, v); depth >= maxDepth || !s.thread(b, v, depth) {
		edit.Append(b, v)
	}
}

// merge makes one condition of two, where an arm does little but test the second and both do the same if they fail.
func (s *shaper) merge(b *ir.Builder, v *ir.Value) {
	for i, arm := range v.Blocks {
		n := len(arm.Values)
		if n < 2 || n > 4*maxSpeculated || arm.Values[n-2].Op != ir.OpIf || !cheap(&ir.Block{Values: append(slices.Clip(arm.Values[:n-2]), arm.Values[n-1])}) {
			continue
		}
		inner, yield, failed := arm.Values[n-2], arm.Values[n-1], v.Blocks[1-i]
		for j, other := range inner.Blocks {
			if len(failed.Values) != 1 || len(other.Values) != 1 || !edit.Yields(failed) || !edit.Yields(other) ||
				!slices.Equal(s.through(yield, inner, other), s.through(failed.Values[0], inner, other)) {
				continue
			}
			main := inner.Blocks[1-j]
			if edit.Yields(main) {
				main.Terminator().Args = s.through(yield, inner, main)
			}
			edit.Append(b, arm.Values[:n-2]...)
			b.Pos = v.Pos
			v.Args[0] = b.And(b.Eq(v.Args[0], b.Bool(i == 0)), b.Eq(inner.Args[0], b.Bool(j == 1)))
			v.Blocks[0], v.Blocks[1] = main, failed
			s.contents.Forget(v)
			return
		}
	}
}

// through returns what a yield gives when control has come through an arm of a conditional.
func (s *shaper) through(yield, conditional *ir.Value, arm *ir.Block) []*ir.Value {
	given := make([]*ir.Value, len(yield.Args))
	for i, arg := range yield.Args {
		if given[i] = s.replaced.Get(arg); given[i].Owner == conditional {
			given[i] = s.replaced.Get(arm.Terminator().Args[slices.Index(conditional.Results, given[i])])
		}
	}
	return given
}

// panics turns an arm that is sure to fault into a check, and settles the condition.
func (s *shaper) panics(b *ir.Builder, v *ir.Value) bool {
	for i, arm := range v.Blocks {
		at := slices.IndexFunc(arm.Values, func(v *ir.Value) bool { return !v.Op.Pure() })
		check := arm.Values[at]
		if check.Op != ir.OpCheck || check.Args[0] != b.Bool(false) || at > maxBetween {
			continue
		}
		edit.Append(b, arm.Values[:at]...)
		b.Pos = v.Pos
		check.Args[0] = b.Eq(v.Args[0], b.Bool(i == 1))
		edit.Append(b, check)
		v.Args[0], arm.Values = b.Bool(i == 1), arm.Values[at+1:]
		return true
	}
	return false
}

func cheap(arm *ir.Block) bool {
	cost := 0
	for _, v := range edit.Body(arm) {
		switch {
		case !v.Op.Pure(), ir.OpRecip <= v.Op && v.Op <= ir.OpTanh, v.Op == ir.OpDiv, v.Op == ir.OpRem, v.Op == ir.OpPow:
			return false
		case v.Type != ir.Bool && (v.Op != ir.OpConvert || !scalarInt(v.Type)) || v.Op.Compares():
			cost++
		}
	}
	return edit.Yields(arm) && cost <= maxSpeculated && len(arm.Values) <= 4*maxSpeculated
}

// thread moves a conditional into the arms of the one before it, where at least one of them settles its condition.
func (s *shaper) thread(b *ir.Builder, test *ir.Value, depth int) bool {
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
func (s *shaper) extend(arm *ir.Block, results, between []*ir.Value, test *ir.Value, taken, depth int) {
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
func (s *shaper) evaluate(v, conditional *ir.Value, arm, depth int) (uint64, bool) {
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

// once replaces a loop that never continues by conditionals, if each break ends an arm of one at its top level.
func (s *shaper) once(b *ir.Builder, loop *ir.Value, depth int) bool {
	body := loop.Blocks[0]
	if body.Terminator().Op != ir.OpBreak || len(edit.Exits(body, ir.OpContinue)) > 0 {
		return false
	}
	var exits []*ir.Value
	for _, v := range body.Values {
		if v.Op == ir.OpIf && len(v.Results) == 0 && mainArm(v) >= 0 && len(v.Blocks[mainArm(v)].Values) == 1 &&
			edit.Yields(v.Blocks[mainArm(v)]) && v.Blocks[1-mainArm(v)].Terminator().Op == ir.OpBreak {
			exits = append(exits, v)
		}
	}
	if len(exits)+1 != len(edit.Exits(body, ir.OpBreak)) || depth+len(exits) > maxDepth/4 && len(exits) > 0 {
		return false
	}
	for i, p := range body.Params {
		s.replaced.Set(p, loop.Args[i])
	}
	for i, result := range s.nest(b, body.Values, exits) {
		s.replaced.Set(loop.Results[i], result)
	}
	return true
}

// nest emits instructions that end in a break, with what follows each exit inside it, and returns what the breaks give.
func (s *shaper) nest(b *ir.Builder, values, exits []*ir.Value) []*ir.Value {
	if len(exits) == 0 {
		edit.Append(b, values[:len(values)-1]...)
		return values[len(values)-1].Args
	}
	exit := exits[0]
	at, main := slices.Index(values, exit), mainArm(exit)
	edit.Append(b, values[:at+1]...)
	exit.Blocks[1-main].Terminator().Op = ir.OpYield
	rest := &ir.Builder{Kernel: s.k, Block: &ir.Block{}}
	given := s.nest(rest, values[at+1:], exits[1:])
	edit.End(rest, ir.OpYield, given...)
	exit.Blocks[main] = rest.Block
	for _, v := range given {
		edit.AddResult(s.k, exit, v.Type)
	}
	s.contents.Forget(exit)
	return exit.Results
}
