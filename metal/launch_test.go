package metal

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// A launch is a comment in a program, such as
//
//	// run: scale 64x4/16x2 f32[256]=-1..1 f32=2.5 ulp=2
//
// It has the kernel, the threads in the grid and in a group, and then arguments and tolerances:
//
//	u8[64]  u8[64]=1..9  f32[64]=any   a buffer of zeros, of numbers in a range, or of any bits and special floats
//	i32=5   value:f32[3]=0..1          a scalar, and a struct that is passed by value
//	local:u8[256]                      threadgroup memory
//	@name:f32[8]  @name:local:u8[256]  a variable that becomes an argument
//	ulp=2   within=1e-5                how far floats may differ: in places, or as a fraction of the larger of 1 and their size
type launch struct {
	kernel      string
	grid, group [3]int
	args        []launchArgument
	ulp, within float64
}

type launchArgument struct {
	kind     string // buffer, local, value, integer or float
	variable string
	isFloat  bool
	size     int // of an element
	data     []byte
}

func (a launchArgument) isMemory() bool { return a.kind == "buffer" }

var (
	launchComment   = regexp.MustCompile(`(?m)^// run: (\S+) (\S+)/(\S+) (.*)$`)
	argumentPattern = regexp.MustCompile(`^(?:@(\w+):)?(?:(local|value):)?([iuf])(\d+)(?:\[(\d+)\])?(?:=(.+))?$`)
)

func readLaunches(t *testing.T, file string) (launches []launch) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, match := range launchComment.FindAllStringSubmatch(string(must(os.ReadFile(file))), -1) {
		l := launch{kernel: match[1], grid: readSize(match[2]), group: readSize(match[3])}
		for word := range strings.FieldsSeq(match[4]) {
			switch key, number, _ := strings.Cut(word, "="); key {
			case "ulp":
				l.ulp = must(strconv.ParseFloat(number, 64))
			case "within":
				l.within = must(strconv.ParseFloat(number, 64))
			default:
				l.args = append(l.args, readArgument(argumentPattern.FindStringSubmatch(word), random))
			}
		}
		launches = append(launches, l)
	}
	if len(launches) == 0 {
		t.Fatal("the program launches nothing")
	}
	return launches
}

func readSize(text string) [3]int {
	size := [3]int{1, 1, 1}
	for axis, n := range strings.Split(text, "x") {
		size[axis] = must(strconv.Atoi(n))
	}
	return size
}

func readArgument(match []string, random *rand.Rand) launchArgument {
	a := launchArgument{kind: cmp.Or(match[2], "buffer"), variable: match[1], isFloat: match[3] == "f", size: must(strconv.Atoi(match[4])) / 8}
	if match[5] == "" {
		a.kind = map[bool]string{true: "float", false: "integer"}[a.isFloat]
	}
	for range must(strconv.Atoi(cmp.Or(match[5], "1"))) {
		a.data = append(a.data, binary.LittleEndian.AppendUint64(nil, a.draw(cmp.Or(match[6], "0"), random))[:a.size]...)
	}
	return a
}

var specialFloats = []float64{0, 1, 0.5, 2, 3, 10, 1000, math.Inf(1), math.NaN()}

// draw returns the bits of one element.
func (a launchArgument) draw(source string, random *rand.Rand) uint64 {
	var x float64
	switch low, high, isRange := strings.Cut(source, ".."); {
	case source != "any":
		x = must(strconv.ParseFloat(low, 64))
		if isRange {
			x += random.Float64() * (must(strconv.ParseFloat(high, 64)) - x)
		}
	case !a.isFloat, random.IntN(4) == 0:
		return random.Uint64()
	case random.IntN(3) == 0:
		x = math.Copysign(specialFloats[random.IntN(len(specialFloats))], random.NormFloat64())
	default:
		x = math.Ldexp(random.NormFloat64(), random.IntN(14)-8)
	}
	switch {
	case !a.isFloat:
		return uint64(int64(math.Floor(x)))
	case a.size == 4:
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(x)
}

// float returns an element, and the distance to the next float of its type.
func (a launchArgument) float(data []byte) (x, ulp float64) {
	if a.size == 4 {
		x = float64(math.Float32frombits(binary.LittleEndian.Uint32(data)))
		return x, math.Ldexp(1, max(math.Ilogb(x), -126)-23)
	}
	x = math.Float64frombits(binary.LittleEndian.Uint64(data))
	return x, math.Ldexp(1, max(math.Ilogb(x), -1022)-52)
}

// compare describes the first few elements that differ by more than is allowed, or returns "".
func (l launch) compare(a launchArgument, got, want []byte) string {
	var differences []string
	for i := 0; i < len(want) && len(differences) < 6; i += a.size {
		x, y := got[i:i+a.size], want[i:i+a.size]
		if bytes.Equal(x, y) {
			continue
		}
		if !a.isFloat {
			differences = append(differences, fmt.Sprintf("[%d] has the bytes %x, want %x", i/a.size, x, y))
			continue
		}
		g, _ := a.float(x)
		w, ulp := a.float(y)
		allowed := max(l.ulp*ulp, l.within*max(1, math.Abs(w)))
		near := allowed > 0 && !math.IsInf(w, 0) && math.Abs(g-w) <= allowed
		if !near && !(math.IsNaN(g) && math.IsNaN(w)) {
			differences = append(differences, fmt.Sprintf("[%d] is %v, want %v", i/a.size, g, w))
		}
	}
	return strings.Join(differences, "; ")
}
