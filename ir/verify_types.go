package ir

import (
	"fmt"
	"strings"
)

func (t Type) valid() bool { return t.Scalar() != Void && t.Lanes() <= MaxLanes }

func (t Type) class() class {
	switch {
	case t.IsFloat():
		return floats
	case t.IsInt():
		return ints
	}
	return bools
}

func (op Op) blocks() int {
	switch op {
	case OpIf:
		return 2
	case OpLoop, OpTileMap:
		return 1
	}
	return 0
}

func (op Op) accesses() bool { return op.has(reads | writes) }
func (op Op) namesMemory() bool {
	return op.accesses() || op == OpLen || op == OpAddress || op.movesTile() || op == OpTarget
}

func (op Op) givesValue() bool {
	return op.has(pure|reads|subgroupWide) || op == OpUniform ||
		op == OpTile || op == OpTileTranspose || op == OpTileElement || op == OpTileIndex
}

// types applies the rules of v's op. Like those below, it returns what is wrong, or "".
func (c *verifier) types(v *Value, in nest) string {
	if message := checkTileContext(v, in); message != "" {
		return message
	}
	groupOnly := v.Op.has(groupWide|subgroupWide) || v.Op.OnTiles() || OpLocal <= v.Op && v.Op <= OpSubgroups
	switch {
	case groupOnly && c.k.Rank != 0:
		return fmt.Sprintf("%v needs a group kernel", v.Op)
	case v.Op.OnTiles():
		return checkTile(v)
	case v.Op == OpTarget, v.Op == OpYield && in.owner != nil && in.owner == in.mapping:
		return ""
	case v.Op <= OpSubgroups:
		return checkPosition(v, c.k.Rank)
	case v.Op.Lanewise(), v.Op == OpUniform:
		return checkOperator(v)
	case v.Op.accesses():
		return checkAccess(v)
	case v.Op.SubgroupWide():
		return checkSubgroup(v)
	case v.Op.Terminates():
		return checkTerminator(v, in)
	}
	switch v.Op {
	case OpBitcast, OpVector, OpExtract:
		return checkRegrouping(v)
	case OpLen, OpAddress:
		if v.Mem.Space != Buffer {
			return fmt.Sprintf("%v needs a buffer, not %v memory", v.Op, v.Mem.Space)
		}
		if v.Op == OpLen {
			return wantResult(v, I64)
		}
		return wantResult(v, U64)
	case OpCheck:
		if len(v.Args) < 1 || len(v.Args) > 3 {
			return "check takes a condition and up to two more operands"
		}
		return firstOf(wantOperand(v, 0, Bool), checkText(v.Text, v.Args[1:]))
	case OpPrint:
		return checkText(v.Text, v.Args)
	case OpIf:
		return wantOperand(v, 0, Bool)
	case OpLoop:
		if v.Blocks[0] != nil {
			return wantOperands(v, v.Blocks[0].Params, "the loop carries")
		}
	}
	return ""
}

func firstOf(messages ...string) string {
	for _, message := range messages {
		if message != "" {
			return message
		}
	}
	return ""
}

func wantResult(v *Value, t Type) string {
	if v.Type != t {
		return fmt.Sprintf("the result is %v, but must be %v", v.Type, t)
	}
	return ""
}

func wantOperand(v *Value, i int, t Type) string {
	if v.Args[i].Type != t {
		return fmt.Sprintf("operand %d is %v, but must be %v", i+1, v.Args[i].Type, t)
	}
	return ""
}

// wantRest requires the operands from first on to be of type t.
func wantRest(v *Value, first int, t Type) string {
	for i := first; i < len(v.Args); i++ {
		if message := wantOperand(v, i, t); message != "" {
			return message
		}
	}
	return ""
}

// wantOperands matches v's operands with the values that receive them.
func wantOperands(v *Value, receivers []*Value, who string) string {
	if len(v.Args) != len(receivers) {
		return fmt.Sprintf("it has %s, but %s %d", count(len(v.Args), "operand"), who, len(receivers))
	}
	for i, r := range receivers {
		if r != nil && r.Type != v.Args[i].Type {
			return wantOperand(v, i, r.Type)
		}
	}
	return ""
}

func wantClass(op Op, t Type) string {
	if ops[op].operands&t.class() == 0 {
		return fmt.Sprintf("%v is not defined on %v", op, t)
	}
	return ""
}

func checkPosition(v *Value, rank int) string {
	t, axes := U32, 3
	if v.Op == OpIndex || v.Op == OpExtent {
		t, axes = I64, rank
	}
	switch {
	case axes == 0:
		return fmt.Sprintf("%v needs an element kernel", v.Op)
	case v.Op.has(hasAxis) && v.Imm >= uint64(axes):
		return fmt.Sprintf("the axis must be from 0 to %d", axes-1)
	}
	return wantResult(v, t)
}

