package spirv_test

import (
	"bytes"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/spirv"
)

// These tests each pin a mistake that generators of SPIR-V are apt to make. They read the module
// through Khronos's tools, so a wrong number cannot hide behind our own tables.
// Package internal/backend/target runs the samples, which catch what validates but computes wrongly.

// A listing is the text of a valid module.
type listing struct {
	t    *testing.T
	text string
	description
}

func khronos(t *testing.T, m *spirv.Module, tool string, args ...string) string {
	t.Helper()
	cmd := exec.Command(judge.Tool(t, tool), append(args, "-")...)
	cmd.Stdin = bytes.NewReader(m.Bytes())
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%.1000s", tool, err, out)
	}
	return string(out)
}

func list(t *testing.T, k *ir.Kernel, opts spirv.Options) listing {
	t.Helper()
	m, err := spirv.Compile(k, opts)
	if err != nil {
		t.Fatal(err)
	}
	khronos(t, m, "spirv-val", "--target-env", "vulkan1.2")
	return listing{t, khronos(t, m, "spirv-dis"), describe(m)}
}

// group compiles the body of a kernel of 64 threads, in which %i is the thread.
func group(t *testing.T, opts spirv.Options, params, body string) listing {
	t.Helper()
	kernels, err := ir.Parse("k.kir", fmt.Appendf(nil, "kiln ir 1\nkernel k group 64 {\n%s\n%%i: u32 = local 0\n%s\n}\n", params, body))
	if err != nil {
		t.Fatal(err)
	}
	return list(t, kernels[0], opts)
}

// apply compiles one operator, whose operands are x and y, from a buffer of one type to one of another.
func apply(t *testing.T, opts spirv.Options, from, to, operation string) listing {
	t.Helper()
	return group(t, opts, fmt.Sprintf("buffer @in: %s\nbuffer @out: %s\nscalar %%y: %[1]s", from, to),
		fmt.Sprintf("%%x: %s = load @in[%%i]\n%%z: %s = %s\nstore @out[%%i], %%z", from, to, operation))
}

func (l listing) has(patterns ...string) listing {
	l.t.Helper()
	for _, p := range patterns {
		p, absent := strings.CutPrefix(p, "!")
		if regexp.MustCompile(p).MatchString(l.text) == absent {
			l.t.Errorf("%q: found is %v in\n%s", p, absent, l.text)
		}
	}
	return l
}

var (
	plain = spirv.Options{}
	bound = spirv.Options{ABI: spirv.Descriptor}
)

func with(features ...spirv.Feature) spirv.Options { return spirv.Options{Features: features} }

func TestNumbersFollowTheGrammar(t *testing.T) {
	list(t, named("loops")[0].Kernel, plain).has("OpConstantTrue", "OpConstantFalse")
	apply(t, plain, "u8", "u8", "not %x").has("OpCapability StorageBuffer8BitAccess", "!Image")
}

func TestCapabilitiesAreThoseUsed(t *testing.T) {
	all := spirv.Options{ABI: spirv.Descriptor, Features: []spirv.Feature{
		spirv.Float16, spirv.BFloat16, spirv.Float8, spirv.FMA, spirv.Dot4, spirv.AtomicFloat32, spirv.AtomicFloat64,
	}}
	for typ, want := range map[string]string{
		"i32": "Shader",
		"u64": "Shader",
		"i8":  "Shader Int8 StorageBuffer8BitAccess",
		"u16": "Shader Int16 StorageBuffer16BitAccess",
		"f16": "Shader Float16 Int16 StorageBuffer16BitAccess SignedZeroInfNanPreserve RoundingModeRTE",
		"f32": "Shader SignedZeroInfNanPreserve",
		"f64": "Shader Float64 SignedZeroInfNanPreserve",
	} {
		l := apply(t, all, typ, typ, "add %x, %y").has("!OpExtension")
		if got := capabilities(l); got != want {
			t.Errorf("adding %s declares %s, want %s", typ, got, want)
		}
		if strings.Contains(l.text, "OpCapability Int64") != strings.Contains(l.text, "OpTypeInt 64") {
			t.Errorf("adding %s declares Int64 without the type, or the type without it", typ)
		}
	}
	apply(t, spirv.Options{NoFloatControls: true}, "f32", "f32", "add %x, %y").has("!SignedZero")
	if l := group(t, all, "", "").has("!Int64"); len(l.Requires) > 0 {
		t.Errorf("a kernel that does nothing requires %v", l.Requires)
	}
}

// capabilities leaves out Int64, which follows from whether the optimiser looks at a buffer's length.
func capabilities(l listing) string {
	var names []string
	for _, match := range regexp.MustCompile(`OpCapability (\w+)`).FindAllStringSubmatch(l.text, -1) {
		if match[1] != "Int64" {
			names = append(names, match[1])
		}
	}
	return strings.Join(names, " ")
}

