package algo

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// A line is the function x*slope + offset. Composing them is associative, and not commutative.
type line struct{ slope, offset uint32 }

func then(f, g line) line { return line{f.slope * g.slope, f.offset*g.slope + g.offset} }

type composed struct{ reduced, before, total line }

var firstLine = line{3, 5}

func compose(t gpu.Thread, results []composed, lines []line) {
	for first := 0; first < len(lines); first += groupThreads(t) {
		i := first + t.LocalIndex()
		results[i].reduced = GroupReduce(t, lines[i], then)
		results[i].before, results[i].total = GroupScan(t, firstLine, lines[i], then)
	}
}

//kiln:kernel group=7x11
func composeRagged(t gpu.Thread, results []composed, lines []line) { compose(t, results, lines) }

//kiln:kernel group=1024
func composeLargest(t gpu.Thread, results []composed, lines []line) { compose(t, results, lines) }

func checkGroups(r rig) {
	for size, launch := range map[int]func(kiln.Queue, kiln.Grid, *kiln.Buffer[composed], *kiln.Buffer[line]) error{
		77: launchComposeRagged, 1024: launchComposeLargest,
	} {
		lines := tabulate(2*size, func(int) line { return line{r.rand.Uint32() | 1, r.rand.Uint32()} })
		want := make([]composed, len(lines))
		for first := 0; first < len(lines); first += size {
			all := line{slope: 1}
			for i := first; i < first+size; i++ {
				want[i].before, all = then(firstLine, all), then(all, lines[i])
			}
			for i := first; i < first+size; i++ {
				want[i].reduced, want[i].total = all, then(firstLine, all)
			}
		}
		results := alloc[composed](r, len(lines))
		r.must(launch(r.dev, kiln.Groups(1), results, upload(r, lines)))
		same(r, "GroupReduce and GroupScan", results, want)
	}
}

func TestGroupGenerics(t *testing.T) { onEach(t, checkGroups) }

func TestAnySubgroupSize(t *testing.T) {
	usual := formOf
	defer func() { formOf = usual }()
	formOf = func(kiln.DeviceInfo) form { return grouped }
	for _, lanes := range []int{1, 4, 64} {
		t.Run(fmt.Sprint(lanes), func(t *testing.T) {
			t.Setenv("KILN_CPU_LANES", fmt.Sprint(lanes))
			r := rig{t, open(t, "cpu"), grouped, false, rand.New(rand.NewPCG(1, 2)), skewByLength}
			checkGroups(r)
			checkScan[int32](r)
			checkCompact[int32](r, 2*compactTile+9, 2*compactTile, 0.5)
			checkSort(r, awkward[int32](r, 1000))
			checkExtremes(r, anyBits[int32](r, 1000))
			for _, cols := range []int{100, 1000, heldRow + 1} {
				checkSoftmax[float32](r, 4, cols, 1e-5, 1e-30)
			}
		})
	}
}
