package text

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/schema"
)

// numbered maps numbers to things: in a slice while they are dense, and otherwise in a map.
type numbered[T comparable] struct {
	dense  []T
	sparse map[uint32]T
	reach  int // numbers below this always count as dense
}

func (n *numbered[T]) get(id uint32) (v T) {
	if int(id) < len(n.dense) && n.dense[id] != v {
		return n.dense[id]
	}
	return n.sparse[id]
}

func (n *numbered[T]) set(id uint32, v T) {
	if int(id) >= max(n.reach, len(n.dense)+16) {
		if n.sparse == nil {
			n.sparse = map[uint32]T{}
		}
		n.sparse[id] = v
		return
	}
	if grow := int(id) + 1 - len(n.dense); grow > 0 {
		n.dense = append(n.dense, make([]T, grow)...)
	}
	n.dense[id] = v
}

// A scope holds the things of one sigil, by name or number.
type scope[T comparable] struct {
	names   map[string]T
	numbers numbered[T]
	next    uint32 // the lowest number that may still be defined
}

func (t token) isNumber() bool {
	return t.kind == tLocalID || t.kind == tGlobalID || t.kind == tLabelID
}

func (s *scope[T]) get(name token) T {
	if name.isNumber() {
		return s.numbers.get(name.id)
	}
	return s.names[name.text]
}

func (s *scope[T]) set(name token, v T) {
	if name.isNumber() {
		s.numbers.set(name.id, v)
		return
	}
	if s.names == nil {
		s.names = map[string]T{}
	}
	s.names[name.text] = v
}

func (s *scope[T]) reset() {
	// Clearing a map costs as much as its largest size.
	if len(s.names) > 256 {
		s.names = nil
	}
	clear(s.names)
	s.numbers, s.next = numbered[T]{dense: s.numbers.dense[:0]}, 0
}

// name returns what the model calls a thing: nothing, if the text gives it a number.
func (t token) name() string {
	if t.isNumber() {
		return ""
	}
	return t.text
}

// A forward stands for a value that is used before it is defined.
type forward struct {
	name  token
	typ   *llvm.Type // nil if no use has stated one
	slots []*llvm.Value
	calls []*llvm.Call // of an intrinsic, which needs no declaration
	done  bool
}

func (f *forward) Type() *llvm.Type { return f.typ }

// unresolved is what has been mentioned and may still lack a definition.
type unresolved struct {
	localForwards, globalForwards []*forward
	blockForwards                 []token
	typeForwards                  []token
	comdatForwards                map[*llvm.Comdat]token
	undefinedNodes                int
	addresses                     map[symbol][]blockAddress
	labels                        map[*llvm.Function]map[string]*llvm.Block
	moduleOrders                  []*directive
	functionOrders                []functionOrders
}

type functionOrders struct {
	f    *llvm.Function
	list []*directive
}

func (u *unresolved) init() {
	u.comdatForwards = map[*llvm.Comdat]token{}
	u.addresses = map[symbol][]blockAddress{}
	u.labels = map[*llvm.Function]map[string]*llvm.Block{}
}

// A symbol is a token without its place.
type symbol struct {
	kind kind
	text string
}

// A blockAddress waits for the body of its function.
type blockAddress struct {
	expr  *llvm.Expr
	label token
}

// track notes a slot that holds a forward reference, to be filled by the definition.
func (p *parser) track(slot *llvm.Value) {
	if f, ok := (*slot).(*forward); ok {
		f.slots = append(f.slots, slot)
	}
}

// keep pops the values above base off the stack, into a list of their own.
func (p *parser) keep(base int) []llvm.Value {
	list := p.slabs.values.Copy(p.valueStack[base:])
	p.valueStack = p.valueStack[:base]
	for i := range list {
		p.track(&list[i])
	}
	return list
}

func (p *parser) push(v llvm.Value) { p.valueStack = append(p.valueStack, v) }

// use returns the value of that name, which must have type t unless t is nil.
func (p *parser) use(name token, t *llvm.Type) llvm.Value {
	s, forwards := &p.locals, &p.localForwards
	if name.kind == tGlobal || name.kind == tGlobalID {
		s, forwards = &p.globals, &p.globalForwards
		if t != nil && !t.IsPointer() {
			p.failAt(name.pos, "global variable reference must have pointer type")
		}
	}
	v := s.get(name)
	switch {
	case v == nil && t == llvm.Label:
		b := p.slabs.blocks.New()
		v, p.blockForwards = b, append(p.blockForwards, name)
	case v == nil:
		f := &forward{name: name, typ: t}
		v, *forwards = f, append(*forwards, f)
	case v.Type() == nil:
		v.(*forward).typ = t
		return v
	case t != nil && v.Type() != t:
		p.failAt(name.pos, "'%s' defined with type '%v' but expected '%v'", name.spelled(), v.Type(), t)
	default:
		return v
	}
	s.set(name, v)
	return v
}

