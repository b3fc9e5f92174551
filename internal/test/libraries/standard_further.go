package libraries

import (
	"bytes"
	"compress/lzw"
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"hash/crc32"
	"hash/crc64"
	"hash/fnv"
	"html"
	"image/color"
	"image/color/palette"
	"io"
	"math"
	"math/big"
	"math/cmplx"
	"math/rand/v2"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

//kiln:kernel
func Expansion(i int, out []uint64) {
	data := input(new([80]byte), i)
	b, _ := io.ReadAll(lzw.NewReader(bytes.NewReader(data), lzw.LSB, 8))
	out[i] = sum(b)
}

//kiln:kernel
func Counters(i int, out []uint64) {
	data := input(new([80]byte), i)
	b, _ := aes.NewCipher(data[:16])
	cipher.NewCTR(b, data[16:32]).XORKeyStream(data, data)
	out[i] = sum(data)
}

//kiln:kernel
func Headers(i int, out []uint64) {
	data := input(new([80]byte), i)
	var h struct {
		A uint16
		B [2]float32
		C int8
	}
	err := binary.Read(bytes.NewReader(data), binary.BigEndian, &h)
	var b bytes.Buffer
	binary.Write(&b, binary.LittleEndian, h)
	out[i] = sum(b.Bytes()) + bit(err == nil)
}

var castagnoli, iso = crc32.MakeTable(crc32.Castagnoli), crc64.MakeTable(crc64.ISO)

//kiln:kernel
func LongChecksums(i int, out []uint64) {
	data := input(new([80]byte), i)
	out[i] = uint64(crc32.Checksum(data, castagnoli)) + crc64.Checksum(data, iso)
	h := fnv.New128a()
	h.Write(data)
	out[i] += sum(h.Sum(nil))
}

//kiln:kernel
func Entities(i int, out []uint64) {
	out[i] = sum(html.UnescapeString("a&lt;b&eacute;&#233;"[i%9:]))
}

//kiln:kernel
func Palettes(i int, out []uint64) {
	out[i] = uint64(color.Palette(palette.WebSafe).Index(color.RGBA{uint8(8 * i), 3, 200, 255})) + uint64(color.GrayModel.Convert(color.NRGBA{uint8(i), 9, 9, 99}).(color.Gray).Y)
}

//kiln:kernel
func Iterators(i int, out []uint64) {
	data := input(new([80]byte), i)
	for w := range strings.SplitSeq("a,bb,,ccc"[i%5:], ",") {
		out[i] = 3*out[i] + sum(w)
	}
	for c := range slices.Chunk(data, 9) {
		out[i] += uint64(slices.Max(c))
	}
}

//kiln:kernel
func Bessel(i int, out []uint64) {
	x := float64(i+1) / 9
	l, _ := math.Lgamma(x)
	out[i] = rounded(math.Gamma(x), l, math.J0(x), math.Yn(2, x+1), math.Erfinv(x/4), math.FMA(x, x, 1), math.Remainder(x, 0.7), real(cmplx.Pow(complex(x, 1), 2.5)))
}

//kiln:kernel heap=16K
func BigPowers(i int, out []uint64) {
	x := new(big.Int).Exp(big.NewInt(int64(i)+2), big.NewInt(65537), big.NewInt(1<<61-1))
	out[i] = sum(x.String()) + new(big.Int).GCD(nil, nil, x, big.NewInt(720720)).Uint64()
}

//kiln:kernel
func Addresses(i int, out []uint64) {
	ip := net.ParseIP("10.1.22.233"[:7+i%5])
	out[i] = sum([]byte(ip)) + bit(ip.IsPrivate()) + sum(ip.String())
}

//kiln:kernel
func URLs(i int, out []uint64) {
	u, err := url.Parse("https://a.example:80/p%20q?x=1&y=2#f"[:12+i%24])
	if err == nil {
		out[i] = sum(u.Hostname()) + sum(u.Path) + sum(u.Query().Get("y"))
	}
}

var address = regexp.MustCompile(`([a-z]+)@(\w+)`)

//kiln:kernel
func Patterns(i int, out []uint64) {
	out[i] = bit(address.MatchString("hi bob@example"[:i%15])) + sum(address.FindString("hi bob@example"[i%9:]))
}

//kiln:kernel
func Replacing(i int, out []uint64) {
	s := "Hello, Wörld foo"[i%7:]
	a, b, _ := strings.Cut(s, ", ")
	out[i] = sum(a) + sum(b) + bit(strings.EqualFold(s, "WÖRLD FOO")) + sum(strings.NewReplacer("o", "0", "l", "11").Replace(s)) + sum(strings.ToValidUTF8(s[:len(s)-7], "?")) + sum(strings.Title(s)) + uint64(strings.LastIndexAny(s, "lö"))
}

//kiln:kernel
func Timestamps(i int, out []uint64) {
	t := time.Unix(int64(i)*98765432, 0).UTC()
	_, w := t.ISOWeek()
	out[i] = sum(t.Format(time.RFC3339)) + uint64(w) + uint64(t.AddDate(0, 1, 0).Truncate(time.Hour).Unix())
}

//kiln:kernel
func ChaCha8(i int, out []uint64) {
	data := input(new([80]byte), i)
	r := rand.New(rand.NewChaCha8([32]byte(data[:32])))
	out[i] = r.Uint64() + rand.NewZipf(r, 1.5, 1, 99).Uint64()
}
