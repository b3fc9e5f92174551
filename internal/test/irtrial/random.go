package irtrial

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/ir"
)

// slots is how many elements of the output each thread owns. With that, no kernel has a race.
const slots = 4

var integers = []ir.Type{ir.I64, ir.I64, ir.I64, ir.I64, ir.I32, ir.I32, ir.U32, ir.U64, ir.U8, ir.I8, ir.I16, ir.U16}

type dice interface {
	IntN(n int) int
	Int32N(n int32) int32
	Int64N(n int64) int64
}

// A generator writes code as a front end does: with variables in memory, flags, and every check spelt out.
type generator struct {
	*ir.Builder
	dice
	in, out, bytes, shared *ir.Memory
	thread, local, zero    *ir.Value
	lengths                []*ir.Value // small i64s that all threads share
	indices                []*ir.Value // small i64s
	values                 []*ir.Value // any integers
	variables              []*ir.Memory
	flag                   *ir.Memory
	depth, loops, line     int
	together               bool // all threads of the group are here
	inStep                 bool // the innermost loop may have barriers
	straight               bool // no loops
}

// Random returns a kernel and some launches of it. Some of them fault; none does anything undefined.
func Random(seed uint64) (*ir.Kernel, []interp.Launch) {
	g := &generator{dice: rand.New(rand.NewPCG(seed, 1))}
	name, rank := fmt.Sprint("seed", seed), g.IntN(3)
	if g.Builder = ir.NewElementKernel(name, rank); rank == 0 {
		g.Builder = ir.NewGroupKernel(name, 8, 1, 1)
	}
	g.in, g.out, g.zero = g.Input("in", ir.I32), g.Output("out", ir.I32), g.i64(0)
	g.lengths = []*ir.Value{g.Scalar("n", ir.I64), g.Scalar("m", ir.I64)}
	g.values = []*ir.Value{g.Scalar("any", ir.I64)}
	if rank == 0 {
		g.local, g.shared, g.together = g.Convert(ir.I64, g.Local(0)), g.Shared("shared", ir.I32, 8+g.IntN(2)), true
		g.thread = g.MulAdd(g.Convert(ir.I64, g.Group(0)), g.i64(8), g.local)
		g.indices = []*ir.Value{g.local, g.thread}
	} else {
		g.thread, g.straight = g.zero, g.IntN(2) == 0
		for axis := rank - 1; axis >= 0; axis-- {
			g.thread = g.MulAdd(g.thread, g.Extent(axis), g.Index(axis))
			g.indices = append(g.indices, g.Index(axis))
		}
	}
	g.bytes = g.Private("bytes", ir.U64, 2)
	for i := range 2 {
		g.Store(g.bytes, g.i64(i), g.Convert(ir.U64, g.value(ir.I64, 1)))
	}
	for range 1 + g.IntN(3) {
		g.variables = append(g.variables, g.Var(g.value(pick(g, integers), 1)))
	}
	g.flag = g.Var(g.Int(ir.U32, 0))
	g.statements(1 + g.IntN(6))
	sum := g.Load(g.out, g.own(0))
	for _, v := range g.variables {
		wide := g.Convert(ir.I64, g.Get(v))
		if g.IntN(2) == 0 {
			wide = g.Add(wide, g.Op(ir.OpShr, wide, g.i64(31)))
		}
		sum = g.MulAdd(sum, g.Int(ir.I32, 31), g.Convert(ir.I32, wide))
	}
	g.Store(g.out, g.own(0), sum)
	g.Return()
	return g.Kernel, []interp.Launch{g.launch(true), g.launch(true), g.launch(false), g.launch(false)}
}

var edges = []int64{-1, -2, 255, 256, -128, 1 << 30, math.MaxInt32, math.MinInt32, 1 << 31, 1 << 32, 1<<32 + 1, math.MaxInt64, math.MinInt64, 1 << 62}

