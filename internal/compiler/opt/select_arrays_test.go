package opt_test

import (
	"math/rand/v2"
	"testing"

	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/internal/test/irtrial"
	"github.com/gokiln/kiln/ir"
)

// Each kernel fills 32 bytes, reads and writes them as several types at indices that it has loaded, and prints them.
func TestSelectingArrays(t *testing.T) {
	const kernels, size = 200, 32
	freed := 0
	for seed := range uint64(kernels) {
		dice := rand.New(rand.NewPCG(seed, 1))
		b := ir.NewElementKernel("select", 1)
		array, last := b.Private("array", ir.U8, size), b.Load(b.Input("x", ir.U32), b.Index(0))
		for at := range int64(size) {
			b.Store(array, b.Int(ir.I32, at), b.Convert(ir.U8, b.Mul(last, b.Int(ir.U32, 2*at+1))))
		}
		for range 1 + dice.IntN(6) {
			typ := []ir.Type{ir.U8, ir.I16, ir.U32, ir.I32, ir.I64}[dice.IntN(5)]
			indexType := []ir.Type{ir.I32, ir.U32, ir.I64}[dice.IntN(3)]
			elements, columns := int64(size/typ.Size()), 1+dice.Int64N(3)
			row := b.Convert(indexType, b.Op(ir.OpRem, last, b.Int(ir.U32, 1+dice.Int64N(elements/columns))))
			index := b.Add(b.Mul(row, b.Int(indexType, columns)), b.Int(indexType, dice.Int64N(columns)))
			access := ir.Value{Op: ir.OpLoad, Type: typ, Mem: array, Args: []*ir.Value{index}, Scale: int64(typ.Size())}
			if dice.IntN(2) == 0 {
				last = b.Convert(ir.U32, b.Emit(access))
				continue
			}
			access.Op, access.Type, access.Args = ir.OpStore, ir.Void, append(access.Args, b.Convert(typ, b.Op(ir.OpNot, last)))
			b.Emit(access)
		}
		for at := range int64(size) {
			b.Print("{} {}\n", last, b.Load(array, b.Int(ir.I32, at)))
		}
		b.Return()
		words := irtrial.Words(0, 1, 2, 3, 7, -1, dice.Int32(), dice.Int32())
		optimize(t, b.Kernel, lower.Target{SlowArrays: true}, interp.Launch{Extent: [3]int{8}, Args: []interp.Arg{words}})
		if len(b.Kernel.Arrays) == 0 {
			freed++
		}
	}
	if freed < kernels*3/4 {
		t.Errorf("only %d of %d arrays became registers", freed, kernels)
	}
}
