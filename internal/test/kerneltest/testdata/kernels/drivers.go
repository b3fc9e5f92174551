package kernels

import (
	"fmt"
	"math/bits"

	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
)

// The kernels here have shapes that a vendor's compiler gets wrong, and that a back end steers clear of.

//kiln:kernel
func LowBitTimesConstant(i int, x []float32, tiles [2][5]int32, out []int) {
	out[i] = (int(gpu.Floor(x[i]))&1)*20 + int(tiles[int(gpu.Floor(3*x[i]))&1][1])
}

//kiln:kernel
func SeveralLongRemainders(p gpu.XY, n int, wide []int32, small []uint8, out []uint64) {
	size := uint64(len(small))
	first := uint64(n*int(wide[(p.Y*2+p.X)>>1])) % (size + 1)
	out[p.Y*2+p.X] = first<<8 + uint64(small[p.Y])%(size-first+1)
}

//kiln:kernel
func NarrowNegation(i int, x []int8, y []int16, out [][2]int) {
	out[i] = [2]int{int(-x[i]), int(-y[i])}
}

//kiln:kernel
func ChainedConversions(i, far int, x []int16, out [][3]float64) {
	out[i][0] = float64(float32(uint32(x[i])))
	out[i][1] = float64(gpu.NewFloat16(float32(far)).Float32() + 0)
	out[i][2] = float64(uint64(x[i]))
}

// The division may move above its check. A driver must not then conclude that the divisor is never zero.
//
//kiln:kernel
func DivisorThatIsAlwaysZero(i int, n uint, small []uint8, out []uint) {
	out[i] = n % (max(uint(small[3])%(uint(small[i])|1), 1<<63) % 8)
}

//kiln:kernel
func CountOfWidenedBytes(i, n, far int, small []uint8, short []uint16, rows [][3]uint8) {
	for j := i - 2; j < n; j++ {
		if bits.OnesCount64(uint64(small[1])) < int(rows[i][2]) {
			rows[i][1] = uint8(int(float32(far)))
			if far&1 == 0 {
				break
			}
		}
		if bits.OnesCount16(short[1])+bits.Len8(small[0]) < int(rows[i][2]) {
			rows[i][0] = uint8(int(float32(far + 2)))
		}
	}
}

//kiln:kernel T=int8,int16,int32,int64
func EvenAgainstConstants[T int8 | int16 | int32 | int64](i int, xs []T, out [][14]bool) {
	x := xs[i]
	out[i] = [14]bool{
		x+x < -2, (x+1)*2 <= 1, (x+2)*4 > 8, (x+3)<<3 >= -16, (x+4)*2 < 3, (x+5)*2 > -3, (x+6)*6 <= 12, (x+7)*-2 >= 5,
		(x+8)*2 < 0, (x+9)*2 > 0, (x+10)*2 < 127, (x+11)*2 >= -128, x<<1+xs[0]<<1 < 4, -(x << 2) > 3,
	}
}

