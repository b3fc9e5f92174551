package translate

import (
	"fmt"
	"slices"

	"github.com/gokiln/kiln/ir"
)

// Memory whose size is not known, or of which a loop needs one piece for each iteration, comes from the
// thread's heap: a private array and the offset of its free part. An object then stands for all that
// one instruction allocates, and a reference's offset tells the pieces apart.
//
// Nothing is freed singly. But the translation sees each place where a reference is kept, and so knows
// the loops whose allocations all die with their iteration. Those give the memory back.

// DefaultHeap and DefaultStack are the bytes that a thread has of each, and MaxArena the most that it may ask for.
const (
	DefaultHeap  = 4 << 10
	DefaultStack = 4 << 10
	MaxArena     = maxLocalBytes
)

// An arena is an array that objects share: the heap, or the stack of recursive calls.
type arena struct {
	*object
	members []*object
}

// A heapSite says how long the pieces of an object on the heap live.
type heapSite struct {
	elem   *shape
	born   *loop
	kept   bool  // some outlive their iteration
	keptIn *loop // but not one of this loop
}

// arena returns the heap or the stack, whose names are also the directive's words for their sizes.
func (t *translator) arena(name string) *arena {
	return lookup(&t.arenas, name, func() *arena {
		obj := t.newObject(name)
		obj.permanent, obj.space, obj.elem, obj.size = true, ir.Private, ir.U64, t.request.Heap
		if name == "stack" {
			obj.size = t.request.Stack
		}
		if t.initialising != nil {
			obj.size = maxObjectBytes
		}
		return &arena{object: obj}
	})
}

func (a *arena) adopt(obj *object) {
	if obj.arena == nil {
		obj.arena, obj.space, obj.size, obj.elem = a, ir.Private, a.size, a.elem
		a.members = append(a.members, obj)
	}
}

// top returns the variable that holds the offset of an arena's free part.
func (t *translator) top(a *arena) *ir.Memory {
	return lookup(&t.tops, a, func() *ir.Memory {
		start := &ir.Builder{Kernel: t.b.Kernel, Block: &ir.Block{}}
		top := start.Var(t.int(0))
		body := t.b.Kernel.Body
		body.Values = slices.Insert(body.Values, 0, start.Block.Values...)
		return top
	})
}

// reserve takes room for count things of a size from an arena, and returns its offset.
func (t *translator) reserve(a *arena, count *ir.Value, size int64) *ir.Value {
	start := t.b.Get(t.top(a))
	bytes := t.op(ir.OpAnd, t.op(ir.OpAdd, t.op(ir.OpMul, count, t.int(size)), t.int(7)), t.int(^7))
	end := t.op(ir.OpAdd, start, bytes)
	fits := t.op(ir.OpAnd, t.op(ir.OpLe, count, t.int(a.size/max(size, 1))), t.op(ir.OpLe, end, t.int(a.size)))
	if size > 0 {
		t.require(fits, t.exhausted(a))
	}
	t.b.Set(t.top(a), end)
	return start
}

func (t *translator) exhausted(a *arena) string {
	problem := fmt.Sprintf("the thread's %s of %d bytes is used up", a.name, a.size)
	switch {
	case t.initialising != nil:
		return fmt.Sprintf("it needs more than the limit of %d MiB of %s", a.size>>20, a.name)
	case a.size == MaxArena:
		return problem + ", and none can be larger; work in a buffer"
	}
	return fmt.Sprintf("%s; ask for more with %s=%dK in the kernel's directive", problem, a.name, min(4*a.size+1023, MaxArena)>>10)
}

// takeFromHeap returns count elements with unspecified contents, as a piece of obj.
func (t *translator) takeFromHeap(obj *object, elem *shape, count *ir.Value) word {
	for l := t.loop; l != nil; l = l.outer {
		t.again = t.again || !l.allocates && !l.retains
		l.allocates = true
	}
	ref := t.pointTo(obj)
	ref.v = t.reserve(obj.arena, count, elem.size)
	if t.initialising != nil {
		t.store(t.pointTo(t.heapUsed()), t.shape(intType), scalar(t.b.Get(t.top(obj.arena))))
	}
	return ref
}

