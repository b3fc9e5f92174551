package source

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// A Write is a place where memory is changed, or where its address is lost from sight.
type Write struct {
	Pos token.Pos
	How string // completes "it ..."
}

// A trail is a value that leads to the watched memory. At distance 0 it holds pointers into it.
// At distance n it points to other memory that holds values at distance n-1.
type trail struct {
	value    ssa.Value
	distance int
	via      *entry
}

// An entry is the call through which a trail came into its function.
type entry struct {
	call  ssa.CallInstruction
	outer *entry
	depth int
}

const (
	maxDistance  = 4
	maxCallDepth = 16
	maxTrails    = 1 << 20
)

// A watch follows the pointers to some memory through the program.
type watch struct {
	p        *Program
	deep     bool            // what the memory points to is watched too
	trusted  bool            // the standard library keeps its own tables, even when it hands them out
	allowed  ssa.Instruction // the store that fills the memory
	seen     map[trail]bool
	found    *Write
	anywhere entry // a call whose caller is not followed

	typesKnown bool
	dynamic    []types.Type // of the interface values that lead to the memory
	invoked    []invocation
}

// An invocation is a method call on an interface value that leads to the watched memory.
type invocation struct {
	trail
	call ssa.CallInstruction
}

// WriteTo returns a place that may change a package variable, or what it points to,
// after its initialiser has run. It returns nil for a table that nothing modifies.
// dynamic lists the types of the interface values that the variable leads to.
func (p *Program) WriteTo(g *ssa.Global, dynamic []types.Type) *Write {
	w := &watch{p: p, seen: map[trail]bool{}, typesKnown: true, dynamic: slices.Clone(dynamic), trusted: p.byTypes[g.Pkg.Pkg].Standard}
	// An error value is handed around freely, and by convention never changed.
	w.deep = !types.Identical(g.Object().Type(), types.Universe.Lookup("error").Type())
	if p.filledByToolchain(g.Object()) {
		w.write(g.Pos(), "is filled by the Go toolchain")
	}
	w.follow(trail{value: g})
	return w.found
}

// OnlyRead reports whether nothing but the store, which may be nil, writes through v or keeps it.
func (p *Program) OnlyRead(v ssa.Value, store ssa.Instruction) bool {
	w := &watch{p: p, seen: map[trail]bool{}, allowed: store}
	w.follow(trail{value: v})
	return w.found == nil
}

// NeverWritten is like OnlyRead, but also watches the memory that v leads to.
func (p *Program) NeverWritten(v ssa.Value) bool {
	w := &watch{p: p, seen: map[trail]bool{}, deep: true}
	w.follow(trail{value: v})
	return w.found == nil
}

func (w *watch) write(pos token.Pos, how string) {
	if w.found == nil {
		w.found = &Write{pos, how}
	}
}

func (w *watch) escape(pos token.Pos) {
	if !w.trusted {
		w.write(pos, "is handed to code that could write it")
	}
}

func (w *watch) follow(t trail) {
	if w.found != nil || w.seen[t] || !holdsPointers(t.value.Type()) {
		return
	}
	if t.distance > maxDistance || len(w.seen) > maxTrails {
		w.escape(t.value.Pos())
		return
	}
	w.seen[t] = true
	if g, ok := t.value.(*ssa.Global); ok {
		w.followGlobal(g, t.distance)
		return
	}
	for _, user := range *t.value.Referrers() {
		w.use(t, user)
	}
}

func (w *watch) followGlobal(g *ssa.Global, distance int) {
	home := w.p.byTypes[g.Pkg.Pkg]
	if g.Object().Exported() && !home.Standard && home.Name != "main" {
		w.write(g.Pos(), "is exported, so any importer could write it")
	}
	for _, pkg := range w.p.loaded {
		if pkg == home || pkg.bodies && !pkg.Library() && g.Object().Exported() {
			for _, user := range w.p.usesIn(pkg)[g] {
				w.use(trail{value: g, distance: distance}, user)
			}
			w.scanDropped(pkg, g.Object(), distance)
		}
	}
	if !home.Standard {
		w.scanExcluded(home, g.Object())
	}
}

