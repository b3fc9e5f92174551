package amd64

import (
	"fmt"
	"strings"

	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/ir"
)

// A pair is an instruction on 32 bits and the same on 64.
type pair [2]*encoding

// definePair takes S for the size in the operands.
func definePair(name, code, operands string) pair {
	return pair{define(name, code, strings.ReplaceAll(operands, "S", "4")), define(name, "W "+code, strings.ReplaceAll(operands, "S", "8"))}
}

func (p pair) of(long bool) *encoding { return p[bit(long)] }

// In a scalar instruction, Aux says whether it has 64 bits. Above that bit it may hold a condition.
func isLong(in *mir.Instr) bool { return in.Aux&1 != 0 }

func sized(form *mir.Form, t ir.Type, imm int64, args ...mir.Reg) mir.Instr {
	in := mir.Instr{Form: form, Aux: bit(t.Bits() == 64), Imm: imm}
	copy(in.Args[:], args)
	return in
}

// An alu is one of the eight old operators, which take a register or a constant of one byte or four.
type alu struct{ byRegister, byByte, byWord pair }

func defineALU(name string, number int) *alu {
	return &alu{definePair(name, fmt.Sprintf("%02X", number<<3|3), "rS mS"),
		definePair(name, fmt.Sprint("83 /", number), "mS i1"), definePair(name, fmt.Sprint("81 /", number), "mS i4")}
}

var (
	add, or, and           = defineALU("add", 0), defineALU("or", 1), defineALU("and", 4)
	subtract, xor, compare = defineALU("sub", 5), defineALU("xor", 6), defineALU("cmp", 7)
	lea, moveInt           = definePair("lea", "8D", "rS mA"), definePair("mov", "8B", "rS mS")
)

func (a *assembler) withImmediate(op *alu, long bool, x operand, n int64) {
	a.emit(either(n == int64(int8(n)), op.byByte, op.byWord).of(long), x, imm(n))
}

//go:noinline
func pure(result mir.Class, ties, folds uint8, encode encoder) *mir.Form {
	return &mir.Form{Result: result, Ties: ties, Folds: folds, Encoding: encode}
}

// other returns the operand of two that the result does not overwrite.
func (a *assembler) other(in *mir.Instr) operand { return a.arg(in, int(bit(in.At[0] == in.DstAt))) }

func twoAddress(p pair, commutes bool) *mir.Form {
	return pure(mir.Int, either[uint8](commutes, 3, 1), either[uint8](commutes, 3, 2), func(a *assembler, in *mir.Instr) {
		a.emit(p.of(isLong(in)), reg(in.DstAt), a.other(in))
	})
}

//go:noinline
func inPlace(op *alu) *mir.Form {
	return pure(mir.Int, 1, 0, func(a *assembler, in *mir.Instr) { a.withImmediate(op, isLong(in), reg(in.DstAt), in.Imm) })
}

// A scalarOp has a form for two registers, and perhaps one for a register and a constant.
type scalarOp struct{ registers, constant *mir.Form }

func shift(name string, prefix string, number int) scalarOp {
	byRegister, byConstant := definePair(name+"x", "VEX "+prefix+" 0F38 F7", "rS mS vS"), definePair(name, fmt.Sprint("C1 /", number), "mS i1")
	return scalarOp{
		pure(mir.Int, 0, 1, func(a *assembler, in *mir.Instr) {
			a.emit(byRegister.of(isLong(in)), reg(in.DstAt), a.arg(in, 0), a.arg(in, 1))
		}),
		pure(mir.Int, 1, 0, func(a *assembler, in *mir.Instr) {
			a.emit(byConstant.of(isLong(in)), reg(in.DstAt), imm(in.Imm&either[int64](isLong(in), 63, 31)))
		}),
	}
}

// throughRDX is a product or a quotient, which takes rax and rdx. It keeps what rdx held on the stack.
//
//go:noinline
func throughRDX(p pair, prepare func(a *assembler, long bool), result mir.Phys) scalarOp {
	return scalarOp{registers: &mir.Form{Result: mir.Int, Folds: 1, Encoding: encoder(func(a *assembler, in *mir.Instr) {
		y := a.arg(in, 1)
		a.emit(loadInt, reg(rax), a.arg(in, 0))
		a.raw("push rdx", 0x52)
		if in.At[1] == rdx {
			y = at(rsp, 0)
		}
		prepare(a, isLong(in))
		a.emit(p.of(isLong(in)), y)
		if result != rax {
			a.Move(mir.Int, rax, result)
		}
		a.raw("pop rdx", 0x5a)
		a.Move(mir.Int, in.DstAt, rax)
	})}}
}

