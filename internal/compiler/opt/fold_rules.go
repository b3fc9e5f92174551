package opt

import (
	"math"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/ir"
)

func isConst(v *ir.Value) bool { return v.Op == ir.OpConst }

// dependsOnHost reports whether the last bit of an operator's result differs between the machines that may run the compiler.
func dependsOnHost(v *ir.Value) bool {
	return v.Type.Scalar() == ir.F64 && (v.Op == ir.OpPow || ir.OpRsqrt < v.Op && v.Op <= ir.OpTanh)
}

func isPowerOfTwo(v *ir.Value) bool {
	n, ok := v.Int()
	_, power := powerOfTwo(n)
	return ok && power
}

// simplify returns a simpler form of a pure instruction, or nil. It may put the operands in order.
//
// The rules lead to one form where there are several: constants go on the right and to the outside
// of sums, and integers are compared by OpEq and OpLt alone.
func (f *folder) simplify(v *ir.Value) *ir.Value {
	if len(v.Args) == 0 {
		return nil
	}
	if v.Op.Commutes() && isConst(v.Args[0]) {
		v.Args[0], v.Args[1] = v.Args[1], v.Args[0]
	}
	last := v.Args[len(v.Args)-1]
	if v.Op.Lanewise() || v.Op == ir.OpBitcast && v.Type.Lanes() == last.Type.Lanes() {
		if !slices.ContainsFunc(v.Args, func(arg *ir.Value) bool { return !isConst(arg) }) && !dependsOnHost(v) {
			var bits [3]uint64
			for i, arg := range v.Args {
				bits[i] = arg.Imm
			}
			return f.k.Const(v.Type, arith.Eval(v.Op, v.Type.Scalar(), last.Type.Scalar(), bits[:len(v.Args)]...))
		}
	}
	switch x := v.Args[0]; {
	case v.Op == ir.OpExtract && x.Op == ir.OpVector:
		return x.Args[v.Imm]
	case v.Op == ir.OpExtract && isConst(x), v.Op == ir.OpVector && isConst(x) && !slices.ContainsFunc(v.Args, func(y *ir.Value) bool { return y != x }):
		return f.k.Const(v.Type, x.Imm)
	case v.Op == ir.OpBitcast:
		return f.bitcast(v.Type, x)
	case v.Op == ir.OpConvert:
		return f.conversion(v.Type, x)
	case v.Op == ir.OpSelect:
		return f.selection(x, v.Args[1], v.Args[2])
	case (v.Op == ir.OpNot || v.Op == ir.OpNeg) && x.Op == v.Op:
		return x.Args[0]
	case v.Op.Compares() && isWidened(x, maxWidenedDepth) && isWidened(last, maxWidenedDepth):
		return f.op(v.Op, f.inFloat32(x), f.inFloat32(last))
	case x.Type.IsFloat():
		return f.float(v)
	case !bounded(x.Type):
		return nil
	case v.Op == ir.OpAbs && f.of(x).lo >= 0:
		return x
	case v.Op.Compares():
		return f.comparison(v.Op, x, last)
	case len(v.Args) == 2 && v.Op.Lanewise():
		return f.integer(v.Op, x, last)
	}
	return nil
}

func (f *folder) bitcast(t ir.Type, x *ir.Value) *ir.Value {
	switch {
	case x.Type == t:
		return x
	case scalarInt(t) && scalarInt(x.Type):
		return f.convert(t, x)
	case x.Op == ir.OpBitcast, x.Op == ir.OpConvert && scalarInt(x.Type) && scalarInt(x.Args[0].Type) && x.Args[0].Type.Size() == t.Size():
		return f.cast(ir.OpBitcast, t, x.Args[0])
	}
	return nil
}

func (f *folder) conversion(t ir.Type, x *ir.Value) *ir.Value {
	switch {
	case x.Type == t:
		return x
	case t == ir.Bool && scalarInt(x.Type):
		return f.op(ir.OpNe, x, f.int(x.Type, 0))
	case t == ir.F32 && x.Type == ir.F64 && x.Op == ir.OpSqrt && isWidened(x.Args[0], maxWidenedDepth):
		return f.op(ir.OpSqrt, f.inFloat32(x.Args[0])) // its two roundings are as good as one
	case (t == ir.F32 || scalarInt(t)) && isWidened(x, maxWidenedDepth):
		return f.convert(t, f.inFloat32(x))
	case !scalarInt(t) || !scalarInt(x.Type):
		return nil
	case x.Op == ir.OpBitcast && x.Type.Size() == t.Size():
		return f.cast(ir.OpBitcast, t, x.Args[0])
	case x.Op == ir.OpConvert && bounded(x.Args[0].Type) && (t.Bits() <= x.Type.Bits() || f.of(x.Args[0]).within(intervalOf(x.Type))):
		return f.convert(t, x.Args[0])
	}
	return nil
}

