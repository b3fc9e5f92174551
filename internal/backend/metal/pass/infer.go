package pass

import (
	"fmt"
	"slices"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/llvm"
)

// An inference finds where each pointer points, by going over the code until nothing changes.
type inference struct {
	*unit
	heap
	variables map[*llvm.Variable]fact
	outside   [len(air.SpaceNames)]fact // memory that the module did not allocate
	instances map[instanceKey]*instance
	leaves    map[*llvm.Type]int
	active    map[*llvm.Function]int // visits in progress
	reached   []*instance            // in the last round, roots first
	round     int
	// closing is set once all is known that follows from the code.
	// An address of unknown origin is then taken to be one that the host supplied.
	closing bool
	// cutUp has the addresses that are cut into smaller numbers. One of unknown origin may also be any of these.
	cutUp fact
}

// An instance is a function as it is called with pointers to certain spaces.
type instance struct {
	f       *llvm.Function
	facts   map[llvm.Value][]fact // one for each leaf of the value's type; the function's are those of its result
	callees map[*llvm.Instr]*instance
	round   int
	isRoot  bool
}

type instanceKey struct {
	f         *llvm.Function
	arguments string
}

// maxInstances is where functions stop being told apart by the objects that they are given.
const maxInstances = 4096

func (u *unit) infer() *inference {
	n := &inference{
		unit: u, variables: map[*llvm.Variable]fact{}, instances: map[instanceKey]*instance{},
		leaves: map[*llvm.Type]int{}, active: map[*llvm.Function]int{},
	}
	for space := range n.outside {
		n.outside[space] = n.allocate(space, false).plus(anyOffset)
	}
	n.store(n.outside[air.Thread], n.outside[air.Thread])
	n.store(n.outside[air.Constant], n.outside[air.Device])
	for _, v := range u.m.Variables {
		n.variables[v] = n.allocate(u.homeOf(v), u.holdsPointers(v.ValueType))
	}
	for _, v := range u.m.Variables {
		n.initialize(v, n.variables[v], v.Init)
	}
	roots := u.roots()
	for _, n.closing = range []bool{false, true} {
		for n.changed = true; n.changed; {
			n.changed = false
			n.round++
			n.reached = mapped(roots, n.entry)
			for _, entry := range n.reached {
				entry.isRoot = true
			}
			for _, entry := range n.reached {
				n.visit(entry)
			}
		}
	}
	return n
}

// homeOf returns the space that a variable will be in.
func (u *unit) homeOf(v *llvm.Variable) int {
	if v.Typ.AddrSpace == air.Thread {
		return air.Constant
	}
	return v.Typ.AddrSpace
}

func (n *inference) initialize(v *llvm.Variable, at fact, c llvm.Value) {
	if c == nil || !n.holdsPointers(c.Type()) {
		return
	}
	switch c := c.(type) {
	case *llvm.Special:
	case *llvm.Aggregate:
		for i, elem := range c.Elems {
			n.initialize(v, at.plus(int64(n.offsetOf(c.Typ, i))), elem)
		}
	default:
		if base, offset := n.address(v, c); base != nil {
			n.store(at, n.variables[base].plus(offset))
		} else {
			n.store(at, n.outside[air.Device])
		}
	}
}

// entry returns the instance of a root. A kernel's plain pointers are to device memory.
func (n *inference) entry(f *llvm.Function) *instance {
	plain := air.Thread
	if isKernel(f) {
		plain = air.Device
	}
	return n.instance(f, mapped(f.Params, func(p *llvm.Param) []fact { return n.foreign(p.Typ, plain) }))
}

// foreign returns the facts of a value from outside the module, whose pointers without a space point to plain.
func (n *inference) foreign(t *llvm.Type, plain int) []fact {
	if !n.holdsPointers(t) {
		return make([]fact, n.countLeaves(t))
	}
	if t.IsPointer() {
		if t.AddrSpace != air.Thread {
			plain = t.AddrSpace
		}
		return []fact{n.outside[plain]}
	}
	return slices.Concat(mapped(tracked(t), func(part *llvm.Type) []fact { return n.foreign(part, plain) })...)
}

