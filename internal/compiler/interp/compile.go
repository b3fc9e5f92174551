package interp

import (
	"fmt"
	"unsafe"

	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/ir"
)

// A Program is a kernel ready to run. The kernel must not change while it is in use.
type Program struct {
	kernel      *ir.Kernel
	code        []instruction
	initial     []uint64 // the registers, with the constants filled in
	params      []int32  // the register of each scalar, or of a buffer's length, which its address follows
	memories    []*ir.Memory
	memoryIndex map[*ir.Memory]int32
	threads     int  // in a group
	cooperates  bool // threads wait for each other
}

// The first registers say where the thread is. Each register holds one lane.
const (
	regUnit        = 0 // three for the index or the group
	regExtent      = 3
	regLocal       = 6
	regLane        = 9
	regLanes       = 10
	regSubgroup    = 11
	regSubgroups   = 12
	fixedRegisters = 13
)

type opcode uint8

const (
	codeCall opcode = iota // any operator, through fn; the next few are short cuts for common ones
	codeAdd
	codeMul
	codeLess
	codeAddF32
	codeSubF32
	codeMulF32
	codeAddF64
	codeSubF64
	codeMulF64
	codeSelect
	codeMove
	codeBitcast
	codeLoad
	codeStore
	codeAtomic
	codeJump
	codeJumpUnless
	codeCheck
	codePrint
	codeWait
	codeReturn
)

// An instruction reads the registers x, y and z, and writes to. A jump goes to the instruction to.
type instruction struct {
	code        opcode
	to, x, y, z int32
	mask        uint64
	fn          arith.Func
	access      *access
	shown       []int32 // the operands of a check or print
	source      *ir.Value
}

type compiler struct {
	*Program
	registers []int32 // the first of each value, by ID; 0 if it has none yet
	buffers   map[*ir.Memory]int32
}

// An exits collects the jumps to the end of a conditional or loop.
type exits struct {
	owner *ir.Value
	start int32
	jumps []int32
}

// Compile verifies a kernel and flattens it.
func Compile(k *ir.Kernel) (*Program, error) {
	if err := ir.Verify(k); err != nil {
		return nil, err
	}
	if err := tiles.CheckSource(k); err != nil {
		return nil, err
	}
	if tiles.Used(k) {
		k = k.Clone()
		if _, err := tiles.Expand(k, tiles.Unit{}); err != nil {
			return nil, err
		}
	}
	p := &Program{kernel: k, initial: make([]uint64, fixedRegisters), memoryIndex: map[*ir.Memory]int32{}}
	p.threads = max(1, k.Group[0]*k.Group[1]*k.Group[2])
	c := &compiler{Program: p, registers: make([]int32, k.NumValues()), buffers: map[*ir.Memory]int32{}}
	for _, param := range k.Params {
		if param.Value != nil {
			p.params = append(p.params, c.register(param.Value))
			continue
		}
		c.buffers[param.Mem] = c.allocate(2)
		p.params = append(p.params, c.buffers[param.Mem])
		c.memory(param.Mem)
	}
	c.block(k.Body, nil, nil)
	if p.cooperates && p.threadBytes() > maxGroupBytes/int64(p.threads) {
		return nil, &ir.Error{Message: fmt.Sprintf("kernel %s: a group's threads need more than the interpreter's limit of %d MiB", k.Name, maxGroupBytes>>20)}
	}
	return p, nil
}

// maxGroupBytes bounds the state of threads that wait for each other, and so all exist at once.
const maxGroupBytes = 1 << 30

func (p *Program) threadBytes() int64 {
	bytes := 8*int64(len(p.initial)) + int64(unsafe.Sizeof(region{}))*int64(len(p.memories))
	for _, m := range p.memories {
		if m.Space == ir.Private {
			bytes += m.Size()
		}
	}
	return bytes
}

// memory numbers m when it is first used, so that arrays which nothing touches cost nothing.
func (c *compiler) memory(m *ir.Memory) int32 {
	index, ok := c.memoryIndex[m]
	if !ok {
		index = int32(len(c.memories))
		c.memoryIndex[m], c.memories = index, append(c.memories, m)
	}
	return index
}

func (c *compiler) allocate(n int) int32 {
	c.initial = append(c.initial, make([]uint64, n)...)
	return int32(len(c.initial) - n)
}

func (c *compiler) register(v *ir.Value) int32 {
	if r, ok := c.fixedRegister(v); ok {
		return r
	}
	if c.registers[v.ID] == 0 {
		c.registers[v.ID] = c.allocate(v.Type.Lanes())
		if v.Op == ir.OpConst {
			for lane := range v.Type.Lanes() {
				c.initial[int(c.registers[v.ID])+lane] = v.Imm
			}
		}
	}
	return c.registers[v.ID]
}

// fixedRegister finds the values that are set before a thread starts.
func (c *compiler) fixedRegister(v *ir.Value) (int32, bool) {
	switch v.Op {
	case ir.OpIndex, ir.OpGroup:
		return regUnit + int32(v.Imm), true
	case ir.OpExtent, ir.OpGroups:
		return regExtent + int32(v.Imm), true
	case ir.OpLocal:
		return regLocal + int32(v.Imm), true
	case ir.OpLane, ir.OpLanes, ir.OpSubgroup, ir.OpSubgroups:
		return regLane + int32(v.Op-ir.OpLane), true
	case ir.OpLen:
		return c.buffers[v.Mem], true
	case ir.OpAddress:
		return c.buffers[v.Mem] + 1, true
	}
	return 0, false
}

