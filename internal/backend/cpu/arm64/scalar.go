package arm64

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/ir"
)

// In a scalar instruction, Aux says whether it has 64 bits. Above that bit it may hold a condition.
func isLong(in *mir.Instr) bool { return in.Aux&1 != 0 }

func sized(form *mir.Form, t ir.Type, imm int64, args ...mir.Reg) mir.Instr {
	in := mir.Instr{Form: form, Aux: bit(t.Bits() == 64), Imm: imm}
	copy(in.Args[:], args)
	return in
}

// plain is an instruction whose registers are the result and then the operands, and whose constant is Imm.
func plain(result mir.Class, p pair) *mir.Form {
	return pure(result, func(a *assembler, in *mir.Instr) {
		a.emit(p.of(isLong(in)), in.Imm, in.DstAt, in.At[0], either(in.Args[1] == mir.None, 0, in.At[1]))
	})
}

func onRegisters(bits uint32, name string) *mir.Form {
	return plain(mir.Int, definePair(bits, name+" R%d, R%n, R%m"))
}

func withConstant(bits uint32, text string) pair {
	p := definePair(bits, text)
	p[0].constant(10, 12, 1, 0)
	p[1].constant(10, 12, 1, 0)
	return p
}

// shiftsRight are moves of a bit field that ends at the top.
func shiftsRight(bits uint32, name string) *mir.Form {
	return plain(mir.Int, pair{define(bits|31<<10, name+" w%d, w%n, #%i").constant(16, 5, 1, 0),
		define(bits|1<<31|1<<22|63<<10, name+" x%d, x%n, #%i").constant(16, 6, 1, 0)})
}

// mulHigh has an instruction for 64 bits. For 32 it takes the upper half of a long product.
func mulHigh(long, widening *encoding) *mir.Form {
	return pure(mir.Int, func(a *assembler, in *mir.Instr) {
		a.emit(either(isLong(in), long, widening), 0, in.DstAt, in.At[0], in.At[1])
		if !isLong(in) {
			a.emit(shiftLong, 32, in.DstAt, in.DstAt)
		}
	})
}

var (
	addConstant, subtractConstant = withConstant(0x11000000, "add R%d, R%n, #%i"), withConstant(0x51000000, "sub R%d, R%n, #%i")
	addShifted                    = define(0x8b000000, "add x%d, x%n, x%m, lsl #%i").constant(10, 6, 1, 0)
	shiftLong                     = define(0xd340fc00, "lsr x%d, x%n, #%i").constant(16, 6, 1, 0)
	reverse, countZeros           = definePair(0x5ac00000, "rbit R%d, R%n"), definePair(0x5ac01000, "clz R%d, R%n")
	addRegisters                  = definePair(0x0b000000, "add R%d, R%n, R%m")

	scalarForms = map[ir.Op][2]*mir.Form{ // unsigned, and signed if that differs
		ir.OpAdd: {plain(mir.Int, addRegisters)},
		ir.OpSub: {onRegisters(0x4b000000, "sub")},
		ir.OpMul: {onRegisters(0x1b007c00, "mul")},
		ir.OpAnd: {onRegisters(0x0a000000, "and")},
		ir.OpOr:  {onRegisters(0x2a000000, "orr")},
		ir.OpXor: {onRegisters(0x4a000000, "eor")},
		ir.OpShl: {onRegisters(0x1ac02000, "lsl")},
		ir.OpShr: {onRegisters(0x1ac02400, "lsr"), onRegisters(0x1ac02800, "asr")},
		ir.OpDiv: {onRegisters(0x1ac00800, "udiv"), onRegisters(0x1ac00c00, "sdiv")},
		ir.OpMulHigh: {mulHigh(define(0x9bc07c00, "umulh x%d, x%n, x%m"), define(0x9ba07c00, "umull x%d, w%n, w%m")),
			mulHigh(define(0x9b407c00, "smulh x%d, x%n, x%m"), define(0x9b207c00, "smull x%d, w%n, w%m"))},
		ir.OpTrailingZeros: {pure(mir.Int, func(a *assembler, in *mir.Instr) {
			a.emit(reverse.of(isLong(in)), 0, in.DstAt, in.At[0])
			a.emit(countZeros.of(isLong(in)), 0, in.DstAt, in.DstAt)
		})},
	}
	addForm, subtractForm = plain(mir.Int, addConstant), plain(mir.Int, subtractConstant)
	shiftRightForms       = [2]*mir.Form{shiftsRight(0x53000000, "lsr"), shiftsRight(0x13000000, "asr")}
)

func (s *selector) Scalar(op ir.Op, t ir.Type, x, y mir.Reg) mir.Reg {
	n, constant := s.f.IntOf(y)
	if op == ir.OpSub {
		n = -n
	}
	switch {
	case constant && (op == ir.OpAdd || op == ir.OpSub) && addConstant[0].holds(max(n, -n)):
		return s.f.Emit(sized(either(n < 0, subtractForm, addForm), t, max(n, -n), x))
	case constant && op == ir.OpShr:
		return s.f.Emit(sized(shiftRightForms[bit(t.IsSigned())], t, n&int64(t.Bits()-1), x))
	}
	forms := scalarForms[op]
	return s.f.Emit(sized(either(t.IsSigned() && forms[1] != nil, forms[1], forms[0]), t, 0, x, y))
}

