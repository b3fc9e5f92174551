package lower

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/emulate"
	"github.com/gokiln/kiln/internal/compiler/opt"
	"github.com/gokiln/kiln/internal/compiler/pass"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/ir"
)

// A lowering is the work on one kernel for one target: what its passes find, and leave for each other.
type lowering struct {
	Result
	header
	target    Target
	optimizer *opt.Optimizer

	element     bool // the source is an element kernel
	tiled       bool // the source has tiles
	specialized bool // some of the launch is known
	lanesFixed  bool // the size of a subgroup has become a constant
	flagged     bool // failed threads go on, steered by a flag
	emulated    bool // some instruction was rewritten for the target

	staging []*ir.Memory       // shared arrays that tiles brought in
	zeroed  []*ir.Memory       // shared arrays that may be read before they are written
	sites   map[siteKey]int    // indices in Program.Sites
	polls   map[*ir.Value]bool // checks that only notice another thread's fault
	tallies []*ir.Value        // additions that stand for those that some of a thread's indices make
	rare    map[*ir.Block]bool // the arms for special cases in maths functions; nil unless the target wants them
	spread  spread
	copyOf  map[*ir.Value]*ir.Value // for a check, which of its thread's indices it belongs to
}

// newLowering starts work on k itself, and not on a copy.
func newLowering(k *ir.Kernel, t Target) *lowering {
	return &lowering{
		Result:    Result{Kernel: k},
		target:    t,
		optimizer: opt.NewOptimizer(opt.Options{MayOverlap: t.Bindings, Fences: t.Fences, SlowArrays: t.SlowArrays}),
		element:   k.Rank > 0,
		tiled:     tiles.Used(k),
		sites:     map[siteKey]int{},
		polls:     map[*ir.Value]bool{},
		copyOf:    map[*ir.Value]*ir.Value{},
	}
}

// Kernel lowers a copy of a verified kernel.
func Kernel(source *ir.Kernel, t Target) (*Result, error) {
	k, err := workingCopy(source)
	if err != nil {
		return nil, err
	}
	l := newLowering(k, t)
	runner := pass.Runner{Kernel: k, Label: t.Name}
	if err := runner.Run(l.pipeline()...); err != nil {
		return nil, err
	}
	l.Program.Group = k.Group
	l.Program.Shared = int(arrayBytes(k, ir.Shared))
	l.Program.Private = int(arrayBytes(k, ir.Private))
	result := l.Result // a copy, so that the passes' findings can be collected
	return &result, nil
}

// Optimize runs the passes that come before lowering proper, on k itself. It keeps its rank, its
// parameters and its checks. After, unless it is nil, is called after each pass.
func Optimize(k *ir.Kernel, t Target, after func(pass string)) (opt.Variants, error) {
	l := newLowering(k, t)
	runner := pass.Runner{Kernel: k, Label: t.Name, After: after}
	err := runner.Run(l.optimizing()...)
	return l.optimizer.Variants, err
}

// workingCopy returns a copy of the compiler's input that has nothing which only the compiler may make.
// Back ends trust such things, and those in a dump may not hold for another target.
// It is for a GPU, and so lacks the optional checks.
func workingCopy(source *ir.Kernel) (*ir.Kernel, error) {
	k := source.Clone()
	dropOptional(k.Body)
	return k, clearFindings(k)
}

func dropOptional(block *ir.Block) {
	block.Values = slices.DeleteFunc(block.Values, func(v *ir.Value) bool { return v.Flags.Has(ir.Optional) })
	for _, v := range block.Values {
		for _, inner := range v.Blocks {
			dropOptional(inner)
		}
	}
}

// clearFindings also drops surrogates, which are only for gradients.
func clearFindings(k *ir.Kernel) error {
	var replaced edit.Replacements
	defer replaced.Release()
	k.Extent = [3]int{}
	for _, p := range k.Params {
		if p.Mem != nil {
			p.Mem.Length = 0
		}
	}
	for v := range k.Body.All() {
		if v.Op == ir.OpTarget {
			return &ir.Error{Pos: v.Pos, Message: "only the compiler may make a target instruction"}
		}
		v.Flags = 0
		replaced.Args(v)
		if v.Op == ir.OpSurrogate {
			replaced.Set(v, v.Args[0])
		}
	}
	return nil
}

func (l *lowering) expandTiles(k *ir.Kernel) (err error) {
	if err := checkTiles(k.Clone()); err != nil {
		return err
	}
	l.staging, err = tiles.Expand(k, l.target.Unit)
	l.StagesTiles = len(l.staging) > 0
	return err
}

// findUninitialized notes the shared arrays that must start as zeros. Tiles fill their own.
func (l *lowering) findUninitialized(k *ir.Kernel) {
	own := slices.DeleteFunc(slices.Clone(k.Arrays), func(m *ir.Memory) bool {
		return m.Space != ir.Shared || slices.Contains(l.staging, m)
	})
	l.zeroed = opt.NeedZeros(k, own)
}

// emulate rewrites the instructions that the target lacks.
func (l *lowering) emulate(k *ir.Kernel) error {
	before := k.NumValues()
	err := emulate.ExpandBranching(k, l.native, l.rare)
	l.emulated = l.emulated || k.NumValues() != before
	return err
}

func converges(k *ir.Kernel) bool { return edit.Summarize(k.Body.Values...).Has(edit.Convergent) }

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