func (g *generator) launch(tame bool) interp.Launch {
	extent := [][3]int{{2, 1, 1}, {pick(g, []int{1, 9, 30, 800}), 1, 1}, {pick(g, []int{1, 7, 12}), pick(g, []int{1, 5, 9}), 1}}[g.Kernel.Rank]
	threads := extent[0] * extent[1] * max(g.Kernel.Group[0], 1)
	in, scalars := make([]int32, 4000), []int64{g.Int64N(9), g.Int64N(40), pick(g, edges)}
	for i := range in {
		in[i] = g.Int32N(20)
	}
	if !tame {
		in = in[:pick(g, []int{0, 8, 20, 30, 100, 4000})]
		scalars[g.IntN(3)] = pick(g, edges)
		if len(in) > 0 {
			in[g.IntN(min(len(in), 20))] = int32(pick(g, edges))
		}
	}
	input := Words(append([]int32{0}, in...)...)
	input.Bytes = input.Bytes[4*g.IntN(2):]
	return interp.Launch{Extent: extent, Lanes: 4, Args: []interp.Arg{input, Ramp(threads * slots), Int(scalars[0]), Int(scalars[1]), Int(scalars[2])}}
}

func pick[T any](g *generator, from []T) T { return from[g.IntN(len(from))] }

func (g *generator) i64(n int) *ir.Value { return g.Int(ir.I64, int64(n)) }

func (g *generator) check(ok *ir.Value, operands ...*ir.Value) {
	g.line++
	g.Pos = &ir.Pos{File: "random.go", Line: g.line}
	g.Check(ok, "failed {} {}"[:6+3*len(operands)], operands...)
}

func (g *generator) checked(i, length *ir.Value) *ir.Value {
	g.check(g.Lt(g.Convert(ir.U64, i), g.Convert(ir.U64, length)), i, length)
	return i
}

func (g *generator) own(slot int) *ir.Value {
	return g.checked(g.MulAdd(g.thread, g.i64(slots), g.i64(slot)), g.Len(g.out))
}

// load reads the input by its position in bytes.
func (g *generator) load(i *ir.Value) *ir.Value {
	position := g.Mul(g.checked(i, g.Len(g.in)), g.i64(4))
	return g.Emit(ir.Value{Op: ir.OpLoad, Type: ir.I32, Mem: g.in, Scale: 1, Args: []*ir.Value{position}})
}

// index returns an i64 that is usually small.
func (g *generator) index(depth int) *ir.Value {
	if depth == 0 {
		return pick(g, []*ir.Value{pick(g, g.indices), g.indices[len(g.indices)-1], pick(g, g.lengths), g.i64(g.IntN(6))})
	}
	x, y := g.index(depth-1), g.index(g.IntN(depth))
	switch g.IntN(16) {
	case 0, 1, 2:
		return g.Add(x, y)
	case 3:
		return g.Sub(x, y)
	case 4:
		return g.MulAdd(x, pick(g, g.lengths), y)
	case 5:
		return g.Mul(x, g.i64(g.IntN(6)-1))
	case 6:
		return g.Op(pick(g, []ir.Op{ir.OpMin, ir.OpMax, ir.OpAnd, ir.OpXor, ir.OpOr, ir.OpMul}), x, y)
	case 7:
		return g.Op(ir.OpMin, g.Op(ir.OpMax, g.Sub(x, y), g.zero), g.Sub(g.Len(g.in), g.i64(g.IntN(2))))
	case 8:
		return g.divide(x, g.Add(y, g.i64(g.IntN(3))))
	case 9:
		return g.Op(pick(g, []ir.Op{ir.OpShl, ir.OpShr}), x, g.i64(g.IntN(4)))
	case 10:
		return g.Convert(ir.I64, g.load(x))
	case 11:
		t := pick(g, integers)
		return g.Convert(ir.I64, g.Op(pick(g, []ir.Op{ir.OpAdd, ir.OpSub, ir.OpMul}), g.Convert(t, x), g.Convert(t, y)))
	case 12:
		return g.Select(g.compare(x, y), pick(g, []*ir.Value{x, y}), g.Add(pick(g, []*ir.Value{x, y}), g.i64(g.IntN(3)-1)))
	case 13:
		return g.Op(pick(g, []ir.Op{ir.OpAbs, ir.OpNeg}), g.Sub(x, y))
	}
	return x
}

