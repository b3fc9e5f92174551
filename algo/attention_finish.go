package algo

import (
	"math"

	"github.com/gokiln/kiln/gpu"
)

// rowsToScan is enough that the groups of a large call are all on the device at once.
const rowsToScan = 4 * attendThreads

// finishAttention gives a group one row whose partial results it merges or, if there are none,
// rowsToScan to look at. It computes again in float64 any row that float32 could not get right.
// Such rows are rare, so that part is plain and slow.
//
//kiln:kernel group=128 T=float32,gpu.Float16,gpu.BFloat16
func finishAttention[T Real](t gpu.Thread, p attentionPlan, out, q, k, v []T, lengths []int, partials []piece[float32]) {
	doubtful, count := gpu.Shared[[rowsToScan]int32](t), gpu.Shared[uint32](t)
	head, first, me := t.Group().Y, t.Group().X, t.Local().X
	length := p.length(lengths, head)
	if p.splits > 0 {
		if !mergeSplits(t, &p, out, partials, head, first) {
			gpu.AtomicMax(count, 1)
		}
	} else {
		first *= rowsToScan
		var leaders [rowsToScan / attendThreads]T // all are loaded before any is tested
		for i := range leaders {
			leaders[i] = elementAt(out, p.out.at(head, min(first+i*attendThreads+me, int(p.queries)-1), 0))
		}
		for i, leader := range leaders {
			if row := i*attendThreads + me; first+row < int(p.queries) && math.IsNaN(gpu.Convert[float64](leader)) {
				doubtful[gpu.AtomicAdd(count, 1)] = int32(row)
			}
		}
	}
	if uint(length) > uint(p.keys) {
		panic("algo: Attention: a length is negative, or more than the rows of key")
	}
	t.Barrier()
	for i := range gpu.Uniform(t, *count) {
		row := first + int(gpu.Uniform(t, doubtful[i]))
		for column := 0; column < int(p.valueDim); column += attendThreads {
			result := attendColumn(t, &p, q, k, v, head, row, column+me, p.seen(length, row))
			if column+me < int(p.valueDim) {
				out[p.out.at(head, row, column+me)] = gpu.Convert[T](result)
			}
		}
	}
}

// splitsAtOnce partial results are loaded before any is used, since the time of a merge is mostly that of waiting for them.
const splitsAtOnce = 8

// mergeSplits writes a row of the result, and reports whether the thread's part of it can be trusted.
func mergeSplits[T Real](t gpu.Thread, p *attentionPlan, out []T, partials []piece[float32], head, row int) (trusted bool) {
	teamBits, me := p.teamBits(), t.Local().X
	member, record := me&(1<<teamBits-1), p.record()
	partials = after(partials, p.recordAt(head, row, 0))
	w := weighted{peak: lowest}
	for first, teams := me>>teamBits, attendThreads>>teamBits; first < int(p.splits); first += teams * splitsAtOnce {
		var loaded [splitsAtOnce]weighted
		for i := range loaded {
			at := min(first+i*teams, int(p.splits)-1) * record
			totals := elementAt(partials, at)
			loaded[i] = weighted{totals[0], totals[1], elementAt(partials, at+min(member+1, record-1))}
		}
		for i := range loaded {
			if first+i*teams < int(p.splits) {
				w.merge(&loaded[i])
			}
		}
	}
	w.gather(t, 1<<teamBits)
	trusted = true
	share := 1 / w.total
	for i := range pieceLength {
		if column := me*pieceLength + i; column < int(p.valueDim) {
			out[p.out.at(head, row, column)] = gpu.Convert[T](w.sums[i] * share)
			trusted = trusted && finite(w.sums[i]*share) && p.trusts(w.peak)
		}
	}
	return trusted
}

// attendColumn returns a column of one row of the result, from the first seen keys. In each round every
// thread scores one key, and then weighs its own column of all those keys' values.
func attendColumn[T Real](t gpu.Thread, p *attentionPlan, q, k, v []T, head, row, column, seen int) float64 {
	scores, weights := gpu.Shared[[attendThreads]float64](t), gpu.Shared[[attendThreads]float64](t)
	shared, me := p.keyHead(head), t.Local().X
	column = min(column, int(p.valueDim)-1)
	peak, total, sum := -math.MaxFloat64, 0.0, 0.0
	for first := 0; first < seen; first += attendThreads {
		keys, score := min(seen-first, attendThreads), 0.0
		for d := range int(p.dim) {
			score += gpu.Convert[float64](q[p.query.at(head, row, d)]) * gpu.Convert[float64](k[p.key.at(shared, first+min(me, keys-1), d)])
		}
		scores[me] = score
		t.Barrier()

		next := peak
		for _, score := range scores[:keys] {
			next = max(next, score)
		}
		// The scale comes after the subtraction, so that the best key's weight is exactly 1.
		weights[me] = math.Exp((score - next) * float64(p.scale))
		decay := math.Exp((peak - next) * float64(p.scale))
		peak, total, sum = next, total*decay, sum*decay
		t.Barrier()

		for key, weight := range weights[:keys] {
			total += weight
			sum += weight * gpu.Convert[float64](v[p.value.at(shared, first+key, column)])
		}
	}
	if seen <= 0 {
		return 0
	}
	return sum / total
}
