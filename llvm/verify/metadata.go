package verify

import (
	"strings"

	"github.com/gokiln/kiln/llvm"
)

const currentDebugVersion = 3

type metadataState struct {
	visited      nodeSet
	roles        map[nodeRole]bool
	stack        []*llvm.Node
	debugVersion uint64
	// LLVM drops the debug information of a module if it is broken, and judges what is left.
	// So nodes that something else reaches are visited first, and mistakes in the rest are warnings.
	droppable               bool
	debugRoots              []*llvm.Node
	debugInstrs             []*llvm.Instr
	units                   []*llvm.Node
	outerScopes, outerSites chainEnds
}

type nodeRole struct {
	node *llvm.Node
	role string
}

func (s *metadataState) init(m *llvm.Module) {
	s.roles, s.outerScopes, s.outerSites = map[nodeRole]bool{}, chainEnds{}, chainEnds{}
	s.debugVersion, _ = asInt(m.Flag("Debug Info Version"))
}

// A nodeSet is a set of nodes.
type nodeSet map[*llvm.Node]struct{}

// add reports whether n is new.
func (s *nodeSet) add(n *llvm.Node) bool {
	if *s == nil {
		*s = nodeSet{}
	}
	before := len(*s)
	(*s)[n] = struct{}{}
	return len(*s) > before
}

// once reports whether n has yet to be checked in this role.
func (v *verifier) once(n *llvm.Node, role string) bool {
	key := nodeRole{n, role}
	if v.roles[key] {
		return false
	}
	v.roles[key] = true
	return true
}

// whileFailing runs check unless n has passed it before. Mistakes are reported at each use, as in LLVM.
func (v *verifier) whileFailing(n *llvm.Node, role string, check func()) {
	if key, before := (nodeRole{n, role}), len(v.problems); !v.roles[key] {
		check()
		v.roles[key] = len(v.problems) == before
	}
}

// visit checks each node that root reaches and that has not been visited.
func (v *verifier) visit(root *llvm.Node, locationsAllowed bool) {
	if !v.visited.add(root) {
		return
	}
	v.stack = append(v.stack[:0], root)
	for len(v.stack) > 0 {
		n := v.stack[len(v.stack)-1]
		v.stack = v.stack[:len(v.stack)-1]
		v.debugNode(n)
		for _, op := range n.Ops {
			switch op := op.(type) {
			case nil, llvm.MDString:
			case *llvm.Node:
				if !v.blame(op != nil && op.Kind != llvm.DIArgList, n, "Invalid operand for global metadata!") {
					continue
				}
				v.debugCheck(locationsAllowed || op.Kind != llvm.DILocation, n, "DILocation not allowed within this metadata node")
				if v.visited.add(op) {
					v.stack = append(v.stack, op)
				}
			default:
				if v.blame(llvm.IsConstant(op), n, "Invalid operand for global metadata!") {
					v.constant(op)
				}
			}
		}
	}
}

func isDebugIntrinsic(in *llvm.Instr) bool {
	return in.Op.IsDebugRecord() || in.Callee() != nil && strings.HasPrefix(in.Callee().Name, "llvm.dbg.")
}

func (v *verifier) metadataOperand(in *llvm.Instr, op llvm.Value) {
	var values []llvm.Value
	switch op := op.(type) {
	case *llvm.MDValue:
		values = []llvm.Value{op.Value}
	case *llvm.Node:
		if op.Is(llvm.DIArgList) {
			values = op.Ops
		} else if v.check(op != nil, "instruction has a null operand") && !isDebugIntrinsic(in) {
			v.visit(op, false)
		}
	}
	for _, value := range values {
		ours := true
		switch value := value.(type) {
		case *llvm.Instr:
			_, ours = v.order[value]
		case *llvm.Param:
			ours = value.Func == v.fn
		case *llvm.Block:
			ours = value.Func == v.fn
		default:
			if v.check(llvm.IsConstant(value), "Unexpected metadata round-trip through values") {
				v.constant(value)
			}
		}
		v.check(ours, "function-local metadata used in wrong function")
	}
}

