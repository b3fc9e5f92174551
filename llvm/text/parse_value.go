package text

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/llvm"
)

// typedValue reads a type and a value of that type.
func (p *parser) typedValue() llvm.Value { return p.value(p.typ()) }

func (p *parser) value(t *llvm.Type) llvm.Value {
	switch {
	case t == llvm.Metadata:
		return p.metadataArg()
	case p.fn != nil && (p.tok.kind == tLocal || p.tok.kind == tLocalID):
		if !t.IsFirstClass() {
			p.fail("invalid use of a non-first-class type")
		}
		return p.use(p.take(), t)
	}
	return p.constant(t)
}

func (p *parser) typedConstant() llvm.Value { return p.constant(p.typ()) }

func (p *parser) constant(t *llvm.Type) llvm.Value {
	pos := p.tok.pos
	var v llvm.Value
	switch p.tok.kind {
	case tInt:
		return p.integer(t)
	case tGlobal, tGlobalID:
		return p.use(p.take(), t)
	case tLocal, tLocalID:
		p.fail("invalid use of function-local name")
	case tFloat:
		v = p.float(t)
		p.next()
	case '{', '[', '<':
		return p.aggregate(t)
	case tWord:
		v = p.wordConstant(t)
	default:
		p.fail("expected value token")
	}
	if v.Type() != t {
		p.failAt(pos, "constant expression type mismatch: got type '%v' but expected '%v'", v.Type(), t)
	}
	return v
}

func (p *parser) wordConstant(t *llvm.Type) llvm.Value {
	switch p.tok.text {
	case "true", "false":
		return llvm.ConstBool(p.take().text == "true")
	case "null", "none", "undef", "poison", "zeroinitializer":
		return p.special(p.take(), t)
	case "c":
		p.next()
		return llvm.ConstBytes(p.str())
	case "asm":
		if !t.IsPointer() || t.Elem == nil || t.Elem.Kind != llvm.FuncKind {
			p.fail("invalid type for inline asm constraint string")
		}
		asm := p.inlineAsm()
		asm.Typ, asm.Sig = t, t.Elem
		return asm
	}
	return p.expr(t)
}

func (p *parser) special(word token, t *llvm.Type) llvm.Value {
	c, ok := llvm.Special{Typ: t}, t.IsFirstClass() && t != llvm.Label && t != llvm.Metadata
	switch word.text {
	case "null":
		ok = t.IsPointer()
	case "none":
		ok = t == llvm.Token
	case "undef":
		c.Kind = llvm.UndefValue
	case "poison":
		c.Kind = llvm.PoisonValue
	default:
		if t.IsInt() || t.IsFloat() {
			return llvm.Zero(t)
		}
	}
	if !ok {
		p.failAt(word.pos, "invalid type '%v' for %s constant", t, word.text)
	}
	shared := p.specials[c]
	if shared == nil {
		shared = new(c)
		p.specials[c] = shared
	}
	return shared
}

func (p *parser) intConst(t *llvm.Type, v int64) *llvm.IntConst {
	key := llvm.IntConst{Typ: t, V: v}
	c := p.ints[key]
	if c == nil {
		c = llvm.ConstInt(t, v)
		if len(p.ints) < 1<<14 {
			p.ints[key] = c
		}
	}
	return c
}

func (p *parser) integer(t *llvm.Type) *llvm.IntConst {
	if !t.IsInt() {
		p.fail("integer constant must have integer type")
	}
	if p.tok.kind == tInt {
		if v, err := strconv.ParseInt(p.tok.text, 10, 64); err == nil {
			p.next()
			return p.intConst(t, v)
		}
	}
	return llvm.ConstBigInt(t, p.bigInt())
}