func (g *generator) divide(x, y *ir.Value) *ir.Value {
	g.check(g.Ne(y, g.Int(y.Type, 0)))
	if y.Type.IsSigned() {
		y = g.Select(g.Eq(y, g.Int(y.Type, -1)), g.Int(y.Type, 1), y)
	}
	return g.Op(pick(g, []ir.Op{ir.OpDiv, ir.OpRem}), x, y)
}

func (g *generator) compare(x, y *ir.Value) *ir.Value {
	if g.IntN(2) == 0 {
		x, y = y, x
	}
	return g.Op(pick(g, []ir.Op{ir.OpLt, ir.OpLt, ir.OpLe, ir.OpEq, ir.OpNe}), x, y)
}

func (g *generator) condition() *ir.Value {
	switch t := pick(g, integers); g.IntN(8) {
	case 0:
		return g.compare(g.value(t, 1), g.value(t, 1))
	case 1:
		return g.Eq(g.Get(g.flag), g.Int(ir.U32, g.Int64N(3)))
	case 2:
		both := g.Var(g.condition())
		g.If(g.Op(ir.OpXor, g.Get(both), g.Bool(g.IntN(2) == 0)), func() { g.Set(both, g.condition()) }, nil)
		return g.Get(both)
	case 3:
		return g.compare(pick(g, g.indices), g.Len(g.in))
	}
	return g.compare(g.index(g.IntN(2)), g.index(g.IntN(2)))
}

var operators = []ir.Op{ir.OpAdd, ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpMulHigh, ir.OpMin, ir.OpMax, ir.OpAnd, ir.OpOr, ir.OpXor, ir.OpShl, ir.OpShr}

func (g *generator) value(t ir.Type, depth int) *ir.Value {
	switch choice := g.IntN(5 + 9*min(depth, 1)); {
	case choice == 0:
		return g.Int(t, pick(g, []int64{pick(g, edges), g.Int64N(9)}))
	case choice == 1:
		return g.Convert(t, pick(g, g.values))
	case choice <= 3 && len(g.variables) > 0:
		return g.Convert(t, g.Get(pick(g, g.variables)))
	case choice <= 4:
		return g.Convert(t, g.index(depth))
	case choice <= 6:
		return g.Convert(t, g.load(g.index(g.IntN(3))))
	case choice == 7:
		return g.Op(pick(g, []ir.Op{ir.OpNot, ir.OpNeg, ir.OpAbs, ir.OpPopCount}), g.value(t, depth-1))
	case choice == 8:
		return g.Convert(t, g.value(pick(g, integers), depth-1))
	case choice == 9:
		return g.divide(g.value(t, depth-1), g.Or(g.value(t, depth-1), g.Int(t, g.Int64N(3))))
	case choice == 10:
		return g.Convert(t, g.compare(g.value(t, depth-1), g.value(t, depth-1)))
	}
	return g.Op(pick(g, operators), g.value(t, depth-1), g.value(t, depth-1))
}

// nested returns a function that writes a block.
func (g *generator) nested(together bool, contents func()) func() {
	return func() {
		outer := *g
		g.depth, g.together = g.depth+1, g.together && together
		g.indices, g.values = slices.Clip(g.indices), slices.Clip(g.values)
		contents()
		outer.line = g.line
		*g = outer
	}
}

func (g *generator) statements(n int) {
	for range n {
		g.statement()
	}
}

func (g *generator) mix(v *ir.Value) {
	into := pick(g, g.variables)
	g.Set(into, g.MulAdd(g.Get(into), g.Int(into.Elem, 1+2*g.Int64N(2)), g.Convert(into.Elem, v)))
}

