package lower

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/opt"
	"github.com/gokiln/kiln/internal/compiler/pass"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/ir"
)

// pipeline lists every pass from the front end's IR to a back end's, in order.
// Each has files of its name in testdata/passes, which show what it does.
func (l *lowering) pipeline() []pass.Pass {
	o := l.optimizer
	var (
		simplify = opt.Simplification
		promote  = pass.Pass{Name: "promote", Run: opt.Promote}
		fold     = pass.Pass{Name: "fold", Run: opt.Fold}
		dead     = pass.Pass{Name: "dead", Run: edit.RemoveDead}
		hoist    = pass.Pass{Name: "hoist", Run: opt.Hoist}
		emulate  = pass.Pass{Name: "emulate", Try: l.emulate}
		// Each round can make the bounds of more loops known.
		unrolling = pass.Pass{Name: "unrolling", Rounds: 4, When: hasLoops, Group: []pass.Pass{
			hoist,
			{Name: "unroll", Run: o.Unroll},
			{Name: "counters", Run: opt.CanonicalizeCounters},
			simplify,
		}}

		tiled       = func(*ir.Kernel) bool { return l.tiled }
		untiled     = func(*ir.Kernel) bool { return !l.tiled }
		specialized = func(*ir.Kernel) bool { return l.specialized }
		flagged     = func(*ir.Kernel) bool { return l.flagged }
		unflagged   = func(*ir.Kernel) bool { return !l.flagged }
		selecting   = func(*ir.Kernel) bool { return l.target.SlowArrays && !l.tiled }
		restricted  = func(*ir.Kernel) bool { return l.target.Native != nil }
		limited     = func(*ir.Kernel) bool { return l.target.LoopLimit != "" }
		emulated    = func(*ir.Kernel) bool { return l.emulated }
	)
	return []pass.Pass{
		// Make plain SSA, and refuse what has no meaning.
		{Name: "tiles", Try: l.expandTiles, When: tiled},
		simplify,
		{Name: "widths", Run: tiles.FindWidths, When: tiled},
		{Name: "convergence", Try: checkConvergence},

		// Optimise.
		{Name: "lanes", Run: l.fixLanes, When: l.knowsLanes},
		simplify.If(func(*ir.Kernel) bool { return l.lanesFixed }),
		unrolling,
		{Name: "powers", Run: markPowers, When: func(*ir.Kernel) bool { return l.target.FlushedExp2 }},
		{Name: "specialize", Run: l.specialize, When: l.specializable},
		simplify.If(specialized),
		unrolling.If(func(k *ir.Kernel) bool { return l.specialized && hasLoops(k) }),
		{Name: "tabulate", Run: opt.TabulateChecks, When: untiled},
		{Name: "atomics", Run: opt.RelaxAtomics},
		{Name: "version", Run: o.VersionKernel, When: untiled}, // a kernel with tiles is large, and has fast paths already
		{Name: "narrow-arrays", Run: o.NarrowArrays},
		{Name: "version-loops", Run: o.VersionLoops, When: hasLoops},
		{Name: "tighten", Run: o.TightenLoops, When: hasLoops},
		{Name: "unroll-partly", Run: o.UnrollPartly, When: hasLoops},
		{Name: "induction", Run: o.BoundCarried, When: hasLoops},
		{Name: "narrow", Run: o.Narrow},
		fold,
		dead,
		{Name: "select-arrays", Run: o.SelectArrays, When: selecting},
		simplify.If(func(*ir.Kernel) bool { return o.Selected }),
		{Name: "speculate", Run: o.SpeculateIndices},
		hoist.If(hasLoops),
		{Name: "dead-stores", Run: opt.RemoveDeadStores, When: hasLoops},
		{Name: "wrapping", Run: opt.MarkWrapping, When: hasLoops},
		{Name: "divide", Run: opt.ReduceDivision},
		{Name: "align", Run: o.AlignAccesses, When: specialized},
		{Name: "vectorize", Run: opt.Vectorize},
		{Name: "words", Run: opt.JoinBytes},
		{Name: "prefetch", Run: opt.Prefetch, When: func(*ir.Kernel) bool { return l.target.LateLoads && !l.element && !l.tiled }},

		// Lower: map indices to threads, and make checks and prints plain code.
		{Name: firstLowering, Run: l.findUninitialized},
		{Name: "barriers", Run: lightenBarriers},
		{Name: "header", Run: l.addHeader},
		{Name: "groups", Run: l.mapToGroups},
		{Name: "uniform", Run: l.expandUniform},
		{Name: "polls", Run: l.addPolls},
		{Name: "probes", Run: l.addProbes, When: limited},
		{Name: "faults", Run: l.lowerFaults},
		{Name: "tallies", Run: l.skipEmptyTallies, When: func(*ir.Kernel) bool { return len(l.tallies) > 0 }},
		{Name: "prints", Run: l.lowerPrints},
		{Name: "entry", Run: l.addEntry},
		simplify.If(flagged),
		promote.If(unflagged),
		fold.If(unflagged),
		dead.If(unflagged),

		// Rewrite what the target lacks. Folding can bring some of it back, hence the second time.
		emulate.If(restricted),
		simplify.If(emulated),
		emulate.If(emulated),
		promote.If(emulated),
		dead.If(emulated),
		{Name: "places", Run: l.reportPlaces},
	}
}

