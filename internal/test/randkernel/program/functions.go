package program

import (
	"slices"
	"strings"
)

// A function is one that statements or expressions may call. Unless it is pure, it takes
// pointers or captures variables, and gives a hash as its second result.
type function struct {
	name       string
	method     bool // the first parameter is the receiver
	pure       bool
	parameters []*typ
	result     *typ
	size, work int
}

// body generates f's statements in a context that the caller has prepared, and measures them.
func (g *generator) body(f *function, statements int) (parameters []string, body *node) {
	g.level++
	for _, t := range f.parameters {
		name := g.name("a")
		g.declare(variable{name: name, typ: t})
		parameters = append(parameters, name+" "+t.name)
	}
	g.variables = slices.DeleteFunc(slices.Clone(g.variables), func(v variable) bool { return v.name == "r" }) // now hidden
	g.declare(variable{name: "r", typ: f.result})
	g.jumps, g.exit, g.rounds, g.inLoop, g.together = nil, "return", 1, false, false
	fuel, work := g.fuel, g.work
	body = text("##return\n", g.block(statements), stmt("r = #", g.expr(f.result, 2)))
	f.size, f.work, g.work = fuel-g.fuel, g.work-work+1, work
	return parameters, body
}

func (g *generator) declareFunction() {
	f := &function{name: g.name("f") + "$", pure: g.chance(40), result: g.plainType()}
	for range 1 + g.IntN(3) {
		t := g.plainType()
		if !f.pure && g.chance(50) {
			t = oneOf(g, pointerTo(t), sliceOf(g.aggregates[0].elem))
		}
		f.parameters = append(f.parameters, t)
	}
	first := f.parameters[0]
	f.method = first.is(structure) || first.is(pointer) && first.elem.is(structure)
	g.context = context{variables: g.tables, callable: g.functions, pure: f.pure}
	g.fuel = 2 + g.IntN(8)
	// Every function takes these, so that it has bounded and far-off numbers to index with.
	g.declareRange("n", 0, 7)
	g.declare(variable{name: "far", typ: intType, readOnly: true})
	parameters, body := g.body(f, g.fuel)
	receiver := ""
	if f.method {
		receiver, parameters = "("+parameters[0]+") ", parameters[1:]
	}
	g.declarations = append(g.declarations,
		stmt("func ##(#) (r #, h uint64) {\n#}", receiver, f.name, strings.Join(append(parameters, "n, far int"), ", "), f.result, body))
	g.functions = append(g.functions, f)
}

func (g *generator) closure() *node {
	f := &function{name: g.name("f"), parameters: []*typ{g.plainType()}, result: g.scalarType()}
	outer := g.context
	g.inClosure = true
	parameters, body := g.body(f, 1+g.IntN(3))
	g.context = outer
	g.callable = append(slices.Clip(g.callable), f)
	return stmt("# := func(#) (r #, _ uint64) {\n#}; _ = #", f.name, parameters[0], f.result, body, f.name)
}

// deferred cannot fault, or Go would replace one panic by another.
func (g *generator) deferred() *node {
	defer func(outer context) { g.context = outer }(g.context)
	t, name := g.scalarType(), g.name("a")
	argument := g.expr(t, 1)
	g.jumps, g.exit, g.pure = nil, "return", true
	g.level++
	g.declare(variable{name: name, typ: t})
	return stmt("defer func(# #) {\n#}(#)", name, t, g.inner(), argument)
}

// invoke returns a call of one of the functions that suit and can be afforded, or nil.
func (g *generator) invoke(suits func(*function) bool, depth int) (*node, *function) {
	found := slices.DeleteFunc(slices.Clone(g.callable), func(f *function) bool {
		return !suits(f) || f.size > g.fuel+10 || g.work+g.rounds*f.work > maxWork
	})
	if len(found) == 0 {
		return nil, nil
	}
	f := oneOf(g, found...)
	g.fuel, g.work = g.fuel-f.size/2-1, g.work+g.rounds*f.work
	var arguments []*node
	for _, t := range f.parameters {
		if t.is(plain) {
			arguments = append(arguments, g.operand(t, depth))
		} else if ref := g.reference(t, g.level, false); ref != nil {
			arguments = append(arguments, ref)
		} else {
			arguments = append(arguments, text(map[kind]string{pointer: "new(#)", slice: "make([]#, 3)"}[t.kind], t.elem))
		}
	}
	if strings.HasSuffix(f.name, "$") {
		arguments = append(arguments, text("n, far"))
	}
	if !f.method {
		return text("#(#)", f.name, joined(arguments, ", ")), f
	}
	return text("#.#(#)", g.receiver(f, arguments[0]), f.name, joined(arguments[1:], ", ")), f
}

func (g *generator) receiver(f *function, v *node) *node {
	var types []string
	for _, t := range f.parameters[1:] {
		types = append(types, t.name)
	}
	return g.choose(
		choice{"method", 1, func() *node { return v }},
		choice{"method of an interface", 1, func() *node {
			return text("interface{ #(#) (#, uint64) }(#)", f.name, strings.Join(append(types, "int, int"), ", "), f.result, v)
		}},
	)
}

func (g *generator) pureCall(t *typ, depth int) *node {
	call, _ := g.invoke(func(f *function) bool { return f.pure && (f.result.name == t.name || t.is(integer)) }, depth)
	switch {
	case call == nil:
		return nil
	case t.is(integer):
		return expr(t, "#(second(#))", t, call)
	}
	return expr(t, "first(#)", call)
}

func (g *generator) call() *node {
	call, f := g.invoke(func(*function) bool { return true }, 2)
	if call == nil {
		return nil
	}
	result, hash := g.name("v"), g.name("v")
	g.declare(variable{name: result, typ: f.result})
	return stmt("#, # := #; _ = #; h = mix(h, #)", result, hash, call, result, hash)
}
