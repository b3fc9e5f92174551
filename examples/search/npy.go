package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/gpu"
)

const npyMagic = "\x93NUMPY"

// An elementType is one of NumPy's kinds of number.
type elementType struct {
	size int
	read func(order binary.ByteOrder, b []byte) float32
}

var elementTypes = map[string]elementType{
	"f2": {2, func(o binary.ByteOrder, b []byte) float32 { return gpu.Float16FromBits(o.Uint16(b)).Float32() }},
	"f4": {4, func(o binary.ByteOrder, b []byte) float32 { return math.Float32frombits(o.Uint32(b)) }},
	"f8": {8, func(o binary.ByteOrder, b []byte) float32 { return float32(math.Float64frombits(o.Uint64(b))) }},
	"b1": {1, func(_ binary.ByteOrder, b []byte) float32 { return float32(b[0]) }},
	"u1": {1, func(_ binary.ByteOrder, b []byte) float32 { return float32(b[0]) }},
	"u2": {2, func(o binary.ByteOrder, b []byte) float32 { return float32(o.Uint16(b)) }},
	"u4": {4, func(o binary.ByteOrder, b []byte) float32 { return float32(o.Uint32(b)) }},
	"u8": {8, func(o binary.ByteOrder, b []byte) float32 { return float32(o.Uint64(b)) }},
	"i1": {1, func(_ binary.ByteOrder, b []byte) float32 { return float32(int8(b[0])) }},
	"i2": {2, func(o binary.ByteOrder, b []byte) float32 { return float32(int16(o.Uint16(b))) }},
	"i4": {4, func(o binary.ByteOrder, b []byte) float32 { return float32(int32(o.Uint32(b))) }},
	"i8": {8, func(o binary.ByteOrder, b []byte) float32 { return float32(int64(o.Uint64(b))) }},
}

// The header is a Python dictionary, which writers space, quote and order as they like.
var (
	descrField   = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([<>|=]?)([^'"]*)['"]|\[)`)
	fortranField = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapeField   = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\d\sL,]*)\)`)
)

// decodeNPY reads what numpy.save writes, in any version of the format.
func decodeNPY(file []byte) (vectors, error) {
	header, data, err := splitNPY(file)
	if err != nil {
		return vectors{}, err
	}
	descr, fortran, shape := descrField.FindStringSubmatch(header), fortranField.FindStringSubmatch(header), shapeField.FindStringSubmatch(header)
	if descr == nil || fortran == nil || shape == nil {
		return vectors{}, fmt.Errorf("its header is damaged: %.100q", header)
	}
	element, known := elementTypes[descr[2]]
	switch {
	case descr[2] == "O":
		return vectors{}, errors.New("it holds Python objects, as a list of arrays or a pandas column gives; save numpy.stack of them")
	case descr[2] == "":
		return vectors{}, errors.New("it holds records with named fields; save the field that has the vectors")
	case !known:
		return vectors{}, fmt.Errorf(`its elements have the type %q, which is not a real number that this reads; save it with astype("float32")`, descr[2])
	}
	rows, dim, err := rowsOf(shape[1])
	if err != nil {
		return vectors{}, err
	}
	if need := float64(rows) * float64(dim) * float64(element.size); need > float64(len(data)) {
		return vectors{}, fmt.Errorf("it is cut short: the shape (%s) needs %.0f bytes, and it has %d", shape[1], need, len(data))
	} else if extra := data[int(need):]; len(extra) > 0 {
		return vectors{}, fmt.Errorf("it has %d bytes more than the shape (%s) needs: several arrays were saved to it, or it was copied as text", len(extra), shape[1])
	}

	var order binary.ByteOrder = binary.LittleEndian
	if descr[1] == ">" {
		order = binary.BigEndian
	}
	rowStep, step := dim, 1
	if fortran[1] == "True" {
		rowStep, step = 1, rows
	}
	v := vectors{make([]float32, 0, rows*dim), dim}
	for row := range rows {
		for d := range dim {
			v.data = append(v.data, element.read(order, data[(row*rowStep+d*step)*element.size:]))
		}
	}
	return v, nil
}

func splitNPY(file []byte) (header string, data []byte, err error) {
	const versionAt, lengthAt = len(npyMagic), len(npyMagic) + 2
	cut := errors.New("it is cut short inside its header")
	if len(file) < lengthAt+4 {
		return "", nil, cut
	}
	var length, start int
	switch version := file[versionAt]; version {
	case 1:
		length, start = int(binary.LittleEndian.Uint16(file[lengthAt:])), lengthAt+2
	case 2, 3:
		length, start = int(binary.LittleEndian.Uint32(file[lengthAt:])), lengthAt+4
	default:
		return "", nil, fmt.Errorf("it has version %d of the .npy format, and this reads 1 to 3", version)
	}
	if start+length > len(file) {
		return "", nil, cut
	}
	return string(file[start : start+length]), file[start+length:], nil
}

// rowsOf reads a shape as rows of vectors. One axis is a single vector, and axes of length 1, as in
// the (n, 1, dim) that stacking a model's outputs gives, do not count.
func rowsOf(shape string) (rows, dim int, err error) {
	var axes []int
	fields := strings.FieldsFunc(shape, func(r rune) bool { return r < '0' || r > '9' })
	for _, field := range fields {
		length, err := strconv.Atoi(field)
		if err != nil || length == 0 {
			return 0, 0, fmt.Errorf("it has the shape (%s), and so no vectors", shape)
		}
		if length > 1 || len(fields) <= 2 {
			axes = append(axes, length)
		}
	}
	switch len(axes) {
	case 1:
		return 1, axes[0], nil
	case 2:
		return axes[0], axes[1], nil
	}
	return 0, 0, fmt.Errorf("it has the shape (%s), and needs a row for each vector; reshape it to two axes", shape)
}
