package lower

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/uniform"
	"github.com/gokiln/kiln/ir"
)

// A thread whose check fails cannot return while others will wait for it at a barrier or a
// subgroup operation. It sets a variable, and from then on runs only the kernel's skeleton: those
// operations, the conditionals and loops that lead to them or past them, and the steady values,
// which are computed without touching memory. Everything else is guarded by the variable.
//
// At the next barrier the group agrees that a thread has failed, and returns together, so no thread
// ever reads what a failed one should have written. Before a subgroup operation the lanes vote, and
// all count as failed if one has. A condition in the skeleton that is not steady could send a failed
// thread the wrong way, so the threads agree or vote before it too.

// health is what is known at a point in the skeleton.
type health struct {
	doubt bool // a thread may have failed since the group last agreed
	split bool // and since its subgroup last voted
	bare  bool // the shared flags may not have been cleared yet
}

func (h health) or(other health) health {
	return health{h.doubt || other.doubt, h.split || other.split, h.bare || other.bare}
}

// A skeletonLoop is a loop of the skeleton.
type skeletonLoop struct {
	level uniform.Level // how many threads must stay together in it
	exit  health        // over its breaks
}

type skeleton struct {
	checker
	health
	info     *uniform.Info
	votes    bool // the kernel has subgroup operations
	levels   map[*ir.Value]uniform.Level
	unsteady *edit.Spread
	uses     edit.Table[int32]
	exported edit.Replacements
	// A group agrees through flags[turn], and takes the two flags in turn: a thread that is early
	// for the next barrier must not change the flag that a late one has yet to read.
	flags, turn *ir.Memory
}

// lowerFaults replaces checks by branches that write the fault record.
func (l *lowering) lowerFaults(k *ir.Kernel) {
	c := checker{lowering: l, contents: new(edit.Contents)}
	all := c.contents.Of(k.Body.Values...)
	if !all.Has(edit.Checks) {
		return
	}
	if !all.Has(edit.Convergent) || l.tiled && failsTogether(k) {
		c.emit(&ir.Builder{Kernel: k, Block: k.Body}, edit.Take(k.Body), nil)
		return
	}
	l.flagged = true
	s := &skeleton{checker: c, health: health{bare: true}, info: uniform.AnalyzeVariants(k, l.optimizer.Fallbacks), votes: all.Has(edit.SubgroupOps),
		levels: map[*ir.Value]uniform.Level{}, unsteady: edit.NewSpread(k), uses: edit.Uses(k)}
	edit.Flows(k, s.unsteady.Edge)
	s.survey(k.Body, uniform.Thread)
	start := &ir.Builder{Kernel: k, Block: &ir.Block{}}
	s.failed, s.turn = start.Var(start.Bool(false)), start.Var(start.Int(ir.U32, 0))
	s.block(k.Body, nil)
	k.Body.Values = append(start.Block.Values, k.Body.Values...)
}

// failsTogether reports whether a check that fails in one thread of a group fails in all, as those of a
// tile's matrix do. Nobody then waits for a thread that returns, so the checks need no barriers.
func failsTogether(k *ir.Kernel) bool {
	info := uniform.Analyze(k)
	for v := range k.Body.All() {
		if v.Op == ir.OpCheck && min(info.Reach(v), info.Value(v.Args[0])) < uniform.Group {
			return false
		}
	}
	return true
}

func (s *skeleton) holds(v *ir.Value) bool {
	return v.Op.Terminates() || s.contents.Of(v).Has(edit.Convergent|edit.Escapes)
}

// survey finds the values that are not steady, and how many threads must take each branch together.
func (s *skeleton) survey(block *ir.Block, loop uniform.Level) {
	for _, v := range block.Values {
		switch {
		case v.Op.Pure():
			for _, arg := range v.Args {
				s.unsteady.Edge(arg, v)
			}
		case len(v.Blocks) == 0:
			s.unsteady.Mark(v)
		default:
			if s.holds(v) {
				level, inner := s.level(v, loop), loop
				s.levels[v] = level
				if v.Op == ir.OpLoop {
					inner = level
				}
				for _, block := range v.Blocks {
					s.survey(block, inner)
				}
			}
			for _, result := range v.Results {
				if s.levels[v] != uniform.Group {
					s.unsteady.Mark(result)
				}
			}
		}
	}
}

