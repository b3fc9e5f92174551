package fuse

import (
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A Stage is an abi.Stage whose Code and Key are yet to be made of its Recipe, which is nil for a single step.
type Stage struct {
	abi.Stage
	Recipe *Recipe
}

type planner struct {
	device   abi.FusingDevice
	launches []*launch
	users    map[int][]int // for each scratch allocation, the steps that are given it
}

// maxSurveyed is the size of the largest group kernel whose facts are worked out. They only let it overlap others.
const maxSurveyed = 300

// Plan cuts steps into stages. Sources has the kernel of each step, or nil if it cannot be fused.
func Plan(steps []abi.Step, sources []*Source, device abi.FusingDevice) []Stage {
	p := &planner{device: device, users: map[int][]int{}}
	for i, step := range steps {
		p.launches = append(p.launches, p.prepare(step, sources[i]))
		for _, scratch := range step.Scratch {
			p.users[scratch] = append(p.users[scratch], i)
		}
	}
	var stages []Stage
	var wave []*launch // of the latest stages, which may run side by side
	waveStages, why := 0, ""
	for lo := 0; lo < len(steps); {
		stage, whyNext := p.stageAt(lo)
		own := p.launches[lo : lo+stage.Steps]
		stage.Why, stage.Beside = why, lo > 0 && waveStages < maxWave && independent(wave, own)
		if !stage.Beside {
			wave, waveStages = nil, 0
		}
		wave, waveStages = append(wave, own...), waveStages+1
		stages, lo, why = append(stages, stage), lo+stage.Steps, whyNext
	}
	return stages
}

func (p *planner) prepare(step abi.Step, source *Source) *launch {
	l := newLaunch(step, source)
	if source == nil || source.tiled || source.kernel.Rank == 0 && source.summary.Size > maxSurveyed {
		return l
	}
	l.facts = l.survey()
	if l.facts != nil && l.doubt == nil && p.device.LoopsFault {
		for v := range l.kernel.Body.All() {
			if v.Op == ir.OpLoop {
				l.doubt = v
			}
		}
	}
	return l
}

// stageAt returns the stage that starts with a step, and why it does not take in the next one.
func (p *planner) stageAt(lo int) (Stage, string) {
	single := Stage{Stage: abi.Stage{Steps: 1}}
	if !p.fusible(lo) || !p.fusible(lo+1) {
		return single, ""
	}
	if p.launches[lo].isProduct() {
		return p.afterProduct(lo)
	}
	r, why := p.runAt(lo, len(p.launches))
	hi := lo + len(r.launches)
	if len(r.launches) > 0 && p.fusible(hi) {
		switch from, stage, whyNot := p.intoReduction(lo, hi); {
		case from == lo:
			return stage, p.whyNotAfter(hi)
		case from < hi:
			r, _ = p.runAt(lo, from)
			hi, why = from, p.launches[from].Name+" is fused with the reduction that it feeds"
		case whyNot != "":
			why = whyNot
		}
	}
	if len(r.launches) < 2 {
		return single, why
	}
	cells := r.cells()
	p.markDead(&r, cells, lo, hi)
	recipe := newRecipe(r.rank)
	recipe.addRun(&r, cells)
	return recipe.stage(len(r.launches), r.extent, max(r.faulting, 0), r.unwritten(cells)), why
}

func (p *planner) fusible(i int) bool { return i < len(p.launches) && p.launches[i].Source != nil }

// whyNotAfter explains the end of a stage whose last step is a reduction.
func (p *planner) whyNotAfter(last int) string {
	if !p.fusible(last + 1) {
		return ""
	}
	return "the reduction " + p.launches[last].Name + " must end first"
}

// runAt returns the longest run that starts at lo and ends by hi, and why it is no longer.
func (p *planner) runAt(lo, hi int) (r run, why string) {
	r.faulting = -1
	for i := lo; i < hi && p.fusible(i); i++ {
		longer, why := r.with(p.launches[i])
		if why != "" {
			return r, why
		}
		r = longer
	}
	return r, ""
}

// maxWave limits the stages that run side by side, since each of the next wave waits for all of them.
const maxWave = 8

// independent reports whether two sets of launches may run at the same time. None may fault: a fault stops
// the launches that are running, and those before it in the graph must be whole.
func independent(first, second []*launch) bool {
	unsafe := func(l *launch) bool {
		return l.Source == nil || l.facts == nil || l.doubt != nil || l.Limited || l.summary.Has(edit.Prints)
	}
	if slices.ContainsFunc(first, unsafe) || slices.ContainsFunc(second, unsafe) {
		return false
	}
	for _, l := range first {
		for _, other := range second {
			if l.clashes(other) {
				return false
			}
		}
	}
	return true
}

// clashes reports whether either launch may write what the other uses.
func (l *launch) clashes(other *launch) bool {
	for _, a := range l.buffers {
		for _, b := range other.buffers {
			if a.meets(b.span) && (a.written && (b.read || b.written) || a.read && b.written) {
				return true
			}
		}
	}
	return false
}
