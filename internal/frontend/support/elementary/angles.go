package elementary

import "math"

// quarterPi returns π/4 as the sum of two floats. The first is short enough to multiply 3 exactly.
func quarterPi[T float]() (high, low T) {
	const narrow, wide = 0x1.921fb8p-1, 0x1.921fb54442d18p-1
	return byType[T](narrow, wide), byType[T](math.Pi/4-narrow, math.Pi/4-wide)
}

// plusEighths returns k π/4 + t + t*rest, where rest is small.
func plusEighths[T float](k, t, rest T) T {
	high, low := quarterPi[T]()
	return k*high + (t + (k*low + t*rest))
}

// plusAtan returns k π/4 + atan(t), for a t within the series' range.
func plusAtan[T float](k, t T) T {
	z := t * t
	return plusEighths(k, t, z*atanSeries(z))
}

// atanNear is the slope above which a float64 angle is measured from the diagonal, to keep the series short.
const atanNear = 0.66

// octant returns k and t such that atan(rise/run) is k π/4 + atan(t), for a rise from 0 up to the run.
func octant[T float](rise, run T) (k, t T) {
	if isFloat32[T]() {
		return 0, rise / run
	}
	diagonal := rise > atanNear*run
	k = choose[T](diagonal, 1, 0)
	return k, (rise - k*run) / (run + k*rise)
}

func atan[T float](x T) T {
	a := abs(x)
	steep := a > 1
	var k, t T
	if isFloat32[T]() {
		t = choose(steep, roughReciprocal(a), a)
	} else {
		// Past this limit the angle is π/2 to the last place.
		k, t = octant(choose(steep, 1, a), choose(steep, choose(a < 0x1p60, a, 0x1p60), 1))
	}
	return withSignOf(abs(plusAtan(choose(steep, 2-k, k), choose(steep, -t, t))), x)
}

func atan2[T float](y, x T) T {
	rise, run := abs(y), abs(x)
	steep := rise > run
	rise, run = choose(steep, run, rise), choose(steep, rise, run)
	if !between(run, byType[T](0x1p-100, 0x1p-1000), byType[T](0x1p100, 0x1p1000)) {
		rise, run = tameSlope(rise, run)
	}
	k, t := octant(rise, run)
	k, t = choose(steep, 2-k, k), choose(steep, -t, t)
	left := int32(upperWord(x)) < 0
	return withSignOf(abs(plusAtan(choose(left, 4-k, k), choose(left, -t, t))), y)
}

// tameSlope returns a rise and a run with the same angle, whose sum and quotient are safe. It keeps a NaN.
func tameSlope[T float](rise, run T) (T, T) {
	switch {
	case run == 0:
		return rise, 1
	case run == infinity[T]():
		return choose(rise == run, 1, 0*rise), 1
	}
	scale := choose[T](run > 1, 0x1p-8, 0x1p60)
	return rise * scale, run * scale
}

// halfAngle returns s and rest such that asin(|x|) is s + s*rest, or if far is set, π/2 less twice that.
func halfAngle[T float](x T) (s, rest T, far bool) {
	a := abs(x)
	far = a > 0.5
	z := choose(far, 0.5-0.5*a, a*a)
	// A root of zero takes a GPU longer, so a thread that needs none takes that of a half.
	return choose(far, sqrt(choose(far, z, 0.5)), a), z * asinSeries(z), far
}

// plusQuarters is plusEighths for k π/2. Its first sum is exact where the terms cancel most.
func plusQuarters[T float](k, t, rest T) T {
	const narrow, wide = 0x1.921fb6p0, 0x1.921fb54442d18p0
	high, low := byType[T](narrow, wide), byType[T](math.Pi/2-narrow, math.Pi/2-wide)
	return (k*high + t) + (k*low + t*rest)
}

func asin[T float](x T) T {
	s, rest, far := halfAngle(x)
	return withSignOf(abs(plusQuarters(choose[T](far, 1, 0), s*choose[T](far, -2, 1), rest)), x)
}

func acos[T float](x T) T {
	s, rest, far := halfAngle(x)
	k := choose(far, choose[T](x < 0, 2, 0), 1)
	return plusQuarters(k, withSignOf(abs(s), x)*choose[T](far, 2, -1), rest)
}

// tan's sine and cosine share their reduction of the angle.
func tan(x float32) float32 { return float32(math.Sin(float64(x))) / float32(math.Cos(float64(x))) }
