package opt

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/gokiln/kiln/ir"
)

// A Pass changes a valid kernel into another.
type Pass struct {
	Name string
	Run  func(k *ir.Kernel)
}

// A Pipeline runs passes on one kernel.
//
// With KILN_VERIFY=1 it verifies the kernel after each pass. With KILN_DUMP=dir it
// writes the kernel there after each pass.
type Pipeline struct {
	kernel *ir.Kernel
	verify bool
	dump   string // how the files' paths start
	count  int
	after  func(pass string) // for tests
	err    error
}

// NewPipeline returns a pipeline for k. Its dumps have the label in their names; an empty label turns them off.
func NewPipeline(k *ir.Kernel, label string) *Pipeline {
	p := &Pipeline{kernel: k, verify: os.Getenv("KILN_VERIFY") == "1"}
	if dir := os.Getenv("KILN_DUMP"); dir != "" && label != "" {
		p.dump = filepath.Join(dir, FileName(k.Name)+"."+FileName(label))
		p.Fail(os.MkdirAll(dir, 0o777))
		p.write("source")
	}
	return p
}

// Run runs passes, unless the pipeline has failed.
func (p *Pipeline) Run(passes ...Pass) {
	for _, pass := range passes {
		if p.err != nil {
			return
		}
		pass.Run(p.kernel)
		if p.dump != "" {
			p.write(pass.Name)
		}
		if p.verify && p.err == nil {
			if err := ir.Verify(p.kernel); err != nil {
				p.err = fmt.Errorf("internal error: pass %s broke kernel %s: %v", pass.Name, p.kernel.Name, err)
			} else if p.after != nil {
				p.after(pass.Name)
			}
		}
	}
}

// Fail stops the pipeline if err is not nil.
func (p *Pipeline) Fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

// Err returns what stopped the pipeline, if anything did.
func (p *Pipeline) Err() error { return p.err }

func (p *Pipeline) write(step string) {
	path := fmt.Sprintf("%s.%02d-%s.kir", p.dump, p.count, step)
	p.count++
	if err := os.WriteFile(path, []byte(p.kernel.String()), 0o666); err != nil {
		p.Fail(fmt.Errorf("KILN_DUMP: %w", err))
	}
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
