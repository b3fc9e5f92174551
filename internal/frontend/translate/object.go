package translate

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"

	"github.com/gokiln/kiln/internal/frontend/structure"
	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

// An object is what a reference names: a piece of memory, a function with what it captured, or the
// value in an interface. It keeps its identity from one round to the next.
type object struct {
	id        int
	name      string
	permanent bool // it exists from the start, and is not made by an instruction

	space  ir.Space
	size   int64
	elem   ir.Type
	data   []byte
	frozen bool // nothing writes it while a reference to it is in use
	text   bool // it holds constants, which not even the host can write
	cells  map[int]*cell

	isMap           bool
	unreadable      *Refusal // if it stands for formatted text
	holdsReferences bool     // and so lacks Go's layout
	packed          bool     // but it is a parameter, and has it all the same

	arena *arena // that it lies in, if it has no memory of its own
	heap  *heapSite

	live     *shape // it stands for all values of this type in the image of package variables
	boxed    bool   // it stands for all interface values there that hold its dynamic type
	unopened *shape // it stands for all values there of this type, as long as the kernel only copies them

	fn      *ssa.Function
	dynamic types.Type
	held    []*object // a table's closures and interface values keep their contents in memory

	proxies   map[site]*object // for the closures and interface values that were saved in it
	storage   *object          // where a proxy's contents are
	firstMade token.Pos        // of a proxy: where its first value was made
	nesting   int              // of that storage: how many holders it lies within
	linked    bool             // of a proxy: it stands for all values of its kind, on the heap
	pooled    bool             // of a proxy: it stands for a long table's interface values of its type, and storage is their pool
	restored  bool

	readsMatter, copied bool // of an alias
}

// A life is an object's state in one round.
type life struct {
	memory     *ir.Memory
	born       *loop // the loop that makes it anew in each iteration
	home       *loop // it may hold references born here or further out
	anywhere   bool  // or any reference at all
	made       token.Pos
	contents   []value
	piece      *word   // where the contents of a linked or pooled value are instead
	pooled     *object // the proxy that the latter came from
	known      map[int64]stored
	formatted  *message
	since      int  // the clock when an alias was made
	invariant  bool // no loop further in than its declaration writes it
	tile       *ir.Value
	base       *ir.Value   // of a packed parameter
	lend       func() bool // of a recursion's variable: tries to keep it off the heap
	movable    *shape      // of a variable, which can move to the heap
	iterations *ssa.Phi    // of the for loop whose iterations share it
	context    *context    // of that loop
}

// A loop is one emitted loop.
type loop struct {
	outer  *loop
	active bool
	reads  []target // aliased since before the loop

	// These last from one round to the next.
	allocates bool // on the heap
	retains   bool // some of that outlives its iteration
}

func (l *loop) innermostActive() *loop {
	for l != nil && !l.active {
		l = l.outer
	}
	return l
}

func (l *loop) inside(outer *loop) bool {
	for ; l != nil; l = l.outer {
		if l == outer {
			return true
		}
	}
	return false
}

// A target is an object, and which of its reference slots a pointer into it starts at.
type target struct {
	*object
	slot      int
	unaligned bool    // a cast may have left the pointer less aligned than its type
	unbounded bool    // package unsafe may have taken it out of the object
	origin    *shape  // what an unsafe.Pointer pointed to
	fixed     bool    // that lies among pointers, so no arithmetic may be done
	alias     *object // set if the bytes stand in for a copy of themselves
}

// A cell gathers the targets of the references that pass through one place.
type cell struct{ to []target }

// A context is one chain of inlined calls.
type context struct {
	callees   map[site]*context
	objects   map[site]*object
	cells     map[site]*cell
	loops     map[*structure.Stmt]*loop
	hidden    map[site]*loop    // those that the source does not show
	unshared  map[*ssa.Phi]bool // the for loops whose iterations need a variable each
	recursion *recursion        // that the innermost call starts
	repeated  []*ssa.Defer      // its statements that are in loops
	recovers  bool              // the innermost call defers a function that may
}

// A site identifies something that an instruction makes, in one context.
type site struct {
	instr  ssa.Instruction
	serial int
	shape  *shape
	fn     *ssa.Function
	object *object
	name   string
}

// A permanentKey identifies a constant string, a plain function, a boxed constant or a shared array.
type permanentKey struct {
	space ir.Space
	text  string
	fn    *ssa.Function
	shape *shape
}

func lookup[K comparable, V any](m *map[K]*V, key K, create func() *V) *V {
	if v := (*m)[key]; v != nil {
		return v
	}
	if *m == nil {
		*m = map[K]*V{}
	}
	v := create()
	(*m)[key] = v
	return v
}

func fresh[V any]() *V { return new(V) }

func (w *world) newObject(name string) *object {
	w.objects++
	return &object{id: w.objects - 1, name: name}
}

