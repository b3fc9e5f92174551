package library

import (
	"strings"

	"github.com/gokiln/kiln/llvm"
)

// findC finds a function of C's library, or of a compiler's run-time library.
func findC(symbol string) body {
	if found := cFunctions[symbol]; found != nil {
		return found
	}
	// Under _FORTIFY_SOURCE, __memcpy_chk and its kin also take the size of the destination.
	if name, checked := strings.CutSuffix(symbol, "_chk"); checked {
		return cFunctions[strings.TrimPrefix(name, "__")]
	}
	if f := complexFunctions[symbol]; f != nil {
		return ofComplex(llvm.Double, f)
	}
	if f := complexFunctions[strings.TrimSuffix(symbol, "f")]; f != nil {
		return ofComplex(llvm.Float, f)
	}
	// Darwin has __exp10f, and glibc __isnanf and __powf_finite.
	name := strings.TrimSuffix(strings.TrimPrefix(symbol, "__"), "_finite")
	for _, name := range []string{name, strings.TrimSuffix(name, "f"), strings.TrimSuffix(name, "f16")} {
		if found := cMath[name]; found != nil {
			return found
		}
		if cMathNames[name] {
			return mathBody(name)
		}
	}
	return nil
}

// cMathNames are the functions of math.h that the maths library has under the same names.
var cMathNames = setOf(`acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh cospi erf erfc exp exp10 exp2 expm1 fabs fdim
	floor fma fmax fmin fmod hypot ilogb isfinite isinf isnan ldexp lgamma log log10 log1p log2 logb nextafter pow remainder rint round
	signbit sin sinh sinpi sqrt tan tanh tanpi tgamma trunc`)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// cMath has the rest, by the name for double.
var cMath = map[string]body{
	"nearbyint": mathBody("rint"), "roundeven": mathBody("rint"), "scalbn": mathBody("ldexp"), "scalbln": mathBody("ldexp"),
	"finite": mathBody("isfinite"), "nan": func(c call) value { return nan(c.Zero(c.result)) },
	"lrint": toInteger("rint"), "llrint": toInteger("rint"), "lround": toInteger("round"), "llround": toInteger("round"),
	"frexp":    withSecondResult("frexp", "frexp.exponent"),
	"modf":     withSecondResult("modf", "trunc"),
	"remquo":   withSecondResult("remainder", "remquo.quotient"),
	"sincos":   storeBoth("sin", "cos"),
	"sincospi": storeBoth("sinpi", "cospi"),
}

func toInteger(rounding string) body {
	return func(c call) value { return saturate(compute(rounding, c.args[0]), c.result, true) }
}

// withSecondResult returns one function's value, and stores another's through the last argument.
func withSecondResult(first, second string) body {
	return of(func(a []value) value {
		operands := a[:len(a)-1]
		a[len(operands)].Store(compute(second, operands...))
		return compute(first, operands...)
	})
}

func storeBoth(first, second string) body {
	return of(func(a []value) value {
		a[1].Store(compute(first, a[0]))
		a[2].Store(compute(second, a[0]))
		return value{}
	})
}

func returnBoth(first, second string) body {
	return func(c call) value { return c.Struct(compute(first, c.args[0]), compute(second, c.args[0])) }
}

var cFunctions = map[string]body{
	"memcpy": copyBytes("memcpy"), "memmove": copyBytes("memmove"), "memset": copyBytes("memset"),
	"mempcpy": func(c call) value { return copyBytes("memcpy")(c).At(llvm.I8, c.args[2].U()) },
	"bzero":   func(c call) value { return callMemory("memset", c.args[0], c.I32(0), c.args[1]) },
	"memset_pattern16": func(c call) value {
		size := c.args[2]
		c.For(size.Int(0), size, size.Int(1), func(i value) { c.args[0].At(llvm.I8, i).Store(byteAt(c.args[1], i.Mask(15))) })
		return value{}
	},

	"memcmp":  func(c call) value { return c.compareBytes(c.args[2], false) },
	"bcmp":    func(c call) value { return c.compareBytes(c.args[2], false) },
	"strncmp": func(c call) value { return c.compareBytes(c.args[2], true) },
	"strcmp":  func(c call) value { return c.compareBytes(c.noLimit(), true) },

	"strlen":  func(c call) value { return c.length(c.args[0], llvm.I8, c.noLimit()) },
	"strnlen": func(c call) value { return c.length(c.args[0], llvm.I8, c.args[1]) },
	"wcslen":  func(c call) value { return c.length(c.args[0], c.wideCharacter(), c.noLimit()) },
	"memchr":  func(c call) value { return c.findByte(c.args[2], false) },
	"memrchr": func(c call) value { return c.findByte(c.args[2], true) },
	"strchr":  func(c call) value { return c.findByte(c.sizeOfString(c.args[0]), false) },
	"strrchr": func(c call) value { return c.findByte(c.sizeOfString(c.args[0]), true) },
	"strcpy":  func(c call) value { return callMemory("memcpy", c.args[0], c.args[1], c.sizeOfString(c.args[1])) },
	"stpcpy": func(c call) value {
		size := c.sizeOfString(c.args[1])
		return callMemory("memcpy", c.args[0], c.args[1], size).At(llvm.I8, size.Plus(-1))
	},
	"strncpy": func(c call) value {
		length := c.length(c.args[1], llvm.I8, c.args[2])
		callMemory("memset", c.args[0].At(llvm.I8, length), c.I32(0), c.args[2].U().To(llvm.I64).Sub(length))
		return callMemory("memcpy", c.args[0], c.args[1], length)
	},
	"strcat":  func(c call) value { return c.appendString(c.noLimit()) },
	"strncat": func(c call) value { return c.appendString(c.args[2]) },
	"strspn":  func(c call) value { return c.span(true) },
	"strcspn": func(c call) value { return c.span(false) },
	"strpbrk": func(c call) value {
		found := c.args[0].At(llvm.I8, c.span(false))
		return found.Load(llvm.I8).Is(0).Pick(c.Zero(llvm.Ptr), found)
	},
	"strstr": findString,

	"div": divideWithRemainder, "ldiv": divideWithRemainder, "lldiv": divideWithRemainder,
	"abs": of(absolute), "labs": of(absolute), "llabs": of(absolute),
	"ffs": of(firstSet), "ffsl": of(firstSet), "ffsll": of(firstSet),

	"__sincosf_stret": returnBoth("sin", "cos"), "__sincos_stret": returnBoth("sin", "cos"),
	"__sincospif_stret": returnBoth("sinpi", "cospi"), "__sincospi_stret": returnBoth("sinpi", "cospi"),
	"__mulsc3": of(complexProduct), "__muldc3": of(complexProduct),
	"__divsc3": of(complexQuotient), "__divdc3": of(complexQuotient),
}

