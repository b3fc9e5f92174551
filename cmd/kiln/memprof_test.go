package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/atomicfile"
	"github.com/gokiln/kiln/internal/test/judge"
)

// The archive's memory lives long and is hardly touched, and the scratch memory is the opposite.
const profiledProgram = `extern "C" int usleep(unsigned);
__attribute__((noinline)) char *grab(int n) { return new char[n]; }
__attribute__((noinline)) char *archive() { char *p = grab(65536); p[0] = 1; return p; }
__attribute__((noinline)) void scratch() {
  volatile char *p = grab(64);
  for (int i = 0; i < 10000; i++) p[i % 64] = i;
  delete[] p;
}
int main() {
  char *kept = archive();
  scratch();
  usleep(1200000);
  delete[] kept;
}
`

func TestMemProfOfProfiledProgram(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("clang's heap profiler runs only on linux/amd64")
	}
	dir, clang := t.TempDir(), judge.Tool(t, "clang++-22")
	run := func(program string, args ...string) string {
		t.Helper()
		cmd := exec.Command(program, args...)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		if err != nil && strings.Contains(string(out), "libclang_rt.memprof") {
			judge.Missing(t, "libclang-rt-22-dev")
		} else if err != nil {
			t.Fatalf("%s: %v\n%s", program, err, out)
		}
		return string(out)
	}
	if err := os.WriteFile(filepath.Join(dir, "p.cpp"), []byte(profiledProgram), 0o666); err != nil {
		t.Fatal(err)
	}
	const flags = "-O1 -gmlt -fdebug-info-for-profiling -fno-omit-frame-pointer -fno-optimize-sibling-calls p.cpp "
	run(clang, strings.Fields(flags+"-fmemory-profile -o p")...)
	run(filepath.Join(dir, "p"))
	raw, _ := filepath.Glob(filepath.Join(dir, "memprof.profraw.*"))
	run(judge.Tool(t, "llvm-profdata-22"), append([]string{"merge", "--profiled-binary", "p", "-o", "p.data"}, raw...)...)
	run(clang, strings.Fields(flags+"-fmemory-profile-use=p.data -mllvm -memprof-ave-lifetime-cold-threshold=1 -mllvm -memprof-report-hinted-sizes -c -emit-llvm")...)

	report, err := loadHintReport([]string{filepath.Join(dir, "p.bc")})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, a := range report.Allocations {
		for _, c := range a.Contexts {
			got = append(got, c.heading()+": "+c.Stack[0].describe()+" < "+c.Stack[len(c.Stack)-1].describe())
		}
	}
	want := []string{
		"cold, 65536 bytes: grab(int) at p.cpp:2:54 [_Z4grabi] < archive() at p.cpp:3:55 [_Z7archivev]",
		"notcold, 64 bytes: grab(int) at p.cpp:2:54 [_Z4grabi] < scratch() at p.cpp:5:22 [_Z7scratchv]",
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}

	if err := atomicfile.Write(filepath.Join(dir, "out.pb.gz"), report.profile().Write); err != nil {
		t.Fatal(err)
	}
	top := run(judge.Tool(t, "go"), "tool", "pprof", "-top", "-sample_index=cold_space", "out.pb.gz")
	if !regexp.MustCompile(`64kB +100% +archive`).MatchString(top) || strings.Contains(top, "scratch") {
		t.Errorf("pprof shows\n%s", top)
	}
}
