package source

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// The rule by which a variable never changes: each mention of it is in a list of forms that only read.
//
// A mention is followed outwards, through fields, elements and addresses. It ends well in a value that
// holds no pointers. One that does hold some may be compared, measured, ranged over or copied from, and
// may be given to a variable, or to a parameter of a known function, whose mentions obey the rule in
// turn. All else is a doubt, so a form that nobody thought of costs speed and not a result.
//
// The rule reads syntax, because code that calls a launcher has no SSA form until that is generated.

// A Doubt is a place where memory is changed, or where a pointer to it is lost from sight.
type Doubt struct {
	Pos token.Pos
	How string // completes "it ..."
}

// A watch applies the rule to some memory.
type watch struct {
	p         *Program
	deep      bool // what the memory points to is watched too
	trusted   bool // the standard library keeps its own tables, even when it hands them out
	anonymous bool // the memory stands in for a copy of itself, so even its address must not be compared
	doubt     *Doubt
	aliases   []types.Object // the package variables and functions that give pointers to the memory

	seen     map[holder]bool
	met      map[*types.TypeName]bool  // the user's types that the mentions have, and those that these are declared by
	entered  map[*types.Func][]mention // the calls that give a function pointers to the memory
	returned map[*types.Func]bool      // the functions that may give them back
	dynamic  []types.Type              // what an interface value that leads to the memory may hold
	invoked  []mention                 // the methods that are selected from such values
}

// A holder is a variable that may hold pointers to the memory.
type holder struct {
	declared token.Pos
	setting
}

// A setting is what is known of the call that some code runs in.
type setting struct {
	passed bool   // the pointers came into the function as an argument
	plain  uint64 // has a bit for each of its type parameters that stands for a type without pointers
}

// A mention is an expression that is a part of the watched memory, or may hold pointers to it.
type mention struct {
	inspector.Cursor
	pkg  *Package
	part bool // it is a part, so assigning to it is a write
	setting
}

func (m mention) typ() types.Type { return m.pkg.Info.TypeOf(m.Node().(ast.Expr)) }

// outer returns the enclosing expression, which is a part or else holds pointers.
func (m mention) outer(part bool) mention { return mention{m.Parent(), m.pkg, part, m.setting} }

func (p *Program) newWatch(deep bool) *watch {
	return &watch{p: p, deep: deep, seen: map[holder]bool{}, met: map[*types.TypeName]bool{}, entered: map[*types.Func][]mention{}, returned: map[*types.Func]bool{}}
}

func (w *watch) write(pos token.Pos, how string) {
	if w.doubt == nil {
		w.doubt = &Doubt{pos, how}
	}
}

func (w *watch) escape(m mention) {
	if !w.trusted {
		w.write(m.Node().Pos(), "is handed to code that could write it")
	}
}

// judge follows a mention outwards.
func (w *watch) judge(m mention) {
	if w.doubt != nil {
		return
	}
	if m.typ() == nil {
		w.escape(m)
		return
	}
	w.meet(m.typ())
	_, isArray := m.typ().Underlying().(*types.Array)
	mayBeArray := isArray || isTypeParameter(m.typ())
	switch kind, _ := m.ParentEdge(); kind {
	case edge.ParenExpr_X, edge.SelectorExpr_Sel:
		w.judge(m.outer(m.part))
	case edge.SelectorExpr_X:
		w.selector(m)
	case edge.IndexExpr_X, edge.StarExpr_X:
		if mayBeArray || w.leadsOn(m) {
			w.judge(m.outer(m.part || !isArray))
		}
	case edge.SliceExpr_X:
		if mayBeArray || w.leadsOn(m) {
			w.judge(m.outer(false))
		}
	case edge.AssignStmt_Lhs, edge.IncDecStmt_X, edge.RangeStmt_Key, edge.RangeStmt_Value:
		if m.part {
			w.write(m.Node().Pos(), "is written")
		}
	default:
		if unary, ok := m.Parent().Node().(*ast.UnaryExpr); ok && unary.Op == token.AND {
			w.judge(m.outer(false))
		} else if w.leadsOn(m) {
			w.value(m)
		}
	}
}

// meet notes a type that the finding rests on: a conversion copies if its type is an array, but not if that becomes a slice.
func (w *watch) meet(t types.Type) {
	switch t := t.(type) {
	case *types.Pointer:
		w.meet(t.Elem())
	case interface{ Obj() *types.TypeName }:
		file := w.p.FileAt(t.Obj().Pos())
		if w.met[t.Obj()] || file == nil || file.Package.Library() || file.Package.Info == nil {
			return
		}
		w.met[t.Obj()] = true
		name, ok := file.Package.syntax().root.FindByPos(t.Obj().Pos(), t.Obj().Pos()+1)
		if !ok {
			return
		}
		for c := range name.Parent().Preorder((*ast.Ident)(nil)) {
			if used, ok := file.Package.Info.Uses[c.Node().(*ast.Ident)].(*types.TypeName); ok {
				w.meet(used.Type())
			}
		}
	}
}

