package library

import (
	"regexp"
	"strings"
)

// The functions __nv_* of NVIDIA's libdevice.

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
