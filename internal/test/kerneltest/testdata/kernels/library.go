package kernels

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"hash/adler32"
	"image"
	"image/color"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
)

//kiln:kernel
func PackageCmp(p gpu.XY, xs, ys []float32, out [][3]int) {
	x, y := xs[p.X], ys[p.Y]
	out[p.Y*len(xs)+p.X] = [3]int{cmp.Compare(x, y), bit(cmp.Less(x, y)), cmp.Or(p.X%2, p.Y%3, 7)}
}

//kiln:kernel
func Searching(i int, sorted []int, out [][7]int) {
	want := i*3 - 5
	at, found := slices.BinarySearch(sorted, want)
	byFunc, _ := slices.BinarySearchFunc(sorted, int8(want), func(v int, w int8) int { return cmp.Compare(v, int(w)) })
	root := sort.Search(1000, func(n int) bool { return n*n >= want })
	out[i] = [7]int{at, bit(found), byFunc, root, sort.SearchInts(sorted, want), slices.Index(sorted, want), slices.IndexFunc(sorted, func(v int) bool { return v > want })}
}

//kiln:kernel
func PackageSlices(i int, rows [][7]int8, out [][7]int) {
	row := rows[i][:]
	before := rows[i]
	slices.Reverse(row[i%4:])
	out[i] = [7]int{int(slices.Max(row)), int(slices.Min(row)), bit(slices.Equal(row, before[:])), slices.Compare(row, before[:]), bit(slices.IsSorted(row[:3])), bit(slices.Contains(row, 1))}
	for j, v := range slices.Backward(slices.Compact(row)) {
		out[i][6] = mix(out[i][6], int(v)+j)
	}
}

type draws struct {
	Raw   [2]uint64
	Die   int
	Float float64
}

//kiln:kernel
func RandomNumbers(i int, out []draws) {
	var source rand.PCG
	source.Seed(uint64(i), 42)
	out[i].Raw = [2]uint64{source.Uint64(), source.Uint64()}
	r := rand.New(rand.NewPCG(7, uint64(i)))
	out[i].Die, out[i].Float = r.IntN(6), r.Float64()
}

//kiln:kernel
func Colours(i int, in []pixel, out [][10]uint32) {
	p := in[i]
	y, cb, cr := color.RGBToYCbCr(p.R, p.G, p.B)
	r, g, b := color.YCbCrToRGB(p.R, p.G, p.B)
	c, _, _, k := color.RGBToCMYK(p.R, p.G, p.B)
	var translucent color.Color = color.NRGBA{R: p.R, A: p.G}
	red, _, _, alpha := translucent.RGBA()
	out[i] = [10]uint32{uint32(y), uint32(cb), uint32(cr), uint32(r), uint32(g), uint32(b), uint32(c), uint32(k), red, alpha}
}

//kiln:kernel
func Rectangles(p gpu.XY, corners, sizes []int8, out []image.Rectangle) {
	corner := image.Pt(int(corners[p.X]), 3)
	r := image.Rectangle{corner, corner.Add(image.Pt(9, int(sizes[p.Y])))}.Canon().Intersect(image.Rect(-5, -5, 20, 20))
	if !corner.In(r) {
		r = r.Inset(1)
	}
	out[p.Y*len(corners)+p.X] = r
}

//kiln:kernel
func Unicode(i int, text string, out [][8]int) {
	r, size := utf8.DecodeRuneInString(text[i:])
	var buffer [utf8.UTFMax]byte
	n := utf8.EncodeRune(buffer[:], r)
	high, _ := utf16.EncodeRune(r)
	out[i] = [8]int{int(r), size, int(buffer[n-1]), int(high), utf8.RuneCountInString(text[i:]), bit(utf8.ValidString(text[:i])), bit(unicode.IsLetter(r)), int(unicode.ToUpper(r))}
}

//kiln:kernel
func Text(i int, text string, data []byte, out [][6]int) {
	rest, cut := strings.CutPrefix(text[i:], "o")
	out[i] = [6]int{len(rest) + bit(cut), bit(strings.HasSuffix(text[:i], "ne")), strings.IndexByte(text[i:], 't'), strings.LastIndexByte(text[:i], ' '), bit(bytes.Equal(data[:i%3], data[3:][:i%3])), bytes.IndexByte(data, byte(i))}
}

type encoded struct {
	Little   uint32
	Big      uint64
	Varint   [binary.MaxVarintLen64]byte
	Decoded  int64
	Hex      [6]byte
	Checksum uint32
}

//kiln:kernel
func Encodings(i int, data []byte, out []encoded) {
	e := &out[i]
	e.Little, e.Big = binary.LittleEndian.Uint32(data[i:]), binary.BigEndian.Uint64(data[i:])
	binary.PutVarint(e.Varint[:], int64(e.Big)>>(3*i))
	e.Decoded, _ = binary.Varint(e.Varint[:])
	hex.Encode(e.Hex[:], data[i:i+3])
	e.Checksum = adler32.Checksum(data[:i])
}

//kiln:kernel
func Durations(i int, in []time.Duration, out [][3]time.Duration) {
	out[i] = [3]time.Duration{in[i].Round(time.Second), in[i].Abs().Truncate(time.Millisecond), time.Duration(in[i].Microseconds())}
}

func libraryCases() []trial.Case {
	const words = "one two three"
	return []trial.Case{
		pairs(PackageCmp, specials[float32](), specials[float32]()),
		each(Searching, ramp[int](20, -3, 45)),
		each(PackageSlices, append(trial.Random[[7]int8](36, 12), [7]int8{1, 1, 2, 2, 2, 1, 1})),
		indexed(RandomNumbers, 20),
		each(Colours, append(trial.Random[pixel](37, 40), pixel{}, pixel{255, 255, 255})),
		pairs(Rectangles, edges[int8](), edges[int8]()),
		trial.Each(len(mixedText), Unicode, mixedText, make([][8]int, len(mixedText))),
		trial.Each(len(words), Text, words, []byte{1, 2, 3, 1, 5, 9}, make([][6]int, len(words))),
		trial.Each(20, Encodings, trial.Random[byte](38, 28), make([]encoded, 20)),
		each(Durations, edges[time.Duration]()),
	}
}
