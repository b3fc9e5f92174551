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
		n := heldNorm{gpu.Sqrt(form.epsilon), float32(1 / float64(cols)), form.centred}
		runRows(j, dst, src, cols, false, func(class int, grid kiln.Grid, p rowPlan, measures *kiln.Buffer[moments]) error {
			launch := ofClass(class,
				launchNormHeld[T, packed32], launchNormHeld[T, packed40], launchNormHeld[T, packed48], launchNormHeld[T, packed64],
				launchNormHeldLarge[T, packed48], launchNormHeldLarge[T, packed64], launchNormHeld[T, packed16],
				launchNormHeld[T, ragged32], launchNormHeld[T, ragged40], launchNormHeld[T, ragged48], launchNormHeld[T, ragged64],
				launchNormHeldLarge[T, ragged48], launchNormHeldLarge[T, ragged64], launchNormHeld[T, ragged24],
				launchNormHeld[T, single16])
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
	pivot, mean float32 // the mean is measured from the pivot, which lies near it
	squares     float32 // of the distances from the mean
	count       float32
}

// zoomFor returns the power of two that takes a normal number to between 2 and 4. It is normal too.
func zoomFor(x float32) float32 {
	const exponent, least = 0x7f800000, 0x00800000
	return math.Float32frombits(exponent - min(max(math.Float32bits(x)&exponent, least), exponent-least))
}

// A twoSums is added up across a team in one exchange.
type twoSums struct{ a, b float32 }

func addBoth(x, y twoSums) twoSums { return twoSums{x.a + y.a, x.b + y.b} }

// normHeld goes over a part twice. The first pass finds the zoom, and the float32 nearest to the mean, which
// becomes the pivot. No element lies nearer to the mean than that, so the second pass loses no bits to it.
//
//kiln:kernel group=256 T=float32,gpu.Float16,gpu.BFloat16 H=packed16,single16,packed32,packed40,packed48,packed64,ragged24,ragged32,ragged40,ragged48,ragged64
func normHeld[T Real, H holding](t gpu.Thread, p rowPlan, n heldNorm, dst, src, weight, bias []T, measures []moments) {
	var s share[T, H]
	s.locate(t, &p)
	var leader T // converted later, so that the other loads do not wait for it
	if n.centred && p.stage != finishParts {
		leader = elementAt(src, int(s.start))
	}
	s.load(src, 0)

	m, each, sizes := moments{}, n.each, float32(0)
	if p.stage == finishParts {
		m = elementAt(measures, s.row)
	} else {
		if p.stage == measureParts {
			m.count = float32(s.length)
			each = 1 / m.count
		}
		const shrink = 0x1p-16 // and a half, so that no sum of distances overflows
		var own twoSums        // of the sizes, and of the distances from the first element
		first := gpu.Convert[float32](leader)
		halfFirst := float32(first * 0.5)
		s.update(func(x float32, used bool) float32 {
			own = twoSums{own.a + gpu.Abs(x), own.b + (x*0.5-halfFirst)*either(used, shrink, 0)}
			return x
		})
		all := acrossTeam(t, s.team, own, addBoth)
		sizes, m.zoom = all.a, zoomFor(n.root+all.a)
		if n.centred {
			m.pivot = first*m.zoom + all.b*m.zoom*(each*(2/shrink))
		}
	}
	var own twoSums // of the distances from the pivot, and of their squares
	s.update(func(x float32, used bool) float32 {
		x = x*either(used, m.zoom, 0) - either(used, m.pivot, 0)
		own = twoSums{own.a + x, own.b + x*x}
		return x
	})
	if p.stage != finishParts {
		all := acrossTeam(t, s.team, own, addBoth)
		m.squares = all.b
		if n.centred {
			m.mean = all.a * each
			m.squares -= all.a * m.mean
		} else if all.b != all.b {
			m.squares = sizes // which is infinity if the NaN only came from masking one
		}
	}

	if p.stage != measureParts {
		variance := m.squares*n.each + (n.root*m.zoom)*(n.root*m.zoom)
		if variance < 0x1p-126 && n.root > 0 {
			variance = 1 // the row is constant, and so large that epsilon has vanished
		}
		scale := gpu.Rsqrt(variance)
		shift := float32(-m.mean * scale)
		s.update(func(x float32, _ bool) float32 { return x*scale + shift })
		s.byColumn(weight, times)
		s.byColumn(bias, plus[float32])
		s.store(t, &p, dst)
	}
	leaveMeasure(t, &p, measures, m)
}

//kiln:kernel group=512 T=float32,gpu.Float16,gpu.BFloat16 H=packed48,packed64,ragged48,ragged64
func normHeldLarge[T Real, H packed48 | packed64 | ragged48 | ragged64](t gpu.Thread, p rowPlan, n heldNorm, dst, src, weight, bias []T, measures []moments) {
	normHeld[T, H](t, p, n, dst, src, weight, bias, measures)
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
