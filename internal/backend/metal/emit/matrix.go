package emit

import (
	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/llvm"
)

// lowerKernel uses the matrix unit where it suits the kernel, and its wider padding fits in shared memory.
func lowerKernel(k *ir.Kernel, hasUnit bool) (*lower.Result, error) {
	if hasUnit && tiles.SimdUnit.Suits(k) {
		lowered, err := lower.Kernel(k, lower.Target{Name: Target, Native: native, Unit: tiles.SimdUnit})
		if err != nil || lowered.Program.Shared <= air.MaxSharedBytes {
			return lowered, err
		}
	}
	return lower.Kernel(k, lower.Target{Name: Target, Native: native})
}

// multiplyAccumulate translates [intrinsic.SimdMulAdd]. AIR gives a simdgroup_matrix 64 lanes,
// of which the first two are the thread's elements.
func (e *emitter) multiplyAccumulate(elements []llvm.Value) llvm.Value {
	whole := llvm.Vector(64, llvm.Float)
	var matrices []llvm.Value
	for i := 0; i < len(elements); i += 2 {
		matrices = append(matrices, e.vector(whole, elements[i:i+2]...))
	}
	sum := e.symbols.Call(e.Builder, "air.simdgroup_matrix_8x8_multiply_accumulate.v64f32.v64f32.v64f32.v64f32", whole, matrices...)
	return e.vector(llvm.Vector(2, llvm.Float), e.Op(llvm.OpExtractElement, sum, i32(0)), e.Op(llvm.OpExtractElement, sum, i32(1)))
}