// callMemory calls llvm.memcpy, memmove or memset, and returns the destination.
func callMemory(name string, destination, source, size value) value {
	types := ".p0.p0.i64"
	if name == "memset" {
		source, types = source.To(llvm.I8), ".p0.i64"
	}
	b := destination.B
	b.Call("llvm."+name+types, llvm.Void, destination, source, size.U().To(llvm.I64), b.Bool(false))
	return destination
}

func copyBytes(name string) body {
	return func(c call) value { return callMemory(name, c.args[0], c.args[1], c.args[2]) }
}

func byteAt(pointer, i value) value { return pointer.At(llvm.I8, i).Load(llvm.I8).U() }

func (c call) noLimit() value { return c.Int(llvm.I64, -1) }

// search returns the first position below limit at which found holds, or else limit.
func (c call) search(limit value, found func(i value) value) value {
	limit = limit.U().To(llvm.I64)
	// The state is the next position and the result. A find brings the result down, which ends the loop.
	more := func(state []value) value { return state[0].Lt(state[1]) }
	return c.Loop([]value{limit.Int(0), limit}, more, func(state []value) []value {
		return []value{state[0].Plus(1), found(state[0]).Pick(state[0], state[1])}
	})[1]
}

func (c call) length(text value, character *llvm.Type, limit value) value {
	return c.search(limit, func(i value) value { return text.At(character, i).Load(character).Is(0) })
}

func (c call) sizeOfString(text value) value { return c.length(text, llvm.I8, c.noLimit()).Plus(1) }

// wideCharacter returns wchar_t, which has 16 bits on Windows.
func (c call) wideCharacter() *llvm.Type {
	if size, ok := c.library.module.Flag("wchar_size").(*llvm.IntConst); ok && size.V == 2 {
		return llvm.I16
	}
	return llvm.I32
}

func (c call) compareBytes(limit value, endsAtZero bool) value {
	c.For(limit.Int(0), limit, limit.Int(1), func(i value) {
		x, y := byteAt(c.args[0], i).To(llvm.I32), byteAt(c.args[1], i).To(llvm.I32)
		decided := x.Ne(y)
		if endsAtZero {
			decided = decided.Or(x.Is(0))
		}
		c.ReturnIf(decided, recast(x.Sub(y).S(), c.result))
	})
	return c.I32(0)
}

// findByte returns the address of the first or the last byte that equals the second argument, or null.
func (c call) findByte(size value, last bool) value {
	c.For(size.Int(0), size, size.Int(1), func(i value) {
		if last {
			i = size.U().Sub(i).Plus(-1)
		}
		c.ReturnIf(byteAt(c.args[0], i).Eq(c.args[1].To(llvm.I8)), recast(c.args[0].At(llvm.I8, i), c.result))
	})
	return c.Zero(llvm.Ptr)
}

func (c call) appendString(limit value) value {
	end, length := c.args[0].At(llvm.I8, c.length(c.args[0], llvm.I8, c.noLimit())), c.length(c.args[1], llvm.I8, limit)
	callMemory("memcpy", end, c.args[1], length).At(llvm.I8, length).Store(c.Zero(llvm.I8))
	return c.args[0]
}

// span counts the first characters of a string that are in a second one, or that are not.
func (c call) span(inSet bool) value {
	text, set := c.args[0], c.args[1]
	size := c.length(set, llvm.I8, c.noLimit())
	return c.search(c.noLimit(), func(i value) value {
		character := byteAt(text, i)
		found := c.search(size, func(j value) value { return byteAt(set, j).Eq(character) }).Lt(size)
		return character.Is(0).Or(found.Ne(c.Bool(inSet)))
	})
}

func findString(c call) value {
	text, wanted := c.args[0], c.args[1]
	size, end := c.length(wanted, llvm.I8, c.noLimit()), c.sizeOfString(text)
	first := c.search(end, func(i value) value {
		return c.search(size, func(j value) value { return byteAt(text, i.Add(j)).Ne(byteAt(wanted, j)) }).Eq(size)
	})
	return first.Lt(end).Pick(text.At(llvm.I8, first), c.Zero(llvm.Ptr))
}

func divideWithRemainder(c call) value {
	return c.Struct(c.args[0].Div(c.args[1]), c.args[0].Rem(c.args[1]))
}

func absolute(a []value) value { return a[0].Below(0).Pick(a[0].Neg(), a[0]) }

// firstSet counts from 1, and is 0 if no bit is set.
func firstSet(a []value) value { return a[0].Is(0).Pick(a[0], countZeros("cttz", a[0]).Plus(1)) }

func countZeros(intrinsic string, x value) value { return x.Intrinsic(intrinsic, x.B.Bool(false)) }
