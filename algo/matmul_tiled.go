package algo

import (
	"math"

	"github.com/gokiln/kiln"
)

// tiledProduct multiplies with the tiling, and in as many parts, as the model of the device finds fastest.
// C is S or T.
func tiledProduct[S productSum, C productResult, T tileFactor](j *job, tilingsFor func(device productModel, turned bool) []tiling[S, T], c Matrix[C], a, b Matrix[T]) {
	device := modelOf(infoOf(j.q), sizeOf[T]())
	if movedBytes(device, c.T(), b.T(), a.T()) < movedBytes(device, c, a, b) {
		c, a, b = c.T(), b.T(), a.T()
	}
	tilings := tilingsFor(device, b.readByColumns(device))
	schedule := plannerOf(device, tilings).schedule(shapeOf(device, c, a, b))
	if schedule.copies && j.form != chunked {
		a, b = packed(j, device, a, b)
	}
	for _, x := range schedule.blocks {
		part, left, right := c.from(x.row, x.col), a.from(x.row, 0), b.from(0, x.col)
		part.Rows, part.Cols = x.rows, x.cols
		if x.transposed {
			part, left, right = part.T(), right.T(), left.T()
		}
		multiplyInParts(j, tilings[x.tiling], x.width, x.parts, part, left, right)
	}
}

func plannerOf[S productSum, T tileFactor](device productModel, tilings []tiling[S, T]) *productPlanner {
	p := &productPlanner{productModel: device}
	for i, t := range tilings {
		p.sizes[i] = t.tileSize
	}
	return p
}

func shapeOf[C any, T tileFactor](device productModel, c Matrix[C], a, b Matrix[T]) productShape {
	turned := b.readByColumns(device)
	return productShape{
		batch: c.count(), rows: c.Rows, cols: c.Cols, depth: a.Cols, elemSize: sizeOf[T](),
		gathered:  [2]bool{!a.readsFast(device), !b.turnedIf(turned).readsFast(device)},
		byColumns: [2]bool{a.layout().byColumns(), turned || b.layout().byColumns()},
		scattered: c.layout().byColumns(),
	}
}

// from returns what lies below and to the right of an element, in each matrix of the batch.
func (m Matrix[T]) from(row, col int) Matrix[T] {
	if first := m.layout().at(0, row, col); first > 0 && !m.empty() && m.Data != nil {
		m.Data = m.Data.Slice(first, m.Data.Len())
	}
	m.Rows, m.Cols = m.Rows-row, m.Cols-col
	return m
}

// readByColumns reports whether the kernels take m, as their right factor, along the depth. Matrix units want that of bytes.
func (m Matrix[T]) readByColumns(device productModel) bool {
	return sizeOf[T]() == 1 || sizeOf[T]() == 2 && device.turns && m.layout().byColumns()
}

// multiplyInParts gives each group width columns, and cuts the depth into at most so many parts.
func multiplyInParts[S productSum, C productResult, T tileFactor](j *job, t tiling[S, T], width, parts int, c Matrix[C], a, b Matrix[T]) {
	if !j.ok() {
		return
	}
	all := max(ceilDiv(min(a.Cols, b.Rows), t.step/sizeOf[T]()), 1)
	steps := min(ceilDiv(all, parts), math.MaxInt32)
	p := productPlan{c.layout(), a.layout(), b.layout(), int32(steps), int32(width)}
	parts = ceilDiv(all, steps)
	grid := kiln.Groups(ceilDiv(c.Rows, t.rows)*ceilDiv(c.Cols, width), c.count(), parts)
	if parts == 1 {
		sums, wide := any(c.Data).(*kiln.Buffer[S])
		var rounded *kiln.Buffer[T]
		if !wide {
			rounded = any(c.Data).(*kiln.Buffer[T])
		}
		j.note(t.launch(j.q, grid, rounded, sums, a.Data, b.Data, p))
		return
	}
	// The parts' sums lie the same way as c.
	turned := c.layout().byColumns()
	stored := c.turnedIf(turned)
	runs := ceilDiv(stored.Cols, partRun)
	each := c.count() * stored.Rows * runs
	partials := temp[[partRun]S](j, parts*each)
	p.c = layout{c.Rows, runs * partRun, runs * partRun, 1, stored.Rows * runs * partRun}
	if turned {
		p.c = layout{c.Rows, c.Cols, 1, p.c.rowStride, p.c.batchStride}
	}
	if sums := view[S](j, partials); j.ok() {
		j.note(t.launch(j.q, grid, nil, sums, a.Data, b.Data, p))
	}
	if j.ok() {
		j.note(launchAddParts(j.q, each, c.Data, partials, stored.layout(), each))
	}
}

// movedBytes returns how much a product has to copy or to scatter, because it is not stored as the kernels like.
// The product of the transposes may have less.
func movedBytes[C any, T tileFactor](device productModel, c Matrix[C], a, b Matrix[T]) (bytes int) {
	if b.readByColumns(device) {
		b = b.T()
	}
	for _, m := range []Matrix[T]{a, b} {
		if !m.readsFast(device) {
			bytes += m.count() * m.Rows * m.Cols * sizeOf[T]()
		}
	}
	const scattering = 4 // how much slower it is than a copy
	if c.ColStride > c.RowStride {
		bytes += scattering * c.count() * c.Rows * c.Cols * sizeOf[C]()
	}
	return bytes
}

// pieceBytes is what the rows of a matrix must start at multiples of, for a walk to be fast.
const pieceBytes = 16

// readsFast reports whether the device's walks read m at full speed.
func (m Matrix[T]) readsFast(device productModel) bool {
	piece := pieceBytes / sizeOf[T]()
	if !device.copyEngine {
		return m.empty() || m.dense(piece)
	}
	if sizeOf[T]() == 2 && m.ColStride != 1 {
		m = m.T()
	}
	return m.empty() || m.ColStride == 1 && m.RowStride > 0 && m.RowStride%piece == 0 && m.layout().batchStride%piece == 0
}
