package gpu_test

import (
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/runtime/cputhread"
)

func launch(t *testing.T, groups, size int, kernel func(gpu.Thread)) {
	t.Helper()
	grid := cputhread.Grid{Groups: [3]int{groups, 1, 1}, Size: [3]int{size, 1, 1}}
	if err := new(cputhread.Crew).Spread(groups, func(_, lo, hi int) error { return cputhread.Run(grid, lo, hi, kernel) }); err != nil {
		t.Fatal(err)
	}
}

func TestSubgroups(t *testing.T) {
	const size = 70 // so that the last subgroup is not full
	type wide struct {
		padding [11]byte
		index   int
	}
	for _, lanes := range []int{4, 8, 16, 32, 64} {
		t.Setenv(cputhread.LanesVariable, strconv.Itoa(lanes))
		launch(t, 2, size, func(th gpu.Thread) {
			i := th.Local().X
			first := i - i%lanes
			last := min(first+lanes, size) - 1
			check := func(name string, got, want int) {
				if got != want {
					t.Errorf("%d lanes, thread %d: %s = %d, want %d", lanes, i, name, got, want)
				}
			}
			orOwn := func(j int) int {
				if j < first || j > last {
					return i
				}
				return j
			}
			check("Sum", int(gpu.SubgroupSum(th, float32(i))), (first+last)*(last-first+1)/2)
			check("Min", int(gpu.SubgroupMin(th, int8(-i))), -last)
			check("Max", int(gpu.SubgroupMax(th, uint16(i))), last)
			check("PrefixSum", gpu.SubgroupPrefixSum(th, 3), 3*(i-first))
			check("Broadcast", gpu.SubgroupBroadcast(th, wide{padding: [11]byte{1}, index: i}, lanes+1).index, first+1)
			check("ShuffleXor", gpu.SubgroupShuffleXor(th, i, 2), orOwn(i^2))
			check("ShuffleUp", gpu.SubgroupShuffleUp(th, i, 3), orOwn(i-3))
			check("ShuffleDown", gpu.SubgroupShuffleDown(th, i, 3), orOwn(i+3))
			check("Ballot", int(gpu.SubgroupBallot(th, i == last || i == first)), 1|1<<(last-first))
			check("Uniform", gpu.Uniform(th, wide{index: i + 9}).index, 9)
			if !gpu.SubgroupAny(th, i == last) || gpu.SubgroupAny(th, false) || gpu.SubgroupAll(th, i != last) || !gpu.SubgroupAll(th, true) {
				t.Errorf("%d lanes, thread %d: a vote is wrong", lanes, i)
			}
		})
	}
}

func TestAtomics(t *testing.T) {
	type totals struct {
		sum      float32
		least    int32
		greatest float64
		or, xor  uint64
		and      uint32
		tickets  int
	}
	got, seen := totals{and: math.MaxUint32}, make([]bool, 640)
	launch(t, 40, 16, func(th gpu.Thread) {
		i := th.Global().X
		gpu.AtomicAdd(&got.sum, 0.5)
		gpu.AtomicMin(&got.least, int32(-i))
		gpu.AtomicMax(&got.greatest, float64(i))
		gpu.AtomicOr(&got.or, 1<<(i%40))
		gpu.AtomicXor(&got.xor, uint64(i+1))
		gpu.AtomicAnd(&got.and, ^uint32(1<<(i%8)))
		seen[gpu.AtomicAdd(&got.tickets, 1)] = true
	})
	if want := (totals{320, -639, 639, 1<<40 - 1, 640, 0xffffff00, 640}); got != want || slices.Contains(seen, false) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRelaxedAccesses(t *testing.T) {
	narrow, wide := []int32{1, 2}, []int{3}
	gpu.StoreRelaxed(&narrow[0], -5)
	gpu.StoreRelaxed(&wide[0], -1<<40)
	if a, b, c := gpu.LoadRelaxed(&narrow[0]), gpu.LoadRelaxed(&narrow[1]), gpu.LoadRelaxed(&wide[0]); a != -5 || b != 2 || c != -1<<40 {
		t.Errorf("got %d, %d and %d", a, b, c)
	}
	if old := gpu.AddRelaxed(&narrow[0], 7); old != -5 || narrow[0] != 2 {
		t.Errorf("adding 7 to -5 gave %d, and left %d", old, narrow[0])
	}
}

func TestView(t *testing.T) {
	words := []uint32{0x01010101, 0x02020202, 0x03030303}
	bytes := gpu.View[byte](words[:2])
	if !slices.Equal(bytes, []byte{1, 1, 1, 1, 2, 2, 2, 2}) || cap(bytes) != 8 {
		t.Errorf("bytes = %v, with capacity %d", bytes, cap(bytes))
	}
	if halves := gpu.View[uint16](bytes[2:7]); !slices.Equal(halves, []uint16{0x101, 0x202}) {
		t.Errorf("halves = %#x", halves)
	}
	if clear(bytes[4:]); words[1] != 0 {
		t.Error("the view is a copy")
	}
	if gpu.View[uint32]([]byte(nil)) != nil || gpu.View[uint32](bytes[1:1]) == nil {
		t.Error("a view is nil exactly when its slice is")
	}
}
