package tiles

import (
	"math"
	"slices"

	"github.com/gokiln/kiln/internal/abi/intrinsic"
	"github.com/gokiln/kiln/ir"
)

// neighbours is how many threads copy one run of a row: in chunks, a line of the cache.
const neighbours = 8

// piece returns how many bytes one asynchronous copy moves.
func (t *tile) piece() int {
	if t.turned {
		return t.Elem.Size()
	}
	return chunkBytes
}

// copies returns where the pieces start that this thread copies asynchronously. Neighbours take a
// run between them, and then go on along their row, so that most addresses differ by a constant.
func (e *expander) copies(t *tile) (starts [][2]place) {
	chunk := t.piece() / t.Elem.Size()
	across := min(max(neighbours, e.threads/t.Rows), t.Cols/chunk, e.threads)
	row, col := e.modulo(e.over(e.thread, across), t.Rows), e.times(e.modulo(e.thread, across), chunk)
	for down := 0; down < t.Rows; down += e.threads / across {
		for right := 0; right < t.Cols; right += across * chunk {
			starts = append(starts, [2]place{{row, down}, {col, right}})
		}
	}
	return starts
}

// A cursor says where a thread's first chunk of a dense window comes from, and where in a stage it goes.
type cursor struct {
	from, down *ir.Value // i64s: an address, and the bytes to the thread's next row
	to         *ir.Value
}

func (e *expander) cursor(t *tile, w window) cursor {
	all := e.copies(t)
	w.start = e.Add(e.address(w.mem), w.start)
	to, down := e.find(t.store, e.u32(0), all[0]), 0
	if i := slices.IndexFunc(all, func(at [2]place) bool { return at[0].offset > 0 }); i >= 0 {
		down = all[i][0].offset * t.Elem.Size()
	}
	return cursor{e.element(w, all[0], true).index, e.times(w.stride[0], down), e.byteOf(to)}
}

// copyChunks begins to fill a stage, with zeros for each chunk that is not inside.
func (e *expander) copyChunks(t *tile, stage *ir.Value, c cursor, inside func(at [2]place) *ir.Value) {
	to := e.Add(c.to, e.times(stage, t.store.bytes))
	for i, at := range e.copies(t) {
		if i > 0 && at[1].offset == 0 {
			c.from = e.Add(c.from, c.down)
		}
		from := e.Convert(ir.U64, e.Add(c.from, e.i64(at[1].offset*t.Elem.Size())))
		e.signal(intrinsic.Copy, t.store.mem, e.Add(to, e.u32(e.find(t.store, stage, at).offset)), from, inside(at), e.u32(t.piece()))
	}
}

// startCopy begins to fill a stage, asynchronously where the window allows.
func (e *expander) startCopy(t *tile, w window, stage *ir.Value) {
	slowly := func() { e.gather(t, w, stage) }
	if w.mem.Space != ir.Buffer {
		slowly()
		return
	}
	if t.turned {
		slowly = func() { e.copyElements(t, w, stage) }
	}
	e.If(e.dense(w, t.piece()), func() {
		e.copyChunks(t, stage, e.cursor(t, w), func(at [2]place) *ir.Value { return e.inside(w, at) })
	}, slowly)
}

// copyElements begins to fill a turned stage from any window in a buffer.
func (e *expander) copyElements(t *tile, w window, stage *ir.Value) {
	all := t.Rows * t.Cols
	w.start = e.Add(e.address(w.mem), w.start)
	e.rolled(all, min(all, e.threads), func(n *ir.Value) {
		n = e.Add(n, e.modulo(e.thread, all))
		at := [2]place{{base: e.modulo(n, t.Rows)}, {base: e.over(n, t.Rows)}}
		to := e.byteOf(e.find(t.store, stage, at))
		from := e.Convert(ir.U64, e.element(w, at, false).index)
		e.signal(intrinsic.Copy, t.store.mem, to, from, e.inside(w, at), e.u32(t.piece()))
	})
}

// A fastRun is the first tiles of a walk, as far as they are whole and dense, which are copied with no
// tests. Beside a busy matrix unit each instruction takes several cycles, so the tests would take
// longer than the product. The walk's own state is meanwhile that of the run's end.
type fastRun struct {
	left           *ir.Memory // tiles, as a u32
	from, down, to *ir.Memory // the cursor
	step           *ir.Memory // bytes from one tile to the next
}

func (e *expander) newFastRun() *fastRun {
	wide := func() *ir.Memory { return e.Var(e.i64(0)) }
	return &fastRun{left: e.Var(e.u32(0)), from: wide(), down: wide(), to: e.Var(e.u32(0)), step: wide()}
}

func (e *expander) startFastRun(t *tile) {
	s, w, axis, size := t.walk.fastRun, e.ahead(t), t.axis(), t.size()
	if w.mem.Space != ir.Buffer {
		return
	}
	whole := e.And(e.dense(w, t.piece()), e.And(e.Le(e.i64(t.Rows), w.size[0]), e.Le(e.i64(t.Cols), w.size[1])))
	// This also keeps the assembler from working the numbers out again at each step.
	ifWhole := func(x *ir.Value) *ir.Value { return e.Select(whole, x, e.Int(x.Type, 0)) }
	c, count := e.cursor(t, w), ifWhole(e.Op(ir.OpMin, e.over(w.size[axis], size[axis]), e.i64(math.MaxInt32)))
	e.setAll([]*ir.Memory{s.left, s.from, s.down, s.to, s.step},
		[]*ir.Value{e.Convert(ir.U32, count), c.from, ifWhole(c.down), ifWhole(c.to), ifWhole(e.times(w.stride[axis], size[axis]*t.Elem.Size()))})
	e.advanceBy(t, count)
}

// copyNext begins to fill the free stage of each walk. Their fast runs end together.
func (e *expander) copyNext(walks []*tile) {
	fast := e.Bool(true)
	for _, t := range walks {
		fast = e.And(fast, e.Ne(e.Get(t.walk.fastRun.left), e.u32(0)))
	}
	e.If(fast, func() {
		for _, t := range walks {
			s := t.walk.fastRun
			e.copyChunks(t, t.walk.free, cursor{e.Get(s.from), e.Get(s.down), e.Get(s.to)}, func([2]place) *ir.Value { return e.Bool(true) })
			e.Set(s.from, e.Add(e.Get(s.from), e.Get(s.step)))
			e.Set(s.left, e.Sub(e.Get(s.left), e.u32(1)))
		}
	}, func() {
		for _, t := range walks {
			e.advanceBy(t, e.Sub(e.i64(0), e.Convert(ir.I64, e.Get(t.walk.fastRun.left))))
			e.Set(t.walk.fastRun.left, e.u32(0))
			e.startCopy(t, e.ahead(t), t.walk.free)
			e.advance(t)
		}
	})
}
