package main

import (
	"bytes"
	"io"
	"unsafe"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/bitcode"
	"github.com/gokiln/kiln/llvm/text"
)

var (
	llvmBitcode = &format{name: "LLVM bitcode", match: bitcode.Is, dis: disLLVM, verify: verifyLLVM}
	llvmText    = &format{name: "LLVM text", weak: true, match: looksLikeText, dis: disLLVM, verify: verifyLLVM}
)

func init() {
	registerFormat(llvmBitcode)
	registerFormat(llvmText)
}

// looksLikeText keeps object files and the like from being reported as mistakes in LLVM text.
func looksLikeText(data []byte) bool {
	isUTF16 := bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff"))
	return isUTF16 || bytes.IndexByte(data[:min(len(data), 32)], 0) < 0
}

// text returns the data without copying it, which is safe because nothing modifies it.
func (in *input) text() string { return unsafe.String(unsafe.SliceData(in.data), len(in.data)) }

// llvmModules reads the input as bitcode, which may hold several modules, or else as LLVM text.
func (in *input) llvmModules() ([]*llvm.Module, error) {
	if bitcode.Is(in.data) {
		return bitcode.ReadAll(in.name, in.data)
	}
	m, err := text.Parse(in.name, in.text())
	if err != nil {
		return nil, err
	}
	return []*llvm.Module{m}, nil
}

func disLLVM(in *input, _ disOptions, add func(printable)) error {
	modules, err := in.llvmModules()
	for _, m := range modules {
		add(printable{in.name, "ll", func(w io.Writer) error { return text.Print(w, m) }})
	}
	return err
}
