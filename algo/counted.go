package algo

import (
	"fmt"
	"math"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// On a queue from kiln.UpTo, a function takes only the first elements of its input. The host does not know
// how many, so it launches for all of them, and each step leaves out the rest in one of three ways:
// a kernel with an index for each element runs on job.each, one that takes parts cuts its input with
// counted, and the kernels for numbers are given a padded copy.

// named is kiln.Named, but for a call with a count, which does other work than its name says.
func named(q kiln.Queue, name string, args ...any) kiln.Queue {
	if _, count := kiln.CountOf(q); count != nil {
		return q
	}
	return kiln.Named(q, name, args...)
}

// admitUpTo is admit for a function that takes n elements, or as many of them as its queue's count says.
func (j *job) admitUpTo(n int, args ...argument) {
	whole, count := kiln.CountOf(j.q)
	j.q, j.each = whole, whole
	if count != nil {
		j.needLength("the queue's count", count.Len(), 1)
		j.admit(as(input, "the queue's count", count))
	}
	j.admit(args...)
	if count != nil {
		// It is copied, since it may be an output too, as when one filter follows another.
		j.count = temp[int](j, 1)
		j.each = kiln.UpTo(whole, j.count)
		j.run(func() error { return launchTakeCount(whole, 1, j.count, count, n) })
	}
}

//kiln:kernel
func takeCount(_ int, own, count *int, n int) {
	if *count < 0 || *count > n {
		panic(fmt.Sprintf("the count is %d, and the input allows 0 to %d", *count, n))
	}
	*own = *count
}

// needSome faults if the job has a count, and that is zero.
func (j *job) needSome() {
	if j.count != nil {
		j.run(func() error { return launchRefuseZero(j.q, 1, j.count) })
	}
}

//kiln:kernel
func refuseZero(_ int, count *int) {
	if *count == 0 {
		panic("the count is 0, and an element is needed")
	}
}

// tempForEach is temp for a buffer that a launch on j.each fills. What that leaves out is zero.
func tempForEach[T any](j *job, n int) *kiln.Buffer[T] {
	b := temp[T](j, n)
	if j.count != nil {
		j.run(func() error { return kiln.Clear(j.q, b) })
	}
	return b
}

// counted cuts s at a job's count, which is empty if the job has none.
func counted[T any](s []T, count []int) []T {
	if len(count) > 0 {
		return upTo(s, count[0])
	}
	return s
}

// countedInGroup is counted for a length that decides which barriers are reached.
func countedInGroup[T any](t gpu.Thread, s []T, count []int) []T {
	if len(count) > 0 {
		return upTo(s, gpu.Uniform(t, count[0]))
	}
	return s
}

// chunkOrNone is chunk for a part that may start past the end of s.
func chunkOrNone[T any](s []T, i, size int) []T { return upTo(after(s, i*size), size) }

// padded returns b, or if the job has a count a copy with fill from there on. A nil fill stands for the first element.
func padded[T gpu.Scalar](j *job, b *kiln.Buffer[T], fill *T) *kiln.Buffer[T] {
	if j.count == nil || b.Len() == 0 {
		return b
	}
	dst := temp[T](j, b.Len())
	copyPadded(j, j.q, dst, b, fill)
	return dst
}

// paddedInPlace is padded for a buffer that is written too. The job's last step copies the counted elements to dst.
func paddedInPlace[T gpu.Scalar](j *job, dst, src *kiln.Buffer[T], fill T) (to, from *kiln.Buffer[T]) {
	if j.count == nil || src.Len() == 0 {
		return dst, src
	}
	own := padded(j, src, &fill)
	j.unpad = func() { copyPadded(j, j.each, dst, own, &fill) }
	return own, own
}

func copyPadded[T gpu.Scalar](j *job, q kiln.Queue, dst, src *kiln.Buffer[T], fill *T) {
	switch sizeOf[T]() {
	case 1:
		copyPaddedAs[uint8](j, q, dst, src, fill)
	case 2:
		copyPaddedAs[uint16](j, q, dst, src, fill)
	case 4:
		copyPaddedAs[uint32](j, q, dst, src, fill)
	default:
		copyPaddedAs[uint64](j, q, dst, src, fill)
	}
}

func copyPaddedAs[W word, T any](j *job, q kiln.Queue, dst, src *kiln.Buffer[T], fill *T) {
	var bits W
	if fill != nil {
		bits = bitsAs[W](*fill)
	}
	to, from := view[W](j, dst), view[W](j, src)
	j.run(func() error { return launchPadWords(q, to.Len(), to, from, j.count, bits, fill == nil) })
}

//kiln:kernel W=uint8,uint16,uint32,uint64
func padWords[W word](i int, dst, src []W, count *int, fill W, repeatFirst bool) {
	switch {
	case i < *count:
		fill = src[i]
	case repeatFirst:
		fill = src[0]
	}
	dst[i] = fill
}

// lastInOrder returns a number that none sorts after.
func lastInOrder[T gpu.Scalar]() T {
	switch classOf[T]() {
	case unsigned:
		return gpu.Convert[T](^uint64(0))
	case signed:
		return gpu.Convert[T](uint64(1)<<(8*sizeOf[T]()-1) - 1)
	}
	if _, finite := any(*new(T)).(gpu.Float8E4M3); finite {
		return gpu.Convert[T](float32(448))
	}
	return gpu.Convert[T](math.Inf(1))
}
