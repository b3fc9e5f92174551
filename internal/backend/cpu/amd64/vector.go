package amd64

import (
	"fmt"
	"math"

	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/ir"
)

// binaryOf is an instruction with two sources, and a constant if its row has one.
//
//go:noinline
func binaryOf(result mir.Class, e *encoding, commutes bool) *mir.Form {
	return pure(result, 0, either[uint8](commutes, 3, 2), func(a *assembler, in *mir.Instr) {
		x, y := a.arg(in, 0), a.arg(in, 1)
		if x.memory {
			x, y = y, x
		}
		a.emit(e, []operand{reg(in.DstAt), x, y, imm(in.Imm)}[:len(e.slots)]...)
	})
}

//go:noinline
func unaryOf(result mir.Class, folds uint8, e *encoding) *mir.Form {
	return pure(result, 0, folds, func(a *assembler, in *mir.Instr) {
		a.emit(e, []operand{reg(in.DstAt), a.arg(in, 0), imm(in.Imm)}[:len(e.slots)]...)
	})
}

//go:noinline
func commuting(name, code string) *mir.Form {
	return binaryOf(mir.Vector, define(name, "V "+code, "rV vV mV"), true)
}

//go:noinline
func ordered(name, code string) *mir.Form {
	return binaryOf(mir.Vector, define(name, "V "+code, "rV vV mV"), false)
}

//go:noinline
func unary(name, code, operands string) *mir.Form {
	return unaryOf(mir.Vector, 1, define(name, "V "+code, operands))
}

// inRegister is unary for a source that cannot be in memory.
//
//go:noinline
func inRegister(name, code, operands string) *mir.Form {
	return unaryOf(mir.Vector, 0, define(name, "V "+code, operands))
}

type forms = byType[*mir.Form]

//go:noinline
func floats(make func(name, code string) *mir.Form, name, opcode string) forms {
	return forms{ir.F32: make(name+"ps", "0F "+opcode), ir.F64: make(name+"pd", "66 Q 0F "+opcode)}
}

// with adds the forms for integers of either sign.
//
//go:noinline
func with(f forms, words, longs *mir.Form) forms {
	f[ir.I32], f[ir.U32], f[ir.I64], f[ir.U64] = words, words, longs, longs
	return f
}

//go:noinline
func bitwise(f *mir.Form) forms { return with(forms{ir.F32: f, ir.F64: f}, f, f) }

