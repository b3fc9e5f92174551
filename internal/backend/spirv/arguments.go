package spirv

import (
	"math"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/abi/params"
	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/internal/binary/spirv/spec"
	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/ir"
)

const (
	// pushLimit is the size of push constants that every device has.
	pushLimit = 128
	// longPushLimit is what many have, and all with matrix units. Spilt arguments cost each launch a copy, and take registers.
	longPushLimit = 256
	addressSize   = 8
	// bindingSpacing is the logarithm of the distance between the addresses that bindings appear to have.
	bindingSpacing = 40
)

// An Annex is read-only memory that the host provides beside the parameters.
type Annex struct {
	Offset  int // of its address in the push constants
	Binding int // in place of that, with descriptors
	cells   *cells
}

// arguments says where a kernel's parameters, and its long constants, are.
type arguments struct {
	offsets              []int // of each parameter. With descriptors a buffer is only its length, and the status is nothing.
	size, inline, pushed int
	scalars              map[*ir.Value]int // to the parameter's index
	memories             map[*ir.Memory]int
	bindings             map[*ir.Memory]int

	spills        bool
	spill, tables Annex
	tableData     []byte
	tableOffsets  map[*ir.Memory]int

	push  *cells
	words map[int]id // 64-bit values that were loaded at the entry, by offset
}

func placeArguments(r *lower.Result, opts Options, s *survey, pool *pool) arguments {
	a := arguments{
		offsets:      r.Offsets,
		size:         r.Program.Size,
		scalars:      map[*ir.Value]int{},
		memories:     map[*ir.Memory]int{},
		tableOffsets: map[*ir.Memory]int{},
		words:        map[int]id{},
	}
	for i, p := range r.Kernel.Params {
		if p.Mem != nil {
			a.memories[p.Mem] = i
		} else {
			a.scalars[p.Value] = i
		}
	}
	for _, m := range r.Kernel.Arrays {
		if m.Space == ir.Constant && s.uses[m] != nil && len(m.Data) > opts.TableLimit {
			a.tableOffsets[m] = len(a.tableData)
			a.tableData = append(append(a.tableData, m.Data...), make([]byte, -len(m.Data)&15)...)
		}
	}
	if pool != nil {
		pool.locks = len(a.tableData)
		a.tableData = append(a.tableData, make([]byte, 4*maxSlots)...)
	}
	if opts.Descriptors {
		a.bind(r)
	}
	long := opts.unit.Kind == tiles.Opaque || opts.has(abi.FeatureLongArguments)
	a.divide(backend.Either(long, longPushLimit, pushLimit), backend.Either(opts.Descriptors, 0, addressSize), s.indexesArguments)
	return a
}

// divide fills the push constants, in which each annex takes that many bytes.
// An array with a run-time index spills, since only a value that all threads share may index them.
func (a *arguments) divide(limit, annexSize int, indexed bool) {
	tables := backend.Either(len(a.tableData) > 0, annexSize, 0)
	a.spills = indexed || a.size+tables > limit
	spill := backend.Either(a.spills, annexSize, 0)
	a.inline = min(a.size, limit-spill-tables)
	a.spill.Offset, a.tables.Offset, a.pushed = a.inline, a.inline+spill, a.inline+spill+tables
	a.tables.Binding = a.spill.Binding + backend.Either(a.spills, 1, 0)
}

// bind numbers the buffers, then the status and the annexes, and closes up the block without addresses.
func (a *arguments) bind(r *lower.Result) {
	a.offsets, a.bindings = make([]int, len(r.Offsets)), map[*ir.Memory]int{}
	var layout abi.Layout
	for i, p := range r.Kernel.Params {
		if backend.IsStatus(r, p.Mem) {
			continue
		}
		size, align := params.Slot(p)
		if p.Mem != nil && p.Mem.Space == ir.Buffer {
			a.bindings[p.Mem] = len(a.bindings)
			size -= abi.BufferLength
		}
		a.offsets[i] = layout.Add(size, align)
	}
	a.size = layout.Size()
	status := len(a.bindings)
	a.bindings[r.Gate], a.bindings[r.Report], a.spill.Binding = status, status, status+1
}

