// Package linear reads an integer as a linear form: a sum of multiples of other values, plus a constant.
//
// With t = y*4 and u = t + x, the value u - 3 is the form 4*y + 1*x - 3. Counters, bounds, positions
// and the back ends' ways round wrong drivers all need to see that, and differ only in how deep they look.
//
// A form equals its value modulo 2^n, for a type of n bits. A caller that needs it to be equal as a
// whole number must keep out of the instructions that may wrap around.
package linear

import (
	"slices"

	"github.com/gokiln/kiln/ir"
)

// A Term is Scale * Value.
type Term struct {
	Value *ir.Value
	Scale int64
}

// A Form is the sum of its terms and Offset. No value is in two terms, and no Scale is zero.
type Form struct {
	Terms  []Term // from left to right
	Offset int64
}

// MaxTerms is about the most terms that a form has. What would give more stays whole.
const MaxTerms = 8

// maxSteps bounds the instructions that one form looks into, which may be shared many times over.
const maxSteps = 64

// Of returns the form of an integer. It looks into each linear instruction that open allows: sums,
// differences, negations, products with a constant, and conversions that change only the sign.
func Of(v *ir.Value, open func(Term) bool) Form {
	var form Form
	var room [MaxTerms + 1]Term
	work := append(room[:0], Term{v, 1})
	for steps := 0; len(work) > 0; steps++ {
		t := work[len(work)-1]
		work = work[:len(work)-1]
		s, isLinear := stepOf(t.Value)
		if !isLinear || steps >= maxSteps || len(form.Terms)+len(work) >= MaxTerms || !open(t) {
			form.add(t)
			continue
		}
		form.Offset += t.Scale * s.offset
		if s.right.Value != nil {
			work = append(work, Term{s.right.Value, t.Scale * s.right.Scale})
		}
		work = append(work, Term{s.left.Value, t.Scale * s.left.Scale})
	}
	return form
}

func (f *Form) add(t Term) {
	at := slices.IndexFunc(f.Terms, func(other Term) bool { return other.Value == t.Value })
	if at < 0 {
		at = len(f.Terms)
		f.Terms = append(f.Terms, Term{Value: t.Value})
	}
	f.Terms[at].Scale += t.Scale
	if f.Terms[at].Scale == 0 {
		f.Terms = slices.Delete(f.Terms, at, at+1)
	}
}

// Substitute returns the form with v in place of the terms of part, which is v's own form.
// It is false unless the form has all those terms.
func (f Form) Substitute(v *ir.Value, part Form) (Form, bool) {
	if slices.ContainsFunc(part.Terms, func(t Term) bool { return !slices.Contains(f.Terms, t) }) {
		return f, false
	}
	f.Terms = slices.DeleteFunc(slices.Clone(f.Terms), func(t Term) bool { return slices.Contains(part.Terms, t) })
	f.Offset -= part.Offset
	f.add(Term{v, 1})
	return f, true
}

// A step is one instruction, read as left + right + offset. Right may be absent.
type step struct {
	left, right Term
	offset      int64
}

func stepOf(v *ir.Value) (s step, isLinear bool) {
	if !v.Type.IsInt() {
		return s, false
	}
	switch v.Op {
	case ir.OpAdd:
		if v.Args[1].Op == ir.OpConst {
			return step{left: Term{v.Args[0], 1}, offset: signed(v.Args[1])}, true
		}
		return step{left: Term{v.Args[0], 1}, right: Term{v.Args[1], 1}}, true
	case ir.OpSub:
		return step{left: Term{v.Args[0], 1}, right: Term{v.Args[1], -1}}, true
	case ir.OpNeg:
		return step{left: Term{v.Args[0], -1}}, true
	case ir.OpMul, ir.OpShl:
		n := Multiplier(v)
		return step{left: Term{v.Args[0], n}}, n != 0
	case ir.OpConvert:
		from := v.Args[0].Type
		return step{left: Term{v.Args[0], 1}}, from.IsInt() && from.Size() == v.Type.Size()
	}
	return s, false
}

// signed reads a constant with a sign, whatever its type: adding the largest u32 is subtracting one.
func signed(c *ir.Value) int64 { return wrap(int64(c.Imm), c.Type) }

func wrap(n int64, t ir.Type) int64 {
	unused := 64 - t.Bits()
	return n << unused >> unused
}

// Additive reports whether a term is a sum, a difference or a negation. It suits [Of].
func Additive(t Term) bool {
	op := t.Value.Op
	return op == ir.OpAdd || op == ir.OpSub || op == ir.OpNeg
}

// Multiplier returns the constant that v multiplies its first operand by, or 0.
func Multiplier(v *ir.Value) int64 {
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

// Split returns the form base + offset that a scalar's own instruction gives, or else v and 0.
// Folding moves constants to the outside of a sum, so after it there is no more to find.
func Split(v *ir.Value) (base *ir.Value, offset int64) {
	if v.Op == ir.OpAdd && v.Type.Lanes() == 1 {
		if s, isLinear := stepOf(v); isLinear && s.right.Value == nil {
			return s.left.Value, s.offset
		}
	}
	return v, 0
}

// SplitBits is Split as a device's compiler sees it: through any number of constants, and through changes of sign.
func SplitBits(v *ir.Value) (base *ir.Value, offset int64) {
	form := Of(v, func(t Term) bool {
		return t.Value.Op == ir.OpConvert || t.Value.Op == ir.OpAdd && t.Value.Args[1].Op == ir.OpConst
	})
	return form.Terms[0].Value, wrap(form.Offset, v.Type)
}
