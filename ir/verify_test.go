package ir_test

import (
	"strings"
	"testing"

	"github.com/gokiln/kiln/ir"
)

// A scene is a group kernel with something of each kind to misuse.
type scene struct {
	*ir.Builder
	in, out *ir.Memory
	i, x    *ir.Value
}

func newScene() scene {
	b := ir.NewGroupKernel("k", 8, 1, 1)
	return scene{b, b.Input("in", ir.F32), b.Output("out", ir.F32), b.Local(0), b.Scalar("x", ir.F32)}
}

func (s scene) nest(depth int) {
	if depth > 0 {
		s.If(s.Bool(true), func() { s.nest(depth - 1) }, nil)
	}
}

func TestVerifyRefuses(t *testing.T) {
	other := newScene()
	for want, misuse := range map[string]func(s scene){
		"`%2: f32 = add %x, %1`: operand 2 is u32, but must be f32": func(s scene) { s.Add(s.x, s.i) },
		"operand 2 is nil":                   func(s scene) { s.Add(s.x, nil) },
		"operand 1 is nil":                   func(s scene) { s.Extract(s.Convert(ir.F32, nil), 0) },
		"void is not a type of element":      func(s scene) { s.For(nil, nil, nil) },
		"the memory is nil":                  func(s scene) { s.Store(nil, s.Len(nil), s.Atomic(ir.OpAtomicAdd, nil, s.Get(nil))) },
		"not one of this kernel's":           func(s scene) { s.Load(other.in, s.i) },
		"belongs to another kernel":          func(s scene) { s.Add(s.x, other.x) },
		"this kernel's Const did not make":   func(s scene) { s.Add(s.x, other.Float(ir.F32, 1)) },
		"takes 1 operand, not 0":             func(s scene) { s.Op(ir.OpNeg) },
		"op200 is not an instruction":        func(s scene) { s.Op(200) },
		"shl is not defined on f32":          func(s scene) { s.Op(ir.OpShl, s.x, s.x) },
		"sqrt is not defined on u32":         func(s scene) { s.Op(ir.OpSqrt, s.i) },
		"f32 has 4 bytes, but f64 has 8":     func(s scene) { s.Bitcast(ir.F64, s.x) },
		"bitcast is not defined on boolx4":   func(s scene) { s.Bitcast(ir.Bool.Vector(4), s.x) },
		"f32x2 has no lane -1":               func(s scene) { s.Extract(s.Vector(s.x, s.x), -1) },
		"1 to 8 lanes":                       func(s scene) { s.LoadAs(ir.F32.Vector(9), s.in, s.i) },
		"the memory is read-only":            func(s scene) { s.Store(s.in, s.i, s.x) },
		"the index is f32":                   func(s scene) { s.Load(s.in, s.x) },
		"atomic.or is not defined on f32":    func(s scene) { s.Atomic(ir.OpAtomicOr, s.out, s.i, s.x) },
		"not private memory":                 func(s scene) { s.Atomic(ir.OpAtomicLoad, s.Var(s.i), s.i) },
		"index needs an element kernel":      func(s scene) { s.Index(0) },
		"the axis must be from 0 to 2":       func(s scene) { s.Group(-1) },
		"break is outside a loop":            func(s scene) { s.Break() },
		"it follows return":                  func(s scene) { s.Return(); s.Barrier() },
		"2 placeholders for 1 operand":       func(s scene) { s.Print("{} {{} {}", s.x) },
		"shared memory is past the limit":    func(s scene) { s.Shared("s", ir.F64, 1<<62) },
		"its size is negative":               func(s scene) { s.Private("p", ir.F32, -1) },
		"3 bytes of data for 0 elements":     func(s scene) { s.Table("t", ir.F32, make([]byte, 3)) },
		"past the limit of 65536 threads":    func(s scene) { s.Kernel.Group = [3]int{1 << 62, 4, 1} },
		"the grid [4 0 0] must have":         func(s scene) { s.Kernel.Grid[0] = 4 },
		"nested past the limit of 1000":      func(s scene) { s.nest(1001) },
		"must be a scalar parameter":         func(s scene) { s.Scalar("v", ir.F32.Vector(2)) },
		"it is listed twice":                 func(s scene) { s.Block.Values = append(s.Block.Values, s.i) },
		"an instruction is nil":              func(s scene) { s.Block.Values = append(s.Block.Values, nil) },
		"operand 2 is f32, but must be u32":  func(s scene) { s.Op(ir.OpSubgroupShuffle, s.x, s.x) },
		"operand 1 is u32, but must be bool": func(s scene) { s.If(s.i, nil, nil) },
		"out of scope": func(s scene) {
			var inner *ir.Value
			s.If(s.Bool(true), func() { inner = s.Add(s.x, s.x) }, nil)
			s.Store(s.out, s.i, inner)
		},
	} {
		s := newScene()
		misuse(s)
		if _, err := s.Finish(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestCloneIsIndependent(t *testing.T) {
	s := newScene()
	s.For(s.Int(ir.U32, 0), s.i, func(j *ir.Value) { s.Store(s.out, j, s.MulAdd(s.Load(s.in, j), s.x, s.Float(ir.F32, 0.1))) })
	s.nest(1000)
	k, err := s.Finish()
	if err != nil {
		t.Fatal(err)
	}
	text, clone := k.String(), k.Clone()
	for v := range k.Body.All() {
		v.Op = ir.OpInvalid
		clear(v.Args)
	}
	s.in.Elem, s.x.Type = ir.U8, ir.U8
	if err := ir.Verify(clone); err != nil || clone.String() != text {
		t.Errorf("the clone changed with the original: %v", err)
	}
}
