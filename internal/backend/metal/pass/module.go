package pass

import (
	"slices"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/llvm"
)

// How the linker merges a module flag.
const (
	mustAgree = 1
	mayDiffer = 2
	takeMax   = 7
)

var limits = []struct {
	name  string
	count int
}{
	{"air.max_device_buffers", air.MaxBuffers},
	{"air.max_constant_buffers", air.MaxBuffers},
	{"air.max_threadgroup_buffers", air.MaxBuffers},
	{"air.max_textures", 128},
	{"air.max_read_write_textures", 8},
	{"air.max_samplers", 16},
}

// describeModule replaces the module's flags, identification and options with those that Apple's compiler writes.
func (u *unit) describeModule() {
	m := u.m
	for _, name := range []string{"llvm.module.flags", "llvm.ident", "air.compile_options"} {
		m.RemoveNamed(name)
	}
	flag := func(merge int, name string, value llvm.Value) {
		m.AddNamed("llvm.module.flags", llvm.Tuple(air.Int(merge), llvm.MDString(name), value))
	}
	flag(mayDiffer, "SDK Version", llvm.ConstAggregate(llvm.Array(2, llvm.I32), air.Int(u.MacOS.Major), air.Int(u.MacOS.Minor)))
	if len(m.Named("llvm.dbg.cu")) > 0 {
		flag(mayDiffer, "Dwarf Version", air.Int(4))
		flag(mayDiffer, "Debug Info Version", air.Int(3))
	}
	flag(mustAgree, "wchar_size", air.Int(4))
	for _, limit := range limits {
		flag(takeMax, limit.name, air.Int(limit.count))
	}
	m.AddNamed("llvm.ident", list{}.text("Kiln").node())

	fastMath := "air.compile.fast_math_enable"
	if kernels := m.Named("air.kernel"); len(kernels) == 0 || slices.ContainsFunc(kernels, isExact) {
		fastMath = "air.compile.fast_math_disable"
	}
	for _, option := range []string{"air.compile.denorms_disable", fastMath, "air.compile.framebuffer_fetch_enable"} {
		m.AddNamed("air.compile_options", list{}.text(option).node())
	}
}

func isExact(kernel *llvm.Node) bool {
	unsafe, _ := air.Entry{Node: kernel}.Function().Attrs.Func.Lookup("unsafe-fp-math")
	return unsafe != "true"
}

// Extract returns a module with one of m's kernels and what that reaches, as a library stores it. The two share their parts.
func Extract(m *llvm.Module, kernel air.Entry) *llvm.Module {
	own := *m
	own.NamedMetadata = slices.Clone(m.NamedMetadata)
	for i, named := range own.NamedMetadata {
		if named.Name == "air.kernel" {
			own.NamedMetadata[i] = &llvm.NamedMetadata{Name: named.Name, Nodes: []*llvm.Node{kernel.Node}}
		}
	}
	Keep(&own, air.Reach(kernel.Function()))
	return &own
}
