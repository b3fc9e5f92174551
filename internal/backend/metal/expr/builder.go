// Package expr writes LLVM IR in the manner of Go expressions and statements.
//
// A [Value] knows its builder and its sign, so x.Mul(y).Plus(1) picks the right instructions
// for integers, floats and vectors of either.
package expr

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/llvm"
)

// A Builder appends to a block. Statements that branch or return need one from [Define] or [Builder.Routine].
type Builder struct {
	IR      *llvm.Builder
	Symbols *air.Symbols
}

// Define gives a declaration the body that build writes, and returns build's value from it.
func Define(m *llvm.Module, symbols *air.Symbols, f *llvm.Function, build func(b Builder, params []Value) Value) {
	b := Builder{llvm.NewBuilder(m).AtEnd(f.NewBlock("")), symbols}
	f.Linkage, f.Visibility = llvm.Internal, llvm.DefaultVisibility
	params := make([]Value, len(f.Params))
	for i, p := range f.Params {
		params[i] = b.Of(p)
	}
	b.Return(build(b, params))
}

// Routine calls the module's function of that name, which build writes the first time.
// The name is completed with the types of the arguments.
func (b Builder) Routine(name string, args []Value, build func(b Builder, params []Value) Value) Value {
	operands := Operands(args)
	for _, arg := range args {
		name += "." + suffix(arg.Type())
	}
	name = "kiln." + punctuation.ReplaceAllString(name, ".")
	f := b.Symbols.Function(name)
	if f == nil {
		f = b.Symbols.Declare(name, air.Signature(llvm.Void, operands))
		Define(b.IR.Module, b.Symbols, f, func(b Builder, params []Value) Value {
			result := build(b, params)
			f.SetSignature(air.Signature(result.Type(), operands))
			return result
		})
	}
	return b.Of(b.IR.Call(f, operands...))
}

var punctuation = regexp.MustCompile(`[ .,()\[\]]+`)

func suffix(t *llvm.Type) string {
	switch {
	case t.Scalar().Bits > 0:
		return air.Suffix(t)
	case t.IsPointer() && t.Elem == nil:
		return fmt.Sprint("p", t.AddrSpace)
	}
	return t.String()
}

// Of wraps an operand. An integer counts as signed.
func (b Builder) Of(v llvm.Value) Value { return Value{IR: v, B: b} }

// All wraps each operand.
func (b Builder) All(operands []llvm.Value) []Value {
	values := make([]Value, len(operands))
	for i, v := range operands {
		values[i] = b.Of(v)
	}
	return values
}

// Operands unwraps each value.
func Operands(values []Value) []llvm.Value {
	operands := make([]llvm.Value, len(values))
	for i, v := range values {
		operands[i] = v.IR
	}
	return operands
}

// Splat returns a constant of type t with c in each lane.
func Splat(t *llvm.Type, c llvm.Value) llvm.Value {
	if !t.IsVector() {
		return c
	}
	return llvm.ConstAggregate(t, slices.Repeat([]llvm.Value{c}, int(t.Len))...)
}

// Int returns a constant of an integer type, or of a vector of integers.
func (b Builder) Int(t *llvm.Type, n int64) Value {
	return b.Of(Splat(t, llvm.ConstInt(t.Scalar(), n)))
}

// I32 returns a constant.
func (b Builder) I32(n int) Value { return b.Int(llvm.I32, int64(n)) }

// Bool returns a constant.
func (b Builder) Bool(v bool) Value { return b.Of(llvm.ConstBool(v)) }

// Zero returns the zero of any type.
func (b Builder) Zero(t *llvm.Type) Value { return b.Of(llvm.Zero(t)) }

// Make returns a vector, an array or a struct of these members.
func (b Builder) Make(t *llvm.Type, members ...Value) Value {
	var all llvm.Value = llvm.Undef(t)
	for i, member := range members {
		if t.IsVector() {
			all = b.IR.Op(llvm.OpInsertElement, all, member.IR, b.I32(i).IR)
		} else {
			all = b.IR.InsertValue(all, member.IR, i)
		}
	}
	return b.Of(all)
}

