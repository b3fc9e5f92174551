package emulate

import (
	"fmt"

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
