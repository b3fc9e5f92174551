package opt

import (
	"math"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/linear"
	"github.com/gokiln/kiln/ir"
)

// maxMemory is more bytes than any buffer has, and more than any extent.
const maxMemory = 1 << 56

// ranges is what is known of integers and bools at a point of a walk through a kernel, from
// their definitions and from the conditions and checks on the way there.
type ranges struct {
	k       *ir.Kernel
	entries edit.Table[rangeEntry]
	less    map[pair]bool // whether one value is below another, as spans read them
	undo    []rangeChange
	budget  int
	assumed map[*ir.Value]span // what some values may be taken to lie in
	carried map[*ir.Value]span // likewise, for carried values
	// The last seen of each operation whose range bears on others.
	lengths   map[*ir.Memory]*ir.Value
	positions [3]*ir.Value // OpIndex
}

type rangeEntry struct {
	span
	defined bool // the walk has passed the value
	passed  bool // a terminator has given a result its span
}

type rangeChange struct {
	v, above *ir.Value // above is set for a change to less
	old      rangeEntry
}

func newRanges(k *ir.Kernel) *ranges {
	return &ranges{k: k, entries: edit.NewTable[rangeEntry](k), less: map[pair]bool{}, lengths: map[*ir.Memory]*ir.Value{}}
}

// release lets another walk have the memory.
func (r *ranges) release() { r.entries.Release() }

// A pair is the IDs of two values. It is quicker to hash than two pointers.
type pair uint64

func pairOf(a, b *ir.Value) pair { return pair(a.ID)<<32 | pair(b.ID) }

func (r *ranges) of(v *ir.Value) span {
	if e := r.entries.Get(v); e.defined {
		return e.span
	}
	if v.Op == ir.OpConst && bounded(v.Type) {
		if n, ok := v.Int(); ok {
			return exactly(n)
		}
		return exactly(int64(v.Imm))
	}
	return spanOf(v.Type)
}

// seen reports whether the walk has passed v's definition.
func (r *ranges) seen(v *ir.Value) bool {
	return v.Op == ir.OpConst || v.Op == ir.OpParam || r.entries.Get(v).defined
}

func (r *ranges) set(v *ir.Value, s span) { r.entries.Set(v, rangeEntry{span: s, defined: true}) }

func (r *ranges) define(v *ir.Value) {
	s := r.compute(v)
	if v.Op == ir.OpConvert && r.assumed != nil {
		if assumed, ok := r.assumed[v]; ok {
			s = assumed
		}
	}
	r.set(v, s)
	switch v.Op {
	case ir.OpLen:
		r.lengths[v.Mem] = v
	case ir.OpIndex:
		r.positions[v.Imm] = v
	}
}

// compute bounds an instruction by what is known of its operands.
func (r *ranges) compute(v *ir.Value) span {
	all := spanOf(v.Type)
	if !bounded(v.Type) {
		return all
	}
	if len(v.Args) == 0 {
		return r.launchSpan(v)
	}
	x, t := r.of(v.Args[0]), v.Args[0].Type
	s, ok := all, true
	switch v.Op {
	case ir.OpSelect:
		s = r.given(v.Args[0], true, v.Args[1]).union(r.given(v.Args[0], false, v.Args[2]))
	case ir.OpConvert:
		s, ok = x, bounded(t)
	case ir.OpNeg:
		s, ok = exactly(0).sub(x)
	case ir.OpNot:
		if s = (span{^x.hi, ^x.lo}); t == ir.Bool {
			s = span{1 - x.hi, 1 - x.lo}
		}
	case ir.OpAbs:
		s, ok = span{max(x.lo, 0), max(x.hi, -x.lo)}, x.lo != math.MinInt64 && x.ordered(t)
	case ir.OpPopCount, ir.OpLeadingZeros, ir.OpTrailingZeros:
		s = span{0, int64(t.Bits())}
	case ir.OpEq, ir.OpLt:
		if truth, known := r.decide(v.Op, v.Args[0], v.Args[1]); known {
			s = exactly(boolInt(truth))
		}
	default:
		if len(v.Args) == 2 && v.Op.Lanewise() && !v.Op.Compares() {
			s = r.related(v, binarySpan(v.Op, t, x, r.addend(v)))
		}
	}
	if !ok || !s.within(all) {
		return all
	}
	return s
}