// pushed returns the push constants. They are words, so that no device needs narrower access to them.
func (w *writer) pushed() *cells {
	if w.args.push != nil {
		return w.args.push
	}
	const class = spec.StorageClassPushConstant
	words := w.newType(spec.OpTypeArray, w.typ(ir.U32), w.word(uint32(w.args.pushed/4)))
	w.decorate(words, spec.DecorationArrayStride, 4)
	variable := w.global(class, w.blockType(words), "arguments")
	w.args.push = &cells{cell: ir.U32, class: class, pointer: func(p backend.Position) id {
		return w.emit(spec.OpAccessChain, w.pointerType(class, w.typ(ir.U32)), variable, w.word(0), w.element(p, 4))
	}}
	return w.args.push
}

func (w *writer) annexCells(a *Annex, name string) *cells {
	if a.cells != nil {
		return a.cells
	}
	c := &cells{cell: ir.U32, class: w.bufferClass()}
	a.cells = c
	if w.opts.Descriptors {
		c.pointer = func(p backend.Position) id { return w.bindingPointer(a.Binding, name, true, p, ir.U32) }
		return c
	}
	defer w.atEntry()()
	base := w.perThread(w.loadCells(w.pushed(), backend.Position{Offset: int64(a.Offset)}, ir.U64)[0])
	c.pointer = func(p backend.Position) id {
		if p.Index == nil {
			return w.devicePointer(base, backend.Position{Offset: p.Offset &^ 3}, ir.U32, false)
		}
		offset := w.op(spec.OpBitwiseAnd, ir.U32, w.linear(p, ir.U32), w.word(math.MaxUint32&^3))
		return w.devicePointer(w.op(spec.OpIAdd, ir.U64, base, w.resize(offset, ir.U32, ir.U64)), backend.Position{}, ir.U32, false)
	}
	return c
}

// loadBlock reads the argument block.
func (w *writer) loadBlock(p backend.Position, t ir.Type) []id {
	if p.Index == nil && int(p.Offset)+t.Size() <= w.args.inline {
		return w.loadCells(w.pushed(), p, t)
	}
	return w.loadCells(w.annexCells(&w.args.spill, "spilled"), p, t)
}

func (w *writer) parameter(v *ir.Value) []id {
	defer w.atEntry()()
	i := w.args.scalars[v]
	ids := w.loadBlock(backend.Position{Offset: int64(w.args.offsets[i])}, v.Type)
	w.name(ids[0], w.kernel.Params[i].Name)
	return ids
}

// bufferWord returns the address or the length of a buffer.
func (w *writer) bufferWord(m *ir.Memory, offset int, suffix string) id {
	offset += w.args.offsets[w.args.memories[m]]
	if w.args.words[offset] == 0 {
		defer w.atEntry()()
		w.args.words[offset] = w.loadBlock(backend.Position{Offset: int64(offset)}, ir.U64)[0]
		w.name(w.args.words[offset], m.Name+suffix)
	}
	return w.args.words[offset]
}

func (w *writer) length(m *ir.Memory) id {
	return w.bufferWord(m, backend.Either(w.opts.Descriptors, 0, abi.BufferLength), "_length")
}

// address returns where a buffer starts. A binding has no address, so it is given one that is
// aligned and far from the others, and an empty binding is nil.
func (w *writer) address(m *ir.Memory) id {
	if !w.opts.Descriptors {
		return w.bufferWord(m, 0, "_address")
	}
	address := w.constant(ir.U64, uint64(w.args.bindings[m]+1)<<bindingSpacing)
	if backend.IsStatus(w.lowered, m) {
		return address
	}
	return w.op(spec.OpSelect, ir.U64, w.convert(w.length(m), ir.U64, ir.Bool), address, w.constant(ir.U64, 0))
}
