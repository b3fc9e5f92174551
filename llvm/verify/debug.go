package verify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/schema"
)

// debugCheck is blame for debug information.
func (v *verifier) debugCheck(ok bool, culprit llvm.Value, message string) bool {
	if !ok {
		v.report(culprit, message, v.droppable)
	}
	return ok
}

// deferDebug keeps an instruction for when the debug information is checked.
func (v *verifier) deferDebug(in *llvm.Instr) { v.debugInstrs = append(v.debugInstrs, in) }

func (v *verifier) debugInfo() {
	kept, before := len(v.units), len(v.problems)
	v.droppable = true
	if v.debugVersion == currentDebugVersion {
		v.debugAttachments()
	} else if v.hasDebugInfo() {
		v.debugCheck(false, nil, fmt.Sprintf("LLVM ignores debug info with an invalid version (%d)", v.debugVersion))
	}
	listed := nodeSet{}
	for _, n := range v.m.Named("llvm.dbg.cu") {
		listed.add(n)
		v.debugCheck(v.debugVersion != currentDebugVersion || n.Is(llvm.DICompileUnit), n, "invalid compile unit")
	}
	dropped := len(v.problems) > before
	for i, unit := range v.units {
		_, ok := listed[unit]
		v.droppable = i >= kept
		v.debugCheck(ok && (v.droppable || !dropped), unit, "DICompileUnit not listed in llvm.dbg.cu")
	}
}

func (v *verifier) hasDebugInfo() bool {
	return v.m.Named("llvm.dbg.cu") != nil || len(v.debugInstrs) > 0 ||
		slices.ContainsFunc(v.m.Functions, func(f *llvm.Function) bool { return f.Metadata.Get("dbg") != nil })
}

func (v *verifier) debugAttachments() {
	for _, n := range v.debugRoots {
		v.visit(n, true)
	}
	for _, g := range v.m.Variables {
		for _, a := range g.Metadata {
			v.global = g
			if a.Kind == "dbg" && v.debugCheck(a.Node.Is(llvm.DIGlobalVariableExpression), nil, "!dbg attachment of global variable must be a DIGlobalVariableExpression") {
				v.visit(a.Node, true)
			}
		}
	}
	described := nodeSet{}
	for _, f := range v.m.Functions {
		v.global, v.in = f, nil
		v.functionDebugInfo(f, &described)
	}
	for _, in := range v.debugInstrs {
		v.global, v.in = in.Block.Func, in
		v.debugInstr(in)
	}
	v.global, v.in = nil, nil
}

func (v *verifier) functionDebugInfo(f *llvm.Function, described *nodeSet) {
	subprogram := f.Metadata.Get("dbg")
	if subprogram != nil {
		v.visit(subprogram, true)
		v.debugCheck(all(f.Metadata, func(a llvm.Attachment) bool { return a.Kind != "dbg" || a.Node == subprogram }), nil, "function must have a single !dbg attachment")
		if f.IsDeclaration() {
			v.debugCheck(!subprogram.Distinct, nil, "function declaration may only have a unique !dbg attachment")
		} else if v.debugCheck(subprogram.Kind == llvm.DISubprogram, nil, "function !dbg attachment must be a subprogram") {
			v.debugCheck(subprogram.Distinct, nil, "function definition may only have a distinct !dbg attachment")
			v.debugCheck(described.add(subprogram), nil, "DISubprogram attached to more than one function")
		}
	}
	var previous *llvm.Node
	for in := range f.Instrs() {
		v.in = in
		if in.Loc == nil || in.Loc == previous || !v.debugCheck(in.Loc.Kind == llvm.DILocation, nil, "invalid !dbg metadata attachment") {
			continue
		}
		previous = in.Loc
		// Locations are most of all nodes and are seldom shared, so they are not remembered.
		v.debugNode(in.Loc)
		for _, op := range in.Loc.Ops {
			if n := as[*llvm.Node](op); n != nil {
				v.visit(n, true)
			}
		}
		if subprogram != nil {
			v.debugCheck(v.hostOf(in.Loc) == subprogram, nil, "!dbg attachment points at wrong subprogram for function")
		}
	}
}

// chainEnds remembers where chains of one field end, which keeps deep nesting linear.
type chainEnds map[*llvm.Node]*llvm.Node

// of follows field from n up to a DISubprogram or a node that lacks it. A cycle ends in nil.
func (ends chainEnds) of(n *llvm.Node, field string) *llvm.Node {
	var path []*llvm.Node
	for n != nil && n.Kind != llvm.DISubprogram && n.Child(field) != nil {
		if end, known := ends[n]; known {
			n = end
			break
		}
		ends[n], path, n = nil, append(path, n), n.Child(field)
	}
	for _, link := range path {
		ends[link] = n
	}
	return n
}

// subprogramOf returns the subprogram around a location, variable or label, or nil.
func (v *verifier) subprogramOf(n *llvm.Node) *llvm.Node {
	if end := v.outerScopes.of(n.Child("scope"), "scope"); end.Is(llvm.DISubprogram) {
		return end
	}
	return nil
}

