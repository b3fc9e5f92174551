package tiles

import (
	"fmt"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// maxShare is the most elements of one tile for each thread. The code grows with it.
const maxShare = 512

type expander struct {
	*ir.Builder
	*layout
	*survey
	plan      *Plan     // nil unless the unit has a role
	thread    *ir.Value // its number, below layout.threads
	warpGroup *ir.Value
	idle      *ir.Memory // a variable of the producer: the warp may have no ring to fill
	arrays    []*ir.Memory
	last      []*ir.Value // see lastStores
	numbered  *ir.Memory  // see numberFragment
	partials  *ir.Memory  // for reductions
	fragments int         // numbered so far
	loops     int         // around the current block
	streaming bool        // a product may still be running

	stepping []*tile  // walks that have stepped, and whose tiles have not been waited for yet
	refills  []*tile  // walks that have a free stage, and have not started to fill it yet
	overlap  *overlap // of the innermost loop
}

// Expand rewrites a verified kernel in place, for a unit that suits it. It returns the shared arrays
// that it added, none of which needs to start as zeros.
func Expand(k *ir.Kernel, u Unit) ([]*ir.Memory, error) { return linked().expand(k, u) }

func (compiler) expand(k *ir.Kernel, u Unit) ([]*ir.Memory, error) {
	s := newSurvey(k)
	e := &expander{Builder: &ir.Builder{Kernel: k, Block: k.Body}, layout: newLayout(u, edit.Threads(k), s), survey: s}
	for _, t := range s.tiles {
		if message := e.objection(t); message != "" {
			return nil, &ir.Error{Pos: t.pos, Message: "kernel " + k.Name + ": " + message}
		}
	}
	if u.Role != Alone {
		e.plan = newPlan(k, e.layout, s)
	}
	if u.Role == Producer {
		e.produce()
		return e.arrays, nil
	}
	e.last = lastStores(k)
	e.planNarrowing()
	body := edit.Take(k.Body)
	e.begin()
	e.instructions(body)
	return e.arrays, nil
}

// SharedBytes returns the shared memory that a verified kernel's tiles take, with a unit that suits it.
func SharedBytes(k *ir.Kernel, u Unit) (bytes int64) {
	if !Used(k) {
		return 0
	}
	arrays, _ := Expand(k.Clone(), u) // lowering reports what is wrong
	for _, m := range arrays {
		bytes += m.Size()
	}
	return bytes
}

func (e *expander) objection(t *tile) string {
	switch {
	case t.Rows*t.Cols > maxShare*e.threads:
		return fmt.Sprintf("a %v tile needs a group of at least %d threads", t.TileShape, t.Rows*t.Cols/maxShare)
	case t.steps > 0 && len(t.walks) == 0:
		return "this tile steps without a walk"
	case slices.ContainsFunc(t.walks, func(v *ir.Value) bool { return v.Mem != t.walks[0].Mem || v.Args[6] != t.walks[0].Args[6] }):
		return "all walks of one tile must have the same memory and axis"
	}
	return ""
}

// threadNumber returns the thread's place in its group, counted with X fastest.
func (e *expander) threadNumber() *ir.Value {
	size := e.Kernel.Group
	return e.Add(e.times(e.Add(e.times(e.Local(2), size[1]), e.Local(1)), size[0]), e.Local(0))
}

func (e *expander) begin() {
	e.thread = e.modulo(e.threadNumber(), e.threads)
	e.unit.begin(e)
	stages := e.stages()
	for _, t := range e.tiles {
		switch {
		case !t.staged():
			for range e.spread(t).slots() {
				t.slots = append(t.slots, e.Var(e.Kernel.Const(t.Elem, 0)))
			}
		case t.ring != nil:
			e.newRingStorage(t)
		case len(t.walks) > 0:
			t.store = e.newStorage(t, stages)
		default:
			t.store = e.newStorage(t, 1)
		}
		if t.sum && e.opaque {
			t.accumulators = e.numberFragments(t)
		}
		e.newKept(t)
		if len(t.walks) > 0 && t.ring == nil {
			t.walk = e.newWalk(t)
		}
	}
}

func (e *expander) instructions(values []*ir.Value) {
	for i, v := range values {
		e.Pos = v.Pos
		e.settleBefore(v)
		if v.Op.OnTiles() {
			e.operation(v, values[i+1:])
			continue
		}
		if len(v.Blocks) > 0 || v.Op.Terminates() || v.Op.GroupWide() || v.Op.Writes() && v.Mem.Space != ir.Private {
			e.arrive()
			e.refill()
		}
		if v.Op == ir.OpLoop {
			e.loop(v)
			continue
		}
		e.finishGroup(v)
		e.nest(v)
	}
}

// nest emits an instruction, and expands the blocks inside it.
func (e *expander) nest(v *ir.Value) {
	edit.Append(e.Builder, v)
	outer := e.Block
	for _, inner := range v.Blocks {
		e.Block = inner
		e.instructions(edit.Take(inner))
	}
	e.Block = outer
}

func (e *expander) loop(v *ir.Value) {
	var sums []*tile
	if e.asynchronous {
		sums = e.streamed(v)
	}
	for _, sum := range sums {
		e.askWidth(sum)
		e.hold(sum, false)
	}
	versions := consumerVersions(e.steppedRings(v))
	streaming, outer := e.streaming, e.overlap
	e.streaming, e.overlap = streaming || len(sums) > 0, e.newOverlap(v)
	e.loops++
	e.nest(v)
	e.unswitch(versions, true)
	e.loops--
	e.finishOverlap()
	e.streaming, e.overlap = streaming, outer
	e.release(sums...)
	e.releaseAfter(v)
}

func (e *expander) operation(v *ir.Value, rest []*ir.Value) {
	if v.Op == ir.OpTile || v.Op == ir.OpTileTranspose {
		return
	}
	x := e.view(v.Args[0])
	if v.Op != ir.OpTileNext || slices.Contains(e.stepping, x.tile) {
		e.arrive()
	}
	e.unpack(v)
	defer e.repack(v.Op, x.tile)
	switch v.Op {
	case ir.OpTileClear:
		if !e.loadedNext(x.tile, rest) {
			e.clear(x.tile)
		}
	case ir.OpTileLoad:
		e.refill()
		e.load(x.tile, matrixOf(v, x))
	case ir.OpTileStore:
		e.noteWidth(x.tile, matrixOf(v, x))
		e.store(v)
	case ir.OpTileWalk:
		e.refill()
		e.startWalk(x.tile, matrixOf(v, x))
	case ir.OpTileNext:
		e.step(x.tile)
	case ir.OpTileMulAdd:
		e.mulAdd(v)
	case ir.OpTileMap:
		e.mapElements(x, v.Blocks[0])
	default:
		e.reduce(reductions[v.Op], x, e.view(v.Args[1]))
	}
}

// loadedNext reports whether a load replaces t's contents before anything can see them.
func (e *expander) loadedNext(t *tile, rest []*ir.Value) bool {
	for v := range (&ir.Block{Values: rest}).All() {
		if v.Op != ir.OpTileTranspose && e.names(v, t) {
			i := slices.Index(rest, v)
			return v.Op == ir.OpTileLoad && i >= 0 && !edit.Summarize(rest[:i]...).Has(edit.Breaks|edit.Continues)
		}
	}
	return false
}
