package lower

import (
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/abi/params"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/opt"
	"github.com/gokiln/kiln/ir"
)

// specializable reports whether the kernel may be compiled again for the shape of its launches.
// Under fast math that would change results, and a kernel with tiles has its own fast paths.
func (l *lowering) specializable(k *ir.Kernel) bool {
	return l.target.Shape != nil && !k.FastMath && !l.tiled
}

// A layout places a kernel's parameters in the argument block.
type layout struct {
	scalars map[*ir.Value]int
	arrays  map[*ir.Memory]int // buffers and arguments
}

func layoutOf(k *ir.Kernel) layout {
	l := layout{map[*ir.Value]int{}, map[*ir.Memory]int{}}
	offsets, _ := params.Offsets(k)
	for i, p := range k.Params {
		if p.Value != nil {
			l.scalars[p.Value] = offsets[i]
		} else {
			l.arrays[p.Mem] = offsets[i]
		}
	}
	return l
}

// field returns where v is in the argument block, if it is an integer or a bool that the launch gives.
func (l layout) field(v *ir.Value) (abi.Field, bool) {
	if v.Type.IsFloat() || v.Type.Lanes() != 1 {
		return abi.Field{}, false
	}
	if v.Op == ir.OpParam {
		return abi.Field{Offset: l.scalars[v], Size: v.Type.Size()}, true
	}
	if at, ok := opt.ArgumentPosition(v); ok {
		return abi.Field{Offset: l.arrays[v.Mem] + int(at), Size: v.Type.Size()}, true
	}
	return abi.Field{}, false
}

// listShapes notes, for the runtime, what of a launch the kernel could be specialised for.
func (l *lowering) listShapes(k *ir.Kernel) {
	places, shapes := layoutOf(k), abi.Shapes{}
	for _, p := range k.Params {
		if m := p.Mem; m != nil && m.Space == ir.Buffer {
			shapes.Buffers = append(shapes.Buffers, abi.BufferField{Offset: places.arrays[m], Stride: m.Stride, Written: !m.ReadOnly})
			shapes.Integers = append(shapes.Integers, abi.Field{Offset: places.arrays[m] + abi.BufferLength, Size: 8})
		}
	}
	if len(shapes.Buffers) > abi.MaxShapeBuffers {
		return
	}
	for v := range k.Body.All() {
		for _, arg := range v.Args {
			f, ok := places.field(arg)
			listed := func(other abi.Field) bool { return other.Offset == f.Offset }
			if ok && len(shapes.Integers) < abi.MaxShapeIntegers && !slices.ContainsFunc(shapes.Integers, listed) {
				shapes.Integers = append(shapes.Integers, f)
			}
		}
	}
	l.Program.Shapes = shapes
}

// specialize makes constants of what all launches of the target's shape have in common.
func (l *lowering) specialize(k *ir.Kernel) {
	l.listShapes(k)
	shape, listed := l.target.Shape, l.Program.Shapes
	if !shape.Known() || len(listed.Buffers) == 0 {
		return
	}
	places, fixed := layoutOf(k), map[abi.Field]uint64{}
	for _, n := range shape.Integers {
		if at := slices.IndexFunc(listed.Integers, func(f abi.Field) bool { return f.Offset == n.Offset }); at >= 0 {
			fixed[listed.Integers[at]] = n.Bits
		}
	}
	aligned := func(m *ir.Memory) bool { return slices.Contains(shape.Aligned, places.arrays[m]) }
	length := func(m *ir.Memory) (uint64, bool) {
		n, ok := fixed[abi.Field{Offset: places.arrays[m] + abi.BufferLength, Size: 8}]
		return n, ok
	}
	// An address with a low bit that is sure to be zero gives a zero that no compiler can see.
	even := slices.IndexFunc(k.Params, func(p ir.Param) bool {
		return p.Mem != nil && p.Mem.Space == ir.Buffer && (aligned(p.Mem) || p.Mem.Elem.Scalar().Size() > 1)
	})
	sources := roundingSources(k, l.target.ExactArithmetic)
	if even < 0 && len(sources) > 0 {
		return
	}

	edit.Rewrite(k, k.Body, func(b *ir.Builder, v *ir.Value) *ir.Value {
		for i, arg := range v.Args {
			f, ok := places.field(arg)
			if bits, isFixed := fixed[f]; ok && isFixed {
				if arg.Type == ir.Bool {
					bits = min(bits, 1)
				}
				v.Args[i] = k.Const(arg.Type, bits)
			}
		}
		switch v.Op {
		case ir.OpLen:
			if n, ok := length(v.Mem); ok {
				return k.Const(v.Type, n)
			}
		case ir.OpAddress:
			if aligned(v.Mem) {
				return b.And(b.Emit(*v), b.Int(ir.U64, -abi.VectorAlign))
			}
		}
		return v
	})
	if len(sources) > 0 {
		hideSources(k, sources, k.Params[even].Mem)
	}
	k.Extent = shape.Extent
	l.optimizer.Apart, l.optimizer.Aligned = shape.Apart, map[*ir.Memory]bool{}
	for _, p := range k.Params {
		if m := p.Mem; m != nil && m.Space == ir.Buffer {
			n, _ := length(m)
			m.Length, l.optimizer.Aligned[m] = int64(n), aligned(m)
		}
	}
	l.specialized = true
	l.optimizer.MarkKnown(k)
	opt.Fold(k)
}

// fixGrid makes constants of the header's values that follow from a known extent, once a group's tile is chosen.
// From then on, the kernel's extent is in groups.
func (l *lowering) fixGrid(k *ir.Kernel) {
	for axis, n := range k.Extent {
		if n == 0 || axis >= l.Program.Axes {
			k.Extent[axis] = 0
			continue
		}
		l.extent[axis] = k.Const(ir.I64, uint64(n))
		k.Extent[axis] = l.Program.GroupsAlong(axis, n)
		if k.Extent[axis] <= l.target.Shape.MaxGroups[axis] {
			l.base[axis] = k.Const(ir.U32, 0)
		}
	}
}