// tracked returns the parts of t that have facts of their own. The elements of an array share theirs,
// except in a short one, which may be a struct as a calling convention passes it.
func tracked(t *llvm.Type) []*llvm.Type {
	if t.Kind == llvm.ArrayKind && 1 < t.Len && t.Len <= 8 && !t.Elem.IsAggregate() {
		return slices.Repeat(parts(t), int(t.Len))
	}
	return parts(t)
}

// countLeaves returns how many facts a value of type t has.
func (n *inference) countLeaves(t *llvm.Type) int {
	if !t.IsAggregate() {
		if t.Scalar().IsPointer() || t.Scalar() == llvm.I64 {
			return 1
		}
		return 0
	}
	count, known := n.leaves[t]
	if !known {
		for _, part := range tracked(t) {
			count += n.countLeaves(part)
		}
		n.leaves[t] = count
		if count > 1<<16 {
			n.refuse(nil, "a value has over %d members that may be addresses", 1<<16)
		}
	}
	return count
}

// firstLeaf returns where the facts of an aggregate's member start.
func (n *inference) firstLeaf(t *llvm.Type, indices []llvm.Value) (first int) {
	for _, index := range indices {
		i := index.(*llvm.IntConst).Uint64()
		if members := tracked(t); len(members) > 1 {
			for _, field := range members[:i] {
				first += n.countLeaves(field)
			}
		}
		t = t.Member(i)
	}
	return first
}

// instance finds the one for these arguments. Objects that hold pointers are told apart, so that
// a function may work on a struct that points to device memory and on one that points to a local.
func (n *inference) instance(f *llvm.Function, args [][]fact) *instance {
	var bySpace, byObject []byte
	for i, arg := range args {
		for j, leaf := range arg {
			if leaf.spaces != 0 {
				bySpace = fmt.Appendf(bySpace, "%d.%d:%d ", i, j, leaf.spaces)
			}
			if o := leaf.object.root(); o != nil && o.typed {
				byObject = fmt.Appendf(byObject, "%d.%d@%d+%d ", i, j, o.id, leaf.offset)
			}
		}
	}
	key := instanceKey{f, string(bySpace) + string(byObject)}
	if n.instances[key] == nil && (len(n.instances) > maxInstances || n.active[f] > 0) {
		key.arguments = string(bySpace)
	}
	c := n.instances[key]
	if c == nil {
		if len(n.instances) > 4*maxInstances+16*len(n.m.Functions) {
			n.refuse(f, "%s and its callers are called with pointers to too many combinations of address spaces", air.Name(f))
		}
		c = &instance{f: f, facts: map[llvm.Value][]fact{}, callees: map[*llvm.Instr]*instance{}}
		n.instances[key] = c
	}
	for i, p := range f.Params {
		n.learn(c, p, 0, args[i]...)
	}
	return c
}

// learn adds to the facts of v, from the given leaf on.
func (n *inference) learn(c *instance, v llvm.Value, first int, facts ...fact) {
	for i, f := range facts {
		if f.spaces == 0 {
			continue
		}
		if c.facts[v] == nil {
			t := v.Type()
			if v == llvm.Value(c.f) {
				t = c.f.ValueType.Elem
			}
			c.facts[v] = make([]fact, n.countLeaves(t))
		}
		c.facts[v][first+i] = n.grow(c.facts[v][first+i], f)
	}
}

// known returns the facts of an operand, or nil if it has none.
func (n *inference) known(c *instance, v llvm.Value) []fact {
	if variable, ok := v.(*llvm.Variable); ok {
		return []fact{n.variables[variable]}
	}
	return c.facts[v]
}

func (n *inference) pointer(c *instance, v llvm.Value) fact {
	if facts := n.known(c, v); facts != nil {
		return facts[0]
	}
	return fact{}
}
