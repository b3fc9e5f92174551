package amd64

import (
	"encoding/binary"

	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/ir"
)

// On AVX2 a mask is a vector whose lanes are all ones or all zeros. On AVX-512 it is a bit for each lane.

func toMask(name, code string) *mir.Form {
	return binaryOf(mir.Mask, define("|"+name, "V "+code, "rK vV mV i1"), false)
}

func inMasks(name, code string) *mir.Form {
	form := binaryOf(mir.Mask, define(name, "VEX L "+code, "rK vK mK"), false)
	form.Folds = 0
	return form
}

var (
	floatCompares = [2]forms{
		floats(func(name, code string) *mir.Form {
			return binaryOf(mir.Vector, define(name+"|-", "V "+code, "rV vV mV i1"), false)
		}, "vcmp", "C2"),
		floats(toMask, "vcmp", "C2"),
	}
	wideCompares = forms{ir.I32: toMask("vpcmpd", "66 0F3A 1F"), ir.U32: toMask("vpcmpud", "66 0F3A 1E"),
		ir.I64: toMask("vpcmpq", "66 W 0F3A 1F"), ir.U64: toMask("vpcmpuq", "66 W 0F3A 1E")}
	predicates = map[ir.Op]int64{ir.OpEq: 0, ir.OpLt: 1, ir.OpLe: 2, ir.OpNe: 4}

	equalWords = define("vpcmpeqd|-", "V 66 0F 76", "rV vV mV")
	equals     = [2]*mir.Form{binaryOf(mir.Vector, equalWords, true), commuting("vpcmpeqq|-", "66 0F38 29")}
	greaters   = [2]*mir.Form{ordered("vpcmpgtd|-", "66 0F 66"), ordered("vpcmpgtq|-", "66 0F38 37")}
)

func (s *selector) Compare(op ir.Op, t ir.Type, x, y mir.Reg) (mask mir.Reg, inverted bool) {
	f, long := s.f, bit(t.Bits() == 64)
	switch {
	case t.IsFloat():
		return f.OpImm(floatCompares[bit(s.wide)][t], predicates[op], x, y), false
	case s.wide:
		return f.OpImm(wideCompares[t], predicates[op], x, y), false
	case op == ir.OpEq || op == ir.OpNe:
		return f.Op(equals[long], x, y), op == ir.OpNe
	case op == ir.OpLt:
		x, y = y, x
	}
	// What remains is x > y, which is wanted for OpLt and is the opposite of OpLe.
	if t == ir.U32 {
		return f.Op(equals[0], f.Op(binaries[ir.OpMin][t], x, y), x), op == ir.OpLt
	}
	if t == ir.U64 {
		x, y = f.Op(xorForm, x, f.Splat(8, signBit(t))), f.Op(xorForm, y, f.Splat(8, signBit(t)))
	}
	return f.Op(greaters[long], x, y), op == ir.OpLe
}

var (
	blendByVector = define("vblendvps|-", "V 66 0F3A 4A", "rV vV mV sV")
	blendByMask   = pair{define("|vblendmps", "V 66 0F38 65", "rV vV mV"), define("|vblendmpd", "V 66 W 0F38 65", "rV vV mV")}
	blendForm     = pure(mir.Vector, 0, 2, func(a *assembler, in *mir.Instr) {
		if a.wide {
			a.emit(blendByMask.of(isLong(in)), reg(in.DstAt).under(in.At[0], false), a.arg(in, 2), a.arg(in, 1))
		} else {
			a.emit(blendByVector, reg(in.DstAt), a.arg(in, 2), a.arg(in, 1), a.arg(in, 0))
		}
	})
)

func (s *selector) Blend(t ir.Type, mask, ifTrue, ifFalse mir.Reg) mir.Reg {
	f := s.f
	def, zero := f.Def(mask), f.Splat(4, 0)
	// x < y ? x : y is just what the instruction for the minimum does.
	chooses := t.IsFloat() && def.Form == floatCompares[bit(s.wide)][t] && def.Imm == predicates[ir.OpLt]
	switch {
	case ifTrue == ifFalse:
		return ifTrue
	case chooses && def.Args[0] == ifTrue && def.Args[1] == ifFalse:
		return f.Op(floatMin[t], ifTrue, ifFalse)
	case chooses && def.Args[0] == ifFalse && def.Args[1] == ifTrue:
		return f.Op(floatMax[t], ifTrue, ifFalse)
	case !s.wide && ifFalse == zero:
		return f.Op(andForm, mask, ifTrue)
	case !s.wide && ifTrue == zero:
		return f.Op(andNotForm, mask, ifFalse)
	}
	return f.Emit(sized(blendForm, t, 0, mask, ifTrue, ifFalse))
}

