package pass

import (
	"strings"

	"github.com/gokiln/kiln/llvm"
)

func (e expansion) integer(name string, result *llvm.Type, args []llvm.Value) llvm.Value {
	x, t := args[0], args[0].Type()
	signed, width := strings.HasPrefix(name, "s"), int64(t.Scalar().Bits)
	// AIR's intrinsics have only the usual widths, but optimisers make others.
	wide := usualWidth(t)
	spare := int64(wide.Scalar().Bits) - width
	extend := func(v llvm.Value, signed bool) llvm.Value { return resize(e.Builder, v, wide, signed) }
	call := func(name string, args ...llvm.Value) llvm.Value {
		return resize(e.Builder, e.callAIR(e.Builder, name, args...), t, false)
	}
	switch name {
	case "smin", "smax", "umin", "umax":
		return call(name[1:]+"."+name[:1], extend(x, signed), extend(args[1], signed))
	case "abs":
		return call("abs.s", extend(x, true))
	case "ctpop":
		return call("popcount", extend(x, false))
	case "ctlz":
		return e.unless(spare == 0, llvm.OpSub, call("clz", extend(x, false), llvm.ConstBool(false)), spare)
	case "cttz":
		bits := e.value(extend(x, false))
		if spare > 0 {
			bits = bits.Or(bits.Int(1).Left(int(width)))
		}
		return call("ctz", bits.IR, llvm.ConstBool(false))
	case "bitreverse":
		return call("reverse_bits", e.unless(spare == 0, llvm.OpShl, extend(x, false), spare))
	case "bswap":
		swapped := number(t, 0)
		for shift := int64(0); shift < width; shift += 8 {
			swapped = e.Op(llvm.OpOr, swapped, e.with(llvm.OpShl, e.with(llvm.OpAnd, e.with(llvm.OpLShr, x, shift), 0xff), width-8-shift))
		}
		return swapped
	case "fshl", "fshr":
		return e.funnel(name == "fshl", x, args[1], args[2])
	case "sshl.sat", "ushl.sat":
		value, count := e.value(x).Signed(signed), e.value(args[1])
		limit := value.Below(0).Pick(value.Least(), value.Largest())
		return value.Shl(count).Shr(count).Eq(value).Pick(value.Shl(count), limit).IR
	case "scmp", "ucmp":
		less, greater := llvm.IntULT, llvm.IntUGT
		if signed {
			less, greater = llvm.IntSLT, llvm.IntSGT
		}
		return e.choose(e.Cmp(less, x, args[1]), number(result, -1), resize(e.Builder, e.Cmp(greater, x, args[1]), result, false))
	case "sadd.with.overflow", "uadd.with.overflow", "ssub.with.overflow", "usub.with.overflow", "smul.with.overflow", "umul.with.overflow":
		value, overflows := e.checked(name[1:4], signed, x, args[1])
		return e.pair(result, value, overflows)
	case "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat":
		value, overflows := e.checked(name[1:4], signed, x, args[1])
		limit := number(t, 0)
		if signed {
			limit = e.choose(e.is(x, llvm.IntSLT, 0), e.value(x).Least().IR, e.value(x).Largest().IR)
		} else if name == "uadd.sat" {
			limit = number(t, -1)
		}
		return e.choose(overflows, limit, value)
	}
	return nil
}

func (e expansion) unless(needless bool, op llvm.Opcode, x llvm.Value, n int64) llvm.Value {
	if needless {
		return x
	}
	return e.with(op, x, n)
}

// funnel shifts high and low as one number, and keeps the half that the shift moves towards.
func (e expansion) funnel(left bool, high, low, count llvm.Value) llvm.Value {
	t := high.Type()
	count = e.with(llvm.OpURem, count, int64(t.Scalar().Bits))
	var rest llvm.Value = e.Op(llvm.OpSub, number(t, int64(t.Scalar().Bits-1)), count)
	// A further shift by one keeps each count below the width.
	if left {
		return e.Op(llvm.OpOr, e.Op(llvm.OpShl, high, count), e.Op(llvm.OpLShr, e.with(llvm.OpLShr, low, 1), rest))
	}
	return e.Op(llvm.OpOr, e.Op(llvm.OpShl, e.with(llvm.OpShl, high, 1), rest), e.Op(llvm.OpLShr, low, count))
}

// checked returns the wrapped result of "add", "sub" or "mul", and whether it differs from the true one.
func (e expansion) checked(op string, signed bool, x, y llvm.Value) (value, overflows llvm.Value) {
	differ := func(a, b llvm.Value) llvm.Value { return e.Op(llvm.OpXor, a, b) }
	switch op {
	case "add":
		value = e.Op(llvm.OpAdd, x, y)
		if signed {
			return value, e.is(e.Op(llvm.OpAnd, differ(value, x), differ(value, y)), llvm.IntSLT, 0)
		}
		return value, e.Cmp(llvm.IntULT, value, x)
	case "sub":
		value = e.Op(llvm.OpSub, x, y)
		if signed {
			return value, e.is(e.Op(llvm.OpAnd, differ(x, y), differ(value, x)), llvm.IntSLT, 0)
		}
		return value, e.Cmp(llvm.IntULT, x, y)
	}
	t, wide := x.Type(), usualWidth(x.Type())
	x, y = resize(e.Builder, x, wide, signed), resize(e.Builder, y, wide, signed)
	low, high := e.Op(llvm.OpMul, x, y), e.callAIR(e.Builder, "mul_hi."+signLetter(signed), x, y)
	expected := number(wide, 0)
	if signed {
		expected = e.with(llvm.OpAShr, low, int64(wide.Scalar().Bits-1))
	}
	value, overflows = resize(e.Builder, low, t, signed), e.Cmp(llvm.IntNE, high, expected)
	if t != wide {
		overflows = e.Op(llvm.OpOr, overflows, e.Cmp(llvm.IntNE, resize(e.Builder, value, wide, signed), low))
	}
	return value, overflows
}
