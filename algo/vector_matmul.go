package algo

import (
	"runtime"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// A CPU's vector code multiplies as BLAS libraries do. Both factors are first copied to panels, in
// the order in which they will be read: a few rows of a, or a few vectors' worth of columns of b.
// A group then keeps a tile of the product in registers. Each thread has one column of it.
//
// A band of b's panels stays in the cache while all of a passes by, since a tile reads a slowly enough
// for memory to keep up. A group multiplies that band by a run of a's panels, which stays there too.

const (
	narrowRows, narrowWidth = 6, 16 // of a tile
	wideRows, wideWidth     = 12, 32

	// A panel of a is blocks of this many columns. They keep the order of a row, so making them takes no shuffles.
	blockDepth = 16
	panelStep  = 8 // of the depth, in one round of the loop; b's panels are padded to it

	bandBytes, runBytes = 512 << 10, 256 << 10

	groupsPerCore = 16 // for each but the first, so that they end together
)

// paneling says how the factors have been cut.
type paneling struct {
	rows, width  int // of a tile
	depth        int // with padding
	blocks       int // in a panel
	down, across int // tiles in one matrix of c
	run, band    int // tiles down and across for one group
	aBatch       int // 1 if a has a matrix for each product, and otherwise 0
	bBatch       int
}

// panelProduct takes the launchers of narrowPanels and, unless S is too large for its registers, of widePanels.
func panelProduct[S productSum, C any, T factor](j *job, c Matrix[C], a, b Matrix[T], narrow, wide panelLauncher[S, C]) {
	if c.ColStride > c.RowStride {
		c, a, b = c.T(), b.T(), a.T()
	}
	launch, p := narrow, paneling{rows: narrowRows, width: narrowWidth}
	if j.lanes == 16 && c.Rows > narrowRows && c.Cols > narrowWidth && wide != nil {
		launch, p = wide, paneling{rows: wideRows, width: wideWidth}
	}
	p.depth, p.blocks = ceilDiv(a.Cols, panelStep)*panelStep, ceilDiv(a.Cols, blockDepth)
	p.down, p.across = ceilDiv(c.Rows, p.rows), ceilDiv(c.Cols, p.width)
	p.aBatch, p.bBatch = min(a.count()-1, 1), min(b.count()-1, 1)
	p.shareOut(sizeOf[S](), c.count())

	as := temp[S](j, a.count()*p.down*p.blocks*p.rows*blockDepth)
	bs := temp[S](j, b.count()*p.across*p.depth*p.width)
	j.run(func() error {
		return launchRowPanels(j.q, kiln.Groups(p.down, a.count()), p, as, a.Data, a.layout())
	})
	j.run(func() error {
		return launchColumnPanels(j.q, kiln.Groups(p.across, p.blocks, b.count()), p, bs, b.Data, b.layout())
	})
	j.run(func() error {
		return launch(j.q, kiln.Groups(ceilDiv(p.down, p.run), ceilDiv(p.across, p.band), c.count()), p, c.Data, as, bs, c.layout())
	})
	c.noteFilled(j)
}

// shareOut chooses the run and the band, for sums of so many bytes. They change no sum's order.
func (p *paneling) shareOut(size, batch int) {
	groups := ceilDiv(groupsPerCore*(runtime.GOMAXPROCS(0)-1)+1, batch)
	runs := max(ceilDiv(p.down*p.rows*p.depth*size, runBytes), 1)
	bands := min(max(ceilDiv(p.across*p.width*p.depth*size, bandBytes), ceilDiv(groups, min(runs, p.down))), p.across)
	p.run, p.band = ceilDiv(p.down, max(runs, ceilDiv(groups, bands))), ceilDiv(p.across, bands)
}

type panelLauncher[S productSum, C any] func(q kiln.Queue, grid kiln.Grid, p paneling, c *kiln.Buffer[C], as, bs *kiln.Buffer[S], lc layout) error

// copyBlock copies rows of a matrix, of a column for each thread, to rows of dst that are width apart.
// Past the matrix's edges it writes zeros.
func copyBlock[S productSum, T factor](t gpu.Thread, dst []S, width int, src []T, l layout, batch, top, rows, left int) {
	me := t.Local().X
	if l.colStride == 1 && top+rows <= l.rows && left+t.GroupSize().X <= l.cols {
		for i := range rows {
			dst[i*width+me] = gpu.Convert[S](src[l.at(batch, top+i, 0)+left+me])
		}
		return
	}
	for i := range rows {
		var v S
		if top+i < l.rows && left+me < l.cols {
			v = gpu.Convert[S](stepped(src, l.at(batch, top+i, 0), left+me, l.colStride))
		}
		dst[i*width+me] = v
	}
}

// rowPanels has a group make one panel of a.
//
//kiln:kernel group=16 S=float32 T=float32,gpu.Float16,gpu.BFloat16
//kiln:kernel group=16 S=int32 T=int8
//kiln:kernel group=16 S=float64 T=float64
func rowPanels[S productSum, T factor](t gpu.Thread, p paneling, dst []S, src []T, l layout) {
	panel, batch := t.Group().X, t.Group().Y
	first := (batch*t.Groups().X + panel) * p.blocks
	for block := range p.blocks {
		for row := 0; row < p.rows; row += narrowRows {
			copyBlock(t, dst[((first+block)*p.rows+row)*blockDepth:], blockDepth, src, l, batch, panel*p.rows+row, narrowRows, block*blockDepth)
		}
	}
}

// columnPanels has a group make one block of a panel of b.
//
//kiln:kernel group=16 S=float32 T=float32,gpu.Float16,gpu.BFloat16
//kiln:kernel group=16 S=int32 T=int8
//kiln:kernel group=16 S=float64 T=float64
func columnPanels[S productSum, T factor](t gpu.Thread, p paneling, dst []S, src []T, l layout) {
	panel, top, batch := t.Group().X, t.Group().Y*blockDepth, t.Group().Z
	first := ((batch*p.across+panel)*p.depth + top) * p.width
	for left := 0; left < p.width; left += narrowWidth {
		copyBlock(t, dst[first+left:], p.width, src, l, batch, top, min(p.depth-top, blockDepth), panel*p.width+left)
	}
}

// multiplyPanels computes the tiles of a run and a band. Rows is p.rows as a constant.
func multiplyPanels[S productSum, C gpu.TileElement](t gpu.Thread, rows int, p paneling, c []C, as, bs []S, lc layout) {
	const stepsInBlock = blockDepth / panelStep
	width, top, left, batch := t.GroupSize().X, t.Group().X*p.run, t.Group().Y*p.band, t.Group().Z
	aSize, bSize := p.blocks*rows*blockDepth, p.depth*width
	for across := left; across < min(left+p.band, p.across); across++ {
		b := bs[(batch*p.bBatch*p.across+across)*bSize:][:bSize]
		for down := top; down < min(top+p.run, p.down); down++ {
			a := as[(batch*p.aBatch*p.down+down)*aSize:][:aSize]
			var sums [wideRows / narrowRows][narrowRows]S
			for step := range uint(p.depth) / panelStep {
				first := int(step*panelStep) + int(step/stepsInBlock)*(rows-1)*blockDepth
				for k := range panelStep {
					factor := b[(int(step)*panelStep+k)*width+t.Local().X]
					for i := range rows {
						sums[i/narrowRows][i%narrowRows] += a[first+i*blockDepth+k] * factor
					}
				}
			}
			for i := range rows / narrowRows {
				storeSums(t, c, lc, batch, down*rows+i*narrowRows, across*width, sums[i])
			}
		}
	}
}

// storeSums stores each thread's column of sums, as far as it lies inside c.
func storeSums[S productSum, C gpu.TileElement](t gpu.Thread, c []C, l layout, batch, top, left int, sums [narrowRows]S) {
	col := left + t.Local().X
	if l.colStride == 1 && top+narrowRows <= l.rows && left+t.GroupSize().X <= l.cols {
		for i, sum := range sums {
			c[l.at(batch, top, 0)+i*l.rowStride+col] = gpu.Convert[C](sum)
		}
		return
	}
	for i, sum := range sums {
		switch row := top + i; {
		case row >= l.rows || col >= l.cols:
		case l.colStride == 1:
			c[l.at(batch, row, 0)+col] = gpu.Convert[C](sum)
		default:
			c[l.at(batch, row, col)] = gpu.Convert[C](sum)
		}
	}
}

//kiln:kernel group=16 S=float32 C=float32,gpu.Float16,gpu.BFloat16
//kiln:kernel group=16 S=int32 C=int32
//kiln:kernel group=16 S=float64 C=float64
func narrowPanels[S productSum, C gpu.TileElement](t gpu.Thread, p paneling, c []C, as, bs []S, lc layout) {
	multiplyPanels(t, narrowRows, p, c, as, bs, lc)
}

//kiln:kernel group=32 S=float32 C=float32,gpu.Float16,gpu.BFloat16
//kiln:kernel group=32 S=int32 C=int32
func widePanels[S productSum, C gpu.TileElement](t gpu.Thread, p paneling, c []C, as, bs []S, lc layout) {
	multiplyPanels(t, wideRows, p, c, as, bs, lc)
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
