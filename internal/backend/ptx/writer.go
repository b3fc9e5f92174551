package ptx

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/ir"
)

// An operand is a register, an immediate or an address, as the text has it.
type operand = string

// A class is a kind of register.
type class int

const (
	predicate class = iota
	half            // only on the way into and out of a float16 instruction
	word
	double
)

var classes = [...]struct{ typ, prefix string }{
	predicate: {"pred", "%p"},
	half:      {"b16", "%h"},
	word:      {"b32", "%r"},
	double:    {"b64", "%rd"},
}

// classOf returns the registers that hold t's lanes. A narrow integer fills a word, always
// extended by its own sign, and a small float is held as its bits, extended with zeros.
//
//go:noinline
func classOf(t ir.Type) class {
	switch {
	case t.Scalar() == ir.Bool:
		return predicate
	case t.Bits() == 64:
		return double
	}
	return word
}

// suffix returns the instruction type for the register that holds the scalar t.
func suffix(t ir.Type) string {
	wide := t.Bits() == 64
	switch {
	case t == ir.Bool:
		return ".pred"
	case t == ir.F32, t == ir.F64:
		return backend.Either(wide, ".f64", ".f32")
	case t.IsSigned():
		return backend.Either(wide, ".s64", ".s32")
	}
	return backend.Either(wide, ".u64", ".u32")
}

// untyped is suffix for instructions that take only bits.
func untyped(t ir.Type) string { return "." + classes[classOf(t)].typ }

// A writer translates one lowered kernel. It holds a vector as one operand for each lane.
type writer struct {
	lowered *lower.Result
	kernel  *ir.Kernel
	inline  int
	lines   bool
	recent  bool  // the code is for sm_80 or later
	role    *role // nil unless the kernel has roles
	err     error

	backend.Values[operand]
	params    map[*ir.Value]int
	offsets   map[*ir.Memory]int // in the argument block
	bases     map[*ir.Memory]operand
	shared    map[*ir.Memory]int // offsets, if the shared arrays are one block
	unset     map[*ir.Value]bool // held sums that are zero, and whose registers do not say so
	holding   map[*ir.Value]bool // the sums that wgmma has
	addresses backend.Addresses[operand]
	spill     operand
	members   operand
	files     map[string]int
	registers [len(classes)]int
	labels    int

	upperHalves map[operand]operand     // the words that some bfloat16s were taken from
	firstSums   map[*ir.Value]*ir.Value // the first index into an array of which each value is a term
	banked      map[uint64]bool         // the float64s in the constant bank
	hasZero     bool                    // whether the bank has the zero of opaque

	globals, arrays, prologue, body bytes.Buffer
	out                             *bytes.Buffer // the prologue or the body
	line                            ir.Pos
	loop                            *loop
}

func newWriter(lowered *lower.Result, inline int, lines bool) *writer {
	w := &writer{
		lowered: lowered,
		kernel:  lowered.Kernel,
		inline:  inline,
		lines:   lines,
		params:  map[*ir.Value]int{},
		offsets: map[*ir.Memory]int{},
		bases:   map[*ir.Memory]operand{},
		unset:   map[*ir.Value]bool{},
		holding: map[*ir.Value]bool{},

		upperHalves: map[operand]operand{},
		firstSums:   map[*ir.Value]*ir.Value{},
		banked:      map[uint64]bool{},
		files:       map[string]int{},
	}
	w.Values = backend.NewValues(w.kernel, w.constant, func(v *ir.Value) []operand { return w.loadAtEntry(w.params[v], v.Type) }, w.fail)
	w.out = &w.body
	for i, p := range w.kernel.Params {
		if p.Mem != nil {
			w.offsets[p.Mem] = lowered.Offsets[i]
		} else {
			w.params[p.Value] = lowered.Offsets[i]
		}
	}
	return w
}

// fail keeps the first error. Translation goes on, and its output is dropped.
func (w *writer) fail(pos *ir.Pos, format string, args ...any) {
	if w.err == nil {
		w.err = &ir.Error{Pos: pos, Message: "kernel " + w.kernel.Name + ": " + fmt.Sprintf(format, args...)}
	}
}

func (w *writer) register(c class) operand {
	w.registers[c]++
	return classes[c].prefix + strconv.Itoa(w.registers[c]-1)
}

