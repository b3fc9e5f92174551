// Package metal compiles Kiln's IR, and LLVM IR from any producer, to Metal libraries.
// It needs no Apple tools, and runs on any system.
//
// A [Builder] collects kernels and modules into one [Library]. Both kinds of input go through
// the same [Passes], which take LLVM IR to AIR, Apple's dialect of it. [CheckLibrary] and
// [CheckModule] apply AIR's rules to anyone's output. In the repository, docs/porting.md says
// what LLVM IR may hold, and docs/metal.md how to launch the output.
//
// Apple does not document AIR. The output is checked by LLVM and run on a CPU, but none of it
// has been run on Apple hardware.
package metal

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/internal/backend/metal/pass"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/metallib"
)

func init() { tiles.Link() }

// Options say what to compile for.
type Options struct {
	// MacOS is the oldest release that loads the library: 12 to 15, 26 or 27. Zero means 15.
	// Older ones have no fences, so atomic operations that must order other accesses are refused there.
	MacOS metallib.Version
	// Kernels names the entry points of an LLVM module. If it is empty, they are the kernels of OpenCL, CUDA
	// or HIP and the functions with calling convention 103. A module that has none gives a library of plain functions.
	Kernels []string
	// ArgumentBuffers describes a struct that holds pointers as a Metal argument buffer.
	// Otherwise the host writes raw GPU addresses into it.
	ArgumentBuffers bool
	// Warn, unless it is nil, is told of each kernel of Kiln's IR that is right but slow, since it
	// computes in float64. What Metal cannot do is an error.
	Warn func(error)
}

const (
	defaultMacOS = 15
	oldestMacOS  = 12
)

func (o Options) config() (pass.Config, error) {
	macOS := cmp.Or(o.MacOS, metallib.Version{Major: defaultMacOS})
	target, err := metallib.TargetFor(macOS)
	if err != nil || macOS.Major < oldestMacOS || max(macOS.Minor, macOS.Patch) > 255 {
		return pass.Config{}, unknownMacOS(macOS.String())
	}
	return pass.Config{MacOS: macOS, Target: target, Kernels: o.Kernels, ArgumentBuffers: o.ArgumentBuffers}, nil
}

func unknownMacOS(text string) error {
	return fmt.Errorf("unknown macOS version %q: the known ones are 12 to 15, 26 and 27, or in full, such as 12.1", text)
}

// ParseMacOS reads a release that can be compiled for, such as "14" or "12.1".
func ParseMacOS(text string) (metallib.Version, error) {
	var numbers [3]uint16
	for i, part := range strings.SplitN(text, ".", len(numbers)) {
		n, err := strconv.ParseUint(part, 10, 8)
		if err != nil {
			return metallib.Version{}, unknownMacOS(text)
		}
		numbers[i] = uint16(n)
	}
	version := metallib.Version{Major: numbers[0], Minor: numbers[1], Patch: numbers[2]}
	if _, err := (Options{MacOS: version}).config(); err != nil || version.Major == 0 {
		return metallib.Version{}, unknownMacOS(text)
	}
	return version, nil
}
