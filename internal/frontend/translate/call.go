package translate

import (
	"fmt"
	"go/types"
	"slices"

	"github.com/gokiln/kiln/internal/frontend/source"
	"golang.org/x/tools/go/ssa"
)

// maxReentries is how often a function may be inside itself through function values, as an
// iterator is when two loops over it are nested. More is taken for recursion.
const maxReentries = 8

func (t *translator) call(c *ssa.Call) value {
	if _, ok := c.Call.Value.(*ssa.Builtin); ok {
		return t.builtin(&c.Call, c.Type())
	}
	if message, ok := t.formatNumber(c); ok {
		return message
	}
	if emit := t.syncOnGlobal(&c.Call); emit != nil {
		return emit()
	}
	callee, args := t.operands(&c.Call)
	if result, ok := t.deviceMath(c, args); ok {
		return result
	}
	return t.invoke(&c.Call, callee, args)
}

func (t *translator) operands(c *ssa.CallCommon) (callee word, args []value) {
	return t.word(c.Value), t.values(c.Args)
}

func (t *translator) values(list []ssa.Value) (values []value) {
	for _, v := range list {
		values = append(values, t.value(v))
	}
	return values
}

// resultType returns the type of a call: a tuple, unless there is exactly one result.
func resultType(s *types.Signature) types.Type {
	if s.Results().Len() == 1 {
		return s.Results().At(0).Type()
	}
	return s.Results()
}

func (t *translator) invoke(c *ssa.CallCommon, callee word, args []value) value {
	return t.dispatch(t.notNil(callee), resultType(c.Signature()), func(obj *object) value {
		return t.inline(t.calleeIn(obj, c), obj, t.withReceiver(obj, c, args), c)
	})
}

// calleeIn returns the function that a call finds in a function or interface value.
func (t *translator) calleeIn(obj *object, c *ssa.CallCommon) *ssa.Function {
	if c.IsInvoke() {
		return t.program.SSA.LookupMethod(obj.dynamic, c.Method.Pkg(), c.Method.Name())
	}
	return obj.fn
}

func (t *translator) withReceiver(obj *object, c *ssa.CallCommon, args []value) []value {
	if c.IsInvoke() {
		return slices.Concat([]value{t.unbox(obj)}, args)
	}
	return args
}

func (t *translator) isSupport(fn *ssa.Function) bool {
	return fn.Object() != nil && (fn.Object().Pkg() == t.program.Support.Pkg || fn.Pkg != nil && fn.Pkg == t.program.Format)
}

func (t *translator) inSupport() bool { return t.isSupport(t.frame.fn) }

func (t *translator) supportType(name string) types.Type { return t.program.Support.Type(name).Type() }

func (t *translator) callSupport(name string, args ...value) value {
	return t.inline(t.program.Support.Func(name), nil, args, nil)
}

// inline emits fn's body. via is the closure or interface value that it was found in, and c the call.
func (t *translator) inline(fn *ssa.Function, via *object, args []value, c *ssa.CallCommon) value {
	if result, ok := t.intrinsic(fn, args); ok {
		return result
	}
	dynamic := c != nil && c.StaticCallee() == nil
	if t.tooDeepInMath(fn) {
		t.require(t.b.Bool(false), "package math recursed more deeply than Kiln allows")
		return t.unreachable(resultType(fn.Signature))
	}
	if t.abandoned != nil || t.startSharing() || !t.callable(fn, c, dynamic) {
		return t.poison(resultType(fn.Signature))
	}
	key := t.nextSite(nil)
	key.fn, key.object = fn, via
	inner := lookup(&t.frame.context.callees, key, fresh[context])
	if inner.recursion == nil {
		inner.recursion = t.sharedTree(fn)
	}
	if inner.recursion != nil {
		return t.recurse(inner, fn, via, args, c)
	}
	f := t.enter(fn, inner)
	f.call = c
	f.dynamic, f.body, f.result = dynamic, t.bodyOf(fn), t.newMerge(fn.Signature.Results())
	for i, p := range fn.Params {
		f.values[p] = args[i]
	}
	for i, v := range fn.FreeVars {
		f.values[v] = t.content(via, i, v.Type())
	}
	t.armDefers()
	if t.catches() {
		t.handlePanics(t.walkBody)
	} else {
		t.walkBody()
	}
	result := t.take(f.result)
	t.leave()
	if len(result.parts) == 1 {
		result = result.parts[0]
	}
	return t.withDerivative(fn, args, result)
}

