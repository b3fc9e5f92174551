// Package metalrun runs the kernels of a Metal library on the CPU, for tests.
//
// LLVM 14 reads the stored bitcode, verifies it and compiles it for this processor, with stand-ins
// for the air.* functions. Arguments are bound from the metadata alone. The package shares no code
// with package metal, and shows nothing about what Apple's own compiler would accept.
package metalrun

import (
	"bytes"
	"cmp"
	"embed"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gokiln/kiln/llvm/text"
	"github.com/gokiln/kiln/metallib"
)

//go:embed runtime
var sources embed.FS

// compiler returns the command for C, which $CC may name for another processor.
func compiler() []string { return strings.Fields(cmp.Or(os.Getenv("CC"), "cc")) }

// Lanes is the size of a SIMD group.
const Lanes = 32

const slots = 31

// Available returns an error that names what this machine lacks, if anything.
func Available() error {
	if runtime.GOOS != "linux" {
		return errors.New("the Metal executor needs Linux")
	}
	for _, tool := range []string{"llvm-link-14", "opt-14", "llc-14", compiler()[0]} {
		if _, err := exec.LookPath(tool); err != nil {
			return err
		}
	}
	return nil
}

// A Program is the kernels of some libraries, ready to run.
type Program struct {
	dir     string
	kernels map[string]*kernel
}

// Load compiles libraries, whose kernels must differ in name, with one run of each tool.
// Optimize runs LLVM's optimiser first, as Apple does, which exposes undefined behaviour.
// Without it, each access is checked to be in the address space that its pointer names.
func Load(optimize bool, libraries ...[]byte) (*Program, error) {
	p, err := newProgram()
	if err != nil {
		return nil, err
	}
	err = p.compile(libraries, optimize, !optimize)
	if err == nil {
		err = p.cc("-o", "run", "kernels.o", "runtime/runtime.c", "runtime/main.c", "-lm")
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// newProgram returns a folder that holds the runtime's source.
func newProgram() (*Program, error) {
	dir, err := os.MkdirTemp("", "metalrun")
	if err != nil {
		return nil, err
	}
	return &Program{dir: dir}, os.CopyFS(dir, sources)
}

// compile writes kernels.o.
func (p *Program) compile(libraries [][]byte, optimize, checked bool) error {
	linked, err := p.link(libraries)
	if err != nil {
		return err
	}
	m, err := text.ParseStrict("linked.ll", string(linked))
	if err != nil {
		return err
	}
	if checked {
		checkSpaces(m)
	}
	source, err := p.retarget(m)
	if err != nil {
		return err
	}
	code := []byte(source)
	if optimize {
		if code, err = p.tool(code, "opt-14", "-O2"); err != nil {
			return err
		}
	}
	// On arm64, LLVM 14's GlobalISel forgets that a compare-and-swap changes the flags.
	_, err = p.tool(code, "llc-14", "-O0", "-global-isel=false", "-relocation-model=pic", "-filetype=obj", "-o", "kernels.o")
	return err
}

func (p *Program) cc(args ...string) error {
	command := append(compiler(), args...)
	_, err := p.tool(nil, command[0], command[1:]...)
	return err
}

// Close removes the program's files.
func (p *Program) Close() error { return os.RemoveAll(p.dir) }

// link has LLVM read and verify the modules as they are stored.
func (p *Program) link(libraries [][]byte) ([]byte, error) {
	args := []string{"-S", "--suppress-warnings"}
	for _, data := range libraries {
		l, err := metallib.Parse(data)
		if err != nil {
			return nil, err
		}
		for _, blob := range l.Modules() {
			name := fmt.Sprintf("%d.air", len(args))
			stored, err := blob.Bytes()
			if err := errors.Join(err, os.WriteFile(filepath.Join(p.dir, name), stored, 0o666)); err != nil {
				return nil, err
			}
			if len(args) > 2 {
				name = "--override=" + name // each kernel has its own copy of a function that several call
			}
			args = append(args, name)
		}
	}
	return p.tool(nil, "llvm-link-14", args...)
}

// tool runs a program. Anything that it says is an error, since LLVM only warns of broken debug information.
func (p *Program) tool(input []byte, name string, args ...string) ([]byte, error) {
	var messages strings.Builder
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = p.dir, bytes.NewReader(input), &messages
	cmd.Env = append(os.Environ(), "LD_LIBRARY_PATH=")
	out, err := cmd.Output()
	if err != nil || messages.Len() > 0 {
		return nil, fmt.Errorf("%s: %v\n%.4000s", filepath.Base(name), err, messages.String())
	}
	return out, nil
}

// A Dispatch is one run of a kernel.
type Dispatch struct {
	Kernel string
	// Grid counts threads. Groups at its edges are smaller if it is no multiple of Group.
	Grid, Group [3]int
	// Memory holds all the buffers. It starts at a multiple of 256, and the run changes it in place.
	Memory []byte
	// Buffers and Threadgroup have the offset in Memory for each slot, or Nil.
	Buffers, Threadgroup []int
}

// Nil binds no buffer to a slot.
const Nil = -1

// Run runs the groups one after another.
func (p *Program) Run(d Dispatch) error {
	k := p.kernels[d.Kernel]
	if k == nil {
		return fmt.Errorf("no kernel is called %q", d.Kernel)
	}
	if err := k.accepts(d); err != nil {
		return fmt.Errorf("kernel %s: %w", d.Kernel, err)
	}
	job := []int{k.index, k.meets, len(d.Memory), d.Grid[0], d.Grid[1], d.Grid[2], d.Group[0], d.Group[1], d.Group[2]}
	for _, offsets := range [][]int{d.Buffers, d.Threadgroup} {
		for slot := range slots {
			job = append(job, Nil)
			if slot < len(offsets) {
				job[len(job)-1] = offsets[slot]
			}
		}
	}
	var input []byte
	for _, n := range job {
		input = binary.LittleEndian.AppendUint64(input, uint64(n))
	}
	out, err := p.tool(append(input, d.Memory...), filepath.Join(p.dir, "run"))
	copy(d.Memory, out)
	return err
}
