package fuse

import (
	"math"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// facts are what holds for every thread of one launch.
type facts struct {
	// outcomes has the checks that always pass, and the conditionals that always go one way.
	outcomes map[*ir.Value]bool
	accesses []access            // of buffers, in the code that can be reached
	divisors map[*ir.Value]int64 // of the integer divisions, where they are known
	doubt    *ir.Value           // the first instruction that may fault
}

// maxVisits bounds the work on one launch, since nested loops are walked many times.
const maxVisits = 50_000

// A survey walks a kernel with a number in place of each integer.
type survey struct {
	*launch
	found   facts
	numbers []number    // by ID
	box     [3]interval // of the indices that get to the code at hand
	undo    []narrowing
	trials  int // loops around the code at hand that are only being tried, so that nothing is recorded
	visits  int
}

// A narrowing is what a condition has replaced.
type narrowing struct {
	id  int
	old number
	box [3]interval
}

// exits collects what leaves a block in one way.
type exits struct {
	values []number
	taken  bool
}

type loopExits struct{ breaks, continues exits }

// survey returns nil if the kernel is too intricate.
func (l *launch) survey() *facts {
	s := &survey{launch: l, numbers: make([]number, l.kernel.NumValues()), box: boxOf(l.Extent)}
	s.found.outcomes, s.found.divisors = map[*ir.Value]bool{}, map[*ir.Value]int64{}
	for i, p := range l.kernel.Params {
		if p.Value != nil {
			s.numbers[p.Value.ID] = fromBits(p.Value.Type, bitsOf(l.argument(i)))
		}
	}
	s.block(l.kernel.Body, nil, nil)
	if s.visits > maxVisits {
		return nil
	}
	return &s.found
}

func boxOf(extent [3]int) (box [3]interval) {
	for axis, n := range extent {
		box[axis].hi = int64(n) - 1
	}
	return box
}

func fromBits(t ir.Type, bits uint64) number {
	switch {
	case !tracked(t):
		return between(anything)
	case t == ir.Bool:
		return constant(int64(min(bits, 1)))
	}
	return constant(arith.Extend(t, bits))
}

func (s *survey) get(v *ir.Value) number {
	if v.Op == ir.OpConst {
		return fromBits(v.Type, v.Imm)
	}
	n := s.numbers[v.ID]
	n.interval = n.within(n.reach(s.box))
	if n.slopes == [3]int64{} {
		n.rest = n.interval
	}
	return n
}

// block walks to a terminator, or to code that is never left.
func (s *survey) block(block *ir.Block, yields *exits, loop *loopExits) {
	defer s.restore(len(s.undo))
	if s.visits += len(block.Values); s.visits > maxVisits {
		return
	}
	for _, v := range block.Values {
		switch v.Op {
		case ir.OpIf:
			if !s.conditional(v, loop) {
				return
			}
		case ir.OpLoop:
			if !s.loop(v) {
				return
			}
		case ir.OpYield:
			s.leave(yields, v)
		case ir.OpBreak:
			s.leave(&loop.breaks, v)
		case ir.OpContinue:
			s.leave(&loop.continues, v)
		case ir.OpCheck:
			s.check(v)
		default:
			if edit.Accesses(v) && s.trials == 0 {
				s.access(v)
			}
			s.numbers[v.ID] = s.value(v).as(v.Type)
		}
	}
}

func (s *survey) leave(e *exits, end *ir.Value) {
	for i, arg := range end.Args {
		if e.taken {
			e.values[i] = e.values[i].join(s.get(arg))
		} else {
			e.values = append(e.values, s.get(arg))
		}
	}
	e.taken = true
}

// arrive sets the results of v, and reports whether control ever gets past it.
func (s *survey) arrive(v *ir.Value, e exits) bool {
	for i, n := range e.values {
		s.numbers[v.Results[i].ID] = n
	}
	return e.taken
}

func (s *survey) check(v *ir.Value) {
	if s.trials == 0 {
		if s.get(v.Args[0]).lo == 1 {
			s.found.outcomes[v] = true
		} else {
			s.suspect(v)
		}
	}
	s.assume(v.Args[0], true)
}

func (s *survey) suspect(v *ir.Value) {
	if s.found.doubt == nil {
		s.found.doubt = v
	}
}

func (s *survey) conditional(v *ir.Value, loop *loopExits) bool {
	cond := s.get(v.Args[0])
	if cond.exact() && s.trials == 0 {
		s.found.outcomes[v] = cond.lo == 1
	}
	var yields exits
	for i, arm := range v.Blocks {
		if cond.holds(exactly(int64(1 - i))) {
			before := len(s.undo)
			s.assume(v.Args[0], i == 0)
			s.block(arm, &yields, loop)
			s.restore(before)
		}
	}
	if first := edit.Yields(v.Blocks[0]); first != edit.Yields(v.Blocks[1]) {
		s.assume(v.Args[0], first)
	}
	return s.arrive(v, yields)
}

// loop guesses that each counter stays on one side of its first value. If a round bears that out,
// then what the round passes on bounds the other side too.
func (s *survey) loop(v *ir.Value) bool {
	body := v.Blocks[0]
	guess := make([]interval, len(v.Args))
	for i, first := range v.Args {
		guess[i] = guessCarried(body, i, s.get(first).interval)
	}
	round := func() (e loopExits) {
		for i, carried := range body.Params {
			s.numbers[carried.ID] = between(guess[i])
		}
		s.block(body, nil, &e)
		return e
	}
	s.trials++
	var next []number
	for settled := false; !settled; {
		next, settled = round().continues.values, true
		for i, n := range next {
			if !guess[i].holds(n.interval) {
				guess[i], settled = rangeOf(v.Args[i].Type), false
			}
		}
	}
	s.trials--
	for i, n := range next {
		guess[i] = n.hull(s.get(v.Args[i]).interval)
	}
	return s.arrive(v, round().breaks)
}

func guessCarried(body *ir.Block, i int, first interval) interval {
	carried := body.Params[i]
	all := rangeOf(carried.Type)
	ends := edit.Exits(body, ir.OpContinue)
	if len(ends) == 0 || !tracked(carried.Type) {
		return all
	}
	next := ends[0].Args[i]
	if next.Op != ir.OpAdd || !slices.Contains(next.Args, carried) {
		return all
	}
	if step, _ := next.Args[1].Int(); step < 0 {
		return interval{all.lo, first.hi}
	}
	return interval{first.lo, all.hi}
}

func (s *survey) value(v *ir.Value) number {
	if !tracked(v.Type) {
		return between(anything)
	}
	below := func(n int) number { return between(interval{0, int64(n) - 1}) }
	switch v.Op {
	case ir.OpIndex:
		n := number{interval: boxOf(s.Extent)[v.Imm]}
		n.slopes[v.Imm] = min(n.hi, 1)
		return n
	case ir.OpExtent, ir.OpGroups:
		return constant(int64(s.Extent[v.Imm]))
	case ir.OpGroup:
		return below(s.Extent[v.Imm])
	case ir.OpLocal:
		return below(s.kernel.Group[v.Imm])
	case ir.OpLen:
		return constant(s.length(v.Mem))
	case ir.OpAddress:
		return constant(s.view(v.Mem).lo)
	case ir.OpLoad:
		if at := s.position(v); v.Mem.Space == ir.Argument && at.exact() && fits(at.interval, v, v.Mem.Size()) {
			return fromBits(v.Type, bitsOf(s.argument(s.params[v.Mem])[at.lo:][:v.Type.Size()]))
		}
	case ir.OpAdd:
		if whole := s.rejoined(v); whole != nil {
			return s.get(whole)
		}
	}
	if !v.Op.Lanewise() || v.Op == ir.OpConvert && v.Type == ir.Bool || slices.ContainsFunc(v.Args, func(arg *ir.Value) bool { return !tracked(arg.Type) }) {
		return between(anything)
	}
	var args [3]number
	for i, arg := range v.Args {
		args[i] = s.get(arg)
	}
	if (v.Op == ir.OpDiv || v.Op == ir.OpRem) && args[1].exact() && args[1].lo > 0 && s.trials == 0 {
		s.found.divisors[v] = args[1].lo
	}
	return operate(v, args)
}

// rejoined returns i for the sum i/w*w + i%w, by which a kernel of rank 1 goes to a row and a column and back.
func (s *survey) rejoined(sum *ir.Value) *ir.Value {
	for i, product := range sum.Args {
		rem := s.chosen(sum.Args[1-i])
		if product.Op != ir.OpMul || rem.Op != ir.OpRem {
			continue
		}
		width := s.get(rem.Args[1]).interval
		isWidth := func(v *ir.Value) bool { return width.exact() && width.lo > 0 && s.get(v).interval == width }
		for j, factor := range product.Args {
			if div := s.chosen(factor); div.Op == ir.OpDiv && div.Args[0] == rem.Args[0] && isWidth(div.Args[1]) && isWidth(product.Args[1-j]) {
				return rem.Args[0]
			}
		}
	}
	return nil
}

// chosen looks through a select whose condition is known.
func (s *survey) chosen(v *ir.Value) *ir.Value {
	if v.Op == ir.OpSelect {
		if cond := s.get(v.Args[0]); cond.exact() {
			return v.Args[2-cond.lo]
		}
	}
	return v
}

// position returns the byte of its memory that an access starts at.
func (s *survey) position(v *ir.Value) number {
	return s.get(v.Args[0]).mul(constant(v.Scale)).add(constant(v.Offset))
}

func fits(at interval, v *ir.Value, size int64) bool {
	return at.lo >= 0 && at.hi <= size-int64(edit.Accessed(v).Size())
}

// assume narrows the numbers by what a condition says of them, until the end of the block.
func (s *survey) assume(cond *ir.Value, holds bool) {
	if holds {
		s.narrow(cond, exactly(1))
	} else {
		s.narrow(cond, exactly(0))
	}
	switch op := cond.Op; {
	case op == ir.OpNot:
		s.assume(cond.Args[0], !holds)
	case op == ir.OpAnd && holds, op == ir.OpOr && !holds:
		// What was said of one operand may help with the other, as in 0 <= i && uint(i) < n.
		s.visits++
		for i := 0; i < 2 && s.visits <= maxVisits; i++ {
			s.assume(cond.Args[i], holds)
		}
	case !op.Compares() || !tracked(cond.Args[0].Type):
	case op == ir.OpEq || op == ir.OpNe:
		s.assumeEqual(cond.Args[0], cond.Args[1], holds == (op == ir.OpEq))
		s.assumeEqual(cond.Args[1], cond.Args[0], holds == (op == ir.OpEq))
	case holds:
		s.assumeLess(cond.Args[0], cond.Args[1], op == ir.OpLt)
	default:
		s.assumeLess(cond.Args[1], cond.Args[0], op == ir.OpLe)
	}
}

func (s *survey) assumeEqual(v, other *ir.Value, equal bool) {
	x, y := s.get(v), s.get(other)
	switch {
	case equal:
		s.narrow(v, y.interval)
	case !y.exact() || x.exact():
	case y.lo == x.lo:
		s.narrow(v, interval{x.lo + 1, x.hi})
	case y.lo == x.hi:
		s.narrow(v, interval{x.lo, x.hi - 1})
	}
}

func (s *survey) assumeLess(small, large *ir.Value, strictly bool) {
	x, y := s.get(small), s.get(large)
	var gap int64
	if strictly {
		gap = 1
	}
	if small.Type == ir.U64 {
		if y.lo < 0 {
			return
		}
		x.lo = max(x.lo, 0) // what is below a small u64 is small too
	}
	if y.hi > math.MinInt64 && x.lo < math.MaxInt64 {
		s.narrow(small, interval{x.lo, y.hi - gap})
		s.narrow(large, interval{x.lo + gap, y.hi})
	}
}

func (s *survey) narrow(v *ir.Value, to interval) {
	if v.Op == ir.OpConst {
		return
	}
	n := &s.numbers[v.ID]
	s.undo = append(s.undo, narrowing{v.ID, *n, s.box})
	n.interval = n.within(to)
	for axis := range s.box {
		var alone [3]int64
		alone[axis] = 1
		if n.slopes == alone && n.rest.exact() {
			s.box[axis] = s.box[axis].within(n.plus(n.rest.times(exactly(-1))))
		}
	}
	if v.Op == ir.OpConvert && v.Type != ir.Bool && tracked(v.Args[0].Type) && rangeOf(v.Type).holds(s.get(v.Args[0]).interval) {
		s.narrow(v.Args[0], to)
	}
}

func (s *survey) restore(to int) {
	for _, u := range slices.Backward(s.undo[to:]) {
		s.numbers[u.id], s.box = u.old, u.box
	}
	s.undo = s.undo[:to]
}
