package ir

import (
	"fmt"
	"strconv"
)

// The limits that the verifier sets. Devices have tighter ones, which are checked when a kernel is loaded.
const (
	maxNesting      = 1000    // conditionals and loops inside each other
	maxGroupThreads = 1 << 16 // threads in a group
	maxGrid         = 1<<32 - 1
	maxSpaceBytes   = 1 << 26 // all the arrays of one address space together
)

// Verify returns an [*Error] for the first rule of the IR that k breaks, and nil if there is none.
// The message shows the instruction as [Kernel.String] does.
func Verify(k *Kernel) error {
	if k == nil {
		return &Error{Message: "the kernel is nil"}
	}
	if bad := findFlaw(k); bad != nil {
		p := newPrinter(k)
		p.kernel() // gives the values their numbers
		return bad.error(p)
	}
	return nil
}

// A flaw is a broken rule. It is in an instruction, in a memory, or else in the kernel's header.
type flaw struct {
	value   *Value
	memory  *Memory
	message string
}

func (f *flaw) error(p *printer) *Error {
	e, subject := &Error{}, ""
	switch {
	case f.value != nil:
		e.Pos, subject = f.value.Pos, "`"+p.excerpt(f.value)+"`: "
	case f.memory != nil:
		subject = p.memoryLabel(f.memory) + ": "
	}
	e.Message = "kernel " + quoteName(p.k.Name) + ": " + subject + f.message
	return e
}

type verifier struct {
	k        *Kernel
	defined  []*Value // by ID
	visible  []bool   // by ID
	memories map[*Memory]bool
	bytes    [Private + 1]int64
}

// A nest says where a block is.
type nest struct {
	owner, loop *Value
	mapping     *Value // the map of a tile that it is in
	depth       int
}

func findFlaw(k *Kernel) *flaw {
	c := &verifier{k: k, defined: make([]*Value, k.values), visible: make([]bool, k.values), memories: map[*Memory]bool{}}
	if message := checkHeader(k); message != "" {
		return &flaw{message: message}
	}
	if bad := c.declarations(); bad != nil {
		return bad
	}
	return c.block(k.Body, nest{})
}

func checkHeader(k *Kernel) string {
	switch {
	case k.Name == "":
		return "it has no name"
	case k.Rank < 0 || k.Rank > 3 || k.Rank == 0 && k.Group == [3]int{}:
		return "it needs a rank of 1 to 3, or a group size"
	case k.Rank > 0 && (k.Group != [3]int{} || k.Grid != [3]int{}):
		return "an element kernel has no group size and no grid"
	case k.Rank > 0:
		return ""
	}
	threads := int64(1)
	for axis, n := range k.Group {
		if n < 1 {
			return fmt.Sprintf("the group size %v must be at least 1 on every axis", k.Group)
		}
		threads *= int64(min(n, maxGroupThreads+1))
		if threads > maxGroupThreads {
			return fmt.Sprintf("the group size %v is past the limit of %d threads", k.Group, maxGroupThreads)
		}
		if groups := int64(k.Grid[axis]); k.Grid != [3]int{} && (groups < 1 || groups > maxGrid) {
			return fmt.Sprintf("the grid %v must have 1 to %d groups on every axis", k.Grid, int64(maxGrid))
		}
	}
	return ""
}

func (c *verifier) declarations() *flaw {
	for i, p := range c.k.Params {
		var message string
		switch {
		case (p.Value == nil) == (p.Mem == nil):
			message = "needs either a value or a memory"
		case p.Mem != nil:
			if message := c.declare(p.Mem, Buffer, Argument); message != "" {
				return &flaw{memory: p.Mem, message: message}
			}
		case p.Value.Op != OpParam || !p.Value.Type.valid() || p.Value.Type.Lanes() > 1:
			message = fmt.Sprintf("must be a scalar parameter, but is %v of type %v", p.Value.Op, p.Value.Type)
		case !c.define(p.Value):
			message = "is listed twice, or belongs to another kernel"
		}
		if message != "" {
			return &flaw{message: fmt.Sprintf("parameter %d (%s) %s", i+1, strconv.Quote(p.Name), message)}
		}
	}
	for _, m := range c.k.Arrays {
		if m == nil {
			return &flaw{message: "an array is nil"}
		}
		if message := c.declare(m, Constant, Private); message != "" {
			return &flaw{memory: m, message: message}
		}
	}
	return nil
}

func (c *verifier) declare(m *Memory, first, last Space) string {
	switch {
	case c.memories[m]:
		return "it is listed twice"
	case m.Space < first || m.Space > last:
		return fmt.Sprintf("%v memory is in the wrong list: buffers and arguments are parameters, and the rest are arrays", m.Space)
	case !m.Elem.valid():
		return fmt.Sprintf("%v is not a type of element", m.Elem)
	case m.Stride < 0 || m.Count < 0:
		return "its size is negative"
	case m.Stride%int64(m.Elem.Scalar().Size()) != 0:
		return fmt.Sprintf("the stride %d is not a multiple of the size of %v", m.Stride, m.Elem.Scalar())
	case m.Space == Buffer && m.Count != 0:
		return "a buffer has no fixed count"
	case m.Space == Shared && c.k.Rank != 0:
		return "shared memory needs a group kernel"
	case m.Stride > 0 && m.Count > (maxSpaceBytes-c.bytes[m.Space])/m.Stride:
		return fmt.Sprintf("%v memory is past the limit of %d MiB", m.Space, maxSpaceBytes>>20)
	case m.Space == Constant && int64(len(m.Data)) != m.Size():
		return fmt.Sprintf("it has %d bytes of data for %d elements of %d bytes", len(m.Data), m.Count, m.Stride)
	case m.Space != Constant && len(m.Data) > 0:
		return "only a constant array has data"
	}
	c.memories[m] = true
	c.bytes[m.Space] += m.Size()
	return checkFloats(m)
}

