package kernels

import (
	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
)

func counter(step int) (next func() int, reset func()) {
	n := 0
	return func() int { n += step; return n }, func() { n = 0 }
}

func compose[A, B, C any](f func(A) B, g func(B) C) func(A) C {
	return func(a A) C { return g(f(a)) }
}

func fold[T, Sum any](s []T, sum Sum, add func(Sum, T) Sum) Sum {
	for _, v := range s {
		sum = add(sum, v)
	}
	return sum
}

//kiln:kernel
func Closures(i int, xs []int16, out [][4]int) {
	next, reset := counter(i)
	other, _ := counter(1)
	for j := range 4 {
		if out[i][0] += next() + other(); j == i {
			reset()
		}
	}
	out[i][1] = compose(func(n int) bool { return n > i }, bit)(5)
	out[i][2] = fold(xs[:i], 1, mix[int16])
	for j := 0; j < 6; j++ {
		func() { j += i % 2; out[i][3] = mix(out[i][3], j) }()
	}
}

type tally struct{ total int }

func (t *tally) add(n int) { t.total += n }

func (t tally) plus(n int) int { return t.total + n }

//kiln:kernel
func MethodValues(i int, out [][3]int) {
	t := tally{i}
	add, plus := t.add, t.plus // the second binds a copy
	add(10)
	(*tally).add(&t, 100)
	out[i] = [3]int{t.total, plus(1), tally.plus(t, 2)}
}

func divide(a, b int) (quotient, remainder int) {
	quotient, remainder = a/b, a%b
	return
}

func sum[T gpu.Number](terms ...T) T { return fold(terms, 0, func(a, b T) T { return a + b }) }

//kiln:kernel
func ResultsAndVariadics(i int, xs []int, out [][4]int) {
	out[i] = [4]int{sum(divide(i, 3)), sum[int](), sum(i, 2, 3), sum(xs[i:]...)}
}

func functionCases() []trial.Case {
	return []trial.Case{each(Closures, trial.Random[int16](27, 9)), indexed(MethodValues, 3), each(ResultsAndVariadics, edges[int]())}
}
