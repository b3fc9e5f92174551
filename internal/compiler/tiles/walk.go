package tiles

import (
	"github.com/gokiln/kiln/internal/abi/intrinsic"
	"github.com/gokiln/kiln/ir"
)

// A walk holds, in variables, the part of a matrix that is yet to be read.
type walk struct {
	state    []*ir.Memory // start, size and stride
	prefetch *prefetch    // the next tile, where there are no asynchronous copies
	free     *ir.Value    // the stage that the last step left
	fastRun  *fastRun     // if there are asynchronous copies
}

func (e *expander) newWalk(t *tile) *walk {
	w := &walk{}
	for range 5 {
		w.state = append(w.state, e.Var(e.i64(0)))
	}
	if t.staged() && t.store.stages == 1 {
		w.prefetch = e.newPrefetch(t, t.axis())
	} else if t.staged() {
		w.fastRun = e.newFastRun()
	}
	return w
}

// ahead returns the window on the next tile to be read.
func (e *expander) ahead(t *tile) window { return e.window(t, e.unread(t)) }

func (e *expander) unread(t *tile) matrix { return matrixIn(t.walks[0].Mem, e.getAll(t.walk.state)) }

// axis returns the one along which the tile walks.
func (t *tile) axis() int { return int(t.walks[0].Args[6].Imm) }

func (e *expander) advance(t *tile) { e.advanceBy(t, e.i64(1)) }

func (e *expander) advanceBy(t *tile, tiles *ir.Value) {
	start, size := e.moved(t, e.unread(t), tiles)
	e.Set(t.walk.state[0], start)
	e.Set(t.walk.state[1+t.axis()], size)
}

// moved returns a matrix's start, and its size along the walk, after so many steps.
func (e *expander) moved(t *tile, m matrix, tiles *ir.Value) (start, size *ir.Value) {
	axis := t.axis()
	n := t.size()[axis]
	return e.Add(m.start, e.Mul(e.times(m.stride[axis], n*t.Elem.Size()), tiles)), e.Sub(m.size[axis], e.times(tiles, n))
}

func (e *expander) startWalk(t *tile, m matrix) {
	if t.ring != nil {
		e.startConsuming(t)
		return
	}
	asynchronous := t.staged() && t.store.stages > 1
	if asynchronous && (e.loops > 0 || len(t.walks) > 1) {
		e.signal(intrinsic.CopyWait, t.store.mem, e.u32(0)) // for what an earlier walk read ahead
	}
	e.Barrier()
	e.setAll(t.walk.state, m.numbers())
	if asynchronous {
		last := t.store.stages - 1
		e.rolled(last, 1, func(stage *ir.Value) {
			e.startCopy(t, e.ahead(t), stage)
			e.advance(t)
			e.signal(intrinsic.CopyCommit, t.store.mem)
		})
		e.startFastRun(t)
		e.Set(t.store.stage, e.u32(last))
		if e.early(t.store) {
			e.await(t.store, last-1)
		}
	} else if t.staged() {
		e.startPrefetch(t, t.walk.prefetch, e.ahead(t))
	}
}

func (e *expander) step(t *tile) {
	if t.ring != nil && t.ring.lastUse != nil {
		return // its first product waits for it
	}
	if t.staged() {
		e.stepping = append(e.stepping, t)
		return
	}
	e.loadSlots(t, e.ahead(t))
	e.advance(t)
}

// arrive makes the tiles of the walks that have stepped ready for use.
func (e *expander) arrive() {
	if len(e.stepping) == 0 {
		return
	}
	stepped, first := e.stepping, e.stepping[0].store
	e.stepping = nil
	if first.stages == 1 {
		e.arriveThroughRegisters(stepped)
		return
	}
	e.refill()
	if e.plan != nil {
		for _, t := range stepped {
			e.awaitStage(t)
		}
		e.refills = stepped
		return
	}
	if !e.early(first) {
		e.await(first, first.stages-2)
	}
	for _, t := range stepped {
		t.walk.free = e.Get(t.store.stage)
		next := e.Add(t.walk.free, e.u32(1))
		e.Set(t.store.stage, e.Select(e.Eq(next, e.u32(t.store.stages)), e.u32(0), next))
	}
	e.refills = stepped
}

// refill starts to fill the stages that arrive left free. It is put off until the matrix unit has
// work, if a product comes next.
func (e *expander) refill() { e.refillBehind(0) }

// refillBehind is refill after some products that read none of the free stages, and may run on.
func (e *expander) refillBehind(products int) {
	if len(e.refills) == 0 {
		return
	}
	first := e.refills[0].store
	if e.streaming {
		e.signal(intrinsic.GroupWait, first.mem, e.u32(products))
	}
	if e.plan != nil {
		for _, t := range e.refills {
			e.signal(intrinsic.RingReleaseEarlier, t.store.mem, e.u32(t.ring.number))
		}
		e.refills = nil
		return
	}
	if e.early(first) {
		e.await(first, first.stages-3)
	} else if e.streaming {
		e.sharedBarrier()
	}
	e.copyNext(e.refills)
	e.signal(intrinsic.CopyCommit, first.mem)
	e.refills = nil
}

// early reports whether the group waits for each tile one step ahead, while wgmma is busy with the one before.
func (e *expander) early(s *storage) bool { return e.asynchronous && s.stages > 3 }

// await makes the group wait for all but a walk's latest tiles. Each has a batch of its own, and
// the batches of other walks can only make the wait longer.
func (e *expander) await(s *storage, latest int) {
	e.signal(intrinsic.CopyWait, s.mem, e.u32(latest))
	e.publish(s)
}
