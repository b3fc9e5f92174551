package library

import (
	"slices"

	"github.com/gokiln/kiln/llvm"
)

// OpenCL's builtins that involve other threads.

var workItemFunctions = map[string]body{
	"get_global_id":           builtinByAxis("thread_position_in_grid", 0),
	"get_local_id":            builtinByAxis("thread_position_in_threadgroup", 0),
	"get_group_id":            builtinByAxis("threadgroup_position_in_grid", 0),
	"get_global_size":         builtinByAxis("threads_per_grid", 1),
	"get_local_size":          builtinByAxis("threads_per_threadgroup", 1),
	"get_enqueued_local_size": builtinByAxis("dispatch_threads_per_threadgroup", 1),
	"get_num_groups":          builtinByAxis("threadgroups_per_grid", 1),
	"get_global_offset":       constant(0),
	"get_work_dim":            refuse("cannot be answered: every launch of Metal's has three dimensions"),
	"get_local_linear_id":     call.threadIndex,
	"get_global_linear_id": func(c call) value {
		at, size := c.axes("thread_position_in_grid").To(llvm.I64), c.axes("threads_per_grid").To(llvm.I64)
		return at.Lane(2).Mul(size.Lane(1)).Add(at.Lane(1)).Mul(size.Lane(0)).Add(at.Lane(0))
	},

	"get_sub_group_id":            scalarBuiltin("simdgroup_index_in_threadgroup"),
	"get_sub_group_local_id":      call.laneIndex,
	"get_num_sub_groups":          scalarBuiltin("simdgroups_per_threadgroup"),
	"get_enqueued_num_sub_groups": scalarBuiltin("dispatch_simdgroups_per_threadgroup"),
	"get_max_sub_group_size":      func(c call) value { return c.groupSize().Min(c.I32(simdWidth)) },
	"get_sub_group_size": func(c call) value {
		return c.groupSize().Sub(c.builtin("simdgroup_index_in_threadgroup").Times(simdWidth)).Min(c.I32(simdWidth))
	},

	"barrier": flaggedBarrier, "work_group_barrier": flaggedBarrier, "sub_group_barrier": simdBarrier,
	"mem_fence": fence, "read_mem_fence": fence, "write_mem_fence": fence, "atomic_work_item_fence": fence,
	"wait_group_events": groupBarrier, "prefetch": nothing,

	"sub_group_broadcast":    shuffleFrom(func(_, n value) value { return n }),
	"sub_group_shuffle":      shuffleFrom(func(_, n value) value { return n }),
	"sub_group_shuffle_xor":  shuffleFrom(value.Xor),
	"sub_group_shuffle_up":   shuffleFrom(value.Sub),
	"sub_group_shuffle_down": shuffleFrom(value.Add),
	"work_group_broadcast": func(c call) value {
		chosen, at := c.Bool(true), c.axes("thread_position_in_threadgroup")
		for axis, wanted := range c.args[1:] {
			chosen = chosen.And(at.Lane(axis).Eq(wanted.To(llvm.I32)))
		}
		return c.broadcastInGroup(c.args[0], chosen)
	},
}

// flaggedBarrier orders device memory only if some call may ask for more than CLK_LOCAL_MEM_FENCE.
func flaggedBarrier(c call) value {
	const localMemoryFence = 1
	if slices.ContainsFunc(c.sites, func(site *llvm.Instr) bool { return !isConstant(site.Args[0], localMemoryFence) }) {
		return c.barrier(allMemory)
	}
	return c.barrier(threadgroupMemory)
}

func isConstant(v llvm.Value, n int64) bool {
	c, ok := v.(*llvm.IntConst)
	return ok && c.V == n
}

// shuffleFrom reads the lane that source makes of the thread's own and the second argument.
func shuffleFrom(source func(own, n value) value) body {
	return func(c call) value { return c.shuffle(c.args[0], source(c.laneIndex(), c.args[1])) }
}

func (c call) scanIn(scope string, m monoid, x value) scan {
	if scope == "sub" {
		return c.scanSIMDGroup(m, x)
	}
	return c.scanGroup(m, x)
}

func (c openCLCall) collective(match []string) value {
	m, x := monoids[match[3]], c.args[0]
	switch result := c.scanIn(match[1], m, x); match[2] {
	case "scan_exclusive":
		return result.exclusive
	case "scan_inclusive":
		return m.combine(result.exclusive, x)
	default:
		return result.total
	}
}

