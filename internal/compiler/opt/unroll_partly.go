package opt

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/linear"
	"github.com/gokiln/kiln/ir"
)

// The most instructions in an iteration of a loop that is unrolled to eight, four and two iterations.
const maxEightfold, maxFourfold, maxTwofold = 32, 48, 128

// UnrollPartly puts before each small counted loop that loads one that makes several of its iterations at a
// time. The old loop makes the last few. A device's own compiler unrolls too, but cannot move a load
// past a check or a store, and does not know that a 32-bit index will not wrap around.
func (o *Optimizer) UnrollPartly(k *ir.Kernel) {
	var contents edit.Contents
	o.beforeLoops(k, k.Body, func(b *ir.Builder, loop *ir.Value) {
		if inside := contents.Of(loop); inside.Size <= maxTwofold {
			o.unrollBy(b, loop, inside)
		}
	})
}

// UnrollChosen is UnrollPartly for the counted loops, and by the factors, that the caller chooses.
func UnrollChosen(k *ir.Kernel, factor func(loop *ir.Value) int) {
	o := NewOptimizer(Options{MayOverlap: true})
	o.beforeLoops(k, k.Body, func(b *ir.Builder, loop *ir.Value) {
		inside, count := edit.Summarize(loop), factor(loop)
		if c, ok := soleCounter(loop, inside); ok && !c.down && count > 1 {
			s := &unroller{Optimizer: o, loop: loop, c: c, inside: inside, state: slices.Clone(loop.Args)}
			s.repeated(b, count)
			loop.Args = s.state
		}
	})
}

// unrollBy takes more iterations at a time the shorter they are. Many loops are short rows, so
// half as many follow once if they remain, and so on down to two.
func (o *Optimizer) unrollBy(b *ir.Builder, loop *ir.Value, inside edit.Summary) {
	c, ok := o.partlyUnrollable(loop, inside)
	count := 2 << (boolInt(inside.Size <= maxEightfold) + boolInt(inside.Size <= maxFourfold))
	if ok && count == 4 && scansTogether(loop, c) {
		count = 8
	}
	if !ok || !o.copyBudget.spend(count*inside.Size) {
		return
	}
	s := &unroller{Optimizer: o, loop: loop, c: c, inside: inside, state: slices.Clone(loop.Args), strides: strides(b, loop, c)}
	s.repeated(b, count)
	for count /= 2; count > 1 && !isConst(c.limit) && o.copyBudget.spend(count*inside.Size); count /= 2 {
		s.once(b, count)
	}
	loop.Flags |= ir.NoUnroll
	loop.Args = s.state
}

// scansTogether reports whether a loop only reads one list from its start, as a search of a scene does. All threads
// then load the same few bytes, so what they wait for is the cache's delay, which more iterations at a time share.
func scansTogether(loop *ir.Value, c counter) bool {
	var list *ir.Memory
	for v := range loop.Blocks[0].All() {
		if !edit.Accesses(v) || v.Mem.Space == ir.Argument {
			continue
		}
		if v.Op != ir.OpLoad || v.Mem.Space != ir.Buffer || v.Args[0] != c.carried || list != nil && list != v.Mem {
			return false
		}
		list = v.Mem
	}
	return list != nil && isConst(loop.Args[slices.Index(loop.Blocks[0].Params, c.carried)])
}

// An unroller emits the iterations that go before a loop.
type unroller struct {
	*Optimizer
	loop    *ir.Value
	c       counter
	inside  edit.Summary
	strides map[*ir.Value]*ir.Value
	state   []*ir.Value // what the loop would carry after the iterations so far
}

func (o *Optimizer) partlyUnrollable(loop *ir.Value, inside edit.Summary) (counter, bool) {
	body := loop.Blocks[0]
	gains := slices.ContainsFunc(body.Values, func(v *ir.Value) bool { return o.loadsEarly(v, inside) })
	// With no store or check between them, a device's compiler overlaps loads in conditionals too.
	gains = gains || inside.Has(edit.Loads) && !inside.Has(edit.Stores|edit.Atomics|edit.Checks)
	if !gains {
		return counter{}, false
	}
	return soleCounter(loop, inside)
}

