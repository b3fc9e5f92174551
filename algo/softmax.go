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
		runRows(j, dst, src, cols, true, func(class int, grid kiln.Grid, p rowPlan, measures *kiln.Buffer[powers]) error {
			launch := ofClass(class,
				launchSoftmaxHeld[T, packed32], launchSoftmaxHeld[T, packed40], launchSoftmaxHeld[T, packed48], launchSoftmaxHeld[T, packed64],
				launchSoftmaxHeldLarge[T, packed48], launchSoftmaxHeldLarge[T, packed64], launchSoftmaxHeld[T, packed16],
				launchSoftmaxHeld[T, ragged32], launchSoftmaxHeld[T, ragged40], launchSoftmaxHeld[T, ragged48], launchSoftmaxHeld[T, ragged64],
				launchSoftmaxHeldLarge[T, ragged48], launchSoftmaxHeldLarge[T, ragged64], launchSoftmaxHeld[T, ragged24],
				launchSoftmaxHeld[T, single16])
			return launch(j.q, grid, p, dst, src, measures)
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

// decay is e to the power x, in a third of the instructions of gpu.Exp. Rounding the product costs no
// more than the subtraction that gave x.
func decay(x float32) float32 { return normalExp2(x * math.Log2E) }

// powers is the sum of e to the power of some elements, less the greatest of them.
type powers struct{ peak, sum float32 }

// lowest stands for the peak of nothing. It is finite, so that negative infinity has a distance from it.
const lowest = -math.MaxFloat32

//kiln:kernel group=256 T=float32,gpu.Float16,gpu.BFloat16 H=packed16,single16,packed32,packed40,packed48,packed64,ragged24,ragged32,ragged40,ragged48,ragged64
func softmaxHeld[T Real, H holding](t gpu.Thread, p rowPlan, dst, src []T, measures []powers) {
	var s share[T, H]
	s.locate(t, &p)
	s.load(src, lowest)
	m := powers{peak: lowest}
	if p.stage == finishParts || p.stage == finishHeads {
		m = elementAt(measures, s.row)
	}
	restPeak := m.peak
	if p.stage != finishParts {
		s.update(func(x float32, _ bool) float32 {
			m.peak = larger(m.peak, x)
			return x
		})
		m.peak = acrossTeam(t, s.team, m.peak, larger)
	}
	var sum float32
	s.update(func(x float32, used bool) float32 {
		x = decay(x - either(used, m.peak, gpu.Inf[float32](1)))
		sum += x
		return x
	})
	if p.stage != finishParts {
		m.sum = m.sum*decay(restPeak-m.peak) + acrossTeam(t, s.team, sum, plus[float32])
	}
	if p.stage != measureParts {
		scale := 1 / m.sum
		s.update(func(x float32, _ bool) float32 { return x * scale })
		s.store(t, &p, dst)
	}
	leaveMeasure(t, &p, measures, m)
}

//kiln:kernel group=512 T=float32,gpu.Float16,gpu.BFloat16 H=packed48,packed64,ragged48,ragged64
func softmaxHeldLarge[T Real, H packed48 | packed64 | ragged48 | ragged64](t gpu.Thread, p rowPlan, dst, src []T, measures []powers) {
	softmaxHeld[T, H](t, p, dst, src, measures)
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
	scale := 1 / rowSum(dst)
	for i := range dst {
		dst[i] *= scale
	}
}
