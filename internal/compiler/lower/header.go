package lower

import (
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/abi/params"
	"github.com/gokiln/kiln/ir"
)

// header holds the scalars that the driver puts before a kernel's own parameters.
type header struct {
	launch, program *ir.Value
	extent, base    [3]*ir.Value
}

// addHeader adds the header's parameters, and lays out the argument block.
func (l *lowering) addHeader(k *ir.Kernel) {
	axes := abi.Axes(k.Rank)
	offsets, size := params.Offsets(k)
	source := k.Params
	k.Params = nil
	b := &ir.Builder{Kernel: k}
	name := func(name string) string {
		for slices.ContainsFunc(source, func(p ir.Param) bool { return p.Name == name }) {
			name += "_"
		}
		return name
	}
	l.Gate, l.Report = b.Output(name("kiln_gate"), ir.U32), b.Output(name("kiln_report"), ir.U32)
	l.launch, l.program = b.Scalar(name("kiln_launch"), ir.U32), b.Scalar(name("kiln_program"), ir.U32)
	l.Offsets = []int{abi.GateOffset, abi.ReportOffset, abi.LaunchOffset, abi.ProgramOffset}
	for axis := range axes {
		l.extent[axis] = b.Scalar(name("kiln_extent_"+"xyz"[axis:axis+1]), ir.I64)
		l.Offsets = append(l.Offsets, abi.ExtentOffset(axis))
	}
	for axis := range axes {
		l.base[axis] = b.Scalar(name("kiln_base_"+"xyz"[axis:axis+1]), ir.U32)
		l.Offsets = append(l.Offsets, abi.BaseOffset(axes, axis))
	}
	l.Extent, l.Header = l.extent[0], len(k.Params)
	k.Params = append(k.Params, source...)
	l.Offsets = append(l.Offsets, offsets...)
	l.Program.Axes, l.Program.Size = axes, size
}

// word returns an access to a fixed place in the gate or the report.
func word(b *ir.Builder, op ir.Op, m *ir.Memory, offset int64, operands ...*ir.Value) *ir.Value {
	v := ir.Value{Op: op, Mem: m, Scale: 1, Offset: offset, Args: append([]*ir.Value{b.Int(ir.U32, 0)}, operands...)}
	if op.Reads() {
		v.Type = ir.U32
	}
	if op.Atomic() {
		v.Imm = ir.Relaxed
	}
	return b.Emit(v)
}
