package algo

import (
	"math"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// Attention as a CPU's vector code. With many queries each has a lane, and with a few the lanes go
// along the head. Both kernels leave NaN at the start of a row that float32 got wrong, for finishAttention.

const (
	keyBlock   = 8 // keys that are scored together
	fewQueries = 4
)

// A keyColumn is one column of a block of keys or values.
type keyColumn = [keyBlock]float32

func attendInVectors[T Real](j *job, p attentionPlan, out, query, key, value Matrix[T], lengths *kiln.Buffer[int]) {
	if query.Rows <= fewQueries {
		j.note(launchAttendSwept(j.q, kiln.Groups(query.Rows, query.count()), p, out.Data, query.Data, key.Data, value.Data, lengths))
		return
	}
	blocked := func(m Matrix[T], s strides) *kiln.Buffer[keyColumn] {
		extent := gpu.XYZ{X: m.Cols, Y: ceilDiv(m.Rows, keyBlock), Z: m.count()}
		blocks := temp[keyColumn](j, extent.X*extent.Y*extent.Z)
		j.run(func() error { return launchBlockKeys(j.q, extent, p, s, m.Cols, blocks, m.Data, lengths) })
		return blocks
	}
	if keys, values := blocked(key, p.key), blocked(value, p.value); j.ok() {
		j.note(launchAttendEach(j.q, gpu.XY{X: query.Rows, Y: query.count()}, p, out.Data, query.Data, keys, values, lengths))
	}
}

// keysOf returns how many keys a head has. finishAttention reports a length that is out of range.
func (p *attentionPlan) keysOf(lengths []int, head int) int {
	return min(max(p.length(lengths, head), 0), p.keys)
}

// blockAt returns where a block of keys starts, if each has so many columns.
func (p *attentionPlan) blockAt(keyHead, block, cols int) int {
	return (keyHead*ceilDiv(p.keys, keyBlock) + block) * cols
}

// blockKeys copies keys or values to blocks, with zeros past the head's length.
//
//kiln:kernel T=float32,gpu.Float16,gpu.BFloat16
func blockKeys[T Real](at gpu.XYZ, p attentionPlan, s strides, cols int, dst []keyColumn, src []T, lengths []int) {
	left := p.keysOf(lengths, at.Z*int(p.sharing)) - at.Y*keyBlock
	if left <= 0 {
		return
	}
	var column keyColumn
	for i := range keyBlock {
		if i < left {
			column[i] = gpu.Convert[float32](stepped(src, s.at(at.Z, at.Y*keyBlock+i, 0), at.X, int(s.col)))
		}
	}
	dst[p.blockAt(at.Z, at.Y, cols)+at.X] = column
}

// A runningSoftmax is the greatest score so far, and the sum of the weights, which are relative to it.
type runningSoftmax struct{ peak, total float32 }

// weigh turns more scores into weights, and returns the factor for what has been weighed before.
func (r *runningSoftmax) weigh(scores *keyColumn, valid int, scale float32) (decay float32) {
	peak := r.peak
	for i := range keyBlock {
		if scores[i] = float32(scores[i] * scale); i >= valid {
			scores[i] = float32(math.Inf(-1))
		}
		peak = larger(peak, scores[i])
	}
	var total float32
	for i := range keyBlock {
		scores[i] = gpu.Exp(scores[i] - peak)
		total += scores[i]
	}
	decay = gpu.Exp(r.peak - peak)
	r.peak, r.total = peak, r.total*decay+total
	return decay
}

// share returns the factor that turns weighted sums into results, or NaN if those cannot be trusted.
func (r *runningSoftmax) share(p *attentionPlan, seen int) float32 {
	switch {
	case seen <= 0:
		return 0
	case !p.trusts(r.peak):
		return float32(math.NaN())
	}
	return 1 / r.total
}

//kiln:kernel T=float32,gpu.Float16,gpu.BFloat16
func attendEach[T Real](at gpu.XY, p attentionPlan, out, q []T, keys, values []keyColumn, lengths []int) {
	row, head, dim, valueDim := at.X, at.Y, int(p.dim), int(p.valueDim)
	var query, sums [maxHead]float32
	for d := range dim {
		query[d] = gpu.Convert[float32](q[p.query.at(head, row, d)])
	}
	r, seen := runningSoftmax{peak: -math.MaxFloat32}, p.seen(p.keysOf(lengths, head), row)
	for block := 0; block*keyBlock < seen; block++ {
		var weights keyColumn
		for d, column := range keys[p.blockAt(p.keyHead(head), block, dim):][:dim] {
			for i := range keyBlock {
				weights[i] += query[d] * column[i]
			}
		}
		decay := r.weigh(&weights, min(seen-block*keyBlock, keyBlock), p.scale)
		for d, column := range values[p.blockAt(p.keyHead(head), block, valueDim):][:valueDim] {
			sum := weights[0] * column[0]
			for i := 1; i < keyBlock; i++ {
				sum += weights[i] * column[i]
			}
			sums[d] = sums[d]*decay + sum
		}
	}
	share, trusted := r.share(&p, seen), true
	for d := range valueDim {
		out[p.out.at(head, row, d)] = gpu.Convert[T](sums[d] * share)
		trusted = trusted && finite(sums[d]*share)
	}
	if !trusted {
		out[p.out.at(head, row, 0)] = gpu.Convert[T](float32(math.NaN()))
	}
}

//kiln:kernel group=32 T=float32,gpu.Float16,gpu.BFloat16
func attendSwept[T Real](t gpu.Thread, p attentionPlan, out, q, k, v []T, lengths []int) {
	row, head, me := t.Group().X, t.Group().Y, t.Local().X
	query, sums := gpu.Shared[[maxHead]float32](t), gpu.Shared[[maxHead]float32](t) // each thread has its own columns
	for d := me; d < int(p.dim); d += sweep {
		query[d] = gpu.Convert[float32](q[p.query.at(head, row, d)])
	}
	r, seen := runningSoftmax{peak: -math.MaxFloat32}, p.seen(p.keysOf(lengths, head), row)
	for first := 0; first < seen; first += keyBlock {
		element := func(m []T, s *strides, i, d int) float32 {
			return gpu.Convert[float32](stepped(m, s.at(p.keyHead(head), min(first+i, seen-1), 0), d, int(s.col)))
		}
		var weights keyColumn
		for from := 0; from < int(p.dim); from += sweep {
			if d := from + me; d < int(p.dim) {
				for i := range keyBlock {
					weights[i] += query[d] * element(k, &p.key, i, d)
				}
			}
		}
		for i := range keyBlock {
			weights[i] = gpu.SubgroupSum(t, weights[i])
		}
		decay := r.weigh(&weights, seen-first, p.scale)
		for from := 0; from < int(p.valueDim); from += sweep {
			if d := from + me; d < int(p.valueDim) {
				var sum float32
				for i := range keyBlock {
					sum += weights[i] * element(v, &p.value, i, d)
				}
				sums[d] = sums[d]*decay + sum
			}
		}
	}
	share, trusted := r.share(&p, seen), true
	for d := me; d < int(p.valueDim); d += sweep {
		out[p.out.at(head, row, d)] = gpu.Convert[T](sums[d] * share)
		trusted = trusted && finite(sums[d]*share)
	}
	if !gpu.SubgroupAll(t, trusted) && me == 0 {
		out[p.out.at(head, row, 0)] = gpu.Convert[T](float32(math.NaN()))
	}
}
