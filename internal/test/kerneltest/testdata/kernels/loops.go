package kernels

import (
	"math"

	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
)

// The loops here are those that an optimiser shortens, stretches or bounds by induction.

//kiln:kernel
func Windows(i int, from, to int32, width int, in []int16, out []int) {
	hash := 0
	for j := int(from); j <= int(to); j++ {
		if x := i + j; x >= 0 && x < width {
			hash = mix(hash, in[x])
		}
	}
	for j := range int(to) - int(from) {
		if x := width - j; x > i && x <= 5 {
			hash = mix(hash, in[x-1])
		}
	}
	out[i] = hash
}

// WindowTestedLast starts below 32 bits, which its test never sees.
//
//kiln:kernel
func WindowTestedLast(i int, from, to int32, width int, in []int16, out []int) {
	hash := 0
	for j := int(from) - 1; ; {
		if j+5 < width {
			hash = mix(hash, j+int(in[i]))
		}
		if j++; j >= int(to) {
			break
		}
	}
	out[i] = hash
}

//kiln:kernel
func ColumnSums(i int, from, to int32, step, width int, in, sums []int32) {
	for j := int(from); j <= int(to); j += step {
		sums[i] += in[(j-int(from))*width+i]
	}
}

//kiln:kernel
func BestOfRow(i int, starts []int, columns, in []int16, out []int) {
	best, least := -1, int16(math.MaxInt16)
	for j := starts[i]; j < starts[i+1]; j++ {
		if v := in[columns[j]]; v < least {
			best, least = j, v
		}
	}
	out[i] = int(columns[best])
}

//kiln:kernel
func Bisection(i int, from, to int32, out []int) {
	lo, hi := int(from), int(to)
	for lo <= hi {
		if mid := lo + (hi-lo)/2; mid < int(from)+i<<30 {
			lo = mid + 1
		} else {
			hi = mid - 1
		}
	}
	out[i] = mix(lo, hi)
}

//kiln:kernel
func CutRows(i, width int, in []int16, out []int) {
	for _, v := range in[i*width:][:min(len(in)-i*width, width)] {
		out[i] = mix(out[i], v)
	}
}

func loopCases() []trial.Case {
	const least, most, outOfRange = math.MinInt32, math.MaxInt32, "index out of range"
	shorts, words := trial.Random[int16](40, 12), trial.Random[int32](41, 45)
	window := func(kernel any, name string, from, to, width int) trial.Case {
		return trial.Each(9, kernel, from, to, width, shorts, make([]int, 9)).Named(name)
	}
	columns := func(name string, from, to, step int) trial.Case {
		return trial.Each(3, ColumnSums, from, to, step, 3, words, make([]int32, 3)).Named(name)
	}
	best := func(name string, starts ...int) trial.Case {
		return trial.Each(2, BestOfRow, starts, []int16{3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 12}, shorts, make([]int, 2)).Named(name)
	}
	rows := func(name string, width int) trial.Case {
		return trial.Each(3, CutRows, width, shorts, make([]int, 3)).Named(name)
	}
	return []trial.Case{
		window(Windows, "both-borders", -7, 7, 12), window(Windows, "no-rounds", most, least, 12), window(Windows, "highest", most-9, most, 4),
		window(Windows, "over", -7, 7, 13).Faults(outOfRange),
		window(WindowTestedLast, "one-round", -2, -9, 3), window(WindowTestedLast, "lowest", least, least+7, 3),
		columns("tight", 0, 14, 1), columns("highest", most-14, most, 2), columns("over", least, least+15, 1).Faults(outOfRange),
		trial.Each(1, ColumnSums, 0, 14, 1, 3, words, words[9:]).Named("overlapping"),
		best("full", 0, 1, 12), best("empty", 0, 12, 12).Faults(outOfRange), best("bad-column", 0, 2, 13).Faults(outOfRange),
		trial.Each(6, Bisection, least, most, make([]int, 6)),
		rows("ragged", 5), rows("over", 7).Faults("slice bounds out of range"),
	}
}
