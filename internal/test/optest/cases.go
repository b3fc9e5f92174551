// Package optest lists every operator of the IR on every type, packs them into kernels, and judges
// the results. Its oracle is built on math/big, and shares no code with the compiler or the interpreter.
package optest

import (
	"encoding/binary"
	"fmt"

	"github.com/gokiln/kiln/ir"
)

// Types lists the scalar types.
var Types = []ir.Type{
	ir.Bool, ir.I8, ir.I16, ir.I32, ir.I64, ir.U8, ir.U16, ir.U32, ir.U64,
	ir.F16, ir.BF16, ir.F32, ir.F64, ir.F8E4M3, ir.F8E5M2,
}

// A Case is an operator on scalar types.
type Case struct {
	Op              ir.Op
	Operand, Result ir.Type
}

func (c Case) String() string {
	if c.Op == ir.OpConvert || c.Op == ir.OpBitcast {
		return fmt.Sprintf("%v %v to %v", c.Op, c.Operand, c.Result)
	}
	return fmt.Sprintf("%v %v", c.Op, c.Operand)
}

// Arity returns how many of a row's operands the case uses.
func (c Case) Arity() int {
	switch {
	case c.Op < ir.OpAdd || c.Op >= ir.OpConvert:
		return 1
	case c.Op < ir.OpSelect:
		return 2
	}
	return 3
}

// Cases returns every operator on t that verifies, and every cast from it.
func Cases(t ir.Type) (cases []Case) {
	try := func(c Case) {
		if _, err := Kernel([]Case{c}, 1); err == nil {
			cases = append(cases, c)
		}
	}
	for op := ir.OpNeg; op < ir.OpConvert; op++ {
		if op.Compares() {
			try(Case{op, t, ir.Bool})
		} else {
			try(Case{op, t, t})
		}
	}
	for _, to := range Types {
		try(Case{ir.OpConvert, t, to})
		try(Case{ir.OpBitcast, t, to})
	}
	return cases
}

// Kernel applies cases of one operand type to the rows in its first three buffers, that many lanes
// at each index. Each case has 8 bytes for each row in the fourth, and fills them from the start.
func Kernel(cases []Case, lanes int) (*ir.Kernel, error) {
	t := cases[0].Operand
	b := ir.NewElementKernel("operators_"+t.Vector(lanes).String(), 1)
	i := b.Mul(b.Index(0), b.Int(ir.I64, int64(lanes)))
	var row [3]*ir.Value
	for n, name := range []string{"x", "y", "z"} {
		row[n] = b.LoadAs(t.Vector(lanes), b.Input(name, t), i)
	}
	out, rows := b.Output("out", ir.U64), b.Mul(b.Extent(0), b.Int(ir.I64, int64(lanes)))
	for n, c := range cases {
		args := append([]*ir.Value(nil), row[:c.Arity()]...)
		if c.Op == ir.OpSelect {
			args[0] = b.Convert(ir.Bool.Vector(lanes), args[0])
		}
		result := b.Emit(ir.Value{Op: c.Op, Type: c.Result.Vector(lanes), Args: args})
		size := int64(c.Result.Size())
		at := b.MulAdd(rows, b.Int(ir.I64, int64(n)*8/size), i)
		b.Emit(ir.Value{Op: ir.OpStore, Mem: out, Scale: size, Args: []*ir.Value{at, result}})
	}
	return b.Finish()
}

// A Row is the bits of three operands.
type Row [3]uint64

// Columns returns the contents of a Kernel's first three buffers.
func Columns(t ir.Type, rows []Row) (columns [3][]byte) {
	for _, row := range rows {
		for i, bits := range row {
			columns[i] = binary.LittleEndian.AppendUint64(columns[i], bits)[:len(columns[i])+t.Size()]
		}
	}
	return columns
}

// A Worst is the greatest error of one case, and where it arose.
type Worst struct {
	Case
	Ulps float64
	Row  Row
	Got  uint64
}

func (w Worst) String() string {
	show := func(t ir.Type, bits uint64) string {
		if t.IsFloat() {
			return fmt.Sprintf("%g (%#x)", Value(t, bits), bits)
		}
		return fmt.Sprintf("%#x", bits)
	}
	text := w.Case.String() + " of"
	for _, bits := range w.Row[:w.Arity()] {
		text += " " + show(w.Operand, bits)
	}
	return fmt.Sprintf("%s gave %s, which is off by %.3g ulp", text, show(w.Result, w.Got), w.Ulps)
}

// Measure judges what a Kernel wrote with Error or ErrorIfFlushed, and returns the worst of each case.
func Measure(cases []Case, rows []Row, out []byte, judge func(Case, Row, uint64) float64) []Worst {
	worst := make([]Worst, len(cases))
	for n, c := range cases {
		worst[n].Case = c
		for i, row := range rows {
			var bits [8]byte
			copy(bits[:], out[8*n*len(rows)+i*c.Result.Size():][:c.Result.Size()])
			got := binary.LittleEndian.Uint64(bits[:])
			if ulps := judge(c, row, got); ulps > worst[n].Ulps {
				worst[n] = Worst{c, ulps, row, got}
			}
		}
	}
	return worst
}
