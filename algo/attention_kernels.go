package algo

import (
	"math"
	"slices"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// attendTiles has the group compute some rows of the result, from cols keys at a time. It keeps each
// row's greatest score so far, and rescales what it has summed whenever that grows.
// A row that float32 cannot get right is left as NaN, for finishAttention.
func attendTiles[T Real](t gpu.Thread, p *attentionPlan, out, q, k, v []T, lengths []int, partials []float32, rows, cols, dim int, form weighing) {
	head, block := p.block(t)
	first := block * rows
	shared, length, height := p.keyHead(head), min(max(p.length(lengths, head), 0), p.keys), int(p.queries)-first
	from, to := p.span(t, length, first+rows-1, cols)
	reach, end := min(p.seen(length, first), to)-from, to-from // the keys that the first row sees, and the last
	scale, never := p.scale*math.Log2E, float32(math.Inf(-1))

	keys := gpu.Down(t, matrixOf(k, &p.key, shared, to, int(p.dim)).From(from, 0), cols, dim)
	values := gpu.Down(t, matrixOf(v, &p.value, shared, to, int(p.valueDim)).From(from, 0), cols, dim)
	queries, sum := gpu.NewTile[T](t, rows, dim), gpu.NewTile[float32](t, rows, dim)
	queries.Load(matrixOf(q, &p.query, head, int(p.queries), int(p.dim)).From(first, 0))
	column := func() gpu.Tile[float32] { return gpu.NewTile[float32](t, rows, 1) }
	peak, total := column(), column()
	peak.Fill(lowest)
	for at := 0; at < end; at += cols {
		key, value := keys.Next(), values.Next()
		scores, weights := gpu.NewTile[float32](t, rows, cols), gpu.NewTile[T](t, rows, cols)
		gpu.MulAdd(scores, queries, key.T())
		if at+cols > reach {
			seen, left := int32(reach-at), int32(min(end-at, cols))
			scores.Update(func(row, col int, s float32) float32 {
				if int32(col) >= min(seen+int32(row), left) {
					return never
				}
				return s
			})
		}
		next, decay, added := column(), column(), column()
		gpu.ReduceMax(next, scores)
		gpu.Map2(next, next, peak, func(s, old float32) float32 { return larger(old, s*scale) })
		gpu.Map2(decay, peak, next, func(old, now float32) float32 { return form.exp2(old - now) })
		gpu.Assign(peak, next)
		gpu.Map2(scores, scores, peak, func(s, most float32) float32 { return form.exp2(s*scale - most) })
		gpu.ReduceSum(added, scores)
		gpu.Map2(total, total, decay, times)
		gpu.Map2(total, total, added, plus[float32])
		gpu.Map2(sum, sum, decay, times)
		gpu.Map(weights, scores, func(weight float32) T { return narrowWeight[T](form, weight) })
		gpu.MulAdd(sum, weights, value)
	}

	if p.splits > 0 {
		start, stride := p.recordAt(head, first, t.Group().Z)*pieceLength, p.recordAt(0, 1, 0)*pieceLength
		field := func(at, cols int) gpu.Matrix[float32] {
			return gpu.Matrix[float32]{Data: after(partials, start+at), Rows: height, Cols: cols, RowStride: stride, ColStride: 1}
		}
		peak.Store(field(0, 1))
		total.Store(field(1, 1))
		sum.Store(field(pieceLength, (p.record()-1)*pieceLength))
		return
	}
	result, across := gpu.NewTile[T](t, rows, dim), column()
	// A sum is not finite if it overflowed, or if a hidden key's weight of zero met such a value.
	gpu.ReduceSum(across, sum)
	gpu.Map2(total, total, across, func(x, across float32) float32 { return nanUnless(finite(across), 1/x) })
	gpu.Map2(total, total, peak, func(share, most float32) float32 { return nanUnless(p.trusts(most), share) })
	gpu.Map2(result, sum, total, func(x, share float32) T { return gpu.Convert[T](x * share) })
	result.Store(matrixOf(out, &p.out, head, int(p.queries), int(p.valueDim)).From(first, 0))
}

// A weighing is a way to compute weights. They differ only in which driver makes fewer instructions of them.
type weighing bool

const forCUDA, forVulkan weighing = false, true

func (w weighing) exp2(x float32) float32 {
	if w == forVulkan {
		return gpu.Exp2(x)
	}
	return normalExp2(x)
}

// narrowWeight spares Vulkan, where bfloat16 is rounded in software, the care for ties and NaN. A NaN still reaches the total.
func narrowWeight[T Real](w weighing, weight float32) T {
	if _, bfloat := any(*new(T)).(gpu.BFloat16); bfloat && w == forVulkan {
		return any(gpu.BFloat16FromBits(uint16((math.Float32bits(weight) + 0x8000) >> 16))).(T)
	}
	return gpu.Convert[T](weight)
}

func nanUnless(trusted bool, x float32) float32 {
	if !trusted {
		return float32(math.NaN())
	}
	return x
}

func times(x, y float32) float32 { return x * y }

// A tiledAttention is one of the kernels below, with the shape of its tiles.
type tiledAttention[T Real] struct {
	launch     tiledLauncher[T]
	rows, keys int
	resident   int // groups that one of a device's processors is likely to run at once
}

type tiledLauncher[T Real] = func(q kiln.Queue, grid kiln.Grid, p attentionPlan, out, query, key, value *kiln.Buffer[T], lengths *kiln.Buffer[int], partials *kiln.Buffer[float32]) error

// tiledKernel returns the kernel with the largest tiles that the device has room for.
func tiledKernel[T Real](device kiln.DeviceInfo, queries, head int) tiledAttention[T] {
	var kernel any
	switch any(*new(T)).(type) {
	case gpu.Float16:
		kernel = halfKernel[gpu.Float16](device, queries, head)
	case gpu.BFloat16:
		kernel = halfKernel[gpu.BFloat16](device, queries, head)
	default:
		kernel = floatKernel(device, head)
	}
	return kernel.(tiledAttention[T])
}

// keepsQueries reports whether a device on Vulkan multiplies T with the queries in registers, as the larger tiles need.
func keepsQueries[T Real](device kiln.DeviceInfo) bool {
	feature := ""
	switch any(*new(T)).(type) {
	case gpu.Float16:
		feature = "matrix-f16-16x16x16-lanes32"
	case gpu.BFloat16:
		feature = "matrix-bf16-16x16x16-lanes32"
	}
	return slices.Contains(device.Features, feature) && slices.Contains(device.Features, "matrix-extended") && device.MaxSharedBytes >= 48<<10
}

func halfKernel[T Half](device kiln.DeviceInfo, queries, head int) tiledAttention[T] {
	has := func(feature string) bool { return slices.Contains(device.Features, feature) }
	lean, roomy := keepsQueries[T](device), has("mma") && device.MaxSharedBytes >= 96<<10
	switch {
	case head > 128 && has("wgmma"):
		return tiledAttention[T]{launchAttendBroad[T], 128, 64, 1}
	case head > 128 && lean:
		return tiledAttention[T]{launchAttendBroadLean[T], 128, 16, 1}
	case head > 128:
		return tiledAttention[T]{launchAttendBroadAnywhere[T], 16, 16, 2}
	case head <= 64 && has("wgmma"):
		return tiledAttention[T]{launchAttendSlim[T], 64, 128, 2}
	case queries <= 64 && has("wgmma"):
		return tiledAttention[T]{launchAttendShort[T], 64, 64, 1}
	case has("wgmma"):
		return tiledAttention[T]{launchAttendWide[T], 128, 128, 1}
	case queries <= 32 && head <= 64 && (lean || roomy):
		return tiledAttention[T]{launchAttendFewNarrow[T], 32, 64, 4}
	case queries <= 32 && (lean || roomy):
		return tiledAttention[T]{launchAttendFew[T], 32, 32, 4}
	case head <= 64 && (lean || roomy):
		return tiledAttention[T]{launchAttendNarrow[T], 128, 128, 1}
	case lean:
		return tiledAttention[T]{launchAttendLean[T], 128, 64, 1}
	}
	return tiledAttention[T]{launchAttendAnywhere[T], 32, 16, 2}
}

func floatKernel(device kiln.DeviceInfo, head int) tiledAttention[float32] {
	switch roomy := device.Driver == "cuda" && device.MaxSharedBytes >= 160<<10; {
	case head > 128:
		return tiledAttention[float32]{launchAttendBroadAnywhere[float32], 16, 4, 2}
	case head <= 64 && roomy:
		return tiledAttention[float32]{launchAttendFloatsNarrow, 128, 32, 1}
	case roomy:
		return tiledAttention[float32]{launchAttendFloats, 128, 32, 1}
	}
	return tiledAttention[float32]{launchAttendAnywhere[float32], 32, 8, 2}
}

//kiln:kernel group=256 T=gpu.Float16,gpu.BFloat16
func attendNarrow[T Half](t gpu.Thread, p attentionPlan, out, q, k, v []T, lengths []int, partials []float32) {
	attendTiles(t, &p, out, q, k, v, lengths, partials, 128, 128, 64, forVulkan)
}

// attendSlim leaves room for a second group, which multiplies while the first works out its weights.
//
//kiln:kernel group=128 T=gpu.Float16,gpu.BFloat16
func attendSlim[T Half](t gpu.Thread, p attentionPlan, out, q, k, v []T, lengths []int, partials []float32) {
	attendTiles(t, &p, out, q, k, v, lengths, partials, 64, 128, 64, forCUDA)
}

// attendShort has the fewest rows that wgmma takes.
//
//kiln:kernel group=128 T=gpu.Float16,gpu.BFloat16
func attendShort[T Half](t gpu.Thread, p attentionPlan, out, q, k, v []T, lengths []int, partials []float32) {
	attendTiles(t, &p, out, q, k, v, lengths, partials, 64, 64, 128, forCUDA)
}

// attendFew and attendFewNarrow are for decoding, where taller tiles would be mostly empty.
//
//kiln:kernel group=64 T=gpu.Float16,gpu.BFloat16
func attendFew[T Half](t gpu.Thread, p attentionPlan, out, q, k, v []T, lengths []int, partials []float32) {
	attendTiles(t, &p, out, q, k, v, lengths, partials, 32, 32, 128, forVulkan)
}

//kiln:kernel group=64 T=gpu.Float16,gpu.BFloat16
func attendFewNarrow[T Half](t gpu.Thread, p attentionPlan, out, q, k, v []T, lengths []int, partials []float32) {
	attendTiles(t, &p, out, q, k, v, lengths, partials, 32, 64, 64, forVulkan)
}

//kiln:kernel group=256 T=gpu.Float16,gpu.BFloat16
func attendWide[T Half](t gpu.Thread, p attentionPlan, out, q, k, v []T, lengths []int, partials []float32) {
	attendTiles(t, &p, out, q, k, v, lengths, partials, 128, 128, 128, forCUDA)
}

//kiln:kernel group=256 T=gpu.Float16,gpu.BFloat16
func attendBroad[T Half](t gpu.Thread, p attentionPlan, out, q, k, v []T, lengths []int, partials []float32) {
	attendTiles(t, &p, out, q, k, v, lengths, partials, 128, 64, 256, forCUDA)
}

// attendLean and attendBroadLean fit in 48 KiB of shared memory where the queries stay in registers.
//
//kiln:kernel group=256 T=gpu.Float16,gpu.BFloat16
func attendLean[T Half](t gpu.Thread, p attentionPlan, out, q, k, v []T, lengths []int, partials []float32) {
	attendTiles(t, &p, out, q, k, v, lengths, partials, 128, 64, 128, forVulkan)
}

//kiln:kernel group=256 T=gpu.Float16,gpu.BFloat16
func attendBroadLean[T Half](t gpu.Thread, p attentionPlan, out, q, k, v []T, lengths []int, partials []float32) {
	attendTiles(t, &p, out, q, k, v, lengths, partials, 128, 16, 256, forVulkan)
}

//kiln:kernel group=256
func attendFloats(t gpu.Thread, p attentionPlan, out, q, k, v []float32, lengths []int, partials []float32) {
	attendTiles(t, &p, out, q, k, v, lengths, partials, 128, 32, 128, forCUDA)
}

//kiln:kernel group=256
func attendFloatsNarrow(t gpu.Thread, p attentionPlan, out, q, k, v []float32, lengths []int, partials []float32) {
	attendTiles(t, &p, out, q, k, v, lengths, partials, 128, 32, 64, forCUDA)
}

// attendAnywhere and attendBroadAnywhere fit in 32 KiB of shared memory.
//
//kiln:kernel group=64 T=float32,gpu.Float16,gpu.BFloat16
func attendAnywhere[T Real](t gpu.Thread, p attentionPlan, out, q, k, v []T, lengths []int, partials []float32) {
	attendTiles(t, &p, out, q, k, v, lengths, partials, 32, 32/sizeOf[T](), 128, forCUDA)
}

//kiln:kernel group=32 T=float32,gpu.Float16,gpu.BFloat16
func attendBroadAnywhere[T Real](t gpu.Thread, p attentionPlan, out, q, k, v []T, lengths []int, partials []float32) {
	attendTiles(t, &p, out, q, k, v, lengths, partials, 16, 64/sizeOf[T]()/sizeOf[T](), 256, forCUDA)
}
