package algo

import (
	"math"
	"slices"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// Half is a type that [Attention] stores.
type Half interface{ gpu.Float16 | gpu.BFloat16 }

// AttentionOptions vary [Attention]. The zero value is the textbook form.
type AttentionOptions struct {
	// Causal hides from each query the keys that come after it. The last query goes with the last key.
	Causal bool
	// Scale multiplies the scores, and is positive. Zero stands for 1/sqrt(columns of query).
	Scale float32
}

// maxHead is the most columns in one head.
const maxHead = 128

// Attention sets out to softmax(query*keyᵀ*scale)*value, with one row for each token and one matrix
// of the batch for each head, of up to 128 columns. If there are fewer heads of keys and values than of
// queries, each serves an equal run of them.
//
// It needs no memory for the scores. Those and all sums are float32, and the weights are rounded to T.
// It is fastest where rows are dense and their strides are multiples of 16 bytes.
//
// A row is computed again in float64, hundreds of times more slowly, if its greatest scaled score is
// millions from zero or if it meets a number that is not finite. So huge scores are safe, and what
// the causal mask hides has no effect.
func Attention[T Half](q kiln.Queue, out, query, key, value Matrix[T], options AttentionOptions) error {
	j := start("Attention", q)
	args := []argument{out.check(j, output, "out"), query.check(j, input, "query"), key.check(j, input, "key"), value.check(j, input, "value")}
	head, scale := max(query.Cols, value.Cols), options.Scale
	if scale == 0 {
		scale = float32(1 / math.Sqrt(float64(max(query.Cols, 1))))
	}
	switch {
	case key.Cols != query.Cols || value.Rows != key.Rows || out.Rows != query.Rows || out.Cols != value.Cols:
		j.fail("queries of %dx%d, keys of %dx%d and values of %dx%d do not give %dx%d",
			query.Rows, query.Cols, key.Rows, key.Cols, value.Rows, value.Cols, out.Rows, out.Cols)
	case !out.empty() && (key.Rows == 0 || options.Causal && key.Rows < query.Rows):
		j.fail("with %d queries and %d keys, some query sees no key", query.Rows, key.Rows)
	case !out.empty() && (out.count() != query.count() || value.count() != key.count() || query.count()%key.count() != 0):
		j.fail("%d heads of queries, %d of keys and %d of values do not give %d", query.count(), key.count(), value.count(), out.count())
	case head > maxHead:
		j.fail("heads of %d columns are %w: the limit is %d", head, kiln.ErrUnsupported, maxHead)
	case !(scale > 0) || scale > math.MaxFloat32:
		j.fail("the scale %v is not positive and finite", scale)
	}
	if j.admit(args...); j.ok() && !out.empty() {
		launch, rows := attentionKernel[T](q.Device().Info(), head)
		p := attentionPlan{query.count() / key.count(), scale, options.Causal, key.layout(), value.layout(), query.layout(), out.layout()}
		j.note(launch(q, kiln.Groups(ceilDiv(query.Rows, rows), query.count()), out.Data, query.Data, key.Data, value.Data, p))
		if j.ok() {
			j.note(launchAttendExactly(q, kiln.Groups(ceilDiv(query.Rows, maxHead), query.count()), out.Data, query.Data, key.Data, value.Data, p))
		}
	}
	return j.finish()
}

type attentionLauncher[T Half] func(q kiln.Queue, grid kiln.Grid, out, query, key, value *kiln.Buffer[T], p attentionPlan) error

// attentionKernel returns the kernel with the largest tiles that the device has room for, and the rows that each group takes.
func attentionKernel[T Half](device kiln.DeviceInfo, head int) (attentionLauncher[T], int) {
	const narrowShared, leanShared = 96 << 10, 48 << 10
	has := func(feature string) bool { return slices.Contains(device.Features, feature) }
	element := "f16"
	if _, ok := any(*new(T)).(gpu.BFloat16); ok {
		element = "bf16"
	}
	lean := has("matrix-extended") && has("matrix-"+element+"-16x16x16-lanes32") && device.MaxSharedBytes >= leanShared
	switch {
	case head <= maxHead/2 && has("mma") && device.MaxSharedBytes >= narrowShared:
		return launchAttendNarrow[T], manyQueries
	case head <= maxHead/2 && lean:
		return launchAttendLeanNarrow[T], manyQueries
	case has("wgmma"):
		return launchAttendWide[T], manyQueries
	case lean:
		return launchAttendLean[T], manyQueries
	}
	return launchAttendAnywhere[T], fewQueries
}
