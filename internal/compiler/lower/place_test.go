package lower

import (
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/test/irtrial"
	"github.com/gokiln/kiln/ir"
)

// The kernel is light, so a thread takes several indices: in lock step in full tiles, and in turn at the edges.
func TestAFaultNamesItsIndex(t *testing.T) {
	for rank, extent := range map[int][3]int{1: {3000, 1, 1}, 2: {131, 19, 1}, 3: {67, 9, 3}} {
		b := ir.NewElementKernel("finder", rank)
		data, i := b.Output("data", ir.I32), b.Int(ir.I64, 0)
		for axis := rank - 1; axis >= 0; axis-- {
			i = b.MulAdd(i, b.Extent(axis), b.Index(axis))
		}
		x := b.Load(data, at(b, data, i))
		b.Pos = &ir.Pos{File: "p/f.go", Line: 3, Func: "p.f", Caller: &ir.Pos{File: "p/k.go", Line: 9, Func: "p.K"}}
		b.Check(b.Eq(x, b.Int(ir.I32, 0)), "found")
		b.Store(data, i, x)
		r := mustLower(t, finish(t, b))
		if r.Program.Tile == r.Program.Group {
			t.Errorf("rank %d: a thread has only one index", rank)
		}
		n := extent[0] * extent[1] * extent[2]
		for culprit := n - 1; culprit >= 0; culprit -= 293 {
			bytes := make([]byte, 4*n)
			bytes[4*culprit] = 1
			l, status := irtrial.Fresh(interp.Launch{Extent: extent, Args: []interp.Arg{{Bytes: bytes}}}), make([]byte, abi.StatusSize)
			// Two dispatches, so that the second has a base.
			groups := r.Program.Groups(extent)
			for _, part := range [][2][3]int{{{}, {1, groups[1], groups[2]}}, {{1}, {groups[0] - 1, groups[1], groups[2]}}} {
				if err := dispatch(r, l, status, part[0], part[1]); err != nil {
					t.Fatal(err)
				}
			}
			index := []int{culprit % extent[0], culprit / extent[0] % extent[1], culprit / extent[0] / extent[1]}
			want := abi.Fault{Kernel: "finder", File: "f.go", Line: 3, Message: "found", Calls: "p.f is called by p.K at k.go:9\n", Place: abi.AtIndex(index[:rank]...)}
			if got := outcome(r, l, status).Fault; got == nil || *got != want {
				t.Errorf("got %v, want %v", got, &want)
			}
		}
	}
}