func (g *generator) statement() {
	switch choice := g.IntN(16); {
	case choice < 3 && g.depth < 4:
		g.conditional()
	case choice < 6 && g.depth < 3 && g.loops < 2 && !g.straight:
		g.loop()
	case choice == 6 && g.IntN(3) == 0 && !g.straight:
		g.bisect()
	case choice == 7 && g.IntN(2) == 0 && !g.straight:
		g.window()
	case choice == 8 && g.IntN(2) == 0 && !g.straight:
		g.gather()
	case choice < 9 && g.together:
		g.exchange()
	case choice == 9:
		g.Store(g.out, g.own(g.IntN(slots)), g.Add(g.Load(g.out, g.own(g.IntN(slots))), g.value(ir.I32, 2)))
	case choice == 10 && g.IntN(2) == 0:
		low := g.index(1)
		high := g.Add(low, g.index(g.IntN(2)))
		if n := pick(g, g.lengths); g.IntN(3) == 0 {
			low, high = g.Mul(low, n), g.Mul(g.Add(low, g.i64(g.IntN(4)-1)), n)
		}
		g.check(g.Le(g.Convert(ir.U64, low), g.Convert(ir.U64, high)), low, high)
	case choice == 14:
		into := pick(g, g.variables)
		g.If(g.condition(), func() { g.Set(into, g.Convert(into.Elem, g.index(0))) }, nil)
	case choice == 10:
		g.indices = append(g.indices, g.index(1))
	case choice == 11:
		g.pun()
	case choice == 12:
		first := g.Mul(g.index(0), g.i64(2+2*g.IntN(2)))
		loaded := make([]*ir.Value, 2+g.IntN(3))
		for i := range loaded {
			loaded[i] = g.load(g.Add(first, g.i64(i)))
		}
		for i, v := range loaded {
			g.Store(g.out, g.own(i), v)
		}
	case choice == 13:
		g.values = append(g.values, g.value(pick(g, integers), 3))
		g.mix(g.values[len(g.values)-1])
	default:
		g.mix(g.load(g.index(g.IntN(3))))
	}
}

// pun reads and writes a private array with several types.
func (g *generator) pun() {
	place := func(t ir.Type) ir.Value {
		count := 16 / t.Size()
		i := g.i64(g.IntN(count))
		if g.IntN(6) == 0 {
			i = g.checked(g.And(g.indices[len(g.indices)-1], g.i64(count-1)), g.i64(count))
		}
		return ir.Value{Mem: g.bytes, Scale: 1, Args: []*ir.Value{g.Mul(i, g.i64(t.Size()))}}
	}
	v := g.value(pick(g, integers), 1)
	switch choice := g.IntN(6); {
	case choice == 0:
		v = g.Eq(v, g.Int(v.Type, 1))
	case choice == 1:
		v = g.Vector(v, g.Not(v))
	case choice == 2:
		v = g.Convert(ir.F32, v)
	}
	store := place(v.Type)
	store.Op, store.Args = ir.OpStore, append(store.Args, v)
	g.Emit(store)
	t := pick(g, append([]ir.Type{ir.Bool}, integers...))
	load := place(t)
	load.Op, load.Type = ir.OpLoad, t
	g.mix(g.Emit(load))
}

func (g *generator) conditional() {
	cond, uniform := g.condition(), g.together && g.IntN(2) == 0
	if uniform {
		cond = g.compare(g.agreed(), g.agreed())
	}
	arm := g.nested(uniform, func() {
		g.statements(g.IntN(3))
		switch choice := g.IntN(10); {
		case choice < 4:
			g.Set(g.flag, g.Int(ir.U32, g.Int64N(3)))
		case choice == 4 && g.loops > 0 && (g.together || !g.inStep):
			g.Break()
		case choice == 5 && g.loops > 0 && (g.together || !g.inStep):
			g.Continue()
		case choice == 6 && (g.together || g.shared == nil):
			g.Return()
		case choice == 8 && g.IntN(8) == 0:
			g.check(g.Bool(false), g.value(ir.I64, 0))
		case choice == 7 && g.IntN(4) == 0:
			g.Print("{}\n", g.value(ir.I64, 0))
		}
	})
	g.If(cond, arm, pick(g, []func(){arm, nil}))
}

// agreed returns an i64 that is the same in all threads.
func (g *generator) agreed() *ir.Value {
	switch g.IntN(5) {
	case 0:
		return g.Convert(ir.I64, g.load(pick(g, g.lengths)))
	case 1:
		return g.Op(ir.OpUniform, g.index(1))
	case 2:
		return g.i64(g.IntN(6))
	}
	return pick(g, g.lengths)
}

