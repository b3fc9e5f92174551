package algo

import "github.com/gokiln/kiln/gpu"

// A layout is a [Matrix] without its buffer.
type layout struct{ rows, cols, rowStride, colStride, batchStride int }

// partOf returns what lies below and to the right of an element, in one matrix of a batch.
func partOf[T any](data []T, l layout, batch, row, col int) gpu.Matrix[T] {
	return gpu.Matrix[T]{Data: after(data, l.at(batch, row, col)), Rows: l.rows - row, Cols: l.cols - col, RowStride: l.rowStride, ColStride: l.colStride}
}

type (
	factor        interface{ Real | int8 | float64 } // on any device
	tileFactor    interface{ factor | Float8 }
	productSum    interface{ float32 | float64 | int32 }
	productResult interface{ Real | float64 | int32 }
)

// A productPlan is all of a launch but its buffers. Groups go through the tiles of c along X, through
// the batch along Y, and through parts of the depth along Z. Each part has a batch of sums of its own.
type productPlan struct {
	c, a, b layout
	span    int // of the depth, in one part
}

// multiply has the group compute one tile of a*b, in steps of depth. It stores that in sums or,
// for 16-bit factors, rounded in c if there is one. If turned is set, it reads b by columns.
func multiply[S productSum, T tileFactor](t gpu.Thread, c []T, sums []S, a, b []T, p productPlan, rows, cols, depth int, turned bool) {
	batch, first := t.Group().Y, t.Group().Z*p.span
	row, col := corner(t.Group().X, p.c, rows, cols)
	left, right := partOf(a, p.a, batch, row, first), partOf(b, p.b, batch, first, col)
	sum, as := gpu.NewTile[S](t, rows, cols), gpu.Across(t, left, rows, depth)
	if turned {
		bs := gpu.Across(t, right.T(), cols, depth)
		for k := 0; k < p.span; k += depth {
			gpu.MulAdd(sum, as.Next(), bs.Next().T())
		}
	} else {
		bs := gpu.Down(t, right, depth, cols)
		for k := 0; k < p.span; k += depth {
			gpu.MulAdd(sum, as.Next(), bs.Next())
		}
	}
	if rounds := sizeOf[T]() == 2 && len(c) > 0; rounds {
		result := gpu.NewTile[T](t, rows, cols)
		gpu.Assign(result, sum)
		result.Store(partOf(c, p.c, batch, row, col))
	} else {
		sum.Store(partOf(sums, p.c, t.Group().Z*t.Groups().Y+batch, row, col))
	}
}

// corner returns where the nth tile of c starts. They go down bands of a few tiles, so that the
// groups that run at one time find each other's reads in the cache.
func corner(n int, c layout, rows, cols int) (row, col int) {
	const band = 16
	down, across := uint32(uint(c.rows-1)/uint(rows))+1, uint32(uint(c.cols-1)/uint(cols))+1
	inBand := max(min(band, down)*across, 1) // the compiler cannot tell that no divisor is zero
	first, within := uint32(n)/inBand*band, uint32(n)%inBand
	height := max(min(band, down-first), 1)
	return int(first+within%height) * rows, int(within/height) * cols
}

// The sides of tiles, and the bytes of each factor's row that one step takes.
const (
	thinSide, smallSide, mediumSide, largeSide = 32, 64, 128, 256
	shortStep, longStep, longestStep           = 64, 128, 256
)

//kiln:kernel group=256 S=float32 T=float32,gpu.Float16,gpu.BFloat16,gpu.Float8E4M3,gpu.Float8E5M2
//kiln:kernel group=256 S=int32 T=int8
func multiplyLarge[S productSum, T tileFactor](t gpu.Thread, c []T, sums []S, a, b []T, p productPlan) {
	multiply(t, c, sums, a, b, p, mediumSide, largeSide, longStep/sizeOf[T](), sizeOf[T]() == 1)
}

//kiln:kernel group=128 S=float32 T=float32,gpu.Float16,gpu.BFloat16
//kiln:kernel group=128 S=int32 T=int8
func multiplyMedium[S productSum, T tileFactor](t gpu.Thread, c []T, sums []S, a, b []T, p productPlan) {
	multiply(t, c, sums, a, b, p, mediumSide, mediumSide, shortStep/sizeOf[T](), sizeOf[T]() == 1)
}

//kiln:kernel group=128 S=float32 T=float32,gpu.Float16,gpu.BFloat16,gpu.Float8E4M3,gpu.Float8E5M2
//kiln:kernel group=128 S=int32 T=int8
//kiln:kernel group=128 S=float64 T=float64
func multiplySmall[S productSum, T tileFactor](t gpu.Thread, c []T, sums []S, a, b []T, p productPlan) {
	multiply(t, c, sums, a, b, p, smallSide, smallSide, longStep/sizeOf[T](), sizeOf[T]() == 1)
}

//kiln:kernel group=128 T=float32,gpu.Float16,gpu.BFloat16
func multiplyFlat[T Real](t gpu.Thread, c []T, sums []float32, a, b []T, p productPlan) {
	multiply(t, c, sums, a, b, p, smallSide, mediumSide, longStep/sizeOf[T](), false)
}

