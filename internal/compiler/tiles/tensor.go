package tiles

import (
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

// describeMap tells the back end which matrix the driver must make a map for.
func (e *expander) describeMap(number int, m matrix) {
	e.signal(intrinsic.MapMatrix, e.arrays[0], e.u32(number), m.size[0], m.size[1], m.stride[0], m.stride[1])
}

// route finds a matrix in a map's tensor. The tile walks along an axis, or stays where it is if that is -1.
func (e *expander) route(number int, t *tile, m matrix, axis int) route {
	e.describeMap(number, m)
	r, elem := route{turned: e.isTurned(number)}, t.Elem.Size()
	asStored := func(pair [2]*ir.Value) [2]*ir.Value {
		return [2]*ir.Value{e.Select(r.turned, pair[1], pair[0]), e.Select(r.turned, pair[0], pair[1])}
	}
	size, stride := asStored(m.size), asStored(m.stride)
	rowStride, spare := e.mapField(number, abi.MapStride), e.Convert(ir.I32, e.mapField(number, abi.MapSpare))
	first := e.Add(e.address(m.mem), m.start)
	// Any bit that is set here rules the engine out.
	misfit := e.Or(e.Op(ir.OpXor, stride[0], rowStride), e.Op(ir.OpXor, stride[1], e.i64(1)))
	misfit = e.Or(misfit, e.Or(e.modulo(first, chunkBytes), e.over(e.Or(size[0], size[1]), abi.TensorSide)))

	// The tensor may cover fewer columns than the matrix has, if a tile that stays where it is cannot tell.
	rows, cols, side := e.Convert(ir.I32, size[0]), e.Convert(ir.I32, size[1]), e.Int(ir.I32, abi.TensorSide)
	covered := e.Sub(cols, e.modulo(e.Sub(cols, spare), chunkBytes/elem))
	needed := [2]*ir.Value{e.Int(ir.I32, int64(t.Rows)), e.Int(ir.I32, int64(t.Cols))}
	if axis >= 0 {
		needed[axis] = side
	}
	r.usable = e.And(e.Eq(misfit, e.i64(0)), e.Le(e.Op(ir.OpMin, asStored(needed)[1], cols), covered))
	at := [2]*ir.Value{e.Convert(ir.U32, e.Sub(side, rows)), e.Convert(ir.U32, e.Sub(e.Add(side, spare), covered))}
	before := e.Add(e.Mul(e.Convert(ir.I64, at[0]), rowStride), e.Convert(ir.I64, at[1]))
	rest := e.Sub(e.Sub(first, e.mapField(number, abi.MapOrigin)), e.times(before, elem))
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
		e.write(x.tile, matrixOf(v, x), slices.Contains(e.last, v))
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
	if !p.loose || p.readsAlone || slices.Contains(p.afterWrite, v) {
		e.Barrier()
	}
	number, m, s := p.Rings+slices.Index(p.stores, v), matrixOf(v, x), e.locate(x.tile)
	r := e.route(number, x.tile, m, -1)
	piece := &storage{TileShape: ir.TileShape{Elem: x.Elem, Rows: warpSide, Cols: panelCols(x.TileShape)}, mem: p.staging, swizzled: true, bytes: pieceBytes}
	warp := e.uniformly(e.over(e.thread, warpLanes))
	across := x.Cols / piece.Cols
	pieces := across * len(s.offsets[0]) / 2
	corner := func(n *ir.Value) (row, col *ir.Value) {
		return e.Add(e.times(warp, warpSide), e.times(e.over(n, across), e.bandRows())), e.times(e.modulo(n, across), piece.Cols)
	}
	buffer := func(n *ir.Value) *ir.Value { return e.Add(e.times(warp, p.buffers), e.modulo(n, p.buffers)) }
	// Pieces go in batches. If the buffers cannot hold them all, half are filled while the engine reads the others.
	batch := pieces
	if pieces > p.buffers {
		batch = max(p.buffers/2, 1)
	}
	inBatches := func(send func(first int)) {
		for first := 0; first < pieces; first += batch {
			// The engine must have read what the buffers held: at first, any piece of an earlier store.
			if first == 0 || first >= p.buffers {
				e.signal(intrinsic.TensorWait, p.staging, e.u32(min(first, p.buffers-batch)))
			}
			for n := first; n < first+batch; n++ {
				e.putPiece(x.tile, s, n/across, n%across*piece.Cols, piece, buffer(e.u32(n)))
			}
			e.signal(intrinsic.WarpPublish, p.staging)
			send(first)
		}
	}
	byEngine := func(first int) {
		for n := first; n < first+batch; n++ {
			row, col := corner(e.u32(n))
			e.signal(intrinsic.TensorStore, p.staging, e.u32(number), e.times(buffer(e.u32(n)), pieceBytes), e.Add(r.at[0], col), e.Add(r.at[1], row), r.at[2], r.at[3])
		}
	}
	byWarp := func(first int) {
		e.rolled(batch, 1, func(i *ir.Value) {
			n := e.Add(i, e.u32(first))
			row, col := corner(n)
			w := e.window(x.tile, m)
			e.If(e.inside(w, [2]place{{base: row}, {base: col}}), func() {
				inRowsOf := func(lanes int) func() {
					return func() { e.copyPiece(w, [2]*ir.Value{row, col}, piece, buffer(n), lanes) }
				}
				e.If(e.Lt(m.stride[0], m.stride[1]), inRowsOf(warpLanes/warpSide), inRowsOf(min(piece.Cols, warpLanes)))
			}, nil)
		})
	}
	// One branch keeps the usual code together in the instruction cache.
	e.If(r.usable, func() { inBatches(byEngine) }, func() { inBatches(byWarp) })
}

// putPiece puts the thread's elements of one band, from a column on, in a buffer.
func (e *expander) putPiece(t *tile, s *spread, band, col int, piece *storage, buffer *ir.Value) {
	if t.Elem.Bits() == 16 { // each lane gives the address of one row of 8
		for c := 0; c < piece.Cols; c += warpSide {
			at := e.find(piece, buffer, [2]place{{base: e.modulo(e.thread, warpSide)}, {e.over(e.And(e.thread, e.u32(warpSide)), 2), c}})
			e.signal(intrinsic.WarpStore, at.mem, append([]*ir.Value{e.byteOf(at)}, e.packed(t, band, col+c)...)...)
		}
		return
	}
	for lower := range 2 {
		for c := 0; c < piece.Cols; c += 8 {
			pair := t.slots[s.index(slot{at: [2]int{2*band + lower, (col + c) / 4}}):][:2]
			at := [2]place{{e.modulo(s.bases[0][0], warpSide), 8 * lower}, {s.bases[1][0], c}}
			e.put(e.find(piece, buffer, at), e.Vector(e.getAll(pair)...))
		}
	}
}

// copyPiece has the warp itself store a piece, to any window. So many lanes lie across a row, and the others below them.
func (e *expander) copyPiece(w window, corner [2]*ir.Value, piece *storage, buffer *ir.Value, across int) {
	lane := e.modulo(e.thread, warpLanes)
	step := warpLanes / across
	// The loads of a few rows come before their stores, so that they overlap. The pattern of their places then repeats.
	together := max(swizzle, step)
	first := [2]*ir.Value{e.over(lane, across), e.modulo(lane, across)}
	top, left := e.Add(corner[0], first[0]), e.Add(corner[1], first[1])
	// Each address is a sum from the one before, since a product of 64 bits takes several instructions.
	row := e.Var(e.element(w, [2]place{{base: top}, {base: left}}, false).index)
	downBytes, rightBytes := e.times(w.stride[0], step*piece.Elem.Size()), e.times(w.stride[1], across*piece.Elem.Size())
	e.rolled(piece.Rows, together, func(done *ir.Value) {
		var stores []func()
		for down := 0; down < together; down += step {
			at := e.Get(row)
			e.Set(row, e.Add(at, downBytes))
			for right := 0; right < piece.Cols; right += across {
				from := e.find(piece, buffer, [2]place{{first[0], down}, {first[1], right}})
				from.index = e.Add(from.index, e.times(done, piece.Cols))
				x := e.read(piece.Elem.Unsigned(), from)
				inside, to := e.inside(w, [2]place{{e.Add(top, done), down}, {left, right}}), position{w.mem, at, 1, 0}
				stores = append(stores, func() { e.If(inside, func() { e.put(to, x) }, nil) })
				at = e.Add(at, rightBytes)
			}
		}
		for _, store := range stores {
			store()
		}
	})
}
