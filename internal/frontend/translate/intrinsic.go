package translate

import (
	"go/types"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/frontend/source"
	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

// intrinsic emits a function that is known by name, and reports whether fn is one.
func (t *translator) intrinsic(fn *ssa.Function, args []value) (value, bool) {
	obj := fn.Object()
	if obj == nil || obj.Pkg() == nil || isWrapper(fn) {
		return value{}, false
	}
	method := fn.Signature.Recv() != nil
	switch path := obj.Pkg().Path(); {
	case path == source.GPUPath:
		return t.gpu(fn, args)
	case method && t.runsOnce(fn):
		return value{}, true
	case method && path == "sync":
		return t.sync(fn, args)
	case path == "unique":
		return t.unique(fn, args)
	case path == "internal/godebug":
		return t.zeroResult(fn), true // each setting has its default
	case path == "log" && t.frame.dependency && (strings.HasPrefix(obj.Name(), "Fatal") || strings.HasPrefix(obj.Name(), "Panic")):
		t.require(t.b.Bool(false), "log."+obj.Name()+" was called")
		return value{}, true
	case method:
	case path == "sync" && strings.HasPrefix(obj.Name(), "Once"):
		return t.onceFunction(fn, args[0]), true
	case strings.HasPrefix(obj.Name(), "kiln") && t.program.FileAt(obj.Pos()).Package.Standard:
		return t.reflection(obj.Name(), args)
	case path == "errors" && obj.Name() == "As":
		return t.callSupport("As", args...), true
	case path == "reflect" && obj.Name() == "DeepEqual":
		return scalar(t.deepEqual(t.shape(anyType), args[0], args[1], nil)), true
	case t.isSupport(fn) && obj.Name() == "assign":
		return t.assignError(args[0].words[0], args[1].words[0]), true
	case path == "runtime" && slices.Contains([]string{"GC", "Gosched", "KeepAlive"}, obj.Name()):
		return value{}, true // only finalisers and goroutines could tell, and a kernel has neither
	case path == "runtime" && obj.Name() == "Callers" && t.frame.dependency:
		return t.zeroResult(fn), true // its errors carry no trace of the calls, and all that could show one is refused
	case path == "fmt":
		return t.fmt(fn, args)
	case t.isSupport(fn) && obj.Name() == "hash":
		return scalar(t.hash(t.shape(fn.Signature.Params().At(0).Type()), args[0])), true
	case t.isSupport(fn) && obj.Name() == "unreadable":
		cause := t.refusal("a device cannot read the text of each run-time error that this may be", "panic with it again, or test for runtime.Error")
		cause.text = t.frame.instr
		return t.unreadable(cause, message{text: unknownText}), true
	case path == "math":
		return t.math(fn, args)
	case t.isElementary(fn):
		return t.elementaryStep(obj.Name(), scalars(args))
	case path == "math/bits":
		return t.bits(obj.Name(), args)
	case path == "sync/atomic":
		return t.syncAtomic(fn, args)
	}
	return value{}, false
}

// zeroResult stands in for a function that has at most one result.
func (t *translator) zeroResult(fn *ssa.Function) value {
	if fn.Signature.Results().Len() == 0 {
		return value{}
	}
	return t.zero(t.shape(resultType(fn.Signature)))
}

func scalars(args []value) []*ir.Value {
	list := make([]*ir.Value, len(args))
	for i, arg := range args {
		list[i] = arg.words[0].v
	}
	return list
}

var bitCounts = map[string]ir.Op{"OnesCount": ir.OpPopCount, "LeadingZeros": ir.OpLeadingZeros, "TrailingZeros": ir.OpTrailingZeros}

func (t *translator) bits(name string, args []value) (value, bool) {
	switch family := strings.TrimRight(name, "0123456789"); family {
	case "OnesCount", "LeadingZeros", "TrailingZeros":
		return scalar(t.convert(ir.I64, t.op(bitCounts[family], scalars(args)...))), true
	case "Len":
		x := args[0].words[0].v
		return scalar(t.op(ir.OpSub, t.int(int64(x.Type.Bits())), t.convert(ir.I64, t.op(ir.OpLeadingZeros, x)))), true
	case "Reverse":
		return scalar(t.op(ir.OpBitReverse, scalars(args)...)), true
	case "Mul":
		return tuple(scalar(t.op(ir.OpMulHigh, scalars(args)...)), scalar(t.op(ir.OpMul, scalars(args)...))), true
	}
	return value{}, false
}

var syncAtomics = map[string]ir.Op{
	"Load": ir.OpAtomicLoad, "Store": ir.OpAtomicStore, "Swap": ir.OpAtomicSwap, "CompareAndSwap": ir.OpAtomicCAS,
	"Add": ir.OpAtomicAdd, "And": ir.OpAtomicAnd, "Or": ir.OpAtomicOr,
}

func (t *translator) syncAtomic(fn *ssa.Function, args []value) (value, bool) {
	verb, _, _ := strings.Cut(strings.Replace(fn.Name(), "Uint", "Int", 1), "Int")
	op, ok := syncAtomics[verb]
	if !ok {
		return value{}, false
	}
	operands := scalars(args[1:])
	old := t.atomic(op, ir.Ordered, args[0].words[0], t.elemOf(fn.Signature.Params().At(0).Type()), operands...)
	switch op {
	case ir.OpAtomicStore:
		return value{}, true
	case ir.OpAtomicAdd:
		return scalar(t.op(ir.OpAdd, old, operands[0])), true
	case ir.OpAtomicCAS:
		return scalar(t.op(ir.OpEq, old, operands[0])), true
	}
	return scalar(old), true
}

var plainForms = map[ir.Op]ir.Op{
	ir.OpAtomicAdd: ir.OpAdd, ir.OpAtomicMin: ir.OpMin, ir.OpAtomicMax: ir.OpMax,
	ir.OpAtomicAnd: ir.OpAnd, ir.OpAtomicOr: ir.OpOr, ir.OpAtomicXor: ir.OpXor,
}

// atomic returns the old value. On memory that no other thread writes it is a plain access.
func (t *translator) atomic(op ir.Op, ordering uint64, ref word, s *shape, operands ...*ir.Value) *ir.Value {
	ref = t.notNil(ref)
	t.forceCopies(ref)
	t.noteWrite(nil) // it may show what other threads wrote
	return t.dispatch(ref, s.typ, func(obj *object) value {
		if aliasClass(obj) == nil {
			t.checkInside(ref, obj, s.leaves()[0])
			if ref.unalignedIn(obj) {
				t.refuse("this atomic access goes through a cast, so it may be misaligned", "use gpu.View, which checks")
			}
			if op == ir.OpAtomicStore {
				t.access(ir.Value{Op: op, Imm: ordering}, ref, obj, 0, operands...)
				return t.zero(s)
			}
			return scalar(t.access(ir.Value{Op: op, Type: s.scalar, Imm: ordering}, ref, obj, 0, operands...))
		}
		old := t.loadLeaf(ref, obj, s.leaves()[0]).v
		if op != ir.OpAtomicLoad && t.writable(ref, obj) {
			next := operands[0]
			if op == ir.OpAtomicCAS {
				next = t.choose(t.op(ir.OpEq, old, operands[0]), operands[1], old)
			} else if plain, ok := plainForms[op]; ok {
				next = t.op(plain, old, next)
			}
			t.storeLeaf(ref, obj, s.leaves()[0], word{v: next})
		}
		return scalar(old)
	}).words[0].v
}

// numberType returns the IR's type for a Go number, or for one of package gpu's small floats.
func (t *translator) numberType(typ types.Type) ir.Type {
	if named, ok := types.Unalias(typ).(*types.Named); ok && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() == source.GPUPath {
		if small, ok := smallFloats[named.Obj().Name()]; ok {
			return small
		}
	}
	return t.shape(typ).scalar
}
