package algo

import (
	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

const (
	pieceLength = 8 // neighbours that a thread reads at once
	rowThreads  = 128
	dotSide     = 16
)

// matVec sets the column y to a times the column x. Memory is its limit, so it needs no tiles.
func matVec[T Real](j *job, y, a, x Matrix[T]) {
	ly, la, lx := y.layout(), a.layout(), x.layout()
	switch {
	case j.form == chunked:
		j.note(launchDotEach(j.q, gpu.XY{X: a.Rows, Y: y.count()}, y.Data, a.Data, x.Data, ly, la, lx))
	case a.dense(pieceLength) && x.T().dense(pieceLength) && a.Cols >= rowThreads*pieceLength/2:
		inPieces := func(l layout) layout {
			return layout{cols: a.Cols / pieceLength, rowStride: l.rowStride / pieceLength, colStride: 1, batchStride: l.batchStride / pieceLength}
		}
		pieces := func(b *kiln.Buffer[T]) *kiln.Buffer[[pieceLength]T] {
			return view[[pieceLength]T](j, b.Slice(0, b.Len()/pieceLength*pieceLength))
		}
		if as, xs := pieces(a.Data), pieces(x.Data); j.ok() {
			j.note(launchDotDense(j.q, kiln.Groups(a.Rows, y.count()), y.Data, as, xs, ly, inPieces(la), inPieces(lx)))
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

// dotEach is for the CPU, and so embeds as little as it can.
//
//kiln:kernel T=float32,gpu.Float16,gpu.BFloat16 cudaonly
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

// dotDense gives a group one row, and counts a and x in pieces.
//
//kiln:kernel group=128 T=float32,gpu.Float16,gpu.BFloat16
func dotDense[T Real](t gpu.Thread, y []T, a, x [][pieceLength]T, ly, la, lx layout) {
	batch, row := t.Group().Y, t.Group().X
	a, x = a[la.at(batch, row, 0):][:la.cols], x[batch*lx.batchStride:][:la.cols]
	var sum float32
	for k := t.Local().X; k < len(a); k += rowThreads {
		for i := range pieceLength {
			sum += gpu.Convert[float32](a[k][i]) * gpu.Convert[float32](x[k][i])
		}
	}
	sums := gpu.Shared[[rowThreads]float32](t)
	if sum = gpu.SubgroupSum(t, sum); t.Lane() == 0 {
		sums[t.Subgroup()] = sum
	}
	t.Barrier()
	if t.Local().X == 0 {
		for _, other := range sums[1:t.Subgroups()] {
			sum += other
		}
		y[ly.at(batch, row, 0)] = gpu.Convert[T](sum)
	}
}
