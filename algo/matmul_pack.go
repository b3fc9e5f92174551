package algo

import (
	"math"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// packed returns the factors, with a copy in place of each that walks would not read at full speed.
func packed[T tileFactor](j *job, device productModel, a, b Matrix[T]) (_, _ Matrix[T]) {
	factors := [2]Matrix[T]{a, b}
	var sources [2]Matrix[T] // each turned so that its copy's rows are what the kernels read
	var turned [2]bool
	for i, m := range factors {
		turned[i] = i == 1 && m.readByColumns(device) || device.copyEngine && sizeOf[T]() == 2 && m.layout().byColumns()
		if m = m.turnedIf(turned[i]); !m.readsFast(device) {
			sources[i] = m
		}
	}
	var copies [2]Matrix[T]
	switch sizeOf[T]() {
	case 1:
		copies = copiedAs[uint8](j, sources)
	case 2:
		copies = copiedAs[uint16](j, sources)
	case 4:
		copies = copiedAs[uint32](j, sources)
	default:
		copies = copiedAs[uint64](j, sources)
	}
	for i, m := range copies {
		if !m.empty() {
			factors[i] = m.turnedIf(turned[i])
		}
	}
	return factors[0], factors[1]
}

func (m Matrix[T]) turnedIf(turned bool) Matrix[T] {
	if turned {
		return m.T()
	}
	return m
}

// copiedAs is copied for elements that W is as large as.
func copiedAs[W word, T any](j *job, m [2]Matrix[T]) [2]Matrix[T] {
	copies := copied(j, [2]Matrix[W]{viewMatrix[W](j, m[0]), viewMatrix[W](j, m[1])}, launchPackRows[W, W])
	return [2]Matrix[T]{viewMatrix[T](j, copies[0]), viewMatrix[T](j, copies[1])}
}

func viewMatrix[U, T any](j *job, m Matrix[T]) Matrix[U] {
	var data *kiln.Buffer[U]
	if m.Data != nil {
		data = view[U](j, m.Data)
	}
	return Matrix[U]{data, m.Rows, m.Cols, m.RowStride, m.ColStride, m.Batch, m.BatchStride}
}

type packLauncher[D, T any] func(q kiln.Queue, grid kiln.Grid, dst *kiln.Buffer[[packRun]D], a, b *kiln.Buffer[T], first, second packing) error

// copied returns, from one launch, copies of two matrices with dense rows, and zeros at the end of each up to a whole piece.
func copied[D, T any](j *job, sources [2]Matrix[T], launch packLauncher[D, T]) (copies [2]Matrix[D]) {
	roundUp := func(n, bytes int) int {
		unit := max(bytes/sizeOf[D](), packRun)
		return ceilDiv(n, unit) * unit
	}
	var plans [2]packing
	runs, groups := 0, 0
	for i, m := range sources {
		cols := roundUp(m.Cols, pieceBytes)
		stride := cols
		if cols*sizeOf[D]() > 4*cacheLine { // a tile's rows then straddle no lines
			stride = roundUp(cols, cacheLine)
		}
		copies[i] = Matrix[D]{nil, m.Rows, cols, stride, 1, m.Batch, m.Rows * stride}
		along, across := stride/packRun, m.Rows
		if m.layout().byColumns() {
			along, across = across, along
		}
		along, across = ceilDiv(along, packAlong), ceilDiv(across, packAcross*packDepth)
		plans[i] = packing{m.layout(), runs, uint32(stride / packRun), uint32(m.count() * along * across), uint32(along), uint32(across)}
		runs += roundUp(m.count()*m.Rows*stride, cacheLine) / packRun
		groups += m.count() * along * across
	}
	if max(groups, copies[0].RowStride/packRun, copies[1].RowStride/packRun) > math.MaxInt32 {
		j.fail("the factors are too large to copy")
	}
	all := temp[[packRun]D](j, runs)
	if all == nil {
		return copies
	}
	j.note(launch(j.q, kiln.Groups(groups), all, sources[0].Data, sources[1].Data, plans[0], plans[1]))
	copies[0].Data, copies[1].Data = view[D](j, all), view[D](j, all.Slice(plans[1].start, runs))
	return copies
}

const (
	cacheLine = 128
	packRun   = 8 // the neighbours in a row that a thread writes with one store
	// A group's threads lie along the way that the source is stored, and across it. Each takes a few runs, one behind the other.
	packAlong, packAcross, packDepth = 32, 8, 2
)

// A packing describes the copy of one batch of matrices. Its start and its rows count runs.
type packing struct {
	from                        layout
	start                       int
	runs, groups, along, across uint32 // the last two are the groups for one matrix
}

// packRows copies two batches of matrices to ones with dense rows.
//
//kiln:kernel group=32x8 D=uint8 T=uint8
//kiln:kernel group=32x8 D=uint16 T=uint16
//kiln:kernel group=32x8 D=uint32 T=uint32
//kiln:kernel group=32x8 D=uint64 T=uint64
//kiln:kernel group=32x8 D=gpu.Float16 T=gpu.Float8E4M3,gpu.Float8E5M2
func packRows[D word | gpu.Float16, T word | Float8](t gpu.Thread, dst [][packRun]D, a, b []T, first, second packing) {
	if n, before := uint32(t.Group().X), first.groups; n < before {
		pack(t, n, dst, a, first)
	} else {
		pack(t, n-before, dst, b, second)
	}
}

// pack tests each index itself, so that no load waits for a check.
func pack[D word | gpu.Float16, T word | Float8](t gpu.Thread, n uint32, dst [][packRun]D, src []T, p packing) {
	wide, high := max(p.along, 1), max(p.across, 1)
	// To prove that every index fits 32 bits would take a thread longer than to copy. So the compiler is not shown their ranges.
	hidden := func(x uint32) uint { return uint(gpu.SubgroupShuffle(t, x, 0)) }
	batch, run, row := hidden(n/wide/high), hidden(n%wide)*packAlong+uint(t.Local().X), (hidden(n/wide%high)*packAcross+uint(t.Local().Y))*packDepth
	down, right := uint(1), uint(0) // from one of the thread's runs to the next
	if p.from.byColumns() {
		row, run, down, right = run, row, 0, 1
	}
	rows, cols, runs, rowStride, colStride := uint(p.from.rows), uint(p.from.cols), uint(p.runs), uint(p.from.rowStride), uint(p.from.colStride)
	var values [packDepth][packRun]D
	for d := range uint(packDepth) {
		row, col := row+d*down, (run+d*right)*packRun
		at, count := batch*uint(p.from.batchStride)+row*rowStride+col*colStride, uint32(min(cols-col, packRun))
		if row >= rows || col >= cols {
			count = 0
		}
		for i := range uint32(packRun) {
			if i < count && at < uint(len(src)) {
				values[d][i] = gpu.Convert[D](src[at])
			}
			at += colStride
		}
	}
	for d := range uint(packDepth) {
		row, run := row+d*down, run+d*right
		if to := uint(p.start) + (batch*rows+row)*runs + run; row < rows && run < runs && to < uint(len(dst)) {
			dst[to] = values[d]
		}
	}
}
