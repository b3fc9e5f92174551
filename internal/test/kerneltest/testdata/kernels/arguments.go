package kernels

import (
	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
)

type level int16

//kiln:kernel
func Scalars(_ int, a int8, b float64, c bool, d uint16, e float32, f uint8, g int64, h level, j uint32, k complex64, l gpu.Float16, m int32, n uint64, out *everyNumber) {
	*out = everyNumber{a, int16(h), m + int32(bit(c)), g, f, d, j, n, e + imag(k) + l.Float32(), b}
}

// These are more than any device passes inline.
//
//kiln:kernel
func LargeArguments(i int, before uint8, table [1100]int32, r record, odd [3]uint8, after int16, out [][2]int) {
	out[i][0] = int(before) + int(table[i*97%1100]) + int(r.Grid[i%2][i%3]) + int(r.Inner[i%2].Tag) + int(odd[i%3]) + int(after)
	odd[i%3], r.Short = 1, 2 // each index has its own copy
	out[i][1] = int(odd[0]) + int(odd[1]) + int(r.Short) + bit(r.Flag)
}

//kiln:kernel
func ManyBuffers(i int, a, b, c, d, e, f, g, h, j, k, l, m, n, o, p, q, r, s []int32, out []int32) {
	out[i] = a[i] + b[i] - c[i] + d[i] ^ e[i] + f[i] - g[i] + h[i] ^ j[i] + k[i] - l[i] + m[i] ^ n[i] + o[i] - p[i] + q[i] ^ r[i] + s[i]
}

// If a and b are one buffer, no load may move above a store to the other.
//
//kiln:kernel
func Aliases(i int, a, b []int32, out []int32) {
	before := b[2*i+1]
	a[2*i+1] = before + 1
	a[2*i] = 5
	for range 3 {
		a[2*i] += b[2*i] + b[2*i+1]
	}
	out[i] = b[2*i] - before + b[2*i+1] + int32(bit(&a[1] == &b[0])+2*bit(&a[0] == &b[0]))
}

//kiln:kernel
func OverlappingCopy(_ int, dst, src []uint16, n *int) { *n = copy(dst, src) }

//kiln:kernel
func Unaligned(i int, a, b, c []float32) { c[i] = a[i] + b[i] }

type matrix[T any] struct {
	cols int
	data []T
}

func (m matrix[T]) at(p gpu.XY) *T { return &m.data[p.Y*m.cols+p.X] }

type bundle struct {
	scale  int8
	planes [2]matrix[int16]
	bias   *vec3
	label  string
	origin gpu.XY
	out    matrix[float32]
}

//kiln:kernel
func StructOfSlices(p gpu.XY, b bundle) {
	*b.out.at(p) = float32(*b.planes[p.X%2].at(p)*int16(b.scale)) + b.bias.Z + float32(b.label[p.Y]) + float32(b.origin.Y)
}

//kiln:kernel
func NilArguments(_ int, s []int32, p *vec3, text string, out *[6]int) {
	*out = [6]int{len(s), cap(s), bit(s == nil), bit(p == nil), len(text), bit(s[:0] == nil)}
	for range s {
		out[0]++
	}
}

//kiln:kernel
func Cube(p gpu.XYZ, size gpu.XYZ, out []int32) {
	out[(p.Z*size.Y+p.Y)*size.X+p.X] += int32(p.X + 1000*p.Y + 1000000*p.Z + 1)
}

//kiln:kernel
func Visits(i int, out []uint8) { out[i]++ }

//kiln:kernel dim=3,8
func FixedLength(i, dim int, rows []int32, out []int32) {
	for _, v := range rows[i*dim:][:dim] {
		out[i] += v
	}
}

//kiln:kernel T=float32,gpu.Float16 negate=true
//kiln:kernel T=int8
func FixedAndGeneric[T gpu.Scalar](i int, negate bool, xs []T) {
	x := gpu.Convert[float32](xs[i]) / 2
	if negate {
		x = -x
	}
	xs[i] = gpu.Convert[T](x)
}

