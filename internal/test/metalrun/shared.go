package metalrun

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gokiln/kiln/llvm"
)

// SharedKernels compiles a Metal library to a shared library, for a process that has loaded SharedRuntime's.
// It has the table kiln_kernels, the text kiln_description, and the bounds of the section threadgroup.
func SharedKernels(library []byte) ([]byte, error) {
	return shared(func(p *Program) ([]string, error) {
		return []string{"kernels.o", "-u", "__start_threadgroup", "-u", "__stop_threadgroup"}, p.compile([][]byte{library}, false, false)
	})
}

// SharedRuntime returns a shared library of the runtime and of further C files, which may include "runtime.h".
func SharedRuntime(more fs.FS) ([]byte, error) {
	return shared(func(p *Program) ([]string, error) {
		names, _ := fs.Glob(more, "*.c")
		return append(names, "runtime/runtime.c", "-Iruntime", "-O2", "-Wall", "-pthread"), os.CopyFS(p.dir, more)
	})
}

func shared(prepare func(*Program) (args []string, err error)) ([]byte, error) {
	p, err := newProgram()
	if err != nil {
		return nil, err
	}
	defer p.Close()
	args, err := prepare(p)
	if err != nil {
		return nil, err
	}
	if err := p.cc(append(args, "-shared", "-fPIC", "-o", "out.so", "-lm")...); err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(p.dir, "out.so"))
}

// describe returns 1 if the module multiplies matrices and otherwise 0, and then a line for each kernel: its name,
// its index, whether its threads meet, their limit, the number of its buffers, and the slot, size and alignment of each.
func (p *Program) describe(m *llvm.Module) string {
	var out strings.Builder
	matrices := 0
	if slices.ContainsFunc(m.Functions, func(f *llvm.Function) bool { return strings.HasPrefix(f.Name, "air.simdgroup_matrix") }) {
		matrices = 1
	}
	fmt.Fprintln(&out, matrices)
	for _, name := range slices.Sorted(maps.Keys(p.kernels)) {
		k := p.kernels[name]
		fmt.Fprint(&out, name, " ", k.index, k.meets, k.maxThreads, len(k.buffers))
		for _, b := range k.buffers {
			fmt.Fprint(&out, " ", b.slot, b.size, b.align)
		}
		fmt.Fprintln(&out)
	}
	return out.String()
}
