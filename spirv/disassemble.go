package spirv

import (
	"io"

	"github.com/gokiln/kiln/internal/binary/spirv/dis"
)

// DisassembleOptions adjusts [Disassemble]. The zero value gives the most readable listing.
type DisassembleOptions struct {
	// RawID prints ids as numbers, in text that "spirv-as --preserve-numeric-ids" turns back into
	// the same instructions. Whatever the assembler has no words for is printed as OpUnknown and numbers.
	RawID bool
}

// Disassemble writes a module from any compiler, in either byte order, in the assembly language of
// SPIRV-Tools. It lists past unknown opcodes and operands, and does not validate. Of a module that is
// cut short it lists what there is, and then returns an error that gives the offset in bytes.
func Disassemble(w io.Writer, module []byte, opts DisassembleOptions) error {
	return dis.Write(w, module, opts.RawID)
}
