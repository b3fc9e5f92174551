package spmd

import (
	"slices"

	"github.com/gokiln/kiln/ir"
)

// Go programs widen their data to int, as in int(a[i])*3/4, and the data are mostly small. Lanes of
// 64 bits take twice the vectors and lack quick products and quotients. So speculative code tests that such
// data are short enough for all that is computed from them to fit 32 bits, and gives up if they are not.

// A shortening is that guess.
type shortening struct {
	bits    int                // that each widened value has, besides its sign
	widened map[*ir.Value]bool // the conversions to test
	ops     map[*ir.Value]bool // the 64-bit arithmetic that then fits an i32
}

// minShortened is the fewest operators that repay the tests.
const minShortened = 3

// findShortening makes the mildest guess that serves, or none.
func (g *gang) findShortening() shortening {
	for _, bits := range []int{28, 24, 20} {
		if s, ok := g.shorten(bits); ok && len(s.ops) >= minShortened {
			return s
		}
	}
	return shortening{}
}

// shorten reports whether a guess leaves no long arithmetic on the widened values.
func (g *gang) shorten(bits int) (s shortening, ok bool) {
	s = shortening{bits, map[*ir.Value]bool{}, map[*ir.Value]bool{}}
	guessed := map[*ir.Value]interval{}
	of := func(v *ir.Value) interval {
		if x, ok := guessed[v]; ok {
			return x
		}
		return g.interval(v)
	}
	isGuessed := func(v *ir.Value) bool { _, ok := guessed[v]; return ok }
	for v := range g.kernel.Body.All() {
		switch {
		case v.Type != ir.I64 || !v.Op.Pure() || g.shape(v).kind != varying:
		case v.Op == ir.OpConvert && v.Args[0].Type == ir.I32 && g.mayBail[v.ID] && g.interval(v) == intervalOf(ir.I32):
			guessed[v] = interval{-1 << bits, 1<<bits - 1}
		case slices.ContainsFunc(v.Args, isGuessed):
			long := func(arg *ir.Value) bool { return arg.Type != ir.Bool && (arg.Type != ir.I64 || !of(arg).fits(ir.I32)) }
			if guessed[v] = g.exactInterval(v, of); !guessed[v].fits(ir.I32) || slices.ContainsFunc(v.Args, long) || !isShortenable(v) {
				return s, false
			}
			s.ops[v] = true
			for _, arg := range v.Args {
				s.widened[arg] = isGuessed(arg) && !s.ops[arg]
			}
		}
	}
	return s, true
}

// isShortenable reports whether an operator gives the same in 32 bits, if its operands and its result fit them.
func isShortenable(v *ir.Value) bool {
	switch v.Op {
	case ir.OpShl, ir.OpShr:
		return v.Args[1].Op == ir.OpConst && v.Args[1].Imm < 32
	case ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpDiv, ir.OpRem, ir.OpNeg, ir.OpAbs, ir.OpMin, ir.OpMax, ir.OpSelect, ir.OpAnd, ir.OpOr, ir.OpXor:
		return true
	}
	return false
}

// onShort computes v by the guess, or else returns no value.
func (g *gang) onShort(v *ir.Value, args []value) value {
	switch {
	case g.short.widened[v]:
		limit := int64(1) << g.short.bits
		g.unlessAll(g.op(ir.OpLt, g.add(args[0], g.int(ir.I32, limit)).as(ir.U32), g.int(ir.U32, 2*limit)), g.bail)
		return g.lengthened(ir.I64, g.vector(ir.I32, args[0]))
	case g.short.ops[v]:
		return g.lengthened(ir.I64, g.vector(ir.I32, g.op(v.Op, g.allShort(args)...)))
	case v.Op.Compares() && v.Args[0].Type == ir.I64 && g.isShort(v.Args[0]) && g.isShort(v.Args[1]):
		return g.op(v.Op, g.allShort(args)...)
	}
	return value{}
}

func (g *gang) isShort(v *ir.Value) bool {
	return g.short.ops[v] || g.short.widened[v] || v.Op == ir.OpConst && g.interval(v).fits(ir.I32)
}

func (g *gang) allShort(args []value) (short []value) {
	for _, x := range args {
		if x.t == ir.I64 {
			x = g.convert(ir.I32, x)
		}
		short = append(short, x)
	}
	return short
}

// lengthened extends the vectors of an i32 to 64 bits, so that [gang.shortened] finds them again.
func (g *gang) lengthened(to ir.Type, short value) value {
	long := g.change(to, short)
	g.widened[long.parts()[0]] = short.parts()
	return long
}
