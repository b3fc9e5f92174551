package pass

import (
	"regexp"
	"strings"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/llvm"
)

// A typing gives opaque pointers a pointee.
type typing struct {
	*unit
	converted, hosted map[*llvm.Type]*llvm.Type
}

// typePointers makes the module's pointers typed, and gives each buffer of a kernel a type that Metal can describe.
// A pointee is only a guess from the pointer's uses: a cast stands wherever a use needs another.
func (u *unit) typePointers() {
	y := &typing{u, map[*llvm.Type]*llvm.Type{}, map[*llvm.Type]*llvm.Type{}}
	if u.m.OpaquePointers {
		guesses := y.guessPointees()
		u.m.OpaquePointers = false
		u.retypeVariables(y.convert)
		for _, f := range u.m.Functions {
			y.function(f, guesses)
		}
		u.symbols = air.NewSymbols(u.m)
	}
	for _, f := range u.kernels() {
		for i, p := range f.Params {
			if p.Typ.IsPointer() {
				if p.Typ.Elem == llvm.I1 {
					f.Attrs.SetParam(i, f.Attrs.Param(i).With(llvm.StringAttr(air.MarkType, "bool")))
				}
				y.retypeBuffer(p)
			}
		}
		resign(f, f.ValueType.Elem)
	}
	for _, f := range u.definitions() {
		u.settle(f)
	}
}

func (y *typing) retypeBuffer(p *llvm.Param) {
	if t := y.fromHost(p.Typ); t != p.Typ {
		old := p.Typ
		p.Typ = t
		var cast *llvm.Instr
		y.prepend(p.Func, func(b *llvm.Builder) { cast = b.Cast(llvm.OpBitCast, llvm.Undef(t), old) })
		p.Func.Replace(map[llvm.Value]llvm.Value{p: cast})
		cast.Args[0] = p
	}
}

// convert returns t with its opaque pointers pointing to bytes.
func (y *typing) convert(t *llvm.Type) *llvm.Type {
	if t.IsPointer() && t.Elem == nil {
		return llvm.Pointer(llvm.I8, t.AddrSpace)
	}
	return y.remake(t, "", y.converted, y.convert)
}

const hostSuffix = ".buffer"

// fromHost returns t as the host supplies it: its plain pointers are to device memory,
// and what has no size or no name in Metal is bytes.
func (y *typing) fromHost(t *llvm.Type) *llvm.Type {
	if !t.IsPointer() {
		return y.remake(t, hostSuffix, y.hosted, y.fromHost)
	}
	elem := t.Elem
	if !elem.IsSized() || y.layout.Size(elem) == 0 || y.layout.Size(elem) > maxValueSize || elem == llvm.I1 {
		elem = llvm.I8
	}
	return llvm.Pointer(y.fromHost(elem), max(t.AddrSpace, air.Device))
}

// remake returns t with its parts changed, if it holds pointers. A named struct may point to itself.
func (y *typing) remake(t *llvm.Type, suffix string, done map[*llvm.Type]*llvm.Type, change func(*llvm.Type) *llvm.Type) *llvm.Type {
	switch {
	case t.IsPointer() || !y.holdsPointers(t):
		return t
	case done[t] != nil:
	case t.Identified:
		remade := llvm.NamedStruct(t.Name)
		if t.Name != "" {
			remade.Name += suffix
		}
		done[t] = remade
		remade.SetBody(t.Packed, mapped(t.Fields, change)...)
	default:
		done[t] = withParts(t, mapped(parts(t), change))
	}
	return done[t]
}

func (y *typing) function(f *llvm.Function, guesses map[llvm.Value]*llvm.Type) {
	typeOf := func(v llvm.Value) *llvm.Type {
		if guess := guesses[v]; guess != nil {
			return llvm.Pointer(y.convert(guess), spaceOf(v))
		}
		return y.convert(v.Type())
	}
	for _, p := range f.Params {
		p.Typ = typeOf(p)
	}
	f.Typ = llvm.Pointer(f.ValueType, f.Typ.AddrSpace)
	resign(f, y.convert(f.ValueType.Elem))
	for in := range f.Instrs() {
		in.Typ = typeOf(in)
		if in.Elem != nil {
			in.Elem = y.convert(in.Elem)
			pointee := in.Elem
			for i := 2; i < len(in.Args); i++ {
				pointee = memberAt(pointee, in.Args[i])
			}
			in.Typ = in.Typ.WithScalar(llvm.Pointer(pointee, spaceOf(in)))
		}
		for slot := range in.Operands() {
			if llvm.IsConstant(*slot) && isPlain(*slot) {
				*slot = y.coerce(nil, *slot, y.convert((*slot).Type()))
			}
		}
	}
}

// nearbyUses is how far a guess looks, except for a kernel's buffers, whose type the host sees.
const nearbyUses = 32

func (y *typing) guessPointees() map[llvm.Value]*llvm.Type {
	flow, guesses := newFlow(y.m), map[llvm.Value]*llvm.Type{}
	for _, f := range y.m.Functions {
		for _, p := range f.Params {
			switch {
			case !p.Typ.IsPointer():
			case f.IsDeclaration():
				guesses[p] = intrinsicPointee(f.Name)
			case isKernel(f):
				guesses[p] = flow.pointee(p, -1)
			default:
				guesses[p] = flow.pointee(p, nearbyUses)
			}
		}
		for in := range f.Instrs() {
			if in.Typ.IsPointer() && (in.Op == llvm.OpPhi || in.Op == llvm.OpSelect || in.Op == llvm.OpLoad || in.Op == llvm.OpIntToPtr) {
				guesses[in] = flow.pointee(in, nearbyUses)
			}
		}
	}
	return guesses
}

var pointerSuffix = regexp.MustCompile(`^p\d`)

// intrinsicPointee returns the type that ends the name of an AIR intrinsic, which its pointers must point to.
func intrinsicPointee(name string) *llvm.Type {
	suffix := pointerSuffix.ReplaceAllString(name[strings.LastIndexByte(name, '.')+1:], "")
	for _, scalar := range []*llvm.Type{llvm.I16, llvm.I32, llvm.I64, llvm.Half, llvm.BFloat, llvm.Float} {
		for _, t := range []*llvm.Type{scalar, llvm.Vector(2, scalar), llvm.Vector(3, scalar), llvm.Vector(4, scalar)} {
			if strings.HasPrefix(name, "air.") && air.Suffix(t) == suffix {
				return t
			}
		}
	}
	return nil
}
