package source

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ssa"
)

// The questions that the translation asks of the rule in writes.go.

// Contents is what a package variable leads to once it has been initialised.
type Contents struct {
	Writable bool            // memory besides its own that Go code could write
	Dynamic  []types.Type    // in interface values
	Closures []*ssa.Function // that have captured something
	Cached   bool            // a function that sync.OnceValue made, whose calls give pointers to that memory
}

// Grounds is what the finding that a variable never changes rests on, besides the mentions of its name.
type Grounds struct {
	Readers []types.Object // the functions that are lent the variable and only read it, and the types that it passes through
	Aliases []types.Object // other top-level names through which it could be written
}

// Changes returns a place that may change a package variable, or what it leads to, after the packages' initialisation.
func (p *Program) Changes(v *types.Var, holds Contents) (*Doubt, Grounds) {
	if unchanging[v.Pkg().Path()+"."+v.Name()] {
		return nil, Grounds{}
	}
	w := p.watchVariable(v, holds.Writable)
	for _, t := range holds.Dynamic {
		w.note(t)
	}
	w.outsiders(v)
	for _, m := range p.mentions(v) {
		if holds.Cached {
			w.called(callOf(m))
		}
		m.part = true
		fillers, helpers := p.filling(v, m)
		if fillers == nil {
			w.judge(m)
		}
		w.aliases = append(w.aliases, helpers...)
	}
	doubt := w.finish()
	grounds := Grounds{Aliases: w.aliases}
	for fn := range w.entered {
		grounds.Readers = append(grounds.Readers, fn)
	}
	for name := range w.met {
		if name.Parent() == name.Pkg().Scope() {
			grounds.Readers = append(grounds.Readers, name)
		}
	}
	return doubt, grounds
}

func (p *Program) watchVariable(v *types.Var, deep bool) *watch {
	w := p.newWatch(deep)
	w.trusted = p.byTypes[v.Pkg()].Library()
	return w
}

// Fillers returns the functions that may write a package variable before anything can depend on it:
// init functions, and in code that is OutOfReach those that are given to a sync.Once.
func (p *Program) Fillers(v *types.Var) (fillers []token.Pos) {
	for _, m := range p.mentions(v) {
		m.part = true
		more, _ := p.filling(v, m)
		fillers = append(fillers, more...)
	}
	slices.Sort(fillers)
	return slices.Compact(fillers)
}

// filling returns the fillers that a mention runs in, and the functions by which they come to it, if it runs
// in no other code and does more than read.
func (p *Program) filling(v *types.Var, m mention) (fillers []token.Pos, helpers []types.Object) {
	if m.pkg.Types != v.Pkg() {
		return nil, nil
	}
	visited := map[*types.Func]bool{}
	fillers = p.fillersOf(m, visited)
	onlyInTests := func(filler token.Pos) bool { return p.inTest(filler) && !p.inTest(v.Pos()) }
	if len(fillers) == 0 || slices.ContainsFunc(fillers, onlyInTests) {
		return nil, nil
	}
	w := p.watchVariable(v, true)
	w.judge(m)
	if w.finish() == nil && len(w.invoked) == 0 {
		return nil, nil
	}
	for fn := range visited {
		helpers = append(helpers, fn)
	}
	return fillers, helpers
}

// fillersOf returns the fillers that some code runs in, or nil if it may run elsewhere too.
func (p *Program) fillersOf(m mention, visited map[*types.Func]bool) (fillers []token.Pos) {
	for c := range m.Enclosing((*ast.FuncLit)(nil)) {
		if literal := (mention{Cursor: c, pkg: m.pkg}); p.runsOnce(literal) {
			return []token.Pos{c.Node().Pos()}
		}
		return nil
	}
	fn := m.function()
	switch {
	case fn == nil || fn.Exported() || fn.Signature().Recv() != nil:
		return nil
	case fn.Name() == "init":
		return []token.Pos{fn.Pos()}
	case visited[fn]:
		return []token.Pos{}
	case !m.pkg.Library() && p.excludedNames(m.pkg)[fn.Name()].IsValid():
		return nil
	}
	visited[fn] = true
	for _, use := range p.mentions(fn) {
		var more []token.Pos
		if kind, _ := use.ParentEdge(); kind == edge.CallExpr_Fun {
			more = p.fillersOf(use, visited)
		} else if p.runsOnce(use) {
			more = []token.Pos{fn.Pos()}
		}
		if more == nil {
			return nil
		}
		fillers = append(fillers, more...)
	}
	return fillers
}