func (c openCLCall) vote(match []string) value {
	m := monoids[map[string]string{"all": "min", "any": "max"}[match[2]]]
	return c.scanIn(match[1], m, c.args[0].NonZero().To(llvm.I32)).total
}

// groupCopy has the threads share the work and do it at once. Waiting for it is then a barrier.
func (c openCLCall) groupCopy(match []string) value {
	to, from, count, t := c.args[0], c.args[1], c.args[2].U().To(llvm.I64), c.params[0].number
	toStride, fromStride := count.Int(1), count.Int(1)
	if match[1] != "" && c.params[0].local {
		fromStride = c.args[3].U().To(llvm.I64)
	} else if match[1] != "" {
		toStride = c.args[3].U().To(llvm.I64)
	}
	c.For(c.threadIndex().To(llvm.I64), count, c.groupSize().To(llvm.I64), func(i value) {
		to.At(t, i.Mul(toStride)).Store(from.At(t, i.Mul(fromStride)).Load(t))
	})
	return c.args[len(c.args)-1]
}

// atomicOperation returns LLVM's for one of OpenCL's or CUDA's names, on numbers like x.
func atomicOperation(name string, x value) llvm.RMW {
	// Each has the form for floats, for signed integers and for unsigned ones.
	forms, ok := map[string][3]llvm.RMW{
		"add": {llvm.RMWFAdd, llvm.RMWAdd, llvm.RMWAdd}, "sub": {llvm.RMWFSub, llvm.RMWSub, llvm.RMWSub},
		"min": {llvm.RMWFMin, llvm.RMWMin, llvm.RMWUMin}, "max": {llvm.RMWFMax, llvm.RMWMax, llvm.RMWUMax},
	}[name]
	switch {
	case !ok:
		return map[string]llvm.RMW{
			"and": llvm.RMWAnd, "or": llvm.RMWOr, "xor": llvm.RMWXor, "inc": llvm.RMWUIncWrap, "dec": llvm.RMWUDecWrap,
			"xchg": llvm.RMWXchg, "exch": llvm.RMWXchg,
		}[name]
	case x.IsFloat():
		return forms[0]
	case x.Unsigned:
		return forms[2]
	}
	return forms[1]
}

// relaxedAtomic does the atomic functions of OpenCL 1, which order nothing else.
func (c openCLCall) relaxedAtomic(match []string) value {
	switch name, pointer := match[1], c.args[0]; name {
	case "cmpxchg":
		return compareAndSwap(pointer, c.args[1], c.args[2], llvm.Monotonic)
	case "inc":
		return atomicUpdate(llvm.RMWAdd, pointer, c.Int(c.result, 1), llvm.Monotonic)
	case "dec":
		return atomicUpdate(llvm.RMWSub, pointer, c.Int(c.result, 1), llvm.Monotonic)
	default:
		return atomicUpdate(atomicOperation(name, c.args[1]), pointer, c.args[1], llvm.Monotonic)
	}
}

// orderedAtomic does those of OpenCL 2. Metal has one kind of fence, so any order but relaxed becomes the strongest.
func (c openCLCall) orderedAtomic(match []string) value {
	const relaxed = 0
	order := llvm.SeqCst
	position := slices.IndexFunc(c.params, func(p paramType) bool { return p.number == nil })
	if position >= 0 && !slices.ContainsFunc(c.sites, func(site *llvm.Instr) bool { return !isConstant(site.Args[position], relaxed) }) {
		order = llvm.Monotonic
	}
	pointer, t := c.args[0], c.params[0].number
	switch match[2] {
	case "init":
		pointer.Store(c.args[1])
		return value{}
	case "load":
		return c.Of(c.IR.Insert(&llvm.Instr{Op: llvm.OpLoad, Typ: t, Args: []llvm.Value{pointer.IR}, Ordering: order, Align: uint64(t.Bits / 8)}))
	case "store", "exchange":
		return atomicUpdate(llvm.RMWXchg, pointer, c.args[1], order)
	case "flag_test_and_set":
		return atomicUpdate(llvm.RMWXchg, pointer, c.I32(1), order).NonZero()
	case "flag_clear":
		return atomicUpdate(llvm.RMWXchg, pointer, c.I32(0), order)
	case "compare_exchange":
		expected := c.args[1].Load(t)
		found := compareAndSwap(pointer, expected, c.args[2], order)
		swapped := found.Bits().Eq(expected.Bits())
		c.If(swapped.Not(), func() { c.args[1].Store(found) })
		return swapped
	}
	return atomicUpdate(atomicOperation(match[1], c.args[1]), pointer, c.args[1], order)
}
