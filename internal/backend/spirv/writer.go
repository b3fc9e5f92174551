package spirv

import (
	"fmt"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/internal/binary/spirv/spec"
	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/ir"
)

const entryName = "main"

// A writer translates one lowered kernel. It holds a vector as one id for each lane.
type writer struct {
	module
	opts    Options
	lowered *lower.Result
	kernel  *ir.Kernel
	survey  survey
	args    arguments
	pool    *pool // nil if there is none
	err     error

	backend.Values[id]
	arrays      map[*ir.Memory]*cells
	bindings    map[bindingView]id
	bases       map[*ir.Memory]id
	addresses   backend.Addresses[id]
	fragments   map[uint64]id // variables of cooperative matrices, by number
	combiners   map[ir.Op]id  // functions that reduce them
	hiddenZero  id
	opaqueZeros map[ir.Type]id
	builtins    map[spec.BuiltIn]id
	files       map[string]id

	// The function is variables, then prologue, then body. Code goes to out, one of the last two.
	variables, prologue, body section
	out                       *section
	label                     id // of the open block, or 0 after a terminator
	line                      ir.Pos
	loop                      *loop
	depth                     int
	nesting                   nesting
}

func newWriter(lowered *lower.Result, opts Options) *writer {
	w := &writer{
		module:      newModule(),
		opts:        opts,
		lowered:     lowered,
		kernel:      lowered.Kernel,
		survey:      newSurvey(lowered, opts.unit),
		arrays:      map[*ir.Memory]*cells{},
		bindings:    map[bindingView]id{},
		bases:       map[*ir.Memory]id{},
		opaqueZeros: map[ir.Type]id{},
		builtins:    map[spec.BuiltIn]id{},
		fragments:   map[uint64]id{},
		combiners:   map[ir.Op]id{},
		files:       map[string]id{},
	}
	w.Values = backend.NewValues(w.kernel, w.constant, w.parameter, w.fail)
	w.out = &w.body
	w.pool = planPool(w.kernel, &opts, &w.survey)
	w.args = placeArguments(lowered, opts, &w.survey, w.pool)
	return w
}

// write returns the whole module.
func (w *writer) write() ([]uint32, error) {
	entry, void := w.newID(), w.internType(spec.OpTypeVoid)
	w.name(entry, w.kernel.Name)
	if w.survey.needsMemoryModel() {
		w.need(spec.CapabilityVulkanMemoryModel, abi.FeatureMemoryModel)
	}
	var head section
	head.add(spec.OpFunction, void, entry, uint32(spec.FunctionControlNone), w.internType(spec.OpTypeFunction, void))
	w.label = w.newID()
	head.add(spec.OpLabel, w.label)
	if w.pool != nil {
		w.claimSlot()
	}
	w.kernelBody()
	w.body.add(spec.OpFunctionEnd)
	if len(w.combiners) > 0 {
		forTiles().writeCombiners(w)
	}

	size := w.localSize()
	w.modes.add(spec.OpExecutionMode, entry, uint32(spec.ExecutionModeLocalSize), uint32(size[0]), uint32(size[1]), uint32(size[2]))
	w.floatControls(entry)
	if w.bound > maxBound {
		w.fail(nil, "it needs more than SPIR-V's limit of %d ids", maxBound)
	}
	if len(w.globals) > maxOperands-8 {
		w.fail(nil, "it has more buffers and shared arrays than a SPIR-V entry point can list")
	}
	if w.err != nil {
		return nil, w.err
	}
	return w.assemble(entry, head, w.variables, w.prologue, w.body), nil
}

// fail keeps the first error. Translation goes on, and its output is dropped.
func (w *writer) fail(pos *ir.Pos, format string, args ...any) {
	if w.err == nil {
		w.err = &ir.Error{Pos: pos, Message: fmt.Sprintf("kernel %s: %s", w.kernel.Name, fmt.Sprintf(format, args...))}
	}
}

// emit writes an instruction that has a result.
//
//go:noinline
func (w *writer) emit(op spec.Op, typ id, operands ...uint32) id {
	result := w.newID()
	*w.out = append(append(*w.out, uint32(len(operands)+3)<<16|uint32(op), typ, result), operands...)
	return result
}

// op is emit for a result that has an IR type.
func (w *writer) op(op spec.Op, t ir.Type, operands ...uint32) id {
	if t.Bits() == 64 && w.opts.has(abi.QuirkJoinsWords) {
		operands = w.keptWhole(op, t, operands)
	}
	return w.emit(op, w.typ(t), operands...)
}

//go:noinline
func (w *writer) extended(inst spec.GLSL, typ id, operands ...id) id {
	if w.glsl == 0 {
		w.glsl = w.newID()
	}
	return w.emit(spec.OpExtInst, typ, append([]uint32{w.glsl, uint32(inst)}, operands...)...)
}

