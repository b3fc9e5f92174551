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

// AMD's RDNA 2 adds floats atomically only in shared memory, and Intel's Arc only in buffers.
func TestAtomicAdditionInOneKindOfMemory(t *testing.T) {
	b := ir.NewGroupKernel("k", 64, 1, 1)
	b.Kernel.FastMath = true
	out, cells, at := b.Output("out", ir.F32), b.Shared("cells", ir.F32, 64), b.Local(0)
	b.Atomic(ir.OpAtomicAdd, out, at, b.Atomic(ir.OpAtomicAdd, cells, at, b.Load(out, at)))
	b.Return()
	parts := []string{abi.AtomicAddIn(abi.FeatureAtomicFloat32, false), abi.AtomicAddIn(abi.FeatureAtomicFloat32, true)}
	for i, part := range parts {
		p, err := ForDevice(b.Kernel, abi.Target{Features: []string{part}})
		if err != nil {
			t.Fatal(err)
		}
		if !slices.Contains(p.Requires, part) || slices.Contains(p.Requires, parts[1-i]) || slices.Contains(p.Requires, abi.FeatureAtomicFloat32) {
			t.Errorf("with %s, the code requires %v", part, p.Requires)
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