//kiln:kernel unchecked
func Unchecked(i int, order []uint8, in, out []int16) { out[i] = in[order[i]] }

func argumentCases() []trial.Case {
	words, shorts, floats := trial.Random[int32](12, 100), trial.Random[uint16](13, 80), trial.Random[float32](14, 3100)
	var many []any
	for i := range 18 {
		many = append(many, words[3*i:][:20])
	}
	plane := func(seed uint64) matrix[int16] { return matrix[int16]{5, trial.Random[int16](seed, 15)} }
	cube := func(x, y, z int) trial.Case {
		size := gpu.XYZ{X: x, Y: y, Z: z}
		return trial.Each(size, Cube, size, make([]int32, x*y*z))
	}
	fixed := func(dim int) trial.Case { return trial.Each(10, FixedLength, dim, words, make([]int32, 10)) }
	halves := []gpu.Float16{gpu.NewFloat16(3), gpu.NewFloat16(-0.1)}
	return []trial.Case{
		trial.Each(1, Scalars, -5, 1e300, true, 65535, 0.5, 200, int64(-1<<40), -300, uint32(1<<31), 1+2i, gpu.NewFloat16(8), -7, uint64(1<<63), new(everyNumber)),
		trial.Each(30, LargeArguments, 250, trial.Random[[1100]int32](15, 1)[0], trial.Random[record](16, 1)[0], [3]uint8{7, 8, 9}, -2, make([][2]int, 30)),
		trial.Each(20, ManyBuffers, append(many, make([]int32, 20))...),
		trial.Each(20, Aliases, words[:40], words[:40], make([]int32, 20)).Named("same"),
		trial.Each(1, Aliases, words[:2], words[1:3], make([]int32, 1)).Named("shifted"),
		trial.Each(20, Aliases, words[:40], words[40:], make([]int32, 20)).Named("apart"),
		trial.Each(1, OverlappingCopy, shorts[3:], shorts, new(int)).Named("up"),
		trial.Each(1, OverlappingCopy, shorts[:50], shorts[1:], new(int)).Named("down"),
		trial.Each(1027, Unaligned, floats[:1029], floats[1:1030], floats[1027+2:][:1027]),
		trial.Each(1027, Unaligned, floats[:1027], floats[1028:], floats[:1027]).Named("in-place"),
		trial.Each(gpu.XY{X: 5, Y: 3}, StructOfSlices, bundle{-3, [2]matrix[int16]{plane(17), plane(18)}, &vec3{Z: 0.5}, "abc", gpu.XY{Y: 4}, matrix[float32]{5, make([]float32, 15)}}),
		trial.Each(1, NilArguments, nil, nil, "", new([6]int)).Named("nil"),
		trial.Each(1, NilArguments, words[:0], new(vec3), "four", new([6]int)).Named("empty"),
		cube(17, 9, 5), cube(1, 1, 300).Named("tall"), cube(0, 4, 4).Named("empty"),
		indexed(Visits, 1).Named("one"), indexed(Visits, 4099),
		fixed(3).Named("3"), fixed(8).Named("8"), fixed(5).Named("general"),
		trial.Each(9, FixedAndGeneric[float32], true, floats[:9]).Of("FixedAndGeneric", "float32"),
		trial.Each(9, FixedAndGeneric[float32], false, floats[:9]).Of("FixedAndGeneric", "float32").Named("general"),
		trial.Each(2, FixedAndGeneric[gpu.Float16], true, halves).Of("FixedAndGeneric", "gpu.Float16"),
		trial.Each(2, FixedAndGeneric[gpu.Float16], false, halves).Of("FixedAndGeneric", "gpu.Float16").Named("general"),
		trial.Each(9, FixedAndGeneric[int8], true, edges[int8]()).Of("FixedAndGeneric", "int8"),
		trial.Each(50, Unchecked, trial.Random[uint8](19, 50), trial.Random[int16](20, 256), make([]int16, 50)),
	}
}
