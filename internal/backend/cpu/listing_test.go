package cpu_test

import (
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/cpu"
	"github.com/gokiln/kiln/internal/backend/cpu/amd64"
	"github.com/gokiln/kiln/internal/backend/cpu/arm64"
	"github.com/gokiln/kiln/internal/test/codejudge"
	"github.com/gokiln/kiln/ir"
)

// TestListings compiles for each instruction set on any host, and has LLVM judge the instructions that are in no table.
func TestListings(t *testing.T) {
	for set, target := range map[abi.InstructionSet]cpu.Target{abi.AVX2: amd64.Target{}, abi.AVX512: amd64.Target{Wide: true}, abi.Neon: arm64.Target{}} {
		for seed := range uint64(3) {
			k, _, err := randomPattern(seed)
			if err != nil {
				t.Fatal(err)
			}
			p, listing, err := cpu.Assembly(target, k, abi.MachineOptions{Set: set, Lanes: 32})
			if err != nil {
				t.Fatal(err)
			}
			codejudge.Check(t, map[bool]string{false: "x86_64", true: "aarch64"}[set == abi.Neon], p.Code, listing)
		}
	}
}

func TestOnlyLoopsThatComputeMuchPrefetch(t *testing.T) {
	for _, products := range []int{1, 12} {
		b := ir.NewElementKernel("columns", 1)
		in, out := b.Input("in", ir.F32), b.Output("out", ir.F32)
		sum, at := b.Var(b.Float(ir.F32, 0)), b.Var(b.Int(ir.I64, 0))
		b.Loop(func() {
			x := b.Load(in, b.Add(b.Get(at), b.Index(0)))
			for range products {
				b.Set(sum, b.Mul(b.Get(sum), x))
			}
			b.Set(at, b.Add(b.Get(at), b.Extent(0)))
			b.If(b.Le(b.Len(in), b.Get(at)), b.Break, nil)
		})
		b.Store(out, b.Index(0), b.Get(sum))
		k, err := b.Finish()
		if err != nil {
			t.Fatal(err)
		}
		_, code, err := cpu.Assembly(amd64.Target{}, k, abi.MachineOptions{Set: abi.AVX2})
		if got := strings.Contains(code, "prefetch"); err != nil || got != (products > 1) {
			t.Errorf("with %d products, prefetching is %t: %v", products, got, err)
		}
	}
}
