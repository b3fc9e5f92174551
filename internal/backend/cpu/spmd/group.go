package spmd

import (
	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// threadGroups emits a group kernel: as a team if it suits one, and otherwise as coroutines, of
// which each runs the same threads of one group after another.
func (c *compiler) threadGroups(zeroed []*ir.Memory) error {
	threads := edit.Threads(c.kernel)
	g, active := c.groupGang()
	c.program.Threads, c.program.Gangs, c.summary.Lanes = active, (threads+active-1)/active, active
	if err := c.placePrivateArrays(g.lanes); err != nil {
		return err
	}
	t := c.newTeam(g)
	if t != nil && t.guard == nil {
		c.program.Gangs = 1
	}
	g.thread = either(c.program.Gangs == 1, g.int(ir.U32, 0), scalar(ir.U32, c.f.Field(abi.FrameThread)))
	var mask value
	if g.lanes > 1 && (active < g.lanes || threads%active != 0) {
		mask = g.firstLanes(g.op(ir.OpMin, g.op(ir.OpSub, g.int(ir.U32, int64(threads)), g.thread), g.int(ir.U32, int64(active))))
	}
	g.rowByRow(func() {
		g.along(0, func(x variable, end value, done *mir.Label) {
			if t != nil {
				g.asTeam(t, zeroed, x, end)
				if t.guard == nil {
					g.f.Jump(done)
					return
				}
				g.branch(g.cond(ir.OpLe, end, g.unit[0]), done)
			}
			g.zeroShared(zeroed)
			g.run(mask)
			if g.f.Reachable() {
				g.barrier()
				g.advance(x, 1)
			}
		})
	})
	return nil
}

// asTeam has the first coroutine run groups as a team, until the row ends or a guard fails. All then learn where it got to.
func (g *gang) asTeam(t *team, zeroed []*ir.Memory, x variable, end value) {
	stopped := g.f.NewLabel()
	g.branch(g.cond(ir.OpNe, g.thread, g.int(ir.U32, 0)), stopped)
	l := g.f.BeginLoop(true, mir.Int)
	g.unit[0] = g.read(x)
	g.branch(g.cond(ir.OpLe, end, g.unit[0]), stopped)
	t.run(g.unit, zeroed, stopped)
	if g.f.Reachable() {
		g.advance(x, 1)
	}
	g.f.Continue(l)
	g.f.EndLoop(l)
	g.f.Bind(stopped)
	g.unit[0] = g.firstThreads(g.read(x))
	g.set(x, g.unit[0])
}

func (g *gang) barrier() {
	if g.program.Gangs > 1 {
		g.f.Emit(g.sel.Switch())
	}
}

// firstLane returns the value of lane 0 for all lanes.
func (g *gang) firstLane(x value) value {
	if x.t.IsFloat() {
		return g.bitcast(x.t, g.asUniform(x.as(word(x.t))))
	}
	return g.asUniform(x)
}

// firstThreads is OpUniform among coroutines. The first gang has the first turn after each barrier.
func (g *gang) firstThreads(x value) value {
	t, slot, others := held(word(x.t)), g.shared().Plus(g.uniformSlot), g.f.NewLabel()
	g.branch(g.cond(ir.OpNe, g.thread, g.int(ir.U32, 0)), others)
	g.sel.Store(t, slot, g.asUniform(x.as(word(x.t))).scalar)
	g.f.Bind(others)
	x = g.loadUniform(held(x.t), slot, false).as(x.t)
	g.barrier()
	return x
}

// zeroShared has the first gang, whose turn comes first, clear shared arrays.
func (g *gang) zeroShared(arrays []*ir.Memory) {
	if len(arrays) == 0 {
		return
	}
	done := g.f.NewLabel()
	g.branch(g.cond(ir.OpNe, g.thread, g.int(ir.U32, 0)), done)
	for _, m := range arrays {
		cleared := g.f.NewLabel()
		at := g.variableFor(g.int(ir.I64, 0), uniformShape)
		l := g.f.BeginLoop(true, mir.Int)
		for i := 0; i < abi.FrameAlign; i += g.vectorBytes {
			g.sel.StoreVector(ir.U32, g.indexed(g.start(m), g.read(at), 1).Plus(i), g.f.Splat(4, 0), mir.None)
		}
		g.advance(at, abi.FrameAlign)
		g.branch(g.cond(ir.OpLe, g.int(ir.I64, m.Size()), g.read(at)), cleared)
		g.f.Continue(l)
		g.f.EndLoop(l)
		g.f.Bind(cleared)
	}
	g.f.Bind(done)
}