// hostOf returns the subprogram that a location ends up in, after all inlining.
func (v *verifier) hostOf(loc *llvm.Node) *llvm.Node {
	if site := loc.Child("inlinedAt"); site != nil {
		loc = v.outerSites.of(site, "inlinedAt")
	}
	return v.subprogramOf(loc)
}

func (v *verifier) debugInstr(in *llvm.Instr) {
	if !isDebugIntrinsic(in) {
		callee := in.Callee()
		replaceable := callee.Linkage == llvm.WeakAny || callee.Linkage == llvm.LinkOnce
		v.debugCheck(replaceable || in.Block.Func.Metadata.Get("dbg") == nil || callee.Metadata.Get("dbg") == nil, nil,
			"inlinable function call in a function with debug info must have a !dbg location")
		return
	}
	args := slices.DeleteFunc(slices.Clone(in.Args), func(a llvm.Value) bool { return a.Type() != llvm.Metadata })
	for _, arg := range args {
		if n := as[*llvm.Node](arg); n != nil && n.Kind != llvm.DIArgList {
			v.visit(n, true)
		}
	}
	subject := as[*llvm.Node](args[0])
	if len(args) == 1 {
		v.debugCheck(subject.Is(llvm.DILabel), nil, "invalid debug label")
	} else {
		v.debugCheck(is[*llvm.MDValue](args[0]) || subject.Is(llvm.DIArgList) || subject.Is(llvm.MDTuple) && len(subject.Ops) == 0, nil, "invalid debug address or value")
		subject = as[*llvm.Node](args[1])
		if expr := as[*llvm.Node](args[2]); v.debugCheck(subject.Is(llvm.DILocalVariable), nil, "invalid debug variable") &&
			v.debugCheck(expr.Is(llvm.DIExpression), nil, "invalid debug expression") {
			v.fragment(subject, expr)
		}
	}
	if v.debugCheck(in.Loc != nil, nil, "a debug intrinsic or record requires a !dbg attachment") {
		declared, located := v.subprogramOf(subject), v.subprogramOf(in.Loc)
		v.debugCheck(declared == nil || located == nil || sameValue(declared, located), nil, "mismatched subprogram between debug variable and !dbg attachment")
	}
}

// fragment checks that the piece of a variable that expr describes is a proper part of it.
func (v *verifier) fragment(variable, expr *llvm.Node) {
	ops := expressionOps(expr)
	if len(ops) == 0 || ops[len(ops)-1].name != "LLVM_fragment" || len(ops[len(ops)-1].args) != 2 || hasFlag(variable, "Artificial") {
		return
	}
	offset, size := ops[len(ops)-1].args[0], ops[len(ops)-1].args[1]
	t := variable.Child("type")
	for i := 0; i < llvm.MaxNesting && t.Is(llvm.DIDerivedType) && t.Int("size") == 0; i++ {
		t = t.Child("baseType")
	}
	if whole := t.Int("size"); whole != 0 {
		v.debugCheck(offset+size <= whole, variable, "fragment is larger than or outside of variable")
		v.debugCheck(size != whole, variable, "fragment covers entire variable")
	}
}

type expressionOp struct {
	name string // without DW_OP_
	args []uint64
}

func expressionOps(expr *llvm.Node) (ops []expressionOp) {
	for rest := expr.Ints; len(rest) > 0; {
		end := min(1+schema.ExprOperands(rest[0]), len(rest))
		ops = append(ops, expressionOp{strings.TrimPrefix(schema.Enums["OP"].Name[rest[0]], "DW_OP_"), rest[1:end]})
		rest = rest[end:]
	}
	return ops
}

var plainOps = strings.Fields("constu consts plus_uconst plus minus mul div mod or and xor shl shr shra deref deref_size xderef lit0 not dup " +
	"regx bregx push_object_address over eq ne gt ge lt le rot neg abs")

func validExpression(expr *llvm.Node) bool {
	ops := expressionOps(expr)
	for i, op := range ops {
		last := i == len(ops)-1
		ok := len(op.args) == schema.ExprOperands(schema.Enums["OP"].Value["DW_OP_"+op.name])
		switch {
		case op.name == "LLVM_fragment":
			ok = ok && last
		case op.name == "stack_value":
			ok = last || ops[i+1].name == "LLVM_fragment"
		case op.name == "swap":
			ok = len(expr.Ints) > 1
		case op.name == "LLVM_entry_value":
			ok = ok && op.args[0] == 1 && (i == 0 || i == 1 && ops[0].name == "LLVM_arg")
		case strings.HasPrefix(op.name, "LLVM_"), strings.HasPrefix(op.name, "breg"), strings.HasPrefix(op.name, "reg") && op.name != "regval_type":
		default:
			ok = ok && slices.Contains(plainOps, op.name)
		}
		if !ok {
			return false
		}
	}
	return true
}