func checkOperator(v *Value) string {
	if v.Op == OpSelect {
		t := v.Args[1].Type
		return firstOf(wantOperand(v, 0, Bool.Vector(t.Lanes())), wantOperand(v, 2, t), wantResult(v, t))
	}
	t := v.Args[0].Type
	result := t
	switch {
	case v.Op.Compares():
		result = Bool.Vector(t.Lanes())
	case v.Op == OpConvert:
		result = v.Type.Vector(t.Lanes())
	case v.Op == OpDot4 && t.Bits() != 32:
		return fmt.Sprintf("dot4 is not defined on %v", t)
	}
	return firstOf(wantRest(v, 1, t), wantClass(v.Op, t), wantResult(v, result))
}

func checkRegrouping(v *Value) string {
	if v.Op == OpVector {
		if len(v.Args) < 2 || len(v.Args) > MaxLanes {
			return fmt.Sprintf("a vector has 2 to %d lanes", MaxLanes)
		}
		return firstOf(wantRest(v, 0, v.Type.Scalar()), wantResult(v, v.Type.Vector(len(v.Args))))
	}
	t := v.Args[0].Type
	switch {
	case v.Op == OpBitcast && t.Size() != v.Type.Size():
		return fmt.Sprintf("%v has %s, but %v has %d", t, count(t.Size(), "byte"), v.Type, v.Type.Size())
	case v.Op == OpBitcast:
		return firstOf(wantClass(v.Op, t), wantClass(v.Op, v.Type))
	case t.Lanes() == 1 || v.Imm >= uint64(t.Lanes()):
		return fmt.Sprintf("%v has no lane %d", t, int64(v.Imm))
	}
	return wantResult(v, t.Scalar())
}

func checkAccess(v *Value) string {
	m, t := v.Mem, v.Type
	if !v.Op.Reads() {
		t = v.Args[1].Type
	}
	switch index := v.Args[0].Type; {
	case !index.IsInt() || index.Lanes() > 1:
		return fmt.Sprintf("the index is %v, but must be an integer", index)
	case v.Op.Writes() && (m.Space == Buffer && m.ReadOnly || m.Space == Argument || m.Space == Constant):
		return "the memory is read-only"
	case !v.Op.Atomic() && (v.Imm&(v.Imm-1) != 0 || v.Imm > 256):
		return "the alignment must be a power of two up to 256"
	case !v.Op.Atomic():
		return ""
	case m.Space != Buffer && m.Space != Shared:
		return fmt.Sprintf("atomics need a buffer or shared memory, not %v memory", m.Space)
	case t.Lanes() > 1 || t.Bits() < 32:
		return fmt.Sprintf("atomics need a scalar of 32 or 64 bits, not %v", t)
	case v.Imm != Ordered && v.Imm != Relaxed:
		return "the ordering must be Ordered or Relaxed"
	}
	return firstOf(wantRest(v, 1, t), wantClass(v.Op, t))
}

func checkSubgroup(v *Value) string {
	t := v.Args[0].Type
	if t.Lanes() > 1 {
		return fmt.Sprintf("%v takes a scalar, not %v", v.Op, t)
	}
	result := t
	if v.Op == OpSubgroupBallot {
		result = U64
	}
	return firstOf(wantClass(v.Op, t), wantRest(v, 1, U32), wantResult(v, result))
}

func checkTerminator(v *Value, in nest) string {
	switch {
	case v.Op == OpReturn:
		return ""
	case v.Op == OpYield && (in.owner == nil || in.owner.Op != OpIf):
		return "yield can end only a block of a conditional"
	case v.Op == OpYield:
		return wantOperands(v, in.owner.Results, "the conditional gives")
	case in.loop == nil:
		return fmt.Sprintf("%v is outside a loop", v.Op)
	case v.Op == OpBreak:
		return wantOperands(v, in.loop.Results, "the loop gives")
	}
	return wantOperands(v, in.loop.Blocks[0].Params, "the loop carries")
}

func checkText(text string, operands []*Value) string {
	for _, v := range operands {
		if t := v.Type; t.Lanes() > 1 || t.IsFloat() && t.Bits() < 32 {
			return fmt.Sprintf("%v cannot be shown: only bool, integers, f32 and f64 can", t)
		}
	}
	text = strings.ReplaceAll(text, "{{", "_")
	if n := strings.Count(text, "{}") + strings.Count(text, "{+}") + strings.Count(text, "{s}"); n != len(operands) {
		return fmt.Sprintf("the text has %s for %s", count(n, "placeholder"), count(len(operands), "operand"))
	}
	return ""
}
