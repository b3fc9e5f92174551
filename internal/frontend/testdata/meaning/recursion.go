package meaning

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"
)

func gcd(a, b int64) int64 {
	if b == 0 {
		return a
	}
	return gcd(b, a%b)
}

func isEven(n int) bool {
	if n == 0 {
		return true
	}
	return isOdd(n - 1)
}

func isOdd(n int) bool {
	if n == 0 {
		return false
	}
	return isEven(n - 1)
}

// TailCalls goes far deeper than its stack would allow.
//
//kiln:kernel stack=8
func TailCalls(i int, out []int64) {
	out[i] = weigh(gcd(int64(i)*1071, 462), number(isEven(1000+i)))
}

func ackermann(m, n int) int {
	switch {
	case m == 0:
		return n + 1
	case n == 0:
		return ackermann(m-1, 1)
	}
	return ackermann(m-1, ackermann(m, n-1))
}

// permute has a loop round its call, and a local array and a string that must survive it.
func permute(list []int64, from int, text string) (sum, count int64) {
	if from == len(list) {
		return weigh(list...), 1
	}
	var seen [4]int64
	for j, letter := range text[from:len(list)] {
		list[from], list[from+j] = list[from+j], list[from]
		seen[j] = int64(letter)
		s, c := permute(list, from+1, text)
		sum, count = sum*3+s+seen[j/2], count+c
		list[from], list[from+j] = list[from+j], list[from]
	}
	return sum, count
}

//kiln:kernel
func Recursion(i int, out []int64) {
	calls := 0
	var fib func(int) int64
	fib = func(n int) int64 {
		calls++
		if n < 2 {
			return int64(n)
		}
		return fib(n-1) + fib(n-2)
	}
	sum, count := permute([]int64{1, 2, 3, int64(i)}[:i%5], 0, "abcd")
	out[i] = weigh(fib(i%12), int64(calls), int64(ackermann(2, i%4)), sum, count)
}

type tree struct {
	left, right *tree
	key         int64
}

func (t *tree) insert(key int64) *tree {
	switch {
	case t == nil:
		return &tree{key: key}
	case key < t.key:
		t.left = t.left.insert(key)
	default:
		t.right = t.right.insert(key)
	}
	return t
}

func (t *tree) all(yield func(int64) bool) bool {
	return t == nil || t.left.all(yield) && yield(t.key) && t.right.all(yield)
}

type (
	formula interface{ value() int64 }
	literal int64
	product struct{ x, y formula }
)

func (l literal) value() int64  { return int64(l) }
func (p *product) value() int64 { return p.x.value()*p.y.value() + 1 }

func build(n int) formula {
	if n < 2 {
		return literal(n + 2)
	}
	return &product{build(n / 2), build(n - 3)}
}

//kiln:kernel
func Trees(i int, out []int64) {
	var root *tree
	for n := range int64(i) {
		root = root.insert(n * 7 % 11)
	}
	root.all(func(key int64) bool {
		out[i] = out[i]*3 + key
		return key < 9
	})
	out[i] += build(i % 10).value()
}

//kiln:kernel
func LibrarySorts(i int, out []int64) {
	var a, b [60]int64
	for j := range a {
		a[j] = int64((j*j*31 + i) % 47)
	}
	b, c := a, make([]int, 20+i)
	for j := range c {
		c[j] = int(a[j])
	}
	slices.Sort(a[i:])
	slices.SortStableFunc(b[:], func(x, y int64) int { return cmp.Compare(x%5, y%5) })
	sort.Sort(sort.Reverse(sort.IntSlice(c)))
	out[i] = weigh(weigh(a[:]...), weigh(b[:]...), int64(c[3]), int64(c[15]))
}

func descend(n, bottom int) int {
	if n == 0 {
		return 100 / bottom
	}
	return descend(n-1, bottom) + 1
}

//kiln:kernel stack=512
func Unwinding(i int, out []int64) {
	for round := range 20 {
		out[i] += attempt(func() { out[i] += int64(descend(i, round%3)) })
	}
	both := fmt.Errorf("%w and %w", errors.Join(io.ErrClosedPipe, errOdd), checked(i))
	out[i] = weigh(out[i], number(errors.Is(both, errOdd)), number(errors.Is(both, io.EOF)))
	//lint:ignore SA4017 it is called for its fault
	descend(2, i-7)
}

type position struct {
	cells [6]int8
	moves []int8
}

func (p *position) play(cell, player int) { p.cells[cell] = int8(player) }

// bestScore lends each level's position to the next, over a thousand times in all. None may stay on the heap.
func bestScore(p *position, weights [6]int, player int, visits *int) int {
	*visits++
	best := -100
	for cell, taken := range p.cells {
		if taken == 0 {
			next := *p
			next.play(cell, player)
			best = max(best, weights[cell]-bestScore(&next, weights, -player, visits)+int(next.cells[5]))
		}
	}
	if best == -100 {
		return int(p.cells[0]) + len(p.moves)
	}
	return best
}

// zig and zag hand two parameters down unchanged, and swap two others.
func zig(n, a, b int, text string, scale [2]int) int {
	if n <= 0 {
		return a*scale[a&1] - b
	}
	return zag(scale, text, n-1, b, a) + int(text[n%len(text)])
}

func zag(scale [2]int, text string, n, a, b int) int {
	var digits [4]int
	fill(digits[:], n, a)
	return zig(n-1, a, b, text, scale)*3 + digits[b&3]
}

func fill(digits []int, n, seed int) {
	if len(digits) > 0 {
		digits[0] = zig(n-2, seed, 1, "fill", [2]int{2, 3})
		fill(digits[1:], n-1, seed)
	}
}

//kiln:kernel heap=8
func Lending(i int, out []int64) {
	visits := 0
	score := bestScore(&position{moves: make([]int8, 3)}, [6]int{i, 3, -i, 7, 1, i % 5}, 1, &visits)
	out[i] = weigh(int64(score), int64(visits), int64(zig(i%9, i, 5, "zigzag", [2]int{i, 7})))
}
