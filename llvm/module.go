package llvm

import (
	"iter"
	"slices"
)

// A Module is one unit of LLVM IR. Its zero value is an empty module.
type Module struct {
	Source         *Source // where it was read from, or nil
	SourceFilename string
	DataLayout     string
	Triple         string
	Asm            string // module-level assembly; each line ends in a newline
	// OpaquePointers says whether pointers are spelled ptr. A module cannot mix the two styles.
	OpaquePointers bool
	// Types lists identified structs, in order. Those that the module uses need not be listed.
	Types         []*Type
	Comdats       []*Comdat
	Variables     []*Variable
	Aliases       []*Alias
	Functions     []*Function
	NamedMetadata []*NamedMetadata
	UseListOrders []UseListOrder
	Summary       []string // the ^N entries of a ThinLTO summary, as text
}

// Global is what functions, variables and aliases have in common.
type Global struct {
	Name        string
	Typ         *Type // of its address: a pointer, which gives the address space
	ValueType   *Type // of what is there; for a function, its signature
	Linkage     Linkage
	Visibility  Visibility
	DLLStorage  DLLStorage
	ThreadLocal ThreadLocal
	UnnamedAddr UnnamedAddr
	DSOLocal    bool
	Pos         Pos
	Align       uint64
	Section     string
	Partition   string
	Comdat      *Comdat
	Metadata    Attachments
}

// A GlobalValue is a [*Function], [*Variable] or [*Alias].
type GlobalValue interface {
	Value
	Base() *Global
	IsDeclaration() bool
}

// Type returns the type of the global's address.
func (g *Global) Type() *Type { return g.Typ }

// Base returns g, for access to the common fields through a [GlobalValue].
func (g *Global) Base() *Global { return g }

// ImpliesDSOLocal reports whether g's linkage or visibility makes it dso_local without saying so.
func (g *Global) ImpliesDSOLocal() bool {
	return g.Linkage.IsLocal() || g.Visibility != DefaultVisibility && g.Linkage != ExternWeak
}

// A Variable is a global variable.
type Variable struct {
	Global
	Init                  Value // nil for a declaration
	Constant              bool
	ExternallyInitialized bool
	CodeModel             string
	Sanitizers            []string // keywords such as no_sanitize_address
	Attrs                 AttrSet
}

// IsDeclaration reports whether v is defined elsewhere.
func (v *Variable) IsDeclaration() bool { return v.Init == nil }

// An Alias is another name for a constant address or, as an ifunc, for what a resolver returns.
type Alias struct {
	Global
	IFunc  bool
	Target Value
}

// IsDeclaration returns false.
func (a *Alias) IsDeclaration() bool { return false }

// A Function is a definition or, if it has no blocks, a declaration.
type Function struct {
	Global
	CallConv      CallConv
	Attrs         Attrs
	GC            string
	Prefix        Value
	Prologue      Value
	Personality   Value
	Params        []*Param
	Blocks        []*Block
	UseListOrders []UseListOrder
}

// A Param is a parameter of a function.
type Param struct {
	Name string
	Typ  *Type
	Func *Function
}

// Type returns the parameter's type.
func (p *Param) Type() *Type { return p.Typ }

// IsDeclaration reports whether f has no body.
func (f *Function) IsDeclaration() bool { return len(f.Blocks) == 0 }

// SetSignature gives f the function type sig. The parameters at the front whose types stay the
// same are kept, and the rest are new. Calls to f are left as they are.
func (f *Function) SetSignature(sig *Type) {
	f.ValueType = sig
	if f.Typ.Elem != nil {
		f.Typ = Pointer(sig, f.Typ.AddrSpace)
	}
	old := f.Params
	f.Params = make([]*Param, len(sig.Fields))
	for i, t := range sig.Fields {
		if i < len(old) && old[i].Typ == t {
			f.Params[i] = old[i]
		} else {
			f.Params[i], old = &Param{Typ: t, Func: f}, nil
		}
	}
}

// NewBlock appends an empty block to f.
func (f *Function) NewBlock(name string) *Block {
	b := &Block{Name: name, Func: f}
	f.Blocks = append(f.Blocks, b)
	return b
}

// Instrs yields the instructions of f in order. The loop may insert instructions with a
// [Builder] and remove them: it sees each block as it was on entering it.
func (f *Function) Instrs() iter.Seq[*Instr] {
	return func(yield func(*Instr) bool) {
		for _, b := range f.Blocks {
			for _, in := range b.Instrs {
				if !yield(in) {
					return
				}
			}
		}
	}
}

// Predecessors returns, for each block that has any, the source of each edge into it.
func (f *Function) Predecessors() map[*Block][]*Block {
	preds := make(map[*Block][]*Block, len(f.Blocks))
	for _, b := range f.Blocks {
		for next := range b.Terminator().Successors() {
			preds[next] = append(preds[next], b)
		}
	}
	return preds
}

// PointerTo returns the type of a pointer to elem in the module's style.
func (m *Module) PointerTo(elem *Type, addrSpace int) *Type {
	if m.OpaquePointers {
		elem = nil
	}
	return Pointer(elem, addrSpace)
}

// NewFunction appends an external declaration to m. Giving it a block makes it a definition.
func (m *Module) NewFunction(name string, sig *Type) *Function {
	f := &Function{Global: Global{Name: name, Typ: m.PointerTo(sig, 0)}}
	f.SetSignature(sig)
	m.Functions = append(m.Functions, f)
	return f
}

// NewVariable appends an external variable to m. With a nil init it is a declaration.
func (m *Module) NewVariable(name string, t *Type, addrSpace int, init Value) *Variable {
	v := &Variable{Global: Global{Name: name, Typ: m.PointerTo(t, addrSpace), ValueType: t}, Init: init}
	m.Variables = append(m.Variables, v)
	return v
}

// Function searches for the function of that name, and returns nil if there is none.
func (m *Module) Function(name string) *Function { return findGlobal(m.Functions, name) }

// Variable searches for the variable of that name, and returns nil if there is none.
func (m *Module) Variable(name string) *Variable { return findGlobal(m.Variables, name) }

func findGlobal[G GlobalValue](list []G, name string) (found G) {
	if i := slices.IndexFunc(list, func(g G) bool { return g.Base().Name == name }); i >= 0 {
		return list[i]
	}
	return found
}

// Globals returns the variables, aliases, ifuncs and functions of m, in that order.
func (m *Module) Globals() []GlobalValue {
	all := make([]GlobalValue, 0, len(m.Variables)+len(m.Aliases)+len(m.Functions))
	for _, v := range m.Variables {
		all = append(all, v)
	}
	for _, ifunc := range []bool{false, true} {
		for _, a := range m.Aliases {
			if a.IFunc == ifunc {
				all = append(all, a)
			}
		}
	}
	for _, f := range m.Functions {
		all = append(all, f)
	}
	return all
}

// A UseListOrder is a uselistorder directive, which has no effect on a program's meaning.
// It holds only while the value's uses stay as they are, so Replace drops it.
type UseListOrder struct {
	Value   Value
	Indexes []uint32
}
