// Package spirv translates kernels to SPIR-V 1.5 for Vulkan 1.2.
package spirv

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/ir"
)

// Options say how a kernel is translated.
type Options struct {
	// Descriptors gives each buffer a binding, in place of a device address.
	Descriptors bool
	// Features are the optional ones, as abi names them, that the module may use.
	Features []string
	Lines    bool
	// TableLimit is the most bytes of a constant array that the module holds itself, up to 64 KiB.
	// Some drivers copy those for each thread, and take minutes to compile a long one.
	TableLimit int

	flatExits bool // see nesting.go
	unit      tiles.Unit
	shape     abi.Shape
	noFloat64 bool // the device is known to lack it
}

//go:noinline
func (o *Options) has(feature string) bool { return slices.Contains(o.Features, feature) }

// A Module is a translated kernel.
type Module struct {
	Words   []uint32
	Program *abi.Program
	Lowered *lower.Result
	// Offsets places each of the lowered kernel's parameters in the argument block.
	Offsets []int
	// Bindings has the number of each buffer, the status included, if Options.Descriptors was set.
	Bindings      map[*ir.Memory]int
	Spill, Tables Annex
	LocalSize     [3]int
}

// Compile lowers and translates a verified kernel.
func Compile(k *ir.Kernel, opts Options) (*Module, error) {
	target := lower.Target{Name: abi.TargetSPIRV, Bindings: opts.Descriptors, Unit: opts.unit, Native: opts.native, Shape: &opts.shape}
	target.Fences, target.SlowArrays, target.Votes = true, true, opts.has(abi.FeatureSubgroups)
	target.LateLoads, target.FlushedExp2 = true, opts.has(abi.FeatureCloseExp2)
	if opts.has(abi.FeatureWarps) {
		target.Lanes = 32
	}
	if opts.has(abi.QuirkLoopLimit) {
		target.LoopLimit = "this driver, lavapipe before Mesa 25, stops a thread's loops after 65,535 rounds in all; use a newer one, or the cpu device"
	}
	lowered, err := lower.Kernel(k, target)
	if err != nil {
		return nil, err
	}
	return translate(lowered, opts)
}

func translate(lowered *lower.Result, opts Options) (*Module, error) {
	w := newWriter(lowered, opts)
	words, err := w.write()
	if err != nil {
		return nil, err
	}
	if w.requires[tooDeep] && !opts.flatExits {
		opts.flatExits = true
		return translate(lowered, opts)
	}
	p := lowered.Program
	p.Target, p.Entry = abi.TargetSPIRV, entryName
	p.Requires = slices.Sorted(maps.Keys(w.requires))
	p.Size, p.Inline, p.Spills, p.Tables = w.args.size, w.args.inline, w.args.spills, w.args.tableData
	if w.pool != nil {
		p.Pool = w.pool.slots * w.pool.stride
		p.Private -= w.pool.stride / w.pool.threads
		p.Shared += 4           // for the slot's number
		p.Shapes = abi.Shapes{} // since each variant would have a pool of its own
	}
	p.Code = make([]byte, 0, 4*len(words))
	for _, word := range words {
		p.Code = binary.LittleEndian.AppendUint32(p.Code, word)
	}
	return &Module{words, &p, lowered, w.args.offsets, w.args.bindings, w.args.spill, w.args.tables, w.localSize()}, nil
}
