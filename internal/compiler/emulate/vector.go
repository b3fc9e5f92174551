package emulate

import (
	"slices"

	"github.com/gokiln/kiln/ir"
)

func (x num) lanes() []num {
	if x.Type.Lanes() == 1 {
		return []num{x}
	}
	lanes := make([]num, x.Type.Lanes())
	for i := range lanes {
		lanes[i] = x.b.num(x.b.Extract(x.Value, i))
	}
	return lanes
}

func (b *builder) join(lanes []num) num {
	if len(lanes) == 1 {
		return lanes[0]
	}
	return lanes[0].op(ir.OpVector, lanes[1:]...)
}

// split does a vector instruction in the longest pieces that the target has.
func (b *builder) split(v *ir.Value) num {
	total, width := dataType(v).Lanes(), 1
	for _, n := range []int{2, 4} {
		probe := piece(v, 0, n, func(i int) *ir.Value { return &ir.Value{Op: ir.OpParam, Type: v.Args[i].Type.Vector(n)} })
		if n < total && b.native(b.kernel, &probe) {
			width = n
		}
	}
	var operands [][]num
	for _, x := range b.operands(v) {
		operands = append(operands, x.lanes())
	}
	var result []num
	for first := 0; first < total; first += width {
		n := min(width, total-first)
		part := b.Emit(piece(v, first, n, func(i int) *ir.Value { return b.join(operands[i][first:][:n]).Value }))
		result = append(result, b.num(part).lanes()...)
	}
	if v.Type == ir.Void {
		return result[0]
	}
	return b.join(result)
}

// piece returns v for n lanes from first on. Operand gives that part of a vector operand.
func piece(v *ir.Value, first, n int, operand func(i int) *ir.Value) ir.Value {
	part := *v
	if v.Type != ir.Void {
		part.Type = v.Type.Vector(n)
	}
	part.Args = slices.Clone(v.Args)
	for i, arg := range v.Args {
		if arg.Type.Lanes() > 1 {
			part.Args[i] = operand(i)
		}
	}
	if skipped := uint64(first * dataType(v).Scalar().Size()); v.Mem != nil && skipped > 0 {
		part.Offset += int64(skipped)
		part.Imm = min(v.Imm, skipped&-skipped)
	}
	return part
}

// bitcast regroups the lanes' bits with shifts.
func (b *builder) bitcast(v *ir.Value) num {
	x, to := b.num(v.Args[0]), v.Type.Scalar()
	if x.Type.Lanes() == v.Type.Lanes() {
		if x.Type.Lanes() == 1 {
			return num{}
		}
		return b.split(v)
	}
	var result []num
	for group := range slices.Chunk(x.lanes(), max(1, to.Bits()/x.Type.Bits())) {
		word := group[0].bits()
		for i, lane := range group[1:] {
			word = word.to(to.Unsigned()).or(lane.bits().to(to.Unsigned()).shl((i + 1) * x.Type.Bits()))
		}
		result = append(result, word.to(to.Unsigned()).as(to))
		for shift := to.Bits(); shift < x.Type.Bits(); shift += to.Bits() {
			result = append(result, word.shr(shift).to(to.Unsigned()).as(to))
		}
	}
	return b.join(result)
}
