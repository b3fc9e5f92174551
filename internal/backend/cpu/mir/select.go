package mir

import "github.com/gokiln/kiln/ir"

// A Cond compares two integers of 32 or 64 bits. Op is OpEq, OpNe, OpLt or OpLe.
type Cond struct {
	Op   ir.Op
	Type ir.Type
	X, Y Reg
}

// Not returns the opposite condition.
func (c Cond) Not() Cond {
	switch c.Op {
	case ir.OpEq:
		c.Op = ir.OpNe
	case ir.OpNe:
		c.Op = ir.OpEq
	case ir.OpLt:
		c.Op, c.X, c.Y = ir.OpLe, c.Y, c.X
	default:
		c.Op, c.X, c.Y = ir.OpLt, c.Y, c.X
	}
	return c
}

// Abilities says what a processor's vectors can do beyond the least.
type Abilities struct {
	MaskedBits       int  // the narrowest lanes that are loaded and stored under a mask, or 0 for none
	SlowMaskedStores bool // they are worth a branch to avoid
	Gathers          bool
	Scatters         bool
	PermutesTwo      bool
	ConvertsHalves   bool // between F32 and half a vector of F16, and from half a vector of U16 to U32
	CountsOnes       bool // of a scalar too
}

// A Selector emits one processor's instructions into a Func, for one register at a time.
//
// Types have 32 or 64 bits, but in accesses: narrower integers are extended to 32 bits when they
// are loaded. The upper half of an integer register that holds 32 bits is unspecified.
// A mask is for lanes of 32 bits unless a type says otherwise, and None stands for all lanes.
// The methods that say so return None for what the processor has no instruction for.
type Selector interface {
	Abilities() Abilities

	// Scalar has OpAdd, OpSub, OpMul, OpMulHigh, OpDiv, OpAnd, OpOr, OpXor, OpShl, OpShr, OpTrailingZeros and perhaps OpPopCount.
	// A division must not overflow.
	Scalar(op ir.Op, t ir.Type, x, y Reg) Reg
	// Extend fills all 64 bits from the low bits that a t has.
	Extend(t ir.Type, x Reg) Reg
	// Test returns the instruction for Func.Branch.
	Test(c Cond) Instr
	// Truth returns 0 or 1.
	Truth(c Cond) Reg
	Choose(c Cond, ifTrue, ifFalse Reg) Reg
	// Load and LoadAll, which fills a vector, return the instruction, since it may be pure.
	Load(t ir.Type, a Address) Instr
	LoadAll(t ir.Type, a Address) Instr
	// Store takes a float from the first lane of a vector.
	Store(t ir.Type, a Address, x Reg)
	// Atomic has OpAtomicLoad, OpAtomicSwap, OpAtomicAdd and OpAtomicCAS, all sequentially consistent.
	Atomic(op ir.Op, t ir.Type, a Address, x, y Reg) Reg

	// Vector applies an operator lane by lane, or returns None. The counts of shifts are below the width.
	Vector(op ir.Op, t ir.Type, x, y, z Reg) Reg
	// Uniform returns None unless it has a quicker way for operands whose lanes are all alike. It has
	// OpDiv, OpSqrt, and OpConvert between a float and an integer, which is in an integer register.
	Uniform(op ir.Op, to, from ir.Type, x, y Reg) Reg
	// Packed applies an operator to lanes of 8 or 16 bits, or returns None. The counts of shifts are
	// constants. OpEq gives all ones or all zeros in each lane, and OpSelect takes that.
	Packed(op ir.Op, t ir.Type, x, y, z Reg) Reg
	// Pack halves the size of the lanes of t, whose upper halves are zeros. Each quad gets those of x and then those of y.
	Pack(t ir.Type, x, y Reg) Reg
	// MulLow multiplies the low halves of lanes, which are taken as t. For I16 it may return None, and
	// the upper halves of x or those of y must be zeros.
	MulLow(t ir.Type, x, y Reg) Reg
	// Compare returns a mask for lanes of t, which may be the opposite of the one wanted.
	Compare(op ir.Op, t ir.Type, x, y Reg) (mask Reg, inverted bool)
	Blend(t ir.Type, mask, ifTrue, ifFalse Reg) Reg
	// Convert is between types of one width, Widen takes half of the lanes to twice theirs, and
	// Narrow joins two halves. Each may return None, but not from integers to integers, from
	// floats to floats, or between I32 and F32.
	Convert(to, from ir.Type, x Reg) Reg
	Widen(to, from ir.Type, x Reg, half int) Reg
	Narrow(to, from ir.Type, low, high Reg) Reg
	Broadcast(t ir.Type, x Reg) Reg
	// First returns lane 0 as an integer.
	First(t ir.Type, x Reg) Reg
	// Permute returns the words of x that indices name, modulo their number.
	Permute(x, indices Reg) Reg
	// PermuteTwo is the same for the words of x and then y.
	PermuteTwo(x, y, indices Reg) Reg
	// Shuffle and ShuffleBytes work within each quad of 16 bytes. The first takes two words of x
	// and then two of y. In the second, an index of 0x80 gives zero.
	Shuffle(x, y Reg, words [4]int) Reg
	ShuffleBytes(x, indices Reg) Reg

	// ConstMask has a bit for each lane, and MaskOf takes 0 or 1 for all.
	ConstMask(bits uint64) Reg
	MaskOf(x Reg) Reg
	// Logic has OpAnd, OpOr and OpXor; and OpSub, which keeps the lanes of x that are not in y.
	Logic(op ir.Op, x, y Reg) Reg
	// Bits returns an integer of 64 bits with one for each lane.
	Bits(mask Reg) Reg
	WidenMask(mask Reg, half int) Reg
	NarrowMask(low, high Reg) Reg

	// A narrow t is moved for as many lanes as 32 bits would be.
	LoadVector(t ir.Type, a Address, mask Reg) Reg
	StoreVector(t ir.Type, a Address, x, mask Reg)
	// Prefetch asks for a cache line, which need not exist.
	Prefetch(a Address)
	// LoadWidened fills lanes of 16 bits from bytes.
	LoadWidened(t ir.Type, a Address) Reg
	// LoadQuad returns x with one quad replaced. Quad 0 comes first, and needs no x.
	LoadQuad(a Address, x Reg, quad int) Reg
	StoreQuad(a Address, x Reg, quad int)
	// The index of these is a vector of I32, of which lanes of 64 bits take one half.
	Gather(t ir.Type, a Address, half int, mask Reg) Reg
	Scatter(t ir.Type, a Address, half int, x, mask Reg)

	// Pause returns to the host, which may resume. Leave returns for good. Switch gives the next gang its turn.
	Pause() Instr
	Leave() Instr
	Switch() Instr
}
