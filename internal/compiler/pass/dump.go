package pass

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/gokiln/kiln/ir"
)

// A dumper writes a kernel to numbered files in the folder that KILN_DUMP names. A nil one writes nothing.
type dumper struct {
	dir, stem string
	count     int
}

func newDumper(kernel, label string) *dumper {
	dir := os.Getenv("KILN_DUMP")
	if dir == "" || label == "" {
		return nil
	}
	return &dumper{dir: dir, stem: FileName(kernel) + "." + FileName(label)}
}

func (d *dumper) write(pass string, k *ir.Kernel) error {
	if d == nil {
		return nil
	}
	path := filepath.Join(d.dir, fmt.Sprintf("%s.%03d-%s.kir", d.stem, d.count, pass))
	d.count++
	err := os.MkdirAll(d.dir, 0o777)
	if err == nil {
		err = os.WriteFile(path, []byte(k.String()), 0o666)
	}
	if err != nil {
		return fmt.Errorf("KILN_DUMP: %w", err)
	}
	return nil
}

// FileName returns a name with only the characters that are safe in that of a file.
func FileName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' {
			return r
		}
		return '_'
	}, name)
}
