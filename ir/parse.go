package ir

import (
	"encoding/hex"
	"slices"
	"strings"
)

const (
	maxTextBytes = 1 << 28
	maxTextLines = 1 << 22 // instructions and declarations
)

// Parse reads and verifies the kernels in a text. An error is an [*Error] whose place is in the
// text, which is called name. An instruction with no "at" has its own line and column as its Pos.
func Parse(name string, text []byte) (kernels []*Kernel, err error) {
	p := &parser{scanner: scanner{file: name, line: 1, col: 1}}
	defer func() {
		switch r := recover().(type) {
		case nil:
		case stop:
			kernels, err = nil, r.err
		default:
			panic(r)
		}
	}()
	if len(text) > maxTextBytes {
		p.failAt(Pos{File: name, Line: 1, Col: 1}, "the text is past the limit of %d MiB", maxTextBytes>>20)
	}
	p.rest = strings.TrimPrefix(string(text), "\ufeff")
	p.next()
	p.skipBlankLines()
	p.version()
	names := map[string]bool{}
	for len(kernels) == 0 || p.token != "" {
		if p.token == "kiln" { // texts may be joined
			p.version()
		}
		at, k := p.here(), p.kernel()
		if names[k.Name] {
			p.failAt(at, "kernel %s is defined twice", shorten(quoteName(k.Name)))
		}
		names[k.Name], kernels = true, append(kernels, k)
	}
	return kernels, nil
}

type parser struct {
	scanner
	lines int

	// The kernel that is being read.
	b        *Builder
	values   map[string]*Value
	memories map[string]*Memory
	places   map[*Value]*Pos
	declared map[*Memory]Pos
}

func (p *parser) version() {
	if !p.accept("kiln") || !p.accept("ir") {
		p.unexpected(`"` + versionLine + `"`)
	}
	if at, n := p.here(), p.int(); n != 1 {
		p.failAt(at, "the text has version %d, and this Kiln reads version 1", n)
	}
	p.endLine()
}

func (p *parser) kernel() *Kernel {
	at, k := p.here(), &Kernel{}
	p.b, p.values, p.memories = start(k), map[string]*Value{}, map[string]*Memory{}
	p.places, p.declared = map[*Value]*Pos{}, map[*Memory]Pos{}
	p.expect("kernel")
	if isName(p.token) {
		k.Name = p.next()
	} else {
		k.Name = p.quoted()
	}
	if p.accept("rank") {
		k.Rank = p.int()
	}
	k.Group, k.Grid, k.FastMath = p.sizes("group"), p.sizes("grid"), p.accept("fastmath")
	p.block(k.Body, OpReturn, 0)
	p.endLine()
	if bad := findFlaw(k); bad != nil {
		p.report(bad, at)
	}
	return k
}

// report fails at a flaw's place in the text, and shows it with the text's own names.
func (p *parser) report(bad *flaw, at Pos) {
	names := newPrinter(p.b.Kernel)
	for label, v := range p.values {
		names.values[v] = label
	}
	for label, m := range p.memories {
		names.memories[m] = label
	}
	if place := p.places[bad.value]; place != nil {
		at = *place
	} else if bad.memory != nil {
		at = p.declared[bad.memory]
	}
	p.failAt(at, "%s", bad.error(names).Message)
}

// sizes reads one to three numbers after word, if it is there.
func (p *parser) sizes(word string) (sizes [3]int) {
	if p.accept(word) {
		sizes = [3]int{p.int(), 1, 1}
		for axis := 1; axis < 3 && p.token != "" && '0' <= p.token[0] && p.token[0] <= '9'; axis++ {
			sizes[axis] = p.int()
		}
	}
	return sizes
}

// block reads braces and their contents, and adds end unless they have a terminator.
func (p *parser) block(b *Block, end Op, depth int) *Block {
	if depth > maxNesting {
		p.failAt(p.at, "%s", tooDeep)
	}
	p.expect("{")
	p.endLine()
	for p.token != "}" {
		p.lines++
		if p.lines > maxTextLines {
			p.failAt(p.at, "the text is past the limit of %d instructions", maxTextLines)
		}
		if !p.declaration() {
			p.instruction(b, depth)
		}
		p.endLine()
	}
	if b.Terminator() == nil {
		p.add(b, Value{Op: end}, p.at)
	}
	p.next()
	return b
}

func (p *parser) add(b *Block, v Value, at Pos) *Value {
	if v.Pos == nil {
		v.Pos = &at
	}
	added := p.b.Kernel.New(v)
	b.Values, p.places[added] = append(b.Values, added), &at
	return added
}

func (p *parser) declaration() bool {
	at, space := p.here(), slices.Index(spaceNames[:], p.token)
	switch {
	case p.accept("scalar"):
		d := p.definition()
		if d.typ.Lanes() > 1 {
			p.failAt(at, "a scalar parameter cannot be a vector")
		}
		p.define(d, p.b.Scalar(p.name(d.label), d.typ))
	case space > 0:
		p.next()
		p.declared[p.memory(Space(space))] = at
	default:
		return false
	}
	return true
}

func (p *parser) name(label string) string {
	if p.accept("name") {
		return p.quoted()
	}
	return labelName(label)
}

func (p *parser) memory(space Space) *Memory {
	at, label := p.here(), p.label("@")
	if p.memories[label] != nil {
		p.failAt(at, "%s is defined twice", shorten(label))
	}
	p.expect(":")
	m := &Memory{Space: space, Elem: p.typ()}
	if space != Buffer {
		p.expect("[")
		m.Count = p.signed(64)
		p.expect("]")
	}
	m.Stride = int64(m.Elem.Size())
	if p.accept("stride") {
		m.Stride = p.signed(64)
	}
	m.Floats = p.floats()
	m.Punned = p.accept("punned")
	m.ReadOnly = space == Buffer && p.accept("readonly")
	m.Name = p.name(label)
	if at := p.at; p.accept("data") {
		var err error
		m.Data, err = hex.DecodeString(p.quoted())
		if err != nil {
			p.failAt(at, "data must be pairs of hexadecimal digits")
		}
	}
	if k := p.b.Kernel; space <= Argument {
		k.Params = append(k.Params, Param{Name: m.Name, Mem: m})
	} else {
		k.Arrays = append(k.Arrays, m)
	}
	p.memories[label] = m
	return m
}
