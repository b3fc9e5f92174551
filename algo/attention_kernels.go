package algo

import (
	"math"

	"github.com/gokiln/kiln/gpu"
)

// attend has the group compute some rows of the result, from cols keys at a time. It keeps each
// row's greatest score so far, and rescales what it has summed whenever that grows.
// A row that float32 cannot get right is left as NaN, for attendExactly.
func attend[T Half](t gpu.Thread, out, q, k, v gpu.Matrix[T], scale float32, causal bool, exp2 func(float32) float32, rows, cols, dim int) {
	first := (t.Groups().X - 1 - t.Group().X) * rows // under a causal mask the last rows take longest
	reach, end := k.Rows, k.Rows                     // the keys that the first row sees, and the last
	if causal {
		reach = first + 1 + k.Rows - q.Rows
		end = min(end, reach+rows-1)
	}
	scale *= math.Log2E
	never := float32(math.Inf(-1))

	keys, values := gpu.Down(t, k, cols, dim), gpu.Down(t, v, cols, dim)
	queries, sum := gpu.NewTile[T](t, rows, dim), gpu.NewTile[float32](t, rows, dim)
	queries.Load(q.From(first, 0))
	column := func() gpu.Tile[float32] { return gpu.NewTile[float32](t, rows, 1) }
	peak, total := column(), column()
	peak.Fill(-math.MaxFloat32)
	for at := 0; at < end; at += cols {
		key, value := keys.Next(), values.Next()
		scores, weights := gpu.NewTile[float32](t, rows, cols), gpu.NewTile[T](t, rows, cols)
		gpu.MulAdd(scores, queries, key.T())
		if at+cols > reach {
			seen, left := int32(reach-at), int32(min(k.Rows-at, cols))
			scores.Update(func(row, col int, s float32) float32 {
				if int32(col) >= min(seen+int32(row), left) {
					return never
				}
				return s
			})
		}
		next, decay, added := column(), column(), column()
		gpu.ReduceMax(next, scores)
		gpu.Map2(next, next, peak, func(s, old float32) float32 { return max(s*scale, old) })
		gpu.Map2(decay, peak, next, func(old, now float32) float32 { return exp2(old - now) })
		gpu.Assign(peak, next)
		gpu.Map2(scores, scores, peak, func(s, most float32) float32 { return exp2(s*scale - most) })
		gpu.ReduceSum(added, scores)
		gpu.Map2(total, total, decay, times)
		gpu.Map2(total, total, added, plus[float32])
		gpu.Map2(sum, sum, decay, times)
		gpu.Assign(weights, scores)
		gpu.MulAdd(sum, weights, value)
	}
	result, across := gpu.NewTile[T](t, rows, dim), column()
	// A sum is not finite if it overflowed, or if a hidden key's weight of zero met such a value.
	gpu.ReduceSum(across, sum)
	gpu.Map2(total, total, across, func(x, across float32) float32 { return nanUnless(gpu.Abs(across) <= math.MaxFloat32, 1/x) })
	gpu.Map2(total, total, peak, func(share, most float32) float32 {
		return nanUnless(gpu.Abs(most) < trustedScore && 1/trustedScale < scale && scale < trustedScale, share)
	})
	gpu.Map2(result, sum, total, func(x, share float32) T { return gpu.Convert[T](x * share) })
	result.Store(out.From(first, 0))
}

const (
	// The greatest score is rounded once it is scaled, but the one that it is taken from is not.
	// Below trustedScore they differ by less than 1, so the best key's weight is near 1.
	trustedScore = 1 << 22
	// Past trustedScale either way, scores that overflow or underflow before scaling would matter.
	trustedScale = 0x1p80
)

func nanUnless(trusted bool, x float32) float32 {
	if !trusted {
		return float32(math.NaN())
	}
	return x
}

// normalExp2 gives zero in place of a denormal. On CUDA that is one instruction, and gpu.Exp2 is four.
// It pays only for narrow heads.
func normalExp2(x float32) float32 {
	power := gpu.Exp2(x)
	if x < -126 {
		return 0
	}
	return power
}

func times(x, y float32) float32 { return x * y }

// An attentionPlan is all of a call but its buffers. What the loop needs comes first, to fit in Vulkan's push constants.
type attentionPlan struct {
	sharing                int // heads of queries for each of keys
	scale                  float32
	causal                 bool
	key, value, query, out layout
}

// keyHead returns the head of keys and values that serves a head of queries.
func (p attentionPlan) keyHead(head int) int { return int(uint32(head) / uint32(p.sharing)) }

func attendHead[T Half](t gpu.Thread, out, q, k, v []T, p attentionPlan, exp2 func(float32) float32, rows, cols, dim int) {
	head := t.Group().Y
	shared := p.keyHead(head)
	attend(t, inBatch(out, p.out, head), inBatch(q, p.query, head), inBatch(k, p.key, shared), inBatch(v, p.value, shared),
		p.scale, p.causal, exp2, rows, cols, dim)
}

const manyQueries, fewQueries = 128, 32

//kiln:kernel group=256 T=gpu.Float16,gpu.BFloat16
func attendNarrow[T Half](t gpu.Thread, out, q, k, v []T, p attentionPlan) {
	attendHead(t, out, q, k, v, p, normalExp2, manyQueries, 128, maxHead/2)
}

//kiln:kernel group=256 T=gpu.Float16,gpu.BFloat16
func attendWide[T Half](t gpu.Thread, out, q, k, v []T, p attentionPlan) {
	attendHead(t, out, q, k, v, p, gpu.Exp2[float32], manyQueries, 128, maxHead)
}

// attendLean fits in 48 KiB of shared memory where the queries stay in registers.
//
//kiln:kernel group=256 T=gpu.Float16,gpu.BFloat16
func attendLean[T Half](t gpu.Thread, out, q, k, v []T, p attentionPlan) {
	attendHead(t, out, q, k, v, p, gpu.Exp2[float32], manyQueries, 64, maxHead)
}

//kiln:kernel group=256 T=gpu.Float16,gpu.BFloat16
func attendLeanNarrow[T Half](t gpu.Thread, out, q, k, v []T, p attentionPlan) {
	attendHead(t, out, q, k, v, p, gpu.Exp2[float32], manyQueries, 128, maxHead/2)
}

// attendAnywhere fits in 32 KiB of shared memory.
//
//kiln:kernel group=64 T=gpu.Float16,gpu.BFloat16
func attendAnywhere[T Half](t gpu.Thread, out, q, k, v []T, p attentionPlan) {
	attendHead(t, out, q, k, v, p, gpu.Exp2[float32], fewQueries, 16, maxHead)
}
