package opt

import (
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A prover walks a region, which is a kernel or a loop, and finds what a guard before the region
// must test for its checks to pass and its integers to fit 32 bits.
//
// It does interval arithmetic at run time: the ends of an interval are values, computed in the guard.
type prover struct {
	*guard
	outside  func(v *ir.Value) bool // v is defined before the guard, and the guard may depend on it
	extents  [3]*ir.Value
	copies   map[*ir.Value]*ir.Value // in the guard, of invariant values
	constant map[*ir.Value]bool      // whether a value is invariant
	passed   map[*ir.Value]bool      // by the walk

	facts      map[*ir.Value]bound
	learnt     []fact
	memo       map[*ir.Value]memoized
	generation int // changes with the facts
	steps      int
	sources    map[*ir.Value]uint64
	tested     map[*ir.Value]uint64    // the sources in each conditional's condition
	limits     map[*ir.Value]*ir.Value // of counters
	divisors   map[*ir.Value]bool      // values that a check has compared for equality
	multiples  map[*ir.Value]int64     // of counters

	floats       map[*ir.Value]bool // from which indices are computed
	floatIndices map[*ir.Value]*floatIndex

	proved  map[*ir.Value]bool  // checks that pass
	fitting map[*ir.Value]width // instructions whose operands fit
	strided bool                // inRange is for loads that skip elements too
	inRange []*ir.Value         // loads
}

func newProver(r *ranges, outside func(*ir.Value) bool) *prover {
	return &prover{guard: newGuard(r), outside: outside, copies: map[*ir.Value]*ir.Value{}, constant: map[*ir.Value]bool{},
		passed: map[*ir.Value]bool{}, facts: map[*ir.Value]bound{}, memo: map[*ir.Value]memoized{},
		sources: map[*ir.Value]uint64{}, tested: map[*ir.Value]uint64{}, limits: map[*ir.Value]*ir.Value{},
		multiples: map[*ir.Value]int64{}, divisors: map[*ir.Value]bool{},
		floatIndices: map[*ir.Value]*floatIndex{},
		proved:       map[*ir.Value]bool{}, fitting: map[*ir.Value]width{}}
}

// invariant reports whether the guard can compute v.
func (p *prover) invariant(v *ir.Value) bool {
	is, ok := p.constant[v]
	if ok {
		return is
	}
	is = p.outside(v)
	if !is && len(v.Args) > 0 && (v.Op.Pure() || launchLoad(v)) {
		is = true
		for _, arg := range v.Args {
			is = is && p.invariant(arg)
		}
	}
	p.constant[v] = is
	return is
}

// materialize computes an invariant value in the guard.
func (p *prover) materialize(v *ir.Value) *ir.Value {
	if p.outside(v) {
		return v
	}
	if p.copies[v] == nil {
		copied := p.k.New(*v)
		copied.Args = make([]*ir.Value, len(v.Args))
		for i, arg := range v.Args {
			copied.Args[i] = p.materialize(arg)
		}
		if v.Op == ir.OpLoad {
			p.emit(copied)
		} else {
			copied = p.pure(copied)
		}
		p.copies[v] = copied
	}
	return p.copies[v]
}

// walk proves what it can of some instructions. In is the innermost loop around them, if any.
func (p *prover) walk(values []*ir.Value, in *openLoop) {
	for _, v := range values {
		switch {
		case v.Op == ir.OpCheck:
			p.steps = maxSteps
			if cond := v.Args[0]; cond.Op == ir.OpNot && cond.Args[0].Op == ir.OpEq {
				p.divisors[cond.Args[0].Args[0]] = true
			}
			p.proved[v] = p.accept(p.prove(v.Args[0], true, 4))
		case v.Op == ir.OpIf:
			p.branch(v, in)
		case v.Op == ir.OpLoop:
			scope, inner := p.open(), p.enterLoop(v)
			for _, c := range counters(v, func(x *ir.Value) bool { return p.passed[x] || p.seen(x) || p.invariant(x) }) {
				p.count(c)
			}
			for _, carried := range v.Blocks[0].Params {
				p.passed[carried] = true
			}
			p.walk(v.Blocks[0].Values, inner)
			p.close(scope)
			p.conclude(inner)
		case v.Op == ir.OpBreak, v.Op == ir.OpContinue:
			p.leave(in, v)
		case v.Op == ir.OpLoad && in != nil:
			if p.locate(v) {
				p.inRange = append(p.inRange, v)
			}
		case isFloatIndex(v) && !p.invariant(v):
			p.boundFloatIndex(v)
		case comparesWide(v) && !p.invariant(v):
			p.fit(v)
		}
		p.passed[v] = true
		for _, result := range v.Results {
			p.passed[result] = true
		}
	}
}

// branch walks each arm under what the condition says there, and bounds the results by what the arms give.
func (p *prover) branch(v *ir.Value, in *openLoop) {
	const depth = 6
	var given [][]bound
	for i, arm := range v.Blocks {
		scope := p.open()
		p.steps = maxSteps
		p.learn(v.Args[0], i == 0, depth)
		for _, f := range p.learnt[scope.facts:] {
			p.tested[v] |= f.sources | p.facts[f.value].sources()
		}
		p.walk(arm.Values, in)
		if edit.Yields(arm) {
			bounds := make([]bound, len(v.Results))
			for j, arg := range arm.Terminator().Args {
				bounds[j] = p.leaving(p.bound(arg), scope)
			}
			given = append(given, bounds)
		}
		p.close(scope)
	}
	p.steps = maxSteps
	if len(given) == 1 {
		p.learn(v.Args[0], edit.Yields(v.Blocks[0]), depth)
	}
	if len(given) < 2 || len(v.Results) == 0 {
		return
	}
	truth, needs, settled := p.settled(v.Args[0])
	for j, result := range v.Results {
		b := p.union(given[0][j], given[1][j])
		if settled {
			b = given[1-boolInt(truth)][j]
			b.needs = b.needs.and(needs)
		}
		if b.full() {
			p.facts[result] = b
		}
	}
}

// settled reports whether bounds alone decide a comparison with a constant, and what they need.
func (p *prover) settled(cond *ir.Value) (truth bool, needs needSet, ok bool) {
	if cond.Op != ir.OpEq && cond.Op != ir.OpLt || !isConst(cond.Args[1]) || !cond.Args[0].Type.IsSigned() {
		return false, needs, false
	}
	n, _ := cond.Args[1].Int()
	if cond.Op == ir.OpEq && n == -1 && p.invariant(cond) && p.divisors[cond.Args[0]] {
		return false, p.prove(cond, false, 1), true // Go's division asks, and a divisor hardly ever is
	}
	x := p.evaluate(cond.Args[0])
	return false, x.needs, x.lo != nil && (p.of(x.lo).lo > n || cond.Op == ir.OpLt && p.of(x.lo).lo == n)
}

// prove returns what it takes for a condition to have a truth.
func (p *prover) prove(cond *ir.Value, truth bool, depth int) needSet {
	switch {
	case depth == 0:
	case p.invariant(cond) && truth:
		return p.holds(p.materialize(cond))
	case p.invariant(cond):
		return p.holds(p.op(ir.OpNot, p.materialize(cond)))
	case cond.Op == ir.OpNot:
		return p.prove(cond.Args[0], !truth, depth)
	case cond.Op == ir.OpAnd && truth, cond.Op == ir.OpOr && !truth:
		return p.prove(cond.Args[0], truth, depth-1).and(p.prove(cond.Args[1], truth, depth-1))
	case cond.Op == ir.OpLt && truth:
		return p.proveOrder(cond.Args[0], 0, cond.Args[1])
	case cond.Op == ir.OpLt:
		return p.proveOrder(cond.Args[1], -1, cond.Args[0])
	case cond.Op == ir.OpEq && !truth && isConst(cond.Args[1]):
		return p.proveOrder(cond.Args[1], 0, cond.Args[0])
	}
	return only(impossible)
}

// proveOrder returns what it takes for low + gap < high.
func (p *prover) proveOrder(low *ir.Value, gap int64, high *ir.Value) needSet {
	if low.Type.IsFloat() {
		return only(impossible)
	}
	x, y := p.leaving(p.ordered(low), scope{}), p.leaving(p.evaluate(high), scope{})
	switch {
	case low.Type == ir.U64 && x.looseLo && !p.natural(x):
	case x.sources()&y.sources() == 0 && !x.looseHi && !y.looseLo:
		return x.needs.and(y.needs, p.below(x.hi, gap, y.lo))
	case x.full() && y.full():
		// The two move together, as the ends of a window do.
		if d := p.distance(low, high); !d.looseLo && p.calc(ir.OpSub, y.lo, x.hi) != nil && p.calc(ir.OpSub, y.hi, x.lo) != nil {
			return x.needs.and(y.needs, d.needs, p.below(p.i64(0), gap, d.lo))
		}
	}
	return only(impossible)
}

// distance bounds high - low, modulo 2^64, by what is left when their common terms are taken away.
func (p *prover) distance(low, high *ir.Value) bound {
	if low.Op == ir.OpConvert && high.Op == ir.OpConvert && low.Args[0].Type == high.Args[0].Type && is64(low.Type) {
		low, high = low.Args[0], high.Args[0]
	}
	if !is64(low.Type) {
		return bound{}
	}
	if n, rows := rowsBetween(high, low); n != nil {
		return p.product(p.evaluate(n), p.between(rows, rows))
	}
	return p.leaving(p.summed(p.k.New(ir.Value{Op: ir.OpSub, Type: low.Type, Args: []*ir.Value{high, low}})), scope{})
}

// fit makes the operands of a 64-bit instruction fit 32 bits, if they are likely to.
func (p *prover) fit(v *ir.Value) {
	var needs needSet
	w := unsigned32
	for _, arg := range v.Args {
		b := p.bound(arg)
		if !b.full() || b.scaled && v.Op != ir.OpLt && v.Op != ir.OpMin && v.Op != ir.OpMax {
			return
		}
		if !p.natural(b) {
			w = signed32
		}
		needs = needs.and(b.needs, p.inside(b.lo, b.hi, operandInterval(v)))
	}
	if (v.Op != ir.OpEq || p.accepted.and(needs) == p.accepted) && p.accept(needs) {
		p.fitting[v] = w
	}
}

// safeAnywhere returns the loads in loops that the guard keeps within their buffers even where no
// condition leads to them. It forgets what the walk has learnt.
func (p *prover) safeAnywhere() (loads []*ir.Value) {
	clear(p.facts)
	p.floats = nil
	p.generation++
	for _, v := range p.inRange {
		if p.locate(v) {
			loads = append(loads, v)
		}
	}
	return loads
}

// locate reports whether the guard, as it stands, keeps a load within its buffer.
func (p *prover) locate(v *ir.Value) bool {
	length := p.length(v.Mem)
	if length == nil || v.Scale <= 0 || v.Mem.Stride == 0 || v.Offset < 0 || v.Offset > maxOffset {
		return false
	}
	steps := v.Scale / v.Mem.Stride
	if v.Scale%v.Mem.Stride != 0 || steps > 1 && !p.strided {
		return false
	}
	i, n := p.bound(v.Args[0]), p.bound(length)
	if steps > 1 {
		i = p.product(i, p.between(steps, steps))
	}
	last := (v.Offset + int64(v.Type.Size()) - 1) / v.Mem.Stride
	needs := i.needs.and(n.needs, p.below(p.i64(-1), 0, i.lo), p.below(i.hi, last, n.lo))
	return p.accepted.and(needs) == p.accepted
}
