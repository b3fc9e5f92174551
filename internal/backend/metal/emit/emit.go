// Package emit translates Kiln's IR to the LLVM IR that the passes take, as any other producer would.
package emit

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/internal/backend/manifest"
	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/llvm"
)

// Target is the back end's name.
const Target = abi.TargetMetal

// A Result is a translated kernel.
type Result struct {
	Module   *llvm.Module
	Manifest *manifest.Manifest
	Lowered  *lower.Result
	// Float64 is the first instruction that calls a routine for float64, or nil.
	Float64 *ir.Value
}

// Options say what the system and its GPU have.
type Options struct {
	Fences   bool // from macOS 15
	Matrices bool // simdgroup_matrix
}

// A LimitError is the refusal of a valid kernel that needs what Metal lacks.
type LimitError struct {
	Refusal *ir.Error
	Need    string // what follows "it needs"
}

func (e *LimitError) Error() string { return e.Refusal.Error() }

type emitter struct {
	*llvm.Builder
	*lower.Result
	symbols *air.Symbols
	out     Result

	function *llvm.Function
	prologue *llvm.Builder // for what is computed once, ahead of the body
	values   []llvm.Value  // by ID
	memories map[*ir.Memory]llvm.Value
	lengths  map[*ir.Memory]llvm.Value
	builtins map[string]llvm.Value
	atomics  map[*ir.Memory]bool // which memories have atomic accesses
}

func newEmitter(m *llvm.Module, symbols *air.Symbols, lowered *lower.Result) *emitter {
	return &emitter{
		Builder: llvm.NewBuilder(m), Result: lowered, symbols: symbols,
		values: make([]llvm.Value, lowered.Kernel.NumValues()), memories: map[*ir.Memory]llvm.Value{},
		lengths: map[*ir.Memory]llvm.Value{}, builtins: map[string]llvm.Value{}, atomics: map[*ir.Memory]bool{},
	}
}

// Kernel lowers and translates a verified kernel.
func Kernel(k *ir.Kernel, opts Options) (*Result, error) {
	lowered, err := lowerKernel(k, opts.Matrices)
	if err != nil {
		return nil, err
	}
	if err := checkLimits(k.Name, lowered); err != nil {
		return nil, err
	}
	if v := needsFences(lowered); v != nil && !opts.Fences {
		const reason = "kernel %s: Metal has no fence before macOS 15, and this atomic operation must order other accesses to memory; build for macOS 15 or later"
		return nil, &LimitError{&ir.Error{Pos: v.Pos, Message: fmt.Sprintf(reason, k.Name)}, "the fences of macOS 15"}
	}
	m := &llvm.Module{DataLayout: air.DataLayout}
	e := newEmitter(m, air.NewSymbols(m), lowered)
	for v := range lowered.Kernel.Body.All() {
		e.atomics[v.Mem] = e.atomics[v.Mem] || v.Op.Atomic()
	}
	e.declare(k)
	e.allocateArrays()
	body := e.function.NewBlock("")
	e.AtEnd(body)
	e.block(lowered.Kernel.Body, nil, nil)
	e.prologue.Br(body)
	e.out.Module, e.out.Lowered = m, lowered
	return &e.out, nil
}

// ownSlots are those of the argument block and the status.
const ownSlots = 2

func checkLimits(name string, lowered *lower.Result) error {
	p, buffers := &lowered.Program, ownSlots
	for _, param := range lowered.Kernel.Params[lowered.Header:] {
		if param.Mem != nil && param.Mem.Space == ir.Buffer {
			buffers++
		}
	}
	for _, c := range []struct {
		need, limit int
		what        string
	}{
		{buffers, air.MaxBuffers, "buffers, counting one for its other arguments and one for faults"},
		{p.Group[0] * p.Group[1] * p.Group[2], air.MaxGroupThreads, "threads in a group"},
		{p.Shared, air.MaxSharedBytes, "bytes of shared memory"},
	} {
		if c.need > c.limit {
			need := fmt.Sprintf("%d %s, and Metal's limit is %d", c.need, c.what, c.limit)
			return &LimitError{&ir.Error{Message: fmt.Sprintf("kernel %s needs %s", name, need)}, need}
		}
	}
	return nil
}

