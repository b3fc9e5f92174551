package algo

import (
	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

const (
	pieceLength = 8 // neighbours that a thread reads at once
	rowThreads  = 256
	dotSide     = 16
)

// matVec sets the column y to a times the column x. Memory is its limit, so it needs no tiles.
func matVec[T Real](j *job, y, a, x Matrix[T]) {
	ly, la, lx := y.layout(), a.layout(), x.layout()
	switch {
	case j.form == chunked:
		j.note(launchDotEach(j.q, gpu.XY{X: a.Rows, Y: y.count()}, y.Data, a.Data, x.Data, ly, la, lx))
	case a.dense(pieceLength) && x.T().dense(pieceLength) && a.Cols >= rowThreads*pieceLength/4:
		inPieces := func(l layout) layout {
			return layout{rows: l.rows, cols: a.Cols / pieceLength, rowStride: l.rowStride / pieceLength, colStride: 1, batchStride: l.batchStride / pieceLength}
		}
		pieces := func(b *kiln.Buffer[T]) *kiln.Buffer[[pieceLength]T] {
			return view[[pieceLength]T](j, b.Slice(0, b.Len()/pieceLength*pieceLength))
		}
		if as, xs := pieces(a.Data), pieces(x.Data); j.ok() {
			j.note(launchDotDense(j.q, kiln.Groups(ceilDiv(a.Rows, 2), y.count()), y.Data, as, xs, ly, inPieces(la), inPieces(lx)))
		}
	default:
		j.note(launchDotStrided(j.q, kiln.Groups(ceilDiv(a.Rows, dotSide), y.count()), y.Data, a.Data, x.Data, ly, la, lx))
	}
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

// dotDense gives a group two rows, which share their reads of x, and counts a and x in pieces.
//
//kiln:kernel group=256 T=float32,gpu.Float16,gpu.BFloat16
func dotDense[T Real](t gpu.Thread, y []T, a, x [][pieceLength]T, ly, la, lx layout) {
	batch, row := t.Group().Y, 2*t.Group().X
	upper, lower := a[la.at(batch, row, 0):][:la.cols], a[la.at(batch, min(row+1, la.rows-1), 0):][:la.cols]
	x = x[batch*lx.batchStride:][:la.cols]
	var sums [2]float32
	add := func(k int) {
		sums[0] += dotPieces(upper[k], x[k])
		sums[1] += dotPieces(lower[k], x[k])
	}
	k := t.Local().X
	for ; k+rowThreads < len(x); k += 2 * rowThreads { // more reads are then under way at once
		add(k)
		add(k + rowThreads)
	}
	if k < len(x) {
		add(k)
	}
	partials := gpu.Shared[[2][rowThreads]float32](t)
	for i := range sums {
		if sum := gpu.SubgroupSum(t, sums[i]); t.Lane() == 0 {
			partials[i][t.Subgroup()] = sum
		}
	}
	t.Barrier()
	if i := t.Local().X; i < len(sums) && row+i < la.rows {
		var sum float32
		for _, part := range partials[i][:t.Subgroups()] {
			sum += part
		}
		y[ly.at(batch, row+i, 0)] = gpu.Convert[T](sum)
	}
}

func dotPieces[T Real](a, x [pieceLength]T) (sum float32) {
	for i := range pieceLength {
		sum += gpu.Convert[float32](a[i]) * gpu.Convert[float32](x[i])
	}
	return sum
}
