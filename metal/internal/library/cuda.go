package library

import (
	"regexp"
	"strings"

	"github.com/gokiln/kiln/llvm"
)

// CUDA's device code calls NVVM's intrinsics, and the functions __nv_* unless clang has linked libdevice in.

func unsigned(f formula) body {
	return func(c call) value {
		args := make([]value, len(c.args))
		for i, arg := range c.args {
			args[i] = arg.U()
		}
		return f(args)
	}
}

func sameBits(c call) value { return c.args[0].As(c.result) }

func saturateToOne(a []value) value {
	return compute("fmin", compute("fmax", a[0], a[0].Const(0)), a[0].Const(1))
}

func sumOfDistance(a []value) value { return distance(a[0], a[1]).Add(a[2]) }

func lowWord(a []value) value { return a[0].Bits().To(llvm.I32) }

func highWord(a []value) value { return a[0].Bits().Right(32).To(llvm.I32) }

func doubleOfWords(high, low value) value {
	return integerFunctions["upsample"]([]value{high, low}).As(llvm.Double)
}

// roughReciprocal gives the high word of 1/x from the high word of x, which libdevice refines.
func roughReciprocal(a []value) value { return highHalf(highHalf(a[0]).Inverse()) }

func highHalf(x value) value { return x.Bits().Mask(-1 << 32).As(x.Type()) }

func inverseOf(name string) body {
	return func(c call) value { return compute(name, c.args...).Inverse() }
}

var libdevice = map[string]body{
	"abs": of(absolute), "llabs": of(absolute), "ffs": of(firstSet), "ffsll": of(firstSet),
	"min": of(binary(value.Min)), "llmin": of(binary(value.Min)), "umin": unsigned(binary(value.Min)), "ullmin": unsigned(binary(value.Min)),
	"max": of(binary(value.Max)), "llmax": of(binary(value.Max)), "umax": unsigned(binary(value.Max)), "ullmax": unsigned(binary(value.Max)),
	"clz": of(integerFunctions["clz"]), "clzll": of(integerFunctions["clz"]),
	"popc": of(integerFunctions["popcount"]), "popcll": of(integerFunctions["popcount"]),
	"brev": of(reverseBits), "brevll": of(reverseBits),
	"mulhi": of(binary(mulHigh)), "mul64hi": of(binary(mulHigh)), "umulhi": unsigned(binary(mulHigh)), "umul64hi": unsigned(binary(mulHigh)),
	"mul24": of(binary(mul24)), "umul24": unsigned(binary(mul24)), "sad": of(sumOfDistance), "usad": unsigned(sumOfDistance),
	"hadd": of(integerFunctions["hadd"]), "uhadd": unsigned(integerFunctions["hadd"]),
	"rhadd": of(integerFunctions["rhadd"]), "urhadd": unsigned(integerFunctions["rhadd"]),
	"byte_perm": of(func(a []value) value { return permuteBytes(a[0], a[1], a[2].Mask(0x7777)) }),

	"int_as_float": sameBits, "float_as_int": sameBits, "uint_as_float": sameBits, "float_as_uint": sameBits,
	"longlong_as_double": sameBits, "double_as_longlong": sameBits,
	"double2loint": of(lowWord), "double2hiint": of(highWord), "hiloint2double": of(binary(doubleOfWords)),
	"float2half_rn": intrinsics["convert.to.fp16"], "half2float": intrinsics["convert.from.fp16"],

	"saturate": of(saturateToOne), "fdivide": mathBody("divide"), "frsqrt_rn": mathBody("rsqrt"), "rcp64h": of(roughReciprocal),
	"powi":   mathBody("pown"),
	"isnand": mathBody("isnan"), "isinfd": mathBody("isinf"), "isfinited": mathBody("isfinite"), "signbitd": mathBody("signbit"),
	"norm3d": mathBody("hypot"), "norm4d": mathBody("hypot"), "rnorm3d": inverseOf("hypot"), "rnorm4d": inverseOf("hypot"),
}

func reverseBits(a []value) value { return a[0].Intrinsic("bitreverse") }

