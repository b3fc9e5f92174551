//go:build darwin || (linux && (amd64 || arm64))

package metal

import (
	_ "embed"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/engine"
	"github.com/gokiln/kiln/internal/runtime/driver/native"
)

//go:generate go test -run MoveLibrary -update

// On macOS a blit moves only whole words. A kernel copies the rest.
//
//go:embed move.metallib
var moveLibrary []byte

const (
	moveEntry   = "move"
	moveThreads = 64
	moveGroup   = moveThreads * 16 // bytes

	maxSetBytes = 4096
)

// An encoder fills a stream's open command buffer. It retains that and its encoder, which outlive the pools.
type encoder struct {
	*backend
	queue    object
	commands object   // nil if none is open
	current  object   // the open MTLCommandEncoder, or nil
	kind     selector // that made it
	bound    object   // its pipeline
	// What Metal is given pointers to is kept here, so that encoding allocates nothing.
	block []byte
	sizes [2]mtlSize
}

// lost is the error for a command that could not be encoded. Those before it may be half a launch.
func lost(err error) error { return fmt.Errorf("%w (%w)", driver.ErrDeviceLost, err) }

// open makes sure that there is a command buffer.
func (e *encoder) open() error {
	if e.commands != 0 {
		return nil
	}
	commands, err := e.make(e.queue, commandBuffer)
	if err != nil {
		return lost(err)
	}
	e.commands = e.object(commands, retain)
	return nil
}

// use makes sure that an encoder of the kind is open. One for computing runs its dispatches in turn.
func (e *encoder) use(kind selector) error {
	if e.current != 0 && e.kind == kind {
		return nil
	}
	if err := e.open(); err != nil {
		return err
	}
	e.end()
	made, err := e.make(e.commands, kind)
	if err != nil {
		return lost(err)
	}
	e.current, e.kind = e.object(made, retain), kind
	return nil
}

// end ends the encoder, if one is open. A command buffer takes nothing else until then.
func (e *encoder) end() {
	if e.current != 0 {
		e.send(e.current, endEncoding)
		e.release(e.current)
		e.current, e.bound = 0, 0
	}
}

func (e *encoder) usePipeline(state object) error {
	if err := e.use(computeCommandEncoder); err != nil {
		return err
	}
	if e.bound != state {
		e.bound = state
		e.send(e.current, setComputePipelineState, uintptr(state))
	}
	return nil
}

// Dispatch implements engine.Recorder.
func (e *encoder) Dispatch(d *engine.Dispatch) error {
	defer e.pop(e.push())
	if err := e.usePipeline(object(d.Pipeline)); err != nil {
		return err
	}
	slots := e.bindBuffers(d)
	e.block = slices.Grow(e.block[:0], slots.Size)[:slots.Size]
	for _, f := range slots.Fields {
		copy(e.block[f.To:], d.Args[f.From:][:f.Size])
	}
	if err := e.bindBlock(slots.Block); err != nil {
		return err
	}
	e.dispatch(d.Groups, d.Group)
	return nil
}

func (e *encoder) bindBuffers(d *engine.Dispatch) *abi.Slots {
	e.mu.RLock()
	defer e.mu.RUnlock()
	slots := e.pipelines[d.Pipeline]
	for _, b := range slots.Buffers {
		address, _ := abi.ReadBuffer(d.Args, b.Offset)
		handle, offset := e.locate(address)
		e.send(e.current, setBuffer, handle, offset, uintptr(b.Slot))
	}
	handle, offset := e.locate(binary.LittleEndian.Uint64(d.Args[abi.ReportOffset:]))
	e.send(e.current, setBuffer, handle, offset, uintptr(slots.Status))
	return slots
}

// bindBlock gives Metal a copy of e.block.
func (e *encoder) bindBlock(slot int) error {
	bytes, size := native.Address(&e.block[0]), uintptr(len(e.block))
	if size <= maxSetBytes {
		e.send(e.current, setBytes, bytes, size, uintptr(slot))
		return nil
	}
	copied, err := e.make(e.device, newBufferWithBytes, bytes, size, storageShared)
	if err != nil {
		return lost(err)
	}
	defer e.release(copied) // the command buffer retains it
	e.send(e.current, setBuffer, uintptr(copied), 0, uintptr(slot))
	return nil
}

func (e *encoder) dispatch(groups, group [3]int) {
	for axis := range groups {
		e.sizes[0][axis], e.sizes[1][axis] = uintptr(groups[axis]), uintptr(group[axis])
	}
	e.sendSizes(e.current, dispatchThreadgroups, &e.sizes)
}

// Copy implements engine.Recorder.
func (e *encoder) Copy(dst, src engine.Region) error {
	defer e.pop(e.push())
	lo := -dst.Offset & 3
	hi := lo + (dst.Size-lo)&^3
	if (dst.Offset-src.Offset)%4 != 0 || hi <= lo {
		return e.move(dst, src, 0, dst.Size)
	}
	if err := e.use(blitCommandEncoder); err != nil {
		return err
	}
	e.send(e.current, copyFromBuffer, bufferOf(src), uintptr(src.Offset+lo), bufferOf(dst), uintptr(dst.Offset+lo), uintptr(hi-lo))
	if err := e.move(dst, src, 0, lo); err != nil {
		return err
	}
	return e.move(dst, src, hi, dst.Size)
}

// move copies the bytes from lo up to hi with the kernel.
func (e *encoder) move(dst, src engine.Region, lo, hi int64) error {
	if lo == hi {
		return nil
	}
	if err := e.usePipeline(e.mover); err != nil {
		return err
	}
	e.send(e.current, setBuffer, bufferOf(dst), uintptr(dst.Offset+lo), 0)
	e.send(e.current, setBuffer, bufferOf(src), uintptr(src.Offset+lo), 1)
	e.block = binary.LittleEndian.AppendUint32(e.block[:0], uint32(hi-lo))
	if err := e.bindBlock(2); err != nil {
		return err
	}
	e.dispatch([3]int{int((hi - lo + moveGroup - 1) / moveGroup), 1, 1}, [3]int{moveThreads, 1, 1})
	return nil
}

// Clear implements engine.Recorder.
func (e *encoder) Clear(dst engine.Region) error {
	defer e.pop(e.push())
	if err := e.use(blitCommandEncoder); err != nil {
		return err
	}
	e.send(e.current, fillBuffer, bufferOf(dst), uintptr(dst.Offset), uintptr(dst.Size), 0)
	return nil
}
