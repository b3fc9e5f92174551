package algo

import (
	"math"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

const (
	pieceLength = 8 // neighbours that a thread reads at once
	rowThreads  = 256
	shortRows   = 16 // for one group, if they have under longRow elements
	longRow     = 4096
	dotSide     = 16
)

// matVec sets the column y to a times the column x. Memory is its limit, so it needs no tiles.
func matVec[T Real](j *job, y, a, x Matrix[T]) {
	ly, la, lx := y.layout(), a.layout(), x.layout()
	switch {
	case j.sweeps(a.Cols) && a.ColStride == 1 && x.RowStride == 1:
		j.note(launchDotSwept(j.q, kiln.Groups(a.Rows, y.count()), y.Data, a.Data, x.Data, ly, la, lx))
	case j.sweeps(a.Rows) && a.RowStride == 1:
		j.note(launchDotDown(j.q, gpu.XY{X: a.Rows, Y: y.count()}, y.Data, a.Data, x.Data, ly, la, lx))
	case j.form == chunked:
		j.note(launchDotEach(j.q, gpu.XY{X: a.Rows, Y: y.count()}, y.Data, a.Data, x.Data, ly, la, lx))
	case a.dense(pieceLength) && x.T().dense(pieceLength) && x.gapless() && y.gapless() && max(a.Rows, a.Data.Len()/pieceLength) <= math.MaxUint32:
		pieces := func(b *kiln.Buffer[T], n int) *kiln.Buffer[[pieceLength]T] {
			return view[[pieceLength]T](j, b.Slice(0, n/pieceLength*pieceLength))
		}
		s := denseShape{uint32(a.Rows), uint32(a.Cols / pieceLength), uint32(la.rowStride / pieceLength), uint32(la.batchStride / pieceLength)}
		launch, rows := launchDotLong[T], 2
		if a.Cols < longRow {
			launch, rows = launchDotShort[T], shortRows
		}
		if as, xs := pieces(a.Data, a.Data.Len()), pieces(x.Data, x.count()*x.Rows); j.ok() {
			j.note(launch(j.q, kiln.Groups(ceilDiv(a.Rows, rows), y.count()), y.Data, as, xs, s))
		}
	default:
		j.note(launchDotStrided(j.q, kiln.Groups(ceilDiv(a.Rows, dotSide), y.count()), y.Data, a.Data, x.Data, ly, la, lx))
	}
	y.noteFilled(j)
}

// noteFilled follows a launch that stores each element of m once, and lets a graph fuse what comes next into that.
func (m Matrix[T]) noteFilled(j *job) {
	if j.ok() && m.Rows*m.Cols*m.count() == m.Data.Len() {
		kiln.Filled(j.q, m.Data)
	}
}

// gapless reports whether all of a batch of columns lies in one run.
func (m Matrix[T]) gapless() bool {
	return (m.Rows == 1 || m.RowStride == 1) && (m.count() == 1 || m.BatchStride == m.Rows)
}

// partialDot sums every step'th product along a row.
func partialDot[T Real](a, x []T, la, lx layout, batch, row, first, step int) (sum float32) {
	for k := first; k < la.cols; k += step {
		sum += gpu.Convert[float32](a[la.at(batch, row, k)]) * gpu.Convert[float32](x[lx.at(batch, k, 0)])
	}
	return sum
}

// dotEach is for the CPU.
//
//kiln:kernel T=float32,gpu.Float16,gpu.BFloat16
func dotEach[T Real](p gpu.XY, y, a, x []T, ly, la, lx layout) {
	y[ly.at(p.Y, p.X, 0)] = gpu.Convert[T](partialDot(a, x, la, lx, p.Y, p.X, 0, 1))
}

// dotStrided gives a group a few rows. Neighbouring threads go whichever way has the shorter stride.
//
//kiln:kernel group=16x16 T=float32,gpu.Float16,gpu.BFloat16
func dotStrided[T Real](t gpu.Thread, y, a, x []T, ly, la, lx layout) {
	partials := gpu.Shared[[dotSide][dotSide + 1]float32](t)
	part, line := t.Local().X, t.Local().Y
	if la.rowStride < la.colStride {
		part, line = line, part
	}
	batch, row := t.Group().Y, t.Group().X*dotSide+line
	if row < la.rows {
		partials[line][part] = partialDot(a, x, la, lx, batch, row, part, dotSide)
	}
	t.Barrier()
	if part == 0 && row < la.rows {
		var sum float32
		for i := range dotSide {
			sum += partials[line][i]
		}
		y[ly.at(batch, row, 0)] = gpu.Convert[T](sum)
	}
}

// A denseShape describes a matrix in pieces. It is short, so that on Vulkan all of a launch's
// arguments fit in push constants: a copy of them would add a tenth to the time.
type denseShape struct{ rows, cols, rowStride, batchStride uint32 }

// dotPair sums every step'th piece of two rows, which share their reads of x. That holds one
// vector, or one for each matrix.
func dotPair[T Real](a, x [][pieceLength]T, s denseShape, batch, row, first, step int) (sums [2]float32) {
	cols := int(s.cols)
	at := func(row int) [][pieceLength]T {
		return a[batch*int(s.batchStride)+min(row, int(s.rows)-1)*int(s.rowStride):][:cols]
	}
	upper, lower := at(row), at(row+1)
	x = x[min(batch*cols, len(x)-cols):][:cols]
	add := func(k int) {
		sums[0] += dotPieces(upper[k], x[k])
		sums[1] += dotPieces(lower[k], x[k])
	}
	k := first
	for ; k+step < len(x); k += 2 * step { // more reads are then under way at once
		add(k)
		add(k + step)
	}
	if k < len(x) {
		add(k)
	}
	return sums
}

// dotLong gives a group two rows.
//
//kiln:kernel group=256 T=float32,gpu.Float16,gpu.BFloat16
func dotLong[T Real](t gpu.Thread, y []T, a, x [][pieceLength]T, s denseShape) {
	batch, row, rows := t.Group().Y, 2*t.Group().X, int(s.rows)
	sums, partials := dotPair(a, x, s, batch, row, t.Local().X, rowThreads), gpu.Shared[[2][rowThreads]float32](t)
	for i := range sums {
		if sum := gpu.SubgroupSum(t, sums[i]); t.Lane() == 0 {
			partials[i][t.Subgroup()] = sum
		}
	}
	t.Barrier()
	if i := t.Local().X; i < len(sums) && row+i < rows {
		var sum float32
		for _, part := range partials[i][:t.Subgroups()] {
			sum += part
		}
		y[batch*rows+row+i] = gpu.Convert[T](sum)
	}
}

// dotShort gives a subgroup two rows at a time.
//
//kiln:kernel group=256 T=float32,gpu.Float16,gpu.BFloat16
func dotShort[T Real](t gpu.Thread, y []T, a, x [][pieceLength]T, s denseShape) {
	batch, first, rows := t.Group().Y, t.Group().X*shortRows, int(s.rows)
	for row := first + 2*t.Subgroup(); row < min(first+shortRows, rows); row += 2 * t.Subgroups() {
		for i, sum := range dotPair(a, x, s, batch, row, t.Lane(), t.Lanes()) {
			if sum = gpu.SubgroupSum(t, sum); t.Lane() == 0 && row+i < rows {
				y[batch*rows+row+i] = gpu.Convert[T](sum)
			}
		}
	}
}

func dotPieces[T Real](a, x [pieceLength]T) (sum float32) {
	for i := range pieceLength {
		sum += gpu.Convert[float32](a[i]) * gpu.Convert[float32](x[i])
	}
	return sum
}
