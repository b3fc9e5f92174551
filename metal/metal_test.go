package metal

import (
	"encoding/binary"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/gokiln/kiln/internal/test/metalrun"
	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/bitcode"
	"github.com/gokiln/kiln/llvm/text"
	"github.com/gokiln/kiln/metallib"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func parse(t *testing.T, source []byte) *llvm.Module {
	t.Helper()
	m, err := text.Parse("in.ll", string(source))
	if bitcode.Is(source) {
		m, err = bitcode.Read("in.bc", source)
	}
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// build compiles a module, and holds the output to the rules and to the lint.
func build(t *testing.T, source []byte, opts Options) *Library {
	t.Helper()
	b := must(NewBuilder(opts))
	if err := b.AddModule(parse(t, source)); err != nil {
		t.Fatal(err)
	}
	l := must(b.Library("test.metallib"))
	if err := CheckLibrary("output", must(metallib.Parse(l.Bytes)), func(doubt error) { t.Error(doubt) }); err != nil {
		t.Error(err)
	}
	return l
}

func load(t *testing.T, libraries ...[]byte) *metalrun.Program {
	t.Helper()
	if err := metalrun.Available(); err != nil {
		judge.Missing(t, err.Error())
	}
	p, err := metalrun.Load(true, libraries...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Close() })
	return p
}

// run binds the buffers to the first slots, and returns what the dispatch left in them.
func run[T uint32 | float32](t *testing.T, p *metalrun.Program, kernel string, grid, group [3]int, buffers ...[]T) [][]T {
	t.Helper()
	d := metalrun.Dispatch{Kernel: kernel, Grid: grid, Group: group}
	for _, buffer := range buffers {
		d.Buffers = append(d.Buffers, len(d.Memory))
		d.Memory = must(binary.Append(d.Memory, binary.LittleEndian, buffer))
		d.Memory = append(d.Memory, make([]byte, -len(d.Memory)&255)...)
	}
	if err := p.Run(d); err != nil {
		t.Fatal(err)
	}
	results := make([][]T, len(buffers))
	for i, buffer := range buffers {
		results[i] = make([]T, len(buffer))
		must(binary.Decode(d.Memory[d.Buffers[i]:], binary.LittleEndian, results[i]))
	}
	return results
}

func line(n int) [3]int { return [3]int{n, 1, 1} }

func command(t *testing.T, name string, args ...string) []byte {
	t.Helper()
	out, err := exec.Command(judge.Tool(t, name), args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		t.Fatalf("%s: %v\n%.1000s", name, err, exit.Stderr)
	}
	return must(out, err)
}

func testdata(name string) []byte { return must(os.ReadFile(filepath.Join("testdata", name))) }
