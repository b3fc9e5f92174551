package adjoint

import (
	"slices"

	"github.com/gokiln/kiln/ir"
)

// A round's values are computed again on the way back, unless that costs much more than to keep them. What is worth keeping
// is a dear value that has no derivative and feeds one that has, such as a normal random number: none of its parts is needed.
//
// Whenever the way back starts on a run of rounds, those have just been run (see checkpoints.go). So a ring
// with one place for each last digit of the round's number is enough.

const (
	leastMemoCost = 40   // in instructions
	memoBytes     = 2048 // for all of a loop's rings
)

// memos are the rings of a loop's dear values.
type memos struct {
	rings map[*ir.Value]*ir.Memory
	size  int64
}

func (w *writer) newMemos(l *loop, digitBits int64) memos {
	m, bytes := memos{map[*ir.Value]*ir.Memory{}, 1 << digitBits}, int64(0)
	if w.known == nil {
		return m // the draft must find all that a round may read
	}
	for user := range l.Blocks[0].All() {
		if !w.tree.isActive(user) || user.Op == ir.OpAdd || user.Op == ir.OpSub {
			continue
		}
		for _, v := range user.Args {
			if m.rings[v] != nil || !w.tree.isWorthKeeping(l, v) {
				continue
			}
			if bytes += m.size * int64(v.Type.Size()); bytes > memoBytes {
				return m
			}
			m.rings[v] = w.Private("memos", v.Type, int(m.size))
		}
	}
	return m
}

func (t *tree) isWorthKeeping(l *loop, v *ir.Value) bool {
	if t.blockOf(v).loop != l || t.isActive(v) || !v.Type.IsFloat() || v.Op == ir.OpResult || v.Op == ir.OpCarried {
		return false
	}
	cost, parts := 0, []*ir.Value{v}
	for n := 0; n < len(parts) && cost < leastMemoCost; n++ {
		part := parts[n]
		if part.Op == ir.OpResult {
			part = part.Owner
		}
		cost += t.contents.Of(part).Size
		for _, arg := range part.Args {
			if t.blockOf(arg).loop == l && arg.Op != ir.OpCarried && !slices.Contains(parts, arg) {
				parts = append(parts, arg)
			}
		}
	}
	return cost >= leastMemoCost
}

// A memoUse is what one copy of a loop's body does with the rings.
type memoUse struct {
	memos
	place   *ir.Value
	recalls bool // or else it fills them
}

// useMemos has the round that is being written, which is the loop's kth, fill its places in the rings or recall them.
func (w *writer) useMemos(m memos, k *ir.Value, recalls bool) {
	w.round.memos = memoUse{m, w.And(k, w.Int(ir.U32, m.size-1)), recalls}
}

// throughMemo returns the value to go on with, given the one that has been computed for v.
func (w *writer) throughMemo(v, computed *ir.Value) *ir.Value {
	use := w.round.memos
	switch ring := use.rings[v]; {
	case ring != nil && use.recalls:
		return w.Load(ring, use.place)
	case ring != nil:
		w.Store(ring, use.place, computed)
	}
	return computed
}
