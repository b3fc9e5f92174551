package target

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/pass"
	"github.com/gokiln/kiln/spirv"
)

// Dump writes a kernel's code, and for SPIR-V its listing, to the folder that KILN_DUMP names, if any.
// The files sort after those that lowering wrote there.
func Dump(kernel, target string, code []byte) error {
	dir := os.Getenv("KILN_DUMP")
	if dir == "" {
		return nil
	}
	path := filepath.Join(dir, fmt.Sprintf("%s.%s.code", pass.FileName(kernel), target))
	var err error
	if target == abi.TargetSPIRV {
		var listing bytes.Buffer
		err = cmp.Or(
			spirv.Disassemble(&listing, code, spirv.DisassembleOptions{}),
			os.WriteFile(path+".spv", code, 0o666),
			os.WriteFile(path+".spvasm", listing.Bytes(), 0o666),
		)
	} else {
		err = os.WriteFile(path+"."+target, code, 0o666)
	}
	if err != nil {
		return fmt.Errorf("KILN_DUMP: %w", err)
	}
	return nil
}
