package translate

import (
	"go/types"
	"slices"

	"github.com/gokiln/kiln/internal/abi/variables"
	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

// Live variables, and all that they lead to, lie in one block of read-only memory that each launch
// supplies: the image of package variables. The translation does not know how many values are in it,
// so one object stands for all values of a type, and a reference's offset tells them apart.

// An image is what the translation knows of that memory.
type image struct {
	roots    []*root
	size     int64              // of the roots
	pools    map[*shape]*object // by the type of the values
	followed map[*shape]bool    // the types of the references that the kernel loads from it
	opaque   map[*shape]*object // what those name whose contents the kernel does not look at
	opened   map[*shape]bool    // the types that were opaque at first, until it did
	cases    []*object          // what a function value, or an interface value, may be
	unknown  []*object          // those that variables start with, but that a launch cannot recognise
}

// A root is a live variable.
type root struct {
	global   *ssa.Global
	captured *object // if set, the variable is this one, which the global's closure has captured
	shape    *shape
	offset   int64
	why      string
}

// maxUnboxed is how many interface values may lie directly in each other.
const maxUnboxed = 3

func (t *translator) liveVariable(g *ssa.Global, why string) word {
	i := slices.IndexFunc(t.image.roots, func(r *root) bool { return r.global == g })
	if i >= 0 {
		return t.pointToRoot(t.image.roots[i])
	}
	s := t.elemOf(g.Type())
	if s.size > maxObjectBytes {
		t.refuseOnce("package variable "+g.Name()+" takes more than the limit of 16 MiB", "pass it to the kernel as a slice or pointer")
		return t.pointTo(t.refused)
	}
	if t.leadsToCode(s.typ) {
		t.addFirstCases(t.tableOf(g))
	}
	return t.pointToRoot(t.addRoot(&root{global: g, shape: s, why: why}))
}

func (t *translator) addRoot(r *root) *root {
	r.offset = roundUp(t.image.size, r.shape.align)
	t.image.roots, t.image.size = append(t.image.roots, r), r.offset+r.shape.size
	return r
}

func (t *translator) pointToRoot(r *root) word {
	ref := t.pointTo(t.pool(r.shape))
	ref.v = t.int(r.offset)
	return ref
}

func (t *translator) pool(s *shape) *object {
	return lookup(&t.image.pools, s, func() *object {
		obj := t.newObject("")
		obj.permanent, obj.frozen, obj.space, obj.live = true, true, ir.Buffer, s
		return obj
	})
}

// imageMemory returns the kernel's last parameter, and declares it on first use.
func (t *translator) imageMemory() *ir.Memory {
	if t.initialising != nil {
		t.refuse("it calls a function whose variables may change", "")
	}
	if t.imageParam == nil {
		k, name := t.b.Kernel, "kiln_variables"
		for slices.ContainsFunc(k.Params, func(p ir.Param) bool { return p.Name == name }) {
			name += "_"
		}
		t.imageParam = &ir.Memory{Name: name, Space: ir.Buffer, Elem: ir.U64, Stride: 8, ReadOnly: true}
		k.Params = append(k.Params, ir.Param{Name: name, Mem: t.imageParam})
	}
	return t.imageParam
}

// inlineImage turns a small image of plain data into an argument array, and reports whether it could.
func (t *translator) inlineImage() bool {
	m := t.imageParam
	if t.image.size > variables.MaxInline || len(t.image.followed) > 0 {
		return false
	}
	for v := range t.b.Kernel.Body.All() {
		if v.Mem == m && v.Op != ir.OpLoad {
			return false
		}
	}
	m.Space, m.Stride, m.Count, m.ReadOnly = ir.Argument, (t.image.size+7)&^7, 1, false
	return true
}

// referenceAt returns the pointer, slice, string or other such type that has one of a shape's slots.
func referenceAt(s *shape, slot int) *shape {
	if s.elem != nil {
		return referenceAt(s.elem, slot)
	}
	if _, ok := s.typ.Underlying().(*types.Struct); ok {
		for _, f := range slices.Backward(s.fields) {
			if f.references > 0 && f.slot <= slot {
				return referenceAt(f.shape, slot-f.slot)
			}
		}
	}
	return s
}

// loadLive reads a reference from the image.
func (t *translator) loadLive(ref word, obj *object, l leaf) word {
	to := []target{{object: t.null}}
	for _, x := range ref.to {
		if x.object == obj {
			to = union(to, t.follow(referenceAt(obj.live, x.slot+l.slot)))
		}
	}
	loaded := t.reference(t.loadScalar(ref, obj, l.offset, ir.I64), t.loadScalar(ref, obj, l.offset+tagOffset, ir.U32), to)
	return t.unboxLive(loaded)
}

// follow returns what a reference of some type in the image may name, apart from nil.
func (t *translator) follow(s *shape) (to []target) {
	t.image.followed[s] = true
	switch s.typ.Underlying().(type) {
	case *types.Pointer, *types.Slice:
		return []target{{object: t.pool(t.elemOf(s.typ))}}
	case *types.Map:
		if t.image.opened[s] {
			return []target{{object: t.pool(t.shape(t.mapStruct(s.typ)))}}
		}
	case *types.Chan:
		return []target{{object: t.opaque(s, nil)}}
	}
	if isString(s.typ) {
		return []target{{object: t.pool(t.elemOf(s.typ))}}
	}
	// Copying a struct loads all its fields. Maps, and those that hold code, such as an io.Writer, mostly go unused.
	if !t.image.opened[s] {
		return []target{{object: t.opaque(s, s)}}
	}
	for _, c := range t.image.cases {
		if fits(c, s.typ) {
			to = append(to, target{object: c})
		}
	}
	if len(to) == 0 || slices.ContainsFunc(t.image.unknown, func(c *object) bool { return fits(c, s.typ) }) {
		t.refuseOnce("this reads a "+typeName(s.typ)+" from a package variable that may change, and a launch could not tell what that holds",
			"let it hold declared functions, or types that are declared beside it, or keep a number that says which it is")
		return []target{{object: t.refused}}
	}
	return normalise(to)
}

func (t *translator) opaque(s, unopened *shape) *object {
	return lookup(&t.image.opaque, s, func() *object {
		obj := t.newObject("")
		obj.permanent, obj.unopened = true, unopened
		return obj
	})
}

// open is called when the kernel asks what a value from the image holds. The next round then tells the cases apart.
func (t *translator) open(s *shape) {
	if !t.image.opened[s] {
		t.addDeclaredCases(s.typ)
		t.image.opened[s], t.again = true, true
	}
}

// fits reports whether a function or interface type can hold a case.
func fits(c *object, typ types.Type) bool {
	if iface, ok := typ.Underlying().(*types.Interface); ok {
		return c.dynamic != nil && types.Implements(c.dynamic, iface)
	}
	return c.fn != nil && types.Identical(c.fn.Signature, typ.Underlying())
}

// addFirstCases allows for the functions and dynamic types that a variable starts with.
func (t *translator) addFirstCases(known *table) {
	first := known.object
	if known.problem != "" {
		first = t.beforeFillers(known.global)
	}
	if first == nil {
		return
	}
	for _, obj := range reachable(first) {
		t.addCase(obj.fn, obj.dynamic)
		if !t.recognisable(obj) {
			t.image.unknown = append(t.image.unknown, obj)
			t.again = t.again || len(t.image.opened) > 0
		}
	}
}

// addDeclaredCases allows for those that the packages of the kernel and of its live variables declare.
func (t *translator) addDeclaredCases(typ types.Type) {
	homes := []*types.Package{t.request.Func.Object().Pkg()}
	for _, r := range t.image.roots {
		homes = append(homes, r.global.Pkg.Pkg)
	}
	switch u := typ.Underlying().(type) {
	case *types.Interface:
		if named, ok := types.Unalias(typ).(*types.Named); ok && named.Obj().Pkg() != nil &&
			(!named.Obj().Exported() || !t.program.FileAt(named.Obj().Pos()).Package.Library()) {
			homes = append(homes, named.Obj().Pkg())
		}
		for _, dynamic := range t.program.Implementers(u, t.request.Func.Pos(), homes...) {
			t.addCase(nil, dynamic)
			if pointer, ok := dynamic.(*types.Pointer); ok { // each type that is listed has its pointer listed too
				t.implied.Types = append(t.implied.Types, pointer.Elem().(*types.Named).Obj())
			}
		}
	case *types.Signature:
		for _, fn := range t.program.FunctionValues(u, t.request.Func.Pos(), homes...) {
			t.addCase(t.program.SSA.FuncValue(fn), nil)
		}
	}
}

// addCase adds a function or a dynamic type, if a launch can recognise it.
func (t *translator) addCase(fn *ssa.Function, dynamic types.Type) {
	var c *object
	switch {
	case fn != nil && functionNames(fn) != nil:
		c = t.functionObject(fn)
	case dynamic != nil && t.typeNames(dynamic) != nil:
		c = t.permanentObject(permanentKey{space: ir.Buffer, shape: t.shape(dynamic)}, func(obj *object) { obj.dynamic, obj.boxed = dynamic, true })
	}
	if c == nil || slices.Contains(t.image.cases, c) {
		return
	}
	t.image.cases = append(t.image.cases, c)
	for s := range t.image.opened {
		t.again = t.again || fits(c, s.typ)
	}
}

// unboxLive makes an interface value of each case that a word from the image may be. Its offset says where the contents are.
func (t *translator) unboxLive(w word) word {
	made := word{v: w.v, tag: w.tag, to: slices.Clone(w.to)}
	for i, x := range w.to {
		if !x.boxed {
			continue
		}
		key := t.nextSite(nil)
		key.object = x.object
		obj := t.objectAt(key)
		obj.dynamic, obj.restored = x.dynamic, true
		s, is := t.shape(x.dynamic), t.op(ir.OpEq, w.tag, t.tagOf(x.object))
		t.branch(is, func() {
			at := t.pointTo(t.pool(s))
			at.v = w.v
			if t.unboxing == maxUnboxed {
				t.refuseOnce("a package variable that may change can hold a "+typeName(x.dynamic)+" inside another, without end", "keep such values behind pointers")
				at = t.pointTo(t.refused)
			}
			t.unboxing++
			t.live[obj].contents = []value{t.load(at, s)}
			t.unboxing--
		}, nil)
		made.v = t.int(0)
		made.tag, made.to[i] = t.choose(is, t.tagOf(obj), made.tag), target{object: obj}
	}
	made.to = normalise(made.to)
	return made
}

// refuseMixedAddresses keeps a pointer from the image from being compared with one into a constant's copy of the same memory.
func (t *translator) refuseMixedAddresses(x, y word) {
	live := func(x target) bool { return x.live != nil }
	if slices.ContainsFunc(x.to, live) && inConstant(y) || inConstant(x) && slices.ContainsFunc(y.to, live) {
		t.refuse("this compares a pointer from a package variable that may change with one from a constant table", "compare what they point to, or indices")
	}
}

func inConstant(ref word) bool {
	return slices.ContainsFunc(ref.to, func(x target) bool { return x.space == ir.Constant && x.size > 0 })
}
