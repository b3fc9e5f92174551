package source

import (
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// How a watch follows its trails into functions and out again.

// argumentFor returns what the call passed for v, if v is a parameter and the call is known.
func (e *entry) argumentFor(v ssa.Value) ssa.Value {
	p, ok := v.(*ssa.Parameter)
	if !ok || e == nil || e.call == nil || len(e.call.Common().Args) != len(p.Parent().Params) {
		return nil
	}
	return e.call.Common().Args[slices.Index(p.Parent().Params, p)]
}

// passedFunction returns the function that a parameter stands for on the way that a trail came, or nil.
func passedFunction(v ssa.Value, via *entry) *ssa.Function {
	for arg := via.argumentFor(v); arg != nil; arg = via.argumentFor(v) {
		v, via = arg, via.outer
	}
	if closure, ok := v.(*ssa.MakeClosure); ok {
		v = closure.Fn
	}
	fn, _ := v.(*ssa.Function)
	return fn
}

func (w *watch) call(t trail, call ssa.CallInstruction) {
	common := call.Common()
	if builtin, ok := common.Value.(*ssa.Builtin); ok {
		w.builtin(t, call, builtin.Name())
		return
	}
	callee := common.StaticCallee()
	if callee == nil && !common.IsInvoke() {
		callee = passedFunction(common.Value, t.via)
	}
	switch {
	case callee != nil:
		for i, arg := range common.Args {
			if arg == t.value {
				w.argument(t, call, callee, i, call.Pos())
			}
		}
	case slices.Contains(common.Args, t.value) || common.IsInvoke() && !w.typesKnown:
		w.escape(call.Pos())
	case common.IsInvoke():
		w.invoked = append(w.invoked, invocation{t, call})
		for _, typ := range w.dynamic {
			w.method(invocation{t, call}, typ)
		}
	}
}

// method follows a receiver into the method that an invocation calls if the interface holds a typ.
func (w *watch) method(in invocation, typ types.Type) {
	wanted := in.call.Common().Method
	if types.IsInterface(typ) || isTypeParameter(in.value.Type()) { // in a generic function's own body
		w.escape(in.call.Pos())
	} else if selection := w.p.SSA.MethodSets.MethodSet(typ).Lookup(wanted.Pkg(), wanted.Name()); selection != nil {
		if fn := w.p.SSA.MethodValue(selection); fn != nil {
			w.argument(in.trail, in.call, fn, 0, in.call.Pos())
		} else {
			w.escape(in.call.Pos())
		}
	}
}

func isTypeParameter(t types.Type) bool {
	_, ok := types.Unalias(t).(*types.TypeParam)
	return ok
}

// argument follows a trail into a function. call is nil if the caller has no SSA form.
func (w *watch) argument(t trail, call ssa.CallInstruction, callee *ssa.Function, i int, pos token.Pos) {
	if onlyReads(callee, i) {
		return
	}
	via := &entry{call: call, outer: t.via}
	for outer := t.via; outer != nil; outer = outer.outer {
		if via.depth++; outer.call == call && call != nil { // recursion
			via = &w.anywhere
			break
		}
	}
	w.p.Body(callee)
	switch {
	case callee.Object() != nil && callee.Object().Pkg() != nil && callee.Object().Pkg().Path() == "sync/atomic":
		w.write(pos, "is used atomically")
	case len(callee.Blocks) == 0 || via.depth > maxCallDepth:
		w.escape(pos)
	default:
		w.follow(trail{callee.Params[min(i, len(callee.Params)-1)], t.distance, via})
	}
}

// onlyReads knows the functions without loaded bodies that tables are commonly given to, as argument i.
func onlyReads(fn *ssa.Function, i int) bool {
	if fn.Object() == nil || fn.Object().Pkg() == nil {
		return false
	}
	name := fn.Object().Name()
	switch fn.Object().Pkg().Path() {
	case KilnPath:
		return name == "Upload" || name == "Borrow" || name == "Write"
	case "fmt":
		return !strings.Contains(strings.ToLower(name), "scan") && !strings.HasPrefix(name, "Append")
	case "log", "testing":
		return true
	case "encoding/json", "encoding/xml", "encoding/gob":
		return strings.HasPrefix(name, "Marshal") || name == "Encode" && i > 0
	case "encoding/binary", "os", "bufio":
		return (name == "Write" || name == "WriteFile") && i > 0
	case "reflect":
		return name == "DeepEqual"
	}
	return false
}

func (w *watch) builtin(t trail, call ssa.CallInstruction, name string) {
	args := call.Common().Args
	switch name {
	case "len", "cap", "print", "println":
	case "copy", "clear", "append":
		if args[0] == t.value && t.distance == 0 {
			w.write(call.Pos(), "is written")
		} else if !isFlatSlice(t.value.Type()) {
			w.escape(call.Pos())
		}
	default:
		if v := call.Value(); v != nil {
			w.follow(trail{v, t.distance, t.via})
		}
	}
}

// result follows a trail out of its function: back to the call it came by, or else to every call.
func (w *watch) result(t trail, ret *ssa.Return) {
	fn := ret.Parent()
	if via := t.via; via != nil {
		if via.call == nil {
			w.escape(ret.Pos())
		} else if v := via.call.Value(); v != nil {
			w.follow(trail{v, t.distance, via.outer})
		}
		return
	}
	obj := fn.Object()
	if obj == nil || fn.Signature.Recv() != nil || fn.TypeParams().Len() > 0 || obj.Exported() && fn.Pkg.Pkg.Name() != "main" {
		w.escape(ret.Pos())
		return
	}
	pkg := w.p.byTypes[obj.Pkg()]
	for _, user := range w.p.usesIn(pkg)[fn] {
		if call, ok := user.(*ssa.Call); ok && call.Call.Value == fn {
			w.follow(trail{value: call, distance: t.distance})
		} else {
			w.escape(user.Pos())
		}
	}
	if pos := pkg.mentionInDropped(obj); pos.IsValid() {
		w.escape(pos)
	}
}
