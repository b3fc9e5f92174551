package algo

import (
	"math"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// Softmax sets each row of dst to e to the power of that row of src, divided by its sum.
// The rows have cols elements, and dst may be src. Large elements do not overflow, and negative
// infinity gives 0. A row with NaN or positive infinity, or with nothing finite, gives NaN.
func Softmax[T Real](q kiln.Queue, dst, src *kiln.Buffer[T], cols int) error {
	q = kiln.Named(q, "algo.Softmax", dst, src, cols)
	j := start("Softmax", q)
	j.needLength("dst", dst.Len(), src.Len())
	j.admit(as(output, "dst", dst), as(replaceable, "src", src))
	switch rows := j.rows(src.Len(), cols); {
	case !j.ok():
	case j.sweeps(cols):
		inFloat32(j, dst, src, func(dst, src *kiln.Buffer[float32]) error {
			return launchSoftmaxSwept(q, kiln.Groups(rows), cols, dst, src)
		})
	case j.form == chunked || rows == 0:
		inFloat32(j, dst, src, func(dst, src *kiln.Buffer[float32]) error { return launchSoftmaxChunk(q, rows, cols, dst, src) })
	default:
		p, class := planRows(infoOf(q), rows, cols, sizeOf[T]())
		p.inPlace, _ = kiln.Overlap(dst, src)
		launch := ofClass(class, launchSoftmaxHeld[T, held4], launchSoftmaxHeld[T, held8], launchSoftmaxHeld[T, held16], launchSoftmaxHeld[T, held32])
		runRows(j, p, func(grid kiln.Grid, p rowPlan, measures *kiln.Buffer[powers]) error {
			return launch(q, grid, p, dst, src, measures)
		}, launchJoinPowers)
	}
	return j.finish()
}

// larger ignores NaN, which reaches the sum in any case.
func larger(a, b float32) float32 {
	if b > a {
		return b
	}
	return a
}

// decay is e to the power x, in half the instructions of gpu.Exp. Rounding the product costs no
// more than the subtraction that gave x.
func decay(x float32) float32 { return gpu.Exp2(x * math.Log2E) }

// powers is the sum of e to the power of some elements, less the greatest of them.
type powers struct{ peak, sum float32 }

// lowest stands for the peak of nothing. It is finite, so that negative infinity has a distance from it.
const lowest = -math.MaxFloat32

//kiln:kernel group=256 T=float32,gpu.Float16,gpu.BFloat16 H=held4,held8,held16,held32
func softmaxHeld[T Real, H holding](t gpu.Thread, p rowPlan, dst, src []T, measures []powers) {
	var s share[H]
	s.locate(t, &p)
	loadShare(&s, src)
	var m powers
	if p.stage != finishParts {
		m.peak = acrossTeam(t, uint32(s.team), s.greatest(), lowest, larger)
	} else if uint(s.row) < uint(len(measures)) {
		m = measures[s.row]
	}
	sum := s.update(func(x float32) float32 { return decay(x - m.peak) }, itself)
	if p.stage != finishParts {
		m.sum = s.total(t, sum)
	}
	if p.stage == measureParts {
		if s.member == 0 {
			measures[p.place(t)] = m
		}
		return
	}
	scale := 1 / m.sum
	s.update(func(x float32) float32 { return x * scale }, itself)
	storeShare(t, &p, &s, dst)
}

//kiln:kernel group=256
func joinPowers(t gpu.Thread, rows, parts []powers) {
	joinParts(t, rows, parts, powers{peak: lowest}, func(a, b powers) powers {
		peak := larger(a.peak, b.peak)
		return powers{peak, a.sum*decay(a.peak-peak) + b.sum*decay(b.peak-peak)}
	})
}

//kiln:kernel
func softmaxChunk(row, cols int, dst, src []float32) {
	dst, src = dst[row*cols:][:cols], src[row*cols:][:cols]
	peak := gpu.Inf[float32](-1)
	for _, v := range src {
		peak = larger(peak, v)
	}
	for i, v := range src {
		dst[i] = gpu.Exp(v - peak)
	}
	scale := 1 / rowSum(dst, 0)
	for i := range dst {
		dst[i] *= scale
	}
}
