// Package emulate rewrites the instructions that a target lacks in terms of those that it has.
//
// A rule replaces one instruction with simpler ones, and those are then treated in the same way.
// No rule knows what happens to its output. A split vector is put together again with OpVector,
// and a float that is held as bits is made again with OpBitcast. Where the target lacks the
// type, the next instruction's rule takes it apart again, the pair cancels, and the type is gone.
package emulate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// Expand rewrites k in place until native accepts all of its instructions. It returns an *ir.Error
// for the first one that is left with no rule, and k is then of no further use.
//
// Native is not asked about conditionals, loops, terminators, parameters and constants. Instead,
// a vector stays whole across blocks if selecting it is native, and a small float or a float64 keeps its
// type there, in parameters and in memories if adding it is native too. Native is also asked about
// instructions that are in no kernel, to choose between rules.
func Expand(k *ir.Kernel, native func(*ir.Kernel, *ir.Value) bool) error {
	return ExpandBranching(k, native, nil)
}

// ExpandBranching is Expand for a target on which a branch costs less than a few selections.
// Unless rare is nil, special cases get arms of their own, and those are added to it.
func ExpandBranching(k *ir.Kernel, native func(*ir.Kernel, *ir.Value) bool, rare map[*ir.Block]bool) error {
	e := &expander{kernel: k, native: native, rare: rare, stuck: map[*ir.Value]*ir.Value{}, converted: map[conversion]*ir.Value{}, reduced: map[angle][]*ir.Value{}}
	body := k.Body.Values
	k.Body.Values = nil
	e.declarations()
	e.instructions(k.Body, body, nil)
	if v := e.tooLarge; v != nil {
		return &ir.Error{Pos: v.Pos, Message: fmt.Sprintf("kernel %s: emulating %s and the rest takes it past the limit of %d values", k.Name, describe(v), maxValues)}
	}
	edit.RemoveDead(k)
	for v := range k.Body.All() {
		if origin := e.stuck[v]; origin != nil {
			return refusal(k, v, origin)
		}
	}
	return nil
}

// maxValues bounds the memory that expansion takes: one vector operator can become a thousand instructions.
const maxValues = 1 << 23

// A conversion is remembered within a block, because each use of a small float asks for one.
type conversion struct {
	block *ir.Block
	x     *ir.Value
	to    ir.Type
}

// An angle's reduction is remembered likewise.
type angle struct {
	block *ir.Block
	x     *ir.Value
}

type expander struct {
	kernel    *ir.Kernel
	native    func(*ir.Kernel, *ir.Value) bool
	rare      map[*ir.Block]bool
	replaced  []*ir.Value // by ID
	converted map[conversion]*ir.Value
	reduced   map[angle][]*ir.Value
	tooLarge  *ir.Value // the instruction at which the kernel passed maxValues
	// stuck maps what has no rule to the source instruction that it came from.
	// That is an error only if it is still used at the end.
	stuck     map[*ir.Value]*ir.Value
	twoOverPi *ir.Memory
}

func refusal(k *ir.Kernel, v, origin *ir.Value) error {
	message := fmt.Sprintf("kernel %s: the target does not support %s", k.Name, describe(v))
	if describe(origin) != describe(v) {
		message += ", which " + describe(origin) + " needs"
	}
	return &ir.Error{Pos: origin.Pos, Message: message}
}

func describe(v *ir.Value) string {
	if v.Op == ir.OpConvert || v.Op == ir.OpBitcast {
		return fmt.Sprintf("%v from %v to %v", v.Op, v.Args[0].Type, v.Type)
	}
	if t := dataType(v); t != ir.Void {
		return fmt.Sprintf("%v on %v", v.Op, t)
	}
	return v.Op.String()
}

// dataType returns the type that an instruction works on.
func dataType(v *ir.Value) ir.Type {
	if len(v.Args) > 0 && (v.Type == ir.Void || v.Op.Compares()) {
		return v.Args[len(v.Args)-1].Type
	}
	return v.Type
}

func (e *expander) resolve(v *ir.Value) *ir.Value {
	if v.ID < len(e.replaced) && e.replaced[v.ID] != nil {
		return e.replaced[v.ID]
	}
	return v
}

func (e *expander) replace(v, with *ir.Value) {
	if v.ID >= len(e.replaced) {
		e.replaced = append(e.replaced, make([]*ir.Value, v.ID+1-len(e.replaced))...)
	}
	e.replaced[v.ID] = e.resolve(with)
}

// instructions appends the native form of values to out. Origin is nil for the source's own.
func (e *expander) instructions(out *ir.Block, values []*ir.Value, origin *ir.Value) {
	for _, v := range values {
		for i, arg := range v.Args {
			v.Args[i] = e.resolve(arg)
		}
		if len(v.Blocks) > 0 || v.Op.Terminates() {
			e.control(out, v, origin)
		} else if simpler := e.cancel(v); simpler != nil {
			e.replace(v, simpler)
		} else if e.native(e.kernel, v) {
			out.Values = append(out.Values, v)
		} else {
			e.rewrite(out, v, origin)
		}
	}
}

