package main

import (
	"fmt"
	"io"

	"github.com/gokiln/kiln/internal/binary/spirv/scan"
	"github.com/gokiln/kiln/spirv"
)

func init() {
	registerFormat(&format{name: "a SPIR-V module", match: scan.Match, dis: disSPIRV})
}

func disSPIRV(in *input, opts disOptions, add func(printable)) error {
	add(printable{in.name, "spvasm", func(w io.Writer) error {
		if err := spirv.Disassemble(w, in.data, spirv.DisassembleOptions{RawID: opts.rawID}); err != nil {
			return fmt.Errorf("%s: %w", in.name, err)
		}
		return nil
	}})
	return nil
}