var (
	libdeviceArithmetic = regexp.MustCompile(`^[fd]?(add|sub|mul|div|rcp|sqrt|fma)f?(?:_ieee)?_(r[nzdu])$`)
	libdeviceConversion = regexp.MustCompile(`^(u?)(?:int|ll|float|double)2(u?)(?:int|ll|float|double)_(r[nzdu])$`)
)

func findLibdevice(symbol string) body {
	if symbol == "__nvvm_reflect" {
		return reflect
	}
	name, ok := strings.CutPrefix(symbol, "__nv_")
	if !ok {
		return nil
	}
	if match := libdeviceArithmetic.FindStringSubmatch(name); match != nil {
		return of(roundings[match[2]].arithmetic(match[1]))
	}
	if match := libdeviceConversion.FindStringSubmatch(name); match != nil {
		return conversion(match[1] == "", match[2] == "", roundings[match[3]])
	}
	name = strings.TrimPrefix(name, "fast_")
	for _, name := range []string{name, strings.TrimSuffix(name, "f")} {
		switch {
		case libdevice[name] != nil:
			return libdevice[name]
		case cMath[name] != nil:
			return cMath[name]
		case isMath(name):
			return mathBody(name)
		}
	}
	return nil
}

// conversion converts to the declared result.
func conversion(fromSigned, toSigned bool, r rounding) body {
	return func(c call) value {
		if c.result.IsFloat() {
			return r.toFloat(c.args[0].Signed(fromSigned), c.result)
		}
		return r.toInt(c.args[0], c.result, toSigned)
	}
}

// reflect answers libdevice's questions: the architecture is sm_70, and no option is on.
func reflect(c call) value {
	const architecture = "__CUDA_ARCH\x00"
	for i := range len(architecture) {
		c.ReturnIf(byteAt(c.args[0], c.I32(i)).Is(float64(architecture[i])).Not(), c.I32(0))
	}
	return c.I32(700)
}

// specialRegisters are PTX's.
var specialRegisters = func() map[string]body {
	registers := map[string]body{
		"laneid": call.laneIndex, "warpsize": constant(simdWidth), "warpid": scalarBuiltin("simdgroup_index_in_threadgroup"),
		"lanemask.eq": func(c call) value { return c.I32(1).Shl(c.laneIndex()) },
		"lanemask.ge": func(c call) value { return c.I32(-1).Shl(c.laneIndex()) },
		"lanemask.gt": func(c call) value { return c.I32(-2).Shl(c.laneIndex()) },
		"lanemask.lt": func(c call) value { return c.I32(-1).Shl(c.laneIndex()).Not() },
		"lanemask.le": func(c call) value { return c.I32(-2).Shl(c.laneIndex()).Not() },
	}
	for axis, letter := range []string{".x", ".y", ".z"} {
		registers["tid"+letter] = builtinAxis("thread_position_in_threadgroup", axis)
		registers["ntid"+letter] = builtinAxis("dispatch_threads_per_threadgroup", axis)
		registers["ctaid"+letter] = builtinAxis("threadgroup_position_in_grid", axis)
		registers["nctaid"+letter] = builtinAxis("threadgroups_per_grid", axis)
	}
	return registers
}()

func activeMask(c call) value { return c.ballot(c.Bool(true)) }

// countingBarrier combines the last argument, as 0 or 1, over the group.
func countingBarrier(operation string) body {
	return func(c call) value {
		c.barrier(allMemory)
		return c.scanGroup(monoids[operation], c.args[len(c.args)-1].NonZero().To(llvm.I32)).total
	}
}

