package kernels

import (
	"strconv"

	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
)

// In each of these one thread faults, and the others must neither hang nor write astray.

//kiln:kernel group=64
func FaultBeforeBarrier(t gpu.Thread, places []int, out []int32) {
	tile, i := gpu.Shared[[64]int32](t), t.Global().X
	out[places[i]] = 1
	tile[t.Local().X] = int32(i)
	t.Barrier()
	out[i] += tile[63-t.Local().X]
}

//kiln:kernel group=64
func FaultInSharedMemory(t gpu.Thread, places []int, out []int32) {
	tile, i := gpu.Shared[[128]int32](t), t.Global().X
	tile[places[i]] = int32(i)
	t.Barrier()
	out[i] = tile[i]
}

// What the failed slicing would have given must not be written through.
//
//kiln:kernel group=64
func FaultInSlicing(t gpu.Thread, places []int, out []int32) {
	at := places[t.Global().X]
	mine := out[at : at+1]
	t.Barrier()
	clear(mine)
	gpu.AtomicAdd(&mine[0], gpu.SubgroupSum(t, int32(1)))
}

//kiln:kernel group=64
func FaultInBarrierLoop(t gpu.Thread, places []int, out []int32) {
	done, i := gpu.Shared[bool](t), t.Global().X
	for !gpu.Uniform(t, *done) {
		t.Barrier()
		if t.Local().X == 6 {
			*done = out[places[i]] == 0
		}
		t.Barrier()
	}
}

//kiln:kernel group=64
func FaultInEndlessLoop(t gpu.Thread, places []int, out []int32) {
	for j := places[t.Global().X]; out[j] != 0 || j != t.Global().X; j++ {
	}
	t.Barrier()
	out[t.Global().X] = 1
}

//kiln:kernel group=64
func FaultInSubgroupLoop(t gpu.Thread, places []int, out []int32) {
	for i, left := t.Global().X, 3; gpu.SubgroupAny(t, left > 0); {
		left -= int(out[places[i]]) + bit(places[i] == i)
	}
}

//kiln:kernel group=64
func PanicBeforeBarrier(t gpu.Thread, places []int, out []int32) {
	i := t.Global().X
	if places[i] != i {
		panic("out of place")
	}
	for range 3 {
		t.Barrier()
		out[i]++
	}
}

// Here all threads fault, on a value that the barriers depend on.
//
//kiln:kernel group=64
func UniformFault(t gpu.Thread, zero int, out []int32) {
	for range 100 / zero {
		t.Barrier()
		out[t.Global().X]++
	}
}

func groupFaultCases() []trial.Case {
	cases := []trial.Case{trial.Groups(2, 64, UniformFault, 0, make([]int32, 128)).Faults("divide by zero")}
	for _, kernel := range []func(gpu.Thread, []int, []int32){
		FaultBeforeBarrier, FaultInSharedMemory, FaultInSlicing, FaultInBarrierLoop, FaultInEndlessLoop, FaultInSubgroupLoop, PanicBeforeBarrier,
	} {
		for _, at := range []int{70, -1, 128, 1 << 32} {
			places := ramp[int](128, 0, 127.5)
			places[70] = at
			c := trial.Groups(2, 64, kernel, places, make([]int32, 128)).Named(strconv.Itoa(at))
			if at != 70 {
				c = c.Faults("out of")
			}
			cases = append(cases, c)
		}
	}
	return cases
}