func oneIf(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

//kiln:kernel
func HiddenPatterns(i int, xs []int64, out [][7]int64) {
	x, y := xs[i], xs[len(xs)-1-i]
	chosen := int64(1)
	if y&4 == 0 {
		chosen = x << 2
	}
	size := x
	if x < 0 {
		size = -x
	}
	out[i] = [7]int64{
		int64(oneIf(chosen >= 1<<24)), int64(oneIf(y<<(x&7)*0x8000 > 0)), int64(oneIf(x<<29>>2 <= 0)), size % 3,
		int64(^(uint64(x) / 10) & oneIf(y > 5)), x & 127 << 31, int64(bits.LeadingZeros64(uint64(y))) * (1 << 31),
	}
}

//kiln:kernel
func OverflowBesideConversion(i int, xs []int64, out [][5]int64) {
	x, y := xs[i], xs[len(xs)-1-i]
	short, word := uint32(uint16(x))*uint32(uint16(y)), uint64(uint32(x))*uint64(uint32(y))
	out[i] = [5]int64{
		int64(oneIf(short > 0xffff)), int64(oneIf(word == uint64(uint32(word)))), int64(float32(int32(x))),
		int64(int32(y)) << 31, int64(bits.OnesCount64(uint64(int64(float32(uint16(x)))) << 32)),
	}
}

//kiln:kernel
func CountersThatWrap(i int, from []int, limit uint64, out [][3]int32) {
	a, b, c := int32(1), int32(1), int32(1)
	for j := from[i] - 1; j >= -1; j-- {
		a = a*a + 3
	}
	for j := uint64(from[i]); j < limit; j-- {
		b = b*b + 3
	}
	for j := uint32(from[i]) * 9; ; {
		c = c*c + 3
		if j--; j >= 20 {
			break
		}
	}
	out[i] = [3]int32{a, b, c}
}

// On lavapipe, the neighbours in such an array share a cell.
//
//kiln:kernel T=uint8,float32
func LongLocalArray[T uint8 | float32](i int, at []int, out [][4]T) {
	var room [8201]T
	j := at[i]
	room[j], room[j+1] = 200, 7
	room[len(room)-1]++
	room[at[0]] += 3
	out[i] = [4]T{room[j-1], room[j], room[j+1], room[j+2]}
}

// On NVIDIA's Vulkan these arrays are in a pool. More groups run than it has slots, and they end in several ways.
//
//kiln:kernel group=2
func LongLocalsInManyGroups(t gpu.Thread, at []int, out []int) {
	var wide [2100]int
	var narrow [4300]uint16
	me := t.Group().X*2 + t.Local().X
	j := at[me%len(at)]
	wide[j], narrow[j+1] = me<<33, uint16(me)
	t.Barrier()
	if me%7 == 0 {
		return
	}
	out[me] = wide[at[0]] + int(narrow[at[1]]) + int(narrow[at[2]+1])
}

// SumOfConstants must find zero in a shared word to which each subgroup, the last one partial, adds a sum of zeros.
//
//kiln:kernel group=40
func SumOfConstants(t gpu.Thread, out []int32) {
	total := gpu.Shared[int32](t)
	if sum := gpu.SubgroupSum(t, int32(0)); t.Lane() == 0 {
		gpu.AtomicAdd(total, sum)
	}
	t.Barrier()
	out[t.Global().X] = *total + 1
}

// ShiftedNegations must round down what it has negated, and not negate what it has rounded down.
//
//kiln:kernel
func ShiftedNegations(i int, xs []int64, add int32, out [][4]int32) {
	low, high := int32(xs[i]), int32(xs[i]>>32)
	out[i][0] = -low>>11 + add
	out[i][1] = (high*-1)>>31 + add
	out[i][2] = (add-(int32(xs[i]*3)+add))>>1 + add
	for j := range add & 7 {
		out[i][3] += (j - int32(xs[i]*5)) >> (j + 1)
	}
}

// ComparedClamps must tell a clamp that gave its limit from one that gave its operand, or zero.
//
//kiln:kernel
func ComparedClamps(i int, xs []int32, limit int32, out [][4]int32) {
	x := xs[i]
	written := x + 1
	if written > limit {
		written = limit
	}
	if written < 0 {
		written = 0
	}
	for j, equal := range [...]bool{max(min(x, 1), 0) == 1, max(min(x, limit), 0) == x, written == limit, max(x, -7, 0) == x} {
		if equal {
			out[i][j] = x + 100
		}
	}
}

// ShiftsBy31 must not multiply by a negative number. The same shift is in two branches.
//
//kiln:kernel
func ShiftsBy31(i, n int, xs []int32, out [][2]int32) {
	if xs[i] < 7 {
		out[i][0] = (int32(n<<31>>61) + xs[i]) * 12345
	}
	if xs[i]&1 == 0 {
		out[i][1] = (int32(n<<31>>61) - xs[i]) * 54321
	}
}

func longArrayCase[T uint8 | float32]() trial.Case {
	at := []int{7, 5, 6, 8, 4099, 8198}
	return trial.Each(len(at), LongLocalArray[T], at, make([][4]T, len(at))).Of("LongLocalArray", fmt.Sprintf("%T", T(0)))
}

func evenCase[T int8 | int16 | int32 | int64]() trial.Case {
	xs := edges[T]()
	for x := T(-14); x < 4; x++ {
		xs = append(xs, x)
	}
	return trial.Each(len(xs), EvenAgainstConstants[T], xs, make([][14]bool, len(xs))).Of("EvenAgainstConstants", fmt.Sprintf("%T", xs[0]))
}

func driverCases() []trial.Case {
	return []trial.Case{
		trial.Each(50, LowBitTimesConstant, ramp[float32](50, -9, 9), [2][5]int32{{1: 100}, {1: 700}}, make([]int, 50)),
		trial.Each(gpu.XY{X: 2, Y: 4}, SeveralLongRemainders, 7, []int32{3, 614486137, 0, -957182975}, []uint8{9, 214, 100, 127, 0}, make([]uint64, 8)),
		trial.Each(2, ChainedConversions, 2049, []int16{-3, 5}, make([][3]float64, 2)),
		trial.Each(2, ChainedConversions, 65538, []int16{-32768, 0}, make([][3]float64, 2)).Named("overflow"),
		trial.Each(4, DivisorThatIsAlwaysZero, uint(6), []uint8{9, 214, 100, 127}, make([]uint, 4)).Faults("integer divide by zero"),
		trial.Each(4, CountOfWidenedBytes, 3, 65533, []uint8{0x80, 0x8c}, []uint16{0, 0x8001}, [][3]uint8{{2: 3}, {2: 4}, {2: 11}, {2: 20}}),
		trial.Each(len(edges[int64]()), HiddenPatterns, edges[int64](), make([][7]int64, len(edges[int64]()))),
		trial.Each(len(edges[int64]()), OverflowBesideConversion, edges[int64](), make([][5]int64, len(edges[int64]()))),
		trial.Each(6, CountersThatWrap, []int{0, 1, 2, 3, 6, 11}, uint64(1<<63+1), make([][3]int32, 6)),
		evenCase[int8](), evenCase[int16](), evenCase[int32](), evenCase[int64](),
		trial.Groups(300, 2, LongLocalsInManyGroups, []int{5, 6, 2099}, make([]int, 600)),
		trial.Groups(3, 40, SumOfConstants, make([]int32, 120)),
		trial.Each(len(edges[int64]()), ShiftedNegations, edges[int64](), int32(77), make([][4]int32, len(edges[int64]()))),
		trial.Each(10, ComparedClamps, []int32{-9, -7, -1, 0, 1, 2, 4, 5, 6, 1 << 30}, int32(5), make([][4]int32, 10)),
		trial.Each(4, ShiftsBy31, 4, []int32{1, 2, 8, 9}, make([][2]int32, 4)),
		longArrayCase[uint8](), longArrayCase[float32](),
		trial.Each(2, NarrowNegation, []int8{-128, 5}, []int16{-32768, 5}, make([][2]int, 2)),
	}
}
