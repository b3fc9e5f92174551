package tiles

import (
	"slices"
	"strconv"

	"github.com/gokiln/kiln/internal/abi/intrinsic"
	"github.com/gokiln/kiln/ir"
)

// This file has the consumer's side of a ring.

// newRingStorage names the array, so that the back end can give both roles the same.
func (e *expander) newRingStorage(t *tile) {
	t.store = e.newStorage(t, e.plan.Stages)
	t.store.mem.Name = "ring" + strconv.Itoa(t.ring.number)
	if twin := t.ring.twin; twin != nil {
		turned := *t.store
		turned.TileShape = twin.TileShape
		twin.store, t.ring.turned = &turned, e.Var(e.Bool(false))
	}
}

// joinWarps emits a barrier, unless the consumer is loose.
func (e *expander) joinWarps() {
	if !e.plan.loose {
		e.Barrier()
	}
}

func (e *expander) startConsuming(t *tile) {
	e.joinWarps()
	if t.ring.twin != nil {
		e.Set(t.ring.turned, e.isTurned(t.ring.number))
	}
}

// awaitStage waits until the producer has filled the next stage, and makes that the current one.
func (e *expander) awaitStage(t *tile) {
	e.Set(t.store.stage, e.target(intrinsic.RingAwait, ir.U32, t.store.mem, e.u32(t.ring.number)))
}

// rings returns a product's factors that the producer copies, each once.
func (p *product) rings() []*tile {
	both := []*tile{p.factors[0].tile, p.factors[1].tile}
	return slices.Compact(slices.DeleteFunc(both, func(t *tile) bool { return t.ring == nil }))
}

func (e *expander) awaitFactors(p *product) {
	for _, t := range p.rings() {
		if t.ring.firstUse == p.op {
			e.awaitStage(t)
		}
	}
}

// releaseFactors hands back the stages that no product needs after this one, which has ended.
func (e *expander) releaseFactors(p *product) {
	for _, t := range p.rings() {
		if t.ring.lastUse == p.op {
			e.signal(intrinsic.RingRelease, t.store.mem, e.u32(t.ring.number))
		}
	}
}

// releaseAfter hands back the stages that only a loop used, whose products have ended.
func (e *expander) releaseAfter(loop *ir.Value) {
	for _, t := range e.tiles {
		if t.ring != nil && t.ring.loop == loop {
			e.signal(intrinsic.RingReleaseHeld, t.store.mem, e.u32(t.ring.number))
		}
	}
}

// eitherWay emits a product once for each way that its factors, from one axis on, may lie in their rings.
func (e *expander) eitherWay(p *product, axis int, emit func(*product)) {
	if axis == len(p.factors) {
		emit(p)
		return
	}
	x, straight := p.factors[axis], func() { e.eitherWay(p, axis+1, emit) }
	if x.ring == nil || x.ring.twin == nil {
		straight()
		return
	}
	turned := *p
	turned.factors[axis] = view{x.ring.twin, !x.transposed}
	e.If(e.Get(x.ring.turned), func() { e.eitherWay(&turned, axis+1, emit) }, straight)
}

// finishGroup goes on to the next group, if v is a return that ends this one. A fault ends them all.
func (e *expander) finishGroup(v *ir.Value) {
	if e.plan == nil || !e.plan.Persistent || v.Op != ir.OpReturn || slices.Contains(e.plan.faults, v) {
		return
	}
	if e.Role == Consumer {
		e.joinWarps()
	}
	e.signal(intrinsic.NextGroup, e.arrays[0])
}
