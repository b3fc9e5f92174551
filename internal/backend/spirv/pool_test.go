package spirv

import (
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/ir"
)

// An H100 with driver 580 took or refused each of these as private memory.
func TestWhatTheDriverRefusesGetsAPool(t *testing.T) {
	for _, c := range []struct {
		element       ir.Type
		count, arrays int
		refused       bool
	}{{ir.I32, 3000, 1, false}, {ir.I64, 2560, 1, false}, {ir.I32, 4096, 1, true}, {ir.I64, 4000, 1, true}, {ir.I32, 500, 10, true}, {ir.U8, 16384, 1, true}} {
		b, s := ir.NewGroupKernel("k", 256, 1, 1), survey{uses: map[*ir.Memory]*usage{}}
		for range c.arrays {
			m := b.Private("array", c.element, c.count)
			s.access(&ir.Value{Op: ir.OpStore, Mem: m, Args: []*ir.Value{{Type: ir.I32}, {Type: c.element}}})
		}
		if pooled := planPool(b.Kernel, &Options{Features: []string{abi.QuirkSmallPrivate}}, &s) != nil; pooled != c.refused {
			t.Errorf("%d arrays of %d %v: a pool is %v, want %v", c.arrays, c.count, c.element, pooled, c.refused)
		}
	}
}
