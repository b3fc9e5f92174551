package adjoint

import (
	"cmp"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/opt"
	"github.com/gokiln/kiln/internal/compiler/uniform"
	"github.com/gokiln/kiln/ir"
)

// Summing a value over a subgroup takes five shuffles, and then one lane adds to the shadow. Summing 32 values takes only 31,
// if at each step a lane keeps half of them and hands the other half to its partner. In the end lane n has the sum of value n,
// and one instruction adds them all. With four lanes and the values a to d, where a01 is a's sum over lanes 0 and 1:
//
//	lane            0          1          2          3
//	with lane^1     a01 c01    b01 d01    a23 c23    b23 d23
//	with lane^2     a0123      b0123      c0123      d0123

const (
	batchSize = 32
	// A loop is unrolled to fill a batch, within these limits.
	maxUnrolling    = 8
	maxUnrolledSize = 1024
)

// combineSums finishes the atomic additions to shadows. It leaves out those of zero, and has a subgroup add up first where it can.
func combineSums(k *ir.Kernel, shadows map[*ir.Memory]bool) error {
	c := combiner{k, shadows, uniform.Analyze(k)}
	if c.hasBatches() && edit.Contains(k.Body, ir.OpLoop) {
		opt.UnrollChosen(k, c.roundsInBatch)
		if err := opt.Simplify(k); err != nil {
			return err
		}
		c.info = uniform.Analyze(k)
	}
	c.combine(k.Body)
	return nil
}

type combiner struct {
	kernel  *ir.Kernel
	shadows map[*ir.Memory]bool
	info    *uniform.Info
}

func (c combiner) hasBatches() bool {
	return c.kernel.Rank == 0 && edit.Threads(c.kernel)%batchSize == 0
}

func (c combiner) isSum(v *ir.Value) bool { return v.Op == ir.OpAtomicAdd && c.shadows[v.Mem] }

// isCommon reports whether v is an addition that all lanes make to one place.
func (c combiner) isCommon(v *ir.Value) bool {
	return c.isSum(v) && c.kernel.Rank == 0 && c.info.Value(v.Args[0]) != uniform.Thread && c.info.Reach(v) != uniform.Thread
}

func (c combiner) roundsInBatch(loop *ir.Value) int {
	sums := 0
	for _, v := range loop.Blocks[0].Values {
		if c.isCommon(v) {
			sums++
		}
	}
	if sums == 0 {
		return 1
	}
	return min(batchSize/sums, maxUnrolling, maxUnrolledSize/edit.Summarize(loop).Size)
}

// combine holds common additions back for as long as it may, so that those to neighbouring places meet in a batch.
func (c combiner) combine(block *ir.Block) {
	b := &ir.Builder{Kernel: c.kernel, Block: block}
	var waiting [][]*ir.Value
	for _, v := range edit.Take(block) {
		waiting = slices.DeleteFunc(waiting, func(batch []*ir.Value) bool {
			due := len(batch) == batchSize || disturbs(v, batch[0].Mem)
			if due {
				c.addBatch(b, batch)
			}
			return due
		})
		for _, inner := range v.Blocks {
			c.combine(inner)
		}
		switch {
		case c.isCommon(v):
			if i := slices.IndexFunc(waiting, func(batch []*ir.Value) bool { return areNeighbours(batch[0], v) }); i >= 0 {
				waiting[i] = append(waiting[i], v)
			} else {
				waiting = append(waiting, []*ir.Value{v})
			}
		case c.isSum(v):
			addUnlessZero(b, *v, b.Bool(true), v.Args[0], v.Args[1])
		default:
			edit.Append(b, v)
		}
	}
}

// disturbs reports whether an instruction must come after the atomic additions to a memory that precede it.
func disturbs(v *ir.Value, m *ir.Memory) bool {
	if edit.Accesses(v) {
		return v.Mem == m && v.Op != ir.OpAtomicAdd
	}
	return !v.Op.Pure() && v.Op != ir.OpCheck
}

