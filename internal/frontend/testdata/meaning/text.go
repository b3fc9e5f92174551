package meaning

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/subtle"
	"hash/crc32"
	"hash/crc64"
	"hash/fnv"
	"math/rand/v2"
	"strconv"
	"strings"
	"unicode/utf8"
)

func digest(s string) (sum int64) {
	for i := range len(s) {
		sum = sum*131 + int64(s[i])
	}
	return sum
}

// Aliases converts between strings and bytes, and writes in every way that would show a missing copy.
//
//kiln:kernel
func Aliases(i int, out []int64) {
	b := []byte("abcdefgh"[i%4:])
	borrowed := digest(string(b))
	before := string(b[:i%3+1])
	b[0]++
	var inLoop int64
	for j, r := range string(b) {
		inLoop += int64(r)
		b[len(b)-1-j] = 'z'
	}
	var kept struct{ s string }
	kept.s = string(b)
	again := []byte(string(b))
	copy(b, "xy")
	other := []byte(before)
	other[0] = '!'
	out[i] = weigh(borrowed, digest(before), inLoop, digest(kept.s), int64(again[0]), int64(other[0]), int64(utf8.RuneCount(b)))
}

//kiln:kernel
func Runes(i int, out []int64) {
	r := [...]rune{-1, 0, 0x7F, 0x80, 0x7FF, 0x800, 0xD7FF, 0xD800, 0xDFFF, 0xFFFF, 0x10000, 0x10FFFF, 0x110000, 'ö'}[i%14]
	out[i] = weigh(digest(string(r)), digest(string(byte(i*8))), int64(strings.IndexRune("wörld", r)), int64(len(strings.Trim("öaö", string(r)))))
}

//kiln:kernel
func Parsing(i int, out []int64) {
	text := [...]string{"12", "-7", "x", "3.25", "", "99999999999999999999", "true", "0x1f"}[i%8]
	n, err := strconv.Atoi(text)
	u, _ := strconv.ParseUint(text, 0, 16)
	b, _ := strconv.ParseBool(text)
	out[i] = weigh(int64(n), number(err != nil), int64(u), number(b))
}

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	iso        = crc64.MakeTable(crc64.ISO)
)

//kiln:kernel
func Hashes(i int, out []int64) {
	text := "the bytes that each of the hashes takes in"[i:]
	data := []byte(text)
	h, c := fnv.New32a(), crc32.NewIEEE()
	h.Write([]byte(text))
	c.Write(data)
	out[i] = weigh(int64(h.Sum32()), int64(c.Sum32()), int64(crc32.ChecksumIEEE(data)), int64(crc32.Checksum(data, castagnoli)), int64(crc64.Checksum(data, iso)),
		int64(md5.Sum(data)[3]), int64(sha1.Sum(data)[19]), int64(sha256.Sum256(data)[31]), int64(subtle.ConstantTimeByteEq(data[0], 'e')),
		int64(rand.NewChaCha8([32]byte{byte(i)}).Uint64()))
}

// lastByte reads, at the top of a recursion, bytes that are converted further down.
func lastByte(n int, b []byte) int {
	if n == 0 {
		return int(b[len(b)-1])
	}
	return 2*lastByte(n-1, []byte("deeper"[:n%6+1])) + 1
}

//kiln:kernel
func CarriedBytes(i int, out []int64) {
	b := []byte("first")
	for j := range i % 4 {
		out[i] = out[i]*256 + int64(b[1])
		b = []byte("second"[j:])
	}
	out[i] += int64(lastByte(i%5, []byte("top")))
}
