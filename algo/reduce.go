package algo

import (
	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// Sum sets total, of length 1, to the sum of src. Integers wrap as in Go. Floats are added as a
// tree, which is nearly always closer to the true sum than a loop.
func Sum[T gpu.Scalar](q kiln.Queue, total, src *kiln.Buffer[T]) error {
	q = named(q, "algo.Sum", total, src)
	j := start("Sum", q)
	j.needLength("total", total.Len(), 1)
	j.admitUpTo(src.Len(), as(output, "total", total), as(input, "src", src))
	sumOf[T]()(j, total, padded(j, src, new(T)), nil)
	return j.finish()
}

// Dot sets total, of length 1, to the sum of x[i]*y[i]. It adds as [Sum] does.
func Dot[T gpu.Scalar](q kiln.Queue, total, x, y *kiln.Buffer[T]) error {
	q = named(q, "algo.Dot", total, x, y)
	j := start("Dot", q)
	j.needLength("total", total.Len(), 1)
	j.needLength("y", y.Len(), x.Len())
	j.admitUpTo(x.Len(), as(output, "total", total), as(input, "x", x), as(input, "y", y))
	sumOf[T]()(j, total, padded(j, x, new(T)), padded(j, y, new(T)))
	return j.finish()
}

func sumOf[T gpu.Scalar]() func(j *job, total, x, y *kiln.Buffer[T]) {
	return bySummand[T](sumAs[uint32, T], sumAs[uint64, T], sumAs[float32, T], sumAs[float64, T])
}

const (
	reduceItems = 16 // that a thread loads at a time
	reduceTile  = threads * reduceItems
	maxParts    = 2 * reduceTile // so that groups end close together, and the second step is short
	oneGroup    = 4 * reduceTile // elements that it adds up in less time than a second launch takes
)

// reduction cuts n elements into parts of one span each, so few that one more step is enough.
// The cut depends on n alone, which keeps the order of a sum the same.
func (j *job) reduction(n int) (span, parts int) {
	span = chunkSize
	if j.form != chunked {
		span = reduceTile * max(ceilDiv(n, reduceTile*maxParts), 1)
		if n <= oneGroup {
			span = oneGroup
		}
	}
	return span, max(ceilDiv(n, span), 1)
}

func sumAs[S summand, T gpu.Scalar](j *job, total, x, y *kiln.Buffer[T]) {
	src, factors := terms[S](j, x, y)
	result := outcome[S](j, total)
	for done := false; !done && j.ok(); {
		span, parts := j.reduction(src.Len())
		sums := result
		if done = parts == 1; !done {
			sums = temp[S](j, parts)
		}
		sumSpans(j, span, sums, src, factors)
		src, factors = sums, nil
	}
}

// sumSpans sets each of sums to that of a span of x, or of its products with y unless that is empty.
func sumSpans[S summand](j *job, span int, sums, x, y *kiln.Buffer[S]) {
	switch {
	case !j.ok():
	case j.sweeps(x.Len()):
		j.note(launchSumSwept(j.q, kiln.Groups(sums.Len()), span, sums, x, y))
	case j.form == chunked:
		j.note(launchSumChunk(j.q, sums.Len(), span, sums, x, y))
	default:
		j.note(launchSumGroup(j.q, kiln.Groups(sums.Len()), span, sums, x, y))
	}
}

//kiln:kernel group=256 S=uint32,uint64,float32,float64
func sumGroup[S summand](t gpu.Thread, span int, sums, x, y []S) {
	sumTerms := sumRuns[[4]S, S]
	if sizeOf[S]() == 8 {
		sumTerms = sumRuns[[2]S, S]
	}
	var sum S
	if len(y) == 0 {
		sum = sumTerms(t, span, x, x, func(a, _ S) S { return a })
	} else {
		sum = sumTerms(t, span, x, y, func(a, b S) S { return a * b })
	}
	if sum = groupSum(t, sum); t.Local().X == 0 {
		sums[t.Group().X] = sum
	}
}

// sumRuns adds up the thread's terms of the group's span. In whole tiles it takes runs of 16 bytes, which load as one.
func sumRuns[Run [2]S | [4]S, S summand](t gpu.Thread, span int, x, y []S, term func(a, b S) S) (sum S) {
	var run Run
	part, me, tile := t.Group().X, t.Local().X, reduceTile/len(run)
	xs, ys := chunkOrNone(gpu.View[Run](x), part, span/len(run)), chunkOrNone(gpu.View[Run](y), part, span/len(run))
	for first := 0; first+tile <= min(len(xs), len(ys)); first += tile {
		var some S
		for i := range tile / threads {
			a, b := xs[first+i*threads+me], ys[first+i*threads+me]
			for k := range len(run) {
				some += term(a[k], b[k])
			}
		}
		sum += some
	}
	x, y = chunkOrNone(x, part, span), chunkOrNone(y, part, span)
	for i := len(x)/reduceTile*reduceTile + me; i < len(x); i += threads {
		sum += term(x[i], y[i])
	}
	return sum
}

// sumChunk keeps four sums, so that no addition waits for the one before it.
//
//kiln:kernel S=uint32,uint64,float32,float64
func sumChunk[S summand](part, span int, sums, x, y []S) {
	var a, b, c, d S
	x = chunk(x, part, span)
	if len(y) == 0 {
		for ; len(x) > 4; x = x[4:] {
			a, b, c, d = a+x[0], b+x[1], c+x[2], d+x[3]
		}
		for _, v := range x {
			a += v
		}
	} else {
		for y = chunk(y, part, span); len(x) > 4 && len(y) > 4; x, y = x[4:], y[4:] {
			a, b, c, d = a+x[0]*y[0], b+x[1]*y[1], c+x[2]*y[2], d+x[3]*y[3]
		}
		for i, v := range x {
			a += v * y[i]
		}
	}
	sums[part] = (a + b) + (c + d)
}