func TestNewerCapabilitiesBringTheirExtensions(t *testing.T) {
	apply(t, with(spirv.BFloat16), "bf16", "bf16", "add %x, %y").has(`OpExtension "SPV_KHR_bfloat16"`, "OpFAdd %float")
	apply(t, with(spirv.Float8), "f8e4m3", "f8e5m2", "convert %x").has(`OpExtension "SPV_EXT_float8"`, "Float8E4M3EXT", "Float8E5M2EXT")
	apply(t, with(spirv.FMA), "f32", "f32", "fma %x, %y, %x").has(`OpExtension "SPV_KHR_fma"`, "OpFmaKHR")
	apply(t, with(spirv.Dot4), "i32", "i32", "dot4 %x, %y, %x").has(`OpExtension "SPV_KHR_integer_dot_product"`, "OpSDot")
	apply(t, with(spirv.AtomicFloat64), "f64", "f64", "atomic.add @in[%i], %x").has(`OpExtension "SPV_EXT_shader_atomic_float_add"`)
	apply(t, plain, "bf16", "f8e4m3", "convert %x").has("!OpExtension")
}

func TestDeclarationsMadeLateComeFirst(t *testing.T) {
	list(t, named("mixed_private")[0].Kernel, plain).has(`OpFunction .*\n.*OpLabel\n.*OpVariable .* Function`, `!(?s)OpLabel.*OpConstant`)
}

func TestTypesAreUniqueAndVectorsShort(t *testing.T) {
	l := list(t, named("vector_copies")[0].Kernel, plain).has(`OpTypeVector %uint 4`, `Aligned 16`, `!OpTypeVector \S+ [5-8]`)
	if n := strings.Count(l.text, "OpTypeVector %uint 3"); n != 1 {
		t.Errorf("the built-in vector type is declared %d times", n)
	}
}

func TestLoopsTestFirstAndTakeWideBounds(t *testing.T) {
	runSamples(t, bound, named("loops", "dead_ends"))
}

func TestOperandsAgree(t *testing.T) {
	for _, index := range []string{"i8", "u16", "i32", "u64"} {
		for _, opts := range []spirv.Options{plain, bound} {
			group(t, opts, "buffer @m: f32x4\nscalar %n: "+index,
				"%x: f32x4 = load @m[%n]\n%less: boolx4 = lt %x, f32x4(1)\n%y: f32x4 = select %less, %x, f32x4(2)\nstore @m[%i], %y")
		}
	}
}

func TestOpcodesFollowTheSign(t *testing.T) {
	apply(t, plain, "u32", "u32", "div %x, %y").has("OpUDiv", "!OpSDiv")
	apply(t, plain, "u32", "u32", "rem %x, %y").has("OpUMod", "!OpS(Rem|Mod|Div)")
	apply(t, plain, "i32", "i32", "rem %x, %y").has("OpSDiv", "!Op(SRem|SMod|UMod)")
	apply(t, plain, "i32", "i32", "shr %x, %y").has("OpShiftRightArithmetic", "OpBitwiseAnd .*%uint_31")
	apply(t, plain, "f32", "f32", "rem %x, %y").has("!OpF(Mod|Rem)")
	apply(t, plain, "f32", "bool", "ne %x, %y").has("!OpFOrdNotEqual")
}

func TestEveryConversion(t *testing.T) {
	for _, s := range named("convert_") {
		list(t, s.Kernel, with(spirv.Float16, spirv.BFloat16, spirv.Float8))
	}
	apply(t, bound, "u32", "i64", "convert %x").has("OpUConvert %ulong", "!OpSConvert")
	apply(t, with(spirv.Float16), "i16", "f16", "convert %x").has("OpConvertSToF")
}

func TestIdentities(t *testing.T) {
	apply(t, bound, "u32", "u32", "abs %x").has("OpStore", "!Abs")
	apply(t, bound, "f32", "f32", "convert %x").has("OpStore", "!OpFConvert")
}

// chain returns a kernel of about n operations.
func chain(n int) *ir.Kernel {
	b := ir.NewElementKernel("chain", 1)
	m := b.Output("m", ir.F32)
	i := b.Index(0)
	x := b.Load(m, i)
	y := x
	for j := range n / 2 {
		y = b.MulAdd(y, x, b.Float(ir.F32, float64(j)))
	}
	b.Store(m, i, y)
	b.Return()
	return b.Kernel
}

