package frontend

import (
	"cmp"
	"go/token"
	"go/types"
	"slices"

	"github.com/gokiln/kiln/internal/frontend/source"
	"golang.org/x/tools/go/ssa"
)

// A demand is a launch of an ondemand kernel that some function may lead to. It moves from callees to
// callers, and takes on their types and functions, until all are known. For example, with
//
//	func total[T any](xs *Buffer[T], f func(a, b T) T) { launchFold(xs, f) }
//	func main()                                        { total(ints, add) }
//
// total[int] demands fold[int] with its parameter f, and main demands fold[int] with add.
type demand struct {
	kernel    *ssa.Function // with its type arguments
	functions []ssa.Value   // for its parameters of function type: each a function or a parameter
	site      token.Pos     // of the call, in the function that has the demand
	refusal   *Diagnostic   // set if it cannot be met, and then all else is unset
}

func (d demand) same(other demand) bool {
	if d.refusal != nil && other.refusal != nil {
		return d.refusal.Pos == other.refusal.Pos
	}
	return d.kernel == other.kernel && d.site == other.site && slices.Equal(d.functions, other.functions)
}

// waitsFor reports whether one of the functions is a parameter of fn.
func (d demand) waitsFor(fn *ssa.Function) bool {
	return slices.ContainsFunc(d.functions, func(v ssa.Value) bool { return v.Parent() == fn })
}

// settled reports whether all of its types and functions are known.
func (d demand) settled() bool {
	return !slices.ContainsFunc(d.kernel.TypeArgs(), HasTypeParams) &&
		!slices.ContainsFunc(d.functions, func(v ssa.Value) bool { return v.Parent() != nil })
}

// A demandFinder works out the demands of functions.
type demandFinder struct {
	program *source.Program
	leads   map[string]bool // the names of the only declared functions whose callers can inherit demands
	demands map[*ssa.Function][]demand
	visited map[*ssa.Function]bool
	grew    bool
}

// of returns the demands of fn. Those of recursive functions need several rounds.
func (f *demandFinder) of(fn *ssa.Function) []demand {
	for f.grew = true; f.grew; {
		f.grew, f.visited = false, map[*ssa.Function]bool{}
		f.visit(fn)
	}
	return f.demands[fn]
}

func (f *demandFinder) add(fn *ssa.Function, d demand) {
	if !slices.ContainsFunc(f.demands[fn], d.same) {
		f.demands[fn], f.grew = append(f.demands[fn], d), true
	}
}

func (f *demandFinder) refuse(fn *ssa.Function, pos token.Pos, message, advice string) {
	f.add(fn, demand{refusal: &Diagnostic{Pos: f.program.Fset.Position(pos), Message: message, Advice: advice}})
}

func (f *demandFinder) visit(fn *ssa.Function) {
	if f.visited[fn] {
		return
	}
	f.visited[fn] = true
	f.program.Body(fn)
	if origin := fn.Origin(); origin != nil && fn.Parent() == nil {
		// Only the generic code shows which functions it names by way of its type parameters.
		f.visit(origin)
		for _, d := range f.demands[origin] {
			if d.refusal != nil {
				f.add(fn, d)
			}
		}
	}
	file := f.program.FileAt(fn.Pos())
	launcher := file != nil && file.Launchers()
	for _, block := range fn.Blocks {
		pos := fn.Pos() // an instruction that has no place gets that of the next which does
		for _, instruction := range slices.Backward(block.Instrs) {
			if _, isStore := instruction.(*ssa.Store); !isStore { // a store may have the place of its value's declaration
				pos = cmp.Or(instruction.Pos(), pos)
			}
			if boxed, ok := instruction.(*ssa.MakeInterface); ok && launcher {
				f.add(fn, launchOf(fn, boxed.X.(*ssa.Function)))
			} else {
				f.visitInstruction(fn, instruction, pos)
			}
		}
	}
}

// launchOf returns the demand of a kernel's own launcher.
func launchOf(launcher, kernel *ssa.Function) demand {
	const before = 1 // a launcher has the queue, and then the extent in place of the index
	d := demand{kernel: kernel}
	for _, i := range functionParams(kernel) {
		d.functions = append(d.functions, launcher.Params[before+i])
	}
	return d
}

// functionParams returns the places of the parameters that a kernel declares as functions.
func functionParams(kernel *ssa.Function) (places []int) {
	for i, param := range slices.Collect(kernel.Object().(*types.Func).Origin().Signature().Params().Variables()) {
		if IsFunction(param.Type()) {
			places = append(places, i)
		}
	}
	return places
}

// IsFunction reports whether t is a function type.
func IsFunction(t types.Type) bool {
	_, ok := t.Underlying().(*types.Signature)
	return ok
}

