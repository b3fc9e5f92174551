package translate

import (
	"fmt"
	"go/types"
	"maps"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/frontend/source"
	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

// A table is a package variable that nothing modifies. Its initialiser is translated like a
// kernel and run in the interpreter, and all the memory that this fills becomes constant.
type table struct {
	object  *object
	problem string
}

func (t *translator) table(g *ssa.Global) *object {
	known := t.tables[g]
	if known == nil {
		known = &table{object: t.refused}
		t.tables[g] = known
		known.problem = t.evaluate(g, known)
	}
	if known.problem != "" {
		t.refuseOnce("package variable "+g.Name()+" "+known.problem, "pass its value to the kernel as an argument")
		return t.refused
	}
	return known.object
}

// evaluate fills in a table, or says what stands in the way.
func (t *translator) evaluate(g *ssa.Global, into *table) (problem string) {
	s := t.elemOf(g.Type())
	if s.size == 0 {
		into.object = t.permanentObject(permanentKey{space: ir.Constant}, func(obj *object) { obj.holdText("") })
		return ""
	}
	if !t.program.HasBodies(g.Pkg.Pkg) {
		return "belongs to package " + g.Pkg.Pkg.Path() + ", which cannot run on a device"
	}
	if err := t.program.Broken(g.Object()); err != nil {
		return fmt.Sprintf("does not compile (%s: %s)", t.placeName(err.Pos), err.Msg)
	}
	g.Pkg.Build()
	code, together := t.startOf(g.Pkg).initialiser(g)
	problem = t.initialise(g, code, into)
	var dynamic []types.Type
	for _, obj := range reachable(into.object) {
		if obj.dynamic != nil {
			dynamic = append(dynamic, obj.dynamic)
		}
	}
	for _, variable := range together {
		w, asked := t.writes[[2]*ssa.Global{g, variable}]
		if !asked {
			w = t.program.WriteTo(variable, dynamic)
			t.writes[[2]*ssa.Global{g, variable}] = w
		}
		if w != nil {
			return fmt.Sprintf("may change: it %s (%s)", w.How, t.placeName(w.Pos))
		}
	}
	return problem
}

// initialise runs the code that gives g its value.
func (t *translator) initialise(g *ssa.Global, code []ssa.Instruction, into *table) (problem string) {
	sub := &translator{world: t.world, request: Request{Name: "init", Rank: 1}, initialising: g, root: &context{}}
	init := g.Pkg.Func("init")
	sub.settle(init, func() {
		f := sub.enter(init, sub.root)
		f.pos, f.library = g.Pos(), t.program.FileAt(g.Pos()).Package.Library()
		f.folder = g.Pkg.Pkg.Path()
		into.object = sub.allocate(t.elemOf(g.Type()), g.Name())
		sub.shortCircuit(code)
		sub.leave()
	})
	if len(sub.refusals) > 0 {
		r := sub.refusals[0]
		return fmt.Sprintf("cannot be computed at compile time (%s: %s)", t.placeName(r.Pos), r.Message)
	}
	return sub.freeze(g.Name())
}

// A start is an index of a package's initialiser, so that each table costs only its own part of that.
type start struct {
	stores map[ssa.Value][]ssa.Instruction // by the root of their address
	order  map[ssa.Instruction]int
}

func (c *Compiler) startOf(pkg *ssa.Package) *start {
	if s := c.starts[pkg]; s != nil {
		return s
	}
	s := &start{map[ssa.Value][]ssa.Instruction{}, map[ssa.Instruction]int{}}
	for _, block := range inOrder(pkg.Func("init")) {
		for _, instr := range block.Instrs {
			s.order[instr] = len(s.order)
			if store, ok := instr.(*ssa.Store); ok {
				root := source.Root(store.Addr)
				s.stores[root] = append(s.stores[root], store)
			}
		}
	}
	c.starts[pkg] = s
	return s
}

// initialiser returns the instructions that give g its value, and the variables that get theirs from them.
func (s *start) initialiser(g *ssa.Global) (code []ssa.Instruction, together []*ssa.Global) {
	together = []*ssa.Global{g}
	taken, work := map[ssa.Instruction]bool{}, slices.Clone(s.stores[g])
	for len(work) > 0 {
		instr := work[len(work)-1]
		if work = work[:len(work)-1]; taken[instr] {
			continue
		}
		if store, ok := instr.(*ssa.Store); ok {
			if other, ok := source.Root(store.Addr).(*ssa.Global); ok && other != g {
				together = append(together, other)
				continue
			}
		}
		taken[instr] = true
		for _, operand := range instr.Operands(nil) {
			if made, ok := (*operand).(ssa.Instruction); ok {
				work = append(work, made)
			}
		}
		if v, ok := instr.(ssa.Value); ok {
			work = append(work, *v.Referrers()...)
		}
		if phi, ok := instr.(*ssa.Phi); ok {
			for _, block := range decidingBlocks(phi) {
				work = append(work, block.Instrs[len(block.Instrs)-1])
			}
		}
	}
	return slices.SortedFunc(maps.Keys(taken), func(a, b ssa.Instruction) int { return s.order[a] - s.order[b] }), together
}

// freeze runs an initialiser, and turns the objects that it made into constants.
func (t *translator) freeze(name string) (problem string) {
	contents := map[*ir.Memory][]byte{}
	for _, obj := range reachable(t.tables[t.initialising].object) {
		if obj.fn != nil && slices.ContainsFunc(obj.fn.FreeVars, func(v *ssa.FreeVar) bool { return !t.program.NeverWritten(v) }) {
			return fmt.Sprintf("may change: it holds a function that writes its own variables (%s)", t.placeName(obj.fn.Pos()))
		}
	}
	for _, obj := range t.made {
		if obj.permanent = true; obj.space == ir.Private {
			obj.name, obj.space, obj.frozen, obj.data = name, ir.Constant, true, make([]byte, obj.size)
			contents[t.live[obj].memory] = obj.data
		}
	}
	limitLoops(t.b)
	launch := interp.Launch{Extent: [3]int{1, 1, 1}}
	for _, p := range t.b.Kernel.Params {
		launch.Args = append(launch.Args, interp.Arg{Bytes: contents[p.Mem]})
	}
	if err := interp.Run(t.b.Kernel, launch); err != nil {
		return "has an initialiser that fails: " + err.Error()
	}
	return ""
}

// limitLoops makes a finished kernel fail where it would keep the compiler waiting.
func limitLoops(b *ir.Builder) {
	prepend := func(block *ir.Block, emit func()) {
		b.Block = &ir.Block{}
		emit()
		block.Values = append(b.Block.Values, block.Values...)
	}
	var count *ir.Memory
	values := slices.Collect(b.Kernel.Body.All())
	prepend(b.Kernel.Body, func() { count = b.Var(b.Int(ir.I32, 0)) })
	for _, v := range values {
		if v.Op != ir.OpLoop {
			continue
		}
		b.Pos = v.Pos
		prepend(v.Blocks[0], func() {
			n := b.Add(b.Get(count), b.Int(ir.I32, 1))
			b.Set(count, n)
			b.Check(b.Le(n, b.Int(ir.I32, maxIterations)), fmt.Sprintf("its loops run past the limit of %d iterations", maxIterations))
		})
	}
}

// reachable returns the objects that a table may lead to.
func reachable(table *object) []*object {
	seen := map[*object]bool{}
	var visit func(from *object)
	visit = func(from *object) {
		if seen[from] {
			return
		}
		seen[from] = true
		for _, held := range from.held {
			visit(held)
		}
		for _, c := range from.cells {
			for _, x := range c.to {
				visit(x.object)
			}
		}
	}
	visit(table)
	return slices.SortedFunc(maps.Keys(seen), func(a, b *object) int { return a.id - b.id })
}
