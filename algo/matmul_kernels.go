package algo

import "github.com/gokiln/kiln/gpu"

// A layout is a [Matrix] without its buffer.
type layout struct{ rows, cols, rowStride, colStride, batchStride int }

// partOf returns what lies below and to the right of an element, in one matrix of a batch.
func partOf[T any](data []T, l layout, batch, row, col int) gpu.Matrix[T] {
	return gpu.Matrix[T]{Data: after(data, l.at(batch, row, col)), Rows: l.rows - row, Cols: l.cols - col, RowStride: l.rowStride, ColStride: l.colStride}
}

// leftOf returns the first columns of m.
func leftOf[T any](m gpu.Matrix[T], cols int) gpu.Matrix[T] {
	m.Cols = min(m.Cols, cols)
	return m
}

// narrowed returns how many of b's columns a group reads, for so many of c. The copy engine is fastest with whole
// lines of the cache and whole slices of columns, and its description of b holds only for the same remainder of a piece.
func narrowed[T any](b gpu.Matrix[T], width int) int {
	unit := thinSide
	if b.ColStride == 1 {
		unit = max(unit, cacheLine/sizeOf[T]())
	}
	spare := b.Cols - (width+unit-1)&^(unit-1)
	return b.Cols - max(spare, 0)&^(widthStep-1)
}

type (
	factor        interface{ Real | int8 | float64 } // on any device
	tileFactor    interface{ factor | Float8 }
	productSum    interface{ float32 | float64 | int32 }
	productResult interface{ Real | float64 | int32 }
)

// A productPlan is all of a launch but its buffers. Groups go through the tiles of c along X, through
// the batch along Y, and through parts of the depth along Z. Each part has a batch of sums of its own.
// With the buffers it just fills Vulkan's push constants.
type productPlan struct {
	c, a, b layout
	steps   int32 // along the depth, in one part
	width   int32 // the columns of c for one group: those of its tile, or a smaller multiple of widthStep
}

// multiply has the group compute one tile of a*b, in steps of depth. It stores that in sums or,
// for 16-bit factors, rounded in c if there is one. If turned is set, it reads b by columns.
func multiply[S productSum, T tileFactor](t gpu.Thread, c []T, sums []S, a, b []T, p productPlan, rows, cols, depth int, turned bool) {
	batch, first, width := t.Group().Y, t.Group().Z*int(p.steps)*depth, int(p.width)
	row, col := corner(t, p.c, rows, width)
	left, right := partOf(a, p.a, batch, row, first), partOf(b, p.b, batch, first, col)
	right.Cols = narrowed(right, width)
	sum, as := gpu.NewTile[S](t, rows, cols), gpu.Across(t, left, rows, depth)
	if turned {
		bs := gpu.Across(t, right.T(), cols, depth)
		for range p.steps {
			gpu.MulAdd(sum, as.Next(), bs.Next().T())
		}
	} else {
		bs := gpu.Down(t, right, depth, cols)
		for range p.steps {
			gpu.MulAdd(sum, as.Next(), bs.Next())
		}
	}
	if rounds := sizeOf[T]() == 2 && len(c) > 0; rounds {
		result := gpu.NewTile[T](t, rows, cols)
		gpu.Assign(result, sum)
		result.Store(leftOf(partOf(c, p.c, batch, row, col), width))
	} else {
		sum.Store(leftOf(partOf(sums, p.c, t.Group().Z*t.Groups().Y+batch, row, col), width))
	}
}

// corner returns where the group's tile of c starts. Tiles go down bands of a few tiles, so that the
// groups that run at one time find each other's reads in the cache.
func corner(t gpu.Thread, c layout, rows, cols int) (row, col int) {
	const band = 16
	n, down := uint32(t.Group().X), max(uint32(uint(c.rows-1)/uint(rows))+1, 1) // the compiler cannot tell that no divisor is zero
	inBand := max(uint32(t.Groups().X)/down*min(band, down), 1)
	first, within := n/inBand*band, n%inBand
	height := max(min(band, down-first), 1)
	return int(first+within%height) * rows, int(within/height) * cols
}

// The sides of tiles, and the bytes of each factor's row that one step takes.
const (
	thinSide, smallSide, mediumSide, largeSide = 32, 64, 128, 256
	shortStep, longStep, longestStep           = 64, 128, 256
	widthStep                                  = 16 // Hopper's products take time for so many columns at once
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

// These two are for Hopper's smallest results. The second multiplies the transposes, where a has few rows.

//kiln:kernel group=128 T=gpu.Float16,gpu.BFloat16
func multiplySmallDeep[T Half](t gpu.Thread, c []T, sums []float32, a, b []T, p productPlan) {
	multiply(t, c, sums, a, b, p, smallSide, smallSide, longestStep/sizeOf[T](), false)
}

//kiln:kernel group=128 T=gpu.Float16,gpu.BFloat16
func multiplyTall[T Half](t gpu.Thread, c []T, sums []float32, a, b []T, p productPlan) {
	multiply(t, c, sums, a, b, p, smallSide, thinSide, longestStep/sizeOf[T](), true)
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
	const batch = 8 // parts whose loads overlap
	var total [partRun]S
	for first := i; first < len(sums); first += batch * each {
		var parts [batch][partRun]S
		for n := range parts {
			if at := first + n*each; uint(at) < uint(len(sums)) {
				parts[n] = sums[at]
			}
		}
		for _, part := range parts {
			for n, x := range part {
				total[n] += x
			}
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

func (l layout) byColumns() bool { return l.rowStride < l.colStride }

func (l layout) at(batch, row, col int) int {
	return batch*l.batchStride + row*l.rowStride + col*l.colStride
}
