// Package metal compiles a kernel for the Metal driver. The packages below it take Kiln's IR and
// LLVM's to AIR, for this one and for the public package metal.
package metal

import (
	"errors"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/internal/backend/metal/emit"
	"github.com/gokiln/kiln/internal/backend/metal/pass"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/bitcode"
	"github.com/gokiln/kiln/llvm/verify"
	"github.com/gokiln/kiln/metallib"
)

// The releases of macOS that are compiled for. Later ones load the same libraries.
var (
	oldest     = metallib.Version{Major: 12}
	withFences = metallib.Version{Major: 15}
)

// ForDevice compiles a verified kernel to a library that holds nothing else.
func ForDevice(k *ir.Kernel, device abi.Target) (*abi.Program, error) {
	opts := emit.Options{Fences: device.Has(abi.FeatureMemoryModel), Matrices: device.Has(abi.FeatureMetalMatrices)}
	emitted, err := emit.Kernel(k, opts)
	if limit, ok := errors.AsType[*emit.LimitError](err); ok {
		// No device has such a feature, so a launch gives it as the reason.
		return &abi.Program{Target: abi.TargetMetal, Requires: []string{limit.Need}}, nil
	}
	if err != nil {
		return nil, err
	}
	p := emitted.Lowered.Program
	p.Target, p.Entry, p.Inline, p.Slots = abi.TargetMetal, emitted.Manifest.Entry, p.Size, slots(emitted)
	if usesSubgroups(emitted.Lowered.Kernel) {
		p.Requires = []string{abi.FeatureSubgroups}
	}
	macOS := oldest
	if opts.Fences {
		macOS = withFences
	}
	p.Code, err = library(emitted.Module, p.Entry, macOS)
	return &p, err
}

func usesSubgroups(k *ir.Kernel) bool {
	for v := range k.Body.All() {
		if v.Op.SubgroupWide() || v.Op == ir.OpLane || v.Op == ir.OpLanes || v.Op == ir.OpSubgroup || v.Op == ir.OpSubgroups {
			return true
		}
	}
	return false
}

// slots pairs each place in the argument block with its place for Metal.
func slots(emitted *emit.Result) *abi.Slots {
	m, offsets := emitted.Manifest, emitted.Lowered.Offsets[emitted.Lowered.Header:]
	s := &abi.Slots{Status: *m.Status.Gate.Binding, Block: *m.Arguments.Spill.Binding, Size: m.Arguments.Size}
	field := func(from, to, size int) { s.Fields = append(s.Fields, abi.BlockField{From: from, To: to, Size: size}) }
	field(abi.LaunchOffset, m.Header.Launch, 4)
	field(abi.ProgramOffset, m.Header.Program, 4)
	for axis := range m.Header.Extent {
		field(abi.ExtentOffset(axis), m.Header.Extent[axis], 8)
		field(abi.BaseOffset(len(m.Header.Extent), axis), m.Header.Base[axis], 4)
	}
	for i, p := range m.Parameters {
		if p.Kind != "buffer" {
			field(offsets[i], *p.Offset, int(p.Size))
			continue
		}
		field(offsets[i]+abi.BufferLength, *p.Length, 8)
		s.Buffers = append(s.Buffers, abi.BufferSlot{Offset: offsets[i], Slot: *p.Binding})
	}
	return s
}

// library takes a module of one kernel to AIR, in place. It checks the result, since Apple's compiler crashes on bad input.
func library(m *llvm.Module, entry string, macOS metallib.Version) ([]byte, error) {
	target, err := metallib.TargetFor(macOS)
	if err != nil {
		return nil, err
	}
	for _, step := range pass.ForKilnIR {
		if err := step.Run(m, pass.Config{MacOS: macOS, Target: target}); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(append(air.Check(m), verify.Check(m))...); err != nil {
		return nil, err
	}
	m.SourceFilename = entry
	code, err := bitcode.Write(m)
	if err != nil {
		return nil, err
	}
	version, language := air.Versions(m)
	l, err := metallib.New(macOS, &metallib.Function{Name: entry, Type: metallib.Kernel, AIR: version, Language: language, Module: metallib.NewModule(code)})
	if err != nil {
		return nil, err
	}
	return l.Bytes()
}
