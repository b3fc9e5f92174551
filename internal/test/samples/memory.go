package samples

import (
	"fmt"

	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/ir"
)

// widths are the types with which the samples reach one memory.
var widths = []ir.Type{ir.Bool, ir.I8, ir.U16, ir.I32, ir.U64, ir.U8.Vector(3), ir.I16.Vector(4), ir.U32.Vector(4)}

func memory() []Sample {
	return []Sample{
		vectorCopies(), mixedPrivate(), mixedShared(),
		table("short_table", 29), table("table", 203), table("long_table", 140_000),
		arguments("arguments", 1, false), arguments("indexed_arguments", 2, true),
		arguments("spilled_arguments", 9, true), arguments("huge_arguments", 300, true),
	}
}

// readAll loads every width at the byte index*16, and at positions whose alignment varies.
func (b *builder) readAll(m *ir.Memory, index *ir.Value) {
	for _, t := range widths {
		b.put(b.access(ir.OpLoad, t, m, index, 16, 0))
		b.put(b.access(ir.OpLoad, t, m, index, t.Scalar().Size(), 0))
	}
}

// vectorCopies moves vectors between buffers, with and without a stated alignment.
func vectorCopies() Sample {
	const n = 5
	b := elementKernel("vector_copies", n)
	for i, t := range []ir.Type{ir.Bool.Vector(4), ir.I8.Vector(2), ir.U8.Vector(8), ir.F16.Vector(8), ir.I16.Vector(3), ir.F32.Vector(4), ir.I32.Vector(6), ir.F64.Vector(4)} {
		m := b.buffer(fmt.Sprint("m", i), t.Scalar(), b.noise(n*256))
		aligned := b.access(ir.OpLoad, t, m, b.thread, 256, 16)
		aligned.Imm = 16
		loose := b.access(ir.OpLoad, t, m, b.thread, 256, 48+t.Scalar().Size())
		b.access(ir.OpStore, t, m, b.thread, 256, 128, loose).Imm = 16
		b.access(ir.OpStore, t, m, b.thread, 256, 192+t.Scalar().Size(), aligned)
		// A negative index, of a narrow type, with an offset that brings it back in range.
		b.put(b.access(ir.OpLoad, t.Unsigned(), m, b.Convert(ir.I8, b.Sub(b.thread, b.Int(ir.I64, n))), 256, 256*n))
	}
	return b.done()
}

func mixedPrivate() Sample {
	b := elementKernel("mixed_private", 4)
	source := b.buffer("source", ir.U64, b.noise(64))
	for _, narrowest := range []ir.Type{ir.U64, ir.U32, ir.U16, ir.Bool} {
		m := b.Private("", ir.U64, 8)
		b.For(b.u32(0), b.u32(8), func(i *ir.Value) { b.Store(m, i, b.Load(source, i)) })
		b.access(ir.OpStore, narrowest, m, b.thread, narrowest.Size(), 0, b.Convert(narrowest, b.thread))
		b.readAll(m, b.thread)
	}
	return b.done()
}

// mixedShared has neighbours write the bytes of one word, in arrays whose atomics need wider cells.
func mixedShared() Sample {
	const n = 24
	b := groupKernel("mixed_shared", n, 1, 1)
	me := b.local()
	for _, widest := range []ir.Type{ir.U32, ir.U64} {
		m := b.Shared("", ir.U64, 16)
		b.access(ir.OpStore, ir.U8, m, me, 1, 0, b.Convert(ir.U8, b.Add(me, b.u32(200))))
		b.access(ir.OpStore, ir.I16, m, me, 2, n, b.Convert(ir.I16, b.Not(me)))
		b.access(ir.OpAtomicAdd, widest, m, b.u32(0), 1, 72, b.Convert(widest, me))
		b.access(ir.OpAtomicMin, ir.I32, m, b.u32(0), 1, 84, b.Convert(ir.I32, b.Not(me)))
		b.access(ir.OpAtomicAdd, ir.F32, m, b.u32(0), 1, 80, b.Convert(ir.F32, me))
		b.access(ir.OpAtomicCAS, ir.U32, m, b.u32(0), 1, 92, b.Sub(me, b.u32(3)), b.u32(77))
		b.Barrier()
		b.readAll(m, b.And(me, b.u32(7)))
	}
	return b.done()
}

func table(name string, size int) Sample {
	const n = 12
	b := elementKernel(name, n)
	b.readAll(b.Table("table", ir.U8, b.noise(size)), b.Mul(b.thread, b.Int(ir.I64, int64((size/16-1)/(n-1)))))
	return b.done()
}

// arguments passes scalars of every type before and after an array of rows of 16 bytes.
func arguments(name string, rows int, indexed bool) Sample {
	b := elementKernel(name, 3)
	scalar := func(t ir.Type) {
		bits := edges(t)[11] & (1<<t.Bits() - 1)
		if t == ir.Bool {
			bits = 1
		}
		b.args = append(b.args, interp.Arg{Bits: bits})
		b.put(b.Scalar(fmt.Sprint("s", len(b.args)), t))
	}
	for _, t := range []ir.Type{ir.Bool, ir.I16, ir.I8, ir.F32, ir.F16} {
		scalar(t)
	}
	m := b.argument(16*rows, ir.U64.Vector(2))
	b.readAll(m, b.u32(rows-1))
	if indexed {
		b.readAll(m, b.Op(ir.OpRem, b.Mul(b.thread, b.Int(ir.I64, 149)), b.Len(m)))
	}
	for _, t := range []ir.Type{ir.U8, ir.F64, ir.I64} {
		scalar(t)
	}
	last := b.buffer("last", ir.I16, b.noise(10))
	b.put(b.Load(last, b.thread))
	b.put(b.Len(last))
	b.put(b.Eq(b.Emit(ir.Value{Op: ir.OpAddress, Type: ir.U64, Mem: last}), b.Int(ir.U64, 0)))
	return b.done()
}

// argument adds an array of that many bytes, passed by value.
func (b *builder) argument(size int, elem ir.Type) *ir.Memory {
	m := &ir.Memory{Name: "record", Space: ir.Argument, Elem: elem.Scalar(), Stride: int64(elem.Size()), Count: int64(size / elem.Size())}
	b.Kernel.Params = append(b.Kernel.Params, ir.Param{Name: m.Name, Mem: m})
	b.args = append(b.args, interp.Arg{Bytes: b.noise(size)})
	return m
}
