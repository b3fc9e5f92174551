package kernels

import (
	"encoding/binary"

	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
)

// The kernels here have indices from floats, small numbers in arrays of int, and words made of bytes.

//kiln:kernel
func ClampedFloatIndex(i int, n int, in []float32, table, out []int32) {
	j := int(min(max(in[i], 0), float32(n-1)))
	out[i] = table[j] + table[min(j+1, n-1)]
}

//kiln:kernel
func TestedFloatIndex(p gpu.XY, w, h int, scale float32, in, out []int32) {
	x, y := float32(p.X)*scale, float32(p.Y)*scale
	if x < 0 || y < 0 || x >= float32(w-1) || y >= float32(h-1) {
		return
	}
	out[p.Y*w+p.X] = in[int(y)*w+int(x)] - in[(int(y)+1)*w+int(x)+1]
}

//kiln:kernel
func CountsInInts(i int, n int, in []uint8, out []int) {
	var counts [16]int
	for j := range n {
		counts[in[j]&15]++
		counts[(int(in[j]>>4)+i)&15]--
	}
	out[i] = counts[i&15]
}

//kiln:kernel
func WordsOfBytes(i int, in [][16]byte, short [][4]byte, out [][16]byte) {
	x := binary.BigEndian.Uint64(in[i][:]) + binary.LittleEndian.Uint64(in[i][8:])
	y := binary.BigEndian.Uint32(short[i][:])
	binary.LittleEndian.PutUint64(out[i][:], x)
	binary.BigEndian.PutUint64(out[i][8:], x*uint64(y))
	binary.LittleEndian.PutUint32(short[i][:], y+1)
}

func idiomCases() []trial.Case {
	const outOfRange = "index out of range"
	places := []float32{-1e30, -0.5, 0, 0.99999994, 1, 7.9999995, 8, 9.5, 1e30}
	clamped := func(n, table int) trial.Case {
		return trial.Each(len(places), ClampedFloatIndex, n, places, trial.Random[int32](1, table), make([]int32, len(places)))
	}
	tested := func(scale float32, size int) trial.Case {
		return trial.Each(gpu.XY{X: 9, Y: 7}, TestedFloatIndex, 9, 7, scale, trial.Random[int32](2, size), make([]int32, 63))
	}
	long, short := make([][16]byte, 5), make([][4]byte, 5)
	for i := range long {
		copy(long[i][:], trial.Random[uint8](3, 16*(i+1))[16*i:])
		copy(short[i][:], long[i][5:])
	}
	return []trial.Case{
		clamped(9, 9), clamped(1, 1).Named("one"), clamped(9, 8).Named("short").Faults(outOfRange),
		tested(1, 63), tested(1.25, 63).Named("larger"), tested(-1, 63).Named("mirrored"), tested(1, 62).Named("short").Faults(outOfRange),
		trial.Each(20, CountsInInts, 500, trial.Random[uint8](4, 500), make([]int, 20)),
		trial.Each(5, WordsOfBytes, long, short, make([][16]byte, 5)),
	}
}
