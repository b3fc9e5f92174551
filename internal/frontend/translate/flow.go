package translate

import (
	"go/token"
	"iter"
	"slices"

	"github.com/gokiln/kiln/internal/frontend/structure"
	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

// A frame is one inlined call.
type frame struct {
	fn         *ssa.Function
	context    *context
	caller     *frame
	depth      int
	dynamic    bool   // called through a function or interface value
	library    bool   // places in it are shown as the user's calling line
	dependency bool   // faults have their places in it, but refusals have the user's calling line
	folder     string // the import path
	callPos    *ir.Pos
	loop       *loop // around the call

	instr    ssa.Instruction
	serial   int // of the last thing that instr made
	pos      token.Pos
	selfCopy *ssa.Store // would copy a value onto itself

	*body
	values    map[ssa.Value]value
	subjects  map[*search]*ir.Value
	phis      map[*ssa.Phi]*merge
	walk      *walk
	run       *run            // if the function is a member of a recursion
	call      *ssa.CallCommon // that led here, unless the translation itself did
	result    *merge
	defers    []*deferred
	deferrals *ir.Memory // how many calls its loops have deferred
	handler   *handler   // if the call catches panics
	unwinding bool       // its deferred calls are being run by a panic
}

// A body is a function's blocks in structured form, and their instructions in the order that they run in.
type body struct {
	graph    structure.Graph // the blocks, and after them the pivots
	pivots   map[int]pivot
	cases    map[*ssa.BinOp]caseTest
	tree     *structure.Tree
	schedule [][]ssa.Instruction
}

func (c *Compiler) bodyOf(fn *ssa.Function) *body {
	return lookup(&c.bodies, fn, func() *body {
		b := &body{graph: make(structure.Graph, len(fn.Blocks)), schedule: c.program.Schedule(fn)}
		for i, block := range fn.Blocks {
			for _, succ := range block.Succs {
				b.graph[i] = append(b.graph[i], succ.Index)
			}
			if _, returns := last(block).(*ssa.Return); returns {
				b.graph[i] = []int{structure.Exit}
			}
		}
		b.addSearches(fn)
		b.tree = structure.Build(b.graph)
		return b
	})
}

func last(block *ssa.BasicBlock) ssa.Instruction { return block.Instrs[len(block.Instrs)-1] }

// walkBody emits the current function's blocks.
func (t *translator) walkBody() {
	f := t.frame
	f.walk = &walk{tree: f.tree, context: f.context, reached: map[int]bool{}, edge: t.edge, condition: t.condition, code: func(node int) {
		if node < len(f.fn.Blocks) {
			t.block(f.fn.Blocks[node])
		}
	}}
	t.statements(f.walk, f.tree.Body)
}

// condition returns whether a node goes to its first successor.
func (t *translator) condition(node int) *ir.Value {
	if p, ok := t.frame.pivots[node]; ok {
		return t.below(p)
	}
	return t.scalar(last(t.frame.fn.Blocks[node]).(*ssa.If).Cond)
}

func (t *translator) block(block *ssa.BasicBlock) {
	for code := t.frame.schedule[block.Index]; len(code) > 0 && t.abandoned == nil; {
		code = t.emitSome(code)
	}
}

// emitSome emits the first instruction, or a run of them that is one loop, and returns the rest.
func (t *translator) emitSome(code []ssa.Instruction) []ssa.Instruction {
	if updates := constantUpdates(code); len(updates) >= minLoopedEntries {
		t.updateInLoop(updates)
		return code[len(updates):]
	}
	t.instruction(code[0])
	return code[1:]
}

// edge gives the phis of a node's successor their values, and returns that successor.
func (t *translator) edge(node, succ int) (next int) {
	f := t.frame
	next = f.graph[node][succ]
	if next == structure.Exit || node >= len(f.fn.Blocks) || next != f.fn.Blocks[node].Succs[succ].Index {
		return next // a return, or a step of a binary search, which leads to no phis
	}
	from, to := f.fn.Blocks[node], f.fn.Blocks[next]
	for phi, operand := range phiOperands(from, succ) {
		if t.frame.loopVariable(phi) {
			continue
		}
		m, v := t.phiMerge(phi), t.value(operand)
		if !m.shape.big() {
			v = value{words: slices.Clone(t.wordsOf(v, m.shape))}
		}
		if f.tree.Irreducible {
			t.carry(phi, v.words, f.loop)
		} else if to.Dominates(from) {
			t.carry(phi, v.words, f.walk.loops[to.Index].outer)
		}
		t.give(m, v)
	}
	return next
}

// phiOperands visits the phis of a block's successor, each with what that edge gives it.
func phiOperands(from *ssa.BasicBlock, succ int) iter.Seq2[*ssa.Phi, ssa.Value] {
	to := from.Succs[succ]
	index := slices.Index(to.Preds, from)
	if succ == 1 && from.Succs[0] == to {
		index += 1 + slices.Index(to.Preds[index+1:], from)
	}
	return func(yield func(*ssa.Phi, ssa.Value) bool) {
		for _, instr := range to.Instrs {
			if phi, ok := instr.(*ssa.Phi); !ok || !yield(phi, phi.Edges[index]) {
				return
			}
		}
	}
}

// carry readies the words of a phi to come round a loop that lies inside home.
func (t *translator) carry(phi *ssa.Phi, words []word, home *loop) {
	f := t.frame
	for i, w := range words {
		if w.tag != nil {
			holder := lookup(&f.context.objects, site{instr: phi, serial: i, name: "carried"}, func() *object { return &object{size: referenceSize} })
			t.lifeOf(holder).home = home
			words[i] = t.save(w, holder, t.int(0))
			t.keep(filter(words[i].to, func(x target) bool {
				return !f.tree.Irreducible || x.alias != nil || !f.declaresAbove(phi.Block(), x.object)
			}), home)
		}
	}
}

// declaresAbove reports whether obj is a variable from a block that strictly dominates this one.
// A phi here is then dead by the time that the variable is made anew.
func (f *frame) declaresAbove(block *ssa.BasicBlock, obj *object) bool {
	reused := func(user ssa.Instruction) bool { phi, ok := user.(*ssa.Phi); return ok && f.loopVariable(phi) }
	for block = block.Idom(); block != nil; block = block.Idom() {
		for _, instr := range block.Instrs {
			a, ok := instr.(*ssa.Alloc)
			if !ok || len(f.values[a].words) == 0 || slices.ContainsFunc(*a.Referrers(), reused) {
				continue
			}
			if to := f.values[a].words[0].to; len(to) == 1 && to[0].object == obj {
				return true
			}
		}
	}
	return false
}

func (t *translator) phiMerge(phi *ssa.Phi) *merge {
	f := t.frame
	return lookup(&f.phis, phi, func() *merge {
		m := t.newMerge(phi.Type())
		m.carried = f.tree.Irreducible || slices.ContainsFunc(phi.Block().Preds, phi.Block().Dominates)
		m.site = site{instr: phi}
		t.prepare(m)
		if f.tree.Irreducible && m.memory != nil {
			t.lifeOf(m.memory.to[0].object).home = f.loop
		}
		return m
	})
}

// loopVariable recognises how go/ssa gives each iteration of a for loop its own copy of a variable
// whose address is taken. One piece of memory serves for all, as long as no pointer outlives its turn.
func (f *frame) loopVariable(phi *ssa.Phi) bool {
	if len(phi.Edges) != 2 || f.context.unshared[phi] || f.run != nil {
		return false
	}
	first, ok1 := phi.Edges[0].(*ssa.Alloc)
	next, ok2 := phi.Edges[1].(*ssa.Alloc)
	return ok1 && ok2 && first != next && first.Pos() == phi.Pos() && next.Pos() == phi.Pos() && phi.Pos().IsValid() && onlyAccessed(first, phi)
}

// onlyAccessed reports whether an address goes nowhere but into loads, stores and the phi.
func onlyAccessed(address ssa.Value, phi *ssa.Phi) bool {
	return !slices.ContainsFunc(*address.Referrers(), func(user ssa.Instruction) bool {
		switch user := user.(type) {
		case *ssa.Store:
			return user.Val == address
		case *ssa.FieldAddr, *ssa.IndexAddr:
			return !onlyAccessed(user.(ssa.Value), nil)
		case *ssa.UnOp:
			return false
		}
		return user != phi
	})
}

func (t *translator) phi(phi *ssa.Phi) value {
	if !t.frame.loopVariable(phi) {
		return t.take(t.phiMerge(phi))
	}
	variable := t.value(phi.Edges[0])
	for _, obj := range t.objectsOf(variable.words[0]) {
		l := t.lifeOf(obj)
		l.born, l.iterations, l.context = t.loop, phi, t.frame.context
	}
	return variable
}

// alloc makes a variable, unless other memory can serve as it.
func (t *translator) alloc(a *ssa.Alloc) value {
	s := t.elemOf(a.Type())
	if s.size == 0 && a.Comment == "new" && a.Parent().Synthetic == "package initializer" {
		return single(t.emptyVariable())
	}
	for _, user := range *a.Referrers() {
		switch user := user.(type) {
		case *ssa.Phi:
			if t.frame.loopVariable(user) && user.Edges[1] == a {
				t.endIteration(a, t.word(user))
				return t.value(user)
			}
		case *ssa.Store:
			// An array argument that is only read needs no copy.
			if user.Addr == a && spillsParameter(user) {
				if at := t.value(user.Val).at; at != nil && len(t.objectsOf(*at)) > 0 && t.program.OnlyRead(user.Val.(*ssa.Parameter)) {
					t.frame.selfCopy = user
					return single(*at)
				}
			}
		}
	}
	return single(t.local(a, t.newVariable(s.typ, a.Comment)))
}

// endIteration checks that a for loop's post statement, which starts with the next iteration's
// variable and the load that copies it, has no way to the variable of the iteration that ends.
func (t *translator) endIteration(next *ssa.Alloc, variable word) {
	start := next.Block()
	for _, block := range start.Parent().Blocks {
		if !start.Dominates(block) {
			continue
		}
		instrs := block.Instrs
		if block == start {
			instrs = instrs[min(slices.Index(instrs, ssa.Instruction(next))+2, len(instrs)):]
		}
		for _, instr := range instrs {
			for _, operand := range instr.Operands(nil) {
				for _, w := range t.frame.values[*operand].words {
					if slices.ContainsFunc(w.to, func(x target) bool { return t.leadsTo(x.object, variable) }) {
						t.keep(variable.to, nil)
					}
				}
			}
		}
	}
}

// leadsTo reports whether obj is the variable, or a closure or interface value that holds a way to it.
func (t *translator) leadsTo(obj *object, variable word) bool {
	return variable.mayName(obj) || t.live[obj] != nil && slices.ContainsFunc(t.live[obj].contents, func(v value) bool {
		return slices.ContainsFunc(v.words, func(w word) bool {
			return slices.ContainsFunc(w.to, func(x target) bool { return t.leadsTo(x.object, variable) })
		})
	})
}

// spillsParameter reports whether the store is the one that gives a parameter an address.
func spillsParameter(store *ssa.Store) bool {
	a, ok := store.Addr.(*ssa.Alloc)
	p, isParameter := store.Val.(*ssa.Parameter)
	return ok && isParameter && a.Pos() == p.Pos() && a.Comment == p.Name() && store.Block().Index == 0
}
