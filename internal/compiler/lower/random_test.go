package lower

import (
	"errors"
	"flag"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/test/irtrial"
	"github.com/gokiln/kiln/ir"
)

var (
	seeds     = flag.Uint64("seeds", 200, "how many random kernels to try")
	firstSeed = flag.Uint64("seed", 0, "the first random kernel")
)

func TestRandomKernels(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		k, launches := irtrial.Random(seed)
		r := mustLower(t, k)
		for _, l := range launches {
			if fault := agree(t, k, r, l, false).Fault; fault != nil && k.Rank > 0 && !someIndexMeets(t, k, l, fault) {
				t.Fatalf("seed %d: no index has the fault %v\n%v\n%v", seed, fault, k, r.Kernel)
			}
		}
	}
}

func someIndexMeets(t *testing.T, k *ir.Kernel, l interp.Launch, want *abi.Fault) bool {
	p, err := interp.Compile(k)
	if err != nil {
		t.Fatal(err)
	}
	job, err := p.Bind(irtrial.Fresh(l))
	if err != nil {
		t.Fatal(err)
	}
	for i := range job.Units() {
		if fault, ok := errors.AsType[*abi.Fault](job.Run(i, i+1)); ok && *fault == *want {
			return true
		}
	}
	return false
}
