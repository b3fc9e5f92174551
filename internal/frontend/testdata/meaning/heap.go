package meaning

import (
	"bytes"
	"strconv"
	"strings"
)

func textSum[T string | []byte](text T) (sum int64) {
	for i := range len(text) {
		sum = sum*131 + int64(text[i])
	}
	return sum
}

//kiln:kernel
func Appends(i int, out []int64) {
	var list []int64
	for n := range i {
		list = append(list, int64(n*n))
	}
	room := make([]int64, i%3, 4)
	first, second := append(room, 1), append(room, 2) // they share memory
	full := append(room[:i%3:i%3], 3)                 // this does not
	rows := make([][]int64, i%5)
	for r := range rows {
		rows[r] = append(rows[r], list[:r]...)
		rows[r] = append(rows[r], int64(r))
	}
	var boxes []any
	for n := range i % 6 {
		boxes = append(boxes, int64(n), twoFields{int64(n), 7})
	}
	out[i] = weigh(weigh(list...), weigh(first...), weigh(second...), weigh(full...), number(list == nil), int64(len(make([]byte, 30-i))))
	for _, row := range rows {
		out[i] += weigh(row...)
	}
	for _, box := range boxes {
		out[i] = opened(box, out[i])
	}
}

//kiln:kernel
func Joins(i int, out []int64) {
	s := ""
	for range i {
		s += "ab"
	}
	b := []byte(s + "é")
	before := string(b)
	b[i] = '!'
	runes := []rune(string(b) + "\xff")
	runes[0]++
	out[i] = weigh(int64(len(s)), textSum(before), textSum(b), textSum(string(runes)))
}

type cell struct {
	next  *cell
	value int64
}

//kiln:kernel
func Lists(i int, out []int64) {
	var head *cell
	var kept [2]*int
	for n := range i {
		head = &cell{head, int64(n)}
		v := n * 3
		kept[n%2] = &v
	}
	var reversed *cell
	for head != nil {
		head.next, reversed, head = reversed, head, head.next
	}
	for c := reversed; c != nil; c = c.next {
		out[i] = out[i]*3 + c.value
	}
	out[i] += int64(*kept[0] - *kept[1])
}

// Garbage allocates far more than the heap holds, but little of it outlives an iteration.
//
//kiln:kernel heap=1K
func Garbage(i int, out []int64) {
	for round := range 40 {
		var last *cell
		for n := range i % 8 {
			last = &cell{last, int64(n + round)}
		}
		for n := range 20 {
			scratch := make([]int64, n+i)
			for j := range scratch {
				scratch[j] += int64(j)
			}
			out[i] += weigh(scratch...)
		}
		for ; last != nil; last = last.next {
			out[i] = out[i]*3 + last.value
		}
	}
}

//kiln:kernel
func Captures(i int, out []int64) {
	var counters []func() int64
	for n := 0; n < i%7; n++ {
		counters = append(counters, func() int64 { n++; return int64(n) })
	}
	var last *int
	for n := 0; n < 5; n, *last = n+1, 9 {
		last = &n
		out[i] += int64(n)
	}
	for _, next := range counters {
		out[i] = weigh(out[i], next(), next())
	}
}

//kiln:kernel heap=16K
func Maps(i int, out []int64) {
	type key struct {
		name string
		n    int8
	}
	counts, names := map[int]int64{}, map[key][]int64{{"a", 1}: {5}}
	for n := range 3 * i {
		counts[n*n%37]++
		if n%4 == 0 {
			delete(counts, n%37)
		}
	}
	for k, v := range counts {
		out[i] += int64(k*k) * v
		delete(counts, k)
	}
	k := key{"abc"[:i%3], int8(i % 2)}
	names[k] = append(names[k], 6)
	var absent map[any]bool
	_, found := names[key{"a", 1}]
	out[i] = weigh(out[i], int64(len(counts)), int64(len(names)), weigh(names[k]...), number(found), number(absent[i]))
	clear(names)
	out[i] += int64(len(names) + len(names[k]))
	if i == 9 {
		//lint:ignore SA5000 the panic is what is tested
		absent[i] = true
	}
}

var (
	weekdays = map[string]int64{"mon": 1, "tue": 2, "wed": 3, "": 9}
	cubes    = func() (list []int64) {
		for n := range int64(40) {
			list = append(list, n*n*n)
		}
		return list
	}()
)

//kiln:kernel
func MapTables(i int, out []int64) {
	day, ok := weekdays["montuewedthu"[i%10:][:3*(i/2%2)]]
	out[i] = weigh(day, number(ok), cubes[i], int64(len(weekdays)))
}

//kiln:kernel
func Builders(i int, out []int64) {
	var text strings.Builder
	var buffer bytes.Buffer
	for n := range i % 9 {
		text.WriteString(strconv.Itoa(n * 1000))
		text.WriteRune('é')
		buffer.Write(strconv.AppendInt(nil, int64(-n), 16))
	}
	out[i] = weigh(textSum(text.String()), textSum(buffer.Bytes()), int64(len(strings.Split(text.String(), "0"))))
}

var numerals = map[string]int16{"one": 1, "": -1, "three": 3, "four": 4, "five": 5}

//kiln:kernel
func MapLiterals(i int, out []int64) {
	names := map[int]string{1: "one", 2: "", 3: "three", 4: "four", i: "five", 6: "six", 7: "x", 8: "y", 9: "z"}
	set := map[complex64]struct{}{1: {}, 2i: {}, 3: {}, 4 + 1i: {}}
	_, found := set[complex(float32(i), 0)]
	pairs := map[int][2]int{i % 4: {i}, 1: {7, 8}, 2: {1: i + 1}, 3: {9}}
	out[i] = weigh(int64(pairs[i%4][0]), textSum(names[i%11]), int64(numerals[names[i%6]]), int64(len(names)), number(found))
}