func (c *compiler) emit(in instruction) int32 {
	c.code = append(c.code, in)
	return int32(len(c.code) - 1)
}

// plain returns an instruction with v's result and first three operands.
func (c *compiler) plain(code opcode, v *ir.Value) instruction {
	var args [3]int32
	for i, arg := range v.Args[:min(3, len(v.Args))] {
		args[i] = c.register(arg)
	}
	in := instruction{code: code, x: args[0], y: args[1], z: args[2], source: v}
	if v.Type != ir.Void {
		in.to = c.register(v)
	}
	return in
}

func (c *compiler) block(b *ir.Block, branch, loop *exits) {
	for _, v := range b.Values {
		switch v.Op {
		case ir.OpIf:
			inner := &exits{owner: v}
			test := c.emit(c.plain(codeJumpUnless, v))
			c.block(v.Blocks[0], inner, loop)
			c.code[test].to = int32(len(c.code))
			c.block(v.Blocks[1], inner, loop)
			c.land(inner)
		case ir.OpLoop:
			c.assign(v.Blocks[0].Params, v.Args)
			inner := &exits{owner: v, start: int32(len(c.code))}
			c.block(v.Blocks[0], nil, inner)
			c.land(inner)
		case ir.OpYield:
			c.leave(branch, v)
		case ir.OpBreak:
			c.leave(loop, v)
		case ir.OpContinue:
			c.assign(loop.owner.Blocks[0].Params, v.Args)
			c.emit(instruction{code: codeJump, to: loop.start})
		default:
			c.instruction(v)
		}
	}
}

func (c *compiler) leave(e *exits, terminator *ir.Value) {
	c.assign(e.owner.Results, terminator.Args)
	e.jumps = append(e.jumps, c.emit(instruction{code: codeJump}))
}

func (c *compiler) land(e *exits) {
	for _, jump := range e.jumps {
		c.code[jump].to = int32(len(c.code))
	}
}

// assign copies all at once: a loop's carried values may change places.
func (c *compiler) assign(to, from []*ir.Value) {
	sources := make([]int32, len(from))
	for i, v := range from {
		sources[i] = c.register(v)
		if v.Op == ir.OpCarried && v.Owner == to[i].Owner && v != to[i] {
			saved := c.allocate(v.Type.Lanes())
			c.move(saved, sources[i], v.Type.Lanes())
			sources[i] = saved
		}
	}
	for i, v := range to {
		c.move(c.register(v), sources[i], v.Type.Lanes())
	}
}

func (c *compiler) move(to, from int32, lanes int) {
	for lane := range int32(lanes) {
		c.emit(instruction{code: codeMove, to: to + lane, x: from + lane})
	}
}

func (c *compiler) instruction(v *ir.Value) {
	switch op := v.Op; {
	case op.Lanewise():
		c.operator(v)
	case op.Reads(), op.Writes():
		c.access(v)
	case op.GroupWide(), op.SubgroupWide():
		c.cooperates = true
		c.emit(c.plain(codeWait, v))
	case op == ir.OpBitcast:
		c.emit(c.plain(codeBitcast, v))
	case op == ir.OpVector:
		for lane, arg := range v.Args {
			c.move(c.register(v)+int32(lane), c.register(arg), 1)
		}
	case op == ir.OpExtract:
		c.move(c.register(v), c.register(v.Args[0])+int32(v.Imm), 1)
	case op == ir.OpCheck:
		c.show(codeCheck, v, v.Args[1:])
	case op == ir.OpPrint:
		c.show(codePrint, v, v.Args)
	case op == ir.OpReturn:
		c.emit(c.plain(codeReturn, v))
	}
}

func (c *compiler) show(code opcode, v *ir.Value, operands []*ir.Value) {
	in := c.plain(code, v)
	for _, operand := range operands {
		in.shown = append(in.shown, c.register(operand))
	}
	c.emit(in)
}

func (c *compiler) operator(v *ir.Value) {
	t := v.Args[len(v.Args)-1].Type.Scalar()
	in := c.plain(shortCut(v.Op, t), v)
	in.fn, in.mask = arith.For(v.Op, v.Type, t), arith.Mask(t)
	if in.code == codeLess {
		in.mask = 0
		if t.IsSigned() {
			in.mask = 1 << (t.Bits() - 1)
		}
	}
	for range v.Type.Lanes() {
		c.emit(in)
		in.to, in.x, in.y, in.z = in.to+1, in.x+1, in.y+1, in.z+1
	}
}

var (
	intShortCuts = map[ir.Op]opcode{ir.OpAdd: codeAdd, ir.OpMul: codeMul, ir.OpLt: codeLess}
	f32ShortCuts = map[ir.Op]opcode{ir.OpAdd: codeAddF32, ir.OpSub: codeSubF32, ir.OpMul: codeMulF32}
	f64ShortCuts = map[ir.Op]opcode{ir.OpAdd: codeAddF64, ir.OpSub: codeSubF64, ir.OpMul: codeMulF64}
)

func shortCut(op ir.Op, t ir.Type) opcode {
	switch {
	case op == ir.OpSelect:
		return codeSelect
	case t.IsInt():
		return intShortCuts[op]
	case t == ir.F32:
		return f32ShortCuts[op]
	case t == ir.F64:
		return f64ShortCuts[op]
	}
	return codeCall
}
