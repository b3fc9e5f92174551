package opt

import (
	"slices"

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

type branchSimplifier struct {
	k        *ir.Kernel
	replaced edit.Replacements
	contents edit.Contents
}

// simplifyBranches simplifies control flow: it joins a conditional that sets a flag to the one that tests
// it, turns cheap conditionals into selects, and undoes loops that never repeat.
func simplifyBranches(k *ir.Kernel) {
	s := &branchSimplifier{k: k}
	defer s.replaced.Release()
	s.block(k.Body, 0)
	s.replaced.Block(k.Body)
}

func (s *branchSimplifier) block(block *ir.Block, depth int) {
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

func (s *branchSimplifier) conditional(b *ir.Builder, v *ir.Value, depth int) {
	if s.panics(b, v) {
		edit.Append(b, v)
		return
	}
	if s.toSelects(b, v) {
		return
	}
	s.merge(b, v)
	if depth >= maxDepth || !s.thread(b, v, depth) {
		edit.Append(b, v)
	}
}

// toSelects is if-conversion: it emits both arms of a cheap conditional, and selects each result.
func (s *branchSimplifier) toSelects(b *ir.Builder, v *ir.Value) bool {
	yes, no := v.Blocks[0], v.Blocks[1]
	if !cheap(yes) || !cheap(no) || slices.ContainsFunc(v.Results, func(r *ir.Value) bool { return r.Type.Lanes() > 1 }) {
		return false
	}
	edit.Append(b, edit.Body(yes)...)
	edit.Append(b, edit.Body(no)...)
	b.Pos = v.Pos
	for i, result := range v.Results {
		s.replaced.Set(result, b.Select(v.Args[0], yes.Terminator().Args[i], no.Terminator().Args[i]))
	}
	return true
}

// merge makes one condition of two, where an arm does little but test the second and both do the same
// if they fail: "if a { if b { work } }" becomes "if a && b { work }".
func (s *branchSimplifier) merge(b *ir.Builder, v *ir.Value) {
	for i, arm := range v.Blocks {
		n := len(arm.Values)
		if n < 2 || n > 4*maxSpeculated || arm.Values[n-2].Op != ir.OpIf {
			continue
		}
		before, inner, yield := arm.Values[:n-2:n-2], arm.Values[n-2], arm.Values[n-1]
		failed := v.Blocks[1-i]
		if !onlyYields(failed) || !cheap(&ir.Block{Values: append(before, yield)}) {
			continue
		}
		for j, other := range inner.Blocks {
			if !onlyYields(other) || !slices.Equal(s.through(yield, inner, other), s.through(failed.Values[0], inner, other)) {
				continue
			}
			main := inner.Blocks[1-j]
			if edit.Yields(main) {
				main.Terminator().Args = s.through(yield, inner, main)
			}
			edit.Append(b, before...)
			b.Pos = v.Pos
			v.Args[0] = b.And(b.Eq(v.Args[0], b.Bool(i == 0)), b.Eq(inner.Args[0], b.Bool(j == 1)))
			v.Blocks[0], v.Blocks[1] = main, failed
			s.contents.Forget(v)
			return
		}
	}
}

func onlyYields(arm *ir.Block) bool { return len(arm.Values) == 1 && edit.Yields(arm) }

// through returns what a yield gives when control has come through an arm of a conditional.
func (s *branchSimplifier) through(yield, conditional *ir.Value, arm *ir.Block) []*ir.Value {
	given := make([]*ir.Value, len(yield.Args))
	for i, arg := range yield.Args {
		given[i] = s.replaced.Get(arg)
		if given[i].Owner == conditional {
			given[i] = s.replaced.Get(arm.Terminator().Args[slices.Index(conditional.Results, given[i])])
		}
	}
	return given
}

// panics turns an arm that is sure to fault into a check, and settles the condition.
func (s *branchSimplifier) panics(b *ir.Builder, v *ir.Value) bool {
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

// cheap reports whether an arm may run when its condition says not to, and costs little.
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

// once replaces a loop that never continues by conditionals, if each break ends an arm of one at its top level.
func (s *branchSimplifier) once(b *ir.Builder, loop *ir.Value, depth int) bool {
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
func (s *branchSimplifier) nest(b *ir.Builder, values, exits []*ir.Value) []*ir.Value {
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
