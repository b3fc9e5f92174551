package meaning

import (
	"encoding/binary"
	"errors"
	"image/color"
	"slices"
)

type figure interface{ size() int64 }

type (
	tile  struct{ side int64 }
	slab  struct{ w, h int64 }
	frame struct{ inner figure }
)

func (t tile) size() int64  { return t.side * t.side }
func (s *slab) size() int64 { return s.w * s.h }
func (f frame) size() int64 { return f.inner.size() + 1 }

// Escaping carries interface values and closures round the loop that makes them.
//
//kiln:kernel
func Escaping(i int, out []int64) {
	slabs := [3]slab{{1, int64(i)}, {3, 3}, {2, 9}}
	var best, previous figure = nil, tile{1}
	get := func() int64 { return -1 }
	for j := range int64(i%7 + 1) {
		var f figure = tile{j}
		if j%2 == 0 {
			f = &slabs[j%3]
		}
		if best == nil {
			best = f
		} else if f.size() > best.size() {
			best, previous = f, best
		}
		if j == 2 {
			get = tile{j + int64(i)}.size
		}
	}
	_, isTile := best.(tile)
	out[i] = weigh(best.size(), previous.size(), get(), number(isTile), number(best == figure(tile{5})))
}

func firstOver(list []int64, limit int64) figure {
	for n := range slices.Values(list) {
		if n > limit {
			return frame{tile{n}}
		}
	}
	return tile{}
}

func manyTiles(i int) (list [70]figure) {
	for j := range list {
		list[j] = tile{int64(i + j)}
	}
	if i%2 == 0 {
		list[3] = frame{tile{int64(i)}}
	}
	return list
}

//kiln:kernel
func EscapingInMemory(i int, out []int64) {
	var hit struct {
		at    int
		shape figure
	}
	for j := range i + 1 {
		if j%3 == 0 {
			hit.at, hit.shape = j, tile{int64(j)}
		}
	}
	before := hit.shape
	list := manyTiles(i)
	for j := range 5 {
		list[j], hit.shape = hit.shape, list[j]
	}
	out[i] = weigh(before.size(), hit.shape.size(), list[i].size(), list[4].size(), firstOver([]int64{3, 9, 27}, int64(i)).size())
}

var (
	figures                    = []figure{tile{2}, &slab{2, 3}, frame{tile{5}}}
	inks                       = color.Palette{color.Black, color.White, color.RGBA{R: 255, A: 255}}
	byteOrder binary.ByteOrder = binary.BigEndian
)

//kiln:kernel
func InterfaceTables(i int, out []int64) {
	ink := inks.Index(color.RGBA{uint8(i * 8), uint8(i * i), 0, 255})
	out[i] = weigh(figures[i%3].size(), int64(ink), int64(byteOrder.Uint16([]byte{1, byte(i)})))
}

var errBase = errors.New("base")

type (
	wrapping  struct{ inner error }
	errorList []int
)

func (w *wrapping) Error() string { return "wrapping" }
func (w *wrapping) Unwrap() error { return w.inner }
func (errorList) Error() string   { return "list" }

//kiln:kernel
func Wrapped(i int, out []int64) {
	err := [...]error{nil, errBase, &wrapping{errBase}, errorList{i}}[i%4]
	out[i] = weigh(number(errors.Is(err, errBase)), number(errors.Is(err, errorList{})), number(errors.Is(err, nil)))
}
