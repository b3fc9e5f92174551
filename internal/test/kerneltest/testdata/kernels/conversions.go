package kernels

import (
	"math"

	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
)

type everyNumber struct {
	I8  int8
	I16 int16
	I32 int32
	I64 int64
	U8  uint8
	U16 uint16
	U32 uint32
	U64 uint64
	F32 float32
	F64 float64
}

//kiln:kernel T=int8,int16,int32,int64,uint8,uint16,uint32,uint64
func FromInteger[T gpu.Integer](i int, xs []T, out []everyNumber) {
	x := xs[i]
	out[i] = everyNumber{int8(x), int16(x), int32(x), int64(x), uint8(x), uint16(x), uint32(x), uint64(x), float32(x), float64(x)}
}

// A trip through a float rounds, however little of the result is kept.
//
//kiln:kernel
func ConversionChains(i int, xs []int64, out [][10]int64) {
	x := xs[i]
	out[i] = [10]int64{
		int64(uint8(int8(x))), int64(uint32(int8(x))), int64(int16(uint8(x))), int64(uint64(int32(uint32(x)))),
		int64(int8(uint16(x))), int64(uint16(int8(x))), int64(float32(int32(x))), int64(int32(x) + int32(x>>32)),
		int64(uint8(int64(float32(x >> 1)))), int64(uint16(uint64(float64(uint64(x) >> 1)))),
	}
}

// fitted converts x if it fits, since Go leaves the rest unspecified.
func fitted[To gpu.Integer, From gpu.Float](x, lo, hi From) To {
	if x >= lo && x < hi {
		return To(x)
	}
	return 0
}

//kiln:kernel T=float32,float64
func FromFloat[T gpu.Float](i int, xs []T, out []everyNumber) {
	x := xs[i]
	out[i] = everyNumber{
		fitted[int8](x, -1<<7, 1<<7), fitted[int16](x, -1<<15, 1<<15), fitted[int32](x, -1<<31, 1<<31), fitted[int64](x, -1<<63, 1<<63),
		fitted[uint8](x, 0, 1<<8), fitted[uint16](x, 0, 1<<16), fitted[uint32](x, 0, 1<<32), fitted[uint64](x, 0, 1<<64),
		float32(x), float64(x),
	}
}

type reinterpreted struct {
	Bits32 uint32
	Bits64 uint64
	F32    float32
	F64    float64
}

//kiln:kernel
func FloatBits(i int, xs []float64, out []reinterpreted) {
	narrow, wide := math.Float32bits(float32(xs[i])), math.Float64bits(xs[i])
	out[i] = reinterpreted{narrow, wide, math.Float32frombits(narrow ^ 1<<31), math.Float64frombits(wide &^ 0xff)}
}

func fromInteger[T gpu.Integer](name string) trial.Case {
	xs := edges[T]()
	// Each is just past a tie of float32 or float64, which a conversion in two steps misses.
	for _, x := range []uint64{1<<24 + 1, 1<<24 + 3, 1<<31 + 129, 1<<53 + 1, 1<<60 + 1<<36 + 1, 1<<63 + 1<<39 + 1, 1<<63 + 1025} {
		xs = append(xs, T(x), -T(x))
	}
	return each(FromInteger[T], xs).Of("FromInteger", name)
}

func fromFloat[T gpu.Float](name string) trial.Case {
	xs := specials[T]()
	for _, x := range []float64{127.9, 128, 255.5, 32767.5, 65535.5, 1<<31 - 128, 1 << 31, 1<<32 - 256, 1 << 63, 1<<64 - 1<<40, 1 + 0x1p-24, 1 + 0x1.1p-24, 1e39} {
		xs = append(xs, T(x), -T(x))
	}
	return each(FromFloat[T], xs).Of("FromFloat", name)
}

func conversionCases() []trial.Case {
	return []trial.Case{
		fromInteger[int8]("int8"), fromInteger[int16]("int16"), fromInteger[int32]("int32"), fromInteger[int64]("int64"),
		fromInteger[uint8]("uint8"), fromInteger[uint16]("uint16"), fromInteger[uint32]("uint32"), fromInteger[uint64]("uint64"),
		fromFloat[float32]("float32"), fromFloat[float64]("float64"),
		each(ConversionChains, edges[int64]()),
		each(FloatBits, specials[float64]()[1:]),
	}
}
