package tiles

import (
	"github.com/gokiln/kiln/internal/abi/intrinsic"
	"github.com/gokiln/kiln/ir"
)

// Shorthands for the code that expansion emits.

func (e *expander) array(elem ir.Type, bytes int) *ir.Memory {
	m := e.Builder.Shared("tile", elem, bytes/elem.Size())
	e.arrays = append(e.arrays, m)
	return m
}

func (e *expander) target(id intrinsic.ID, t ir.Type, m *ir.Memory, args ...*ir.Value) *ir.Value {
	return e.Emit(ir.Value{Op: ir.OpTarget, Intrinsic: id, Type: t, Mem: m, Args: args})
}

// signal emits an instruction of the target for its effect alone.
func (e *expander) signal(id intrinsic.ID, m *ir.Memory, args ...*ir.Value) {
	e.target(id, ir.U32, m, args...)
}

// rolled is a loop over 0 to n, a multiple of step, in a form that the optimiser does not unroll.
func (e *expander) rolled(n, step int, body func(i *ir.Value)) {
	if n == step {
		body(e.u32(0))
		return
	}
	counter := e.Var(e.u32(0))
	e.Loop(func() {
		i := e.Get(counter)
		body(i)
		next := e.Add(i, e.u32(step))
		e.Set(counter, next)
		e.If(e.Eq(next, e.u32(n)), e.Break, nil)
	})
}

func (e *expander) u32(n int) *ir.Value { return e.Int(ir.U32, int64(n)) }
func (e *expander) i64(n int) *ir.Value { return e.Int(ir.I64, int64(n)) }

func (e *expander) flag(on bool) *ir.Value {
	if on {
		return e.u32(1)
	}
	return e.u32(0)
}

func (e *expander) times(x *ir.Value, n int) *ir.Value { return e.Mul(x, e.Int(x.Type, int64(n))) }

// over and modulo take a power of two.
func (e *expander) over(x *ir.Value, n int) *ir.Value {
	return e.Op(ir.OpShr, x, e.Int(x.Type, int64(log2(n))))
}
func (e *expander) modulo(x *ir.Value, n int) *ir.Value { return e.And(x, e.Int(x.Type, int64(n-1))) }

func (e *expander) whole(p place) *ir.Value { return e.Add(p.base, e.u32(p.offset)) }

func (e *expander) lanes(x *ir.Value) []*ir.Value {
	lanes := []*ir.Value{x}
	if x.Type.Lanes() > 1 {
		lanes = nil
		for i := range x.Type.Lanes() {
			lanes = append(lanes, e.Extract(x, i))
		}
	}
	return lanes
}

func (e *expander) vector(lanes []*ir.Value) *ir.Value {
	if len(lanes) == 1 {
		return lanes[0]
	}
	return e.Vector(lanes...)
}

func (e *expander) getAll(variables []*ir.Memory) (values []*ir.Value) {
	for _, m := range variables {
		values = append(values, e.Get(m))
	}
	return values
}

func (e *expander) setAll(variables []*ir.Memory, values []*ir.Value) {
	for i, v := range values {
		e.Set(variables[i], v)
	}
}

// A position is the byte index*scale + offset of a memory.
type position struct {
	mem           *ir.Memory
	index         *ir.Value
	scale, offset int
}

// read and put move a value that is aligned to its whole size, or to a chunk.
func (e *expander) read(t ir.Type, p position) *ir.Value { return e.access(ir.OpLoad, t, t, p) }
func (e *expander) put(p position, x *ir.Value)          { e.access(ir.OpStore, ir.Void, x.Type, p, x) }

func (e *expander) access(op ir.Op, result, moved ir.Type, p position, operands ...*ir.Value) *ir.Value {
	return e.Emit(ir.Value{Op: op, Type: result, Mem: p.mem, Scale: int64(p.scale), Offset: int64(p.offset),
		Imm: uint64(min(moved.Size(), chunkBytes)), Args: append([]*ir.Value{p.index}, operands...)})
}

func (e *expander) byteOf(p position) *ir.Value {
	return e.Add(e.times(p.index, p.scale), e.u32(p.offset))
}

// uncounted is rolled, to a power of two, in a form whose iterations no driver can count. It is for code that
// seldom runs. NVIDIA's Vulkan driver unrolls any loop whose iterations it can count, whatever it is told,
// and that costs the code around it registers.
func (e *expander) uncounted(n, step int, body func(i *ir.Value)) {
	if n == step {
		body(e.u32(0))
		return
	}
	counter := e.Var(e.thread)
	e.Loop(func() {
		i := e.Get(counter)
		body(e.Sub(i, e.thread))
		next := e.Add(i, e.u32(step))
		e.Set(counter, next)
		e.If(e.Eq(e.And(next, e.u32(n)), e.u32(n)), e.Break, nil)
	})
}
