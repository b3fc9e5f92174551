package ptx_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/ptx"
)

// Package internal/backend/target gives the samples to ptxas, and runs them. These tests pin the choices that no result shows.

func parse(t *testing.T, head, body string) *ir.Kernel {
	t.Helper()
	kernels, err := ir.Parse("k.kir", fmt.Appendf(nil, "kiln ir 1\nkernel k %s {\n%s\n}\n", head, body))
	if err != nil {
		t.Fatal(err)
	}
	return kernels[0]
}

func compile(t *testing.T, k *ir.Kernel, opts ptx.Options) *ptx.Module {
	t.Helper()
	m, err := ptx.Compile(k, opts)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "k.ptx")
	if err := os.WriteFile(path, m.Text, 0o666); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command(judge.Tool(t, "ptxas"), "-arch=sm_75", "-o", path+".cubin", path).CombinedOutput(); err != nil {
		t.Fatalf("ptxas: %v\n%s", err, out)
	}
	return m
}

func TestInstructions(t *testing.T) {
	const start = "buffer @f: f32\nbuffer @n: i32\n%i: u32 = local 0\n%x: f32 = load @f[%i]\n"
	for _, c := range []struct{ name, head, body, want string }{
		{"rounding is named, so nothing fuses", "group 32", "%p: f32 = mul %x, %x\n%y: f32 = add %p, %x", `(?s)mul\.rn\.f32.*add\.rn\.f32`},
		{"division is exact", "group 32", "%y: f32 = div f32(3), %x", `div\.rn\.f32`},
		{"a root may meet a denormal", "group 32", "%p: f32 = mul %x, %x\n%y: f32 = rsqrt %p", `rsqrt\.approx\.f32`},
		{"so may the root of a difference", "group 32", "%p: f32 = add %x, f32(1)\n%y: f32 = rsqrt %p", `rsqrt\.approx\.f32`},
		{"a softened root cannot", "group 32", "%p: f32 = maybefma %x, %x, f32(0.01)\n%y: f32 = rsqrt %p", `rsqrt\.approx\.ftz\.f32`},
		{"an ordered atomic has a fence", "group 32", "%y: f32 = atomic.swap @f[%i], %x", `fence\.sc\.gpu;\s+atom\.acquire\.gpu\.global\.exch`},
		{"a whole warp has every lane", "group 8 4", "%y: f32 = subgroup.shuffle %x, %i", `shfl\.sync\.idx\.b32 .*, 31, 4294967295;`},
		{"the last warp may not", "group 35", "%y: f32 = subgroup.shuffle %x, %i", `(?s)selp\.u32 %r\d+, 7, 4294967295.*shfl\.sync\.idx\.b32 [^;]*, 31, %r`},
		{"a counter that must wrap is not unrolled, in either version", "group 32", "%y: f32 = loop %j = %i, %z = %x {\n%next: u32 = add %j, u32(4294967295)\n%more: bool = lt %next, u32(20)\n%w: f32 = mul %z, %z\nif %more {\nyield\n} else {\nbreak %w\n}\ncontinue %next, %w\n}", `(?s)nounroll.*nounroll`},
		{"shared memory has short addresses", "group 32", "shared @s: f32[64]\nstore @s[%i], %x\nbarrier\n%j: i32 = load @n[%i]\n%y: f32 = load @s[%j]", `ld\.shared\.f32 %r\d+, \[%r\d+\]`},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := compile(t, parse(t, c.head, start+c.body+"\nstore @f[%i], %y"), ptx.Options{})
			if !regexp.MustCompile(c.want).Match(m.Text) || strings.Contains(string(m.Text), ".loc ") {
				t.Errorf("want %s, and no lines, in\n%s", c.want, m.Text)
			}
		})
	}
}

func TestLinesAndDescription(t *testing.T) {
	b := ir.NewGroupKernel("scale", 16, 4, 1)
	by, m := b.Scalar("by", ir.F64), b.Output("data", ir.F64)
	b.Pos = &ir.Pos{File: "example.com/p/scale.go", Line: 7, Col: 2}
	b.Store(m, b.Local(0), b.Mul(b.Load(m, b.Local(0)), by))
	b.Return()
	module := compile(t, b.Kernel, ptx.Options{Lines: true})
	for _, want := range []string{`.file 1 "example.com/p/scale.go"`, ".loc 1 7 2", ".reqntid 16, 4, 1", ".entry scale(.param .align 8 .b8 $arguments[88])", "$arguments+64]", "$arguments+72]"} {
		if !strings.Contains(string(module.Text), want) {
			t.Errorf("no %s in\n%s", want, module.Text)
		}
	}
	var d struct {
		Entry      string
		Arguments  struct{ Passed int }
		Parameters []struct{ Offset, AddressOffset, LengthOffset int }
	}
	if err := json.Unmarshal(module.JSON, &d); err != nil {
		t.Fatal(err)
	}
	if got, want := fmt.Sprint(d), "{scale {88} [{64 0 0} {0 72 80}]}"; got != want || module.Entry != d.Entry {
		t.Errorf("the description of %s is %s, want %s", module.Entry, got, want)
	}
}

func TestLimitsAreNamed(t *testing.T) {
	for want, k := range map[string]*ir.Kernel{
		"1056 threads in a group":      parse(t, "group 33 32", ""),
		"65 threads along Z":           parse(t, "group 1 1 65", ""),
		"49156 bytes of shared memory": parse(t, "group 1", "buffer @n: u32\nshared @s: u32[12289]\n%i: u32 = group 0\n%x: u32 = atomic.add @s[%i], %i\nstore @n[%i], %x"),
	} {
		if _, err := ptx.Compile(k, ptx.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
}
