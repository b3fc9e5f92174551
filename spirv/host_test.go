package spirv_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/runtime/driver/vulkan/vk"
	"github.com/gokiln/kiln/internal/test/samples"
	"github.com/gokiln/kiln/spirv"
)

// description is the JSON as docs/targets.md states it. The host below knows nothing else of a kernel.
type description struct {
	Format             int
	Kernel, ABI, Entry string
	Requires           []string
	Vulkan             struct {
		Extensions, Features []string
		Limits               struct {
			MaxComputeWorkGroupSize                                                          [3]int
			MaxComputeWorkGroupInvocations, MaxComputeSharedMemorySize, MaxPushConstantsSize int
			MaxPerStageDescriptorStorageBuffers                                              int
		}
	}
	Rank      int
	Tile      [3]int
	Arguments struct {
		Size, Inline, Passed int
		Spill                *place
	}
	Header struct {
		LaunchOffset  int
		ExtentOffsets []int
	}
	Parameters []struct {
		place
		Kind                               string
		Offset, Size, LengthOffset, Stride int
	}
	Tables *struct {
		place
		Base64 []byte
	}
	Status struct {
		Size, SiteOffset, OperandsOffset, PlaceOffset int
		Gate, Report                                  place
		Sites                                         []struct {
			File, Text, Calls string
			Line              int
			Operands          []string
		}
	}
}

type place struct{ AddressOffset, Binding int }

func describe(m *spirv.Module) (d description) {
	check(json.Unmarshal(m.JSON, &d))
	return d
}

var le = binary.LittleEndian

// launch runs a module, and returns the memory of each buffer parameter and any fault.
func launch(t *testing.T, g *gpu, m *spirv.Module, extent [3]int, args []interp.Arg) ([][]byte, *abi.Fault) {
	d := describe(m)
	j := &job{g, t, g.device(d.Vulkan.Extensions, d.Vulkan.Features), d.ABI == "address", map[int]vk.Buffer{}}
	if j.dev == 0 {
		t.Skipf("the device lacks one of %v", d.Vulkan.Features)
	}
	pass := func(to []byte, at place, buffer vk.Buffer) {
		if j.addresses {
			le.PutUint64(to[at.AddressOffset:], j.address(buffer))
		} else {
			j.bindings[at.Binding] = buffer
		}
	}
	block, buffers := make([]byte, d.Arguments.Size), make([][]byte, len(args))
	statusBuffer, status := j.upload(make([]byte, d.Status.Size))
	pass(block, d.Status.Gate, statusBuffer)
	pass(block, d.Status.Report, statusBuffer)
	le.PutUint32(block[d.Header.LaunchOffset:], 1)
	groups := [3]int{1, 1, 1}
	for axis, offset := range d.Header.ExtentOffsets {
		le.PutUint64(block[offset:], uint64(extent[axis]))
		groups[axis] = (extent[axis] + d.Tile[axis] - 1) / d.Tile[axis]
	}
	for i, p := range d.Parameters {
		switch p.Kind {
		case "scalar":
			copy(block[p.Offset:][:p.Size], le.AppendUint64(nil, args[i].Bits))
		case "array":
			copy(block[p.Offset:][:p.Size], args[i].Bytes)
		case "buffer":
			var buffer vk.Buffer
			buffer, buffers[i] = j.upload(args[i].Bytes)
			pass(block, p.place, buffer)
			le.PutUint64(block[p.LengthOffset:], uint64(len(args[i].Bytes)/p.Stride))
		}
	}
	push := make([]byte, d.Arguments.Passed)
	copy(push, block[:d.Arguments.Inline])
	if d.Arguments.Spill != nil {
		buffer, _ := j.upload(block)
		pass(push, *d.Arguments.Spill, buffer)
	}
	if d.Tables != nil {
		buffer, _ := j.upload(d.Tables.Base64)
		pass(push, d.Tables.place, buffer)
	}
	if limits := d.Vulkan.Limits; len(j.bindings) != limits.MaxPerStageDescriptorStorageBuffers || len(push) != limits.MaxPushConstantsSize || len(push) > 128 {
		t.Errorf("%d bindings and %d bytes of push constants, with the limits %+v", len(j.bindings), len(push), limits)
	}
	var special *vk.SpecializationInfo
	if g.software {
		special = &vk.SpecializationInfo{MapEntryCount: 1, MapEntries: &vk.SpecializationMapEntry{Size: 4}, DataSize: 4, Data: unsafe.Pointer(new(vk.True))}
	}
	j.dispatch(m.Words, d.Entry, special, push, groups)
	return buffers, readFault(&d, status)
}

func readFault(d *description, status []byte) *abi.Fault {
	number := le.Uint32(status[d.Status.SiteOffset:])
	if number == 0 {
		return nil
	}
	site := d.Status.Sites[number-1]
	for i := range site.Operands {
		site.Text = strings.Replace(site.Text, "{}", fmt.Sprint(le.Uint64(status[d.Status.OperandsOffset+8*i:])), 1)
	}
	var group, thread, index [3]int
	for axis := range index {
		words := status[d.Status.PlaceOffset+8*axis:]
		group[axis], thread[axis] = int(le.Uint32(words)), int(le.Uint32(words[4:]))
		index[axis] = group[axis]*d.Tile[axis] + thread[axis]
	}
	where := abi.AtThread(group, thread)
	if d.Rank > 0 {
		where = abi.AtIndex(index[:d.Rank]...)
	}
	return &abi.Fault{Kernel: d.Kernel, File: path.Base(site.File), Line: site.Line, Message: site.Text, Calls: site.Calls, Place: where}
}

// named returns the samples whose names start in one of the given ways.
func named(prefixes ...string) []samples.Sample {
	return slices.DeleteFunc(samples.All(), func(s samples.Sample) bool {
		return !slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(s.Kernel.Name, p) })
	})
}

// Those whose code depends on the convention.
var passing = []string{"vector_copies", "table", "long_table", "short_table", "arguments", "indexed_", "spilled_", "huge_", "faulting", "wild_buffer", "exchange"}

func runSamples(t *testing.T, opts spirv.Options, list []samples.Sample) {
	eachGPU(t, func(t *testing.T, g *gpu) {
		for _, s := range list {
			t.Run(s.Kernel.Name, func(t *testing.T) {
				m, err := spirv.Compile(s.Kernel, opts)
				check(err)
				buffers, fault := launch(t, g, m, s.Extent, s.Args)
				if err := s.Check(g.lanes, buffers, fault); err != nil {
					t.Error(err)
				}
			})
		}
	})
}

func TestHostWithDescriptors(t *testing.T) {
	runSamples(t, spirv.Options{ABI: spirv.Descriptor}, named(append(passing, "atomics_buffer", "subgroups_5", "operators_i16", "convert_f64")...))
}

func TestHostWithAddresses(t *testing.T) { runSamples(t, spirv.Options{}, named(passing...)) }

func TestHostWithNativeSmallFloats(t *testing.T) {
	runSamples(t, spirv.Options{Features: []spirv.Feature{spirv.BFloat16}}, named("operators_bf16", "convert_bf16"))
	runSamples(t, spirv.Options{Features: []spirv.Feature{spirv.Float8}}, named("operators_f8"))
}
