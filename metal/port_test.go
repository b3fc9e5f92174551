package metal

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/gokiln/kiln/internal/test/metalrun"
)

var matrix = flag.Bool("matrix", false, "port each program at every level of optimisation and for every target, not just for a sample")

// A language is a compiler, the targets that it is tried with, and a way to run its programs natively.
type language struct {
	toIR    func(t *testing.T, file, target, level string) []byte
	targets []string
	native  func(t *testing.T, file string, jobs []byte) []byte
}

var languages = map[string]language{
	".c": {compileC, []string{
		"x86_64-linux-gnu -march=x86-64-v3", "amdgcn-amd-amdhsa -nogpulib", "aarch64-linux-gnu -g", "x86_64-linux-gnu -march=x86-64-v4",
		"nvptx64-nvidia-cuda -nogpulib", "arm64-apple-macosx", "wasm64", "riscv64-linux-gnu", "x86_64-windows-gnu -mno-ms-bitfields -nostdlibinc",
	}, nativeC},
	".cl": {compileOpenCL, []string{
		"spir64", "x86_64-linux-gnu", "amdgcn-amd-amdhsa -nogpulib", "nvptx64-nvidia-nvcl -nogpulib -g", "spirv64", "aarch64-linux-gnu", "spir",
	}, nativeOpenCL},
	".cu":  {compileCUDA, []string{"sm_80", "sm_70 -nocudalib", "sm_90 -g"}, nativeCUDA},
	".hip": {compileWithoutHeaders, []string{"hip --offload-arch=gfx942", "cuda --offload-arch=sm_70 --cuda-feature=+ptx70", "hip --offload-arch=gfx1030 -g"}, nativeCUDA},
	".rs": {compileRust, []string{
		"--crate-type=lib -Cpanic=unwind", "--crate-type=lib -Cpanic=abort -Ctarget-cpu=x86-64-v3",
		"--crate-type=lib -Cpanic=abort -Ctarget-cpu=x86-64-v4 -g", "--crate-type=cdylib --emit=link -Clto --cfg=native",
	}, nativeRust},
}

var levels = []string{"0", "2", "3"}

// Each program in testdata/port says in comments how its kernels are launched, and must give what it gives natively.
func TestPort(t *testing.T) {
	if err := metalrun.Available(); err != nil {
		judge.Missing(t, err.Error())
	}
	t.Setenv("POCL_CACHE_DIR", filepath.Join(must(os.UserCacheDir()), "kiln-pocl"))
	turns := map[string]int{}
	for _, file := range must(filepath.Glob(filepath.Join("testdata", "port", "*.*"))) {
		l, turn := languages[filepath.Ext(file)], turns[filepath.Ext(file)]
		turns[filepath.Ext(file)]++
		t.Run(filepath.Base(file), func(t *testing.T) {
			launches := readLaunches(t, file)
			want := l.native(t, file, encodeJobs(launches))
			for i, target := range l.targets {
				for j, level := range levels {
					// In the sample, the files of a language take the targets and the levels in turn.
					if *matrix || i == turn%len(l.targets) && j == (turn+1)%len(levels) {
						t.Run(target+" -O"+level, func(t *testing.T) { checkPort(t, l.toIR(t, file, target, level), launches, want, i+j) })
					}
				}
			}
		})
	}
}

// checkPort builds and runs the kernels. Want has the buffers as the native runs left them, one after another.
// The turn picks the release of macOS, and whether the executor optimises.
func checkPort(t *testing.T, source []byte, launches []launch, want []byte, turn int) {
	opts := Options{MacOS: must(ParseMacOS([]string{"15", "26", "27"}[turn%3]))}
	for _, l := range launches {
		if !slices.Contains(opts.Kernels, l.kernel) {
			opts.Kernels = append(opts.Kernels, l.kernel)
		}
	}
	library := build(t, source, opts)
	var described description
	must(0, json.Unmarshal(library.JSON, &described))
	p, err := metalrun.Load(turn%2 == 1, library.Bytes)
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	for _, l := range launches {
		f := described.Functions[slices.IndexFunc(described.Functions, func(f function) bool { return f.Name == l.kernel })]
		d, offsets := l.dispatch(f)
		if err := p.Run(d); err != nil {
			t.Errorf("%s: %v", l.kernel, err)
		}
		for i, arg := range l.args {
			if arg.isMemory() {
				if difference := l.compare(arg, d.Memory[offsets[i]:], want[:len(arg.data)]); difference != "" {
					t.Errorf("%s, argument %d: %s", l.kernel, i, difference)
				}
				want = want[len(arg.data):]
			}
		}
	}
}

// dispatch binds the arguments as the library's JSON says, and returns where each is in memory.
func (l launch) dispatch(f function) (d metalrun.Dispatch, offsets []int) {
	d = metalrun.Dispatch{Kernel: l.kernel, Grid: l.grid, Group: l.group}
	named := map[string]int{}
	var ordered []int
	for _, arg := range l.args {
		offsets = append(offsets, len(d.Memory))
		if arg.variable != "" {
			named[arg.variable] = len(d.Memory)
		} else {
			ordered = append(ordered, len(d.Memory))
		}
		d.Memory = append(d.Memory, arg.data...)
		d.Memory = append(d.Memory, make([]byte, 256-len(d.Memory)%256)...)
	}
	for _, a := range f.Arguments {
		if a.Slot == nil {
			continue
		}
		offset, isVariable := named[a.Name]
		if !isVariable {
			offset, ordered = ordered[0], ordered[1:]
		}
		if a.Kind == "threadgroupMemory" {
			d.Threadgroup = append(d.Threadgroup, offset)
		} else {
			d.Buffers = append(d.Buffers, offset)
		}
	}
	return d, offsets
}

