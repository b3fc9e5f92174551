package arm64

import (
	"encoding/binary"
	"strings"

	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/ir"
)

// lanes defines an instruction on four words and the same on two long lanes, which bit 22 chooses. T stands for the arrangement.
func lanes(bits uint32, text string) pair {
	return pair{define(bits, strings.ReplaceAll(text, "T", "4s")), define(bits|1<<22, strings.ReplaceAll(text, "T", "2d"))}
}

const two, one = " v%d.T, v%n.T, v%m.T", " v%d.T, v%n.T"

func binaryOp(bits uint32, name string) *mir.Form { return plain(mir.Vector, lanes(bits, name+two)) }
func unaryOp(bits uint32, name string) *mir.Form  { return plain(mir.Vector, lanes(bits, name+one)) }

func onWords(bits uint32, name string) *mir.Form {
	return only(mir.Vector, bits, name+strings.ReplaceAll(two, "T", "4s"))
}

func onBytes(bits uint32, name string) *encoding {
	return define(bits, name+strings.ReplaceAll(two, "T", "16b"))
}

func bitwise(e *encoding) *mir.Form { return plain(mir.Vector, pair{e, e}) }

// by returns the forms for floats, and for signed and unsigned integers of both widths.
func by(floats, signed, unsigned *mir.Form) forms {
	return forms{ir.F32: floats, ir.F64: floats, ir.I32: signed, ir.I64: signed, ir.U32: unsigned, ir.U64: unsigned}
}

func anySign(floats, integers *mir.Form) forms { return by(floats, integers, integers) }

func minMax(floats, signed, unsigned *mir.Form) forms {
	return forms{ir.F32: floats, ir.F64: floats, ir.I32: signed, ir.U32: unsigned}
}

// shifts defines a shift by a constant, which counts up from the lanes' width, or for the right down from twice that.
func shifts(bits uint32, name string, right bool) *mir.Form {
	var p pair
	for i, arrangement := range []string{"4s", "2d"} {
		p[i] = define(bits|32<<(16+i), name+strings.ReplaceAll(one, "T", arrangement)+", #%i")
		p[i].constant(16, 5+i, either[int64](right, -1, 1), either[int64](right, 32<<i, 0))
	}
	return plain(mir.Vector, p)
}

// onto is an instruction that also reads its result's register, which is its first operand.
func onto(p pair) *mir.Form {
	return &mir.Form{Result: mir.Vector, Ties: 1, Encoding: encoder(func(a *assembler, in *mir.Instr) {
		a.emit(p.of(isLong(in)), 0, in.DstAt, in.At[1], either(in.Args[2] == mir.None, 0, in.At[2]))
	})}
}

