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
//
// In "if x >= 0 && x < 10 { t[x*2+1] }", the condition gives x the interval 0 to 9 in the arm, the product
// gets 0 to 18 and the sum 1 to 19. If t has 20 elements, its check folds away. Where two values are
// compared whose intervals say little, as in i < n, their order is kept too.
type ranges struct {
	k       *ir.Kernel
	entries edit.Table[rangeEntry]
	less    map[pair]bool // whether one value is below another, as intervals read them
	undo    []rangeChange
	budget  int
	assumed map[*ir.Value]interval // what some values may be taken to lie in
	carried map[*ir.Value]interval // likewise, for carried values
	// The last seen of each operation whose range bears on others.
	lengths   map[*ir.Memory]*ir.Value
	positions [3]*ir.Value // OpIndex
}

type rangeEntry struct {
	interval
	defined bool // the walk has passed the value
	passed  bool // a terminator has given a result its interval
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

func (r *ranges) of(v *ir.Value) interval {
	if e := r.entries.Get(v); e.defined {
		return e.interval
	}
	if v.Op == ir.OpConst && bounded(v.Type) {
		if n, ok := v.Int(); ok {
			return exactly(n)
		}
		return exactly(int64(v.Imm))
	}
	return intervalOf(v.Type)
}

// seen reports whether the walk has passed v's definition.
func (r *ranges) seen(v *ir.Value) bool {
	return v.Op == ir.OpConst || v.Op == ir.OpParam || r.entries.Get(v).defined
}

func (r *ranges) set(v *ir.Value, s interval) {
	r.entries.Set(v, rangeEntry{interval: s, defined: true})
}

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
func (r *ranges) compute(v *ir.Value) interval {
	all := intervalOf(v.Type)
	if !bounded(v.Type) {
		return all
	}
	if len(v.Args) == 0 {
		return r.launchInterval(v)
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
		s = (interval{^x.hi, ^x.lo})
		if t == ir.Bool {
			s = interval{1 - x.hi, 1 - x.lo}
		}
	case ir.OpAbs:
		s, ok = interval{max(x.lo, 0), max(x.hi, -x.lo)}, x.lo != math.MinInt64 && x.ordered(t)
	case ir.OpPopCount, ir.OpLeadingZeros, ir.OpTrailingZeros:
		s = interval{0, int64(t.Bits())}
	case ir.OpEq, ir.OpLt:
		if truth, known := r.decide(v.Op, v.Args[0], v.Args[1]); known {
			s = exactly(boolInt(truth))
		}
	default:
		if len(v.Args) == 2 && v.Op.Lanewise() && !v.Op.Compares() {
			s = r.related(v, binaryInterval(v.Op, t, x, r.addend(v)))
		}
	}
	if !ok || !s.within(all) {
		return all
	}
	return s
}

// related narrows the interval s of y - x, and of the midpoint x + (y-x)/2, where x is known not to be above y.
func (r *ranges) related(v *ir.Value, s interval) interval {
	// Gap returns the least that a difference can be, if that is not negative and it cannot wrap around.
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
			if between := s.intersect(interval{r.of(v.Args[1-i]).lo, r.of(half.Args[0].Args[0]).hi - least}); !between.empty() {
				return between
			}
		}
	}
	return s
}

// addend returns the interval of the second operand, reading a large unsigned constant that is added as a negative one.
func (r *ranges) addend(v *ir.Value) interval {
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

func (r *ranges) launchInterval(v *ir.Value) interval {
	switch v.Op {
	case ir.OpIndex, ir.OpGroup:
		if n := r.k.Extent[v.Imm]; n > 0 {
			return interval{0, int64(n - 1)}
		}
	case ir.OpExtent, ir.OpGroups:
		if n := r.k.Extent[v.Imm]; n > 0 {
			return exactly(int64(n))
		}
	}
	switch v.Op {
	case ir.OpLen:
		if v.Mem.Stride == 0 {
			return natural
		}
		return interval{0, maxMemory / v.Mem.Stride}
	case ir.OpIndex:
		return interval{0, maxMemory - 1}
	case ir.OpExtent:
		return interval{1, maxMemory}
	case ir.OpLocal:
		return interval{0, int64(r.k.Group[v.Imm] - 1)}
	case ir.OpGroups:
		return interval{1, math.MaxUint32}
	case ir.OpLane:
		return interval{0, 63}
	case ir.OpLanes:
		return interval{1, 64}
	case ir.OpSubgroup:
		return interval{0, int64(edit.Threads(r.k) - 1)}
	case ir.OpSubgroups:
		return interval{1, int64(edit.Threads(r.k))}
	}
	return intervalOf(v.Type)
}

// length returns that of a buffer, or nil if the walk has not come across it.
func (r *ranges) length(m *ir.Memory) *ir.Value {
	if m.Length > 0 {
		return r.k.Const(ir.I64, uint64(m.Length))
	}
	return r.lengths[m]
}

// reach bounds the index of an access by the size of its memory.
func (r *ranges) reach(v *ir.Value) interval {
	size := v.Mem.Size()
	if v.Mem.Space == ir.Buffer {
		length := r.length(v.Mem)
		if length == nil || v.Mem.Stride == 0 {
			return anything
		}
		size = r.of(length).hi * v.Mem.Stride
	}
	if v.Scale <= 0 || v.Scale > math.MaxInt32 || !exactly(v.Offset).within(int32Interval) {
		return anything
	}
	return interval{-v.Offset/v.Scale - 1, (size-v.Offset)/v.Scale + 1}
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
		equal := x.exact() && x == y
		return equal, equal || x.intersect(y).empty() || below || above
	}
	lessThanLesser := c < 0 && r.less[pairOf(p, b)] // as p-1 < b, where p < b
	if x.hi < y.lo || below || lessThanLesser {
		return true, true
	}
	return false, x.lo >= y.hi || related || above
}

// root looks through conversions that keep the value.
func (r *ranges) root(v *ir.Value) *ir.Value {
	for v.Op == ir.OpConvert && scalarInt(v.Type) && scalarInt(v.Args[0].Type) && r.of(v.Args[0]).within(intervalOf(v.Type)) {
		v = v.Args[0]
	}
	return v
}

// exactOffset is linear.Split for sums that do not wrap around.
func (r *ranges) exactOffset(v *ir.Value) (*ir.Value, int64) {
	if x, c := linear.Split(v); c != 0 {
		if _, ok := unwrapped(ir.OpAdd, v.Type, r.of(x), exactly(c)); ok {
			return x, c
		}
	}
	return v, 0
}
