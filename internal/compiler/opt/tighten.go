package opt

import (
	"math"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// TightenLoops shortens loops that do nothing unless a test such as 0 <= x+dx && x+dx < w passes, as at the border
// of a convolution, to the iterations in which it does. The test is then gone:
//
//	for dx := -r; dx <= r; dx++ {          for dx := max(-r, -x); dx < min(r+1, w-x); dx++ {
//		if 0 <= x+dx && x+dx < w { A }  =>  	A
//	}                                      }
func (o *Optimizer) TightenLoops(k *ir.Kernel) {
	o.beforeLoops(k, k.Body, func(b *ir.Builder, loop *ir.Value) {
		if w := o.findWindow(loop); w != nil {
			o.shorten(b, w)
		}
	})
}

// A window is a loop that counts up by one, and works only in the iterations that pass some tests.
type window struct {
	counter
	loop, work *ir.Value // work is the conditional
	arm        *ir.Block // of work, which does it
	tests      []test    // all must pass
	slopes     slopes
	results    []*ir.Value // of the loop, as its iteration starts
}

const maxTightened = 400 // instructions

func (o *Optimizer) findWindow(loop *ir.Value) *window {
	body := loop.Blocks[0]
	effects := slices.DeleteFunc(slices.Clone(edit.Body(body)), func(v *ir.Value) bool { return v.Op.Pure() })
	if len(effects) != 2 || len(body.Values) > maxTightened || !continuesAtEnd(loop) {
		return nil
	}
	outside := outsideOf(loop)
	found := counters(loop, outside)
	at := slices.IndexFunc(found, func(c counter) bool { return c.limit != nil })
	if at < 0 {
		return nil
	}
	w := &window{counter: found[at], loop: loop, work: effects[0]}
	atTop := w.exit == effects[0]
	if atTop {
		w.work = effects[1]
	}
	step, _ := w.step.Int()
	risesByOne := step == 1 && !w.down && w.next.Op == ir.OpAdd && w.carried.Type == ir.I64
	testsPlainly := atTop && w.tested == w.carried || !atTop && w.tested == w.next
	if !risesByOne || !testsPlainly || !onlyExits(w.exit) || o.fitting[w.exit.Args[0]] == wide || w.work.Op != ir.OpIf {
		return nil
	}
	// A test at the end shows only that the second value of the counter fits 32 bits.
	if first, ok := w.first.Int(); !atTop && (!ok || first < math.MinInt32) {
		return nil
	}
	idle := slices.IndexFunc(w.work.Blocks, func(arm *ir.Block) bool { return len(arm.Values) == 1 })
	inside := edit.Summarize(w.work)
	if idle < 0 || inside.Has(edit.Escapes|edit.Convergent) || inside.Size > maxTightened || !w.keepsState(w.work.Blocks[idle], atTop, outside) {
		return nil
	}
	w.arm, w.slopes = w.work.Blocks[1-idle], slopes{w.carried, outside}
	if !o.splitTests(w, w.work.Args[0], idle == 1) || !slices.ContainsFunc(w.tests, func(t test) bool { return !outside(t.less) }) {
		return nil
	}
	// Threads that start at different iterations would read different rows.
	for v := range w.arm.All() {
		if v.Op == ir.OpMul && !isConst(v.Args[1]) && (w.slopes.unit(v.Args[0]) != 0 || w.slopes.unit(v.Args[1]) != 0) {
			return nil
		}
	}
	return w
}

// keepsState reports whether idle iterations change nothing but the counter, which nothing sees after the loop.
func (w *window) keepsState(idle *ir.Block, atTop bool, outside func(*ir.Value) bool) bool {
	params, next := w.loop.Blocks[0].Params, w.loop.Blocks[0].Terminator().Args
	for i, p := range params {
		if at := slices.Index(w.work.Results, next[i]); p != w.carried && next[i] != p && (at < 0 || idle.Terminator().Args[at] != p) {
			return false
		}
	}
	leaves := w.exit.Blocks[1-mainArm(w.exit)]
	passed := next
	if atTop {
		passed = params
	}
	for _, result := range leaves.Terminator().Args {
		if at := slices.Index(passed, result); at >= 0 && params[at] != w.carried {
			result = params[at]
		} else if !outside(result) {
			return false
		}
		w.results = append(w.results, result)
	}
	return len(leaves.Values) == 1
}

// splitTests reports whether a condition has a truth just when some tests pass, each of which
// is the same in all iterations or compares what moves with the counter to what does not.
func (o *Optimizer) splitTests(w *window, cond *ir.Value, truth bool) bool {
	outside := w.slopes.outside
	switch {
	case len(w.tests) == maxTests:
		return false
	case outside(cond):
	case cond.Op == ir.OpNot:
		return o.splitTests(w, cond.Args[0], !truth)
	case cond.Op == ir.OpAnd && truth, cond.Op == ir.OpOr && !truth:
		return o.splitTests(w, cond.Args[0], truth) && o.splitTests(w, cond.Args[1], truth)
	case cond.Op != ir.OpLt || cond.Args[0].Type != ir.I64 || o.fitting[cond] == wide:
		return false
	case !(outside(cond.Args[0]) && w.slopes.unit(cond.Args[1]) != 0) && !(outside(cond.Args[1]) && w.slopes.unit(cond.Args[0]) != 0):
		return false
	}
	w.tests = append(w.tests, test{less: cond, truth: truth})
	return true
}

// bounds emits the first iteration that works and the one after the last. In any iteration that runs, all that is
// compared fits an i32, so distances fit a u32. If none runs they are nonsense, and are cut off at no iterations.
func (w *window) bounds(b *ir.Builder) (start, stop *ir.Value) {
	short := func(v *ir.Value) *ir.Value { return b.Convert(ir.I32, v) }
	above := func(x, y *ir.Value) *ir.Value { return b.Convert(ir.U32, b.Sub(b.Op(ir.OpMax, x, y), y)) }
	zero, one, first := b.Int(ir.U32, 0), b.Int(ir.U32, 1), short(w.first)
	iterations := above(b.Add(short(w.limit), b.Int(ir.I32, boolInt(w.inclusive))), first)
	if w.tested == w.next {
		iterations = b.Op(ir.OpMax, iterations, one)
	}
	start, stop = zero, iterations
	for _, t := range w.tests {
		if w.slopes.outside(t.less) {
			continue
		}
		// Turn is the first iteration in which the comparison has changed for good.
		low, high := short(w.slopes.at(b, t.less.Args[0], w.first)), short(w.slopes.at(b, t.less.Args[1], w.first))
		turn, becomesTrue := above(high, low), w.slopes.unit(t.less.Args[1]) > w.slopes.unit(t.less.Args[0])
		if becomesTrue {
			turn = b.Select(b.Lt(low, high), zero, b.Add(b.Op(ir.OpMin, above(low, high), b.Sub(iterations, one)), one))
		}
		if becomesTrue == t.truth {
			start = b.Op(ir.OpMax, start, turn)
		} else {
			stop = b.Op(ir.OpMin, stop, turn)
		}
	}
	// These come last, since they often change in a loop further out where the others do not.
	for _, t := range w.tests {
		if w.slopes.outside(t.less) {
			stop = b.Select(b.Eq(t.less, b.Bool(t.truth)), stop, zero)
		}
	}
	counter := func(iteration *ir.Value) *ir.Value { return b.Convert(ir.I64, b.Add(first, short(iteration))) }
	return counter(b.Op(ir.OpMin, start, iterations)), counter(stop)
}

// shorten rebuilds the loop with its new bounds, and with its test first.
func (o *Optimizer) shorten(b *ir.Builder, w *window) {
	start, stop := w.bounds(b)
	body := w.loop.Blocks[0]
	w.loop.Args[slices.Index(body.Params, w.carried)] = start
	old := edit.Take(body)
	b = &ir.Builder{Kernel: b.Kernel, Block: body, Pos: b.Pos}
	goesOn := b.Lt(w.carried, stop)
	o.fitting[goesOn] = signed32
	b.If(goesOn, nil, func() { edit.End(b, ir.OpBreak, w.results...) })
	var replaced edit.Replacements
	for _, v := range old {
		if v == w.work {
			edit.Append(b, edit.Body(w.arm)...)
			for i, result := range v.Results {
				replaced.Set(result, w.arm.Terminator().Args[i])
			}
		} else if v != w.exit {
			edit.Append(b, v)
		}
	}
	replaced.Block(body)
	dropUnused(body)
}

// dropUnused drops the pure instructions at the top of a block that nothing in it uses.
func dropUnused(block *ir.Block) {
	used := map[*ir.Value]bool{}
	for i, v := range slices.Backward(block.Values) {
		if v.Op.Pure() && !used[v] {
			block.Values = slices.Delete(block.Values, i, i+1)
			continue
		}
		for inner := range (&ir.Block{Values: []*ir.Value{v}}).All() {
			for _, arg := range inner.Args {
				used[arg] = true
			}
		}
	}
}