// nvvm has intrinsics by their names without types, .ftz and .approx.
var nvvm = map[string]body{
	"barrier0": groupBarrier, "bar.sync": groupBarrier, "barrier.n": groupBarrier, "barrier.sync": groupBarrier,
	"barrier.cta.sync.all": groupBarrier, "barrier.cta.sync.aligned.all": groupBarrier, "bar.warp.sync": simdBarrier,
	"barrier0.popc": countingBarrier("add"), "barrier.cta.red.popc.aligned.all": countingBarrier("add"),
	"barrier0.and": countingBarrier("min"), "barrier.cta.red.and.aligned.all": countingBarrier("min"),
	"barrier0.or": countingBarrier("max"), "barrier.cta.red.or.aligned.all": countingBarrier("max"),
	"membar.cta": fence, "membar.gl": fence, "membar.sys": fence, "nanosleep": nothing,
	"activemask": activeMask, "reflect": reflect, "match.any.sync": matchAny,
	"match.all.sync.i32p": matchAll, "match.all.sync.i64p": matchAll,
	"ldg.global": loadDeclared, "ldu.global": loadDeclared,

	"prmt":  of(func(a []value) value { return permuteBytes(a[0], a[1], a[2]) }),
	"mulhi": of(binary(mulHigh)), "mul24": of(binary(mul24)), "sad": of(sumOfDistance),
	"idp4a.s.s": of(func(a []value) value { return dotOfBytes(a[0], a[1], a[2]) }),
	"idp4a.u.u": unsigned(func(a []value) value { return dotOfBytes(a[0], a[1], a[2]) }),
	"d2i.lo":    of(lowWord), "d2i.hi": of(highWord), "lohi.i2d": of(func(a []value) value { return doubleOfWords(a[1], a[0]) }),
	"f2h.rn": intrinsics["convert.to.fp16"],

	"ex2": mathBody("exp2"), "lg2": mathBody("log2"), "round": mathBody("rint"), "saturate": of(saturateToOne),
	"div": mathBody("divide"), "div.full": mathBody("divide"), "rcp": mathBody("recip"),
}

func loadDeclared(c call) value { return c.args[0].Load(c.result) }

var (
	nvvmType       = regexp.MustCompile(`\.(f|d|p|u?(?:s|i|ll))$`)
	nvvmArithmetic = regexp.MustCompile(`^(add|sub|mul|div|rcp|sqrt|fma)\.(r[nzmp])$`)
	nvvmConversion = regexp.MustCompile(`^(u?)(?:i|ll|f|d)2(u?)(?:i|ll|f|d)\.(r[nzmp])$`)
	nvvmShuffle    = regexp.MustCompile(`^shfl\.(?:sync\.)?(idx|up|down|bfly)(\.[if]32p)?$`)
	nvvmVote       = regexp.MustCompile(`^vote\.(all|any|uni|ballot)(\.sync)?$`)
	nvvmReduction  = regexp.MustCompile(`^redux\.sync\.(u?)(add|min|max|and|or|xor)$`)
	nvvmAtomic     = regexp.MustCompile(`^atomic\.(?:load\.)?(add|exch|inc|dec|and|or|xor|cas)\.(?:32|gen\.[if]\.(?:cta|sys))$`)
)

func findNVVM(name string) body {
	if register, ok := strings.CutPrefix(name, "read.ptx.sreg."); ok {
		return specialRegisters[register]
	}
	if name == "rcp.approx.ftz.d" {
		return of(roughReciprocal)
	}
	name = strings.NewReplacer(".ftz", "", ".approx", "").Replace(name)
	if found := nvvm[name]; found != nil {
		return found
	}
	isUnsigned := strings.HasPrefix(nvvmType.FindString(name), ".u")
	name = nvvmType.ReplaceAllString(name, "")
	if found := nvvm[name]; found != nil {
		return func(c call) value {
			c.args[0].Unsigned, c.args[len(c.args)-1].Unsigned = isUnsigned, isUnsigned
			return found(c)
		}
	}
	if match := nvvmArithmetic.FindStringSubmatch(name); match != nil {
		return of(roundings[match[2]].arithmetic(match[1]))
	}
	if match := nvvmConversion.FindStringSubmatch(name); match != nil {
		return conversion(match[1] == "", match[2] == "", roundings[match[3]])
	}
	if isMath(name) {
		return mathBody(name)
	}
	return findWarpFunction(name)
}