// assignNumber gives the next number to a definition that has no name, and checks one that has a number.
func (p *parser) assignNumber(s *scope[llvm.Value], name token, numberKind kind) token {
	if name.text == "" {
		name.kind, name.id = numberKind, s.next
	}
	if name.isNumber() {
		if name.id < s.next {
			p.failAt(name.pos, "'%s' is expected to be numbered %d or greater", name.spelled(), s.next)
		}
		s.next = name.id + 1
	}
	return name
}

func (p *parser) define(s *scope[llvm.Value], name token, v llvm.Value) {
	if old := s.get(name); old != nil {
		if name.text == "" {
			name.text = fmt.Sprint(name.id)
		}
		f, isForward := old.(*forward)
		b, isBlock := old.(*llvm.Block)
		switch {
		case !isForward && (!isBlock || b.Func != nil):
			p.failAt(name.pos, "redefinition of '%s'", name.spelled())
		case isBlock || f.typ != nil && f.typ != v.Type():
			p.failAt(name.pos, "'%s' defined with type '%v' but used earlier as '%v'", name.spelled(), v.Type(), old.Type())
		}
		f.resolve(v)
	}
	s.set(name, v)
}

func (f *forward) resolve(v llvm.Value) {
	for _, slot := range f.slots {
		*slot = v
	}
	f.slots, f.calls, f.done = nil, nil, true
}

func (p *parser) requireDefined(forwards []*forward) {
	for _, f := range forwards {
		if !f.done {
			p.failAt(f.name.pos, "use of undefined value '%s'", f.name.spelled())
		}
	}
}

// finish checks that everything mentioned has been defined.
func (p *parser) finish() {
	for _, name := range p.typeForwards {
		if !p.types.get(name).defined {
			p.failAt(name.pos, "use of undefined type '%s'", name.spelled())
		}
	}
	p.declareIntrinsics()
	p.requireDefined(p.globalForwards)
	var missing []token
	for _, name := range p.comdatForwards {
		missing = append(missing, name)
	}
	p.failAtFirst(missing, "use of undefined comdat '%s'")
	for _, waiting := range p.addresses {
		missing = append(missing, waiting[0].label)
	}
	p.failAtFirst(missing, "cannot take the address of '%s', which is not in a defined function")
	p.failAtFirst(p.missingNodes(), "use of undefined metadata '!%s'")
	p.resolveGroups()
	if len(p.moduleOrders)+len(p.functionOrders) > 0 {
		uses := p.m.Uses()
		for _, orders := range p.functionOrders {
			orders.f.UseListOrders = p.checkOrders(orders.list, uses, false)
		}
		p.m.UseListOrders = p.checkOrders(p.moduleOrders, uses, true)
	}
}

func (p *parser) failAtFirst(names []token, format string) {
	if len(names) == 0 {
		return
	}
	first := slices.MinFunc(names, func(a, b token) int { return cmp.Compare(a.pos, b.pos) })
	if first.kind == tMetaID {
		p.failAt(first.pos, format, first.text)
	}
	p.failAt(first.pos, format, first.spelled())
}

// declareIntrinsics declares those that are only called, as LLVM does from release 19.
func (p *parser) declareIntrinsics() {
	implicit := slices.DeleteFunc(slices.Clone(p.globalForwards), func(f *forward) bool {
		return f.done || len(f.calls) == 0 || len(f.calls) != len(f.slots) || !schema.IsIntrinsic(f.name.text)
	})
	slices.SortFunc(implicit, func(a, b *forward) int { return cmp.Compare(a.name.text, b.name.text) })
	for _, f := range implicit {
		declared := map[*llvm.Type]*llvm.Function{}
		for _, call := range f.calls {
			if declared[call.Sig] == nil {
				// LLVM replaces whatever follows the name by the suffixes for the types.
				name := f.name.text
				if len(declared) > 0 {
					name = fmt.Sprintf("%s.%d", name, len(declared))
				}
				declared[call.Sig] = p.m.NewFunction(name, call.Sig)
				declared[call.Sig].Pos = f.name.pos
			}
			call.Callee = declared[call.Sig]
		}
		f.done = true
	}
}
