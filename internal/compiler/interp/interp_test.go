package interp_test

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/ir"
)

// run gives the kernel's only parameter n words, and returns them.
func run(t *testing.T, b *ir.Builder, l interp.Launch, n int) ([]uint32, error) {
	t.Helper()
	k, err := b.Finish()
	if err != nil {
		t.Fatal(err)
	}
	l.Args = []interp.Arg{{Bytes: make([]byte, 4*n)}}
	runErr := interp.Run(k, l)
	words := make([]uint32, n)
	if _, err := binary.Decode(l.Args[0].Bytes, binary.LittleEndian, words); err != nil {
		t.Fatal(err)
	}
	return words, runErr
}

var once = interp.Launch{Extent: [3]int{1, 1, 1}, Lanes: 4}

func TestThreadsWorkTogether(t *testing.T) {
	op := func(op ir.Op) func(*ir.Builder, *ir.Value) *ir.Value {
		return func(b *ir.Builder, x *ir.Value) *ir.Value { return b.Op(op, x) }
	}
	for name, c := range map[string]struct {
		compute func(b *ir.Builder, x *ir.Value) *ir.Value
		want    []uint32
	}{
		"sum":     {op(ir.OpSubgroupSum), []uint32{10, 10, 10, 10, 11, 11}},
		"min":     {op(ir.OpSubgroupMin), []uint32{1, 1, 1, 1, 5, 5}},
		"prefix":  {op(ir.OpSubgroupPrefixSum), []uint32{0, 1, 3, 6, 0, 5}},
		"uniform": {op(ir.OpUniform), []uint32{1, 1, 1, 1, 1, 1}},
		"shuffle": {func(b *ir.Builder, x *ir.Value) *ir.Value { return b.Op(ir.OpSubgroupShuffle, x, x) }, []uint32{2, 3, 4, 1, 6, 0xa5a5a5a5}},
		"ballot": {func(b *ir.Builder, x *ir.Value) *ir.Value {
			return b.Convert(ir.U32, b.Op(ir.OpSubgroupBallot, b.Gt(x, b.Int(ir.U32, 2))))
		}, []uint32{12, 12, 12, 12, 3, 3}},
		"barrier": {func(b *ir.Builder, x *ir.Value) *ir.Value {
			s := b.Shared("s", ir.U32, 7)
			b.Store(s, x, x)
			b.Barrier()
			return b.Load(s, b.Sub(b.Int(ir.U32, 6), x))
		}, []uint32{5, 4, 3, 2, 1, 0}},
		"loop": {func(b *ir.Builder, x *ir.Value) *ir.Value {
			sum := b.Var(b.Int(ir.U32, 0))
			b.For(b.Int(ir.U32, 2), x, func(i *ir.Value) { b.Set(sum, b.Add(b.Get(sum), i)) })
			return b.Get(sum)
		}, []uint32{0, 0, 2, 5, 9, 14}},
		"unstored": {func(b *ir.Builder, x *ir.Value) *ir.Value { return b.Load(b.Private("p", ir.U32, 7), x) }, slices.Repeat([]uint32{0xa5a5a5a5}, 6)},
	} {
		b := ir.NewGroupKernel(name, 3, 2, 1)
		i := b.MulAdd(b.Local(1), b.Int(ir.U32, 3), b.Local(0))
		b.Store(b.Output("out", ir.U32), i, c.compute(b, b.Add(i, b.Int(ir.U32, 1))))
		if got, err := run(t, b, once, 6); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, %v, want %v", name, got, err, c.want)
		}
	}
}

func TestUndefinedIsReported(t *testing.T) {
	for want, body := range map[string]func(b *ir.Builder, out *ir.Memory, i *ir.Value){
		`load of u32 at byte 8 of buffer "out" is out of range`: func(b *ir.Builder, out *ir.Memory, i *ir.Value) { b.Load(out, i) },
		"at byte -4":             func(b *ir.Builder, out *ir.Memory, _ *ir.Value) { b.Load(out, b.Int(ir.I8, -1)) },
		"not aligned to 4 bytes": func(b *ir.Builder, out *ir.Memory, i *ir.Value) { b.Load(out, i).Offset = 1 },
		"barrier is not reached by all threads": func(b *ir.Builder, _ *ir.Memory, i *ir.Value) {
			b.If(b.Convert(ir.Bool, i), b.Barrier, nil)
		},
		"limit of 1024 MiB": func(b *ir.Builder, _ *ir.Memory, i *ir.Value) {
			b.Kernel.Group[0] = 1024
			b.Store(b.Private("p", ir.U32, 1<<20), i, i)
			b.Barrier()
		},
		"subgroup.sum is not reached by all lanes": func(b *ir.Builder, _ *ir.Memory, i *ir.Value) {
			b.If(b.Convert(ir.Bool, i), nil, b.Return)
			b.Op(ir.OpSubgroupSum, i)
		},
	} {
		b := ir.NewGroupKernel("k", 4, 1, 1)
		body(b, b.Output("out", ir.U32), b.Local(0))
		if _, err := run(t, b, once, 2); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestPrintAndFault(t *testing.T) {
	b := ir.NewElementKernel("k", 2)
	b.Pos = &ir.Pos{File: "pkg/k.go", Line: 7}
	x, y, n := b.Index(0), b.Index(1), b.Len(b.Output("out", ir.U32))
	b.Print("{},{} ", x, y)
	b.Check(b.Lt(y, n), "{} of {}", y, n)
	var output strings.Builder
	_, err := run(t, b, interp.Launch{Extent: [3]int{2, 3}, Output: &output}, 1)
	fault, ok := errors.AsType[*abi.Fault](err)
	if !ok || *fault != (abi.Fault{Kernel: "k", File: "k.go", Line: 7, Message: "1 of 1", Place: abi.AtIndex(0, 1)}) || output.String() != "0,0 1,0 0,1 " {
		t.Errorf("got %v after the output %q", err, &output)
	}
}

func TestRangesShareAtomics(t *testing.T) {
	b := ir.NewElementKernel("count", 1)
	b.Atomic(ir.OpAtomicAdd, b.Output("out", ir.I64), b.Int(ir.I32, 0), b.Index(0))
	b.Return()
	p, err := interp.Compile(b.Kernel)
	if err != nil {
		t.Fatal(err)
	}
	const n = 40_000
	sum := make([]byte, 8)
	job, err := p.Bind(interp.Launch{Extent: [3]int{n}, Args: []interp.Arg{{Bytes: sum}}})
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	for lo := 0; lo < n; lo += n / 4 {
		running.Go(func() {
			if err := job.Run(lo, lo+n/4); err != nil {
				t.Error(err)
			}
		})
	}
	running.Wait()
	if got := binary.LittleEndian.Uint64(sum); got != n*(n-1)/2 {
		t.Errorf("the sum is %d", got)
	}
}
