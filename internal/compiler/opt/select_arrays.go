package opt

import (
	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/linear"
	"github.com/gokiln/kiln/ir"
)

const (
	maxCases      = 16   // elements that one access may choose among
	maxAllCases   = 2000 // of all accesses to an array, the fallbacks' among them
	maxChosenSize = 256  // bytes of an array that is worth the registers
	accessCost    = 3    // of a load or store in a thread's memory, counted in selections
	loopWeight    = 8    // how many iterations a loop is taken to make
)

// SelectArrays lets small private arrays become registers although a few accesses have indices
// that only the run knows, as in an insertion sort or a swap of rows. Such a load becomes a
// selection among the elements that it may reach, and such a store one selection for each.
// That leaves only constant positions, for [Promote].
func (o *Optimizer) SelectArrays(k *ir.Kernel) {
	if !hasVariables(k) {
		return
	}
	reaches := findReaches(k)
	savings, added := map[*ir.Memory]int64{}, map[*ir.Memory]int{}
	refused := map[*ir.Memory]bool{}
	var weigh func(block *ir.Block, weight int64)
	weigh = func(block *ir.Block, weight int64) {
		if o.Fallbacks[block] {
			weight = 0
		}
		for _, v := range block.Values {
			if edit.Accesses(v) && v.Mem.Space == ir.Private {
				c, dynamic := reaches[v]
				savings[v.Mem] += weight * (accessCost - int64(len(c.cases)))
				added[v.Mem] += len(c.cases)
				tooMany := len(c.cases) == 0 || len(c.cases) > maxCases && weight > 0 || added[v.Mem] > maxAllCases
				refused[v.Mem] = refused[v.Mem] || dynamic && tooMany
			}
			for _, inner := range v.Blocks {
				if v.Op == ir.OpLoop {
					weigh(inner, min(weight*loopWeight, 1<<30))
				} else {
					weigh(inner, weight)
				}
			}
		}
	}
	weigh(k.Body, 1)
	edit.Rewrite(k, k.Body, func(b *ir.Builder, v *ir.Value) *ir.Value {
		if c, dynamic := reaches[v]; dynamic && savings[v.Mem] > 0 && !refused[v.Mem] {
			o.Selected = true
			return c.emit(b, v)
		}
		return v
	})
}

// A reach lists the places that an access may reach. It has no cases if the access must stay as it is.
type reach struct {
	depth int // the selector is so many first operands down from the index
	cases []reachCase
}

// A reachCase is the byte that an access reaches when its selector has a value.
type reachCase struct{ value, at int64 }

// findReaches returns a reach for each access to a private array at no constant position.
func findReaches(k *ir.Kernel) map[*ir.Value]reach {
	reaches := map[*ir.Value]reach{}
	r := newRanges(k)
	defer r.release()
	r.scan(k.Body, nil, nil, func(v *ir.Value) []*ir.Value {
		if edit.Accesses(v) && v.Mem.Space == ir.Private {
			if _, constant := position(v); !constant {
				reaches[v] = r.reachOf(v)
			}
		}
		return nil
	})
	return reaches
}

func (r *ranges) reachOf(v *ir.Value) (c reach) {
	t := edit.Accessed(v)
	if v.Mem.Size() > maxChosenSize || v.Op.Atomic() || t.Lanes() > 1 || v.Scale <= 0 || v.Scale > maxChosenSize || v.Args[0].Type.Bits() < 32 {
		return c
	}
	// The index of m[row][2] is row*columns + 2, which has only as many values as row.
	// That holds if the arithmetic cannot wrap around.
	selector, step, first := v.Args[0], v.Scale, v.Offset
	small := interval{-maxChosenSize, maxChosenSize}
	if base, n := linear.Split(selector); n != 0 && base == selector.Args[0] && exactly(n).within(small) && r.of(base).within(small) && r.of(base).lo+n >= 0 {
		selector, first, c.depth = base, first+n*step, c.depth+1
	}
	if n := linear.Multiplier(selector); n > 0 && n <= maxChosenSize && r.of(selector.Args[0]).within(interval{0, maxChosenSize}) {
		selector, step, c.depth = selector.Args[0], step*n, c.depth+1
	}
	size, values := int64(t.Size()), r.of(selector)
	for at := int64(0); at+size <= v.Mem.Size(); at += size {
		value := (at - first) / step
		if value*step == at-first && exactly(value).within(values) {
			c.cases = append(c.cases, reachCase{value, at})
		}
	}
	return c
}

// emit returns what stands for the access v. It selects bits, since the other elements may have other types.
func (c reach) emit(b *ir.Builder, v *ir.Value) (result *ir.Value) {
	selector, bits := v.Args[0], arith.Unsigned(int64(edit.Accessed(v).Size()))
	for range c.depth {
		selector = selector.Args[0]
	}
	for _, option := range c.cases {
		access := ir.Value{Op: ir.OpLoad, Type: bits, Mem: v.Mem, Args: []*ir.Value{b.Int(ir.I32, 0)}, Scale: v.Scale, Offset: option.at}
		element, chosen := b.Emit(access), b.Eq(selector, b.Int(selector.Type, option.value))
		switch {
		case v.Op == ir.OpStore:
			access.Op, access.Type = ir.OpStore, ir.Void
			access.Args = []*ir.Value{access.Args[0], b.Select(chosen, reinterpret(b, bits, v.Args[1]), element)}
			b.Emit(access)
		case result == nil:
			result = element
		default:
			result = b.Select(chosen, element, result)
		}
	}
	if v.Op == ir.OpStore {
		return nil
	}
	return reinterpret(b, v.Type, result)
}