// atEntry sends code to the start of the function, where it dominates every use, until the result is called.
func (w *writer) atEntry() (restore func()) {
	out := w.out
	w.out = &w.prologue
	return func() { w.out = out }
}

// instruction translates anything but control flow, and returns the lanes of its value.
func (w *writer) instruction(v *ir.Value) []id {
	switch op := v.Op; {
	case op == ir.OpExp2 && v.Flags.Has(ir.Approximate):
		return w.lanewise(v)
	case !w.opts.native(w.kernel, v):
		w.fail(v.Pos, "SPIR-V has no %s of %s", op, backend.DataType(v))
		return make([]id, v.Type.Lanes())
	case op.Lanewise():
		return w.lanewise(v)
	case op == ir.OpBitcast:
		return w.bitcast(w.Lanes(v.Args[0]), v.Args[0].Type.Scalar(), v.Type.Scalar())
	case op == ir.OpVector:
		return w.Flatten(v.Args)
	case op == ir.OpExtract:
		return w.Lanes(v.Args[0])[v.Imm : v.Imm+1]
	case op == ir.OpLoad:
		return w.load(v)
	case op == ir.OpStore:
		w.store(v)
		return nil
	case op == ir.OpBarrier:
		w.barrier(v.Flags.Has(ir.SharedOnly))
		return nil
	case op == ir.OpTarget:
		return forTiles().fragment(w, v)
	case op.Atomic():
		return []id{w.atomic(v)}
	case op.SubgroupWide():
		return []id{w.subgroup(v)}
	case op == ir.OpLen:
		return []id{w.length(v.Mem)}
	case op == ir.OpAddress:
		return []id{w.address(v.Mem)}
	}
	return []id{w.threadPlace(v)}
}

// markLine ties the instructions that follow to a place in the source.
func (w *writer) markLine(pos *ir.Pos) {
	if !w.opts.Lines || pos == nil || pos.File == w.line.File && pos.Line == w.line.Line {
		return
	}
	if w.files[pos.File] == 0 {
		w.files[pos.File] = w.newID()
		w.strings.add(spec.OpString, append([]uint32{w.files[pos.File]}, literal(pos.File)...)...)
	}
	w.out.add(spec.OpLine, w.files[pos.File], uint32(pos.Line), uint32(pos.Col))
	w.line = *pos
}

// floatControls asks for Go's floating point, as far as the options allow, in each width that is used.
func (w *writer) floatControls(entry id) {
	declared := func(bits uint32) bool {
		return w.interned[declaration{op: spec.OpTypeFloat, operands: [3]uint32{bits, 0, 1}}] != 0
	}
	for _, c := range floatControls {
		// NVIDIA's driver has no mode for float32's denormals, but keeps them in a kernel that keeps float16's.
		borrowed := c.feature == abi.FeatureDenormals16 && w.opts.has(abi.QuirkSharesDenormals) && declared(32) && !w.kernel.FastMath
		wanted := (declared(c.bits) || borrowed) && (!w.kernel.FastMath || c.bits == 16)
		if c.mode == spec.ExecutionModeRoundingModeRTE { // which other widths need only where they are tied to float16
			wanted = declared(16)
		}
		if wanted && w.opts.has(c.feature) {
			w.need(c.capability, c.feature)
			w.modes.add(spec.OpExecutionMode, entry, uint32(c.mode), c.bits)
		}
	}
}

var floatControls = []struct {
	feature    string
	bits       uint32
	mode       spec.ExecutionMode
	capability spec.Capability
}{
	{abi.FeatureExactSpecials16, 16, spec.ExecutionModeSignedZeroInfNanPreserve, spec.CapabilitySignedZeroInfNanPreserve},
	{abi.FeatureExactSpecials32, 32, spec.ExecutionModeSignedZeroInfNanPreserve, spec.CapabilitySignedZeroInfNanPreserve},
	{abi.FeatureExactSpecials64, 64, spec.ExecutionModeSignedZeroInfNanPreserve, spec.CapabilitySignedZeroInfNanPreserve},
	{abi.FeatureDenormals16, 16, spec.ExecutionModeDenormPreserve, spec.CapabilityDenormPreserve},
	{abi.FeatureDenormals32, 32, spec.ExecutionModeDenormPreserve, spec.CapabilityDenormPreserve},
	{abi.FeatureDenormals64, 64, spec.ExecutionModeDenormPreserve, spec.CapabilityDenormPreserve},
	{abi.FeatureRounding16, 16, spec.ExecutionModeRoundingModeRTE, spec.CapabilityRoundingModeRTE},
	{abi.FeatureRounding32, 32, spec.ExecutionModeRoundingModeRTE, spec.CapabilityRoundingModeRTE},
	{abi.FeatureRounding64, 64, spec.ExecutionModeRoundingModeRTE, spec.CapabilityRoundingModeRTE},
}
