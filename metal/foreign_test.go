package metal

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/backend/metal/air"
)

func clang(t *testing.T, file, flags string) []byte {
	return command(t, "clang-22", append(strings.Fields(flags), "-emit-llvm", "-o", "-", "-ffp-contract=off", "-fno-math-errno", filepath.Join("testdata", file))...)
}

func checkBuiltins(t *testing.T, source []byte) {
	grid, group := [3]int{16, 6, 4}, [3]int{8, 3, 2}
	var want []uint32
	for i := range uint32(16 * 6 * 4) {
		x, y, z := i%16, i/16%6, i/96
		index := x%8 + y%3*8 + z%2*24
		want = append(want, x/8+y/3*10+z/2*100, index%32, 7*index, 47*48/2, 32-index/32*16)
	}
	p := load(t, build(t, source, Options{Kernels: []string{"kernel"}}).Bytes)
	got := run(t, p, "kernel", grid, group, make([]uint32, len(want)), []uint32{1, 2, 3, 4, 7, 6, 5}, []uint32{4})[0]
	if !slices.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got[:250], want[:250])
	}
}

func TestBuiltinsThroughCalls(t *testing.T) { checkBuiltins(t, testdata("builtins.ll")) }

func TestBuiltinsFromClang(t *testing.T) {
	for _, flags := range []string{"-S -O0 -g --target=x86_64-linux", "-c -O2 -g --target=x86_64-apple-macosx", "-S -O1 --target=nvptx64"} {
		t.Run(flags, func(t *testing.T) { checkBuiltins(t, clang(t, "builtins.c", flags)) })
	}
}

// Each builtin is read at each of its types, by one kernel and then by one kernel for each type.
func TestEveryBuiltin(t *testing.T) {
	// These are for the last thread of a grid of 23x5x3, in groups of 12x3x2.
	want := [][]uint32{
		{18}, {3}, {5}, {6}, {0}, {1}, {1}, {21}, {21}, {32}, {32},
		{12, 3, 2}, {0, 0, 0}, {23, 5, 3}, {22, 4, 2}, {10, 1, 0}, {1, 1, 1}, {2, 2, 2}, {23, 5, 3}, {11, 2, 1},
	}
	var declarations, kernels, all strings.Builder
	expected := map[string][]uint32{}
	for form := range 6 {
		var body strings.Builder
		name := fmt.Sprint("form", form)
		for i, builtin := range air.Builtins {
			if types := air.BuiltinTypes(builtin); form < len(types) {
				typ, callee := types[form], air.BuiltinPrefix+builtin+"."+air.Suffix(types[form])
				fmt.Fprintf(&declarations, "declare %v @%s()\n", typ, callee)
				wide := strings.Replace(typ.String(), "i16", "i32", 1)
				cast := map[bool]string{true: "bitcast", false: "zext"}[wide == typ.String()]
				fmt.Fprintf(&body, "%%v%d = call %v @%s()\n%%w%[1]d = %[4]s %[2]v %%v%[1]d to %[5]s\n%%p%[1]d = getelementptr i32, ptr %%out, i32 %[6]d\n"+
					"store %[5]s %%w%[1]d, ptr %%p%[1]d, align 4\n", i, typ, callee, cast, wide, len(expected[name]))
				expected[name] = append(expected[name], want[i][:max(typ.Len, 1)]...)
			}
		}
		fmt.Fprintf(&kernels, "define cc103 void @%s(ptr %%out) {\n%sret void\n}\n", name, &body)
		fmt.Fprintf(&all, "%%p%d = getelementptr i32, ptr %%out, i32 %d\ncall cc103 void @%s(ptr %%p%[1]d)\n", form, len(expected["all"]), name)
		expected["all"] = append(expected["all"], expected[name]...)
	}
	source := fmt.Sprintf("%s%sdefine cc103 void @all(ptr %%out) {\n%sret void\n}", &declarations, &kernels, &all)
	p := load(t, build(t, []byte(source), Options{}).Bytes)
	for name, want := range expected {
		if got := run(t, p, name, [3]int{23, 5, 3}, [3]int{12, 3, 2}, make([]uint32, len(want)))[0]; !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

// The judge is the same C, compiled for the host.
func TestCMeansTheSame(t *testing.T) {
	kernels := []string{"spaces", "structs", "control", "integers", "floats", "atomics"}
	host := filepath.Join(t.TempDir(), "host")
	command(t, "clang-22", "-DHOST", "-ffp-contract=off", "-o", host, filepath.Join("testdata", "meaning.c"), "-lm")
	want, in := make([][64]uint32, len(kernels)), make([]uint32, 128)
	must(binary.Decode(must(exec.Command(host).Output()), binary.LittleEndian, want))
	for i := range in {
		in[i] = uint32(i+1) * 2654435761
	}
	for _, c := range []struct{ flags, macOS string }{
		{"-S -O0 -g --target=x86_64-linux", "12"},
		{"-c -O2 -g --target=x86_64-linux -mavx2 -fPIC", "14"},
		{"-S -O0 --target=arm64-apple-macosx", "15"},
		{"-S -O3 --target=aarch64-linux -fno-pic", "26"},
	} {
		t.Run(c.flags, func(t *testing.T) {
			source, opts := clang(t, "meaning.c", c.flags), Options{Kernels: kernels, MacOS: must(ParseMacOS(c.macOS))}
			l := build(t, source, opts)
			if again := build(t, source, opts); !bytes.Equal(again.Bytes, l.Bytes) || !bytes.Equal(again.JSON, l.JSON) {
				t.Error("a second build differs")
			}
			p := load(t, l.Bytes)
			for i, kernel := range kernels {
				if got := run(t, p, kernel, line(64), line(16), make([]uint32, 64), in)[0]; !slices.Equal(got, want[i][:]) {
					t.Errorf("%s:\ngot  %v\nwant %v", kernel, got, want[i])
				}
			}
		})
	}
}
