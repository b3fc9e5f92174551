package spmd

import (
	"slices"

	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// Where lanes agree, a conditional or a loop is the same in machine code. Where they may not, the
// arms run one after the other under masks, and a loop runs until no lane is left in it.
// Lanes that break, continue or return leave their values in variables and drop out of the mask.
// When the mask is empty the code goes to rejoin, the next place where other lanes may be waiting.

// A loop is the innermost one around the code.
type loop struct {
	*mir.Loop
	diverges         edit.Effects
	prefetches       bool
	exit             *mir.Label
	carried, results []variable
	preset           []*ir.Value // the constants that results start as, or nil
	next             variable    // the lanes that will make the next round, if they may differ
	left             variable    // the lanes that have left by a break, if some may return instead
}

// block emits code. Yield is called for a yield that ends it.
func (g *gang) block(block *ir.Block, yield func(args []*ir.Value)) {
	if g.fallbacks[block] {
		g.fallback++
		defer func() { g.fallback-- }()
	}
	for _, v := range block.Values {
		if !g.f.Reachable() {
			return
		}
		switch v.Op {
		case ir.OpIf:
			g.conditional(v)
		case ir.OpLoop:
			g.emitLoop(v)
		case ir.OpYield:
			yield(v.Args)
		case ir.OpBreak:
			g.emitBreak(v)
		case ir.OpContinue:
			g.emitContinue(v)
		case ir.OpReturn:
			g.f.Jump(g.rejoin)
		default:
			g.emit(v)
		}
	}
}

func (g *gang) setAll(vars []variable, args []*ir.Value, set func(variable, value)) {
	// Computing a value may take variables of its own, so all are computed first.
	for i, x := range g.getAll(args) {
		set(vars[i], x)
	}
}

//go:noinline
func (g *gang) readAll(values []*ir.Value, vars []variable) {
	for i, v := range values {
		g.values[v.ID] = g.read(vars[i])
	}
}

// activeLanes returns the mask as a value, even if all lanes are active.
//
//go:noinline
func (g *gang) activeLanes() value { return either(g.masked(), g.mask, g.int(ir.Bool, 1)) }

//go:noinline
func (g *gang) noLanes() variable { return g.variableFor(g.int(ir.Bool, 0), varyingShape) }

//go:noinline
func (g *gang) addActive(v variable) { g.set(v, g.op(ir.OpOr, g.read(v), g.activeLanes())) }

func (g *gang) conditional(v *ir.Value) {
	switch {
	case g.isPatch(v):
		g.patch(v)
	case g.branches[v.ID]:
		g.branchingIf(v)
	case g.mostlyAgrees(v):
		g.likelyIf(v)
	default:
		g.maskedIf(v)
	}
}

// isPatch reports whether v is a conditional that only mends some values, in lanes that seldom exist.
//
//go:noinline
func (c *compiler) isPatch(v *ir.Value) bool {
	if v.Op != ir.OpIf {
		return false
	}
	usual := v.Blocks[1-c.rareArm(v)]
	return c.rare[v.Blocks[c.rareArm(v)]] && len(usual.Values) == 1 && edit.Yields(usual) && c.readsOnlyTables(v)
}

//go:noinline
func (c *compiler) rareArm(v *ir.Value) int { return either(c.rare[v.Blocks[0]], 0, 1) }

func (c *compiler) readsOnlyTables(v *ir.Value) bool {
	for _, arm := range v.Blocks {
		for inner := range arm.All() {
			if inner.Op == ir.OpLoad && inner.Mem.Space != ir.Constant {
				return false
			}
		}
	}
	return c.contents.Of(v).Effects&^edit.Loads == 0
}

// patch emits the rare arm as cold code, so that it takes no registers from the rest.
func (g *gang) patch(v *ir.Value) {
	defer g.forget(len(g.f.Vars))
	arm, entry := g.rareArm(v), g.mask
	results := g.declareAll(v.Results)
	g.setAll(results, v.Blocks[1-arm].Terminator().Args, g.set)
	needed := g.get(v.Args[0])
	if arm == 1 {
		needed = g.op(ir.OpNot, needed)
	}
	cold, end := g.f.NewColdLabel(), g.f.NewLabel()
	if needed.uniform {
		g.branch(g.cond(ir.OpNe, needed, g.int(ir.Bool, 0)), cold)
	} else {
		g.mask = g.active(needed)
		g.branch(g.none(g.mask).Not(), cold)
	}
	g.f.Jump(end)
	if g.f.Bind(cold) {
		g.block(v.Blocks[arm], func(args []*ir.Value) { g.setAll(results, args, g.setActive) })
	}
	g.f.Bind(end)
	g.mask = entry
	g.readAll(v.Results, results)
}

// maxRepeated is the most instructions in a conditional or a loop that is emitted both with masks and without.
const maxRepeated = 600

// mayRepeat reports whether code is worth a copy without masks.
func (g *gang) mayRepeat(v *ir.Value) bool {
	inside := g.contents.Of(v)
	return !g.masked() && g.fallback == 0 && !g.f.Cold() && inside.Has(edit.Loads|edit.Stores|edit.Loops) && inside.Size <= maxRepeated
}

// mostlyAgrees reports whether a conditional is a guard or a test such as i < n, at which most gangs go one way.
func (g *gang) mostlyAgrees(v *ir.Value) bool {
	cond := g.shape(v.Args[0])
	return (cond.kind == likely && !cond.tested || g.fallbacks[v.Blocks[1]]) &&
		g.mayRepeat(v) && !g.contents.Of(v).Has(edit.Escapes) && !g.decided(v.Args[0], maxDecisions)
}

// decided reports whether each lane of a condition is known already.
func (g *gang) decided(cond *ir.Value, depth int) bool {
	if g.shape(cond).kind == linear {
		return g.known(g.get(cond))
	}
	return depth > 0 && g.shape(cond).kind == likely && cond.Type == ir.Bool &&
		!slices.ContainsFunc(cond.Args, func(arg *ir.Value) bool { return !g.decided(arg, depth-1) })
}

// likelyIf runs an arm without masks where all lanes agree.
func (g *gang) likelyIf(v *ir.Value) {
	defer g.forget(len(g.f.Vars))
	results := g.declareAll(v.Results)
	mixed, end := g.f.NewColdLabel(), g.f.NewLabel()
	starts := [2]*mir.Label{g.f.NewLabel(), either(g.fallbacks[v.Blocks[1]], mixed, g.f.NewLabel())}
	if cond := g.shape(v.Args[0]); cond.kind == likely && !cond.tested {
		g.follower(mixed).decide(v.Args[0], starts[0], starts[1], 0)
	} else {
		g.unlessAll(g.get(v.Args[0]), mixed)
	}
	for i, arm := range v.Blocks {
		if starts[i] != mixed && g.f.Bind(starts[i]) {
			g.block(arm, func(args []*ir.Value) {
				g.setAll(results, args, g.set)
				g.f.Jump(end)
			})
		}
	}
	if g.f.Bind(mixed) {
		g.maskedIf(v)
		g.setAll(results, v.Results, g.set)
	}
	g.f.Bind(end)
	g.readAll(v.Results, results)
}

func (g *gang) branchingIf(v *ir.Value) {
	defer g.forget(len(g.f.Vars))
	results, entry := g.declareAll(v.Results), g.mask
	narrows := g.diverges[v.ID] != 0
	var mask variable
	if narrows {
		mask = g.declare(ir.Bool, varyingShape)
	}
	end := g.f.NewLabel()
	var starts [2]*mir.Label
	for i, arm := range v.Blocks {
		starts[i] = either(g.bails(v, arm), g.bail, g.f.NewLabel())
	}
	if cond := v.Args[0]; g.shape(cond).uniform() || !slices.Contains(starts[:], g.bail) {
		g.follower(g.bail).decide(cond, starts[0], starts[1], 0)
	} else if starts[0] == g.bail {
		g.unlessAll(g.op(ir.OpNot, g.get(cond)), g.bail)
		g.f.Jump(starts[1])
	} else {
		g.unlessAll(g.get(cond), g.bail)
		g.f.Jump(starts[0])
	}
	for _, i := range armOrder(v) {
		if starts[i] == g.bail || !g.f.Bind(starts[i]) {
			continue
		}
		g.mask = entry
		g.block(v.Blocks[i], func(args []*ir.Value) {
			g.setAll(results, args, g.set)
			if narrows {
				g.set(mask, g.activeLanes())
			}
			g.f.Jump(end)
		})
	}
	g.f.Bind(end)
	g.readAll(v.Results, results)
	if g.mask = entry; narrows {
		g.mask = g.vector(ir.Bool, g.read(mask))
	}
}

// armOrder puts an arm first that does nothing but end.
func armOrder(v *ir.Value) [2]int {
	if len(v.Blocks[1].Values) == 1 {
		return [2]int{1, 0}
	}
	return [2]int{0, 1}
}

// cheapArm is the most instructions that it is quicker to run than to test whether any lane needs them.
const cheapArm = 8

func (g *gang) maskedIf(v *ir.Value) {
	defer g.forget(len(g.f.Vars))
	cond := g.get(v.Args[0])
	masks := [2]value{g.active(cond), g.active(g.op(ir.OpNot, cond))}
	results, entry, rejoin := g.declareAll(v.Results), g.mask, g.rejoin
	var stay []value
	for _, i := range armOrder(v) {
		arm := v.Blocks[i]
		none, all := g.sureOfAll(masks[i])
		if none || !g.f.Reachable() {
			continue
		}
		inside := g.contents.Of(edit.Body(arm)...)
		escapes := inside.Has(edit.Escapes) && edit.Yields(arm)
		var out variable
		if escapes {
			out = g.noLanes()
		}
		g.mask, g.rejoin = either(all, value{}, masks[i]), g.f.NewLabel()
		if inside.Effects != 0 || inside.Size > cheapArm {
			g.branch(g.none(masks[i]), g.rejoin)
		}
		g.block(arm, func(args []*ir.Value) {
			g.setAll(results, args, g.setActive)
			if escapes {
				g.set(out, g.activeLanes())
			}
		})
		g.f.Bind(g.rejoin)
		if escapes {
			stay = append(stay, g.read(out))
		} else if edit.Yields(arm) {
			stay = append(stay, masks[i])
		}
	}
	g.readAll(v.Results, results)
	g.mask, g.rejoin = entry, rejoin
	switch {
	case g.diverges[v.ID] == 0 || !g.f.Reachable():
	case len(stay) == 0:
		g.f.Jump(rejoin)
	case len(stay) == 1:
		g.narrow(stay[0])
	default:
		g.narrow(g.op(ir.OpOr, stay[0], stay[1]))
	}
}

// narrow goes on with fewer lanes, if there are any.
func (g *gang) narrow(mask value) {
	g.mask = g.vector(ir.Bool, mask)
	switch none, all := g.sureOfAll(g.mask); {
	case none:
		g.f.Jump(g.rejoin)
	case all:
		g.mask = value{}
	default:
		g.branch(g.none(g.mask), g.rejoin)
	}
}

func (g *gang) emitLoop(v *ir.Value) {
	defer g.forget(len(g.f.Vars))
	body, first := v.Blocks[0], g.getAll(v.Args)
	rearrange(first, body.Params, g.bundles.carried[v], g.interleaved)
	if test := g.likelyExit(v); test >= 0 {
		first = g.whileAllStay(body, test, first)
		if !g.f.Reachable() {
			return
		}
	}
	outer, entry, rejoin := g.loop, g.mask, g.rejoin
	l := &loop{diverges: g.diverges[v.ID], prefetches: g.prefetches(body), results: g.declareAll(v.Results)}
	var changing []variable
	if l.diverges != 0 {
		if g.presetResults(l, body) {
			changing = slices.Clone(l.results)
		}
		if g.contents.Of(v).Has(edit.Returns) {
			l.left = g.noLanes()
			changing = append(changing, l.left)
		}
	}
	l.exit = g.f.NewLabel()
	l.carried = g.declareAll(body.Params)
	for i, x := range first {
		g.set(l.carried[i], x)
	}
	changing = append(changing, l.carried...)
	if l.diverges != 0 {
		l.next = g.variableFor(g.activeLanes(), varyingShape)
		changing = append(changing, l.next)
	}

	l.Loop = g.f.BeginLoop(true, g.classes(changing...)...)
	g.loop = l
	g.readAll(body.Params, l.carried)
	if l.diverges != 0 {
		g.mask, g.rejoin = g.read(l.next), l.exit
	}
	if l.diverges&edit.Continues == 0 {
		g.block(body, nil)
	} else {
		g.gatherContinues(body)
	}
	g.f.EndLoop(l.Loop)

	g.loop, g.mask, g.rejoin = outer, entry, rejoin
	if g.f.Bind(l.exit) {
		g.readAll(v.Results, l.results)
		results := g.getAll(v.Results)
		rearrange(results, v.Results, g.bundles.results[v], g.sorted)
		for i, result := range v.Results {
			g.values[result.ID] = results[i]
		}
		if l.left.n > 0 {
			g.narrow(g.read(l.left))
		}
	}
}

// presetResults gives a loop's results the constants of its last break, which then has nothing to do for them.
// It reports whether some lanes may set a result while others go on.
func (g *gang) presetResults(l *loop, body *ir.Block) (change bool) {
	breaks := edit.Exits(body, ir.OpBreak)
	l.preset = make([]*ir.Value, len(l.results))
	for i := range l.preset {
		if len(breaks) > 0 && breaks[len(breaks)-1].Args[i].Op == ir.OpConst {
			l.preset[i] = breaks[len(breaks)-1].Args[i]
			g.set(l.results[i], g.get(l.preset[i]))
		}
	}
	for _, v := range body.Values {
		if v.Op == ir.OpIf && g.branches[v.ID] && l.diverges&edit.Continues == 0 { // all that are left take such a break
			breaks = slices.DeleteFunc(breaks, func(end *ir.Value) bool { return end == v.Blocks[0].Terminator() || end == v.Blocks[1].Terminator() })
		}
	}
	return slices.ContainsFunc(breaks, func(end *ir.Value) bool { return !slices.Equal(end.Args, l.preset) })
}

// likelyExit returns where a loop such as "for i := me; i < n; i += step" has its test, or -1.
// That must come before any effect, and be the only way out.
func (g *gang) likelyExit(loop *ir.Value) int {
	body := loop.Blocks[0]
	if !g.mayRepeat(loop) || g.diverges[loop.ID] != edit.Breaks {
		return -1
	}
	at := slices.IndexFunc(body.Values, func(v *ir.Value) bool { return !v.Op.Pure() })
	test := body.Values[at]
	if test.Op != ir.OpIf || len(test.Results) > 0 || stayingArm(test) < 0 || g.contents.Of(body.Values[at+1:]...).Has(edit.Breaks|edit.Returns) {
		return -1
	}
	cond := g.shape(test.Args[0])
	return either(cond.kind == likely && !cond.tested, at, -1)
}

// stayingArm returns the arm of a conditional that does nothing, if the other leaves, and otherwise -1.
func stayingArm(v *ir.Value) int {
	for i, arm := range v.Blocks {
		if len(arm.Values) == 1 && edit.Yields(arm) && !edit.Yields(v.Blocks[1-i]) {
			return i
		}
	}
	return -1
}

// whileAllStay emits the rounds of a loop that no lane leaves, without masks. It returns the values that the next round starts with.
func (g *gang) whileAllStay(body *ir.Block, test int, first []value) (next []value) {
	outer, l := g.loop, &loop{prefetches: g.prefetches(body), carried: g.declareAll(body.Params)}
	for i, x := range first {
		g.set(l.carried[i], x)
	}
	some := g.f.NewLabel()
	g.loop, l.Loop = l, g.f.BeginLoop(true, g.classes(l.carried...)...)
	g.readAll(body.Params, l.carried)
	g.block(&ir.Block{Values: body.Values[:test]}, nil)
	stay, arms := g.f.NewLabel(), [2]*mir.Label{some, some}
	arms[stayingArm(body.Values[test])] = stay
	g.follower(some).decide(body.Values[test].Args[0], arms[0], arms[1], 0)
	g.f.Bind(stay)
	g.block(&ir.Block{Values: body.Values[test+1:]}, nil)
	g.f.EndLoop(l.Loop)
	g.loop = outer
	g.f.Bind(some)
	for _, v := range l.carried {
		next = append(next, g.read(v))
	}
	return next
}

// gatherContinues emits the body of a loop whose lanes may continue from different places, and wait for each other at its end.
func (g *gang) gatherContinues(body *ir.Block) {
	l := g.loop
	for _, v := range l.carried {
		clear(g.f.Vars[v.at:][:v.n])
	}
	g.set(l.next, g.int(ir.Bool, 0))
	g.rejoin = g.f.NewLabel()
	g.block(body, nil)
	if g.f.Bind(g.rejoin) {
		g.branch(g.none(g.read(l.next)), l.exit)
		g.f.Continue(l.Loop)
	}
}

func (g *gang) emitBreak(v *ir.Value) {
	l := g.loop
	if l.diverges == 0 {
		g.setAll(l.results, v.Args, g.set)
		g.f.Jump(l.exit)
		return
	}
	for i, x := range g.getAll(v.Args) {
		if v.Args[i] != l.preset[i] {
			g.setActive(l.results[i], x)
		}
	}
	if l.left.n > 0 {
		g.addActive(l.left)
	}
	g.f.Jump(g.rejoin)
}

func (g *gang) emitContinue(v *ir.Value) {
	l := g.loop
	if l.diverges&edit.Continues != 0 {
		g.setAll(l.carried, v.Args, g.setActive)
		g.addActive(l.next)
		g.f.Jump(g.rejoin)
		return
	}
	g.setAll(l.carried, v.Args, g.set)
	if l.diverges != 0 {
		g.set(l.next, g.activeLanes())
	}
	g.f.Continue(l.Loop)
}
