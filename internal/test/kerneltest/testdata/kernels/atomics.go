package kernels

import (
	"math"
	"sync/atomic"

	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
)

func gather[T gpu.AtomicNumber](totals *[3]T, v T) {
	gpu.AtomicAdd(&totals[0], v)
	gpu.AtomicMin(&totals[1], v)
	gpu.AtomicMax(&totals[2], v)
}

//kiln:kernel group=32 T=int32,uint32,int64,uint64,float32,float64
func AtomicArithmetic[T gpu.AtomicNumber](t gpu.Thread, in []T, out [][3]T) {
	totals, i := gpu.Shared[[3]T](t), t.Global().X
	gather(totals, in[i])
	gather(&out[0], in[i])
	t.Barrier()
	if t.Local().X == 1 {
		out[i] = *totals
	}
}

//kiln:kernel T=int32,uint64
func AtomicBits[T gpu.AtomicInteger](i int, in []T, out [][4]T) {
	gpu.AtomicOr(&out[i%3][0], in[i]&(in[i]>>9))
	gpu.AtomicXor(&out[i%3][1], in[i])
	own := &out[i]
	own[2] = ^T(0)
	own[3] = gpu.AtomicAnd(&own[2], in[i]) + gpu.AtomicXor(&own[2], 5) + gpu.AtomicOr(&own[2], 8)
}

//kiln:kernel T=float32,float64
func AtomicSpecials[T gpu.Float](p gpu.XY, xs, ys []T, out [][4]T) {
	x, o := xs[p.X], &out[p.Y*len(xs)+p.X]
	*o = [4]T{x, x, x}
	gather((*[3]T)(o[:]), ys[p.Y])
	o[3] = gpu.AtomicMax(&o[2], 1)
}

//kiln:kernel
func Tickets(i int, next *int32, seen []int32) {
	if i%3 != 0 {
		seen[gpu.AtomicAdd(next, 1)]++
	}
}

//kiln:kernel group=32
func Histogram(t gpu.Thread, in []uint8, bins []uint32) {
	local := gpu.Shared[[32]uint32](t)
	target := local[:]
	if t.Global().X%5 == 0 {
		target = bins
	}
	atomic.AddUint32(&target[in[t.Global().X]/8], 1)
	t.Barrier()
	atomic.AddUint32(&bins[t.Local().X], local[t.Local().X])
}

type counters struct {
	Sum     atomic.Int64
	Product atomic.Uint32
	Seen    atomic.Bool
	Mask    uint32
}

//kiln:kernel
func SyncAtomic(i int, all *counters, own [][6]int64) {
	all.Sum.Add(int64(i) << 30)
	for old := all.Product.Load(); !all.Product.CompareAndSwap(old, max(old, 1)*uint32(2*i+1)); {
		old = all.Product.Load()
	}
	all.Seen.Store(true)
	atomic.OrUint32(&all.Mask, 1<<(i%20))
	o := &own[i]
	atomic.StoreInt64(&o[0], math.MinInt64)
	o[1] = atomic.AddInt64(&o[0], -1) // the new value, unlike gpu.AtomicAdd
	o[2] = atomic.SwapInt64(&o[0], 6)
	o[3] = int64(bit(atomic.CompareAndSwapInt64(&o[0], int64(i), 9)))
	o[4] = atomic.AndInt64(&o[0], 3)
	var local int64
	o[5] = atomic.AddInt64(&local, 2) + gpu.AtomicAdd(&local, 3) + atomic.LoadInt64(&local)
}

// The last group to finish sees what all the others wrote.
//
//kiln:kernel group=8
func LastGroupSums(t gpu.Thread, partial []int32, finished *uint32, total *int32) {
	partial[t.Global().X] = int32(t.Global().X)
	t.Barrier()
	if t.Local().X == 0 && atomic.AddUint32(finished, 1) == uint32(t.Groups().X) {
		*total = sum(partial...)
	}
}

func atomicArithmetic[T gpu.AtomicNumber](name string, in []T) trial.Case {
	return inGroups(AtomicArithmetic[T], 32, in).Of("AtomicArithmetic", name)
}

func atomicCases() []trial.Case {
	return []trial.Case{
		atomicArithmetic("int32", trial.Random[int32](50, 128)), atomicArithmetic("uint32", trial.Random[uint32](50, 128)),
		atomicArithmetic("int64", trial.Random[int64](50, 128)), atomicArithmetic("uint64", trial.Random[uint64](50, 128)),
		atomicArithmetic("float32", eighths[float32](128)), atomicArithmetic("float64", eighths[float64](128)),
		each(AtomicBits[int32], trial.Random[int32](51, 40)).Of("AtomicBits", "int32"),
		each(AtomicBits[uint64], trial.Random[uint64](51, 40)).Of("AtomicBits", "uint64"),
		pairs(AtomicSpecials[float32], specials[float32](), specials[float32]()).Of("AtomicSpecials", "float32"),
		pairs(AtomicSpecials[float64], specials[float64](), specials[float64]()).Of("AtomicSpecials", "float64"),
		trial.Each(900, Tickets, new(int32), make([]int32, 600)),
		trial.Groups(8, 32, Histogram, trial.Random[uint8](52, 256), make([]uint32, 32)),
		trial.Each(100, SyncAtomic, new(counters), make([][6]int64, 100)),
		trial.Groups(40, 8, LastGroupSums, make([]int32, 320), new(uint32), new(int32)),
	}
}
