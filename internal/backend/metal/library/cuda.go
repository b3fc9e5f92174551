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

// DefineVariables defines threadIdx and its kin. They are empty objects, whose address unoptimised code passes to their methods.
func DefineVariables(m *llvm.Module) {
	for _, v := range m.Variables {
		isBuiltin := strings.HasPrefix(v.ValueType.Name, "struct.__cuda_builtin_") || strings.HasPrefix(v.ValueType.Name, "struct.__hip_builtin_")
		if isBuiltin && v.IsDeclaration() && v.ValueType.IsSized() {
			v.Init, v.Constant, v.Linkage, v.Visibility = llvm.Zero(v.ValueType), true, llvm.Internal, llvm.DefaultVisibility
		}
	}
}
