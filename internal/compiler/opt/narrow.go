package opt

import (
	"math"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A width says which 32-bit type holds some 64-bit values, if one does.
type width uint8

const (
	wide width = iota
	signed32
	unsigned32
)

func widthOf(s interval) width {
	switch {
	case s.within(interval{0, math.MaxUint32}):
		return unsigned32
	case s.within(int32Interval):
		return signed32
	}
	return wide
}

func (w width) typ() ir.Type {
	if w == unsigned32 {
		return ir.U32
	}
	return ir.I32
}

func is64(t ir.Type) bool { return t == ir.I64 || t == ir.U64 }

// comparesWide reports whether v works on 64-bit integers in a way that depends on their upper halves,
// and could work on 32 bits if they fitted.
func comparesWide(v *ir.Value) bool {
	switch v.Op {
	case ir.OpEq, ir.OpLt, ir.OpMin, ir.OpMax, ir.OpDiv, ir.OpRem, ir.OpAbs:
		return is64(v.Args[0].Type)
	case ir.OpShr:
		return is64(v.Type) && isConst(v.Args[1]) && v.Args[1].Imm < 32
	case ir.OpConvert:
		return is64(v.Args[0].Type) && v.Type.IsFloat()
	}
	return false
}

// operandInterval returns the operands that an instruction can take as i32s.
func operandInterval(v *ir.Value) interval {
	if v.Op == ir.OpDiv || v.Op == ir.OpRem || v.Op == ir.OpAbs {
		return interval{-math.MaxInt32, math.MaxInt32} // the least would overflow
	}
	return int32Interval
}

type narrower struct {
	*ranges
	operands edit.Table[width]      // the type in which an instruction takes its 64-bit operands; for an access, its index
	modular  edit.Table[bool]       // the low half of the value depends only on the low halves of the operands
	whole    *edit.Spread           // the upper half of the value is wanted
	shown    map[*ir.Value][3]width // the same for each operand of a check
	replaced edit.Replacements
}

// Narrow computes in 32 bits each 64-bit value that fits them, or whose upper half nothing wants.
//
// A scan finds the values whose intervals fit, and the instructions that can take narrow operands. The demand
// for upper halves then spreads back from the others: int32(a*b + c) wants none, whatever a, b and c are.
// Each narrowed value is extended again at once, and folding drops the conversions that cancel.
func (o *Optimizer) Narrow(k *ir.Kernel) {
	n := &narrower{ranges: newRanges(k), whole: edit.NewSpread(k), shown: map[*ir.Value][3]width{}}
	defer n.release()
	defer n.replaced.Release()
	defer n.whole.Release()
	n.assumed, n.carried = o.assumed, o.carried
	n.scan(k.Body, nil, nil, func(v *ir.Value) []*ir.Value {
		n.classify(v, o.fitting[v])
		return nil
	})
	n.restore(0)
	for v := range k.Body.All() {
		for i, arg := range v.Args {
			switch {
			case !is64(arg.Type) || v.Op == ir.OpLoop || v.Op.Terminates() || n.operand(v, i) != wide:
			case n.modular.Get(v):
				n.flow(arg, v)
			default:
				n.whole.Mark(arg)
			}
		}
	}
	edit.Flows(k, n.flow)
	n.block(k.Body, nil, nil)
}

// flow makes from's upper half wanted if that of to is, unless to gets it from its own lower half.
func (n *narrower) flow(from, to *ir.Value) {
	if is64(from.Type) && widthOf(n.of(to)) == wide {
		n.whole.Edge(to, from)
	}
}

func (n *narrower) classify(v *ir.Value, proved width) {
	switch {
	case v.Op == ir.OpCheck:
		n.shown[v] = n.show(v)
	case comparesWide(v):
		s := n.of(v.Args[0]).union(n.of(v.Args[len(v.Args)-1]))
		w := proved
		if s.lo >= operandInterval(v).lo {
			w = max(w, widthOf(s))
		}
		// Extending by the sign keeps the order of unsigned numbers too.
		if w != signed32 || v.Args[0].Type == ir.I64 || v.Op.Compares() {
			n.operands.Set(v, w)
		}
	case edit.Accesses(v) && is64(v.Args[0].Type):
		if s := n.of(v.Args[0]).intersect(n.reach(v)); s.within(int32Interval) {
			n.operands.Set(v, signed32)
		} else {
			n.operands.Set(v, widthOf(s))
		}
	case v.Op == ir.OpConvert && is64(v.Args[0].Type) && scalarInt(v.Type) && !is64(v.Type):
		n.operands.Set(v, signed32)
	case is64(v.Type):
		switch v.Op {
		case ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpAnd, ir.OpOr, ir.OpXor, ir.OpNot, ir.OpNeg, ir.OpSelect:
			n.modular.Set(v, true)
		case ir.OpShl:
			n.modular.Set(v, n.of(v.Args[1]).within(interval{0, 31}))
		case ir.OpConvert:
			n.modular.Set(v, is64(v.Args[0].Type))
		}
	}
}

// operand returns the type in which v takes an operand of 64 bits.
func (n *narrower) operand(v *ir.Value, i int) width {
	switch {
	case edit.Accesses(v) && i > 0:
		return wide
	case v.Op == ir.OpCheck:
		return n.shown[v][i]
	}
	return n.operands.Get(v)
}

// show narrows what a check shows, where that is what it compared.
func (n *narrower) show(check *ir.Value) (widths [3]width) {
	cond := check.Args[0]
	if cond.Op == ir.OpNot {
		cond = cond.Args[0]
	}
	for i, arg := range check.Args {
		for _, compared := range cond.Args {
			if comparesWide(cond) && is64(arg.Type) && (compared == arg || compared.Op == ir.OpConvert && compared.Args[0] == arg) {
				widths[i] = n.operands.Get(cond)
			}
		}
	}
	return widths
}

// shrinks reports whether a modular value, a result or a carried value becomes one of 32 bits.
func (n *narrower) shrinks(v *ir.Value) bool {
	return is64(v.Type) && (widthOf(n.of(v)) != wide || !n.whole.Marked(v))
}

// extend makes low, of 32 bits, stand for v.
func (n *narrower) extend(b *ir.Builder, v, low *ir.Value) {
	n.replaced.Set(v, b.Convert(v.Type, b.Convert(widthOf(n.of(v)).typ(), low)))
}

// owned returns results or carried values with those that shrink replaced.
func (n *narrower) owned(values []*ir.Value) []*ir.Value {
	narrowed := make([]*ir.Value, len(values))
	for i, v := range values {
		narrowed[i] = v
		if n.shrinks(v) {
			narrowed[i] = n.k.New(ir.Value{Op: v.Op, Type: ir.I32, Owner: v.Owner, Pos: v.Pos})
		}
	}
	return narrowed
}

func (n *narrower) extendAll(b *ir.Builder, old, narrowed []*ir.Value) {
	for i, v := range old {
		if narrowed[i] != v {
			n.extend(b, v, narrowed[i])
		}
	}
}

func (n *narrower) block(block *ir.Block, owner, loop *ir.Value) {
	values := edit.Take(block)
	b := &ir.Builder{Kernel: n.k, Block: block}
	params := block.Params
	block.Params = n.owned(params)
	n.extendAll(b, params, block.Params)
	for _, v := range values {
		b.Pos = v.Pos
		n.replaced.Args(v)
		results := v.Results
		v.Results = n.owned(results)
		for _, inner := range v.Blocks {
			n.block(inner, v, edit.Innermost(v, loop))
		}
		for i, to := range edit.Receivers(v, owner, loop) {
			v.Args[i] = b.Convert(to.Type, v.Args[i])
		}
		n.instruction(b, v)
		n.extendAll(b, results, v.Results)
	}
}

func (n *narrower) instruction(b *ir.Builder, v *ir.Value) {
	w := n.operands.Get(v)
	switch {
	case v.Op == ir.OpCheck:
		for i, arg := range v.Args {
			if w := n.shown[v][i]; w != wide {
				v.Args[i] = b.Convert(arg.Type, b.Convert(w.typ(), arg))
			}
		}
	case n.modular.Get(v) && n.shrinks(v):
		low := b.Convert(ir.I32, v.Args[len(v.Args)-1])
		if v.Op != ir.OpConvert {
			low = b.Op(v.Op, lowHalves(b, ir.I32, v.Args)...)
		}
		n.extend(b, v, low)
		return
	case w == wide:
	case edit.Accesses(v), v.Op == ir.OpConvert:
		v.Args[0] = b.Convert(w.typ(), v.Args[0])
	case v.Op == ir.OpLt && v.Args[0].Type == ir.U64:
		v.Args = lowHalves(b, ir.U32, v.Args)
	case v.Op.Compares():
		v.Args = lowHalves(b, w.typ(), v.Args)
	default:
		n.replaced.Set(v, b.Convert(v.Type, b.Op(v.Op, lowHalves(b, w.typ(), v.Args)...)))
		return
	}
	edit.Append(b, v)
}

func lowHalves(b *ir.Builder, t ir.Type, values []*ir.Value) []*ir.Value {
	halves := make([]*ir.Value, len(values))
	for i, v := range values {
		halves[i] = v
		if is64(v.Type) {
			halves[i] = b.Convert(t, v)
		}
	}
	return halves
}