// native reports whether the emitter translates v.
func native(_ *ir.Kernel, v *ir.Value) bool { return inHardware(v) || isCall(v) }

// inHardware reports whether Metal has v. Vectors are only moved, since Apple's GPUs compute lane by lane.
func inHardware(v *ir.Value) bool {
	t := backend.DataType(v)
	plain := func(t ir.Type) bool { return t.Lanes() == 1 && (!t.IsFloat() || t == ir.F32) }
	word := t == ir.I32 || t == ir.U32
	switch v.Op {
	case ir.OpTarget:
		return true
	case ir.OpVector, ir.OpExtract:
		return !backend.IsSmallFloat(t)
	case ir.OpLoad, ir.OpStore:
		return t.Scalar() != ir.Bool && !backend.IsSmallFloat(t) && (t.Lanes() <= 2 || t.Lanes() == 4)
	case ir.OpSelect:
		return plain(t) || t == ir.F64
	case ir.OpBitcast:
		return t.Lanes() == 1 && v.Type.Lanes() == 1 && isHeld(t) && isHeld(v.Type)
	case ir.OpConvert:
		return plain(t) && plain(v.Type) || t == ir.F16 && v.Type == ir.F32 || t == ir.F32 && v.Type == ir.F16
	case ir.OpMin, ir.OpMax, ir.OpRem, ir.OpAtomicMin, ir.OpAtomicMax:
		return plain(t) && t.IsInt()
	case ir.OpPow:
		return t == ir.F32
	case ir.OpPopCount, ir.OpLeadingZeros, ir.OpTrailingZeros, ir.OpBitReverse, ir.OpMulHigh, ir.OpSubgroupMin, ir.OpSubgroupMax:
		return word
	case ir.OpSubgroupSum, ir.OpSubgroupPrefixSum, ir.OpSubgroupShuffle:
		return word || t == ir.F32
	case ir.OpDot4, ir.OpSubgroupAny, ir.OpSubgroupAll:
		return false
	}
	return plain(t)
}

// isHeld reports whether a value can have the type t. Other small floats are replaced by their bits.
func isHeld(t ir.Type) bool { return t == ir.F16 || !backend.IsSmallFloat(t) }

// typeOf returns how a value is held. A float64 is an integer.
func typeOf(t ir.Type) *llvm.Type {
	switch {
	case t.Lanes() > 1:
		return llvm.Vector(uint64(t.Lanes()), typeOf(t.Scalar()))
	case t == ir.Bool:
		return llvm.I1
	case t == ir.F16:
		return llvm.Half
	case t == ir.F32:
		return llvm.Float
	}
	return llvm.Int(t.Bits())
}

// inMemory returns how one lane of a t is stored, and Metal's name for that.
func inMemory(t ir.Type) (*llvm.Type, string) {
	t = t.Scalar()
	if t == ir.Bool {
		return llvm.I8, "bool"
	}
	return typeOf(t), air.TypeName(typeOf(t), !t.IsSigned())
}

func (e *emitter) value(v *ir.Value) llvm.Value {
	if v.Op == ir.OpConst {
		return constant(typeOf(v.Type), v.Imm)
	}
	return e.values[v.ID]
}

func constant(t *llvm.Type, bits uint64) llvm.Value {
	switch {
	case t.IsVector():
		lanes := make([]llvm.Value, t.Len)
		for i := range lanes {
			lanes[i] = constant(t.Elem, bits)
		}
		return llvm.ConstAggregate(t, lanes...)
	case t.IsFloat():
		return &llvm.FloatConst{Typ: t, Lo: bits}
	}
	return llvm.ConstInt(t, int64(bits))
}

func i32(n int) llvm.Value   { return llvm.ConstInt(llvm.I32, int64(n)) }
func i64(n int64) llvm.Value { return llvm.ConstInt(llvm.I64, n) }

// identifier returns a name that Metal's tools can show and a host can ask for.
func identifier(name, otherwise string) string {
	if name == "" {
		return otherwise
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return '_'
	}, name)
}

// names gives each thing its own name.
type names map[string]bool

func (taken names) add(name string) string {
	name = identifier(name, "arg")
	for stem, n := name, len(taken); taken[name]; n++ {
		name = stem + "_" + strconv.Itoa(n)
	}
	taken[name] = true
	return name
}