var (
	andForm, andNotForm = commuting("vpand|vpandd", "66 0F DB"), ordered("vpandn|vpandnd", "66 0F DF")
	orForm, xorForm     = commuting("vpor|vpord", "66 0F EB"), commuting("vpxor|vpxord", "66 0F EF")
	floatMin, floatMax  = floats(ordered, "vmin", "5D"), floats(ordered, "vmax", "5F")

	binaries = map[ir.Op]forms{
		ir.OpAdd: with(floats(commuting, "vadd", "58"), commuting("vpaddd", "66 0F FE"), commuting("vpaddq", "66 Q 0F D4")),
		ir.OpSub: with(floats(ordered, "vsub", "5C"), ordered("vpsubd", "66 0F FA"), ordered("vpsubq", "66 Q 0F FB")),
		ir.OpMul: with(floats(commuting, "vmul", "59"), commuting("vpmulld", "66 0F38 40"), nil),
		ir.OpDiv: floats(ordered, "vdiv", "5E"),
		ir.OpMin: {ir.I32: commuting("vpminsd", "66 0F38 39"), ir.U32: commuting("vpminud", "66 0F38 3B")},
		ir.OpMax: {ir.I32: commuting("vpmaxsd", "66 0F38 3D"), ir.U32: commuting("vpmaxud", "66 0F38 3F")},
		ir.OpAnd: bitwise(andForm),
		ir.OpOr:  bitwise(orForm),
		ir.OpXor: bitwise(xorForm),
		ir.OpShl: with(forms{}, ordered("vpsllvd", "66 0F38 47"), ordered("vpsllvq", "66 W 0F38 47")),
		ir.OpShr: {ir.I32: ordered("vpsravd", "66 0F38 46"), ir.U32: ordered("vpsrlvd", "66 0F38 45"), ir.U64: ordered("vpsrlvq", "66 W 0F38 45")},
	}
	byConstant = map[ir.Op]forms{
		ir.OpShl: with(forms{}, inRegister("vpslld", "66 0F 72 /6", "vV mV i1"), inRegister("vpsllq", "66 Q 0F 73 /6", "vV mV i1")),
		ir.OpShr: {ir.I32: inRegister("vpsrad", "66 0F 72 /4", "vV mV i1"), ir.U32: inRegister("vpsrld", "66 0F 72 /2", "vV mV i1"),
			ir.U64: inRegister("vpsrlq", "66 Q 0F 73 /2", "vV mV i1")},
	}
	unaries = map[ir.Op]forms{
		ir.OpSqrt: floats(func(name, code string) *mir.Form { return unary(name, code, "rV mV") }, "vsqrt", "51"),
		ir.OpAbs:  {ir.I32: unary("vpabsd", "66 0F38 1E", "rV mV")},
	}
	rounds = forms{ir.F32: unary("vroundps|vrndscaleps", "66 0F3A 08", "rV mV i1"), ir.F64: unary("vroundpd|vrndscalepd", "66 Q 0F3A 09", "rV mV i1")}
	// roundings has the modes, with the bit that silences an inexact result.
	roundings = map[ir.Op]int64{ir.OpRoundEven: 8, ir.OpFloor: 9, ir.OpCeil: 10, ir.OpTrunc: 11}

	// The forms that only AVX-512 has.
	wideBinaries = map[ir.Op]forms{
		ir.OpMul: with(forms{}, nil, commuting("|vpmullq", "66 W 0F38 40")),
		ir.OpMin: {ir.I64: commuting("|vpminsq", "66 W 0F38 39"), ir.U64: commuting("|vpminuq", "66 W 0F38 3B")},
		ir.OpMax: {ir.I64: commuting("|vpmaxsq", "66 W 0F38 3D"), ir.U64: commuting("|vpmaxuq", "66 W 0F38 3F")},
		ir.OpShr: {ir.I64: ordered("|vpsravq", "66 W 0F38 46")},
	}
	wideAbs = unary("|vpabsq", "66 W 0F38 1F", "rV mV")
)

// fused is x*y + z, or with another name the same with a product or a sum negated. The result may take any operand's place.
func fused(name string, opcode int) forms {
	form := func(suffix, w string) *mir.Form {
		row := func(order string, opcode int) *encoding {
			return define(name+order+suffix, fmt.Sprintf("V 66 %s 0F38 %X", w, opcode), "rV vV mV")
		}
		ontoFactorFrom, ontoFactor, ontoSum := row("132", opcode), row("213", opcode+0x10), row("231", opcode+0x20)
		return pure(mir.Vector, 7, 7, func(a *assembler, in *mir.Instr) {
			x, y, z := a.arg(in, 0), a.arg(in, 1), a.arg(in, 2)
			if x.memory || in.At[1] == in.DstAt && !y.memory {
				x, y = y, x
			}
			switch {
			case in.At[2] == in.DstAt:
				a.emit(ontoSum, z, x, y)
			case y.memory:
				a.emit(ontoFactorFrom, x, z, y)
			default:
				a.emit(ontoFactor, x, y, z)
			}
		})
	}
	return forms{ir.F32: form("ps", ""), ir.F64: form("pd", "W")}
}

var fusedForms = [2][2]forms{{fused("vfmadd", 0x98), fused("vfmsub", 0x9a)}, {fused("vfnmadd", 0x9c), fused("vfnmsub", 0x9e)}}

func signBit(t ir.Type) uint64 { return 1 << (t.Bits() - 1) }

