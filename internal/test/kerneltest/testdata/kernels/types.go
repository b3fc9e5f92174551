package kernels

import (
	"cmp"

	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
)

type shape interface{ area() int }

type scalable interface {
	shape
	scale(by int)
}

type square struct{ side int }

func (s square) area() int { return s.side * s.side }

func (s *square) scale(by int) { s.side *= by }

type strip int

func (s strip) area() int { return int(s) }

func totalArea(a, b shape) int { return a.area() + b.area() }

func classify(v any) int {
	switch v := v.(type) {
	case nil:
		return -1
	case int8, uint8:
		return 8
	case float32:
		return int(v)
	case scalable:
		v.scale(2)
		return v.area()
	case shape:
		return -v.area()
	}
	return 0
}

//kiln:kernel
func Interfaces(i int, out [][9]int) {
	s := square{i}
	var copied shape = s
	var pointed scalable = &s
	pointed.scale(3)
	_, isStrip := copied.(strip)
	o := &out[i]
	*o = [9]int{totalArea(copied, pointed), totalArea(strip(i), s), copied.(square).side + bit(isStrip), bit(copied == shape(square{2}))}
	o[4], o[5], o[6], o[7], o[8] = classify(nil), classify(uint8(i)), classify(float32(i)), classify(strip(i)), classify(&s)
}

type framed struct {
	square
	*tally
	border int
}

type labelled struct {
	framed
	shape
}

func (l labelled) area() int { return l.framed.area() + l.shape.area() + l.border }

//kiln:kernel
func Embedding(i int, out [][3]int) {
	var t tally
	l := labelled{framed{square{i}, &t, 2}, strip(7)}
	l.scale(2)
	l.add(l.side)
	out[i] = [3]int{totalArea(l, &l.framed), t.total, l.plus(1)}
}

type heap[T cmp.Ordered] struct {
	items [8]T
	n     int
}

func (h *heap[T]) push(v T) {
	h.items[h.n] = v
	for j := h.n; j > 0 && h.items[j] < h.items[(j-1)/2]; j = (j - 1) / 2 {
		swap(&h.items[j], &h.items[(j-1)/2])
	}
	h.n++
}

type option[T any] struct {
	value T
	ok    bool
}

func largest[S ~[]E, E shape](shapes S) (best option[E]) {
	for _, s := range shapes {
		if !best.ok || s.area() > best.value.area() {
			best = option[E]{s, true}
		}
	}
	return best
}

func grown[T any, P interface {
	*T
	scalable
}](v T) T {
	P(&v).scale(5)
	return v
}

type generics struct {
	Bytes  [8]int8
	Floats [8]float32
	Strip  strip
	Side   int
}

//kiln:kernel
func Generics(i int, strips []strip, out []generics) {
	var bytes heap[int8]
	var floats heap[float32]
	for _, s := range strips[i:][:min(8, len(strips)-i)] {
		bytes.push(int8(s))
		floats.push(float32(s))
	}
	out[i] = generics{bytes.items, floats.items, largest(strips[:i]).value, grown(square{i}).side}
}

//kiln:kernel A=int8,float32 B=uint16,float64
func TwoTypeParameters[A, B gpu.Number](i int, in []A, out []B) { out[i] = B(in[i]) * 3 }

func typeCases() []trial.Case {
	return []trial.Case{
		indexed(Interfaces, 5), indexed(Embedding, 5), each(Generics, trial.Random[strip](28, 14)),
		each(TwoTypeParameters[int8, uint16], edges[int8]()).Of("TwoTypeParameters", "int8,uint16"),
		each(TwoTypeParameters[int8, float64], edges[int8]()).Of("TwoTypeParameters", "int8,float64"),
		each(TwoTypeParameters[float32, uint16], ramp[float32](9, 0, 65535)).Of("TwoTypeParameters", "float32,uint16"),
		each(TwoTypeParameters[float32, float64], specials[float32]()).Of("TwoTypeParameters", "float32,float64"),
	}
}