// soleCounter returns the counter of an innermost loop that ends only when that reaches its limit.
func soleCounter(loop *ir.Value, inside edit.Summary) (counter, bool) {
	body := loop.Blocks[0]
	if inside.Has(edit.Convergent|edit.Returns|edit.Prints) || edit.Summarize(body.Values...).Has(edit.Loops) ||
		!continuesAtEnd(loop) || len(edit.Exits(body, ir.OpBreak)) != 1 {
		return counter{}, false
	}
	for _, c := range counters(loop, outsideOf(loop)) {
		if c.limit == nil || c.down && !fallsToConstant(c) || c.next.Op != ir.OpAdd || c.carried.Type.Bits() < 32 {
			continue
		}
		if onlyExits(c.exit) {
			return c, true
		}
	}
	return counter{}, false
}

// fallsToConstant reports whether a counter goes down by a small constant to another, as len(s) does in
// "for len(s) >= 4 { ...; s = s[4:] }".
func fallsToConstant(c counter) bool {
	const small = 1 << 20
	step, fixedStep := c.step.Int()
	limit, fixedLimit := c.limit.Int()
	return c.carried.Type.IsSigned() && fixedStep && fixedLimit && -small < step && step < 0 && -small < limit && limit < small
}

// loadsEarly reports whether v is a load that may run some iterations ahead of its loop.
func (o *Optimizer) loadsEarly(v *ir.Value, loop edit.Summary) bool {
	return v.Op == ir.OpLoad && v.Mem.Space != ir.Private && (o.inRange[v] || !loop.Has(edit.Checks)) && !loop.Has(clobbers(v))
}

// counter returns the counter among what the loop carries.
func (s *unroller) counter(carried []*ir.Value) *ir.Value {
	return carried[slices.Index(s.loop.Blocks[0].Params, s.c.carried)]
}

// repeated emits a loop that makes count iterations at a time.
func (s *unroller) repeated(b *ir.Builder, count int) {
	goesOn := s.iterationsLeft(b, s.c, int64(count))
	fast := b.Emit(ir.Value{Op: ir.OpLoop, Flags: ir.NoUnroll, Blocks: []*ir.Block{{}}})
	b = &ir.Builder{Kernel: b.Kernel, Block: fast.Blocks[0], Pos: b.Pos}
	for i, first := range s.state {
		edit.AddCarried(b.Kernel, fast, first)
		s.state[i] = edit.AddResult(b.Kernel, fast, first.Type)
	}
	carried := fast.Blocks[0].Params
	b.If(goesOn(b, s.counter(carried)), nil, func() { edit.End(b, ir.OpBreak, carried...) })
	edit.End(b, ir.OpContinue, s.iterations(b, count, carried)...)
}

// once emits count iterations, in a conditional.
func (s *unroller) once(b *ir.Builder, count int) {
	b.If(s.iterationsLeft(b, s.c, int64(count))(b, s.counter(s.state)),
		func() { edit.End(b, ir.OpYield, s.iterations(b, count, s.state)...) }, func() { edit.End(b, ir.OpYield, s.state...) })
	for i, first := range s.state {
		s.state[i] = edit.AddResult(b.Kernel, edit.Last(b), first.Type)
	}
}

