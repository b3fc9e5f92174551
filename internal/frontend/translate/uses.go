package translate

import (
	"encoding/binary"
	"go/types"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/abi/variables"
	"github.com/gokiln/kiln/internal/frontend/source"
	"golang.org/x/tools/go/ssa"
)

// What a launch is told of a kernel's package variables.

// A Variable is a package variable that a launch looks at.
type Variable struct {
	*types.Var
	// Grounds is set for a constant that launches do not compare each time, or cannot compare in full.
	Grounds *source.Grounds
}

// uses describes the variables of a finished kernel.
func (t *translator) uses() (uses variables.Uses, named []Variable) {
	tables := slices.DeleteFunc(slices.Clone(t.constants), func(known *table) bool { return !t.canReach(known.global) })
	if len(tables) > 0 {
		uses.Constants = t.describeConstants(tables, &uses.ConstantLayout)
	}
	for i, known := range tables {
		v := Variable{Var: variableOf(known.global)}
		if c := uses.Constants[i]; !c.Watched || c.Partial {
			v.Grounds = &known.grounds
		}
		if known.shares != nil {
			v.Grounds = &source.Grounds{} // only the closure must stay, and nothing else leads to that
		}
		named = append(named, v)
	}
	if len(t.image.roots) == 0 {
		return uses, named
	}
	t.imageMemory()
	live := t.newLayout(&uses.LiveLayout, true)
	for _, c := range t.image.cases {
		live.addCase(c)
	}
	for _, r := range t.image.roots {
		uses.Live = append(uses.Live, variables.Live{Variable: live.variable(r.global, r.shape), Offset: r.offset, Why: r.why, Captured: r.captured != nil})
		named = append(named, Variable{Var: variableOf(r.global)})
	}
	uses.Size, uses.Inline = t.image.size, t.inlineImage()
	return uses, named
}

func (t *translator) describeConstants(tables []*table, into *variables.Layout) (list []variables.Constant) {
	l := t.newLayout(into, false)
	memory := tableMemory{map[uint32]*object{}, l}
	for _, known := range tables {
		for _, obj := range reachable(known.object) {
			memory.objects[uint32(obj.id)] = obj
			l.addCase(obj)
		}
	}
	for _, known := range tables {
		c := variables.Constant{Variable: l.variable(known.global, t.elemOf(known.global.Type())), Partial: !t.comparable(known)}
		c.Fingerprint = variables.Fingerprint(into, memory, tableAddress{known.object, 0}, c.Type)
		if known.shares == nil {
			c.Doubt = known.doubt
		}
		c.Watched = known.doubt != "" || changeableBytes(known.object) <= maxWatched
		list = append(list, c)
	}
	return list
}

// maxWatched is the size up to which each launch compares a constant anyway. That takes a few nanoseconds,
// and notices a write that the program has gained since the kernel was compiled, even with no source at hand.
const maxWatched = 256

func changeableBytes(table *object) (total int64) {
	for _, obj := range reachable(table) {
		if !obj.text {
			total += obj.size
		}
	}
	return total
}

// comparable reports whether a launch can tell any other value from a table's.
func (t *translator) comparable(known *table) bool {
	return !slices.ContainsFunc(reachable(known.object), func(obj *object) bool { return !recognisable(obj) })
}

func recognisable(obj *object) bool {
	if obj.isMap || obj.unreadable != nil || obj.dynamic != nil && strings.HasPrefix(types.TypeString(obj.dynamic, nil), "*support.") {
		return false // the host has these in another form
	}
	return (obj.fn == nil || functionNames(obj.fn) != nil) && (obj.dynamic == nil || typeNames(obj.dynamic) != nil)
}

// functionNames returns the Names of a case, or nil for a function that a launch cannot recognise.
func functionNames(fn *ssa.Function) []string {
	if fn.Object() == nil || fn.Pkg == nil || fn.Signature.Recv() != nil || fn.Origin() != nil || fn.Synthetic != "" {
		return nil
	}
	return declaredNames(fn.Object())
}

// typeNames is like functionNames.
func typeNames(typ types.Type) (names []string) {
	prefix := "*"
	switch typ := types.Unalias(typ).(type) {
	case *types.Basic:
		return []string{types.Typ[typ.Kind()].Name()}
	case *types.Named:
		if obj := typ.Obj(); typ.TypeArgs().Len() == 0 && obj.Pkg() != nil && obj.Parent() == obj.Pkg().Scope() {
			return declaredNames(obj)
		}
	case *types.Slice:
		prefix, names = "[]", typeNames(typ.Elem())
	case *types.Pointer:
		names = typeNames(typ.Elem())
	}
	for i := range names {
		names[i] = prefix + names[i]
	}
	return names
}

func declaredNames(obj types.Object) []string {
	names := []string{obj.Pkg().Path() + "." + obj.Name()}
	if obj.Pkg().Name() == "main" {
		names = append(names, "main."+obj.Name())
	}
	return names
}

// A layout is a description of types while it is made.
type layout struct {
	*variables.Layout
	t       *translator
	numbers map[*shape]int
	live    bool // it describes the image, where only the references that the kernel loads count
}

