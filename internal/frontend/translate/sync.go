package translate

import (
	"go/types"
	"slices"

	"github.com/gokiln/kiln/internal/frontend/source"
	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

// Package sync is for memory that threads share and write. A thread's own variables need no lock, nor do
// package variables, which no kernel writes. And a Pool may forget what it is given, so here it always does.

var locks = []string{
	"(*sync.Mutex).Lock", "(*sync.Mutex).Unlock",
	"(*sync.RWMutex).Lock", "(*sync.RWMutex).Unlock", "(*sync.RWMutex).RLock", "(*sync.RWMutex).RUnlock",
}

const (
	poolGet = "(*sync.Pool).Get"
	poolPut = "(*sync.Pool).Put"
)

// syncOnGlobal stands in for a method of a package variable that can do without the variable's value,
// which the host changes all the time. It returns nil for any other call.
func (t *translator) syncOnGlobal(c *ssa.CallCommon) (emit func() value) {
	fn := c.StaticCallee()
	if fn == nil || fn.Pkg == nil || fn.Pkg.Pkg.Path() != "sync" || len(c.Args) == 0 {
		return nil
	}
	receiver := c.Args[0]
	if load, ok := receiver.(*ssa.UnOp); ok {
		receiver = load.X
	}
	g, ok := receiver.(*ssa.Global)
	switch name := fn.String(); {
	case !ok:
	case name == poolPut, slices.Contains(locks, name):
		return func() value { return value{} }
	case name == poolGet:
		if maker := t.poolMaker(g); maker != nil {
			return func() value { return t.inline(maker, nil, nil, nil) }
		}
	}
	return nil
}

// onlyForSync reports whether a load of a package variable only serves calls that can do without it.
func (t *translator) onlyForSync(load *ssa.UnOp) bool {
	if _, global := load.X.(*ssa.Global); !global || len(*load.Referrers()) != 1 {
		return false
	}
	call, ok := (*load.Referrers())[0].(ssa.CallInstruction)
	return ok && t.syncOnGlobal(call.Common()) != nil && call.Common().Args[0] == load
}

// poolMaker returns the function New of a package variable, if its initialiser names one and nothing can change that.
func (t *translator) poolMaker(g *ssa.Global) *ssa.Function {
	if !t.program.HasBodies(g.Pkg.Pkg) || !t.program.OnlyCalls(variableOf(g), "Get", "Put") {
		return nil
	}
	g.Pkg.Build()
	stores := t.startOf(g.Pkg).stores
	// The literal may be built in the variable, or elsewhere and then copied or pointed to.
	for root := ssa.Value(g); len(stores[root]) == 1; {
		switch v := stores[root][0].(*ssa.Store).Val.(type) {
		case *ssa.Function:
			return v
		case *ssa.UnOp:
			root = v.X
		default:
			root = v
		}
		if _, literal := root.(*ssa.Alloc); !literal {
			break
		}
	}
	return nil
}

// sync emits the methods that a kernel can have.
func (t *translator) sync(fn *ssa.Function, args []value) (value, bool) {
	name := fn.String()
	if name != source.OnceDo && name != poolGet && name != poolPut && !slices.Contains(locks, name) {
		return value{}, false
	}
	ref, s := t.notNil(args[0].words[0]), t.elemOf(fn.Signature.Recv().Type())
	unfit := func(obj *object) bool {
		return aliasClass(obj) == nil || name == source.OnceDo && obj.space == ir.Constant
	}
	if slices.ContainsFunc(t.objectsOf(ref), unfit) {
		return value{}, false
	}
	switch name {
	case source.OnceDo:
		t.once(t.field(ref, s.field("done")), args[1])
	case poolGet:
		maker := s.field("New")
		return t.callSupport("GetFromPool", t.load(t.field(ref, maker), maker.shape)), true
	}
	return value{}, true
}

func (t *translator) once(done word, f value) {
	if !slices.ContainsFunc(t.objectsOf(done), func(obj *object) bool { return obj.space != ir.Private }) {
		t.callSupport("DoOnce", single(done), f)
		return
	}
	ran := t.load(done, t.shape(types.Typ[types.Uint32])).words[0].v
	t.require(t.op(ir.OpNe, ran, t.b.Int(ir.U32, 0)), "a kernel cannot run a package's sync.Once; let the host do so before the launch")
}

// onceFunction emits sync.OnceValue or one of its kin. A table's is called at compile time, if it cannot tell when it is called.
func (t *translator) onceFunction(fn *ssa.Function, f value) value {
	results := append(slices.Clone(fn.TypeArgs()), boolType, boolType)[:2]
	once, _ := types.Instantiate(nil, t.supportType("Once"), results, false) // only validation can fail
	captures := func(obj *object) bool { return len(obj.fn.FreeVars) > 0 }
	e := t.initialising
	now := e != nil && len(e.members) == 1 && len(e.fillers) == 0 && !slices.ContainsFunc(t.objectsOf(f.words[0]), captures)
	method := t.program.SSA.LookupMethod(once, nil, fn.Object().Name())
	return t.inline(method, nil, []value{{}, f, scalar(t.b.Bool(now))}, nil)
}

func (s *shape) field(name string) field {
	return s.fields[slices.IndexFunc(s.fields, func(f field) bool { return f.name == name })]
}