var (
	orVectors                            = onBytes(0x4ea01c00, "orr")
	andForm, orForm, xorForm, andNotForm = bitwise(onBytes(0x4e201c00, "and")), bitwise(orVectors), bitwise(onBytes(0x6e201c00, "eor")), bitwise(onBytes(0x4e601c00, "bic"))
	shiftUnsigned                        = binaryOp(0x6ea04400, "ushl")

	binaries = map[ir.Op]forms{
		ir.OpAdd: anySign(binaryOp(0x4e20d400, "fadd"), binaryOp(0x4ea08400, "add")),
		ir.OpSub: anySign(binaryOp(0x4ea0d400, "fsub"), binaryOp(0x6ea08400, "sub")),
		ir.OpMul: minMax(binaryOp(0x6e20dc00, "fmul"), multiplyWords, multiplyWords),
		ir.OpDiv: by(binaryOp(0x6e20fc00, "fdiv"), nil, nil),
		ir.OpMin: minMax(binaryOp(0x4ea0f400, "fmin"), onWords(0x4ea06c00, "smin"), onWords(0x6ea06c00, "umin")),
		ir.OpMax: minMax(binaryOp(0x4e20f400, "fmax"), onWords(0x4ea06400, "smax"), onWords(0x6ea06400, "umax")),
		ir.OpAnd: anySign(andForm, andForm),
		ir.OpOr:  anySign(orForm, orForm),
		ir.OpXor: anySign(xorForm, xorForm),
		ir.OpShl: anySign(nil, shiftUnsigned),
		ir.OpShr: by(nil, binaryOp(0x4ea04400, "sshl"), shiftUnsigned), // by a negative count
	}
	multiplyWords = onWords(0x4ea09c00, "mul")
	unaries       = map[ir.Op]forms{
		ir.OpNeg:       anySign(unaryOp(0x6ea0f800, "fneg"), unaryOp(0x6ea0b800, "neg")),
		ir.OpAbs:       by(unaryOp(0x4ea0f800, "fabs"), unaryOp(0x4ea0b800, "abs"), nil),
		ir.OpSqrt:      by(unaryOp(0x6ea1f800, "fsqrt"), nil, nil),
		ir.OpRoundEven: by(unaryOp(0x4e218800, "frintn"), nil, nil),
		ir.OpFloor:     by(unaryOp(0x4e219800, "frintm"), nil, nil),
		ir.OpCeil:      by(unaryOp(0x4ea18800, "frintp"), nil, nil),
		ir.OpTrunc:     by(unaryOp(0x4ea19800, "frintz"), nil, nil),
	}
	byConstant = map[ir.Op]forms{
		ir.OpShl: anySign(nil, shifts(0x4f005400, "shl", false)),
		ir.OpShr: by(nil, shifts(0x4f000400, "sshr", true), shifts(0x6f000400, "ushr", true)),
	}
	addProduct, subtractProduct = onto(lanes(0x4e20cc00, "fmla"+two)), onto(lanes(0x4ea0cc00, "fmls"+two))
)

func (s *selector) op(form *mir.Form, t ir.Type, args ...mir.Reg) mir.Reg {
	return s.f.Emit(sized(form, t, 0, args...))
}

func (s *selector) Vector(op ir.Op, t ir.Type, x, y, z mir.Reg) mir.Reg {
	if form := byConstant[op][t]; form != nil {
		if n, ok := s.f.SplatOf(t.Size(), y); ok && n > 0 {
			return s.f.Emit(sized(form, t, int64(n), x))
		}
	}
	switch negation := unaries[ir.OpNeg][t]; {
	case op == ir.OpShr:
		return s.op(binaries[op][t], t, x, s.op(negation, t, y))
	case binaries[op][t] != nil:
		return s.op(binaries[op][t], t, x, y)
	case unaries[op][t] != nil:
		return s.op(unaries[op][t], t, x)
	case op == ir.OpFMA:
		if def := s.f.Def(x); def.Form == negation && isLong(&def) == (t == ir.F64) && s.f.Available(def.Args[0]) {
			return s.op(subtractProduct, t, z, def.Args[0], y)
		}
		return s.op(addProduct, t, z, x, y)
	}
	return mir.None
}

var (
	narrowLongs = define(0x0ea12800, "xtn v%d.2s, v%n.2d")
	lowHalves   = plain(mir.Vector, pair{narrowLongs, narrowLongs})
	mulLong     = forms{ir.I32: only(mir.Vector, 0x0ea0c000, "smull v%d.2d, v%n.2s, v%m.2s"), ir.U32: only(mir.Vector, 0x2ea0c000, "umull v%d.2d, v%n.2s, v%m.2s")}
)

func (s *selector) MulLow(t ir.Type, x, y mir.Reg) mir.Reg {
	if t == ir.I16 {
		return mir.None // a product of words is as quick
	}
	return s.f.Op(mulLong[t], s.f.Op(lowHalves, x), s.f.Op(lowHalves, y))
}

// compares has the tests for x == y, x > y and x >= y, under the names of their mirror images.
var compares = map[ir.Op]forms{
	ir.OpEq: anySign(binaryOp(0x4e20e400, "fcmeq"), binaryOp(0x6ea08c00, "cmeq")),
	ir.OpLt: by(binaryOp(0x6ea0e400, "fcmgt"), binaryOp(0x4ea03400, "cmgt"), binaryOp(0x6ea03400, "cmhi")),
	ir.OpLe: by(binaryOp(0x6e20e400, "fcmge"), binaryOp(0x4ea03c00, "cmge"), binaryOp(0x6ea03c00, "cmhs")),
}

