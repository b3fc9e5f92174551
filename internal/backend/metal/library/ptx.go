package library

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/backend/metal/expr"
	"github.com/gokiln/kiln/llvm"
)

// The meaning of PTX's instructions. One that is unknown panics, as a body does.

func (in *ptxInstruction) compute() value {
	in.take("ftz", "noftz", "approx", "full")
	if effect := ptxEffects[in.opcode]; effect != nil {
		return effect(in)
	}
	if operation := ptxOperations[in.opcode]; operation != nil {
		return operation(in)
	}
	if match := packedOpcode.FindStringSubmatch(in.opcode); match != nil {
		return in.packed(match[1], int(match[2][0]-'0'))
	}
	a := in.sources()
	if a[0].IsFloat() {
		return in.float(a)
	}
	return in.integer(a)
}

// ptxEffects reach memory or other threads.
var ptxEffects = map[string]func(in *ptxInstruction) value{
	"ld": func(in *ptxInstruction) value {
		flags := in.accessFlags()
		return in.Of(in.IR.Insert(&llvm.Instr{Op: llvm.OpLoad, Typ: in.accessType().Type, Args: []llvm.Value{in.address(in.operands[1]).IR}, Flags: flags})).
			Signed(!in.types[0].unsigned)
	},
	"st": func(in *ptxInstruction) value {
		in.IR.Store(in.read(in.operands[1], in.accessType()).IR, in.address(in.operands[0]).IR).Flags = in.accessFlags()
		return value{}
	},
	"atom":       (*ptxInstruction).atomic,
	"activemask": func(in *ptxInstruction) value { return activeMask(in.call) },
	"nanosleep":  func(*ptxInstruction) value { return value{} },
	"membar": func(in *ptxInstruction) value {
		in.take("cta", "gl", "sys")
		return fence(in.call)
	},
	"bar": func(in *ptxInstruction) value {
		if !in.has("sync") || len(in.operands) != 1 {
			panic("a barrier for part of a group")
		}
		if in.has("warp") {
			return simdBarrier(in.call)
		}
		return groupBarrier(in.call)
	},
	"shfl": func(in *ptxInstruction) value {
		in.take("sync")
		moved, inRange := in.shuffleInSegment(in.take("idx", "up", "down", "bfly"), in.word(1), in.word(2), in.word(3))
		if destination, predicate, both := strings.Cut(in.operands[0], "|"); both {
			in.operands[0] = destination
			in.write(predicate, inRange)
		}
		return moved
	},
}

// accessFlags takes the hints for caches. One that bypasses them must reach memory each time.
func (in *ptxInstruction) accessFlags() llvm.Flags {
	in.take("global", "nc", "ca", "cs", "lu", "wb")
	if in.take("volatile", "cv", "cg", "wt") != "" {
		return llvm.Volatile
	}
	return 0
}

func (in *ptxInstruction) accessType() ptxType {
	t := in.types[0]
	if lanes := map[string]uint64{"v2": 2, "v4": 4}[in.take("v2", "v4")]; lanes > 0 {
		t.Type = llvm.Vector(lanes, t.Type)
	}
	return t
}

func (in *ptxInstruction) atomic() value {
	in.take("global", "relaxed", "cta", "gpu", "sys")
	name := in.take("add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas")
	operands := []value{in.source(2)}
	if name == "cas" {
		operands = append(operands, in.source(3))
	}
	if name == "" {
		panic("an unknown atomic operation")
	}
	return cudaAtomic(name, in.address(in.operands[1]), operands, llvm.Monotonic)
}

// ptxOperations are those whose operands differ in type.
var ptxOperations = map[string]func(in *ptxInstruction) value{
	"mov":  func(in *ptxInstruction) value { return in.source(1) },
	"cvt":  (*ptxInstruction).convert,
	"setp": (*ptxInstruction).compare,
	"set": func(in *ptxInstruction) value {
		holds, t := in.compare(), in.types[0].Type
		if t.Scalar().IsFloat() {
			return holds.To(t.Scalar())
		}
		return holds.S().To(llvm.Int(t.Bits / len(holds.Lanes())))
	},
	"selp": func(in *ptxInstruction) value {
		return in.read(in.operands[3], ptxTypes["pred"]).Pick(in.source(1), in.source(2))
	},
	"shl": func(in *ptxInstruction) value { return shiftOut(in.source(1), in.word(2), value.Shl) },
	"shr": func(in *ptxInstruction) value { return shiftOut(in.source(1), in.word(2), value.Shr) },
	"shf": func(in *ptxInstruction) value {
		both, count := doubled(in.word(2)).Left(32).Or(doubled(in.word(1))), in.word(3).Mask(31)
		if in.take("clamp", "wrap") == "clamp" {
			count = in.word(3).Min(count.Int(32))
		}
		if in.take("l", "r") == "l" {
			return both.Shl(doubled(count)).Right(32).To(llvm.I32)
		}
		return both.Shr(doubled(count)).To(llvm.I32)
	},
	"bfe": func(in *ptxInstruction) value {
		length := in.word(3).Mask(0xff)
		field := shiftOut(in.source(1), in.word(2).Mask(0xff), value.Shr)
		spare := length.Min(length.Int(int64(field.Width()))).From(float64(field.Width()))
		return shiftOut(shiftOut(field, spare, value.Shl), spare, value.Shr)
	},
	"lop3": func(in *ptxInstruction) value {
		result := in.I32(0)
		for row := range 8 {
			matches := in.word(4).Right(row).Mask(1).Neg()
			for i := range 3 {
				matches = matches.And(in.word(3 - i).Xor(in.I32(row>>i&1 - 1)))
			}
			result = result.Or(matches)
		}
		return result
	},
	"dp4a": func(in *ptxInstruction) value {
		return dotOfBytes(in.read(in.operands[1], in.types[0]), in.source(2), in.word(3))
	},
}

