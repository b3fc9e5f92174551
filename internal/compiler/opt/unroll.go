package opt

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/linear"
	"github.com/gokiln/kiln/ir"
)

const (
	maxTrips    = 256
	maxUnrolled = 1200 // instructions that one loop may become
	// A loop whose counter indexes a private array may become more, since the array can then be registers.
	maxUnrolledArray = 6000
	maxNestedTrips   = 13 // of a loop that is unrolled for the sake of those inside it
)

// Unroll replaces loops that make a few iterations, known in advance, by that many copies.
// The copies keep their tests, inside a loop that never continues: simplification does the rest.
func (o *Optimizer) Unroll(k *ir.Kernel) {
	trips, counted := countTrips(k)
	if len(trips) == 0 {
		return
	}
	var contents edit.Contents
	frees, nests := o.freeingLoops(k, counted), nestingLoops(k, counted)
	edit.Rewrite(k, k.Body, func(b *ir.Builder, loop *ir.Value) *ir.Value {
		if trips[loop] == 0 {
			return loop
		}
		body := loop.Blocks[0]
		inside := contents.Of(body.Values...)
		size := inside.Size * (trips[loop] - 1)
		// What unrolling saves is a few instructions an iteration, and the arithmetic of positions.
		small := size <= maxUnrolled && inside.Size <= maxUnrolled/4 && trips[loop] <= maxTrips/4+1 && !inside.Has(edit.Loops) && !loop.Flags.Has(ir.NoUnroll)
		freesArray := frees[loop] && size <= maxUnrolledArray
		// Copies of a short loop may make the loops inside it short too, as the stages of a sorting network are.
		small = small || nests[loop] && trips[loop] <= maxNestedTrips && size*trips[loop]/2 <= 2*maxUnrolled
		// A loop that leaves at the start of its second iteration only becomes its body.
		if trips[loop] == 2 && exitsFirst(body) {
			small, size = true, 0
		}
		if !small && !freesArray || !o.unrollBudget.spend(size) {
			return loop
		}
		copies, carried := &ir.Builder{Kernel: k, Block: &ir.Block{}}, loop.Args
		for range trips[loop] {
			carried = copyIteration(copies, edit.Copier{}, body, edit.Body(body), carried)
		}
		edit.End(copies, ir.OpBreak, edit.Zeros(k, loop.Results)...) // never reached
		loop.Args, loop.Blocks[0] = nil, copies.Block
		return loop
	})
}

// exitsFirst reports whether a loop's body starts with the only test that leaves it.
func exitsFirst(body *ir.Block) bool {
	at := slices.IndexFunc(body.Values, func(v *ir.Value) bool { return !v.Op.Pure() })
	return at <= maxBetween && body.Values[at].Op == ir.OpIf && mainArm(body.Values[at]) >= 0 && onlyExits(body.Values[at]) && len(edit.Exits(body, ir.OpBreak)) == 1
}

// endsAtSecondTest reports whether a loop passes on a constant that fails its test. That is what folding
// leaves of "for len(p) >= 64 { ...; p = p[64:] }" for 64 bytes, and it is no counter.
func endsAtSecondTest(loop *ir.Value) bool {
	body := loop.Blocks[0]
	next := func(v *ir.Value) *ir.Value {
		if at := slices.Index(body.Params, v); at >= 0 {
			return body.Terminator().Args[at]
		}
		return v
	}
	return slices.ContainsFunc(exitTests(body), func(t test) bool {
		x, y := next(t.less.Args[0]), next(t.less.Args[1])
		return isConst(x) && isConst(y) && (arith.Eval(ir.OpLt, ir.Bool, x.Type, x.Imm, y.Imm) == 1) != t.truth
	})
}

// countTrips returns the iterations of the loops that make a known number. It also returns the counters that
// unrolling would make constants: theirs, and those of inner loops that follow them, as in "for j := range i".
func countTrips(k *ir.Kernel) (trips map[*ir.Value]int, counted map[*ir.Value]bool) {
	trips, counted = map[*ir.Value]int{}, map[*ir.Value]bool{}
	follows := func(v *ir.Value) bool {
		base, _ := linear.Split(v)
		return counted[base]
	}
	followsOuter := func(c counter) bool {
		switch {
		case c.limit == nil:
			return false
		case isConst(c.limit):
			return follows(c.first)
		}
		return follows(c.limit) && (isConst(c.first) || follows(c.first))
	}
	r := newRanges(k)
	defer r.release()
	r.scan(k.Body, nil, nil, func(v *ir.Value) []*ir.Value {
		if v.Op != ir.OpLoop || !continuesAtEnd(v) {
			return nil
		}
		found := counters(v, r.seen)
		for _, c := range found {
			if n := r.trips(c); n > 0 {
				trips[v] = n
			}
		}
		if trips[v] == 0 && endsAtSecondTest(v) {
			trips[v] = 2
		}
		for _, c := range found {
			counted[c.carried] = isConst(c.step) && (trips[v] > 0 || followsOuter(c))
		}
		return nil
	})
	return trips, counted
}