func (p *parser) bigInt() *big.Int {
	text, base := p.tok.text, 10
	if p.tok.kind != tInt {
		p.fail("expected integer")
	}
	if len(text) > llvm.MaxIntBits/3 {
		p.fail("the integer is wider than any type")
	}
	if text[0] == 'u' || text[0] == 's' {
		text, base = text[3:], 16
	}
	v, ok := new(big.Int).SetString(text, base)
	if !ok || base == 16 && !isHex(text[0]) {
		p.fail("malformed integer")
	}
	// The highest bit that is set is the sign.
	if p.take().text[0] == 's' && v.Sign() != 0 {
		v.Sub(v, new(big.Int).Lsh(big.NewInt(1), uint(v.BitLen())))
	}
	return v
}

var hexFloatTypes = map[byte]*llvm.Type{'K': llvm.X86FP80, 'L': llvm.FP128, 'M': llvm.PPCFP128, 'H': llvm.Half, 'R': llvm.BFloat}

func (p *parser) float(t *llvm.Type) *llvm.FloatConst {
	var v float64
	switch digits, hex := strings.CutPrefix(p.tok.text, "0x"); {
	case !hex:
		v, _ = strconv.ParseFloat(digits, 64)
	case digits != "" && hexFloatTypes[digits[0]] != nil:
		return p.rawFloat(hexFloatTypes[digits[0]], digits[1:])
	default:
		v = math.Float64frombits(p.hex(digits))
	}
	if t.IsFloat() && t.Bits <= 64 {
		if c := llvm.ConstFloat(t, v); math.Float64bits(c.Float64()) == math.Float64bits(v) {
			return c
		}
	}
	p.fail("floating point constant invalid for type '%v'", t)
	return nil
}

func (p *parser) hex(digits string) uint64 {
	n, err := strconv.ParseUint(digits, 16, 64)
	if err != nil {
		p.fail("malformed hexadecimal constant")
	}
	return n
}

func (p *parser) rawFloat(t *llvm.Type, digits string) *llvm.FloatConst {
	c := &llvm.FloatConst{Typ: t}
	switch {
	case t.Bits == 16:
		c.Lo = p.hex(digits) & 0xffff
	case t == llvm.X86FP80:
		split := min(4, len(digits))
		c.Hi, c.Lo = p.hex(digits[:split]), p.hex("0"+digits[split:])
	case len(digits) < 16:
		c.Hi = p.hex(digits)
	default:
		c.Lo, c.Hi = p.hex(digits[:16]), p.hex("0"+digits[16:])
	}
	return c
}

func (p *parser) aggregate(t *llvm.Type) llvm.Value {
	open, base := p.take(), len(p.valueStack)
	packed := open.kind == '<' && p.eat('{')
	closing, want := kind('}'), llvm.StructKind
	if open.kind == '[' {
		closing, want = ']', llvm.ArrayKind
	} else if open.kind == '<' && !packed {
		closing, want = '>', llvm.VectorKind
	}
	if t.Kind != want || t.Packed != packed {
		p.failAt(open.pos, "this kind of constant cannot have type '%v'", t)
	}
	p.nest()
	p.list(closing, func() { p.push(p.typedConstant()) })
	p.depth--
	if packed {
		p.expect('>')
	}
	c := &llvm.Aggregate{Typ: t, Elems: p.keep(base)}
	p.check(open.pos, c.Check())
	return c
}

func (p *parser) inlineAsm() *llvm.InlineAsm {
	p.next()
	asm := &llvm.InlineAsm{SideEffect: p.eatWord("sideeffect"), AlignStack: p.eatWord("alignstack"),
		Intel: p.eatWord("inteldialect"), Unwind: p.eatWord("unwind"), Asm: p.str()}
	p.expect(',')
	asm.Constraints = p.str()
	return asm
}

var opcodes = func() map[string]llvm.Opcode {
	ops := map[string]llvm.Opcode{}
	for op := llvm.OpRet; op <= llvm.OpPtrAuth; op++ {
		ops[op.String()] = op
	}
	return ops
}()

