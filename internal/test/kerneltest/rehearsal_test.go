package kerneltest

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/rehearsal"
	"github.com/gokiln/kiln/internal/test/irtrial"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
	"github.com/gokiln/kiln/internal/test/samples"
	"github.com/gokiln/kiln/ir"
)

// A rehearsed is what KILN_CHECK did with a launch.
type rehearsed struct {
	abi.Findings
	memory   []byte
	accesses []int // the bytes of memory at which they start, sorted
}

func rehearse(k *ir.Kernel, l *trial.Launch, lanes int, translate func(*ir.Kernel) (*rehearsal.Program, error)) (*rehearsed, error) {
	p, err := translate(k)
	if err != nil {
		return nil, err
	}
	const base = 1 << 40
	block := make([]byte, abi.HeaderSize(abi.GroupAxes))
	if k.Rank > 0 {
		block = make([]byte, abi.HeaderSize(k.Rank))
	}
	var starts []int
	for _, a := range l.Args {
		if a.Buffer {
			starts = append(starts, a.Offset)
			a.Value, a.Align = make([]byte, abi.BufferSize), abi.BufferAlign
			if !a.Nil {
				binary.LittleEndian.PutUint64(a.Value, uint64(base+a.Offset))
				binary.LittleEndian.PutUint64(a.Value[8:], uint64(a.Len))
			}
		}
		block = append(append(block, make([]byte, -len(block)&(a.Align-1))...), a.Value...)
	}
	r := &rehearsed{memory: slices.Clone(l.Memory)}
	r.Findings = p.Run(&abi.Rehearsal{Extent: l.Extent, Args: block, Lanes: lanes, Budget: 1 << 32,
		Fetch: func(buffer int, offset int64, dst []byte) error {
			copy(dst, l.Memory[starts[buffer]+int(offset):])
			return nil
		}}, rehearsal.Schedule{
		Trace: func(buffer int, offset int64, stored []byte) {
			r.accesses = append(r.accesses, starts[buffer]+int(offset))
			copy(r.memory[starts[buffer]+int(offset):], stored)
		}})
	slices.Sort(r.accesses)
	return r, r.Err
}

// rehearseTwice returns the memory that the whole kernel leaves, or nil if it faults. The slice
// must make the same accesses, and neither may find a race.
func rehearseTwice(k *ir.Kernel, l *trial.Launch, lanes int) ([]byte, error) {
	whole, err1 := rehearse(k, l, lanes, rehearsal.Whole)
	sliced, err2 := rehearse(k, l, lanes, rehearsal.Sliced)
	switch err := errors.Join(err1, err2); {
	case err != nil:
		return nil, err
	case whole.Faults != sliced.Faults:
		return nil, fmt.Errorf("the whole kernel faults: %t, and its slice: %t", whole.Faults, sliced.Faults)
	case whole.Faults:
		return nil, nil
	case !whole.Whole || !sliced.Whole:
		return nil, errors.New("some threads have not ended")
	case !slices.Equal(whole.accesses, sliced.accesses):
		return nil, fmt.Errorf("the whole kernel's %d accesses are not its slice's %d", len(whole.accesses), len(sliced.accesses))
	case len(sliced.Races) > 0:
		return nil, fmt.Errorf("races: %v", sliced.Races)
	}
	return whole.memory, nil
}

func TestRehearsals(t *testing.T) {
	for _, c := range cases() {
		for _, lanes := range []int{32, 4} {
			if slices.Contains(c.Extent[:], 0) || lanes != 32 && c.Group[0] == 0 {
				continue
			}
			want := c.Run(lanes)
			memory, err := rehearseTwice(kernelFor(t, &c), &want.Launch, lanes)
			switch faults := len(want.Faults) > 0; {
			case err == nil && faults != (memory == nil):
				err = fmt.Errorf("the rehearsal faults: %t, but Go has %v", memory == nil, want.Faults)
			case err == nil && !faults:
				err = want.Check(&trial.Outcome{Memory: memory, Output: want.Output})
			}
			if err != nil {
				t.Errorf("%s with %d lanes: %v", c.Name, lanes, err)
			}
		}
	}
}

// The samples have each operator on the edges of each type, and vectors.
func TestRehearsalsOfSamples(t *testing.T) {
	for _, s := range samples.All() {
		l := launchOf(s)
		r, err := rehearse(s.Kernel, l, 32, rehearsal.Whole)
		if err != nil {
			t.Fatalf("%s: %v", s.Kernel.Name, err)
		}
		if r.Faults {
			if want, err := Interpreter(32).Run(s.Kernel, l); err != nil || want.Fault == nil {
				t.Errorf("%s: the rehearsal faults, but the interpreter does not: %v", s.Kernel.Name, err)
			}
			continue
		}
		buffers := make([][]byte, len(l.Args))
		for i, a := range l.Args {
			if a.Buffer {
				buffers[i] = r.memory[a.Offset:][:len(s.Args[i].Bytes)]
			}
		}
		if err := s.Check(32, buffers, nil); err != nil {
			t.Errorf("%s: %v", s.Kernel.Name, err)
		}
	}
}

func TestRehearsalsOfRandomKernels(t *testing.T) {
	for seed := range uint64(60) {
		k, launches := irtrial.Random(seed)
		for i, given := range launches {
			l := launchOf(samples.Sample{Kernel: k, Extent: given.Extent, Args: given.Args})
			for axis := k.Rank; axis < 3 && k.Rank > 0; axis++ {
				l.Extent[axis] = 1
			}
			if slices.Contains(l.Extent[:], 0) {
				continue
			}
			want, err1 := Interpreter(4).Run(k, l)
			memory, err2 := rehearseTwice(k, l, 4)
			if err := errors.Join(err1, err2); err != nil {
				t.Errorf("seed %d, launch %d: %v", seed, i, err)
			} else if (want.Fault != nil) != (memory == nil) || want.Fault == nil && !slices.Equal(memory, want.Memory) {
				t.Errorf("seed %d, launch %d: the rehearsal differs from the interpreter, whose fault is %v", seed, i, want.Fault)
			}
		}
	}
}