// positive returns what x is the negation of, if it is that.
func (s *selector) positive(t ir.Type, x mir.Reg) (mir.Reg, bool) {
	if def := s.f.Def(x); def.Form == xorForm && def.Args[1] == s.f.Splat(t.Size(), signBit(t)) && s.f.Available(def.Args[0]) {
		return def.Args[0], true
	}
	return x, false
}

func (s *selector) Vector(op ir.Op, t ir.Type, x, y, z mir.Reg) mir.Reg {
	f := s.f
	if form := byConstant[op][t]; form != nil {
		if n, ok := f.SplatOf(t.Size(), y); ok {
			return f.OpImm(form, int64(n), x)
		}
	}
	switch {
	case binaries[op][t] != nil:
		return f.Op(binaries[op][t], x, y)
	case unaries[op][t] != nil:
		return f.Op(unaries[op][t], x)
	case s.wide && wideBinaries[op][t] != nil:
		return f.Op(wideBinaries[op][t], x, y)
	case s.wide && op == ir.OpAbs && t == ir.I64:
		return f.Op(wideAbs, x)
	case !t.IsFloat():
		return mir.None
	}
	switch op {
	case ir.OpNeg:
		return f.Op(xorForm, x, f.Splat(t.Size(), signBit(t)))
	case ir.OpAbs:
		return f.Op(andForm, x, f.Splat(t.Size(), signBit(t)-1))
	case ir.OpMin, ir.OpMax:
		return s.minMax(op, t, x, y)
	case ir.OpFMA:
		x, negX := s.positive(t, x)
		y, negY := s.positive(t, y)
		z, negZ := s.positive(t, z)
		return f.Op(fusedForms[bit(negX != negY)][bit(negZ)][t], x, y, z)
	}
	return f.OpImm(rounds[t], roundings[op], x)
}

// floatOf returns the number in all lanes of a constant.
func (s *selector) floatOf(t ir.Type, x mir.Reg) (float64, bool) {
	bits, ok := s.f.SplatOf(t.Size(), x)
	return either(t == ir.F32, float64(math.Float32frombits(uint32(bits))), math.Float64frombits(bits)), ok
}

// minMax gives Go's results. The instructions give their second operand for a NaN and for two zeros.
func (s *selector) minMax(op ir.Op, t ir.Type, x, y mir.Reg) mir.Reg {
	f, form := s.f, either(op == ir.OpMin, floatMin, floatMax)[t]
	if _, ok := s.floatOf(t, x); ok {
		x, y = y, x
	}
	switch c, ok := s.floatOf(t, y); {
	case !ok || math.IsNaN(c):
	case c != 0 || math.Signbit(c) == (op == ir.OpMax):
		return f.Op(form, y, x)
	case op == ir.OpMax: // adding 0 turns -0 into 0
		return f.Op(binaries[ir.OpAdd][t], f.Op(form, y, x), y)
	}
	one, other := f.Op(form, x, y), f.Op(form, y, x)
	either := f.Op(orForm, one, other)
	if op == ir.OpMin {
		return either
	}
	// The two differ in a zero's sign, which subtracting clears, or else one is a NaN.
	return f.Op(binaries[ir.OpSub][t], either, f.Op(xorForm, one, other))
}

var mulLow = forms{ir.I16: commuting("vpmaddwd", "66 0F F5"), ir.I32: commuting("vpmuldq", "66 Q 0F38 28"), ir.U32: commuting("vpmuludq", "66 Q 0F F4")}

func (s *selector) MulLow(t ir.Type, x, y mir.Reg) mir.Reg { return s.f.Op(mulLow[t], x, y) }

type cast struct{ to, from ir.Type }

