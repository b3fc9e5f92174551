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

// Whichever optional features a device lacks, its code requires none of those, and uses all the others.
func TestCodeFitsTheDevice(t *testing.T) {
	k := using(ir.OpFMA, 3, ir.F16, ir.F32, ir.F64)
	optional := slices.Concat(Specials, Float16, []string{abi.FeatureFMA, abi.FeatureDenormals32, abi.FeatureDenormals64})
	for _, missing := range append(optional, "none") {
		device := abi.Target{Features: slices.DeleteFunc(slices.Clone(optional), func(f string) bool { return f == missing })}
		device.Features = append(device.Features, abi.FeatureFloat64)
		p, err := ForDevice(k, device)
		if err != nil {
			t.Fatal(err)
		}
		for _, feature := range optional {
			want := feature != missing && !(slices.Contains(Float16, feature) && slices.Contains(Float16, missing))
			if slices.Contains(p.Requires, feature) != want {
				t.Errorf("without %s, the code requires %v", missing, p.Requires)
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
