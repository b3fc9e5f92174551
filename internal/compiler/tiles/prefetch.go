package tiles

import "github.com/gokiln/kiln/ir"

// Without asynchronous copies, a staged tile passes through registers, and a walk reads one tile ahead.

// A prefetch holds, in variables, a tile that is on its way to shared memory.
type prefetch struct {
	chunks []*ir.Memory
	axis   int
	// limits are i32s: how much of the matrix can be read in whole chunks. That along the axis falls at
	// each step, so a step needs no other test. Once it is zero, tiles are gathered.
	limits [2]*ir.Memory
	from   *ir.Memory // an i64: where the thread's first chunk is
}

// maxReach bounds a limit. It is a multiple of every tile's side.
const maxReach = 1 << 30

func (e *expander) newPrefetch(t *tile, axis int) *prefetch {
	p := &prefetch{axis: axis, limits: [2]*ir.Memory{e.Var(e.Int(ir.I32, 0)), e.Var(e.Int(ir.I32, 0))}, from: e.Var(e.i64(0))}
	for range e.chunks(t) {
		p.chunks = append(p.chunks, e.Var(e.Kernel.Const(chunkType, 0)))
	}
	return p
}

// startPrefetch works out the limits, and fetches the first tile.
func (e *expander) startPrefetch(t *tile, p *prefetch, w window) {
	reach := e.Convert(ir.I32, e.Op(ir.OpMax, e.Op(ir.OpMin, w.size[p.axis], e.i64(maxReach)), e.i64(0)))
	if p.axis == 1 { // the last tile is left out if it ends in part of a chunk
		whole := e.Eq(e.modulo(reach, chunkBytes/t.Elem.Size()), e.Int(ir.I32, 0))
		reach = e.Select(whole, reach, e.Sub(reach, e.modulo(reach, t.Cols)))
	}
	e.setAll(p.limits[:], w.limit[:])
	e.Set(p.limits[p.axis], e.Select(e.dense(w, chunkBytes), reach, e.Int(ir.I32, 0)))
	e.Set(p.from, e.element(w, e.chunks(t)[0], true).index)
	e.fetch(t, p, w.matrix)
}

// fetch starts to read the tile at m's corner. Nothing waits for memory until deliver.
// Each variable is set in any case: one that might keep its value would be copied, and the copy would wait.
func (e *expander) fetch(t *tile, p *prefetch, m matrix) {
	if m.mem.Space != ir.Buffer {
		return // it is always out of reach
	}
	// Each address is a sum from the one before, and each test one comparison: a step has few products to hide them behind.
	all, size := e.chunks(t), t.Elem.Size()
	w, from := window{m, t.Elem, [2]*ir.Value(e.getAll(p.limits[:]))}, e.Get(p.from)
	e.Set(p.from, e.Add(from, e.times([2]*ir.Value{m.stride[0], e.i64(1)}[p.axis], t.size()[p.axis]*size)))
	for i, at := range all {
		if i > 0 {
			from = e.Add(from, e.times(m.stride[0], (at[0].offset-all[i-1][0].offset)*size))
		}
		below := e.Select(e.within(w, at, 1), e.Sub(w.limit[0], e.Convert(ir.I32, at[0].base)), e.Int(ir.I32, 0))
		e.readIf(e.Lt(e.Int(ir.I32, int64(at[0].offset)), below), p.chunks[i], position{m.mem, from, 1, at[1].offset * size})
	}
}

func (e *expander) deliver(t *tile, p *prefetch) {
	for i, at := range e.chunks(t) {
		to := e.find(t.store, e.u32(0), at)
		e.put(position{to.mem, e.over(to.index, chunkBytes/to.scale), chunkBytes, to.offset}, e.Get(p.chunks[i]))
	}
}

// missed tests whether the tile was out of fetch's reach, so that deliver wrote zeros.
func (e *expander) missed(p *prefetch) *ir.Value {
	return e.Eq(e.Get(p.limits[p.axis]), e.Int(ir.I32, 0))
}

func (e *expander) loadThroughRegisters(t *tile, w window) {
	p := e.newPrefetch(t, 0)
	e.startPrefetch(t, p, w)
	e.deliver(t, p)
	e.If(e.missed(p), func() { e.gather(t, w, e.u32(0)) }, nil)
}

// arriveThroughRegisters is arrive for walks of one stage. One branch leaves out all that is slow.
func (e *expander) arriveThroughRegisters(stepped []*tile) {
	e.sharedBarrier()
	slow := e.Bool(false)
	for _, t := range stepped {
		e.deliver(t, t.walk.prefetch)
		slow = e.Or(slow, e.missed(t.walk.prefetch))
	}
	e.If(slow, func() {
		for _, t := range stepped {
			e.If(e.missed(t.walk.prefetch), func() { e.gather(t, e.ahead(t), e.u32(0)) }, nil)
		}
	}, nil)
	e.sharedBarrier()
	for _, t := range stepped { // after the barrier, which may wait for loads
		p := t.walk.prefetch
		e.advance(t)
		left := e.Sub(e.Get(p.limits[p.axis]), e.Int(ir.I32, int64(t.size()[p.axis])))
		e.Set(p.limits[p.axis], e.Op(ir.OpMax, left, e.Int(ir.I32, 0)))
		e.fetch(t, p, e.ahead(t).matrix)
	}
}
