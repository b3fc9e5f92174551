// Package spec is the SPIR-V grammar: a typed constant for each opcode, enumerant and GLSL.std.450
// instruction, and tables that say which operands each instruction takes.
//
// Constants are named as in Khronos's spirv.h, without "Spv" and "Mask": OpLoad, CapabilityInt64,
// MemoryAccessAligned, GLSLSqrt. The tables are plain data that the linker lays out, so they cost
// nothing when a program starts.
//
// To follow a new grammar, set SPIRV_GRAMMAR to the folder include/spirv/unified1 of Khronos's
// SPIRV-Headers and run go generate.
package spec

//go:generate go run ./gen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	// Magic is a module's first word.
	Magic = 0x07230203
	// HeaderWords counts the words before the first instruction: magic, version, generator, bound and schema.
	HeaderWords = 5
	// GLSLName is the name under which OpExtInstImport imports the GLSL instructions.
	GLSLName = "GLSL.std.450"
)

// An Op is a core opcode.
type Op uint16

// A GLSL is an instruction of the extended set GLSL.std.450.
type GLSL uint32

// An Instruction is the form of a core or an extended instruction.
type Instruction struct {
	Number   uint32
	Name     string
	Operands []Operand
}

// An Operand is one place in an instruction's form, or among an enumerant's parameters.
type Operand struct {
	Kind  Kind
	Count Count
}

// A Count says how often an operand occurs.
type Count uint8

const (
	One Count = iota
	ZeroOrOne
	ZeroOrMore
)

// A Kind is a kind of operand. Kinds that belong to an extended set have no constant.
type Kind uint8

// A Category says how an operand of some kind is encoded.
type Category uint8

const (
	ID        Category = iota
	Literal            // a number or a string
	ValueEnum          // one enumerant, then its parameters
	BitEnum            // a mask, then the parameters of each bit from the lowest
	Composite          // the kind's parts, in turn
)

type kindInfo struct {
	name       string
	category   Category
	enumerants []Enumerant // by value
	parts      []Operand
}

// An Enumerant is one value, or one bit, of an enumerated kind.
type Enumerant struct {
	Value      uint32
	Name       string
	Parameters []Operand
}

// A Set is a list of instructions, ordered by number.
type Set []Instruction

type extendedSet struct {
	name      string
	versioned bool // name is a prefix, and a version follows it
	set       Set
}

// Lookup returns the instruction with the given number, or nil.
func (s Set) Lookup(number uint32) *Instruction {
	i, ok := slices.BinarySearchFunc(s, number, func(in Instruction, n uint32) int { return cmp.Compare(in.Number, n) })
	if !ok {
		return nil
	}
	return &s[i]
}

// Extended returns the set that OpExtInstImport imports under the given name, or nil.
func Extended(name string) Set {
	for _, e := range extendedSets {
		if name == e.name || e.versioned && strings.HasPrefix(name, e.name) {
			return e.set
		}
	}
	return nil
}

// Form returns the opcode's name and operands, or nil if the grammar has no such opcode.
func (op Op) Form() *Instruction { return core.Lookup(uint32(op)) }

func (op Op) String() string {
	if form := op.Form(); form != nil {
		return form.Name
	}
	return fmt.Sprintf("Op(%d)", uint16(op))
}

func (k Kind) String() string { return kinds[k].name }

// Category says how operands of this kind are encoded.
func (k Kind) Category() Category { return kinds[k].category }

// Parts returns what a composite kind consists of.
func (k Kind) Parts() []Operand { return kinds[k].parts }

// Enumerants returns the values of an enumerated kind, in order.
func (k Kind) Enumerants() []Enumerant { return kinds[k].enumerants }

// Enumerant returns the enumerant with the given value, or nil.
func (k Kind) Enumerant(value uint32) *Enumerant {
	all := k.Enumerants()
	i, ok := slices.BinarySearchFunc(all, value, func(e Enumerant, v uint32) int { return cmp.Compare(e.Value, v) })
	if !ok {
		return nil
	}
	return &all[i]
}

// Format names a value of an enumerated kind, joining the bits of a mask with "|".
func (k Kind) Format(value uint32) string {
	if e := k.Enumerant(value); e != nil {
		return e.Name
	}
	if lowest := value & -value; k.Category() == BitEnum && value != lowest {
		return k.Format(lowest) + "|" + k.Format(value&^lowest)
	}
	return fmt.Sprintf("%s(%d)", k, value)
}
