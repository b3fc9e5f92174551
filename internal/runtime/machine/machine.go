// Package machine maps a kernel's machine code, and runs it as a guest of Go's runtime.
//
// Go cannot preempt code that it does not know, so the code pauses after a budget of instructions
// and is entered again. Long work counts as a system call, which nothing waits for. The code keeps nothing on the stack between calls, and no pointer that the
// collector must see: a [Run] keeps alive all that the code can reach.
package machine

import (
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gokiln/kiln/internal/abi"
	"golang.org/x/sys/cpu"
)

// Sets returns the instruction sets that this processor has, the widest first.
// GODEBUG settings such as cpu.avx512f=off hide them.
func Sets() (sets []abi.InstructionSet) {
	x := &cpu.X86
	switch {
	case runtime.GOARCH == "arm64":
		return []abi.InstructionSet{abi.Neon}
	case runtime.GOARCH != "amd64" || !(x.HasAVX2 && x.HasFMA && x.HasBMI1 && x.HasBMI2):
		return nil
	case x.HasAVX512 && x.HasAVX512F && x.HasAVX512DQ && x.HasAVX512BW && x.HasAVX512VL:
		return []abi.InstructionSet{abi.AVX512, abi.AVX2}
	}
	return []abi.InstructionSet{abi.AVX2}
}

// Usable says why this process cannot run machine code, if it cannot.
var Usable = sync.OnceValue(func() error {
	if len(Sets()) == 0 {
		return errors.New("the processor has neither AVX2 nor Neon")
	}
	if err := mayRunUnsigned(); err != nil {
		return err
	}
	pages, err := mapCode([]byte{0})
	if err != nil {
		return fmt.Errorf("the system refuses to map code: %w", err)
	}
	unmapCode(pages)
	return nil
})

// Code is a program that is mapped, until nothing refers to it.
type Code struct {
	*abi.MachineProgram
	address uintptr
	number  uint64 // that no other has
	runs    sync.Pool
}

var mapped atomic.Uint64

// Map maps a program for an instruction set that [Sets] lists.
func Map(p *abi.MachineProgram) (*Code, error) {
	if err := Usable(); err != nil {
		return nil, err
	}
	pages, err := mapCode(p.Code)
	if err != nil {
		return nil, fmt.Errorf("map a kernel's code: %w", err)
	}
	c := &Code{MachineProgram: p, address: uintptr(unsafe.Pointer(&pages[0])), number: mapped.Add(1)}
	runtime.AddCleanup(c, unmapCode, pages)
	return c, nil
}

// Suits reports whether the code can take the buffers in an argument block. If not, code for any size can.
func (c *Code) Suits(args []byte) bool {
	for _, b := range c.Buffers {
		size := int64(binary.LittleEndian.Uint64(args[b.Offset+8:])) * b.Stride
		if size >= abi.MaxSmallBuffer || b.Gathered && 0 < size && size < abi.MinGathered {
			return false
		}
	}
	return true
}
