package amd64

import (
	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/ir"
)

// maskOf returns the AVX-512 mask that is an instruction's operand i, or 0 for all lanes.
func maskOf(in *mir.Instr, i int) mir.Phys { return either(in.Args[i] == mir.None, 0, in.At[i]) }

// loadingLanes and storingLanes take a mask on AVX-512.
func loadingLanes(e *encoding) *mir.Form {
	return &mir.Form{Result: mir.Vector, Effect: mir.Reads, Encoding: encoder(func(a *assembler, in *mir.Instr) {
		a.emit(e, reg(in.DstAt).under(maskOf(in, 2), in.Args[2] != mir.None), address(in))
	})}
}

func storingLanes(e *encoding) *mir.Form {
	return &mir.Form{Effect: mir.Writes, Encoding: encoder(func(a *assembler, in *mir.Instr) {
		a.emit(e, address(in).under(maskOf(in, 3), false), reg(in.At[2]))
	})}
}

var (
	vectorLoads = mapped(byType[*encoding]{
		ir.I8: define("vpmovsxbd", "V 66 0F38 21", "rV mQ"), ir.I16: define("vpmovsxwd", "V 66 0F38 23", "rV mH"),
		ir.U8: define("vpmovzxbd", "V 66 0F38 31", "rV mQ"), ir.U16: define("vpmovzxwd", "V 66 0F38 33", "rV mH"),
		ir.U32: loadVector, ir.U64: define("vmovupd", "V 66 Q 0F 10", "rV mV"),
	}, loadingLanes)
	vectorStores = mapped(byType[*encoding]{
		ir.U8: define("|vpmovdb", "V F3 0F38 31", "mQ rV"), ir.U16: define("|vpmovdw", "V F3 0F38 33", "mH rV"),
		ir.U32: storeVector, ir.U64: define("vmovupd", "V 66 Q 0F 11", "mV rV"),
	}, storingLanes)
	broadcastLoads = [2]*mir.Form{loading(mir.Vector)(broadcasts[0]), loading(mir.Vector)(broadcasts[1])}

	// On AVX2, a lane of 64 bits has two equal words in its mask, so the instructions for words serve.
	loadMasked, storeMasked = define("vmaskmovps|-", "V 66 0F38 2C", "rV vV mV"), define("vmaskmovps|-", "V 66 0F38 2E", "mV vV rV")
	maskedLoadForm          = &mir.Form{Result: mir.Vector, Effect: mir.Reads, Encoding: encoder(func(a *assembler, in *mir.Instr) {
		a.emit(loadMasked, reg(in.DstAt), reg(in.At[2]), address(in))
	})}
	maskedStoreForm = &mir.Form{Effect: mir.Writes, Encoding: encoder(func(a *assembler, in *mir.Instr) {
		a.emit(storeMasked, address(in), reg(in.At[3]), reg(in.At[2]))
	})}

	loadLowQuad, storeLowQuad = loading(mir.Vector)(define("vmovups", "V 0F 10", "rX mX")), storing(define("vmovups", "V 0F 11", "mX rX"))
	loadQuadForm              = &mir.Form{Result: mir.Vector, Effect: mir.Reads, Encoding: encoder(func(a *assembler, in *mir.Instr) {
		a.emit(insertQuad, reg(in.DstAt), reg(in.At[2]), address(in), imm(int64(in.Aux)))
	})}
	storeQuadForm = &mir.Form{Effect: mir.Writes, Encoding: encoder(func(a *assembler, in *mir.Instr) {
		a.emit(extractQuad, address(in), reg(in.At[2]), imm(int64(in.Aux)))
	})}
)

func (s *selector) LoadAll(t ir.Type, a mir.Address) mir.Instr {
	return a.Access(broadcastLoads[bit(t.Bits() == 64)])
}

func (s *selector) LoadVector(t ir.Type, a mir.Address, mask mir.Reg) mir.Reg {
	if mask != mir.None && !s.wide {
		return s.f.Emit(a.Access(maskedLoadForm, mask))
	}
	return s.f.Emit(a.Access(vectorLoads[either(t.Bits() < 32, t, t.Unsigned())], mask))
}

var (
	prefetch     = define("prefetcht0", "0F 18 /1", "m1")
	prefetchForm = &mir.Form{Effect: mir.Writes, Encoding: encoder(func(a *assembler, in *mir.Instr) { a.emit(prefetch, address(in)) })}
)

func (s *selector) Prefetch(a mir.Address) { s.f.Emit(a.Access(prefetchForm)) }