func nothing(*assembler, bool) {}

func clearRDX(a *assembler, _ bool) { a.emit(xor.byRegister.of(false), reg(rdx), reg(rdx)) }

func signToRDX(a *assembler, long bool) {
	if long {
		a.raw("cqo", 0x48, 0x99)
	} else {
		a.raw("cdq", 0x99)
	}
}

func fromOne(p pair) *mir.Form {
	return pure(mir.Int, 0, 1, func(a *assembler, in *mir.Instr) { a.emit(p.of(isLong(in)), reg(in.DstAt), a.arg(in, 0)) })
}

var (
	multiplyByConstant = definePair("imul", "69", "rS mS i4")
	scalarOps          = map[ir.Op]scalarOp{
		ir.OpAdd: {pure(mir.Int, 0, 3, addition), pure(mir.Int, 0, 0, func(a *assembler, in *mir.Instr) {
			a.emit(lea.of(isLong(in)), reg(in.DstAt), at(in.At[0], int(in.Imm)))
		})},
		ir.OpMul: {twoAddress(definePair("imul", "0F AF", "rS mS"), true), pure(mir.Int, 0, 1, func(a *assembler, in *mir.Instr) {
			a.emit(multiplyByConstant.of(isLong(in)), reg(in.DstAt), a.arg(in, 0), imm(in.Imm))
		})},
		ir.OpSub:           {twoAddress(subtract.byRegister, false), inPlace(subtract)},
		ir.OpAnd:           {twoAddress(and.byRegister, true), inPlace(and)},
		ir.OpOr:            {twoAddress(or.byRegister, true), inPlace(or)},
		ir.OpXor:           {twoAddress(xor.byRegister, true), inPlace(xor)},
		ir.OpShl:           shift("shl", "66", 4),
		ir.OpShr:           shift("shr", "F2", 5),
		ir.OpMulHigh:       throughRDX(definePair("mul", "F7 /4", "mS"), nothing, rdx),
		ir.OpDiv:           throughRDX(definePair("div", "F7 /6", "mS"), clearRDX, rax),
		ir.OpPopCount:      {registers: fromOne(definePair("popcnt", "F3 0F B8", "rS mS"))},
		ir.OpTrailingZeros: {registers: fromOne(definePair("tzcnt", "F3 0F BC", "rS mS"))},
	}
	signedOps = map[ir.Op]scalarOp{
		ir.OpShr:     shift("sar", "F3", 7),
		ir.OpMulHigh: throughRDX(definePair("imul", "F7 /5", "mS"), nothing, rdx),
		ir.OpDiv:     throughRDX(definePair("idiv", "F7 /7", "mS"), signToRDX, rax),
	}
)

func addition(a *assembler, in *mir.Instr) {
	x, y := a.arg(in, 0), a.arg(in, 1)
	if x.memory || !y.memory && y.reg == in.DstAt {
		x, y = y, x
	}
	switch {
	case x.reg == in.DstAt:
		a.emit(add.byRegister.of(isLong(in)), x, y)
	case y.memory:
		a.emit(loadInt, reg(in.DstAt), y)
		a.emit(add.byRegister.of(isLong(in)), reg(in.DstAt), x)
	default:
		a.emit(lea.of(isLong(in)), reg(in.DstAt), operand{reg: x.reg, memory: true, index: y.reg, scale: 1})
	}
}

// immediate returns r as a constant that an instruction on a t can hold.
func (s *selector) immediate(t ir.Type, r mir.Reg) (int64, bool) {
	n, ok := s.f.IntOf(r)
	if t.Bits() < 64 {
		n = int64(int32(n))
	}
	return n, ok && fits32(n)
}

func (s *selector) Scalar(op ir.Op, t ir.Type, x, y mir.Reg) mir.Reg {
	forms, ok := signedOps[op]
	if !ok || !t.IsSigned() {
		forms = scalarOps[op]
	}
	if n, ok := s.immediate(t, y); ok && forms.constant != nil {
		return s.f.Emit(sized(forms.constant, t, n, x))
	}
	return s.f.Emit(sized(forms.registers, t, 0, x, y))
}

// A condition is the code that jumps and moves have. Its lowest bit negates it.
type condition uint8

const (
	below, equal, belowOrEqual condition = 2, 4, 6
	less, lessOrEqual, greater condition = 12, 14, 15
)

