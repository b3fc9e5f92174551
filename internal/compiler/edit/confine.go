package edit

import "github.com/gokiln/kiln/ir"

// Confine checks each access of a kernel whose own checks cannot be relied on.
// On a CPU, a stray one would reach the program's own memory.
func Confine(k *ir.Kernel) {
	Rewrite(k, k.Body, func(b *ir.Builder, v *ir.Value) *ir.Value {
		if Accesses(v) {
			Require(b, v, b.Check)
		}
		return v
	})
}

// Require passes on each condition that makes an access safe, with a message for when it fails.
func Require(b *ir.Builder, v *ir.Value, require func(condition *ir.Value, format string, args ...*ir.Value)) {
	m, t := v.Mem, Accessed(v)
	size, lane := int64(t.Size()), int64(t.Scalar().Size())
	index := b.Convert(ir.I64, v.Args[0])
	unsigned := func(x *ir.Value) *ir.Value { return b.Convert(ir.U64, x) }
	position := func() *ir.Value { return b.MulAdd(index, b.Int(ir.I64, v.Scale), b.Int(ir.I64, v.Offset)) }
	if v.Scale == m.Stride && v.Offset >= 0 && v.Offset <= m.Stride-size {
		require(b.Lt(unsigned(index), unsigned(b.Len(m))), "index out of range [{}] with length {}", index, b.Len(m))
	} else {
		at, bytes := position(), b.Mul(b.Len(m), b.Int(ir.I64, m.Stride))
		inside := b.And(b.Le(b.Int(ir.I64, 0), at), b.Le(at, b.Sub(bytes, b.Int(ir.I64, size))))
		require(inside, "an access of "+t.String()+" at byte {} is out of range of its {} bytes", at, bytes)
	}
	at := position()
	if m.Space == ir.Buffer && int64(m.Elem.Scalar().Size()) < lane {
		at = b.Add(at, b.Convert(ir.I64, b.Emit(ir.Value{Op: ir.OpAddress, Type: ir.U64, Mem: m})))
	} else if (v.Scale|v.Offset)%lane == 0 {
		return
	}
	require(b.Eq(b.And(at, b.Int(ir.I64, lane-1)), b.Int(ir.I64, 0)), "an access of "+t.String()+" is not aligned")
}
