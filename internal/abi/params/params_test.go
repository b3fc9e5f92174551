package params

import (
	"slices"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/ir"
)

func TestLaunchWritesWhereTheCompilerReads(t *testing.T) {
	b := ir.NewElementKernel("k", 1)
	b.Scalar("flag", ir.Bool)
	b.Scalar("half", ir.I16)
	b.Input("x", ir.F32)
	b.Kernel.Params = append(b.Kernel.Params, ir.Param{Mem: &ir.Memory{Space: ir.Argument, Elem: ir.U16, Stride: 6, Count: 1}})
	b.Scalar("a", ir.F32)
	offsets, size := Offsets(b.Kernel)
	if want := []int{36, 38, 40, 56, 64}; !slices.Equal(offsets, want) || size != 72 {
		t.Fatalf("offsets %v and size %d, want %v and 72", offsets, size, want)
	}

	block := make([]byte, abi.HeaderSize(1))
	for i, p := range b.Kernel.Params {
		if size, align := Slot(p); p.Name == "x" {
			block = abi.AppendBuffer(block, uint64(i+1), 99)
		} else {
			block = abi.AppendValue(block, slices.Repeat([]byte{byte(i + 1)}, size), align)
		}
	}
	block = abi.EndBlock(block)
	for i, offset := range offsets {
		if block[offset] != byte(i+1) {
			t.Errorf("parameter %d is not at %d in %v", i+1, offset, block)
		}
	}
	if address, length := abi.ReadBuffer(block, offsets[2]); address != 3 || length != 99 || len(block) != size {
		t.Errorf("the buffer reads as %d, %d, in a block of %d bytes", address, length, len(block))
	}
}
