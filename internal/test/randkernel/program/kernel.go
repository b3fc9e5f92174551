package program

import (
	"fmt"
	"strings"
)

// A signature collects the kernel's parameters and the Go expressions for its arguments.
type signature struct{ parameters, arguments []string }

func (s *signature) add(name string, t *typ, argument string) {
	s.parameters, s.arguments = append(s.parameters, name+" "+t.name), append(s.arguments, argument)
}

// parameter adds one that random code may use, which those that other indices write are not.
func (g *generator) parameter(s *signature, v variable, argument string) {
	s.add(v.name, v.typ, argument)
	g.declare(v)
}

func (g *generator) random(t *typ, n int) string {
	return fmt.Sprintf("trial.Random[%s](%d, %d)", t, g.IntN(1000), n)
}

// kernel returns the declaration and the case. The kernel folds all that it computes into h.
func (g *generator) kernel() (*node, string) {
	g.context = context{variables: g.tables, callable: g.functions, rounds: 1, together: g.group != nil, inKernel: !g.lean}
	g.fuel, g.work = 6+g.IntN(30), 0
	if g.lean {
		g.fuel, g.rounds = 1+g.IntN(5), 4
		g.uses["lean kernel"]++
	}
	var s signature
	head := g.header(&s)
	s.add("out", sliceOf(hashType), fmt.Sprintf("make([]uint64, %d)", head.units))
	g.inputs(&s, head.units)
	width, row := oneOf(g, 1, 1, 3, 4, 6), g.plainType()
	if g.lean {
		width, row = oneOf(g, 1, 1, 1, 2, 4), g.scalarType()
	}
	s.add("rows", sliceOf(row), g.random(row, head.units*width))
	own := variable{name: "own", typ: sliceOf(row), length: width}
	opening := []*node{stmt("own := rows[id*# : (id+1)*# : (id+1)*#]; _ = own", width, width, width)}
	if width == 1 {
		own, opening = variable{name: "rows[id]", typ: row}, nil
	}
	g.declare(own)
	if g.inKernel {
		opening = append(opening, stmt("word := #; _ = word", g.sample()))
	}
	closing := statements()
	if g.dynamic {
		opening = append(opening, stmt(heapVariables), g.heapStatement())
		closing = statements(g.descend(), stmt(heapDigest))
		if g.recursion.parameters[0].size() > 160 { // each of its 15 calls may leave that on the heap
			head.directive += " heap=16K"
		}
	}
	if g.group == nil {
		g.exit = "out[id] = h; return"
	}
	if g.chance(20) {
		s.add("total", pointerTo(uint32Type), "new(uint32)")
		opening = append(opening, stmt("defer func() { gpu.AtomicAdd(total, uint32(h)) }()"))
		g.uses["atomic in a buffer"]++
	}
	kernel := text("//kiln:kernel#\nfunc K$(#, #) {\nid, h := #, uint64(0)\n###out[id] = h\n}\n",
		head.directive, head.index, strings.Join(s.parameters, ", "), head.id, statements(opening...), g.block(g.fuel), closing)
	return kernel, fmt.Sprintf("%s, K$, %s)", head.launch, strings.Join(s.arguments, ", "))
}

type header struct {
	directive, index, id, launch string
	units                        int
}

// A grid is the kernel's indices seen as a picture, whose sides are the parameters cols and lines.
type grid struct {
	x, y  string
	cells int
}

func (g *generator) header(s *signature) (h header) {
	rank, x, y, z := oneOf(g, 1, 1, 1, 2, 2, 3), 1+g.IntN(9), 1+g.IntN(4), 1+g.IntN(2)
	if g.lean {
		x, y = oneOf(g, 64, 60+g.IntN(12)), 8+g.IntN(11)
	}
	if rank == 2 {
		z = 1
	}
	if g.group == nil {
		g.parameter(s, variable{name: "cols", typ: intType, readOnly: true, bounds: &bounds{x, x}}, fmt.Sprint(x))
		s.add("lines", intType, fmt.Sprint(y*z))
		g.grid = [...]grid{1: {"i%cols", "i/cols", x * y * z}, 2: {"p.X", "p.Y", x * y}, 3: {"p.X", fmt.Sprintf("p.Z*%d+p.Y", y), x * y * z}}[rank]
	}
	switch {
	case g.group != nil:
		size, count := g.group.size, g.group.count
		h = header{fmt.Sprint(" group=", size), "t gpu.Thread", "t.Global().X", fmt.Sprintf("trial.Groups(%d, %d", count, size), size * count}
		g.declareRange("t.Local().X", 0, size-1)
		g.declareRange("t.Group().X", 0, count-1)
		g.uses["group kernel"]++
	case rank == 1:
		h = header{"", "i int", "i", fmt.Sprint("trial.Each(", x*y*z), x * y * z}
		g.uses["kernel of rank 1"]++
	case rank == 2:
		h = header{"", "p gpu.XY", "p.Y*cols+p.X", fmt.Sprintf("trial.Each(gpu.XY{X: %d, Y: %d}", x, y), x * y}
		g.declareRange("p.X", 0, x-1)
		g.declareRange("p.Y", 0, y-1)
		g.uses["kernel of rank 2"]++
	default:
		h = header{"", "p gpu.XYZ", fmt.Sprintf("(p.Z*%d+p.Y)*%d+p.X", y, x), fmt.Sprintf("trial.Each(gpu.XYZ{X: %d, Y: %d, Z: %d}", x, y, z), x * y * z}
		g.declareRange("p.X", 0, x-1)
		g.declareRange("p.Z", 0, z-1)
		g.uses["kernel of rank 3"]++
	}
	g.declareRange("id", 0, h.units-1)
	return h
}

// inputs adds numbers whose values only the generator knows, other values, and buffers to read.
func (g *generator) inputs(s *signature, units int) {
	n, m := g.IntN(8), g.IntN(13)-4
	g.parameter(s, variable{name: "n", typ: intType, readOnly: true, bounds: &bounds{n, n}}, fmt.Sprint(n))
	g.parameter(s, variable{name: "m", typ: intType, readOnly: true, bounds: &bounds{m, m}}, fmt.Sprint(m))
	far := oneOf(g, 1<<31, 1<<32, -1<<31, -1<<32, 1<<62, 1<<16, 1<<63-4, 5, 1000) + g.IntN(7) - 3
	g.parameter(s, variable{name: "far", typ: intType, readOnly: true}, fmt.Sprint(far))
	for range g.IntN(3) {
		t := g.plainType()
		g.parameter(s, variable{name: g.name("a"), typ: t}, g.random(t, 1)+"[0]")
	}
	for range 1 + g.IntN(2) {
		t, n := g.plainType(), oneOf(g, 1+g.IntN(12), 30+g.IntN(200))
		if g.lean || g.chance(20) {
			t, n = g.scalarType(), units*oneOf(g, 1, 1, 1, 2, 4)+oneOf(g, 0, 0, 1, 9)
		}
		g.parameter(s, variable{name: g.name("in"), typ: sliceOf(t), length: n, readOnly: true}, g.random(t, n))
	}
}
