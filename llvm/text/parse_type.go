package text

import (
	"math"
	"strconv"

	"github.com/gokiln/kiln/llvm"
)

type typeEntry struct {
	typ     *llvm.Type
	defined bool
}

// typ reads any type but void.
func (p *parser) typ() *llvm.Type {
	pos := p.tok.pos
	t := p.resultType()
	if t == llvm.Void {
		p.failAt(pos, "void type only allowed for function results")
	}
	return t
}

// resultType reads any type.
func (p *parser) resultType() *llvm.Type {
	pos, depth := p.tok.pos, p.depth
	t := p.baseType()
	for {
		switch {
		case p.tok.kind == '(':
			t = p.functionType(t)
			p.check(pos, t.Check())
		case p.tok.kind == '*' || p.isWord("addrspace"):
			t = p.pointerSuffix(t)
		default:
			p.depth = depth
			return t
		}
		p.nest()
	}
}

func (p *parser) pointerSuffix(elem *llvm.Type) *llvm.Type {
	if elem.IsPointer() && p.src[p.prevEnd-1] != '*' && elem.Elem == nil && p.sawPtr {
		p.fail("ptr* is invalid - use ptr instead")
	}
	t := llvm.Pointer(elem, p.addrSpace(0))
	p.check(p.tok.pos, t.Check())
	p.expect('*')
	if p.m.OpaquePointers {
		return llvm.Pointer(nil, t.AddrSpace)
	}
	return t
}

func (p *parser) baseType() *llvm.Type {
	pos := p.tok.pos
	var t *llvm.Type
	switch p.tok.kind {
	case tWord:
		t = p.wordType()
		if t.Kind != llvm.TargetKind {
			return t
		}
	case tLocal, tLocalID:
		return p.namedType(p.take()).typ
	case '{':
		t = p.literalStruct(llvm.Struct)
	case '[':
		p.next()
		t = p.sequence(llvm.Array, ']')
	case '<':
		p.next()
		t = p.afterAngle()
	default:
		p.fail("expected type")
	}
	p.check(pos, t.Check())
	return t
}

func (p *parser) afterAngle() *llvm.Type {
	switch {
	case p.tok.kind == '{':
		t := p.literalStruct(llvm.PackedStruct)
		p.expect('>')
		return t
	case p.eatWord("vscale"):
		p.expectWord("x")
		return p.sequence(llvm.ScalableVector, '>')
	}
	return p.sequence(llvm.Vector, '>')
}

var wordTypes = func() map[string]*llvm.Type {
	types := map[string]*llvm.Type{}
	for _, t := range []*llvm.Type{llvm.Void, llvm.Half, llvm.BFloat, llvm.Float, llvm.Double, llvm.X86FP80, llvm.FP128,
		llvm.PPCFP128, llvm.Label, llvm.Metadata, llvm.Token, llvm.X86MMX, llvm.X86AMX} {
		types[t.String()] = t
	}
	return types
}()

func (p *parser) wordType() *llvm.Type {
	word := p.tok.text
	switch {
	case word == "ptr":
		p.sawPtr = true
		if !p.m.OpaquePointers {
			p.fail("the text has opaque pointers") // parse starts again
		}
		p.next()
		return llvm.Pointer(nil, p.addrSpace(0))
	case word[0] == 'i' && len(word) > 1 && isDigit(word[1]):
		bits, err := strconv.Atoi(word[1:])
		if err != nil || bits < 1 || bits > llvm.MaxIntBits {
			p.fail("bitwidth for integer type out of range")
		}
		p.next()
		return llvm.Int(bits)
	case p.eatWord("target"):
		return p.targetType()
	}
	t := wordTypes[word]
	if t == nil {
		p.fail("expected type")
	}
	p.next()
	return t
}

func (p *parser) targetType() *llvm.Type {
	p.expect('(')
	p.nest()
	name := p.str()
	var types []*llvm.Type
	var ints []uint32
	for p.eat(',') {
		if p.tok.kind == tInt || len(ints) > 0 {
			ints = append(ints, uint32(p.unsigned("parameter", math.MaxUint32)))
		} else {
			types = append(types, p.resultType())
		}
	}
	p.depth--
	p.expect(')')
	return llvm.TargetType(name, types, ints)
}

