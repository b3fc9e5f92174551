// Package interp runs IR kernels on the host.
//
// It is the referee for the compiler's passes, so it reports what the IR leaves undefined, and runs
// none of the optimiser itself. KILN_CHECK is an Observer on it. What an operator computes is
// package arith's to say.
//
// It first flattens a kernel into code for a register machine. A thread is then only registers and
// a place in that code, and waits at a barrier by returning to its Group.
package interp

import (
	"fmt"
	"io"
	"math"
	"math/bits"
	"sync"

	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/ir"
)

// A Launch is one run of a kernel.
type Launch struct {
	Extent [3]int    // indices or groups; axes past an element kernel's rank are ignored
	Args   []Arg     // one for each parameter
	Lanes  int       // in a subgroup; 0 means DefaultLanes
	Output io.Writer // for prints; nil drops them
	// DirtyShared starts shared memory as a device does, to test a kernel that zeroes it itself.
	DirtyShared bool
	Watch       *Watch // may be nil
}

// DefaultLanes is the size of a subgroup unless a launch says otherwise.
const DefaultLanes = 32

// An Arg is a scalar's Bits, or the Bytes of a buffer or of an argument array. A buffer's address
// is that of its Bytes, and 0 if they are nil. If its elements have no size, Bits is its length.
type Arg struct {
	Bits  uint64
	Bytes []byte
	// Under a Watch a buffer has no Bytes. It has this address, and its length in Bits.
	Address uint64
}

// Run runs a whole launch on the calling goroutine, in order. It returns an *abi.Fault for a
// failed check, and an *ir.Error for an invalid kernel and for what the IR leaves undefined.
func Run(k *ir.Kernel, l Launch) error {
	p, err := Compile(k)
	if err != nil {
		return err
	}
	job, err := p.Bind(l)
	if err != nil {
		return err
	}
	return job.Run(0, job.Units())
}

// A Job is a program with its arguments. Ranges of it may run at the same time.
type Job struct {
	*Program
	launch    Launch
	observer  Observer // nil without a Watch
	units     int
	registers []uint64 // as each thread starts
	regions   []region
	printing  sync.Mutex
	groups    sync.Pool
}

// Bind prepares a launch. The job uses the arguments' bytes in place.
func (p *Program) Bind(l Launch) (*Job, error) {
	k := p.kernel
	if l.Lanes == 0 {
		l.Lanes = DefaultLanes
	}
	if l.Lanes < 1 || l.Lanes > 64 || l.Lanes&(l.Lanes-1) != 0 {
		return nil, fmt.Errorf("kernel %s: a subgroup cannot have %d lanes", k.Name, l.Lanes)
	}
	if len(l.Args) != len(k.Params) {
		return nil, fmt.Errorf("kernel %s has %d parameters, but got %d arguments", k.Name, len(k.Params), len(l.Args))
	}
	j := &Job{Program: p, launch: l, units: 1, registers: append([]uint64(nil), p.initial...), regions: make([]region, len(p.memories))}
	if l.Watch != nil {
		j.observer = l.Watch.Observer
	}
	for axis, n := range l.Extent {
		if k.Rank > 0 && axis >= k.Rank {
			n, j.launch.Extent[axis] = 1, 1
		}
		high, units := bits.Mul64(uint64(j.units), uint64(n))
		if n < 0 || high != 0 || units > math.MaxInt {
			return nil, fmt.Errorf("kernel %s: the extent %v is impossible", k.Name, l.Extent)
		}
		j.units, j.registers[regExtent+axis] = int(units), uint64(n)
	}
	j.registers[regLanes], j.registers[regSubgroups] = uint64(l.Lanes), uint64((p.threads+l.Lanes-1)/l.Lanes)
	for i, param := range k.Params {
		if v := param.Value; v != nil {
			j.registers[p.params[i]] = l.Args[i].Bits & arith.Mask(v.Type)
		} else if err := j.bindMemory(i, l.Args[i]); err != nil {
			return nil, err
		}
	}
	return j, nil
}

func (j *Job) bindMemory(i int, arg Arg) error {
	m := j.kernel.Params[i].Mem
	index, size := j.memoryIndex[m], int64(len(arg.Bytes))
	if m.Space == ir.Argument {
		if size < m.Size() {
			return fmt.Errorf("kernel %s: argument %s has %d bytes, but needs %d", j.kernel.Name, m.Name, size, m.Size())
		}
		j.regions[index] = regionOf(arg.Bytes[:m.Size()])
		return nil
	}
	length, address := arg.Bits, addressOf(arg.Bytes)
	if j.observer != nil {
		size, address = int64(length)*m.Stride, arg.Address
	} else if m.Stride > 0 {
		length = uint64(size / m.Stride)
	}
	j.regions[index] = region{bytes: arg.Bytes, size: size, address: address}
	j.registers[j.params[i]], j.registers[j.params[i]+1] = length, address
	return nil
}

// Units returns the number of indices or groups.
func (j *Job) Units() int { return j.units }

// Run runs the indices or groups from lo up to hi, counted with X varying fastest.
func (j *Job) Run(lo, hi int) error {
	if lo >= hi {
		return nil
	}
	g, _ := j.groups.Get().(*Group)
	if g == nil {
		g = j.NewGroup()
	}
	defer j.groups.Put(g)
	size := j.launch.Extent
	for at := Place(lo, size); lo < hi; lo++ {
		g.start(at)
		if _, err := g.Resume(0); err != nil {
			return err
		}
		if at[0]++; at[0] == uint64(size[0]) {
			at = Place(lo+1, size)
		}
	}
	return nil
}

// Place returns the coordinates of unit or thread number n, counted with X varying fastest.
func Place(n int, size [3]int) [3]uint64 {
	if n < size[0] {
		return [3]uint64{uint64(n)} // which spares the divisions
	}
	return [3]uint64{uint64(n % size[0]), uint64(n / size[0] % size[1]), uint64(n / size[0] / size[1])}
}
