package memprof

import (
	"encoding/binary"
	"encoding/hex"
	"reflect"
	"testing"

	"github.com/gokiln/kiln/llvm/bitcode"
	"github.com/gokiln/kiln/llvm/internal/llvmtest"
)

// The hashes are from the BLAKE3 project's test vectors, whose input counts modulo 251.
func TestBLAKE3(t *testing.T) {
	for length, want := range map[int]string{0: "af1349b9f5f9a1a6", 1: "2d3adedff11b61f1", 1023: "10108970eeda3eb9", 1024: "42214739f095a406",
		1025: "d00278ae47eb27b3", 2048: "e776b6028c7cd22a", 2049: "5f4d72f40d7a5f82", 3072: "b98cb0ff3623be03"} {
		data := make([]byte, length)
		for i := range data {
			data[i] = byte(i % 251)
		}
		if got := hex.EncodeToString(binary.LittleEndian.AppendUint64(nil, blake3Prefix(data))); got != want {
			t.Errorf("%d bytes: got %s, want %s", length, got, want)
		}
	}
}

func TestFrameIDIsClangs(t *testing.T) {
	if got := (Frame{Symbol: "main", LineOffset: 1, Column: 13}).ID(); got != 8632435727821051414 {
		t.Errorf("got %d", got)
	}
}

func TestAttachedContextsSurviveLLVM(t *testing.T) {
	m := llvmtest.Parse(t, "declare void @alloc()\ndefine void @f() {\n call void @alloc()\n ret void\n}")
	call, ret := m.Function("f").Blocks[0].Instrs[0], m.Function("f").Blocks[0].Instrs[1]
	want := []Context{{Stack: []uint64{1, 1 << 63}, Tag: Cold, Sizes: []Size{{7, 64}, {8, 32}}}, {Stack: []uint64{1, 3}, Tag: NotCold}}
	if SetCallsite(call, []uint64{1}) != nil || SetContexts(call, want) != nil {
		t.Fatal("attaching failed")
	}
	if SetCallsite(ret, []uint64{1}) == nil || SetContexts(ret, want) == nil || SetContexts(call, []Context{{Tag: Cold}}) == nil {
		t.Error("attached what LLVM would refuse")
	}
	data, err := bitcode.Write(m)
	if err != nil {
		t.Fatal(err)
	}
	m, err = bitcode.Read("test.bc", llvmtest.Must(t, "opt", 22, data))
	if err != nil {
		t.Fatal(err)
	}
	got, err := Allocations(m)
	if err != nil || len(got) != 1 || !reflect.DeepEqual(got[0].Contexts, want) {
		t.Fatalf("got %+v, %v", got, err)
	}
	if site, err := Callsite(got[0].Call); err != nil || !reflect.DeepEqual(site, []uint64{1}) {
		t.Errorf("got the callsite %v, %v", site, err)
	}
}

func TestIndexPrefersDebugInformation(t *testing.T) {
	const bare = "define void @outer() {\n call void @outer(), !callsite !{i64 1, i64 2}\n ret void\n}"
	const described = `define void @outer() {
  call void @outer(), !callsite !{i64 1, i64 2}, !dbg !DILocation(line: 7, column: 3, scope: !0, inlinedAt: !DILocation(line: 20, scope: !1))
  ret void
}
!0 = distinct !DISubprogram(name: "inner", linkageName: "_inner", line: 5, file: !DIFile(filename: "a.h", directory: ""))
!1 = distinct !DISubprogram(name: "outer", line: 19)`
	index := Index{}
	for i, src := range []string{bare, described, bare} {
		want := Index{1: {Symbol: "_inner", LineOffset: 2, Column: 3, File: "a.h", Line: 7}, 2: {Symbol: "outer", LineOffset: 1, Line: 20}}
		if i == 0 {
			want = Index{1: {Symbol: "outer", Inlined: true}, 2: {Symbol: "outer"}}
		}
		if err := index.Add(llvmtest.Parse(t, src)); err != nil || !reflect.DeepEqual(index, want) {
			t.Errorf("after module %d: got %+v, %v", i, index, err)
		}
	}
}
