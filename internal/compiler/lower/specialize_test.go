package lower

import (
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/abi/params"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/test/irtrial"
	"github.com/gokiln/kiln/ir"
)

// shapeOf returns the parts of a launch's shape that known picks.
func shapeOf(k *ir.Kernel, l interp.Launch, known func() bool) abi.Shape {
	shape := abi.Shape{Apart: known(), MaxGroups: [3]int{1, 1 << 16, 1 << 16}} // launch makes two dispatches along X
	for axis, n := range l.Extent {
		if known() {
			shape.Extent[axis] = n
		}
	}
	offsets, _ := params.Offsets(k)
	var starts []*byte
	for i, p := range k.Params {
		fixed, bytes := abi.Fixed{Offset: offsets[i], Bits: l.Args[i].Bits}, l.Args[i].Bytes
		if p.Mem != nil {
			fixed = abi.Fixed{Offset: offsets[i] + abi.BufferLength, Bits: uint64(int64(len(bytes)) / p.Mem.Stride)}
			start := unsafe.SliceData(bytes)
			shape.Apart, starts = shape.Apart && !slices.Contains(starts, start), append(starts, start)
			if uintptr(unsafe.Pointer(start))%abi.VectorAlign == 0 && known() {
				shape.Aligned = append(shape.Aligned, offsets[i])
			}
		}
		if known() {
			shape.Integers = append(shape.Integers, fixed)
		}
	}
	return shape
}

func lowerFor(t *testing.T, k *ir.Kernel, shape abi.Shape) *Result {
	t.Helper()
	target := everything
	target.Shape, target.Fences, target.LateLoads, target.SlowArrays = &shape, true, true, true
	r, err := Kernel(k, target)
	if err != nil {
		t.Fatalf("%v\n%v", err, k)
	}
	return r
}

func all() bool { return true }

func TestRandomKernelsSpecialized(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds/2; seed++ {
		k, launches := irtrial.Random(seed)
		dice := rand.New(rand.NewPCG(seed, 2))
		for i, l := range launches {
			if slices.Contains(l.Extent[:max(k.Rank, 1)], 0) {
				continue
			}
			shape := shapeOf(k, l, func() bool { return i%2 == 0 || dice.IntN(3) > 0 })
			agree(t, k, lowerFor(t, k, shape), l, false)
		}
	}
}

func TestSpecializedCodeHasNoGuardAndNoLoop(t *testing.T) {
	b := ir.NewElementKernel("rows", 1)
	in, out, width := b.Input("in", ir.I32), b.Output("out", ir.I32), b.Scalar("width", ir.I64)
	sum := b.Var(b.Int(ir.I32, 0))
	b.For(b.Int(ir.I64, 0), width, func(j *ir.Value) {
		b.Set(sum, b.Add(b.Get(sum), b.Load(in, at(b, in, b.MulAdd(b.Index(0), width, j)))))
	})
	b.Store(out, at(b, out, b.Index(0)), b.Get(sum))
	k, l := finish(t, b), launchOf(1024, irtrial.Ramp(3*1024), irtrial.Ramp(1024), irtrial.Int(3))
	r := lowerFor(t, k, shapeOf(k, l, all))
	agree(t, k, r, l, true)
	if len(r.Program.Sites) > 0 || count(r.Kernel, ir.OpLoop) > 0 || count(r.Kernel, ir.OpLen) > 0 {
		t.Errorf("checks, loops or lengths remain:\n%v", r.Kernel)
	}
}

func TestSpecializedStencilSharesItsRows(t *testing.T) {
	const width, height = 64, 8
	b := ir.NewElementKernel("stencil", 2)
	in, out, stride := b.Input("in", ir.I32), b.Output("out", ir.I32), b.Scalar("stride", ir.I64)
	cell := func(below int64) *ir.Value {
		return b.MulAdd(b.Add(b.Index(1), b.Int(ir.I64, below)), stride, b.Index(0))
	}
	sum := b.Int(ir.I32, 0)
	for below := range int64(3) {
		sum = b.Add(sum, b.Load(in, at(b, in, cell(below))))
	}
	b.Store(out, at(b, out, cell(0)), sum)
	k, l := finish(t, b), launchOf(width, irtrial.Ramp(width*(height+2)), irtrial.Ramp(width*height), irtrial.Int(width))
	l.Extent[1] = height
	r := lowerFor(t, k, shapeOf(k, l, all))
	agree(t, k, r, l, true)
	loads := 0
	for v := range r.Kernel.Body.All() {
		loads += boolInt(v.Op == ir.OpLoad && v.Mem.Name == "in")
	}
	if want := coarsening + 2; loads != want {
		t.Errorf("%d loads, want %d:\n%v", loads, want, r.Kernel)
	}
}

func TestOnlyLargeGathersGetWideGroups(t *testing.T) {
	for _, c := range []struct {
		gathers bool
		extent  int
		want    [3]int
	}{{true, leastWideExtent, wide}, {true, leastWideExtent - 1, groupSizes[1]}, {true, 0, groupSizes[1]}, {false, leastWideExtent, groupSizes[1]}} {
		b := ir.NewElementKernel("rows", 1)
		in, out := b.Input("in", ir.I32), b.Output("out", ir.I32)
		b.For(b.Int(ir.I64, 0), b.Index(0), func(j *ir.Value) {
			x := b.Load(in, at(b, in, j))
			if c.gathers {
				x = b.Load(in, at(b, in, b.Convert(ir.I64, x)))
			}
			b.Store(out, at(b, out, j), x)
		})
		r, err := Kernel(finish(t, b), Target{Lanes: 32, Shape: &abi.Shape{Extent: [3]int{c.extent}, MaxGroups: [3]int{1 << 16}}})
		if err != nil {
			t.Fatal(err)
		}
		if p := r.Program; p.Group != c.want || p.Tile != c.want {
			t.Errorf("%+v: got groups of %v and tiles of %v", c, p.Group, p.Tile)
		}
	}
}

