package algo

import "github.com/gokiln/kiln"

// gather sets dst[i] to src[indices[i]], for i below count if that is given.
// It moves the types that have no kernels of their own.
func gather[T any](j *job, dst, src *kiln.Buffer[T], indices *kiln.Buffer[uint64], count *kiln.Buffer[int]) {
	if to, from := view[byte](j, dst), view[byte](j, src); j.ok() {
		j.note(launchGatherBytes(j.q, indices.Len(), sizeOf[T](), to, from, indices, count))
	}
}

//kiln:kernel
func gatherBytes(i, size int, dst, src []byte, indices []uint64, count []int) {
	if len(count) == 0 || i < count[0] {
		copy(dst[i*size:][:size], src[int(indices[i])*size:][:size])
	}
}

// countUp returns the numbers from 0 up to n.
func countUp(j *job, n int) *kiln.Buffer[uint64] {
	indices := temp[uint64](j, n)
	if j.ok() {
		j.note(launchNumber(j.q, n, indices))
	}
	return indices
}

//kiln:kernel
func number(i int, indices []uint64) { indices[i] = uint64(i) }