// addrSpace reads an optional addrspace(N).
func (p *parser) addrSpace(otherwise int) int {
	if !p.eatWord("addrspace") {
		return otherwise
	}
	p.expect('(')
	space := 0
	if p.tok.kind == tString {
		var ok bool
		space, ok = map[string]int{"A": p.layout.AllocaSpace, "G": p.layout.GlobalSpace, "P": p.layout.ProgramSpace}[p.tok.text]
		if !ok {
			p.fail("invalid symbolic addrspace %q", p.tok.text)
		}
		p.next()
	} else {
		space = int(p.unsigned("addrspace", 1<<24-1))
	}
	p.expect(')')
	return space
}

func (p *parser) sequence(build func(uint64, *llvm.Type) *llvm.Type, closing kind) *llvm.Type {
	n := p.unsigned("length", math.MaxUint64)
	p.expectWord("x")
	p.nest()
	elem := p.typ()
	p.depth--
	p.expect(closing)
	return build(n, elem)
}

func (p *parser) pushType(t *llvm.Type) { p.typeStack = append(p.typeStack, t) }

// popTypes returns the types above base, which stay valid until the next push.
func (p *parser) popTypes(base int) []*llvm.Type {
	types := p.typeStack[base:]
	p.typeStack = p.typeStack[:base]
	return types
}

func (p *parser) literalStruct(build func(...*llvm.Type) *llvm.Type) *llvm.Type {
	base := len(p.typeStack)
	p.expect('{')
	p.nest()
	p.list('}', func() { p.pushType(p.typ()) })
	p.depth--
	return build(p.popTypes(base)...)
}

// parameters reads a list in parentheses that may end in "...", and returns the function type.
// After each parameter's type it calls rest.
func (p *parser) parameters(result *llvm.Type, rest func()) *llvm.Type {
	base, build := len(p.typeStack), llvm.Func
	p.expect('(')
	p.nest()
	p.list(')', func() {
		if !p.eat(tEllipsis) {
			p.pushType(p.typ())
			rest()
			return
		}
		build = llvm.VariadicFunc
		if p.tok.kind != ')' {
			p.fail("expected ')' at end of argument list")
		}
	})
	p.depth--
	return build(result, p.popTypes(base)...)
}

func (p *parser) functionType(result *llvm.Type) *llvm.Type { return p.parameters(result, func() {}) }

func (p *parser) namedType(name token) *typeEntry {
	entry := p.types.get(name)
	if entry == nil {
		entry = &typeEntry{typ: llvm.NamedStruct(name.name())}
		p.types.set(name, entry)
		p.typeForwards = append(p.typeForwards, name)
	}
	return entry
}

func (p *parser) typeDefinition() {
	name := p.take()
	p.expect('=')
	p.expectWord("type")
	old := p.types.get(name)
	if old != nil && old.defined {
		p.failAt(name.pos, "redefinition of type '%s'", name.spelled())
	}
	isStruct := p.tok.kind == '{' || p.tok.kind == '<' && p.byteAt(p.skipSpace(p.at)) == '{'
	if !isStruct && !p.isWord("opaque") {
		t := p.typ()
		if p.types.get(name) != nil {
			p.failAt(name.pos, "non-struct types may not be recursive or used before their definition")
		}
		if size := 0; !isSmall(t, &size) {
			p.failAt(name.pos, "a type that is not a struct cannot be named if it has more than %d parts", llvm.MaxNesting)
		}
		p.types.set(name, &typeEntry{typ: t, defined: true})
		return
	}
	entry := p.namedType(name)
	entry.defined = true
	p.m.Types = append(p.m.Types, entry.typ)
	if !p.eatWord("opaque") {
		body := p.baseType()
		entry.typ.SetBody(body.Packed, body.Fields...)
	}
}

// isSmall keeps names for other types from doubling the length of a type at each step.
func isSmall(t *llvm.Type, size *int) bool {
	*size++
	if t.Identified || *size > llvm.MaxNesting {
		return *size <= llvm.MaxNesting
	}
	for _, f := range t.Fields {
		if !isSmall(f, size) {
			return false
		}
	}
	return t.Elem == nil || isSmall(t.Elem, size)
}
