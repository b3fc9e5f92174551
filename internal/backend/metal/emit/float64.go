package emit

import (
	"fmt"
	"slices"

	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/internal/compiler/emulate"
	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/llvm"
)

// Metal has no float64. One is held as an i64, and each operator on it is a call of a function
// that package emulate writes, once for each module.
var (
	// basicOps are done on integers.
	basicOps = []ir.Op{
		ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpDiv, ir.OpSqrt, ir.OpFMA, ir.OpEq, ir.OpLt, ir.OpLe,
		ir.OpFloor, ir.OpCeil, ir.OpTrunc, ir.OpRoundEven, ir.OpConvert,
	}
	// inlineOps take a few instructions, or calls of the basic ones, and need no function in a Go kernel.
	inlineOps = []ir.Op{ir.OpSelect, ir.OpNeg, ir.OpAbs, ir.OpNe, ir.OpMaybeFMA, ir.OpRecip, ir.OpRsqrt}
)

// isCall reports whether v is an operator that takes or gives a float64, and has a function.
func isCall(v *ir.Value) bool {
	if !v.Op.Lanewise() || slices.Contains(inlineOps, v.Op) {
		return false
	}
	from, to := v.Args[0].Type, v.Type
	return from == ir.F64 && !backend.IsSmallFloat(to) || to == ir.F64 && !backend.IsSmallFloat(from)
}

func (e *emitter) callFloat64(v *ir.Value, args []llvm.Value) llvm.Value {
	if e.out.Float64 == nil {
		e.out.Float64 = v
	}
	operands := make([]ir.Type, len(v.Args))
	for i, x := range v.Args {
		operands[i] = x.Type
	}
	return e.Call(Float64Routine(e.Module, e.symbols, v.Op, v.Type, operands...), args...)
}

// Float64Routine returns the function of m for a lanewise operator on scalars, of which some are
// float64. It takes and gives those, and small floats, as integers. It is added to m the first time.
func Float64Routine(m *llvm.Module, symbols *air.Symbols, op ir.Op, result ir.Type, operands ...ir.Type) *llvm.Function {
	held := func(t ir.Type) *llvm.Type { return typeOf(backend.Either(backend.IsSmallFloat(t), t.Unsigned(), t)) }
	params := make([]*llvm.Type, len(operands))
	for i, t := range operands {
		params[i] = held(t)
	}
	f := symbols.Declare(fmt.Sprintf("kiln.%v.%v.%v", op, result, operands[0]), llvm.Func(held(result), params...))
	if !f.IsDeclaration() {
		return f
	}
	f.Linkage, f.Attrs.Func = llvm.Internal, llvm.Keywords("norecurse", "nounwind")

	callsOthers := !slices.Contains(basicOps, op)
	routine, err := emulate.NewRoutine(op, result, operands, func(k *ir.Kernel, v *ir.Value) bool {
		return inHardware(v) || callsOthers && isCall(v) && slices.Contains(basicOps, v.Op)
	})
	if err != nil {
		panic(err) // the types are not those of such an operator
	}
	e := newEmitter(m, symbols, &lower.Result{Kernel: routine.Kernel})
	e.function = f
	e.prologue = e.AtEnd(f.NewBlock(""))
	for i, p := range routine.Kernel.Params {
		e.values[p.Value.ID] = f.Params[i]
	}
	e.allocateArrays()
	e.block(routine.Kernel.Body, nil, nil)
	e.Ret(e.value(routine.Result))
	return f
}