func (t *translator) newLayout(into *variables.Layout, live bool) *layout {
	l := &layout{into, t, map[*shape]int{}, live}
	l.number(t.shape(types.Typ[types.Byte]))
	return l
}

func (l *layout) variable(g *ssa.Global, s *shape) variables.Variable {
	return variables.Variable{Package: g.Pkg.Pkg.Path(), Name: g.Name(), Type: l.number(s)}
}

// find returns the list that a function or interface value belongs in, its names, and its place there or -1.
func (l *layout) find(obj *object) (list *[]variables.Case, names []string, place int) {
	if obj.fn != nil {
		list, names = &l.Functions, functionNames(obj.fn)
	} else {
		list, names = &l.Dynamic, typeNames(obj.dynamic)
	}
	return list, names, slices.IndexFunc(*list, func(c variables.Case) bool { return slices.Equal(c.Names, names) })
}

func (l *layout) addCase(obj *object) {
	if obj.fn == nil && obj.dynamic == nil {
		return
	}
	if list, names, place := l.find(obj); names != nil && place < 0 {
		c := variables.Case{Names: names, Tag: uint32(obj.id)}
		if obj.dynamic != nil {
			c.Type = l.number(l.t.shape(obj.dynamic))
		}
		*list = append(*list, c)
	}
}

func (l *layout) number(s *shape) int {
	if n, ok := l.numbers[s]; ok {
		return n
	}
	n := len(l.Types)
	l.numbers[s], l.Types = n, append(l.Types, variables.Type{})
	t := variables.Type{Size: s.size, HostSize: source.Sizes.Sizeof(s.typ), Plain: s.references == 0 || s.size == 0}
	switch u := s.typ.Underlying().(type) {
	case *types.Array:
		t.Kind, t.Elem, t.Count = variables.Array, l.number(s.elem), s.count
	case *types.Struct:
		t.Kind = variables.Struct
		for i, offset := range source.Sizes.Offsetsof(slices.Collect(u.Fields())) {
			if f := s.fields[i]; f.name != "_" {
				t.Fields = append(t.Fields, variables.Field{Type: l.number(f.shape), Offset: f.offset, HostOffset: offset})
			}
		}
	default:
		l.describeReference(&t, s)
	}
	if dense(s) {
		t = variables.Type{Kind: variables.Bytes, Size: t.Size, HostSize: t.HostSize, Plain: true}
	}
	l.Types[n] = t
	return n
}

// dense reports whether each byte of a type is a part of a number.
func dense(s *shape) bool {
	if s.references > 0 || s.elem != nil {
		return s.references == 0 && dense(s.elem)
	}
	var size int64
	for _, f := range s.fields {
		if f.name != "_" && dense(f.shape) {
			size += f.size
		}
	}
	return s.fields == nil || size == s.size
}

func (l *layout) describeReference(t *variables.Type, s *shape) {
	t.Kind = variables.Unread
	if t.Plain || l.live && !l.t.image.followed[s] {
		return
	}
	if opaque := l.t.image.opaque[s]; opaque != nil && l.live && !l.t.image.opened[s] {
		t.Kind, t.Tag = variables.Opaque, uint32(opaque.id)
		return
	}
	switch u := s.typ.Underlying().(type) {
	case *types.Signature:
		t.Kind = variables.Function
	case *types.Interface:
		t.Kind = variables.Interface
		if u.NumMethods() == 0 {
			t.Kind = variables.Any
		}
	case *types.Map, *types.Chan:
		t.Kind = variables.Opaque
	case *types.Pointer:
		t.Kind = variables.Pointer
	case *types.Slice:
		t.Kind = variables.Slice
	default:
		if isString(s.typ) {
			t.Kind = variables.String
		}
	}
	if t.Kind == variables.Pointer || t.Kind == variables.Slice || t.Kind == variables.String {
		elem := l.t.elemOf(s.typ)
		t.Elem = l.number(elem)
		if pool := l.t.image.pools[elem]; pool != nil {
			t.Tag = uint32(pool.id)
		}
	}
}

// tableMemory is the variables.Memory of a table's objects.
type tableMemory struct {
	objects map[uint32]*object // by tag
	layout  *layout
}

type tableAddress struct {
	*object
	offset int64
}

func (tableMemory) Bytes(at tableAddress, size int64) []byte { return at.data[at.offset:][:size] }

func (tableMemory) Advance(at tableAddress, image, _ int64) tableAddress {
	return tableAddress{at.object, at.offset + image}
}

func (m tableMemory) Follow(at tableAddress, t *variables.Type) (to variables.Target[tableAddress]) {
	le, bytes := binary.LittleEndian, at.data[at.offset:]
	tag := le.Uint32(bytes[tagOffset:])
	if to.Nil = tag == 0; to.Nil {
		return to
	}
	obj := m.objects[tag]
	to.At = tableAddress{obj, int64(le.Uint64(bytes))}
	switch t.Kind {
	case variables.Pointer:
		to.Length = 1
	case variables.String, variables.Slice:
		to.Length = int64(le.Uint64(bytes[referenceSize:]))
	case variables.Function:
		_, _, to.Case = m.layout.find(obj)
	case variables.Interface, variables.Any:
		_, _, to.Case = m.layout.find(obj)
		to.At = tableAddress{obj.held[0], 0}
	}
	return to
}