// iterations emits iterations without the loop's test, and returns what the next would carry.
func (s *unroller) iterations(b *ir.Builder, count int, carried []*ir.Value) []*ir.Value {
	body := s.loop.Blocks[0]
	iterations := &ir.Builder{Kernel: b.Kernel, Block: &ir.Block{}}
	values := slices.DeleteFunc(slices.Clone(edit.Body(body)), func(v *ir.Value) bool { return v == s.c.exit })
	early := map[*ir.Value]bool{}
	var before edit.Copier
	for range count {
		copier := edit.Copier{}
		carried = copyIteration(iterations, copier, body, values, carried)
		for index, stride := range s.strides {
			if before != nil {
				copier[index].Op, copier[index].Args = ir.OpAdd, []*ir.Value{before[index], stride}
			}
		}
		before = copier
		s.inherit(copier)
		for _, v := range values {
			early[copier[v]] = v.Op.Pure() || s.loadsEarly(v, s.inside)
		}
	}
	// Loads that are safe go first, with the arithmetic that needs nothing else.
	late := map[*ir.Value]bool{}
	for _, v := range iterations.Block.Values {
		waits := slices.ContainsFunc(v.Args, func(arg *ir.Value) bool { return late[arg] || late[arg.Owner] })
		late[v] = waits || !early[v]
		if !late[v] {
			edit.Append(b, v)
		}
	}
	edit.Append(b, slices.DeleteFunc(iterations.Block.Values, func(v *ir.Value) bool { return !late[v] })...)
	return carried
}

// strides emits, for each index that walks down a column, how far it goes in an iteration. An addition then
// replaces its arithmetic.
func strides(b *ir.Builder, loop *ir.Value, c counter) map[*ir.Value]*ir.Value {
	found, s := map[*ir.Value]*ir.Value{}, slopes{c.carried, outsideOf(loop)}
	for _, v := range loop.Blocks[0].Values {
		if edit.Accesses(v) && found[v.Args[0]] == nil {
			if stride := s.stride(b, v.Args[0], c.step); stride != nil {
				found[v.Args[0]] = stride
			}
		}
	}
	return found
}

// iterationsLeft returns what emits, in a loop that b is about to emit, whether a counter will pass its test in
// each of the next count iterations.
func (o *Optimizer) iterationsLeft(b *ir.Builder, c counter, count int64) func(b *ir.Builder, now *ir.Value) *ir.Value {
	t, fits := c.carried.Type, o.fitting[c.exit.Args[0]] != wide
	tested := func(b *ir.Builder, now *ir.Value) *ir.Value {
		if c.tested == c.next {
			return b.Add(now, c.step)
		}
		if _, offset := linear.Split(c.tested); offset != 0 {
			return b.Add(now, b.Int(t, offset))
		}
		return now
	}
	less := func(b *ir.Builder, x, y *ir.Value) *ir.Value {
		test := b.Lt(x, y)
		if fits {
			o.fitting[test] = signed32
		}
		return test
	}
	if c.down {
		step, _ := c.step.Int()
		limit, _ := c.limit.Int()
		raised := b.Int(t, limit-(count-1)*step-boolInt(c.inclusive))
		return func(b *ir.Builder, now *ir.Value) *ir.Value { return less(b, raised, tested(b, now)) }
	}
	if step, ok := c.step.Int(); ok && t.IsSigned() && 0 < step && step < Small/count {
		// With the limit lowered, the new loop is a counted one too. A limit too low for that allows no iteration.
		ahead, limit, least := (count-1)*step-boolInt(c.inclusive), c.limit, intervalOf(t).lo
		if fits {
			limit, least = b.Convert(t, b.Convert(ir.I32, limit)), int32Interval.lo
		}
		limit = b.Sub(b.Op(ir.OpMax, limit, b.Int(t, least+ahead)), b.Int(t, ahead))
		return func(b *ir.Builder, now *ir.Value) *ir.Value { return less(b, tested(b, now), limit) }
	}
	return func(b *ir.Builder, now *ir.Value) *ir.Value {
		at, limit := tested(b, now), c.limit
		if fits {
			at, limit = b.Convert(ir.I32, at), b.Convert(ir.I32, limit)
		}
		// The distance to the limit is exact as an unsigned number. A step below zero reads as a huge one, and fails.
		room, step := b.Convert(limit.Type.Unsigned(), b.Sub(limit, at)), b.Convert(t.Unsigned(), c.step)
		enough := b.Lt(b.Mul(b.Convert(room.Type, step), b.Int(room.Type, count-1)), room)
		return b.And(b.And(b.Lt(at, limit), b.Lt(step, b.Int(step.Type, Small/count))), enough)
	}
}
