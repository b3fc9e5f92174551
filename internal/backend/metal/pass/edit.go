package pass

import (
	"maps"
	"slices"

	"github.com/gokiln/kiln/internal/backend/metal/expr"
	"github.com/gokiln/kiln/llvm"
)

// A rule returns what stands for an instruction: itself, a value made with b, or nil if it just goes.
type rule func(b *llvm.Builder, in *llvm.Instr) llvm.Value

// rewrite applies a rule to each instruction of f.
func (u *unit) rewrite(f *llvm.Function, apply rule) {
	b, with := llvm.NewBuilder(u.m), map[llvm.Value]llvm.Value{}
	for _, block := range f.Blocks {
		old := block.Instrs
		block.Instrs = make([]*llvm.Instr, 0, len(old))
		b.AtEnd(block)
		for _, in := range old {
			start := len(block.Instrs)
			b.Loc = in.Loc
			v := apply(b, in)
			for _, added := range block.Instrs[start:] {
				added.Pos = in.Pos
				if v == llvm.Value(added) && added.Typ != llvm.Void {
					added.Name = in.Name
				}
			}
			if v == llvm.Value(in) {
				block.Instrs = append(block.Instrs, in)
			} else if v != nil {
				with[in] = v
			}
		}
	}
	replace(f, with)
}

func (u *unit) rewriteAll(apply rule) {
	for _, f := range u.definitions() {
		u.rewrite(f, apply)
	}
}

// replace is [llvm.Function.Replace] where a replacement may itself be replaced.
func replace(f *llvm.Function, with map[llvm.Value]llvm.Value) {
	var resolve func(v llvm.Value) llvm.Value
	resolve = func(v llvm.Value) llvm.Value {
		next, ok := with[v]
		if !ok {
			return v
		}
		delete(with, v) // ends a cycle, which unreachable code may have
		with[v] = resolve(next)
		return with[v]
	}
	for _, v := range slices.Collect(maps.Keys(with)) {
		resolve(v)
	}
	if len(with) > 0 {
		f.Replace(with)
	}
}

// mapOperands replaces each operand of f's instructions, numbered as Operands yields them.
// The builder stands where the operand is needed: for a phi, at the end of the edge's source.
func (u *unit) mapOperands(f *llvm.Function, change func(b *llvm.Builder, in *llvm.Instr, i int, v llvm.Value) llvm.Value) {
	var phis []*llvm.Instr
	u.rewrite(f, func(b *llvm.Builder, in *llvm.Instr) llvm.Value {
		if in.Op == llvm.OpPhi {
			phis = append(phis, in)
			return in
		}
		i := 0
		for slot := range in.Operands() {
			*slot = change(b, in, i, *slot)
			i++
		}
		return in
	})
	b := llvm.NewBuilder(u.m)
	for _, phi := range phis {
		done := map[*llvm.Block]llvm.Value{} // edges from one block must agree
		for i := 0; i < len(phi.Args); i += 2 {
			from := phi.Args[i+1].(*llvm.Block)
			if done[from] == nil {
				last := from.Terminator()
				from.Instrs, b.Loc = from.Instrs[:len(from.Instrs)-1], last.Loc
				done[from] = change(b.AtEnd(from), phi, i, phi.Args[i])
				from.Instrs = append(from.Instrs, last)
			}
			phi.Args[i] = done[from]
		}
	}
}

// appendTo adds an instruction as it is, although its operands may not have their final types yet.
func appendTo(b *llvm.Builder, in *llvm.Instr) *llvm.Instr {
	in.Block = b.Block()
	in.Block.Instrs = append(in.Block.Instrs, in)
	return in
}

// prepend puts what fill builds at the start of f.
func (u *unit) prepend(f *llvm.Function, fill func(b *llvm.Builder)) {
	entry := f.Blocks[0]
	rest := entry.Instrs
	entry.Instrs = nil
	fill(llvm.NewBuilder(u.m).AtEnd(entry))
	for _, in := range entry.Instrs {
		in.Pos = f.Pos
	}
	entry.Instrs = append(entry.Instrs, rest...)
}

// resign gives f the signature that its parameters have now, with that result.
func resign(f *llvm.Function, result *llvm.Type) {
	signature := llvm.Func
	if f.ValueType.Variadic {
		signature = llvm.VariadicFunc
	}
	f.SetSignature(signature(result, mapped(f.Params, (*llvm.Param).Type)...))
}

// addParam appends a parameter to f. Calls need passArguments.
func addParam(f *llvm.Function, name string, t *llvm.Type, attrs ...llvm.Attr) *llvm.Param {
	p := &llvm.Param{Name: name, Typ: t, Func: f}
	f.Attrs.SetParam(len(f.Params), attrs)
	f.Params = append(f.Params, p)
	resign(f, f.ValueType.Elem)
	return p
}