func TestMistakesAreErrorsAndSizeIsNot(t *testing.T) {
	b := ir.NewElementKernel("bad", 1)
	x := b.Scalar("x", ir.F32)
	b.Op(ir.OpShl, x, x)
	b.Return()
	for want, compile := range map[string]func() (*spirv.Module, error){
		"shl":             func() (*spirv.Module, error) { return spirv.Compile(b.Kernel, plain) },
		"kernel":          func() (*spirv.Module, error) { return spirv.Compile(nil, plain) },
		"unknown feature": func() (*spirv.Module, error) { return spirv.Compile(chain(2), with("warp")) },
		"unknown ABI":     func() (*spirv.Module, error) { return spirv.Compile(chain(2), spirv.Options{ABI: 7}) },
	} {
		if _, err := compile(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %q", err, want)
		}
	}
	m, err := spirv.Compile(chain(70_000), plain)
	if check(err); m.Words[3] <= 1<<16 {
		t.Errorf("the long kernel has only %d ids", m.Words[3])
	}
	khronos(t, m, "spirv-val", "--target-env", "vulkan1.2")
}

func TestBarriersOrderBuffers(t *testing.T) {
	const acquireRelease, buffers, shared, availableAndVisible = 0x8, 0x40, 0x100, 0x6000
	list(t, named("exchange")[0].Kernel, plain).has(
		"OpMemoryModel PhysicalStorageBuffer64 Vulkan", "OpLoad .*Aligned.NonPrivatePointer", "OpStore .*Aligned.NonPrivatePointer",
		fmt.Sprintf(`OpControlBarrier %%uint_2 %%uint_2 %%uint_%d\b`, acquireRelease|buffers|shared|availableAndVisible))
	apply(t, plain, "u32", "u32", "add %x, %y").has("GLSL450", "!NonPrivate")
}

func TestIndicesWidenWithoutSign(t *testing.T) {
	group(t, bound, "buffer @m: i64", "%n: i64 = convert %i\nstore @m[%i], %n").has("OpUConvert %ulong", `!OpTypeInt \d+ 1`)
}

func TestLanesComeFromTheDevice(t *testing.T) {
	group(t, bound, "buffer @m: u32", "%l: u32 = lane\n%n: u32 = lanes\nstore @m[%l], %n").has("BuiltIn SubgroupLocalInvocationId", "BuiltIn SubgroupSize", "!%uint_3[12]")
}

func TestLimitsAreStated(t *testing.T) {
	got := list(t, named("exchange")[0].Kernel, bound).Vulkan.Limits
	if got.MaxComputeWorkGroupSize != [3]int{96, 1, 1} || got.MaxComputeWorkGroupInvocations != 96 ||
		got.MaxComputeSharedMemorySize != 384 || got.MaxPerStageDescriptorStorageBuffers != 3 {
		t.Errorf("the limits are %+v", got)
	}
	if args := list(t, named("huge_arguments")[0].Kernel, plain).Arguments; args.Passed != 128 || args.Spill == nil {
		t.Errorf("a long argument block is passed as %+v", args)
	}
}

func TestOurListingNamesOpcodesAsKhronosDoes(t *testing.T) {
	m, err := spirv.Compile(named("vector_copies")[0].Kernel, plain)
	check(err)
	var ours strings.Builder
	check(spirv.Disassemble(&ours, m.Bytes(), spirv.DisassembleOptions{}))
	opcode := regexp.MustCompile(`\bOp\w+`)
	if got := opcode.FindAllString(ours.String(), -1); !slices.Contains(got, "OpCompositeConstruct") || !slices.Equal(got, opcode.FindAllString(khronos(t, m, "spirv-dis"), -1)) {
		t.Error("the listings differ")
	}
}

func TestFloatsAreNotContracted(t *testing.T) {
	k := chain(2)
	list(t, k, plain).has("NoContraction", "SignedZeroInfNanPreserve 32", "!Fma")
	list(t, k, with(spirv.Denormals)).has("DenormPreserve 32")
	k.FastMath = true
	list(t, k, plain).has("!NoContraction", "!SignedZero")
}

func TestNamesLinesAndBindings(t *testing.T) {
	k := named("faulting")[0].Kernel
	k.Params[1].Mem.ReadOnly = true
	list(t, k, spirv.Options{ABI: spirv.Descriptor, Lines: true}).has(
		`OpName %faulting "faulting"`, `OpString "example.com/p/faulting.go"`, `OpLine %\d+ 12 0`,
		"%short Binding 1", "%short NonWritable", "!%out NonWritable", "%status Binding 2", "!PhysicalStorageBuffer")
	list(t, k, plain).has("!OpLine", "!Binding")
}

func TestDescriptorModulesAreValid(t *testing.T) {
	for _, s := range named("") {
		m, err := spirv.Compile(s.Kernel, spirv.Options{ABI: spirv.Descriptor, Lines: true})
		check(err)
		t.Run(s.Kernel.Name, func(t *testing.T) { khronos(t, m, "spirv-val", "--target-env", "vulkan1.2") })
	}
}