func (g *generator) loop() {
	uniform := g.together && g.IntN(3) > 0
	first, limit := g.index(g.IntN(2)), g.index(g.IntN(2))
	if uniform {
		first, limit = g.i64(g.IntN(2)), g.agreed()
	} else if g.IntN(3) == 0 {
		first, limit = g.i64(g.IntN(3)), g.i64(g.IntN(9))
	} else if x := pick(g, g.indices); g.IntN(4) == 0 {
		first, limit = g.Sub(x, g.i64(g.IntN(3))), g.Add(x, g.i64(g.IntN(3)))
	}
	t := pick(g, []ir.Type{ir.I64, pick(g, integers)})
	first, limit = g.Convert(t, first), g.Convert(t, limit)
	op, step, test := ir.OpAdd, g.Int(t, pick(g, []int64{1, 1, 2, 8})), pick(g, []ir.Op{ir.OpLt, ir.OpLt, ir.OpLe})
	goesOn := func(i *ir.Value) *ir.Value { return g.Op(test, i, limit) }
	switch g.IntN(8) {
	case 0, 1:
		op, first, limit = pick(g, []ir.Op{ir.OpSub, ir.OpSub, ir.OpShr}), limit, first
		goesOn = func(i *ir.Value) *ir.Value { return g.Op(test, limit, i) }
	case 2:
		op, first = pick(g, []ir.Op{ir.OpMul, ir.OpShl}), g.Add(first, g.Int(t, 1))
	case 3:
		step = g.Convert(t, pick(g, g.lengths))
	}
	// A loop that would run long faults instead, unless it is known not to. It may be its only way out.
	counter, rounds, form := g.Var(first), g.Var(g.zero), g.IntN(3)
	small := first.Op == ir.OpConst && limit.Op == ir.OpConst && op == ir.OpAdd && step.Op == ir.OpConst
	run := func() {
		g.Loop(g.nested(uniform, func() {
			g.loops, g.inStep = g.loops+1, uniform
			i := g.Get(counter)
			next := g.Op(op, i, step)
			if g.Set(counter, next); form == 0 {
				g.If(goesOn(i), nil, g.Break)
			} else if form == 1 {
				g.If(goesOn(next), nil, g.Break)
			}
			if !small {
				g.Set(rounds, g.Add(g.checked(g.Get(rounds), g.i64(45)), g.i64(1)))
			}
			g.indices = append(g.indices, g.Convert(ir.I64, pick(g, []*ir.Value{i, i, next})))
			if g.statements(1 + g.IntN(2)); form == 2 {
				g.If(goesOn(next), nil, g.Break)
			}
		}))
	}
	if small = small && form < 2; form == 2 && g.IntN(2) == 0 {
		g.If(goesOn(first), run, nil)
	} else {
		run()
	}
}

// gather writes a loop that loads through loaded indices and keeps the place of the least, and a load from there.
func (g *generator) gather() {
	end := pick(g, []*ir.Value{g.i64(19), g.And(pick(g, g.lengths), g.i64(31))})
	best, least, shift := g.Var(g.i64(g.IntN(3)-1)), g.Var(g.Int(ir.I32, 15)), g.index(0)
	g.For(g.And(g.thread, g.i64(3)), end, func(i *ir.Value) {
		v := g.load(g.Add(g.Convert(ir.I64, g.load(i)), shift))
		g.If(g.Lt(v, g.Get(least)), func() { g.Set(best, g.Add(i, g.i64(g.IntN(2)))); g.Set(least, v) }, nil)
	})
	g.If(g.Le(g.i64(g.IntN(2)-1), g.Get(best)), func() { g.mix(g.load(g.Mul(g.Get(best), g.i64(1+g.IntN(2))))) }, nil)
}

