package metalrun

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// standIns is LLVM text that defines air.* functions. Each signature follows from the name alone,
// so LLVM refuses a call that has another.
type standIns struct {
	strings.Builder
	declared map[string]bool
	// memoryOrders says that barriers and atomic operations have the operand that AIR 2.9 added.
	memoryOrders bool
}

// withOrder returns the parameters, with that operand between them if there is one.
func (s *standIns) withOrder(before, after string) string {
	if s.memoryOrders {
		return before + ", i32 %added, " + after
	}
	return before + ", " + after
}

// A family is the intrinsics whose names match a pattern, and how to write one from the submatches.
type family struct {
	pattern *regexp.Regexp
	write   func(s *standIns, m []string) (result, params, body string)
}

const (
	anInt   = `(i8|i16|i32|i64)`
	aFloat  = `(f16|f32)`
	aNumber = `([suf])\.([if]\d+)`
)

func named(pattern string) *regexp.Regexp { return regexp.MustCompile(`^air\.` + pattern + `$`) }

var families = []family{
	{named(`(?:fast_)?(fabs|floor|ceil|trunc|rint|round|sqrt|rsqrt|exp|exp2|exp10|log|log2|log10|a?(?:sin|cos|tan)h?)\.` + aFloat), (*standIns).math},
	{named(`(?:fast_)?(fmin|fmax|pow|atan2|fmod|fma|ldexp)\.` + aFloat), (*standIns).math},
	{named(`(min|max|abs|mul_hi)\.([su])\.` + anInt), (*standIns).arithmetic},
	{named(`(popcount|reverse_bits|clz|ctz)\.` + anInt), (*standIns).bits},
	{named(`convert\.` + aNumber + `\.` + aNumber), (*standIns).convert},
	{named(`atomic\.(global|local)\.(load|store|xchg|cmpxchg\.weak|add|sub|and|or|xor|min|max)\.(?:([su])\.)?(i32|f32)`), (*standIns).atomic},
	{named(`simd_(` + strings.Join(simdOps, "|") + `)\.(u\.i32|s\.i32|f32)`), (*standIns).simd},
	{named(`simd_ballot\.i64`), func(s *standIns, _ []string) (string, string, string) {
		s.declare(simdRoutine)
		return "i64", "i1 %x", fmt.Sprintf("%%v = zext i1 %%x to i32\n%%w = call i32 @kiln_simd(i32 %d, i32 0, i32 %%v, i32 0)\n%%r = zext i32 %%w to i64", len(simdOps))
	}},
	{named(`wg\.barrier`), func(s *standIns, _ []string) (string, string, string) {
		s.declare("void @kiln_barrier()")
		return "void", s.withOrder("i32 %flags", "i32 %scope"), "call void @kiln_barrier()"
	}},
	{named(`simdgroup\.barrier`), func(s *standIns, _ []string) (string, string, string) {
		s.declare(simdRoutine)
		return "void", s.withOrder("i32 %flags", "i32 %scope"), "call i32 @kiln_simd(i32 0, i32 0, i32 0, i32 0)"
	}},
	{named(`simdgroup_matrix_8x8_multiply_accumulate(\.v64f32){4}`), (*standIns).multiplyAccumulate},
	{named(`atomic\.fence`), func(*standIns, []string) (string, string, string) {
		return "void", "i32 %flags, i32 %order, i32 %scope", ""
	}},
}

// define reports whether it knows the name. A body leaves its result in %r.
func (s *standIns) define(name string) bool {
	for _, f := range families {
		if m := f.pattern.FindStringSubmatch(name); m != nil {
			result, params, body := f.write(s, m)
			returned := result + " %r"
			if result == "void" {
				returned = result
			}
			fmt.Fprintf(s, "define internal %s @%s(%s) {\n%s\nret %s\n}\n", result, name, params, body, returned)
			return true
		}
	}
	return false
}

