package translate

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"maps"
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/frontend/source"
	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ast/astutil"
	"golang.org/x/tools/go/ssa"
)

// A package variable's first value is computed by translating its initialiser, and the init functions that
// fill it, like a kernel, and running that in the interpreter. All the memory that this fills becomes constant.

// An evaluation computes a variable, together with the others that the same code writes.
type evaluation struct {
	members  []*ssa.Global
	objects  map[*ssa.Global]*object
	fillers  []*ssa.Function
	grown    bool          // it has gained a member since the translation began
	inputs   []*table      // the other variables that it read
	read     []*ssa.Global // the members that its code does more with than assign
	bytes    int64         // allocated in this round
	tooLarge bool
	ranged   bool // over a map, which each run of the program does in another order

	text  *object
	texts map[string]int64
}

// evaluate adds the tables of g and of the variables that are computed with it.
func (t *translator) evaluate(g *ssa.Global) {
	t.tables[g] = &table{global: g, problem: "depends on itself"}
	if problem := t.obstacle(g); problem != "" {
		// Launches can read a table that is too much code, unless the kernel must know the functions and types in it.
		v := variableOf(g)
		t.tables[g].problem, t.tables[g].tooLarge = problem, t.program.TooLarge(v) || t.program.Uncomputed(v) && t.leadsToCode(g.Type())
		return
	}
	// The functions that this reaches matter to the kernel only if it uses the values.
	functions, reached := t.functions, t.reached
	t.functions, t.reached = nil, map[ast.Node]bool{}
	e := &evaluation{}
	t.join(e, g)
	problem := t.run(e)
	var tables []*table
	for _, member := range e.members {
		t.tables[member] = &table{global: member, object: e.objects[member], problem: problem, tooLarge: e.tooLarge, inputs: e.inputs, functions: t.functions}
		tables = append(tables, t.tables[member])
	}
	t.functions, t.reached = functions, reached
	if problem != "" {
		return
	}
	// Where a launch cannot compare the result, it must be sure of all that went into it.
	for _, known := range tables {
		if t.canReach(known.global) && !t.comparable(known) {
			for _, other := range e.read {
				if other != known.global {
					known.inputs = append(slices.Clip(known.inputs), t.tables[other])
				}
			}
		}
	}
	t.judge(tables, e.ranged)
}

// beforeFillers returns what a variable's initialiser alone gives it, or nil if that cannot be computed.
func (t *translator) beforeFillers(g *ssa.Global) *object {
	if t.obstacle(g) != "" {
		return nil
	}
	functions, reached := t.functions, t.reached
	t.functions, t.reached = nil, map[ast.Node]bool{}
	e := &evaluation{members: []*ssa.Global{g}, grown: true}
	problem := t.run(e)
	t.functions, t.reached = functions, reached
	if problem != "" {
		return nil
	}
	return e.objects[g]
}

// obstacle says why a variable's code cannot even be translated, or returns "".
func (t *translator) obstacle(g *ssa.Global) string {
	if !t.program.HasBodies(g.Pkg.Pkg) {
		return "belongs to package " + g.Pkg.Pkg.Path() + ", which cannot run on a device"
	}
	if err := t.program.Broken(g.Object()); err != nil {
		return fmt.Sprintf("cannot be computed at compile time (%s: %s)", t.placeName(err.Pos), err.Msg)
	}
	if t.program.FilledByToolchain(g.Object()) {
		return "is filled by the Go toolchain"
	}
	return ""
}

func (t *translator) join(e *evaluation, g *ssa.Global) {
	e.members, e.grown = append(e.members, g), true
	for _, fn := range t.fillersOf(g) {
		if !slices.Contains(e.fillers, fn) {
			e.fillers = append(e.fillers, fn)
		}
	}
	// As Go does, run the init functions in the order of the source, and any sync.Once after them.
	slices.SortFunc(e.fillers, func(a, b *ssa.Function) int {
		return cmp.Or(boolInt(isOnce(a))-boolInt(isOnce(b)), cmp.Compare(a.Pos(), b.Pos()))
	})
}

func boolInt(b bool) int {
	if b {
		return 1
	}
	return 0
}

func isOnce(filler *ssa.Function) bool {
	decl, ok := filler.Syntax().(*ast.FuncDecl)
	return !ok || decl.Name.Name != "init"
}

func (c *Compiler) fillersOf(g *ssa.Global) []*ssa.Function {
	if known, ok := c.fillers[g]; ok {
		return known
	}
	g.Pkg.Build()
	c.fillers[g] = nil
	for _, pos := range c.program.Fillers(variableOf(g)) {
		path, _ := astutil.PathEnclosingInterval(c.program.FileAt(pos).Syntax, pos, pos+1)
		c.fillers[g] = append(c.fillers[g], ssa.EnclosingFunction(g.Pkg, path))
	}
	return c.fillers[g]
}

