package compile

import (
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/abi/params"
	"github.com/gokiln/kiln/internal/compiler/check/vm"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A flattener writes a slice as instructions and jumps.
type flattener struct {
	vm.Program
	*slice
	byTile    func(access *ir.Value) bool
	registers edit.Table[int32] // 0 if a value has none yet
	constants map[uint64]int32  // numbered down from -1 until all are known
	lengths   map[*ir.Memory]int32
	memories  map[*ir.Memory]int
	arrays    [vm.Private + 1]int // the bytes in each space so far
	places    map[string]int
	accesses  map[vm.Access]int32
}

// An exits collects the jumps to the end of a conditional or loop.
type exits struct {
	owner *ir.Value
	start int32
	jumps []int
}

func flatten(s *slice, byTile func(*ir.Value) bool) *vm.Program {
	k := s.kernel
	f := &flattener{
		Program: vm.Program{Rank: k.Rank, Group: k.Group, Registers: vm.FirstConstant}, slice: s, byTile: byTile, registers: edit.NewTable[int32](k),
		constants: map[uint64]int32{}, lengths: map[*ir.Memory]int32{}, memories: map[*ir.Memory]int{}, places: map[string]int{}, accesses: map[vm.Access]int32{},
	}
	if k.Rank > 0 {
		f.Group = [3]int{1, 1, 1}
	}
	f.parameters()
	f.block(k.Body, nil, nil)
	f.placeConstants()
	return &f.Program
}

func (f *flattener) parameters() {
	offsets, _ := params.Offsets(f.kernel)
	var arguments []func()
	for i, p := range f.kernel.Params {
		offset := offsets[i]
		switch m := p.Mem; {
		case m == nil:
			if f.keeps(p.Value) {
				f.Scalars = append(f.Scalars, vm.Scalar{Register: int(f.register(p.Value)), Offset: offset, Size: p.Value.Type.Size()})
			}
		case m.Space == ir.Argument:
			arguments = append(arguments, func() { f.addMemory(m, vm.Memory{Space: vm.Argument, Offset: offset, Size: m.Size()}) })
		default:
			length := f.allocate(2)
			f.addMemory(m, vm.Memory{Name: p.Name, Offset: offset, Stride: m.Stride})
			f.lengths[m] = length
			f.Scalars = append(f.Scalars, vm.Scalar{Register: int(length), Offset: offset + abi.BufferLength, Size: 8}, vm.Scalar{Register: int(length + 1), Offset: offset, Size: 8})
		}
	}
	for _, add := range arguments {
		add()
	}
}

func (f *flattener) allocate(n int) int32 {
	f.Registers += n
	return int32(f.Registers - n)
}

func (f *flattener) constant(bits uint64) int32 {
	if f.constants[bits] == 0 {
		f.Constants = append(f.Constants, int64(bits))
		f.constants[bits] = -int32(len(f.Constants))
	}
	return f.constants[bits]
}

// placeConstants moves the other registers up to make room for them.
func (f *flattener) placeConstants() {
	moved := func(r int32) int32 {
		switch {
		case r < 0:
			return vm.FirstConstant - 1 - r
		case r >= vm.FirstConstant:
			return r + int32(len(f.Constants))
		}
		return r
	}
	for i := range f.Code {
		in := &f.Code[i]
		if in.To, in.X, in.Y = moved(in.To), moved(in.X), moved(in.Y); in.Op == vm.Select {
			in.Z = moved(in.Z)
		}
	}
	for i := range f.Scalars {
		f.Scalars[i].Register += len(f.Constants)
	}
	f.Registers += len(f.Constants)
}

func (f *flattener) register(v *ir.Value) int32 {
	switch v.Op {
	case ir.OpConst:
		return f.constant(v.Imm)
	case ir.OpIndex, ir.OpGroup:
		return vm.RegUnit + int32(v.Imm)
	case ir.OpExtent, ir.OpGroups:
		return vm.RegExtent + int32(v.Imm)
	case ir.OpLocal:
		return vm.RegLocal + int32(v.Imm)
	case ir.OpLane, ir.OpLanes, ir.OpSubgroup, ir.OpSubgroups:
		return vm.RegLane + int32(v.Op-ir.OpLane)
	case ir.OpLen:
		return f.lengths[v.Mem]
	case ir.OpAddress:
		return f.lengths[v.Mem] + 1
	}
	if keepsBits(v) {
		return f.register(v.Args[0])
	}
	if f.registers.Get(v) == 0 {
		f.registers.Set(v, f.allocate(1))
	}
	return f.registers.Get(v)
}

func (f *flattener) emit(in vm.Instruction) int {
	f.Code = append(f.Code, in)
	return len(f.Code) - 1
}

func (f *flattener) block(b *ir.Block, branch, loop *exits) {
	for _, v := range b.Values {
		if v.Op != ir.OpYield && !f.keeps(v) {
			continue
		}
		switch v.Op {
		case ir.OpIf:
			inner := &exits{owner: v}
			test := f.emit(vm.Instruction{Op: vm.JumpUnless, X: f.register(v.Args[0])})
			f.block(v.Blocks[0], inner, loop)
			otherwise := len(f.Code)
			if f.block(v.Blocks[1], inner, loop); edit.Yields(v.Blocks[1]) {
				f.dropLastJump(inner)
			}
			if len(f.Code) == otherwise && edit.Yields(v.Blocks[0]) {
				f.dropLastJump(inner)
				otherwise--
			}
			f.Code[test].Z = int32(otherwise)
			f.land(inner)
		case ir.OpLoop:
			f.assign(v.Blocks[0].Params, v.Args)
			inner := &exits{owner: v, start: int32(len(f.Code))}
			f.block(v.Blocks[0], nil, inner)
			f.land(inner)
		case ir.OpYield:
			f.leave(branch, v)
		case ir.OpBreak:
			f.leave(loop, v)
		case ir.OpContinue:
			f.assign(loop.owner.Blocks[0].Params, v.Args)
			f.emit(vm.Instruction{Op: vm.Jump, Z: loop.start})
		default:
			f.instruction(v)
		}
	}
}

func (f *flattener) leave(e *exits, terminator *ir.Value) {
	f.assign(e.owner.Results, terminator.Args)
	e.jumps = append(e.jumps, f.emit(vm.Instruction{Op: vm.Jump}))
}

// dropLastJump removes a yield's jump to what comes next anyway.
func (f *flattener) dropLastJump(e *exits) {
	f.Code, e.jumps = f.Code[:len(f.Code)-1], e.jumps[:len(e.jumps)-1]
}

func (f *flattener) land(e *exits) {
	for _, jump := range e.jumps {
		f.Code[jump].Z = int32(len(f.Code))
	}
}

// assign copies all at once: a loop's carried values may change places.
func (f *flattener) assign(to, from []*ir.Value) {
	var moves []vm.Instruction
	overwritten := map[int32]bool{}
	for i, v := range to {
		if !f.keeps(v) {
			continue
		}
		move := vm.Instruction{Op: vm.Move, To: f.register(v), X: f.register(from[i])}
		if overwritten[move.X] {
			saved := f.allocate(1)
			f.emit(vm.Instruction{Op: vm.Move, To: saved, X: move.X})
			move.X = saved
		}
		overwritten[move.To] = move.To != move.X
		moves = append(moves, move)
	}
	f.Code = append(f.Code, slices.DeleteFunc(moves, func(move vm.Instruction) bool { return move.To == move.X })...)
}
