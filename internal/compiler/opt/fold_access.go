package opt

import (
	"encoding/binary"
	"math/bits"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

const (
	maxOffset = 1 << 23 // what fits in a device's instruction
	maxScale  = 1 << 20
	// Arguments up to this size sit in a device's constant bank, where an early load costs no register.
	maxEarlyArgument = 256
)

func (f *folder) access(v *ir.Value) {
	for range maxRuleDepth {
		if !f.peel(v) {
			break
		}
	}
	space := v.Mem.Space
	at, fixed := position(v)
	switch {
	case v.Op != ir.OpLoad:
		f.emit(v)
		f.clobber(v)
		if v.Op == ir.OpStore {
			f.known.put(available{v, v.Args[1], f.scope, f.epochs[space]})
		}
	case space == ir.Constant && fixed && v.Type.Lanes() == 1:
		var word [8]byte
		copy(word[:v.Type.Size()], v.Mem.Data[at:])
		n := binary.LittleEndian.Uint64(word[:])
		if v.Type == ir.Bool {
			n = min(n, 1)
		}
		f.replaced.Set(v, f.k.Const(v.Type, n))
	default:
		epoch := f.epochs[space]
		if clobbers(v) == 0 {
			epoch = 0
		}
		if earlier := f.lookup(v, epoch); earlier != nil {
			f.replaced.Set(v, earlier)
		} else {
			f.place(v, launchLoad(v) && v.Mem.Size() <= maxEarlyArgument, epoch)
		}
	}
}

// launchLoad reports whether v loads a fixed part of an argument, which is safe anywhere.
func launchLoad(v *ir.Value) bool {
	if v.Op != ir.OpLoad || v.Mem.Space != ir.Argument {
		return false
	}
	at, fixed := position(v)
	return fixed && at%int64(v.Type.Scalar().Size()) == 0
}

// peel moves one step of an index's arithmetic into the access, and reports whether it did.
func (f *folder) peel(v *ir.Value) bool {
	index := v.Args[0]
	if !exactly(v.Scale).within(span{1, maxScale}) || !exactly(v.Offset).within(span{-maxOffset, maxOffset}) {
		return false
	}
	movable := func(n int64) bool {
		return exactly(n).within(int32Span) && exactly(v.Offset+n*v.Scale).within(span{-maxOffset, maxOffset})
	}
	if n, ok := index.Int(); ok {
		if movable(n) {
			v.Args[0], v.Scale, v.Offset = f.int(ir.I32, 0), int64(edit.Accessed(v).Scalar().Size()), v.Offset+n*v.Scale
		}
		return false
	}
	wide := index.Type.Bits() == 64
	if x, c := offsetOf(index); c != 0 && movable(c) {
		_, exact := f.exactOffset(index)
		// The sum is in range of the memory, which may show that the other term cannot have wrapped round.
		before, ok := f.reach(v).sub(exactly(c))
		if wide || exact != 0 || ok && before.within(spanOf(x.Type)) {
			v.Args[0], v.Offset = x, v.Offset+c*v.Scale
			return true
		}
	}
	if index.Op == ir.OpConvert {
		x := index.Args[0]
		if scalarInt(x.Type) && 32 <= x.Type.Bits() && x.Type.Bits() <= index.Type.Bits() && f.of(x).within(spanOf(index.Type)) {
			v.Args[0] = x
			return true
		}
	}
	factor := f.factor(index, 4, false)
	if wide && factor == 1 {
		// Positions wrap round as 64-bit indices do, so any factor could move. But cutting an index to 32 bits is right only
		// if its scale has not brought it back into range, as an odd factor can. The size of an element is trusted not to.
		factor = gcd(f.factor(index, 4, true), max(v.Mem.Stride, 1)/gcd(max(v.Mem.Stride, 1), v.Scale)<<16)
	}
	if factor <= 1 || factor > maxScale/v.Scale {
		return false
	}
	v.Args[0], v.Scale = f.divided(index, factor), v.Scale*factor
	return true
}

// factor returns a positive constant by which each term of a sum has been multiplied.
func (f *folder) factor(v *ir.Value, depth int, mayWrap bool) int64 {
	if depth == 0 || len(v.Args) != 2 {
		return 1
	}
	if _, ok := unwrapped(v.Op, v.Type, f.of(v.Args[0]), f.of(v.Args[1])); !ok && !mayWrap {
		return 1
	}
	if v.Op == ir.OpAdd || v.Op == ir.OpSub {
		return gcd(f.factor(v.Args[0], depth-1, mayWrap), f.factor(v.Args[1], depth-1, mayWrap))
	}
	if n := multiplier(v); n > 0 {
		return n
	}
	return 1
}

// multiplier returns the constant that v multiplies its first operand by, or 0.
func multiplier(v *ir.Value) int64 {
	if v.Op != ir.OpMul && v.Op != ir.OpShl {
		return 0
	}
	n, ok := v.Args[1].Int()
	switch {
	case ok && v.Op == ir.OpMul:
		return n
	case ok && 0 <= n && n < int64(v.Type.Bits()-1):
		return 1 << n
	}
	return 0
}

func (f *folder) divided(v *ir.Value, factor int64) *ir.Value {
	if v.Op == ir.OpAdd || v.Op == ir.OpSub {
		return f.op(v.Op, f.divided(v.Args[0], factor), f.divided(v.Args[1], factor))
	}
	return f.op(ir.OpMul, v.Args[0], f.int(v.Type, multiplier(v)/factor))
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

func powerOfTwo(n int64) (log int64, ok bool) {
	return int64(bits.TrailingZeros64(uint64(n))), n > 0 && n&(n-1) == 0
}
