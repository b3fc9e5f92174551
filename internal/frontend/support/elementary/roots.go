package elementary

// hypot rounds both squares, so that the order of its arguments makes no difference.
func hypot[T float](x, y T) T {
	sum, unscale := T(x*x)+T(y*y), T(1)
	if !between(sum, byType[T](0x1p-100, 0x1p-900), infinity[T]()) {
		large := sum > 1
		scale := choose(large, byType[T](0x1p-70, 0x1p-600), byType[T](0x1p100, 0x1p600))
		unscale = choose(large, byType[T](0x1p70, 0x1p600), byType[T](0x1p-100, 0x1p-600))
		p, q := x*scale, y*scale
		sum = choose(abs(x) == infinity[T]() || abs(y) == infinity[T](), infinity[T](), T(p*p)+T(q*q))
	}
	return sqrt(sum) * unscale
}

// cbrt refines a guess at the root's reciprocal, which takes no division.
func cbrt[T float](x T) T {
	a, unscale := abs(x), T(1)
	if !between(a, byType[T](0x1p-90, 0x1p-900), byType[T](0x1p90, 0x1p900)) {
		if a == 0 || !(a < infinity[T]()) {
			return x
		}
		a, unscale = a*choose[T](a > 1, 0x1p-90, 0x1p90), choose[T](a > 1, 0x1p30, 0x1p-30)
	}
	// A float's bits are nearly its logarithm, so this is within 4%.
	bias := uint32(0x553ef0ff)
	if isFloat32[T]() {
		bias = 0x54a2328c
	}
	r := nearerInverseCbrt(fromUpperWord[T](bias-upperWord(a)/3), a)
	if !isFloat32[T]() {
		r = nearerInverseCbrt(r, a)
	}
	square := r * r
	root := T(a * square)
	root += (a - root*T(root*root)) * (square * (1.0 / 3)) // Newton's step
	return withSignOf(root*unscale, x)
}

// nearerInverseCbrt gives r, a guess at 1/cbrt(a), nearly four times as many right digits.
func nearerInverseCbrt[T float](r, a T) T {
	miss := 1 - (a*r)*(r*r)
	return r + (r*miss)*(1.0/3+miss*(2.0/9+miss*(14.0/81)))
}