func (s *skeleton) level(v *ir.Value, loop uniform.Level) uniform.Level {
	inside := s.contents.Of(v)
	wanted, possible := uniform.Thread, s.info.Rounds(v)
	if v.Op == ir.OpIf {
		possible = min(s.info.Reach(v), s.info.Value(v.Args[0]))
	}
	if inside.Has(edit.Returns) {
		wanted = uniform.Group
	} else if inside.Has(edit.Breaks | edit.Continues) {
		wanted = loop
	}
	// Where threads part anyway, nothing that needs them together can depend on the way they take.
	switch level := min(wanted, possible); {
	case inside.Has(edit.GroupOps):
		return uniform.Group
	case inside.Has(edit.SubgroupOps):
		return max(level, uniform.Subgroup)
	case level == uniform.Subgroup && !s.votes:
		return uniform.Thread
	default:
		return level
	}
}

func (s *skeleton) block(block *ir.Block, loop *skeletonLoop) {
	b := &ir.Builder{Kernel: s.Kernel, Block: block}
	returns := block.Terminator().Op == ir.OpReturn
	values := edit.Take(block)
	tail := len(values)
	for returns && tail > 0 && !s.contents.Of(values[tail-1]).Has(edit.Convergent|edit.Breaks|edit.Continues) {
		tail--
	}
	var run []*ir.Value
	for _, v := range values[:tail] {
		switch {
		case s.holds(v):
			s.guard(b, run)
			run = nil
			s.exported.Args(v)
			b.Pos = v.Pos
			s.step(b, v, loop)
		case v.Op.Pure() && !s.unsteady.Marked(v):
			edit.Append(b, v)
		case v.Op.Pure() && len(run) == 0: // what a guard exports is hidden from the back end's idioms
			s.exported.Args(v)
			edit.Append(b, v)
		default:
			run = append(run, v)
		}
	}
	if tail == len(values) {
		return
	}
	// Nobody waits for a thread that has come this far.
	if s.doubt {
		b.If(b.Get(s.failed), b.Return, nil)
	}
	s.exported.Block(&ir.Block{Values: values[tail:]})
	failed := s.failed
	s.failed = nil
	s.emit(b, values[tail:], nil)
	s.failed = failed
}

// guard emits instructions that a failed thread skips.
func (s *skeleton) guard(b *ir.Builder, run []*ir.Value) {
	code := &ir.Block{Values: run}
	s.exported.Block(code)
	inside := s.contents.Of(run...)
	if !inside.Has(edit.Checks) && (!s.doubt || inside.Effects == 0) {
		edit.Append(b, run...)
		return
	}
	for v := range code.All() {
		for _, arg := range v.Args {
			s.uses.Set(arg, s.uses.Get(arg)-1)
		}
	}
	var exports []*ir.Value
	var variables []*ir.Memory
	for _, v := range run {
		for _, defined := range append([]*ir.Value{v}, v.Results...) {
			if s.uses.Get(defined) > 0 {
				exports, variables = append(exports, defined), append(variables, b.Var(b.Kernel.Const(defined.Type, 0)))
			}
		}
	}
	b.If(b.Get(s.failed), nil, func() {
		b.Loop(func() {
			s.emit(b, run, &ir.Value{Op: ir.OpLoop})
			for i, v := range exports {
				b.Set(variables[i], v)
			}
			b.Break()
		})
	})
	for i, v := range exports {
		loaded := b.Get(variables[i])
		s.unsteady.Mark(loaded)
		s.exported.Set(v, loaded)
	}
	if inside.Has(edit.Checks) {
		s.doubt, s.split = true, true
	}
}

