package inspect

import (
	"cmp"
	"io"
	"strings"

	"github.com/gokiln/kiln/objfile"
)

// A Part is something that a query matches.
type Part struct {
	Where  string         // the way to it, for people
	Member string         // the number of the innermost member that it is, or lies in
	Format objfile.Format // empty for a section or a symbol's code
	CPU    objfile.CPU
	// Open finds the part's bytes, which may take a while, and may fail.
	Open func() (*io.SectionReader, error)
}

// A kind is a format as -format names it, which is also how its files' names end.
type kind struct {
	name    string
	format  objfile.Format
	cpu     string // if the name is only for one
	synonym string
}

var kinds = []kind{
	{"cubin", objfile.ELF, "cuda", ""},
	{"hsaco", objfile.ELF, "amdgpu", ""},
	{"elf", objfile.ELF, "", ""},
	{"ptx", objfile.PTX, "", ""},
	{"bc", objfile.Bitcode, "", "bitcode"},
	{"ll", objfile.LLVMText, "", ""},
	{"spv", objfile.SPIRV, "", "spirv"},
	{"metallib", objfile.MetalLibrary, "", ""},
	{"fatbin", objfile.FatBinary, "", ""},
	{"bundle", objfile.OffloadBundle, "", ""},
	{"offload", objfile.OffloadBinary, "", ""},
	{"a", objfile.Archive, "", "archive"},
	{"macho", objfile.MachO, "", ""},
	{"coff", objfile.COFF, "", ""},
	{"pe", objfile.PE, "", ""},
}

func (k kind) matches(format objfile.Format, cpu objfile.CPU) bool {
	return format == k.format && (k.cpu == "" || cpu.Is(k.cpu))
}

func kindNamed(name string) (kind, bool) {
	name = strings.ToLower(name)
	for _, k := range kinds {
		if name == k.name || name != "" && name == k.synonym {
			return k, true
		}
	}
	return kind{}, false
}

// FormatNames lists what [Query.Format] may be.
func FormatNames() (names []string) {
	for _, k := range kinds {
		names = append(names, cmp.Or(k.synonym, k.name))
	}
	return names
}

// IsFormatName reports whether [Query.Format] may be name.
func IsFormatName(name string) bool {
	_, known := kindNamed(name)
	return known
}

// Extension returns how the name of a file that holds the part should end, without the dot.
func (p Part) Extension() string {
	for _, k := range kinds {
		if k.matches(p.Format, p.CPU) {
			return k.name
		}
	}
	return "bin"
}
