package kernels

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
)

//kiln:kernel
func Store(i, culprit, at int, s []int32) {
	if i != culprit {
		at = i
	}
	s[at] = 7
}

//kiln:kernel
func PastTheEnd(i int, in, out []float32) {
	v := in[i]
	out[i] = v
}

func lookUp(s []int32, n int) int32 { return s[n] }

//kiln:kernel
func BadIndex(_, kind, n int, s []int32, out *int32) {
	local := [4]int32{1, 2, 3, 4}
	switch kind {
	case 0:
		local[n] = 5
	case 1:
		*out = int32(primes[n])
	case 2:
		*out = int32("text"[n])
	case 3:
		*out = s[uint64(n)]
	case 4:
		*out = s[int8(n)]
	case 5:
		*out = lookUp(s[:2], n)
	case 6:
		_ = s[n]
	case 7:
		gpu.AtomicAdd(&s[n], 1)
	}
	*out += local[1]
}

//kiln:kernel
func BadSlice(_, kind, lo, hi, limit int, s []int32, out *int) {
	var local [4]int32
	switch kind {
	case 0:
		*out = len(s[lo:hi])
	case 1:
		*out = len(s[lo:hi:limit])
	case 2:
		*out = len(local[lo:hi])
	case 3:
		*out = len("text"[lo:hi])
	case 4:
		*out = len(s[:2][lo:])
	case 5:
		*out = int([4]int32(s[:hi])[0])
	case 6:
		*out = len(gpu.View[uint32](gpu.View[uint8](s)[lo:]))
	}
}

//kiln:kernel
func BadArithmetic(_, kind, n int, out *int) {
	switch kind {
	case 0:
		*out = 5 / n
	case 1:
		*out = int(5 % uint8(n))
	case 2:
		_ = 5 / int32(n)
	case 3:
		*out = 1 << n
	case 4:
		*out = int(uint8(200) >> int8(n))
	}
}

//kiln:kernel
func NilPointer(_, kind int, p *record, out *int64) {
	var local *int64
	if kind == 9 {
		local = out
	}
	switch kind {
	case 0:
		*out = p.Wide
	case 1:
		p.Inner[1].Tag = 1
	case 2:
		*local = 1
	case 3:
		*out = int64(len(p.Grid[1][:]))
	case 4:
		gpu.AtomicAdd(local, 1)
	}
}

//kiln:kernel
func Panics(_, kind, n int, out *int) {
	switch kind {
	case 0:
		panic("a text with {} and %d")
	case 1:
		panic(n)
	case 2:
		panic(parity(n))
	case 3:
		panic(float32(n) / 4)
	case 4:
		defer func() { *out = 1 }()
		for j := range countTo(n) {
			if j == 3 {
				panic(j > 0)
			}
		}
	}
}

//kiln:kernel
func FaultsInLibraries(_, kind int, data []byte, out *uint64) {
	switch kind {
	case 0:
		*out = binary.LittleEndian.Uint64(data)
	case 1:
		*out, _ = bits.Div64(0, 1, uint64(data[0]))
	case 2:
		*out, _ = bits.Div64(9, 1, uint64(data[1]))
	case 3:
		*out = uint64(slices.Max(data[:data[0]]))
	case 4:
		*out = uint64(slices.IndexFunc(data, func(b byte) bool {
			return data[b] == 77
		}))
	}
}

// Were the fault ignored, no value would ever end the loop.
//
//kiln:kernel
func EndlessSearch(i int, s []int32, out []int) {
	j := i
	for s[j] != 12345 {
		j++
	}
	out[i] = j
}

//kiln:kernel
func WaitsForTheCulprit(i, n int, ready *int32) {
	if i == 0 {
		atomic.StoreInt32(ready, int32(1/n))
	}
	for atomic.LoadInt32(ready) == 0 {
	}
}

//kiln:kernel
func FirstFaultWins(i, zero int, s []int32) {
	s[i] = s[i+100] + 1
	s[i] /= int32(zero)
}

//kiln:kernel
func FaultInAPlane(p gpu.XYZ, out [][4][5]int8) {
	out[p.Z][p.Y][p.X] = 1
}

func faultCases() []trial.Case {
	const index, slice, zero, null = "index out of range", "slice bounds out of range", "integer divide by zero", "nil pointer"
	s := trial.Random[int32](53, 8)
	cases := []trial.Case{
		trial.Each(1001, PastTheEnd, make([]float32, 1000), make([]float32, 1001)).Named("load").Faults(index),
		trial.Each(1001, PastTheEnd, make([]float32, 1001), make([]float32, 998)).Named("store").Faults(index),
		trial.Each(1, PastTheEnd, nil, nil).Named("nil").Faults(index),
		trial.Each(8, EndlessSearch, s, make([]int, 8)).Faults(index),
		trial.Each(8, WaitsForTheCulprit, 0, new(int32)).Faults(zero).Waiting(),
		trial.Each(8, FirstFaultWins, 0, s).Faults(index),
		trial.Each(gpu.XYZ{X: 5, Y: 5, Z: 2}, FaultInAPlane, make([][4][5]int8, 2)).Faults(index),
	}
	add := func(text string, c trial.Case) {
		for _, arg := range c.Args {
			if arg.CanInt() {
				c = c.Named(fmt.Sprint(arg))
			}
		}
		cases = append(cases, c.Faults(text))
	}
	for _, at := range []int{-1, 300, 1 << 32, 1<<32 + 5, 1 << 30, 1 << 62, math.MinInt} {
		add(index, trial.Each(300, Store, 77, at, make([]int32, 300)))
	}
	for kind := range 8 {
		add(index, trial.Each(1, BadIndex, kind, -1, s, new(int32)))
		add(index, trial.Each(1, BadIndex, kind, 1<<32+8*bit(kind == 4), s, new(int32)))
	}
	for _, c := range [][4]int{{0, 0, 9}, {0, 3, 2}, {0, -1, 2}, {0, 0, -1}, {0, 0, 1 << 32}, {1, 0, 1, 9}, {1, 0, 5, 4}, {1, 3, 2, 4}, {1, -1, 2, 4}, {1, 0, -1, 4}, {1, 0, 0, -1}, {2, 0, 5}, {3, 0, 5}, {3, 2, 1}, {4, 3}} {
		add(slice, trial.Each(1, BadSlice, c[0], c[1], c[2], c[3], s, new(int)))
	}
	add("cannot convert slice", trial.Each(1, BadSlice, 5, 0, 3, 0, s, new(int)))
	add("misaligned view", trial.Each(1, BadSlice, 6, 2, 0, 0, s, new(int)))
	for kind, n := range []int{0, 256, 1 << 32, -1, 128} {
		add([]string{zero, "negative shift amount"}[kind/3], trial.Each(1, BadArithmetic, kind, n, new(int)))
	}
	for kind, text := range []string{index, zero, "integer overflow", "empty list", index} {
		add(null, trial.Each(1, NilPointer, kind, nil, new(int64)))
		add("panic: ", trial.Each(1, Panics, kind, 5, new(int)))
		add(text, trial.Each(1, FaultsInLibraries, kind, []byte{0, 9, 2}, new(uint64)))
	}
	return cases
}
