package library

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/backend/metal/expr"
	"github.com/gokiln/kiln/llvm"
)

// Code for AMD's GPUs calls their intrinsics, and the functions __ockl_* and __ocml_* of ROCm's device library.
// Operations on a wavefront are left undefined, since the code may count on 64 lanes.

var amdgcnIntrinsics = func() map[string]body {
	all := map[string]body{
		"s.barrier": groupBarrier,
		"rcp":       mathBody("recip"), "rsq": mathBody("rsqrt"), "sqrt": mathBody("sqrt"), "exp2": mathBody("exp2"), "log": mathBody("log2"),
	}
	for axis, letter := range []string{".x", ".y", ".z"} {
		all["workitem.id"+letter] = builtinAxis("thread_position_in_threadgroup", axis)
		all["workgroup.id"+letter] = builtinAxis("threadgroup_position_in_grid", axis)
	}
	return all
}()

var ockl = map[string]body{
	"get_local_id": workItemFunctions["get_local_id"], "get_group_id": workItemFunctions["get_group_id"],
	"get_global_id": workItemFunctions["get_global_id"], "get_local_size": workItemFunctions["get_local_size"],
	"get_num_groups": workItemFunctions["get_num_groups"], "get_global_size": workItemFunctions["get_global_size"],
	"mul_hi_i32": of(binary(mulHigh)), "mul_hi_u32": unsigned(binary(mulHigh)),
	"mul24_i32": of(binary(mul24)), "mul24_u32": unsigned(binary(mul24)),
}

var ocmlName = regexp.MustCompile(`^__ocml_(?:native_)?(\w+)_f(?:16|32|64)$`)

func findROCm(symbol string) body {
	if name, ok := strings.CutPrefix(symbol, "__ockl_"); ok {
		return ockl[name]
	}
	match := ocmlName.FindStringSubmatch(symbol)
	if match == nil {
		return nil
	}
	switch name := match[1]; {
	case name == "sincospi":
		return withSecondResult("sinpi", "cospi")
	case floatFunctions[name] != nil:
		return floatFunctions[name]
	case cMath[name] != nil:
		return cMath[name]
	case isMath(name):
		return mathBody(name)
	}
	return nil
}

// A launchField is three numbers, one for each axis, in a record that describes a launch.
type launchField struct {
	offset int
	lane   *llvm.Type
	read   func(c call) value
}

func axesOf(name string) func(c call) value { return func(c call) value { return c.axes(name) } }

// launchRecords has the fields that Metal can fill, by the intrinsic that gives a record's address.
var launchRecords = map[string][]launchField{
	"llvm.amdgcn.dispatch.ptr": {
		{4, llvm.I16, axesOf("dispatch_threads_per_threadgroup")},
		{12, llvm.I32, axesOf("threads_per_grid")},
	},
	"llvm.amdgcn.implicitarg.ptr": {
		{0, llvm.I32, func(c call) value { return c.axes("threads_per_grid").Div(c.axes("dispatch_threads_per_threadgroup")) }},
		{12, llvm.I16, axesOf("dispatch_threads_per_threadgroup")},
		{18, llvm.I16, func(c call) value { return c.axes("threads_per_grid").Rem(c.axes("dispatch_threads_per_threadgroup")) }},
	},
}

// launchRecordSize covers both records.
const launchRecordSize = 256

// gridOffset is a field of the implicit arguments that is always zero, like all that is not filled.
var gridOffset = launchField{offset: 40, lane: llvm.I64}

// HasLaunchField reports whether f's record in m has a field that Metal can fill at an offset.
func HasLaunchField(m *llvm.Module, f *llvm.Function, offset int64) bool {
	fields := launchRecords[f.Name]
	if f.Name == "llvm.amdgcn.implicitarg.ptr" {
		// The record took this form in version 5 of AMD's code objects.
		version, _ := cmp.Or(m.Flag("amdhsa_code_object_version"), m.Flag("amdgpu_code_object_version")).(*llvm.IntConst)
		if version == nil || version.V < 500 {
			return false
		}
		fields = append(slices.Clone(fields), gridOffset)
	}
	return slices.ContainsFunc(fields, func(field launchField) bool {
		return int64(field.offset) <= offset && offset < int64(field.offset+3*field.lane.Bits/8)
	})
}

// IsLaunchRecord reports whether f gives the address of such a record.
func IsLaunchRecord(f *llvm.Function) bool {
	return f != nil && launchRecords[f.Name] != nil && f.ValueType.Elem == llvm.Ptr
}

// LaunchRecord returns the address of a local that stands for f's record. It belongs in the entry of f's caller.
func LaunchRecord(b expr.Builder, f *llvm.Function) llvm.Value {
	c := call{Builder: b}
	record := c.Local(llvm.Array(launchRecordSize/8, llvm.I64))
	callMemory("memset", record, c.I32(0), c.I32(launchRecordSize))
	for _, field := range launchRecords[f.Name] {
		for axis, n := range field.read(c).Lanes() {
			record.At(llvm.I8, c.I32(field.offset+axis*field.lane.Bits/8)).Store(n.To(field.lane))
		}
	}
	return record.IR
}