// expr reads a constant expression. The type t is nil where the text does not give one.
func (p *parser) expr(t *llvm.Type) *llvm.Expr {
	pos, base := p.tok.pos, len(p.valueStack)
	e := &llvm.Expr{Op: opcodes[p.tok.text], Typ: t}
	if e.Op == llvm.OpInvalid || p.tok.kind != tWord {
		p.fail("expected value token")
	}
	p.next()
	p.nest()
	switch e.Op {
	case llvm.OpBlockAddress:
		p.blockAddress(e)
		p.depth--
		return e
	case llvm.OpDSOLocalEquivalent, llvm.OpNoCFI:
		p.push(p.use(p.globalName(), t))
	default:
		p.exprOperands(e)
	}
	p.depth--
	e.Args = p.keep(base)
	var err error
	e.Typ, err = e.ResultType()
	p.check(pos, err)
	return e
}

func (p *parser) exprOperands(e *llvm.Expr) {
	e.Flags = p.flags(e.Op)
	e.Pred = p.predicate(e.Op)
	if e.Op == llvm.OpGetElementPtr && p.eatWord("inrange") {
		p.expect('(')
		e.InRange = &llvm.InRange{Start: p.integer(llvm.I64).V}
		p.expect(',')
		e.InRange.End = p.integer(llvm.I64).V
		if e.InRange.End <= e.InRange.Start {
			p.fail("expected end to be larger than start")
		}
		p.expect(')')
	}
	p.expect('(')
	if e.Op == llvm.OpGetElementPtr {
		e.Elem = p.typ()
		p.expect(',')
	}
	for i := 0; i == 0 || p.eat(','); i++ {
		if e.Op == llvm.OpGetElementPtr && i > 0 && e.InRange == nil && p.eatWord("inrange") {
			e.InRange = &llvm.InRange{Arg: i}
		}
		if isIndex(e.Op, i) {
			p.push(p.index())
		} else {
			p.push(p.typedConstant())
		}
	}
	if e.Op.IsCast() {
		p.expectWord("to")
		e.Typ = p.typ()
	}
	p.expect(')')
}

func (p *parser) index() llvm.Value {
	return p.intConst(llvm.I32, int64(p.unsigned("index", math.MaxUint32)))
}

func (p *parser) globalName() token {
	if p.tok.kind != tGlobal && p.tok.kind != tGlobalID {
		p.fail("expected the name of a global")
	}
	return p.take()
}

func (p *parser) localName() token {
	if p.tok.kind != tLocal && p.tok.kind != tLocalID {
		p.fail("expected the name of a basic block")
	}
	return p.take()
}

func (p *parser) blockAddress(e *llvm.Expr) {
	p.expect('(')
	name := p.globalName()
	p.expect(',')
	label := p.localName()
	p.expect(')')
	e.Args = []llvm.Value{p.use(name, nil), nil}
	p.track(&e.Args[0])
	space := p.layout.ProgramSpace
	if e.Typ != nil {
		space = e.Typ.AddrSpace
	}
	e.Typ = p.m.PointerTo(llvm.I8, space)
	if f, ok := e.Args[0].(*llvm.Function); ok && f != p.fn && len(f.Blocks) > 0 {
		e.Args[1] = p.finishedBlock(f, label)
		return
	}
	key := symbol{name.kind, name.text}
	p.addresses[key] = append(p.addresses[key], blockAddress{e, label})
}

// finishedBlock finds a block of a function whose body has been read.
func (p *parser) finishedBlock(f *llvm.Function, label token) *llvm.Block {
	if p.labels[f] == nil {
		p.labels[f] = map[string]*llvm.Block{}
		for _, b := range f.Blocks {
			p.labels[f][b.Name] = b
		}
	}
	if label.isNumber() {
		p.failAt(label.pos, "cannot refer to a numeric label after the function is defined")
	}
	b := p.labels[f][label.text]
	if b == nil {
		p.failAt(label.pos, "referenced value is not a basic block")
	}
	return b
}
