package kernels

import (
	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
)

func swap[T any](a, b *T) { *a, *b = *b, *a }

//kiln:kernel
func ChosenPointer(i int, buffer []int32, argument [2]int32, out [][6]int32) {
	scalar, array, record := int32(1), [3]int32{2, 3, 4}, everyNumber{I32: 5}
	var p *int32
	switch i % 6 {
	case 0:
		p = &scalar
	case 1:
		p = &array[i%3]
	case 2:
		p = &record.I32
	case 3:
		p = &buffer[i]
	case 4:
		p = &argument[i/6%2]
	}
	if p != nil {
		*p += 100
		swap(p, &array[2])
	}
	out[i] = [6]int32{scalar, array[1], array[2], record.I32, argument[0] - argument[1], int32(bit(p == &scalar) + 2*bit(p == &buffer[i]))}
}

//kiln:kernel group=16
func ChosenSlice(t gpu.Thread, buffer []int32, out [][3]int32) {
	i := t.Global().X
	var local [4]int32
	tile := gpu.Shared[[16][4]int32](t)
	choices := [...][]int32{local[:], tile[t.Local().X][:], buffer[4*i:][:4], nil}
	s := choices[i%4]
	for j := range s {
		s[j] += int32(i + j)
	}
	copy(choices[(i+1)%4], s[min(1, len(s)):])
	t.Barrier()
	out[i] = [3]int32{local[0] + local[3], tile[15-t.Local().X][1], int32(len(s))}
}

//kiln:kernel
func PingPong(i int, rows [][5]int16, out [][5]int16) {
	var scratch [5]int16
	from, to := rows[i][:], scratch[:]
	for range i {
		for j := range from {
			to[j] = from[j] + from[(j+1)%5]
		}
		from, to = to, from
	}
	out[i] = [5]int16(from)
}

//kiln:kernel
func Reslicing(i int, buffer []uint8, out [][8]int) {
	s := buffer[i : i+4 : i+9]
	grown := s[2:7]
	tail := grown[len(grown):]
	array := (*[3]uint8)(grown)
	hash := 0
	for rest := buffer[i:]; len(rest) >= 2; rest = rest[2:] {
		hash = mix(hash, rest[1])
	}
	out[i] = [8]int{len(s), cap(s), cap(grown), int(grown[4]), len(tail) + cap(tail), int(tail[:1][0]), int(array[i%3]), hash}
}

//kiln:kernel
func CopyAndClear(i int, rows [][9]pixel, out [][9]pixel) {
	local := rows[i]
	n := copy(local[i%4:], local[2:])
	copy(rows[i][1:], rows[i][i%3:])
	clear(local[n:])
	clear(rows[i][:i%3])
	copy(out[i][:], local[:])
}

type node struct {
	value int
	next  *node
}

//kiln:kernel
func LinkedLocals(i int, out []int) {
	var pool [6]node
	last := node{value: 99}
	head := &last
	for j := range pool {
		link := &head
		pool[j].value = (i*7 + j*j*5) % 11
		for (*link).value < pool[j].value {
			link = &(*link).next
		}
		pool[j].next, *link = *link, &pool[j]
	}
	for n := head; n != nil; n = n.next {
		out[i] = mix(out[i], n.value)
	}
}

func newVector(x float32) *vec3 { return &vec3{X: x} }

//kiln:kernel
func FixedAllocations(i int, out [][4]float32) {
	a, b := newVector(1), newVector(2)
	made, literal := make([]float32, 3, 8), []float32{4, 5, 6}
	a.X += b.X
	made[:8][i%8] = literal[i%3]
	rows := [][]float32{made, literal[1:]}
	out[i] = [4]float32{a.X, b.X, rows[i%2][1], float32(cap(made) + bit(a == b))}
}

//kiln:kernel
func AssignmentOrder(i int, out [][4]int) {
	a, j := [4]int{1, 2, 3, 4}, i%3
	p := &a[0]
	j, a[j] = j+1, 10
	p, *p = &a[3], 20
	a[j], a[j] = 30, *p
	out[i] = a
}

func pointerCases() []trial.Case {
	return []trial.Case{
		trial.Each(24, ChosenPointer, trial.Random[int32](21, 24), [2]int32{6, 7}, make([][6]int32, 24)),
		trial.Groups(2, 16, ChosenSlice, trial.Random[int32](22, 128), make([][3]int32, 32)),
		each(PingPong, trial.Random[[5]int16](23, 9)),
		trial.Each(10, Reslicing, trial.Random[uint8](24, 19), make([][8]int, 10)),
		each(CopyAndClear, trial.Random[[9]pixel](25, 12)),
		indexed(LinkedLocals, 22), indexed(FixedAllocations, 24), indexed(AssignmentOrder, 3),
	}
}
