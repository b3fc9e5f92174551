package libraries

import (
	"bytes"
	"cmp"
	"container/list"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/adler32"
	"hash/crc32"
	"hash/fnv"
	"maps"
	"math/cmplx"
	"math/rand/v2"
	"path"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"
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
