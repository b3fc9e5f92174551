package algo

import "github.com/gokiln/kiln"

// tiledProduct multiplies with the tiling, and in as many parts, as the model of the device finds fastest.
// C is S or T.
func tiledProduct[S productSum, C productResult, T tileFactor](j *job, tilingsFor func(device productModel, turned bool) []tiling[S, T], c Matrix[C], a, b Matrix[T]) {
	device := modelOf(infoOf(j.q), sizeOf[T]())
	if movedBytes(device, c.T(), b.T(), a.T()) < movedBytes(device, c, a, b) {
		c, a, b = c.T(), b.T(), a.T()
	}
	turned := b.readByColumns(device)
	tilings := tilingsFor(device, turned)
	sizes := sizesOf(tilings)
	shape := productShape{c.count(), c.Rows, c.Cols, a.Cols * sizeOf[T]()}
	blocks := device.divide(shape, sizes)
	if j.form != chunked && device.copyPays(shape, sizes[blocks[0].tiling]) {
		a = packed(j, device, a)
		if turned {
			b = packed(j, device, b.T()).T()
		} else {
			b = packed(j, device, b)
		}
	}
	for _, x := range blocks {
		if j.ok() {
			part := c.from(x.row, x.col)
			part.Rows, part.Cols = x.rows, x.cols
			multiplyInParts(j, tilings[x.tiling], x.parts, part, a.from(x.row, 0), b.from(0, x.col))
		}
	}
}

func sizesOf[S productSum, T tileFactor](tilings []tiling[S, T]) (sizes []tileSize) {
	for _, t := range tilings {
		sizes = append(sizes, t.tileSize)
	}
	return sizes
}

// from returns what lies below and to the right of an element, in each matrix of the batch.
func (m Matrix[T]) from(row, col int) Matrix[T] {
	if first := m.layout().at(0, row, col); first > 0 && !m.empty() {
		m.Data = m.Data.Slice(first, m.Data.Len())
	}
	m.Rows, m.Cols = m.Rows-row, m.Cols-col
	return m
}

// readByColumns reports whether the kernels take m, as their right factor, along the depth. Matrix units want that of bytes.
func (m Matrix[T]) readByColumns(device productModel) bool {
	return sizeOf[T]() == 1 || sizeOf[T]() == 2 && device.turns && m.layout().byColumns()
}

// multiplyInParts cuts the depth into at most so many parts.
func multiplyInParts[S productSum, C productResult, T tileFactor](j *job, t tiling[S, T], parts int, c Matrix[C], a, b Matrix[T]) {
	if !j.ok() {
		return
	}
	depth, step := min(a.Cols, b.Rows), t.step/sizeOf[T]()
	p := productPlan{c.layout(), a.layout(), b.layout(), max(ceilDiv(ceilDiv(depth, step), parts), 1) * step}
	parts = max(ceilDiv(depth, p.span), 1)
	grid := kiln.Groups(ceilDiv(c.Rows, t.rows)*ceilDiv(c.Cols, t.cols), c.count(), parts)
	if parts == 1 {
		sums, wide := any(c.Data).(*kiln.Buffer[S])
		var rounded *kiln.Buffer[T]
		if !wide {
			rounded = any(c.Data).(*kiln.Buffer[T])
		}
		j.note(t.launch(j.q, grid, rounded, sums, a.Data, b.Data, p))
		return
	}
	runs := ceilDiv(c.Cols, partRun)
	each := c.count() * c.Rows * runs
	partials := temp[[partRun]S](j, parts*each)
	p.c = layout{c.Rows, runs * partRun, runs * partRun, 1, c.Rows * runs * partRun}
	if sums := view[S](j, partials); j.ok() {
		j.note(t.launch(j.q, grid, nil, sums, a.Data, b.Data, p))
	}
	if j.ok() {
		j.note(launchAddParts(j.q, each, c.Data, partials, c.layout(), each))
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

// packed returns m, or a copy of it that walks read at full speed.
func packed[T tileFactor](j *job, device productModel, m Matrix[T]) Matrix[T] {
	switch {
	case m.readsFast(device):
		return m
	case device.copyEngine && sizeOf[T]() == 2 && m.RowStride < m.ColStride:
		return copiedAs[uint16](j, m.T()).T()
	case sizeOf[T]() == 1:
		return copiedAs[uint8](j, m)
	case sizeOf[T]() == 2:
		return copiedAs[uint16](j, m)
	case sizeOf[T]() == 4:
		return copiedAs[uint32](j, m)
	}
	return copiedAs[uint64](j, m)
}

// copiedAs is copied for elements that W is as large as.
func copiedAs[W word, T any](j *job, m Matrix[T]) Matrix[T] {
	return viewMatrix[T](j, copied(j, viewMatrix[W](j, m), launchPackRows[W, W]))
}

func viewMatrix[U, T any](j *job, m Matrix[T]) Matrix[U] {
	return Matrix[U]{view[U](j, m.Data), m.Rows, m.Cols, m.RowStride, m.ColStride, m.Batch, m.BatchStride}
}

// copied returns a copy of m with dense rows, and zeros at the end of each up to a whole piece.
func copied[D, T any](j *job, m Matrix[T], launch func(kiln.Queue, kiln.Grid, *kiln.Buffer[[packRun]D], *kiln.Buffer[T], layout, layout) error) Matrix[D] {
	const cacheLine = 128
	roundUp := func(n, bytes int) int {
		unit := max(bytes/sizeOf[D](), packRun)
		return ceilDiv(n, unit) * unit
	}
	cols := roundUp(m.Cols, pieceBytes)
	stride := cols
	if cols*sizeOf[D]() > 4*cacheLine { // a tile's rows then straddle no lines
		stride = roundUp(cols, cacheLine)
	}
	to := layout{m.Rows, cols / packRun, stride / packRun, 1, m.Rows * stride / packRun}
	runs, along, across := temp[[packRun]D](j, m.count()*to.batchStride), to.cols, to.rows
	if m.layout().byColumns() {
		along, across = across, along
	}
	if j.ok() && !m.empty() {
		j.note(launch(j.q, kiln.Groups(ceilDiv(along, packAlong), ceilDiv(across, packAcross), m.count()), runs, m.Data, to, m.layout()))
	}
	return Matrix[D]{view[D](j, runs), m.Rows, cols, stride, 1, m.Batch, m.Rows * stride}
}
