package program

import "slices"

// A variable is anything that random code may name.
type variable struct {
	name     string
	typ      *typ
	level    int
	readOnly bool    // and so is what it points to
	length   int     // of a slice that never changes; 0 for others
	bounds   *bounds // of an int that never changes
}

func (g *generator) declare(v variable) {
	v.level = g.level
	g.variables = append(slices.Clip(g.variables), v)
}

func (g *generator) declareRange(name string, lo, hi int) {
	g.declare(variable{name: name, typ: intType, readOnly: true, bounds: &bounds{lo, max(lo, hi)}})
}

// A place is a variable, or a part of one or of what it points to.
type place struct {
	root  variable
	typ   *typ
	build func(depth int) *node // chooses the indices
}

func (g *generator) parts(p place, found []place) []place {
	found = append(found, p)
	inside := func(t *typ, format string, step func(depth int) any) {
		found = g.parts(place{p.root, t, func(depth int) *node { return text(format, p.build(depth), step(depth)) }}, found)
	}
	switch t := p.typ; {
	case t.is(pointer):
		inside(t.elem, "(*#)#", func(int) any { return "" })
	case t.is(array):
		inside(t.elem, "#[#]", func(depth int) any { return g.index(t.length, depth) })
	case t.is(slice) && p.root.length > 0:
		inside(t.elem, "#[#]", func(depth int) any { return g.index(p.root.length, depth) })
	}
	for i, field := range p.typ.fields {
		inside(field, "#.F#", func(int) any { return i })
	}
	return found
}

func (g *generator) partsOf(v variable) []place {
	return g.parts(place{v, v.typ, func(int) *node { return text(v.name) }}, nil)
}

// place returns one that suits, or nil. Each variable is as likely, however many parts it has.
func (g *generator) place(suits func(place) bool) *place {
	for _, i := range g.Perm(len(g.variables)) {
		if found := slices.DeleteFunc(g.partsOf(g.variables[i]), func(p place) bool { return !suits(p) }); len(found) > 0 {
			return &found[g.IntN(len(found))]
		}
	}
	return nil
}

func (g *generator) writable(k kind) *place {
	return g.place(func(p place) bool { return p.typ.is(k) && !p.root.readOnly })
}

// with calls use, unless there is no such place.
func with(p *place, use func(p *place) *node) *node {
	if p == nil {
		return nil
	}
	return use(p)
}

// reference returns a pointer or slice of type t that can be kept in a variable at that level,
// or nil. It is never the nil pointer.
func (g *generator) reference(t *typ, level int, readOnly bool) *node {
	p := g.place(func(p place) bool {
		return p.root.level <= level && (readOnly || !p.root.readOnly) && p.root.bounds == nil && (p.typ.name == t.name ||
			t.is(pointer) && p.typ.name == t.elem.name || t.is(slice) && p.typ.is(array) && p.typ.elem.name == t.elem.name)
	})
	if p == nil {
		return nil
	}
	ref := p.build(1)
	switch {
	case p.typ.name == t.name:
	case t.is(pointer):
		ref = text("(&#)", ref)
	default:
		ref = text("#[:]", ref)
	}
	return g.choose(
		choice{"reference", 4, func() *node { return ref }},
		choice{"reslicing", when(t.is(slice), 3), func() *node {
			return text("part(#, uint(#), uint(#))", ref, g.integer(1), g.integer(1))
		}},
		choice{"reference chosen at run time", 3, func() *node {
			return text("pick(#, #, #)", g.expr(boolType, 1), ref, g.reference(t, level, readOnly))
		}},
	)
}

// referenceType returns the type of a pointer or slice that reference can make, or nil.
func (g *generator) referenceType(k kind, readOnly bool) *typ {
	target := plain
	if k == slice {
		target = array | slice
	}
	p := g.place(func(p place) bool { return p.typ.is(target) && (readOnly || !p.root.readOnly) && p.root.bounds == nil })
	switch {
	case p == nil:
		return nil
	case k == slice:
		return sliceOf(p.typ.elem)
	}
	return pointerTo(p.typ)
}

// withSlice calls use with a slice and its element type, unless there is none.
func (g *generator) withSlice(readOnly bool, use func(s *node, elem *typ) *node) *node {
	t := g.referenceType(slice, readOnly)
	if t == nil {
		return nil
	}
	return use(g.reference(t, g.level, readOnly), t.elem)
}
