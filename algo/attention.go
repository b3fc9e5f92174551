package algo

import (
	"math"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// Half is a floating-point type of 16 bits, which matrix units multiply.
type Half interface{ gpu.Float16 | gpu.BFloat16 }

// AttentionOptions vary [Attention]. The zero value is the textbook form.
type AttentionOptions struct {
	// Causal hides from each query the keys that come after it. The last query goes with the last key.
	Causal bool
	// Scale multiplies the scores, and is positive. Zero stands for 1/sqrt(columns of query).
	Scale float32
	// Lengths, if it is not nil, says how many rows of key and value are in use. It is read when the work
	// runs, so one recorded graph serves a cache as it grows. The rows past a length are never read.
	// It has an element for each sequence, and the sequences have equal runs of the heads.
	// A length that is negative or more than the rows is a [kiln.Fault]. A query that sees no key gives zeros.
	Lengths *kiln.Buffer[int]
}

// maxHead is the most columns in one head.
const maxHead = 256

// Attention sets out to softmax(query*keyᵀ*scale)*value, with one row for each token and one matrix
// of the batch for each head, of up to 256 columns. If there are fewer heads of keys and values than of
// queries, each serves an equal run of them.
//
// It needs no memory for the scores. Those and all sums are float32, and the weights may be rounded to T.
// It is fastest where rows are dense and their strides are multiples of 16 bytes.
//
// A row is computed again in float64, hundreds of times more slowly, if its greatest scaled score is
// millions from zero or if it meets a number that is not finite. So huge scores are safe, and what
// the causal mask hides has no effect.
func Attention[T Real](q kiln.Queue, out, query, key, value Matrix[T], options AttentionOptions) error {
	j := start("Attention", q)
	args := []argument{out.check(j, output, "out"), query.check(j, input, "query"), key.check(j, input, "key"), value.check(j, input, "value")}
	head, lengths := max(query.Cols, value.Cols), options.Lengths
	if options.Scale == 0 {
		options.Scale = float32(1 / math.Sqrt(float64(max(query.Cols, 1))))
	}
	switch {
	case key.Cols != query.Cols || value.Rows != key.Rows || out.Rows != query.Rows || out.Cols != value.Cols:
		j.fail("queries of %dx%d, keys of %dx%d and values of %dx%d do not give %dx%d",
			query.Rows, query.Cols, key.Rows, key.Cols, value.Rows, value.Cols, out.Rows, out.Cols)
	case !out.empty() && lengths == nil && (key.Rows == 0 || options.Causal && key.Rows < query.Rows):
		j.fail("with %d queries and %d keys, some query sees no key", query.Rows, key.Rows)
	case !out.empty() && (out.count() != query.count() || value.count() != key.count() || query.count()%key.count() != 0):
		j.fail("%d heads of queries, %d of keys and %d of values do not give %d", query.count(), key.count(), value.count(), out.count())
	case !out.empty() && lengths != nil && (lengths.Len() == 0 || key.count()%lengths.Len() != 0):
		j.fail("%d heads of keys do not make %d sequences, as Lengths has", key.count(), lengths.Len())
	case head > maxHead:
		j.fail("heads of %d columns are %w: the limit is %d", head, kiln.ErrUnsupported, maxHead)
	case !(options.Scale > 0) || options.Scale > math.MaxFloat32:
		j.fail("the scale %v is not positive and finite", options.Scale)
	}
	if j.admit(append(args, as(input, "Lengths", lengths))...); j.ok() && !out.empty() {
		attend(j, out, query, key, value, options)
	}
	return j.finish()
}

// attend queues two kernels. The first does the work. If there are too few queries to fill the device,
// it splits the keys among several groups, which leave partial results. The second merges any
// of those, and computes again the rows that float32 got wrong.
func attend[T Real](j *job, out, query, key, value Matrix[T], options AttentionOptions) {
	if query.Rows == 1 {
		// The heads that share their keys then go as the rows of one, which reads those keys once.
		out, query, options.Causal = headsAsRows(out, key.count()), headsAsRows(query, key.count()), false
	}
	p, device, lengths := planAttention(j, out, query, key, value, options), infoOf(j.q), options.Lengths
	if !j.ok() {
		return
	}
	var partials *kiln.Buffer[piece[float32]]
	split := func(splits int) {
		p.splits = uint16(splits)
		partials = temp[piece[float32]](j, query.count()*query.Rows*splits*p.record())
	}
	if j.sweeps(sweep) {
		attendInVectors(j, p, out, query, key, value, lengths)
	} else if together := streamsKeys(device, &p, query.count(), key, value); together > 0 {
		blocks := ceilDiv(query.Rows, together)
		split(keySplits(streamsAtOnce(device, together), blocks*query.count(), key.Rows, streamStep(&p)))
		launch := launchAttendStreamed[T, oneQuery]
		if together > 1 {
			launch = launchAttendStreamed[T, fourQueries]
		}
		if keys, values := inPieces(j, key.Data), inPieces(j, value.Data); j.ok() {
			j.note(launch(j.q, kiln.Groups(blocks, query.count(), int(p.splits)), p, query.Data, keys, values, lengths, partials))
		}
	} else {
		kernel := tiledKernel[T](device, query.Rows, max(query.Cols, value.Cols))
		blocks := ceilDiv(query.Rows, kernel.rows)
		splits := keySplits(processors(device)*kernel.resident, blocks*query.count(), key.Rows, 4*kernel.keys)
		if p.causal {
			p.abreast = headsAbreast(processors(device)*kernel.resident, blocks, query.count())
		}
		if splits > 1 {
			split(splits)
		}
		if floats := view[float32](j, partials); j.ok() {
			j.note(kernel.launch(j.q, kiln.Groups(blocks, query.count(), splits), p, out.Data, query.Data, key.Data, value.Data, lengths, floats))
		}
	}
	grid := kiln.Groups(query.Rows, query.count())
	if p.splits == 0 {
		grid = kiln.Groups(ceilDiv(query.Rows, rowsToScan), query.count())
	}
	if j.ok() {
		j.note(launchFinishAttention(j.q, grid, p, out.Data, query.Data, key.Data, value.Data, lengths, partials))
	}
}

// headsAsRows turns a batch of single rows into so many matrices.
func headsAsRows[T any](m Matrix[T], heads int) Matrix[T] {
	m.Rows, m.RowStride = m.count()/heads, m.layout().batchStride
	m.Batch, m.BatchStride = heads, m.Rows*m.RowStride
	return m
}

// keySplits returns among how many groups each block of queries should split its keys, on a device that runs
// so many groups at once. Each split has at least least keys.
func keySplits(atOnce, blocks, keys, least int) int {
	const most = 256
	return max(min(atOnce/blocks, keys/least, most), 1)
}
