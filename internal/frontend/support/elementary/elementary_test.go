package elementary

import (
	"math"
	"math/rand/v2"
	"testing"
)

// These tests run the routines as plain Go. Package kerneltest runs them on devices, which fuse multiply-adds.

type function struct {
	name   string
	plain  func(x, y float64) float64
	wide   func(x, y float64) float64 // nil if kernels get Go's own
	narrow func(x, y float32) float32
}

func unary[T float](f func(T) T) func(x, _ T) T {
	if f == nil {
		return nil
	}
	return func(x, _ T) T { return f(x) }
}

func of(name string, plain, wide func(float64) float64, narrow func(float32) float32) function {
	return function{name, unary(plain), unary(wide), unary(narrow)}
}

// Go's own Asin and Acos lose digits near 1, where it rounds x*x.
func plainAsin(x float64) float64 { return math.Atan2(x, math.Sqrt((1-x)*(1+x))) }
func plainAcos(x float64) float64 { return math.Atan2(math.Sqrt((1-x)*(1+x)), x) }

// Go's own Atan2 loses y's sign when y/x underflows.
func plainAtan2(y, x float64) float64 { return math.Copysign(math.Atan2(y, x), y) }

var functions = []function{
	of("Acos", plainAcos, Acos, AcosIn32),
	of("Acosh", math.Acosh, Acosh, AcoshIn32),
	of("Asin", plainAsin, Asin, AsinIn32),
	of("Asinh", math.Asinh, Asinh, AsinhIn32),
	of("Atan", math.Atan, Atan, AtanIn32),
	of("Atanh", math.Atanh, Atanh, AtanhIn32),
	of("Cbrt", math.Cbrt, Cbrt, CbrtIn32),
	of("Cosh", math.Cosh, Cosh, CoshIn32),
	of("Erf", math.Erf, Erf, ErfIn32),
	of("Erfc", math.Erfc, Erfc, ErfcIn32),
	of("Erfinv", math.Erfinv, nil, ErfinvIn32),
	of("Expm1", math.Expm1, Expm1, Expm1In32),
	of("Log10", math.Log10, nil, Log10In32),
	of("Log1p", math.Log1p, Log1p, Log1pIn32),
	of("Round", math.Round, Round, RoundIn32),
	of("Sinh", math.Sinh, Sinh, SinhIn32),
	of("Tan", math.Tan, nil, TanIn32),
	{"Atan2", plainAtan2, Atan2, Atan2In32},
	{"Hypot", math.Hypot, Hypot, HypotIn32},
}

// arguments returns all pairs of edge values, and random pairs of every size.
func arguments() (pairs [][2]float64) {
	edges := []float64{math.NaN()}
	for _, x := range []float64{
		0, 5e-324, 1e-310, 1e-45, 1e-40, 1e-20, 0.41, 0.5 - 0x1p-25, 0.5 - 0x1p-54, 0.5, 0.66, 1, 2, 2.5, 4, 6, 10.1, 27.3, 88.7, 89.2, 90,
		709.7, 710, 1<<23 + 1, huge, huge + 32, 1<<52 + 1, 1e30, math.MaxFloat32, math.MaxFloat64, math.Inf(1),
	} {
		edges = append(edges, x, -x)
	}
	for _, x := range edges {
		for _, y := range edges {
			pairs = append(pairs, [2]float64{x, y})
		}
	}
	dice := rand.New(rand.NewPCG(1, 2))
	within := func(limit float64) float64 { return limit * (2*dice.Float64() - 1) }
	for _, draw := range []func() float64{
		func() float64 { return within(1) },
		func() float64 { return within(6) },
		func() float64 { return within(30) },
		func() float64 { return within(1) * math.Exp2(within(140)) },
		func() float64 { return within(1) * math.Exp2(within(1050)) },
		func() float64 { return math.Copysign(1, within(1)) + within(1)*math.Exp2(-40*dice.Float64()) },
	} {
		for range 20_000 {
			pairs = append(pairs, [2]float64{draw(), draw()})
		}
	}
	return pairs
}

// distance returns how many of T's last places got is from want. A NaN, an infinity and the sign of a zero must match.
func distance[T float](got T, want float64) float64 {
	x, rounded := float64(got), float64(T(want))
	switch {
	case math.IsNaN(x) && math.IsNaN(want), math.IsInf(x, 0) && x == rounded:
		return 0
	case math.IsNaN(x - rounded), math.IsInf(x-rounded, 0), math.Signbit(x) != math.Signbit(want):
		return math.Inf(1)
	}
	place := math.Ldexp(float64(byType[T](0x1p-23, 0x1p-52)), max(math.Ilogb(want), int(byType[T](-126, -1022))))
	return math.Abs(x-want) / place
}

// A float32 result is compared with one that is all but exact. For a float64, Go's own error counts too.
func TestAgainstPackageMath(t *testing.T) {
	pairs := arguments()
	for _, f := range functions {
		limit32, limit64 := 2.5, 3.0
		switch f.name {
		case "Round":
			limit32, limit64 = 0, 0
		case "Erfc":
			limit32, limit64 = 4, 6
		}
		var worst32, worst64 float64
		for _, pair := range pairs {
			x, y := float32(pair[0]), float32(pair[1])
			if d := distance(f.narrow(x, y), f.plain(float64(x), float64(y))); d > worst32 {
				if worst32 = d; d > limit32 {
					t.Errorf("%s of float32 %v, %v is %.3g ulp out", f.name, x, y, d)
				}
			}
			if f.wide == nil {
				continue
			}
			if d := distance(f.wide(pair[0], pair[1]), f.plain(pair[0], pair[1])); d > worst64 {
				if worst64 = d; d > limit64 {
					t.Errorf("%s of %v is %.3g ulp from Go's", f.name, pair, d)
				}
			}
		}
		t.Logf("%s: float32 is within %.2f ulp, and float64 within %.0f of Go's", f.name, worst32, worst64)
	}
}

func TestWholeResultsAreExact(t *testing.T) {
	for n := 1.0; n < 256; n++ {
		if Cbrt(n*n*n) != n || CbrtIn32(float32(n*n*n)) != float32(n) {
			t.Errorf("the cube root of %v is not whole", n*n*n)
		}
		if Hypot(3*n, 4*n) != 5*n || HypotIn32(float32(3*n), float32(4*n)) != float32(5*n) {
			t.Errorf("the hypotenuse of %v and %v is not whole", 3*n, 4*n)
		}
	}
	for n := range 11 {
		if got := Log10In32(float32(math.Pow10(n))); got != float32(n) {
			t.Errorf("the logarithm of 1e%d is %v", n, got)
		}
	}
}

func TestSpecialAnglesAreGos(t *testing.T) {
	sides := []float64{0, math.Copysign(0, -1), 1, -1, math.Inf(1), math.Inf(-1)}
	for _, f := range functions {
		if f.name != "Acos" && f.name != "Asin" && f.name != "Atan" && f.name != "Atan2" {
			continue
		}
		for _, x := range sides {
			for _, y := range sides {
				if want := f.plain(x, y); distance(f.wide(x, y), want) > 0 || distance(f.narrow(float32(x), float32(y)), want) > 0.5 {
					t.Errorf("%s of %v, %v is not %v", f.name, x, y, want)
				}
			}
		}
	}
}
