package opt_test

import (
	"flag"
	"testing"

	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/internal/compiler/opt"
	"github.com/gokiln/kiln/internal/test/irtrial"
	"github.com/gokiln/kiln/ir"
)

var (
	seeds     = flag.Uint64("seeds", 120, "how many random kernels to try")
	firstSeed = flag.Uint64("seed", 0, "the first random kernel")
)

// optimize optimises k, and requires it to do after each pass what it does now. It also returns how many launches fault.
func optimize(t *testing.T, k *ir.Kernel, target lower.Target, launches ...interp.Launch) (_ opt.Variants, faults int) {
	t.Helper()
	wants := make([]irtrial.Outcome, len(launches))
	for i, l := range launches {
		var err error
		wants[i], err = irtrial.Run(k, l)
		if err != nil {
			t.Fatalf("%s: the source: %v\n%v", k.Name, err, k)
		}
		if wants[i].Fault != nil {
			faults++
		}
	}
	before := k.String()
	variants, err := lower.Optimize(k, target, func(pass string) {
		after := k.String()
		if after == before {
			return
		}
		for i, l := range launches {
			got, err := irtrial.Run(k, l)
			if err == nil {
				err = got.Differs(wants[i], true)
			}
			if err != nil {
				t.Fatalf("%s: launch %d after %s: %v\n%v\n%v", k.Name, i, pass, err, before, after)
			}
		}
		before = after
	})
	if err != nil {
		t.Fatalf("%s: %v\n%v", k.Name, err, k)
	}
	return variants, faults
}

func TestRandomKernels(t *testing.T) {
	var runs, faults int
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		k, launches := irtrial.Random(seed)
		_, faulted := optimize(t, k, lower.Target{SlowArrays: true}, launches...)
		runs, faults = runs+len(launches), faults+faulted
	}
	t.Logf("%d of %d launches faulted", faults, runs)
	if *seeds >= 100 && (faults < runs/10 || faults > runs*2/3) {
		t.Error("the generator has lost its balance")
	}
}
