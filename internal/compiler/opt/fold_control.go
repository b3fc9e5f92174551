package opt

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// conditional returns the terminator that ends the current block, if the conditional makes one.
func (f *folder) conditional(v, loop *ir.Value) *ir.Value {
	for v.Args[0].Op == ir.OpNot {
		v.Args[0], v.Blocks[0], v.Blocks[1] = v.Args[0].Args[0], v.Blocks[1], v.Blocks[0]
	}
	cond := v.Args[0]
	if s := f.of(cond); s.exact() {
		return f.splice(v.Blocks[1-s.lo], v.Results, loop)
	}
	if main := mainArm(v); main >= 0 {
		// The other arm is a way out, so this one can stand after the conditional, where later code learns from it.
		arm, results := v.Blocks[main], v.Results
		v.Blocks[main], v.Results = &ir.Block{Values: []*ir.Value{f.k.New(ir.Value{Op: ir.OpYield})}}, nil
		f.arm(v, 1-main, loop)
		f.emit(v)
		f.assume(cond, main == 0)
		return f.splice(arm, results, loop)
	}
	f.arm(v, 0, loop)
	f.arm(v, 1, loop)
	f.finish(v)
	yes, no := v.Blocks[0], v.Blocks[1]
	empty := len(yes.Values) == 1 && len(no.Values) == 1 && edit.Yields(yes) && edit.Yields(no)
	if !empty {
		f.emit(v)
		f.clobber(v)
	}
	if edit.Yields(yes) && edit.Yields(no) {
		f.pos = v.Pos
		for i, result := range v.Results {
			x, y := yes.Terminator().Args[i], no.Terminator().Args[i]
			if x == y || empty || x.Op == ir.OpConst && y.Op == ir.OpConst && x.Type == ir.Bool {
				f.replaced.Set(result, f.choose(cond, x, y))
			}
		}
	}
	return nil
}

// mainArm returns the arm that control goes on from, if the other one leaves, and otherwise -1.
func mainArm(v *ir.Value) int {
	rank := func(arm *ir.Block) int {
		return slices.Index([]ir.Op{ir.OpReturn, ir.OpBreak, ir.OpContinue, ir.OpYield}, arm.Terminator().Op)
	}
	switch yes, no := rank(v.Blocks[0]), rank(v.Blocks[1]); {
	case edit.Yields(v.Blocks[0]) && edit.Yields(v.Blocks[1]):
		return -1
	case yes > no:
		return 0
	}
	return 1
}

func (f *folder) arm(v *ir.Value, i int, loop *ir.Value) {
	mark := f.mark()
	f.assume(v.Args[0], i == 0)
	f.fill(v.Blocks[i], v, loop)
	f.restore(mark)
}

// splice folds an arm into the current block, in place of its conditional. It returns the terminator, unless that is a yield.
func (f *folder) splice(arm *ir.Block, results []*ir.Value, loop *ir.Value) *ir.Value {
	end := f.run(arm.Values, loop)
	if end.Op != ir.OpYield {
		return end
	}
	for i, result := range results {
		f.replaced.Set(result, end.Args[i])
	}
	return nil
}

func (f *folder) loop(v *ir.Value) {
	f.clobber(v)
	mark := f.mark()
	f.enter(v)
	f.fill(v.Blocks[0], v, v)
	f.restore(mark)
	f.finish(v)
	f.emit(v)
}
