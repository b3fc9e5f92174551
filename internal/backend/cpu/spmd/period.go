package spmd

import (
	"math"

	"github.com/gokiln/kiln/ir"
)

// A gang's first thread is a multiple of its lanes. So for a power of two n of at least that many,
// me/n is the same in all lanes, and me%n grows by one from lane to lane. No test is needed.

// periodic returns the n of such an instruction and the stride of its result, or 0 for any other.
func (a *analysis) periodic(v *ir.Value) (period, stride int64) {
	if len(v.Args) != 2 || !wordSized(v.Type) || a.leastPeriod == 0 || !a.rows {
		return 0, 0
	}
	x := v.Args[0]
	n, constant := v.Args[1].Int()
	switch op := v.Op; {
	case !constant || n <= 0:
		return 0, 0
	case op == ir.OpAnd && n&1 == 0:
		period = n & -n
	case op == ir.OpAnd:
		period, stride = (n+1)&^n, 1
	case op == ir.OpShr && n < 31:
		period = 1 << n
	case (op == ir.OpDiv || op == ir.OpRem) && n&(n-1) == 0 && (!x.Type.IsSigned() || a.interval(x).lo >= 0):
		period, stride = n, either[int64](op == ir.OpRem, 1, 0)
	}
	if period < a.leastPeriod {
		return 0, 0
	}
	if period = min(period, a.alignment(x, maxSteps)); period < a.leastPeriod || a.shape(x).kind != linear {
		return 0, 0
	}
	return period, stride
}

// alignment returns the most lanes in a gang for which v counts up by one from a multiple of them.
func (a *analysis) alignment(v *ir.Value, depth int) int64 {
	switch {
	case depth == 0 || a.shape(v).stride != 1:
		return 0
	case v.Op == ir.OpLane, v.Op == ir.OpLocal:
		return math.MaxInt64
	case v.Op == ir.OpConvert:
		return a.alignment(v.Args[0], depth-1)
	case v.Op == ir.OpAdd:
		x, y := v.Args[0], v.Args[1]
		if a.shape(x).uniform() {
			x, y = y, x
		}
		return either(a.shape(y).uniform(), min(a.alignment(x, depth-1), factor(y, 4)), 0)
	}
	period, _ := a.periodic(v)
	return period
}

// factor returns a power of two that divides v, up to maxLanes.
func factor(v *ir.Value, depth int) int64 {
	switch {
	case v.Op == ir.OpConst:
		n := int64(v.Imm) | maxLanes
		return n & -n
	case depth == 0 || !wordSized(v.Type):
	case v.Op == ir.OpConvert:
		return either(v.Args[0].Type.IsInt(), factor(v.Args[0], depth-1), 1)
	case v.Op == ir.OpAdd:
		return min(factor(v.Args[0], depth-1), factor(v.Args[1], depth-1))
	case v.Op == ir.OpMul:
		return min(factor(v.Args[0], depth-1)*factor(v.Args[1], depth-1), maxLanes)
	case v.Op == ir.OpShl && v.Args[1].Op == ir.OpConst && v.Args[1].Imm < 32:
		return min(int64(1)<<v.Args[1].Imm, maxLanes)
	}
	return 1
}
