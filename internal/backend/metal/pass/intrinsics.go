package pass

import (
	"fmt"
	"strings"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/internal/backend/metal/expr"
	"github.com/gokiln/kiln/llvm"
)

// renamed maps LLVM's intrinsics to those of AIR that take the same operands and mean the same.
var renamed = func() map[string]string {
	names := map[string]string{
		"minnum": "fmin", "maxnum": "fmax", "minimumnum": "fmin", "maximumnum": "fmax",
		"fmuladd": "fma", "nearbyint": "rint", "roundeven": "rint",
	}
	for name := range strings.FieldsSeq(`sqrt fabs floor ceil trunc rint fma pow exp exp2 exp10 log log2 log10
		sin cos tan asin acos atan atan2 sinh cosh tanh`) {
		names[name] = name
	}
	return names
}()

// lowerIntrinsic replaces a call of llvm.*, other than the copies and fills that AIR has too.
func (u *unit) lowerIntrinsic(b *llvm.Builder, in *llvm.Instr) llvm.Value {
	f := in.Callee()
	if f == nil || !strings.HasPrefix(f.Name, "llvm.") {
		return in
	}
	switch memoryIntrinsic(in) {
	case "memcpy", "memset":
		return in
	case "memmove":
		return u.move(b, in.Args[0], in.Args[1], resize(b, in.Args[2], llvm.I64, false))
	}
	name := air.IntrinsicName(f.Name)
	result := expansion{u, b}.intrinsic(name, in.Typ, in.Args)
	if result == nil {
		u.refuse(in, "Metal has nothing that does the job of %s", air.Name(f))
	}
	return result
}

// callAIR calls an intrinsic that is named after its first operand's type, and returns that type.
// Apple's GPUs work on one lane at a time, so nothing is lost by using only the scalar forms.
func (u *unit) callAIR(b *llvm.Builder, name string, args ...llvm.Value) llvm.Value {
	t := args[0].Type()
	return laneByLane(b, t, args, func(lane []llvm.Value) llvm.Value {
		if t.Scalar() != llvm.BFloat {
			return u.symbols.Call(b, "air."+name+"."+air.Suffix(t.Scalar()), t.Scalar(), lane...)
		}
		wide := mapped(lane, func(v llvm.Value) llvm.Value {
			if v.Type() != llvm.BFloat {
				return v
			}
			return b.Cast(llvm.OpFPExt, v, llvm.Float)
		})
		return b.Cast(llvm.OpFPTrunc, u.callAIR(b, name, wide...), llvm.BFloat)
	})
}

// move copies bytes that may overlap.
func (u *unit) move(b *llvm.Builder, to, from, size llvm.Value) llvm.Value {
	if spaceOf(to) != spaceOf(from) {
		u.callMemory(b, "memcpy", to, from, size)
		return llvm.Undef(llvm.Void)
	}
	routine := u.symbols.Routine("kiln.memmove."+air.SpaceNames[spaceOf(to)], fmt.Sprintf(`
define void @routine(%[1]v %%to, %[1]v %%from, i64 %%size) {
entry:
  %%forward = icmp ult %[1]v %%to, %%from
  %%last = add i64 %%size, -1
  br label %%test
test:
  %%count = phi i64 [ 0, %%entry ], [ %%next, %%copy ]
  %%more = icmp ult i64 %%count, %%size
  br i1 %%more, label %%copy, label %%done
copy:
  %%mirror = sub i64 %%last, %%count
  %%i = select i1 %%forward, i64 %%count, i64 %%mirror
  %%source = getelementptr i8, %[1]v %%from, i64 %%i
  %%byte = load i8, %[1]v %%source, align 1
  %%destination = getelementptr i8, %[1]v %%to, i64 %%i
  store i8 %%byte, %[1]v %%destination, align 1
  %%next = add i64 %%count, 1
  br label %%test
done:
  ret void
}`, to.Type()))
	return b.Call(routine, to, from, size)
}

// An expansion writes an intrinsic in terms of instructions and of AIR's intrinsics.
// Its methods return nil for a name that they do not know.
type expansion struct {
	*unit
	*llvm.Builder
}

func (e expansion) intrinsic(name string, result *llvm.Type, args []llvm.Value) llvm.Value {
	if op, ok := strings.CutPrefix(name, "vector.reduce."); ok {
		return e.reduce(op, args)
	}
	switch {
	case name == "is.constant":
		return llvm.ConstBool(false)
	case name == "objectsize" && llvm.IsZero(args[1]):
		return number(result, -1)
	case name == "objectsize":
		return number(result, 0)
	case len(args) == 0:
		return nil
	case args[0].Type().Scalar().IsFloat():
		return e.float(name, result, args)
	case args[0].Type().Scalar().IsInt():
		return e.integer(name, result, args)
	}
	return nil
}

var reducers = map[string]llvm.Opcode{
	"add": llvm.OpAdd, "mul": llvm.OpMul, "and": llvm.OpAnd, "or": llvm.OpOr, "xor": llvm.OpXor, "fadd": llvm.OpFAdd, "fmul": llvm.OpFMul,
}

var floatReducers = map[string]string{"fmin": "minnum", "fmax": "maxnum", "fminimum": "minimum", "fmaximum": "maximum"}

func (e expansion) reduce(name string, args []llvm.Value) llvm.Value {
	vector := args[len(args)-1]
	lanes := args[: len(args)-1 : len(args)-1] // sums and products of floats have a start
	for i := range int(vector.Type().Len) {
		lanes = append(lanes, e.Op(llvm.OpExtractElement, vector, i32(i)))
	}
	if other, ok := floatReducers[name]; ok {
		name = other
	}
	total := lanes[0]
	for i := 1; i < len(lanes) && total != nil; i++ {
		if op, ok := reducers[name]; ok {
			total = e.Op(op, total, lanes[i])
		} else {
			total = e.intrinsic(name, total.Type(), []llvm.Value{total, lanes[i]})
		}
	}
	return total
}

func (e expansion) value(v llvm.Value) expr.Value { return e.in(e.Builder).Of(v) }

func (e expansion) pair(t *llvm.Type, first, second llvm.Value) llvm.Value {
	return e.InsertValue(e.InsertValue(llvm.Undef(t), first, 0), second, 1)
}

func (e expansion) choose(condition, yes, no llvm.Value) llvm.Value {
	return e.Op(llvm.OpSelect, condition, yes, no)
}

// with applies an operator to x and a constant.
func (e expansion) with(op llvm.Opcode, x llvm.Value, n int64) llvm.Value {
	return e.Op(op, x, number(x.Type(), n))
}

func (e expansion) is(x llvm.Value, pred llvm.Predicate, n int64) llvm.Value {
	return e.Cmp(pred, x, number(x.Type(), n))
}
