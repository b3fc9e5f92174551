package kernels

import (
	"math"

	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
)

var (
	primes   = [...]uint8{2, 3, 5, 7, 11, 13}
	weights  = []float32{0.25, 0.5, 7: -1}
	palette  = [2][2]pixel{{{1, 2, 3}, {G: 9}}, {1: {B: 200}}}
	gain     = 3
	unset    [4]int16
	origin   = &vec3{1, 2, 3}
	weekdays = []string{"Monday", "Tuesday", "Wednesday"}
	jagged   = [][]int16{{1}, nil, {2, 3, 4}}
)

//kiln:kernel
func Tables(i int, out [][7]int) {
	s := primes[i%3:]
	if i%2 == 0 {
		local := primes
		local[5] = 1
		s = local[4:]
	}
	for j := range countTo(i % 5) {
		s = primes[j:]
	}
	day := weekdays[i%3]
	out[i] = [7]int{
		int(s[1]) * gain, int(weights[i%len(weights)] * 8), int(palette[i%2][i/2%2].B), int(unset[i%4]),
		int(origin.Y), len(day) + int(day[i%6]), int(sum(jagged[i%3]...)),
	}
}

var (
	checksums = func() (table [256]uint32) {
		for i := range table {
			c := uint32(i)
			for range 8 {
				c = c>>1 ^ 0xedb88320*(c&1)
			}
			table[i] = c
		}
		return table
	}()
	roots    = tabulate(10, math.Sqrt)
	lastRoot = roots[len(roots)-1] + float64(gain)
)

func tabulate(n int, f func(float64) float64) []float64 {
	table := make([]float64, n)
	for i := range table {
		table[i] = f(float64(i))
	}
	return table
}

type computed struct {
	Checksum uint32
	Root     float64
}

//kiln:kernel
func ComputedTables(i int, data []uint8, out []computed) {
	c := ^uint32(0)
	for _, b := range data[:i] {
		c = checksums[uint8(c)^b] ^ c>>8
	}
	out[i] = computed{^c, roots[i%10] + lastRoot}
}

var (
	lowLimit, highLimit = 3, 8
	noLimits            []int
	verdicts            = [...]bool{
		lowLimit < highLimit && highLimit < 9,
		lowLimit > highLimit || highLimit > 9,
		len(noLimits) > 0 && noLimits[0] == 1,
		len(noLimits) == 0 || 1/len(noLimits) == 1,
		(lowLimit == 2 || highLimit == 8) && !(lowLimit == 3 && highLimit == 7) && allOf(lowLimit > 0 || highLimit/(lowLimit-3) > 0, true),
		false && lowLimit > 0 || allOf(true, lowLimit > 3 && highLimit > 3),
	}
)

func allOf(truths ...bool) bool { return truths[0] && truths[1] }

//kiln:kernel
func ShortCircuitTable(i int, out []bool) { out[i] = verdicts[i] }

func tableCases() []trial.Case {
	return []trial.Case{indexed(ShortCircuitTable, len(verdicts)), indexed(Tables, 24), each(ComputedTables, trial.Random[uint8](29, 30))}
}