func (w *watch) use(t trail, user ssa.Instruction) {
	next := func(v ssa.Value, distance int) { w.follow(trail{v, distance, t.via}) }
	switch user := user.(type) {
	case *ssa.Store:
		w.store(t, user)
	case *ssa.UnOp:
		switch {
		case user.Op != token.MUL:
			next(user, t.distance)
		case t.distance > 0:
			next(user, t.distance-1)
		case w.deep:
			next(user, 0)
		}
	case *ssa.MakeClosure:
		for i, bound := range user.Bindings {
			if bound == t.value {
				w.follow(trail{value: user.Fn.(*ssa.Function).FreeVars[i], distance: t.distance})
			}
		}
	case ssa.CallInstruction:
		w.call(t, user)
	case *ssa.Return:
		w.result(t, user)
	case *ssa.Convert:
		if basic, ok := user.Type().Underlying().(*types.Basic); ok && basic.Kind() == types.Uintptr {
			w.escape(user.Pos())
		}
		next(user, t.distance)
	case *ssa.BinOp:
		if w.allowed != nil {
			w.escape(user.Pos()) // a copy that shares its original's memory must not be compared with it
		}
	case *ssa.MakeInterface:
		if typ := user.X.Type(); !slices.ContainsFunc(w.dynamic, func(known types.Type) bool { return types.Identical(known, typ) }) {
			w.dynamic = append(w.dynamic, typ)
			for _, in := range w.invoked {
				w.method(in, typ)
			}
		}
		next(user, t.distance)
	case *ssa.Panic, *ssa.DebugRef:
	case ssa.Value:
		next(user, t.distance)
	default:
		w.escape(user.Pos())
	}
}

// Root returns the variable that an address lies in, or the pointer that it was derived from.
func Root(address ssa.Value) ssa.Value {
	for {
		switch v := address.(type) {
		case *ssa.FieldAddr:
			address = v.X
		case *ssa.IndexAddr:
			address = v.X
		default:
			return address
		}
	}
}

func (w *watch) store(t trail, store *ssa.Store) {
	root := Root(store.Addr)
	_, global := root.(*ssa.Global)
	initialises := global && store.Parent().Synthetic == "package initializer"
	if store.Addr == t.value && t.distance == 0 && !initialises && store != w.allowed {
		w.write(store.Pos(), "is written")
	}
	if store.Val != t.value {
		return
	}
	via := t.via
	for arg := via.argumentFor(root); arg != nil; arg = via.argumentFor(root) {
		root, via = Root(arg), via.outer
	}
	switch root := root.(type) {
	case *ssa.Alloc, *ssa.Global:
		w.follow(trail{root, t.distance + 1, via})
	case *ssa.FreeVar:
		if variable := captured(root); variable != nil {
			w.follow(trail{value: variable, distance: t.distance + 1})
			return
		}
		w.escape(store.Pos())
	default:
		w.escape(store.Pos())
	}
}

// captured returns the outer function's variable that a closure's free variable stands for, or nil.
func captured(free *ssa.FreeVar) *ssa.Alloc {
	fn := free.Parent()
	if fn.Parent() == nil || len(*fn.Referrers()) != 1 {
		return nil
	}
	if closure, ok := (*fn.Referrers())[0].(*ssa.MakeClosure); ok {
		switch bound := closure.Bindings[slices.Index(fn.FreeVars, free)].(type) {
		case *ssa.Alloc:
			return bound
		case *ssa.FreeVar:
			return captured(bound)
		}
	}
	return nil
}

func isFlatSlice(t types.Type) bool {
	if t == nil {
		return false
	}
	slice, ok := t.Underlying().(*types.Slice)
	return ok && !holdsPointers(slice.Elem())
}

// holdsPointers reports whether memory can be changed through a value of type t.
func holdsPointers(t types.Type) bool {
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return t.Kind() == types.UnsafePointer
	case *types.Array:
		return holdsPointers(t.Elem())
	case *types.Struct:
		for field := range t.Fields() {
			if holdsPointers(field.Type()) {
				return true
			}
		}
		return false
	case *types.Signature:
		return false // a closure's variables are followed from where it is made
	}
	return true
}

// usesIn returns the instructions of a package that name each package variable and function.
func (p *Program) usesIn(pkg *Package) map[ssa.Value][]ssa.Instruction {
	if pkg.uses != nil {
		return pkg.uses
	}
	pkg.uses = map[ssa.Value][]ssa.Instruction{}
	pkg.ssa.Build()
	var operands []*ssa.Value
	var scan func(fn *ssa.Function)
	scan = func(fn *ssa.Function) {
		for _, block := range fn.Blocks {
			for _, instr := range block.Instrs {
				operands = instr.Operands(operands[:0])
				for _, operand := range operands {
					switch v := (*operand).(type) {
					case *ssa.Global, *ssa.Function:
						pkg.uses[v] = append(pkg.uses[v], instr)
					}
				}
			}
		}
		for _, inner := range fn.AnonFuncs {
			scan(inner)
		}
	}
	scan(pkg.ssa.Func("init"))
	for _, f := range pkg.Files {
		for _, decl := range f.Syntax.Decls {
			if decl, ok := decl.(*ast.FuncDecl); ok {
				if fn := p.SSA.FuncValue(pkg.Info.Defs[decl.Name].(*types.Func)); fn != nil {
					scan(fn)
				}
			}
		}
	}
	return pkg.uses
}
