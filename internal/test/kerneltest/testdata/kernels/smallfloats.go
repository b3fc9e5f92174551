package kernels

import (
	"slices"

	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
)

type everySmall struct {
	F16  gpu.Float16
	BF16 gpu.BFloat16
	E4M3 gpu.Float8E4M3
	E5M2 gpu.Float8E5M2
}

//kiln:kernel T=float32,float64,int8,int32,int64,uint16,uint64
func ToSmall[T gpu.Number](i int, xs []T, out []everySmall) {
	x := xs[i]
	out[i] = everySmall{gpu.Convert[gpu.Float16](x), gpu.Convert[gpu.BFloat16](x), gpu.Convert[gpu.Float8E4M3](x), gpu.Convert[gpu.Float8E5M2](x)}
}

type widened struct {
	F32   float32
	F64   float64
	I16   int16
	Small everySmall
}

//kiln:kernel T=gpu.Float16,gpu.BFloat16,gpu.Float8E4M3,gpu.Float8E5M2
func FromSmall[T gpu.SmallFloat](i int, xs []T, out []widened) {
	x := gpu.Convert[float32](xs[i])
	small := everySmall{gpu.NewFloat16(x), gpu.NewBFloat16(x), gpu.NewFloat8E4M3(x), gpu.Convert[gpu.Float8E5M2](xs[i])}
	out[i] = widened{x, gpu.Convert[float64](xs[i]), 0, small}
	if gpu.Abs(x) < 1<<15 {
		out[i].I16 = gpu.Convert[int16](xs[i])
	}
}

type small[T any] interface {
	gpu.SmallFloat
	Add(T) T
	Sub(T) T
	Mul(T) T
	Neg() T
	Abs() T
	Less(T) bool
	Equal(T) bool
	IsNaN() bool
}

//kiln:kernel T=gpu.Float16,gpu.BFloat16,gpu.Float8E4M3,gpu.Float8E5M2
func SmallMethods[T small[T]](p gpu.XY, xs, ys []T, out [][6]T) {
	x, y := xs[p.X], ys[p.Y]
	out[p.Y*len(xs)+p.X] = [6]T{x.Add(y), x.Sub(y), x.Mul(y), x.Neg(), y.Abs(), gpu.Convert[T](bit(x.Less(y)) + 2*bit(x.Equal(y)) + 4*bit(x.IsNaN()))}
}

//kiln:kernel
func PackedDots(p gpu.XY, xs, ys []uint32, out [][3]uint32) {
	x, y := xs[p.X], ys[p.Y]
	half := gpu.Float16FromBits(uint16(x)).Neg()
	out[p.Y*len(xs)+p.X] = [3]uint32{gpu.Dot4(x, y, x), uint32(gpu.Dot4(int32(x), int32(y), int32(y))), uint32(half.Bits())}
}

// nearTies returns numbers at and beside the ties and limits of each small float.
func nearTies[T gpu.Float](step T) []T {
	xs := specials[T]()
	for _, x := range []T{1 + 0x1p-11, 1 + 0x3p-11, 1 + 0x1p-8, 1 + 0x3p-8, 1 + 0x1p-4, 1 + 0x3p-4, 1 + 0x1p-3, 464, 61440, 65520, 0x1p-25, 0x3p-25, 0x1p-10, 0x1p-17, 0x1p-14} {
		xs = append(xs, x, -x, x*(1+step), x*(1-step))
	}
	return xs
}

func smallCasesOf[T small[T]](name string, bits []uint16, fromBits func(uint16) T) []trial.Case {
	var all, some []T
	for _, n := range bits {
		all = append(all, fromBits(n))
	}
	for _, x := range specials[float32]() {
		some = append(some, gpu.Convert[T](x))
	}
	return []trial.Case{each(FromSmall[T], all).Of("FromSmall", name), pairs(SmallMethods[T], some, some).Of("SmallMethods", name)}
}

func smallFloatCases() []trial.Case {
	bytes := ramp[uint16](256, 0, 255.5)
	halves := append(trial.Random[uint16](5, 500), 0x7bff, 0x7c00, 0xfc00, 0x7e00, 0x7f7f, 0x7f80, 0x03ff, 0x0400)
	// A denormal bfloat16 is a denormal float32, which a device may flush.
	normal := slices.DeleteFunc(slices.Clone(halves), func(n uint16) bool { return n&0x7f80 == 0 && n&0x7f != 0 })
	return slices.Concat(
		smallCasesOf("gpu.Float16", halves, gpu.Float16FromBits),
		smallCasesOf("gpu.BFloat16", normal, gpu.BFloat16FromBits),
		smallCasesOf("gpu.Float8E4M3", bytes, func(n uint16) gpu.Float8E4M3 { return gpu.Float8E4M3FromBits(uint8(n)) }),
		smallCasesOf("gpu.Float8E5M2", bytes, func(n uint16) gpu.Float8E5M2 { return gpu.Float8E5M2FromBits(uint8(n)) }),
		[]trial.Case{
			each(ToSmall[float32], nearTies[float32](0x1p-23)).Of("ToSmall", "float32"),
			each(ToSmall[float64], nearTies[float64](0x1p-50)).Of("ToSmall", "float64"),
			each(ToSmall[int8], edges[int8]()).Of("ToSmall", "int8"),
			each(ToSmall[int32], append(edges[int32](), 2049, 1<<30+1<<22+1)).Of("ToSmall", "int32"),
			each(ToSmall[int64], append(edges[int64](), 1<<60+1<<52+1, -(1<<60+1<<52+1))).Of("ToSmall", "int64"),
			each(ToSmall[uint16], edges[uint16]()).Of("ToSmall", "uint16"),
			each(ToSmall[uint64], append(edges[uint64](), 1<<63+1<<55+1)).Of("ToSmall", "uint64"),
			pairs(PackedDots, edges[uint32](), append(edges[uint32](), 0x80808080, 0x7f7f7f7f)),
		},
	)
}
