// Package mir is the machine IR of the CPU back ends: a processor's own instructions, in SSA
// form, on registers that are not yet real ones.
//
// A [Func] is built in one pass, in the order of its blocks, and optimises as it goes: a pure
// instruction that is available already is not emitted again, and one that does not change in a
// loop goes before the loop. [Func.Assemble] then drops dead code, gives values registers and
// hands the instructions to an [Encoder].
//
// The code has no stack. All that it keeps in memory is in a frame that the host supplies.
package mir

// A Reg is a value in a virtual register.
type Reg int32

const (
	None  Reg = iota // no value, or one that does not matter
	Frame            // the address of the frame
)

// A Class is a kind of register.
type Class uint8

// The classes.
const (
	NoClass Class = iota
	Int
	Vector
	Mask // on processors that have registers for masks
	classes
)

// An Effect says how freely an instruction may be moved or dropped.
type Effect uint8

// The effects.
const (
	Pure   Effect = iota // depends only on its operands, and never traps
	Reads                // stays in place, but is dropped if its result is unused
	Writes               // stays in place
)

// A Form is one kind of instruction, and what it asks of the register allocator.
type Form struct {
	Result Class
	Effect Effect
	// Ties has a bit for each operand whose register the result may overwrite. If it is not 0, one of them must be.
	Ties uint8
	// Folds has a bit for each operand that may stay in the frame. At most one does.
	Folds    uint8
	Distinct bool  // the result is written before the last operand is read
	Temp     Class // of a register that the instruction needs for itself
	Clobbers bool  // no register survives
	Slow     bool  // it may take as long as a hundred others
	Encoding any   // the target's own
}

// An Instr is an instruction. An access has the base and the index of its address as its
// first operands, and the displacement as Imm.
type Instr struct {
	Form  *Form
	Imm   int64
	Args  [4]Reg
	Scale uint8 // of the index
	Aux   uint8 // a second constant, such as a lane or a condition
	Dst   Reg

	// The real registers, once they are chosen.
	At            [4]Phys
	DstAt, TempAt Phys
}

// A Phys is the number of a real register in its class, or InFrame.
type Phys int8

// InFrame is the place of an operand that an instruction reads from [Func.Home].
const InFrame Phys = -1

// An Address is the byte Base + Index*Scale + Disp. Index may be None, and Scale is 1, 2, 4 or 8.
type Address struct {
	Base, Index Reg
	Scale       uint8
	Disp        int32
}

// Plus returns the address that many bytes further on.
func (a Address) Plus(bytes int) Address {
	a.Disp += int32(bytes)
	return a
}

// Access returns an instruction that reaches a, with up to two further operands.
//
//go:noinline
func (a Address) Access(form *Form, operands ...Reg) Instr {
	in := Instr{Form: form, Args: [4]Reg{a.Base, a.Index}, Scale: a.Scale, Imm: int64(a.Disp)}
	copy(in.Args[2:], operands)
	return in
}

// A block is a run of instructions. It ends in no edge, in one, or in a test and two, of which
// the first is taken if the test holds.
type block struct {
	params []Reg
	code   []Instr
	test   Instr
	edges  []*edge
	preds  []*edge

	loop  *Loop // the innermost
	heads bool  // it is that loop's header
	cold  bool
	idom  *block
	depth int // in the dominator tree

	start, end int32 // positions in the whole function
	entry      *registers
	exit       registers
	label      int
}

type edge struct {
	from, to *block
	args     []Reg
	moves    []Instr
}

// weight orders blocks by how often they are likely to run.
func (b *block) weight() int {
	if b.cold {
		return 0
	}
	return 1 + b.loop.depth
}

// A Loop is a run of neighbouring blocks. The whole function is one too, of depth 0.
type Loop struct {
	parent      *Loop
	depth       int
	before      *block // where invariant instructions go
	header      *block
	first, last int // in the function's blocks
	vars        int // the first of the variables that it carries
	open, inner bool
	polls       bool
	rounds      int
	cost        int // of one round, without the loops inside that poll for themselves
}

// value is what is known of a Reg.
type value struct {
	class    Class
	constant bool // it is imm, or for a vector or mask the bytes that the frame starts with
	stored   bool // its home holds it from its definition on
	block    *block
	index    int32 // of its instruction in the block, or -1
	home     int32 // offset in the frame, or 0 if it has none yet
	imm      int64
}
