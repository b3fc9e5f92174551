package target

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/pass"
)

// Dump writes a kernel's code to the folder that KILN_DUMP names, if any, after the files that lowering
// wrote there. "kiln dis" lists SPIR-V.
func Dump(kernel, target string, code []byte) error {
	dir := os.Getenv("KILN_DUMP")
	if dir == "" {
		return nil
	}
	extension := target
	if target == abi.TargetSPIRV {
		extension = "spv"
	}
	path := filepath.Join(dir, fmt.Sprintf("%s.%s.code.%s", pass.FileName(kernel), target, extension))
	if err := os.WriteFile(path, code, 0o666); err != nil {
		return fmt.Errorf("KILN_DUMP: %w", err)
	}
	return nil
}