// On Hopper each of these three has a processor to itself, and fills its shared memory with stages.

//kiln:kernel group=256 T=gpu.Float16,gpu.BFloat16
func multiplySquare[T Half](t gpu.Thread, c []T, sums []float32, a, b []T, p productPlan) {
	multiply(t, c, sums, a, b, p, mediumSide, mediumSide, longStep/sizeOf[T](), false)
}

//kiln:kernel group=128 T=gpu.Float16,gpu.BFloat16
func multiplyWide[T Half](t gpu.Thread, c []T, sums []float32, a, b []T, p productPlan) {
	multiply(t, c, sums, a, b, p, smallSide, largeSide, longStep/sizeOf[T](), false)
}

//kiln:kernel group=128 T=gpu.Float16,gpu.BFloat16
func multiplyDeep[T Half](t gpu.Thread, c []T, sums []float32, a, b []T, p productPlan) {
	multiply(t, c, sums, a, b, p, smallSide, mediumSide, longestStep/sizeOf[T](), false)
}

// Walks that read only one tile ahead want long steps, and have a kernel for each way that b is stored.

//kiln:kernel group=128 T=gpu.Float16,gpu.BFloat16
func multiplyLong[T Half](t gpu.Thread, c []T, sums []float32, a, b []T, p productPlan) {
	multiply(t, c, sums, a, b, p, mediumSide, mediumSide, longStep/sizeOf[T](), false)
}

//kiln:kernel group=128 T=gpu.Float16,gpu.BFloat16
func multiplyLongTurned[T Half](t gpu.Thread, c []T, sums []float32, a, b []T, p productPlan) {
	multiply(t, c, sums, a, b, p, mediumSide, mediumSide, longStep/sizeOf[T](), true)
}

//kiln:kernel group=128 T=gpu.Float16,gpu.BFloat16
func multiplySmallTurned[T Half](t gpu.Thread, c []T, sums []float32, a, b []T, p productPlan) {
	multiply(t, c, sums, a, b, p, smallSide, smallSide, longStep/sizeOf[T](), true)
}

//kiln:kernel group=128 T=gpu.Float16,gpu.BFloat16
func multiplyThin[T Half](t gpu.Thread, c []T, sums []float32, a, b []T, p productPlan) {
	multiply(t, c, sums, a, b, p, thinSide, smallSide, longestStep/sizeOf[T](), false)
}

//kiln:kernel group=128 T=gpu.Float16,gpu.BFloat16
func multiplyThinTurned[T Half](t gpu.Thread, c []T, sums []float32, a, b []T, p productPlan) {
	multiply(t, c, sums, a, b, p, thinSide, smallSide, longestStep/sizeOf[T](), true)
}

// partRun is the neighbours that one index of addParts takes.
const partRun = 4

// addParts adds up, in order, the sums that the parts of the depth gave. Those have dense rows.
//
//kiln:kernel S=float32 C=float32,gpu.Float16,gpu.BFloat16
//kiln:kernel S=int32 C=int32
//kiln:kernel S=float64 C=float64
func addParts[S productSum, C productResult](i int, c []C, sums [][partRun]S, lc layout, each int) {
	total := sums[i]
	for at := i + each; at < len(sums); at += each {
		for n, x := range sums[at] {
			total[n] += x
		}
	}
	runs := ceilDiv(lc.cols, partRun)
	line, col := i/runs, i%runs*partRun
	first := lc.at(line/lc.rows, line%lc.rows, col)
	for n, x := range total {
		if col+n < lc.cols {
			c[first+n*lc.colStride] = gpu.Convert[C](x)
		}
	}
}

// packRun is the neighbours in a row that one thread of packRows writes, with one store.
const packRun = 8

// The shape of packRows's groups.
const packAlong, packAcross = 32, 8

// packRows copies a matrix to one with dense rows, whose layout counts runs. X goes the way that the source is stored.
// Past the end of a row it reads the last element again, so that no load waits for a test.
//
//kiln:kernel group=32x8 D=uint8 T=uint8
//kiln:kernel group=32x8 D=uint16 T=uint16
//kiln:kernel group=32x8 D=uint32 T=uint32
//kiln:kernel group=32x8 D=uint64 T=uint64
//kiln:kernel group=32x8 D=gpu.Float16 T=gpu.Float8E4M3,gpu.Float8E5M2
func packRows[D word | gpu.Float16, T word | Float8](t gpu.Thread, dst [][packRun]D, src []T, to, from layout) {
	batch, row, run := t.Group().Z, t.Group().Y*packAcross+t.Local().Y, t.Group().X*packAlong+t.Local().X
	if from.byColumns() {
		row, run = run, row
	}
	if row >= to.rows || run >= to.cols {
		return
	}
	var values [packRun]D
	for i := range values {
		col := run*packRun + i
		x := gpu.Convert[D](src[from.at(batch, row, min(col, from.cols-1))])
		if col < from.cols {
			values[i] = x
		}
	}
	dst[to.at(batch, row, run)] = values
}

func (l layout) byColumns() bool { return l.rowStride < l.colStride }

func (l layout) at(batch, row, col int) int {
	return batch*l.batchStride + row*l.rowStride + col*l.colStride
}
