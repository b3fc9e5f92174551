package inspect

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/bitcode"
	"github.com/gokiln/kiln/objfile"
)

type kernelEntry struct {
	Name string `json:"name"`
	*ResourcesEntry
}

// A ResourcesEntry holds the further fields of a kernel that is machine code.
type ResourcesEntry struct {
	Registers       int   `json:"registers"`
	ScalarRegisters int   `json:"scalar_registers,omitempty"`
	SharedMemory    int64 `json:"shared_memory"`
	Stack           int64 `json:"stack"`
}

func (e kernelEntry) String() string {
	if e.ResourcesEntry == nil {
		return plain(e.Name)
	}
	registers := fmt.Sprintf("%d registers", e.Registers)
	if e.ScalarRegisters != 0 {
		registers = fmt.Sprintf("%d vector and %d scalar registers", e.Registers, e.ScalarRegisters)
	}
	stack := "a stack of unknown size"
	if e.Stack >= 0 {
		stack = fmt.Sprintf("%d of stack", e.Stack)
	}
	return fmt.Sprintf("%s: %s, %d bytes of shared memory, %s", plain(e.Name), registers, e.SharedMemory, stack)
}

func kernelNode(k objfile.EntryPoint) node {
	return node{entry: kernelEntry{k.Name, (*ResourcesEntry)(k.Resources)}}
}

// hasKernels reports whether an object is of a kind that kernelsOf reads.
func hasKernels(o *objfile.Object) bool {
	isGPU := o.CPU.Is("cuda") || o.CPU.Is("amdgpu")
	return o.Err == nil && (o.Format == objfile.Bitcode || o.Format == objfile.PTX || o.Format == objfile.ELF && isGPU)
}

// kernelsOf is [objfile.Object.EntryPoints], and reads bitcode too.
func kernelsOf(o *objfile.Object) ([]objfile.EntryPoint, error) {
	if o.Format != objfile.Bitcode {
		return o.EntryPoints()
	}
	module, err := summariseBitcode(o)
	return module.kernels, err
}

type bitcodeSummary struct {
	triple, model string
	kernels       []objfile.EntryPoint
}

func (s bitcodeSummary) cpu() objfile.CPU { return objfile.TargetCPU(s.triple + "-" + s.model) }

// isOwnBitcode reports whether an object is a file or a member of bitcode. That in a section
// only repeats the object around it, and is costly to read.
func isOwnBitcode(o *objfile.Object) bool {
	return o.Format == objfile.Bitcode && o.Err == nil && (o.Member != nil || o.Offset == 0)
}

func summariseBitcode(o *objfile.Object) (summary bitcodeSummary, err error) {
	if o.Size > maxModuleSize {
		return summary, errLargeModule
	}
	data, err := o.Data()
	if err != nil {
		return summary, err
	}
	modules, err := bitcode.ReadAll("the module", data)
	for _, m := range modules {
		summary.triple = cmp.Or(summary.triple, m.Triple)
		marked := markedKernels(m)
		for _, f := range m.Functions {
			const ptxKernel, spirKernel, amdgpuKernel = 71, 76, 91
			if f.IsDeclaration() || !marked[f] && !slices.Contains([]llvm.CallConv{ptxKernel, spirKernel, amdgpuKernel}, f.CallConv) {
				continue
			}
			model, _ := f.Attrs.Func.Lookup("target-cpu")
			summary.model = cmp.Or(summary.model, model)
			summary.kernels = append(summary.kernels, objfile.EntryPoint{Name: f.Name})
		}
	}
	return summary, err
}

// markedKernels returns the functions that metadata makes kernels: AIR's, and CUDA's before LLVM 20.
func markedKernels(m *llvm.Module) map[llvm.Value]bool {
	marked := map[llvm.Value]bool{}
	for _, n := range m.Named("air.kernel") {
		if len(n.Ops) > 0 {
			marked[n.Ops[0]] = true
		}
	}
	for _, n := range m.Named("nvvm.annotations") {
		if slices.Contains(n.Ops, llvm.Value(llvm.MDString("kernel"))) {
			marked[n.Ops[0]] = true
		}
	}
	return marked
}
