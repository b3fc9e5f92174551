package tiles

import (
	"math"
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/abi/intrinsic"
	"github.com/gokiln/kiln/ir"
)

const (
	// pastTensor is a coordinate beyond the edge of every tensor, at which a walk stays.
	pastTensor = abi.TensorSide + ir.MaxTileSide
	// pieceBytes is the most that one warp hands the copy engine at a time: a band of one panel.
	pieceBytes = warpSide * panelBytes
)

// A route leads the copy engine to a matrix, as [abi.TensorMap] explains.
type route struct {
	usable *ir.Value // the map that the driver made suits the matrix
	turned *ir.Value
	at     [4]*ir.Value // u32s: the coordinates of the first element
}

func (e *expander) mapField(number, offset int) *ir.Value {
	return e.target(intrinsic.MapField, ir.I64, e.arrays[0], e.u32(number), e.u32(offset))
}

func (e *expander) isTurned(number int) *ir.Value {
	if e.plan.Maps[number].TurnedBox == [2]int{} {
		return e.Bool(false)
	}
	return e.Ne(e.mapField(number, abi.MapTurned), e.i64(0))
}

// route finds a matrix in a map's tensor. The tile walks along an axis, or stays where it is if that is -1.
func (e *expander) route(number int, t *tile, m matrix, axis int) route {
	e.signal(intrinsic.MapMatrix, e.arrays[0], e.u32(number), m.size[0], m.size[1], m.stride[0], m.stride[1])
	r, elem := route{turned: e.isTurned(number)}, t.Elem.Size()
	asStored := func(pair [2]*ir.Value) [2]*ir.Value {
		return [2]*ir.Value{e.Select(r.turned, pair[1], pair[0]), e.Select(r.turned, pair[0], pair[1])}
	}
	needed := [2]*ir.Value{e.i64(t.Rows), e.i64(t.Cols)}
	if axis >= 0 {
		needed[axis] = e.i64(math.MaxInt64)
	}
	size, stride, needed := asStored(m.size), asStored(m.stride), asStored(needed)
	rowStride, spare := e.mapField(number, abi.MapStride), e.mapField(number, abi.MapSpare)
	first := e.Add(e.address(m.mem), m.start)
	r.usable = e.And(e.And(e.Eq(stride[0], rowStride), e.Eq(stride[1], e.i64(1))), e.Eq(e.modulo(first, chunkBytes), e.i64(0)))

	// The tensor may cover less than the matrix, if the tile cannot tell.
	var at [2]*ir.Value
	for i := range at {
		all, side := e.Op(ir.OpMax, size[i], e.i64(0)), e.i64(abi.TensorSide)
		covered := e.Op(ir.OpMin, all, side)
		if i == 1 {
			covered, side = e.Sub(covered, e.modulo(e.Sub(covered, spare), chunkBytes/elem)), e.Add(side, spare)
		}
		r.usable = e.And(r.usable, e.Or(e.Eq(covered, all), e.Le(needed[i], covered)))
		at[i] = e.Sub(side, covered)
	}
	rest := e.Sub(e.Sub(first, e.mapField(number, abi.MapOrigin)), e.times(e.Add(e.Mul(at[0], rowStride), at[1]), elem))
	chunks := e.over(e.Convert(ir.U64, rest), chunkBytes)
	for i, x := range []*ir.Value{at[1], at[0], e.modulo(chunks, abi.TensorSide), e.over(chunks, abi.TensorSide)} {
		r.at[i] = e.Convert(ir.U32, x)
	}
	return r
}

// store leaves a store to the copy engine if the plan says so. The engine's writes and the threads'
// keep their order only across a fence and the store's barrier.
func (e *expander) store(v *ir.Value) {
	if e.plan != nil && len(e.plan.stores) > 0 && slices.Contains(e.plan.afterWrite, v) {
		e.signal(intrinsic.TensorFence, e.arrays[0])
	}
	if x := e.view(v.Args[0]); e.plan == nil || !slices.Contains(e.plan.stores, v) {
		e.write(x.tile, matrixOf(v, x))
	} else {
		e.writeThroughEngine(v)
	}
}

// writeThroughEngine stores a tile in pieces. A warp puts each in a buffer of its own, hands that to the copy
// engine, and goes on without waiting for memory.
func (e *expander) writeThroughEngine(v *ir.Value) {
	p, x := e.plan, e.view(v.Args[0])
	if p.staging == nil {
		p.staging = e.array(ir.U32, e.threads/warpLanes*p.buffers*pieceBytes)
	}
	e.Barrier()
	number, m, s := p.Rings+slices.Index(p.stores, v), matrixOf(v, x), e.locate(x.tile)
	r, w := e.route(number, x.tile, m, -1), e.window(x.tile, m)
	piece := &storage{TileShape: ir.TileShape{Elem: x.Elem, Rows: warpSide, Cols: panelCols(x.TileShape)}, mem: p.staging, swizzled: true, bytes: pieceBytes}
	warp := e.uniformly(e.over(e.thread, warpLanes))
	n := 0
	for band := range len(s.offsets[0]) / 2 {
		for col := 0; col < x.Cols; col += piece.Cols {
			// The engine must have read what the buffer held: at first, any piece of an earlier group.
			if n == 0 || n >= p.buffers {
				e.signal(intrinsic.TensorWait, p.staging, e.u32(min(n, p.buffers-1)))
			}
			buffer := e.Add(e.times(warp, p.buffers), e.u32(n%p.buffers))
			e.putPiece(x.tile, s, band, col, piece, buffer)
			e.signal(intrinsic.WarpPublish, p.staging)
			row := e.Add(e.times(warp, warpSide), e.u32(band*e.bandRows()))
			e.If(r.usable, func() {
				e.signal(intrinsic.TensorStore, p.staging, e.u32(number), e.times(buffer, pieceBytes), e.Add(r.at[0], e.u32(col)), e.Add(r.at[1], row), r.at[2], r.at[3])
			}, func() { e.copyPiece(w, row, col, piece, buffer) })
			n++
		}
	}
}

// putPiece puts the thread's elements of one band, from a column on, in a buffer.
func (e *expander) putPiece(t *tile, s *spread, band, col int, piece *storage, buffer *ir.Value) {
	for lower := range 2 {
		for c := 0; c < piece.Cols; c += 8 {
			pair := t.slots[s.index(slot{at: [2]int{2*band + lower, (col + c) / 4}}):][:2]
			at := [2]place{{e.modulo(s.bases[0][0], warpSide), 8 * lower}, {s.bases[1][0], c}}
			x := e.Vector(e.getAll(pair)...)
			if t.Elem.Bits() == 16 {
				x = e.Bitcast(ir.U32, x)
			}
			e.put(e.find(piece, buffer, at), x)
		}
	}
}

// copyPiece has the warp itself store a piece, to any window. Neighbouring lanes take neighbouring elements.
func (e *expander) copyPiece(w window, row *ir.Value, col int, piece *storage, buffer *ir.Value) {
	across := min(piece.Cols, warpLanes)
	lane := e.modulo(e.thread, warpLanes)
	e.rolled(piece.Rows, warpLanes/across, func(down *ir.Value) {
		for right := 0; right < piece.Cols; right += across {
			from := [2]place{{base: e.Add(down, e.over(lane, across))}, {e.modulo(lane, across), right}}
			to := [2]place{{base: e.Add(row, from[0].base)}, {from[1].base, col + right}}
			x := e.read(piece.Elem.Unsigned(), e.find(piece, buffer, from))
			e.If(e.inside(w, to), func() { e.put(e.element(w, to, false), x) }, nil)
		}
	})
}