// runsOnce reports whether m is the argument of a sync.Once's Do, in code whose variables launches
// cannot read. Elsewhere the host runs it, and they read what it has filled.
func (p *Program) runsOnce(m mention) bool {
	call, ok := m.Parent().Node().(*ast.CallExpr)
	if !ok || !p.OutOfReach(call.Pos()) {
		return false
	}
	selector, _ := call.Fun.(*ast.SelectorExpr)
	selection := m.pkg.Info.Selections[selector]
	if selection == nil {
		return false
	}
	method, ok := selection.Obj().(*types.Func)
	return ok && method.FullName() == OnceDo
}

// OnceDo is the full name of the method that runs a filler.
const OnceDo = "(*sync.Once).Do"

// Captured returns a place where one of the closures may change what it has captured.
func (p *Program) Captured(holds Contents) *Doubt {
	w := p.newWatch(true)
	for _, t := range holds.Dynamic {
		w.note(t)
	}
	for _, fn := range holds.Closures {
		literal, ok := fn.Syntax().(*ast.FuncLit)
		if !ok {
			w.methodValue(fn)
			continue
		}
		pkg := p.FileAt(literal.Pos()).Package
		for _, free := range fn.FreeVars {
			for _, c := range pkg.syntax().uses[free.Pos()] {
				if literal.Pos() <= c.Node().Pos() && c.Node().Pos() < literal.End() {
					w.judge(mention{Cursor: c, pkg: pkg, part: true})
				}
			}
		}
	}
	return w.finish()
}

// methodValue judges what a bound method does with its receiver.
func (w *watch) methodValue(fn *ssa.Function) {
	method, ok := fn.Object().(*types.Func)
	if !ok || !w.p.hasSource(method.Origin()) {
		w.write(fn.Pos(), "holds a function that could write its own variables")
		return
	}
	w.hold(method.Origin().Signature().Recv(), setting{})
}

// WritesReceiver reports whether a method of the user's own is seen to write what its receiver leads to.
func (p *Program) WritesReceiver(method *types.Func) bool {
	home := p.byTypes[method.Pkg()]
	if home == nil || home.Library() || home.Dependency() || !p.hasSource(method.Origin()) {
		return false
	}
	w := p.newWatch(true)
	w.trusted = true // so that only writes count
	w.hold(method.Origin().Signature().Recv(), setting{})
	return w.finish() != nil
}

// OnlyRead reports whether a parameter is neither written nor kept, and its address never compared.
func (p *Program) OnlyRead(param *ssa.Parameter) bool {
	file := p.FileAt(param.Pos())
	if file == nil || file.Package.Info == nil || param.Parent().Syntax() == nil {
		return false
	}
	answer, known := p.onlyRead[param.Pos()]
	if !known {
		w := p.newWatch(false)
		w.anonymous = true
		for _, c := range file.Package.syntax().uses[param.Pos()] {
			w.judge(mention{Cursor: c, pkg: file.Package, part: true})
		}
		answer = w.finish() == nil
		p.onlyRead[param.Pos()] = answer
	}
	return answer
}

// FilledByToolchain reports whether a //go:embed or //go:linkname line gives the variable its value.
func (p *Program) FilledByToolchain(obj types.Object) bool {
	file := p.FileAt(obj.Pos()).Syntax
	for _, group := range file.Comments {
		for _, c := range group.List {
			if words := strings.Fields(c.Text); len(words) > 1 && words[0] == "//go:linkname" && words[1] == obj.Name() {
				return true
			}
			if strings.HasPrefix(c.Text, "//go:embed") && c.Pos() < obj.Pos() && !namesBetween(obj.Pkg().Scope(), c.Pos(), obj.Pos()) {
				return true
			}
		}
	}
	return false
}

func namesBetween(scope *types.Scope, from, to token.Pos) bool {
	return slices.ContainsFunc(scope.Names(), func(name string) bool {
		pos := scope.Lookup(name).Pos()
		return from < pos && pos < to
	})
}