// A condition is the code that branches and selects have. Its lowest bit negates it.
type condition uint8

const (
	equal, lower, lowerOrSame  condition = 0, 3, 9
	less, greater, lessOrEqual condition = 11, 12, 13
)

var (
	conditionNames = strings.Fields("eq ne hs lo mi pl vs vc hi ls ge lt gt le")
	sets           = perCondition(func(name string, c uint32) *encoding { return define(0x1a9f07e0|(c^1)<<12, "cset w%d, "+name) })
	selects        = perCondition(func(name string, c uint32) *encoding { return define(0x9a800000|c<<12, "csel x%d, x%n, x%m, "+name) })

	compareRegisters, compareConstant = definePair(0x6b00001f, "cmp R%n, R%m"), withConstant(0x7100001f, "cmp R%n, #%i")
)

func perCondition(each func(name string, c uint32) *encoding) (all []*encoding) {
	for c, name := range conditionNames {
		all = append(all, each(name, uint32(c)))
	}
	return all
}

// comparing returns an instruction whose first two operands are compared. If there is no second, Imm takes its place.
func (s *selector) comparing(form *mir.Form, c mir.Cond) mir.Instr {
	code := equal ^ condition(bit(c.Op == ir.OpNe))
	if c.Op == ir.OpLt {
		code = either(c.Type.IsSigned(), less, lower)
	} else if c.Op == ir.OpLe {
		code = either(c.Type.IsSigned(), lessOrEqual, lowerOrSame)
	}
	in := sized(form, c.Type, 0, c.X, c.Y)
	if n, ok := s.f.IntOf(c.Y); ok && compareConstant[0].holds(n) {
		in.Imm, in.Args[1] = n, mir.None
	}
	in.Aux |= uint8(code) << 1
	return in
}

// compare sets the flags for such an instruction, and returns its condition.
func (a *assembler) compare(in *mir.Instr) condition {
	if in.Args[1] == mir.None {
		a.emit(compareConstant.of(isLong(in)), in.Imm, 0, in.At[0])
	} else {
		a.emit(compareRegisters.of(isLong(in)), 0, 0, in.At[0], in.At[1])
	}
	return condition(in.Aux >> 1)
}

var (
	testForm   = new(mir.Form)
	truthForm  = pure(mir.Int, func(a *assembler, in *mir.Instr) { a.emit(sets[a.compare(in)], 0, in.DstAt) })
	chooseForm = pure(mir.Int, func(a *assembler, in *mir.Instr) { a.emit(selects[a.compare(in)], 0, in.DstAt, in.At[2], in.At[3]) })
)

func (s *selector) Test(c mir.Cond) mir.Instr { return s.comparing(testForm, c) }

func (s *selector) Truth(c mir.Cond) mir.Reg { return s.f.Emit(s.comparing(truthForm, c)) }

func (s *selector) Choose(c mir.Cond, ifTrue, ifFalse mir.Reg) mir.Reg {
	in := s.comparing(chooseForm, c)
	in.Args[2], in.Args[3] = ifTrue, ifFalse
	return s.f.Emit(in)
}

// forms has an entry for each scalar type.
type forms [ir.F64 + 1]*mir.Form

func only(result mir.Class, bits uint32, text string) *mir.Form {
	e := define(bits, text)
	return plain(result, pair{e, e})
}

// base returns the register to which an access adds its displacement.
func (a *assembler) base(in *mir.Instr) mir.Phys {
	if in.Args[1] == mir.None {
		return in.At[0]
	}
	a.emit(addShifted, int64(bits.TrailingZeros8(in.Scale)), first, in.At[0], in.At[1])
	return first
}

// whole returns a register that holds an access's whole address.
func (a *assembler) whole(in *mir.Instr) mir.Phys {
	base := a.base(in)
	switch {
	case in.Imm == 0:
		return base
	case addConstant[1].holds(in.Imm):
		a.emit(addConstant[1], in.Imm, first, base)
	default:
		a.SetInt(second, in.Imm)
		a.emit(addShifted, 0, first, base, second)
	}
	return first
}

// loading is a load, and then instructions that work on its register alone.
func loading(result mir.Class, t transfer, then ...*encoding) *mir.Form {
	return effect(result, mir.Reads, func(a *assembler, in *mir.Instr) {
		a.transfer(t, in.DstAt, a.base(in), in.Imm)
		for _, e := range then {
			a.emit(e, 0, in.DstAt, in.DstAt)
		}
	})
}

func storing(t transfer) *mir.Form {
	return effect(mir.NoClass, mir.Writes, func(a *assembler, in *mir.Instr) { a.transfer(t, in.At[2], a.base(in), in.Imm) })
}

