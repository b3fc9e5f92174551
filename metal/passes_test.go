package metal

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/backend/metal/pass"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/text"
	"github.com/gokiln/kiln/metallib"
	"golang.org/x/tools/txtar"
)

// directives returns the rest of each line of a case that starts with "; KEY: ".
func directives(source []byte, key string) (values []string) {
	for line := range strings.Lines(string(source)) {
		if value, ok := strings.CutPrefix(line, "; "+key+": "); ok {
			values = append(values, strings.TrimSpace(value))
		}
	}
	return values
}

func eachCase(t *testing.T, archive string, test func(t *testing.T, name string, source []byte, opts Options)) {
	for _, file := range txtar.Parse(testdata(archive)).Files {
		opts := Options{Kernels: directives(file.Data, "kernel"), ArgumentBuffers: len(directives(file.Data, "argument buffers")) > 0}
		for _, release := range directives(file.Data, "macos") {
			opts.MacOS = must(ParseMacOS(release))
		}
		t.Run(file.Name, func(t *testing.T) { test(t, file.Name, file.Data, opts) })
	}
}

func expect(t *testing.T, source []byte, got string) {
	t.Helper()
	if len(directives(source, "want")) == 0 {
		t.Fatal("the case expects nothing")
	}
	for _, want := range directives(source, "want") {
		if !strings.Contains(got, want) {
			t.Errorf("missing: %s", want)
		}
	}
	for _, unwanted := range directives(source, "not") {
		if strings.Contains(got, unwanted) {
			t.Errorf("unwanted: %s", unwanted)
		}
	}
	if t.Failed() {
		t.Log(got)
	}
}

// A case is named after the one pass that it runs, or "all". The output of all is also given to LLVM 14.
func TestPasses(t *testing.T) {
	eachCase(t, "passes.txtar", func(t *testing.T, name string, source []byte, opts Options) {
		m := parse(t, source)
		only, _, _ := strings.Cut(name, "/")
		for _, p := range Passes() {
			if only == "all" || only == p.Name() {
				if err := p.Run(m, opts); err != nil {
					t.Fatal(err)
				}
				m = parse(t, []byte(text.String(m))) // nothing but the text passes between them
			}
		}
		expect(t, source, text.String(m))
		if only == "all" {
			path := t.TempDir() + "/module.air"
			stored := must(must(metallib.Parse(build(t, source, opts).Bytes)).Modules()[0].Bytes())
			must(0, os.WriteFile(path, stored, 0o666))
			command(t, "opt-14", "-mtriple=x86_64--", "-verify", "-disable-output", path)
		}
	})
}

func TestRefusals(t *testing.T) {
	eachCase(t, "refusals.txtar", func(t *testing.T, _ string, source []byte, opts Options) {
		got := fmt.Sprint(must(NewBuilder(opts)).AddModule(parse(t, source)))
		expect(t, source, got)
		if strings.Contains(got, "internal error") {
			t.Error(got)
		}
	})
}

