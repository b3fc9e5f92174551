// Package embedded states what "kiln gen" puts in a generated file for package launch to read:
// the compiled code, and digests of the source that it was compiled from.
package embedded

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/abi"
)

// Format numbers all that generated code relies on: the API of package launch, this package's
// encodings, and package abi. Raise it with any change that old output would not survive.
const Format = 1

const lineLength = 120

// An entry is a program in the index, which is a line of JSON that the programs' code follows.
type entry struct {
	abi.Program
	CodeSize int
}

// Pack returns programs as lines of text that fit in a raw string literal.
func Pack(programs []*abi.Program) (string, error) {
	var index []entry
	var code []byte
	for _, p := range programs {
		index = append(index, entry{*p, len(p.Code)})
		code = append(code, p.Code...)
	}
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	if err := json.NewEncoder(w).Encode(index); err != nil {
		return "", err
	}
	w.Write(code) // a bytes.Buffer does not fail
	w.Close()
	var text strings.Builder
	for line := range slices.Chunk(base64.StdEncoding.AppendEncode(nil, packed.Bytes()), lineLength) {
		text.WriteByte('\n')
		text.Write(line)
	}
	return text.String(), nil
}

var errDamaged = errors.New(`the embedded code is damaged: run "kiln gen"`)

// Unpack returns the programs for one target in what Pack returned, in their order.
func Unpack(text, target string) ([]*abi.Program, error) {
	r, err := zlib.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(text)))
	if err != nil {
		return nil, errDamaged
	}
	data, err := io.ReadAll(r)
	line, code, _ := bytes.Cut(data, []byte("\n"))
	var index []entry
	if err != nil || json.Unmarshal(line, &index) != nil {
		return nil, errDamaged
	}
	var programs []*abi.Program
	for _, e := range index {
		if e.CodeSize < 0 || e.CodeSize > len(code) {
			return nil, errDamaged
		}
		if e.Target == target {
			e.Code = bytes.Clone(code[:e.CodeSize])
			programs = append(programs, &e.Program)
		}
		code = code[e.CodeSize:]
	}
	return programs, nil
}
