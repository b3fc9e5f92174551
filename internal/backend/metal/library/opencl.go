package library

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/internal/backend/metal/expr"
	"github.com/gokiln/kiln/llvm"
)

// An openCLCall has its arguments in the types and signs that the source gave them.
type openCLCall struct {
	call
	params []paramType
}

type openCLBody func(c openCLCall) value

func findOpenCL(symbol string) body {
	name, params := demangle(symbol)
	write := openCLFunction(name, params)
	if write == nil {
		return nil
	}
	return func(c call) value {
		c.args = slices.Clone(c.args)
		for i, p := range params {
			if arg := c.args[i]; p.number != nil && !p.pointer {
				if arg.Type().IsPointer() {
					arg = arg.Load(p.number)
				}
				c.args[i] = recast(arg, p.number)
			}
			c.args[i].Unsigned = p.unsigned
		}
		return write(openCLCall{c, params})
	}
}

func refuse(reason string) body { return func(call) value { panic(refusal(reason)) } }

func plain(write body) openCLBody {
	if write == nil {
		return nil
	}
	return func(c openCLCall) value { return write(c.call) }
}

// lanewise applies a function of scalars to each lane.
func lanewise(f formula) openCLBody {
	return func(c openCLCall) value { return expr.EachLane(c.args, f) }
}

func openCLFunction(name string, params []paramType) openCLBody {
	if found := openCLFamily(name); found != nil {
		return found
	}
	if found := workItemFunctions[name]; found != nil {
		return plain(found)
	}
	if len(params) == 0 || params[0].number == nil {
		return nil
	}
	if found := vectorFunctions[name]; found != nil {
		return plain(found)
	}
	if !params[0].number.Scalar().IsFloat() {
		if found := integerFunctions[name]; found != nil {
			return lanewise(found)
		}
		return nil
	}
	name = strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(name, "native_"), "half_"), "fast_")
	switch {
	case comparisons[name] != 0:
		return relation(func(a []value) value { return a[0].Cmp(comparisons[name], a[1]) })
	case slices.Contains([]string{"isnan", "isinf", "isfinite", "isnormal", "signbit"}, name):
		return relation(func(a []value) value { return compute(name, a[0]) })
	case commonFunctions[name] != nil:
		return lanewise(commonFunctions[name])
	case floatFunctions[name] != nil:
		return plain(floatFunctions[name])
	case isMath(name):
		return plain(mathBody(name))
	}
	return nil
}

// A family is the builtins whose names match a pattern. Its body gets the submatches.
type family struct {
	pattern *regexp.Regexp
	write   func(c openCLCall, match []string) value
}

const laneCounts = `(2|3|4|8|16)?`

var openCLFamilies = []family{
	{regexp.MustCompile(`^convert_(u?)(char|short|int|long|half|float|double)` + laneCounts + `(_sat)?(?:_(rt[ezpn]))?$`), openCLCall.convert},
	{regexp.MustCompile(`^v(load|store)(a?)(_half)?` + laneCounts + `(?:_(rt[ezpn]))?$`), openCLCall.moveVector},
	{regexp.MustCompile(`^atom(?:ic)?_(add|sub|xchg|inc|dec|cmpxchg|min|max|and|or|xor)$`), openCLCall.relaxedAtomic},
	{regexp.MustCompile(`^atomic_(?:fetch_(add|sub|min|max|and|or|xor)|(init|load|store|exchange|compare_exchange|flag_test_and_set|flag_clear)` +
		`(?:_strong|_weak)?)(_explicit)?$`), openCLCall.orderedAtomic},
	{regexp.MustCompile(`^(work|sub)_group_(reduce|scan_inclusive|scan_exclusive)_(add|min|max)$`), openCLCall.collective},
	{regexp.MustCompile(`^(work|sub)_group_(all|any)$`), openCLCall.vote},
	{regexp.MustCompile(`^async_work_group(_strided)?_copy$`), openCLCall.groupCopy},
}

func openCLFamily(name string) openCLBody {
	for _, f := range openCLFamilies {
		if match := f.pattern.FindStringSubmatch(name); match != nil {
			return func(c openCLCall) value { return f.write(c, match) }
		}
	}
	return nil
}

var comparisons = map[string]llvm.Predicate{
	"isequal": llvm.FloatOEQ, "isnotequal": llvm.FloatUNE, "isgreater": llvm.FloatOGT, "isgreaterequal": llvm.FloatOGE,
	"isless": llvm.FloatOLT, "islessequal": llvm.FloatOLE, "islessgreater": llvm.FloatONE, "isordered": llvm.FloatORD, "isunordered": llvm.FloatUNO,
}

// relation gives 1 for a scalar, and all ones in each lane of a vector.
func relation(holds formula) openCLBody {
	return func(c openCLCall) value {
		if x := c.args[0]; x.Type().IsVector() {
			return holds(c.args).S().To(llvm.Int(x.Width()))
		}
		return holds(c.args)
	}
}

func clamp(a []value) value { return minimum(maximum(a[0], a[1]), a[2]) }

