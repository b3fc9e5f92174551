package llvm

// A Linkage says how a global is linked.
type Linkage uint8

// The linkages.
const (
	External Linkage = iota
	Private
	Internal
	AvailableExternally
	LinkOnce
	LinkOnceODR
	WeakAny
	WeakODR
	Common
	Appending
	ExternWeak
)

// String returns the keyword of l.
func (l Linkage) String() string {
	return word([]string{"external", "private", "internal", "available_externally", "linkonce", "linkonce_odr",
		"weak", "weak_odr", "common", "appending", "extern_weak"}, l)
}

// IsLocal reports whether a global of this linkage is invisible to other modules.
func (l Linkage) IsLocal() bool { return l == Private || l == Internal }

// A Visibility says who sees a symbol after linking. The values are those of bitcode.
type Visibility uint8

// The visibilities.
const (
	DefaultVisibility Visibility = iota
	Hidden
	Protected
)

// String returns the keyword of v.
func (v Visibility) String() string { return word([]string{"default", "hidden", "protected"}, v) }

// DLLStorage is a symbol's part in a Windows library. The values are those of bitcode.
type DLLStorage uint8

// The storage classes.
const (
	NoDLL DLLStorage = iota
	DLLImport
	DLLExport
)

// String returns the keyword of s.
func (s DLLStorage) String() string { return word([]string{"", "dllimport", "dllexport"}, s) }

// ThreadLocal is the model of a thread-local variable. The values are those of bitcode.
type ThreadLocal uint8

// The models.
const (
	NotThreadLocal ThreadLocal = iota
	GeneralDynamic
	LocalDynamic
	InitialExec
	LocalExec
)

// String returns the keyword of t, which the general model does not have.
func (t ThreadLocal) String() string {
	return word([]string{"", "", "localdynamic", "initialexec", "localexec"}, t)
}

// UnnamedAddr says where a global's address does not matter. The values are those of bitcode.
type UnnamedAddr uint8

// The places where an address does not matter.
const (
	NamedAddr UnnamedAddr = iota
	GlobalUnnamedAddr
	LocalUnnamedAddr
)

// String returns the keyword of u.
func (u UnnamedAddr) String() string {
	return word([]string{"", "unnamed_addr", "local_unnamed_addr"}, u)
}

// A Comdat is a group of globals that the linker keeps or drops together.
type Comdat struct {
	Name      string
	Selection Selection
}

// A Selection says which of several comdats of one name the linker keeps.
type Selection uint8

// The selection kinds.
const (
	SelectAny Selection = iota
	SelectExactMatch
	SelectLargest
	SelectNoDeduplicate
	SelectSameSize
)

// String returns the keyword of s.
func (s Selection) String() string {
	return word([]string{"any", "exactmatch", "largest", "nodeduplicate", "samesize"}, s)
}