// nextSite returns a key for one more thing that the current instruction makes.
func (t *translator) nextSite(s *shape) site {
	t.frame.serial++
	return site{instr: t.frame.instr, serial: t.frame.serial, shape: s}
}

// objectAt brings the current context's object for a site to life.
func (t *translator) objectAt(key site) *object {
	obj := lookup(&t.frame.context.objects, key, func() *object { return t.newObject("") })
	if t.live[obj] == nil {
		t.made = append(t.made, obj)
		t.live[obj] = &life{}
	}
	*t.live[obj] = life{memory: t.live[obj].memory, born: t.loop, home: t.loop, made: t.userFrame().pos}
	return obj
}

func (t *translator) permanentObject(key permanentKey, fill func(*object)) *object {
	return lookup(&t.permanent, key, func() *object {
		obj := t.newObject("")
		obj.permanent = true
		fill(obj)
		return obj
	})
}

func (t *translator) lifeOf(obj *object) *life { return lookup(&t.live, obj, fresh[life]) }

// allocate returns private memory with unspecified contents.
func (t *translator) allocate(s *shape, name string) *object {
	return t.allocateAt(t.nextSite(s), s, name)
}

func (t *translator) allocateAt(key site, s *shape, name string) *object {
	if t.initialising != nil && !t.withinLimits(s.size, s.size) {
		return t.refused
	}
	if t.initialising == nil && s.size > maxLocalBytes {
		t.refuse(fmt.Sprintf("a value of type %s takes more than the %d KiB that one variable may have", typeName(s.typ), maxLocalBytes>>10),
			"keep it in a buffer, and use it through a slice or pointer")
		return t.refused
	}
	obj := t.objectAt(key)
	obj.holdsReferences = s.references > 0
	obj.name, obj.space, obj.size, obj.elem = name, ir.Private, s.size, s.element()
	return obj
}

// memory returns the IR's array for an object, and declares it on first use.
func (t *translator) memory(obj *object) *ir.Memory {
	if obj.live != nil {
		return t.imageMemory()
	}
	if obj.arena != nil {
		obj = obj.arena.object
	}
	l := t.lifeOf(obj)
	if l.memory != nil {
		return l.memory
	}
	k := t.b.Kernel
	stride := int64(obj.elem.Size())
	l.memory = &ir.Memory{Name: obj.name, Space: obj.space, Elem: obj.elem, Stride: stride, Count: obj.size / stride, Data: obj.data}
	if t.initialising != nil && obj.space == ir.Private {
		// What an initialiser builds has to be read back, so it is built in buffers.
		l.memory.Name, l.memory.Space, l.memory.Count, l.memory.Data = fmt.Sprint("object", obj.id), ir.Buffer, 0, nil
		k.Params = append(k.Params, ir.Param{Name: l.memory.Name, Mem: l.memory})
	} else {
		k.Arrays = append(k.Arrays, l.memory)
	}
	return l.memory
}

func compareTargets(a, b target) int {
	if a.id != b.id {
		return a.id - b.id
	}
	keyA, keyB := a.variety(), b.variety()
	return slices.Compare(keyA[:], keyB[:])
}

// variety tells apart the targets in one object.
func (x target) variety() [6]int {
	key := [6]int{x.slot, 0, boolInt(x.unaligned), boolInt(x.unbounded), boolInt(x.fixed)}
	if x.alias != nil {
		key[1] = x.alias.id
	}
	if x.origin != nil {
		key[5] = x.origin.id
	}
	return key
}

func normalise(to []target) []target {
	slices.SortFunc(to, compareTargets)
	return slices.Compact(to)
}

func union(a, b []target) []target {
	if len(a) == 0 || slices.Equal(a, b) {
		return b
	}
	return normalise(slices.Concat(a, b))
}

func filter(to []target, keep func(target) bool) []target {
	return slices.DeleteFunc(slices.Clone(to), func(x target) bool { return !keep(x) })
}

// add records that references to these targets reach the cell.
// Poison stays only for this round, so that the next one meets its cause afresh.
func (t *translator) add(c *cell, to []target) {
	if (word{to: to}).mayName(t.refused) {
		t.poisoned[c] = true
		to = filter(to, func(x target) bool { return x.object != t.refused })
	}
	var grown []target
	if n := len(c.to); n > 0 && len(to) == 1 && compareTargets(c.to[n-1], to[0]) < 0 {
		grown = append(c.to, to[0]) // as for each row of a table, which must not cost a sort
	} else if len(to) != 1 || !containsTarget(c.to, to[0]) {
		grown = slices.Clip(union(c.to, to))
	}
	if len(grown) > len(c.to) {
		c.to = grown
		t.again = t.again || t.loop != nil && t.read[c]
	}
}

