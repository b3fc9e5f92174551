package main

import (
	"io"
	"unsafe"

	"github.com/gokiln/kiln/llvm/text"
)

func init() {
	registerFormat(&format{name: "LLVM text", weak: true, match: func([]byte) bool { return true }, dis: disLLVM})
}

// text returns the data without copying it, which is safe because nothing modifies it.
func (in *input) text() string { return unsafe.String(unsafe.SliceData(in.data), len(in.data)) }

func disLLVM(w io.Writer, in *input, _ disOptions) error {
	m, err := text.Parse(in.name, in.text())
	if err != nil {
		return err
	}
	return text.Print(w, m)
}
