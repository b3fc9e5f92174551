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
	accesses    []*Access
	registerOf  []int32  // by ID, 1 + the first register of each value; 0 if it has none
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
	codeTarget
	codeJump
	codeRepeat // a jump to the start of a loop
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
	access      *Access
	source      *ir.Value
}

type compiler struct {
	*Program
	keeps    func(*ir.Value) bool
	observed bool
	buffers  map[*ir.Memory]int32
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
	return compile(k, func(*ir.Value) bool { return true }, false)
}

// CompilePart flattens the instructions and carried values that keeps chooses, for launches under
// a Watch. What they need must be among them. The kernel is valid, and has no tiles.
func CompilePart(k *ir.Kernel, keeps func(*ir.Value) bool) (*Program, error) {
	return compile(k, keeps, true)
}

func compile(k *ir.Kernel, keeps func(*ir.Value) bool, observed bool) (*Program, error) {
	p := &Program{kernel: k, registerOf: make([]int32, k.NumValues()), initial: make([]uint64, fixedRegisters), memoryIndex: map[*ir.Memory]int32{}}
	p.threads = max(1, k.Group[0]*k.Group[1]*k.Group[2])
	c := &compiler{Program: p, keeps: keeps, observed: observed, buffers: map[*ir.Memory]int32{}}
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
	if p.cooperates && !observed && p.threadBytes() > maxGroupBytes/int64(p.threads) {
		return nil, &ir.Error{Message: fmt.Sprintf("kernel %s: a group's threads need more than the interpreter's limit of %d MiB", k.Name, maxGroupBytes>>20)}
	}
	return p, nil
}

// maxGroupBytes bounds the state of threads that wait for each other, and so all exist at once.
// Under a Watch, the fuel does that.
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
	if c.registerOf[v.ID] != 0 {
		return c.registerOf[v.ID] - 1
	}
	r, fixed := c.fixedRegister(v)
	if !fixed {
		r = c.allocate(v.Type.Lanes())
	}
	if v.Op == ir.OpConst {
		for lane := range int32(v.Type.Lanes()) {
			c.initial[r+lane] = v.Imm
		}
	}
	c.registerOf[v.ID] = r + 1
	return r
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

//go:noinline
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
		if v.Op != ir.OpYield && !c.keeps(v) {
			continue
		}
		switch v.Op {
		case ir.OpIf:
			c.conditional(v, loop)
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
			c.emit(instruction{code: codeRepeat, to: loop.start})
		default:
			c.instruction(v)
		}
	}
}

func (c *compiler) conditional(v *ir.Value, loop *exits) {
	e := &exits{owner: v}
	test := c.emit(c.plain(codeJumpUnless, v))
	c.block(v.Blocks[0], e, loop)
	otherwise := int32(len(c.code))
	c.block(v.Blocks[1], e, loop)
	// The last yields need not jump to what comes next anyway.
	for n := len(e.jumps); n > 0 && int(e.jumps[n-1]) == len(c.code)-1; n-- {
		c.code, e.jumps = c.code[:len(c.code)-1], e.jumps[:n-1]
	}
	c.code[test].to = min(otherwise, int32(len(c.code)))
	c.land(e)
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
		if !c.keeps(to[i]) {
			continue
		}
		sources[i] = c.register(v)
		if v.Op == ir.OpCarried && v.Owner == to[i].Owner && v != to[i] {
			saved := c.allocate(v.Type.Lanes())
			c.move(saved, sources[i], v.Type.Lanes())
			sources[i] = saved
		}
	}
	for i, v := range to {
		if c.keeps(v) && c.register(v) != sources[i] {
			c.move(c.register(v), sources[i], v.Type.Lanes())
		}
	}
}

//go:noinline
func (c *compiler) move(to, from int32, lanes int) {
	for lane := range int32(lanes) {
		c.emit(instruction{code: codeMove, to: to + lane, x: from + lane})
	}
}

func (c *compiler) instruction(v *ir.Value) {
	switch op := v.Op; {
	case op == ir.OpTarget && c.observed:
		c.show(codeTarget, v)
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
		c.show(codeCheck, v)
	case op == ir.OpPrint:
		c.show(codePrint, v)
	case op == ir.OpReturn:
		c.emit(c.plain(codeReturn, v))
	}
}

// show emits an instruction whose operands are found through Thread.Value.
func (c *compiler) show(code opcode, v *ir.Value) {
	for _, arg := range v.Args {
		c.register(arg)
	}
	c.emit(c.plain(code, v))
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