func (w *writer) newLanes(t ir.Type) []operand {
	lanes := make([]operand, t.Lanes())
	for i := range lanes {
		lanes[i] = w.register(classOf(t))
	}
	return lanes
}

// emit writes one instruction.
func (w *writer) emit(op string, operands ...operand) {
	w.out.WriteByte('\t')
	w.out.WriteString(op)
	for i, x := range operands {
		w.out.WriteString(backend.Either(i == 0, " ", ", "))
		w.out.WriteString(x)
	}
	w.out.WriteString(";\n")
}

// def writes an instruction whose first operand is a new register, and returns that.
func (w *writer) def(c class, op string, operands ...operand) operand {
	result := w.register(c)
	w.emit(op, append([]operand{result}, operands...)...)
	return result
}

// typed is def for an instruction whose operands and result are all of type t.
func (w *writer) typed(op string, t ir.Type, operands ...operand) operand {
	return w.def(classOf(t), op+suffix(t), operands...)
}

// atEntry sends code to the start of the kernel, before every use, until the result is called.
func (w *writer) atEntry() (restore func()) {
	out := w.out
	w.out = &w.prologue
	return func() { w.out = out }
}

func number[T int | int64 | uint32](n T) operand { return strconv.FormatInt(int64(n), 10) }

// constant returns the scalar of type t that has the given bits.
func (w *writer) constant(t ir.Type, bits uint64) operand {
	switch unused := 64 - t.Bits(); {
	case t == ir.Bool:
		defer w.atEntry()()
		return w.def(predicate, "setp.ne.u32", number(int(bits)), "0")
	case t == ir.F32:
		return fmt.Sprintf("0f%08X", bits)
	case t == ir.F64:
		return fmt.Sprintf("0d%016X", bits)
	case unused == 0 && int64(bits) != int64(int32(bits)):
		return fmt.Sprintf("0x%X", bits)
	case t.IsSigned():
		return number(int64(bits) << unused >> unused)
	}
	return number(int64(bits))
}

// instruction translates anything but control flow, and returns the lanes of its value.
func (w *writer) instruction(v *ir.Value) []operand {
	if !native(w.kernel, v) {
		w.fail(v.Pos, "PTX has no %s of %s", v.Op, backend.DataType(v))
		return w.newLanes(v.Type)
	}
	switch v.Op {
	case ir.OpTarget:
		return forTiles().target(w, v)
	case ir.OpLoad:
		return w.load(v)
	case ir.OpStore:
		w.store(v)
		return nil
	case ir.OpBarrier:
		w.barrier()
		return nil
	case ir.OpAddress:
		return w.loadAtEntry(w.offsets[v.Mem], ir.U64)
	case ir.OpLen:
		return w.loadAtEntry(w.offsets[v.Mem]+abi.BufferLength, ir.I64)
	case ir.OpVector:
		return w.Flatten(v.Args)
	case ir.OpExtract:
		return []operand{w.Lanes(v.Args[0])[v.Imm]}
	case ir.OpBitcast:
		return w.reinterpret(v.Args[0], v.Type.Scalar())
	}
	switch {
	case v.Op.Lanewise():
		return w.lanewise(v)
	case v.Op.Atomic():
		return []operand{w.atomic(v)}
	case v.Op == ir.OpSubgroupAny && w.lowered.VotesApart:
		return []operand{w.def(predicate, "vote.sync.any.pred", w.Scalar(v.Args[0]), w.def(word, "activemask.b32"))}
	case v.Op.SubgroupWide():
		return []operand{w.subgroup(v)}
	}
	return []operand{w.threadPlace(v)}
}

// markLine ties the instructions that follow to a place in the source.
func (w *writer) markLine(pos *ir.Pos) {
	if !w.lines || pos == nil || pos.File == "" || pos.File == w.line.File && pos.Line == w.line.Line {
		return
	}
	if w.files[pos.File] == 0 {
		w.files[pos.File] = len(w.files) + 1
		fmt.Fprintf(&w.globals, ".file %d %s\n", len(w.files), quoted(pos.File))
	}
	fmt.Fprintf(w.out, "\t.loc %d %d %d\n", w.files[pos.File], max(int32(pos.Line), 0), max(int32(pos.Col), 0))
	w.line = *pos
}
