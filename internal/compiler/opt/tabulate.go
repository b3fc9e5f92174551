package opt

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// tabulatingBudget is how many operations on one thread's values a kernel may cost, which is about 3 ms.
const tabulatingBudget = 400_000

// TabulateChecks drops the checks that depend only on a thread's place in its group, and that every thread
// which can reach them passes. Indices into shared memory, such as 2*i - i&(stride-1) + stride, are often
// beyond intervals, but a group has few enough threads to try them all.
func TabulateChecks(k *ir.Kernel) {
	t := &tabulator{k: k, budget: tabulatingBudget, columns: map[*ir.Value][]uint64{}}
	if k.Rank == 0 && t.contents.Of(k.Body.Values...).Has(edit.Checks) {
		t.block(k.Body, slices.Repeat([]bool{true}, edit.Threads(k)))
	}
}

type tabulator struct {
	k        *ir.Kernel
	budget   budget
	contents edit.Contents
	columns  map[*ir.Value][]uint64 // the value in each thread; nil if it depends on more
	follows  edit.Table[int8]       // 1 if the value depends on nothing but the place, and -1 if it does
}

func (t *tabulator) followsPlace(v *ir.Value) bool {
	if t.follows.Get(v) == 0 {
		is := bounded(v.Type) && (isConst(v) || v.Op == ir.OpLocal || v.Op.Lanewise() && every(v.Args, t.followsPlace))
		if v.Op == ir.OpDiv || v.Op == ir.OpRem { // whose value a device may choose for some operands
			divisor, _ := v.Args[1].Int()
			is = is && divisor > 0
		}
		t.follows.Set(v, int8(2*boolInt(is)-1))
	}
	return t.follows.Get(v) > 0
}

func (t *tabulator) column(v *ir.Value) []uint64 {
	if column, known := t.columns[v]; known || !t.followsPlace(v) || !t.budget.spend(edit.Threads(t.k)) {
		return column
	}
	column := make([]uint64, edit.Threads(t.k))
	operands := [3][]uint64{column, column, column}
	for i, arg := range v.Args {
		if operands[i] = t.column(arg); operands[i] == nil {
			return nil
		}
	}
	var compute func(thread int) uint64
	switch v.Op {
	case ir.OpConst:
		compute = func(int) uint64 { return v.Imm }
	case ir.OpLocal:
		size := t.k.Group
		below := [3]int{1, size[0], size[0] * size[1]}[v.Imm]
		compute = func(thread int) uint64 { return uint64(thread / below % size[v.Imm]) }
	default:
		apply := arith.For(v.Op, v.Type, v.Args[len(v.Args)-1].Type)
		compute = func(thread int) uint64 { return apply(operands[0][thread], operands[1][thread], operands[2][thread]) }
	}
	for thread := range column {
		column[thread] = compute(thread)
	}
	t.columns[v] = column
	return column
}

// where returns those of the threads for which a condition may have a truth.
func (t *tabulator) where(threads []bool, cond *ir.Value, truth bool, depth int) []bool {
	switch column := t.column(cond); {
	case column != nil:
		threads = slices.Clone(threads)
		for i, bit := range column {
			threads[i] = threads[i] && (bit != 0) == truth
		}
	case depth == 0:
	case cond.Op == ir.OpNot:
		return t.where(threads, cond.Args[0], !truth, depth-1)
	case cond.Op == ir.OpAnd && truth, cond.Op == ir.OpOr && !truth:
		return t.where(t.where(threads, cond.Args[0], truth, depth-1), cond.Args[1], truth, depth-1)
	}
	return threads
}

// block drops the checks that the given threads, which are all that may reach it, pass.
func (t *tabulator) block(block *ir.Block, threads []bool) {
	const depth = 6
	block.Values = slices.DeleteFunc(block.Values, func(v *ir.Value) bool {
		switch {
		case !t.contents.Of(v).Has(edit.Checks | edit.Escapes):
		case v.Op == ir.OpCheck:
			return !slices.Contains(t.where(threads, v.Args[0], false, depth), true)
		case v.Op == ir.OpLoop:
			t.block(v.Blocks[0], threads)
		case v.Op == ir.OpIf:
			arms := [2][]bool{t.where(threads, v.Args[0], true, depth), t.where(threads, v.Args[0], false, depth)}
			for i, arm := range v.Blocks {
				t.block(arm, arms[i])
				if !edit.Yields(arm) {
					threads = arms[1-i]
				}
			}
		}
		return false
	})
}
