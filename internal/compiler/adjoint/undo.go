package adjoint

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A round that is run again must find memory as it did the first time. So a thread logs what it overwrites, where a loop
// has read that memory or will. It logs each barrier too, since the stores of a group must be taken back in order.

// LogEntry is the bytes in an entry: what was overwritten, and its position and kind.
const LogEntry = 16

const (
	kindBits    = 16
	barrierKind = 0
)

type undoLog struct {
	memory   *ir.Memory
	unit     *ir.Value // the index or group, among those that run together
	thread   *ir.Value
	entries  *ir.Memory // a variable, like the next
	barriers *ir.Memory
	kinds    []logKind // numbered from 1
}

type logKind struct {
	region *region
	word   ir.Type
}

func kindOf(r *region, store *ir.Value) logKind {
	return logKind{r, arith.Unsigned(int64(edit.Accessed(store).Scalar().Size()))}
}

// isUndone reports whether a store may overwrite what a round will read when it runs again.
func (w *writer) isUndone(store *ir.Value) bool {
	return w.known == nil || w.known.isUndone(w.tree, store)
}

func (w *writer) isLogged(store *ir.Value) bool {
	return w.known != nil && w.isUndone(store) && !w.tree.regions[store.Mem].isSmall()
}

func (w *writer) startLog() {
	var kinds []logKind
	for v := range w.tree.kernel.Body.All() {
		if !v.Op.Writes() || !w.isLogged(v) {
			continue
		}
		if v.Op.Atomic() {
			w.refuse(v, "a gradient cannot take back an atomic operation on memory that a loop has read; do it in a launch of its own")
		}
		if kind := kindOf(w.tree.regions[v.Mem], v); !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	if kinds == nil {
		return
	}
	zero := w.Int(ir.I64, 0)
	w.log = &undoLog{memory: w.buffer(Arg{Kind: Log}, "log", 8), kinds: kinds, entries: w.Var(zero), barriers: w.Var(zero)}
	if w.Kernel.Rank > 0 {
		w.Kernel.Rank, w.log.unit = 1, w.Index(0)
		w.log.thread = w.log.unit
	} else {
		w.log.unit = w.Convert(ir.I64, w.Group(0))
		w.log.thread = w.MulAdd(w.log.unit, w.Int(ir.I64, w.threads()), w.threadInGroup())
	}
}

// entry returns the place of one of the thread's entries. Those of neighbouring threads are neighbours.
func (w *writer) entry(number *ir.Value) place {
	return place{w.log.memory, w.MulAdd(number, w.scalar(LogThreads, 0, ir.I64), w.log.thread), LogEntry, 0}
}

func (w *writer) push(old, where *ir.Value) {
	number, room := w.Get(w.log.entries), w.scalar(LogEntries, 0, ir.I64)
	w.Check(w.Lt(number, room), "the gradient must take back more than {} stores of one thread; raise the tape's UndoLimit", room)
	w.store(w.entry(number), old)
	w.store(w.entry(number).plus(8), where)
	w.Set(w.log.entries, w.Add(number, w.Int(ir.I64, 1)))
}

func (w *writer) logStore(store *ir.Value, at place) {
	kind := kindOf(w.tree.regions[store.Mem], store)
	for range edit.Accessed(store).Lanes() {
		where := w.MulAdd(w.position(at), w.Int(ir.I64, 1<<kindBits), w.Int(ir.I64, int64(slices.Index(w.log.kinds, kind)+1)))
		w.push(w.Convert(ir.U64, w.load(kind.word, at)), where)
		at = at.plus(int64(kind.word.Size()))
	}
}

func (w *writer) logBarrier() {
	if w.log != nil {
		w.push(w.Int(ir.U64, 0), w.Int(ir.I64, barrierKind))
		w.Set(w.log.barriers, w.Add(w.Get(w.log.barriers), w.Int(ir.I64, 1)))
	}
}

// undo takes back the latest entry, and returns its kind.
func (w *writer) undo() *ir.Value {
	number := w.Sub(w.Get(w.log.entries), w.Int(ir.I64, 1))
	w.Set(w.log.entries, number)
	old, where := w.load(ir.U64, w.entry(number)), w.load(ir.I64, w.entry(number).plus(8))
	kind, position := w.And(where, w.Int(ir.I64, 1<<kindBits-1)), w.Op(ir.OpShr, where, w.Int(ir.I64, kindBits))
	for i, k := range w.log.kinds {
		w.If(w.Eq(kind, w.Int(ir.I64, int64(i+1))), func() { w.store(place{w.primal(k.region), position, 1, 0}, w.Convert(k.word, old)) }, nil)
	}
	return kind
}

func (w *writer) reverseBarrier() {
	if w.log != nil {
		w.Loop(func() { w.If(w.Eq(w.undo(), w.Int(ir.I64, barrierKind)), w.Break, nil) })
		w.Set(w.log.barriers, w.Sub(w.Get(w.log.barriers), w.Int(ir.I64, 1)))
	}
	w.Barrier()
}

// logMarks are the log's part of checkpoints.
type logMarks struct{ entries, barriers *ir.Memory }

func (w *writer) newLogMarks(l *loop, count int) *logMarks {
	if w.log == nil {
		return nil
	}
	marks := &logMarks{entries: w.Private("checkpoints", ir.U32, count)}
	if l.hasBarriers() {
		marks.barriers = w.Private("checkpoints", ir.U32, count)
	}
	return marks
}

func (w *writer) markLog(marks *logMarks, slot *ir.Value) {
	if marks == nil {
		return
	}
	w.Store(marks.entries, slot, w.Convert(ir.U32, w.Get(w.log.entries)))
	if marks.barriers != nil {
		w.Store(marks.barriers, slot, w.Convert(ir.U32, w.Get(w.log.barriers)))
	}
}

func (w *writer) undoTo(marks *logMarks, slot *ir.Value) {
	until := func(counter, marks *ir.Memory, step func()) {
		target := w.Convert(ir.I64, w.Load(marks, slot))
		w.Loop(func() {
			w.If(w.Le(w.Get(counter), target), w.Break, nil)
			step()
		})
	}
	if marks == nil {
		return
	}
	if marks.barriers != nil {
		until(w.log.barriers, marks.barriers, w.reverseBarrier)
	}
	until(w.log.entries, marks.entries, func() { w.undo() })
}
