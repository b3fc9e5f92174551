package spirv

import (
	"testing"

	"github.com/gokiln/kiln/internal/binary/spirv/spec"
	"github.com/gokiln/kiln/ir"
)

// A barrier that orders only shared memory is no sign of tiles, and must not keep the driver from unrolling.
func TestLoopBesideBarrierMayBeUnrolled(t *testing.T) {
	if unrollableLoops(t, 0) == 0 {
		t.Error("no loop may be unrolled")
	}
}

func TestLoopWithManyLoadsIsNotUnrolled(t *testing.T) {
	if n := unrollableLoops(t, 16); n != 0 {
		t.Errorf("%d loops may be unrolled", n)
	}
}

// unrollableLoops compiles a barrier and then a loop with so many loads, and counts the loops that a driver may unroll.
func unrollableLoops(t *testing.T, loads int64) (count int) {
	b := ir.NewGroupKernel("k", 64, 1, 1)
	n, out, shared := b.Scalar("n", ir.U32), b.Output("out", ir.U32), b.Shared("s", ir.U32, 1)
	b.Barrier()
	x := b.Var(b.Load(shared, b.Int(ir.U32, 0)))
	b.For(b.Local(0), n, func(i *ir.Value) {
		b.Set(x, b.MulAdd(b.Get(x), i, n))
		for j := range loads {
			b.Set(x, b.Add(b.Get(x), b.Load(out, b.Add(b.Get(x), b.Int(ir.U32, j)))))
		}
	})
	b.Store(out, b.Local(0), b.Get(x))
	k, err := b.Finish()
	if err != nil {
		t.Fatal(err)
	}
	m, err := Compile(k, Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, words := range instructions(m.Words, spec.OpLoopMerge) {
		if words[3] == uint32(spec.LoopControlNone) {
			count++
		}
	}
	return count
}

// instructions returns the words of each of a module's instructions that has an opcode.
func instructions(module []uint32, op spec.Op) (found [][]uint32) {
	const headerWords = 5
	for words := module[headerWords:]; len(words) > 0; words = words[words[0]>>16:] {
		if spec.Op(words[0]&0xffff) == op {
			found = append(found, words[:words[0]>>16])
		}
	}
	return found
}
