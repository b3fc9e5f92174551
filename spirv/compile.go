// Package spirv compiles Kiln's IR to SPIR-V for Vulkan 1.2 and later, and disassembles SPIR-V
// from any compiler.
//
// To run a kernel through Kiln's own driver, use package jit. This package is for programs that
// bring their own Vulkan code; docs/targets.md in the repository says how to launch its output.
package spirv

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/manifest"
	writer "github.com/gokiln/kiln/internal/backend/spirv"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/ir"
)

func init() { tiles.Link() }

// An ABI is a convention for passing buffers. Scalars and lengths are push constants in both.
type ABI int

const (
	// Address passes each buffer's device address, and uses no descriptors.
	Address ABI = iota
	// Descriptor gives each buffer a binding in set 0. A buffer that the kernel writes must not
	// overlap another. To [ir.OpAddress], an empty buffer is nil, and the others are aligned and apart.
	Descriptor
)

// A Feature is something that only some devices have. A module uses one only if it is listed in
// [Options] and the kernel calls for it. Where it replaces software, the results are the same.
type Feature string

// The features.
const (
	Float16       Feature = "float16"            // arithmetic and conversions in the device's type
	BFloat16      Feature = "bfloat16"           // conversions in the device's type
	Float8        Feature = "float8"             // conversions in the device's types
	FMA           Feature = "fma"                // a multiply-add that is sure to round once
	Dot4          Feature = "dot4"               // the dot product of packed bytes
	AtomicFloat32 Feature = "atomic-float32-add" // in place of compare-and-swap
	AtomicFloat64 Feature = "atomic-float64-add" // likewise
	Denormals     Feature = "denormals"          // the device must not flush them to zero
)

var features = map[Feature][]string{
	Float16:       {abi.FeatureFloat16, abi.FeatureExactSpecials16, abi.FeatureRounding16},
	BFloat16:      {abi.FeatureBFloat16},
	Float8:        {abi.FeatureFloat8},
	FMA:           {abi.FeatureFMA},
	Dot4:          {abi.FeatureDot4},
	AtomicFloat32: {abi.FeatureAtomicFloat32},
	AtomicFloat64: {abi.FeatureAtomicFloat64},
	Denormals:     {abi.FeatureDenormals16, abi.FeatureDenormals32, abi.FeatureDenormals64},
}

// ParseFeatures reads a list of features with commas between them.
func ParseFeatures(list string) ([]Feature, error) {
	var parsed []Feature
	for name := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		parsed = append(parsed, Feature(name))
	}
	_, err := expand(parsed)
	return parsed, err
}

func expand(list []Feature) (names []string, err error) {
	for _, f := range list {
		if features[f] == nil {
			return nil, fmt.Errorf("unknown feature %q: the features are %s", f, slices.Sorted(maps.Keys(features)))
		}
		names = append(names, features[f]...)
	}
	return names, nil
}

// Options adjusts Compile. The zero value gives a module that nearly every device takes.
type Options struct {
	ABI      ABI
	Features []Feature
	// NoFloatControls is for a device that cannot promise to keep NaN, infinities and the sign
	// of zero. The module then does not ask it to, and the device may assume that there are none.
	NoFloatControls bool
	// Lines ties instructions to the places in the source that they came from.
	Lines bool
}

// A Module is a compiled kernel. Its entry point is "main".
type Module struct {
	Words []uint32
	// JSON states every offset and binding, what the device must have, the group size and the fault record.
	JSON []byte
}

// Bytes returns the module as a .spv file holds it.
func (m *Module) Bytes() []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, m.Words) // words always have an encoding
	return data
}

// tableLimit keeps the short tables of routines such as sine from costing the host a buffer.
const tableLimit = 1 << 10

// Compile verifies, optimises and translates a kernel, which it does not change.
// The module declares exactly the capabilities and extensions that it uses.
func Compile(k *ir.Kernel, opts Options) (*Module, error) {
	allowed, err := expand(opts.Features)
	if err != nil {
		return nil, err
	}
	if opts.ABI != Address && opts.ABI != Descriptor {
		return nil, fmt.Errorf("unknown ABI %d", opts.ABI)
	}
	if err := ir.Verify(k); err != nil {
		return nil, err
	}
	if opts.NoFloatControls {
		allowed = slices.DeleteFunc(allowed, func(name string) bool { return name == abi.FeatureExactSpecials16 })
	} else {
		allowed = append(allowed, writer.Specials...)
	}
	m, err := writer.Compile(k, writer.Options{Descriptors: opts.ABI == Descriptor, Features: allowed, Lines: opts.Lines, TableLimit: tableLimit})
	if err != nil {
		return nil, err
	}
	text, err := describe(k, m).JSON()
	return &Module{m.Words, text}, err
}

func describe(k *ir.Kernel, m *writer.Module) *manifest.Manifest {
	place := func(a writer.Annex) manifest.Place {
		if m.Bindings != nil {
			return manifest.Place{Binding: &a.Binding}
		}
		return manifest.Place{Address: &a.Offset}
	}
	d := manifest.New(k, m.Lowered, m.Program, manifest.Layout{Offsets: m.Offsets, Bindings: m.Bindings, Spill: place(m.Spill), Tables: place(m.Tables)})
	d.AddVulkan(m.LocalSize)
	return d
}