func nativeFile(name string) string { return filepath.Join("testdata", "port", "native", name) }

func runClang(t *testing.T, file, level string, flags ...string) []byte {
	return command(t, "clang-22", append(flags, "-O"+level, "-ffp-contract=off", "-w", "-emit-llvm", "-c", "-o", "-", file)...)
}

// compileC has the system's headers only for x86-64.
func compileC(t *testing.T, file, target, level string) []byte {
	flags := strings.Fields("-Xclang -fexperimental-max-bitint-width=256 -target " + target)
	if !strings.HasPrefix(target, "x86_64") || runtime.GOARCH != "amd64" {
		flags = append(flags, "-nostdlibinc")
	}
	return runClang(t, file, level, flags...)
}

func compileOpenCL(t *testing.T, file, target, level string) []byte {
	return runClang(t, file, level, strings.Fields("-cl-std=CL3.0 -Xclang -cl-ext=+all -target "+target)...)
}

// compileCUDA uses NVIDIA's headers and libdevice.
func compileCUDA(t *testing.T, file, target, level string) []byte {
	toolkit := os.Getenv("KILN_CUDA_HEADERS")
	if toolkit == "" {
		judge.Missing(t, "the CUDA toolkit that KILN_CUDA_HEADERS names")
	}
	return runClang(t, file, level, append(strings.Fields("--cuda-device-only --offload-arch="+target), "--cuda-path="+toolkit)...)
}

func compileWithoutHeaders(t *testing.T, file, target, level string) []byte {
	return runClang(t, file, level, strings.Fields("--cuda-device-only -nogpuinc -nogpulib -include "+nativeFile("bare.h")+" -x "+target)...)
}

func compileRust(t *testing.T, file, target, level string) []byte {
	dir := t.TempDir()
	command(t, "rustc", append(strings.Fields(target), "--edition=2021", "--emit=llvm-bc", "-Copt-level="+level, "--crate-name=out", "--out-dir", dir, file)...)
	return must(os.ReadFile(filepath.Join(dir, "out.bc")))
}

// runJobs builds one of the programs in testdata/port/native, and has it run kernels from a file.
func runJobs(t *testing.T, runner, kernels string, jobs []byte, flags ...string) []byte {
	program := filepath.Join(t.TempDir(), "runner")
	command(t, "cc", append([]string{"-o", program, nativeFile(runner)}, flags...)...)
	var messages strings.Builder
	cmd := exec.Command(program, kernels)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(jobs), &messages
	cmd.Env = append(os.Environ(), "LD_LIBRARY_PATH=")
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("the native run: %v\n%s", err, &messages)
	}
	return out
}

// runOnCPU compiles a shared library with a command that lacks only its output, and runs its kernels.
func runOnCPU(t *testing.T, jobs []byte, compiler string, args ...string) []byte {
	library := filepath.Join(t.TempDir(), "kernels.so")
	command(t, compiler, append(args, "-o", library)...)
	return runJobs(t, "cpu.c", library, jobs, "-rdynamic", "-ldl")
}

func nativeC(t *testing.T, file string, jobs []byte) []byte {
	return runOnCPU(t, jobs, "clang-22", "-shared", "-fPIC", "-ffp-contract=off", "-w", file, "-lm")
}

func nativeCUDA(t *testing.T, file string, jobs []byte) []byte {
	return runOnCPU(t, jobs, "clang-22", "-shared", "-fPIC", "-ffp-contract=off", "-w", "-include", nativeFile("cuda.h"), "-fno-rtti", "-x", "c++", file, "-lm")
}

func nativeRust(t *testing.T, file string, jobs []byte) []byte {
	return runOnCPU(t, jobs, "rustc", "--edition=2021", "--crate-type=cdylib", "-Cpanic=abort", "--cfg=native", file)
}

func nativeOpenCL(t *testing.T, file string, jobs []byte) []byte {
	if _, err := os.Stat("/etc/OpenCL/vendors/pocl.icd"); err != nil {
		judge.Missing(t, "PoCL")
	}
	return runJobs(t, "opencl.c", file, jobs, "-lOpenCL")
}

// encodeJobs writes launches as testdata/port/native/job.h reads them.
func encodeJobs(launches []launch) (jobs []byte) {
	for _, l := range launches {
		jobs = fmt.Appendln(jobs, l.kernel, l.grid[0], l.grid[1], l.grid[2], l.group[0], l.group[1], l.group[2], len(l.args))
		for _, arg := range l.args {
			jobs = append(fmt.Appendln(jobs, arg.kind, "@"+arg.variable, len(arg.data)), arg.data...)
		}
	}
	return jobs
}
