// Package libraries calls popular modules and the standard library from kernels, and compares the
// results with plain Go's on every device. It is a module of its own, so that Kiln does not depend on
// them. Its launchers are large and are not kept:
//
//	go tool kiln gen && go test
package libraries

import "math"

// input returns some bytes, whose number and values depend on i.
func input(room *[80]byte, i int) []byte {
	for j := range room {
		room[j] = byte(j*j + 7*i)
	}
	return room[:i*13%len(room)]
}

func sum[T string | []byte](text T) (h uint64) {
	for i := range len(text) {
		h = h*131 + uint64(text[i])
	}
	return h
}

// rounded drops the last bits, in which devices' maths may differ from the host's.
func rounded[T float32 | float64](values ...T) (h uint64) {
	for _, x := range values {
		h = h*131 + uint64(int64(math.Floor(float64(x)*100+0.123)))
	}
	return h
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
