package samples

import (
	"fmt"

	"github.com/gokiln/kiln/ir"
)

func groups() []Sample {
	return []Sample{
		subgroups(64, 1, 1), subgroups(37, 1, 1), subgroups(5, 3, 3), subgroups(4, 8, 1),
		atomics(ir.Buffer), atomics(ir.Shared), exchange(),
	}
}

// subgroups covers whole and partial subgroups, in groups of one to three dimensions.
func subgroups(x, y, z int) Sample {
	b := groupKernel(fmt.Sprintf("subgroups_%dx%dx%d", x, y, z), x, y, z)
	for _, v := range []*ir.Value{b.Local(0), b.Local(1), b.Local(2), b.Lane(), b.Lanes(), b.Subgroup(), b.Subgroups()} {
		b.put(v)
	}
	n := b.Sub(b.Convert(ir.I32, b.Op(ir.OpRem, b.Mul(b.thread, b.u32(29)), b.u32(101))), b.Int(ir.I32, 50))
	for _, t := range []ir.Type{ir.I8, ir.I32, ir.U32, ir.I64, ir.F32, ir.F64} {
		v := b.Convert(t, n)
		for _, op := range []ir.Op{ir.OpSubgroupSum, ir.OpSubgroupMin, ir.OpSubgroupMax, ir.OpSubgroupPrefixSum} {
			b.put(b.Op(op, v))
		}
		b.put(b.Op(ir.OpSubgroupShuffle, v, b.Add(b.Op(ir.OpShr, b.Lane(), b.u32(1)), b.Lanes())))
	}
	often := b.Lt(n, b.Int(ir.I32, 45))
	for _, v := range []*ir.Value{often, b.Not(often)} {
		for _, op := range []ir.Op{ir.OpSubgroupBallot, ir.OpSubgroupAny, ir.OpSubgroupAll} {
			b.put(b.Op(op, v))
		}
	}
	b.put(b.Op(ir.OpSubgroupShuffle, often, b.u32(0)))
	return b.done()
}

// atomics has all threads work on one element, in ways whose outcome does not depend on their order,
// and each on an element of its own.
func atomics(space ir.Space) Sample {
	const n = 20
	b := groupKernel("atomics_"+space.String(), n, 1, 1)
	array := func(t ir.Type) *ir.Memory {
		if space == ir.Shared {
			return b.Shared("", t, 2*n)
		}
		return b.buffer(fmt.Sprint("m", len(b.args)), t, make([]byte, 2*n*t.Size()))
	}
	for i, t := range []ir.Type{ir.I32, ir.U32, ir.I64, ir.U64, ir.F32, ir.F64} {
		v := b.Convert(t, b.Sub(b.Convert(ir.I32, b.thread), b.Int(ir.I32, 7)))
		ops := []ir.Op{ir.OpAtomicAdd, ir.OpAtomicMin, ir.OpAtomicMax}
		if t.IsInt() {
			ops = append(ops, ir.OpAtomicOr, ir.OpAtomicAnd, ir.OpAtomicXor)
		}
		m, sum := array(t), b.Shared("", t, 1)
		for j, op := range ops {
			b.Atomic(op, m, b.MulAdd(b.Group(0), b.u32(n), b.u32(j)), v).Imm = uint64((i + j) % 2)
		}
		b.Atomic(ir.OpAtomicAdd, sum, b.u32(0), v)
		b.Barrier()
		b.put(b.Load(sum, b.u32(0)))
		b.put(b.Atomic(ir.OpAtomicLoad, m, b.thread))
		b.Atomic(ir.OpAtomicStore, m, b.thread, v).Imm = uint64(i % 2)
		b.put(b.Atomic(ir.OpAtomicSwap, m, b.thread, b.Add(v, v)))
		if t.IsInt() {
			b.put(b.Atomic(ir.OpAtomicCAS, m, b.thread, b.Int(t, 4), b.Int(t, -9)))
		}
		b.put(b.Load(m, b.thread))
	}
	return b.done()
}

// exchange passes values between threads through a buffer and through shared memory.
func exchange() Sample {
	const n = 96
	b := groupKernel("exchange", n, 1, 1)
	global, shared := b.buffer("global", ir.U32, b.noise(8*n)), b.Shared("shared", ir.F32, n)
	opposite := b.Sub(b.u32(n-1), b.local())
	b.Store(global, b.thread, b.thread)
	b.Store(shared, b.local(), b.Convert(ir.F32, b.thread))
	b.Barrier()
	b.put(b.Load(global, b.MulAdd(b.Group(0), b.u32(n), opposite)))
	b.put(b.Load(shared, opposite))
	return b.done()
}
