package spirv

import (
	"slices"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/ir"
)

// using returns a kernel that applies an operator to each of the types.
func using(op ir.Op, arity int, types ...ir.Type) *ir.Kernel {
	b := ir.NewElementKernel("k", 1)
	for _, t := range types {
		m := b.Output(t.String(), t)
		b.Store(m, b.Index(0), b.Op(op, slices.Repeat([]*ir.Value{b.Load(m, b.Index(0))}, arity)...))
	}
	b.Return()
	return b.Kernel
}

func variants(t *testing.T, k *ir.Kernel) []*abi.Program {
	t.Helper()
	programs, err := Variants(k)
	if err != nil {
		t.Fatal(err)
	}
	return programs
}

func TestVariantsAreFew(t *testing.T) {
	for want, k := range map[int]*ir.Kernel{
		1: using(ir.OpMul, 2, ir.I32, ir.U8),
		2: using(ir.OpDot4, 3, ir.I32),
		3: using(ir.OpMul, 2, ir.F32),
	} {
		if got := variants(t, k); len(got) != want {
			t.Errorf("%d variants, want %d, of\n%v", len(got), want, k)
		}
	}
}

// Whichever optional features a device lacks, it gets a variant, and one that keeps NaN if it can.
func TestNoDeviceLosesSpecials(t *testing.T) {
	programs := variants(t, using(ir.OpFMA, 3, ir.F16, ir.F32, ir.F64))
	optional := slices.Concat(tiers...)
	for set := range 1 << len(optional) {
		var lacks []string
		for i, feature := range optional {
			if set>>i&1 != 0 {
				lacks = append(lacks, feature)
			}
		}
		i := slices.IndexFunc(programs, func(p *abi.Program) bool { return !overlap(p.Requires, lacks) })
		if i < 0 {
			t.Fatalf("no variant for a device that lacks %v", lacks)
		}
		for _, feature := range Specials {
			if !overlap(Specials, lacks) && !slices.Contains(programs[i].Requires, feature) {
				t.Fatalf("a device that lacks %v loses %s", lacks, feature)
			}
		}
	}
}

func TestNestingPastTheLimitIsRefused(t *testing.T) {
	b := ir.NewGroupKernel("deep", 1, 1, 1)
	m := b.Output("m", ir.U32)
	var nest func(depth int64)
	nest = func(depth int64) {
		if depth < maxNesting+10 {
			at := b.Int(ir.U32, depth)
			b.If(b.Eq(b.Load(m, at), at), func() { nest(depth + 1); b.Store(m, at, b.Group(0)) }, nil)
		}
	}
	nest(0)
	b.Return()
	if _, err := Compile(b.Kernel, Options{}); err == nil {
		t.Error("a module that no driver need take was written")
	}
}