// commonFunctions work on each lane of floats.
var commonFunctions = map[string]formula{
	"min": binary(minimum), "max": binary(maximum), "clamp": clamp,
	"mad":     func(a []value) value { return fma(a[0], a[1], a[2]) },
	"mix":     func(a []value) value { return a[0].Add(a[1].Sub(a[0]).Mul(a[2])) },
	"degrees": unary(func(x value) value { return x.Times(180 / math.Pi) }),
	"radians": unary(func(x value) value { return x.Times(math.Pi / 180) }),
	"step":    binary(func(edge, x value) value { return x.Lt(edge).Pick(x.Const(0), x.Const(1)) }),
	"sign":    unary(func(x value) value { return isNaN(x).Pick(x.Const(0), x.Is(0).Pick(x, copySign(x.Const(1), x))) }),
	"smoothstep": func(a []value) value {
		t := a[2].Sub(a[0]).Div(a[1].Sub(a[0])).Clamp(0, 1)
		return t.Mul(t).Mul(t.Times(2).From(3))
	},
}

// floatFunctions take whole vectors of floats, or have a second result.
var floatFunctions = map[string]body{
	"frexp": cMath["frexp"], "modf": cMath["modf"], "remquo": cMath["remquo"],
	"fract":    withSecondResult("fract", "floor"),
	"sincos":   withSecondResult("sin", "cos"),
	"lgamma_r": withSecondResult("lgamma", "lgamma.sign"),
	"dot": of(func(a []value) value {
		return fold(a[0].Mul(a[1]).Lanes(), value.Add)
	}),
	"cross": func(c call) value {
		x, y := c.args[0].Lanes(), c.args[1].Lanes()
		return c.build(c.args[0].Type(), func(i int) value {
			if i == 3 {
				return x[0].Const(0)
			}
			return x[(i+1)%3].Mul(y[(i+2)%3]).Sub(x[(i+2)%3].Mul(y[(i+1)%3]))
		})
	},
	"length":    of(func(a []value) value { return length(a[0]) }),
	"distance":  of(func(a []value) value { return length(a[0].Sub(a[1])) }),
	"normalize": of(func(a []value) value { return normalize(a[0]) }),
}

func fold(values []value, combine func(x, y value) value) value {
	total := values[0]
	for _, v := range values[1:] {
		total = combine(total, v)
	}
	return total
}

func length(v value) value { return compute("hypot", v.Lanes()...) }

// normalize leaves zero as it is, and takes infinite lanes for the direction.
func normalize(v value) value {
	v = fold(isInf(v).Lanes(), value.Or).Pick(expr.EachLane([]value{v}, unary(unitOrZero)), v)
	size := length(v)
	return size.Is(0).Pick(v, expr.EachLane([]value{v, size}, binary(value.Div)))
}

// vectorFunctions take whole vectors of any type.
var vectorFunctions = map[string]body{
	"any": of(func(a []value) value { return fold(signBit(a[0]).Lanes(), value.Or) }),
	"all": of(func(a []value) value { return fold(signBit(a[0]).Lanes(), value.And) }),
	"select": of(func(a []value) value {
		if a[2].Type().IsVector() {
			return signBit(a[2]).Pick(a[1], a[0])
		}
		return a[2].NonZero().Pick(a[1], a[0])
	}),
	"bitselect": of(func(a []value) value {
		x, y := a[0].Bits(), a[1].Bits()
		return x.Xor(x.Xor(y).And(a[2].Bits())).As(a[0].Type())
	}),
	"shuffle": of(func(a []value) value {
		return expr.EachLane(a[1:], unary(func(i value) value { return laneModulo(a[0], i) }))
	}),
	"shuffle2": of(func(a []value) value {
		return expr.EachLane(a[2:], unary(func(i value) value {
			return i.Mask(int64(a[0].Type().Len)).NonZero().Pick(laneModulo(a[1], i), laneModulo(a[0], i))
		}))
	}),
}

func laneModulo(vector, i value) value { return vector.LaneAt(i.Mask(int64(vector.Type().Len - 1))) }

var openCLTypes = map[string]*llvm.Type{
	"char": llvm.I8, "short": llvm.I16, "int": llvm.I32, "long": llvm.I64, "half": llvm.Half, "float": llvm.Float, "double": llvm.Double,
}

func (c openCLCall) convert(match []string) value {
	signed, t, saturates, direction := match[1] == "", openCLTypes[match[2]], match[4] != "", roundings[match[5]]
	return expr.EachLane(c.args, unary(func(x value) value {
		switch {
		case t.IsFloat():
			return cmp.Or(direction, toNearest).toFloat(x, t)
		case x.IsFloat():
			return cmp.Or(direction, towardZero).toInt(x, t, signed)
		case saturates:
			return narrowSaturated(x, t, signed)
		}
		return x.To(t)
	}))
}

// moveVector is vload, vstore and their forms for half. The pointer need only be aligned for one lane.
func (c openCLCall) moveVector(match []string) value {
	stores, aligned, ofHalves := match[1] == "store", match[2] != "", match[3] != ""
	lanes, _ := strconv.Atoi(cmp.Or(match[4], "1"))
	stride, last := lanes, len(c.args)-1
	if aligned && lanes == 3 {
		stride = 4
	}
	stored := c.params[last].number
	first := c.args[last].At(stored, c.args[last-1].U().To(llvm.I64).Times(float64(stride)))
	var loaded []value
	for i := range lanes {
		address := first.At(stored, c.I32(i))
		switch {
		case stores && ofHalves:
			address.Store(cmp.Or(roundings[match[5]], toNearest).toFloat(c.args[0].Lane(i), stored))
		case stores:
			address.Store(c.args[0].Lane(i))
		case ofHalves:
			loaded = append(loaded, address.Load(stored).To(llvm.Float))
		default:
			loaded = append(loaded, address.Load(stored).Signed(!c.params[last].unsigned))
		}
	}
	if stores {
		return value{}
	}
	return c.Vector(loaded...)
}
