package objfile

import (
	"bytes"
	"debug/pe"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/test/judge"
)

func output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, &stderr)
	}
	return string(out)
}

func goSource(t testing.TB) string {
	return filepath.Join(strings.TrimSpace(output(t, exec.Command("go", "env", "GOROOT"))), "src")
}

func sameLines(t *testing.T, what string, got, want []string) {
	t.Helper()
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || got[i] != want[i] {
			t.Fatalf("%d %s against LLVM's %d; from number %d we have %q, and LLVM has %q",
				len(got), what, len(want), i, got[i:min(i+2, len(got))], want[i:min(i+2, len(want))])
		}
	}
}

var (
	sectionLine = regexp.MustCompile(`(?m)^ *\d+ (\S+) +([0-9a-f]{8,}) ([0-9a-f]{8,})`)
	symbolLine  = regexp.MustCompile(`(?m)^([0-9a-f]{8,}| {8,}) (\S) (.*)$`)
)

func hex(digits string) uint64 {
	n, _ := strconv.ParseUint(digits, 16, 64) // blank stands for zero
	return n
}

// agreesWithLLVM compares every object's sections and symbols with those that LLVM lists.
func agreesWithLLVM(t *testing.T, path string) *File {
	f := must(Open(path))
	t.Cleanup(func() { f.Close() })
	var got, want []string
	for _, o := range f.Objects {
		for _, s := range o.Sections {
			got = append(got, fmt.Sprintf("%s %x %x", s.Name, s.Size, s.Address))
		}
	}
	for _, m := range sectionLine.FindAllStringSubmatch(output(t, exec.Command(judge.Tool(t, "llvm-objdump-22"), "--arch=all", "-h", path)), -1) {
		want = append(want, fmt.Sprintf("%s %x %x", m[1], hex(m[2]), hex(m[3])))
	}
	sameLines(t, "sections", got, want)
	got, want = nil, nil
	for _, o := range f.Objects {
		for s, err := range o.Symbols() {
			got = append(got, fmt.Sprintf("%s %x %t %v", s.Name, s.Value, s.Kind == Undefined, err))
		}
	}
	for _, m := range symbolLine.FindAllStringSubmatch(output(t, exec.Command(judge.Tool(t, "llvm-nm-22"), "--arch=all", "--no-sort", path)), -1) {
		want = append(want, fmt.Sprintf("%s %x %t <nil>", m[3], hex(m[1]), m[1][0] == ' '))
	}
	sameLines(t, "symbols", got, want)
	if len(want) == 0 {
		t.Error("there is nothing to compare")
	}
	return f
}

func TestCorpusAgreesWithLLVM(t *testing.T) {
	for _, path := range must(filepath.Glob(filepath.Join(judge.Corpus(t, "metal", "object"), "*"))) {
		t.Run(filepath.Base(path), func(t *testing.T) { agreesWithLLVM(t, path) })
	}
}

func TestGoBinariesAgreeWithLLVM(t *testing.T) {
	dir := t.TempDir()
	source := "package main\n\nvar text = [...]byte{'k', 'i', 'l', 'n'}\n\nfunc main() { text[0]++; println(&text) }\n"
	if err := os.WriteFile(filepath.Join(dir, "main.go"), []byte(source), 0o666); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ os, arch, want, symbol string }{
		{"linux", "arm64", "ELF arm64 executable", "main.text"},
		{"windows", "amd64", "PE x86_64 executable", "main.text"},
		{"darwin", "arm64", "Mach-O arm64 executable", "_main.text"},
	} {
		t.Run(c.os, func(t *testing.T) {
			build := exec.Command("go", "build", "-o", c.os, "main.go")
			build.Dir, build.Env = dir, append(os.Environ(), "GOOS="+c.os, "GOARCH="+c.arch, "CGO_ENABLED=0")
			output(t, build)
			o := agreesWithLLVM(t, filepath.Join(dir, c.os)).Objects[0]
			if got := fmt.Sprint(o.Format, " ", o.CPU, " ", o.Type); got != c.want {
				t.Errorf("got %s", got)
			}
			if got := codeOf(o, c.symbol); !strings.HasPrefix(got, "kiln") {
				t.Errorf("%s has %q", c.symbol, got)
			}
		})
	}
}

func assemble(t *testing.T, triple, source string) string {
	path := filepath.Join(t.TempDir(), "o")
	mc := exec.Command(judge.Tool(t, "llvm-mc-22"), "-filetype=obj", "-triple="+triple, "-o", path)
	mc.Stdin = strings.NewReader(source)
	output(t, mc)
	return path
}