func containsTarget(sorted []target, x target) bool {
	_, found := slices.BinarySearchFunc(sorted, x, compareTargets)
	return found
}

// targetsIn returns what a reference from the cell may name here. An object that this round has
// not made yet cannot be meant, unless an earlier iteration has left it on the heap.
func (t *translator) targetsIn(c *cell) []target {
	t.read[c] = true
	to := filter(c.to, func(x target) bool {
		earlier := x.heap != nil && x.heap.born.innermostActive() != nil
		// An alias of bytes that never change may come round a loop without being copied.
		aliased := x.alias == nil || !x.alias.copied && (t.live[x.alias] != nil || !x.alias.readsMatter)
		return (x.permanent || earlier || t.live[x.object] != nil) && aliased
	})
	if t.poisoned[c] {
		return union(to, []target{{object: t.refused}})
	}
	return to
}

// keep lets references be kept in a place that was made inside home. An object has one piece of
// memory, which its loop uses again in the next iteration, so one that would outlive that moves to the heap.
func (t *translator) keep(to []target, home *loop) {
	for _, x := range to {
		if x.alias != nil && x.alias.readsMatter && t.outlives(x.alias, home) {
			t.forceCopy(x.alias)
		}
		if x.heap == nil && t.outlives(x.object, home) {
			t.escape(x.object)
		}
		if x.heap != nil {
			t.keepOnHeap(x.heap, home)
		}
	}
}

func (t *translator) escape(obj *object) {
	l := t.live[obj]
	switch {
	case l.iterations != nil:
		if l.context.unshared == nil {
			l.context.unshared = map[*ssa.Phi]bool{}
		}
		l.context.unshared[l.iterations], t.again = true, true
	case l.lend != nil && l.lend():
	case l.movable != nil:
		t.moveToHeap(obj, l.movable)
		t.again = true
	case l.tile != nil:
		t.refuseAt(l.made, "this tile, walk or view of a tile is made anew in each iteration, and outlives the iteration",
			"make it before the loop, and copy contents with gpu.Assign")
	default:
		t.refuseAt(l.made, "this function or interface value outlives the iteration that makes it, and a device cannot keep it there or nest it so deeply",
			"make it before the loop, or hold it behind a pointer")
	}
}

// outlives reports whether a place that was made inside home would still name obj in the next iteration.
func (t *translator) outlives(obj *object, home *loop) bool {
	l := t.live[obj]
	if l == nil {
		return false
	}
	born := l.born.innermostActive()
	return born != nil && !home.inside(born)
}

func (t *translator) tagOf(obj *object) *ir.Value { return t.b.Int(ir.U32, int64(obj.id)) }

func (t *translator) pointTo(obj *object) word {
	if obj == t.refused {
		t.notePoisonedReference()
	}
	return word{v: t.int(0), tag: t.tagOf(obj), to: []target{{object: obj}}}
}

// reference makes a word, in which the tag and the targets each narrow the other.
func (t *translator) reference(offset, tag *ir.Value, to []target) word {
	if id, ok := tag.Int(); ok {
		to = filter(to, func(x target) bool { return x.id == int(id) || x.object == t.refused })
	} else if len(to) > 0 && to[0].object == to[len(to)-1].object {
		tag = t.tagOf(to[0].object)
	}
	return word{v: offset, tag: tag, to: to}
}

func (w word) mayName(obj *object) bool {
	return slices.ContainsFunc(w.to, func(x target) bool { return x.object == obj })
}

// objectsOf returns the real objects that a reference may name.
func (t *translator) objectsOf(ref word) (objects []*object) {
	for _, x := range ref.to {
		if x.unopened != nil {
			t.open(x.unopened)
		} else if x.object != t.null && x.object != t.refused {
			objects = append(objects, x.object)
		}
	}
	return slices.Compact(objects)
}

// dispatch emits a switch over the objects that a reference, which is not nil, may name.
// It returns what the arms give, which has the type result.
func (t *translator) dispatch(ref word, result types.Type, arm func(obj *object) value) value {
	objects := t.objectsOf(ref)
	switch {
	case len(objects) == 0 && ref.mayName(t.refused):
		return t.poison(result)
	case len(objects) == 0:
		t.require(t.b.Bool(false), nilMessage) // an earlier check has failed, unless the targets are wrong
		return t.unreachable(result)
	case len(objects) == 1:
		return arm(objects[0])
	}
	m := t.newMerge(result)
	var among func(objects []*object)
	among = func(objects []*object) {
		if len(objects) == 1 {
			t.give(m, arm(objects[0]))
			return
		}
		half := len(objects) / 2
		t.branch(t.op(ir.OpLt, ref.tag, t.tagOf(objects[half])), func() { among(objects[:half]) }, func() { among(objects[half:]) })
	}
	among(objects)
	return t.take(m)
}
