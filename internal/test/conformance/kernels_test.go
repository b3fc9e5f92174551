package conformance

import (
	"math/bits"

	"github.com/gokiln/kiln/gpu"
)

//kiln:kernel
func add(i int, by int32, x []int32) { x[i] += by }

func step(x uint32) uint32 { return x*1664525 + 1013904223 }

//kiln:kernel
func chain(i int, src, dst []uint32) { dst[i] = step(src[len(src)-1-i]) }

// churn keeps a queue busy.
//
//kiln:kernel
func churn(i int, rounds int, x []uint32) {
	v := x[i]
	for range rounds {
		v = step(v ^ v>>7)
	}
	x[i] = v
}

//kiln:kernel
func mark(i int, x []byte) { x[i] += byte(i%251) + 1 }

//kiln:kernel
func mark2(at, size gpu.XY, x []int32) { x[at.Y*size.X+at.X] += int32(at.Y*size.X+at.X) + 1 }

//kiln:kernel
func mark3(at, size gpu.XYZ, x []int32) {
	i := (at.Z*size.Y+at.Y)*size.X + at.X
	x[i] += int32(i) + 1
}

//kiln:kernel group=4x2
func countGroups(t gpu.Thread, counts []int32) {
	g, n := t.Group(), t.Groups()
	gpu.AtomicAdd(&counts[(g.Z*n.Y+g.Y)*n.X+g.X], 1)
}

//kiln:kernel
func sum(i int, total *int32, x []int32) { gpu.AtomicAdd(total, x[i]) }

// The tests of faults find these lines by their comments.

//kiln:kernel
func poke(_ int, at int, x []int32) {
	x[at] = 7 // fault: index
}

//kiln:kernel
func misbehave(_ int, kind, n int, p *int64, x []int32) {
	switch kind {
	case 0:
		x[0] = int32(10 / n) // fault: divide
	case 1:
		x[0] = 1 << n // fault: shift
	case 2:
		x[0] = int32(*p) // fault: nil
	case 3:
		panic("on purpose") // fault: panic
	case 4:
		x[0] = int32(len(x[n:])) // fault: slice
	case 5:
		q, _ := bits.Div64(0, 1, uint64(n)) // fault: library
		x[0] = int32(q)
	}
}

//kiln:kernel group=64
func beforeBarrier(t gpu.Thread, x []int32) {
	v := x[t.Local().X] // fault: barrier
	t.Barrier()
	x[0] = v
}

//kiln:kernel
func peek(i, at int, src, dst []int32) {
	dst[i] = src[at] // fault: peek
}

// roomy is more shared memory than some devices have.
const roomy = 40 << 10

//kiln:kernel group=64
func reverse(t gpu.Thread, x []int32) {
	const spread = roomy / 4 / 64
	cells, i := gpu.Shared[[roomy / 4]int32](t), t.Local().X
	cells[i*spread] = x[i]
	t.Barrier()
	x[i] = cells[(63-i)*spread]
}
