package support

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestStringsAgreeWithGo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	edges := []byte{0, 'a', 0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC0, 0xC2, 0xDF, 0xE0, 0xED, 0xEF, 0xF0, 0xF4, 0xF5, 0xF8, 0xFF}
	previous := ""
	for range 200000 {
		text := make([]byte, 1+random.IntN(4))
		for i := range text {
			text[i] = edges[random.IntN(len(edges))]
		}
		s := string(text)
		want, size := utf8.DecodeRuneInString(s)
		if got, next := NextRune(s, 0); got != want || next != size {
			t.Fatalf("NextRune(%q) = %U, %d; want %U, %d", s, got, next, want, size)
		}
		if CompareStrings(s, previous) != strings.Compare(s, previous) || EqualStrings(s, previous) != (s == previous) {
			t.Fatalf("%q and %q compare wrongly", s, previous)
		}
		previous = s
	}
}

func TestDivideComplexAgreesWithGo(t *testing.T) {
	parts := []float64{0, math.Copysign(0, -1), 1, -2, 0.5, 0x1p1000, -0x1p-1000, math.Inf(1), math.Inf(-1), math.NaN()}
	var numbers []complex128
	for _, re := range parts {
		for _, im := range parts {
			numbers = append(numbers, complex(re, im))
		}
	}
	for _, x := range numbers {
		for _, y := range numbers {
			if got, want := fmt.Sprint(DivideComplex(x, y)), fmt.Sprint(x/y); got != want {
				t.Errorf("%v / %v = %s, want %s", x, y, got, want)
			}
		}
	}
}
