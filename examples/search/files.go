package main

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// readVectors goes by what a file holds. Only .bvecs and .ivecs need their names, to be told from .fvecs.
func readVectors(path string) (vectors, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return vectors{}, err
	}
	v, err := decode(strings.TrimSuffix(strings.ToLower(path), ".gz"), data)
	if err == nil {
		err = v.checkFinite()
	}
	if err != nil {
		return vectors{}, fmt.Errorf("%s: %w", path, err)
	}
	return v, nil
}

// lookalikes are the files that people have in place of those that this reads, by how they begin.
var lookalikes = []struct{ magic, problem string }{
	{"PK\x03\x04", "it is a zip archive, such as an .npz or what torch.save writes; save one array with numpy.save"},
	{"\x89HDF", "it is an HDF5 file; save one of its data sets with numpy.save"},
	{"PAR1", "it is a Parquet file; stack its column of vectors, and save that with numpy.save"},
	{"\x80\x04\x95", "it is a Python pickle; save the array with numpy.save"},
	{"\x80\x05\x95", "it is a Python pickle; save the array with numpy.save"},
	{"version https://git-lfs", `it is only a pointer to the data; run "git lfs pull"`},
	{"\xef\xbf\xbdNUMPY", "it was saved again as text, which has destroyed its numbers"},
	{"\xc2\x93NUMPY", "it was saved again as text, which has destroyed its numbers"},
}

func decode(name string, data []byte) (vectors, error) {
	// A dimension could begin with gzip's two bytes, but would be over half a million with the third.
	if bytes.HasPrefix(data, []byte("\x1f\x8b\x08")) {
		r, err := gzip.NewReader(bytes.NewReader(data))
		if err == nil {
			data, err = io.ReadAll(r)
		}
		if err != nil {
			return vectors{}, fmt.Errorf("its gzip data is damaged or cut short: %w", err)
		}
	}
	for _, other := range lookalikes {
		if bytes.HasPrefix(data, []byte(other.magic)) {
			return vectors{}, errors.New(other.problem)
		}
	}
	switch {
	case len(data) == 0:
		return vectors{}, errors.New("it is empty")
	case bytes.HasPrefix(data, []byte(npyMagic)):
		return decodeNPY(data)
	case len(data) > 262 && string(data[257:262]) == "ustar":
		return vectors{}, errors.New("it is a tar archive; unpack it, and name one of its files")
	case isText(data):
		return vectors{}, errors.New("it is text, and not .fvecs or .npy; if it has numbers, convert it with numpy.loadtxt and numpy.save")
	case strings.HasSuffix(name, ".npy"):
		return vectors{}, errors.New("it lacks the header of an .npy file; numpy.save writes one, and tofile does not")
	case strings.HasSuffix(name, ".ivecs"):
		return vectors{}, errors.New("an .ivecs file lists neighbours, and not vectors; the true ones are worked out here")
	case strings.HasSuffix(name, ".bvecs"):
		return decodeVecs(data, elementTypes["u1"])
	}
	return decodeVecs(data, elementTypes["f4"])
}

func isText(data []byte) bool {
	start := data[:min(len(data), 64)]
	utf16 := bytes.HasPrefix(start, []byte("\xff\xfe")) && len(start) > 3 && start[2] != 0
	return utf16 || utf8.Valid(start) && !bytes.ContainsFunc(start, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) })
}

// decodeVecs reads records that each have a 32-bit dimension, and then so many elements.
func decodeVecs(data []byte, element elementType) (vectors, error) {
	if len(data) < 4 {
		return vectors{}, errors.New("it is cut short inside its first vector")
	}
	var order binary.ByteOrder = binary.LittleEndian
	fits := func(dim uint32) bool { return dim > 0 && 4+int64(dim)*int64(element.size) <= int64(len(data)) }
	if swapped := binary.BigEndian.Uint32(data); !fits(order.Uint32(data)) && fits(swapped) {
		order = binary.BigEndian // as Java writes
	}
	dim := order.Uint32(data)
	if !fits(dim) {
		return vectors{}, fmt.Errorf("its first vector claims %d elements, in a file of %d bytes: it is cut short, or is not .fvecs, where each vector begins with its dimension", int32(dim), len(data))
	}
	size := 4 + int(dim)*element.size
	v := vectors{make([]float32, 0, len(data)/size*int(dim)), int(dim)}
	for record := range slices.Chunk(data, size) {
		if len(record) >= 4 && order.Uint32(record) != dim {
			return vectors{}, fmt.Errorf("vector %d claims %d elements, and those before it have %d: the file is damaged, or its elements do not have %d bytes",
				v.len(), int32(order.Uint32(record)), dim, element.size)
		}
		if len(record) < size {
			return vectors{}, fmt.Errorf("it is cut short: vector %d has %d of its %d bytes", v.len(), len(record), size)
		}
		for at := 4; at < size; at += element.size {
			v.data = append(v.data, element.read(order, record[at:]))
		}
	}
	return v, nil
}

func (v vectors) checkFinite() error {
	for i, x := range v.data {
		if x != x || math.IsInf(float64(x), 0) {
			return fmt.Errorf("element %d of vector %d, counted from 0, is %v as a float32, and so has no distance", i%v.dim, i/v.dim, x)
		}
	}
	return nil
}
