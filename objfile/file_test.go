package objfile

import (
	"bytes"
	"debug/macho"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/gokiln/kiln/internal/test/objtest"
	"github.com/gokiln/kiln/metallib"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func parse(data []byte) (*File, error) { return NewFile(bytes.NewReader(data), int64(len(data))) }

func codeOf(o *Object, name string) string {
	return string(must(io.ReadAll(must(o.Code(must(o.Symbol(name)))))))
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want %q", err, want)
	}
}

var testKernels = []objtest.Kernel{
	{Name: "add", Code: "add code"},
	{Name: "odd_end", Prologue: "set up", Code: "second"},
	{Name: "add_begin", Prologue: "p", Code: "the third"},
}

func testLibrary() []byte {
	f := &metallib.Function{Name: "add", Type: metallib.Kernel, Module: metallib.NewModule([]byte("BC\xc0\xde"))}
	return must(must(metallib.New(metallib.Version{Major: 14}, f)).Bytes())
}

func testArchive(magic uint32) []byte {
	gpu := objtest.MachO(objtest.AppleGPU,
		objtest.Section{Name: "__metallib", Data: append(testLibrary(), 0, 0, 0)},
		objtest.Stage("__compute", testKernels...),
		objtest.Stage("__vertex", objtest.Kernel{Name: "corner", Code: "v"}))
	return objtest.Universal(magic, objtest.Slice{CPU: objtest.AIR, Subtype: 10, Data: testLibrary()},
		objtest.Slice{CPU: objtest.AppleGPU, Subtype: 402, Data: gpu})
}

func TestKernels(t *testing.T) {
	cpu := CPU{Name: "applegpu", Model: "g14g", Type: objtest.AppleGPU, Subtype: 402}
	want := []Kernel{
		{"add", "compute", cpu, []byte("add code"), nil},
		{"odd_end", "compute", cpu, []byte("second"), []byte("set up")},
		{"add_begin", "compute", cpu, []byte("the third"), []byte("p")},
		{"corner", "vertex", cpu, []byte("v"), nil},
	}
	for _, magic := range []uint32{objtest.Fat, objtest.Fat64, objtest.FatMetal} {
		f := must(parse(testArchive(magic)))
		if got, err := f.Kernels(); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("magic %#x: got %v, %v", magic, got, err)
		}
		if o := f.Objects[0]; o.Format != MetalLibrary || o.CPU.Name != "air64" || o.Library.Function("add") == nil {
			t.Errorf("the first slice is %+v", o)
		}
		for _, k := range testKernels {
			if got := codeOf(f.Objects[1], "__"+k.Name+"_agc.main"); got != k.Code {
				t.Errorf("the outer symbol of %s gives %q", k.Name, got)
			}
		}
	}
	if _, err := must(parse(testLibrary())).Kernels(); !errors.Is(err, ErrNotFound) {
		t.Errorf("a library without native code gives %v", err)
	}
}

func TestKernelsWithoutOuterSymbols(t *testing.T) {
	stage := objtest.Stage("__compute", testKernels...)
	stage.Symbols = nil
	got := must(must(parse(objtest.MachO(objtest.AppleGPU, stage))).Kernels())
	if !slices.EqualFunc(got, testKernels, func(a Kernel, b objtest.Kernel) bool { return string(a.Code) == b.Code }) {
		t.Errorf("got %v", got)
	}
}

