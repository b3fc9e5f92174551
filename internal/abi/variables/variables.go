// Package variables states how a kernel sees the package variables of the running program.
//
// A constant variable is compiled into the kernel, and a launch compares its fingerprint with the real
// one's. Any other is live: a launch copies it, and what it points to, into one block of memory, the
// image, which is the kernel's last parameter.
//
// Plain data has Go's layout in an image. A reference takes 16 bytes: an i64 offset into the image,
// and a u32 tag that says what it names, or 0 for nil. A string's length follows it, and a slice's capacity too.
package variables

// The layout of a reference.
const (
	ReferenceSize = 16
	TagOffset     = 8
)

// MaxInline is the size of the largest image that travels among a launch's arguments, and so needs no upload.
const MaxInline = 128

// Uses lists the variables of one compiled form of a kernel.
type Uses struct {
	Constants      []Constant `json:",omitempty"`
	ConstantLayout Layout     `json:",omitzero"`
	// Unsure says that the form depends on which objects a constant that may change points to.
	// No fingerprint shows that, so launches take the next form.
	Unsure bool `json:",omitempty"`

	Live       []Live `json:",omitempty"`
	LiveLayout Layout `json:",omitzero"`
	Size       int64  `json:",omitempty"` // of the live variables themselves, which start the image
	Inline     bool   `json:",omitempty"` // the image is an argument array, and not a buffer
}

// A Variable is a package variable that generated code names.
type Variable struct {
	Package, Name string
	Type          int
}

// A Constant is a variable whose first value the kernel was compiled for.
type Constant struct {
	Variable
	Fingerprint string
	Watched     bool `json:",omitempty"` // each launch compares it, and not just the first
	// Doubt says why it may change, if it may. The kernel could then not be compiled for other values.
	Doubt string `json:"-"`
	// Partial says that the fingerprint misses a part, such as what a closure has captured,
	// or what the variable held when such a constant was computed from it.
	Partial bool `json:",omitempty"`
}

// A Live is a variable that each launch reads.
type Live struct {
	Variable
	Offset int64  // in the image
	Why    string `json:"-"` // it is not constant; like Doubt it names a line, and so is not stored
	// Captured says that the variable holds a closure, and what is read is the one variable that this shares with others.
	Captured bool `json:",omitempty"`
}

// A Layout describes Go types. They refer to each other by their numbers in Types.
type Layout struct {
	Types     []Type `json:",omitempty"`
	Dynamic   []Case `json:",omitempty"` // what an interface value may hold
	Functions []Case `json:",omitempty"` // what a function value may be

	CopyMap MapCopier `json:"-"` // a launch sets it, if a type is a Map
}

// A Kind is a class of types.
type Kind string

// The kinds.
const (
	Bytes     Kind = "bytes" // no references, and no padding
	Array     Kind = "array"
	Struct    Kind = "struct"
	String    Kind = "string"
	Slice     Kind = "slice"
	Pointer   Kind = "pointer"
	Interface Kind = "interface" // with methods
	Any       Kind = "any"
	Function  Kind = "function"
	Map       Kind = "map"
	Opaque    Kind = "opaque" // only nil or not: a channel, a constant's map or unsafe.Pointer, or a value that is only copied
	Unread    Kind = "unread"
)

// A Type has its size in an image, and on a 64-bit host.
type Type struct {
	Kind           Kind
	Size, HostSize int64
	Plain          bool       `json:",omitempty"` // it holds no references
	Spare          bool       `json:",omitempty"` // a fingerprint of the slice takes in all its capacity
	Elem           int        `json:",omitempty"`
	Count          int64      `json:",omitempty"`
	Fields         []Field    `json:",omitempty"`
	Tag            uint32     `json:",omitempty"` // of a reference that is not nil
	Map            *MapLayout `json:",omitempty"`
}

// A Field is a part of a struct.
type Field struct {
	Type               int
	Offset, HostOffset int64
}

// A Case is a dynamic type, or a declared function.
type Case struct {
	// A name is the import path, a dot and the declared name, after "*" or "[]" as in Go.
	// What package main declares has two: its path is "main" in a program, but not in a test.
	Names []string
	Type  int    `json:",omitempty"`
	Tag   uint32 `json:",omitempty"`
}

// ByteType is the number of the type byte in every layout.
const ByteType = 0
