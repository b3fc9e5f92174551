package bitcode_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/bitcode"
	"github.com/gokiln/kiln/llvm/internal/llvmtest"
	"github.com/gokiln/kiln/llvm/text"
	"github.com/gokiln/kiln/llvm/verify"
)

func write(t *testing.T, m *llvm.Module) []byte {
	t.Helper()
	data, err := bitcode.Write(m)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func read(t *testing.T, data []byte) *llvm.Module {
	t.Helper()
	m, err := bitcode.Read("test.bc", data)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// notComparable gives the reason for each file of the corpus whose bitcode cannot be judged.
var notComparable = map[string]string{
	"datalayout-alloca-addrspace-mismatch-2.ll": "LLVM 14 silently moves the alloca to another address space; we refuse",
	"drop-debug-info-nonzero-alloca.ll":         "likewise",
	"recursive-struct-param.ll":                 "llvm-dis cannot read a struct that contains itself, even from llvm-as",
}

func forEachRelease(t *testing.T, test func(t *testing.T, release int, src string)) {
	run := func(t *testing.T, files []llvmtest.File) {
		for _, f := range files {
			for _, release := range f.Releases {
				if notComparable[filepath.Base(f.Name)] == "" {
					t.Run(fmt.Sprint(f.Name, "/", release), func(t *testing.T) { test(t, release, f.Text) })
				}
			}
		}
	}
	run(t, llvmtest.Samples())
	t.Run("corpus", func(t *testing.T) { run(t, llvmtest.Thinned(llvmtest.Corpus(t))) })
}

func TestJoinedFiles(t *testing.T) {
	f, g := llvmtest.Assemble(t, 22, "define void @f() { ret void }"), llvmtest.Assemble(t, 14, "define void @g() { ret void }")
	modules, err := bitcode.ReadAll("joined", slices.Concat(f, g, make([]byte, 12), f, make([]byte, 12)))
	if err != nil || len(modules) != 3 || modules[1].Function("g") == nil || modules[2].Function("f") == nil {
		t.Errorf("got %d modules, and %v", len(modules), err)
	}
}

func TestLLVMReadsWhatWeWrite(t *testing.T) {
	forEachRelease(t, func(t *testing.T, release int, src string) {
		if release != 14 {
			return
		}
		assemble := func() []byte {
			m := llvmtest.Parse(t, src)
			m.Source.Name = "<stdin>" // as LLVM knows it
			return write(t, m)
		}
		ours, requireSame := assemble(), llvmtest.RequireSame
		if strings.Contains(src, "@llvm.nvvm.") {
			requireSame = requireSameUpgrade
		}
		requireSame(t, 14, ours, llvmtest.Assemble(t, 14, src))
		if !bytes.Equal(ours, assemble()) {
			t.Error("the same module gave other bytes")
		}
		requireSame(t, 14, write(t, read(t, ours)), ours)
	})
}

// requireSameUpgrade compares modules whose old intrinsics LLVM replaces with instructions. It
// takes them in no fixed order, which shows in local names and in the order of declarations.
func requireSameUpgrade(t testing.TB, release int, got, want []byte) {
	t.Helper()
	paragraphs := func(data []byte) []string {
		stripped := llvmtest.Must(t, "opt", release, data, "-passes=strip")
		return slices.Sorted(strings.SplitSeq(llvmtest.Disassemble(t, release, stripped), "\n\n"))
	}
	if got, want := paragraphs(got), paragraphs(want); !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

// requireSameReading passes our text and llvm-dis's through the same assembler.
func requireSameReading(t *testing.T, release int, data []byte) {
	t.Helper()
	theirs := llvmtest.Disassemble(t, release, data)
	llvmtest.RequireSame(t, release, llvmtest.Assemble(t, release, text.String(read(t, data))), llvmtest.Assemble(t, release, theirs))
}

func TestWeReadWhatLLVMWrites(t *testing.T) {
	forEachRelease(t, func(t *testing.T, release int, src string) {
		requireSameReading(t, release, llvmtest.Assemble(t, release, src))
	})
}

func TestWeReadWhatClangWrites(t *testing.T) {
	const program = `
struct Shape { virtual ~Shape(); virtual int area() const = 0; unsigned kind : 3; };
template <class T> T sum(const T *p, int n) { T s{}; for (int i = 0; i < n; i++) s += p[i]; return s; }
float total(const float *p, Shape &s) { try { return sum(p, s.area()); } catch (int code) { return code; } }`
	data := llvmtest.Must(t, "clang++", 22, []byte(program), "-x", "c++", "-O2", "-g", "-ffast-math", "-c", "-emit-llvm", "-o", "-", "-")
	requireSameReading(t, 22, data)
	if problems := verify.Module(read(t, data), verify.Options{}); len(problems) > 0 {
		t.Error(problems)
	}
}

func TestAppleModules(t *testing.T) {
	paths, _ := filepath.Glob(judge.Corpus(t, "metal") + "/*/*")
	var modules []llvmtest.File
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		const wrapper = "\xde\xc0\x17\x0b"
		for _, rest := range bytes.Split(data, []byte(wrapper))[1:] {
			modules = append(modules, llvmtest.File{Name: filepath.Base(path), Text: wrapper + string(rest[:16+binary.LittleEndian.Uint32(rest[8:])])})
		}
	}
	if len(modules) < 40 {
		t.Fatalf("found only %d modules", len(modules))
	}
	for _, f := range modules {
		if problems := verify.Module(read(t, []byte(f.Text)), verify.Options{}); len(problems) > 0 {
			t.Errorf("%s: %v", f.Name, problems)
		}
	}
	for _, f := range llvmtest.Thinned(modules) {
		t.Run(f.Name, func(t *testing.T) {
			requireSameReading(t, 14, []byte(f.Text))
			llvmtest.RequireSame(t, 14, bitcode.Wrap(write(t, read(t, []byte(f.Text)))), []byte(f.Text))
		})
	}
}

const hinted = "declare void @f()\ndefine void @g() {\n  call void @f(), !other !0, !callsite !0, !memprof !{!{!0, !\"cold\"}}\n  ret void\n}\n!0 = !{i64 1}"

func TestMemProfKinds(t *testing.T) {
	dump := string(llvmtest.Must(t, "llvm-bcanalyzer", 14, write(t, llvmtest.Parse(t, hinted)), "-dump"))
	for _, want := range []string{"<KIND op0=34 op1=109 op2=101 op3=109 op4=112", "<KIND op0=35 op1=99 op2=97 op3=108 op4=108 op5=115"} {
		if !strings.Contains(dump, want) {
			t.Errorf("the bitcode lacks %s", want)
		}
	}
	// LLVM 14 gives the kinds other numbers.
	call := read(t, llvmtest.Assemble(t, 14, hinted)).Function("g").Blocks[0].Instrs[0]
	if blocks := call.Metadata.Get("memprof"); blocks == nil || blocks.Ops[0].(*llvm.Node).Ops[0] != call.Metadata.Get("callsite") {
		t.Errorf("got the attachments %v", call.Metadata)
	}
}

func TestDebugRecordsBecomeCalls(t *testing.T) {
	calls := llvmtest.Samples()[0].Text
	records := strings.NewReplacer("call void @llvm.dbg.label(metadata !17), !dbg !15", "#dbg_label(!17, !15)", "declare void @llvm.dbg.label(metadata)", "").Replace(calls)
	if records == calls {
		t.Fatal("the sample has changed")
	}
	llvmtest.RequireSame(t, 14, write(t, llvmtest.Parse(t, records)), llvmtest.Assemble(t, 14, calls))
}

func TestWhatLLVM14CannotHoldIsRefused(t *testing.T) {
	body := func(s string) string { return "define void @f(i32 %a, float* %p) {\n" + s + "\nret void }" }
	for src, want := range map[string]string{
		"\n@g = global ptr null":                            "opaque pointers",
		"\ndeclare void @f() memory(none)":                  "attribute memory",
		"\ndeclare void @f() uwtable(sync)":                 "uwtable(sync)",
		"\ndeclare void @f(target(\"a\"))":                  "target(\"a\")",
		"\n@g = global i8 0, code_model \"large\"":          "code model",
		"!n = !{!0}\n!0 = !DIBasicType(dataSize: 3)":        "field dataSize",
		"!n = !{!0}\n!0 = !DISubrangeType()":                "DISubrangeType",
		body("or disjoint i32 %a, 1"):                       "flags on or",
		body("trunc nuw i32 %a to i8"):                      "flags on trunc",
		body("getelementptr nuw float, float* %p, i32 1"):   "flags on getelementptr",
		body("atomicrmw fmax float* %p, float 1.0 seq_cst"): "atomicrmw fmax",
		body("alloca i8, addrspace(5)"):                     "address space",
	} {
		if _, err := bitcode.Write(llvmtest.Parse(t, src)); err == nil || !strings.HasPrefix(err.Error(), "test.ll:2:1: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q on line 2", src, err, want)
		}
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	data := write(t, llvmtest.Parse(t, hinted))
	for n := range len(data) {
		if _, err := bitcode.Read("cut.bc", data[:n]); err == nil || !strings.HasPrefix(err.Error(), "cut.bc: ") {
			t.Fatalf("the first %d of %d bytes gave %v", n, len(data), err)
		}
	}
}

func TestSharingCannotBlowUp(t *testing.T) {
	typ, constant := llvm.I8, llvm.Value(llvm.ConstInt(llvm.I8, 1))
	for range 60 {
		typ, constant = llvm.Struct(typ, typ), &llvm.Expr{Op: llvm.OpAdd, Typ: llvm.I8, Args: []llvm.Value{constant, constant}}
	}
	for _, init := range []llvm.Value{llvm.Zero(typ), constant} {
		m := &llvm.Module{}
		m.NewVariable("g", init.Type(), 0, init)
		if _, err := bitcode.Read("small.bc", write(t, m)); err == nil || !strings.Contains(err.Error(), "expands") {
			t.Errorf("got %v", err)
		}
	}
}
