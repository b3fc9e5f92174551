package emit

import (
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/llvm"
)

// A join is a block that several edges reach, each with values for its phis.
type join struct {
	block   *llvm.Block
	phis    []*llvm.Instr
	reached bool
}

type loop struct{ head, exit *join }

// newJoin defines values as the phis of a block that is not placed yet.
func (e *emitter) newJoin(values []*ir.Value) *join {
	j := &join{block: &llvm.Block{Func: e.function}}
	b := llvm.NewBuilder(e.Module).AtEnd(j.block)
	for _, v := range values {
		phi := b.Phi(typeOf(v.Type))
		j.phis, e.values[v.ID] = append(j.phis, phi), phi
	}
	return j
}

func (e *emitter) jump(j *join, args []*ir.Value) {
	for i, arg := range args {
		j.phis[i].AddIncoming(e.value(arg), e.Block())
	}
	j.reached = true
	e.Br(j.block)
}

// enter goes on in a join, and reports whether anything leads there.
func (e *emitter) enter(j *join) bool {
	if j.reached {
		e.function.Blocks = append(e.function.Blocks, j.block)
		e.AtEnd(j.block)
	}
	return j.reached
}

func (e *emitter) block(b *ir.Block, merge *join, inner *loop) {
	for _, v := range b.Values {
		switch v.Op {
		case ir.OpIf:
			if !e.conditional(v, inner) {
				return
			}
		case ir.OpLoop:
			if !e.loop(v) {
				return
			}
		case ir.OpYield:
			e.jump(merge, v.Args)
		case ir.OpBreak:
			e.jump(inner.exit, v.Args)
		case ir.OpContinue:
			e.jump(inner.head, v.Args)
		case ir.OpReturn:
			e.Ret()
		default:
			e.values[v.ID] = e.instruction(v)
		}
	}
}

func (e *emitter) conditional(v *ir.Value, inner *loop) bool {
	merge, arms := e.newJoin(v.Results), [2]*join{e.newJoin(nil), e.newJoin(nil)}
	e.CondBr(e.value(v.Args[0]), arms[0].block, arms[1].block)
	for i, arm := range arms {
		arm.reached = true
		e.enter(arm)
		e.block(v.Blocks[i], merge, inner)
	}
	return e.enter(merge)
}

func (e *emitter) loop(v *ir.Value) bool {
	l := &loop{e.newJoin(v.Blocks[0].Params), e.newJoin(v.Results)}
	e.jump(l.head, v.Args)
	e.enter(l.head)
	e.block(v.Blocks[0], nil, l)
	return e.enter(l.exit)
}

func (e *emitter) instruction(v *ir.Value) llvm.Value {
	args := make([]llvm.Value, len(v.Args))
	for i, arg := range v.Args {
		args[i] = e.value(arg)
	}
	switch {
	case v.Op == ir.OpTarget:
		return e.multiplyAccumulate(args)
	case v.Mem != nil:
		return e.memory(v, args)
	case len(args) == 0 || v.Op.SubgroupWide():
		return e.thread(v, args)
	case isCall(v):
		return e.callFloat64(v, args)
	case v.Op == ir.OpVector:
		return e.vector(typeOf(v.Type), args...)
	case v.Op == ir.OpExtract:
		return e.Op(llvm.OpExtractElement, args[0], i32(int(v.Imm)))
	case v.Op == ir.OpSelect:
		return e.Op(llvm.OpSelect, args...)
	case v.Op == ir.OpBitcast:
		return e.bitcast(args[0], typeOf(v.Type))
	case v.Op == ir.OpConvert:
		return e.convert(args[0], v.Args[0].Type, v.Type)
	case v.Args[0].Type.IsFloat():
		return e.float(v.Op, args)
	}
	return e.integer(v, args)
}

// vector returns a t that starts with those lanes.
func (e *emitter) vector(t *llvm.Type, lanes ...llvm.Value) llvm.Value {
	var all llvm.Value = llvm.Undef(t)
	for i, lane := range lanes {
		all = e.Op(llvm.OpInsertElement, all, lane, i32(i))
	}
	return all
}
