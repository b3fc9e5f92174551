package ir

// Int returns the constant n in every lane of t: wrapped for integers, and rounded for floats.
func (b *Builder) Int(t Type, n int64) *Value {
	if t.IsFloat() {
		return b.Kernel.Const(t, t.format().EncodeInt(uint64(max(n, -n)), n < 0))
	}
	return b.Kernel.Const(t, uint64(n))
}

// Float returns the constant nearest to x in every lane of t. Other types than floats get x as [OpConvert] gives it.
func (b *Builder) Float(t Type, x float64) *Value {
	if t.IsFloat() {
		return b.Kernel.Const(t, t.format().Encode(x))
	}
	return b.Convert(t, b.Float(F64.Vector(t.Lanes()), x))
}

// Bool returns true or false.
func (b *Builder) Bool(x bool) *Value {
	if x {
		return b.Kernel.Const(Bool, 1)
	}
	return b.Kernel.Const(Bool, 0)
}

// Op applies an operator, a subgroup operation or one that takes only tiles, and takes the result's type from the operands.
func (b *Builder) Op(op Op, args ...*Value) *Value {
	data := 0
	if op == OpSelect {
		data = 1
	}
	t := Void
	if data < len(args) && args[data] != nil {
		t = args[data].Type
	}
	switch {
	case op.Compares():
		t = Bool.Vector(t.Lanes())
	case op.OnTiles():
		t = tileResult(op, args)
	case op == OpSubgroupBallot:
		t = U64
	case op == OpVector:
		t = t.Vector(len(args))
	}
	// With a copy, the callers' lists stay on their stacks, which takes far less code.
	return b.Emit(Value{Op: op, Type: t, Args: append([]*Value(nil), args...)})
}

//go:noinline
func (b *Builder) binary(op Op, x, y *Value) *Value { return b.Op(op, x, y) }

// Add returns x + y.
func (b *Builder) Add(x, y *Value) *Value { return b.binary(OpAdd, x, y) }

// Sub returns x - y.
func (b *Builder) Sub(x, y *Value) *Value { return b.binary(OpSub, x, y) }

// Mul returns x * y.
func (b *Builder) Mul(x, y *Value) *Value { return b.binary(OpMul, x, y) }

// Div returns x / y.
func (b *Builder) Div(x, y *Value) *Value { return b.binary(OpDiv, x, y) }

// MulAdd returns x*y + z, with a float product rounded. [OpFMA] is the fused form.
func (b *Builder) MulAdd(x, y, z *Value) *Value { return b.Add(b.Mul(x, y), z) }

// And returns x & y, or x && y.
func (b *Builder) And(x, y *Value) *Value { return b.binary(OpAnd, x, y) }

// Or returns x | y, or x || y.
func (b *Builder) Or(x, y *Value) *Value { return b.binary(OpOr, x, y) }

// Not returns ^x, or !x.
func (b *Builder) Not(x *Value) *Value { return b.Op(OpNot, x) }

// Eq returns x == y.
func (b *Builder) Eq(x, y *Value) *Value { return b.binary(OpEq, x, y) }

// Ne returns x != y.
func (b *Builder) Ne(x, y *Value) *Value { return b.binary(OpNe, x, y) }

// Lt returns x < y.
func (b *Builder) Lt(x, y *Value) *Value { return b.binary(OpLt, x, y) }

// Le returns x <= y.
func (b *Builder) Le(x, y *Value) *Value { return b.binary(OpLe, x, y) }

// Gt returns x > y.
func (b *Builder) Gt(x, y *Value) *Value { return b.binary(OpLt, y, x) }

// Ge returns x >= y.
func (b *Builder) Ge(x, y *Value) *Value { return b.binary(OpLe, y, x) }

// Select returns x where cond holds, and y elsewhere.
func (b *Builder) Select(cond, x, y *Value) *Value { return b.Op(OpSelect, cond, x, y) }

// Convert returns the number x as a t.
func (b *Builder) Convert(t Type, x *Value) *Value { return b.cast(OpConvert, t, x) }

// Bitcast returns the bits of x as a t.
func (b *Builder) Bitcast(t Type, x *Value) *Value { return b.cast(OpBitcast, t, x) }

func (b *Builder) cast(op Op, t Type, x *Value) *Value {
	if x != nil && x.Type == t {
		return x
	}
	return b.Emit(Value{Op: op, Type: t, Args: []*Value{x}})
}

// Vector returns the vector of the given lanes.
func (b *Builder) Vector(lanes ...*Value) *Value { return b.Op(OpVector, lanes...) }

// Extract returns one lane of a vector.
func (b *Builder) Extract(x *Value, lane int) *Value {
	v := b.Op(OpExtract, x)
	v.Type, v.Imm = v.Type.Scalar(), uint64(lane)
	return v
}
