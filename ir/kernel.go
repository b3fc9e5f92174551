package ir

import (
	"fmt"
	"iter"

	"github.com/gokiln/kiln/internal/abi/intrinsic"
)

// A Kernel is a function that a device runs many times over.
//
// An element kernel, whose Rank is 1 to 3, runs once for each index below an extent, and uses
// [OpIndex]. A group kernel, whose Rank is 0, runs once for each thread of each group in a grid.
type Kernel struct {
	Name     string
	Rank     int
	Group    [3]int // threads in a group along each axis; zero for an element kernel
	Grid     [3]int // groups to launch when the caller names none; zero if the kernel carries no grid
	Extent   [3]int // of every launch, along the axes where the compiler knows it; ignored in a kernel that is given to it
	FastMath bool   // floats may be reordered and approximated, and taken to be finite
	Params   []Param
	Arrays   []*Memory // private, shared and constant
	Body     *Block

	values    int
	constants map[constant]*Value
}

// A Param is a scalar, with Value set, or a buffer or an argument array, with Mem set.
type Param struct {
	Name  string
	Value *Value
	Mem   *Memory
}

// A Space is a kind of memory.
type Space uint8

// The address spaces.
const (
	Buffer   Space = iota + 1 // a parameter in device memory; buffers may overlap
	Argument                  // a read-only parameter that is passed by value
	Constant                  // read-only Data
	Shared                    // one for each group, zero when it starts
	Private                   // one for each thread or index, unspecified until stored
)

var spaceNames = [...]string{"invalid", "buffer", "argument", "constant", "shared", "private"}

// String returns the name in the text form.
func (s Space) String() string {
	if int(s) >= len(spaceNames) {
		s = 0
	}
	return spaceNames[s]
}

// A Memory is an object that accesses name. Shared, private and constant arrays start at a
// multiple of 16 bytes, and parameters at a multiple of their Elem's lane size.
type Memory struct {
	Name  string
	Space Space
	// Elem is the type of an element. For a record it is the unsigned integer of the record's alignment.
	Elem     Type
	Stride   int64    // bytes in an element
	Count    int64    // elements; zero for a buffer, whose length is OpLen
	Length   int64    // of a buffer in every launch, where the compiler knows it; like Extent
	ReadOnly bool     // for a buffer: the kernel never writes through this parameter
	Data     []byte   // for a constant
	Floats   []Floats // for a record: those of its fields that are floats
	Punned   bool     // the source casts it, so what is stored as one type may be loaded as another; only gradients care
}

// Size returns the bytes in an array, and zero for a buffer.
func (m *Memory) Size() int64 { return m.Stride * m.Count }

// A Block is a list of instructions, of which the last, and only that, is a terminator.
type Block struct {
	Params []*Value // for a loop's block, the values carried from one round to the next
	Values []*Value
}

// A Value is an instruction and what it computes. Its [Op] says which fields matter.
type Value struct {
	Op        Op
	Type      Type
	Flags     Flags
	Intrinsic intrinsic.ID // for an OpTarget
	ID        int          // unique in the kernel, and below its NumValues
	Args      []*Value
	Imm       uint64
	Mem       *Memory
	Scale     int64
	Offset    int64
	Text      string // what a check or a print says
	Blocks    []*Block
	Results   []*Value
	Owner     *Value
	Pos       *Pos
}

// A Pos is a place in the source that a kernel was made from.
type Pos struct {
	File      string
	Line, Col int
	Func      string // the function that holds the place, if known
	Caller    *Pos   // where that function was called, if it was inlined

	inText bool // the place is the instruction's own in IR text, which is not printed
}

// String returns "file:line:col", or "-" for nil.
func (p *Pos) String() string {
	switch {
	case p == nil:
		return "-"
	case p.Col == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Col)
}

type constant struct {
	typ  Type
	bits uint64
}

// New returns a copy of v that has an ID in k, and is in no block yet.
func (k *Kernel) New(v Value) *Value {
	v.ID = k.values
	k.values++
	return &v
}

// NumValues returns a bound on the IDs in k, for tables indexed by them.
func (k *Kernel) NumValues() int { return k.values }

// Const returns the constant whose lanes have the low bits of bits. Equal constants are one Value.
func (k *Kernel) Const(t Type, bits uint64) *Value {
	if t.Scalar() == Bool {
		bits &= 1
	}
	key := constant{t, bits & (1<<t.Bits() - 1)}
	v := k.constants[key]
	if v == nil {
		if k.constants == nil {
			k.constants = map[constant]*Value{}
		}
		v = k.New(Value{Op: OpConst, Type: t, Imm: key.bits})
		k.constants[key] = v
	}
	return v
}

// Int returns an integer constant's value, extended by its type's sign. It is false for other values.
func (v *Value) Int() (int64, bool) {
	if v.Op != OpConst || !v.Type.IsInt() {
		return 0, false
	}
	if v.Type.IsSigned() {
		unused := 64 - v.Type.Bits()
		return int64(v.Imm) << unused >> unused, true
	}
	return int64(v.Imm), true
}

// Terminator returns the block's terminator, or nil if it has none yet.
//
//go:noinline
func (b *Block) Terminator() *Value {
	if n := len(b.Values); n > 0 && b.Values[n-1] != nil && b.Values[n-1].Op.Terminates() {
		return b.Values[n-1]
	}
	return nil
}

// All visits the instructions of b and of the blocks inside it, in the order of the text form.
func (b *Block) All() iter.Seq[*Value] {
	return func(yield func(*Value) bool) { b.walk(yield) }
}

func (b *Block) walk(yield func(*Value) bool) bool {
	for _, v := range b.Values {
		if !yield(v) {
			return false
		}
		for _, inner := range v.Blocks {
			if !inner.walk(yield) {
				return false
			}
		}
	}
	return true
}
