package algo

import (
	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// RandomAt returns number i of the random sequence that seed names. It keeps no state, so the
// threads of a kernel may call it in any order. The generator is SplitMix64, which is good for
// simulation, and not for secrets.
func RandomAt(seed uint64, i int) uint64 {
	const step = 0x9e3779b97f4a7c15
	return scramble(scramble(seed) + uint64(i+1)*step)
}

func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Random sets dst[i] from the leading bits of RandomAt(seed, i): an integer to any of its
// values, and a float to one that is at least 0 and below 1. All devices give the same numbers.
func Random[T gpu.Scalar](q kiln.Queue, dst *kiln.Buffer[T], seed uint64) error {
	j := start("Random", q)
	j.admit(as(output, "dst", dst))
	bySummand[T](randomAs[uint32, T], randomAs[uint64, T], randomAs[float32, T], randomAs[float64, T])(j, dst, seed)
	return j.finish()
}

func randomAs[S summand, T gpu.Scalar](j *job, dst *kiln.Buffer[T], seed uint64) {
	if isSmall[T]() {
		randomSmall(j, dst, seed)
	} else if to := view[S](j, dst); j.ok() {
		j.note(launchUniform(j.q, to.Len(), to, seed))
	}
}

//kiln:kernel S=uint32,uint64,float32,float64
func uniform[S summand](i int, dst []S, seed uint64) {
	bits := RandomAt(seed, i)
	switch {
	case !isFloat[S]():
		dst[i] = S(bits >> (64 - 8*sizeOf[S]()))
	case sizeOf[S]() == 4:
		dst[i] = S(float32(int32(bits>>40)) / (1 << 24))
	default:
		dst[i] = S(float64(int64(bits>>11)) / (1 << 53))
	}
}

// Normal fills dst with normally distributed numbers of mean 0 and deviation 1, from the sequence
// that seed names. Devices agree on them up to rounding.
func Normal[T gpu.Float | gpu.SmallFloat](q kiln.Queue, dst *kiln.Buffer[T], seed uint64) error {
	j := start("Normal", q)
	j.admit(as(output, "dst", dst))
	byWidth[T](normalAs[float32, T], normalAs[float64, T])(j, dst, seed)
	return j.finish()
}

func normalAs[F float32 | float64, T gpu.Scalar](j *job, dst *kiln.Buffer[T], seed uint64) {
	if to := outcome[F](j, dst); j.ok() {
		j.note(launchNormal(j.q, ceilDiv(to.Len(), 2), to, seed))
	}
}

// normal makes two numbers from a point in the unit disc, by Marsaglia's polar method.
// The point is drawn in integers, so that every device accepts the same one.
//
//kiln:kernel F=float32,float64
func normal[F float32 | float64](pair int, dst []F, seed uint64) {
	for bits := RandomAt(seed, pair); ; bits = RandomAt(bits, 0) {
		x, y := int64(int32(bits)|1), int64(int32(bits>>32)|1)
		if squared := x*x + y*y; squared < 1<<62 {
			s := F(squared)
			scale := gpu.Sqrt(max(-2*gpu.Log(s/(1<<62)), 0) / s)
			dst[2*pair] = F(x) * scale
			if 2*pair+1 < len(dst) {
				dst[2*pair+1] = F(y) * scale
			}
			return
		}
	}
}
