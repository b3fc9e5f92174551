package algo

import (
	"math"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// LayerNorm sets each row of dst to (x-mean)/sqrt(variance+epsilon)*weight + bias, where x is that
// row of src. weight and bias have an element for each of the cols columns, and dst may be src.
// A nil weight stands for ones, and a nil bias for zeros.
//
// It computes in float32, with distances from an element of the row, so a constant row gives exactly
// the bias and a small spread about a large mean is kept. Elements may be as huge or tiny as T allows.
func LayerNorm[T Real](q kiln.Queue, dst, src, weight, bias *kiln.Buffer[T], cols int, epsilon float32) error {
	q = kiln.Named(q, "algo.LayerNorm", dst, src, weight, bias, cols, epsilon)
	return normalize(start("LayerNorm", q), normForm{epsilon, true}, dst, src, weight, bias, cols)
}

// RMSNorm sets each row of dst to x/sqrt(mean(x²)+epsilon)*weight, where x is that row of src.
// The result is rounded to T once. It is otherwise like [LayerNorm].
func RMSNorm[T Real](q kiln.Queue, dst, src, weight *kiln.Buffer[T], cols int, epsilon float32) error {
	q = kiln.Named(q, "algo.RMSNorm", dst, src, weight, (*kiln.Buffer[T])(nil), cols, epsilon)
	return normalize(start("RMSNorm", q), normForm{epsilon, false}, dst, src, weight, nil, cols)
}

// A normForm tells the two norms apart.
type normForm struct {
	epsilon float32
	centred bool // distances are from the mean, and not from zero
}

func normalize[T Real](j *job, form normForm, dst, src, weight, bias *kiln.Buffer[T], cols int) error {
	j.needLength("dst", dst.Len(), src.Len())
	if weight != nil {
		j.needLength("weight", weight.Len(), cols)
	}
	if bias != nil {
		j.needLength("bias", bias.Len(), cols)
	}
	if !(form.epsilon >= 0) {
		j.fail("epsilon is %v, and must be zero or more", form.epsilon)
	}
	j.admit(as(output, "dst", dst), as(replaceable, "src", src), as(input, "weight", weight), as(input, "bias", bias))
	switch rows := j.rows(src.Len(), cols); {
	case !j.ok():
	case j.form == chunked || rows == 0:
		w, b := widened(j, weight), widened(j, bias)
		inFloat32(j, dst, src, func(dst, src *kiln.Buffer[float32]) error {
			if j.sweeps(cols) {
				return launchNormSwept(j.q, kiln.Groups(rows), cols, form, dst, src, w, b)
			}
			return launchNormChunk(j.q, rows, cols, form, dst, src, w, b)
		})
	default:
		p, class := planRows(infoOf(j.q), rows, cols, sizeOf[T]())
		p.inPlace, _ = kiln.Overlap(dst, src)
		launch := ofClass(class, launchNormHeld[T, held4], launchNormHeld[T, held8], launchNormHeld[T, held16], launchNormHeld[T, held32])
		n := heldNorm{gpu.Sqrt(form.epsilon), float32(1 / float64(cols)), form.centred}
		runRows(j, p, func(grid kiln.Grid, p rowPlan, measures *kiln.Buffer[moments]) error {
			return launch(j.q, grid, p, n, dst, src, weight, bias, measures)
		}, launchJoinMoments)
	}
	return j.finish()
}

// A heldNorm is a normForm with what each thread would otherwise work out.
type heldNorm struct {
	root    float32 // of epsilon
	each    float32 // one element's share of a row
	centred bool
}

// moments describe a part of a row. Its elements are first multiplied by zoom, a power of two that brings
// the sum of their sizes near 1. That rounds nothing that matters, and then no square can overflow or vanish.
type moments struct {
	zoom        float32
	pivot, mean float32 // the mean is measured from the pivot, which lies near it or is one of the elements
	squares     float32 // of the distances from the mean
	count       float32
}

// zoomFor returns the power of two that takes a normal number to between 2 and 4. It is normal too.
func zoomFor(x float32) float32 {
	const exponent, least = 0x7f800000, 0x00800000
	return math.Float32frombits(exponent - min(max(math.Float32bits(x)&exponent, least), exponent-least))
}

//kiln:kernel group=256 T=float32,gpu.Float16,gpu.BFloat16 H=held4,held8,held16,held32
func normHeld[T Real, H holding](t gpu.Thread, p rowPlan, n heldNorm, dst, src, weight, bias []T, measures []moments) {
	var s share[H]
	s.locate(t, &p)
	var first T
	if at := uint(s.head); n.centred && p.stage != finishParts && s.length > 0 && at < uint(len(src)) {
		first = src[at]
	}
	loadShare(&s, src)

	var m moments
	each := n.each
	if p.stage == measureParts {
		m.count = float32(s.length)
		each = 1 / m.count
	}
	if p.stage != finishParts {
		m.zoom = zoomFor(n.root + s.total(t, s.update(itself, gpu.Abs[float32])))
		m.pivot = gpu.Convert[float32](first) * m.zoom
	} else if uint(s.row) < uint(len(measures)) {
		m = measures[s.row]
	}
	sum := s.update(func(x float32) float32 { return x*m.zoom - m.pivot }, itself)
	if n.centred && p.stage != finishParts {
		m.mean = s.total(t, sum) * each
	}
	squares := s.update(func(x float32) float32 { return x - m.mean }, func(x float32) float32 { return x * x })
	if p.stage != finishParts {
		m.squares = s.total(t, squares)
	}
	if p.stage == measureParts {
		if s.member == 0 {
			measures[p.place(t)] = m
		}
		return
	}

	variance := m.squares*n.each + (n.root*m.zoom)*(n.root*m.zoom)
	if variance < 0x1p-126 && n.root > 0 {
		variance = 1 // the row is constant, and so large that epsilon has vanished
	}
	scale := gpu.Rsqrt(variance)
	s.update(func(x float32) float32 { return x * scale }, itself)
	withColumns(&s, weight, times)
	withColumns(&s, bias, plus[float32])
	storeShare(t, &p, &s, dst)
}

//kiln:kernel group=256
func joinMoments(t gpu.Thread, rows, parts []moments) {
	joinParts(t, rows, parts, moments{zoom: 0x1p127}, mergeMoments)
}

// mergeMoments is Chan's formula. It keeps the pivot that is nearer its own mean, lest an outlier
// cost the other elements their last bits.
func mergeMoments(a, b moments) moments {
	if b.count == 0 {
		return a
	}
	if a.count == 0 {
		return b
	}
	zoom := min(a.zoom, b.zoom)
	a.rezoom(zoom)
	b.rezoom(zoom)
	if gpu.Abs(b.mean) < gpu.Abs(a.mean) {
		a, b = b, a
	}
	count := a.count + b.count
	apart, weight := (b.pivot-a.pivot)+(b.mean-a.mean), b.count/count
	return moments{zoom, a.pivot, a.mean + apart*weight, a.squares + b.squares + apart*apart*weight*a.count, count}
}

// rezoom changes to a zoom that is no greater.
func (m *moments) rezoom(zoom float32) {
	ratio := zoom * zoomFor(m.zoom) * 0.5 // zoom/m.zoom, which Vulkan's division need not give exactly
	m.pivot, m.mean, m.squares = m.pivot*ratio, m.mean*ratio, m.squares*ratio*ratio
}