// Vector returns a vector of the lanes or, if there is only one, that lane.
func (b Builder) Vector(lanes ...Value) Value {
	if len(lanes) == 1 {
		return lanes[0]
	}
	return b.Make(llvm.Vector(uint64(len(lanes)), lanes[0].Type()), lanes...).Signed(!lanes[0].Unsigned)
}

// Struct returns a literal struct of the fields.
func (b Builder) Struct(fields ...Value) Value {
	return b.Make(llvm.Struct(air.Signature(llvm.Void, Operands(fields)).Fields...), fields...)
}

// Call calls a function that is declared to fit the arguments.
func (b Builder) Call(name string, result *llvm.Type, args ...Value) Value {
	return b.Of(b.Symbols.Call(b.IR, name, result, Operands(args)...))
}

// Return leaves the function, with no result if v is the zero Value.
func (b Builder) Return(v Value) {
	if v.Type() == llvm.Void {
		b.IR.Ret()
	} else {
		b.IR.Ret(v.IR)
	}
}

func (b Builder) newBlock() *llvm.Block { return b.IR.Block().Func.NewBlock("") }

// goOn jumps to next, unless the current block has returned.
func (b Builder) goOn(next *llvm.Block) {
	if b.IR.Block().Terminator() == nil {
		b.IR.Br(next)
	}
}

// If runs then where the condition holds.
func (b Builder) If(condition Value, then func()) {
	yes, after := b.newBlock(), b.newBlock()
	b.IR.CondBr(condition.IR, yes, after)
	b.IR.AtEnd(yes)
	then()
	b.goOn(after)
	b.IR.AtEnd(after)
}

// ReturnIf returns v where the condition holds.
func (b Builder) ReturnIf(condition, v Value) { b.If(condition, func() { b.Return(v) }) }

// Loop carries state round a loop for as long as more holds of it, and returns the last state.
func (b Builder) Loop(state []Value, more func(state []Value) Value, step func(state []Value) []Value) []Value {
	before, head, body, after := b.IR.Block(), b.newBlock(), b.newBlock(), b.newBlock()
	b.IR.Br(head)
	b.IR.AtEnd(head)
	phis, current := make([]*llvm.Instr, len(state)), make([]Value, len(state))
	for i, first := range state {
		phis[i] = b.IR.Phi(first.Type())
		phis[i].AddIncoming(first.IR, before)
		current[i] = first.like(phis[i])
	}
	b.IR.CondBr(more(current).IR, body, after)
	b.IR.AtEnd(body)
	for i, next := range step(current) {
		phis[i].AddIncoming(next.IR, b.IR.Block())
	}
	b.IR.Br(head)
	b.IR.AtEnd(after)
	return current
}

// For runs body for i = first, first+step and so on, below limit. The numbers have no sign.
func (b Builder) For(first, limit, step Value, body func(i Value)) {
	more := func(state []Value) Value { return state[0].Lt(limit) }
	b.Loop([]Value{first.U()}, more, func(state []Value) []Value {
		body(state[0])
		return []Value{state[0].Add(step)}
	})
}

// Local returns the address of room for a t, in the function's entry block.
func (b Builder) Local(t *llvm.Type) Value {
	entry := b.IR.Block().Func.Blocks[0]
	local := &llvm.Instr{Op: llvm.OpAlloca, Elem: t, Typ: b.IR.Module.PointerTo(t, 0), Block: entry}
	entry.Instrs = slices.Insert(entry.Instrs, 0, local)
	return b.Of(local)
}

// EachLane applies a scalar operation to each lane. Scalars among the arguments go to every lane.
func EachLane(args []Value, op func(lane []Value) Value) Value {
	i := slices.IndexFunc(args, func(v Value) bool { return v.Type().IsVector() })
	if i < 0 {
		return op(args)
	}
	results := make([]Value, args[i].Type().Len)
	for n := range results {
		lane := make([]Value, len(args))
		for j, arg := range args {
			lane[j] = arg.Lane(n)
		}
		results[n] = op(lane)
	}
	t := args[i].Type().WithScalar(results[0].Type())
	return args[i].B.Make(t, results...).Signed(!results[0].Unsigned)
}
