package tiles

import (
	"slices"

	"github.com/gokiln/kiln/internal/abi/intrinsic"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// An overlap keeps wgmma busy in a loop that multiplies, computes a factor from the result, and multiplies
// again, as attention does. The last product of each round is put off until the next round has begun its first:
//
//	as written:  scores = q·k;  weights = f(scores);  sum += weights·v
//	as it runs:  scores = q·k;  sum += weights·v, of the round before;  meanwhile weights = f(scores)
//
// Two warp groups also take turns to start their products, so that one computes while the other multiplies.
type overlap struct {
	first, last *product
	owed        *ir.Memory   // a variable: the last product of the round before has not begun
	words       []*ir.Memory // its left factor
	running     bool         // at the present place in the loop, it may have begun and not ended
}

// newOverlap returns nil unless the loop has that form.
func (e *expander) newOverlap(loop *ir.Value) *overlap {
	body := loop.Blocks[0].Values
	isProduct := func(v *ir.Value) bool { return v.Op == ir.OpTileMulAdd }
	begin, end := slices.IndexFunc(body, isProduct), -1
	for i, v := range body {
		if isProduct(v) {
			end = i
		}
	}
	if e.plan == nil || begin == end {
		return nil
	}
	first, last := e.newProduct(body[begin]), e.newProduct(body[end])
	right := last.factors[1].ring
	if !e.unit.inRegisters(last.factors[0]) || right == nil || right.firstUse != last.op || right.lastUse != last.op || isFloat8(first.factors[0].Elem) {
		return nil
	}
	usesSum := func(v *ir.Value) bool { return e.touches(v, last.sum) }
	if slices.ContainsFunc(body[:begin+1], usesSum) || slices.ContainsFunc(body[end+1:], usesSum) ||
		edit.Summarize(body[begin:end]...).Has(edit.Escapes) || edit.Summarize(loop).Has(edit.Returns) {
		return nil
	}
	o := &overlap{first: first, last: last, owed: e.Var(e.Bool(false))}
	for range len(last.factors[0].slots) / 2 {
		o.words = append(o.words, e.Var(e.u32(0)))
	}
	return o
}

// overlapped emits a product if it is the first or the last of an overlap, and reports whether it is.
func (e *expander) overlapped(p *product) bool {
	switch o := e.overlap; {
	case o != nil && p.op == o.first.op:
		e.beginRound(o)
	case o != nil && p.op == o.last.op:
		e.setAll(o.words, e.leftWords(p))
		e.Set(o.owed, e.Bool(true))
	default:
		return false
	}
	return true
}

func (e *expander) beginRound(o *overlap) {
	mem := e.arrays[0]
	e.awaitFactors(o.first)
	e.hold(o.first.sum, true)
	e.hold(o.last.sum, false)
	steps := e.steps(o.first, e.leftWords(o.first))
	e.signal(intrinsic.TurnWait, mem)
	e.issue(o.first, steps)
	e.If(e.Get(o.owed), func() {
		e.issueOwed(o)
		e.signal(intrinsic.TurnPass, mem)
		e.signal(intrinsic.GroupWait, mem, e.u32(1))
	}, func() {
		e.signal(intrinsic.TurnPass, mem)
		e.signal(intrinsic.GroupWait, mem, e.u32(0))
	})
	e.refill()
	e.take(o.first.sum)
	e.releaseFactors(o.first)
	o.running = true
}

func (e *expander) issueOwed(o *overlap) {
	e.awaitFactors(o.last)
	e.issue(o.last, e.steps(o.last, e.getAll(o.words)))
}

// settleBefore waits for the product that was put off, if v needs its sum or the unit.
func (e *expander) settleBefore(v *ir.Value) {
	o := e.overlap
	if o == nil || !o.running || !e.touches(v, o.last.sum) && !holds(v, func(v *ir.Value) bool { return v.Op == ir.OpTileMulAdd }) {
		return
	}
	e.signal(intrinsic.Divide, e.arrays[0])
	e.release(o.last.sum)
	e.If(e.Get(o.owed), func() { e.releaseFactors(o.last) }, nil)
	o.running = false
}

// finishOverlap does, after a loop, the product that its last round put off.
func (e *expander) finishOverlap() {
	o := e.overlap
	if o == nil {
		return
	}
	e.If(e.Get(o.owed), func() {
		e.hold(o.last.sum, false)
		e.issueOwed(o)
		e.release(o.last.sum)
		e.releaseFactors(o.last)
	}, nil)
}