func (s *selector) StoreVector(t ir.Type, a mir.Address, x, mask mir.Reg) {
	switch {
	case s.wide || mask == mir.None && t.Bits() >= 32:
		s.f.Emit(a.Access(vectorStores[t.Unsigned()], x, mask))
	case mask != mir.None:
		s.f.Emit(a.Access(maskedStoreForm, x, mask))
	default:
		s.f.Emit(a.Access(either(t.Size() == 1, storeForms[ir.F64], storeLowQuad), s.squeeze(t.Size(), x)))
	}
}

// squeeze moves the low bytes of eight words to the start of a register.
func (s *selector) squeeze(size int, x mir.Reg) mir.Reg {
	bytes, words := make([]byte, 32), make([]byte, 32)
	for i := range bytes {
		bytes[i] = byte(i/size*4+i%size) % 16
	}
	for i := range 2 * size {
		words[4*i] = byte(i/size*4 + i%size)
	}
	return s.Permute(s.ShuffleBytes(x, s.f.Const(mir.Vector, bytes)), s.f.Const(mir.Vector, words))
}

func (s *selector) LoadQuad(a mir.Address, x mir.Reg, quad int) mir.Reg {
	if quad == 0 {
		return s.f.Emit(a.Access(loadLowQuad))
	}
	in := a.Access(loadQuadForm, x)
	in.Aux = uint8(quad)
	return s.f.Emit(in)
}

func (s *selector) StoreQuad(a mir.Address, x mir.Reg, quad int) {
	in := a.Access(either(quad == 0, storeLowQuad, storeQuadForm), x)
	in.Aux = uint8(quad)
	s.f.Emit(in)
}

var (
	gathers     = pair{define("vpgatherdd|-", "V 66 0F38 90", "rV mV4 vV"), define("vpgatherdq|-", "V 66 W 0F38 90", "rV mV8 vV")}
	wideGathers = pair{define("|vpgatherdd", "V 66 0F38 90", "rV mV4"), define("|vpgatherdq", "V 66 W 0F38 90", "rV mV8")}
	scatters    = pair{define("|vpscatterdd", "V 66 0F38 A0", "mV4 rV"), define("|vpscatterdq", "V 66 W 0F38 A0", "mV8 rV")}
	allLanes    = define("kxnorw", "VEX L 0F 46", "rK vK mK")
	clearVector = define("vxorps", "V 0F 57", "rX vX mX")

	gatherForms = [2]*mir.Form{
		{Result: mir.Vector, Effect: mir.Reads, Distinct: true, Slow: true, Temp: mir.Vector, Encoding: encoder(gather)},
		{Result: mir.Vector, Effect: mir.Reads, Distinct: true, Slow: true, Temp: mir.Mask, Encoding: encoder(gather)},
	}
	scatterForm = &mir.Form{Effect: mir.Writes, Slow: true, Temp: mir.Mask, Encoding: encoder(func(a *assembler, in *mir.Instr) {
		a.copyMask(in, 3)
		a.emit(scatters.of(isLong(in)), lanesAddress(in).under(in.TempAt, false), reg(in.At[2]))
	})}
)

// copyMask fills the temporary register with a mask, since gathers and scatters clear theirs.
func (a *assembler) copyMask(in *mir.Instr, i int) {
	switch temp := reg(in.TempAt); {
	case in.Args[i] != mir.None:
		a.Move(in.Form.Temp, in.TempAt, in.At[i])
	case a.wide:
		a.emit(allLanes, temp, reg(0), reg(0))
	default:
		a.emit(equalWords, temp, temp, temp)
	}
}

func lanesAddress(in *mir.Instr) operand {
	o := address(in)
	o.vectorIndex = either[byte](isLong(in), 'H', 'V')
	return o
}

func gather(a *assembler, in *mir.Instr) {
	to := reg(in.DstAt)
	a.copyMask(in, 2)
	a.emit(clearVector, to, to, to) // or the gather would wait for what it held
	if a.wide {
		a.emit(wideGathers.of(isLong(in)), to.under(in.TempAt, false), lanesAddress(in))
	} else {
		a.emit(gathers.of(isLong(in)), to, lanesAddress(in), reg(in.TempAt))
	}
}

func (s *selector) byLanes(form *mir.Form, t ir.Type, a mir.Address, half int, operands ...mir.Reg) mir.Reg {
	if t.Bits() == 64 {
		a.Index = s.half(a.Index, half)
	}
	in := a.Access(form, operands...)
	in.Aux = bit(t.Bits() == 64)
	return s.f.Emit(in)
}

func (s *selector) Gather(t ir.Type, a mir.Address, half int, mask mir.Reg) mir.Reg {
	return s.byLanes(gatherForms[bit(s.wide)], t, a, half, mask)
}

func (s *selector) Scatter(t ir.Type, a mir.Address, half int, x, mask mir.Reg) {
	s.byLanes(scatterForm, t, a, half, x, mask)
}
