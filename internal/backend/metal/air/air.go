// Package air holds what is known of AIR, Apple's dialect of LLVM IR: its constants, its names,
// the metadata that describes a kernel, and the rules that a module must keep.
package air

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/metallib"
)

// DataLayout is that of every current module.
const DataLayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-f32:32:32-f64:64:64" +
	"-v16:16:16-v24:32:32-v32:32:32-v48:64:64-v64:64:64-v96:128:128-v128:128:128" +
	"-v192:256:256-v256:256:256-v512:512:512-v1024:1024:1024-n8:16:32"

// NewLayout returns DataLayout, parsed.
func NewLayout() *llvm.Layout {
	layout, err := llvm.ParseLayout(DataLayout)
	if err != nil {
		panic(err)
	}
	return layout
}

// The address spaces.
const (
	Thread = iota
	Device
	Constant
	Threadgroup
)

// SpaceNames has Metal's word for each address space.
var SpaceNames = [...]string{"thread", "device", "constant", "threadgroup"}

// The limits of Apple's GPUs.
const (
	MaxBuffers      = 31
	MaxSharedBytes  = 32 << 10
	MaxGroupThreads = 1024
)

// The calling conventions with which some producers mark their input. Apple's modules have neither.
const (
	CallFunction llvm.CallConv = 102
	CallKernel   llvm.CallConv = 103
)

// The versions at which features came.
var (
	SpacesInMetadata = metallib.Version{Major: 2, Minor: 5} // of AIR
	ModernIR         = metallib.Version{Major: 2, Minor: 6} // of AIR: fneg, freeze, poison, bfloat and noundef
	VersionedTriple  = metallib.Version{Major: 2, Minor: 8} // of AIR
	MemoryOrders     = metallib.Version{Major: 2, Minor: 9} // of AIR: a further operand of barriers and atomic operations
	FloatAtomics     = metallib.Version{Major: 3}           // of the language
	Fences           = metallib.Version{Major: 3, Minor: 2} // of the language
)

// Triple returns the target triple for a release of macOS and its version of AIR.
func Triple(macOS, version metallib.Version) string {
	arch := "air64"
	if version.Compare(VersionedTriple) >= 0 {
		arch += fmt.Sprintf("_v%d%d", version.Major, version.Minor)
	}
	return fmt.Sprintf("%s-apple-macosx%d.%d.%d", arch, macOS.Major, macOS.Minor, macOS.Patch)
}

// Builtins lists the values that the device gives a thread, in the order that they become parameters.
var Builtins = []string{
	"dispatch_quadgroups_per_threadgroup", "dispatch_simdgroups_per_threadgroup",
	"quadgroup_index_in_threadgroup", "quadgroups_per_threadgroup",
	"simdgroup_index_in_threadgroup", "simdgroups_per_threadgroup",
	"thread_index_in_quadgroup", "thread_index_in_simdgroup", "thread_index_in_threadgroup",
	"thread_execution_width", "threads_per_simdgroup",

	firstVectorBuiltin, "grid_origin", "grid_size",
	"thread_position_in_grid", "thread_position_in_threadgroup", "threadgroup_position_in_grid",
	"threadgroups_per_grid", "threads_per_grid", "threads_per_threadgroup",
}

const firstVectorBuiltin = "dispatch_threads_per_threadgroup"

// BuiltinPrefix starts the name of a function that reads a builtin: julia.air.NAME.TYPE.
const BuiltinPrefix = "julia.air."

// BuiltinTypes returns the types that a builtin may have, and nil for another name.
func BuiltinTypes(name string) []*llvm.Type {
	index := slices.Index(Builtins, name)
	if index < 0 {
		return nil
	}
	types := []*llvm.Type{llvm.I32, llvm.I16}
	if index >= slices.Index(Builtins, firstVectorBuiltin) {
		types = append(types, llvm.Vector(2, llvm.I32), llvm.Vector(3, llvm.I32), llvm.Vector(2, llvm.I16), llvm.Vector(3, llvm.I16))
	}
	return types
}

// Suffix returns a number type as the names of intrinsics spell it, such as "v4f32".
func Suffix(t *llvm.Type) string {
	switch {
	case t.IsVector():
		return fmt.Sprintf("v%d%s", t.Len, Suffix(t.Elem))
	case t == llvm.BFloat:
		return "bf16"
	case t.IsFloat():
		return "f" + strconv.Itoa(t.Bits)
	}
	return "i" + strconv.Itoa(t.Bits)
}

var typeNames = map[*llvm.Type]string{
	llvm.I1: "bool", llvm.I8: "char", llvm.I16: "short", llvm.I32: "int", llvm.I64: "long",
	llvm.Half: "half", llvm.BFloat: "bfloat", llvm.Float: "float",
}

// TypeName returns Metal's name for a number or a short vector, and "" for any other type.
func TypeName(t *llvm.Type, unsigned bool) string {
	name := typeNames[t.Scalar()]
	if name == "" || t.Len > 4 {
		return ""
	}
	if unsigned && t.Scalar().IsInt() && t.Scalar() != llvm.I1 {
		name = "u" + name
	}
	if t.Len > 1 {
		name += strconv.FormatUint(t.Len, 10)
	}
	return name
}

// IsConvergent reports whether an intrinsic of this name makes threads meet.
func IsConvergent(name string) bool {
	return slices.ContainsFunc([]string{"air.wg.barrier", "air.simdgroup", "air.simd_", "air.quad_"},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// IsIntrinsic reports whether a name belongs to AIR or to LLVM.
func IsIntrinsic(name string) bool {
	return strings.HasPrefix(name, "air.") || strings.HasPrefix(name, "llvm.")
}

// IsSupplied reports whether Apple's runtime may supply a function of this name when it builds a pipeline.
func IsSupplied(name string) bool {
	return IsIntrinsic(name) || strings.HasPrefix(name, "__") || strings.Contains(name, "MTL_") || strings.HasPrefix(name, "mtl")
}

// Marks are quoted attributes by which a producer or an early pass tells a later pass something.
// None reaches the output.
const (
	MarkPrefix = "kiln."
	// MarkKernel is on a kernel. Its value, if any, is the most threads in a group.
	MarkKernel = MarkPrefix + "kernel"
	// MarkBuiltin is on a parameter, and names the builtin that it receives.
	MarkBuiltin = MarkPrefix + "builtin"
	// MarkValue is on a pointer to one object, which stands for an argument that is passed by value.
	MarkValue = MarkPrefix + "value"
	// MarkType is on a pointer, and has Metal's name for the pointee.
	MarkType = MarkPrefix + "type"
	// MarkBuffer is on a variable that the host must provide, and names its address space.
	MarkBuffer = MarkPrefix + "buffer"
	// MarkOpenCL is on a declaration in a module of OpenCL C. Elsewhere, a name such as step(float, float) is the user's own.
	MarkOpenCL = MarkPrefix + "opencl"
	// MarkFields is on a pointer to a struct, and has a type name and a name for each field, between spaces.
	MarkFields = MarkPrefix + "fields"
)

// FloatFormat returns how many bits of a float or a double are its fraction, and its exponent's bias.
func FloatFormat(t *llvm.Type) (fraction, bias int) {
	if t.Scalar() == llvm.Double {
		return 52, 1023
	}
	return 23, 127
}
