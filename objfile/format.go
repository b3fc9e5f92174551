package objfile

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/gokiln/kiln/metallib"
)

// A Format is a kind of file.
type Format string

// The formats that this package reads. Only a [File] can be universal, and only an [Object] or a [Member] unknown.
// One that is recognised but not read, such as WebAssembly, has its name for a Format.
const (
	ELF          Format = "ELF" // NVIDIA's cubins and AMD's code objects too
	PE           Format = "PE"
	COFF         Format = "COFF"
	MachO        Format = "Mach-O"
	MetalLibrary Format = "Metal library"
	Universal    Format = "universal binary"
	Unknown      Format = "unknown"

	// These have members.
	Archive       Format = "archive" // .a, .lib and .rlib
	FatBinary     Format = "CUDA fat binary"
	OffloadBundle Format = "offload bundle" // of clang-offload-bundler, as in HIP's programs
	OffloadBinary Format = "offload binary" // of llvm-offload-binary, as in OpenMP's

	// These are code for a compiler, and have no sections or symbols.
	PTX      Format = "PTX"
	Bitcode  Format = "LLVM bitcode"
	LLVMText Format = "LLVM text"
	SPIRV    Format = "SPIR-V"
)

// HasMembers reports whether objects of the format are containers, with [Object.Members].
func (f Format) HasMembers() bool {
	return f == Archive || f == FatBinary || f == OffloadBundle || f == OffloadBinary
}

// IsRead reports whether the format is one that this package reads, and does not merely name.
func (f Format) IsRead() bool {
	return f.HasMembers() || slices.Contains([]Format{ELF, PE, COFF, MachO, MetalLibrary, Universal, PTX, Bitcode, LLVMText, SPIRV}, f)
}

// signatures are the formats that their first bytes give away. The first that matches counts.
var signatures = []struct {
	magic  string
	format Format
}{
	{"\x7fELF", ELF},
	{metallib.Magic, MetalLibrary},
	{archiveMagic, Archive},
	{thinArchiveMagic, Archive},
	{fatBinaryMagic, FatBinary},
	{bundleMagic, OffloadBundle},
	{compressedBundleMagic, OffloadBundle},
	{offloadBinaryMagic, OffloadBinary},
	{"BC\xc0\xde", Bitcode},
	{"\xde\xc0\x17\x0b", Bitcode},
	{"; ModuleID = ", LLVMText},
	{"\x03\x02\x23\x07", SPIRV},
	{"\x07\x23\x02\x03", SPIRV},

	{"\x00asm", "WebAssembly"},
	{"DXBC", "DirectX shader container"},
	{"\xed\x43\x4e\x7f", ltoIR},
	{"\x7fTileIR\x00", "CUDA Tile IR"},
	{"ML\xefR", "MLIR bytecode"},
	{"\xb1\x43\x62\x46", "CUDA fat binary's wrapper"},
	{"go object ", "Go object"},
	{"rust\x00\x00\x00", "Rust metadata"},
	{"\x00\x00\xff\xff\x00\x00", "COFF import stub"},
	{"\x00\x00\xff\xff\x01\x00", "MSVC link-time object"},
	{"\x00\x00\xff\xff\x02\x00", "MSVC link-time object"},
	{"\x00\x00\x00\x00\x20\x00\x00\x00\xff\xff", "Windows resource file"},
	{"Microsoft C/C++ MSF", "PDB"},
	{"<bigaf>\n", "AIX big archive"},
	{"\x01\xdf", "XCOFF"},
	{"\x01\xf7", "XCOFF"},
	{"/* GNU ld script", "linker script"},
	{"GROUP (", "linker script"},
	{"INPUT(", "linker script"},
	{"--- !tapi", "Apple's text stub of a library"},
	{"dyld_v1", "dyld shared cache"},
	{"xar!", "xar archive"},
	{"\xca\xfe\xba\xbe", "Java class"}, // if it is no universal binary
	{"PK\x03\x04", "ZIP archive"},
	{"\x1f\x8b\x08", "gzip stream"},
	{"\x28\xb5\x2f\xfd", "Zstandard stream"},
	{"\x04\x22\x4d\x18", "LZ4 stream"},
	{"\xfd7zXZ\x00", "xz stream"},
	{"BZh", "bzip2 stream"},
}

// headSize is enough of a file to tell every format but PTX, which may begin with comments.
const headSize = 64

func formatOf(head []byte) Format {
	switch {
	case isUniversal(head):
		return Universal
	case isMachO(head):
		return MachO
	case len(head) >= 4 && string(head[:2]) == "MZ":
		return PE
	case isCOFF(head):
		return COFF
	case textBundleComment(head) != "":
		return OffloadBundle
	}
	for _, s := range signatures {
		if bytes.HasPrefix(head, []byte(s.magic)) {
			return s.format
		}
	}
	return Unknown
}

// head returns the object's first bytes: all of them, if it has fewer than size.
func (o *Object) head(size int64) []byte {
	head := make([]byte, min(size, o.Size))
	n, _ := o.Open().ReadAt(head, 0) // too few bytes match no format
	return head[:n]
}

// Detect tells the format of the first size bytes of r by how they begin. They may be damaged further on.
func Detect(r io.ReaderAt, size int64) Format {
	return (&Object{source: r, Size: max(size, 0)}).detect()
}

// detect tells the format of o's bytes.
func (o *Object) detect() Format {
	head := o.head(headSize)
	format := formatOf(head)
	if format == Unknown && mayBePTX(head) && isPTX(o.head(ptxHeadSize)) {
		return PTX
	}
	return format
}

// An unreadFormat is the error for a format that is recognised but not read.
type unreadFormat Format

func (f unreadFormat) Error() string {
	return fmt.Sprintf("the format is %s, which Kiln does not read", string(f))
}

func (unreadFormat) Is(target error) bool { return target == ErrUnknownFormat }
