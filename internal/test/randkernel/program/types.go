package program

import (
	"fmt"
	"strings"
)

type kind uint8

const (
	signed kind = 1 << iota
	unsigned
	float
	boolean
	array
	structure
	pointer
	slice

	integer = signed | unsigned
	scalar  = integer | float | boolean
	plain   = scalar | array | structure // may be in a buffer
)

// A typ is a Go type. Two are the same if their names are.
type typ struct {
	name   string
	kind   kind
	bits   int
	length int
	elem   *typ
	fields []*typ // named F0, F1, ...
}

func (t *typ) String() string { return t.name }

// size returns about how many bytes a t takes.
func (t *typ) size() int {
	size := (t.bits + 7) / 8
	if t.elem != nil {
		size = t.length * t.elem.size()
	}
	for _, field := range t.fields {
		size += field.size()
	}
	return size
}

func (t *typ) is(k kind) bool { return t.kind&k != 0 }

var (
	intType    = &typ{name: "int", kind: signed, bits: 64}
	int32Type  = &typ{name: "int32", kind: signed, bits: 32}
	uint32Type = &typ{name: "uint32", kind: unsigned, bits: 32}
	hashType   = &typ{name: "uint64", kind: unsigned, bits: 64}
	boolType   = &typ{name: "bool", kind: boolean}

	atomicTypes  = []*typ{intType, int32Type, uint32Type, hashType}
	floatTypes   = []*typ{{name: "float32", kind: float, bits: 32}, {name: "float64", kind: float, bits: 64}}
	integerTypes = []*typ{
		intType, intType, int32Type, uint32Type, hashType,
		{name: "int8", kind: signed, bits: 8}, {name: "int16", kind: signed, bits: 16}, {name: "int64", kind: signed, bits: 64},
		{name: "uint8", kind: unsigned, bits: 8}, {name: "uint16", kind: unsigned, bits: 16}, {name: "uint", kind: unsigned, bits: 64},
	}
)

func arrayOf(n int, t *typ) *typ {
	return &typ{name: fmt.Sprintf("[%d]%s", n, t), kind: array, length: n, elem: t}
}

func pointerTo(t *typ) *typ { return &typ{name: "*" + t.name, kind: pointer, elem: t} }

func sliceOf(t *typ) *typ { return &typ{name: "[]" + t.name, kind: slice, elem: t} }

func (t *typ) simplest() *node {
	switch {
	case t.is(boolean):
		return expr(t, "true")
	case t.is(scalar):
		return expr(t, "#(1)", t)
	}
	return expr(t, "(#{})", t)
}

func (g *generator) integerType() *typ { return oneOf(g, integerTypes...) }

func (g *generator) scalarType() *typ {
	return oneOf(g, g.integerType(), g.integerType(), g.integerType(), g.integerType(), oneOf(g, floatTypes[0], oneOf(g, floatTypes...), boolType))
}

func (g *generator) plainType() *typ {
	if g.chance(30) {
		return oneOf(g, g.aggregates...)
	}
	return g.scalarType()
}

// declareTypes makes a few arrays and structs, which may hold the earlier ones.
func (g *generator) declareTypes() {
	g.aggregates = []*typ{arrayOf(1+g.IntN(8), g.scalarType())}
	for range g.IntN(4) {
		if g.chance(30) {
			g.aggregates = append(g.aggregates, arrayOf(1+g.IntN(3), g.plainType()))
			continue
		}
		t := &typ{name: g.name("S") + "$", kind: structure}
		var fields []string
		for i := range 1 + g.IntN(4) {
			t.fields = append(t.fields, g.plainType())
			fields = append(fields, fmt.Sprintf("F%d %s", i, t.fields[i]))
		}
		g.aggregates = append(g.aggregates, t)
		g.declarations = append(g.declarations, stmt("type # struct{ # }", t, strings.Join(fields, "; ")))
	}
}

// literal returns a constant, or a composite of them.
func (g *generator) literal(t *typ) *node {
	switch {
	case t.is(boolean):
		return expr(t, "#", g.chance(50))
	case t.is(float):
		return expr(t, "#(#)", t, oneOf(g, 0, 1, -1, 0.1, 1e30, float64(g.IntN(65)-32)/4))
	case !t.is(integer):
		return g.composite(t, g.literal)
	}
	unused := 64 - t.bits
	n := oneOf(g, g.Uint64N(9), g.Uint64N(9), -g.Uint64N(4), 1<<g.IntN(t.bits)-g.Uint64N(2), 1<<(t.bits-1)-g.Uint64N(2), g.Uint64()) << unused
	if t.is(signed) {
		return expr(t, "#(#)", t, int64(n)>>unused)
	}
	return expr(t, "#(#)", t, n>>unused)
}

// composite gives a few of the elements or fields.
func (g *generator) composite(t *typ, element func(*typ) *node) *node {
	var parts []*node
	for i := range t.length {
		if g.IntN(t.length) < 2 {
			parts = append(parts, text("#: #", i, element(t.elem)))
		}
	}
	for i, field := range t.fields {
		if g.chance(60) {
			parts = append(parts, text("F#: #", i, element(field)))
		}
	}
	return expr(t, "(#{#})", t, joined(parts, ", "))
}
