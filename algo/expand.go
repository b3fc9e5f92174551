package algo

import (
	"fmt"
	"sort"

	"github.com/gokiln/kiln"
)

// FlatMap calls each for every element of src, and writes all that the calls emit to the start of
// dst, in order. It sets count, of length 1, to their number. If dst is too short, the queue faults.
// Each element is visited twice: once to count, and once to write. It needs "kiln gen".
func FlatMap[T, U any](q kiln.Queue, dst *kiln.Buffer[U], count *kiln.Buffer[int], src *kiln.Buffer[T], each func(v T, emit func(U))) error {
	j := start("FlatMap", q)
	j.needLength("count", count.Len(), 1)
	j.admitUpTo(src.Len(), as(output, "dst", dst), as(output, "count", count), as(input, "src", src))
	starts := tempForEach[int](j, src.Len()+1)
	j.run(func() error { return launchEmitEach(j.each, starts.Len(), true, starts, nil, src, each) })
	j.startsOf(starts, count, dst.Len())
	j.run(func() error { return launchEmitEach(j.each, src.Len(), false, starts, dst, src, each) })
	return j.finish()
}

// emitEach either counts each element's output, and nothing for the place after the last, or writes it.
//
//kiln:kernel ondemand
func emitEach[T, U any](i int, counting bool, starts []int, dst []U, src []T, each func(v T, emit func(U))) {
	next := 0
	if !counting {
		next = starts[i]
	}
	if i < len(src) {
		each(src[i], func(u U) {
			if !counting {
				dst[next] = u
			}
			next++
		})
	}
	if counting {
		starts[i] = next
	}
}

// startsOf turns the rows' sizes, with a zero after them, into the places where their outputs begin.
func (j *job) startsOf(sizes, count *kiln.Buffer[int], room int) {
	j.run(func() error { return ExclusiveScan(j.q, sizes, sizes) })
	j.total(count, room, sizes, nil)
}

// Expand lays out an output in which row r has sizes[r] elements. It sets count, of length 1, to their
// number, and for each says which row it belongs to and which of that row's it is: sizes of 2, 0 and 1
// give the rows 0, 0, 2 and the places 0, 1, 0. A kernel of yours can then compute each element by
// itself, however uneven the rows are.
//
// rows and places must be equally long. If they are too short, or a size is negative, the queue faults.
func Expand(q kiln.Queue, rows, places, count, sizes *kiln.Buffer[int]) error {
	j := start("Expand", q)
	j.needLength("places", places.Len(), rows.Len())
	j.needLength("count", count.Len(), 1)
	j.admit(as(output, "rows", rows), as(output, "places", places), as(output, "count", count), as(input, "sizes", sizes))
	starts := temp[int](j, sizes.Len()+1)
	j.run(func() error { return launchCopySizes(q, starts.Len(), starts, sizes, rows.Len()) })
	j.expand(rows, places, count, starts)
	return j.finish()
}

// expand is Expand for sizes that have a zero after them, and that it may overwrite.
func (j *job) expand(rows, places, count, sizes *kiln.Buffer[int]) {
	j.startsOf(sizes, count, rows.Len())
	j.run(func() error { return launchFindRows(j.q, rows.Len(), rows, places, sizes) })
}

// copySizes refuses a size that no output could hold, and so also those whose sum would wrap round.
//
//kiln:kernel
func copySizes(row int, dst, sizes []int, room int) {
	size := 0
	if row < len(sizes) {
		size = sizes[row]
	}
	switch {
	case size < 0:
		panic(fmt.Sprintf("the size of row %d is negative: %d", row, size))
	case size > room:
		panic(fmt.Sprintf("the output is full: it has room for %d elements, and one row alone needs %d", room, size))
	}
	dst[row] = size
}

//kiln:kernel
func findRows(i int, rows, places, starts []int) {
	if last := len(starts) - 1; i < starts[last] {
		row := sort.Search(last, func(row int) bool { return starts[row+1] > i })
		rows[i], places[i] = row, i-starts[row]
	}
}
