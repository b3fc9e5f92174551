package opt

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/linear"
	"github.com/gokiln/kiln/ir"
)

// integer simplifies an operator of two integers or two bools.
func (f *folder) integer(op ir.Op, x, y *ir.Value) *ir.Value {
	t := x.Type
	if isConst(y) {
		if simpler := f.withConstant(op, x, y); simpler != nil {
			return simpler
		}
	}
	switch op {
	case ir.OpAdd, ir.OpSub:
		return f.sum(op, x, y)
	case ir.OpAnd, ir.OpOr:
		if x == y {
			return x
		}
	case ir.OpXor:
		if x == y {
			return f.int(t, 0)
		}
	case ir.OpMin, ir.OpMax:
		return f.extreme(op, x, y)
	case ir.OpDiv, ir.OpRem:
		if below, _ := f.decide(ir.OpLt, x, y); below && f.of(x).lo >= 0 && op == ir.OpRem {
			return x
		}
	}
	return nil
}

// extreme returns the operand that a minimum or a maximum is sure to give, or nil.
func (f *folder) extreme(op ir.Op, x, y *ir.Value) *ir.Value {
	for range 2 {
		if above, known := f.decide(ir.OpLt, y, x); known {
			if above == (op == ir.OpMax) {
				return x
			}
			return y
		}
		x, y = y, x
	}
	return nil
}

// sum moves constants to the outside of a sum or a difference, and cancels terms.
func (f *folder) sum(op ir.Op, x, y *ir.Value) *ir.Value {
	if isConst(y) {
		return nil
	}
	p, c := linear.Split(x)
	q, d := linear.Split(y)
	switch {
	case op == ir.OpAdd && (c != 0 || d != 0):
		return f.plus(f.op(op, p, q), c+d)
	case c != 0 || d != 0:
		return f.plus(f.op(op, p, q), c-d)
	case op == ir.OpAdd && y.Op == ir.OpSub && y.Args[1] == x:
		return y.Args[0]
	case op == ir.OpAdd && x.Op == ir.OpSub && x.Args[1] == y:
		return x.Args[0]
	case op == ir.OpAdd:
	case x == y:
		return f.int(x.Type, 0)
	case x.Op == ir.OpMul && y.Op == ir.OpMul:
		if n, rows := rowsBetween(x, y); n != nil {
			return f.op(ir.OpMul, n, f.int(n.Type, rows))
		}
	case x.Op == ir.OpAdd && x.Args[0] == y:
		return x.Args[1]
	case x.Op == ir.OpAdd && x.Args[1] == y:
		return x.Args[0]
	}
	return nil
}

// rowsBetween returns n and c if end is (i+c)*n and start is i*n, as when rows are sliced from a matrix.
func rowsBetween(end, start *ir.Value) (*ir.Value, int64) {
	if end.Op != ir.OpMul || start.Op != ir.OpMul {
		return nil, 0
	}
	for i, n := range end.Args {
		base, c := linear.Split(end.Args[1-i])
		if j := slices.Index(start.Args, n); j >= 0 {
			if other, d := linear.Split(start.Args[1-j]); other == base {
				return n, c - d
			}
		}
	}
	return nil, 0
}

func (f *folder) withConstant(op ir.Op, x, y *ir.Value) *ir.Value {
	t, s, n := x.Type, f.of(x), f.of(y).lo
	ones := y == f.int(t, -1)
	log, power := powerOfTwo(n)
	base, c := linear.Split(x)
	smallOffset := exactly(c).within(interval{-maxOffset, maxOffset}) // a hash's is not, and moving it would spoil a rotation
	switch {
	case n == 0 && slices.Contains([]ir.Op{ir.OpAdd, ir.OpSub, ir.OpOr, ir.OpXor, ir.OpShl, ir.OpShr}, op),
		n == 1 && (op == ir.OpMul || op == ir.OpDiv),
		op == ir.OpAnd && (ones || s.lo >= 0 && filled(s.hi)&^n == 0):
		return x
	case n == 0 && (op == ir.OpMul || op == ir.OpAnd), ones && op == ir.OpOr:
		return y
	case ones && op == ir.OpXor:
		return f.op(ir.OpNot, x)
	case op == ir.OpSub:
		return f.plus(x, -n)
	case x.Op == op && isConst(x.Args[1]) && slices.Contains([]ir.Op{ir.OpAdd, ir.OpMul, ir.OpAnd, ir.OpOr, ir.OpXor}, op):
		return f.op(op, x.Args[0], f.op(op, x.Args[1], y))
	case c != 0 && (op == ir.OpMul || op == ir.OpShl && smallOffset):
		return f.op(ir.OpAdd, f.op(op, base, y), f.op(op, x.Args[1], y))
	case power && op == ir.OpDiv && (s.lo >= 0 || !t.IsSigned()):
		return f.op(ir.OpShr, x, f.int(t, log))
	case power && op == ir.OpRem && (s.lo >= 0 || !t.IsSigned()):
		return f.op(ir.OpAnd, x, f.int(t, n-1))
	}
	return nil
}