// A device's approximation may differ from a compiler's in the last bit, so what general code leaves to the device must stay with it.
func TestSpecializingFoldsNoApproximation(t *testing.T) {
	for name, operand := range map[string]func(b *ir.Builder, n *ir.Value, out *ir.Memory) *ir.Value{
		"a conversion": func(b *ir.Builder, n *ir.Value, _ *ir.Memory) *ir.Value {
			return b.Mul(b.Convert(ir.F32, n), b.Float(ir.F32, 3))
		},
		"a choice": func(b *ir.Builder, n *ir.Value, _ *ir.Memory) *ir.Value {
			return b.Select(b.Lt(n, b.Int(ir.I64, 5)), b.Float(ir.F32, 2), b.Float(ir.F32, 3))
		},
		"a loop": func(b *ir.Builder, n *ir.Value, _ *ir.Memory) *ir.Value {
			x := b.Var(b.Float(ir.F32, 2))
			b.For(b.Int(ir.I64, 0), n, func(*ir.Value) { b.Set(x, b.Mul(b.Get(x), b.Get(x))) })
			return b.Get(x)
		},
		"a table": func(b *ir.Builder, n *ir.Value, _ *ir.Memory) *ir.Value {
			return b.Load(b.Table("table", ir.F32, irtrial.Ramp(4).Bytes), n)
		},
		"a buffer": func(b *ir.Builder, n *ir.Value, out *ir.Memory) *ir.Value {
			b.Store(out, n, b.Float(ir.F32, 2))
			return b.Load(out, b.Int(ir.I64, 3))
		},
	} {
		b := ir.NewElementKernel("k", 1)
		out, n := b.Output("out", ir.F32), b.Scalar("n", ir.I64)
		b.Store(out, b.Index(0), b.Op(ir.OpExp2, operand(b, n, out)))
		k, l := finish(t, b), launchOf(1, irtrial.Ramp(4), irtrial.Int(3))
		r := lowerFor(t, k, shapeOf(k, l, all))
		if agree(t, k, r, l, true); count(r.Kernel, ir.OpExp2) == 0 {
			t.Errorf("%s: the exponential is folded:\n%v", name, r.Kernel)
		}
	}
}

// The device's power and the emulated one differ in the last bit, so a shape must not change which is used.
func TestSpecializingKeepsTheDevicesPowers(t *testing.T) {
	for _, alsoWhole := range []bool{false, true} {
		b := ir.NewElementKernel("k", 1)
		out, n := b.Output("out", ir.F32), b.Scalar("n", ir.I64)
		x := b.Load(out, b.Index(0))
		flushed := b.Select(b.Lt(x, b.Float(ir.F32, -126)), b.Float(ir.F32, 0), b.Op(ir.OpExp2, x))
		result := b.Op(ir.OpDiv, b.Float(ir.F32, 1), flushed)
		if alsoWhole { // in this shape, of the very same operand
			same := b.Select(b.Lt(n, b.Int(ir.I64, 5)), x, b.Op(ir.OpNeg, x))
			result = b.Add(result, b.Op(ir.OpExp2, same))
		}
		b.Store(out, b.Index(0), result)
		k := finish(t, b)
		shape := shapeOf(k, launchOf(1, irtrial.Ramp(4), irtrial.Int(3)), all)
		native := func(_ *ir.Kernel, v *ir.Value) bool { return v.Op != ir.OpExp2 }
		r, err := Kernel(k, Target{FlushedExp2: true, Native: native, Shape: &shape})
		if err != nil {
			t.Fatal(err)
		}
		kept := 0
		for v := range r.Kernel.Body.All() {
			if IsFlushedExp2(v) {
				kept++
			}
		}
		if kept == 0 || kept != count(r.Kernel, ir.OpExp2) {
			t.Errorf("%d flushed powers are left to the device, of %d:\n%v", kept, count(r.Kernel, ir.OpExp2), r.Kernel)
		}
	}
}

func TestTalliesGiveEachIndexItsOwnTicket(t *testing.T) {
	b := ir.NewElementKernel("list", 1)
	list, length := b.Output("list", ir.I32), b.Output("length", ir.I32)
	i := b.Convert(ir.I32, b.Index(0))
	b.If(b.Eq(b.Op(ir.OpRem, i, b.Int(ir.I32, 3)), b.Int(ir.I32, 0)), func() {
		b.Store(list, at(b, list, b.Atomic(ir.OpAtomicAdd, length, b.Int(ir.I64, 0), b.Int(ir.I32, 1))), b.Add(i, b.Int(ir.I32, 1)))
	}, nil)
	target := everything
	target.Votes = true
	r, err := Kernel(finish(t, b), target)
	if err != nil || !r.VotesApart {
		t.Fatalf("the additions are not joined: %v", err)
	}
	const n = 3 * 1024 // whole groups, since the interpreter's lanes must vote together
	got, err := launch(r, launchOf(n, irtrial.Words(make([]int32, n/3)...), irtrial.Words(0)))
	if err != nil || got.Fault != nil {
		t.Fatal(err, got.Fault)
	}
	listed := unsafe.Slice((*int32)(unsafe.Pointer(&got.Args[0].Bytes[0])), n/3)
	slices.Sort(listed)
	for place, v := range listed {
		if int(v) != 3*place+1 {
			t.Fatalf("the list, sorted, has %d at %d", v, place)
		}
	}
}
