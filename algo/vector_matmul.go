package algo

import (
	"runtime"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// A CPU's vector code multiplies as BLAS libraries do. Both factors are first copied to panels, in
// the order in which they will be read: a few rows of a, or a few vectors' worth of columns of b.
// A group then keeps the product of two panels in registers. Each thread has one column of it.

const (
	panelRows = 6
	panelStep = 4       // of the depth, in one round of the loop; panels are padded to it
	bandBytes = 1 << 20 // of a's panels, which stay in the cache while those of b pass by

	groupsPerCore = 16 // at least, so that the cores end together
)

// paneling says how the factors have been cut.
type paneling struct {
	depth        int // with padding
	down, across int // panels in one matrix of a, and of b
	band         int // panels of a, a multiple of run
	run          int // panels of a for one group
	aBatch       int // 1 if a has a matrix for each product, and otherwise 0
	bBatch       int
}

// panelProduct is tiledProduct for vector code. Without a wide kernel it uses the narrow one.
func panelProduct[S productSum, C any, T factor](j *job, c Matrix[C], a, b Matrix[T], narrow, wide panelLauncher[S, C]) {
	if c.ColStride > c.RowStride {
		c, a, b = c.T(), b.T(), a.T()
	}
	launch, width := narrow, 16
	if j.lanes == 16 && c.Cols > 32 && wide != nil {
		launch, width = wide, 64
	}
	p := paneling{depth: ceilDiv(a.Cols, panelStep) * panelStep, down: ceilDiv(c.Rows, panelRows), across: ceilDiv(c.Cols, width),
		aBatch: min(a.count()-1, 1), bBatch: min(b.count()-1, 1)}
	bands := ceilDiv(p.down, max(bandBytes/(max(p.depth, 1)*panelRows*sizeOf[S]()), 1))
	p.band = ceilDiv(p.down, bands)
	runs := min(ceilDiv(groupsPerCore*runtime.GOMAXPROCS(0), p.across*bands*c.count()), p.band)
	p.run = ceilDiv(p.band, runs)
	runs = ceilDiv(p.band, p.run)
	p.band = runs * p.run
	bands = ceilDiv(p.down, p.band)
	as, bs := temp[[panelRows]S](j, a.count()*p.down*p.depth), temp[S](j, b.count()*p.across*p.depth*width)
	if j.ok() {
		j.note(launchRowPanels(j.q, gpu.XYZ{X: p.depth, Y: p.down, Z: a.count()}, p, as, a.Data, a.layout()))
	}
	if j.ok() {
		j.note(launchColumnPanels(j.q, gpu.XYZ{X: width, Y: p.depth, Z: p.across * b.count()}, p, width, bs, b.Data, b.layout()))
	}
	if steps := view[[panelStep][panelRows]S](j, as); j.ok() {
		j.note(launch(j.q, kiln.Groups(runs, p.across, bands*c.count()), p, c.Data, steps, bs, c.layout()))
	}
	c.noteFilled(j)
}

type panelLauncher[S productSum, C any] func(q kiln.Queue, grid kiln.Grid, p paneling, c *kiln.Buffer[C],
	as *kiln.Buffer[[panelStep][panelRows]S], bs *kiln.Buffer[S], lc layout) error

// elementOf returns an element of a matrix, or zero past its edges.
func elementOf[S productSum, T factor](data []T, l layout, batch, row, col int) (v S) {
	if row < l.rows && col < l.cols {
		v = gpu.Convert[S](stepped(data, l.at(batch, row, 0), col, l.colStride))
	}
	return v
}

//kiln:kernel S=float32 T=float32,gpu.Float16,gpu.BFloat16
//kiln:kernel S=int32 T=int8
//kiln:kernel S=float64 T=float64
func rowPanels[S productSum, T factor](at gpu.XYZ, p paneling, dst [][panelRows]S, src []T, l layout) {
	var column [panelRows]S
	for i := range panelRows {
		column[i] = elementOf[S](src, l, at.Z, at.Y*panelRows+i, at.X)
	}
	dst[(at.Z*p.down+at.Y)*p.depth+at.X] = column
}

//kiln:kernel S=float32 T=float32,gpu.Float16,gpu.BFloat16
//kiln:kernel S=int32 T=int8
//kiln:kernel S=float64 T=float64
func columnPanels[S productSum, T factor](at gpu.XYZ, p paneling, width int, dst []S, src []T, l layout) {
	dst[(at.Z*p.depth+at.Y)*width+at.X] = elementOf[S](src, l, at.Z/p.across, at.Y, at.Z%p.across*width+at.X)
}

func multiplyPanels[S productSum, C gpu.TileElement](t gpu.Thread, p paneling, c []C, as [][panelStep][panelRows]S, bs []S, lc layout) {
	width, steps, bands := t.GroupSize().X, p.depth/panelStep, ceilDiv(p.down, p.band)
	batch, first, across := t.Group().Z/bands, t.Group().Z%bands*p.band+t.Group().X*p.run, t.Group().Y
	bs = bs[(batch*p.bBatch*p.across+across)*p.depth*width:][:p.depth*width]
	for down := first; down < min(first+p.run, p.down); down++ {
		var sums [panelRows]S
		for step, a := 0, as[(batch*p.aBatch*p.down+down)*steps:][:steps]; step < steps; step++ {
			for k := range panelStep {
				b := bs[(step*panelStep+k)*width+t.Local().X]
				for i := range panelRows {
					sums[i] += a[step][k][i] * b
				}
			}
		}
		top, col := down*panelRows, across*width+t.Local().X
		if lc.colStride == 1 && top+panelRows <= lc.rows && (across+1)*width <= lc.cols {
			for i, sum := range sums {
				c[lc.at(batch, top, 0)+i*lc.rowStride+col] = gpu.Convert[C](sum)
			}
			continue
		}
		for i, sum := range sums {
			switch row := top + i; {
			case row >= lc.rows || col >= lc.cols:
			case lc.colStride == 1:
				c[lc.at(batch, row, 0)+col] = gpu.Convert[C](sum)
			default:
				c[lc.at(batch, row, col)] = gpu.Convert[C](sum)
			}
		}
	}
}

//kiln:kernel group=16 S=float32 C=float32,gpu.Float16,gpu.BFloat16
//kiln:kernel group=16 S=int32 C=int32
//kiln:kernel group=16 S=float64 C=float64
func narrowPanels[S productSum, C gpu.TileElement](t gpu.Thread, p paneling, c []C, as [][panelStep][panelRows]S, bs []S, lc layout) {
	multiplyPanels(t, p, c, as, bs, lc)
}

//kiln:kernel group=64 S=float32 C=float32,gpu.Float16,gpu.BFloat16
//kiln:kernel group=64 S=int32 C=int32
func widePanels[S productSum, C gpu.TileElement](t gpu.Thread, p paneling, c []C, as [][panelStep][panelRows]S, bs []S, lc layout) {
	multiplyPanels(t, p, c, as, bs, lc)
}

// dotSwept multiplies a matrix whose rows are dense by a vector.
//
//kiln:kernel group=32 T=float32,gpu.Float16,gpu.BFloat16
func dotSwept[T Real](t gpu.Thread, y, a, x []T, ly, la, lx layout) {
	row, batch := t.Group().X, t.Group().Y
	a, x = a[la.at(batch, row, 0):][:la.cols], x[lx.at(batch, 0, 0):][:la.cols]
	sum := sweptSum(t, len(a), func(i int) float32 { return gpu.Convert[float32](a[i]) * gpu.Convert[float32](x[i]) })
	if t.Local().X == 0 {
		y[ly.at(batch, row, 0)] = gpu.Convert[T](sum)
	}
}

// dotDown is dotEach for a matrix whose columns are dense, so that the compiler sees that lanes are neighbours.
//
//kiln:kernel T=float32,gpu.Float16,gpu.BFloat16
func dotDown[T Real](p gpu.XY, y, a, x []T, ly, la, lx layout) {
	la.rowStride = 1
	dotEach(p, y, a, x, ly, la, lx)
}
