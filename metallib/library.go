// Package metallib reads and writes Metal libraries: the .metallib container that holds one module
// of AIR bitcode for each function. It does not look inside the bitcode.
//
// [Parse] and [Read] give a [Library], [New] makes one, and [Library.Bytes] writes either. A library
// that is written unchanged comes out byte for byte as it went in, unknown tags included. One that
// was changed gets new offsets, sizes and hashes.
//
// Apple does not document the format. What is here was worked out from files that Apple's tools wrote,
// and nothing that this package writes has been loaded on Apple hardware.
package metallib

import (
	"cmp"
	"fmt"
	"slices"
)

// Magic is the first four bytes of a library.
const Magic = "MTLB"

// A Library is the content of a .metallib file.
type Library struct {
	Version    Version // of the container, such as 1.2.7
	MacOS      bool    // built for macOS, not for iOS and its kin
	Type       FileType
	Platform   Platform // zero before container 1.2.6
	Deployment Version  // the oldest system that loads the library; zero before container 1.2.6
	Style      Style    // how functions that were not read from a file are written

	Functions []*Function
	UUID      *[16]byte  // nil if there is none; see [Library.DeriveUUID]
	Sections  []*Section // embedded sources, reflection and so on
	Tags      []Tag      // of the header extension, other than the UUID and the sections

	layout fileLayout
}

// A Function is an entry of a library's function list.
type Function struct {
	Name     string
	Type     FunctionType
	AIR      Version // of the bitcode; only Major and Minor are stored
	Language Version // of the Metal language; only Major and Minor are stored

	// Module is the function's bitcode with its wrapper, and nil if the library holds none.
	// Functions that have the same Blob share one copy in the file.
	Module *Blob

	// Tags are those that no field above stands for. SOFF and RFLT hold offsets into the library's
	// sections, so drop them when a function moves to another library.
	Tags    []Tag
	Public  []Tag // public metadata, such as function constants
	Private []Tag // private metadata, such as the source position

	layout *functionLayout // nil unless read from a file
}

// A Tag is a named value, the unit of most of the format.
type Tag struct {
	Name string // four bytes
	Data []byte
}

// A Section is an optional part of a library, which a tag of the header extension points at:
// HSRC or HSRD (embedded sources), HDYN (dynamic linking), ILST (imported symbols),
// VLST (exported variables), RLST (reflection), SLST (pipeline scripts), or one unknown to this package.
type Section struct {
	Name string
	Data *Blob
}

// Function returns the first function with the given name, or nil.
func (l *Library) Function(name string) *Function {
	if i := slices.IndexFunc(l.Functions, func(f *Function) bool { return f.Name == name }); i >= 0 {
		return l.Functions[i]
	}
	return nil
}

// Modules returns each module once, in the order of the functions.
func (l *Library) Modules() []*Blob {
	var modules []*Blob
	seen := map[*Blob]bool{nil: true}
	for _, f := range l.Functions {
		if !seen[f.Module] {
			seen[f.Module] = true
			modules = append(modules, f.Module)
		}
	}
	return modules
}

func (l *Library) section(names ...string) *Section {
	if i := slices.IndexFunc(l.Sections, func(s *Section) bool { return slices.Contains(names, s.Name) }); i >= 0 {
		return l.Sections[i]
	}
	return nil
}

// A Version is a version of the container, of AIR, of the language or of a system.
type Version struct{ Major, Minor, Patch uint16 }

// String leaves out a patch number of zero.
func (v Version) String() string {
	if v.Patch == 0 {
		return fmt.Sprintf("%d.%d", v.Major, v.Minor)
	}
	return fmt.Sprintf("%d.%d.%d", v.Major, v.Minor, v.Patch)
}

// Compare returns -1, 0 or 1 as v is older than w, the same or newer.
func (v Version) Compare(w Version) int {
	return cmp.Or(cmp.Compare(v.Major, w.Major), cmp.Compare(v.Minor, w.Minor), cmp.Compare(v.Patch, w.Patch))
}

// A Style is one of the two ways in which Apple's tools write the same information.
type Style uint8

const (
	// InclusiveSizes counts a metadata group's size field in its size, and puts MDSZ after VERS.
	InclusiveSizes Style = iota
	// ExclusiveSizes leaves the field out of the size, and puts MDSZ before OFFT.
	ExclusiveSizes
)

// A FileType says what a library is for.
type FileType uint8

// The file types.
const (
	Executable      FileType = 0
	CoreImage       FileType = 1
	Dynamic         FileType = 2
	SymbolCompanion FileType = 3
	Stub            FileType = 0x80 // a flag beside the others
)

// String names the type in lower case.
func (t FileType) String() string {
	if t&Stub != 0 {
		return (t &^ Stub).String() + " stub"
	}
	return nameOf(uint8(t), "file type", "executable", "Core Image", "dynamic", "symbol companion")
}

// A Platform is a Mach-O platform number, with the top bit set for 64-bit systems.
type Platform uint8

// The usual platforms.
const (
	MacOS Platform = 0x81
	IOS   Platform = 0x82
)

// String gives the system's name.
func (p Platform) String() string {
	return nameOf(uint8(p&0x7f), "platform", "unstated", "macOS", "iOS", "tvOS", "watchOS", "bridgeOS", "Mac Catalyst",
		"iOS simulator", "tvOS simulator", "watchOS simulator", "DriverKit", "visionOS", "visionOS simulator")
}

// A FunctionType is the stage in which a function runs.
type FunctionType uint8

// The function types.
const (
	Vertex FunctionType = iota
	Fragment
	Kernel
	Plain // not an entry point
	Visible
	Extern
	Intersection
	Mesh
	Object
)

// String names the type in lower case.
func (t FunctionType) String() string {
	return nameOf(uint8(t), "function type", "vertex", "fragment", "kernel", "plain", "visible", "extern", "intersection", "mesh", "object")
}

func nameOf(value uint8, what string, names ...string) string {
	if int(value) < len(names) {
		return names[value]
	}
	return fmt.Sprintf("%s %d", what, value)
}

// A FormatError says where a library is malformed.
type FormatError struct {
	Offset int64 // from the start of the library
	Reason string
}

// Error gives the offset and the reason.
func (e *FormatError) Error() string { return fmt.Sprintf("offset %d: %s", e.Offset, e.Reason) }

func errorAt(offset int64, format string, args ...any) error {
	return &FormatError{offset, fmt.Sprintf(format, args...)}
}
