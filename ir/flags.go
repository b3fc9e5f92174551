package ir

import (
	"slices"
	"strings"
)

// Flags are what the compiler has found out or decided about one instruction.
// They show in dumps, and all but Optional are ignored in a kernel that is given to the compiler.
type Flags uint8

// The flags, each with the operations that can have it.
const (
	// Unaliased is for a load: nothing writes its memory during the launch.
	Unaliased Flags = 1 << iota
	// NoUnroll is for a loop that is seldom run or makes few rounds, so that unrolling would only cost registers.
	NoUnroll
	// Wrapping is for a loop whose counter moves away from its limit, and gets there only by wrapping round.
	Wrapping
	// SharedOnly is for a barrier that need not order buffers.
	SharedOnly
	// Approximate is for a reciprocal of 1 or more, or a power of two: it may be two units out in the last place, or zero if it is tiny.
	Approximate
	// Cold is for a check in code that runs only when a guard has failed.
	Cold
	// NoDenormals is for an atomic addition of a float so large that flushing denormals cannot change the sum.
	NoDenormals
	// Optional is for a check that a GPU leaves out, as the directive "unchecked" asks.
	Optional
)

// flagTable has a row for each flag, in the order of their bits.
var flagTable = [...]struct {
	name string
	ops  []Op
}{
	{"unaliased", []Op{OpLoad}},
	{"nounroll", []Op{OpLoop}},
	{"wrapping", []Op{OpLoop}},
	{"sharedonly", []Op{OpBarrier}},
	{"approximate", []Op{OpRecip, OpExp2}},
	{"cold", []Op{OpCheck}},
	{"nodenormals", []Op{OpAtomicAdd}},
	{"optional", []Op{OpCheck}},
}

// Has reports whether any of the wanted flags is set.
func (f Flags) Has(wanted Flags) bool { return f&wanted != 0 }

// String returns the names in the text form, with spaces between them.
func (f Flags) String() string {
	var names []string
	for bit, flag := range flagTable {
		if f.Has(1 << bit) {
			names = append(names, flag.name)
		}
	}
	return strings.Join(names, " ")
}

// flagNamed returns zero for a word that names no flag.
func flagNamed(word string) Flags {
	for bit, flag := range flagTable {
		if flag.name == word {
			return 1 << bit
		}
	}
	return 0
}

// suit reports whether op can have all the flags.
func (f Flags) suit(op Op) bool {
	for bit, flag := range flagTable {
		if slices.Contains(flag.ops, op) {
			f &^= 1 << bit
		}
	}
	return f == 0
}
