package compile

import (
	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/internal/compiler/check/vm"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// none stands where the machine lacks an operator.
const none = vm.Move

// operators has the forms for unsigned integers and bools, for signed integers, and for floats.
var operators = map[ir.Op][3]vm.Op{
	ir.OpAdd:  {vm.Add, vm.Add, vm.AddFloat},
	ir.OpSub:  {vm.Sub, vm.Sub, vm.SubFloat},
	ir.OpMul:  {vm.Mul, vm.Mul, vm.MulFloat},
	ir.OpDiv:  {vm.Div, vm.DivSigned, vm.DivFloat},
	ir.OpMin:  {vm.Min, vm.MinSigned, vm.MinFloat},
	ir.OpMax:  {vm.Max, vm.MaxSigned, vm.MaxFloat},
	ir.OpAnd:  {vm.And, vm.And, none},
	ir.OpOr:   {vm.Or, vm.Or, none},
	ir.OpXor:  {vm.Xor, vm.Xor, none},
	ir.OpShl:  {vm.Shl, vm.Shl, none},
	ir.OpShr:  {vm.Shr, vm.ShrSigned, none},
	ir.OpEq:   {vm.Eq, vm.Eq, vm.EqFloat},
	ir.OpNe:   {vm.Ne, vm.Ne, none},
	ir.OpLt:   {vm.Lt, vm.LtSigned, vm.LtFloat},
	ir.OpLe:   {vm.Le, vm.LeSigned, vm.LeFloat},
	ir.OpSqrt: {none, none, vm.SqrtFloat},
}

// combiners has the operator with which an atomic or a subgroup operation combines values.
var combiners = map[ir.Op]ir.Op{
	ir.OpAtomicAdd: ir.OpAdd, ir.OpAtomicMin: ir.OpMin, ir.OpAtomicMax: ir.OpMax,
	ir.OpAtomicAnd: ir.OpAnd, ir.OpAtomicOr: ir.OpOr, ir.OpAtomicXor: ir.OpXor,
	ir.OpSubgroupSum: ir.OpAdd, ir.OpSubgroupPrefixSum: ir.OpAdd, ir.OpSubgroupMin: ir.OpMin, ir.OpSubgroupMax: ir.OpMax,
	ir.OpSubgroupAny: ir.OpOr, ir.OpSubgroupAll: ir.OpAnd,
}

var counterparts = map[ir.Op]vm.Op{
	ir.OpSelect: vm.Select, ir.OpBarrier: vm.Barrier, ir.OpUniform: vm.Uniform, ir.OpReturn: vm.Return,
	ir.OpSubgroupShuffle: vm.Shuffle, ir.OpSubgroupBallot: vm.Ballot, ir.OpSubgroupPrefixSum: vm.Prefix,
	ir.OpSubgroupSum: vm.Reduce, ir.OpSubgroupMin: vm.Reduce, ir.OpSubgroupMax: vm.Reduce, ir.OpSubgroupAny: vm.Reduce, ir.OpSubgroupAll: vm.Reduce,
}

func operator(op ir.Op, t ir.Type) vm.Op {
	switch forms := operators[op]; {
	case t.IsFloat():
		return forms[2]
	case t.IsSigned():
		return forms[1]
	default:
		return forms[0]
	}
}

// keepsBits reports whether v can share its operand's register.
func keepsBits(v *ir.Value) bool {
	if v.Op != ir.OpConvert {
		return v.Op == ir.OpBitcast
	}
	from, to := v.Args[0].Type, v.Type
	return from == to || to.IsInt() && !from.IsFloat() && (to.Bits() == from.Bits() || to.Bits() > from.Bits() && !from.IsSigned())
}

func (f *flattener) instruction(v *ir.Value) {
	switch {
	case edit.Accesses(v):
		f.access(v)
	case v.Op == ir.OpTarget:
		f.matrix(v)
	case v.Op == ir.OpCheck:
		f.emit(vm.Instruction{Op: vm.Check, X: f.register(v.Args[0])})
	case keepsBits(v), v.Op.Pure() && len(v.Args) == 0:
	case v.Op == ir.OpConvert:
		f.convert(v)
	default:
		in := vm.Instruction{Op: counterparts[v.Op]}
		for i, arg := range v.Args {
			*[]*int32{&in.X, &in.Y, &in.Z}[i] = f.register(arg)
			in.Bits = uint8(arg.Type.Bits())
		}
		if in.Op == none {
			in.Op = operator(v.Op, v.Args[0].Type)
		} else if combiner, ok := combiners[v.Op]; ok {
			in.Z = int32(operator(combiner, v.Type))
		}
		if v.Type != ir.Void {
			in.To = f.register(v)
		}
		f.emit(in)
	}
}

// convert goes through an integer of 64 bits.
func (f *flattener) convert(v *ir.Value) {
	from, to, x := v.Args[0].Type, v.Type, f.register(v.Args[0])
	step := func(op vm.Op, t ir.Type, y int32) {
		f.emit(vm.Instruction{Op: op, Bits: uint8(t.Bits()), To: f.register(v), X: x, Y: y})
		x = f.register(v)
	}
	switch {
	case to == ir.Bool:
		step(vm.Ne, from, f.constant(0))
		return
	case from.IsFloat() && to.IsFloat():
		step(vm.ResizeFloat, to, 0)
		return
	case from.IsFloat() && to == ir.U64:
		step(vm.UnsignedFromFloat, from, 0)
	case from.IsFloat():
		step(vm.SignedFromFloat, from, 0)
	case from.IsSigned() && from != ir.I64 && (to.IsFloat() || to.Bits() > from.Bits()):
		step(vm.Extend, from, 0)
	}
	switch {
	case to.IsFloat() && from.IsSigned():
		step(vm.FloatFromSigned, to, 0)
	case to.IsFloat():
		step(vm.FloatFromUnsigned, to, 0)
	case to.Bits() < 64:
		step(vm.And, to, f.constant(arith.Mask(to)))
	}
}
