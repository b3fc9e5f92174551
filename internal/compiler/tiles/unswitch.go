package tiles

import (
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A step of a small product takes about a hundred cycles, and each branch that a lone warp takes costs a
// few dozen. So a loop that asks how its rings are stored and filled has a copy for each likely answer.

// A setting is the value of a boolean variable that a loop does not change.
type setting struct {
	variable *ir.Memory
	on       bool
}

// A version is a copy of a loop for some settings. It may also take others as given.
type version struct{ tested, given []setting }

func (v version) with(variable *ir.Memory, on bool) version {
	return version{append([]setting{{variable, on}}, v.tested...), v.given}
}

// eitherSetting doubles the versions, for a variable's two values.
func eitherSetting(versions []version, variable *ir.Memory) (both []version) {
	for _, v := range versions {
		both = append(both, v.with(variable, false), v.with(variable, true))
	}
	return both
}

// unswitch replaces the loop that was emitted last by a choice between its versions. Unless those
// are complete, the loop itself is the last choice.
func (e *expander) unswitch(versions []version, complete bool) {
	loop := edit.Last(e.Builder)
	if len(versions) == 0 || len(loop.Results) > 0 {
		return
	}
	e.Block.Values = e.Block.Values[:len(e.Block.Values)-1]
	var choose func(versions []version)
	choose = func(versions []version) {
		switch {
		case len(versions) == 0:
			edit.Append(e.Builder, loop)
		case len(versions) == 1 && complete:
			e.copyLoop(loop, versions[0])
		default:
			holds := e.Bool(true)
			for _, s := range versions[0].tested {
				holds = e.And(holds, e.Eq(e.Get(s.variable), e.Bool(s.on)))
			}
			e.If(holds, func() { e.copyLoop(loop, versions[0]) }, func() { choose(versions[1:]) })
		}
	}
	choose(versions)
}

func (e *expander) copyLoop(loop *ir.Value, v version) {
	known := map[*ir.Memory]*ir.Value{}
	for _, s := range append(v.given, v.tested...) {
		known[s.variable] = e.Bool(s.on)
	}
	edit.Copier{}.Copy(e.Builder, loop)
	edit.Rewrite(e.Kernel, edit.Last(e.Builder).Blocks[0], func(_ *ir.Builder, v *ir.Value) *ir.Value {
		if v.Op == ir.OpLoad && known[v.Mem] != nil {
			return known[v.Mem]
		}
		return v
	})
}

// steppedRings returns the tiles whose rings step in a loop, if it has no inner loop that does and starts no walk.
func (s *survey) steppedRings(loop *ir.Value) (stepped []*tile) {
	nested := func(v *ir.Value) bool {
		return v.Op == ir.OpTileWalk || v != loop && v.Op == ir.OpLoop && holds(v, s.feeds)
	}
	if loop.Op != ir.OpLoop || holds(loop, nested) {
		return nil
	}
	for _, t := range s.tiles {
		if t.ring != nil && holds(loop, func(v *ir.Value) bool { return v.Op == ir.OpTileNext && s.names(v, t) }) {
			stepped = append(stepped, t)
		}
	}
	return stepped
}

// consumerVersions returns one for each way that the rings may be stored.
func consumerVersions(stepped []*tile) []version {
	const most = 4
	versions := []version{{}}
	for _, t := range stepped {
		if t.ring.twin != nil && len(versions) < most {
			versions = eitherSetting(versions, t.ring.turned)
		}
	}
	if len(versions) == 1 {
		return nil
	}
	return versions
}

// producerVersions returns those in which the copy engine fills all of the rings, and the warp has just one of them.
func (e *expander) producerVersions(stepped []*tile) (all []version) {
	var trimmed []version // these come last, since each version before the one that runs costs a miss in the instruction cache
	for _, own := range stepped {
		versions := []version{{given: []setting{{e.idle, false}}}}
		for _, t := range stepped {
			versions[0].tested = append(versions[0].tested, setting{t.ring.feed.fast, true}, setting{t.ring.feed.mine, t == own})
		}
		if own.ring.twin != nil {
			versions = eitherSetting(versions, own.ring.turned)
		}
		if trim := own.ring.feed.trim; trim != nil {
			for i, v := range versions {
				trimmed = append(trimmed, v.with(trim.on, true))
				versions[i] = v.with(trim.on, false)
			}
		}
		all = append(all, versions...)
	}
	return append(all, trimmed...)
}