func isDebugList(name string) bool {
	return strings.HasPrefix(name, "llvm.dbg.") || name == "llvm.gcov"
}

func (v *verifier) namedMetadata() {
	for _, list := range v.m.NamedMetadata {
		if !v.check(all(list.Nodes, func(n *llvm.Node) bool { return n != nil }), "named metadata has a null operand") {
			continue
		}
		if isDebugList(list.Name) {
			v.debugRoots = append(v.debugRoots, list.Nodes...)
			continue
		}
		for _, n := range list.Nodes {
			v.visit(n, true)
			if name := list.Name; (name == "llvm.ident" || name == "llvm.commandline") &&
				v.blame(len(n.Ops) == 1, n, "incorrect number of operands in "+name+" metadata") {
				v.blame(is[llvm.MDString](n.Ops[0]), n, "invalid value for "+name+" metadata entry operand(the operand should be a string)")
			}
		}
		if list.Name == "llvm.module.flags" {
			v.moduleFlags(list.Nodes)
		}
	}
}

// The behaviours of a module flag that constrain its value.
const (
	flagRequire      = 3
	flagAppend       = 5
	flagAppendUnique = 6
	flagMax          = 7
	flagMin          = 8
)

func (v *verifier) moduleFlags(flags []*llvm.Node) {
	values := map[llvm.Value]llvm.Value{}
	var requirements []*llvm.Node
	for _, n := range flags {
		if !v.blame(len(n.Ops) == 3, n, "incorrect number of operands in module flag") {
			continue
		}
		behavior, isInt := asInt(n.Ops[0])
		if !v.blame(isInt, n, "invalid behavior operand in module flag (expected constant integer)") ||
			!v.blame(behavior >= 1 && behavior <= flagMin, n, "invalid behavior operand in module flag (unexpected constant)") ||
			!v.blame(is[llvm.MDString](n.Ops[1]), n, "invalid ID operand in module flag (expected metadata string)") {
			continue
		}
		if pair := as[*llvm.Node](n.Ops[2]); behavior != flagRequire {
			_, repeated := values[n.Ops[1]]
			v.blame(!repeated, n, "module flag identifiers must be unique (or of 'require' type)")
			values[n.Ops[1]] = n.Ops[2]
			v.flagValue(n, behavior)
		} else if v.blame(pair != nil && len(pair.Ops) == 2 && is[llvm.MDString](pair.Ops[0]), n, "invalid value for 'require' module flag (expected metadata pair)") {
			requirements = append(requirements, pair)
		}
	}
	for _, pair := range requirements {
		if value, present := values[pair.Ops[0]]; v.blame(present, pair, "invalid requirement on flag, flag is not present in module") {
			v.blame(sameValue(value, pair.Ops[1]), pair, "invalid requirement on flag, flag does not have the required value")
		}
	}
}

func (v *verifier) flagValue(n *llvm.Node, behavior uint64) {
	switch key, value := n.Ops[1].(llvm.MDString), n.Ops[2]; {
	case behavior == flagMax, behavior == flagMin, key == "wchar_size", key == "SemanticInterposition":
		v.blame(is[*llvm.IntConst](value), n, "invalid value for module flag (expected constant integer)")
	case (behavior == flagAppend || behavior == flagAppendUnique || key == "CG Profile") && !is[*llvm.Node](value):
		v.blame(false, n, "invalid value for 'append'-type module flag (expected a metadata node)")
	case key == "Linker Options":
		v.blame(v.m.Named("llvm.linker.options") != nil, n, "'Linker Options' named metadata no longer supported")
	case key == "CG Profile":
		for _, op := range value.(*llvm.Node).Ops {
			if edge := as[*llvm.Node](op); v.blame(edge != nil && len(edge.Ops) == 3, n, "expected a MDNode triple") {
				v.blame(all(edge.Ops[:2], func(f llvm.Value) bool { return f == nil || is[*llvm.Function](llvm.StripCasts(f)) }), edge, "expected a Function or null")
				v.blame(is[*llvm.IntConst](edge.Ops[2]), edge, "expected an integer constant")
			}
		}
	}
}