func TestRelocatablesAgreeWithLLVM(t *testing.T) {
	const source = `.text
nop
.data
.long outside
.globl second
first: .ascii "one"
second: .ascii "two!"
a_name_of_more_than_eight_letters: .byte 0
.comm common,24
.globl number
.set number,77
`
	for triple, want := range map[string]string{
		"x86_64-linux": "ELF x86_64 64", "i386-linux": "ELF i386 32", "aarch64-linux": "ELF arm64 64", "thumbv7-linux": "ELF arm 32",
		"powerpc64-linux": "ELF ppc64 64", "mips-linux": "ELF mips 32", "riscv64-linux": "ELF riscv64 64",
		"x86_64-windows": "COFF x86_64 64", "i686-windows": "COFF i386 32", "aarch64-windows": "COFF arm64 64",
		"x86_64-macos": "Mach-O x86_64 64", "arm64e-macos": "Mach-O arm64e 64", "armv7-ios": "Mach-O armv7 32",
	} {
		t.Run(triple, func(t *testing.T) {
			o := agreesWithLLVM(t, assemble(t, triple, source)).Objects[0]
			if got := fmt.Sprint(o.Format, " ", o.CPU, " ", o.Bits); got != want {
				t.Errorf("got %s", got)
			}
			if first, second := codeOf(o, "first"), codeOf(o, "second"); first != "one" || second != "two!" {
				t.Errorf("got %q and %q", first, second)
			}
			for name, kind := range map[string]SymbolKind{"outside": Undefined, "common": Common, "number": Absolute} {
				_, err := o.Code(must(o.Symbol(name)))
				wantError(t, err, "is "+string(kind))
			}
			if must(o.Symbol("first")).Global || !must(o.Symbol("second")).Global {
				t.Error("only second is global")
			}
		})
	}
}

func TestGosFixturesAgreeWithLLVM(t *testing.T) {
	for _, name := range []string{"elf/testdata/go-relocation-test-gcc720-riscv64.obj", "pe/testdata/gcc-386-mingw-obj", "pe/testdata/gcc-amd64-mingw-obj"} {
		agreesWithLLVM(t, filepath.Join(goSource(t), "debug", name))
	}
}

// Past 65,279 sections, both ELF and COFF store their numbers elsewhere.
func TestManySections(t *testing.T) {
	var source strings.Builder
	for i := range 66000 {
		fmt.Fprintf(&source, ".section .data.%d\n", i)
	}
	source.WriteString("last: .ascii \"here\"\n")
	for _, triple := range []string{"x86_64-linux", "x86_64-windows"} {
		o := must(parse(must(os.ReadFile(assemble(t, triple, source.String()))))).Objects[0]
		if got, section := codeOf(o, "last"), must(o.Symbol("last")).Section.Name; got != "here" || section != ".data.65999" {
			t.Errorf("%s: got %q in %s", triple, got, section)
		}
	}
}

// exportingDLL has no symbol table. It exports f and g, whose code is "fff" and "g".
func exportingDLL() []byte {
	var b bytes.Buffer
	b.WriteString("MZ" + strings.Repeat("\x00", 0x3a) + "\x40\x00\x00\x00PE\x00\x00")
	binary.Write(&b, binary.LittleEndian, struct {
		pe.FileHeader
		pe.OptionalHeader32
		pe.SectionHeader32
		Directory [10]uint32
		Tables    [4]uint32
		Ordinals  [2]uint16
		Text      [8]byte
	}{
		pe.FileHeader{Machine: pe.IMAGE_FILE_MACHINE_I386, NumberOfSections: 1, SizeOfOptionalHeader: 224},
		pe.OptionalHeader32{Magic: 0x10b, ImageBase: 0x400000, DataDirectory: [16]pe.DataDirectory{{VirtualAddress: 4096, Size: 64}}},
		pe.SectionHeader32{VirtualAddress: 4096, VirtualSize: 68, SizeOfRawData: 68, PointerToRawData: 352},
		[10]uint32{5: 2, 2, 4096 + 40, 4096 + 48, 4096 + 56},
		[4]uint32{4096 + 67, 4096 + 64, 4096 + 60, 4096 + 62},
		[2]uint16{1, 0},
		[8]byte([]byte("f\x00g\x00fffg")),
	})
	return b.Bytes()
}

func TestExportsStandInForSymbols(t *testing.T) {
	o := must(parse(exportingDLL())).Objects[0]
	if f, g := codeOf(o, "f"), codeOf(o, "g"); f != "fff" || g != "g" || must(o.Symbol("f")).Value != 0x401040 {
		t.Errorf("got %q and %q", f, g)
	}
}

func TestStrippedFilesKeepTheirExports(t *testing.T) {
	for _, name := range []string{"elf32-libfoo.so", "pe64-libfoo.dll"} {
		path, stripped := judge.Corpus(t, "metal", "object", name), filepath.Join(t.TempDir(), name)
		output(t, exec.Command(judge.Tool(t, "llvm-strip-22"), "-o", stripped, path))
		whole, bare := must(parse(must(os.ReadFile(path)))).Objects[0], must(parse(must(os.ReadFile(stripped)))).Objects[0]
		code := must(io.ReadAll(must(whole.Code(must(whole.Symbol("foo"))))))
		if got := []byte(codeOf(bare, "foo")); len(code) == 0 || !slices.Equal(got[:len(code)], code) {
			t.Errorf("%s: foo begins %x, not %x", name, got, code)
		}
	}
}