func (e *expander) rewrite(out *ir.Block, v, origin *ir.Value) {
	if origin == nil {
		origin = v
	}
	if e.kernel.NumValues() > maxValues {
		e.tooLarge = cmp.Or(e.tooLarge, origin)
		return
	}
	var key conversion
	if v.Op == ir.OpConvert {
		key = conversion{out, v.Args[0], v.Type}
		if earlier := e.converted[key]; earlier != nil {
			e.replace(v, earlier)
			return
		}
	}
	b := e.builder(v.Pos)
	b.destination = out
	result := b.rule(v)
	if result.Value == nil {
		e.stuck[v], out.Values = origin, append(out.Values, v)
		return
	}
	e.instructions(out, b.Block.Values, origin)
	e.replace(v, result.Value)
	if v.Op == ir.OpConvert {
		e.converted[key] = e.resolve(v)
	}
}

// cancel returns what v is equal to, if v undoes its operands or only regroups a constant.
func (e *expander) cancel(v *ir.Value) *ir.Value {
	switch v.Op {
	case ir.OpExtract:
		switch x := v.Args[0]; x.Op {
		case ir.OpVector:
			return x.Args[v.Imm]
		case ir.OpConst:
			return e.kernel.Const(v.Type, x.Imm)
		}
	case ir.OpVector:
		return e.wholeOf(v)
	case ir.OpBitcast, ir.OpConvert:
		if x := v.Args[0]; v.Op == ir.OpBitcast && x.Op == ir.OpBitcast {
			v.Args[0] = x.Args[0]
		}
		switch x := v.Args[0]; {
		case x.Type == v.Type:
			return x
		case x.Op == ir.OpConst && x.Type.Lanes() == v.Type.Lanes():
			return e.kernel.Const(v.Type, arith.Eval(v.Op, v.Type, x.Type, x.Imm))
		}
	}
	return nil
}

// wholeOf returns the vector whose lanes v collects in order, if there is one.
func (e *expander) wholeOf(v *ir.Value) *ir.Value {
	first := v.Args[0]
	if first.Op == ir.OpConst && !slices.ContainsFunc(v.Args, func(lane *ir.Value) bool { return lane != first }) {
		return e.kernel.Const(v.Type, first.Imm)
	}
	for i, lane := range v.Args {
		if lane.Op != ir.OpExtract || lane.Imm != uint64(i) || lane.Args[0] != first.Args[0] || lane.Args[0].Type != v.Type {
			return nil
		}
	}
	return first.Args[0]
}

// has reports whether the target has op with that result and those operands.
func (e *expander) has(op ir.Op, result ir.Type, operands ...ir.Type) bool {
	v := &ir.Value{Op: op, Type: result}
	for _, t := range operands {
		v.Args = append(v.Args, &ir.Value{Op: ir.OpParam, Type: t})
	}
	return e.native(e.kernel, v)
}

// rule emits the replacement for v and returns its result, or its last instruction if it has none.
// It returns the zero num if there is no rule.
func (b *builder) rule(v *ir.Value) num {
	t, x := dataType(v), b.operands(v)
	switch {
	case v.Op == ir.OpVector || v.Op == ir.OpExtract:
		return num{}
	case v.Op == ir.OpBitcast:
		return b.bitcast(v)
	case (v.Op == ir.OpLoad || v.Op == ir.OpStore) && storedAs(t) != t:
		return b.accessBits(v, t)
	case t.Lanes() > 1:
		return b.split(v)
	case v.Op == ir.OpConvert:
		return b.convert(t, x[0])
	case v.Op.Atomic():
		return b.atomic(v, t)
	case isSmall(t):
		return b.smallFloat(v.Op, t, x)
	case b.inSoftware(t):
		return b.softFloat(v.Op, x)
	case v.Op.SubgroupWide():
		return b.subgroup(v.Op, x)
	case !v.Op.Lanewise():
		return num{}
	case t.IsFloat():
		return b.float(v.Op, x)
	case t.IsInt():
		return b.integer(v.Op, t, x)
	}
	return logical(v.Op, x)
}

func (b *builder) float(op ir.Op, args []num) num {
	x := args[0]
	switch op {
	case ir.OpNeg:
		return x.bits().flip(x.format().Sign()).as(x.Type)
	case ir.OpAbs:
		return x.magnitude().as(x.Type)
	case ir.OpNe:
		return x.eq(args[1]).not()
	case ir.OpRecip:
		return x.float(1).div(x)
	case ir.OpSqrt:
		if x.Type == ir.F64 && x.fuses() {
			return longRoot(x)
		}
	case ir.OpRsqrt:
		return x.op(ir.OpSqrt).op(ir.OpRecip)
	case ir.OpFloor, ir.OpCeil, ir.OpTrunc, ir.OpRoundEven:
		return round(op, x)
	case ir.OpMin, ir.OpMax:
		return floatMinMax(op, x, args[1])
	case ir.OpRem:
		return floatRem(x, args[1])
	case ir.OpFMA:
		return b.fma(x, args[1], args[2])
	case ir.OpMaybeFMA:
		if x.fuses() {
			return x.op(ir.OpFMA, args[1], args[2])
		}
		return x.mul(args[1]).add(args[2])
	case ir.OpExp:
		return exp(x)
	case ir.OpExp2:
		return exp2(x)
	case ir.OpLog, ir.OpLog2:
		return log(op, x)
	case ir.OpPow:
		return pow(x, args[1])
	case ir.OpSin, ir.OpCos:
		return sinCos(op, x)
	case ir.OpTanh:
		return tanh(x)
	}
	return num{}
}