func (s *selector) Compare(op ir.Op, t ir.Type, x, y mir.Reg) (mask mir.Reg, inverted bool) {
	return s.op(compares[either(op == ir.OpNe, ir.OpEq, op)][t], t, y, x), op == ir.OpNe
}

var (
	ontoMask, ontoTrue, ontoFalse = onBytes(0x6e601c00, "bsl"), onBytes(0x6ee01c00, "bif"), onBytes(0x6ea01c00, "bit")

	blendForm = &mir.Form{Result: mir.Vector, Ties: 7, Encoding: encoder(func(a *assembler, in *mir.Instr) {
		switch mask, ifTrue, ifFalse := in.At[0], in.At[1], in.At[2]; in.DstAt {
		case mask:
			a.emit(ontoMask, 0, mask, ifTrue, ifFalse)
		case ifTrue:
			a.emit(ontoTrue, 0, ifTrue, ifFalse, mask)
		default:
			a.emit(ontoFalse, 0, ifFalse, ifTrue, mask)
		}
	})}
)

func (s *selector) Blend(_ ir.Type, mask, ifTrue, ifFalse mir.Reg) mir.Reg {
	return s.f.Op(blendForm, mask, ifTrue, ifFalse)
}

var (
	toFloat   = by(nil, unaryOp(0x4e21d800, "scvtf"), unaryOp(0x6e21d800, "ucvtf"))
	fromFloat = by(nil, unaryOp(0x4ea1b800, "fcvtzs"), unaryOp(0x6ea1b800, "fcvtzu"))
	widenings = [2]forms{
		{ir.I32: only(mir.Vector, 0x0f20a400, "sxtl v%d.2d, v%n.2s"), ir.U32: only(mir.Vector, 0x2f20a400, "uxtl v%d.2d, v%n.2s"),
			ir.F32: only(mir.Vector, 0x0e617800, "fcvtl v%d.2d, v%n.2s")},
		{ir.I32: only(mir.Vector, 0x4f20a400, "sxtl2 v%d.2d, v%n.4s"), ir.U32: only(mir.Vector, 0x6f20a400, "uxtl2 v%d.2d, v%n.4s"),
			ir.F32: only(mir.Vector, 0x4e617800, "fcvtl2 v%d.2d, v%n.4s")},
	}
	narrowLow  = only(mir.Vector, 0x0e616800, "fcvtn v%d.2s, v%n.2d")
	narrowHigh = onto(pair{define(0x4e616800, "fcvtn2 v%d.4s, v%n.2d")})

	evens      = onWords(0x4e801800, "uzp1")
	lookUpForm = only(mir.Vector, 0x4e000000, "tbl v%d.16b, {v%n.16b}, v%m.16b")
	// shuffles has the patterns that one instruction makes.
	shuffles = map[[4]int]*mir.Form{
		{0, 2, 0, 2}: evens,
		{1, 3, 1, 3}: onWords(0x4e805800, "uzp2"),
		{0, 1, 0, 1}: only(mir.Vector, 0x4ec03800, "zip1 v%d.2d, v%n.2d, v%m.2d"),
		{2, 3, 2, 3}: only(mir.Vector, 0x4ec07800, "zip2 v%d.2d, v%n.2d, v%m.2d"),
		{2, 3, 0, 1}: only(mir.Vector, 0x6e004000, "ext v%d.16b, v%n.16b, v%m.16b, #8"),
	}
)

func (s *selector) Convert(to, from ir.Type, x mir.Reg) mir.Reg {
	return s.op(either(to.IsFloat(), toFloat[from], fromFloat[to]), to, x)
}

func (s *selector) Widen(to, from ir.Type, x mir.Reg, half int) mir.Reg {
	wide := s.f.Op(widenings[half][from], x)
	if to.IsFloat() == from.IsFloat() {
		return wide
	}
	return s.Convert(to, either(from.IsFloat(), ir.F64, ir.I64), wide)
}