var (
	casts = map[cast]*mir.Form{
		{ir.F32, ir.I32}: unary("vcvtdq2ps", "0F 5B", "rV mV"),
		{ir.I32, ir.F32}: unary("vcvttps2dq", "F3 0F 5B", "rV mV"),
		{ir.I64, ir.I32}: unary("vpmovsxdq", "66 0F38 25", "rV mH"),
		{ir.I64, ir.U32}: unary("vpmovzxdq", "66 0F38 35", "rV mH"),
		{ir.U32, ir.U16}: unary("vpmovzxwd", "66 0F38 33", "rV mH"),
		{ir.F32, ir.F16}: unary("vcvtph2ps", "66 0F38 13", "rV mH"),
		{ir.F16, ir.F32}: inRegister("vcvtps2ph", "66 0F3A 1D", "mH rV i1"), // 0 rounds to nearest
		{ir.F64, ir.F32}: unary("vcvtps2pd", "0F 5A", "rV mH"),
		{ir.F64, ir.I32}: unary("vcvtdq2pd", "F3 0F E6", "rV mH"),
		{ir.F32, ir.F64}: unary("vcvtpd2ps", "66 Q 0F 5A", "rH mV"),
		{ir.I32, ir.F64}: unary("vcvttpd2dq", "66 Q 0F E6", "rH mV"),
	}
	wideCasts = map[cast]*mir.Form{
		{ir.F32, ir.U32}: unary("|vcvtudq2ps", "F2 0F 7A", "rV mV"),
		{ir.U32, ir.F32}: unary("|vcvttps2udq", "0F 78", "rV mV"),
		{ir.F64, ir.U32}: unary("|vcvtudq2pd", "F3 0F 7A", "rV mH"),
		{ir.U32, ir.F64}: unary("|vcvttpd2udq", "W 0F 78", "rH mV"),
		{ir.F64, ir.I64}: unary("|vcvtqq2pd", "F3 W 0F E6", "rV mV"),
		{ir.F64, ir.U64}: unary("|vcvtuqq2pd", "F3 W 0F 7A", "rV mV"),
		{ir.I64, ir.F64}: unary("|vcvttpd2qq", "66 W 0F 7A", "rV mV"),
		{ir.U64, ir.F64}: unary("|vcvttpd2uqq", "66 W 0F 78", "rV mV"),
		{ir.F32, ir.I64}: unary("|vcvtqq2ps", "W 0F 5B", "rH mV"),
		{ir.F32, ir.U64}: unary("|vcvtuqq2ps", "F2 W 0F 7A", "rH mV"),
		{ir.I64, ir.F32}: unary("|vcvttps2qq", "66 0F 7A", "rV mH"),
		{ir.U64, ir.F32}: unary("|vcvttps2uqq", "66 0F 78", "rV mH"),
	}
	extractQuad = define("vextractf128|vextractf32x4", "V 66 0F3A 19", "mX rV i1")
	insertQuad  = define("vinsertf128|vinsertf32x4", "V 66 0F3A 18", "rV vV mX i1")
	extractHalf = [2]*mir.Form{unaryOf(mir.Vector, 0, extractQuad), inRegister("|vextractf64x4", "66 W 0F3A 1B", "mH rV i1")}
	insertHalf  = [2]*mir.Form{binaryOf(mir.Vector, insertQuad, false), binaryOf(mir.Vector, define("|vinsertf64x4", "V 66 W 0F3A 1A", "rV vV mH i1"), false)}

	shuffleForm      = binaryOf(mir.Vector, define("vshufps", "V 0F C6", "rV vV mV i1"), false)
	shuffleBytesForm = ordered("vpshufb", "66 0F38 00")
	permuteForm      = ordered("vpermd", "66 0F38 36")
	permuteLongs     = unary("vpermq", "66 W 0F3A 00", "rV mV i1")
	permuteTwo       = func(e *encoding) *mir.Form {
		return pure(mir.Vector, 1, 4, func(a *assembler, in *mir.Instr) { a.emit(e, reg(in.DstAt), a.arg(in, 1), a.arg(in, 2)) })
	}(define("|vpermt2d", "V 66 0F38 7E", "rV vV mV"))
)

func (s *selector) castForm(to, from ir.Type) *mir.Form {
	if form := casts[cast{to, from}]; form != nil || !s.wide {
		return form
	}
	return wideCasts[cast{to, from}]
}

func (s *selector) Convert(to, from ir.Type, x mir.Reg) mir.Reg {
	if form := s.castForm(to, from); form != nil {
		return s.f.Op(form, x)
	}
	return mir.None
}

