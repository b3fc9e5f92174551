package algo

import (
	"runtime"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// A CPU's vector code multiplies as BLAS libraries do. Both factors are first copied to panels, in
// the order in which they will be read: a few rows of a, or a few vectors' worth of columns of b.
// A group then keeps a tile of the product in registers. Each thread has one column of it.

const (
	panelRows  = 6
	panelStep  = 4  // of the depth, in one round of the loop; b's panels are padded to it
	blockDepth = 16 // that is copied at a time

	narrowWidth, wideWidth = 16, 32 // columns in a tile
	wideStack              = 2      // panels of a in a wide tile, where a narrow one has one

	bandBytes     = 512 << 10 // of a's panels, which stay in the cache while those of b pass by
	groupsPerCore = 16        // at least, so that the cores end together
)

// A rowBlock is a piece of a's panel. It keeps the order of a row, so making it takes no shuffles.
type rowBlock[S productSum] = [panelRows][blockDepth / panelStep][panelStep]S

// paneling says how the factors have been cut.
type paneling struct {
	depth        int // with padding
	blocks       int // in a panel
	down, across int // tiles in one matrix of c
	band         int // tiles down, a multiple of run
	run          int // tiles down for one group
	aBatch       int // 1 if a has a matrix for each product, and otherwise 0
	bBatch       int
}

// panelProduct is tiledProduct for vector code. Without a wide kernel it uses the narrow one.
func panelProduct[S productSum, C any, T factor](j *job, c Matrix[C], a, b Matrix[T], narrow, wide panelLauncher[S, C]) {
	if c.ColStride > c.RowStride {
		c, a, b = c.T(), b.T(), a.T()
	}
	launch, width, stack := narrow, narrowWidth, 1
	if j.lanes == 16 && c.Cols > narrowWidth && c.Rows > panelRows && wide != nil {
		launch, width, stack = wide, wideWidth, wideStack
	}
	p := paneling{depth: ceilDiv(a.Cols, panelStep) * panelStep, blocks: ceilDiv(a.Cols, blockDepth),
		down: ceilDiv(c.Rows, stack*panelRows), across: ceilDiv(c.Cols, width),
		aBatch: min(a.count()-1, 1), bBatch: min(b.count()-1, 1)}
	bands := ceilDiv(p.down, max(bandBytes/(max(p.blocks, 1)*stack*sizeOf[rowBlock[S]]()), 1))
	p.band = ceilDiv(p.down, bands)
	runs := min(ceilDiv(groupsPerCore*runtime.GOMAXPROCS(0), p.across*bands*c.count()), p.band)
	p.run = ceilDiv(p.band, runs)
	runs = ceilDiv(p.band, p.run)
	p.band = runs * p.run
	bands = ceilDiv(p.down, p.band)

	as := temp[S](j, a.count()*p.down*stack*p.blocks*panelRows*blockDepth)
	bs := temp[S](j, b.count()*p.across*p.depth*width)
	j.run(func() error {
		return launchRowPanels(j.q, kiln.Groups(p.down*stack, a.count()), p, as, a.Data, a.layout())
	})
	j.run(func() error {
		grid := kiln.Groups(p.across, p.blocks, b.count())
		return launchColumnPanels(j.q, grid, p, width, bs, b.Data, b.layout())
	})
	if blocks := view[rowBlock[S]](j, as); j.ok() {
		j.note(launch(j.q, kiln.Groups(runs, p.across, bands*c.count()), p, c.Data, blocks, bs, c.layout()))
	}
	c.noteFilled(j)
}

type panelLauncher[S productSum, C any] func(q kiln.Queue, grid kiln.Grid, p paneling, c *kiln.Buffer[C],
	as *kiln.Buffer[rowBlock[S]], bs *kiln.Buffer[S], lc layout) error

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
		copyBlock(t, dst[(first+block)*panelRows*blockDepth:], blockDepth, src, l, batch, panel*panelRows, panelRows, block*blockDepth)
	}
}

// columnPanels has a group make one block of a panel of b.
//
//kiln:kernel group=16 S=float32 T=float32,gpu.Float16,gpu.BFloat16
//kiln:kernel group=16 S=int32 T=int8
//kiln:kernel group=16 S=float64 T=float64
func columnPanels[S productSum, T factor](t gpu.Thread, p paneling, width int, dst []S, src []T, l layout) {
	panel, top, batch := t.Group().X, t.Group().Y*blockDepth, t.Group().Z
	first := ((batch*p.across+panel)*p.depth + top) * width
	for left := 0; left < width; left += narrowWidth {
		copyBlock(t, dst[first+left:], width, src, l, batch, top, min(p.depth-top, blockDepth), panel*width+left)
	}
}

func multiplyPanels[S productSum, C gpu.TileElement](t gpu.Thread, stack int, p paneling, c []C, as []rowBlock[S], bs []S, lc layout) {
	const stepsInBlock = blockDepth / panelStep
	width, bands := t.GroupSize().X, ceilDiv(p.down, p.band)
	batch, first, across := t.Group().Z/bands, t.Group().Z%bands*p.band+t.Group().X*p.run, t.Group().Y
	bs = bs[(batch*p.bBatch*p.across+across)*p.depth*width:][:p.depth*width]
	for down := first; down < min(first+p.run, p.down); down++ {
		var sums [wideStack][panelRows]S
		panels := as[(batch*p.aBatch*p.down+down)*stack*p.blocks:]
		for step := range uint(p.depth) / panelStep {
			for k := range panelStep {
				b := bs[(int(step)*panelStep+k)*width+t.Local().X]
				for panel := range stack {
					block := &panels[panel*p.blocks+int(step/stepsInBlock)]
					for i := range panelRows {
						sums[panel][i] += block[i][step%stepsInBlock][k] * b
					}
				}
			}
		}
		for panel := range stack {
			storeSums(t, c, lc, batch, (down*stack+panel)*panelRows, across*width, sums[panel])
		}
	}
}

// storeSums stores each thread's column of sums, as far as it lies inside c.
func storeSums[S productSum, C gpu.TileElement](t gpu.Thread, c []C, l layout, batch, top, left int, sums [panelRows]S) {
	col := left + t.Local().X
	if l.colStride == 1 && top+panelRows <= l.rows && left+t.GroupSize().X <= l.cols {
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
func narrowPanels[S productSum, C gpu.TileElement](t gpu.Thread, p paneling, c []C, as []rowBlock[S], bs []S, lc layout) {
	multiplyPanels(t, 1, p, c, as, bs, lc)
}

//kiln:kernel group=32 S=float32 C=float32,gpu.Float16,gpu.BFloat16
//kiln:kernel group=32 S=int32 C=int32
func widePanels[S productSum, C gpu.TileElement](t gpu.Thread, p paneling, c []C, as []rowBlock[S], bs []S, lc layout) {
	multiplyPanels(t, wideStack, p, c, as, bs, lc)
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
