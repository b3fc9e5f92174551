package opt

import (
	"flag"
	"testing"

	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/test/irtrial"
	"github.com/gokiln/kiln/ir"
)

var (
	seeds     = flag.Uint64("seeds", 120, "how many random kernels to try")
	firstSeed = flag.Uint64("seed", 0, "the first random kernel")
)

// watch returns a pipeline that requires k to do after each pass what it does now.
func watch(t *testing.T, k *ir.Kernel, launches ...interp.Launch) (p *Pipeline, faults int) {
	t.Helper()
	wants := make([]irtrial.Outcome, len(launches))
	for i, l := range launches {
		var err error
		if wants[i], err = irtrial.Run(k, l); err != nil {
			t.Fatalf("%s: the source: %v\n%v", k.Name, err, k)
		}
		if wants[i].Fault != nil {
			faults++
		}
	}
	p = NewPipeline(k, "")
	before := k.Clone()
	p.after = func(pass string) {
		if measure(k) == measure(before) && len(launches) > 1 {
			return
		}
		for i, l := range launches {
			got, err := irtrial.Run(k, l)
			if err == nil {
				err = got.Differs(wants[i], true)
			}
			if err != nil {
				t.Fatalf("%s: launch %d after %s: %v\n%v\n%v", k.Name, i, pass, err, before, k)
			}
		}
		before = k.Clone()
	}
	return p, faults
}

func TestRandomKernels(t *testing.T) {
	var runs, faults int
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		k, launches := irtrial.Random(seed)
		p, faulted := watch(t, k, launches...)
		runs, faults = runs+len(launches), faults+faulted
		p.Simplify()
		if p.Optimize(Options{}); p.Err() != nil {
			t.Fatalf("seed %d: %v\n%v", seed, p.Err(), k)
		}
	}
	if t.Logf("%d of %d launches faulted", faults, runs); *seeds >= 100 && (faults < runs/10 || faults > runs*2/3) {
		t.Error("the generator has lost its balance")
	}
}
