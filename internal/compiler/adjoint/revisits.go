package adjoint

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// These bound the time that revisits takes for each access.
const maxWrites, maxNesting, maxReasoning = 64, 32, 6

// A fact is the outcome of a condition on the way to an instruction.
type fact struct {
	condition *ir.Value
	holds     bool
}

// revisits reports whether a thread of a kernel with no loops may come back to a place of a buffer that it has written.
func (t *tree) revisits() bool {
	paths := map[*ir.Value][]fact{} // to each write so far
	var walk func(b *block, path []fact) bool
	walk = func(b *block, path []fact) bool {
		for _, n := range b.nodes {
			for i, arm := range n.arms {
				if arm != nil && (len(path) == maxNesting || walk(arm, append(slices.Clip(path), fact{n.condition, i == 0}))) {
					return true
				}
			}
			v := n.instruction
			if v == nil || !edit.Accesses(v) || v.Mem.Space != ir.Buffer {
				continue
			}
			for write, before := range paths {
				if t.mayMeet(write, v) && !slices.ContainsFunc(path, func(f fact) bool { return t.implies(before, fact{f.condition, !f.holds}, maxReasoning) }) {
					return true
				}
			}
			if v.Op.Writes() {
				paths[v] = path
			}
			if len(paths) > maxWrites {
				return true
			}
		}
		return false
	}
	return walk(t.body, nil)
}

// implies reports whether a fact is sure to hold for a thread that has taken a path.
func (t *tree) implies(path []fact, f fact, depth int) bool {
	v := f.condition
	operand := func(x *ir.Value, holds bool) bool { return t.implies(path, fact{x, holds}, depth-1) }
	switch {
	case slices.Contains(path, f):
		return true
	case v.Op == ir.OpConst:
		return (v.Imm != 0) == f.holds
	case depth == 0:
		return false
	case v.Op == ir.OpNot:
		return operand(v.Args[0], !f.holds)
	case v.Op == ir.OpAnd && !f.holds, v.Op == ir.OpOr && f.holds:
		return operand(v.Args[0], f.holds) || operand(v.Args[1], f.holds)
	case v.Op == ir.OpResult:
		// A flag has the value that an assignment on the path gave it.
		return slices.ContainsFunc(t.assignments[v], func(a assignment) bool { return t.takes(path, a.block) && operand(a.from, f.holds) })
	}
	return false
}

// takes reports whether a path goes through a block.
func (t *tree) takes(path []fact, b *block) bool {
	for ; b.outer != nil; b = b.outer {
		if !slices.Contains(path, b.entered) {
			return false
		}
	}
	return true
}

// mayMeet reports whether the order of two accesses may matter.
func (t *tree) mayMeet(x, y *ir.Value) bool {
	if t.regions[x.Mem] != t.regions[y.Mem] || x.Op == ir.OpAtomicAdd && y.Op == ir.OpAtomicAdd {
		return false
	}
	if x.Mem != y.Mem || x.Args[0] != y.Args[0] || x.Scale != y.Scale {
		return true
	}
	return x.Offset < y.Offset+int64(edit.Accessed(y).Size()) && y.Offset < x.Offset+int64(edit.Accessed(x).Size())
}
