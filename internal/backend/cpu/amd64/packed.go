package amd64

import (
	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/ir"
)

func anySign(bytes, shorts *mir.Form) forms {
	return forms{ir.I8: bytes, ir.U8: bytes, ir.I16: shorts, ir.U16: shorts}
}

// equalPacked goes by way of a mask on AVX-512, where comparisons give nothing else.
func equalPacked(suffix, opcode, w string) [2]*mir.Form {
	compare := define("|vpcmpeq"+suffix, "V 66 0F "+opcode, "rK vV mV")
	expand := define("|vpmovm2"+suffix, "V F3 "+w+" 0F38 28", "rV mK")
	return [2]*mir.Form{commuting("vpcmpeq"+suffix+"|-", "66 0F "+opcode),
		{Result: mir.Vector, Folds: 2, Temp: mir.Mask, Encoding: encoder(func(a *assembler, in *mir.Instr) {
			a.emit(compare, reg(in.TempAt), a.arg(in, 0), a.arg(in, 1))
			a.emit(expand, reg(in.DstAt), reg(in.TempAt))
		})}}
}

var (
	packedBinaries = map[ir.Op]forms{
		ir.OpAdd:     anySign(commuting("vpaddb", "66 0F FC"), commuting("vpaddw", "66 0F FD")),
		ir.OpSub:     anySign(ordered("vpsubb", "66 0F F8"), ordered("vpsubw", "66 0F F9")),
		ir.OpMul:     anySign(nil, commuting("vpmullw", "66 0F D5")),
		ir.OpMulHigh: {ir.U16: commuting("vpmulhuw", "66 0F E4")},
		ir.OpMin: {ir.I8: commuting("vpminsb", "66 0F38 38"), ir.U8: commuting("vpminub", "66 0F DA"),
			ir.I16: commuting("vpminsw", "66 0F EA"), ir.U16: commuting("vpminuw", "66 0F38 3A")},
		ir.OpMax: {ir.I8: commuting("vpmaxsb", "66 0F38 3C"), ir.U8: commuting("vpmaxub", "66 0F DE"),
			ir.I16: commuting("vpmaxsw", "66 0F EE"), ir.U16: commuting("vpmaxuw", "66 0F38 3E")},
	}
	packedShifts = map[ir.Op]forms{
		ir.OpShl: anySign(nil, inRegister("vpsllw", "66 0F 71 /6", "vV mV i1")),
		ir.OpShr: {ir.I16: inRegister("vpsraw", "66 0F 71 /4", "vV mV i1"), ir.U16: inRegister("vpsrlw", "66 0F 71 /2", "vV mV i1")},
	}
	packedEquals = [3][2]*mir.Form{1: equalPacked("b", "74", ""), equalPacked("w", "75", "W")}

	blendBytes, ternary = define("vpblendvb|-", "V 66 0F3A 4C", "rV vV mV sV"), define("|vpternlogd", "V 66 0F3A 25", "rV vV mV i1")
	packedSelects       = [2]*mir.Form{
		pure(mir.Vector, 0, 2, func(a *assembler, in *mir.Instr) {
			a.emit(blendBytes, reg(in.DstAt), a.arg(in, 2), a.arg(in, 1), a.arg(in, 0))
		}),
		pure(mir.Vector, 1, 4, func(a *assembler, in *mir.Instr) {
			const firstChooses = 0xca // the truth table
			a.emit(ternary, reg(in.DstAt), a.arg(in, 1), a.arg(in, 2), imm(firstChooses))
		}),
	}

	packs        = forms{ir.U16: ordered("vpackuswb", "66 0F 67"), ir.U32: ordered("vpackusdw", "66 0F38 2B")}
	widenedLoads = forms{
		ir.I8: loading(mir.Vector)(define("vpmovsxbw", "V 66 0F38 20", "rV mH")),
		ir.U8: loading(mir.Vector)(define("vpmovzxbw", "V 66 0F38 30", "rV mH")),
	}
)

func (s *selector) Packed(op ir.Op, t ir.Type, x, y, z mir.Reg) mir.Reg {
	switch {
	case op == ir.OpEq:
		return s.f.Op(packedEquals[t.Size()][bit(s.wide)], x, y)
	case op == ir.OpSelect:
		return s.f.Op(packedSelects[bit(s.wide)], x, y, z)
	case packedBinaries[op][t] != nil:
		return s.f.Op(packedBinaries[op][t], x, y)
	case packedShifts[op][t] != nil:
		n, _ := s.f.SplatOf(t.Size(), y)
		return s.f.OpImm(packedShifts[op][t], int64(n), x)
	}
	return mir.None
}

func (s *selector) Pack(t ir.Type, x, y mir.Reg) mir.Reg { return s.f.Op(packs[t], x, y) }

func (s *selector) LoadWidened(t ir.Type, a mir.Address) mir.Reg {
	return s.f.Emit(a.Access(widenedLoads[t]))
}
