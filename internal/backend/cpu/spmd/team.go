package spmd

import (
	"slices"

	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A team is all the gangs of a group in one copy of the code. The kernel is cut at its barriers,
// and each piece is emitted for one gang after another, so a barrier costs nothing. Each gang knows
// its threads' numbers, and a test such as "me < 64" is decided here. Loops and conditionals that
// hold barriers are emitted once for all.
//
// The code grows with the group, so large kernels run as coroutines instead.
type team struct {
	*compiler
	gangs []*gang
	whole analysis  // in which uniform means the same in all threads of the group
	guard *ir.Value // the conditional whose fallback is left to coroutines, if any

	done, bail *mir.Label
	loop       *teamLoop
}

type teamLoop struct {
	*mir.Loop
	exit             *mir.Label
	carried, results [][]variable // by gang
}

// maxTeam is the most instructions times vectors in a team's code.
const maxTeam = 1 << 13

// newTeam returns the team of gangs like g, or nil if the kernel does not suit one.
func (c *compiler) newTeam(g *gang) *team {
	body := c.kernel.Body
	if c.program.Gangs == 1 || g.lanes*c.program.Gangs != edit.Threads(c.kernel) || g.lanes == 1 || c.privateBytes() > 0 ||
		!c.contents.Of(body.Values...).Has(edit.GroupOps) {
		return nil
	}
	t := &team{compiler: c, whole: analysis{compiler: c, wholeGroup: true}}
	t.whole.analyze()
	size := c.contents.Of(body.Values...).Size
	if t.guard = t.findGuard(); t.guard != nil {
		size -= c.contents.Of(t.guard.Blocks[1].Values...).Size
	}
	if size*c.program.Gangs*g.vectors > maxTeam || !t.suits(body, true) {
		return nil
	}
	for i := range c.program.Gangs {
		member := g.another()
		member.firstThread = i * g.lanes
		member.thread = g.int(ir.U32, int64(member.firstThread))
		t.gangs = append(t.gangs, member)
	}
	return t
}

// findGuard returns the conditional with a fallback that comes before any effect.
func (t *team) findGuard() *ir.Value {
	for _, v := range t.kernel.Body.Values {
		if v.Op == ir.OpIf && t.fallbacks[v.Blocks[1]] && t.leads(v) {
			return v
		}
		if t.contents.Of(v).Has(lasting) {
			break
		}
	}
	return nil
}

// leads reports whether the gangs must come to v together.
func (t *team) leads(v *ir.Value) bool {
	return v.Op.Terminates() || t.contents.Of(v).Has(edit.GroupOps|edit.Escapes)
}

// split returns the part of a block in which the gangs keep in step, and the rest. Last says that
// the kernel ends with the block: after its last barrier each gang can then go its own way.
func (t *team) split(block *ir.Block, last bool) (together, apart []*ir.Value) {
	n := len(block.Values)
	for last && n > 0 && !t.contents.Of(block.Values[n-1]).Has(edit.GroupOps) {
		n--
	}
	return block.Values[:n], block.Values[n:]
}

// endsWith reports whether nothing but the end of a block follows v.
func endsWith(block *ir.Block, v *ir.Value) bool {
	body := edit.Body(block)
	return v.Op == ir.OpIf && body[len(body)-1] == v
}

// suits reports whether all threads go the same way wherever the gangs keep in step.
func (t *team) suits(block *ir.Block, last bool) bool {
	together, _ := t.split(block, last)
	for _, v := range together {
		if !t.leads(v) {
			continue
		}
		if v.Op == ir.OpIf && !t.whole.branches[v.ID] || v.Op == ir.OpLoop && t.whole.diverges[v.ID] != 0 {
			return false
		}
		for i, inner := range v.Blocks {
			if (v != t.guard || i == 0) && !t.suits(inner, last && endsWith(block, v)) {
				return false
			}
		}
	}
	return true
}

// run emits the work of one group. If the guard fails, it goes to bail before it has had any effect.
func (t *team) run(unit [3]value, zeroed []*ir.Memory, bail *mir.Label) {
	for _, g := range t.gangs {
		g.unit = unit
	}
	t.gangs[0].zeroShared(zeroed)
	t.done, t.bail = t.f.NewLabel(), bail
	t.block(t.kernel.Body, true, nil)
	t.f.Bind(t.done)
}

func (t *team) block(block *ir.Block, last bool, yield func(args []*ir.Value)) {
	together, apart := t.split(block, last)
	for len(together) > 0 {
		n := slices.IndexFunc(together, t.leads)
		if t.inTurn(together[:n]); !t.f.Reachable() {
			return
		}
		switch v := together[n]; v.Op {
		case ir.OpIf:
			t.conditional(v, last && endsWith(block, v))
		case ir.OpLoop:
			t.emitLoop(v)
		case ir.OpUniform:
			x := t.gangs[0].firstLane(t.gangs[0].get(v.Args[0]))
			for _, g := range t.gangs {
				g.values[v.ID] = x
			}
		case ir.OpYield:
			yield(v.Args)
		case ir.OpBreak:
			t.set(t.loop.results, v.Args)
			t.f.Jump(t.loop.exit)
		case ir.OpContinue:
			t.set(t.loop.carried, v.Args)
			t.f.Continue(t.loop.Loop)
		case ir.OpReturn:
			t.f.Jump(t.done)
		}
		together = together[n+1:]
	}
	t.inTurn(apart)
	t.f.Jump(t.done)
}

// inTurn emits code that has no barrier for each gang.
func (t *team) inTurn(values []*ir.Value) {
	for _, g := range t.gangs {
		if len(values) > 0 && t.f.Reachable() {
			g.runPiece(&ir.Block{Values: values}, value{})
		}
	}
}

// declare gives each gang variables for values, and returns the distinct ones too. What is the same in the whole group has one for all.
func (t *team) declare(values []*ir.Value) (byGang [][]variable, distinct []variable) {
	byGang = make([][]variable, len(t.gangs))
	for _, v := range values {
		for i, g := range t.gangs {
			if i == 0 || !t.whole.shape(v).uniform() {
				distinct = append(distinct, g.declare(v.Type, g.shape(v)))
			}
			byGang[i] = append(byGang[i], distinct[len(distinct)-1])
		}
	}
	return byGang, distinct
}

func (t *team) set(vars [][]variable, args []*ir.Value) {
	for i, g := range t.gangs {
		g.setAll(vars[i], args, g.set)
	}
}

func (t *team) read(values []*ir.Value, vars [][]variable) {
	for i, g := range t.gangs {
		g.readAll(values, vars[i])
	}
}

func (t *team) conditional(v *ir.Value, last bool) {
	first := t.gangs[0]
	defer first.forget(len(t.f.Vars))
	results, _ := t.declare(v.Results)
	starts, end := [2]*mir.Label{t.f.NewLabel(), either(v == t.guard, t.bail, t.f.NewLabel())}, t.f.NewLabel()
	first.follower(nil).decide(v.Args[0], starts[0], starts[1], 0)
	for _, i := range armOrder(v) {
		if starts[i] != t.bail && t.f.Bind(starts[i]) {
			t.block(v.Blocks[i], last, func(args []*ir.Value) {
				t.set(results, args)
				t.f.Jump(end)
			})
		}
	}
	t.f.Bind(end)
	t.read(v.Results, results)
}

func (t *team) emitLoop(v *ir.Value) {
	first, body, outer := t.gangs[0], v.Blocks[0], t.loop
	defer first.forget(len(t.f.Vars))
	l := new(teamLoop)
	l.results, _ = t.declare(v.Results)
	l.exit = t.f.NewLabel()
	carried, changing := t.declare(body.Params)
	t.set(carried, v.Args)
	l.carried, l.Loop = carried, t.f.BeginLoop(true, first.classes(changing...)...)
	t.read(body.Params, carried)
	t.loop = l
	t.block(body, false, nil)
	t.loop = outer
	t.f.EndLoop(l.Loop)
	t.f.Bind(l.exit)
	t.read(v.Results, l.results)
}
