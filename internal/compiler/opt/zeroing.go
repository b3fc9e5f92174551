package opt

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// Shared memory starts as zeros, but most kernels write an array before they read it, and need not pay
// for that. The search below works out each position for each thread, and notes the bytes that are sure
// to be written before a barrier. It gives up at these limits.
const (
	maxTracked = 1 << 18 // bytes in an array
	maxEffort  = 1 << 21 // lanes computed
)

// coverage says which bytes of a shared array have been written for certain. Its sets are never changed.
type coverage struct {
	stored  *byteSet // by some thread
	settled *byteSet // and a barrier has passed since
}

type zeroing struct {
	k      *ir.Kernel
	arrays []*ir.Memory
	needed map[*ir.Memory]bool
	lanes  map[*ir.Value][]uint64 // the value in each thread; nil if that is not known
	effort int
}

// NeedZeros returns those of some shared arrays of which a byte may be read before it is written.
func NeedZeros(k *ir.Kernel, arrays []*ir.Memory) []*ir.Memory {
	z := &zeroing{k: k, arrays: slices.Clone(arrays), needed: map[*ir.Memory]bool{}, lanes: map[*ir.Value][]uint64{}}
	var state []coverage
	for _, m := range arrays {
		z.needed[m] = m.Size() > maxTracked
		state = append(state, coverage{&byteSet{}, &byteSet{}})
	}
	if len(z.arrays) == 0 || len(z.arrays) > 64 {
		return z.arrays
	}
	z.block(k.Body, state, slices.Repeat([]uint64{1}, edit.Threads(k)))
	return slices.DeleteFunc(z.arrays, func(m *ir.Memory) bool { return !z.needed[m] })
}

// block follows the threads whose lanes of active are set. A thread that leaves early needs no
// tracking: no barrier can follow unless all leave, and what a loop writes is forgotten after it.
func (z *zeroing) block(block *ir.Block, state []coverage, active []uint64) {
	for _, v := range block.Values {
		switch {
		case v.Op == ir.OpBarrier:
			for i := range state {
				state[i].settled = state[i].stored
			}
		case v.Op == ir.OpLoop:
			z.block(v.Blocks[0], slices.Clone(state), active)
		case v.Op == ir.OpIf:
			z.conditional(v, state, active)
		case edit.Accesses(v) && slices.Contains(z.arrays, v.Mem) && !z.needed[v.Mem]:
			z.access(v, &state[slices.Index(z.arrays, v.Mem)], active)
		}
	}
}

func (z *zeroing) conditional(v *ir.Value, state []coverage, active []uint64) {
	if cond := z.evaluate(v.Args[0]); cond != nil && z.spend(len(active)) {
		for i, arm := range v.Blocks {
			inside := make([]uint64, len(active))
			for thread := range inside {
				inside[thread] = active[thread] & (cond[thread] ^ uint64(i))
			}
			if slices.Contains(inside, 1) {
				z.block(arm, state, inside)
			}
		}
		return
	}
	other := slices.Clone(state)
	z.block(v.Blocks[0], state, active)
	z.block(v.Blocks[1], other, active)
	for i, c := range other {
		if c != state[i] {
			state[i] = coverage{c.stored.intersection(state[i].stored), c.settled.intersection(state[i].settled)}
		}
	}
}

func (z *zeroing) access(v *ir.Value, c *coverage, active []uint64) {
	size := v.Mem.Size()
	if c.settled.count() == size {
		return
	}
	indices := z.evaluate(v.Args[0])
	if indices == nil || !z.spend(len(active)+int(size)/8) {
		z.needed[v.Mem] = v.Op.Reads()
		return
	}
	reached := &byteSet{}
	for thread, index := range indices {
		start := arith.Extend(v.Args[0].Type, index)*v.Scale + v.Offset
		for at := start; active[thread] != 0 && at >= 0 && at < min(start+int64(edit.Accessed(v).Size()), size); at++ {
			reached.add(at)
		}
	}
	if v.Op.Reads() {
		z.needed[v.Mem] = reached.intersection(c.settled).count() < reached.count()
	} else {
		reached.addAll(c.stored)
		c.stored = reached
	}
}

func (z *zeroing) spend(effort int) bool {
	z.effort += effort
	return z.effort <= maxEffort
}

func (z *zeroing) evaluate(v *ir.Value) []uint64 {
	lanes, ok := z.lanes[v]
	if !ok {
		lanes = z.compute(v)
		z.lanes[v] = lanes
	}
	return lanes
}

func (z *zeroing) compute(v *ir.Value) []uint64 {
	if !bounded(v.Type) || v.Op != ir.OpConst && v.Op != ir.OpLocal && !v.Op.Lanewise() {
		return nil
	}
	var args [3][]uint64
	for i := range args[:min(len(v.Args), 1)*len(args)] {
		args[i] = z.evaluate(v.Args[min(i, len(v.Args)-1)])
		if args[i] == nil {
			return nil
		}
	}
	if !z.spend(edit.Threads(z.k)) {
		return nil
	}
	lanes := slices.Repeat([]uint64{v.Imm}, edit.Threads(z.k))
	switch size := z.k.Group; {
	case v.Op == ir.OpLocal:
		for thread := range lanes {
			lanes[thread] = uint64([3]int{thread % size[0], thread / size[0] % size[1], thread / size[0] / size[1]}[v.Imm])
		}
	case v.Op != ir.OpConst:
		apply := arith.For(v.Op, v.Type, v.Args[len(v.Args)-1].Type)
		for thread := range lanes {
			lanes[thread] = apply(args[0][thread], args[1][thread], args[2][thread])
		}
	}
	return lanes
}
