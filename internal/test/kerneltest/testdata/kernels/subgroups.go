package kernels

import (
	"math"
	"math/bits"

	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
)

//kiln:kernel group=64 T=int8,uint16,int32,uint32,int64,uint64,float32,float64
func SubgroupArithmetic[T gpu.Number](t gpu.Thread, in []T, out [][5]T) {
	i := t.Global().X
	v := in[i]
	out[i] = [5]T{gpu.SubgroupSum(t, v), gpu.SubgroupMin(t, v), gpu.SubgroupMax(t, v), gpu.SubgroupPrefixSum(t, v), gpu.SubgroupShuffle(t, v, i*5-7)}
}

//kiln:kernel group=64
func SubgroupSpecials(t gpu.Thread, in []float32, out [][2]float32) {
	i := t.Global().X
	out[i] = [2]float32{gpu.SubgroupMin(t, in[i]), gpu.SubgroupMax(t, in[i])}
}

//kiln:kernel group=64
func SubgroupShuffles(t gpu.Thread, in []record, out [][3]record) {
	r := in[t.Global().X]
	mixed := record{
		Flag: gpu.SubgroupShuffleXor(t, r.Flag, 1), Grid: gpu.SubgroupShuffleUp(t, r.Grid, 2),
		Place: gpu.SubgroupShuffleDown(t, r.Place, 3), Z: gpu.SubgroupShuffleXor(t, r.Z, 8),
	}
	out[t.Global().X] = [3]record{mixed, gpu.SubgroupBroadcast(t, r, 3), gpu.SubgroupShuffle(t, r, t.Lanes()-1-t.Lane())}
}

// The last subgroup is not full, whatever the device.
//
//kiln:kernel group=70
func PartialSubgroup(t gpu.Thread, in []int32, out [][11]int) {
	i := t.Global().X
	v := in[i]
	out[i] = [11]int{
		t.Lane(), t.Lanes(), t.Subgroup(), t.Subgroups(),
		int(gpu.SubgroupBallot(t, v > 0)), bit(gpu.SubgroupAny(t, v == 1)), bit(gpu.SubgroupAll(t, v != 2)),
		int(gpu.SubgroupSum(t, v)), int(gpu.SubgroupMin(t, v|1<<30)), int(gpu.SubgroupPrefixSum(t, v)), int(gpu.SubgroupShuffleDown(t, v, 1)),
	}
}

// Its result does not depend on the size of subgroups.
//
//kiln:kernel group=128
func Compact(t gpu.Thread, in []int16, out []int16) {
	counts := gpu.Shared[[128]int](t)
	v := in[t.Global().X]
	votes := gpu.SubgroupBallot(t, v > 0)
	if t.Lane() == 0 {
		counts[t.Subgroup()] = bits.OnesCount64(votes)
	}
	t.Barrier()
	if v > 0 {
		out[128*t.Group().X+sum(counts[:t.Subgroup()]...)+bits.OnesCount64(votes&(1<<t.Lane()-1))] = v
	}
}

// Subgroups go different ways, and the lanes of each go together.
//
//kiln:kernel group=64
func SubgroupLoops(t gpu.Thread, in []uint8, out []int) {
	i := t.Global().X
	v, hash := int(in[i]), 0
	for gpu.SubgroupAny(t, v > 0) {
		if v%2 == 1 {
			hash++
		}
		hash, v = mix(hash, gpu.SubgroupSum(t, v)), v/3
	}
	if t.Subgroup()%2 == 0 {
		for gap := t.Lanes() / 2; gap > 0; gap /= 2 {
			hash += gpu.SubgroupShuffleXor(t, hash, gap)
		}
	}
	out[i] = hash
}

func inGroups[In, Out any](kernel func(gpu.Thread, []In, []Out), size int, in []In) trial.Case {
	return trial.Groups(len(in)/size, size, kernel, in, make([]Out, len(in)))
}

func subgroupArithmetic[T gpu.Number](name string, in []T) trial.Case {
	return inGroups(SubgroupArithmetic[T], 64, in).Of("SubgroupArithmetic", name)
}

// eighths returns floats whose sums are exact in any order.
func eighths[T gpu.Float](n int) []T {
	values := make([]T, n)
	for i, v := range trial.Random[int8](44, n) {
		values[i] = T(v) / 8
	}
	return values
}

func subgroupCases() []trial.Case {
	zeros := make([]float32, 128)
	for i := 1; i < len(zeros); i += 3 {
		zeros[i] = float32(math.Copysign(0, -1))
	}
	zeros[70], zeros[100] = float32(math.NaN()), float32(math.Inf(-1))
	return []trial.Case{
		subgroupArithmetic("int8", trial.Random[int8](45, 128)), subgroupArithmetic("uint16", trial.Random[uint16](45, 128)),
		subgroupArithmetic("int32", trial.Random[int32](45, 128)), subgroupArithmetic("uint32", trial.Random[uint32](45, 128)),
		subgroupArithmetic("int64", trial.Random[int64](45, 128)), subgroupArithmetic("uint64", trial.Random[uint64](45, 128)),
		subgroupArithmetic("float32", eighths[float32](128)), subgroupArithmetic("float64", eighths[float64](128)),
		inGroups(SubgroupSpecials, 64, zeros),
		inGroups(SubgroupShuffles, 64, trial.Random[record](46, 64)),
		inGroups(PartialSubgroup, 70, trial.Random[int32](47, 140)),
		inGroups(Compact, 128, trial.Random[int16](48, 256)),
		inGroups(SubgroupLoops, 64, trial.Random[uint8](49, 128)),
	}
}