// nestingLoops returns the loops whose inner loops all make a known number of iterations once they are unrolled,
// because those start or end at a formula of the outer counter.
func nestingLoops(k *ir.Kernel, counted map[*ir.Value]bool) map[*ir.Value]bool {
	nests := map[*ir.Value]bool{}
	for outer := range k.Body.All() {
		if outer.Op != ir.OpLoop || !slices.ContainsFunc(outer.Blocks[0].Params, func(p *ir.Value) bool { return counted[p] }) {
			continue
		}
		var known func(v *ir.Value, depth int) bool
		known = func(v *ir.Value, depth int) bool {
			return isConst(v) || counted[v] && v.Owner == outer ||
				depth > 0 && v.Op.Lanewise() && every(v.Args, func(arg *ir.Value) bool { return known(arg, depth-1) })
		}
		follows := func(c counter) bool {
			return c.limit != nil && isConst(c.step) && known(c.first, 3) && known(c.limit, 3) && !(isConst(c.first) && isConst(c.limit))
		}
		for inner := range outer.Blocks[0].All() {
			if inner.Op != ir.OpLoop {
				continue
			}
			nests[outer] = !edit.Contains(inner.Blocks[0], ir.OpLoop) && slices.ContainsFunc(counters(inner, outsideOf(inner)), follows)
			if !nests[outer] {
				break
			}
		}
	}
	return nests
}

// freeingLoops returns the loops whose counters index a private array that only such counters index,
// or so few other values that SelectArrays may deal with those.
func (o *Optimizer) freeingLoops(k *ir.Kernel, counted map[*ir.Value]bool) map[*ir.Value]bool {
	loops, accesses, stuck := map[*ir.Memory][]*ir.Value{}, map[*ir.Memory]int{}, map[*ir.Memory]int{}
	var trace func(m *ir.Memory, v *ir.Value, depth int) bool
	trace = func(m *ir.Memory, v *ir.Value, depth int) bool {
		switch {
		case isConst(v):
			return true
		case depth > 0 && counted[v]:
			loops[m] = append(loops[m], v.Owner)
			return trace(m, v.Owner.Args[slices.Index(v.Owner.Blocks[0].Params, v)], depth-1)
		}
		return depth > 0 && v.Op.Lanewise() && every(v.Args, func(arg *ir.Value) bool { return trace(m, arg, depth-1) })
	}
	for v := range k.Body.All() {
		if edit.Accesses(v) && v.Mem.Space == ir.Private && v.Mem.Size() <= 4*maxSlots {
			accesses[v.Mem]++
			if !trace(v.Mem, v.Args[0], 8) {
				stuck[v.Mem]++
			}
		}
	}
	frees := map[*ir.Value]bool{}
	for m, list := range loops {
		selectable := o.SlowArrays && m.Size() <= maxChosenSize && 2*stuck[m] < accesses[m]
		for _, loop := range list {
			frees[loop] = frees[loop] || stuck[m] == 0 || selectable
		}
	}
	return frees
}

// copyIteration copies instructions of a loop's body, and returns what the next iteration would carry.
func copyIteration(b *ir.Builder, c edit.Copier, body *ir.Block, values, carried []*ir.Value) []*ir.Value {
	for i, p := range body.Params {
		c[p] = carried[i]
	}
	c.Copy(b, values...)
	return c.All(body.Terminator().Args)
}

// trips returns the most iterations that a counter lets its loop start, or 0 unless that is nearly always the number.
func (r *ranges) trips(c counter) int {
	if c.limit == nil {
		return 0
	}
	t, now, limit, doubts := c.carried.Type, r.of(c.first), r.of(c.limit), 0
	step := r.of(c.step)
	if _, n := linear.Split(c.next); n != 0 {
		step = exactly(n)
	}
	if from, to, ok := r.aroundOneValue(c); ok {
		now, limit = exactly(from), exactly(to)
	}
	for iteration := 1; iteration <= maxTrips+1 && doubts <= 1; iteration++ {
		next := binaryInterval(c.next.Op, t, now, step)
		tested := next
		if _, offset := linear.Split(c.tested); c.tested != c.next {
			tested = binaryInterval(ir.OpAdd, t, now, exactly(offset))
		}
		low, high := tested, limit
		if c.down {
			low, high = limit, tested
		}
		switch {
		case !low.ordered(t) || !high.ordered(t):
			return 0
		case low.lo > high.hi || !c.inclusive && low.lo == high.hi:
			return iteration
		case low.hi > high.lo || !c.inclusive && low.hi == high.lo:
			doubts++
		}
		now = next
	}
	return 0
}

// aroundOneValue reports whether a counter rises from x+from to a limit of x+to, as in for i := x-2; i <= x+2; i++.
func (r *ranges) aroundOneValue(c counter) (from, to int64, ok bool) {
	x, from := r.exactOffset(c.first)
	y, to := r.exactOffset(c.limit)
	_, step := linear.Split(c.next)
	_, neverWraps := r.counterInterval(c)
	return from, to, x == y && step > 0 && !c.down && neverWraps && x.Type.IsSigned() && x.Type.Bits() >= 32 &&
		exactly(from).union(exactly(to)).within(interval{-maxTrips, maxTrips})
}