func TestRules(t *testing.T) {
	good := must(metallib.Parse(build(t, testdata("builtins.ll"), Options{}).Bytes))
	var listing strings.Builder
	must(0, Disassemble(&listing, "", good))
	for _, c := range [][3]string{
		{"air64-apple", "air64_v28-apple", "disagrees with !air.version"},
		{"air64-apple", "arm64-apple", "not one of AIR's"},
		{"!air.version", "!other", "!air.version is missing"},
		{"define void @kernel", "define cc103 void @kernel", "calling convention 103"},
		{`!{i32 1, !"air.buffer"`, `!{i32 2, !"air.buffer"`, "at position 2"},
		{`"air.location_index", i32 1`, `"air.location_index", i32 0`, "shares slot 0"},
		{`"air.location_index", i32 1`, `"air.location_index", i32 31`, "only 31"},
		{`"air.address_space", i32 1`, `"air.address_space", i32 2`, "described as in 2"},
		{`!"ushort3"`, `!"uint3"`, "described as uint3"},
		{`!"air.threads_per_grid"`, `!"air.threads_per_simdgroup"`, "cannot have the type <2 x i32>"},
		{`!"air.threads_per_grid"`, `!"air.buffer"`, "described as a buffer"},
		{"\ndefine ", "\ndeclare void @air.wg.barrier(i32, i32)\ndefine ", "not convergent"},
		{"\ndefine ", "\ndefine double @f(double %x) {\n%y = fadd double %x, %x\nret double %y\n}\ndefine ", "no arithmetic on double"},
		{"\ndefine ", "\n@g = global i8 0\ndefine i8* @f() {\nret i8* @g\n}\ndefine ", "address space 0"},
	} {
		broken := parse(t, []byte(strings.Replace(listing.String(), c[0], c[1], 1)))
		if err := CheckModule(broken); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %q: got %v, want %q", c[1], err, c[2])
		}
	}
	for want, change := range map[string]func(*metallib.Function){
		"does not define":     func(f *metallib.Function) { f.Name = "other" },
		"disagrees":           func(f *metallib.Function) { f.Type = metallib.Vertex },
		"but its module says": func(f *metallib.Function) { f.AIR.Minor++ },
	} {
		f := *good.Functions[0]
		change(&f)
		if err := CheckLibrary("", must(metallib.New(good.Deployment, &f)), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLimits(t *testing.T) {
	foreign := func(buffers int) error {
		params := strings.Join(slices.Repeat([]string{"ptr"}, buffers), ", ")
		return must(NewBuilder(Options{})).AddModule(parse(t, []byte("define cc103 void @k(ptr addrspace(3), {}, "+params+") { ret void }")))
	}
	own := func(buffers, shared, threads int) error {
		k := ir.NewGroupKernel("k", threads, 1, 1)
		tile, i := k.Shared("tile", ir.U8, shared), k.Local(0)
		k.Store(tile, i, k.Convert(ir.U8, i))
		k.Barrier()
		for n := range buffers {
			k.Store(k.Output(fmt.Sprint("b", n), ir.U8), i, k.Load(tile, k.Group(0)))
		}
		return must(NewBuilder(Options{})).AddKernel(must(k.Finish()))
	}
	if err := errors.Join(foreign(31), own(29, 32768, 1024)); err != nil {
		t.Error(err)
	}
	for _, c := range []struct {
		err  error
		want string
	}{
		{foreign(32), "needs 32 buffers, and Metal's limit is 31"},
		{own(30, 64, 64), "needs 32 buffers, counting"},
		{own(1, 32769, 64), "needs 32769 bytes of shared memory, and Metal's limit is 32768"},
	} {
		if c.err == nil || !strings.Contains(c.err.Error(), c.want) {
			t.Errorf("got %v, want %q", c.err, c.want)
		}
	}
}

func TestParseMacOS(t *testing.T) {
	for text, want := range map[string]string{"12": "12.0", "12.1": "12.1", "15.6.1": "15.6.1", "26": "26.0"} {
		if got, err := ParseMacOS(text); err != nil || got.String() != want {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "0", "11", "16", "28", "10.15", "14.", "14.1.1.1", "14.256", "-14", "sonoma"} {
		if _, err := ParseMacOS(text); err == nil || !strings.Contains(err.Error(), "12 to 15, 26 and 27") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestFailingModuleIsKept(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	m := parse(t, testdata("vadd.ll"))
	input := text.String(m)
	err := runPasses(m, must(Options{}.config()), pass.All[:3], func() error {
		llvm.NewBuilder(m).Op(llvm.OpAdd, llvm.Zero(llvm.I8), llvm.Zero(llvm.I32))
		return nil
	})
	_, path, found := strings.Cut(fmt.Sprint(err), "the failing module is in ")
	if !found || !strings.Contains(err.Error(), `"library" pass`) {
		t.Fatalf("got %v", err)
	}
	if kept := string(must(os.ReadFile(path))); kept != input {
		t.Errorf("the file holds:\n%s", kept)
	}
}
