package spmd

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/ir"
)

// A value is what the lanes of a gang hold.
//
// An integer or a bool that is linear is a scalar and a stride. Anything else is parts: a vector
// for each run of lanes, or a mask for a bool. A uniform float has the same vector for all its
// parts, so a processor needs no scalar floats. Integers of under 32 bits are extended to 32.
type value struct {
	// Go keeps a struct of up to four fields and four words in registers. A larger one would be
	// copied at each call here, which adds hundreds of kilobytes to every program.
	typed
	scalar mir.Reg
	stride int64
	regs   *[]mir.Reg // the parts
}

type typed struct {
	t       ir.Type
	uniform bool
}

//go:noinline
func inParts(t ir.Type, parts []mir.Reg) value { return value{typed: typed{t: t}, regs: &parts} }

func strided(t ir.Type, r mir.Reg, stride int64) value {
	return value{typed: typed{t, stride == 0}, scalar: r, stride: stride}
}

// parts returns nil for a linear value.
//
//go:noinline
func (x value) parts() []mir.Reg {
	if x.regs == nil {
		return nil
	}
	return *x.regs
}

// as returns the same bits as another type of the same width. A scalar must stay an integer.
func (x value) as(t ir.Type) value {
	x.t = t
	return x
}

// held returns the type in which a t is kept in a register.
//
//go:noinline
func held(t ir.Type) ir.Type {
	switch {
	case t.Bits() >= 32:
		return t
	case t.IsSigned():
		return ir.I32
	}
	return ir.U32
}

// count returns how many parts a t has.
//
//go:noinline
func (g *gang) count(t ir.Type) int { return g.vectors * held(t).Size() / 4 }

// build returns the value whose parts are made one by one.
func (g *gang) build(t ir.Type, part func(i int) mir.Reg) value {
	parts := make([]mir.Reg, g.count(t))
	for i := range parts {
		if parts[i] = part(i); parts[i] == mir.None {
			return value{}
		}
	}
	return inParts(t, parts)
}

// made reports whether the processor had the instructions that were asked of it.
func (x value) made() bool { return x.t != ir.Void }

func (g *gang) repeat(t ir.Type, part mir.Reg) value {
	return value{typed: typed{t, true}, regs: new(slices.Repeat([]mir.Reg{part}, g.count(t)))}
}

func scalar(t ir.Type, r mir.Reg) value { return strided(t, r, 0) }

// constant returns the t with the low bits of bits.
func (g *gang) constant(t ir.Type, bits uint64) value {
	if t.IsFloat() {
		return g.repeat(t, g.f.Splat(t.Size(), bits))
	}
	n := arith.Extend(t, bits&arith.Mask(t))
	if t == ir.U32 {
		n = int64(int32(n)) // as an instruction would hold it
	}
	return scalar(t, g.f.Int(n))
}

//go:noinline
func (g *gang) int(t ir.Type, n int64) value { return g.constant(t, uint64(n)) }

//go:noinline
func (g *gang) float(t ir.Type, x float64) value {
	return g.constant(t, either(t == ir.F64, math.Float64bits(x), uint64(math.Float32bits(float32(x)))))
}

// bitsOf returns the bits of a constant integer.
func (g *gang) bitsOf(x value) (uint64, bool) {
	if !x.uniform || x.scalar == mir.None {
		return 0, false
	}
	n, ok := g.f.IntOf(x.scalar)
	return uint64(n) & arith.Mask(x.t), ok
}

// table returns the constant vector of lanes of that size, with lane(n) in each.
func (g *gang) table(size int, lane func(n int) int64) mir.Reg {
	data := make([]byte, 0, g.vectorBytes+8)
	for n := range g.vectorBytes / size {
		data = binary.LittleEndian.AppendUint64(data, uint64(lane(n)))[:(n+1)*size]
	}
	return g.f.Const(mir.Vector, data)
}

// spread returns the parts of any value.
func (g *gang) spread(x value) []mir.Reg {
	if x.parts() != nil {
		return x.parts()
	}
	t := held(x.t)
	n, constant := g.f.IntOf(x.scalar)
	switch {
	case x.t == ir.Bool && constant:
		return g.repeat(x.t, g.constMask(uint64(-n))).parts()
	case x.t == ir.Bool:
		return g.repeat(x.t, g.sel.MaskOf(x.scalar)).parts()
	case x.uniform && constant:
		return g.repeat(t, g.f.Splat(t.Size(), uint64(n))).parts()
	case x.uniform:
		return g.repeat(t, g.sel.Broadcast(t, x.scalar)).parts()
	}
	return g.build(t, func(i int) mir.Reg {
		first := i * g.vectorBytes / t.Size()
		steps := g.table(t.Size(), func(lane int) int64 { return n + int64(first+lane)*x.stride })
		if constant {
			return steps
		}
		return g.sel.Vector(ir.OpAdd, t, g.sel.Broadcast(t, x.scalar), steps, mir.None)
	}).parts()
}

