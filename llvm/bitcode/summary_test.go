package bitcode_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gokiln/kiln/llvm/bitcode"
	"github.com/gokiln/kiln/llvm/internal/llvmtest"
)

// requireSameSummary compares the entries themselves, as llvm-as does not carry all of them over.
func requireSameSummary(t *testing.T, data []byte, want ...string) {
	t.Helper()
	m, err := bitcode.Read("-", data)
	if err != nil {
		t.Fatal(err)
	}
	ours := strings.Join(m.Summary, "\n")
	_, theirs, _ := strings.Cut(llvmtest.Disassemble(t, 22, data), "\n^0")
	theirs = regexp.MustCompile(`(?m) ; guid.*|, importType: definition`).ReplaceAllString("^0"+theirs, "")
	if ours != strings.Replace(theirs, `"<stdin>"`, `"-"`, 1) {
		t.Errorf("got\n%s\nwant\n%s", ours, theirs)
	}
	for _, field := range want {
		if !strings.Contains(ours, field) {
			t.Errorf("the summary lacks %s", field)
		}
	}
}

const memProfModule = `target datalayout = "e-m:e-i64:64-n8:16:32:64"
target triple = "x86_64-unknown-linux-gnu"
declare ptr @_Znam(i64)
define internal ptr @grab() {
  %p = call ptr @_Znam(i64 8), !callsite !{i64 -1}, !memprof !{!0, !1, !2}
  ret ptr %p
}
define void @main() {
  call ptr @grab(), !callsite !{i64 2, i64 4}
  tail call ptr @grab(), !callsite !{i64 3, i64 4}
  ret void
}
!0 = !{!{i64 -1, i64 2, i64 4}, !"cold"}
!1 = !{!{i64 -1, i64 3, i64 4}, !"notcold"}
!2 = !{!{i64 -1, i64 5, i64 3, i64 4}, !"cold"}`

func TestSummariesWithMemProf(t *testing.T) {
	data := llvmtest.Must(t, "opt", 22, []byte(memProfModule), "-thinlto-bc")
	requireSameSummary(t, data, "stackIds: (5, 3, 4)", "callsites", "tail: 1")
	if _, err := bitcode.Write(read(t, data)); err == nil {
		t.Error("wrote what LLVM 14 cannot hold")
	}

	path := filepath.Join(t.TempDir(), "a")
	if err := os.WriteFile(path+".o", data, 0o666); err != nil {
		t.Fatal(err)
	}
	llvmtest.Must(t, "llvm-lto", 22, nil, "-thinlto", "-combined-index-memprof-context", "-o", path, path+".o")
	index, err := os.ReadFile(path + ".thinlto.bc")
	if err != nil {
		t.Fatal(err)
	}
	requireSameSummary(t, index, "stackIds: (5, 3, 4)", "callsites")
}

// llvm-dis cannot judge this one: it crashes on what opt writes.
func TestSummaryThatRefersToAnIFunc(t *testing.T) {
	const src = `@i = ifunc void (), void ()* ()* @pick
@p = global void ()* @i
define void ()* @pick() { ret void ()* null }`
	theirs := llvmtest.Must(t, "opt", 14, []byte(src), "-module-summary")
	for _, data := range [][]byte{theirs, write(t, read(t, theirs))} {
		entries := strings.Join(read(t, data).Summary, "\n")
		slot := regexp.MustCompile(`(\^\d) = gv: \(name: "i"`).FindStringSubmatch(entries)
		if slot == nil || !strings.Contains(entries, "refs: ("+slot[1]+")") {
			t.Errorf("@p does not refer to @i in\n%s", entries)
		}
	}
}

// TestDamagedSummariesDoNotCrash damages each byte of the end of a file in turn.
func TestDamagedSummariesDoNotCrash(t *testing.T) {
	refused := 0
	for _, f := range llvmtest.Samples() {
		if !strings.HasPrefix(f.Name, "summary") {
			continue
		}
		data := write(t, llvmtest.Parse(t, f.Text))
		for i := max(len(data)-400, 0); i < len(data); i++ {
			for _, bits := range []byte{1, 8, 0xff} {
				data[i] ^= bits
				if m, err := bitcode.Read("damaged.bc", data); err == nil {
					bitcode.Write(m)
				} else if strings.Contains(err.Error(), "summary") {
					refused++
				}
				data[i] ^= bits
			}
		}
	}
	if refused == 0 {
		t.Error("no damage reached a summary")
	}
}

func TestFaultySummariesAreRefused(t *testing.T) {
	const head = "declare void @f()\n^0 = module: (path: \"\", hash: (0, 0, 0, 0, 0))\n^1 = "
	function := func(s string) string {
		return `gv: (name: "f", summaries: (function: (module: ^0, flags: (linkage: weak), ` + s + ")))"
	}
	for entry, want := range map[string]string{
		`gv: (name: "g")`:                                     "no global @g",
		`gv: (name: "f" "g")`:                                 "expected ','",
		`module: (path: "b", hash: (1, 2, 3, 4, 5))`:          "no other module",
		"flags: 512":                                          "flags above 127",
		function("refs: (^1)"):                                "missing field insts",
		function("insts: -1"):                                 "unsigned integer",
		function("insts: 1, refs: (^0)"):                      "^0 is no gv entry",
		function("insts: 1, funcFlags: (noInline: 2)"):        "noInline: 2",
		function("insts: 1, calls: ((callee: ^1, tail: 1))"):  "tail: 1",
		function("insts: 1, callsites: ((callee: ^1))"):       "field callsites",
		function("insts: 1, params: ((param: 0, offset: 1))"): "two bounds",
	} {
		_, err := bitcode.Write(llvmtest.Parse(t, head+entry))
		if err == nil || !strings.HasPrefix(err.Error(), "test.ll: summary entry ^1: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", entry, err, want)
		}
	}
}