func (f *demandFinder) visitInstruction(fn *ssa.Function, instruction ssa.Instruction, pos token.Pos) {
	operands := instruction.Operands(nil)
	switch in := instruction.(type) {
	case ssa.CallInstruction:
		if callee := functionIn(in.Common().Value); callee != nil {
			f.inherit(fn, callee, in.Common(), pos)
			operands = operands[1:]
		}
	case *ssa.MakeClosure, *ssa.ChangeType:
		return // what counts is the use of the result
	case *ssa.Store:
		if onlyValueOf(in.Addr) != nil {
			return
		}
	case *ssa.MakeInterface:
		f.inheritFromMethods(fn, in.X.Type(), pos)
	}
	for _, operand := range operands {
		if used := functionIn(*operand); used != nil {
			f.inherit(fn, used, nil, pos)
		}
	}
}

// inheritFromMethods covers the calls that an interface could make.
func (f *demandFinder) inheritFromMethods(fn *ssa.Function, t types.Type, pos token.Pos) {
	for selection := range f.program.SSA.MethodSets.MethodSet(t).Methods() {
		if !f.leads[selection.Obj().Name()] {
			continue
		}
		method := f.program.SSA.MethodValue(selection)
		if method == nil || !f.passesOn(method) {
			continue
		}
		f.visit(method)
		for _, d := range f.demands[method] {
			if !d.waitsFor(method) {
				d.site = pos
				f.add(fn, d)
			}
		}
	}
}

// isPlain reports whether fn is declared, and is not generic. Its own package makes the instances that it settles.
func isPlain(fn *ssa.Function) bool {
	return fn.Parent() == nil && fn.Synthetic == "" && fn.TypeParams().Len() == 0
}

// passesOn reports whether the users of fn may inherit demands from it.
func (f *demandFinder) passesOn(fn *ssa.Function) bool {
	if fn.Parent() == nil && (fn.Object() == nil || !f.leads[fn.Object().Name()]) {
		return false
	}
	return !isPlain(fn) || slices.ContainsFunc(slices.Collect(fn.Signature.Params().Variables()), func(p *types.Var) bool { return IsFunction(p.Type()) })
}

// inherit gives fn the demands of a function that it calls or, if call is nil, uses as a value.
func (f *demandFinder) inherit(fn, callee *ssa.Function, call *ssa.CallCommon, pos token.Pos) {
	if !f.passesOn(callee) {
		return
	}
	f.visit(callee)
	for _, d := range f.demands[callee] {
		switch waits := d.waitsFor(callee); {
		case isPlain(callee) && !waits:
		case waits && call == nil:
			f.refuse(fn, pos, nameOf(callee)+" hands a function to a kernel, and is used as a value here, so kiln gen cannot tell which function that will be", "call it directly")
		case waits:
			f.addCall(fn, d, callee, call, pos)
		default:
			if callee.Parent() == nil {
				d.site = pos
			}
			f.add(fn, d)
		}
	}
}

// addCall adds a callee's demand, with the call's arguments in place of its parameters.
func (f *demandFinder) addCall(fn *ssa.Function, d demand, callee *ssa.Function, call *ssa.CallCommon, pos token.Pos) {
	d.site, d.functions = pos, slices.Clone(d.functions)
	for i, v := range d.functions {
		if v.Parent() != callee {
			continue
		}
		d.functions[i] = origin(call.Args[slices.Index(callee.Params, v.(*ssa.Parameter))])
		if what, advice := unfitFunction(d.functions[i]); what != "" {
			f.refuse(fn, pos, nameOf(callee)+" compiles a function into a kernel, and cannot take "+what, advice)
			return
		}
	}
	f.add(fn, d)
}

func nameOf(fn *ssa.Function) string {
	if fn.Object() == nil {
		return "this function literal"
	}
	return fn.Object().Pkg().Name() + "." + fn.Object().Name()
}

// HasTypeParams reports whether t mentions a type parameter, as far as a kernel's type argument can.
func HasTypeParams(t types.Type) bool {
	return anyPart(t, func(part types.Type) bool {
		_, ok := part.(*types.TypeParam)
		return ok
	})
}

// anyPart reports whether t, or a type that is spelled inside it, matches.
func anyPart(t types.Type, matches func(types.Type) bool) bool {
	var parts []types.Type
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		parts = slices.Collect(t.TypeArgs().Types())
	case *types.Struct:
		for field := range t.Fields() {
			parts = append(parts, field.Type())
		}
	case *types.Signature:
		parts = []types.Type{t.Params(), t.Results()}
	case *types.Tuple:
		for v := range t.Variables() {
			parts = append(parts, v.Type())
		}
	case *types.Interface:
		parts = slices.Collect(t.EmbeddedTypes())
		for method := range t.ExplicitMethods() {
			parts = append(parts, method.Type())
		}
	case *types.Union:
		for term := range t.Terms() {
			parts = append(parts, term.Type())
		}
	case *types.Map:
		parts = []types.Type{t.Key(), t.Elem()}
	case interface{ Elem() types.Type }:
		parts = []types.Type{t.Elem()}
	}
	return matches(types.Unalias(t)) || slices.ContainsFunc(parts, func(part types.Type) bool { return anyPart(part, matches) })
}
