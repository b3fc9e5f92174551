package verify

import (
	"math/big"

	"github.com/gokiln/kiln/llvm"
)

func (v *verifier) attachments(in *llvm.Instr) {
	for _, a := range in.Metadata {
		if !v.check(a.Node != nil && a.Kind != "dbg", "an attachment needs a node, and !dbg belongs in Loc") {
			return
		}
		switch a.Kind {
		case "llvm.loop", "heapallocsite", "DIAssignID":
			v.debugRoots = append(v.debugRoots, a.Node)
		default:
			v.attachment(in, a.Kind, a.Node)
			v.visit(a.Node, false)
		}
	}
	if len(in.Metadata) > 0 {
		v.memProf(in)
	}
}

func (v *verifier) attachment(in *llvm.Instr, kind string, n *llvm.Node) {
	isLoad := in.Op == llvm.OpLoad
	switch kind {
	case "fpmath":
		v.fpMath(in, n)
	case "range":
		if v.check(isLoad || in.Op.IsCall(), "Ranges are only for loads, calls and invokes!") {
			v.whileFailing(n, "range of "+in.Typ.Scalar().String(), func() { v.ranges(n, in.Typ.Scalar()) })
		}
	case "invariant.group":
		v.check(isLoad || in.Op == llvm.OpStore, "invariant.group metadata is only for loads and stores")
	case "nonnull":
		v.check(in.Typ.IsPointer(), "nonnull applies only to pointer types")
		v.check(isLoad, "nonnull applies only to load instructions, use attributes for calls or invokes")
	case "dereferenceable", "dereferenceable_or_null", "align":
		v.pointerFact(in, kind, n)
	case "tbaa":
		v.tbaa(in, n)
	case "alias.scope", "noalias":
		v.scopeList(n)
	case "llvm.access.group":
		isGroup := func(op llvm.Value) bool {
			group := as[*llvm.Node](op)
			return group != nil && group.Distinct && len(group.Ops) == 0
		}
		v.blame(isGroup(n) || all(n.Ops, isGroup), n, "Access scope list contains invalid access scope")
	case "prof":
		v.branchWeights(in, n)
	case "annotation":
		v.blame(len(n.Ops) > 0, n, "annotation must have at least one operand")
		v.blame(all(n.Ops, func(op llvm.Value) bool {
			return is[llvm.MDString](op) || is[*llvm.Node](op) && all(op.(*llvm.Node).Ops, is[llvm.MDString])
		}), n, "operands must be a string or a tuple of strings")
	default:
		v.lateAttachment(in, kind, n)
	}
}

func (v *verifier) fpMath(in *llvm.Instr, n *llvm.Node) {
	_, err := (&llvm.Instr{Op: llvm.OpPhi, Typ: in.Typ, Flags: llvm.NoNaNs}).ResultType()
	if !v.check(err == nil, "fpmath requires a floating point result!") || !v.check(len(n.Ops) == 1, "fpmath takes one operand!") {
		return
	}
	c := as[*llvm.FloatConst](n.Ops[0])
	if v.check(c != nil && c.Typ == llvm.Float, "fpmath accuracy must have float type") {
		v.check(c.Float64() > 0 && c.Float64() < 1e39, "fpmath accuracy not a positive number!")
	}
}

func (v *verifier) pointerFact(in *llvm.Instr, kind string, n *llvm.Node) {
	if !v.check(in.Typ.IsPointer(), kind+" applies only to pointer types") ||
		!v.check(in.Op == llvm.OpLoad || in.Op == llvm.OpIntToPtr && kind != "align", kind+" applies only to load instructions, use attributes for calls or invokes") ||
		!v.check(len(n.Ops) == 1 && is[*llvm.IntConst](n.Ops[0]) && n.Ops[0].Type() == llvm.I64, kind+" takes one operand, an i64!") {
		return
	}
	bytes, _ := asInt(n.Ops[0])
	v.check(kind != "align" || isPowerOfTwo(bytes) && bytes <= 1<<32, "align metadata value must be a power of 2, up to the implementation's limit")
}

