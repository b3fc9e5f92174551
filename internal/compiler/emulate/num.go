package emulate

import (
	"math"

	"github.com/gokiln/kiln/internal/abi/minifloat"
	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/ir"
)

// A builder collects the output of one rule.
type builder struct {
	ir.Builder
	*expander
	destination *ir.Block // where the output will go
}

func (e *expander) builder(pos *ir.Pos) *builder {
	return &builder{Builder: ir.Builder{Kernel: e.kernel, Block: &ir.Block{}, Pos: pos}, expander: e}
}

// A num is a value that knows its builder, so that rules read as formulas.
type num struct {
	*ir.Value
	b *builder
}

func (b *builder) num(v *ir.Value) num { return num{v, b} }

func (b *builder) operands(v *ir.Value) []num {
	nums := make([]num, len(v.Args))
	for i, arg := range v.Args {
		nums[i] = b.num(arg)
	}
	return nums
}

func values(nums ...num) []*ir.Value {
	out := make([]*ir.Value, len(nums))
	for i, x := range nums {
		out[i] = x.Value
	}
	return out
}

// Constants of x's type.
//
//go:noinline
func (x num) int(n int) num { return x.b.num(x.b.Int(x.Type, int64(n))) }

//go:noinline
func (x num) float(f float64) num { return x.b.num(x.b.Float(x.Type, f)) }

//go:noinline
func (x num) raw(bits uint64) num { return x.b.num(x.b.kernel.Const(x.Type, bits)) }

func (x num) inf() num { return x.float(math.Inf(1)) }
func (x num) nan() num { return x.raw(x.format().NaN()) }

func (x num) op(op ir.Op, rest ...num) num {
	return x.b.num(x.b.Op(op, append(values(x), values(rest...)...)...))
}

//go:noinline
func (x num) with(op ir.Op, y num) num { return x.op(op, y) }

func (x num) add(y num) num { return x.with(ir.OpAdd, y) }
func (x num) sub(y num) num { return x.with(ir.OpSub, y) }
func (x num) mul(y num) num { return x.with(ir.OpMul, y) }
func (x num) div(y num) num { return x.with(ir.OpDiv, y) }
func (x num) and(y num) num { return x.with(ir.OpAnd, y) }
func (x num) or(y num) num  { return x.with(ir.OpOr, y) }
func (x num) xor(y num) num { return x.with(ir.OpXor, y) }
func (x num) min(y num) num { return x.with(ir.OpMin, y) }
func (x num) max(y num) num { return x.with(ir.OpMax, y) }
func (x num) eq(y num) num  { return x.with(ir.OpEq, y) }
func (x num) ne(y num) num  { return x.with(ir.OpNe, y) }
func (x num) lt(y num) num  { return x.with(ir.OpLt, y) }
func (x num) le(y num) num  { return x.with(ir.OpLe, y) }
func (x num) neg() num      { return x.op(ir.OpNeg) }
func (x num) not() num      { return x.op(ir.OpNot) }
func (x num) abs() num      { return x.op(ir.OpAbs) }

func (x num) roughRecip() num {
	y := x.op(ir.OpRecip)
	y.Flags = ir.Approximate
	return y
}

// mulAdd may round once or twice. Every formula that uses it must be right either way.
//
//go:noinline
func (x num) mulAdd(y, z num) num { return x.op(ir.OpMaybeFMA, y, z) }

//go:noinline
func (x num) choose(ifTrue, ifFalse num) num { return x.op(ir.OpSelect, ifTrue, ifFalse) }

func (x num) plus(n int) num        { return x.add(x.int(n)) }
func (x num) times(f float64) num   { return x.mul(x.float(f)) }
func (x num) mask(bits uint64) num  { return x.and(x.raw(bits)) }
func (x num) flip(bits uint64) num  { return x.xor(x.raw(bits)) }
func (x num) shl(n int) num         { return x.shlBy(x.int(n)) }
func (x num) shr(n int) num         { return x.shrBy(x.int(n)) }
func (x num) shlBy(n num) num       { return x.op(ir.OpShl, n.to(x.Type)) }
func (x num) shrBy(n num) num       { return x.op(ir.OpShr, n.to(x.Type)) }
func (x num) isZero() num           { return x.eq(x.raw(0)) }
func (x num) nonZero() num          { return x.ne(x.raw(0)) }
func (x num) isNaN() num            { return x.ne(x) }
func (x num) isNegative() num       { return x.lt(x.raw(0)) }
func (x num) leadingZeros() num     { return x.op(ir.OpLeadingZeros).to(ir.I32) }
func (x num) negateIf(cond num) num { return cond.choose(x.neg(), x) }

