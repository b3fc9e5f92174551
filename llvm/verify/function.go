package verify

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/schema"
)

// body is what is known of the function being checked.
type body struct {
	fn          *llvm.Function
	flow        flow
	order       map[*llvm.Instr]position
	here        position
	landingType *llvm.Type
	swiftErrors map[llvm.Value]bool
	tokens
}

type position struct{ block, instr int32 }

func (v *verifier) function(f *llvm.Function) {
	sig := f.ValueType
	matches := sig.Kind == llvm.FuncKind && slices.EqualFunc(f.Params, sig.Fields, func(p *llvm.Param, t *llvm.Type) bool { return p.Typ == t && p.Func == f })
	if !v.check(matches, "the parameters of a function must be those of its type") {
		return
	}
	v.check(f.Linkage != llvm.Common, "Functions may not have common linkage")
	v.attrs(&f.Attrs, sig, len(f.Params), func(i int) *llvm.Type { return sig.Fields[i] }, f)
	v.check(!f.Attrs.Func.Has("builtin"), "Attribute 'builtin' can only be applied to a callsite.")
	v.check(!f.Attrs.Func.Has("jumptable") || f.UnnamedAddr == llvm.GlobalUnnamedAddr, "Attribute 'jumptable' requires 'unnamed_addr'")
	returnsStruct := f.Attrs.Param(0).Has("sret") || f.Attrs.Param(1).Has("sret")
	v.check(!returnsStruct || sig.Elem == llvm.Void, "Invalid struct return type!")
	v.callingConvention(f, returnsStruct)
	if !isIntrinsic(f) {
		for _, t := range [...]*llvm.Type{llvm.Metadata, llvm.Token, llvm.X86AMX, llvm.Label} {
			if slices.Contains(sig.Fields, t) && (t != llvm.Label || v.m.OpaquePointers) {
				v.failf("Function takes %v but isn't an intrinsic", t)
			}
			if sig.Elem == t {
				v.failf("Function returns a %v but isn't an intrinsic", t)
			}
		}
	}
	if f.IsDeclaration() {
		v.check(f.Personality == nil, "Function declaration shouldn't have a personality routine")
		return
	}
	v.check(f.Linkage != llvm.ExternWeak, "invalid linkage for function definition")
	if v.index(f) {
		v.blocks(f)
	}
	v.in = nil
}

func (v *verifier) callingConvention(f *llvm.Function, returnsStruct bool) {
	switch name := schema.CallConvs.Name[uint64(f.CallConv)]; name {
	case "x86_intrcc":
		v.check(len(f.Params) == 0 || f.Attrs.Param(0).Has("byval"), "Calling convention parameter requires byval")
	case "amdgpu_kernel", "spir_kernel", "amdgpu_cs_chain", "amdgpu_cs_chain_preserve":
		v.check(f.ValueType.Elem == llvm.Void, "Calling convention requires void return type")
		fallthrough
	case "amdgpu_vs", "amdgpu_hs", "amdgpu_gs", "amdgpu_ps", "amdgpu_cs":
		v.check(!returnsStruct, "Calling convention does not allow sret")
		for _, attr := range []string{"byval", "preallocated", "inalloca"} {
			if name != "spir_kernel" && slices.ContainsFunc(f.Attrs.Params, func(s llvm.AttrSet) bool { return s.Has(attr) }) {
				v.failf("Calling convention disallows %s", attr)
			}
		}
		fallthrough
	case "fastcc", "coldcc", "intel_ocl_bicc", "ptx_kernel", "ptx_device":
		v.check(!f.ValueType.Variadic, "Calling convention does not support varargs or perfect forwarding!")
	}
}

// index numbers the blocks and instructions of f, and reports whether they form a graph.
func (v *verifier) index(f *llvm.Function) bool {
	before, count := len(v.problems), 0
	index := make(map[*llvm.Block]int32, len(f.Blocks))
	for i, b := range f.Blocks {
		index[b], count = int32(i), count+len(b.Instrs)
	}
	// Reusing the map saves much garbage, but clearing it costs as much as its largest size.
	order := v.order
	if order == nil || v.orderSize > 4*count+256 {
		order, v.orderSize = make(map[*llvm.Instr]position, count), 0
	}
	v.orderSize = max(v.orderSize, count)
	clear(order)
	v.body = body{fn: f, order: order}
	for i, b := range f.Blocks {
		v.blame(b.Func == f && index[b] == int32(i), b, "a block must be in its own function, once")
		v.blame(b.Terminator() != nil, b, "Basic Block does not have terminator!")
		for j, in := range b.Instrs {
			v.in, order[in] = in, position{int32(i), int32(j)}
			v.check(in.Block == b, "Instruction has bogus parent pointer!")
			v.check(!in.Op.IsTerminator() || j == len(b.Instrs)-1, "Terminator found in the middle of a basic block!")
		}
		for next := range b.Terminator().Successors() {
			_, ours := index[next]
			v.check(ours, "Referring to a basic block in another function!")
		}
		v.in = nil
	}
	if !v.check(len(order) == count, "an instruction is in a function twice") || len(v.problems) > before {
		return false
	}
	v.flow = newFlow(f, index)
	return true
}

