package pass

import (
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/internal/backend/metal/expr"
	"github.com/gokiln/kiln/llvm"
)

// These bound the code that one operation becomes: a product takes the square of the limbs.
const (
	maxWideBits  = 1024
	maxWideLanes = 16
)

func isWide(t *llvm.Type) bool { return t.IsInt() && t.Bits > 64 }

// limbsType returns how a wide integer is held: in limbs of 64 bits, the lowest first, with zeros above its width.
// That is also its size and alignment in AIR's layout.
func limbsType(t *llvm.Type) *llvm.Type { return llvm.Array(uint64(t.Bits+63)/64, llvm.I64) }

// splitWideIntegers does in limbs all that is done to integers of over 64 bits.
func (u *unit) splitWideIntegers() {
	u.refuseTypes(func(t *llvm.Type) string {
		if t.Bits > maxWideBits || isWideVector(t) && (t.Scalable || t.Len > maxWideLanes) {
			return t.String()
		}
		return ""
	})
	if u.usesType(isWideVector) {
		u.mergeWideVectors()
	}
	u.rewriteAll(u.splitInstruction)
	u.prune()
	u.substitute(substitution{
		leaf: func(t *llvm.Type) *llvm.Type {
			if isWide(t) {
				return limbsType(t)
			}
			return t
		},
		number: func(c llvm.Value, t *llvm.Type) llvm.Value {
			return llvm.ConstAggregate(t, constantLimbs(c.(*llvm.IntConst))...)
		},
	})
}

func constantLimbs(c *llvm.IntConst) (limbs []llvm.Value) {
	for low := 0; low < c.Typ.Bits; low += 64 {
		limb := llvm.ConstBigInt(llvm.Int(min(c.Typ.Bits-low, 64)), new(big.Int).Rsh(c.Big(), uint(low)))
		limbs = append(limbs, i64(limb.Uint64()))
	}
	return limbs
}

// A splitter rewrites one instruction.
type splitter struct {
	*unit
	b expr.Builder
}

// relabel gives v a type that substitute will make the same as its own. Until then the cast is not valid.
func relabel(b expr.Builder, v llvm.Value, t *llvm.Type) expr.Value {
	return b.Of(appendTo(b.IR, &llvm.Instr{Op: llvm.OpBitCast, Typ: t, Args: []llvm.Value{v}, Loc: b.IR.Loc}))
}

// split returns the limbs of an integer of any width. If it is signed, the sign fills the last.
func (s splitter) split(v llvm.Value, signed bool) (x limbs) {
	t := v.Type()
	if !isWide(t) {
		return limbs{s.b.Of(v).Signed(signed).To(llvm.I64).U()}
	}
	if c, ok := v.(*llvm.IntConst); ok {
		x = mapped(s.b.All(constantLimbs(c)), expr.Value.U)
	} else {
		x = limbsOf(relabel(s.b, v, limbsType(t)))
	}
	if signed {
		spare := -t.Bits & 63
		x[len(x)-1] = x.top().Left(spare).S().Right(spare).U()
	}
	return x
}

// join returns the low bits of x as an integer of any width.
func (s splitter) join(x limbs, t *llvm.Type) llvm.Value {
	if !isWide(t) {
		return x[0].To(t).IR
	}
	x = slices.Clone(x[:limbsType(t).Len])
	if used := t.Bits % 64; used != 0 {
		x[len(x)-1] = x.top().Mask(1<<used - 1)
	}
	return relabel(s.b, x.array().IR, t).IR
}

func (u *unit) splitInstruction(b *llvm.Builder, in *llvm.Instr) llvm.Value {
	if !isWide(in.Typ) && !slices.ContainsFunc(in.Args, func(v llvm.Value) bool { return isWide(v.Type()) }) {
		return in
	}
	s := splitter{u, u.in(b)}
	switch op := in.Op; {
	case in.Ordering != llvm.NotAtomic:
		u.refuse(in, "Metal has no atomic operations on integers of over 32 bits")
	case op.IsBinary():
		return s.join(s.binary(in), in.Typ)
	case op.IsCast():
		return s.cast(in)
	case op == llvm.OpICmp:
		signed := in.Pred >= llvm.IntSGT
		return s.split(in.Args[0], signed).compare(in.Pred, s.split(in.Args[1], signed)).IR
	case op == llvm.OpLoad, op == llvm.OpStore:
		return s.access(in)
	case op == llvm.OpSwitch:
		s.numberCases(in)
	case op == llvm.OpGetElementPtr, op == llvm.OpExtractElement, op == llvm.OpInsertElement, op == llvm.OpAlloca:
		for i, index := range in.Args {
			if isWide(index.Type()) {
				in.Args[i] = s.split(index, false)[0].IR
			}
		}
	case in.Callee() != nil && strings.HasPrefix(in.Callee().Name, "air."):
		return s.join(s.intrinsic(in), in.Typ)
	}
	return in
}

