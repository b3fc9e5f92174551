package main

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func encode(order binary.ByteOrder, values ...any) (data []byte) {
	for _, v := range values {
		data, _ = binary.Append(data, order, v)
	}
	return data
}

func fvecs(rows ...[]float32) (data []byte) {
	for _, row := range rows {
		data = append(data, encode(binary.LittleEndian, int32(len(row)), row)...)
	}
	return data
}

func npy(descr, fortran, shape string, order binary.ByteOrder, values any) []byte {
	header := "{'descr': " + descr + ", 'fortran_order': " + fortran + ", 'shape': " + shape + ", }  \n"
	return slices.Concat([]byte(npyMagic+"\x01\x00"), encode(binary.LittleEndian, uint16(len(header))), []byte(header), encode(order, values))
}

func read(t *testing.T, name string, data []byte) (vectors, error) {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
	return readVectors(path)
}

var (
	little, big = binary.LittleEndian, binary.BigEndian
	six         = []float32{1, 2, 3, 4, 5, 6}
)

func TestEveryFormGivesTheSameVectors(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	w.Write(fvecs(six[:3], six[3:]))
	w.Close()
	header := `{"shape":(2L,3L),"fortran_order":False,"descr":"|u1"}`
	for name, data := range map[string][]byte{
		"a.fvecs":      fvecs(six[:3], six[3:]),
		"a.fvecs.gz":   packed.Bytes(),
		"java.fvecs":   encode(big, int32(3), six[:3], int32(3), six[3:]),
		"A.BVECS":      {3, 0, 0, 0, 1, 2, 3, 3, 0, 0, 0, 4, 5, 6},
		"misnamed.bin": npy("'<f4'", "False", "(2, 3)", little, six),
		"double.npy":   npy("'>f8'", "False", "(2, 3)", big, []float64{1, 2, 3, 4, 5, 6}),
		"half.npy":     npy("'<f2'", "False", "(2, 1, 3)", little, []uint16{0x3c00, 0x4000, 0x4200, 0x4400, 0x4500, 0x4600}),
		"pandas.npy":   npy("'<i8'", "True", "(2, 3)", little, []int64{1, 4, 2, 5, 3, 6}),
		"version2.npy": slices.Concat([]byte(npyMagic+"\x02\x00"), encode(little, uint32(len(header))), []byte(header+"\x01\x02\x03\x04\x05\x06")),
	} {
		if v, err := read(t, name, data); err != nil || v.dim != 3 || !slices.Equal(v.data, six) {
			t.Errorf("%s: got %v and %v", name, v, err)
		}
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	good := npy("'<f4'", "False", "(2, 3)", little, six)
	for cause, data := range map[string][]byte{
		"it is empty":                   nil,
		"vector 1 has 15 of its 16":     fvecs(six[:3], six[3:])[:31],
		"vector 1 claims 2 elements":    fvecs(six[:3], six[:2], six[:4]),
		"each vector begins with its":   encode(little, six),
		"element 1 of vector 0":         fvecs([]float32{0, float32(math.NaN())}),
		"is +Inf as a float32":          npy("'<f8'", "False", "(1,)", little, 1e300),
		"it is text":                    []byte("\xef\xbb\xbf0.5;1.5\r\n"),
		"zip archive":                   []byte("PK\x03\x04\x14\x00"),
		"needs 24 bytes, and it has 23": good[:len(good)-1],
		"several arrays":                slices.Concat(good, good),
		"inside its header":             good[:20],
		"Python objects":                npy("'|O'", "False", "(2,)", little, six),
		"named fields":                  npy("[('v', '<f4')]", "False", "(6,)", little, six),
		`the type "c8"`:                 npy("'<c8'", "False", "(3,)", little, six),
		"and so no vectors":             npy("'<f4'", "False", "(0, 3)", little, six[:0]),
		"reshape it":                    npy("'<f4'", "False", "(2, 2, 2)", little, make([]float32, 8)),
		"is cut short: the shape":       npy("'<f4'", "False", "(4611686018427387904, 4)", little, six),
	} {
		if _, err := read(t, "x", data); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