func TestDamagedKernelHidesNoOther(t *testing.T) {
	stage := objtest.Stage("__compute", testKernels...)
	stage.Data[0] = 0
	got, err := must(parse(objtest.MachO(objtest.AppleGPU, stage))).Kernels()
	if len(got) != 2 || !isFormatError(err) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestSectionWithoutContentsHoldsNoKernel(t *testing.T) {
	data := objtest.MachO(objtest.AppleGPU, objtest.Stage("__compute", testKernels...))
	data[168] = 1 // the section's type: zero-filled
	if all := slices.Collect(must(parse(data)).All()); len(all) != 1 {
		t.Errorf("got %d objects", len(all))
	}
}

func TestApplesArchive(t *testing.T) {
	f := must(Open(judge.Corpus(t, "metal", "universal", "archive-g13s-macos13.bin")))
	defer f.Close()
	want := []Kernel{{"_Z18julia_identity_613v", "compute", CPU{Name: "applegpu", Model: "g13s", Type: 0x1000013, Subtype: 530}, []byte{0x88, 0}, nil}}
	if got := must(f.Kernels()); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
	contents := must(f.Objects[0].Section("__TEXT,__compute")).Open()
	inner := must(NewFile(contents, contents.Size())).Objects[0]
	if s := must(inner.Symbol("_agc.main")); s.Value != 64 || len(inner.Sections) != 6 {
		t.Errorf("_agc.main is %d, among %d sections", s.Value, len(inner.Sections))
	}
	_, err := inner.Section("__compute")
	wantError(t, err, `section "__compute": found more than once`)
	air := f.Objects[1]
	if err := air.Library.Verify(); err != nil || !bytes.Equal(must(air.Library.Bytes()), must(io.ReadAll(air.Open()))) {
		t.Errorf("the library is not rewritten as it was, or is unsound: %v", err)
	}
}

func TestCode(t *testing.T) {
	o := must(parse(objtest.MachO(macho.CpuArm64,
		objtest.Section{Name: "__text", Data: []byte("aabbbc"), Symbols: []objtest.Symbol{
			{Name: "c", Position: 5}, {Name: "_a.x"}, {Name: "end", Position: 6}, {Name: "b", Position: 2}, {Name: "alias", Position: 2}, {Name: "far", Position: 99}}},
		objtest.Section{Name: "__sixteen_letter", Data: []byte("dd"), Symbols: []objtest.Symbol{{Name: "d"}, {Name: "twice"}, {Name: "twice", Position: 2}}}))).Objects[0]
	for name, want := range map[string]string{"_a.x": "aa", "b": "bbb", "alias": "bbb", "c": "c", "end": "", "d": "dd"} {
		if got := codeOf(o, name); got != want {
			t.Errorf("%s has %q, want %q", name, got, want)
		}
	}
	if got := must(must(o.Section("__sixteen_letter")).Data()); string(got) != "dd" {
		t.Errorf("the section has %q", got)
	}
	_, err := o.Code(must(o.Symbol("far")))
	wantError(t, err, "lies outside")
	_, err = o.Symbol("twice")
	wantError(t, err, `symbol "twice": found more than once`)
	_, err = o.Symbol("a.x")
	wantError(t, err, `symbol "a.x": not found`)
	_, err = o.Section("__DATA,__text")
	wantError(t, err, `section "__DATA,__text": not found`)
}

func TestBadSlicesHideNoOther(t *testing.T) {
	good := objtest.MachO(macho.CpuAmd64)
	data := objtest.Universal(objtest.Fat,
		objtest.Slice{CPU: 7, Data: good[:40]}, objtest.Slice{CPU: 999, Data: []byte("anything")},
		objtest.Slice{CPU: objtest.AMDGPU, Data: good}, objtest.Slice{CPU: 12, Data: good})
	var got []string
	for _, o := range must(parse(data[:len(data)-1])).Objects {
		got = append(got, fmt.Sprint(o.CPU, " ", o.Format, " ", isFormatError(o.Err)))
	}
	if want := []string{"i386 Mach-O true", "unknown unknown true", "amdgpu Mach-O false", "arm unknown true"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestJavaClassIsNotUniversal(t *testing.T) {
	for _, version := range []string{"\x00\x03\x00\x2d", "\x00\x00\x00\x34", "\xff\xff\x00\x41"} {
		class := "\xca\xfe\xba\xbe" + version + "\x00\x1d\x0a\x00\x06\x00\x0f" + strings.Repeat("\x00", 2000)
		if _, err := parse([]byte(class)); !errors.Is(err, ErrUnknownFormat) {
			t.Errorf("version %q gives %v", version, err)
		}
	}
	many := slices.Repeat([]objtest.Slice{{CPU: objtest.AIR, Data: testLibrary()}}, 52)
	if f := must(parse(objtest.Universal(objtest.Fat, many...))); len(f.Objects) != 52 {
		t.Errorf("got %d slices", len(f.Objects))
	}
}

func TestDataThatOnlyLooksLikeAnObject(t *testing.T) {
	f := must(parse(objtest.MachO(macho.CpuArm64, objtest.Section{Name: "__cstring", Data: []byte("\x7fELF is a magic number")})))
	if inner := f.Objects[0].Sections[0].Objects; inner != nil {
		t.Errorf("got %+v", inner[0])
	}
}

func TestNestingLimit(t *testing.T) {
	data := objtest.MachO(macho.CpuArm64)
	for depth := 1; depth < MaxDepth+3; depth++ {
		data = objtest.MachO(macho.CpuArm64, objtest.Section{Name: "__data", Data: data})
		all := slices.Collect(must(parse(data)).All())
		if err := all[len(all)-1].Err; len(all) != min(depth, MaxDepth+1)+1 || errors.Is(err, errTooDeep) != (depth > MaxDepth) {
			t.Errorf("at depth %d there are %d objects, and the last has error %v", depth, len(all), err)
		}
	}
}

func TestSharedContentsDoNotMultiply(t *testing.T) {
	data := objtest.MachO(macho.CpuArm64)
	for range MaxDepth {
		sections := make([]objtest.Section, 20)
		sections[0].Data = data
		data = objtest.MachO(macho.CpuArm64, sections...)
		for i := range sections {
			copy(data[104+80*i:], data[104:][:80])
		}
	}
	all := slices.Collect(must(parse(data)).All())
	if len(all) > len(data)/4 || !errors.Is(all[len(all)-1].Err, errOverlap) {
		t.Errorf("%d bytes give %d objects, and the last has error %v", len(data), len(all), all[len(all)-1].Err)
	}
}

func TestSharedNamesDoNotMultiply(t *testing.T) {
	symbols := make([]objtest.Symbol, 1000)
	symbols[0].Name = strings.Repeat("x", 20000)
	data := objtest.MachO(macho.CpuArm64, objtest.Section{Symbols: symbols})
	for i := range symbols {
		binary.LittleEndian.PutUint32(data[208+16*i:], 1)
	}
	_, err := must(parse(data)).Objects[0].Symbol("x")
	wantError(t, err, "the names add up to more than the limit")
}

func TestOpenNamesTheFile(t *testing.T) {
	_, err := Open("file_test.go")
	wantError(t, err, "file_test.go: offset 0: not an object file")
	if _, err := Open("absent"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}