var (
	extendForms = forms{
		ir.I8: only(mir.Int, 0x93401c00, "sxtb x%d, w%n"), ir.I16: only(mir.Int, 0x93403c00, "sxth x%d, w%n"), ir.I32: only(mir.Int, 0x93407c00, "sxtw x%d, w%n"),
		ir.U8: only(mir.Int, 0x53001c00, "uxtb w%d, w%n"), ir.U16: only(mir.Int, 0x53003c00, "uxth w%d, w%n"), ir.U32: only(mir.Int, 0x53007c00, "lsr w%d, w%n, #0"),
	}
	loadForms = forms{
		ir.I8: loading(mir.Int, defineTransfer(0x39800000, "ldrsb", "x", 1)), ir.U8: loading(mir.Int, defineTransfer(0x39400000, "ldrb", "w", 1)),
		ir.I16: loading(mir.Int, defineTransfer(0x79800000, "ldrsh", "x", 2)), ir.U16: loading(mir.Int, defineTransfer(0x79400000, "ldrh", "w", 2)),
		ir.I32: loading(mir.Int, defineTransfer(0xb9800000, "ldrsw", "x", 4)), ir.U32: loading(mir.Int, defineTransfer(0xb9400000, "ldr", "w", 4)),
		ir.I64: loading(mir.Int, loadInt), ir.U64: loading(mir.Int, loadInt),
	}
	storeForms = forms{
		ir.U8: storing(defineTransfer(0x39000000, "strb", "w", 1)), ir.U16: storing(defineTransfer(0x79000000, "strh", "w", 2)),
		ir.U32: storing(defineTransfer(0xb9000000, "str", "w", 4)), ir.U64: storing(storeInt),
		ir.F32: storing(storeFour), ir.F64: storing(storeEight),
	}
)

func (s *selector) Extend(t ir.Type, x mir.Reg) mir.Reg {
	if s.f.Def(x).Form == loadForms[t] {
		return x
	}
	return s.f.Op(extendForms[t], x)
}

func (s *selector) Load(t ir.Type, a mir.Address) mir.Instr { return a.Access(loadForms[t]) }

func (s *selector) Store(t ir.Type, a mir.Address, x mir.Reg) {
	s.f.Emit(a.Access(storeForms[either(t.IsFloat(), t, t.Unsigned())], x))
}

// exclusive defines an access that orders memory. Its second bit from the top makes it long.
func exclusive(bits uint32, text string) pair {
	return pair{define(bits, strings.ReplaceAll(text, "R", "w")), define(bits|1<<30, strings.ReplaceAll(text, "R", "x"))}
}

var (
	loadOrdered                   = exclusive(0x88dffc00, "ldar R%d, [x%n]")
	loadExclusive, storeExclusive = exclusive(0x885ffc00, "ldaxr R%d, [x%n]"), exclusive(0x8800fc00, "stlxr w%m, R%d, [x%n]")
)

// retried is an atomic change, which starts again if another processor came between its load and its store.
// Next returns the register with the new value, and may go to done instead.
func retried(next func(a *assembler, in *mir.Instr, done int) mir.Phys) *mir.Form {
	return &mir.Form{Result: mir.Int, Effect: mir.Writes, Distinct: true, Slow: true, Encoding: encoder(func(a *assembler, in *mir.Instr) {
		address, again, done := a.whole(in), a.newLabel(), a.newLabel()
		a.Mark(again)
		a.emit(loadExclusive.of(isLong(in)), 0, in.DstAt, address)
		a.emit(storeExclusive.of(isLong(in)), 0, next(a, in, done), address, third)
		a.toLabel(fmt.Sprintf("cbnz w%d,", third), 0x35000000|uint32(third), 19, again)
		a.Mark(done)
	})}
}

var atomicForms = map[ir.Op]*mir.Form{
	ir.OpAtomicLoad: effect(mir.Int, mir.Writes, func(a *assembler, in *mir.Instr) { a.emit(loadOrdered.of(isLong(in)), 0, in.DstAt, a.whole(in)) }),
	ir.OpAtomicSwap: retried(func(_ *assembler, in *mir.Instr, _ int) mir.Phys { return in.At[2] }),
	ir.OpAtomicAdd: retried(func(a *assembler, in *mir.Instr, _ int) mir.Phys {
		a.emit(addRegisters.of(isLong(in)), 0, second, in.DstAt, in.At[2])
		return second
	}),
	ir.OpAtomicCAS: retried(func(a *assembler, in *mir.Instr, done int) mir.Phys {
		a.emit(compareRegisters.of(isLong(in)), 0, 0, in.DstAt, in.At[2])
		a.jumpNear(equal^1, done)
		return in.At[3]
	}),
}

func (s *selector) Atomic(op ir.Op, t ir.Type, a mir.Address, x, y mir.Reg) mir.Reg {
	in := a.Access(atomicForms[op], x, y)
	in.Aux = bit(t.Bits() == 64)
	return s.f.Emit(in)
}