// leadsOn reports whether the watched memory can be reached from a copy of m's value.
func (w *watch) leadsOn(m mention) bool { return (w.deep || !m.part) && m.holdsPointers(m.typ()) }

func (w *watch) selector(m mention) {
	selection := m.pkg.Info.Selections[m.Parent().Node().(*ast.SelectorExpr)]
	if selection == nil {
		w.escape(m)
		return
	}
	method, ok := selection.Obj().(*types.Func)
	switch {
	case !ok && (!selection.Indirect() || w.leadsOn(m)):
		w.judge(m.outer(m.part || selection.Indirect()))
	case !ok:
	case types.IsInterface(method.Signature().Recv().Type()):
		if w.leadsOn(m) {
			w.note(m.typ())
			w.invoked = append(w.invoked, m.outer(false))
		}
	case w.leadsOn(m) || isPointerType(method.Signature().Recv().Type()) && !isPointerType(m.typ()):
		w.enter(callOf(m.outer(false)), method, method.Origin().Signature().Recv())
	}
}

// callOf returns the call of a function or method, or else the function itself.
func callOf(function mention) mention {
	if kind, _ := function.ParentEdge(); kind == edge.CallExpr_Fun {
		return function.outer(false)
	}
	return function
}

// value judges where a value that holds pointers to the memory goes.
func (w *watch) value(m mention) {
	w.note(m.typ())
	kind, i := m.ParentEdge()
	if w.trusted && m.passed && m.pkg.Library() && (kind == edge.CompositeLit_Elts || kind == edge.KeyValueExpr_Value) {
		return // as in base64.NewEncoder, whose result writes its own fields and not the table
	}
	switch parent := m.Parent().Node(); kind {
	case edge.ExprStmt_X, edge.DeferStmt_Call, edge.GoStmt_Call:
	case edge.BinaryExpr_X, edge.BinaryExpr_Y, edge.SwitchStmt_Tag, edge.CaseClause_List:
		if w.anonymous {
			w.escape(m)
		}
	case edge.TypeAssertExpr_X, edge.CompositeLit_Elts:
		w.judge(m.outer(false))
	case edge.KeyValueExpr_Value:
		w.judge(m.outer(false).outer(false))
	case edge.AssignStmt_Rhs:
		assign := parent.(*ast.AssignStmt)
		if len(assign.Lhs) == len(assign.Rhs) {
			w.assign(m, assign.Lhs[i])
		} else {
			w.define(m, assign.Lhs...)
		}
	case edge.ValueSpec_Values:
		if spec := parent.(*ast.ValueSpec); len(spec.Names) == len(spec.Values) {
			w.assign(m, spec.Names[i])
		} else {
			w.escape(m)
		}
	case edge.RangeStmt_X:
		w.define(m, parent.(*ast.RangeStmt).Key, parent.(*ast.RangeStmt).Value)
	case edge.CallExpr_Args:
		w.argument(m, parent.(*ast.CallExpr), i)
	case edge.ReturnStmt_Results:
		w.result(m)
	default:
		w.escape(m)
	}
}

// note remembers a type that an interface may come to hold.
func (w *watch) note(t types.Type) {
	if !slices.ContainsFunc(w.dynamic, func(known types.Type) bool { return types.Identical(known, t) }) {
		w.dynamic = append(w.dynamic, t)
	}
}

// assign goes on to the variable that m is assigned to.
func (w *watch) assign(m mention, to ast.Expr) {
	name, ok := to.(*ast.Ident)
	if ok && name.Name == "_" {
		return
	}
	if v, ok := m.pkg.Info.ObjectOf(name).(*types.Var); ok && v.Kind() != types.ResultVar {
		w.hold(v, m.setting)
	} else {
		w.escape(m)
	}
}

// define is assign for the pieces of m. Their types are known only if the variables are new.
func (w *watch) define(m mention, names ...ast.Expr) {
	for _, to := range names {
		name, _ := to.(*ast.Ident)
		if to == nil || name != nil && name.Name == "_" {
			continue
		}
		if m.pkg.Info.Defs[name] != nil {
			w.assign(m, to)
		} else if t := m.pkg.Info.TypeOf(to); t == nil || m.holdsPointers(t) {
			w.escape(m)
		}
	}
}

// hold judges the mentions of a variable that may hold pointers to the memory.
func (w *watch) hold(v *types.Var, in setting) {
	if w.seen[holder{v.Pos(), in}] || !in.holdsPointers(v.Type()) {
		return
	}
	w.seen[holder{v.Pos(), in}] = true
	if v.Kind() == types.PackageVar {
		in = setting{}
		w.aliases = append(w.aliases, v)
		w.outsiders(v)
	}
	for _, m := range w.p.mentions(v) {
		m.setting = in
		w.judge(m)
	}
}
