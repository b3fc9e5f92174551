package backend

import "github.com/gokiln/kiln/ir"

// Values holds what stands for each lane of each value in a writer's output.
type Values[Lane any] struct {
	lanes [][]Lane // by the value's ID
	// The writer makes these on first use.
	constant  func(t ir.Type, bits uint64) Lane
	parameter func(v *ir.Value) []Lane
	fail      func(pos *ir.Pos, format string, args ...any)
}

// NewValues returns an empty table for a kernel.
func NewValues[Lane any](k *ir.Kernel, constant func(ir.Type, uint64) Lane, parameter func(*ir.Value) []Lane, fail func(*ir.Pos, string, ...any)) Values[Lane] {
	return Values[Lane]{make([][]Lane, k.NumValues()), constant, parameter, fail}
}

// Define says what stands for v.
func (t *Values[Lane]) Define(v *ir.Value, lanes []Lane) { t.lanes[v.ID] = lanes }

// Lanes returns what stands for v.
func (t *Values[Lane]) Lanes(v *ir.Value) []Lane {
	if t.lanes[v.ID] != nil {
		return t.lanes[v.ID]
	}
	lanes := make([]Lane, v.Type.Lanes())
	switch v.Op {
	case ir.OpConst:
		for i := range lanes {
			lanes[i] = t.constant(v.Type.Scalar(), v.Imm)
		}
	case ir.OpParam:
		lanes = t.parameter(v)
	default:
		t.fail(v.Pos, "internal error: %s is used before it is defined", v.Op)
	}
	t.Define(v, lanes)
	return lanes
}

// Scalar returns the only lane of v.
func (t *Values[Lane]) Scalar(v *ir.Value) Lane { return t.Lanes(v)[0] }

// Flatten returns the lanes of all the values in turn.
//
//go:noinline
func (t *Values[Lane]) Flatten(values []*ir.Value) (all []Lane) {
	for _, v := range values {
		all = append(all, t.Lanes(v)...)
	}
	return all
}
