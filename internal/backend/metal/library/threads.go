package library

import (
	"math"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/internal/backend/metal/expr"
	"github.com/gokiln/kiln/llvm"
)

// What OpenCL, CUDA and HIP have in common: a thread's place, barriers, and work that threads do together.

// simdWidth is the lanes in a SIMD group of Apple's GPUs, as in a warp of NVIDIA's.
const simdWidth = 32

// The memory that a barrier orders.
const (
	deviceMemory      = 1
	threadgroupMemory = 2
	allMemory         = deviceMemory | threadgroupMemory
)

// builtin reads a scalar builtin.
func (c call) builtin(name string) value { return c.Call(air.BuiltinPrefix+name+".i32", llvm.I32).U() }

// axes reads a builtin that has three lanes.
func (c call) axes(name string) value {
	return c.Call(air.BuiltinPrefix+name+".v3i32", llvm.Vector(3, llvm.I32)).U()
}

func scalarBuiltin(name string) body { return func(c call) value { return c.builtin(name) } }

func builtinAxis(name string, axis int) body {
	return func(c call) value { return c.axes(name).Lane(axis) }
}

// builtinByAxis takes the axis as an argument. Past the third, it gives beyond.
func builtinByAxis(name string, beyond int) body {
	return func(c call) value {
		axis := c.args[0].U()
		return axis.Below(3).Pick(c.axes(name).LaneAt(axis.Min(axis.Int(2))), c.I32(beyond))
	}
}

func constant(n int) body { return func(c call) value { return c.I32(n) } }

func nothing(call) value { return value{} }

func (c call) laneIndex() value   { return c.builtin("thread_index_in_simdgroup") }
func (c call) threadIndex() value { return c.builtin("thread_index_in_threadgroup") }

func (c call) groupSize() value {
	size := c.axes("threads_per_threadgroup")
	return size.Lane(0).Mul(size.Lane(1)).Mul(size.Lane(2))
}

func (c call) barrier(memory int) value {
	return c.Call("air.wg.barrier", llvm.Void, c.I32(memory), c.I32(1))
}

func groupBarrier(c call) value { return c.barrier(allMemory) }

func simdBarrier(c call) value {
	return c.Call("air.simdgroup.barrier", llvm.Void, c.I32(allMemory), c.I32(1))
}

func fence(c call) value {
	c.IR.Insert(&llvm.Instr{Op: llvm.OpFence, Ordering: llvm.SeqCst})
	return value{}
}

func atomicUpdate(op llvm.RMW, pointer, x value, order llvm.Ordering) value {
	align := uint64(sizeInBits(x.Type()) / 8)
	return x.B.Of(x.B.IR.Insert(&llvm.Instr{Op: llvm.OpAtomicRMW, RMW: op, Args: expr.Operands([]value{pointer, x}), Ordering: order, Align: align}))
}

// compareAndSwap returns the old value. It compares floats by their bits.
func compareAndSwap(pointer, expected, x value, order llvm.Ordering) value {
	args, align := expr.Operands([]value{pointer, expected.Bits(), x.Bits()}), uint64(x.Width()/8)
	pair := x.B.IR.Insert(&llvm.Instr{Op: llvm.OpCmpXchg, Args: args, Ordering: order, FailOrdering: order, Align: align})
	return x.B.Of(pair).Member(0).As(x.Type())
}

// ballot returns a bit for each active lane in which the condition holds.
func (c call) ballot(condition value) value {
	return c.Call("air.simd_ballot.i64", llvm.I64, condition).To(llvm.I32).U()
}

// shuffle returns x as another lane has it. AIR moves 32 bits at a time.
func (c call) shuffle(x, lane value) value {
	lane = lane.Mask(simdWidth - 1).To(llvm.I16)
	word := func(bits value) value { return c.Call("air.simd_shuffle.u.i32", llvm.I32, bits.To(llvm.I32), lane).U() }
	return expr.EachLane([]value{x}, func(a []value) value {
		bits := a[0].Bits().U()
		moved := word(bits).To(bits.Type())
		if x.Width() > 32 {
			moved = moved.Or(word(bits.Right(32)).To(bits.Type()).Left(32))
		}
		return moved.As(a[0].Type()).Signed(!x.Unsigned)
	})
}