func (s splitter) binary(in *llvm.Instr) limbs {
	signed := in.Op == llvm.OpAShr || in.Op == llvm.OpSDiv || in.Op == llvm.OpSRem
	x, y := s.split(in.Args[0], signed), s.split(in.Args[1], signed)
	switch in.Op {
	case llvm.OpAdd:
		return x.add(y)
	case llvm.OpSub:
		return x.sub(y)
	case llvm.OpMul:
		return x.mul(y)
	case llvm.OpShl:
		return x.shiftLeft(y[0])
	case llvm.OpLShr, llvm.OpAShr:
		return x.shiftRight(y[0], signed)
	case llvm.OpUDiv, llvm.OpSDiv:
		quotient, _ := x.divide(y, signed)
		return quotient
	case llvm.OpURem, llvm.OpSRem:
		_, remainder := x.divide(y, signed)
		return remainder
	}
	return x.zip(y, func(a, b expr.Value) expr.Value { return a.Op(in.Op, b) })
}

func (s splitter) cast(in *llvm.Instr) llvm.Value {
	v, t := s.b.Of(in.Args[0]), in.Typ
	count := int(limbsType(t).Len)
	switch signed := in.Op == llvm.OpSExt || in.Op == llvm.OpSIToFP || in.Op == llvm.OpFPToSI; in.Op {
	case llvm.OpPtrToInt:
		return s.join(limbs{v.Cast(in.Op, llvm.I64).U()}.extend(count, false), t)
	case llvm.OpIntToPtr:
		return s.split(v.IR, false)[0].Cast(in.Op, t).IR
	case llvm.OpSIToFP, llvm.OpUIToFP:
		return s.split(v.IR, signed).toFloat(t, signed).IR
	case llvm.OpFPToSI, llvm.OpFPToUI:
		return s.join(limbsOfFloat(v, count), t)
	case llvm.OpBitCast:
		return s.bitcast(in)
	default:
		return s.join(s.split(v.IR, signed).extend(count, signed), t)
	}
}

// bitcast packs the lanes of a vector into limbs, or unpacks them.
func (s splitter) bitcast(in *llvm.Instr) llvm.Value {
	v, vector := s.b.Of(in.Args[0]), in.Typ
	if v.Type() == in.Typ {
		return v.IR
	}
	if isWide(vector) {
		vector = v.Type()
	}
	width := vector.Scalar().Bits
	if !vector.IsVector() || 64%width != 0 {
		s.refuse(in, "Metal has no %v", vector)
	}
	if vector == in.Typ {
		x, lanes := s.split(v.IR, false), make([]expr.Value, vector.Len)
		for i := range lanes {
			lanes[i] = x[i*width/64].Right(i * width % 64).To(llvm.Int(width)).As(vector.Elem)
		}
		return s.b.Make(vector, lanes...).IR
	}
	var x limbs
	for i, lane := range v.Lanes() {
		if bits := lane.Bits().U().To(llvm.I64); i*width%64 == 0 {
			x = append(x, bits)
		} else {
			x[len(x)-1] = x.top().Or(bits.Left(i * width % 64))
		}
	}
	return s.join(x, in.Typ)
}

// access loads or stores limb by limb. It touches no byte past the integer's last.
func (s splitter) access(in *llvm.Instr) llvm.Value {
	t, pointer := in.Typ, s.b.Of(in.Args[len(in.Args)-1])
	var x limbs
	if in.Op == llvm.OpStore {
		t, x = in.Args[0].Type(), s.split(in.Args[0], false)
	}
	for i := range int(limbsType(t).Len) {
		piece := llvm.Int(min((t.Bits+7)/8*8-64*i, 64))
		address, align := pointer.At(llvm.I64, s.b.Int(llvm.I64, int64(i))).IR, min(in.Align-1, 7)+1
		if in.Op == llvm.OpStore {
			s.accessMembers(s.b.IR, piece, address, x[i].To(piece).IR, align, in.Flags)
		} else {
			x = append(x, s.b.Of(s.accessMembers(s.b.IR, piece, address, nil, align, in.Flags)).U().To(llvm.I64))
		}
	}
	if in.Op == llvm.OpStore {
		return nil
	}
	return s.join(x, t)
}

