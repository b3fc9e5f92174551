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

func disSPIRV(w io.Writer, in *input, opts disOptions) error {
	if err := spirv.Disassemble(w, in.data, spirv.DisassembleOptions{RawID: opts.rawID}); err != nil {
		return fmt.Errorf("%s: %w", in.name, err)
	}
	return nil
}
