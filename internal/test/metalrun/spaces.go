package metalrun

import "github.com/gokiln/kiln/llvm"

// checkSpaces has the runtime check each load and store whose address does not plainly come from a variable or a buffer.
func checkSpaces(m *llvm.Module) {
	check := m.NewFunction("kiln_check", llvm.Func(llvm.Void, llvm.I32, llvm.I64))
	kernels := map[*llvm.Function]bool{}
	for _, n := range m.Named("air.kernel") {
		kernels[n.Ops[0].(*llvm.Function)] = true
	}
	b := llvm.NewBuilder(m)
	for _, f := range m.Functions {
		for in := range f.Instrs() {
			if in.Op != llvm.OpLoad && in.Op != llvm.OpStore {
				continue
			}
			if pointer := in.Args[len(in.Args)-1]; !isEvident(pointer, kernels[f]) {
				b.Before(in).Call(check, llvm.ConstInt(llvm.I32, int64(pointer.Type().AddrSpace)), b.Cast(llvm.OpPtrToInt, pointer, llvm.I64))
			}
		}
	}
}

func isEvident(pointer llvm.Value, inKernel bool) bool {
	switch v := pointer.(type) {
	case *llvm.Variable:
		return true
	case *llvm.Param:
		return inKernel
	case *llvm.Instr:
		return v.Op == llvm.OpAlloca || (v.Op == llvm.OpGetElementPtr || v.Op == llvm.OpBitCast) && isEvident(v.Args[0], inKernel)
	}
	return false
}
