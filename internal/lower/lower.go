package lower

import (
	"errors"

	"github.com/gokiln/kiln/internal/emulate"
	"github.com/gokiln/kiln/internal/opt"
	"github.com/gokiln/kiln/internal/opt/edit"
	"github.com/gokiln/kiln/internal/uniform"
	"github.com/gokiln/kiln/ir"
)

// A lowering is the work on one kernel for one target.
type lowering struct {
	Result
	header
	element bool               // the source is an element kernel
	sites   map[siteKey]int    // indices in Program.Sites
	polls   map[*ir.Value]bool // checks that only notice another thread's fault
	zeroed  []*ir.Memory       // shared arrays that may be read before they are written
}

// Kernel lowers a copy of a verified kernel.
func Kernel(k *ir.Kernel, t Target) (*Result, error) {
	k = k.Clone()
	l := &lowering{Result: Result{Kernel: k}, element: k.Rank > 0, sites: map[siteKey]int{}, polls: map[*ir.Value]bool{}}
	p := opt.NewPipeline(k, t.Name)
	p.Run(opt.Simplifying...)
	if p.Err() == nil {
		p.Fail(refusals(k))
	}
	p.Run(
		opt.Pass{Name: "header", Run: l.addHeader},
		opt.Pass{Name: "groups", Run: l.mapToGroups},
		opt.Pass{Name: "uniform", Run: l.expandUniform},
		opt.Pass{Name: "polls", Run: l.addPolls},
		opt.Pass{Name: "faults", Run: l.lowerFaults},
		opt.Pass{Name: "prints", Run: l.lowerPrints},
		opt.Pass{Name: "entry", Run: l.addEntry},
		opt.Pass{Name: "emulate", Run: func(k *ir.Kernel) {
			if t.Native != nil {
				p.Fail(emulate.Expand(k, t.Native))
			}
		}},
	)
	p.Run(opt.Simplifying...)
	if p.Err() != nil {
		return nil, p.Err()
	}
	l.Program.Group, l.Program.Shared = k.Group, int(arrayBytes(k, ir.Shared))
	return &l.Result, nil
}

// Check returns what Kernel would refuse for every target, as [ir.Error] values joined together.
func Check(k *ir.Kernel) error {
	if !converges(k) {
		return nil
	}
	return refusals(simplified(k))
}

// Warnings returns the likely mistakes in a verified kernel.
func Warnings(k *ir.Kernel) []*ir.Error { return uniform.Analyze(simplified(k)).Races() }

func simplified(k *ir.Kernel) *ir.Kernel {
	k = k.Clone()
	opt.Simplify(k)
	return k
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
