// Package ptx compiles Kiln's IR to PTX for NVIDIA GPUs from sm_75 on. The CUDA driver compiles
// the text further when it is loaded; no toolkit is needed, and the code calls no library.
//
// To run a kernel through Kiln's own driver, use package jit. This package is for programs that
// bring their own CUDA code; docs/targets.md in the repository says how to launch its output.
package ptx

import (
	"fmt"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/manifest"
	writer "github.com/gokiln/kiln/internal/backend/ptx"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/ir"
)

func init() { tiles.Link() }

// Options adjusts Compile.
type Options struct {
	// Lines ties instructions to the places in the source that they came from, for profilers to show.
	Lines bool
}

// A Module is a compiled kernel.
type Module struct {
	Text  []byte
	Entry string // the kernel's name in Text
	// JSON states every offset, the group size and the fault record.
	JSON []byte
}

// Compile verifies, optimises and translates a kernel, which it does not change.
// A kernel that no CUDA device could launch is an error that names the limit.
func Compile(k *ir.Kernel, opts Options) (*Module, error) {
	if err := ir.Verify(k); err != nil {
		return nil, err
	}
	p, lowered, err := writer.Compile(k, opts.Lines)
	if err == nil {
		err = checkLimits(k.Name, p)
	}
	if err != nil {
		return nil, err
	}
	m := manifest.New(k, lowered, p, manifest.Layout{Offsets: lowered.Offsets, Spill: manifest.Place{Address: &p.Inline}})
	m.PTX = &manifest.PTX{Version: writer.Version, Architecture: writer.Architecture}
	text, err := m.JSON()
	return &Module{p.Code, p.Entry, text}, err
}

func checkLimits(kernel string, p *abi.Program) error {
	for _, c := range []struct {
		need, limit int
		what        string
	}{
		{p.Group[0] * p.Group[1] * p.Group[2], 1024, "threads in a group"},
		{p.Group[2], 64, "threads along Z"},
		{p.Shared, 48 << 10, "bytes of shared memory"},
	} {
		if c.need > c.limit {
			return &ir.Error{Message: fmt.Sprintf("kernel %s needs %d %s, and CUDA's limit is %d", kernel, c.need, c.what, c.limit)}
		}
	}
	return nil
}