func (f *folder) float(v *ir.Value) *ir.Value {
	if len(v.Args) != 2 || !v.Op.Lanewise() || v.Type.Scalar() != ir.F32 && v.Type.Scalar() != ir.F64 {
		return nil
	}
	format, x, y := arith.Format(v.Type), v.Args[0], v.Args[1]
	if !isConst(y) {
		if f.k.FastMath && v.Op == ir.OpDiv && y.Op == ir.OpSqrt {
			return f.op(ir.OpMul, x, f.op(ir.OpRsqrt, y.Args[0]))
		}
		return nil
	}
	c := format.Decode(y.Imm)
	fraction, exponent := math.Frexp(math.Abs(c))
	switch {
	case (v.Op == ir.OpMul || v.Op == ir.OpDiv) && c == 1:
		return x
	case v.Op == ir.OpPow && c == 2:
		return f.op(ir.OpMul, x, x)
	case v.Op == ir.OpDiv && (fraction == 0.5 || f.k.FastMath && c != 0) && -100 < exponent && exponent < 100:
		return f.op(ir.OpMul, x, f.k.Const(v.Type, format.Encode(1/c)))
	case f.k.FastMath && c == 0 && (v.Op == ir.OpAdd || v.Op == ir.OpSub):
		return x
	}
	return nil
}

func (f *folder) selection(cond, x, y *ir.Value) *ir.Value {
	switch {
	case x == y, f.of(cond) == exactly(1), isConst(cond) && cond.Imm == 1:
		return x
	case f.of(cond) == exactly(0), isConst(cond):
		return y
	case cond.Op == ir.OpNot:
		return f.op(ir.OpSelect, cond.Args[0], y, x)
	case x.Op == ir.OpSelect && x.Args[0] == cond:
		return f.op(ir.OpSelect, cond, x.Args[1], y)
	case y.Op == ir.OpSelect && y.Args[0] == cond:
		return f.op(ir.OpSelect, cond, x, y.Args[2])
	case x.Op == ir.OpSelect && x.Args[2] == y && x.Type != ir.Bool:
		return f.op(ir.OpSelect, f.op(ir.OpAnd, cond, x.Args[0]), x.Args[1], y)
	case x.Type == ir.Bool:
		return f.logical(cond, x, y)
	case !scalarInt(x.Type) || cond.Op != ir.OpLt:
		return nil
	}
	a, b := cond.Args[0], cond.Args[1]
	before, c := f.exactOffset(y)
	switch {
	case a == x && (b == y || b == before && c == -1):
		return f.op(ir.OpMin, x, y)
	case a == y && b == x:
		return f.op(ir.OpMax, y, x)
	}
	return nil
}

func (f *folder) logical(cond, x, y *ir.Value) *ir.Value {
	switch {
	case x == cond, isConst(x) && x.Imm == 1:
		return f.op(ir.OpOr, cond, y)
	case y == cond, isConst(y) && y.Imm == 0:
		return f.op(ir.OpAnd, cond, x)
	case isConst(x):
		return f.op(ir.OpAnd, f.op(ir.OpNot, cond), y)
	case isConst(y):
		return f.op(ir.OpOr, f.op(ir.OpNot, cond), x)
	}
	return nil
}

func (f *folder) comparison(op ir.Op, x, y *ir.Value) *ir.Value {
	switch {
	case op == ir.OpNe:
		return f.op(ir.OpNot, f.op(ir.OpEq, x, y))
	case op == ir.OpLe:
		return f.op(ir.OpNot, f.op(ir.OpLt, y, x))
	case op == ir.OpLt && clampedBelow(x, y):
		return f.op(ir.OpNe, y, f.int(y.Type, 0))
	case op == ir.OpLt || !isConst(y):
		return nil
	case x.Type == ir.Bool && y.Imm == 1:
		return x
	case x.Type == ir.Bool:
		return f.op(ir.OpNot, x)
	case x.Op == ir.OpConvert && x.Args[0].Type == ir.Bool && y.Imm <= 1:
		return f.op(ir.OpEq, x.Args[0], f.k.Const(ir.Bool, y.Imm))
	case x.Op == ir.OpRem && y.Imm == 0 && isPowerOfTwo(x.Args[1]):
		return f.op(ir.OpEq, f.op(ir.OpAnd, x.Args[0], f.plus(x.Args[1], -1)), y)
	case constantChoice(x, 4):
		return f.op(ir.OpSelect, x.Args[0], f.op(ir.OpEq, x.Args[1], y), f.op(ir.OpEq, x.Args[2], y))
	}
	return nil
}

// clampedBelow reports whether x is min(i, n-1) in unsigned arithmetic, which is below n unless n is zero.
func clampedBelow(x, n *ir.Value) bool {
	if x.Op != ir.OpMin || !scalarInt(x.Type) || x.Type.IsSigned() {
		return false
	}
	return slices.ContainsFunc(x.Args, func(limit *ir.Value) bool {
		return limit.Op == ir.OpAdd && limit.Args[0] == n && isConst(limit.Args[1]) && limit.Args[1].Imm == math.MaxUint64>>(64-x.Type.Bits())
	})
}

// constantChoice reports whether v selects among a few constants, as a flag does.
func constantChoice(v *ir.Value, depth int) bool {
	if v.Op != ir.OpSelect || depth == 0 {
		return false
	}
	x, y := v.Args[1], v.Args[2]
	return isConst(x) && (isConst(y) || constantChoice(y, depth-1)) || isConst(y) && constantChoice(x, depth-1)
}
