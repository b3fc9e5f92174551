package inspect

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/test/objtest"
	"github.com/gokiln/kiln/llvm/bitcode"
	lltext "github.com/gokiln/kiln/llvm/text"
	"github.com/klauspost/compress/zstd"
)

func ptxWith(kernel string) string {
	return ".version 8.0\n.target sm_75\n.entry " + kernel + "() {}\n"
}

var encoder = must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest)))

func packedPTX(sm uint32, text string) objtest.Image {
	data := append([]byte(text), 0)
	return objtest.Image{Kind: objtest.ImagePTX, SM: sm, Flags: objtest.ImageZstandard, Data: encoder.EncodeAll(data, nil), UnpackedSize: uint64(len(data))}
}

func amdBitcode(model string) []byte {
	return must(bitcode.Write(must(lltext.Parse("k.ll", `target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @fill() "target-cpu"="`+model+`" { ret void }
define void @helper() { ret void }`))))
}

// testContainers has the members 0 (with 0.0 to 0.2), 1 (with 1.0, and in that 1.0.0 and 1.0.1), 2 and 3.
func testContainers() []byte {
	fat := slices.Concat(objtest.FatBinary(packedPTX(75, ptxWith("tile")), packedPTX(90, ptxWith("tile"))), objtest.FatBinary(packedPTX(90, ptxWith("other"))))
	bundle := objtest.Bundle(objtest.Member{Name: "host-x86_64-linux"}, objtest.Member{Name: "hip-amdgcn-amd-amdhsa--gfx942:xnack+", Data: amdBitcode("gfx942")})
	return objtest.Archive(
		objtest.Member{Name: "cuda.o", Data: objtest.MachO(7, objtest.Section{Name: "__nv_fatbin", Data: fat})},
		objtest.Member{Name: "hip", Data: objtest.CompressedBundle(objtest.BundleZstandard, encoder.EncodeAll(bundle, nil), uint64(len(bundle)))},
		objtest.Member{Name: "../\x1b[2J", Data: []byte("text")},
		objtest.Member{Name: "plain.bc", Data: amdBitcode("gfx1100")})
}

func TestFindInContainers(t *testing.T) {
	file := fileOf(testContainers())
	for q, want := range map[Query]string{
		{Arch: "sm_75"}:                     ptxWith("tile"),
		{Function: "other"}:                 ptxWith("other"),
		{Member: "0.2"}:                     ptxWith("other"),
		{Arch: "sm_90", Function: "tile"}:   ptxWith("tile"),
		{Arch: "gfx942"}:                    string(amdBitcode("gfx942")),
		{Member: "hip", Format: "bitcode"}:  string(amdBitcode("gfx942")),
		{Arch: "gfx1100", Function: "fill"}: string(amdBitcode("gfx1100")),
		{Member: "../\x1b[2J"}:              "text",
	} {
		part, err := Find(file, q)
		if err != nil {
			t.Errorf("%v: %v", q, err)
		} else if got := must(io.ReadAll(part)); string(got) != want {
			t.Errorf("%v gives %q, want %q", q, got, want)
		}
	}
	for q, want := range map[Query]string{
		{Arch: "sm_90"}:         "member 0.1 (cuda sm_90, PTX)\n  member 0 (cuda.o, Mach-O) > __TEXT,__nv_fatbin > member 0.2",
		{Arch: "gfx942:xnack-"}: "the file has amdgpu gfx1100, amdgpu gfx942:xnack+, cuda sm_75, cuda sm_90, i386, x86_64",
		{Member: "0.3"}:         `no member "0.3"`,
		{Format: "cubin"}:       `no format "cubin"`,
		{Function: "helper"}:    `no function "helper"`,
	} {
		if _, err := Find(file, q); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gives %v, want %q", q, err, want)
		}
	}
}

// A listed is any node of the JSON.
type listed struct {
	Member, Name                        string
	Objects, Sections, Members, Kernels []listed
}

// outline returns each member's number, followed by its kernels.
func (l listed) outline() (words []string) {
	if l.Member != "" {
		words = append(words, l.Member)
	}
	for _, k := range l.Kernels {
		words = append(words, k.Name)
	}
	for _, inner := range slices.Concat(l.Objects, l.Sections, l.Members) {
		words = append(words, inner.outline()...)
	}
	return words
}

func outlineOf(t *testing.T, data []byte, options Options) string {
	var out strings.Builder
	r, w := must(New(fileOf(data), options)), bufio.NewWriter(&out)
	r.WriteJSON(w)
	w.Flush()
	var root listed
	if err := json.Unmarshal([]byte(out.String()), &root); err != nil || r.Damage() != nil {
		t.Fatalf("%v, %v", err, r.Damage())
	}
	return strings.Join(root.outline(), " ")
}

func TestDamagedMemberIsExtracted(t *testing.T) {
	const cut = "\x7fELF\x02\x01\x01"
	for _, data := range [][]byte{
		objtest.Archive(objtest.Member{Name: "a.o", Data: []byte(cut)}),
		objtest.FatBinary(objtest.Image{Kind: objtest.ImageELF, Flags: objtest.ImageZstandard, Data: encoder.EncodeAll([]byte(cut), nil), UnpackedSize: uint64(len(cut))}),
	} {
		if got := must(io.ReadAll(must(Find(fileOf(data), Query{Member: "0"})))); string(got) != cut {
			t.Errorf("got %q", got)
		}
		if _, _, err := reports(t, data); err == nil {
			t.Error("the listing shows no damage")
		}
	}
}

func TestListingOfContainers(t *testing.T) {
	for want, options := range map[string]Options{
		"0 0.0 tile 0.1 tile 0.2 other 1 1.0 1.0.0 1.0.1 fill 2 3 fill": {},
		"0 0.0 0.1 0.2 1 1.0 1.0.0 1.0.1 2 3":                           {Brief: true},
		"0 0.1 tile 0.2 other 1 1.0":                                    {Arch: "sm_90"},
		"1 1.0 1.0.1 fill":                                              {Member: "1.0.1"},
	} {
		if got := outlineOf(t, testContainers(), options); got != want {
			t.Errorf("%+v lists %s, want %s", options, got, want)
		}
	}
	if _, _, err := reports(t, testContainers()); err != nil {
		t.Error(err)
	}
}

// The members go round the ring twice, and one is larger than it. None may spoil another, or change places.
func TestMembersShareTheRing(t *testing.T) {
	var images []objtest.Image
	var want []string
	for i, size := range []int{15, 1, 0, 15, 15, 2, 33, 0, 9} {
		name := fmt.Sprint("k", i)
		images = append(images, packedPTX(75, ptxWith(name)+"//"+strings.Repeat(name, size<<19)+"\n.entry last"+name))
		want = append(want, fmt.Sprint(i), name, "last"+name)
	}
	// What is not compressed pays for so much unpacking.
	images = append(images, objtest.Image{Kind: objtest.ImagePTX, Data: make([]byte, 100<<10)})
	if got := outlineOf(t, objtest.FatBinary(images...), Options{}); got != strings.Join(want, " ")+" 9" {
		t.Errorf("got %s", got)
	}
}