// passArguments gives a direct call the arguments for the parameters that its callee has gained.
func passArguments(call *llvm.Instr, args ...llvm.Value) {
	fixed, attrs := len(call.Call.Sig.Fields), &call.Call.Attrs
	call.Args = slices.Concat(call.Args[:fixed], args, call.Args[fixed:])
	if len(attrs.Params) > fixed {
		attrs.Params = slices.Concat(attrs.Params[:fixed], make([]llvm.AttrSet, len(args)), attrs.Params[fixed:])
	}
	call.Call.Sig = call.Callee().ValueType
	call.Flags &^= llvm.MustTail
}

// dropEdges takes out of a block's phis the edges from the blocks that match.
func dropEdges(block *llvm.Block, gone func(from *llvm.Block) bool) {
	for _, phi := range block.Instrs {
		if phi.Op != llvm.OpPhi {
			return
		}
		var kept []llvm.Value
		for edge := range slices.Chunk(phi.Args, 2) {
			if !gone(edge[1].(*llvm.Block)) {
				kept = append(kept, edge...)
			}
		}
		phi.Args = kept
	}
}

// dropUnreachable removes the blocks that the entry does not lead to.
func dropUnreachable(f *llvm.Function) {
	reached := map[*llvm.Block]bool{f.Blocks[0]: true}
	for work := f.Blocks[:1:1]; len(work) > 0; work = work[1:] {
		for next := range work[0].Terminator().Successors() {
			if !reached[next] {
				reached[next], work = true, append(work, next)
			}
		}
	}
	if len(reached) == len(f.Blocks) {
		return
	}
	gone := func(b *llvm.Block) bool { return !reached[b] }
	f.Blocks = slices.DeleteFunc(f.Blocks, gone)
	for _, block := range f.Blocks {
		dropEdges(block, gone)
	}
}

// dropUnusedCasts removes the bit casts that nothing uses.
func dropUnusedCasts(f *llvm.Function) {
	uses := map[llvm.Value]int{}
	for in := range f.Instrs() {
		for slot := range in.Operands() {
			v := *slot
			if wrapper, ok := v.(*llvm.MDValue); ok {
				v = wrapper.Value
			}
			if cast, ok := v.(*llvm.Instr); ok && cast.Op == llvm.OpBitCast {
				uses[cast]++
			}
		}
	}
	for _, block := range slices.Backward(f.Blocks) {
		for i, in := range slices.Backward(block.Instrs) {
			if in.Op == llvm.OpBitCast && uses[in] == 0 {
				uses[in.Args[0]]--
				block.Instrs[i] = nil
			}
		}
		block.Instrs = slices.DeleteFunc(block.Instrs, func(in *llvm.Instr) bool { return in == nil })
	}
}

func i32(n int) llvm.Value    { return llvm.ConstInt(llvm.I32, int64(n)) }
func i64(n uint64) llvm.Value { return llvm.ConstInt(llvm.I64, int64(n)) }

func number(t *llvm.Type, n int64) llvm.Value { return expr.Splat(t, llvm.ConstInt(t.Scalar(), n)) }

func bitcast(b *llvm.Builder, v llvm.Value, t *llvm.Type) llvm.Value {
	if v.Type() == t {
		return v
	}
	return b.Cast(llvm.OpBitCast, v, t)
}

// pointAt returns a pointer to the same place, as one to a t.
func pointAt(b *llvm.Builder, pointer llvm.Value, t *llvm.Type) llvm.Value {
	return bitcast(b, pointer, b.Module.PointerTo(t, spaceOf(pointer)))
}

func spaceOf(pointer llvm.Value) int { return pointer.Type().Scalar().AddrSpace }

// resize truncates or extends an integer.
func resize(b *llvm.Builder, v llvm.Value, t *llvm.Type, signed bool) llvm.Value {
	switch from, to := v.Type().Scalar().Bits, t.Scalar().Bits; {
	case from == to:
		return v
	case from > to:
		return b.Cast(llvm.OpTrunc, v, t)
	case signed:
		return b.Cast(llvm.OpSExt, v, t)
	}
	return b.Cast(llvm.OpZExt, v, t)
}

// relane returns the first lanes of a vector, followed by undefined ones if it has too few.
func relane(b *llvm.Builder, v llvm.Value, lanes uint64) llvm.Value {
	mask := make([]llvm.Value, lanes)
	for i := range mask {
		mask[i] = i32(i)
	}
	return b.Op(llvm.OpShuffleVector, v, llvm.Undef(v.Type()), llvm.ConstAggregate(llvm.Vector(lanes, llvm.I32), mask...))
}

// laneByLane applies a scalar operation to each lane of those operands that are vectors.
func laneByLane(b *llvm.Builder, result *llvm.Type, args []llvm.Value, op func(lane []llvm.Value) llvm.Value) llvm.Value {
	if !result.IsVector() {
		return op(args)
	}
	var all llvm.Value = llvm.Undef(result)
	for i := range int(result.Len) {
		lane := mapped(args, func(v llvm.Value) llvm.Value {
			if v.Type().IsVector() {
				return b.Op(llvm.OpExtractElement, v, i32(i))
			}
			return v
		})
		all = b.Op(llvm.OpInsertElement, all, op(lane), i32(i))
	}
	return all
}