// half returns a register whose low half is one of x's.
func (s *selector) half(x mir.Reg, half int) mir.Reg {
	if def := s.f.Def(x); def.Form == insertHalf[bit(s.wide)] && s.f.Available(def.Args[half]) {
		return def.Args[half]
	}
	if half == 0 {
		return x
	}
	return s.f.OpImm(extractHalf[bit(s.wide)], 1, x)
}

func (s *selector) Widen(to, from ir.Type, x mir.Reg, half int) mir.Reg {
	if to.IsInt() && from.IsInt() {
		to = ir.I64
	}
	return s.Convert(to, from, s.half(x, half))
}

func (s *selector) Narrow(to, from ir.Type, low, high mir.Reg) mir.Reg {
	switch form := s.castForm(to, from); {
	case form != nil:
		return s.f.OpImm(insertHalf[bit(s.wide)], 1, s.f.Op(form, low), s.f.Op(form, high))
	case to.IsFloat() || from.IsFloat():
		return mir.None
	case s.wide:
		evens := make([]byte, 64)
		for i := range 16 {
			evens[4*i] = byte(2 * i)
		}
		return s.PermuteTwo(low, high, s.f.Const(mir.Vector, evens))
	}
	return s.f.OpImm(permuteLongs, 0b11_01_10_00, s.Shuffle(low, high, [4]int{0, 2, 0, 2}))
}

func (s *selector) Permute(x, indices mir.Reg) mir.Reg { return s.f.Op(permuteForm, indices, x) }

func (s *selector) PermuteTwo(x, y, indices mir.Reg) mir.Reg {
	return s.f.Op(permuteTwo, x, indices, y)
}

func (s *selector) Shuffle(x, y mir.Reg, words [4]int) mir.Reg {
	return s.f.OpImm(shuffleForm, int64(words[0]|words[1]<<2|words[2]<<4|words[3]<<6), x, y)
}

func (s *selector) ShuffleBytes(x, indices mir.Reg) mir.Reg {
	return s.f.Op(shuffleBytesForm, x, indices)
}

var (
	toVector    = pair{define("vmovd", "V 66 0F 6E", "rX m4"), define("vmovq", "V 66 W 0F 6E", "rX m8")}
	fromVector  = pair{define("vmovd", "V 66 0F 7E", "m4 rX"), define("vmovq", "V 66 W 0F 7E", "m8 rX")}
	broadcasts  = pair{define("vpbroadcastd", "V 66 0F38 58", "rV mX4"), define("vpbroadcastq", "V 66 Q 0F38 59", "rV mX8")}
	fromInteger = pair{define("|vpbroadcastd", "V 66 0F38 7C", "rV m4"), define("|vpbroadcastq", "V 66 W 0F38 7C", "rV m8")}

	broadcastForm = pure(mir.Vector, 0, 1, func(a *assembler, in *mir.Instr) {
		x, to, long := a.arg(in, 0), reg(in.DstAt), isLong(in)
		switch {
		case x.memory:
			a.emit(broadcasts.of(long), to, x)
		case a.wide:
			a.emit(fromInteger.of(long), to, x)
		default:
			a.emit(toVector.of(long), to, x)
			a.emit(broadcasts.of(long), to, to)
		}
	})
	firstForm = pure(mir.Int, 0, 0, func(a *assembler, in *mir.Instr) { a.emit(fromVector.of(isLong(in)), reg(in.DstAt), a.arg(in, 0)) })
)

func (s *selector) Broadcast(t ir.Type, x mir.Reg) mir.Reg {
	return s.f.Emit(sized(broadcastForm, t, 0, x))
}

func (s *selector) First(t ir.Type, x mir.Reg) mir.Reg {
	if def := s.f.Def(x); def.Form == broadcastForm && isLong(&def) == (t.Bits() == 64) && s.f.Available(def.Args[0]) {
		return def.Args[0]
	}
	return s.f.Emit(sized(firstForm, t, 0, x))
}
