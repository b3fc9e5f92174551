package ptx

import (
	"bytes"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/ir"
)

// compiled returns the PTX of the kernel that b has built.
func compiled(t *testing.T, b *ir.Builder) *abi.Program {
	k, err := b.Finish()
	if err != nil {
		t.Fatal(err)
	}
	p, err := ForDevice(k, abi.Target{Name: abi.TargetPTX})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestALoopOverCommonRecordsMayTakeMoreRegisters(t *testing.T) {
	for _, common := range []bool{true, false} {
		b := ir.NewElementKernel("k", 1)
		in, out := b.Input("in", ir.F32.Vector(4)), b.Output("out", ir.F32.Vector(4))
		sum, zero := b.Private("sum", ir.F32.Vector(4), 1), b.Int(ir.I64, 0)
		b.Store(sum, zero, b.Load(in, zero))
		b.For(zero, b.Int(ir.I64, 1000), func(j *ir.Value) {
			if !common {
				j = b.Op(ir.OpXor, j, b.Index(0))
			}
			b.Store(sum, zero, b.Add(b.Load(sum, zero), b.Load(in, j)))
		})
		b.Store(out, b.Index(0), b.Load(sum, zero))
		if got := bytes.Contains(compiled(t, b).Code, []byte(".minnctapersm")); got != common {
			t.Errorf("all threads load the same records: %v, and the assembler may take more registers: %v", common, got)
		}
	}
}
