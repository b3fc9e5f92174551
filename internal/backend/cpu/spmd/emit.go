package spmd

import (
	"slices"
	"unsafe"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A gang is one copy of a kernel's code, for some number of lanes.
type gang struct {
	analysis
	lanes   int
	vectors int // that 32-bit lanes take

	bundles  bundles
	short    shortening
	values   []value
	mask     value // the active lanes; it has no parts if all are
	rejoin   *mir.Label
	bail     *mir.Label // where speculative code gives up
	loop     *loop
	fallback int // how many of the blocks around the code are fallbacks

	unit   [3]value // the first lane's index, or the group
	thread value    // the first lane's number in its group
	// firstThread is that number in a team. A coroutine has it in its frame.
	firstThread int

	inverses    map[mir.Reg]mir.Reg
	halves      map[mir.Reg][2]mir.Reg     // the masks for 64-bit lanes that a mask was made of
	widened     map[mir.Reg][]mir.Reg      // by its first part, the i32 that a 64-bit value equals
	packedLoads map[*ir.Value][3][]mir.Reg // by the size of a lane
	wholeFields map[*ir.Value]wholeField   // by load
	scratches   []int
	scratchUsed int
}

// newGang analyses the kernel for a copy of its code.
func (c *compiler) newGang(lanes int, speculative bool) *gang {
	g := (&gang{analysis: analysis{compiler: c, single: lanes == 1, speculative: speculative}}).another()
	g.setLanes(lanes)
	if c.kernel.Rank == 0 && lanes > 1 {
		g.leastPeriod = int64(lanes)
	}
	g.rows = c.kernel.Group[0]%lanes == 0 || c.kernel.Group[0] == edit.Threads(c.kernel)
	g.analyze()
	g.bundles = g.findBundles()
	if speculative {
		g.short = g.findShortening()
	}
	return g
}

// another returns a gang like g that has emitted nothing.
func (g *gang) another() *gang {
	return &gang{analysis: g.analysis, bundles: g.bundles, lanes: g.lanes, vectors: g.vectors, values: make([]value, g.kernel.NumValues()),
		inverses: map[mir.Reg]mir.Reg{}, halves: map[mir.Reg][2]mir.Reg{}, widened: map[mir.Reg][]mir.Reg{},
		packedLoads: map[*ir.Value][3][]mir.Reg{}, wholeFields: map[*ir.Value]wholeField{}}
}

func (g *gang) setLanes(lanes int) { g.lanes, g.vectors = lanes, max(lanes/g.perVector, 1) }

// run emits the kernel's body for the lanes of a mask.
func (g *gang) run(mask value) { g.runPiece(g.kernel.Body, mask) }

// runPiece emits code that ends when its lanes return, yield or run out of it.
func (g *gang) runPiece(block *ir.Block, mask value) {
	g.mask, g.rejoin = mask, g.f.NewLabel()
	g.block(block, func([]*ir.Value) {})
	g.f.Bind(g.rejoin)
	g.mask = value{}
}

// get returns a value, and computes it now if it is one that waits until it is needed.
func (g *gang) get(v *ir.Value) value {
	switch x := g.values[v.ID]; {
	case v.Op == ir.OpConst:
		return g.constant(v.Type, v.Imm)
	case v.Op == ir.OpParam && v.Type == ir.Bool:
		return g.op(ir.OpNe, g.fixed(ir.U8, g.argument(g.paramOffsets[v])), g.int(ir.U8, 0))
	case v.Op == ir.OpParam:
		return g.loadUniform(v.Type, g.argument(g.paramOffsets[v]), true)
	case g.shape(v).kind != likely, x.parts() != nil && !slices.ContainsFunc(x.parts(), func(r mir.Reg) bool { return !g.f.Available(r) }):
		return x
	}
	x := g.compute(v, g.getAll(v.Args))
	g.values[v.ID] = g.vector(v.Type, x)
	return g.values[v.ID]
}

//go:noinline
func (g *gang) getAll(values []*ir.Value) []value {
	all := make([]value, len(values))
	for i, v := range values {
		all[i] = g.get(v)
	}
	return all
}

// emit emits an instruction that holds no block and ends none.
func (g *gang) emit(v *ir.Value) {
	g.scratchUsed = 0
	switch v.Op {
	case ir.OpLoad, ir.OpStore:
		access := either(v.Op == ir.OpLoad, g.load, g.store)
		if g.alone(v) {
			access([]*ir.Value{v})
		}
		if group := slices.DeleteFunc(slices.Clone(g.groups[v]), g.alone); len(group) > 0 {
			access(group)
		}
	case ir.OpCheck:
		g.check(v)
	case ir.OpPrint:
		g.report(v, v.Args, g.mask)
		g.f.Emit(g.sel.Pause())
	case ir.OpBarrier:
		g.barrier()
	default:
		g.values[v.ID] = g.result(v)
	}
}

func (g *gang) result(v *ir.Value) value {
	s := g.shape(v)
	switch {
	case v.Op.Atomic():
		return g.atomic(v)
	case v.Op.SubgroupWide():
		return g.subgroup(v)
	case v.Op == ir.OpUniform:
		return g.firstThreads(g.get(v.Args[0]))
	case len(v.Args) == 0:
		return g.position(v)
	case s.kind == likely:
		return value{}
	case s.kind == linear && slices.ContainsFunc(v.Args, func(arg *ir.Value) bool { return !g.shape(arg).uniform() }):
		x := g.follower(g.bail).follow(v)
		x.uniform, x.stride = s.stride == 0, s.stride
		return x
	}
	return g.compute(v, g.getAll(v.Args))
}

// position emits an instruction that has no operands.
func (g *gang) position(v *ir.Value) value {
	switch axis := int(v.Imm); v.Op {
	case ir.OpLen:
		return g.length(v.Mem)
	case ir.OpAddress:
		return scalar(ir.U64, g.start(v.Mem).Base)
	case ir.OpExtent, ir.OpGroups:
		return g.convert(v.Type, g.fixed(ir.I64, g.argument(abi.ExtentOffset(axis))))
	case ir.OpIndex:
		return either(axis == 0, g.laneNumbers(g.unit[0]), g.unit[axis])
	case ir.OpGroup:
		return g.convert(ir.U32, g.unit[axis])
	case ir.OpLocal:
		return g.local(axis)
	case ir.OpLane:
		return g.laneNumbers(g.int(ir.U32, 0))
	case ir.OpSubgroup:
		return g.op(ir.OpDiv, g.thread, g.int(ir.U32, int64(g.options.Lanes)))
	}
	panic("no machine code for " + v.Op.String())
}

func (g *gang) local(axis int) value {
	size := g.kernel.Group
	if size[axis] == 1 {
		return g.int(ir.U32, 0)
	}
	n := either(g.rows, g.thread, g.laneNumbers(g.thread))
	if size[0] != edit.Threads(g.kernel) {
		n = g.op(ir.OpDiv, n, g.int(ir.U32, int64([...]int{1, size[0], size[0] * size[1]}[axis])))
		n = g.op(ir.OpRem, n, g.int(ir.U32, int64(size[axis])))
	}
	return either(g.rows && axis == 0, g.laneNumbers(n), n)
}

func (g *gang) check(v *ir.Value) {
	cond, s := v.Args[0], g.shape(v.Args[0])
	ok, doubt := g.f.NewLabel(), either(g.mayBail[v.ID], g.bail, g.f.NewColdLabel())
	if s.uniform() || s.kind == likely && !s.tested {
		g.follower(doubt).decide(cond, ok, doubt, 0)
	} else {
		g.unlessAll(g.get(cond), doubt)
		g.f.Jump(ok)
	}
	if doubt != g.bail && g.f.Bind(doubt) {
		failed := g.mask
		if !s.uniform() {
			failed = g.active(g.op(ir.OpNot, g.get(cond)))
			g.branch(g.none(failed), ok)
		}
		g.report(v, v.Args[1:], failed)
		g.f.Stop(g.sel.Leave())
	}
	g.f.Bind(ok)
}

// report tells the host of a failed check or a print in some lanes.
func (g *gang) report(v *ir.Value, operands []*ir.Value, lanes value) {
	event := abi.MachineEvent{Site: edit.Site(v), Prints: v.Op == ir.OpPrint, Thread: g.firstThread}
	for _, x := range g.getAll(operands) {
		event.Operands = append(event.Operands, x.t.String())
		size := x.t.Size()
		if x.t == ir.Bool {
			x = g.op(ir.OpSelect, x, g.int(ir.U32, 1), g.int(ir.U32, 0))
		}
		if x.parts() != nil {
			event.Values = append(event.Values, abi.LaneValues{Offset: int(g.stash(x).Disp), Step: held(x.t).Size(), Size: size})
			continue
		}
		a := g.scratch()
		g.sel.Store(held(x.t), a, x.scalar)
		event.Values = append(event.Values, abi.LaneValues{Offset: int(a.Disp), Size: size, Stride: x.stride})
	}
	g.program.Events = append(g.program.Events, event)
	if !event.Prints {
		g.sel.Store(ir.I64, g.state(unsafe.Offsetof(state.At)), g.unit[0].scalar)
		g.sel.Store(ir.I64, g.state(unsafe.Offsetof(state.At)+8), g.unit[1].scalar)
	}
	g.sel.Store(ir.U64, g.state(unsafe.Offsetof(state.Lanes)), g.laneBits(lanes).scalar)
	g.sel.Store(ir.I64, g.state(unsafe.Offsetof(state.Event)), g.f.Int(int64(len(g.program.Events))))
}