// member returns a variable's memory if it is, or must become, a part of the evaluation. Where the code
// meets a variable that an init function fills, only running that too shows which of the two comes first.
func (t *translator) member(g *ssa.Global) *object {
	e := t.initialising
	if slices.Contains(e.members, g) {
		if store, ok := t.frame.instr.(*ssa.Store); (!ok || store.Addr != g) && !slices.Contains(e.read, g) {
			e.read = append(e.read, g)
		}
		return cmp.Or(e.objects[g], t.refused)
	}
	if g.Pkg != e.members[0].Pkg {
		return nil
	}
	entangled := func(fn *ssa.Function) bool { return !isOnce(fn) || slices.Contains(e.fillers, fn) }
	if !slices.ContainsFunc(t.fillersOf(g), entangled) {
		return nil
	}
	if t.tables[g] != nil || t.obstacle(g) != "" {
		t.refuse("package variable "+g.Name()+" is filled by an init function", "")
	} else {
		t.join(e, g)
	}
	return t.refused
}

// run computes the members, or says what stands in the way.
func (t *translator) run(e *evaluation) (problem string) {
	var sub *translator
	for e.grown {
		code := t.initialisers(e)
		e.grown, e.inputs = false, nil
		sub = &translator{world: t.world, request: Request{Name: "init", Rank: 1}, initialising: e, root: &context{}}
		sub.settle(e.members[0].Pkg.Func("init"), func() { sub.initialise(code) })
	}
	if len(sub.refusals) > 0 {
		r := sub.refusals[0]
		return fmt.Sprintf("cannot be computed at compile time (%s: %s)", t.placeName(r.Pos), r.Message)
	}
	return sub.freeze()
}

// initialisers returns the part of the package's initialiser that the members need. Its other variables become members.
func (t *translator) initialisers(e *evaluation) []ssa.Instruction {
	start := t.startOf(e.members[0].Pkg)
	code := start.initialiser(e.members)
	for _, instr := range code {
		if store, ok := instr.(*ssa.Store); ok {
			if g, ok := source.Root(store.Addr).(*ssa.Global); ok && !slices.Contains(e.members, g) {
				t.join(e, g)
			}
		}
	}
	return code
}

func (t *translator) initialise(code []ssa.Instruction) {
	e := t.initialising
	first := e.members[0]
	f := t.enter(first.Pkg.Func("init"), t.root)
	f.pos, f.library, f.folder = first.Pos(), t.program.FileAt(first.Pos()).Package.Library(), first.Pkg.Pkg.Path()
	e.objects, e.bytes = map[*ssa.Global]*object{}, 0
	for _, g := range e.members {
		s := t.elemOf(g.Type())
		e.objects[g] = t.allocate(s, g.Name())
		if literal, info := t.program.Literal(variableOf(g)); literal != nil && e.objects[g] != t.refused {
			t.fillFromLiteral(e.objects[g], s, literal, info)
		}
	}
	t.shortCircuit(code)
	f.pos = first.Pos()
	for _, fn := range e.fillers {
		if len(fn.FreeVars) > 0 {
			t.refuse("the function that fills it has captured variables", "")
			break
		}
		t.inline(fn, nil, nil, nil)
	}
	t.leave()
}

// withinLimits accounts for more bytes of an object that then has the given size.
func (t *translator) withinLimits(size, more int64) bool {
	e := t.initialising
	e.bytes += min(more, maxEvaluationBytes+1)
	switch {
	case size > maxObjectBytes:
		t.refuse(fmt.Sprintf("a table takes more than the limit of %d MiB", maxObjectBytes>>20), "")
	case e.bytes > maxEvaluationBytes:
		t.refuse(fmt.Sprintf("its code allocates more than the limit of %d MiB", maxEvaluationBytes>>20), "")
	default:
		return true
	}
	e.tooLarge = true
	return false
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

// initialiser returns the instructions that give the variables their values, and all that uses the results of those.
func (s *start) initialiser(globals []*ssa.Global) []ssa.Instruction {
	taken := map[ssa.Instruction]bool{}
	var work []ssa.Instruction
	for _, g := range globals {
		work = append(work, s.stores[g]...)
	}
	for len(work) > 0 {
		instr := work[len(work)-1]
		work = work[:len(work)-1]
		if taken[instr] {
			continue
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
	return slices.SortedFunc(maps.Keys(taken), func(a, b ssa.Instruction) int { return s.order[a] - s.order[b] })
}

// freeze runs the translated code, and turns the objects that it made into constants.
func (t *translator) freeze() (problem string) {
	e := t.initialising
	contents := map[*ir.Memory][]byte{}
	for _, obj := range t.made {
		obj.permanent = true
		if obj.space != ir.Private || obj.arena != nil {
			continue
		}
		obj.name, obj.space, obj.frozen = e.members[0].Name(), ir.Constant, true
		if obj.data == nil {
			obj.data = make([]byte, obj.size)
		}
		contents[t.live[obj].memory] = obj.data
	}
	for g, obj := range e.objects {
		obj.name = g.Name()
	}
	freezeHeap := t.arenaContents(contents)
	limitLoops(t.b)
	launch := interp.Launch{Extent: [3]int{1, 1, 1}}
	for _, p := range t.b.Kernel.Params {
		launch.Args = append(launch.Args, interp.Arg{Bytes: contents[p.Mem]})
	}
	if err := interp.Run(t.b.Kernel, launch); err != nil {
		if fault, ok := errors.AsType[*abi.Fault](err); ok {
			return fmt.Sprintf("has an initialiser that fails (%s:%d: %s)", fault.File, fault.Line, fault.Message)
		}
		return "has an initialiser that fails: " + err.Error()
	}
	freezeHeap()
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