// define makes v visible. It is false if v's ID is not its own.
func (c *verifier) define(v *Value) bool {
	if v.ID < 0 || v.ID >= len(c.defined) || c.defined[v.ID] != nil {
		return false
	}
	c.defined[v.ID], c.visible[v.ID] = v, true
	return true
}

// defineOwned defines the carried values or the results of owner.
func (c *verifier) defineOwned(values []*Value, op Op, owner *Value) *flaw {
	for i, v := range values {
		if v == nil || v.Op != op || v.Owner != owner || !v.Type.valid() || !c.define(v) {
			return &flaw{value: owner, message: fmt.Sprintf("%v value %d needs that op, a type, this owner and an ID of its own", op, i+1)}
		}
	}
	return nil
}

func (c *verifier) block(b *Block, in nest) *flaw {
	switch {
	case b == nil:
		return &flaw{value: in.owner, message: "a block is nil"}
	case in.depth > maxNesting:
		return &flaw{value: in.owner, message: tooDeep}
	case len(b.Params) > 0 && (in.owner == nil || in.owner.Op != OpLoop):
		return &flaw{value: in.owner, message: "only a loop's block has parameters"}
	}
	if bad := c.defineOwned(b.Params, OpCarried, in.owner); bad != nil {
		return bad
	}
	for i, v := range b.Values {
		if v == nil {
			return &flaw{value: in.owner, message: "an instruction is nil"}
		}
		if i > 0 && b.Values[i-1].Op.Terminates() {
			return &flaw{value: v, message: fmt.Sprintf("it follows %v, which ends the block", b.Values[i-1].Op)}
		}
		if bad := c.instruction(v, in); bad != nil {
			return bad
		}
	}
	if b.Terminator() == nil {
		return &flaw{value: in.owner, message: "a block does not end in yield, break, continue or return"}
	}
	c.hide(b.Params)
	c.hide(b.Values)
	return nil
}

var tooDeep = fmt.Sprintf("blocks are nested past the limit of %d", maxNesting)

func (c *verifier) hide(values []*Value) {
	for _, v := range values {
		c.visible[v.ID] = false
		for _, result := range v.Results {
			c.visible[result.ID] = false
		}
	}
}

func (c *verifier) instruction(v *Value, in nest) *flaw {
	message := c.shape(v)
	if message == "" {
		message = c.types(v, in)
	}
	if message == "" && !c.define(v) {
		message = "it is listed twice, or belongs to another kernel"
	}
	if message != "" {
		return &flaw{value: v, message: message}
	}
	if len(v.Blocks) == 0 {
		return nil
	}
	if bad := c.defineOwned(v.Results, OpResult, v); bad != nil {
		return bad
	}
	c.hide(v.Results)
	inner := nest{owner: v, loop: in.loop, mapping: in.mapping, depth: in.depth + 1}
	if v.Op == OpLoop {
		inner.loop = v
	} else if v.Op == OpTileMap {
		inner.loop, inner.mapping = nil, v
	}
	for _, b := range v.Blocks {
		if bad := c.block(b, inner); bad != nil {
			return bad
		}
	}
	for _, result := range v.Results {
		c.visible[result.ID] = true
	}
	return nil
}

// shape checks all that the rules for types take for granted.
func (c *verifier) shape(v *Value) string {
	if v.Op <= OpResult || v.Op >= opCount {
		return fmt.Sprintf("%v is not an instruction", v.Op)
	}
	if arity := ops[v.Op].arity; arity != variadic && len(v.Args) != arity {
		return fmt.Sprintf("%v takes %s, not %d", v.Op, count(arity, "operand"), len(v.Args))
	}
	for i, arg := range v.Args {
		if message := c.operand(arg); message != "" {
			return fmt.Sprintf("operand %d %s", i+1, message)
		}
	}
	switch blocks := v.Op.blocks(); {
	case len(v.Blocks) != blocks:
		return fmt.Sprintf("%v has %s, not %d", v.Op, count(blocks, "block"), len(v.Blocks))
	case (blocks == 0 || v.Op == OpTileMap) && len(v.Results) > 0:
		return "only conditionals and loops have several results"
	case v.Op.namesMemory() && v.Mem == nil:
		return "the memory is nil"
	case v.Op.namesMemory() && !c.memories[v.Mem]:
		return "the memory is not one of this kernel's"
	case v.Flags != 0 && !v.Flags.suit(v.Op):
		return fmt.Sprintf("%v cannot be marked %v", v.Op, v.Flags)
	case !v.Op.givesValue() && v.Type != Void:
		return fmt.Sprintf("%v gives no value", v.Op)
	case v.Op.givesValue() && !v.Type.valid():
		return fmt.Sprintf("the result needs a type of 1 to %d lanes", MaxLanes)
	}
	return ""
}

func (c *verifier) operand(v *Value) string {
	if v == nil {
		return "is nil"
	}
	known := v.ID >= 0 && v.ID < len(c.defined) && c.defined[v.ID] == v
	switch {
	case v.Op == OpConst && !v.Type.valid():
		return fmt.Sprintf("is a constant of %v, which is not a type", v.Type)
	case v.Op == OpConst && !known:
		if c.k.constants[constant{v.Type, v.Imm}] != v || !c.define(v) {
			return "is a constant that this kernel's Const did not make"
		}
	case !known:
		return "is not defined before this, or belongs to another kernel"
	case !c.visible[v.ID]:
		return "is out of scope: a value leaves its block only in a variable, or through yield or break"
	case v.Type == Void:
		return "gives no value"
	}
	return ""
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