// heapObject returns the object for what the current instruction allocates.
func (t *translator) heapObject(key site, elem *shape) *object {
	obj := t.objectAt(key)
	if obj.heap == nil {
		t.moveToHeap(obj, elem)
	}
	t.again = t.again || obj.heap.born != t.loop
	obj.heap.born = t.loop
	return obj
}

func (t *translator) moveToHeap(obj *object, elem *shape) {
	t.arena("heap").adopt(obj)
	obj.heap, obj.holdsReferences = &heapSite{elem: elem, born: t.lifeOf(obj).born}, elem.references > 0
}

// homeOf returns the loop of which one iteration outlasts an object.
func (t *translator) homeOf(obj *object) *loop {
	switch {
	case obj.heap == nil:
		return t.lifeOf(obj).home
	case obj.heap.kept:
		return obj.heap.keptIn
	}
	return obj.heap.born
}

// keepOnHeap notes that a place that was made inside home may name a piece of obj.
func (t *translator) keepOnHeap(site *heapSite, home *loop) {
	born := site.born.innermostActive()
	within := t.retain(born, home)
	if within != born && (!site.kept || site.keptIn != within && (within == nil || site.keptIn.inside(within))) {
		site.kept, site.keptIn, t.again = true, within, true
	}
}

// retain stops the loops from l outwards from giving memory back, up to the one around home, which it returns.
func (t *translator) retain(l, home *loop) *loop {
	for ; l != nil && !home.inside(l); l = l.outer {
		t.again = t.again || !l.retains
		l.retains = true
	}
	return l
}

// reclaim is called ahead of a loop. It returns what to emit at the start of each iteration.
func (t *translator) reclaim(l *loop) (restart func()) {
	if !l.allocates || l.retains {
		return func() {}
	}
	top := t.top(t.arena("heap"))
	before := t.b.Get(top)
	return func() { t.b.Set(top, before) }
}

// oneArena returns a reference for an access to plain numbers, in which one object stands for all on the heap, and one for all on the stack.
func (t *translator) oneArena(ref word) word {
	ref = t.oneObject(ref, func(obj *object) bool { return obj.heap != nil })
	return t.oneObject(ref, func(obj *object) bool { return obj.arena != nil && obj.arena == t.arenas["stack"] })
}

func (t *translator) oneObject(ref word, inArena func(*object) bool) word {
	objects := t.objectsOf(ref)
	pieces := slices.DeleteFunc(slices.Clone(objects), func(obj *object) bool { return !inArena(obj) })
	if len(pieces) < 2 {
		return ref
	}
	tag := t.tagOf(pieces[0])
	for _, obj := range objects {
		if !inArena(obj) {
			tag = t.choose(t.op(ir.OpEq, ref.tag, t.tagOf(obj)), ref.tag, tag)
		}
	}
	to := slices.Clone(ref.to)
	for i := range to {
		if inArena(to[i].object) {
			to[i].object = pieces[0]
		}
	}
	return word{v: ref.v, tag: tag, to: normalise(to)}
}

// heapUsed returns the variable in which an initialiser notes how much of its heap it has filled.
func (t *translator) heapUsed() *object {
	used := lookup(&t.root.objects, site{name: "used"}, func() *object { return t.newObject("used") })
	used.space, used.size, used.elem = ir.Private, 8, ir.I64
	if t.live[used] == nil {
		t.made, t.live[used] = append(t.made, used), &life{}
	}
	return used
}

// arenaContents gives an initialiser's arenas their memory. Once it has run, freeze makes a constant of the heap's filled part.
func (t *translator) arenaContents(contents map[*ir.Memory][]byte) (freeze func()) {
	for _, a := range t.arenas {
		a.data = make([]byte, a.size)
		contents[t.lifeOf(a.object).memory] = a.data
	}
	return func() {
		heap := t.arenas["heap"]
		if heap == nil {
			return
		}
		data := slices.Clone(heap.data[:max(8, littleEndian(t.heapUsed().data))])
		for _, obj := range append(heap.members, heap.object) {
			obj.permanent, obj.frozen, obj.heap = true, true, nil
			obj.name, obj.space, obj.data, obj.size = t.initialising.members[0].Name(), ir.Constant, data, int64(len(data))
		}
	}
}

func littleEndian(bytes []byte) (bits uint64) {
	for i, b := range bytes {
		bits |= uint64(b) << (8 * i)
	}
	return bits
}