func (s *selector) Narrow(to, from ir.Type, low, high mir.Reg) mir.Reg {
	switch {
	case to.IsFloat() != from.IsFloat():
		return mir.None
	case to.IsFloat():
		return s.f.Op(narrowHigh, s.f.Op(narrowLow, low), high)
	}
	return s.f.Op(evens, low, high)
}

func (s *selector) Permute(x, indices mir.Reg) mir.Reg {
	f := s.f
	if data := []byte(f.BytesOf(indices)); len(data) > 0 {
		for i := len(data) - 1; i >= 0; i-- {
			data[i] = data[i&^3]&3*4 + byte(i&3)
		}
		return s.ShuffleBytes(x, f.Const(mir.Vector, data))
	}
	starts := f.Op(multiplyWords, f.Op(andForm, indices, f.Splat(4, 3)), f.Splat(4, 0x04040404))
	return s.ShuffleBytes(x, f.Op(orForm, starts, f.Splat(4, 0x03020100)))
}

// PermuteTwo is not among the Abilities.
func (*selector) PermuteTwo(_, _, _ mir.Reg) mir.Reg { panic("Neon's vectors are one quad") }

func (*selector) Uniform(ir.Op, ir.Type, ir.Type, mir.Reg, mir.Reg) mir.Reg { return mir.None }

func (s *selector) Shuffle(x, y mir.Reg, words [4]int) mir.Reg {
	if form := shuffles[words]; form != nil {
		return s.f.Op(form, x, y)
	}
	toFront := func(x mir.Reg, a, b int) mir.Reg {
		if a == 0 && b == 1 {
			return x
		}
		return s.Permute(x, s.f.Splat(8, uint64(b)<<32|uint64(a)))
	}
	return s.Shuffle(toFront(x, words[0], words[1]), toFront(y, words[2], words[3]), [4]int{0, 1, 0, 1})
}

func (s *selector) ShuffleBytes(x, indices mir.Reg) mir.Reg { return s.f.Op(lookUpForm, x, indices) }

var (
	broadcastForm = plain(mir.Vector, pair{define(0x4e040c00, "dup v%d.4s, w%n"), define(0x4e080c00, "dup v%d.2d, x%n")})
	firstForm     = plain(mir.Int, pair{define(0x1e260000, "fmov w%d, s%n"), define(0x9e660000, "fmov x%d, d%n")})
	sumForm       = only(mir.Vector, 0x4eb1b800, "addv s%d, v%n.4s")
	logicForms    = map[ir.Op]*mir.Form{ir.OpAnd: andForm, ir.OpOr: orForm, ir.OpXor: xorForm, ir.OpSub: andNotForm}
)

func (s *selector) Broadcast(t ir.Type, x mir.Reg) mir.Reg { return s.op(broadcastForm, t, x) }

func (s *selector) First(t ir.Type, x mir.Reg) mir.Reg { return s.op(firstForm, t, x) }

// A mask is a vector whose lanes are all ones or all zeros.

func (s *selector) words(word func(lane int) uint32) mir.Reg {
	var data []byte
	for lane := range 4 {
		data = binary.LittleEndian.AppendUint32(data, word(lane))
	}
	return s.f.Const(mir.Vector, data)
}

func (s *selector) ConstMask(bits uint64) mir.Reg {
	return s.words(func(lane int) uint32 { return -uint32(bits >> lane & 1) })
}

func (s *selector) MaskOf(x mir.Reg) mir.Reg {
	return s.Vector(ir.OpNeg, ir.I32, s.Broadcast(ir.I32, x), mir.None, mir.None)
}

func (s *selector) Logic(op ir.Op, x, y mir.Reg) mir.Reg { return s.f.Op(logicForms[op], x, y) }

func (s *selector) Bits(mask mir.Reg) mir.Reg {
	return s.First(ir.U32, s.f.Op(sumForm, s.f.Op(andForm, mask, s.words(func(lane int) uint32 { return 1 << lane }))))
}

func (s *selector) WidenMask(mask mir.Reg, half int) mir.Reg {
	return s.Widen(ir.I64, ir.I32, mask, half)
}

func (s *selector) NarrowMask(low, high mir.Reg) mir.Reg { return s.f.Op(evens, low, high) }
