package objfile

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/test/judge"
)

const amdKernels = `
@s = internal addrspace(3) global [300 x float] undef
define amdgpu_kernel void @tile(ptr addrspace(1) %p, i32 %i) {
  %at = getelementptr float, ptr addrspace(3) @s, i32 %i
  %v = load volatile float, ptr addrspace(3) %at
  store float %v, ptr addrspace(1) %p
  ret void
}
define amdgpu_kernel void @spill(i32 %i) {
  %l = alloca [20 x float], addrspace(5)
  %at = getelementptr float, ptr addrspace(5) %l, i32 %i
  store volatile float 1.0, ptr addrspace(5) %at
  ret void
}
define void @helper() { ret void }
`

var amdTargets = []string{"hipv4-amdgcn-amd-amdhsa--gfx1100", "hipv4-amdgcn-amd-amdhsa--gfx942:xnack+"}

// compileForAMD makes 0.o and 1.o for amdTargets, and host.o.
func (w workshop) compileForAMD() {
	w.write("k.ll", amdKernels)
	w.write("host.ll", "define void @f() { ret void }")
	w.run("llc-22 -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1100 -filetype=obj k.ll -o 0.o")
	w.run("llc-22 -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -mattr=+xnack -filetype=obj k.ll -o 1.o")
	w.run("llc-22 -mtriple=x86_64-linux -filetype=obj host.ll -o host.o")
}

func TestBundlesAgreeWithClang(t *testing.T) {
	w := newWorkshop(t)
	w.compileForAMD()
	judge.Tool(t, "clang-offload-bundler-22")
	const host, binaries = "host-x86_64-unknown-linux-gnu-", " -input=host.o -input=0.o -input=1.o"
	targets := strings.Join(append([]string{host}, amdTargets...), ",")
	for _, c := range []struct{ environment, kind, flags string }{
		{"", "bc", binaries},
		{"", "bc", "-bundle-align=4096" + binaries},
		{"", "o", binaries},
		{"", "ll", "-input=host.ll -input=k.ll -input=k.ll"},
		{"", "s", "-input=host.ll -input=k.ll -input=k.ll"},
		{"", "ll", "-compress -input=host.ll -input=k.ll -input=k.ll"},
		{"COMPRESSED_BUNDLE_FORMAT_VERSION=2", "bc", "-compress" + binaries},
		{"COMPRESSED_BUNDLE_FORMAT_VERSION=3", "bc", "-compress -bundle-align=4096" + binaries},
	} {
		bundler := "clang-offload-bundler-22 -type=" + c.kind
		w.run("env %s %s -targets=%s %s -output=bundle", c.environment, bundler, targets, c.flags)
		w.run("%s -unbundle -input=bundle -targets=%s -output=%s", bundler, targets, strings.ReplaceAll(targets, ",", " -output="))
		var names []string
		for _, o := range leaves(t, w.read("bundle")) {
			name := o.Member.Name
			names = append(names, name)
			if (name != host || c.kind != "o") && !bytes.Equal(must(o.Data()), w.read(name)) {
				t.Errorf("%v: %s differs from the bundler's", c, name)
			}
			if _, model, _ := strings.Cut(name, "--"); name != host && o.CPU.String() != "amdgpu "+model {
				t.Errorf("%v: %s is for %v", c, name, o.CPU)
			}
		}
		want := strings.Fields(w.run("%s -list -input=bundle", bundler))
		slices.Sort(names)
		slices.Sort(want)
		sameLines(t, "entries", names, want)
	}
}

// A linker puts the containers of a program's files one after another, each aligned.
func TestContainersInALinkedSection(t *testing.T) {
	w := newWorkshop(t)
	w.compileForAMD()
	bundle := "clang-offload-bundler-22 -type=bc -targets=%s -input=%d.o -output=%s"
	w.run(bundle, amdTargets[0], 0, "a")
	w.run(bundle+" -compress", amdTargets[1], 1, "b")
	w.run("llvm-offload-binary-22 -o c --image=file=0.o,triple=amdgcn-amd-amdhsa,arch=gfx1100,kind=openmp --image=file=1.o,triple=amdgcn-amd-amdhsa,arch=gfx942:xnack+")
	for _, triple := range []string{"x86_64-linux", "x86_64-windows"} {
		w.write("all.s", `.section .hip_fatbin,"a"
			.incbin "a"
			.p2align 12
			.incbin "b"
			.p2align 12
			.incbin "a"
			.section .llvm.offloading,"a"
			.incbin "c"`)
		w.run("llvm-mc-22 -triple=%s -filetype=obj all.s -o all.o", triple)
		var got []string
		for _, o := range leaves(t, w.read("all.o")) {
			i := slices.IndexFunc([]string{"0.o", "1.o"}, func(name string) bool { return bytes.Equal(must(o.Data()), w.read(name)) })
			got = append(got, fmt.Sprint(i, " ", o.CPU))
		}
		const first, second = "0 amdgpu gfx1100", "1 amdgpu gfx942:xnack+"
		sameLines(t, "members", got, []string{first, second, first, first, second})
	}
}

var amdFigures = regexp.MustCompile(`(?s)group_segment_fixed_size: (\d+).*?\.name: +(\w+)\s+\.private_segment_fixed_size: (\d+).*?sgpr_count: +(\d+).*?vgpr_count: +(\d+)`)

func TestAMDKernelsAgreeWithLLVM(t *testing.T) {
	w := newWorkshop(t)
	w.compileForAMD()
	for i, target := range amdTargets {
		o := must(parse(w.read(fmt.Sprint(i, ".o")))).Objects[0]
		if o.CPU.String() != TargetCPU(strings.TrimPrefix(target, "hipv4-")).String() {
			t.Errorf("the object for %s is for %v", target, o.CPU)
		}
		var got, want []string
		for _, k := range must(o.EntryPoints()) {
			got = append(got, fmt.Sprint(k.Resources.SharedMemory, " ", k.Name, " ", k.Resources.Stack, k.Resources.ScalarRegisters, k.Resources.Registers))
		}
		for _, figures := range amdFigures.FindAllStringSubmatch(w.run("llvm-readelf-22 --notes %d.o", i), -1) {
			want = append(want, strings.Join(figures[1:], " "))
		}
		sameLines(t, "kernels", got, want)
		if len(got) != 2 || !strings.HasPrefix(got[0], "1200 tile") {
			t.Errorf("got %q", got)
		}
	}
}

func TestCPUIs(t *testing.T) {
	for target, archs := range map[string]map[string]bool{
		"amdgcn-amd-amdhsa--gfx942:sramecc+:xnack-": {"gfx942": true, "gfx942:xnack-": true, "gfx942:xnack+": false, "gfx94": false, "amdgcn": true, "": false},
		"amdgcn-amd-amdhsa-gfx9-4-generic":          {"gfx9-4-generic": true, "gfx9": false},
		"nvptx64-nvidia-cuda--sm_90a":               {"sm_90a": true, "sm_90": false, "cuda": true},
		"aarch64-unknown-linux-gnu-":                {"arm64": true, "": false},
		"amdgcn--gfx/../../x":                       {"amdgpu": true, "gfx": false, "gfx/../../x": false},
	} {
		for arch, want := range archs {
			if cpu := TargetCPU(target); cpu.Is(arch) != want {
				t.Errorf("%+v.Is(%q) is not %v", cpu, arch, want)
			}
		}
	}
}