func (v *verifier) blocks(f *llvm.Function) {
	v.check(len(v.flow.nodes[0].preds) == 0, "Entry block to function must not have predecessors!")
	v.findSwiftErrors(f)
	before := len(v.problems)
	for i, b := range f.Blocks {
		atTop := true
		for j, in := range b.Instrs {
			v.in, v.here = in, position{int32(i), int32(j)}
			v.check(in.Op != llvm.OpPhi || atTop, "PHI nodes not grouped at top of basic block!")
			atTop = atTop && in.Op == llvm.OpPhi
			v.instr(in)
		}
	}
	if f.Personality != nil && all(v.problems[before:], func(p Problem) bool { return p.Warning }) {
		v.funclets(f)
	}
}

func (v *verifier) findSwiftErrors(f *llvm.Function) {
	note := func(value llvm.Value) {
		if v.swiftErrors == nil {
			v.swiftErrors = map[llvm.Value]bool{}
		}
		v.swiftErrors[value] = true
	}
	for i, p := range f.Params {
		if f.Attrs.Param(i).Has("swifterror") {
			note(p)
		}
	}
	for in := range f.Instrs() {
		if in.Flags&llvm.SwiftError != 0 {
			note(in)
		}
	}
}

func (v *verifier) instr(in *llvm.Instr) {
	t, err := in.ResultType()
	switch {
	case err != nil:
		v.failf("%v", err)
		return
	case t != in.Typ:
		v.failf("the result of %v must have type '%v'", in.Op, t)
		return
	}
	v.typ(t)
	v.check(t != llvm.Void || in.Name == "", "Instruction has a name, but provides a void value!")
	v.check(t != llvm.Metadata, "Invalid use of metadata!")
	if in.Op == llvm.OpPhi {
		v.phi(in)
	} else {
		for slot := range in.Operands() {
			v.operand(in, slot, v.here)
		}
	}
	switch op := in.Op; {
	case op.IsCall():
		v.call(in)
	case op.IsDebugRecord():
		v.deferDebug(in)
	case op.IsPad(), op == llvm.OpResume, op == llvm.OpCatchRet, op == llvm.OpCleanupRet:
		v.exceptionHandling(in)
	default:
		v.plainInstr(in)
	}
	v.attachments(in)
}

func (v *verifier) plainInstr(in *llvm.Instr) {
	switch in.Op {
	case llvm.OpRet:
		result := llvm.Void
		if len(in.Args) > 0 {
			result = in.Args[0].Type()
		}
		v.check(result == v.fn.ValueType.Elem, "Function return type does not match operand type of return inst!")
	case llvm.OpSwitch:
		var cases []*llvm.IntConst
		for i := 2; i < len(in.Args); i += 2 {
			cases = append(cases, in.Args[i].(*llvm.IntConst))
		}
		slices.SortFunc(cases, compareInts)
		v.check(len(slices.CompactFunc(cases, func(a, b *llvm.IntConst) bool { return compareInts(a, b) == 0 })) == len(in.Args)/2-1, "Duplicate integer as switch case")
	case llvm.OpAlloca:
		v.typ(in.Elem)
		if in.Flags&llvm.SwiftError != 0 {
			v.check(in.Elem.IsPointer(), "swifterror alloca must have pointer type")
			v.check(len(in.Args) == 0 || is[*llvm.IntConst](in.Args[0]) && in.Args[0].(*llvm.IntConst).V == 1, "swifterror alloca must not be array allocation")
		}
	case llvm.OpPtrToAddr:
		// A layout that describes pointers may give them fewer bits of address than of size.
		v.check(strings.Contains("-"+v.m.DataLayout, "-p") || in.Typ.Scalar().Bits == 64, "PtrToAddr result must be address width")
	case llvm.OpLoad:
		v.atomicAccess(in, in.Typ)
	case llvm.OpStore:
		v.atomicAccess(in, in.Args[0].Type())
	case llvm.OpCmpXchg:
		t := in.Args[1].Type()
		if v.check(t.IsInt() || t.IsPointer(), "cmpxchg operand must have integer or pointer type") {
			v.atomicAccess(in, t)
		}
	case llvm.OpAtomicRMW:
		v.atomicAccess(in, in.Typ)
	}
}

