package emit

import (
	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/llvm"
)

var builtinNames = map[ir.Op]string{
	ir.OpLocal: "thread_position_in_threadgroup", ir.OpGroup: "threadgroup_position_in_grid",
	ir.OpLane: "thread_index_in_simdgroup", ir.OpLanes: "threads_per_simdgroup",
	ir.OpSubgroup: "simdgroup_index_in_threadgroup", ir.OpSubgroups: "simdgroups_per_threadgroup",
}

var reductions = map[ir.Op]string{
	ir.OpSubgroupSum: "simd_sum", ir.OpSubgroupMin: "simd_min", ir.OpSubgroupMax: "simd_max", ir.OpSubgroupPrefixSum: "simd_prefix_exclusive_sum",
}

func (e *emitter) builtin(op ir.Op, t *llvm.Type) llvm.Value {
	name := air.BuiltinPrefix + builtinNames[op] + "." + air.Suffix(t)
	if e.builtins[name] == nil {
		e.builtins[name] = e.symbols.Call(e.prologue, name, t)
	}
	return e.builtins[name]
}

// thread translates what concerns a thread's place among the others.
func (e *emitter) thread(v *ir.Value, args []llvm.Value) llvm.Value {
	switch v.Op {
	case ir.OpLocal, ir.OpGroup:
		return e.Op(llvm.OpExtractElement, e.builtin(v.Op, llvm.Vector(3, llvm.I32)), i32(int(v.Imm)))
	case ir.OpLane, ir.OpLanes, ir.OpSubgroup, ir.OpSubgroups:
		return e.builtin(v.Op, llvm.I32)
	case ir.OpBarrier:
		const deviceAndThreadgroup = 3
		return e.symbols.Call(e.Builder, "air.wg.barrier", llvm.Void, i32(deviceAndThreadgroup), i32(1))
	case ir.OpSubgroupBallot:
		return e.symbols.Call(e.Builder, "air.simd_ballot.i64", llvm.I64, args[0])
	case ir.OpSubgroupShuffle:
		lane := e.Op(llvm.OpAnd, args[1], e.Op(llvm.OpSub, e.builtin(ir.OpLanes, llvm.I32), i32(1)))
		return e.call(signed("simd_shuffle", v.Type), args[0], e.Cast(llvm.OpTrunc, lane, llvm.I16))
	}
	name, ok := reductions[v.Op]
	if !ok {
		panic("lowering left " + v.Op.String())
	}
	return e.call(signed(name, v.Type), args[0])
}