// related narrows the span s of y - x, and of the midpoint x + (y-x)/2, where x is known not to be above y.
func (r *ranges) related(v *ir.Value, s span) span {
	// Gap returns the least that a difference can be, if that is not negative and it cannot wrap round.
	gap := func(difference *ir.Value) (int64, bool) {
		y, x := difference.Args[0], difference.Args[1]
		if _, ok := unwrapped(ir.OpSub, v.Type, r.of(y), r.of(x)); !ok || !r.of(y).ordered(v.Type) || !r.of(x).ordered(v.Type) {
			return 0, false
		}
		below, _ := r.decide(ir.OpLt, x, y)
		above, known := r.decide(ir.OpLt, y, x)
		return boolInt(below), below || known && !above
	}
	if v.Op == ir.OpSub {
		if least, ok := gap(v); ok && least <= s.hi {
			s.lo = max(s.lo, least)
		}
	}
	if v.Op != ir.OpAdd {
		return s
	}
	for i, half := range v.Args {
		if half.Op != ir.OpShr && half.Op != ir.OpDiv || half.Args[0].Op != ir.OpSub || half.Args[0].Args[1] != v.Args[1-i] ||
			r.of(half.Args[1]) != exactly(1+boolInt(half.Op == ir.OpDiv)) {
			continue
		}
		if least, ok := gap(half.Args[0]); ok {
			if between := s.meet(span{r.of(v.Args[1-i]).lo, r.of(half.Args[0].Args[0]).hi - least}); !between.empty() {
				return between
			}
		}
	}
	return s
}

// addend returns the span of the second operand, reading a large unsigned constant that is added as a negative one.
func (r *ranges) addend(v *ir.Value) span {
	if _, c := linear.Split(v); c != 0 {
		return exactly(c)
	}
	return r.of(v.Args[1])
}