func findWarpFunction(name string) body {
	if match := nvvmShuffle.FindStringSubmatch(name); match != nil {
		return func(c call) value {
			a := c.args[len(c.args)-3:] // after the mask, if there is one
			moved, inRange := c.shuffleInSegment(match[1], a[0], a[1], a[2])
			if match[2] != "" {
				return c.Make(c.result, moved, inRange)
			}
			return moved
		}
	}
	if match := nvvmVote.FindStringSubmatch(name); match != nil {
		return func(c call) value {
			members := activeMask(c)
			if match[2] != "" {
				members = members.And(c.args[0])
			}
			return c.voteAmong(match[1], members, c.args[len(c.args)-1])
		}
	}
	if match := nvvmReduction.FindStringSubmatch(name); match != nil {
		return func(c call) value {
			return c.scanLanes(monoids[match[2]], c.args[0].Signed(match[1] == ""), activeMask(c).And(c.args[1])).total
		}
	}
	if match := nvvmAtomic.FindStringSubmatch(name); match != nil {
		return of(func(a []value) value { return cudaAtomic(match[1], a[0], a[1:], llvm.Monotonic) })
	}
	return nil
}

func cudaAtomic(name string, pointer value, operands []value, order llvm.Ordering) value {
	if name == "cas" {
		return compareAndSwap(pointer, operands[0], operands[1], order)
	}
	return atomicUpdate(atomicOperation(name, operands[0]), pointer, operands[0], order)
}

// shuffleInSegment is PTX's shfl. Control has the lane at which to stop in its low bits, and from bit 8 a mask that
// splits the warp into segments. A thread whose source is out of range keeps its own value.
func (c call) shuffleInSegment(mode string, x, n, control value) (moved, inRange value) {
	const lanes = simdWidth - 1
	own, segment := c.laneIndex().S(), control.Right(8).Mask(lanes)
	n = n.Mask(lanes)
	first := own.And(segment)
	limit := first.Or(control.Mask(lanes).And(segment.Not()))
	var source value
	switch mode {
	case "up":
		source = own.Sub(n)
	case "down":
		source = own.Add(n)
	case "bfly":
		source = own.Xor(n)
	default:
		source = first.Or(n.And(segment.Not()))
	}
	inRange = source.Le(limit)
	if mode == "up" {
		inRange = source.Ge(limit)
	}
	return c.shuffle(x, inRange.Pick(source, own)), inRange
}

func (c call) voteAmong(mode string, members, condition value) value {
	ayes := c.ballot(condition).And(members)
	switch mode {
	case "all":
		return ayes.Eq(members)
	case "any":
		return ayes.NonZero()
	case "uni":
		return ayes.Eq(members).Or(ayes.Is(0))
	}
	return ayes
}

// matchAny returns the lanes that have the same value as the thread's own.
func matchAny(c call) value {
	members, x := activeMask(c).And(c.args[0]), c.args[1]
	more := func(state []value) value { return state[0].NonZero() }
	return c.Loop([]value{members, members.Int(0)}, more, func(state []value) []value {
		rest, same := state[0], state[1]
		lowest := rest.And(rest.Neg())
		return []value{rest.Xor(lowest), c.shuffle(x, countZeros("cttz", rest)).Eq(x).Pick(same.Or(lowest), same)}
	})[1]
}

// matchAll returns the mask if all of its lanes have the same value, or else 0, and whether they do.
func matchAll(c call) value {
	same := matchAny(c).Eq(activeMask(c).And(c.args[0]))
	return c.Make(c.result, same.Pick(c.args[0], c.I32(0)), same)
}

// DefineVariables defines threadIdx and its kin. They are empty objects, whose address unoptimised code passes to their methods.
func DefineVariables(m *llvm.Module) {
	for _, v := range m.Variables {
		isBuiltin := strings.HasPrefix(v.ValueType.Name, "struct.__cuda_builtin_") || strings.HasPrefix(v.ValueType.Name, "struct.__hip_builtin_")
		if isBuiltin && v.IsDeclaration() && v.ValueType.IsSized() {
			v.Init, v.Constant, v.Linkage, v.Visibility = llvm.Zero(v.ValueType), true, llvm.Internal, llvm.DefaultVisibility
		}
	}
}