// OutOfReach reports whether generated code cannot name what is declared at pos, not even through //go:linkname:
// it is the standard library's, or in a file that some hosts do not build.
func (p *Program) OutOfReach(pos token.Pos) bool {
	file := p.FileAt(pos)
	return file == nil || !file.Package.bodies || file.Package.Library() || p.portabilityOf(file) != portable
}

// Nameable reports whether launches can, and should, look at a package variable.
func (p *Program) Nameable(v *types.Var) bool {
	answer, known := p.nameable[v]
	if !known {
		answer = !p.OutOfReach(v.Pos()) && !p.belongsToFallback(v)
		p.nameable[v] = answer
	}
	return answer
}

// belongsToFallback reports whether a kernel must have the value that a package's fallback gives a variable. The
// host has assembly in its place, and may set up flags and tables for that. A string may be the linker's, though.
func (p *Program) belongsToFallback(v *types.Var) bool {
	home := p.byTypes[v.Pkg()]
	if !p.hasFallback(home) && !home.dispatches(v) || v.Type().Underlying() == types.Typ[types.String] {
		return false
	}
	doubt, _ := p.Changes(v, Contents{Writable: true})
	return doubt == nil
}

func (p *Program) hasFallback(pkg *Package) bool {
	return slices.ContainsFunc(pkg.Files, func(f *File) bool { return p.portabilityOf(f) == fallback })
}

func (p *Program) inTest(pos token.Pos) bool {
	return strings.HasSuffix(p.FileAt(pos).Path, "_test.go")
}

// builtWith reports whether every build that has the code at user also has that at pos.
func (p *Program) builtWith(pos, user token.Pos) bool {
	file, other := p.FileAt(pos), p.FileAt(user)
	constraint := Constraint(file.Syntax)
	return (!p.inTest(pos) || p.inTest(user)) &&
		(constraint == "" || constraint == Constraint(other.Syntax)) && Portable(file.Path, constraint)
}

// Implementers returns the types that the packages declare for an interface, as far as the code at user can count on them.
func (p *Program) Implementers(iface *types.Interface, user token.Pos, packages ...*types.Package) (list []types.Type) {
	for _, pkg := range packages {
		for _, name := range pkg.Scope().Names() {
			obj, ok := pkg.Scope().Lookup(name).(*types.TypeName)
			if !ok || obj.IsAlias() || types.IsInterface(obj.Type()) || iface.NumMethods() == 0 {
				continue
			}
			named, ok := obj.Type().(*types.Named)
			if !ok || named.TypeParams().Len() > 0 || !p.builtWith(obj.Pos(), user) {
				continue
			}
			for _, t := range []types.Type{named, types.NewPointer(named)} {
				if types.Implements(t, iface) {
					list = append(list, t)
				}
			}
		}
	}
	return list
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

// FunctionValues returns the packages' functions of some type that they use other than by calling them. It is like Implementers.
func (p *Program) FunctionValues(signature *types.Signature, user token.Pos, packages ...*types.Package) (list []*types.Func) {
	isValue := func(m mention) bool {
		if kind, _ := m.ParentEdge(); kind == edge.SelectorExpr_Sel {
			m = m.outer(false)
		}
		return callOf(m) == m && slices.Contains(packages, m.pkg.Types) && p.builtWith(m.Node().Pos(), user)
	}
	for _, pkg := range packages {
		for _, name := range pkg.Scope().Names() {
			fn, ok := pkg.Scope().Lookup(name).(*types.Func)
			if ok && types.Identical(fn.Type(), signature) && slices.ContainsFunc(p.mentions(fn), isValue) {
				list = append(list, fn)
			}
		}
	}
	return list
}

// ExportedByLibrary reports whether any program can name, and so write, a variable of the standard library.
func (p *Program) ExportedByLibrary(v *types.Var) bool {
	path := v.Pkg().Path()
	if path == "time" && v.Name() == "Local" { // the host loads the zone on first use, and a kernel that asks for it faults
		return false
	}
	hidden := strings.Contains("/"+path+"/", "/internal/") || strings.HasPrefix(path, "vendor/")
	return p.byTypes[v.Pkg()].Standard && v.Exported() && !hidden
}
