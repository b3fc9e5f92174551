package adjoint

import (
	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/ir"
)

// A loop's state at the start of each round is a checkpoint. Most are soon overwritten, and made again when they are needed.
//
// Write the round's number in some base, say ten. Its checkpoint goes to the slot for its last digit that is not zero:
// round 7 to "7 ones", round 1230 to "3 tens". After round 1234, the slots have rounds 0, 1000, 1100, 1200, 1210, 1220, 1230
// and 1231 to 1234. To go back from 1230, the loop runs again from 1220; from 1200, it runs again from 1100.
// So memory grows with the number of digits, and so does the number of times that a round is run.

const (
	roundBits = 30
	maxRounds = 1 << roundBits

	// A thread's checkpoints for one loop take about wantedBytes, since a GPU reserves that for each thread that it can run.
	wantedBytes = 4096
	maxBytes    = 64 << 10
	// Private arrays up to this size are part of checkpoints. Stores to larger ones are logged.
	smallArray = 512
)

type checkpoints struct {
	digitBits int64
	carried   []*ir.Memory // for each carried value but counters, an array with an element for each slot
	arrays    []savedArray
	log       *logMarks
}

type savedArray struct {
	array, copies *ir.Memory
	word          ir.Type
	words         int64
}

// checkpointed says which carried value an array holds.
type checkpointed struct {
	loop *loop
	size int64
}

func slots(digitBits int64) int { return int((roundBits+digitBits-1)/digitBits*(1<<digitBits-1) + 1) }

// savedArrays returns the small arrays that a loop loads when it runs again, and that it stores to or not, as asked.
func (w *writer) savedArrays(l *loop, stored bool) (list []*region) {
	if w.known == nil {
		return nil
	}
	for _, m := range w.tree.kernel.Arrays {
		r := w.tree.regions[m]
		if r.isSmall() && w.known.changes(w.tree, r) && w.tree.touches(l, w.known.reloads[r]) && w.tree.touches(l, r.stores) == stored {
			list = append(list, r)
		}
	}
	return list
}

func (r *region) isSmall() bool { return r.first.Space == ir.Private && r.first.Size() <= smallArray }

func (w *writer) newCheckpoints(count int, arrays []*region) *checkpoints {
	c := &checkpoints{}
	for _, r := range arrays {
		size := r.first.Size()
		word := arith.Unsigned(min(size&-size, 8))
		words := size / int64(word.Size())
		c.arrays = append(c.arrays, savedArray{w.primal(r), w.Private("checkpoints", word, count*int(words)), word, words})
	}
	return c
}

// entryCheckpoint saves what a loop reads, and only later code changes.
func (w *writer) entryCheckpoint(l *loop, withLog bool) *checkpoints {
	c := w.newCheckpoints(1, w.savedArrays(l, false))
	if withLog {
		c.log = w.newLogMarks(l, 1)
	}
	w.save(c, w.Int(ir.U32, 0), nil)
	return c
}

func (w *writer) roundCheckpoints(l *loop) *checkpoints {
	arrays, bytes := w.savedArrays(l, true), int64(0)
	if w.known != nil {
		bytes = w.known.carriedBytes[l]
	}
	for _, r := range arrays {
		bytes += r.first.Size()
	}
	digitBits := int64(6)
	for digitBits > 2 && int64(slots(digitBits))*bytes > wantedBytes {
		digitBits--
	}
	count := slots(digitBits)
	if int64(count)*bytes > maxBytes {
		w.refuse(l.Value, "this loop carries %d bytes from round to round, and a gradient can keep %d", bytes, maxBytes/count)
	}
	c := w.newCheckpoints(count, arrays)
	c.digitBits, c.log = digitBits, w.newLogMarks(l, count)
	c.carried = make([]*ir.Memory, len(l.carried))
	for i, v := range l.carried {
		if w.tree.step(l, i) == nil {
			c.carried[i] = w.Private("checkpoints", v.Type, count)
			w.kept[c.carried[i]] = checkpointed{l, int64(v.Type.Size())}
		}
	}
	return c
}

// zeroDigits returns how many digits at the end of k are zero.
func (w *writer) zeroDigits(c *checkpoints, k *ir.Value) *ir.Value {
	return w.Div(w.Op(ir.OpTrailingZeros, k), w.Int(ir.U32, c.digitBits))
}

// reach returns the worth of the last digit of k that is not zero.
func (w *writer) reach(c *checkpoints, k *ir.Value) *ir.Value {
	return w.Op(ir.OpShl, w.Int(ir.U32, 1), w.Mul(w.zeroDigits(c, k), w.Int(ir.U32, c.digitBits)))
}

func (w *writer) slot(c *checkpoints, k *ir.Value) *ir.Value {
	zeros, greatest := w.zeroDigits(c, k), w.Int(ir.U32, 1<<c.digitBits-1)
	digit := w.And(w.Op(ir.OpShr, k, w.Mul(zeros, w.Int(ir.U32, c.digitBits))), greatest)
	return w.Select(w.Eq(k, w.Int(ir.U32, 0)), k, w.MulAdd(zeros, greatest, digit))
}

func (w *writer) save(c *checkpoints, slot *ir.Value, carried []*ir.Memory) {
	for i, array := range c.carried {
		if array != nil {
			w.Store(array, slot, w.Get(carried[i]))
		}
	}
	w.eachWord(c, slot, func(t ir.Type, own, saved place) { w.store(saved, w.load(t, own)) })
	w.markLog(c.log, slot)
}

func (w *writer) restore(c *checkpoints, slot *ir.Value, carried []*ir.Memory) {
	for i, array := range c.carried {
		if array != nil {
			w.Set(carried[i], w.Load(array, slot))
		}
	}
	w.eachWord(c, slot, func(t ir.Type, own, saved place) { w.store(own, w.load(t, saved)) })
	w.undoTo(c.log, slot)
}

func (w *writer) eachWord(c *checkpoints, slot *ir.Value, visit func(t ir.Type, own, saved place)) {
	for _, a := range c.arrays {
		size, words := int64(a.word.Size()), w.Int(ir.U32, a.words)
		w.For(w.Int(ir.U32, 0), words, func(i *ir.Value) {
			visit(a.word, place{a.array, i, size, 0}, place{a.copies, w.MulAdd(slot, words, i), size, 0})
		})
	}
}
