package emulate

import (
	"fmt"
	"slices"

	"github.com/gokiln/kiln/ir"
)

// A Routine is one operator in simpler instructions, for a back end that calls it as a function.
type Routine struct {
	// Kernel has a scalar parameter for each operand. Its body has no terminator, and reads no memory but its own tables.
	Kernel *ir.Kernel
	Result *ir.Value
}

// NewRoutine expands a lanewise operator on scalars until native accepts all its instructions.
// Operands and results that are floats other than float32 travel as their bits.
func NewRoutine(op ir.Op, result ir.Type, operands []ir.Type, native func(*ir.Kernel, *ir.Value) bool) (*Routine, error) {
	held := func(t ir.Type) ir.Type {
		if isOptional(t) {
			return t.Unsigned()
		}
		return t
	}
	b := ir.NewElementKernel(op.String(), 1)
	args := make([]*ir.Value, len(operands))
	for i, t := range operands {
		args[i] = b.Bitcast(t, b.Scalar(fmt.Sprint("x", i), held(t)))
	}
	value := b.Bitcast(held(result), b.Emit(ir.Value{Op: op, Type: result, Args: args}))
	// A print keeps the value alive through the expansion, and shows what has become of it.
	keep := b.Emit(ir.Value{Op: ir.OpPrint, Text: "{}", Args: []*ir.Value{value}})
	k, err := b.Finish()
	if err != nil {
		return nil, err
	}
	if err := Expand(k, func(k *ir.Kernel, v *ir.Value) bool { return v.Op == ir.OpPrint || native(k, v) }); err != nil {
		return nil, err
	}
	k.Body.Values = k.Body.Values[:len(k.Body.Values)-2]
	return &Routine{k, keep.Args[0]}, nil
}

// Float64Cost returns about how many instructions each lane of an operator takes on a target that has all but float64.
func Float64Cost(v *ir.Value) (int, error) {
	operands := make([]ir.Type, len(v.Args))
	for i, x := range v.Args {
		operands[i] = x.Type.Scalar()
	}
	routine, err := NewRoutine(v.Op, v.Type.Scalar(), operands, func(_ *ir.Kernel, v *ir.Value) bool { return !MentionsFloat64(v) })
	if err != nil {
		return 0, err
	}
	return len(slices.Collect(routine.Kernel.Body.All())), nil
}

// MentionsFloat64 reports whether an instruction takes or gives float64. A target that has none of those gets it in software.
func MentionsFloat64(v *ir.Value) bool {
	isFloat64 := func(x *ir.Value) bool { return x.Type.Scalar() == ir.F64 }
	return isFloat64(v) || slices.ContainsFunc(v.Args, isFloat64)
}
