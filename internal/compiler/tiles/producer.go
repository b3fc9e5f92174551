package tiles

import (
	"slices"

	"github.com/gokiln/kiln/internal/abi/intrinsic"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A feed is the producer's state for one walk, in variables.
type feed struct {
	mine *ir.Memory    // the warp is the ring's
	fast *ir.Memory    // the copy engine can read the matrix
	at   [4]*ir.Memory // the next tile's coordinates
	// rest holds the start, sizes and strides of what is left to gather. It is an array, so that it
	// takes none of the producer's few registers.
	rest *ir.Memory
	trim *trim // or nil
}

// produce cuts the kernel down to the producer.
func (e *expander) produce() {
	k := e.Kernel
	k.Group[0], e.threads = ProducerThreads, ProducerThreads
	e.cutTail(k.Body)
	body := edit.Take(k.Body)
	e.thread = e.Local(0)
	e.idle = e.Var(e.Bool(true))
	warp := e.uniformly(e.over(e.thread, warpLanes))
	for _, t := range e.tiles {
		if t.ring != nil {
			e.newRingStorage(t)
			t.ring.feed = e.newFeed(e.Eq(warp, e.u32(Owner(t.ring.number))))
			t.ring.feed.trim = e.newTrim(t)
		}
	}
	// A blind producer works its first addresses out while the launch before it still runs.
	first := slices.IndexFunc(body, func(v *ir.Value) bool {
		return holds(v, func(v *ir.Value) bool { return v.Op == ir.OpTileNext && e.feeds(v) })
	})
	e.keepKnown(body[:max(first, 0)])
	if e.plan.Blind {
		e.signal(intrinsic.AwaitLaunches, e.arrays[0])
	}
	e.keepKnown(body[max(first, 0):])
}

func (e *expander) newFeed(mine *ir.Value) *feed {
	f := &feed{mine: e.Var(mine), fast: e.Var(e.Bool(false)), rest: e.Private("", ir.I64, 5)}
	for i := range f.at {
		f.at[i] = e.Var(e.u32(0))
	}
	return f
}

// cutTail makes a block that no feed follows return after its own last one.
func (e *expander) cutTail(block *ir.Block) {
	end := len(block.Values)
	for end > 0 && !holds(block.Values[end-1], e.feeds) {
		end--
	}
	block.Values = block.Values[:end:end]
	if end > 0 && block.Values[end-1].Op == ir.OpIf {
		for _, arm := range block.Values[end-1].Blocks {
			e.cutTail(arm)
		}
	}
	edit.End(&ir.Builder{Kernel: e.Kernel, Block: block}, ir.OpReturn)
}

// keepKnown emits the instructions that the producer can run. At a check that fails it only stops:
// the consumer comes to the same check, and reports it.
func (e *expander) keepKnown(values []*ir.Value) {
	for _, v := range values {
		e.Pos = v.Pos
		switch {
		case v.Op == ir.OpTile || e.plan.unknown.Marked(v):
		case v.Op == ir.OpTileWalk:
			x := e.view(v.Args[0])
			e.startFeed(x.tile, matrixOf(v, x))
		case v.Op == ir.OpTileNext:
			e.fill(e.view(v.Args[0]).tile)
		case v.Op == ir.OpCheck:
			e.If(v.Args[0], nil, e.Return)
		default:
			for i, arg := range v.Args { // of a loop or a terminator: nothing that is kept uses what they become
				if e.plan.unknown.Marked(arg) {
					v.Args[i] = e.Kernel.Const(arg.Type, 0)
				}
			}
			e.finishGroup(v)
			versions := e.producerVersions(e.steppedRings(v))
			edit.Append(e.Builder, v)
			outer := e.Block
			for _, inner := range v.Blocks {
				e.Block = inner
				e.keepKnown(edit.Take(inner))
			}
			e.Block = outer
			e.unswitch(versions, false)
		}
	}
}

func (e *expander) startFeed(t *tile, m matrix) {
	r, f := e.route(t.ring.number, t, m, t.axis()), t.ring.feed
	e.If(r.usable, nil, func() {
		for i, x := range m.numbers() {
			e.Store(f.rest, e.u32(i), x)
		}
	})
	e.Set(f.fast, r.usable)
	e.setAll(f.at[:], r.at[:])
	if t.ring.twin != nil {
		e.Set(t.ring.turned, r.turned)
	}
	if f.trim != nil {
		e.startTrim(t, m)
	}
}

// fill puts the walk's next tile in a free stage. Each ring is the work of one warp, since a round of this
// takes about as long as a small product. Only a matrix that the copy engine cannot read needs all the threads.
func (e *expander) fill(t *tile) {
	f, mem, number := t.ring.feed, t.store.mem, e.u32(t.ring.number)
	mine := e.Get(f.mine)
	e.If(e.Get(f.fast), func() {
		e.If(mine, func() {
			stage := e.target(intrinsic.RingAcquire, ir.U32, mem, number)
			e.asStored(t, func(x view) { e.loadTile(t, x, stage) })
		}, func() {
			e.If(e.Get(e.idle), func() { e.signal(intrinsic.RingPass, mem) }, nil)
		})
	}, func() {
		stage := e.Var(e.u32(0))
		e.If(mine, func() { e.Set(stage, e.target(intrinsic.RingAcquire, ir.U32, mem, number)) }, nil)
		shared := e.target(intrinsic.RingMeet, ir.U32, mem, number, e.Get(stage))
		e.asStored(t, func(x view) { e.gatherStage(t, x, shared) })
		e.signal(intrinsic.WarpPublish, mem)
		e.signal(intrinsic.RingMeet, mem)
		e.If(mine, func() { e.signal(intrinsic.RingFill, mem, number, e.u32(0)) }, nil)
	})
}

// Owner returns the producer's warp that fills a ring.
func Owner(ring int) int { return ring % (ProducerThreads / warpLanes) }

// asStored emits code for t and, if its matrix may be stored by columns, for its twin.
func (e *expander) asStored(t *tile, emit func(view)) {
	straight := func() { emit(view{tile: t}) }
	if t.ring.twin == nil {
		straight()
		return
	}
	e.If(e.Get(t.ring.turned), func() { emit(view{t.ring.twin, true}) }, straight)
}

// loadTile has the copy engine fill a stage, and moves the walk on.
func (e *expander) loadTile(t *tile, x view, stage *ir.Value) {
	f, whole := t.ring.feed, func() { e.loadPanels(t, x, stage) }
	if f.trim == nil {
		whole()
	} else {
		e.If(e.Get(f.trim.on), func() { e.loadSlices(t, x, stage) }, whole)
	}
	moving := swapped([2]*ir.Memory{f.at[1], f.at[0]}, x.transposed)[t.axis()]
	e.Set(moving, e.Op(ir.OpMin, e.Add(e.Get(moving), e.u32(t.size()[t.axis()])), e.u32(pastTensor)))
}

func (e *expander) loadPanels(t *tile, x view, stage *ir.Value) {
	e.signal(intrinsic.RingFill, t.store.mem, e.u32(t.ring.number), e.u32(t.Rows*t.Cols*t.Elem.Size()))
	for col := 0; col < x.Cols; col += panelCols(x.TileShape) {
		at := e.getAll(t.ring.feed.at[:])
		at[0] = e.Add(at[0], e.u32(col))
		e.loadBox(t, t.ring.number, e.Add(e.times(stage, t.store.bytes), e.u32(col*x.Rows*x.Elem.Size())), at)
	}
}

func (e *expander) loadBox(t *tile, mapNumber int, to *ir.Value, at []*ir.Value) {
	e.signal(intrinsic.TensorLoad, t.store.mem, e.u32(mapNumber), to, at[0], at[1], at[2], at[3], e.u32(t.ring.number))
}

func (e *expander) gatherStage(t *tile, x view, stage *ir.Value) {
	// No compiler can tell that this is zero. So the array stays in memory, and nothing is worked out ahead of the loop.
	zero := e.over(stage, 1<<16)
	at := func(i int) *ir.Value { return e.Add(zero, e.u32(i)) }
	rest, axis := t.ring.feed.rest, t.axis()
	var numbers [5]*ir.Value
	for i := range numbers {
		numbers[i] = e.Load(rest, at(i))
	}
	m := matrixIn(t.walks[0].Mem, numbers[:])
	start, size := e.moved(t, m, e.i64(1))
	e.Store(rest, at(0), start)
	e.Store(rest, at(1+axis), size)

	thread := e.thread
	e.thread = e.Add(thread, zero)
	e.gather(x.tile, e.window(x.tile, m.flipped(x.transposed)), stage)
	e.thread = thread
}