func boolInt(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

func (r *ranges) launchSpan(v *ir.Value) span {
	switch v.Op {
	case ir.OpLen:
		if v.Mem.Stride == 0 {
			return natural
		}
		return span{0, maxMemory / v.Mem.Stride}
	case ir.OpIndex:
		return span{0, maxMemory - 1}
	case ir.OpExtent:
		return span{1, maxMemory}
	case ir.OpLocal:
		return span{0, int64(r.k.Group[v.Imm] - 1)}
	case ir.OpGroups:
		return span{1, math.MaxUint32}
	case ir.OpLane:
		return span{0, 63}
	case ir.OpLanes:
		return span{1, 64}
	case ir.OpSubgroup:
		return span{0, int64(edit.Threads(r.k) - 1)}
	case ir.OpSubgroups:
		return span{1, int64(edit.Threads(r.k))}
	}
	return spanOf(v.Type)
}

// reach bounds the index of an access by the size of its memory.
func (r *ranges) reach(v *ir.Value) span {
	size := v.Mem.Size()
	if v.Mem.Space == ir.Buffer {
		length := r.lengths[v.Mem]
		if length == nil || v.Mem.Stride == 0 {
			return anything
		}
		size = r.of(length).hi * v.Mem.Stride
	}
	if v.Scale <= 0 || v.Scale > math.MaxInt32 || !exactly(v.Offset).within(int32Span) {
		return anything
	}
	return span{-v.Offset/v.Scale - 1, (size-v.Offset)/v.Scale + 1}
}

// decide gives the result of OpEq or OpLt, where it is known.
func (r *ranges) decide(op ir.Op, a, b *ir.Value) (truth, known bool) {
	if !bounded(a.Type) {
		return false, false
	}
	if op == ir.OpLt && (b.Op == ir.OpMin && slices.Contains(b.Args, a) || a.Op == ir.OpMax && slices.Contains(a.Args, b)) {
		return false, true
	}
	x, y := r.of(a), r.of(b)
	if op == ir.OpLt && (!x.ordered(a.Type) || !y.ordered(a.Type)) {
		return false, y == exactly(0) || a == b
	}
	a, b = r.root(a), r.root(b)
	// Two sums of one value and a constant compare as the constants do.
	p, c := r.exactOffset(a)
	if q, d := r.exactOffset(b); p == q {
		x, y = exactly(c), exactly(d)
	}
	below, related := r.less[pairOf(a, b)]
	above := r.less[pairOf(b, a)]
	if op == ir.OpEq {
		return x.exact() && x == y, x.exact() && x == y || x.meet(y).empty() || below || above
	}
	if x.hi < y.lo || below || c < 0 && r.less[pairOf(p, b)] {
		return true, true
	}
	return false, x.lo >= y.hi || related || above
}

// root looks through conversions that keep the value.
func (r *ranges) root(v *ir.Value) *ir.Value {
	for v.Op == ir.OpConvert && scalarInt(v.Type) && scalarInt(v.Args[0].Type) && r.of(v.Args[0]).within(spanOf(v.Type)) {
		v = v.Args[0]
	}
	return v
}

// exactOffset is linear.Split for sums that do not wrap round.
func (r *ranges) exactOffset(v *ir.Value) (*ir.Value, int64) {
	if x, c := linear.Split(v); c != 0 {
		if _, ok := unwrapped(ir.OpAdd, v.Type, r.of(x), exactly(c)); ok {
			return x, c
		}
	}
	return v, 0
}

func (r *ranges) mark() int { return len(r.undo) }

// restore forgets what was assumed since a mark.
func (r *ranges) restore(mark int) {
	for _, c := range slices.Backward(r.undo[mark:]) {
		if c.above != nil {
			delete(r.less, pairOf(c.v, c.above))
		} else {
			r.entries.Set(c.v, c.old)
		}
	}
	r.undo = r.undo[:mark]
}

// given returns the span of v where a condition has the given truth.
func (r *ranges) given(cond *ir.Value, truth bool, v *ir.Value) span {
	defer r.restore(r.mark())
	r.budget = 8
	r.refine(cond, exactly(boolInt(truth)))
	return r.of(v)
}

func (r *ranges) assume(cond *ir.Value, truth bool) {
	r.budget = 512
	r.refine(cond, exactly(boolInt(truth)))
}

// refine records that v lies in s, and what follows for its operands. A contradiction is
// ignored: the code is never reached.
func (r *ranges) refine(v *ir.Value, s span) {
	old := r.of(v)
	if s = s.meet(old); s == old || s.empty() || r.budget == 0 || !bounded(v.Type) {
		return
	}
	r.budget--
	r.undo = append(r.undo, rangeChange{v: v, old: r.entries.Get(v)})
	r.set(v, s)
	switch v.Op {
	case ir.OpExtent:
		if index := r.positions[v.Imm]; index != nil {
			r.refine(index, span{0, s.hi - 1})
		}
	case ir.OpNot:
		if v.Type == ir.Bool {
			r.refine(v.Args[0], exactly(1-s.lo))
		}
	case ir.OpAnd:
		if v.Type == ir.Bool && s.lo == 1 {
			r.refine(v.Args[0], s)
			r.refine(v.Args[1], s)
		}
	case ir.OpOr:
		if s.lo >= 0 {
			r.refine(v.Args[0], span{0, s.hi})
			r.refine(v.Args[1], span{0, s.hi})
		}
	case ir.OpConvert:
		from := v.Args[0].Type
		if scalarInt(from) && scalarInt(v.Type) && (r.of(v.Args[0]).within(spanOf(v.Type)) || from.Bits() == v.Type.Bits() && s.within(spanOf(from))) {
			r.refine(v.Args[0], s)
		}
	case ir.OpAdd:
		if x, c := linear.Split(v); c != 0 {
			_, exact := r.exactOffset(v)
			if before, ok := s.sub(exactly(c)); ok && (exact != 0 || before.within(spanOf(v.Type))) {
				r.refine(x, before)
			}
		}
	case ir.OpMul:
		if x := r.of(v.Args[0]); v.Args[0] == v.Args[1] && s.within(span{0, math.MaxUint32}) {
			if _, exact := unwrapped(ir.OpMul, v.Type, x, x); exact {
				root := int64(math.Sqrt(float64(s.hi)))
				r.refine(v.Args[0], span{-root, root})
			}
		}
	case ir.OpEq:
		r.refineEqual(v.Args[0], v.Args[1], s.lo == 1)
	case ir.OpLt:
		r.refineLess(v.Args[0], v.Args[1], s.lo == 1)
	}
}

func (r *ranges) refineEqual(a, b *ir.Value, equal bool) {
	for range 2 {
		switch x, y := r.of(a), r.of(b); {
		case equal:
			r.refine(a, y)
		case y == exactly(x.lo) && !x.exact():
			r.refine(a, span{x.lo + 1, x.hi})
		case y == exactly(x.hi) && !x.exact():
			r.refine(a, span{x.lo, x.hi - 1})
		}
		a, b = b, a
	}
}

func (r *ranges) refineLess(a, b *ir.Value, less bool) {
	if !scalarInt(a.Type) {
		return
	}
	low, high, gap := a, b, int64(1)
	if !less {
		low, high, gap = b, a, 0
	}
	if !r.of(high).ordered(a.Type) {
		return
	}
	if a.Type == ir.U64 {
		r.refine(low, natural)
	}
	if x, y := r.of(low), r.of(high); x.ordered(a.Type) && x.lo < math.MaxInt64 && y.hi > math.MinInt64 {
		r.refine(low, span{x.lo, y.hi - gap})
		r.refine(high, span{x.lo + gap, y.hi})
		r.relate(a, b, less)
	}
}

func (r *ranges) relate(a, b *ir.Value, less bool) {
	a, b = r.root(a), r.root(b)
	key := pairOf(a, b)
	if _, known := r.less[key]; !known {
		r.less[key] = less
		r.undo = append(r.undo, rangeChange{v: a, above: b})
	}
}

// pass notes what a yield or a break gives to the results that it goes to.
func (r *ranges) pass(terminator *ir.Value, results []*ir.Value) {
	for i, result := range results {
		s := r.of(terminator.Args[i])
		if e := r.entries.Get(result); e.passed {
			s = s.union(e.span)
		}
		r.entries.Set(result, rangeEntry{span: s, passed: true})
	}
}

// finish defines the results of a conditional or loop that the walk is leaving.
func (r *ranges) finish(v *ir.Value) {
	for _, result := range v.Results {
		s := spanOf(result.Type)
		if e := r.entries.Get(result); e.passed {
			s = e.span
		}
		r.set(result, s)
	}
}

// A visitor is told of each instruction before a scan takes it in. If it returns instructions they
// take its place, and are visited in turn. They may include the instruction itself.
type visitor func(v *ir.Value) (instead []*ir.Value)

// scan walks a block that belongs to owner and lies in loop.
func (r *ranges) scan(block *ir.Block, owner, loop *ir.Value, visit visitor) {
	var step func(values []*ir.Value)
	step = func(values []*ir.Value) {
		for _, v := range values {
			if instead := visit(v); instead != nil {
				step(instead)
				continue
			}
			block.Values = append(block.Values, v)
			r.take(v, owner, loop, visit)
		}
	}
	step(edit.Take(block))
}

func (r *ranges) take(v, owner, loop *ir.Value, visit visitor) {
	switch v.Op {
	case ir.OpCheck:
		r.assume(v.Args[0], true)
	case ir.OpYield, ir.OpBreak:
		r.pass(v, edit.Receivers(v, owner, loop))
	case ir.OpIf:
		for i, arm := range v.Blocks {
			mark := r.mark()
			r.assume(v.Args[0], i == 0)
			r.scan(arm, v, loop, visit)
			r.restore(mark)
		}
		r.finish(v)
		if first := edit.Yields(v.Blocks[0]); first != edit.Yields(v.Blocks[1]) {
			r.assume(v.Args[0], first)
		}
	case ir.OpLoop:
		mark := r.mark()
		r.enter(v)
		r.scan(v.Blocks[0], v, v, visit)
		r.restore(mark)
		r.finish(v)
	default:
		r.define(v)
	}
}
