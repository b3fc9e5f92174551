// Package embedded states what "kiln gen" puts in a generated file for package launch to read:
// the compiled code, and digests of the source that it was compiled from.
//
// Every program that launches kernels links this package, so it does without the larger parts
// of the standard library: go/scanner, encoding/json and crypto.
package embedded

import (
	"bytes"
	"compress/flate"
	"compress/zlib"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/adler32"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/abi"
)

// Format numbers all that generated code relies on: the API of package launch, this package's
// encodings, and package abi. Raise it with any change that old output would not survive.
const Format = 1

const lineLength = 120

// Pack returns programs as lines of text that fit in a raw string literal.
func Pack(programs []*abi.Program) string {
	var packed bytes.Buffer
	programs, tails := cutTails(programs)
	w := zlib.NewWriter(&packed)
	w.Write(appendValue(nil, reflect.ValueOf(programs))) // a bytes.Buffer does not fail
	if slices.ContainsFunc(tails, func(n int) bool { return n > 0 }) {
		w.Write(appendValue(nil, reflect.ValueOf(tails)))
	}
	w.Close()
	var text strings.Builder
	for line := range slices.Chunk(base64.StdEncoding.AppendEncode(nil, packed.Bytes()), lineLength) {
		text.WriteByte('\n')
		text.Write(line)
	}
	return text.String()
}

// minTail is the least that is worth cutting: zlib finds shorter repeats itself.
const minTail = 8 << 10

// cutTails takes from each program's stored code the end that the one before it has too, and returns
// how many bytes that was. Variants often differ only in their first declarations.
func cutTails(programs []*abi.Program) (cut []*abi.Program, tails []int) {
	var before []byte
	for _, p := range programs {
		n, short, code := 0, *p, toDifferences(p.Code)
		for n < min(len(before), len(code)) && before[len(before)-1-n] == code[len(code)-1-n] {
			n++
		}
		if n < minTail {
			n = 0
		}
		short.Code, before = code[:len(code)-n], code
		cut, tails = append(cut, &short), append(tails, n)
	}
	return cut, tails
}

func restoreTails(programs []*abi.Program, tails []int) bool {
	var before []byte
	for i, n := range tails {
		if i >= len(programs) || n < 0 || n > len(before) {
			return false
		}
		programs[i].Code = append(programs[i].Code, before[len(before)-n:]...)
		before = programs[i].Code
	}
	return true
}

var errDamaged = errors.New(`the embedded code is damaged, or from another version of Kiln: run "kiln gen"`)

// inflate reads zlib's frame itself: package zlib's reader would add 15 KB to every program.
func inflate(text string) ([]byte, error) {
	const header, trailer = 2, 4
	packed, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(packed) < header+trailer {
		return nil, errDamaged
	}
	end := len(packed) - trailer
	data, err := io.ReadAll(flate.NewReader(bytes.NewReader(packed[header:end])))
	if err != nil || adler32.Checksum(data) != binary.BigEndian.Uint32(packed[end:]) {
		return nil, errDamaged
	}
	return data, nil
}

// Unpack returns the programs for one target in what Pack returned, in their order.
func Unpack(text, target string) ([]*abi.Program, error) {
	data, err := inflate(text)
	d := decoder{data: data}
	var programs []*abi.Program
	var tails []int
	if d.value(reflect.ValueOf(&programs).Elem()); len(d.data) > 0 {
		d.value(reflect.ValueOf(&tails).Elem())
	}
	if err != nil || d.failed || len(d.data) > 0 || !restoreTails(programs, tails) {
		return nil, errDamaged
	}
	programs = slices.DeleteFunc(programs, func(p *abi.Program) bool { return p.Target != target })
	for _, p := range programs {
		var ok bool
		if p.Code, ok = fromDifferences(p.Code); !ok {
			return nil, errDamaged
		}
	}
	return programs, nil
}
