package translate

import (
	"go/token"
	"math"
	"slices"

	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

// exactMath lists the functions for which a device's instruction gives Go's result.
var exactMath = map[string]ir.Op{
	"Sqrt": ir.OpSqrt, "FMA": ir.OpFMA, "Abs": ir.OpAbs,
	"Floor": ir.OpFloor, "Ceil": ir.OpCeil, "Trunc": ir.OpTrunc, "RoundToEven": ir.OpRoundEven,
}

var mathCasts = map[string]ir.Type{"Float32bits": ir.U32, "Float32frombits": ir.F32, "Float64bits": ir.U64, "Float64frombits": ir.F64}

func (t *translator) math(fn *ssa.Function, args []value) (value, bool) {
	name := fn.Name()
	if op, ok := exactMath[name]; ok {
		return scalar(t.op(op, scalars(args)...)), true
	}
	if typ, ok := mathCasts[name]; ok {
		return scalar(t.b.Bitcast(typ, args[0].words[0].v)), true
	}
	if t.initialising != nil {
		return value{}, false // a table gets the bits of Go's own code
	}
	if op, ok := transcendentals[name]; ok {
		return scalar(t.op(op, scalars(args)...)), true
	}
	if routine := t.elementary(name); routine != nil {
		return t.withDerivative(fn, args, scalar(t.callElementary(routine, scalars(args)))), true
	}
	switch name {
	case "Sincos":
		return tuple(scalar(t.op(ir.OpSin, scalars(args)...)), scalar(t.op(ir.OpCos, scalars(args)...))), true
	case "Mod":
		return scalar(t.op(ir.OpRem, scalars(args)...)), true
	case "Max":
		return scalar(t.mathExtreme(ir.OpMax, math.Inf(1), scalars(args))), true
	case "Min":
		return scalar(t.mathExtreme(ir.OpMin, math.Inf(-1), scalars(args))), true
	}
	return value{}, false
}

// mathExtreme is math.Max or math.Min. Unlike the built-in functions, they let one infinity win even over NaN.
func (t *translator) mathExtreme(op ir.Op, infinity float64, operands []*ir.Value) *ir.Value {
	winner, result := t.b.Float(ir.F64, infinity), t.op(op, operands...)
	wins := t.b.Bool(false)
	for _, x := range operands {
		if x.Op != ir.OpConst || x == winner {
			wins = t.op(ir.OpOr, wins, t.op(ir.OpEq, x, winner))
		}
	}
	return t.choose(wins, winner, result)
}

// transcendentals are the functions of package math that package gpu has too.
var transcendentals = map[string]ir.Op{
	"Exp": ir.OpExp, "Exp2": ir.OpExp2, "Log": ir.OpLog, "Log2": ir.OpLog2,
	"Sin": ir.OpSin, "Cos": ir.OpCos, "Tanh": ir.OpTanh, "Pow": ir.OpPow,
}

// deviceMath emits float32(math.Exp(float64(x))) and its kin in float32. Some are the very definitions of package gpu's functions.
func (t *translator) deviceMath(c *ssa.Call, args []value) (value, bool) {
	fn := c.Call.StaticCallee()
	if fn == nil || fn.Pkg == nil || fn.Pkg.Pkg.Path() != "math" || t.initialising != nil {
		return value{}, false
	}
	name := fn.Name()
	_, isOperator := transcendentals[name]
	routine := t.elementary(name + "In32")
	if !isOperator && routine == nil && name != "Sincos" && name != "Mod" {
		return value{}, false
	}
	operands := scalars(args)
	switch {
	case !slices.ContainsFunc(operands, func(x *ir.Value) bool { return x.Op != ir.OpConst }):
		return value{}, false
	case name == "Pow" && operands[1] == t.b.Float(ir.F64, 2):
		return scalar(t.op(ir.OpMul, operands[0], operands[0])), true
	case !t.onlyNarrowed(c) || slices.ContainsFunc(operands, func(x *ir.Value) bool { return !holdsFloat32(x) }):
		if name == "Pow" {
			return t.smallPower(operands[0], operands[1])
		}
		return value{}, false
	}
	for i, x := range operands {
		operands[i] = t.convert(ir.F32, x)
	}
	widened := func(op ir.Op) value { return scalar(t.convert(ir.F64, t.op(op, operands...))) }
	switch {
	case isOperator:
		return widened(transcendentals[name]), true
	case name == "Mod":
		return widened(ir.OpRem), true
	case name == "Sincos":
		return tuple(widened(ir.OpSin), widened(ir.OpCos)), true
	}
	return t.withDerivative(fn, args, scalar(t.convert(ir.F64, t.callElementary(routine, operands)))), true
}

// smallPower multiplies out a power whose exponent is a small whole constant, in the very order that Go does.
func (t *translator) smallPower(x, exponent *ir.Value) (value, bool) {
	const largest = 8
	n := math.Float64frombits(exponent.Imm)
	if exponent.Op != ir.OpConst || n != math.Trunc(n) || n < 1 || n > largest {
		return value{}, false
	}
	product := t.b.Float(ir.F64, 1)
	for rest := int(n); rest > 0; rest >>= 1 {
		if rest&1 != 0 {
			product = t.op(ir.OpMul, product, x)
		}
		x = t.op(ir.OpMul, x, x)
	}
	return scalar(product), true
}

// elementary returns the function of that name in package elementary, or nil.
func (t *translator) elementary(name string) *ssa.Function {
	if t.program.Elementary == nil || !token.IsExported(name) {
		return nil
	}
	return t.program.Elementary.Func(name)
}

func (t *translator) isElementary(fn *ssa.Function) bool {
	return t.program.Elementary != nil && fn != nil && fn.Object() != nil && fn.Object().Pkg() == t.program.Elementary.Pkg
}

// callElementary passes plain numbers, so that no product of the caller's is fused into the routine.
func (t *translator) callElementary(routine *ssa.Function, operands []*ir.Value) *ir.Value {
	var args []value
	for _, x := range operands {
		args = append(args, scalar(x))
	}
	return t.inline(routine, nil, args, nil).words[0].v
}

// elementaryStep emits those helpers of package elementary that are one instruction.
func (t *translator) elementaryStep(name string, operands []*ir.Value) (value, bool) {
	switch name {
	case "choose":
		return scalar(t.choose(operands[0], operands[1], operands[2])), true
	case "roughReciprocal":
		reciprocal := t.op(ir.OpRecip, operands[0])
		reciprocal.Flags = ir.Approximate
		return scalar(reciprocal), true
	}
	return value{}, false
}

// onlyNarrowed reports whether all that is done with v is to convert it to float32.
func (t *translator) onlyNarrowed(v ssa.Value) bool {
	return !slices.ContainsFunc(*v.Referrers(), func(use ssa.Instruction) bool {
		if marker, ok := use.(*ssa.UnOp); ok && t.program.Rounds(marker) {
			return !t.onlyNarrowed(marker)
		}
		if part, ok := use.(*ssa.Extract); ok {
			return !t.onlyNarrowed(part)
		}
		conversion, ok := use.(*ssa.Convert)
		return !ok || t.numberType(conversion.Type()) != ir.F32
	})
}

// holdsFloat32 reports whether a float64 is sure to lose nothing as a float32.
func holdsFloat32(x *ir.Value) bool {
	switch x.Op {
	case ir.OpConst:
		return float64(float32(math.Float64frombits(x.Imm))) == math.Float64frombits(x.Imm)
	case ir.OpNeg, ir.OpAbs:
		return holdsFloat32(x.Args[0])
	}
	return x.Op == ir.OpConvert && x.Args[0].Type == ir.F32
}
