// Package llvm is a model of an LLVM module, from LLVM 14 to 22, with typed or opaque pointers.
// Its subpackages read and write the model as text and as bitcode, verify it, and work with
// its MemProf metadata.
//
// The model is plain data with exported fields. A [Module] holds globals, a [Function] holds
// blocks, a [Block] holds instructions, and an [Instr] points at its operands. Nothing points
// back from a value to its users, so any field may be assigned at any time: [Function.Uses] and
// [Module.Uses] find users when asked, and [Function.Replace] and [Module.Replace] swap any
// number of values in one pass. A [Builder] makes instructions and works out their types.
//
// Types are unique, so == compares them. Constants and metadata are not, and may be shared
// between users: treat constants and attribute sets as immutable. A value with an empty name
// gets a number when it is printed.
//
// The model keeps what its source said. It folds no constants and upgrades no old intrinsics or
// attributes, so a module that came from one LLVM release can go back to that release.
//
// Many goroutines may read one module, as long as none changes it.
package llvm

// Limits on what the readers accept.
const (
	// MaxInputSize is the largest text or bitcode file, in bytes.
	MaxInputSize = 1 << 30
	// MaxNesting is the deepest nesting of types, of constants, and of metadata written in line.
	MaxNesting = 1000
)
