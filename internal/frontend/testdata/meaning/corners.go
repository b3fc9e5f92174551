package meaning

import "unsafe"

type (
	twoFields struct{ a, b int64 }
	oneField  struct{ a int64 }
)

func opened(v any, next int64) int64 {
	switch v := v.(type) {
	case twoFields:
		return weigh(v.a, v.b, next)
	case oneField:
		return weigh(v.a, next)
	case [3]int64:
		return weigh(v[0], next)
	case int8:
		return weigh(int64(v), next)
	}
	return weigh(v.(int64), next)
}

func boxedAndNext(m *machine) (any, int64) { return twoFields{m.n, 1}, m.next() }

// OrderOfBoxes makes interface values beside calls. Whether Go's compiler reads first depends on their types.
//
//kiln:kernel
func OrderOfBoxes(i int, out []int64) {
	m := &machine{n: int64(i), rest: make([]int64, 32)}
	var declared, next = any(twoFields{m.n, 2}), m.next()
	var assigned any
	assigned, next = [3]int64{m.n}, next+m.next()
	fields := struct {
		v any
		n int64
	}{v: twoFields{m.n, 3}, n: m.next()}
	list := []any{twoFields{m.n, m.next()}, m.next()}
	out[i] = weigh(
		opened(twoFields{m.n, 0}, m.next()), opened(oneField{m.n}, m.next()), opened(int8(m.n), m.next()), opened(m.n+1, m.next()),
		opened(declared, next), opened(assigned, 0), opened(fields.v, fields.n), opened(list[0], 0), opened(boxedAndNext(m)),
	)
}

// UnevaluatedRanges has operands that would fault, and that Go does not evaluate.
//
//kiln:kernel
func UnevaluatedRanges(i int, out []int64) {
	var p *[4]int
	var m *machine
	var rows [][3]int
	for j := range *p {
		out[i] += int64(j)
	}
	for j := range m.stack {
		out[i] += int64(j)
	}
	for range rows[i] {
		out[i] *= 2
	}
	if i == 5 {
		for _, v := range *p {
			out[i] += int64(v)
		}
	}
}

//kiln:kernel
func ConstantAddress(i int, out []int64) {
	p := (*int64)(unsafe.Pointer(uintptr(0)))
	out[i] = number(unsafe.Pointer(uintptr(0)) != nil) + 2*number(p == nil)
}

func addFirst(from []int64, to *[40]int64) { to[1] += from[0] }

func changesItsCopy(a [40]int64) int64 {
	addFirst(a[:], &a)
	return a[1]
}

var passedTwice = [40]int64{3, 4}

// PassedTwice gives one array to two parameters of a call, and only the second writes it.
//
//kiln:kernel
func PassedTwice(i int, out []int64) {
	a := [40]int64{int64(i), 7}
	out[i] = weigh(changesItsCopy(a), a[1], changesItsCopy(passedTwice), passedTwice[1])
}
