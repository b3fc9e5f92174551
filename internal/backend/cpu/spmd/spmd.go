// Package spmd turns a kernel into vector code, in which each lane runs one index or thread.
//
// A gang is the lanes that run together: those of one vector, or of a few, so that a chain of
// dependent operations does not leave the processor idle. The package knows no processor. It
// asks a [mir.Selector] for instructions.
package spmd

import (
	"fmt"
	"unsafe"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/ir"
)

// state is only for the offsets of its fields.
var state *abi.MachineState

// A compiler holds what the copies of a kernel's code have in common.
type compiler struct {
	kernel    *ir.Kernel
	fallbacks map[*ir.Block]bool
	rare      map[*ir.Block]bool
	options   abi.MachineOptions
	program   *abi.MachineProgram
	contents  edit.Contents
	uses      edit.Table[int32]
	bitTests  map[*ir.Value]bool    // the masks that are compared with zero, as in i&k == 0
	intervals edit.Table[*interval] // of the integers that are narrower than their types

	f           *mir.Func
	sel         mir.Selector
	can         mir.Abilities
	maskClass   mir.Class
	vectorBytes int
	perVector   int // lanes of 32 bits
	registers   int // vectors

	stateAddress mir.Reg
	offsets      map[*ir.Memory]int // in the argument block, the tables, shared memory or the frame
	paramOffsets map[*ir.Value]int
	uniformSlot  int // in shared memory, for OpUniform
	granules     map[*ir.Memory]int64
	groups       map[*ir.Value][]*ir.Value // by the access at which they are made
	gathered     map[*ir.Memory]bool
	constMasks   map[mir.Reg]uint64 // the lanes of those that are known
	summary      Report
	hasFullCopy  bool
}

// maxSize bounds the time and the memory that compiling takes.
const maxSize = 1 << 19

// Emit writes a kernel into f. The program that it returns lacks the code and the frame.
func Emit(f *mir.Func, m *mir.Machine, sel mir.Selector, r *lower.ForCPU, options abi.MachineOptions) (*abi.MachineProgram, *Report, error) {
	c := &compiler{kernel: r.Kernel, fallbacks: r.Fallbacks, rare: r.Rare, options: options,
		program: &abi.MachineProgram{Axes: r.Axes, Size: r.Size, Group: r.Kernel.Group, Width: 1, Gangs: 1},
		f:       f, sel: sel, can: sel.Abilities(), maskClass: either(len(m.Registers[mir.Mask]) > 0, mir.Mask, mir.Vector),
		vectorBytes: m.VectorBytes, perVector: m.VectorBytes / 4, registers: len(m.Registers[mir.Vector]),
		stateAddress: f.Field(abi.FrameState), offsets: map[*ir.Memory]int{}, paramOffsets: map[*ir.Value]int{},
		groups: map[*ir.Value][]*ir.Value{}, gathered: map[*ir.Memory]bool{}, constMasks: map[mir.Reg]uint64{}}
	if size := edit.Summarize(c.kernel.Body.Values...).Size; size > maxSize {
		return nil, nil, fmt.Errorf("kernel %s has about %d instructions, and machine code is made for up to %d", c.kernel.Name, size, maxSize)
	}
	c.prepareAccesses()
	c.groupAccesses(c.kernel.Body)
	c.uses = edit.Uses(c.kernel)
	c.findIntervals()
	c.findBitTests()
	c.placeArrays(r)
	var err error
	if c.kernel.Rank > 0 {
		err = c.elements()
	} else {
		err = c.threadGroups(r.Zeroed)
	}
	for _, p := range c.kernel.Params {
		if m := p.Mem; m != nil && m.Space == ir.Buffer && !options.AnySize {
			c.program.Buffers = append(c.program.Buffers, abi.MachineBuffer{Offset: c.offsets[m], Stride: m.Stride, Gathered: c.gathered[m]})
		}
	}
	return c.program, &c.summary, err
}

// placeArrays lays out all memories but the private ones. Each has room after it for a word that is gathered.
func (c *compiler) placeArrays(r *lower.ForCPU) {
	for i, p := range c.kernel.Params {
		if p.Mem != nil {
			c.offsets[p.Mem] = r.Offsets[i]
		} else {
			c.paramOffsets[p.Value] = r.Offsets[i]
		}
	}
	p := c.program
	for _, m := range c.kernel.Arrays {
		switch m.Space {
		case ir.Constant:
			c.offsets[m] = len(p.Tables)
			p.Tables = append(p.Tables, m.Data...)
			p.Tables = append(p.Tables, make([]byte, padded(int64(len(m.Data)))-len(m.Data))...)
		case ir.Shared:
			c.offsets[m] = p.Shared
			p.Shared += padded(m.Size())
		}
	}
	c.uniformSlot = p.Shared
	p.Shared += abi.FrameAlign
}

func padded(size int64) int { return abi.Align(int(size)+abi.MinGathered, abi.FrameAlign) }

// maxPrivate is the most private memory that one processor's gangs have together.
const maxPrivate = 1 << 30

func (c *compiler) privateBytes() (total int64) {
	for _, m := range c.kernel.Arrays {
		if m.Space == ir.Private {
			total += m.Size()
		}
	}
	return total
}

func (c *compiler) placePrivateArrays(lanes int) error {
	if total := c.privateBytes() * int64(lanes*c.program.Gangs); total > maxPrivate {
		return fmt.Errorf("kernel %s: a group's local arrays take %d bytes, and the limit is %d", c.kernel.Name, total, maxPrivate)
	}
	for _, m := range c.kernel.Arrays {
		if m.Space == ir.Private {
			c.offsets[m] = c.f.Reserve(padded((m.Size()+7)&^7*int64(lanes)), abi.FrameAlign)
		}
	}
	return nil
}

