package edit

import "github.com/gokiln/kiln/ir"

// Effects is a set of things that an instruction does, itself or in the blocks inside it.
type Effects uint16

// The effects.
const (
	Loads        Effects = 1 << iota
	BufferStores         // atomic ones too
	SharedStores
	PrivateStores
	Atomics
	Checks
	Prints
	Loops
	GroupOps
	SubgroupOps
	Breaks    // out of the loop around the instruction
	Continues // likewise
	Returns

	Stores     = BufferStores | SharedStores | PrivateStores
	Convergent = GroupOps | SubgroupOps
	Escapes    = Breaks | Continues | Returns
)

// A Summary describes some code.
type Summary struct {
	Effects Effects
	Size    int // in instructions, roughly as a device has them
	Depth   int // of its conditionals and loops
}

// Has reports whether the code has any of the effects.
func (s Summary) Has(e Effects) bool { return s.Effects&e != 0 }

// Summarize describes instructions. To ask about many that nest, use a [Contents].
func Summarize(values ...*ir.Value) Summary { return (*Contents)(nil).Of(values...) }

// Contents summarises code, and remembers conditionals and loops as they were when first asked about.
type Contents struct{ known map[*ir.Value]Summary }

// Of summarises instructions.
func (c *Contents) Of(values ...*ir.Value) (sum Summary) {
	for _, v := range values {
		s := Summary{Effects: ownEffects(v), Size: weight(v)}
		if len(v.Blocks) > 0 {
			s = c.control(v)
		}
		sum.Effects |= s.Effects
		sum.Size += s.Size
		sum.Depth = max(sum.Depth, s.Depth)
	}
	return sum
}

// Forget drops what is known of a conditional or loop that has changed.
func (c *Contents) Forget(v *ir.Value) { delete(c.known, v) }

func (c *Contents) control(v *ir.Value) Summary {
	if c == nil {
		return c.inside(v)
	}
	s, ok := c.known[v]
	if !ok {
		s = c.inside(v)
		if c.known == nil {
			c.known = map[*ir.Value]Summary{}
		}
		c.known[v] = s
	}
	return s
}

func (c *Contents) inside(v *ir.Value) (s Summary) {
	for _, block := range v.Blocks {
		inner := c.Of(block.Values...)
		s.Effects |= inner.Effects
		s.Size += inner.Size
		s.Depth = max(s.Depth, inner.Depth+1)
	}
	if v.Op == ir.OpLoop {
		s.Effects = s.Effects&^(Breaks|Continues) | Loops
	}
	return s
}

// weight counts the operators that devices build from many instructions as that many.
func weight(v *ir.Value) int {
	n := 1
	switch v.Op {
	case ir.OpSqrt, ir.OpRsqrt, ir.OpRecip, ir.OpExp2, ir.OpLog2:
		n = 4
	case ir.OpDiv, ir.OpRem, ir.OpExp, ir.OpLog:
		n = 8
	case ir.OpSin, ir.OpCos, ir.OpTanh, ir.OpPow:
		n = 25
	case ir.OpAtomicAdd:
		if v.Type == ir.F32 { // with the loop that keeps denormals
			n = 40
		}
	}
	if n > 1 && v.Type.Scalar() == ir.F64 {
		n *= 6
	}
	return n * max(v.Type.Lanes(), 1)
}

// Clobbers returns the effects after which a load from a space may give another value.
func Clobbers(space ir.Space) Effects {
	if space == ir.Buffer || space == ir.Shared {
		return storesTo(space) | Atomics | Convergent
	}
	return storesTo(space)
}

func storesTo(space ir.Space) Effects {
	return [...]Effects{ir.Buffer: BufferStores, ir.Shared: SharedStores, ir.Private: PrivateStores}[space]
}

func ownEffects(v *ir.Value) (e Effects) {
	op := v.Op
	switch {
	case op.Pure():
		return 0
	case op == ir.OpCheck:
		return Checks
	case op == ir.OpPrint:
		return Prints
	case op == ir.OpBreak:
		return Breaks
	case op == ir.OpContinue:
		return Continues
	case op == ir.OpReturn:
		return Returns
	case op.GroupWide():
		return GroupOps
	case op.SubgroupWide():
		return SubgroupOps
	}
	if op.Reads() {
		e |= Loads
	}
	if op.Writes() {
		e |= storesTo(v.Mem.Space)
	}
	if op.Atomic() {
		e |= Atomics
	}
	return e
}
