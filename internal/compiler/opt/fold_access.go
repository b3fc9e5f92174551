package opt

import (
	"encoding/binary"
	"math/bits"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/linear"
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
	_, ok := ArgumentPosition(v)
	return ok
}

// ArgumentPosition returns the byte at which v loads from an argument, if it loads a fixed part of one.
func ArgumentPosition(v *ir.Value) (int64, bool) {
	if v.Op != ir.OpLoad || v.Mem.Space != ir.Argument {
		return 0, false
	}
	at, fixed := position(v)
	return at, fixed && at%int64(v.Type.Scalar().Size()) == 0
}

// peel moves one step of an index's arithmetic into the access, and reports whether it did.
// With a scale of 4, the index 3*i + 2 first becomes 3*i with an offset of 8, and then i with a scale of 12.
func (f *folder) peel(v *ir.Value) bool {
	index := v.Args[0]
	if !exactly(v.Scale).within(interval{1, maxScale}) || !exactly(v.Offset).within(interval{-maxOffset, maxOffset}) {
		return false
	}
	movable := func(n int64) bool {
		return exactly(n).within(int32Interval) && exactly(v.Offset+n*v.Scale).within(interval{-maxOffset, maxOffset})
	}
	if n, ok := index.Int(); ok {
		if movable(n) {
			v.Args[0], v.Scale, v.Offset = f.int(ir.I32, 0), int64(edit.Accessed(v).Scalar().Size()), v.Offset+n*v.Scale
		}
		return false
	}
	wide := index.Type.Bits() == 64
	if x, c := linear.Split(index); c != 0 && movable(c) {
		_, exact := f.exactOffset(index)
		// The sum is in range of the memory, which may show that the other term cannot have wrapped around.
		before, ok := f.reach(v).sub(exactly(c))
		if wide || exact != 0 || ok && before.within(intervalOf(x.Type)) {
			v.Args[0], v.Offset = x, v.Offset+c*v.Scale
			return true
		}
	}
	if index.Op == ir.OpConvert {
		x := index.Args[0]
		if scalarInt(x.Type) && 32 <= x.Type.Bits() && x.Type.Bits() <= index.Type.Bits() && f.of(x).within(intervalOf(index.Type)) {
			v.Args[0] = x
			return true
		}
	}
	form := f.multiples(index, false)
	factor := commonFactor(form)
	if wide && factor == 1 {
		// Positions wrap around as 64-bit indices do, so any factor could move. But cutting an index to 32 bits is right only
		// if its scale has not brought it back into range, as an odd factor can. The size of an element is trusted not to.
		form = f.multiples(index, true)
		factor = gcd(commonFactor(form), max(v.Mem.Stride, 1)/gcd(max(v.Mem.Stride, 1), v.Scale)<<16)
	}
	if factor <= 1 || factor > maxScale/v.Scale {
		return false
	}
	v.Args[0], v.Scale = f.divided(form, factor), v.Scale*factor
	return true
}

// multiples reads an index as a sum of products with constants, such as 12*y + 3*x.
func (f *folder) multiples(index *ir.Value, mayWrap bool) linear.Form {
	return linear.Of(index, func(t linear.Term) bool {
		v := t.Value
		isSum := v.Op == ir.OpAdd || v.Op == ir.OpSub
		if t.Scale != 1 && t.Scale != -1 || !isSum && linear.Multiplier(v) <= 0 {
			return false
		}
		_, exact := unwrapped(v.Op, v.Type, f.of(v.Args[0]), f.of(v.Args[1]))
		return exact || mayWrap
	})
}

// commonFactor returns a positive number that divides each scale of a form. It is 1 if the form has an offset.
func commonFactor(form linear.Form) int64 {
	factor := int64(0)
	for _, t := range form.Terms {
		factor = gcd(factor, max(t.Scale, -t.Scale))
	}
	if form.Offset != 0 || factor <= 0 {
		return 1
	}
	return factor
}

// divided emits a form with each scale divided by a factor.
func (f *folder) divided(form linear.Form, factor int64) (sum *ir.Value) {
	for _, t := range form.Terms {
		op, scale := ir.OpAdd, t.Scale/factor
		if scale < 0 && sum != nil {
			op, scale = ir.OpSub, -scale
		}
		product := f.op(ir.OpMul, t.Value, f.int(t.Value.Type, scale))
		if sum == nil {
			sum = product
		} else {
			sum = f.op(op, sum, product)
		}
	}
	return sum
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