// window writes the loop of a convolution, which works only where a position lies within limits.
func (g *generator) window() {
	near := func() *ir.Value {
		return pick(g, []*ir.Value{pick(g, g.lengths), g.i64(g.IntN(9)), g.And(g.thread, g.i64(15))})
	}
	small := func() *ir.Value { return g.Sub(near(), near()) }
	first, limit, centre, width, row := small(), small(), small(), pick(g, g.lengths), g.index(0)
	counter, sum, testsFirst := g.Var(first), pick(g, g.variables), g.IntN(2) == 0
	test, low, high, other := pick(g, []ir.Op{ir.OpLt, ir.OpLe}), small(), g.index(0), g.compare(row, g.index(0))
	g.If(g.Lt(g.Convert(ir.U64, g.Op(ir.OpOr, g.lengths[0], g.lengths[1])), g.Int(ir.U64, 64)), func() {
		g.Loop(func() {
			i := g.Get(counter)
			if testsFirst {
				g.If(g.Op(test, i, limit), nil, g.Break)
			}
			x := pick(g, []*ir.Value{i, g.Add(centre, i), g.Sub(centre, i), g.Sub(i, centre)})
			inside := g.And(g.Le(g.zero, x), pick(g, []*ir.Value{g.Lt(x, high), g.Le(x, high), g.Lt(low, x), g.compare(x, low)}))
			g.If(pick(g, []*ir.Value{inside, g.And(inside, other)}), func() {
				g.Set(sum, g.MulAdd(g.Get(sum), g.Int(sum.Elem, 3), g.Convert(sum.Elem, g.load(g.MulAdd(row, width, x)))))
			}, nil)
			if g.Set(counter, g.Add(i, g.i64(1))); !testsFirst {
				g.If(g.Op(test, g.Get(counter), limit), nil, g.Break)
			}
		})
	}, nil)
}

// bisect writes a binary search, in one of its usual forms or a mistaken one.
func (g *generator) bisect() {
	t := pick(g, []ir.Type{ir.I64, ir.I64, ir.I64, ir.U64, ir.I32})
	end := func() *ir.Value {
		return g.Convert(t, pick(g, []*ir.Value{g.index(1), g.zero, g.Len(g.in), g.Convert(ir.I64, g.value(pick(g, integers), 0))}))
	}
	low, high, rounds := g.Var(end()), g.Var(end()), g.Var(g.zero)
	halve := func(x *ir.Value) *ir.Value {
		return pick(g, []*ir.Value{g.Div(x, g.Int(t, 2)), g.Op(ir.OpShr, x, g.Int(t, 1))})
	}
	g.Loop(func() {
		lo, hi := g.Get(low), g.Get(high)
		g.If(g.And(g.Op(pick(g, []ir.Op{ir.OpLt, ir.OpLt, ir.OpLe, ir.OpNe}), lo, hi), g.Lt(g.Get(rounds), g.i64(9))), nil, g.Break)
		g.Set(rounds, g.Add(g.Get(rounds), g.i64(1)))
		mid := pick(g, []*ir.Value{halve(g.Add(lo, hi)), g.Add(lo, halve(g.Sub(hi, lo)))})
		g.If(g.compare(pick(g, []*ir.Value{mid, g.Mul(mid, mid)}), end()),
			func() { g.Set(low, g.Add(mid, g.Int(t, g.Int64N(3)))) }, func() { g.Set(high, g.Sub(mid, g.Int(t, g.Int64N(2)))) })
	})
	g.mix(g.Op(ir.OpShr, g.Get(pick(g, []*ir.Memory{low, high})), g.Int(t, pick(g, []int64{0, 30}))))
}

// exchange passes values between threads.
func (g *generator) exchange() {
	switch v := g.value(ir.I32, 1); g.IntN(5) {
	case 0:
		g.mix(g.Op(pick(g, []ir.Op{ir.OpSubgroupSum, ir.OpSubgroupMax, ir.OpSubgroupPrefixSum}), v))
	case 1:
		g.If(g.Op(ir.OpSubgroupAny, g.condition()), g.nested(false, func() {
			g.mix(g.load(g.index(1)))
			g.For(g.Int(ir.I32, 0), g.And(g.Op(ir.OpSubgroupMin, v), g.Int(ir.I32, 3)), func(*ir.Value) {
				g.mix(g.Op(ir.OpSubgroupSum, g.load(g.index(1))))
			})
		}), nil)
	default:
		g.If(pick(g, []*ir.Value{g.Bool(true), g.Bool(true), g.condition()}), func() { g.Store(g.shared, g.local, v) }, nil)
		g.Barrier()
		g.mix(g.Load(g.shared, g.checked(pick(g, []*ir.Value{g.And(g.index(1), g.i64(7)), g.Add(g.local, g.i64(g.IntN(2)))}), g.Len(g.shared))))
		g.Barrier()
	}
}
