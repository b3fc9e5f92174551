package spirv

import (
	"testing"

	"github.com/gokiln/kiln/internal/binary/spirv/spec"
	"github.com/gokiln/kiln/ir"
)

func TestPartialWarpsAreNotReducedByTheDriver(t *testing.T) {
	drivers := map[ir.Op]spec.Op{
		ir.OpSubgroupSum: spec.OpGroupNonUniformIAdd, ir.OpSubgroupPrefixSum: spec.OpGroupNonUniformIAdd,
		ir.OpSubgroupMin: spec.OpGroupNonUniformUMin, ir.OpSubgroupMax: spec.OpGroupNonUniformUMax,
	}
	for op, instruction := range drivers {
		for threads, want := range map[int]int{40: 0, 96: 1} {
			b := ir.NewGroupKernel("k", threads, 1, 1)
			x := b.Output("x", ir.U32)
			b.Store(x, b.Local(0), b.Op(op, b.Load(x, b.Local(0))))
			b.Return()
			m, err := Compile(b.Kernel, Options{})
			if err != nil {
				t.Fatal(err)
			}
			if got := len(instructions(m.Words, instruction)); got != want {
				t.Errorf("%v in a group of %d uses the driver's %d times, want %d", op, threads, got, want)
			}
		}
	}
}
