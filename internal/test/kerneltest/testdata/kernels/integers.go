package kernels

import (
	"math"
	"slices"

	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
)

//kiln:kernel T=int8,int16,int32,int64,uint8,uint16,uint32,uint64
func Arithmetic[T gpu.Integer](p gpu.XY, xs, ys []T, out [][16]T) {
	x, y, o := xs[p.X], ys[p.Y], &out[p.Y*len(xs)+p.X]
	*o = [16]T{x + y, x - y, x * y, x & y, x | y, x ^ y, x &^ y, -x, ^x, min(x, y), max(x, y), (x + y) >> 1, x * y / 3}
	if y != 0 {
		o[13], o[14] = x/y, x%y
	}
	o[15] = T(bit(x == y) | bit(x != y)<<1 | bit(x < y)<<2 | bit(x <= y)<<3 | bit(x > y)<<4 | bit(x >= y)<<5 | bit(x+1 > x)<<6)
}

//kiln:kernel T=int8,int16,int32,int64,uint8,uint16,uint32,uint64
func Shifts[T gpu.Integer](p gpu.XY, xs []T, counts []uint64, out [][10]T) {
	x, n := xs[p.X], counts[p.Y]
	out[p.Y*len(xs)+p.X] = [10]T{
		x << n, x >> n, x << uint8(n), x >> uint16(n), x << (int32(n) & math.MaxInt32), x >> (n % 64),
		x << 7 >> 7, x << (n & 7) >> (n & 7), T(1) << n, x<<(n&7) | x>>(8-n&7),
	}
}

// Compilers turn these into shifts and multiplications.
//
//kiln:kernel T=int8,int16,int32,int64,uint8,uint16,uint32,uint64
func ConstantDivisors[T gpu.Integer](i int, xs []T, out [][16]T) {
	x, allOnes := xs[i], ^T(0)
	out[i] = [16]T{x / 2, x % 2, x / 3, x % 3, x / 7, x % 7, x / 8, x % 8, x / 10, x % 10, x / 127, x % 127, x / allOnes, x % allOnes, x / (allOnes << 2), x % (allOnes - 4)}
}

//kiln:kernel
func WideConstants(i int, xs []int, out [][10]int) {
	x, u := xs[i], uint(xs[i])
	out[i] = [10]int{
		x / math.MinInt64, x % math.MinInt64, x / (1<<32 + 1), x % 1000000007, int(u / math.MaxUint64), int(u % (1<<63 + 1)),
		x * (1 << 32), x >> 32, int(uintptr(x) >> 63), int(u << 63 >> 31),
	}
}

//kiln:kernel
func ShortCircuit(i int, s []int32, out [][3]bool) {
	calls := 0
	touch := func() bool { calls++; return calls > 1 }
	out[i][0] = i < len(s) && s[i] != 0 && 100/s[i] > 3
	out[i][1] = i >= len(s) || s[i] == 0 || touch() || 100%s[i] == 0 && touch()
	out[i][2] = calls == 1 != (i%2 == 0)
}

func integerCasesOf[T gpu.Integer](name string) []trial.Case {
	counts := []uint64{0, 1, 7, 8, 9, 15, 16, 31, 32, 33, 63, 64, 65, 256, 257, 1 << 32, 1<<32 + 1, math.MaxUint64}
	return []trial.Case{
		pairs(Arithmetic[T], edges[T](), edges[T]()).Of("Arithmetic", name),
		pairs(Shifts[T], edges[T](), counts).Of("Shifts", name),
		each(ConstantDivisors[T], append(edges[T](), trial.Random[T](1, 100)...)).Of("ConstantDivisors", name),
	}
}

func integerCases() []trial.Case {
	return slices.Concat(
		integerCasesOf[int8]("int8"), integerCasesOf[int16]("int16"), integerCasesOf[int32]("int32"), integerCasesOf[int64]("int64"),
		integerCasesOf[uint8]("uint8"), integerCasesOf[uint16]("uint16"), integerCasesOf[uint32]("uint32"), integerCasesOf[uint64]("uint64"),
		[]trial.Case{
			each(WideConstants, edges[int]()),
			trial.Each(9, ShortCircuit, []int32{0, 5, 30, -1, 0, 7}, make([][3]bool, 9)),
		},
	)
}
