package inspect

import (
	"bufio"
	"bytes"
	"debug/macho"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/gokiln/kiln/internal/test/objtest"
	"github.com/gokiln/kiln/llvm/bitcode"
	lltext "github.com/gokiln/kiln/llvm/text"
	"github.com/gokiln/kiln/metallib"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func fileOf(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

// reports returns both forms, and requires that they are safe for a terminal and that the JSON is valid.
func reports(t *testing.T, data []byte) (tree, asJSON string, err error) {
	var outputs [2]strings.Builder
	for i, write := range []func(*Report, *bufio.Writer){(*Report).WriteTree, (*Report).WriteJSON} {
		var r *Report
		r, err = New(fileOf(data), Options{})
		if err != nil {
			return "", "", err
		}
		w := bufio.NewWriter(&outputs[i])
		write(r, w)
		w.Flush()
		err = r.Damage()
		wantPlainText(t, outputs[i].String())
	}
	if !json.Valid([]byte(outputs[1].String())) {
		t.Fatalf("not JSON:\n%s", &outputs[1])
	}
	return outputs[0].String(), outputs[1].String(), err
}

func wantPlainText(t *testing.T, s string) {
	t.Helper()
	if !utf8.ValidString(s) || strings.ContainsFunc(strings.ReplaceAll(s, "\n", ""), unprintable) {
		t.Fatalf("not plain text: %q", s)
	}
}

var (
	first  = objtest.Kernel{Name: "first", Code: "one"}
	second = objtest.Kernel{Name: "second", Prologue: "before", Code: "two"}
)

func testArchive() (archive, library, module []byte) {
	f := &metallib.Function{Name: "first", Type: metallib.Kernel, Module: metallib.NewModule([]byte("BC\xc0\xde"))}
	library = must(must(metallib.New(metallib.Version{Major: 14}, f)).Bytes())
	gpu := objtest.MachO(objtest.AppleGPU, objtest.Section{Name: "__metallib", Data: library},
		objtest.Stage("__compute", first, second), objtest.Stage("__vertex", objtest.Kernel{Name: "corner", Code: "three"}))
	return objtest.Universal(objtest.FatMetal,
		objtest.Slice{CPU: objtest.AppleGPU, Subtype: 530, Data: gpu},
		objtest.Slice{CPU: objtest.AIR, Data: library},
		objtest.Slice{CPU: objtest.AMDGPU, Data: []byte("odd")},
		objtest.Slice{CPU: objtest.AMDGPU, Data: gpu[:50]}), library, must(f.Module.Bytes())
}

func TestFind(t *testing.T) {
	archive, library, module := testArchive()
	object, _ := second.Object()
	for q, want := range map[Query]string{
		{Arch: "air64"}:                                   string(library),
		{Arch: "2"}:                                       "odd",
		{Section: "__metallib"}:                           string(library),
		{Arch: "air64", Function: "first"}:                string(module),
		{Section: "__metallib", Function: "first"}:        string(module),
		{Section: "__TEXT,__compute", Function: "second"}: string(object),
		{Section: "__TEXT,__text", Function: "second"}:    "beforetwo",
		{Symbol: "_agc.main", Function: "second"}:         "two",
		{Symbol: "_agc.main", Section: "__vertex"}:        "three",
		{Symbol: "_agc.main.constant_program"}:            "before",
		{Symbol: "__first_agc.main", Arch: "g13s"}:        "one",
	} {
		part, err := Find(fileOf(archive), q)
		if err != nil {
			t.Errorf("%v: %v", q, err)
		} else if got := must(io.ReadAll(part)); string(got) != want {
			t.Errorf("%v gives %q, want %q", q, got, want)
		}
	}
	for q, want := range map[Query]string{
		{Symbol: "_agc.main"}:                "__compute > function second > __TEXT,__text, address 0x4006\n",
		{Function: "first"}:                  `function "first" has 2 matches`,
		{Arch: "amdgpu"}:                     "\n  slice 2 (amdgpu)\n  slice 3 (amdgpu)",
		{Arch: "3"}:                          "the list of load commands runs past the end",
		{Arch: "4"}:                          `no slice "4"; the file has 0 (applegpu g13s), 1 (air64), 2`,
		{Arch: "air64", Symbol: "_agc.main"}: `no symbol "_agc.main" in arch "air64"`,
		{Section: "__data"}:                  `no section "__data", but part of the file could not be read: offset`,
	} {
		if _, err := Find(fileOf(archive), q); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gives %v, want %q", q, err, want)
		}
	}
}

func TestDamagedSliceIsListedWithTheRest(t *testing.T) {
	archive, _, _ := testArchive()
	tree, _, err := reports(t, archive)
	for _, want := range []string{"second: applegpu", "kernel first: AIR 2.6, Metal 3.1", "arguments unknown (", "slice 2: amdgpu (type 0x1000014, subtype 0x0), unknown format", "load commands runs past"} {
		if !strings.Contains(tree, want) {
			t.Errorf("%q is not in\n%s", want, tree)
		}
	}
	if err == nil {
		t.Error("the damage is not an error")
	}
}

func TestNamesStayText(t *testing.T) {
	const name = "\x1b[2J\n\x7f\u009b\u202e\U000e0001<é>"
	symbols := []objtest.Symbol{{Name: name}, {Name: name, Position: 1}, {Name: "\xff"}}
	data := objtest.MachO(macho.CpuArm64, objtest.Section{Name: "\x1b]0;x\a", Data: []byte("ab"), Symbols: symbols})
	tree, asJSON, _ := reports(t, data)
	if want := `"\x1b[2J\n\x7f\u009b\u202e\U000e0001<é>"`; !strings.Contains(tree, want) {
		t.Errorf("%s is not in\n%s", want, tree)
	}
	var parsed struct {
		Objects []struct{ Symbols []struct{ Name string } }
	}
	if err := json.Unmarshal([]byte(asJSON), &parsed); err != nil || parsed.Objects[0].Symbols[0].Name != name {
		t.Errorf("the JSON gives %q, %v", parsed, err)
	}
	_, err := Find(fileOf(data), Query{Symbol: name})
	wantPlainText(t, err.Error())
}

func TestArguments(t *testing.T) {
	m := must(lltext.Parse("k.ll", `
define void @k(float addrspace(2)* %0, i8 addrspace(1)* %1, i32 %2) { ret void }
!air.kernel = !{!0}
!0 = !{void (float addrspace(2)*, i8 addrspace(1)*, i32)* @k, !{}, !{!1, !2, !3, !{}, null}}
!1 = !{i32 0, !"air.buffer", !"air.location_index", i32 7, i32 1, !"air.read", !"air.arg_type_size", i32 4,
	!"air.arg_type_align_size", i32 2, !"air.arg_type_name", !"float", !"air.arg_name", !"scale"}
!2 = !{i32 1, !"air.function_constant", !{}, !"air.texture", !"air.location_index", i32 0, i32 1, !"air.sample"}
!3 = !{i32 2, !"air.thread_position_in_grid", !"air.arg_type_name", !"uint", !"air.arg_name", !"i\1B"}
`))
	f := &metallib.Function{Name: "k", Type: metallib.Kernel, Module: metallib.NewModule(must(bitcode.Write(m)))}
	tree, _, err := reports(t, must(must(metallib.New(metallib.Version{Major: 12}, f)).Bytes()))
	want := `arguments: 0 scale: buffer 7, float, constant, read, size 4, alignment 2 1: texture 0, sample 2 "i\x1b": thread_position_in_grid, uint`
	if err != nil || !strings.Contains(strings.Join(strings.Fields(tree), " "), want) {
		t.Errorf("got %v\n%s", err, tree)
	}
}

func corpusFiles() (paths []string) {
	for _, folder := range []string{"metal/*", "spirv/fixtures"} {
		paths = append(paths, must(filepath.Glob(filepath.Join(judge.CorpusRoot(), folder, "*")))...)
	}
	return paths
}

func TestCorpusIsSound(t *testing.T) {
	judge.Corpus(t)
	for _, path := range corpusFiles() {
		if tree, _, err := reports(t, must(os.ReadFile(path))); err != nil || strings.Contains(tree, "arguments unknown") {
			t.Errorf("%s: %v\n%s", path, err, tree)
		}
	}
}

func FuzzReport(f *testing.F) {
	archive, _, _ := testArchive()
	f.Add(archive)
	f.Add(testContainers())
	for _, path := range corpusFiles() {
		if data := must(os.ReadFile(path)); len(data) < 10<<10 {
			f.Add(data)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, _, err := reports(t, data); err != nil && !strings.HasPrefix(err.Error(), "offset ") {
			t.Fatalf("an error without an offset: %v", err)
		}
		for _, q := range []Query{{Symbol: "_agc.main"}, {Function: "tile", Arch: "sm_75"}, {Member: "1.0"}, {Code: true}, {}} {
			if _, err := Find(fileOf(data), q); err != nil {
				wantPlainText(t, err.Error())
			}
		}
	})
}