func (c *compiler) bound(offset uintptr, axis int) value {
	return c.fixed(ir.I64, c.state(offset+8*uintptr(axis)))
}

// along emits a loop over one axis of the call's range. Body moves the variable on.
func (g *gang) along(axis int, body func(at variable, end value, done *mir.Label)) {
	defer g.forget(len(g.f.Vars))
	done := g.f.NewLabel()
	at, end := g.variableFor(g.bound(unsafe.Offsetof(state.From), axis), uniformShape), g.bound(unsafe.Offsetof(state.To), axis)
	l := g.f.BeginLoop(true, mir.Int)
	g.unit[axis] = g.read(at)
	g.branch(g.cond(ir.OpLe, end, g.unit[axis]), done)
	body(at, end, done)
	g.f.Continue(l)
	g.f.EndLoop(l)
	g.f.Bind(done)
}

func (g *gang) advance(at variable, by int) { g.set(at, g.add(g.read(at), g.int(ir.I64, int64(by)))) }

// rowByRow emits row for each row of the call's range, and ends the code.
func (g *gang) rowByRow(row func()) {
	g.unit[2] = g.bound(unsafe.Offsetof(state.Z), 0)
	if g.unit[1] = g.int(ir.I64, 0); g.kernel.Rank == 1 {
		row()
	} else {
		g.along(1, func(y variable, _ value, _ *mir.Label) {
			row()
			g.advance(y, 1)
		})
	}
	g.sel.Store(ir.I64, g.state(unsafe.Offsetof(state.Event)), g.f.Int(abi.EventDone))
	g.f.Stop(g.sel.Leave())
}

// firstLanes returns the mask of the first n lanes, for a positive n.
func (g *gang) firstLanes(n value) value {
	return g.op(ir.OpLt, g.laneNumbers(g.int(ir.I32, 0)), g.convert(ir.I32, g.op(ir.OpMin, n, g.int(n.t, int64(g.lanes)))))
}

// elements emits an element kernel. It has two copies of its code. The full one has all lanes
// active and speculates. The general one has one vector, and takes the end of a row and the
// gangs on which the full one gives up.
func (c *compiler) elements() error {
	general := c.newGang(either(c.needsOneLane(), 1, c.perVector), false)
	if general.lanes > 1 && general.gainsNothing() {
		general = c.newGang(1, false)
	}
	full := general
	if general.lanes > 1 && c.contents.Of(c.kernel.Body.Values...).Size <= maxCopied {
		full, c.hasFullCopy = c.newGang(general.lanes, true), true
		full.setLanes(full.chooseLanes())
	}
	c.program.Loops = c.contents.Of(c.kernel.Body.Values...).Has(edit.Loops)
	c.program.Width, c.summary.Lanes = full.lanes, full.lanes
	if err := c.placePrivateArrays(full.lanes); err != nil {
		return err
	}
	general.rowByRow(func() {
		if full != general {
			general.alternate(full)
			return
		}
		general.along(0, func(x variable, end value, _ *mir.Label) { general.step(x, end) })
	})
	return nil
}

// step runs one gang, of which some lanes may be past the end.
func (g *gang) step(x variable, end value) {
	g.unit[0] = g.read(x)
	if g.lanes == 1 {
		g.run(value{})
	} else {
		g.run(g.firstLanes(g.op(ir.OpSub, end, g.unit[0])))
	}
	if g.f.Reachable() {
		g.advance(x, g.lanes)
	}
}

// alternate runs a row with the full copy for as long as that can, and then some of it with g.
// Each time that the full copy gives up at once, as at the edge of a picture, g takes one gang and then twice as much.
func (g *gang) alternate(full *gang) {
	defer g.forget(len(g.f.Vars))
	width := g.int(ir.I64, int64(full.lanes))
	done, end := g.f.NewLabel(), g.bound(unsafe.Offsetof(state.To), 0)
	share := g.variableFor(g.int(ir.I64, 0), uniformShape)
	x := g.variableFor(g.bound(unsafe.Offsetof(state.From), 0), uniformShape)
	row := g.f.BeginLoop(true, mir.Int, mir.Int)
	start := g.read(x)
	g.branch(g.cond(ir.OpLe, end, start), done)

	full.bail, full.unit = g.f.NewLabel(), g.unit
	l := g.f.BeginLoop(true, mir.Int)
	full.unit[0] = g.read(x)
	g.branch(g.cond(ir.OpLt, g.op(ir.OpSub, end, width), full.unit[0]), full.bail)
	full.run(value{})
	if g.f.Reachable() {
		g.advance(x, full.lanes)
	}
	g.f.Continue(l)
	g.f.EndLoop(l)
	g.f.Bind(full.bail)

	more := g.op(ir.OpMin, g.add(g.shl(g.read(share), 1), g.int(ir.I64, int64(g.lanes))), g.int(ir.I64, maxShare))
	g.set(share, scalar(ir.I64, g.sel.Choose(g.cond(ir.OpEq, g.read(x), start), more.scalar, width.scalar)))
	stop, enough := g.add(g.read(x), g.op(ir.OpMin, g.op(ir.OpSub, end, g.read(x)), g.read(share))), g.f.NewLabel()
	l = g.f.BeginLoop(true, mir.Int)
	g.branch(g.cond(ir.OpLe, stop, g.read(x)), enough)
	g.step(x, end)
	g.f.Continue(l)
	g.f.EndLoop(l)
	g.f.Bind(enough)
	g.f.Continue(row)
	g.f.EndLoop(row)
	g.f.Bind(done)
}

// maxShare is the most indices that the general copy takes before the full one tries again.
const maxShare = 1 << 12
