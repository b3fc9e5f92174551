// Package launch is called by the code that "kiln gen" writes, and by nothing else.
// Its API may change with the format's number. Programs use package kiln and their launchers.
package launch

import (
	"cmp"
	"fmt"
	"runtime"
	"sync"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/abi/embedded"
	"github.com/gokiln/kiln/internal/runtime/driver"
)

// Format1 is the format of generated code that this package runs. A generated file names the
// constant of its own format, so that it does not compile with a Kiln that cannot run it.
const Format1 = 1

// A Kernel is what "kiln gen" made of one function.
type Kernel struct {
	Format        int
	Package, Name string
	Sources       []Source
	Variants      []string // the compiled code, for each set of type arguments and fixed values

	once     sync.Once
	variants []driver.Kernel
	err      error
}

// A Source is the part of one file that a kernel was compiled from.
type Source struct {
	// File is relative to the kernel's folder. If External is set, it is in another module,
	// and starts with its package's import path.
	File         string
	External     bool
	Constraint   string // on its //go:build line, unless the launcher has the same
	Declarations string // separated by spaces
	Digest       string
}

// prepare runs at the first launch.
func (k *Kernel) prepare() {
	k.variants = make([]driver.Kernel, len(k.Variants))
	for i, code := range k.Variants {
		k.variants[i] = driver.Kernel{Package: k.Package, Name: k.Name, Programs: func(target string) ([]*abi.Program, error) {
			return embedded.Unpack(code, target)
		}}
	}
	if k.Format != embedded.Format {
		k.err = fmt.Errorf(`the launcher has format %d, and this version of Kiln runs format %d: run "kiln gen"`, k.Format, embedded.Format)
		return
	}
	k.err = cmp.Or(k.checkTags(), k.checkSources(launcherFile()))
}

// launcherFile returns the path of the generated file that called this package.
func launcherFile() string {
	chain := make([]uintptr, 16)
	frames := runtime.CallersFrames(chain[:runtime.Callers(1, chain)])
	const self = "github.com/gokiln/kiln/launch."
	for {
		frame, more := frames.Next()
		if frame.Function == self+"Elements" || frame.Function == self+"Groups" || !more {
			frame, _ = frames.Next()
			return frame.File
		}
	}
}
