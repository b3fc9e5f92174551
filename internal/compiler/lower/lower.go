package lower

import (
	"errors"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/emulate"
	"github.com/gokiln/kiln/internal/compiler/opt"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/internal/compiler/uniform"
	"github.com/gokiln/kiln/ir"
)

// A lowering is the work on one kernel for one target.
type lowering struct {
	Result
	header
	flagged  bool // failed threads go on, steered by a flag
	variants opt.Variants
	element  bool               // the source is an element kernel
	sites    map[siteKey]int    // indices in Program.Sites
	polls    map[*ir.Value]bool // checks that only notice another thread's fault
	spread   spread
	copyOf   map[*ir.Value]*ir.Value // for a check, which of its thread's indices it belongs to
	zeroed   []*ir.Memory            // shared arrays that may be read before they are written
}

// Kernel lowers a copy of a verified kernel.
func Kernel(k *ir.Kernel, t Target) (*Result, error) {
	if err := refuseTargetOps(k); err != nil {
		return nil, err
	}
	k = k.Clone()
	clearFlags(k)
	l := &lowering{Result: Result{Kernel: k}, element: k.Rank > 0, sites: map[siteKey]int{}, polls: map[*ir.Value]bool{}, copyOf: map[*ir.Value]*ir.Value{}}
	p := opt.NewPipeline(k, t.Name)
	tiled := tiles.Used(k)
	var staging []*ir.Memory
	if l.variants, staging = optimize(p, k, t); p.Err() == nil {
		l.zeroed = slices.DeleteFunc(opt.NeedZeros(k), func(m *ir.Memory) bool { return slices.Contains(staging, m) })
	}
	l.StagesTiles = len(staging) > 0
	if !tiled {
		p.Run(opt.Pass{Name: "barriers", Run: lightenBarriers})
	}
	p.Run(
		opt.Pass{Name: "header", Run: l.addHeader},
		opt.Pass{Name: "groups", Run: l.mapToGroups},
		opt.Pass{Name: "uniform", Run: l.expandUniform},
		opt.Pass{Name: "polls", Run: l.addPolls},
		opt.Pass{Name: "faults", Run: l.lowerFaults},
		opt.Pass{Name: "prints", Run: l.lowerPrints},
		opt.Pass{Name: "entry", Run: l.addEntry},
	)
	if l.flagged {
		p.Simplify()
	} else {
		p.Run(opt.Folding...)
	}
	makeNative(p, k, t)
	p.Run(opt.Pass{Name: "places", Run: l.reportPlaces})
	if p.Err() != nil {
		return nil, p.Err()
	}
	l.Program.Group, l.Program.Shared = k.Group, int(arrayBytes(k, ir.Shared))
	return &l.Result, nil
}

// optimize runs the passes before lowering proper. It also returns the shared arrays that tiles brought in.
func optimize(p *opt.Pipeline, k *ir.Kernel, t Target) (opt.Variants, []*ir.Memory) {
	tiled := tiles.Used(k) // such a kernel is large, and brings its own fast paths
	staging := expandTiles(p, k, t.Unit)
	p.Simplify()
	if p.Err() == nil {
		p.Fail(refusals(k))
	}
	return p.Optimize(opt.Options{MayOverlap: t.Bindings, OneVersion: tiled}), staging
}

// makeNative emulates what the target lacks. Folding may bring such operations back, so it does not come last.
func makeNative(p *opt.Pipeline, k *ir.Kernel, t Target) {
	if t.Native == nil {
		return
	}
	expand := opt.Pass{Name: "emulate", Run: func(k *ir.Kernel) { p.Fail(emulate.Expand(k, t.Native)) }}
	values := k.NumValues()
	if p.Run(expand); k.NumValues() == values {
		return
	}
	p.Simplify()
	p.Run(expand)
	p.Run(opt.Tidying...)
}

// Check returns what Kernel would refuse for every target, as [ir.Error] values joined together.
func Check(k *ir.Kernel) error {
	if err := refuseTargetOps(k); err != nil {
		return err
	}
	if tiles.Used(k) {
		return checkTiles(k)
	}
	if !converges(k) {
		return nil
	}
	k = k.Clone()
	if err := opt.Simplify(k); err != nil {
		return err
	}
	return refusals(k)
}

// Warnings returns the likely mistakes in a verified kernel.
func Warnings(k *ir.Kernel) []*ir.Error {
	k = k.Clone()
	if tiles.Outline(k); opt.Simplify(k) != nil {
		return nil // Kernel reports it
	}
	return uniform.Analyze(k).Races()
}

// refuseTargetOps keeps the compiler's own instructions, whose text back ends trust, out of its input.
func refuseTargetOps(k *ir.Kernel) error {
	for v := range k.Body.All() {
		if v.Op == ir.OpTarget {
			return &ir.Error{Pos: v.Pos, Message: "only the compiler may make a target instruction"}
		}
	}
	return nil
}

// clearFlags drops the flags of a kernel that was read from a dump. They may not hold for another target.
func clearFlags(k *ir.Kernel) {
	for v := range k.Body.All() {
		v.Flags = 0
	}
}

func converges(k *ir.Kernel) bool {
	return new(edit.Contents).Of(k.Body.Values...).Has(edit.Convergent)
}

func refusals(k *ir.Kernel) error {
	if !converges(k) {
		return nil
	}
	var errs []error
	for _, err := range uniform.Analyze(k).Refusals() {
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// arrayAlign is where each array starts.
const arrayAlign = 16

func arrayBytes(k *ir.Kernel, space ir.Space) (total int64) {
	for _, m := range k.Arrays {
		if m.Space == space {
			total = (total+arrayAlign-1)&^(arrayAlign-1) + m.Size()
		}
	}
	return total
}