func (t *translator) enter(fn *ssa.Function, c *context) *frame {
	f := &frame{
		fn: fn, context: c, caller: t.frame, depth: t.frame.depth + 1, callPos: t.b.Pos, loop: t.loop, pos: fn.Pos(), library: true,
		values: map[ssa.Value]value{},
	}
	if fn.Syntax() != nil && !t.reached[fn.Syntax()] {
		t.reached[fn.Syntax()] = true
		t.functions = append(t.functions, fn.Syntax())
	}
	if file := t.userFile(fn); file != nil {
		f.library, f.dependency, f.folder = false, file.Package.Dependency(), file.Package.Path
		if f.dependency && t.initialising == nil {
			t.entries[fn.Syntax()] = t.userFrame().pos
		}
		t.b.Pos = t.placeIn(f, fn.Pos())
	}
	t.frame = f
	return f
}

// userFile returns the file of a function that is the user's or a dependency's, and otherwise nil.
func (c *Compiler) userFile(fn *ssa.Function) *source.File {
	if file := c.program.FileAt(fn.Pos()); file != nil && fn.Syntax() != nil && !file.Package.Library() {
		return file
	}
	return nil
}

func (t *translator) leave() {
	if t.abandoned == t.frame {
		t.abandoned = nil
	}
	t.frame, t.b.Pos = t.frame.caller, t.frame.callPos
}

// callable reports whether fn can be inlined here, and otherwise refuses the call or notes a recursion.
func (t *translator) callable(fn *ssa.Function, c *ssa.CallCommon, dynamic bool) bool {
	if err := t.program.Body(fn); err != nil {
		t.refuseAt(err.Pos, err.Msg, "")
		return false
	}
	if len(fn.Blocks) == 0 {
		t.refuseBodiless(fn)
		return false
	}
	if root := t.recursionRoot(fn, dynamic); root != nil {
		t.noteRecursion(fn, c, root)
		return false
	}
	t.calls++
	if t.calls > maxCalls || t.frame.depth > maxCallDepth {
		t.tooLarge()
		return false
	}
	return true
}

// callsItselfOnce holds for package math, which recurses only to reduce one special case to another.
func callsItselfOnce(fn *ssa.Function) bool { return fn.Pkg != nil && fn.Pkg.Pkg.Path() == "math" }

func (t *translator) tooDeepInMath(fn *ssa.Function) bool {
	active := 0
	for f := t.frame; f.caller != nil; f = f.caller {
		if f.fn == fn {
			active++
		}
	}
	return active > 1 && callsItselfOnce(fn)
}

// recursionRoot returns the outermost frame of a cycle that a call of fn would close, or nil.
func (t *translator) recursionRoot(fn *ssa.Function, dynamic bool) (root *frame) {
	reentries, recursive := 0, false
	for f := t.frame; f.caller != nil && !callsItselfOnce(fn); f = f.caller {
		if f.run != nil && !f.run.acyclic && f.run.frames[fn] != nil {
			return f
		}
		if f.fn == fn {
			reentries++
			root, recursive = f, recursive || !dynamic || reentries >= maxReentries
		}
		dynamic = dynamic || f.dynamic
	}
	if recursive {
		return root
	}
	return nil
}

func (t *translator) tooLarge() {
	root := t.frame
	for root.caller != nil {
		root = root.caller
	}
	t.refusals = append(t.refusals, Refusal{
		Pos:     root.fn.Pos(),
		Message: fmt.Sprintf("with every call inlined this has over %d operations or %d calls, or calls over %d deep", maxValues, maxCalls, maxCallDepth),
		Advice:  "call large functions from one place, in a loop, or split the kernel",
	})
	t.abandoned, t.overflowed = root, true
}