// numberCases makes a switch choose by the position of the case that matches.
func (s splitter) numberCases(in *llvm.Instr) {
	x, position := s.split(in.Args[0], false), s.b.I32(0)
	for i := 2; i < len(in.Args); i += 2 {
		position = x.compare(llvm.IntEQ, s.split(in.Args[i], false)).Pick(s.b.I32(i), position)
		in.Args[i] = i32(i)
	}
	in.Args[0] = position.IR
}

// intrinsic does one of AIR's functions, which the expansion of LLVM's has asked for at a width that is a power of two.
func (s splitter) intrinsic(in *llvm.Instr) limbs {
	name := strings.TrimSuffix(in.Callee().Name, "."+air.Suffix(in.Typ))
	if !isWide(in.Typ) || len(in.Args) == 0 || in.Args[0].Type() != in.Typ {
		s.refuseUndefined(in, in.Callee())
	}
	signed := strings.HasSuffix(name, ".s")
	x, y := s.split(in.Args[0], signed), s.split(in.Args[len(in.Args)-1], signed)
	less := llvm.IntULT
	if signed {
		less = llvm.IntSLT
	}
	switch strings.TrimPrefix(name, "air.") {
	case "min.s", "min.u":
		return pickLimbs(x.compare(less, y), x, y)
	case "max.s", "max.u":
		return pickLimbs(x.compare(less, y), y, x)
	case "abs.s":
		return x.negateIf(x.isNegative())
	case "mul_hi.s", "mul_hi.u":
		return x.extend(2*len(x), signed).mul(y.extend(2*len(x), signed))[len(x):]
	case "reverse_bits":
		slices.Reverse(x)
		return mapped(x, func(limb expr.Value) expr.Value { return limb.Intrinsic("bitreverse") })
	case "popcount":
		total := x[0].Intrinsic("ctpop")
		for _, limb := range x[1:] {
			total = total.Add(limb.Intrinsic("ctpop"))
		}
		return limbs{total}.extend(len(x), false)
	case "clz":
		return limbs{x.leadingZeros()}.extend(len(x), false)
	case "ctz":
		slices.Reverse(x)
		return limbs{x.zerosFromTop("cttz")}.extend(len(x), false)
	}
	s.refuseUndefined(in, in.Callee())
	return nil
}

// toFloat rounds once: the top 64 bits are converted, with the lowest set if anything below them is.
func (x limbs) toFloat(t *llvm.Type, signed bool) expr.Value {
	negative := x[0].B.Bool(false)
	if signed {
		negative = x.isNegative()
	}
	x = x.negateIf(negative)
	zeros := x.leadingZeros().Min(x[0].Int(int64(64*len(x) - 1)))
	x = x.shiftLeft(zeros)
	top := x.top()
	for _, limb := range x[:len(x)-1] {
		top = top.Or(limb.NonZero().To(llvm.I64))
	}
	working := t
	if t.Bits < 32 {
		working = llvm.Float
	}
	// The scale comes in two steps, each of which fits the type.
	exponent := zeros.From(float64(64 * (len(x) - 1))).S()
	size := top.To(working).Mul(powerOfTwo(working, exponent.Right(1))).Mul(powerOfTwo(working, exponent.Sub(exponent.Right(1))))
	return negative.Pick(size.Neg(), size).To(t)
}

// powerOfTwo returns 2^n as a float or a double, or the largest power that fits.
func powerOfTwo(t *llvm.Type, n expr.Value) expr.Value {
	fraction, bias := air.FloatFormat(t)
	return n.Min(n.Int(int64(bias))).Plus(float64(bias)).To(llvm.Int(t.Bits)).Left(fraction).As(t)
}

// limbsOfFloat truncates a float that fits, whether the integer has a sign or not.
func limbsOfFloat(v expr.Value, count int) limbs {
	if v.Width() < 32 {
		v = v.To(llvm.Float)
	}
	fraction, bias := air.FloatFormat(v.Type())
	bits := v.Bits().U().To(llvm.I64)
	mantissa := bits.Mask(1<<fraction - 1).Plus(math.Ldexp(1, fraction))
	exponent := bits.Right(fraction).Mask(int64(2*bias + 1)).Plus(float64(-bias - fraction)).S()
	whole := mantissa.Shr(exponent.Neg().Clamp(0, 63))
	size := limbs{whole}.extend(count, false).shiftLeft(exponent.Clamp(0, float64(64*count-1)).U())
	return size.negateIf(v.Bits().S().Below(0))
}
