package engine

import (
	"encoding/binary"

	"github.com/gokiln/kiln/internal/abi"
)

const (
	maxTransfer = 1 << 30  // in one command: some drivers count bytes in 32 bits
	maxSpare    = 32 << 20 // an overlapping copy passes through this much memory
)

// An encoder turns a queue's or a graph's commands into those that a Recorder takes.
type encoder struct {
	device   *Device
	to       Recorder
	dispatch Dispatch // kept here so that a launch allocates nothing
	maps     tensorMaps
}

// A call is a launch whose arguments are in place.
type call struct {
	program *program
	extent  [3]int
	groups  [3]int
	args    []byte
	beside  bool   // as in a driver.Command
	spill   uint64 // the address of a copy of args, if the program spills
}

// launch fills in the header for a queue, and dispatches as often as the device's limits ask.
func (e *encoder) launch(c *call, q *Queue, number uint32) error {
	p, le := c.program, binary.LittleEndian
	args := append(e.dispatch.Args[:0], c.args[:p.Inline]...)
	if p.Spills {
		args = le.AppendUint64(args, c.spill)
	}
	if p.tables != 0 {
		args = le.AppendUint64(args, p.tables)
	}
	le.PutUint64(args[abi.GateOffset:], q.gate.Address())
	le.PutUint64(args[abi.ReportOffset:], q.report.Address())
	le.PutUint32(args[abi.LaunchOffset:], number)
	le.PutUint32(args[abi.ProgramOffset:], p.number)
	p.SetExtent(args, c.extent)

	d := &e.dispatch
	d.Pipeline, d.Args, d.Group, d.Shared, d.Continues = p.pipeline, args, p.Group, p.Shared, c.beside
	d.Overlaps = p.overlaps
	groups, limit := &c.groups, &e.device.traits.MaxGroups
	for z := 0; z < groups[2]; z += limit[2] {
		for y := 0; y < groups[1]; y += limit[1] {
			for x := 0; x < groups[0]; x += limit[0] {
				p.SetBase(args, [3]int{x, y, z})
				d.Groups[0], d.Groups[1], d.Groups[2] = min(limit[0], groups[0]-x), min(limit[1], groups[1]-y), min(limit[2], groups[2]-z)
				if err := e.addRoles(p, args); err != nil {
					return err
				}
				if err := e.to.Dispatch(d); err != nil {
					return err
				}
				d.Continues = true
			}
		}
	}
	return nil
}

// spareSize returns how much further memory a copy needs.
func spareSize(dst, src Region) int64 {
	to, from := dst.Address(), src.Address()
	if to == from || max(to, from)-min(to, from) >= uint64(dst.Size) {
		return 0
	}
	return min(dst.Size, maxSpare)
}

// copy moves bytes as Go's copy does, through a region of spareSize if that is not 0.
func (e *encoder) copy(dst, src, spare Region) error {
	if dst.Address() == src.Address() {
		return nil
	}
	step := int64(maxTransfer)
	if spare.Size > 0 {
		step = spare.Size
	}
	for moved := int64(0); moved < dst.Size; moved += step {
		size, offset := min(step, dst.Size-moved), moved
		if dst.Address() > src.Address() {
			offset = dst.Size - moved - size
		}
		from := src.slice(offset, size)
		if spare.Size > 0 {
			if err := e.to.Copy(spare.slice(0, size), from); err != nil {
				return err
			}
			from = spare.slice(0, size)
		}
		if err := e.to.Copy(dst.slice(offset, size), from); err != nil {
			return err
		}
	}
	return nil
}

// clear fills whole words, and copies zeros to the bytes on either side.
func (e *encoder) clear(dst Region) error {
	for dst.Size > 0 {
		var err error
		size := min(dst.Size&^3, maxTransfer)
		if size > 0 && dst.Offset%4 == 0 {
			err = e.to.Clear(dst.slice(0, size))
		} else {
			size = min(dst.Size, 4-dst.Offset%4)
			err = e.to.Copy(dst.slice(0, size), e.device.zeros.slice(0, size))
		}
		if err != nil {
			return err
		}
		dst = dst.slice(size, dst.Size-size)
	}
	return nil
}
