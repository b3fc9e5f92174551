package grad

import (
	"sync"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/internal/compiler/adjoint"
	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/jit"
)

// An end is where a move finds or puts floats: a shadow, or with no spread, a buffer of their own type.
type end struct {
	bytes  *kiln.Buffer[byte]
	start  int64 // before spreading
	spread int64
}

func (p *Pass) adjoints(s span) end {
	return end{p.shadowOf(aligned(s)), s.lo - aligned(s).lo, p.spread}
}

// read sets a buffer of x's type to the adjoints of x.
func (p *Pass) read(to *kiln.Buffer[byte], x Buffer) {
	if x.size() == 0 {
		return
	}
	if int64(len(x.layout)) > x.layout.largest() || len(x.layout.types()) > 1 {
		kiln.Clear(p.step, to)
	}
	p.move(end{bytes: to}, p.adjoints(x.span), x.span, x.floats())
}

// move adds the floats of a span to a shadow, or stores them in a buffer. The layout is from the start of the span's allocation.
func (p *Pass) move(to, from end, s span, floats layout) {
	unit, size := int64(floats.types()[0].Size()), floats.largest()
	skip := (unit - s.lo%unit) % unit
	kind := mover{floats.shifted(-s.lo - skip), to.spread, from.spread}
	kernel, err := movers.get(kind, kind.compile)
	if kiln.Fail(p.step, err) == nil {
		count := int((s.size() - skip) / unit)
		kernel.Launch(p.step, []int{count}, words(p.step, to.bytes, size), int(to.start+skip), words(p.step, from.bytes, size), int(from.start+skip))
	}
}

// A mover is the kernel for one kind of move. It has an index for each place where the smallest of the floats could be.
type mover struct {
	floats   layout
	to, from int64 // spreads
}

var movers memo[mover, *jit.Kernel]

func (m mover) compile() (*jit.Kernel, error) {
	types, word := m.floats.types(), arith.Unsigned(m.floats.largest())
	b := ir.NewElementKernel("move"+adjoint.Suffix, 1)
	to, toStart := b.Output("to", word), b.Scalar("toStart", ir.I64)
	from, fromStart := b.Input("from", word), b.Scalar("fromStart", ir.I64)
	at := b.Mul(b.Index(0), b.Int(ir.I64, int64(types[0].Size())))
	here := b.Load(b.Table("layout", ir.U8, []byte(m.floats)), b.Op(ir.OpRem, at, b.Int(ir.I64, int64(len(m.floats)))))
	for _, t := range types {
		typeAt := func(spread int64) ir.Type {
			if spread == 0 {
				return t
			}
			return adjoint.Wide(t)
		}
		access := func(op ir.Op, result ir.Type, memory *ir.Memory, start *ir.Value, spread int64, operands ...*ir.Value) *ir.Value {
			return b.Emit(ir.Value{Op: op, Type: result, Mem: memory, Scale: max(spread, 1), Args: append([]*ir.Value{b.Add(at, start)}, operands...)})
		}
		b.If(b.Or(b.Bool(len(m.floats) == t.Size()), b.Eq(here, b.Int(ir.U8, int64(t)))), func() {
			x := b.Convert(typeAt(m.to), access(ir.OpLoad, typeAt(m.from), from, fromStart, m.from))
			if m.to != 0 {
				x = b.Add(access(ir.OpLoad, x.Type, to, toStart, m.to), x)
			}
			access(ir.OpStore, ir.Void, to, toStart, m.to, x)
		}, nil)
	}
	k, err := b.Finish()
	if err != nil {
		return nil, err
	}
	return jit.Compile(k)
}

// A memo makes the value for each key once. Any number of goroutines may use it.
type memo[K comparable, V any] struct{ made sync.Map }

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	once, ok := m.made.Load(key)
	if !ok {
		once, _ = m.made.LoadOrStore(key, sync.OnceValues(compute))
	}
	return once.(func() (V, error))()
}