//go:noinline
func (x num) to(t ir.Type) num { return x.b.num(x.b.Convert(t, x.Value)) }

//go:noinline
func (x num) as(t ir.Type) num { return x.b.num(x.b.Bitcast(t, x.Value)) }

func (x num) bits() num { return x.as(x.Type.Unsigned()) }

func (x num) format() minifloat.Format { return arith.Format(x.Type) }

// The parts of a float's bits.
func (x num) magnitude() num { return x.bits().mask(x.format().Sign() - 1) }
func (x num) sign() num      { return x.bits().mask(x.format().Sign()) }

// withSignOf returns x, whose own sign bit is clear, with that of y.
func (x num) withSignOf(y num) num { return x.bits().or(y.sign()).as(y.Type) }

// fuses reports whether the target has an exact FMA for x's type.
func (x num) fuses() bool { return x.b.has(ir.OpFMA, x.Type, x.Type, x.Type, x.Type) }

// supports reports whether the target has a unary operator for x's type.
func (x num) supports(op ir.Op) bool { return x.b.has(op, x.Type, x.Type) }

// branch returns the values of then where cond holds, and elsewhere unchanged.
func (cond num) branch(then func() []num, unchanged ...num) []num {
	b := cond.b
	v := b.Emit(ir.Value{Op: ir.OpIf, Args: values(cond)})
	v.Blocks = []*ir.Block{b.block(ir.OpYield, then), b.block(ir.OpYield, func() []num { return unchanged })}
	results := b.owned(ir.OpResult, v, unchanged)
	v.Results = values(results...)
	return results
}

// seldom is branch for a condition that few arguments meet.
func (cond num) seldom(then func() []num, unchanged ...num) []num {
	results := cond.branch(then, unchanged...)
	if cond.b.branches() {
		cond.b.rare[results[0].Owner.Blocks[0]] = true
	}
	return results
}

// shortcut returns what general gives. If the target branches, that seldom runs: quick gives the same where cond holds.
func (cond num) shortcut(quick, general func() []num) []num {
	if !cond.b.branches() {
		return general()
	}
	return cond.not().seldom(general, quick()...)
}

// branches reports whether the target wants special cases in arms of their own.
func (e *expander) branches() bool { return e.rare != nil }

// either returns the value of then where cond holds, and elsewhere that of otherwise.
func (cond num) either(then, otherwise func() num) num {
	b := cond.b
	v := b.Emit(ir.Value{Op: ir.OpIf, Args: values(cond)})
	for _, arm := range []func() num{then, otherwise} {
		v.Blocks = append(v.Blocks, b.block(ir.OpYield, func() []num { return []num{arm()} }))
	}
	result := b.owned(ir.OpResult, v, b.operands(v.Blocks[0].Terminator()))
	v.Results = values(result...)
	return result[0]
}

// loop carries values from first on. Each round returns the next ones, or leaves by calling
// exitIf, with values of the same types.
func (b *builder) loop(first []num, round func(carried []num) []num) []num {
	v := b.Emit(ir.Value{Op: ir.OpLoop, Args: values(first...)})
	carried, results := b.owned(ir.OpCarried, v, first), b.owned(ir.OpResult, v, first)
	v.Blocks = []*ir.Block{b.block(ir.OpContinue, func() []num { return round(carried) })}
	v.Blocks[0].Params, v.Results = values(carried...), values(results...)
	return results
}

func (b *builder) exitIf(cond num, results ...num) {
	b.If(cond.Value, func() { b.Emit(ir.Value{Op: ir.OpBreak, Args: values(results...)}) }, nil)
}

func (b *builder) block(end ir.Op, contents func() []num) *ir.Block {
	outer, inner := b.Block, &ir.Block{}
	b.Block = inner
	b.Emit(ir.Value{Op: end, Args: values(contents()...)})
	b.Block = outer
	return inner
}

//go:noinline
func (b *builder) owned(op ir.Op, owner *ir.Value, like []num) []num {
	out := make([]num, len(like))
	for i, x := range like {
		out[i] = b.num(b.kernel.New(ir.Value{Op: op, Type: x.Type, Owner: owner, Pos: b.Pos}))
	}
	return out
}
