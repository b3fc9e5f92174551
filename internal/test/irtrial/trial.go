// Package irtrial tests passes by running a kernel in the interpreter before and after them.
package irtrial

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/ir"
)

// An Outcome is what a launch did.
type Outcome struct {
	Args   []interp.Arg
	Output string
	Fault  *abi.Fault
}

// Words returns a buffer of 32-bit integers.
func Words(words ...int32) interp.Arg {
	data := make([]byte, 0, 4*len(words))
	for _, w := range words {
		data = binary.LittleEndian.AppendUint32(data, uint32(w))
	}
	return interp.Arg{Bytes: data}
}

// Ramp returns a buffer of the 32-bit integers from 0 up to n.
func Ramp(n int) interp.Arg {
	words := make([]int32, n)
	for i := range words {
		words[i] = int32(i)
	}
	return Words(words...)
}

// Int returns a scalar.
func Int(n int64) interp.Arg { return interp.Arg{Bits: uint64(n)} }

// Fresh returns a launch with its own copy of the buffers. They keep their alignment, and those that start together stay one.
func Fresh(l interp.Launch) interp.Launch {
	const align = 16
	low := func(data []byte) int { return int(uintptr(unsafe.Pointer(unsafe.SliceData(data))) % align) }
	copies := map[*byte][]byte{}
	l.Args = slices.Clone(l.Args)
	for i, arg := range l.Args {
		if len(arg.Bytes) == 0 {
			continue
		}
		if copies[&arg.Bytes[0]] == nil {
			room := make([]byte, len(arg.Bytes)+align)
			room = room[(align+low(arg.Bytes)-low(room))%align:][:len(arg.Bytes)]
			copy(room, arg.Bytes)
			copies[&arg.Bytes[0]] = room
		}
		l.Args[i].Bytes = copies[&arg.Bytes[0]]
	}
	return l
}

// Run runs a kernel on copies of the arguments. The error is for what the IR leaves undefined.
func Run(k *ir.Kernel, l interp.Launch) (Outcome, error) {
	var out strings.Builder
	l = Fresh(l)
	l.Output = &out
	err := interp.Run(k, l)
	fault, faulted := errors.AsType[*abi.Fault](err)
	if faulted {
		err = nil
	}
	return Outcome{l.Args, out.String(), fault}, err
}

// Differs says how an outcome differs from the wanted one, if it does. After a fault, buffers are not compared.
// Unless exact is set, nor are the faults themselves and the order of lines: threads may have run in another order.
func (got Outcome) Differs(want Outcome, exact bool) error {
	if (got.Fault == nil) != (want.Fault == nil) || exact && got.Fault != nil && *got.Fault != *want.Fault {
		return fmt.Errorf("the fault is %v, not %v", got.Fault, want.Fault)
	}
	lines := func(text string) []string { return slices.Sorted(strings.Lines(text)) }
	if exact && got.Output != want.Output || want.Fault == nil && !slices.Equal(lines(got.Output), lines(want.Output)) {
		return fmt.Errorf("the output is %q, not %q", got.Output, want.Output)
	}
	for i, arg := range want.Args {
		if want.Fault == nil && !bytes.Equal(got.Args[i].Bytes, arg.Bytes) {
			at := 0
			for got.Args[i].Bytes[at] == arg.Bytes[at] {
				at++
			}
			return fmt.Errorf("byte %d of argument %d is %#x, not %#x", at, i, got.Args[i].Bytes[at], arg.Bytes[at])
		}
	}
	return nil
}
