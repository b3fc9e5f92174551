package kerneltest

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/manifest"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
	"github.com/gokiln/kiln/internal/test/metalrun"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/metal"
	"github.com/gokiln/kiln/metallib"
)

// A Metal runs kernels from the bytes of Metal libraries on the CPU, as a host that knows only the JSON.
type Metal struct {
	Options  metal.Options
	Optimize bool // as metalrun.Load has it

	mu       sync.Mutex
	programs []*metalrun.Program
	kernels  map[string]*metalKernel // by text
}

type metalKernel struct {
	program  *metalrun.Program
	manifest *manifest.Manifest
	err      error
}

// Executor runs what has been prepared, and prepares any other kernel by itself.
func (m *Metal) Executor() Executor {
	return Executor{"metal", "the Metal back end", metalrun.Lanes, func(k *ir.Kernel, l *trial.Launch) (*trial.Outcome, error) {
		if err := m.Prepare(k); err != nil {
			return nil, err
		}
		m.mu.Lock()
		prepared := m.kernels[k.String()]
		m.mu.Unlock()
		return prepared.run(k.Name, l)
	}}
}

// Prepare compiles kernels together, which saves starting LLVM for each. A kernel's own error waits for its run.
func (m *Metal) Prepare(kernels ...*ir.Kernel) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.kernels == nil {
		m.kernels = map[string]*metalKernel{}
	}
	var libraries [][]byte
	var compiled []*metalKernel
	for _, k := range kernels {
		text := k.String()
		if m.kernels[text] != nil {
			continue
		}
		c := &metalKernel{}
		m.kernels[text] = c
		var library []byte
		if library, c.manifest, c.err = m.compile(k, fmt.Sprintf("%s_%d", k.Name, len(m.kernels))); c.err == nil {
			libraries, compiled = append(libraries, library), append(compiled, c)
		}
	}
	if len(libraries) == 0 {
		return nil
	}
	program, err := metalrun.Load(m.Optimize, libraries...)
	for _, c := range compiled {
		c.program, c.err = program, err
	}
	if err == nil {
		m.programs = append(m.programs, program)
	}
	return err
}

// Close forgets all that was prepared, and removes its files.
func (m *Metal) Close() (err error) {
	for _, p := range m.programs {
		err = errors.Join(err, p.Close())
	}
	m.programs, m.kernels = nil, nil
	return err
}

func (m *Metal) compile(k *ir.Kernel, name string) ([]byte, *manifest.Manifest, error) {
	b, err := metal.NewBuilder(m.Options)
	if err != nil {
		return nil, nil, err
	}
	renamed := *k
	renamed.Name = name
	if err := b.AddKernel(&renamed); err != nil {
		return nil, nil, err
	}
	library, err := b.Library("")
	if err != nil {
		return nil, nil, err
	}
	written, err := metallib.Parse(library.Bytes)
	if err != nil {
		return nil, nil, err
	}
	var doubts []error
	if err := metal.CheckLibrary(name, written, func(doubt error) { doubts = append(doubts, doubt) }); err != nil || len(doubts) > 0 {
		return nil, nil, errors.Join(append(doubts, err)...)
	}
	var description struct {
		Functions [1]struct{ Launch *manifest.Manifest }
	}
	err = json.Unmarshal(library.JSON, &description)
	return library.Bytes, description.Functions[0].Launch, err
}

func (c *metalKernel) run(name string, l *trial.Launch) (*trial.Outcome, error) {
	if c.err != nil {
		return nil, c.err
	}
	const align = 256
	m := c.manifest
	blockAt := abi.Align(len(l.Memory), align)
	statusAt := abi.Align(blockAt+m.Arguments.Size, align)
	d := metalrun.Dispatch{Kernel: m.Entry, Group: m.Group, Memory: make([]byte, statusAt+m.Status.Size), Buffers: slices.Repeat([]int{metalrun.Nil}, 31)}
	copy(d.Memory, l.Memory)
	d.Buffers[*m.Arguments.Spill.Binding], d.Buffers[*m.Status.Gate.Binding] = blockAt, statusAt

	le, block := binary.LittleEndian, d.Memory[blockAt:]
	le.PutUint32(block[m.Header.Launch:], 1)
	for axis, offset := range m.Header.Extent {
		le.PutUint64(block[offset:], uint64(l.Extent[axis]))
	}
	for axis, n := range l.Extent {
		d.Grid[axis] = (n + m.Tile[axis] - 1) / m.Tile[axis] * m.Group[axis]
	}
	for i, p := range m.Parameters {
		switch a := l.Args[i]; {
		case p.Kind != "buffer":
			copy(block[*p.Offset:][:p.Size], a.Value)
		case !a.Nil:
			d.Buffers[*p.Binding] = a.Offset
			le.PutUint64(block[*p.Length:], uint64(a.Len))
		}
	}
	if err := c.program.Run(d); err != nil {
		return nil, err
	}
	var sites []abi.Site
	for _, s := range m.Status.Sites {
		sites = append(sites, abi.Site{File: s.File, Line: s.Line, Text: s.Text, Operands: s.Operands, Calls: s.Calls, Rank: m.Rank, Tile: m.Tile})
	}
	got := &trial.Outcome{Memory: d.Memory[:len(l.Memory)]}
	got.Output, got.Fault = abi.ReadReport(d.Memory[statusAt:], func(uint32) (string, []abi.Site) { return name, sites })
	return got, nil
}
