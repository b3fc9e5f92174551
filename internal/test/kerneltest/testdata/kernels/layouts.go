package kernels

import (
	"unsafe"

	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
)

type pixel struct{ R, G, B uint8 }

type vec3 struct{ X, Y, Z float32 }

// record has padding in the middle, and at the end for its empty field.
type record struct {
	Flag  bool
	Wide  int64
	Short int16
	None  [0]int32
	Grid  [2][3]uint8
	Place vec3
	Inner [2]struct {
		Tag   int8
		Value float64
	}
	Z     complex64
	Empty struct{}
}

//kiln:kernel
func Records(i int, in []record, out []record) {
	r := in[i]
	r.Flag = !r.Flag
	r.Wide += int64(r.Short)
	r.Grid[i%2][i%3]++
	r.Inner[i%2], r.Inner[1-i%2] = r.Inner[1-i%2], r.Inner[i%2]
	r.Place.Y, r.Z = real(r.Z), complex(r.Place.X, r.Place.Z)
	out[i] = r
	out[i].Inner[1].Tag = int8(bit(r == in[i]) + 2*bit(out[i] == r) + 4*bit(in[i] == in[0]))
}

// Neighbouring indices write bytes of one word, so a wider store would lose some.
//
//kiln:kernel
func NarrowNeighbours(i int, flags []bool, pixels []pixel, halves []int16) {
	flags[i] = flags[i] != (i%3 == 0)
	pixels[i] = pixel{pixels[i].B, uint8(i), pixels[i].R}
	halves[i] >>= 3
}

//kiln:kernel
func FieldsOfOneElement(i int, p *[5]pixel) {
	switch q := &p[i/3]; i % 3 {
	case 0:
		q.R++
	case 1:
		q.G--
	default:
		q.B *= 3
	}
}

//kiln:kernel
func Sizes(i int, out [][5]uintptr) {
	var r record
	out[i] = [5]uintptr{unsafe.Sizeof(r), unsafe.Alignof(r.Place), unsafe.Offsetof(r.Z), unsafe.Sizeof(i), unsafe.Sizeof(out)}
}

//kiln:kernel
func ZeroValues(i int, out []int) {
	hash := 0
	for round := range 3 {
		var counts [40]int16
		var r record
		p := new(vec3)
		counts[(i+round)%40]++
		r.Grid[round%2][i%3] += 2
		p.X++
		hash = mix(mix(mix(hash, counts[i%40]), r.Grid[0][i%3]), int(p.X))
	}
	out[i] = hash
}

//kiln:kernel
func ArraysAreValues(i int, in [][6]int32, out [][3][6]int32) {
	a := in[i]
	b := a
	b[i%6] = -1
	for j, v := range a { // over a copy
		a[5-j] = v
	}
	a[0], a[1], b = b[1], b[0], a
	out[i] = [3][6]int32{a, b, {5: a[i%6], 2: 7}}
}

//kiln:kernel
func LargeCopies(i int, in [][300]uint16, out [][300]uint16) {
	local := in[i]
	local[i*37%300] = 9
	out[i] = local
	out[i][0] = uint16(bit(local == in[i]) + 2*bit(local == out[i]))
}

type punned struct {
	Bits   uint32
	Bytes  [8]uint8
	Vector vec3
	Whole  int64
}

//kiln:kernel
func PointerCasts(i int, xs []int64, out []punned) {
	x, three := float32(i), [3]float32{1, 2, float32(i)}
	halves := [2]uint32{uint32(i), 1}
	(*[2]uint32)(unsafe.Pointer(&xs[i]))[i%2] = halves[i%2]
	out[i] = punned{*(*uint32)(unsafe.Pointer(&x)), *(*[8]uint8)(unsafe.Pointer(&xs[i])), *(*vec3)(unsafe.Pointer(&three)), xs[i]}
	(*[8]uint8)(unsafe.Pointer(&out[i].Whole))[i%8] = 0xee
}

//kiln:kernel
func Views(i int, words []uint32, out [][5]int) {
	bytes := gpu.View[uint8](words[4*i : 4*i+4])
	bytes[i%16] = uint8(i)
	pixels, halves := gpu.View[pixel](bytes), gpu.View[int16](bytes[2:])
	local := [2]uint64{uint64(i) << 20, 0x0102030405060708}
	gpu.View[uint16](local[:])[i%8]++
	out[i] = [5]int{len(pixels) + 100*len(halves), int(pixels[i%5].G), int(halves[i%7]), int(local[0] ^ local[1]), len(gpu.View[uint64](bytes[:i%16]))}
}

//kiln:kernel
func EmptyElements(i int, units []struct{}, none [0]int, out []int) {
	for range units[i:] {
		out[i] += 1 + len(none)
	}
}

func layoutCases() []trial.Case {
	return []trial.Case{
		each(Records, trial.Random[record](6, 13)),
		trial.Each(301, NarrowNeighbours, trial.Random[bool](7, 303)[1:], trial.Random[pixel](7, 301), trial.Random[int16](7, 301)),
		trial.Each(15, FieldsOfOneElement, &trial.Random[[5]pixel](8, 1)[0]),
		indexed(Sizes, 1),
		indexed(ZeroValues, 70),
		each(ArraysAreValues, trial.Random[[6]int32](9, 12)),
		each(LargeCopies, trial.Random[[300]uint16](10, 5)),
		each(PointerCasts, edges[int64]()),
		trial.Each(20, Views, trial.Random[uint32](11, 80), make([][5]int, 20)),
		trial.Each(4, EmptyElements, make([]struct{}, 6), nil, make([]int, 4)),
	}
}