func compareInts(a, b *llvm.IntConst) int {
	if a.Wide == nil && b.Wide == nil {
		return cmp.Compare(a.V, b.V)
	}
	return a.Big().Cmp(b.Big())
}

func (v *verifier) atomicAccess(in *llvm.Instr, t *llvm.Type) {
	if in.Ordering == llvm.NotAtomic {
		return
	}
	if s := t.Scalar(); v.check(s.IsInt() || s.IsPointer() || s.IsFloat(), "atomic operand must have integer, pointer, floating point, or vector type!") {
		size := v.layout.Bits(t)
		v.check(size >= 8, "atomic memory access' size must be byte-sized")
		v.check(isPowerOfTwo(size), "atomic memory access' operand must have a power-of-two size")
	}
}

func (v *verifier) phi(in *llvm.Instr) {
	v.check(in.Typ != llvm.Token, "PHI nodes cannot have token type!")
	type edge struct {
		from  int32
		value llvm.Value
	}
	edges := make([]edge, 0, 8)
	for i := 0; i < len(in.Args); i += 2 {
		from, ours := v.flow.index[in.Args[i+1].(*llvm.Block)]
		if !v.check(ours, "Referring to a basic block in another function!") {
			return
		}
		v.operand(in, &in.Args[i], position{from, int32(len(v.fn.Blocks[from].Instrs))})
		edges = append(edges, edge{from, in.Args[i]})
	}
	preds := v.flow.nodes[v.here.block].preds
	if !v.check(len(edges) == len(preds), "PHINode should have one entry for each predecessor of its parent basic block!") {
		return
	}
	slices.SortStableFunc(edges, func(a, b edge) int { return cmp.Compare(a.from, b.from) })
	for i, e := range edges {
		agrees := i == 0 || e.from != edges[i-1].from || sameValue(e.value, edges[i-1].value)
		if !v.check(agrees, "PHI node has multiple entries for the same basic block with different incoming values!") ||
			!v.check(e.from == preds[i], "PHI node entries do not match predecessors!") {
			return
		}
	}
}

// operand checks a use by in. For a phi, at is the end of the block that the value comes from.
func (v *verifier) operand(in *llvm.Instr, slot *llvm.Value, at position) {
	isCallee := in.Call != nil && slot == &in.Call.Callee
	switch op := (*slot).(type) {
	case *llvm.Instr:
		v.dominance(op, in, at)
	case *llvm.Param:
		v.check(op.Func == v.fn && v.isParam(op), "Referring to an argument in another function!")
	case *llvm.Block:
		v.check(op.Func == v.fn, "Referring to a basic block in another function!")
	case *llvm.InlineAsm:
		v.check(isCallee, "Cannot take the address of an inline asm!")
	case *llvm.Node, llvm.MDString, *llvm.MDValue:
		v.metadataOperand(in, op)
	case *llvm.Function:
		v.constant(op)
		if !isCallee && (in.Call == nil || len(in.Call.Bundles) == 0) {
			v.notIntrinsic(op)
		}
	default:
		v.constant(op)
	}
	if v.swiftErrors != nil && v.swiftErrors[*slot] {
		ok := in.Op == llvm.OpLoad || in.Op == llvm.OpStore && slot == &in.Args[1]
		for i := range in.Args {
			ok = ok || in.Call != nil && slot == &in.Args[i] && paramHas(in, i, "swifterror")
		}
		v.check(ok, "swifterror value can only be loaded and stored from, or as a swifterror argument!")
	}
}

// isParam catches a parameter that SetSignature has replaced. Long lists are taken on trust,
// which keeps the time linear.
func (v *verifier) isParam(p *llvm.Param) bool {
	return len(v.fn.Params) > 64 || slices.Contains(v.fn.Params, p)
}

func (v *verifier) dominance(def, user *llvm.Instr, at position) {
	defined, ours := v.order[def]
	if !v.check(ours, "Referring to an instruction that is not in this function!") || !v.flow.reachable(at.block) {
		return
	}
	var ok bool
	switch {
	case def == user && user.Op != llvm.OpPhi:
		v.check(false, "Only PHI nodes may reference their own value!")
		return
	case def.Op == llvm.OpInvoke && len(v.flow.nodes[defined.block].succs) > 0:
		// The result exists only along the edge to the normal destination.
		normal := v.flow.nodes[defined.block].succs[0]
		ok = user.Op == llvm.OpPhi && at.block == defined.block && v.here.block == normal || v.flow.edgeDominates(defined.block, normal, at.block)
	case defined.block == at.block:
		ok = defined.instr < at.instr
	default:
		ok = v.flow.dominates(defined.block, at.block)
	}
	if !ok {
		v.check(false, "Instruction does not dominate all uses!")
		last := &v.problems[len(v.problems)-1]
		last.Culprit = v.describe(def) + "\n  " + last.Culprit
	}
}