func (s *selector) ConstMask(bits uint64) mir.Reg {
	if s.wide {
		return s.f.Const(mir.Mask, binary.LittleEndian.AppendUint16(nil, uint16(bits)))
	}
	var data []byte
	for lane := range 8 {
		data = binary.LittleEndian.AppendUint32(data, -uint32(bits>>lane&1))
	}
	return s.f.Const(mir.Vector, data)
}

var (
	maskFromInteger = unaryOf(mir.Mask, 0, define("kmovw", "VEX 0F 92", "rK m4"))
	bitsForms       = [2]*mir.Form{unaryOf(mir.Int, 0, define("vmovmskps|-", "V 0F 50", "r4 mV")), unaryOf(mir.Int, 0, define("kmovw", "VEX 0F 93", "r4 mK"))}
	logicForms      = [2]map[ir.Op]*mir.Form{
		{ir.OpAnd: andForm, ir.OpOr: orForm, ir.OpXor: xorForm, ir.OpSub: andNotForm},
		{ir.OpAnd: inMasks("kandw", "0F 41"), ir.OpOr: inMasks("korw", "0F 45"), ir.OpXor: inMasks("kxorw", "0F 47"), ir.OpSub: inMasks("kandnw", "0F 42")},
	}
	joinMasks = inMasks("kunpckbw", "66 0F 4B")
	shiftMask = unaryOf(mir.Mask, 0, define("kshiftrw", "VEX 66 W 0F3A 30", "rK mK i1"))
)

func (s *selector) MaskOf(x mir.Reg) mir.Reg {
	all := s.Scalar(ir.OpSub, ir.I32, s.f.Int(0), x)
	if s.wide {
		return s.f.Op(maskFromInteger, all)
	}
	return s.Broadcast(ir.I32, all)
}

func (s *selector) Logic(op ir.Op, x, y mir.Reg) mir.Reg {
	if op == ir.OpSub {
		x, y = y, x
	}
	return s.f.Op(logicForms[bit(s.wide)][op], x, y)
}

func (s *selector) Bits(mask mir.Reg) mir.Reg { return s.f.Op(bitsForms[bit(s.wide)], mask) }

var (
	maskTest     = define("kortestw", "VEX 0F 98", "rK mK")
	maskTestForm = new(mir.Form)
)

// testMask tests whether an AVX-512 mask, or the union of two, is empty. That needs no integer register.
func (s *selector) testMask(c mir.Cond) (mir.Instr, bool) {
	bits := s.f.Def(c.X)
	if bits.Form != bitsForms[1] || c.Y != s.f.Int(0) || c.Op != ir.OpEq && c.Op != ir.OpNe || !s.f.Available(bits.Args[0]) {
		return mir.Instr{}, false
	}
	x, y := bits.Args[0], bits.Args[0]
	if union := s.f.Def(x); union.Form == logicForms[1][ir.OpOr] && s.f.Available(union.Args[0]) && s.f.Available(union.Args[1]) {
		x, y = union.Args[0], union.Args[1]
	}
	code := equal ^ condition(bit(c.Op == ir.OpNe))
	return mir.Instr{Form: maskTestForm, Args: [4]mir.Reg{x, y}, Aux: uint8(code) << 1}, true
}

func (s *selector) WidenMask(mask mir.Reg, half int) mir.Reg {
	switch {
	case !s.wide:
		return s.Widen(ir.I64, ir.I32, mask, half)
	case half == 0:
		return mask
	}
	return s.f.OpImm(shiftMask, 8, mask)
}

func (s *selector) NarrowMask(low, high mir.Reg) mir.Reg {
	if s.wide {
		return s.f.Op(joinMasks, high, low)
	}
	return s.Narrow(ir.I32, ir.I64, low, high)
}