func (s *skeleton) step(b *ir.Builder, v *ir.Value, loop *skeletonLoop) {
	switch {
	case v.Op == ir.OpBarrier && s.doubt:
		s.agree(b)
		return
	case v.Op.SubgroupWide():
		s.vote(b)
	case v.Op == ir.OpBreak:
		loop.exit = loop.exit.or(s.health)
	case v.Op == ir.OpIf:
		s.conditional(b, v, loop)
	case v.Op == ir.OpLoop:
		s.loop(b, v)
	}
	edit.Append(b, v)
}

func (s *skeleton) conditional(b *ir.Builder, v *ir.Value, loop *skeletonLoop) {
	if s.doubt && s.unsteady.Marked(v.Args[0]) {
		switch s.levels[v] {
		case uniform.Group:
			s.agree(b)
		case uniform.Subgroup:
			s.vote(b)
			v.Args[0] = b.And(v.Args[0], b.Not(b.Get(s.failed)))
		}
	}
	before, after := s.health, health{}
	for _, arm := range v.Blocks {
		s.health = before
		s.block(arm, loop)
		if edit.Yields(arm) {
			after = after.or(s.health)
		}
	}
	s.health = after
}

func (s *skeleton) loop(b *ir.Builder, v *ir.Value) {
	r := &skeletonLoop{level: s.levels[v]}
	body := v.Blocks[0]
	checks := s.contents.Of(v).Has(edit.Checks)
	head := &ir.Builder{Kernel: b.Kernel, Block: &ir.Block{}, Pos: v.Pos}
	if r.level == uniform.Group {
		if s.doubt {
			s.agree(b)
		}
		if checks {
			s.clearFlags(b)
			everyIteration, last := s.barriers(body)
			s.doubt, s.split = !last, !last
			if !everyIteration {
				s.agree(head)
			}
		}
	} else if s.doubt || checks {
		if r.level == uniform.Subgroup {
			s.vote(b)
			s.split = checks
			s.vote(head)
		} else {
			s.split = s.split || checks
		}
		s.doubt = true
		head.If(head.Get(s.failed), func() { abandon(head, v) }, nil)
		r.exit = s.health
	}
	s.block(body, r)
	body.Values = append(head.Block.Values, body.Values...)
	s.health = r.exit
}

// barriers reports whether every full iteration of a loop passes a barrier, and whether it passes one after its last check.
func (s *skeleton) barriers(body *ir.Block) (everyIteration, last bool) {
	firstContinue := slices.IndexFunc(body.Values, func(v *ir.Value) bool { return s.contents.Of(v).Has(edit.Continues) })
	for i, v := range body.Values {
		if v.Op == ir.OpBarrier && i < firstContinue {
			everyIteration, last = true, true
		} else if s.contents.Of(v).Has(edit.Checks) {
			last = false
		}
	}
	return everyIteration, last
}

func (s *skeleton) clearFlags(b *ir.Builder) {
	if !s.bare {
		return
	}
	if s.flags == nil {
		s.flags = b.Shared("", ir.U32, 2)
	}
	zero := b.Int(ir.U32, 0)
	b.If(b.Eq(threadNumber(b), zero), func() {
		b.Store(s.flags, zero, zero)
		b.Store(s.flags, b.Int(ir.U32, 1), zero)
	}, nil)
	b.Barrier()
	s.bare = false
}

// agree emits a barrier after which the whole group returns if any thread has failed.
func (s *skeleton) agree(b *ir.Builder) {
	s.clearFlags(b)
	turn, one := b.Get(s.turn), b.Int(ir.U32, 1)
	b.If(b.Get(s.failed), func() { b.Store(s.flags, turn, one) }, nil)
	b.Barrier()
	b.If(b.Eq(b.Load(s.flags, turn), one), b.Return, nil)
	b.Set(s.turn, b.Op(ir.OpXor, turn, one))
	b.Set(s.failed, b.Bool(false))
	s.doubt, s.split = false, false
}

func (s *skeleton) vote(b *ir.Builder) {
	if s.split {
		b.Set(s.failed, b.Op(ir.OpSubgroupAny, b.Get(s.failed)))
		s.split = false
	}
}
