package tiles

import (
	"github.com/gokiln/kiln/internal/abi/intrinsic"
	"github.com/gokiln/kiln/ir"
)

const (
	chunkBytes = 16 // what one thread copies at once

	// A swizzled tile is cut into panels of up to 128 bytes across, and repeats its pattern every 8 rows.
	panelBytes = 128
	swizzle    = 8
	// SwizzleAlign is what a swizzled array must be aligned to. Its size is a multiple too.
	SwizzleAlign = 1024
)

var chunkType = ir.U32.Vector(4)

// A storage is a tile in shared memory, by rows. To spread reads over the banks, it has a chunk of
// padding after every few rows or, for wgmma, the chunks of each row change places.
type storage struct {
	ir.TileShape
	mem      *ir.Memory
	swizzled bool
	turned   bool       // it holds the tile's transpose
	padEvery int        // rows, or 0
	bytes    int        // in one stage
	stages   int        // a walk fills the others while one is in use
	stage    *ir.Memory // a variable: the stage in use
}

func (l *layout) arrange(t *tile) *storage {
	s := &storage{TileShape: t.TileShape, turned: t.turned, bytes: t.Rows * t.Cols * t.Elem.Size()}
	if s.turned {
		s.Rows, s.Cols = t.Cols, t.Rows
	}
	l.unit.arrange(s, t)
	return s
}

// pad puts a chunk of padding after every few rows, if they are at least that long.
func (s *storage) pad(every int) {
	if s.Cols*s.Elem.Size() >= chunkBytes {
		s.padEvery = every
		s.bytes += s.Rows / every * chunkBytes
	}
}

// panelCols returns the columns in one panel of a swizzled tile.
func panelCols(s ir.TileShape) int { return min(s.Cols, panelBytes/s.Elem.Size()) }

func (e *expander) newStorage(t *tile, stages int) *storage {
	s := e.arrange(t)
	s.mem, s.stages = e.array(t.Elem.Unsigned(), stages*s.bytes), stages
	if stages > 1 {
		s.stage = e.Var(e.u32(0))
	}
	return s
}

// stages chooses how many tiles of each walk are in shared memory at once.
func (e *expander) stages() int {
	const most, enough = 4, 3
	if e.layout.Shared == 0 {
		return 1
	}
	fixed, each := 0, 1
	for _, t := range e.tiles {
		if t.staged() && len(t.walks) > 0 {
			each += e.arrange(t).bytes
		} else if t.staged() {
			fixed += e.arrange(t).bytes
		}
	}
	// Room for a second group is worth more than a further stage.
	if n := (e.layout.Shared/2 - fixed) / each; n >= enough {
		return min(n, most)
	}
	return min(max((e.layout.Shared-fixed)/each, 2), most)
}

func (e *expander) current(s *storage) *ir.Value {
	if s.stage == nil {
		return e.u32(0)
	}
	return e.Get(s.stage)
}

// find returns where an element of a stage is.
func (e *expander) find(s *storage, stage *ir.Value, at [2]place) position {
	at = swapped(at, s.turned)
	size, row, col := s.Elem.Size(), at[0], at[1]
	chunk := chunkBytes / size
	index := e.times(stage, s.bytes/size)
	if s.swizzled {
		cols := panelCols(s.TileShape)
		r, c := e.whole(place{row.base, row.offset % swizzle}), e.whole(place{col.base, col.offset % cols})
		moved := e.Op(ir.OpXor, e.modulo(c, cols), e.times(e.over(e.modulo(r, swizzle), panelBytes/size/cols), chunk))
		within := e.Add(e.times(e.Add(e.times(e.over(c, cols), s.Rows), r), cols), moved)
		return position{s.mem, e.Add(index, within), size, (col.offset/cols*s.Rows + row.offset/swizzle*swizzle) * cols * size}
	}
	within, offset := e.Add(e.times(row.base, s.Cols), col.base), row.offset*s.Cols+col.offset
	if s.padEvery > 0 {
		within = e.Add(within, e.times(e.over(row.base, s.padEvery), chunk))
		offset += row.offset / s.padEvery * chunk
	}
	return position{s.mem, e.Add(index, within), size, offset * size}
}

// sharedBarrier is a barrier for the tiles' own memory.
func (e *expander) sharedBarrier() { e.Emit(ir.Value{Op: ir.OpBarrier, Flags: ir.SharedOnly}) }

// publish is the barrier between writing a storage and reading it.
func (e *expander) publish(s *storage) {
	if s.swizzled {
		e.signal(intrinsic.GroupPublish, s.mem)
	}
	e.sharedBarrier()
}

// share makes sure that t's elements are in its storage.
func (e *expander) share(t *tile) {
	if t.staged() {
		return
	}
	if t.store == nil {
		t.store = e.newStorage(t, 1)
	}
	e.sharedBarrier()
	s := e.locate(t)
	for i, x := range s.slots() {
		e.put(e.find(t.store, e.u32(0), s.place(x)), e.Get(t.slots[i]))
	}
	e.publish(t.store)
}

func (e *expander) clear(t *tile) {
	for _, m := range t.slots {
		e.Set(m, e.Kernel.Const(t.Elem, 0))
	}
	if t.staged() {
		e.sharedBarrier()
		for _, at := range e.chunks(t) {
			e.put(e.find(t.store, e.u32(0), at), e.Kernel.Const(chunkType, 0))
		}
		e.publish(t.store)
	}
}

// chunks returns where the chunks of a staged tile start that this thread copies.
func (e *expander) chunks(t *tile) (starts [][2]place) {
	chunk := chunkBytes / t.Elem.Size()
	first := e.chunkAt(t, e.u32(0))
	for n := 0; n < t.Rows*t.Cols; n += e.threads * chunk {
		starts = append(starts, [2]place{{first[0].base, n / t.Cols}, {first[1].base, n % t.Cols}})
	}
	return starts
}

// chunkAt returns where this thread's chunk starts, of those that follow element n.
func (e *expander) chunkAt(t *tile, n *ir.Value) [2]place {
	n = e.Add(n, e.modulo(e.times(e.thread, chunkBytes/t.Elem.Size()), t.Rows*t.Cols))
	row := e.over(n, t.Cols)
	if across := t.Cols * t.Elem.Size() / chunkBytes; e.opaque && across < 8 && min(t.Rows, e.threads/across) >= 8 {
		// Eight threads store at once. Short padded rows share no bank if they are that far apart.
		turned := e.Or(e.times(row, across), e.over(e.modulo(row, 8), 8/across))
		row = e.Or(e.And(row, e.u32(ir.MaxTileSide-8)), e.modulo(turned, 8))
	}
	return [2]place{{base: row}, {base: e.modulo(n, t.Cols)}}
}
