package source

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"
)

// How the rule follows pointers into functions and out again.

func (w *watch) argument(m mention, call *ast.CallExpr, i int) {
	info := m.pkg.Info
	if to := info.Types[call.Fun]; to.IsType() {
		// What a type parameter stands for is decided by declarations that no witness lists.
		if isUnsafe(to.Type) || isTypeParameter(to.Type) && !m.holdsPointers(to.Type) {
			w.escape(m)
		}
		w.judge(m.outer(false))
		return
	}
	switch callee := typeutil.Callee(info, call).(type) {
	case *types.Builtin:
		w.builtin(m, callee.Name(), i)
	case *types.Func:
		signature, params := callee.Signature(), callee.Origin().Signature().Params()
		selector, _ := ast.Unparen(call.Fun).(*ast.SelectorExpr)
		_, spread := m.typ().(*types.Tuple)
		switch {
		case copiesOnly[callee.Origin().FullName()] && m.isFlatSlice():
		case prints[callee.FullName()] && m.isFlatSlice() && types.NewMethodSet(m.typ()).Len() == 0:
		case spread || signature.Recv() != nil && (info.Selections[selector] == nil || info.Selections[selector].Kind() != types.MethodVal):
			w.escape(m)
		default:
			w.enter(m.outer(false), callee, params.At(min(i, params.Len()-1)))
		}
	default:
		w.escape(m)
	}
}

// copiesOnly has functions that tables are often given to, and whose bodies the rule cannot follow.
var copiesOnly = map[string]bool{
	"slices.Clone": true, KilnPath + ".Upload": true, KilnPath + ".Borrow": true, "(*" + KilnPath + ".Buffer[T]).Write": true,
}

// prints has more of those. They call methods such as String, which could write.
var prints = map[string]bool{"fmt.Print": true, "fmt.Printf": true, "fmt.Println": true}

func (w *watch) builtin(m mention, name string, i int) {
	switch {
	case slices.Contains([]string{"len", "cap", "min", "max", "print", "println"}, name):
	case i == 0 && (name == "copy" || name == "clear" || name == "append" || name == "delete"):
		w.write(m.Node().Pos(), "is written")
	case m.isFlatSlice() && (name == "copy" || name == "append" && m.Parent().Node().(*ast.CallExpr).Ellipsis.IsValid()):
	default:
		w.escape(m)
	}
}

// enter follows pointers into a function.
func (w *watch) enter(call mention, fn *types.Func, param *types.Var) {
	fn = fn.Origin()
	switch {
	case !call.callee().holdsPointers(param.Type()):
	case fn.FullName() == OnceDo && w.p.OutOfReach(call.Node().Pos()): // it runs at compile time
	case fn.Pkg() != nil && fn.Pkg().Path() == "sync/atomic":
		w.write(call.Node().Pos(), "is used atomically")
	case !w.p.hasSource(fn):
		w.escape(call)
	default:
		if !slices.Contains(w.entered[fn], call) {
			w.entered[fn] = append(w.entered[fn], call)
			if w.returned[fn] {
				w.called(call)
			}
		}
		w.hold(param, call.callee()) // one call may give the pointers to several parameters
	}
}

// callee returns the setting of the function that m calls.
func (m mention) callee() setting {
	in := setting{passed: true}
	call, ok := m.Node().(*ast.CallExpr)
	if !ok {
		return in
	}
	name, _ := call.Fun.(*ast.Ident)
	if qualified, ok := call.Fun.(*ast.SelectorExpr); ok {
		name = qualified.Sel
	}
	for i, t := range slices.Collect(m.pkg.Info.Instances[name].TypeArgs.Types()) {
		if !m.holdsPointers(t) {
			in.plain |= 1 << i
		}
	}
	return in
}

// result follows pointers out of a function: to the calls that brought them, or else to every call.
func (w *watch) result(m mention) {
	fn := m.function()
	if fn != nil && m.mayRunAfterReturn() {
		for named := range fn.Signature().Results().Variables() {
			w.hold(named, m.setting)
		}
	}
	switch {
	case fn == nil:
		w.escape(m)
	case m.passed && !w.returned[fn]:
		w.returned[fn] = true
		for _, call := range w.entered[fn] {
			w.called(call)
		}
	case m.passed || w.seen[holder{declared: fn.Pos()}]:
	case fn.Signature().Recv() != nil || fn.Exported() && fn.Pkg().Name() != "main":
		w.escape(m)
	default:
		w.seen[holder{declared: fn.Pos()}] = true
		w.aliases = append(w.aliases, fn)
		w.outsiders(fn)
		for _, use := range w.p.mentions(fn) {
			w.called(callOf(use))
		}
	}
}

// mayRunAfterReturn reports whether the function around m defers anything, which can then use its named results.
func (m mention) mayRunAfterReturn() bool {
	for function := range m.Enclosing((*ast.FuncDecl)(nil)) {
		for range function.Preorder((*ast.DeferStmt)(nil)) {
			return true
		}
	}
	return false
}

// called judges what is done with the result of a call.
func (w *watch) called(call mention) {
	if _, ok := call.Node().(*ast.CallExpr); ok {
		w.judge(call)
	} else {
		w.escape(call)
	}
}

// finish follows the methods of interface values into every type that those may hold.
func (w *watch) finish() *Doubt {
	for done := 0; done != len(w.invoked)+len(w.dynamic); {
		done = len(w.invoked) + len(w.dynamic)
		for _, m := range w.invoked {
			wanted := m.pkg.Info.Selections[m.Node().(*ast.SelectorExpr)].Obj()
			for _, t := range w.dynamic {
				if isTypeParameter(t) {
					w.escape(m)
				}
				found, _, _ := types.LookupFieldOrMethod(t, false, wanted.Pkg(), wanted.Name())
				if method, ok := found.(*types.Func); ok && !types.IsInterface(method.Signature().Recv().Type()) {
					w.enter(callOf(m), method, method.Origin().Signature().Recv())
				}
			}
		}
	}
	return w.doubt
}
