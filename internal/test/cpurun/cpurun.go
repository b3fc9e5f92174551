// Package cpurun runs a kernel as machine code without a device, on the arguments that the interpreter takes.
// Each buffer lies against a page that cannot be touched, so that a stray lane ends the test.
package cpurun

import (
	"cmp"
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/abi/params"
	"github.com/gokiln/kiln/internal/backend/cpu"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/runtime/machine"
	"github.com/gokiln/kiln/ir"
)

// A Kernel is compiled when it is first run.
type Kernel struct {
	Source  *ir.Kernel
	Options abi.MachineOptions
	codes   map[bool]*machine.Code // by AnySize
}

func (k *Kernel) code(anySize bool) (*machine.Code, error) {
	if k.codes[anySize] == nil {
		options := k.Options
		options.AnySize = options.AnySize || anySize
		p, err := cpu.Compile(k.Source, options)
		if err != nil {
			return nil, err
		}
		if k.codes == nil {
			k.codes = map[bool]*machine.Code{}
		}
		if k.codes[anySize], err = machine.Map(p); err != nil {
			return nil, err
		}
	}
	return k.codes[anySize], nil
}

// Run runs a launch in place. It returns an *abi.Fault for a failed check.
// The guard page follows each buffer, or if before is set precedes it.
func (k *Kernel) Run(l interp.Launch, before bool) error {
	args, restore, err := guard(k.Source, l.Args, before)
	if err != nil {
		return err
	}
	defer restore()
	job := machine.Job{Args: block(k.Source, args), Extent: [3]int{1, 1, 1}, Output: l.Output}
	copy(job.Extent[:], l.Extent[:abi.Axes(k.Source.Rank)])
	if job.Code, err = k.code(false); err == nil && !job.Code.Suits(job.Args) {
		job.Code, err = k.code(true)
	}
	if err != nil || slices.Contains(job.Extent[:], 0) {
		return err
	}
	job.Grain = job.Code.Width
	// Two runs take turns, so that indices may wait for each other.
	units := job.Units()
	runs := [2]*machine.Run{job.Begin(), job.Begin()}
	runs[0].Take(0, units-units/2)
	runs[1].Take(units-units/2, units)
	for turn := 0; !runs[0].Done() || !runs[1].Done(); turn++ {
		if r := runs[turn%2]; !r.Done() {
			if fault := r.Step(budget); fault != nil {
				fault.Kernel = k.Source.Name
				return fault
			}
		}
	}
	return nil
}

// budget is small, so that many runs pause.
const budget = 1 << 12

func addressOf(data []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(data))) }

func block(k *ir.Kernel, args []interp.Arg) []byte {
	offsets, size := params.Offsets(k)
	data := make([]byte, size)
	for i, p := range k.Params {
		switch at, arg := data[offsets[i]:], args[i]; {
		case p.Value != nil:
			copy(at[:p.Value.Type.Size()], binary.LittleEndian.AppendUint64(nil, arg.Bits))
		case p.Mem.Space == ir.Argument:
			copy(at[:p.Mem.Size()], arg.Bytes)
		default:
			if p.Mem.Stride > 0 {
				arg.Bits = uint64(int64(len(arg.Bytes)) / p.Mem.Stride)
			}
			binary.LittleEndian.PutUint64(at, uint64(addressOf(arg.Bytes)))
			binary.LittleEndian.PutUint64(at[8:], arg.Bits)
		}
	}
	return data
}

// guard moves each set of overlapping buffers beside a guard page. Restore moves the contents back.
func guard(k *ir.Kernel, args []interp.Arg, before bool) (moved []interp.Arg, restore func(), err error) {
	moved = slices.Clone(args)
	var buffers []int
	for i, p := range k.Params {
		if p.Mem != nil && p.Mem.Space == ir.Buffer && len(args[i].Bytes) > 0 {
			buffers = append(buffers, i)
		}
	}
	start := func(i int) uintptr { return addressOf(args[i].Bytes) }
	slices.SortFunc(buffers, func(i, j int) int { return cmp.Compare(start(i), start(j)) })
	var frees []func()
	for rest := buffers; len(rest) > 0; {
		n, first, end, align := 0, start(rest[0]), start(rest[0])+1, uintptr(1)
		for ; n < len(rest) && start(rest[n]) < end; n++ {
			end = max(end, start(rest[n])+uintptr(len(args[rest[n]].Bytes)))
			align = max(align, widestLane(k, k.Params[rest[n]].Mem))
		}
		first, end = first&-align, (end+align-1)&-align
		room, free, err := besideGuard(int(end-first), before)
		if err != nil {
			return nil, nil, err
		}
		frees = append(frees, free)
		for _, i := range rest[:n] {
			moved[i].Bytes = room[start(i)-first:][:len(args[i].Bytes)]
			copy(moved[i].Bytes, args[i].Bytes)
		}
		rest = rest[n:]
	}
	return moved, func() {
		for _, i := range buffers {
			copy(args[i].Bytes, moved[i].Bytes)
		}
		for _, free := range frees {
			free()
		}
	}, nil
}

// widestLane returns the alignment that a kernel's accesses need of a buffer.
func widestLane(k *ir.Kernel, m *ir.Memory) uintptr {
	size := m.Elem.Scalar().Size()
	for v := range k.Body.All() {
		if v.Mem == m && edit.Accesses(v) {
			size = max(size, edit.Accessed(v).Scalar().Size())
		}
	}
	return uintptr(size)
}
