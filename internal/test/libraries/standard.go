package libraries

import (
	"bufio"
	"bytes"
	"cmp"
	"container/list"
	"container/ring"
	"crypto/aes"
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"encoding/base32"
	"encoding/base64"
	"encoding/binary"
	"encoding/csv"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/adler32"
	"hash/crc32"
	"hash/fnv"
	"html"
	"image"
	"image/color"
	"image/draw"
	"io"
	"maps"
	"math/big"
	"math/cmplx"
	"math/rand/v2"
	"net/url"
	"path"
	"reflect"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

//kiln:kernel
func Sorting(i int, out []uint64) {
	data := input(new([80]byte), i)
	other := slices.Clone(data)
	slices.Sort(data)
	slices.SortStableFunc(other, func(a, b byte) int { return cmp.Compare(a%8, b%8) })
	out[i] = sum(slices.Compact(data)) + sum(slices.Insert(other, 0, 7)) + uint64(sort.SearchInts([]int{1, 5, 9}, i))
}

//kiln:kernel
func Numbers(i int, out []uint64) {
	n, err := strconv.Atoi("-1234x"[:i%7])
	out[i] = sum(strconv.AppendInt(nil, int64(i*977), 10)) + sum(strconv.Quote("a\tb"[:i%4])) + uint64(n) + bit(errors.Is(err, strconv.ErrSyntax))
}

//kiln:kernel
func Decimals(i int, out []uint64) {
	x, _ := strconv.ParseFloat("3.14159e2"[:1+i%9], 64)
	out[i] = sum(strconv.FormatFloat(x, 'g', -1, 64))
}

//kiln:kernel
func Dates(i int, out []uint64) {
	t := time.Unix(int64(i)*98765432, 0).UTC()
	out[i] = uint64(t.Year()*400+t.YearDay()) + uint64(t.Weekday()) + uint64(t.Add(time.Hour).Hour())
}

//kiln:kernel
func Text(i int, out []uint64) {
	s := "the quick, brown fox"[i%9:]
	out[i] = sum(strings.ToUpper(s)) + sum(strings.Join(strings.Fields(s), "-")) + sum(strings.ReplaceAll(s, "o", "00")) + sum(strings.Repeat("ab", i%4))
}

//kiln:kernel
func Bytes(i int, out []uint64) {
	data := input(new([80]byte), i)
	var b bytes.Buffer
	b.Write(bytes.TrimLeft(data, "\x00\x07"))
	b.WriteByte(byte(bytes.IndexByte(data, 9)))
	out[i] = sum(b.Bytes()) + uint64(utf8.RuneCount(data))
}

//kiln:kernel
func Encodings(i int, out []uint64) {
	data := input(new([80]byte), i)
	out[i] = sum(hex.EncodeToString(data)) + sum(base64.StdEncoding.EncodeToString(data)) + sum(binary.AppendUvarint(nil, uint64(i)<<20))
}

//kiln:kernel
func Checksums(i int, out []uint64) {
	data := input(new([80]byte), i)
	h := fnv.New64a()
	h.Write(data)
	out[i] = h.Sum64() + uint64(crc32.ChecksumIEEE(data)) + uint64(adler32.Checksum(data))
}

//kiln:kernel
func Digests(i int, out []uint64) {
	data := input(new([80]byte), i)
	a, b := sha256.Sum256(data), md5.Sum(data)
	out[i] = sum(a[:]) + sum(b[:])
}

//kiln:kernel
func Containers(i int, out []uint64) {
	l, seen := list.New(), map[int]int{}
	for n := range i % 9 {
		l.PushFront(n)
		seen[n*n%5] = n
	}
	for e := l.Front(); e != nil; e = e.Next() {
		out[i] = out[i]*3 + uint64(e.Value.(int))
	}
	for _, key := range slices.Sorted(maps.Keys(seen)) {
		out[i] = out[i]*3 + uint64(key)
	}
}

//kiln:kernel
func Paths(i int, out []uint64) {
	out[i] = sum(path.Clean("a/./b/../../c//d/"[i%9:])) + sum(path.Base("x/y.go"[:i%7]))
}

//kiln:kernel
func Random(i int, out []uint64) {
	r := rand.New(rand.NewPCG(uint64(i), 1))
	out[i] = r.Uint64N(1000) + uint64(r.Perm(6)[2]) + rounded(cmplx.Abs(complex(r.Float64(), 2)))
}

//kiln:kernel
func SortsByFunction(i int, out []uint64) {
	data := input(new([80]byte), i)
	sort.Slice(data, func(a, b int) bool { return data[a]%16 < data[b]%16 })
	out[i] = sum(data) + bit(reflect.DeepEqual(data[:i%3], data[1:1+i%3]))
}

//kiln:kernel
func ErrorTypes(i int, out []uint64) {
	_, err := strconv.Atoi("12x4"[:i%5])
	var number *strconv.NumError
	if errors.As(fmt.Errorf("row %d: %w", i, err), &number) {
		out[i] = sum(number.Num) + 1
	}
}

//kiln:kernel
func Formats(i int, out []uint64) {
	out[i] = sum(fmt.Sprintf("%6.2f %q %v", float64(i)/3, "a\tb"[:i%4], []int{i, 2}))
}

//kiln:kernel
func BigNumbers(i int, out []uint64) {
	x := big.NewInt(int64(i)*987654321987 - 5)
	x.Mul(x, x).Lsh(x, 70).Add(x, big.NewInt(3))
	out[i] = uint64(x.BitLen()) + x.Rsh(x, 90).Uint64()
}

//kiln:kernel
func Escapes(i int, out []uint64) {
	s := "a<b & c=d/é"[i%9:]
	out[i] = sum(html.EscapeString(s)) + sum(url.QueryEscape(s)) + sum(base32.StdEncoding.EncodeToString([]byte(s)))
}

//kiln:kernel
func Scanning(i int, out []uint64) {
	words := bufio.NewScanner(strings.NewReader("the quick, brown fox"[i%9:]))
	words.Buffer(make([]byte, 64), 64)
	words.Split(bufio.ScanWords)
	for words.Scan() {
		out[i] = 3*out[i] + sum(words.Bytes())
	}
	start, _ := io.ReadAll(io.LimitReader(strings.NewReader("abcdefgh"), int64(i)))
	out[i] += sum(start)
}

//kiln:kernel heap=8K
func Records(i int, out []uint64) {
	fields, _ := csv.NewReader(strings.NewReader(`one,"two, ""three""",four`[i%5:])).Read()
	for _, field := range fields {
		out[i] = 3*out[i] + sum(field)
	}
}

//kiln:kernel
func Scripts(i int, out []uint64) {
	units := utf16.Encode([]rune{rune(i * 4000), unicode.ToTitle(rune(i * 37))})
	out[i] = bit(unicode.Is(unicode.Han, rune(i*1000))) + uint64(units[len(units)-1]) + uint64(len(units))<<20
}

//kiln:kernel
func LongDigests(i int, out []uint64) {
	data := input(new([80]byte), i)
	a, b, c := sha1.Sum(data), sha512.Sum512(data), sha3.Sum256(data)
	out[i] = sum(a[:]) + sum(b[:]) + sum(c[:])
}

//kiln:kernel
func Signing(i int, out []uint64) {
	data := input(new([80]byte), i)
	h := hmac.New(sha256.New, data)
	h.Write(data)
	out[i] = sum(h.Sum(nil))
}

//kiln:kernel
func Cipher(i int, out []uint64) {
	data := input(new([80]byte), i)
	if block, err := aes.NewCipher(data[:16]); err == nil {
		block.Encrypt(data[:16], data[16:32])
	}
	out[i] = sum(data[:16])
}

//kiln:kernel
func Drawing(i int, out []uint64) {
	m := image.NewRGBA(image.Rect(0, 0, 4, 4))
	m.Set(i%4, 1, color.YCbCr{Y: uint8(i), Cb: 3, Cr: 200})
	draw.Draw(m, image.Rect(1, 0, 3, 3), image.NewUniform(color.Alpha{A: uint8(7 * i)}), image.Point{}, draw.Over)
	out[i] = sum(m.Pix)
}

//kiln:kernel
func Rings(i int, out []uint64) {
	r := ring.New(1 + i%4)
	for n := range 6 {
		r.Value, r = i+n, r.Next()
	}
	r.Do(func(v any) { out[i] = 7*out[i] + uint64(v.(int)) })
}

//kiln:kernel
func Durations(i int, out []uint64) {
	d, _ := time.ParseDuration("1h30m15s"[:2+i%7])
	out[i] = sum(d.String()) + uint64(time.Date(2020, 1, 40*i, 0, 0, 0, 0, time.UTC).Unix())
}