func (s *standIns) declare(function string) {
	if !s.declared[function] {
		s.declared[function] = true
		fmt.Fprintln(s, "declare", function)
	}
}

func typeFor(suffix string) string {
	return strings.NewReplacer("f16", "half", "f32", "float").Replace(suffix)
}

// math calls the C library's function for float.
func (s *standIns) math(m []string) (result, params, body string) {
	name, t := m[1], typeFor(m[2])
	operands := []string{"%x"}
	if slices.Contains([]string{"fmin", "fmax", "pow", "atan2", "fmod"}, name) {
		operands = []string{"%x", "%y"}
	} else if name == "fma" {
		operands = []string{"%x", "%y", "%z"}
	}
	widen, narrow := "bitcast", "bitcast"
	if t == "half" {
		widen, narrow = "fpext", "fptrunc"
	}
	var list, args, types []string
	for _, x := range operands {
		list, args, types = append(list, t+" "+x), append(args, "float "+x+"32"), append(types, "float")
		body += fmt.Sprintf("%s32 = %s %s %[1]s to float\n", x, widen, t)
	}
	if name == "ldexp" {
		list, args, types = append(list, "i32 %n"), append(args, "i32 %n"), append(types, "i32")
	}
	finish := "%v = bitcast float %c to float"
	if name == "rsqrt" {
		name, finish = "sqrt", "%v = fdiv float 1.0, %c"
	}
	s.declare(fmt.Sprintf("float @%sf(%s)", name, strings.Join(types, ", ")))
	body += fmt.Sprintf("%%c = call float @%sf(%s)\n%s\n%%r = %s float %%v to %s", name, strings.Join(args, ", "), finish, narrow, t)
	return t, strings.Join(list, ", "), body
}

func (s *standIns) arithmetic(m []string) (result, params, body string) {
	fill := strings.NewReplacer("T", m[3], "S", m[2], "EXT", map[string]string{"s": "sext", "u": "zext"}[m[2]], "N", m[3][1:]).Replace
	params = "T %x, T %y"
	switch m[1] {
	case "min":
		body = "%c = icmp Slt T %x, %y\n%r = select i1 %c, T %x, T %y"
	case "max":
		body = "%c = icmp Sgt T %x, %y\n%r = select i1 %c, T %x, T %y"
	case "abs":
		params, body = "T %x", "%c = icmp Slt T %x, 0\n%n = sub T 0, %x\n%r = select i1 %c, T %n, T %x"
	default:
		body = "%a = EXT T %x to i128\n%b = EXT T %y to i128\n%p = mul i128 %a, %b\n%h = lshr i128 %p, N\n%r = trunc i128 %h to T"
	}
	return m[3], fill(params), fill(body)
}

func (s *standIns) bits(m []string) (result, params, body string) {
	t := m[2]
	name := map[string]string{"popcount": "ctpop", "reverse_bits": "bitreverse", "clz": "ctlz", "ctz": "cttz"}[m[1]]
	params, types, args := t+" %x", t, t+" %x"
	if m[1] == "clz" || m[1] == "ctz" {
		params, types, args = params+", i1 %undefined", types+", i1", args+", i1 false"
	}
	s.declare(fmt.Sprintf("%s @llvm.%s.%[1]s(%[3]s)", t, name, types))
	return t, params, fmt.Sprintf("%%r = call %s @llvm.%s.%[1]s(%[3]s)", t, name, args)
}

func (s *standIns) convert(m []string) (result, params, body string) {
	to, from := typeFor(m[2]), typeFor(m[4])
	op := m[3] + "itofp"
	if m[1] != "f" {
		op = "fpto" + m[1] + "i"
	}
	return to, from + " %x", fmt.Sprintf("%%v = %s %s %%x to %s\n%%r = freeze %[3]s %%v", op, from, to)
}

