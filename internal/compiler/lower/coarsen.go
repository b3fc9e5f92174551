package lower

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// This is thread coarsening.
// A device reaches its memory's speed only with several loads in flight for each thread. Indices
// are independent, so a thread runs several in lock step, an instruction at a time: the loads of
// all of them come before the first store.

const (
	coarsening       = 4   // indices for each thread
	maxCoarsenedSize = 160 // instructions; a longer kernel has enough of its own to overlap
	maxCoarsenedRead = 128 // bytes an index; more would run out of registers
)

// A path is the way that most indices take through a light kernel.
//
// Where a kernel starts by testing the index against a border, the path follows the arm with more
// work. A thread whose indices do not all go that way runs them one by one.
type path struct {
	steps         []step
	read, written int // bytes an index
}

// A step is an instruction, or one side of a conditional that the path goes through.
type step struct {
	value *ir.Value
	arm   *ir.Block // of value, a conditional; the steps of the arm lie between its entry and its exit
	exit  bool
}

func (p *path) copies() int {
	if max(p.read, p.written) <= 2 && len(p.steps) <= maxCoarsenedSize/4 {
		return 2 * coarsening
	}
	return coarsening
}

// findPath returns nil for a kernel that should keep one index a thread. The code begins with start, which all indices share.
func findPath(code, start []*ir.Value) *path {
	var contents edit.Contents
	if all := contents.Of(code...); all.Size-contents.Of(start...).Size > maxCoarsenedSize || all.Has(edit.Loops|edit.Prints|edit.PrivateStores) {
		return nil
	}
	p, quiet := &path{}, true
	var follow func(values []*ir.Value) (returned, ok bool)
	follow = func(values []*ir.Value) (returned, ok bool) {
		for _, v := range values {
			inside := contents.Of(v)
			switch {
			case v.Op.Terminates():
				return v.Op == ir.OpReturn, true
			case v.Op == ir.OpIf && quiet && isBorder(v.Args[0], 10):
				if arm := busyArm(&contents, v); arm != nil {
					p.steps = append(p.steps, step{value: v, arm: arm})
					if returned, ok := follow(arm.Values); returned || !ok {
						return returned, ok
					}
					p.steps = append(p.steps, step{v, arm, true})
					continue
				}
			}
			if inside.Has(edit.Returns) {
				return false, false
			}
			quiet = quiet && !inside.Has(edit.Stores|edit.Atomics)
			p.steps = append(p.steps, step{value: v})
		}
		return false, false
	}
	_, ok := follow(code)
	for v := range (&ir.Block{Values: code}).All() {
		if v.Op == ir.OpLoad && v.Mem.Space == ir.Buffer {
			p.read += v.Type.Size()
		} else if v.Op.Writes() {
			p.written += edit.Accessed(v).Size()
		}
	}
	if !ok || p.read > maxCoarsenedRead {
		return nil
	}
	return p
}

// isBorder reports whether a condition compares the index with limits, so that neighbours mostly agree on it.
func isBorder(v *ir.Value, depth int) bool {
	switch v.Op {
	case ir.OpIndex:
		return true
	case ir.OpAnd, ir.OpOr:
		if v.Type != ir.Bool {
			return false
		}
	case ir.OpDiv, ir.OpRem:
		// A flat index is split into a row and a column by a width. A small constant makes a pattern instead.
		if n, ok := v.Args[1].Int(); ok && n < 256 {
			return false
		}
	case ir.OpNot, ir.OpLt, ir.OpEq, ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpConvert:
	default:
		return false
	}
	found := false
	for _, arg := range v.Args {
		if depth > 0 && isBorder(arg, depth-1) {
			found = true
		} else if !fixed(arg, depth) {
			return false
		}
	}
	return found
}

func boolInt(b bool) int {
	if b {
		return 1
	}
	return 0
}

// fixed reports whether v is the same for the whole launch.
func fixed(v *ir.Value, depth int) bool {
	if v.Op == ir.OpLoad && v.Mem.Space != ir.Argument || v.Op != ir.OpLoad && !v.Op.Pure() || v.Op == ir.OpIndex || depth < 0 {
		return false
	}
	return !slices.ContainsFunc(v.Args, func(arg *ir.Value) bool { return !fixed(arg, depth-1) })
}

// busyArm returns the arm that goes on where the other returns, or else the one with more loads. It may be nil.
func busyArm(contents *edit.Contents, v *ir.Value) *ir.Block {
	var weight [2]int
	for i, arm := range v.Blocks {
		for inner := range arm.All() {
			weight[i] += 2*boolInt(inner.Op == ir.OpLoad) + boolInt(inner.Op.Writes())
		}
		if !edit.Yields(v.Blocks[1-i]) && edit.Yields(arm) {
			weight[i] += 1 + contents.Of(v).Size
		}
	}
	if weight[0] == weight[1] {
		return nil
	}
	return v.Blocks[boolInt(weight[1] > weight[0])]
}

// interleave emits the path for all of a thread's indices, and returns if they all took it.
func (m *mapping) interleave(b *ir.Builder, first [3]*ir.Value, p *path) {
	copiers, indices := make([]edit.Copier, m.copies), make([][3]*ir.Value, m.copies)
	if m.specialized {
		// With a constant width, a stencil's loads are offsets from one position. The indices' positions are offsets
		// from each other too, and so share loads, only if no conversion lies between the step and the product.
		first[m.axis] = b.Convert(ir.I32, first[m.axis])
	}
	for n := range copiers {
		copiers[n], indices[n] = edit.Copier{}, m.nth(b, first, b.Int(ir.U32, int64(n)))
	}
	var contents edit.Contents
	closed, tested := m.gateClosed(b), false
	var emit func(steps []step)
	emit = func(steps []step) {
		for i, s := range steps {
			if s.arm != nil && !s.exit {
				all := b.Bool(true)
				for _, c := range copiers {
					all = b.And(all, b.Eq(c.Get(s.value.Args[0]), b.Bool(s.arm == s.value.Blocks[0])))
				}
				b.If(all, func() { emit(steps[i+1:]) }, nil)
				return
			}
			// The gate is tested only before the first store, so that its load is in flight with the others.
			if !tested && !s.exit && contents.Of(s.value).Has(edit.Stores) {
				b.If(closed, b.Return, nil)
				tested = true
			}
			t, tallies := tallyOf(s.value)
			tallies = tallies && m.target.Votes
			if tallies && !s.exit {
				if add := t.emit(b, s.value, copiers); t.arm != nil {
					m.tallies = append(m.tallies, add)
				}
			}
			for n, c := range copiers {
				if !s.exit {
					if !tallies {
						m.copyOne(b, c, indices[n], s.value)
					}
					m.noteCopy(b.Int(ir.U32, int64(n)), c[s.value])
					continue
				}
				for j, result := range s.value.Results {
					c[result] = c.Get(s.arm.Terminator().Args[j])
				}
			}
		}
		b.Return()
	}
	emit(p.steps)
}
