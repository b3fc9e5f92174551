package arm64

import (
	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/ir"
)

// truncating is a store of narrow lanes, after instructions that make them so.
func truncating(t transfer, steps ...*encoding) *mir.Form {
	return effect(mir.NoClass, mir.Writes, func(a *assembler, in *mir.Instr) {
		for i, e := range steps {
			a.emit(e, 0, spare, either(i == 0, in.At[2], spare))
		}
		a.transfer(t, spare, a.base(in), in.Imm)
	})
}

var (
	loadFour, loadEight          = defineTransfer(0xbd400000, "ldr", "s", 4), defineTransfer(0xfd400000, "ldr", "d", 8)
	storeFour, storeEight        = defineTransfer(0xbd000000, "str", "s", 4), defineTransfer(0xfd000000, "str", "d", 8)
	signedHalves, unsignedHalves = define(0x0f10a400, "sxtl v%d.4s, v%n.4h"), define(0x2f10a400, "uxtl v%d.4s, v%n.4h")
	signedBytes, unsignedBytes   = define(0x0f08a400, "sxtl v%d.8h, v%n.8b"), define(0x2f08a400, "uxtl v%d.8h, v%n.8b")
	toHalves                     = define(0x0e612800, "xtn v%d.4h, v%n.4s")

	vectorLoads = forms{
		ir.I8:  loading(mir.Vector, loadFour, signedBytes, signedHalves),
		ir.U8:  loading(mir.Vector, loadFour, unsignedBytes, unsignedHalves),
		ir.I16: loading(mir.Vector, loadEight, signedHalves),
		ir.U16: loading(mir.Vector, loadEight, unsignedHalves),
		ir.U32: loading(mir.Vector, loadVector),
	}
	vectorStores = forms{
		ir.U8:  truncating(storeFour, toHalves, define(0x0e212800, "xtn v%d.8b, v%n.8h")),
		ir.U16: truncating(storeEight, toHalves),
		ir.U32: storing(storeVector),
	}
	loadAll     = pair{define(0x4d40c800, "ld1r {v%d.4s}, [x%n]"), define(0x4d40cc00, "ld1r {v%d.2d}, [x%n]")}
	loadAllForm = effect(mir.Vector, mir.Reads, func(a *assembler, in *mir.Instr) { a.emit(loadAll.of(isLong(in)), 0, in.DstAt, a.whole(in)) })
)

func (s *selector) LoadAll(t ir.Type, a mir.Address) mir.Instr {
	in := a.Access(loadAllForm)
	in.Aux = bit(t.Bits() == 64)
	return in
}

func (s *selector) LoadVector(t ir.Type, a mir.Address, _ mir.Reg) mir.Reg {
	return s.f.Emit(a.Access(vectorLoads[either(t.Bits() < 32, t, ir.U32)]))
}

func (s *selector) StoreVector(t ir.Type, a mir.Address, x, _ mir.Reg) {
	s.f.Emit(a.Access(vectorStores[either(t.Bits() < 32, t.Unsigned(), ir.U32)], x))
}

func (s *selector) LoadQuad(a mir.Address, _ mir.Reg, _ int) mir.Reg {
	return s.LoadVector(ir.U32, a, mir.None)
}

func (s *selector) StoreQuad(a mir.Address, x mir.Reg, _ int) { s.StoreVector(ir.U32, a, x, mir.None) }

// Gather and Scatter are not among the Abilities.
func (*selector) Gather(ir.Type, mir.Address, int, mir.Reg) mir.Reg   { panic("Neon cannot gather") }
func (*selector) Scatter(ir.Type, mir.Address, int, mir.Reg, mir.Reg) { panic("Neon cannot scatter") }

// Prefetch leaves it to the processor, since no gain has been measured there.
func (s *selector) Prefetch(mir.Address) {}
