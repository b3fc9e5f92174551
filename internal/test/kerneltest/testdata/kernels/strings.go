package kernels

import (
	"math"

	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
)

// mixedText has runes of every length, and each kind of invalid sequence.
const mixedText = "aé世😀\xff\xc0\x80z\xed\xa0\x80\xf4\x90\x80\x80\x00\xe4\xb8"

func parity(n int) string {
	if n%2 == 0 {
		return "even"
	}
	return "odd"
}

//kiln:kernel
func Strings(i int, text string, out [][6]int) {
	o, rest := &out[i], text[i:]
	for at, r := range rest {
		o[0] = mix(mix(o[0], at), r)
	}
	chosen := parity(i)
	if i%3 == 0 {
		chosen = rest[:min(3, len(rest))]
	}
	o[1] = len(chosen) + int(chosen[len(chosen)-1]) + int("0123456789"[i%10])
	o[2] = bit(chosen == "odd") | bit(chosen < "even")<<1 | bit(rest >= text)<<2 | bit(chosen != "")<<3 | bit(chosen[:1] <= chosen)<<4
	switch chosen {
	case "even":
		o[3] = 1
	case "odd", "aé":
		o[3] = 2
	}
	var buffer [5]byte
	o[4] = copy(buffer[:], chosen) + int(buffer[2])
	o[5] = len(min(chosen, "f"))
}

//kiln:kernel
func Print(i int, xs []float32) {
	if i == 0 {
		println("braces {} {{ and 100%", int8(-3), uint64(math.MaxUint64), true, 'x')
		println()
	}
	println(i, xs[i], float64(xs[i])/4, xs[i] > 0)
}

//kiln:kernel
func PrintPieces(i int, text string, z complex64) {
	print(parity(i), 1, "-")
	for j := range 2 {
		print(j)
	}
	println("", text, z)
}

const longText = "a comparison with this text is unrolled into over 100 breaks"

//kiln:kernel
func LongComparison(i int, text []byte, same []bool) {
	same[i] = string(text[i:][:len(longText)]) == longText
}

func stringCases() []trial.Case {
	return []trial.Case{
		trial.Each(len(mixedText), Strings, mixedText, make([][6]int, len(mixedText))),
		trial.Each(3, LongComparison, []byte("?"+longText+"?"), make([]bool, 3)),
		trial.Each(3, Print, []float32{1.5, -1e21, float32(math.Inf(1))}).Prints(
			"braces {} {{ and 100% -3 18446744073709551615 true 120", "",
			"0 1.5 0.375 true", "1 -1e+21 -2.5000000501021934e+20 false", "2 +Inf +Inf true"),
		trial.Each(1, PrintPieces, "more than eight bytes", 1-2.5i).Prints("even1-01 more than eight bytes (1-2.5i)"),
	}
}
