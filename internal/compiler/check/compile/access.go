package compile

import (
	"fmt"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/check/vm"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

func (f *flattener) access(v *ir.Value) {
	t := edit.Accessed(v)
	a := vm.Access{Scale: v.Scale, Offset: v.Offset, Size: int64(t.Size()), Writes: v.Op.Writes(), Atomic: v.Op.Atomic()}
	a.Orders, a.Polls = a.Atomic && v.Imm == ir.Ordered && f.steered, a.Atomic && f.needed.Marked(v)
	if index := v.Args[0].Type; index.IsSigned() {
		a.IndexShift = int8(64 - index.Bits())
	}
	in := vm.Instruction{Op: vm.Touch, X: f.register(v.Args[0])}
	if f.moves(v) {
		in.Bits = uint8(t.Bits())
		if v.Op.Reads() {
			in.To = f.register(v)
		}
		if a.Writes {
			in.Y = f.register(v.Args[len(v.Args)-1])
		}
		switch {
		case !a.Writes:
			in.Op = vm.Load
		case !v.Op.Reads():
			in.Op = vm.Store
		case v.Op == ir.OpAtomicCAS:
			in.Op = vm.CompareAndSwap
			f.emit(vm.Instruction{Op: vm.Move, To: in.To, X: f.register(v.Args[1])})
		case v.Op == ir.OpAtomicSwap:
			in.Op, a.Combine = vm.Update, vm.Replace
		default:
			in.Op, a.Combine = vm.Update, operator(combiners[v.Op], t)
		}
	}
	in.Z = f.addAccess(v, a)
	f.emit(in)
}

// matrix writes what outlineTiles has left of a tile's access.
func (f *flattener) matrix(v *ir.Value) {
	first := f.allocate(5)
	for i, arg := range v.Args[:5] {
		f.emit(vm.Instruction{Op: vm.Move, To: first + int32(i), X: f.register(arg)})
	}
	f.emit(vm.Instruction{Op: vm.TouchMatrix, X: first, Z: f.addAccess(v, vm.Access{Size: int64(v.Args[5].Imm), Writes: v.Text == writesMatrix})})
}

func (f *flattener) addAccess(v *ir.Value, a vm.Access) int32 {
	if a.Memory = f.memory(v.Mem); visible(v.Mem) {
		a.Place, a.ByGroup = f.place(v), f.byTile(v)
	}
	n, ok := f.accesses[a]
	if !ok {
		n = int32(len(f.Accesses))
		f.accesses[a], f.Accesses = n, append(f.Accesses, a)
	}
	return n
}

// place numbers the line of an access, with the calls that led there.
func (f *flattener) place(v *ir.Value) int {
	text := fmt.Sprintf("%v @%s", v.Op, v.Mem.Name)
	if v.Pos != nil {
		text = fmt.Sprintf("%s:%d", v.Pos.File, v.Pos.Line)
		for inner, call := v.Pos, v.Pos.Caller; call != nil; inner, call = call, call.Caller {
			if call.File != inner.File || call.Line != inner.Line {
				text += fmt.Sprintf(", called at %s:%d", call.File, call.Line)
			}
		}
	}
	n, ok := f.places[text]
	if !ok {
		n = len(f.Places)
		f.places[text], f.Places = n, append(f.Places, text)
	}
	return n
}

// memory numbers an array when it is first used, so that those outside the slice cost nothing.
func (f *flattener) memory(m *ir.Memory) int {
	if _, ok := f.memories[m]; !ok {
		array := vm.Memory{Space: vm.Constant, Size: m.Size(), Data: m.Data}
		if m.Space != ir.Constant {
			if array.Space = vm.Private; m.Space == ir.Shared {
				array.Space = vm.Shared
			}
			array.Offset = f.arrays[array.Space]
			f.arrays[array.Space] = abi.Align(array.Offset+int(m.Size()), 8)
		}
		f.addMemory(m, array)
	}
	return f.memories[m]
}

func (f *flattener) addMemory(m *ir.Memory, memory vm.Memory) {
	f.memories[m], f.Memories = len(f.Memories), append(f.Memories, memory)
}