var (
	conditionNames = strings.Fields("o no b ae e ne be a s ns p np l ge le g")
	jumpNames      = perCondition(func(name string, _ int) string { return "j" + name })
	sets           = perCondition(func(name string, c int) *encoding { return define("set"+name, fmt.Sprintf("0F %X /0", 0x90+c), "m1") })
	moves          = perCondition(func(name string, c int) pair { return definePair("cmov"+name, fmt.Sprintf("0F %X", 0x40+c), "rS mS") })
)

func perCondition[T any](each func(name string, c int) T) (all [16]T) {
	for c, name := range conditionNames {
		all[c] = each(name, c)
	}
	return all
}

// comparing returns an instruction whose first two operands are compared. If there is no second, Imm takes its place.
func (s *selector) comparing(form *mir.Form, c mir.Cond) mir.Instr {
	swapped := false
	if _, ok := s.immediate(c.Type, c.X); ok {
		if c.Op == ir.OpEq || c.Op == ir.OpNe {
			c.X, c.Y = c.Y, c.X
		} else {
			c, swapped = c.Not(), true
		}
	}
	code := equal ^ condition(bit(c.Op == ir.OpNe))
	if c.Op == ir.OpLt {
		code = either(c.Type.IsSigned(), less, below)
	} else if c.Op == ir.OpLe {
		code = either(c.Type.IsSigned(), lessOrEqual, belowOrEqual)
	}
	in := sized(form, c.Type, 0, c.X, c.Y)
	if n, ok := s.immediate(c.Type, c.Y); ok {
		in.Imm, in.Args[1] = n, mir.None
	}
	in.Aux |= (uint8(code) ^ bit(swapped)) << 1
	return in
}

// compare sets the flags for such an instruction, and returns its condition.
func (a *assembler) compare(in *mir.Instr) condition {
	if in.Form == maskTestForm {
		a.emit(maskTest, reg(in.At[0]), reg(in.At[1]))
	} else if in.Args[1] == mir.None {
		a.withImmediate(compare, isLong(in), a.arg(in, 0), in.Imm)
	} else {
		a.emit(compare.byRegister.of(isLong(in)), a.arg(in, 0), a.arg(in, 1))
	}
	return condition(in.Aux >> 1)
}

var (
	testForms = [2]*mir.Form{{Folds: 2}, {Folds: 1}} // with two registers, and with a constant
	truthForm = pure(mir.Int, 0, 2, func(a *assembler, in *mir.Instr) {
		a.emit(sets[a.compare(in)], reg(rax))
		a.emit(extensions[ir.U8], reg(in.DstAt), reg(rax))
	})
	chooseForm = pure(mir.Int, 0b1100, 0b1110, func(a *assembler, in *mir.Instr) {
		c := a.compare(in)
		if in.At[2] == in.DstAt {
			a.emit(moves[c^1].of(true), reg(in.DstAt), a.arg(in, 3))
		} else {
			a.emit(moves[c].of(true), reg(in.DstAt), a.arg(in, 2))
		}
	})
)

func (s *selector) Test(c mir.Cond) mir.Instr {
	if in, ok := s.testMask(c); ok {
		return in
	}
	in := s.comparing(nil, c)
	in.Form = testForms[bit(in.Args[1] == mir.None)]
	return in
}

func (s *selector) Truth(c mir.Cond) mir.Reg { return s.f.Emit(s.comparing(truthForm, c)) }

func (s *selector) Choose(c mir.Cond, ifTrue, ifFalse mir.Reg) mir.Reg {
	in := s.comparing(chooseForm, c)
	in.Args[2], in.Args[3] = ifTrue, ifFalse
	return s.f.Emit(in)
}

// byType has an entry for each scalar type.
type byType[T any] [ir.F64 + 1]T

// mapped returns a form for each encoding.
//
//go:noinline
func mapped(rows byType[*encoding], form func(*encoding) *mir.Form) (forms byType[*mir.Form]) {
	made := map[*encoding]*mir.Form{nil: nil}
	for t, e := range rows {
		if _, ok := made[e]; !ok {
			made[e] = form(e)
		}
		forms[t] = made[e]
	}
	return forms
}

//go:noinline
func loading(class mir.Class) func(*encoding) *mir.Form {
	return func(e *encoding) *mir.Form {
		return &mir.Form{Result: class, Effect: mir.Reads, Encoding: encoder(func(a *assembler, in *mir.Instr) { a.emit(e, reg(in.DstAt), address(in)) })}
	}
}

func storing(e *encoding) *mir.Form {
	return &mir.Form{Effect: mir.Writes, Encoding: encoder(func(a *assembler, in *mir.Instr) { a.emit(e, address(in), reg(in.At[2])) })}
}