// firstLowering is the pass that follows the optimiser's last.
const firstLowering = "uninitialized"

// rewriting lists the passes that replace or move instructions, and so lose what is noted beside them.
var rewriting = []string{"promote", "copies", "fold", "dead", "branches", "hoist"}

// order has what the passes need of each other. A test holds the pipeline to it.
var order = []pass.Rule{
	{First: "tiles", Then: "promote", Why: "no other pass knows of tiles"},
	{First: "promote", Then: "convergence", Why: "uniformity is worked out for SSA values, not variables"},
	{First: "convergence", Then: "version", Why: "a guard adds branches that the user did not write"},
	{First: "convergence", Then: "lanes", Why: "what is refused must not depend on the device"},
	{First: "hoist", Then: "unroll", Why: "a limit is known only if it is computed outside its loop"},
	{First: "unroll", Then: "specialize", Why: "the floats that general code folds must be constants already, or results would differ"},
	{First: "powers", Then: "specialize", Why: "the code for a shape must round as the general code does"},
	{First: "unroll", Then: "tabulate", Why: "an index must depend on the thread alone, and not on a counter"},
	{First: "specialize", Then: "version", Why: "a guard need not test what is known"},
	{First: "fold", Then: "version", Why: "the guard follows the sizes and arguments, which folding moves to the start"},
	{First: "version", Then: "narrow", NotBetween: rewriting, Why: "what a guard establishes is noted beside the instructions"},
	{First: "version", Then: "version-loops", Why: "a loop needs no guard for what the kernel's has shown"},
	{First: "version-loops", Then: "tighten", Why: "new bounds are computed in 32 bits, which a guard must allow"},
	{First: "version-loops", Then: "unroll-partly", Why: "only a load that is known to be in range may move ahead"},
	{First: "induction", Then: "narrow", NotBetween: []string{"tighten", "unroll-partly"}, Why: "the intervals belong to the loops as they were"},
	{First: "unroll-partly", Then: "dead-stores", Why: "the stores of neighbouring iterations must be in one block"},
	{First: "unroll-partly", Then: "wrapping", Why: "the new loops may wrap around too"},
	{First: "narrow", Then: "divide", Why: "a 32-bit division needs a shorter reciprocal, or none"},
	{First: "version", Then: "vectorize", Why: "the guard establishes alignment"},
	{First: "version", Then: "narrow-arrays", Why: "the guard limits how often loops run"},
	{First: "narrow-arrays", Then: "narrow", NotBetween: rewriting, Why: "the elements' intervals are noted beside the loads"},
	{First: "align", Then: "vectorize", Why: "only aligned accesses are joined"},
	{First: "vectorize", Then: "words", Why: "the bytes must be parts of one load"},
	{First: "vectorize", Then: "prefetch", Why: "loads that have been moved apart cannot be joined"},
	{First: "uninitialized", Then: "faults", Why: "which thread stores where is no longer plain once failed threads skip code"},
	{First: "barriers", Then: "faults", Why: "the fault record's atomics would make every barrier order buffers"},
	{First: "header", Then: "groups", Why: "extents and the first group are parameters in the header"},
	{First: "fold", Then: "groups", Why: "indices and extents must be at the kernel's start"},
	{First: "uniform", Then: "faults", Why: "failed threads must keep in step at its barriers"},
	{First: "groups", Then: "probes", Why: "the loop over a thread's indices counts too"},
	{First: "probes", Then: "faults", Why: "a probe ends in a check"},
	{First: "faults", Then: "tallies", Why: "failed threads need not come to these votes"},
	{First: "polls", Then: "faults", Why: "a poll is a check"},
	{First: "faults", Then: "entry", Why: "the gate's test and the zeroing come before any thread can fail"},
	{First: "entry", Then: "emulate", Why: "lowering emits operations that a target may lack"},
	{First: "places", NotBetween: []string{"fold", "hoist"}, Why: "sharing a fault's arithmetic with the hot path would hold registers"},
	{First: "emulate", NotBetween: []string{"fold", "branches"}, Why: "folding may bring back operations that the target lacks"},
}

// optimizing returns the part of the pipeline that comes before lowering proper.
func (l *lowering) optimizing() []pass.Pass {
	all := l.pipeline()
	return all[:slices.IndexFunc(all, func(p pass.Pass) bool { return p.Name == firstLowering })]
}

func hasLoops(k *ir.Kernel) bool { return edit.Contains(k.Body, ir.OpLoop) }