func (s *standIns) atomic(m []string) (result, params, body string) {
	t, op := typeFor(m[4]), m[2]
	pointer := t + map[string]string{"global": " addrspace(1)* %p", "local": " addrspace(3)* %p"}[m[1]]
	rest := s.withOrder(", i32 %order, i32 %scope", "i1 %volatile")
	switch {
	case op == "load":
		return t, pointer + rest, fmt.Sprintf("%%r = load volatile %s, %s", t, pointer)
	case op == "store":
		return "void", pointer + ", " + t + " %x" + rest, fmt.Sprintf("store volatile %s %%x, %s", t, pointer)
	case op == "cmpxchg.weak":
		// Every third call fails for no reason, as a weak operation may: it leaves the word, and reports another value.
		fmt.Fprintf(s, "@swaps.%s = internal global i32 0\n", m[1])
		return "i32", pointer + ", i32* %expected, i32 %x, i32 %success" + rest, strings.NewReplacer("POINTER", pointer, "SPACE", m[1]).Replace(`
%calls = atomicrmw add i32* @swaps.SPACE, i32 1 monotonic
%turn = urem i32 %calls, 3
%fails = icmp eq i32 %turn, 0
%e = load i32, i32* %expected
%new = select i1 %fails, i32 %e, i32 %x
%pair = cmpxchg POINTER, i32 %e, i32 %new monotonic monotonic
%old = extractvalue {i32, i1} %pair, 0
store i32 %old, i32* %expected
%other = xor i32 %e, -1
%r = select i1 %fails, i32 %other, i32 %old`)
	case t == "float":
		op = "f" + op
	case m[3] == "u" && (op == "min" || op == "max"):
		op = "u" + op
	}
	return t, pointer + ", " + t + " %x" + rest, fmt.Sprintf("%%r = atomicrmw %s %s, %s %%x monotonic", op, pointer, t)
}

// simdOps are in the runtime's order, where the ballot follows them.
var simdOps = strings.Fields("sum min max prefix_exclusive_sum prefix_inclusive_sum shuffle shuffle_up shuffle_down shuffle_xor broadcast_first")

const simdRoutine = "i32 @kiln_simd(i32, i32, i32, i32)"

func (s *standIns) simd(m []string) (result, params, body string) {
	s.declare(simdRoutine)
	kind, t, operand := slices.Index([]string{"u.i32", "s.i32", "f32"}, m[2]), typeFor(m[2][len(m[2])-3:]), "0"
	params = t + " %x"
	if strings.HasPrefix(m[1], "shuffle") {
		params, operand = params+", i16 %lane", "%lane"
	}
	return t, params, fmt.Sprintf("%%v = bitcast %s %%x to i32\n%%n = zext i16 %s to i32\n"+
		"%%w = call i32 @kiln_simd(i32 %d, i32 %d, i32 %%v, i32 %%n)\n%%r = bitcast i32 %%w to %[1]s", t, operand, slices.Index(simdOps, m[1]), kind)
}

// multiplyAccumulate passes the thread's two elements of each matrix. The other lanes of the result are NaN.
func (s *standIns) multiplyAccumulate([]string) (result, params, body string) {
	const whole = "<64 x float>"
	s.declare("void @kiln_multiply(float*)")
	body = "%all = alloca float, i32 6\n"
	for i := range 6 {
		body += fmt.Sprintf("%%e%d = extractelement %s %%m%d, i32 %d\n%%p%[1]d = getelementptr float, float* %%all, i32 %[1]d\n"+
			"store float %%e%[1]d, float* %%p%[1]d\n", i, whole, i/2, i%2)
	}
	body += "call void @kiln_multiply(float* %all)\n%x = load float, float* %p4\n%y = load float, float* %p5\n" +
		"%first = insertelement V <" + strings.Repeat("float 0x7FF8000000000000, ", 63) + "float 0x7FF8000000000000>, float %x, i32 0\n" +
		"%r = insertelement V %first, float %y, i32 1"
	return whole, strings.ReplaceAll("V %m0, V %m1, V %m2", "V", whole), strings.ReplaceAll(body, "V", whole)
}