// vector returns x in parts, with its bits taken as a t.
//
//go:noinline
func (g *gang) vector(t ir.Type, x value) value { return inParts(t, g.spread(x)) }

// laneNumbers returns first, first+1 and so on.
func (g *gang) laneNumbers(first value) value {
	if g.lanes > 1 {
		first.uniform, first.stride = false, 1
	}
	return first
}

// asUniform returns the value of lane 0 for all lanes. A float must have the same in all of its first part.
func (g *gang) asUniform(x value) value {
	switch {
	case x.parts() == nil:
		return scalar(x.t, x.scalar)
	case x.t.IsFloat():
		return g.repeat(x.t, x.parts()[0])
	case x.t == ir.Bool:
		return g.op(ir.OpAnd, scalar(ir.U32, g.sel.Bits(x.parts()[0])), g.int(ir.U32, 1)).as(ir.Bool)
	}
	return scalar(x.t, g.sel.First(held(x.t), x.parts()[0]))
}

// bitcast returns the bits of x as a t.
func (g *gang) bitcast(t ir.Type, x value) value {
	switch {
	case t.IsFloat() == x.t.IsFloat():
		return g.convert(t, x)
	case x.uniform:
		return g.asUniform(g.vector(t, x))
	}
	return g.vector(t, x)
}

// A variable carries a value across branches.
type variable struct {
	t     ir.Type
	shape shape
	at, n int // in the function's variables
}

func (g *gang) declare(t ir.Type, s shape) variable {
	v := variable{t, s, len(g.f.Vars), either(s.kind == linear, 1, g.count(t))}
	g.f.Vars = append(g.f.Vars, make([]mir.Reg, v.n)...)
	return v
}

func (g *gang) declareAll(values []*ir.Value) []variable {
	vars := make([]variable, len(values))
	for i, v := range values {
		vars[i] = g.declare(v.Type, g.shape(v))
	}
	return vars
}

// variableFor declares a variable that holds x.
//
//go:noinline
func (g *gang) variableFor(x value, s shape) variable {
	v := g.declare(x.t, s)
	g.set(v, x)
	return v
}

var (
	uniformShape = shape{kind: linear}
	varyingShape = shape{kind: varying}
)

// classes returns the kinds of registers that variables take.
func (g *gang) classes(vars ...variable) (classes []mir.Class) {
	for _, v := range vars {
		class := mir.Vector
		if v.shape.kind == linear && !v.t.IsFloat() {
			class = mir.Int
		} else if v.t == ir.Bool {
			class = g.maskClass
		}
		classes = append(classes, slices.Repeat([]mir.Class{class}, v.n)...)
	}
	return classes
}

func (g *gang) set(v variable, x value) {
	if v.shape.kind == linear && !v.t.IsFloat() {
		g.f.Vars[v.at] = x.scalar
	} else {
		copy(g.f.Vars[v.at:][:v.n], g.spread(x))
	}
}

// setActive is set for the active lanes only. A linear variable has the same value by every way.
func (g *gang) setActive(v variable, x value) {
	if v.shape.kind != linear && g.f.Vars[v.at] != mir.None && g.masked() {
		x = g.choose(g.mask, x, g.read(v))
	}
	g.set(v, x)
}

func (g *gang) read(v variable) value {
	regs := g.f.Vars[v.at:][:v.n]
	switch {
	case regs[0] == mir.None: // no lane has set it
		x := g.constant(v.t, 0)
		if v.shape.kind == linear && v.shape.stride != 0 {
			x.uniform, x.stride = false, v.shape.stride
		}
		return x
	case v.shape.kind != linear:
		return inParts(v.t, slices.Clone(regs))
	case v.t.IsFloat():
		return g.repeat(v.t, regs[0])
	}
	return strided(v.t, regs[0], v.shape.stride)
}

// forget ends the scope of the variables from the nth on.
//
//go:noinline
func (g *gang) forget(n int) { g.f.Vars = g.f.Vars[:n] }

// twoWays returns what quick gives, or what careful gives if quick goes to its label.
func (g *gang) twoWays(types []ir.Type, quick func(slow *mir.Label) []value, careful func() []value) []value {
	defer g.forget(len(g.f.Vars))
	vars := make([]variable, len(types))
	for i, t := range types {
		vars[i] = g.declare(t, varyingShape)
	}
	slow, done := g.f.NewColdLabel(), g.f.NewLabel()
	setAll := func(values []value) {
		for i, x := range values {
			g.set(vars[i], x)
		}
	}
	values := quick(slow)
	if !slow.Reached() {
		for i, x := range values {
			values[i] = g.vector(types[i], x)
		}
		return values
	}
	setAll(values)
	g.f.Jump(done)
	if g.f.Bind(slow) {
		setAll(careful())
	}
	g.f.Bind(done)
	results := make([]value, len(types))
	for i, v := range vars {
		results[i] = g.read(v)
	}
	return results
}