// splitPosition returns an access's byte as base*Scale + offset. The base is nil if the index is a constant.
func splitPosition(v *ir.Value) (base *ir.Value, offset int64) {
	if index, ok := v.Args[0].Int(); ok {
		return nil, index*v.Scale + v.Offset
	}
	return v.Args[0], v.Offset
}

func offsetOf(v *ir.Value) int64 {
	_, offset := splitPosition(v)
	return offset
}

// areNeighbours reports whether two accesses are a constant distance apart.
func areNeighbours(x, y *ir.Value) bool {
	xBase, _ := splitPosition(x)
	yBase, _ := splitPosition(y)
	return x.Mem == y.Mem && x.Type == y.Type && xBase == yBase && (xBase == nil || x.Scale == y.Scale)
}

func addUnlessZero(b *ir.Builder, add ir.Value, where, index, x *ir.Value) {
	b.Pos, add.Args = add.Pos, []*ir.Value{index, x}
	b.If(b.And(where, b.Ne(x, b.Int(x.Type, 0))), func() { b.Emit(add) }, nil)
}

func (c combiner) addBatch(b *ir.Builder, batch []*ir.Value) {
	oneByOne := func() {
		for _, v := range batch {
			b.Pos = v.Pos
			addUnlessZero(b, *v, b.Eq(b.Lane(), b.Int(ir.U32, 0)), v.Args[0], b.Op(ir.OpSubgroupSum, v.Args[1]))
		}
	}
	if len(batch) == 1 || !c.hasBatches() {
		oneByOne()
		return
	}
	b.If(b.Lt(b.Lanes(), b.Int(ir.U32, batchSize)), oneByOne, func() {
		slices.SortStableFunc(batch, func(x, y *ir.Value) int { return cmp.Compare(offsetOf(x), offsetOf(y)) })
		lane := b.And(b.Lane(), b.Int(ir.U32, batchSize-1))
		add := *batch[0]
		add.Scale, add.Offset = 1, 0
		addUnlessZero(b, add, b.Lt(lane, b.Int(ir.U32, int64(len(batch)))), positionForLane(b, batch, lane), sumForLane(b, batch))
	})
}

// sumForLane gives lane n the sum over 32 lanes of what addition n adds.
func sumForLane(b *ir.Builder, batch []*ir.Value) *ir.Value {
	var values []*ir.Value
	for _, v := range batch {
		values = append(values, v.Args[1])
	}
	for distance := int64(1); distance < batchSize; distance *= 2 {
		bit := b.Int(ir.U32, distance)
		partner, odd := b.Op(ir.OpXor, b.Lane(), bit), b.Ne(b.And(b.Lane(), bit), b.Int(ir.U32, 0))
		var halved []*ir.Value
		for pair := range slices.Chunk(values, 2) {
			first, last := pair[0], pair[len(pair)-1]
			kept, handed := b.Select(odd, last, first), b.Select(odd, first, last)
			halved = append(halved, b.Add(kept, b.Op(ir.OpSubgroupShuffle, handed, partner)))
		}
		values = halved
	}
	return values[0]
}

// positionForLane gives lane n the byte that addition n adds to.
func positionForLane(b *ir.Builder, batch []*ir.Value, lane *ir.Value) *ir.Value {
	size := int64(batch[0].Type.Size())
	// Most places follow the one before, so only a gap needs a choice.
	start := b.Int(ir.I64, offsetOf(batch[0]))
	for n := 1; n < len(batch); n++ {
		if offset := offsetOf(batch[n]); offset != offsetOf(batch[n-1])+size {
			start = b.Select(b.Lt(lane, b.Int(ir.U32, int64(n))), start, b.Int(ir.I64, offset-int64(n)*size))
		}
	}
	position := b.MulAdd(b.Convert(ir.I64, lane), b.Int(ir.I64, size), start)
	if base, _ := splitPosition(batch[0]); base != nil {
		position = b.MulAdd(b.Convert(ir.I64, base), b.Int(ir.I64, batch[0].Scale), position)
	}
	return position
}