// A monoid is an associative operation, and its identity for the type of a value.
type monoid struct {
	combine  func(x, y value) value
	identity func(like value) value
}

func zero(like value) value { return like.Const(0) }

var monoids = map[string]monoid{
	"add": {value.Add, zero},
	"or":  {value.Or, zero},
	"xor": {value.Xor, zero},
	"and": {value.And, func(like value) value { return like.Int(-1) }},
	"min": {minimum, func(like value) value { return extreme(like, +1) }},
	"max": {maximum, func(like value) value { return extreme(like, -1) }},
}

func minimum(x, y value) value {
	if x.IsFloat() {
		return compute("fmin", x, y)
	}
	return x.Min(y)
}

func maximum(x, y value) value {
	if x.IsFloat() {
		return compute("fmax", x, y)
	}
	return x.Max(y)
}

func extreme(like value, sign int) value {
	switch {
	case like.IsFloat():
		return like.Const(math.Inf(sign))
	case sign > 0:
		return like.Largest()
	}
	return like.Least()
}

// A scan is what a thread learns of the values of all threads: those before its own combined, and all of them.
type scan struct{ exclusive, total value }

// scanLanes combines the values of the lanes in a mask, which must all be active.
// It visits them in turn, so that any type, operation and mask will do.
func (c call) scanLanes(m monoid, x, mask value) scan {
	more := func(state []value) value { return state[0].NonZero() }
	last := c.Loop([]value{mask, m.identity(x), m.identity(x)}, more, func(state []value) []value {
		rest, exclusive, total := state[0], state[1], state[2]
		lane := countZeros("cttz", rest)
		return []value{rest.And(rest.Plus(-1)), lane.Eq(c.laneIndex()).Pick(total, exclusive), m.combine(total, c.shuffle(x, lane))}
	})
	return scan{last[1], last[2]}
}

func (c call) scanSIMDGroup(m monoid, x value) scan { return c.scanLanes(m, x, c.ballot(c.Bool(true))) }

// scanGroup passes the total of each SIMD group through threadgroup memory.
func (c call) scanGroup(m monoid, x value) scan {
	own, within := c.builtin("simdgroup_index_in_threadgroup"), c.scanSIMDGroup(m, x)
	c.If(c.laneIndex().Is(0), func() { c.scratch(own).Store(within.total) })
	c.barrier(threadgroupMemory)
	more := func(state []value) value { return state[0].Lt(c.builtin("simdgroups_per_threadgroup")) }
	last := c.Loop([]value{own.Int(0), m.identity(x), m.identity(x)}, more, func(state []value) []value {
		i, exclusive, total := state[0], state[1], state[2]
		return []value{i.Plus(1), i.Eq(own).Pick(total, exclusive), m.combine(total, c.scratch(i).Load(x.Type()))}
	})
	c.barrier(threadgroupMemory)
	return scan{m.combine(last[1], within.exclusive), last[2]}
}

// broadcastInGroup returns x as the thread in which chosen holds has it.
func (c call) broadcastInGroup(x, chosen value) value {
	c.If(chosen, func() { c.scratch(c.I32(0)).Store(x) })
	c.barrier(threadgroupMemory)
	result := c.scratch(c.I32(0)).Load(x.Type())
	c.barrier(threadgroupMemory)
	return result
}

// scratch returns the address of eight bytes of threadgroup memory for a SIMD group.
func (c call) scratch(simdGroup value) value {
	return c.threadgroupWords("scratch", air.MaxGroupThreads/simdWidth).At(llvm.I64, simdGroup)
}

// threadgroupWords returns the address of the library's variable for some purpose, of so many times eight bytes.
func (c call) threadgroupWords(purpose string, count uint64) value {
	l := c.library
	if l.variables[purpose] == nil {
		t := llvm.Array(count, llvm.I64)
		v := l.module.NewVariable("", t, air.Threadgroup, llvm.Undef(t))
		v.Linkage, v.Align = llvm.Internal, 8
		l.variables[purpose] = v
	}
	return c.Of(l.variables[purpose])
}