var (
	extensions = byType[*encoding]{
		ir.I8: define("movsx", "W 0F BE", "r8 m1"), ir.I16: define("movsx", "W 0F BF", "r8 m2"), ir.I32: define("movsxd", "W 63", "r8 m4"), ir.I64: loadInt,
		ir.U8: define("movzx", "0F B6", "r4 m1"), ir.U16: define("movzx", "0F B7", "r4 m2"), ir.U32: moveInt[0], ir.U64: loadInt,
	}
	extendForms = mapped(extensions, func(e *encoding) *mir.Form { return fromOne(pair{e, e}) })
	loadForms   = mapped(extensions, loading(mir.Int))
	storeForms  = mapped(byType[*encoding]{
		ir.U8: define("mov", "88", "m1 r1"), ir.U16: define("mov", "66 89", "m2 r2"), ir.U32: define("mov", "89", "m4 r4"), ir.U64: storeInt,
		ir.F32: fromVector[0], ir.F64: fromVector[1],
	}, storing)
)

func (s *selector) Extend(t ir.Type, x mir.Reg) mir.Reg {
	if def := s.f.Def(x); def.Form == loadForms[t] || t == ir.U32 && clearsUpperHalf(&def) {
		return x
	}
	return s.f.Op(extendForms[t], x)
}

// clearsUpperHalf reports whether an instruction writes a register of 32 bits.
func clearsUpperHalf(in *mir.Instr) bool {
	for _, t := range []ir.Type{ir.U8, ir.U16} {
		if in.Form == loadForms[t] || in.Form == extendForms[t] {
			return true
		}
	}
	for _, op := range scalarOps {
		if in.Form != nil && (in.Form == op.registers || in.Form == op.constant) {
			return !isLong(in)
		}
	}
	return false
}

func (s *selector) Load(t ir.Type, a mir.Address) mir.Instr { return a.Access(loadForms[t]) }

var addToMemory = &mir.Form{Effect: mir.Writes, Encoding: encoder(func(a *assembler, in *mir.Instr) {
	a.withImmediate(add, isLong(in), address(in), int64(int8(in.Aux)>>1))
})}

// increment returns the small n for which x is n more than what a holds.
func (s *selector) increment(t ir.Type, a mir.Address, x mir.Reg) (n int64, ok bool) {
	sum := s.f.Def(x)
	if sum.Form != scalarOps[ir.OpAdd].constant || t.Bits() < 32 || isLong(&sum) != (t.Bits() == 64) || sum.Imm < -64 || sum.Imm >= 64 {
		return 0, false
	}
	load := s.Load(t, a)
	load.Dst = sum.Args[0]
	return sum.Imm, s.f.Def(load.Dst) == load && s.f.Unchanged(load.Dst)
}

func (s *selector) Store(t ir.Type, a mir.Address, x mir.Reg) {
	if n, ok := s.increment(t, a, x); ok {
		in := a.Access(addToMemory)
		in.Aux = uint8(n)<<1 | bit(t.Bits() == 64)
		s.f.Emit(in)
		return
	}
	s.f.Emit(a.Access(storeForms[either(t.IsFloat(), t, t.Unsigned())], x))
}

// locked is an atomic instruction that leaves the old value in rax.
//
//go:noinline
func locked(p pair, lock bool, takes int) *mir.Form {
	return &mir.Form{Result: mir.Int, Effect: mir.Writes, Slow: true, Encoding: encoder(func(a *assembler, in *mir.Instr) {
		a.Move(mir.Int, rax, in.At[2])
		if lock {
			a.raw("lock", 0xf0)
		}
		a.emit(p.of(isLong(in)), address(in), reg(either(takes == 2, in.At[3], rax)))
		a.Move(mir.Int, in.DstAt, rax)
	})}
}

var atomicForms = map[ir.Op]*mir.Form{
	ir.OpAtomicSwap: locked(definePair("xchg", "87", "mS rS"), false, 1),
	ir.OpAtomicAdd:  locked(definePair("xadd", "0F C1", "mS rS"), true, 1),
	ir.OpAtomicCAS:  locked(definePair("cmpxchg", "0F B1", "mS rS"), true, 2),
}

func (s *selector) Atomic(op ir.Op, t ir.Type, a mir.Address, x, y mir.Reg) mir.Reg {
	if op == ir.OpAtomicLoad { // any load is ordered enough, since atomic stores are exchanges
		return s.f.Emit(s.Load(t, a))
	}
	in := a.Access(atomicForms[op], x, y)
	in.Aux = bit(t.Bits() == 64)
	return s.f.Emit(in)
}
