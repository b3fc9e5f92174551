package support

// CompareStrings returns -1, 0 or 1.
func CompareStrings(a, b string) int {
	for i := range min(len(a), len(b)) {
		if a[i] < b[i] {
			return -1
		} else if a[i] > b[i] {
			return 1
		}
	}
	return min(max(len(a)-len(b), -1), 1)
}

// EqualStrings is a == b.
func EqualStrings(a, b string) bool {
	return len(a) == len(b) && CompareStrings(a, b) == 0
}

// FindString returns the index of s among n sorted strings, or -1. The table starts with n+1 offsets
// into itself, of 4 bytes each and little-endian, and the strings lie between neighbouring ones.
func FindString(s, table string, n int) int {
	offset := func(i int) int {
		return int(table[4*i]) | int(table[4*i+1])<<8 | int(table[4*i+2])<<16 | int(table[4*i+3])<<24
	}
	low, high := 0, n
	for low < high {
		middle := (low + high) >> 1
		switch CompareStrings(s, table[offset(middle):offset(middle+1)]) {
		case 0:
			return middle
		case -1:
			high = middle
		default:
			low = middle + 1
		}
	}
	return -1
}

// NextRune is one step of ranging over s: the rune at i, and where the next one starts.
func NextRune(s string, i int) (rune, int) {
	const invalid = 0xFFFD
	lead := rune(s[i])
	var size int
	var least rune
	switch {
	case lead < 0x80:
		return lead, i + 1
	case lead&0xE0 == 0xC0:
		size, least = 2, 0x80
	case lead&0xF0 == 0xE0:
		size, least = 3, 0x800
	case lead&0xF8 == 0xF0:
		size, least = 4, 0x10000
	}
	if size == 0 || size > len(s)-i {
		return invalid, i + 1
	}
	r := lead & (0x7F >> uint(size))
	for j := 1; j < size; j++ {
		if s[i+j]&0xC0 != 0x80 {
			return invalid, i + 1
		}
		r = r<<6 | rune(s[i+j]&0x3F)
	}
	if r < least || r > 0x10FFFF || r&^0x7FF == 0xD800 {
		return invalid, i + 1
	}
	return r, i + size
}

// EncodeRune returns the bytes of string(rune(r)).
func EncodeRune(r int64) []byte {
	if r < 0 || r > 0x10FFFF || r&^0x7FF == 0xD800 {
		r = 0xFFFD
	}
	text := [4]byte{3: 0x80 | byte(r)&0x3F, 2: 0x80 | byte(r>>6)&0x3F, 1: 0x80 | byte(r>>12)&0x3F}
	start, lead := 0, 0xF0|byte(r>>18)
	switch {
	case r < 0x80:
		start, lead = 3, byte(r)
	case r < 0x800:
		start, lead = 2, 0xC0|byte(r>>6)
	case r < 0x10000:
		start, lead = 1, 0xE0|byte(r>>12)
	}
	text[start] = lead
	return text[start:]
}

// Runes is []rune(s).
func Runes(s string) []rune {
	n := 0
	for range s {
		n++
	}
	runes := make([]rune, n)
	n = 0
	for _, r := range s {
		runes[n] = r
		n++
	}
	return runes
}

// EncodeRunes returns the bytes of string(runes).
func EncodeRunes(runes []rune) []byte {
	n := 0
	for _, r := range runes {
		n += len(EncodeRune(int64(r)))
	}
	bytes := make([]byte, n)
	n = 0
	for _, r := range runes {
		n += copy(bytes[n:], EncodeRune(int64(r)))
	}
	return bytes
}

// Printable returns how many of the first bytes of s, up to limit, come before any NUL.
func Printable(s string, limit int) int {
	n := 0
	for n < min(len(s), limit) && s[n] != 0 {
		n++
	}
	return n
}

// GetFromPool is sync.Pool.Get for a pool that is always empty.
func GetFromPool(maker func() any) any {
	if maker == nil {
		return nil
	}
	return maker()
}

// DivideComplex is x / y as Go computes it: by Smith's method, with C99's rules for infinities.
func DivideComplex(x, y complex128) complex128 {
	a, b, c, d := real(x), imag(x), real(y), imag(y)
	var re, im float64
	if max(c, -c) >= max(d, -d) {
		ratio := d / c
		scale := c + float64(ratio*d)
		re, im = (a+float64(b*ratio))/scale, (b-float64(a*ratio))/scale
	} else {
		ratio := c / d
		scale := d + float64(ratio*c)
		re, im = (float64(a*ratio)+b)/scale, (float64(b*ratio)-a)/scale
	}
	if !isNaN(re) || !isNaN(im) {
		return complex(re, im)
	}
	huge := 1e308
	infinity := huge * huge
	switch {
	case y == 0 && (!isNaN(a) || !isNaN(b)):
		return complex(sign(c)*infinity*a, sign(c)*infinity*b)
	case (infinite(a) || infinite(b)) && finite(c) && finite(d):
		a, b = direction(a), direction(b)
		return complex(infinity*(a*c+b*d), infinity*(b*c-a*d))
	case (infinite(c) || infinite(d)) && finite(a) && finite(b):
		c, d = direction(c), direction(d)
		return complex(0*(a*c+b*d), 0*(b*c-a*d))
	}
	return complex(re, im)
}

const largest = 0x1p1023 * (2 - 0x1p-52)

func isNaN(x float64) bool { return !finite(x) && !infinite(x) }

func finite(x float64) bool { return max(x, -x) <= largest }

func infinite(x float64) bool { return max(x, -x) > largest }

func sign(x float64) float64 {
	if x < 0 || x == 0 && 1/x < 0 {
		return -1
	}
	return 1
}

// direction returns 1 for an infinity and 0 for the rest, with the sign of x.
func direction(x float64) float64 {
	if infinite(x) {
		return sign(x)
	}
	return 0 * sign(x)
}