// shiftOut takes counts of the width or more too, in two shifts.
func shiftOut(x, count value, shift func(x, n value) value) value {
	count = count.Min(count.Int(int64(x.Width()))).To(x.Type())
	return shift(shift(x, count.Right(1)), count.Sub(count.Right(1)))
}

var ptxComparisons = map[string]llvm.Predicate{
	"eq": llvm.FloatOEQ, "ne": llvm.FloatONE, "lt": llvm.FloatOLT, "le": llvm.FloatOLE, "gt": llvm.FloatOGT, "ge": llvm.FloatOGE,
	"equ": llvm.FloatUEQ, "neu": llvm.FloatUNE, "ltu": llvm.FloatULT, "leu": llvm.FloatULE, "gtu": llvm.FloatUGT, "geu": llvm.FloatUGE,
	"num": llvm.FloatORD, "nan": llvm.FloatUNO,
}

func (in *ptxInstruction) compare() value {
	x, y, name := in.source(1), in.source(2), in.take(slices.Collect(maps.Keys(ptxComparisons))...)
	if x.IsFloat() {
		return x.Cmp(ptxComparisons[name], y)
	}
	return integerComparisons[name](x, y)
}

var integerComparisons = map[string]func(x, y value) value{
	"eq": value.Eq, "ne": value.Ne, "lt": value.Lt, "le": value.Le, "gt": value.Gt, "ge": value.Ge,
}

func (in *ptxInstruction) rounding() rounding {
	return cmp.Or(roundings[in.take("rn", "rz", "rm", "rp")], toNearest)
}

func (in *ptxInstruction) convert() value {
	to, r := in.types[0], in.rounding()
	whole := roundings[strings.TrimSuffix(in.take("rni", "rzi", "rmi", "rpi"), "i")]
	lanes := in.sources()
	slices.Reverse(lanes) // the first of two goes to the high half
	for i, x := range lanes {
		switch {
		case x.IsFloat() && to.IsInt():
			lanes[i] = cmp.Or(whole, towardZero).toInt(x, to.Type, !to.unsigned)
		case whole != "":
			lanes[i] = compute(string(whole), x).To(to.Type)
		case to.IsInt():
			lanes[i] = x.To(to.Type).Signed(!to.unsigned)
		default:
			lanes[i] = r.toFloat(x, to.Scalar())
		}
	}
	return in.Vector(lanes...)
}

var ptxMath = map[string]string{
	"abs": "fabs", "min": "fmin", "max": "fmax", "ex2": "exp2", "lg2": "log2", "sin": "sin", "cos": "cos", "tanh": "tanh", "rsqrt": "rsqrt",
}

func (in *ptxInstruction) float(args []value) value {
	r, saturates := in.rounding(), in.has("sat")
	return expr.EachLane(args, func(a []value) value {
		var result value
		switch {
		case in.opcode == "neg":
			result = a[0].Neg()
		case ptxMath[in.opcode] != "":
			result = compute(ptxMath[in.opcode], a...)
		default:
			result = r.arithmetic(strings.Replace(in.opcode, "mad", "fma", 1))(a)
		}
		if saturates {
			return saturateToOne([]value{result})
		}
		return result
	})
}

var ptxIntegers = map[string]formula{
	"and": binary(value.And), "or": binary(value.Or), "xor": binary(value.Xor), "not": unary(value.Not), "neg": unary(value.Neg),
	"min": binary(value.Min), "max": binary(value.Max), "abs": absolute, "brev": reverseBits,
	"popc": integerFunctions["popcount"], "clz": integerFunctions["clz"],
	"prmt": func(a []value) value { return permuteBytes(a[0], a[1], a[2]) },
}

func (in *ptxInstruction) integer(a []value) value {
	switch in.opcode {
	case "add", "addc", "sub", "subc":
		return in.addWithCarry(a[0], a[1])
	case "mul":
		return in.product(a[0], a[1])
	case "mad", "madc":
		product := in.product(a[0], a[1])
		return in.addWithCarry(product, in.read(in.operands[3], ptxType{Type: product.Type()}))
	case "bfind":
		zeros := countZeros("ctlz", a[0].Below(0).Pick(a[0].Not(), a[0])).To(llvm.I32)
		position := zeros.From(float64(a[0].Width() - 1))
		if in.has("shiftamt") {
			return position.Is(-1).Pick(position, zeros)
		}
		return position
	}
	return ptxIntegers[in.opcode](a)
}

func (in *ptxInstruction) product(x, y value) value {
	switch in.take("lo", "hi", "wide") {
	case "hi":
		return mulHigh(x, y)
	case "wide":
		return doubled(x).Mul(doubled(y))
	}
	return x.Mul(y)
}

// addWithCarry adds or subtracts. An opcode that ends in c takes the carry or borrow in, and .cc gives it out.
func (in *ptxInstruction) addWithCarry(x, y value) value {
	x, y = x.U(), y.U()
	carry := x.Int(0)
	if strings.HasSuffix(in.opcode, "c") {
		carry = in.carry.To(x.Type())
	}
	partial := x.Add(y)
	result := partial.Add(carry)
	out := partial.Lt(x).Or(result.Lt(partial))
	if strings.HasPrefix(in.opcode, "sub") {
		partial = x.Sub(y)
		result, out = partial.Sub(carry), x.Lt(y).Or(partial.Lt(carry))
	}
	if in.has("cc") {
		in.carry = out
	}
	return result
}