// ranges checks half-open intervals of type t, which may wrap around.
func (v *verifier) ranges(n *llvm.Node, t *llvm.Type) {
	if !v.blame(len(n.Ops)%2 == 0, n, "Unfinished range!") || !v.blame(len(n.Ops) > 0, n, "It should have at least one range!") ||
		!v.blame(all(n.Ops, is[*llvm.IntConst]), n, "The limits of a range must be integers!") ||
		!v.check(all(n.Ops, func(op llvm.Value) bool { return op.Type() == t }), "Range types must match instruction type!") {
		return
	}
	bound := func(i int) *llvm.IntConst { return n.Ops[i].(*llvm.IntConst) }
	// reaches reports whether the interval at j begins within the one at i, or just where it ends.
	reaches := func(i, j int) bool {
		modulus := new(big.Int).Lsh(big.NewInt(1), uint(t.Bits))
		distance := func(to int) *big.Int {
			d := new(big.Int).Sub(bound(to).Big(), bound(i).Big())
			return d.Mod(d, modulus)
		}
		return distance(j).Cmp(distance(i+1)) <= 0
	}
	for i := 0; i < len(n.Ops); i += 2 {
		ok := v.blame(compareInts(bound(i), bound(i+1)) != 0, n, "Range must not be empty!")
		if other := (i + len(n.Ops) - 2) % len(n.Ops); ok && other != i {
			ok = v.blame(!reaches(i, other) && !reaches(other, i), n, "Intervals are overlapping or contiguous") &&
				v.blame(i == 0 || compareInts(bound(i), bound(other)) > 0, n, "Intervals are not in order")
		}
		if !ok {
			return
		}
	}
}

func (v *verifier) scopeList(list *llvm.Node) {
	if !v.once(list, "scopes") {
		return
	}
	named := func(n *llvm.Node) bool { return n.Ops[0] == llvm.Value(n) || is[llvm.MDString](n.Ops[0]) }
	for _, op := range list.Ops {
		scope := as[*llvm.Node](op)
		if !v.blame(scope != nil, list, "scope list must consist of MDNodes") ||
			!v.blame(len(scope.Ops) == 2 || len(scope.Ops) == 3, scope, "scope must have two or three operands") ||
			!v.blame(named(scope), scope, "first scope operand must be self-referential or string") ||
			!v.blame(all(scope.Ops[2:], is[llvm.MDString]), scope, "third scope operand must be string (if used)") {
			return
		}
		domain := as[*llvm.Node](scope.Ops[1])
		if !v.blame(domain != nil, scope, "second scope operand must be MDNode") ||
			!v.blame(len(domain.Ops) == 1 || len(domain.Ops) == 2, domain, "domain must have one or two operands") ||
			!v.blame(named(domain), domain, "first domain operand must be self-referential or string") ||
			!v.blame(all(domain.Ops[1:], is[llvm.MDString]), domain, "second domain operand must be string (if used)") {
			return
		}
	}
}

// profileKind returns the name with which a !prof node must begin.
func (v *verifier) profileKind(n *llvm.Node) llvm.MDString {
	if !v.blame(len(n.Ops) >= 2 || len(n.Ops) == 1 && n.Ops[0] == llvm.MDString("unknown"), n, "!prof annotations should have no less than 2 operands") ||
		!v.blame(is[llvm.MDString](n.Ops[0]), n, "expected string with name of the !prof annotation") {
		return "unknown"
	}
	return n.Ops[0].(llvm.MDString)
}

func (v *verifier) branchWeights(in *llvm.Instr, n *llvm.Node) {
	if v.profileKind(n) != "branch_weights" {
		return
	}
	weights, want := n.Ops[1:], 0
	if weights[0] == llvm.MDString("expected") {
		weights = weights[1:]
	}
	switch in.Op {
	case llvm.OpCall:
		want = 1
	case llvm.OpSelect:
		want = 2
	case llvm.OpBr, llvm.OpSwitch, llvm.OpIndirectBr, llvm.OpCallBr, llvm.OpInvoke:
		want = len(v.flow.nodes[v.here.block].succs)
	default:
		v.check(false, "!prof branch_weights are not allowed for this instruction")
		return
	}
	v.check(len(weights) == want || in.Op == llvm.OpInvoke && len(weights) == 1, "Wrong number of operands in !prof branch_weights")
	v.blame(all(weights, is[*llvm.IntConst]), n, "!prof branch_weights operand is not a const int")
}

func (v *verifier) globalAttachments(g llvm.GlobalValue) {
	profiles := 0
	for _, a := range g.Base().Metadata {
		if !v.check(a.Node != nil, "an attachment needs a node") || a.Kind == "dbg" {
			continue
		}
		if a.Kind == "kcfi_type" && is[*llvm.Function](g) {
			v.kcfiType(a.Node)
		}
		v.visit(a.Node, false)
		if a.Kind != "prof" || !is[*llvm.Function](g) {
			continue
		}
		profiles++
		v.check(!g.IsDeclaration(), "function declaration may not have a !prof attachment")
		v.check(profiles == 1, "function must have a single !prof attachment")
		if kind := v.profileKind(a.Node); kind != "unknown" {
			v.blame(kind == "function_entry_count" || kind == "synthetic_function_entry_count", a.Node,
				"first operand should be 'function_entry_count' or 'synthetic_function_entry_count'")
			v.blame(llvm.IsConstant(a.Node.Ops[1]), a.Node, "expected integer argument to function_entry_count")
		}
	}
}
