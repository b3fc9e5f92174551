package arm64

import (
	"strings"

	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/ir"
)

// narrowOp defines an instruction on bytes and the same on halfwords, which bit 22 chooses.
func narrowOp(bits uint32, name string) (bytes, halves *mir.Form) {
	return bitwise(onBytes(bits, name)), only(mir.Vector, bits|1<<22, name+strings.ReplaceAll(two, "T", "8h"))
}

func narrowAnySign(bits uint32, name string) forms {
	bytes, halves := narrowOp(bits, name)
	return forms{ir.I8: bytes, ir.U8: bytes, ir.I16: halves, ir.U16: halves}
}

// narrowBySign takes the bits of the signed instruction. Bit 29 makes it unsigned.
func narrowBySign(bits uint32, name string) (f forms) {
	f[ir.I8], f[ir.I16] = narrowOp(bits, "s"+name)
	f[ir.U8], f[ir.U16] = narrowOp(bits|1<<29, "u"+name)
	return f
}

func shiftHalves(bits uint32, name string, right bool) *mir.Form {
	e := define(bits|16<<16, name+strings.ReplaceAll(one, "T", "8h")+", #%i").constant(16, 4, either[int64](right, -1, 1), either[int64](right, 16, 0))
	return plain(mir.Vector, pair{e, e})
}

var (
	packedBinaries = map[ir.Op]forms{
		ir.OpAdd: narrowAnySign(0x4e208400, "add"),
		ir.OpSub: narrowAnySign(0x6e208400, "sub"),
		ir.OpMul: narrowAnySign(0x4e209c00, "mul"),
		ir.OpEq:  narrowAnySign(0x6e208c00, "cmeq"),
		ir.OpMin: narrowBySign(0x4e206c00, "min"),
		ir.OpMax: narrowBySign(0x4e206400, "max"),
	}
	packedShifts = map[ir.Op]forms{
		ir.OpShl: {ir.I16: halvesLeft, ir.U16: halvesLeft},
		ir.OpShr: {ir.I16: shiftHalves(0x4f000400, "sshr", true), ir.U16: shiftHalves(0x6f000400, "ushr", true)},
	}
	halvesLeft = shiftHalves(0x4f005400, "shl", false)

	lowProducts, highProducts = only(mir.Vector, 0x2e60c000, "umull v%d.4s, v%n.4h, v%m.4h"), only(mir.Vector, 0x6e60c000, "umull2 v%d.4s, v%n.8h, v%m.8h")
	oddHalves                 = only(mir.Vector, 0x4e405800, "uzp2 v%d.8h, v%n.8h, v%m.8h")
	evenBytes, evenHalves     = narrowOp(0x4e001800, "uzp1")

	widenedLoads = forms{ir.I8: loading(mir.Vector, loadEight, signedBytes), ir.U8: loading(mir.Vector, loadEight, unsignedBytes)}
)

func (s *selector) Packed(op ir.Op, t ir.Type, x, y, z mir.Reg) mir.Reg {
	switch {
	case op == ir.OpSelect:
		return s.Blend(t, x, y, z)
	case op == ir.OpMulHigh && t == ir.U16:
		return s.f.Op(oddHalves, s.f.Op(lowProducts, x, y), s.f.Op(highProducts, x, y))
	case packedBinaries[op][t] != nil:
		return s.f.Op(packedBinaries[op][t], x, y)
	case packedShifts[op][t] != nil:
		n, _ := s.f.SplatOf(t.Size(), y)
		return s.f.OpImm(packedShifts[op][t], int64(n), x)
	}
	return mir.None
}

func (s *selector) Pack(t ir.Type, x, y mir.Reg) mir.Reg {
	return s.f.Op(either(t == ir.U16, evenBytes, evenHalves), x, y)
}

func (s *selector) LoadWidened(t ir.Type, a mir.Address) mir.Reg {
	return s.f.Emit(a.Access(widenedLoads[t]))
}
