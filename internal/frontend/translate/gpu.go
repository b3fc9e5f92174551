package translate

import (
	"fmt"
	"go/types"
	"strings"

	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

var smallFloats = map[string]ir.Type{"Float16": ir.F16, "BFloat16": ir.BF16, "Float8E4M3": ir.F8E4M3, "Float8E5M2": ir.F8E5M2}

var gpuMath = map[string]ir.Op{
	"Exp": ir.OpExp, "Exp2": ir.OpExp2, "Log": ir.OpLog, "Log2": ir.OpLog2, "Rsqrt": ir.OpRsqrt,
	"Sin": ir.OpSin, "Cos": ir.OpCos, "Tanh": ir.OpTanh, "Pow": ir.OpPow, "Dot4": ir.OpDot4,
}

var gpuAtomics = map[string]ir.Op{
	"AtomicAdd": ir.OpAtomicAdd, "AtomicMin": ir.OpAtomicMin, "AtomicMax": ir.OpAtomicMax,
	"AtomicAnd": ir.OpAtomicAnd, "AtomicOr": ir.OpAtomicOr, "AtomicXor": ir.OpAtomicXor,
}

var subgroupOps = map[string]ir.Op{
	"SubgroupSum": ir.OpSubgroupSum, "SubgroupMin": ir.OpSubgroupMin, "SubgroupMax": ir.OpSubgroupMax,
	"SubgroupPrefixSum": ir.OpSubgroupPrefixSum, "SubgroupBallot": ir.OpSubgroupBallot,
	"SubgroupAny": ir.OpSubgroupAny, "SubgroupAll": ir.OpSubgroupAll,
}

// gpu emits the part of package gpu whose Go bodies are only for the CPU device.
func (t *translator) gpu(fn *ssa.Function, args []value) (value, bool) {
	name, signature := fn.Object().Name(), fn.Signature
	result := resultType(signature)
	first := signature.Recv()
	if first == nil && signature.Params().Len() > 0 {
		first = signature.Params().At(0)
	}
	switch {
	case first == nil:
	case tileOps[name] != ir.OpInvalid:
		return t.tileOperation(tileOps[name], fn, args), true
	case typeName(first.Type()) == "gpu.Thread":
		return t.groupOperation(name, args[1:], result)
	case name == "Convert", name == "Float32", strings.HasPrefix(name, "New") && smallFloats[name[len("New"):]] != ir.Void:
		from, to := t.numberType(first.Type()), t.numberType(result)
		number := t.b.Convert(to, t.b.Bitcast(from, args[0].words[0].v))
		return scalar(t.b.Bitcast(t.shape(result).leaves()[0].typ, number)), true
	case signature.Recv() != nil:
	case name == "View":
		return t.view(args[0], t.elemOf(first.Type()), result), true
	case name == "WithGradient":
		return scalar(t.op(ir.OpSurrogate, scalars(args)...)), true
	case gpuAtomics[name] != ir.OpInvalid:
		return scalar(t.atomic(gpuAtomics[name], ir.Ordered, args[0].words[0], t.shape(result), args[1].words[0].v)), true
	case name == "AddRelaxed":
		return scalar(t.atomic(ir.OpAtomicAdd, ir.Relaxed, args[0].words[0], t.shape(result), args[1].words[0].v)), true
	case name == "LoadRelaxed":
		return scalar(t.atomic(ir.OpAtomicLoad, ir.Relaxed, args[0].words[0], t.shape(result))), true
	case name == "StoreRelaxed":
		t.atomic(ir.OpAtomicStore, ir.Relaxed, args[0].words[0], t.elemOf(first.Type()), args[1].words[0].v)
		return value{}, true
	case gpuMath[name] != ir.OpInvalid:
		return scalar(t.op(gpuMath[name], scalars(args)...)), true
	case exactMath[name] != ir.OpInvalid:
		return scalar(t.op(exactMath[name], scalars(args)...)), true
	}
	return value{}, false
}

func (t *translator) groupOperation(name string, args []value, result types.Type) (value, bool) {
	if t.request.Rank > 0 {
		t.refuse("an element kernel has no group of threads", "make gpu.Thread the kernel's first parameter, and add group=256 to its directive")
		return t.poison(result), true
	}
	if v, ok := t.place(name); ok {
		return v, true
	}
	switch name {
	case "Barrier":
		t.b.Barrier()
		t.noteWrite(nil)
		return value{}, true
	case "Shared":
		return single(t.pointTo(t.shared(t.elemOf(result)))), true
	case "Uniform":
		return t.exchange(args[0], t.shape(result), func(v *ir.Value) *ir.Value { return t.b.Op(ir.OpUniform, v) }), true
	case "SubgroupShuffle", "SubgroupBroadcast":
		lane := t.convert(ir.U32, args[1].words[0].v)
		return t.exchange(args[0], t.shape(result), func(v *ir.Value) *ir.Value { return t.b.Op(ir.OpSubgroupShuffle, v, lane) }), true
	}
	if op, ok := subgroupOps[name]; ok {
		return scalar(t.b.Op(op, args[0].words[0].v)), true
	}
	return value{}, false
}

// place emits the methods that say where a thread is.
func (t *translator) place(method string) (value, bool) {
	b := t.b
	wide := func(v *ir.Value) *ir.Value { return t.convert(ir.I64, v) }
	size := func(axis int) *ir.Value { return t.int(int64(t.request.Group[axis])) }
	local := func(axis int) *ir.Value {
		if t.request.Group[axis] == 1 {
			return t.int(0)
		}
		return wide(b.Local(axis))
	}
	group := func(axis int) *ir.Value { return wide(b.Group(axis)) }
	if along, ok := map[string]func(axis int) *ir.Value{
		"Local": local, "Group": group, "GroupSize": size,
		"Groups": func(axis int) *ir.Value { return wide(b.Groups(axis)) },
		"Global": func(axis int) *ir.Value { return t.op(ir.OpAdd, t.op(ir.OpMul, group(axis), size(axis)), local(axis)) },
	}[method]; ok {
		return value{words: []word{{v: along(0)}, {v: along(1)}, {v: along(2)}}}, true
	}
	if number, ok := map[string]func() *ir.Value{"Lane": b.Lane, "Lanes": b.Lanes, "Subgroup": b.Subgroup, "Subgroups": b.Subgroups}[method]; ok {
		return scalar(wide(number())), true
	}
	return value{}, false
}

// shared returns the array of this call site, which is the whole chain of calls from the kernel.
func (t *translator) shared(s *shape) *object {
	switch {
	case s.references > 0:
		t.refuse("shared memory cannot hold pointers, and "+typeName(s.typ)+" has them", "keep indices there")
		return t.refused
	case s.size > maxObjectBytes:
		t.refuse("no device has enough shared memory for a "+typeName(s.typ), "use a buffer")
		return t.refused
	}
	var chain strings.Builder
	for f := t.frame; f != nil; f = f.caller {
		fmt.Fprint(&chain, f.pos, " ")
		if f.run != nil {
			t.refuse("each level of a recursion would need shared memory of its own", "call gpu.Shared before the recursion, and pass the pointer")
			return t.refused
		}
	}
	return t.permanentObject(permanentKey{space: ir.Shared, text: chain.String(), shape: s}, func(obj *object) {
		obj.name, obj.space, obj.size, obj.elem = "shared", ir.Shared, s.size, s.element()
	})
}

// exchange passes each scalar of a value between threads.
func (t *translator) exchange(v value, s *shape, pass func(*ir.Value) *ir.Value) (result value) {
	if s.references > 0 {
		t.refuse("threads cannot exchange pointers, and "+typeName(s.typ)+" has them", "pass an index")
		return t.poison(s.typ)
	}
	if s.big() {
		result = t.spill(t.zero(s), s)
		t.inPieces(s, []word{*result.at, *v.at}, func(piece *shape, refs []word) {
			t.store(refs[0], piece, t.exchange(value{at: &refs[1]}, piece, pass))
		})
		return result
	}
	for _, w := range t.wordsOf(v, s) {
		result.words = append(result.words, word{v: pass(w.v)})
	}
	return result
}

func (t *translator) view(slice value, from *shape, result types.Type) value {
	to := t.elemOf(result)
	if from.references > 0 || to.references > 0 || to.size == 0 {
		t.refuse("gpu.View needs element types that have a size and hold no pointers", "")
		return t.poison(result)
	}
	start, length := slice.words[0], slice.words[1].v
	if from.floats() != nil || to.floats() != nil {
		t.notePunning(start)
	}
	if to.align > from.align {
		aligned := t.op(ir.OpEq, t.op(ir.OpAnd, t.address(start), t.b.Int(ir.U64, to.align-1)), t.b.Int(ir.U64, 0))
		t.check(t.op(ir.OpOr, aligned, t.op(ir.OpEq, length, t.int(0))), "misaligned view")
		// An argument array lies wherever its own type allows.
		start = retargeted(start, func(x *target) { x.unaligned = x.unaligned || x.space == ir.Argument })
	}
	if from.size != to.size {
		length = t.op(ir.OpDiv, t.op(ir.OpMul, length, t.int(from.size)), t.int(to.size))
	}
	return value{words: []word{start, {v: length}, {v: length}}}
}
