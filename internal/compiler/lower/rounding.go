package lower

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// Specialising must not change a result. But a compiler, ours or the driver's, that finds the operand of
// a function such as exp to be a constant computes it exactly, where the device would be out in the last
// place. So a float that general code computes on the device must not become a constant. This file finds
// where such floats come from, such as float32(n) or the first value of a loop's variable, and hides those sources.

// A source is an operand that is, or may become, a constant.
type source struct {
	user    *ir.Value
	operand int
}

// approximated returns the operands of v whose being constants could change how it rounds.
// Exact says that the target rounds quotients, roots and multiply-adds correctly.
func approximated(v *ir.Value, exact bool, varies func(*ir.Value) bool) []*ir.Value {
	switch op := v.Op; {
	case !v.Type.IsFloat():
	case op == ir.OpPow, ir.OpRsqrt <= op && op <= ir.OpTanh:
		return v.Args
	case exact:
	case op == ir.OpDiv, op == ir.OpRecip, op == ir.OpSqrt:
		return v.Args[len(v.Args)-1:]
	case op == ir.OpMaybeFMA && !slices.ContainsFunc(v.Args[:2], varies):
		return v.Args[:2]
	}
	return nil
}

// roundingSources returns the operands that keep the operands of approximations from becoming constants, if they are hidden.
func roundingSources(k *ir.Kernel, exact bool) (sources []source) {
	data := edit.NewTable[bool](k) // floats that come from the launch's data, whatever its shape
	defer data.Release()
	varies := func(v *ir.Value) bool { return data.Get(v) || v.Op == ir.OpParam && v.Type.IsFloat() }
	wanted := edit.NewSpread(k) // floats that must not become constants
	defer wanted.Release()
	loads := map[*ir.Memory]*ir.Value{} // one stands for all
	for v := range k.Body.All() {
		switch {
		case v.Op == ir.OpLoad && (v.Mem.Space == ir.Buffer && v.Mem.ReadOnly || v.Mem.Space == ir.Argument):
			data.Set(v, v.Type.IsFloat() || v.Mem.Space == ir.Buffer)
		case v.Op == ir.OpLoad && v.Mem.Space != ir.Private && v.Mem.Space != ir.Constant:
			if loads[v.Mem] == nil {
				loads[v.Mem] = v
			}
			wanted.Edge(v, loads[v.Mem])
		case v.Type.IsFloat() && v.Op.Lanewise() && v.Op != ir.OpSelect && slices.ContainsFunc(v.Args, varies):
			data.Set(v, true)
		case v.Op == ir.OpBitcast && varies(v.Args[0]): // as when a small float is loaded
			data.Set(v, true)
		}
		for _, operand := range approximated(v, exact, varies) {
			if operand.Op != ir.OpConst {
				wanted.Mark(operand)
			}
		}
	}

	// Each float passes the demand on to what it is made from. One that is not made from floats is a source.
	type flow struct {
		source
		to *ir.Value
	}
	var flows []flow
	var walk func(block *ir.Block, owner, loop *ir.Value)
	walk = func(block *ir.Block, owner, loop *ir.Value) {
		for _, v := range block.Values {
			for i, to := range edit.Receivers(v, owner, loop) {
				flows = append(flows, flow{source{v, i}, to})
			}
			for i, arg := range v.Args {
				switch {
				case !arg.Type.IsFloat() || varies(v):
				case i == 1 && IsFlushedExp2(v): // the zero is part of one instruction, whose operand is never known
				case v.Op == ir.OpStore && loads[v.Mem] != nil:
					flows = append(flows, flow{source{v, i}, loads[v.Mem]})
				case v.Type.IsFloat() && (v.Op == ir.OpSelect || arg.Op != ir.OpConst):
					flows = append(flows, flow{source{v, i}, v})
				}
			}
			for _, inner := range v.Blocks {
				walk(inner, v, edit.Innermost(v, loop))
			}
		}
	}
	walk(k.Body, nil, nil)
	flows = slices.DeleteFunc(flows, func(f flow) bool { return !f.user.Args[f.operand].Type.IsFloat() })
	for _, f := range flows {
		wanted.Edge(f.to, f.user.Args[f.operand])
	}
	for _, f := range flows {
		if wanted.Marked(f.to) && f.user.Args[f.operand].Op == ir.OpConst {
			sources = append(sources, f.source)
		}
	}
	for v := range k.Body.All() {
		for i, arg := range v.Args {
			if wanted.Marked(arg) && !varies(arg) && startsFloat(arg) {
				sources = append(sources, source{v, i})
			}
		}
	}
	return sources
}

// startsFloat reports whether v makes a float of what the compiler may come to know: an integer, or an element of an array.
func startsFloat(v *ir.Value) bool {
	switch v.Op {
	case ir.OpConvert, ir.OpBitcast:
		return !v.Args[0].Type.IsFloat()
	case ir.OpLoad:
		return v.Mem.Space == ir.Private || v.Mem.Space == ir.Constant
	}
	return false
}

// hideSources xors the bits of each source with a zero that only the device sees: the lowest bit of an even address.
func hideSources(k *ir.Kernel, sources []source, even *ir.Memory) {
	operands := map[*ir.Value][]int{}
	for _, s := range sources {
		operands[s.user] = append(operands[s.user], s.operand)
	}
	edit.Rewrite(k, k.Body, func(b *ir.Builder, v *ir.Value) *ir.Value {
		for _, i := range operands[v] {
			t := v.Args[i].Type
			address := b.Emit(ir.Value{Op: ir.OpAddress, Type: ir.U64, Mem: even})
			zero := b.Convert(t.Scalar().Unsigned(), b.And(b.Convert(ir.U32, address), b.Int(ir.U32, 1)))
			if t.Lanes() > 1 {
				zero = b.Vector(slices.Repeat([]*ir.Value{zero}, t.Lanes())...)
			}
			v.Args[i] = b.Bitcast(t, b.Op(ir.OpXor, b.Bitcast(t.Unsigned(), v.Args[i]), zero))
		}
		return v
	})
}
