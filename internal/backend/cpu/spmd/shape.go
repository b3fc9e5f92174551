package spmd

import (
	"math/bits"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A shape says how a value differs among the lanes that compute it together.
// A value is linear if lane n has that of lane 0 plus n*stride, and uniform if that stride is 0.
type shape struct {
	kind   kind
	stride int64
	steps  int  // for a likely value, how many instructions it takes to follow
	tested bool // one of them needs the vector of a guessed value
}

type kind uint8

const (
	unknown kind = iota // not reached yet
	linear              // it is kept as a scalar
	// A likely value is linear if some tests on scalars hold, as min(i, n) is in all but the last
	// gangs. Its vector is computed only where that is needed.
	likely
	guessed // a vector, of which it is worth testing whether it is linear
	varying
)

func (s shape) uniform() bool { return s.kind == linear && s.stride == 0 }

// maybeLinear reports whether the stride means anything.
func (s shape) maybeLinear() bool { return s.kind != varying && s.kind != unknown }

const (
	maxStride = 1 << 16 // so that the span of a gang is far from overflow
	maxLanes  = 64
	maxSteps  = 40 // since each use follows a likely value anew
	// minPeriod is the fewest lanes between the breaks in i%n or i/n for which a gang is likely to meet none.
	minPeriod = 256
)

// An analysis finds the shapes in one copy of a kernel's code.
type analysis struct {
	*compiler
	single bool // a gang has one lane
	// rows says that the threads of a gang differ only along the first axis.
	rows bool
	// speculative says that the code can start again in another copy, for as long as it has had no
	// effect. Until then it takes likely values to be linear, and starts again where they are not.
	speculative bool
	// wholeGroup makes uniform only what all threads of a group are sure to share.
	wholeGroup bool
	// leastPeriod is the fewest lanes that the gang will have, and period the most that the shapes allow. See periodic.
	leastPeriod, period int64

	shapes   []shape
	mayBail  []bool         // the instruction comes before any effect, in speculative code
	diverges []edit.Effects // the ways out of a conditional or a loop's body that only some lanes may take
	branches []bool         // all lanes go the same way at a conditional
	dirty    bool
	changed  bool
}

// analyze starts from the hope that all is uniform, and repeats until nothing changes.
func (a *analysis) analyze() {
	n := a.kernel.NumValues()
	a.shapes, a.mayBail, a.diverges, a.branches = make([]shape, n), make([]bool, n), make([]edit.Effects, n), make([]bool, n)
	a.period = maxLanes
	for a.changed = true; a.changed; {
		a.changed, a.dirty = false, !a.speculative
		a.walk(a.kernel.Body)
	}
}

//go:noinline
func (a *analysis) shape(v *ir.Value) shape {
	if v.Op == ir.OpConst || v.Op == ir.OpParam || a.single {
		return shape{kind: linear}
	}
	return a.shapes[v.ID]
}

// bails reports whether an arm is left to the other copy.
func (a *analysis) bails(conditional *ir.Value, arm *ir.Block) bool {
	return a.mayBail[conditional.ID] && a.fallbacks[arm]
}

const lasting = edit.BufferStores | edit.SharedStores | edit.Atomics | edit.Prints

// walk returns the ways out of a block that only some lanes may take.
func (a *analysis) walk(block *ir.Block) (diverges edit.Effects) {
	for _, v := range block.Values {
		if v.Op != ir.OpIf && !v.Op.Pure() && a.contents.Of(v).Has(lasting) {
			a.dirty = true
		}
		a.mayBail[v.ID] = !a.dirty
		switch {
		case v.Op == ir.OpIf:
			diverges |= a.conditional(v)
		case v.Op == ir.OpLoop:
			diverges |= a.loop(v)
		case v.Type != ir.Void:
			a.shapes[v.ID] = a.instruction(v)
		}
	}
	return diverges
}

func (a *analysis) conditional(v *ir.Value) (diverges edit.Effects) {
	inside, cond := a.contents.Of(v), a.shape(v.Args[0])
	// Lanes that leave a loop by their index leave it one by one, unless both sides of the test follow the index.
	hopeful := a.mayBail[v.ID] && cond.kind == likely && !cond.tested && (!inside.Has(edit.Breaks) || a.steady(v.Args[0]))
	together := cond.uniform() || hopeful || a.bails(v, v.Blocks[0]) || a.bails(v, v.Blocks[1])
	var ends []*ir.Value
	for _, arm := range v.Blocks {
		if !a.bails(v, arm) {
			diverges |= a.walk(arm)
			if edit.Yields(arm) {
				ends = append(ends, arm.Terminator())
			}
		}
	}
	if !together {
		diverges |= inside.Effects & edit.Escapes
	}
	a.branches[v.ID], a.diverges[v.ID] = together, diverges
	a.receive(v.Results, ends, together || len(ends) == 1)
	return diverges
}

// steady reports whether a condition compares values of one stride.
func (a *analysis) steady(cond *ir.Value) bool {
	if cond.Op == ir.OpNot {
		cond = cond.Args[0]
	}
	return cond.Op.Compares() && a.shape(cond.Args[0]).stride == a.shape(cond.Args[1]).stride
}

func (a *analysis) loop(v *ir.Value) edit.Effects {
	body := v.Blocks[0]
	a.receive(body.Params, []*ir.Value{v}, true)
	diverges := a.walk(body)
	a.diverges[v.ID] = diverges
	a.receive(body.Params, edit.Exits(body, ir.OpContinue), diverges&edit.Continues == 0)
	a.receive(v.Results, edit.Exits(body, ir.OpBreak), diverges == 0)
	if diverges == 0 {
		return 0
	}
	return a.contents.Of(v).Effects & edit.Returns
}

// receive lowers the shapes of results or carried values to those of the operands of ends.
// Together says that all lanes come by the same end at the same time.
func (a *analysis) receive(values, ends []*ir.Value, together bool) {
	for i, v := range values {
		s := a.shapes[v.ID]
		for _, end := range ends {
			from := a.shape(end.Args[i])
			agree := together || v.Op == ir.OpCarried && end.Args[i] == ends[0].Args[i]
			s = join(s, from, agree)
		}
		if s.kind == unknown && len(ends) == 0 && v.Op == ir.OpResult {
			s.kind = varying // never reached
		}
		if s != a.shapes[v.ID] {
			a.shapes[v.ID], a.changed = s, true
		}
	}
}

func join(s, from shape, together bool) shape {
	switch {
	case from.kind == unknown: // in an arm that is left to another copy
		return s
	case together && from.kind == linear && (s.kind == unknown || s == from):
		return from
	case s.kind == guessed || s.kind == varying:
		return s
	case s.stride != 0:
		return shape{kind: guessed, stride: s.stride}
	case from.maybeLinear() && from.stride != 0:
		return shape{kind: guessed, stride: from.stride}
	}
	return shape{kind: varying}
}

func (a *analysis) instruction(v *ir.Value) shape {
	if period, stride := a.periodic(v); period > 0 {
		a.period = min(a.period, period)
		return shape{kind: linear, stride: stride}
	}
	switch {
	case a.wholeGroup && differsInGroup(v):
		return shape{kind: varying}
	case v.Op == ir.OpLane, v.Op == ir.OpIndex && v.Imm == 0, v.Op == ir.OpLocal && v.Imm == 0 && a.rows:
		return shape{kind: linear, stride: 1}
	case v.Op == ir.OpLocal && !a.rows && a.kernel.Group[v.Imm] > 1,
		v.Op.Atomic(), v.Op == ir.OpSubgroupPrefixSum, v.Op == ir.OpLoad && v.Mem.Space == ir.Private:
		return shape{kind: varying}
	case v.Op == ir.OpSubgroupShuffle:
		if a.shape(v.Args[1]).uniform() {
			return shape{kind: linear}
		}
		return shape{kind: varying}
	case v.Op == ir.OpUniform, v.Op.SubgroupWide():
		return shape{kind: linear}
	}
	s, allUniform := shape{kind: linear}, true
	for _, arg := range v.Args {
		from := a.shape(arg)
		if !from.maybeLinear() {
			return shape{kind: varying}
		}
		allUniform = allUniform && from.uniform()
		s.steps += from.steps
		s.tested = s.tested || from.tested || from.kind == guessed
		if from.kind != linear {
			s.kind = likely
		}
	}
	if allUniform {
		return s
	}
	stride, guarded, ok := a.strideOf(v)
	if !ok || max(stride, -stride) > maxStride || s.steps >= maxSteps {
		return shape{kind: varying}
	}
	s.stride = stride
	if guarded {
		s.kind = likely
	}
	if s.kind == likely {
		s.steps++
	}
	if s.kind == likely && a.mayBail[v.ID] && !s.tested && v.Type != ir.Bool && a.speculates(v) {
		return shape{kind: linear, stride: stride}
	}
	return s
}

// differsInGroup reports whether gangs may get different results from the same operands.
func differsInGroup(v *ir.Value) bool {
	if v.Op == ir.OpLoad {
		return !v.Flags.Has(ir.Unaliased) && v.Mem.Space != ir.Argument && v.Mem.Space != ir.Constant
	}
	return v.Op == ir.OpLocal || v.Op == ir.OpLane || v.Op == ir.OpSubgroup || v.Op.SubgroupWide()
}

// speculates reports whether the operands of v are linear, or are conditions on those that are.
func (a *analysis) speculates(v *ir.Value) bool {
	for _, arg := range v.Args {
		if a.shape(arg).kind != linear && arg.Type != ir.Bool {
			return false
		}
	}
	return true
}

func wordSized(t ir.Type) bool { return t.IsInt() && t.Bits() >= 32 }

// strideOf returns the stride of an operator's result if its operands have theirs, and whether that takes a further test.
// It must agree with gang.follow, which emits the tests.
func (a *analysis) strideOf(v *ir.Value) (stride int64, guarded, ok bool) {
	if !v.Op.Pure() || v.Type != ir.Bool && !wordSized(v.Type) {
		return 0, false, false
	}
	var strides [3]int64
	for i, arg := range v.Args {
		if arg.Type != ir.Bool && !wordSized(arg.Type) {
			return 0, false, false
		}
		strides[i] = a.shape(arg).stride
	}
	x, y := strides[0], strides[1]
	last := v.Args[len(v.Args)-1]
	n, constant := last.Int()
	switch op := v.Op; {
	case op == ir.OpSelect:
		if y == strides[2] {
			return y, false, true
		}
		return y + strides[2], true, y == 0 || strides[2] == 0
	case x == 0 && y == 0:
		return 0, false, true
	case op == ir.OpAdd:
		return x + y, false, true
	case op == ir.OpSub:
		return x - y, false, true
	case op == ir.OpNeg, op == ir.OpNot:
		return -x, false, true
	case op == ir.OpMul && constant:
		if v.Type == ir.U32 {
			n = int64(int32(n))
		}
		return x * n, false, -maxStride <= n && n <= maxStride
	case op == ir.OpShl && constant:
		return x << (n & 15), false, 0 <= n && n < 16
	case op == ir.OpBitcast, op == ir.OpConvert:
		return x, v.Type.Bits() > last.Type.Bits() && !isPosition(last), v.Type != ir.Bool
	case op == ir.OpMin, op == ir.OpMax:
		return x + y, true, x == 0 || y == 0
	case op.Compares():
		return 0, x != y || op == ir.OpLt || op == ir.OpLe, x == 0 || y == 0 || x == y
	case x < 0 || y != 0:
		return 0, false, false
	case op == ir.OpDiv, op == ir.OpRem:
		return either(op == ir.OpRem, x, 0), true, !constant || n >= x*minPeriod
	case op == ir.OpShr && constant:
		return 0, true, 0 < n && n < 31 && 1<<n >= x*minPeriod
	case op == ir.OpXor, op == ir.OpOr: // i^k has whole runs of neighbours, as long as k's lowest bit
		return x, true, !constant || n&-n >= x*minPeriod
	case op == ir.OpAnd:
		return x, true, !constant && !a.bitTests[v] || constant && n >= x*minPeriod-1 && bits.OnesCount64(uint64(n)+1) == 1
	}
	return 0, false, false
}

// isPosition reports whether v is a thread's place in its group or subgroup, which is far from overflow.
func isPosition(v *ir.Value) bool {
	if v.Op == ir.OpConvert && v.Type.Bits() == 32 {
		v = v.Args[0]
	}
	return v.Op == ir.OpLocal || v.Op == ir.OpLane
}

func either[T any](cond bool, yes, no T) T {
	if cond {
		return yes
	}
	return no
}
