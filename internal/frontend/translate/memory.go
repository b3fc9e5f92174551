package translate

import (
	"slices"

	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

// A stored word is the last that was written to a known place in private memory. Giving it straight
// to a later load keeps constants, targets and products in sight through structs and closures.
type stored struct {
	word
	typ   ir.Type
	block *ir.Block
	loop  *loop
}

// move returns a reference to a part, some bytes and reference slots further on.
func (t *translator) move(ref word, bytes *ir.Value, slots int, part *shape) word {
	ref.v = t.op(ir.OpAdd, ref.v, bytes)
	if slots != 0 || part.references == 0 {
		ref.to = slices.Clone(ref.to)
		for i := range ref.to {
			ref.to[i].slot += slots
			if part.references == 0 {
				ref.to[i].slot = 0
			}
		}
		ref.to = normalise(ref.to)
	}
	return ref
}

func (t *translator) advance(ref word, bytes int64, slots int, part *shape) word {
	return t.move(ref, t.int(bytes), slots, part)
}

func (t *translator) field(ref word, f field) word {
	return t.move(ref, t.step(ref, f.offset, f.packedOffset), f.slot, f.shape)
}

func (t *translator) element(ref word, i *ir.Value, elem *shape) word {
	return t.move(ref, t.op(ir.OpMul, i, t.step(ref, elem.size, elem.packedSize)), 0, elem)
}

// load reads a value through a reference that has been checked.
func (t *translator) load(ref word, s *shape) value {
	frozen := !slices.ContainsFunc(t.objectsOf(ref), func(obj *object) bool { return !obj.frozen })
	switch {
	case s.words == 0:
		return value{}
	case frozen && (s.big() || s.hasArray):
		return value{at: &ref}
	case s.big():
		return t.spill(value{at: &ref}, s)
	}
	return value{words: t.loadWords(ref, s)}
}

// spill copies a value to memory of its own.
func (t *translator) spill(v value, s *shape) value {
	obj := t.allocate(s, "")
	obj.frozen = true
	at := t.pointTo(obj)
	t.store(at, s, v)
	return value{at: &at}
}

func (t *translator) loadWords(ref word, s *shape) []word {
	if len(t.objectsOf(ref)) == 0 && !ref.mayName(t.refused) {
		return t.zero(s).words
	}
	if s.references == 0 {
		ref = t.oneArena(ref)
	}
	loaded := t.dispatch(ref, s.typ, func(obj *object) (v value) {
		for _, l := range s.leaves() {
			v.words = append(v.words, t.loadLeaf(ref, obj, l))
		}
		return v
	})
	return t.poisonText(t.retyped(loaded.words, s), s)
}

func (t *translator) loadLeaf(ref word, obj *object, l leaf) word {
	l = l.in(obj)
	t.noteRead(ref, obj)
	t.checkInside(ref, obj, l)
	if offset, ok := ref.v.Int(); ok {
		state := t.lifeOf(obj)
		last, ok := state.known[offset+l.offset]
		// A constant that a closure captured stays one inside loops, since a tile's shape must.
		if ok && last.typ == l.typ && !t.closed[last.block] && (last.loop == t.loop || state.invariant && l.typ == ir.I64 && last.v.Op == ir.OpConst) {
			return last.word
		}
	}
	if l.typ != ir.Void {
		return word{v: t.loadScalar(ref, obj, l.offset, l.typ)}
	}
	if obj.live != nil {
		return t.loadLive(ref, obj, l)
	}
	if obj.packed {
		return t.loadPacked(ref, obj, l)
	}
	var to []target
	for _, c := range ref.cells(obj, l.slot) {
		to = union(to, t.targetsIn(c))
	}
	if obj.space == ir.Constant || t.initialising != nil {
		to = union(to, []target{{object: t.null}}) // a table starts as zeros that no store wrote
	}
	loaded := t.reference(t.loadScalar(ref, obj, l.offset, ir.I64), t.loadScalar(ref, obj, l.offset+tagOffset, ir.U32), to)
	return t.restore(loaded, ref.v, l.offset)
}

// cells returns the cells of obj that lie slot slots after where the reference may point.
func (w word) cells(obj *object, slot int) (cells []*cell) {
	for _, x := range w.to {
		if x.object == obj {
			cells = append(cells, lookup(&obj.cells, x.slot+slot, fresh[cell]))
		}
	}
	return cells
}

func (w word) unalignedIn(obj *object) bool {
	return slices.ContainsFunc(w.to, func(x target) bool { return x.object == obj && x.unaligned })
}

// outside reports whether an access is sure to miss its object. A check before it has then failed.
func outside(ref word, obj *object, offset int64, typ ir.Type) bool {
	base, known := ref.v.Int()
	if obj.space == ir.Buffer {
		return false
	}
	size := int64(typ.Size())
	return size > obj.size || known && (base < 0 || base > obj.size-size-offset)
}

// access emits an instruction that reaches obj at the reference's offset and some bytes more.
func (t *translator) access(v ir.Value, ref word, obj *object, offset int64, operands ...*ir.Value) *ir.Value {
	v.Mem, v.Scale, v.Offset, v.Args = t.memory(obj), 1, offset, append([]*ir.Value{ref.v}, operands...)
	if v.Op.Writes() {
		v.Mem.ReadOnly = false
		t.noteWrite(aliasClass(obj))
	}
	return t.b.Emit(v)
}

func (t *translator) loadScalar(ref word, obj *object, offset int64, typ ir.Type) *ir.Value {
	base, known := ref.v.Int()
	switch {
	case outside(ref, obj, offset, typ):
		return t.b.Kernel.Const(typ, 0)
	case known && obj.space == ir.Constant:
		return t.b.Kernel.Const(typ, littleEndian(obj.data[base+offset:][:typ.Size()]))
	case typ.Size() > 1 && ref.unalignedIn(obj):
		whole := t.b.Int(typ.Unsigned(), 0)
		for i := range int64(typ.Size()) {
			part := t.convert(whole.Type, t.loadScalar(ref, obj, offset+i, ir.U8))
			whole = t.op(ir.OpOr, whole, t.op(ir.OpShl, part, t.b.Int(whole.Type, 8*i)))
		}
		return t.b.Bitcast(typ, whole)
	}
	return t.access(ir.Value{Op: ir.OpLoad, Type: typ}, ref, obj, offset)
}

// store writes a value through a reference that has been checked.
func (t *translator) store(ref word, s *shape, v value) {
	if s.big() {
		t.inPieces(s, []word{ref, *v.at}, func(piece *shape, refs []word) {
			t.store(refs[0], piece, value{words: t.loadWords(refs[1], piece)})
		})
		return
	}
	if s.words == 0 {
		return
	}
	words := t.blankText(t.wordsOf(v, s), s)
	t.forceCopies(ref)
	if s.references == 0 {
		ref = t.oneArena(ref)
	}
	t.dispatch(ref, nothing, func(obj *object) value {
		if t.writable(ref, obj) {
			for i, l := range s.leaves() {
				t.storeLeaf(ref, obj, l, words[i])
			}
		}
		return value{}
	})
}

// writable reports whether the kernel may write one of a reference's objects.
func (t *translator) writable(ref word, obj *object) bool {
	const advice = "pass it to the kernel as a slice or pointer"
	own := func(obj *object) bool { return obj.space != ir.Constant && obj.live == nil }
	switch {
	case own(obj):
		return true
	case t.frame.foreign() && slices.ContainsFunc(t.objectsOf(ref), own):
		// A library mostly takes care not to write its constants, in ways that the targets do not show.
		t.require(t.b.Bool(false), "this writes to a package variable, which is read-only on a device")
	case obj.space == ir.Constant:
		t.refuse("this writes to package variable "+obj.name+", which is read-only on a device", advice)
	default:
		t.refuse("this writes to a package variable, which is read-only on a device", advice)
	}
	return false
}

func (t *translator) storeLeaf(ref word, obj *object, l leaf, w word) {
	state, l := t.lifeOf(obj), l.in(obj)
	t.checkInside(ref, obj, l)
	if l.typ != ir.Void {
		t.storeScalar(ref, obj, l.offset, w.v)
	} else if obj.packed {
		t.storePacked(ref, obj, l, w)
	} else {
		w := t.save(w, obj, t.op(ir.OpAdd, ref.v, t.int(l.offset)))
		t.keep(filter(w.to, func(x target) bool { return !state.anywhere || x.restored }), t.homeOf(obj))
		for _, c := range ref.cells(obj, l.slot) {
			t.add(c, w.to)
		}
		t.storeScalar(ref, obj, l.offset, w.v)
		t.storeScalar(ref, obj, l.offset+tagOffset, w.tag)
	}
	if obj.space == ir.Private {
		t.remember(state, ref.v, l, w)
	}
}

func (t *translator) remember(state *life, base *ir.Value, l leaf, w word) {
	offset, known := base.Int()
	if !known || state.known == nil {
		state.known = map[int64]stored{}
	}
	if !known {
		return
	}
	offset += l.offset
	// Only a cast can make scalars overlap, and no cast reaches a reference.
	for at := offset - 7; at < offset+int64(l.typ.Size()); at++ {
		if old, ok := state.known[at]; ok && at+int64(old.typ.Size()) > offset {
			delete(state.known, at)
		}
	}
	state.known[offset] = stored{w, l.typ, t.b.Block, t.loop}
}

func (t *translator) storeScalar(ref word, obj *object, offset int64, v *ir.Value) {
	switch {
	case outside(ref, obj, offset, v.Type):
	case v.Type.Size() > 1 && ref.unalignedIn(obj):
		whole := t.b.Bitcast(v.Type.Unsigned(), v)
		for i := range int64(v.Type.Size()) {
			t.storeScalar(ref, obj, offset+i, t.convert(ir.U8, t.op(ir.OpShr, whole, t.b.Int(whole.Type, 8*i))))
		}
	default:
		t.access(ir.Value{Op: ir.OpStore}, ref, obj, offset, v)
	}
}

// inPieces visits the same parts of several values in memory, each part small enough for words.
// Blank fields are left out, as they are by Go's comparisons.
func (t *translator) inPieces(s *shape, refs []word, visit func(piece *shape, refs []word)) {
	each := func(part *shape, step func(word) word) {
		moved := make([]word, len(refs))
		for i, ref := range refs {
			moved[i] = step(ref)
		}
		t.inPieces(part, moved, visit)
	}
	switch {
	case !s.big():
		visit(s, refs)
	case s.elem != nil:
		t.repeat(t.int(s.count), func(i *ir.Value) { each(s.elem, func(ref word) word { return t.element(ref, i, s.elem) }) })
	default:
		for _, f := range s.fields {
			if f.name != "_" {
				each(f.shape, func(ref word) word { return t.field(ref, f) })
			}
		}
	}
}

// address returns a number that orders and tells apart pointers, even into buffers that overlap.
func (t *translator) address(ref word) *ir.Value {
	const elsewhere, objectShift = 1 << 63, 32
	base := t.b.Int(ir.U64, 0)
	for i, obj := range t.objectsOf(ref) {
		start := t.b.Kernel.Const(ir.U64, elsewhere|uint64(obj.id)<<objectShift)
		if obj.space == ir.Buffer {
			start = t.bufferAddress(obj)
		}
		if i == 0 && !ref.mayName(t.null) {
			base = start
		} else {
			base = t.choose(t.op(ir.OpEq, ref.tag, t.tagOf(obj)), start, base)
		}
	}
	return t.op(ir.OpAdd, base, t.convert(ir.U64, ref.v))
}

// mayOverlap reports whether two references could reach the same bytes.
func (t *translator) mayOverlap(a, b word) bool {
	for _, x := range t.objectsOf(a) {
		for _, y := range t.objectsOf(b) {
			if x == y || x.space == ir.Buffer && y.space == ir.Buffer && x.live == nil && y.live == nil {
				return true
			}
		}
	}
	return false
}

// local notes what is known of the variable that an instruction has just declared.
func (t *translator) local(alloc *ssa.Alloc, ref word) word {
	for _, obj := range t.objectsOf(ref) {
		t.lifeOf(obj).invariant = setOnce(alloc, alloc.Block())
	}
	return ref
}

// setOnce reports whether a variable, which closures may capture, is written only in the block that declares it.
func setOnce(variable ssa.Value, home *ssa.BasicBlock) bool {
	return !slices.ContainsFunc(*variable.Referrers(), func(use ssa.Instruction) bool {
		switch use := use.(type) {
		case *ssa.UnOp, *ssa.DebugRef:
			return false
		case *ssa.Store:
			return use.Val == variable || use.Block() != home
		case *ssa.MakeClosure:
			return !setOnce(use.Fn.(*ssa.Function).FreeVars[slices.Index(use.Bindings, variable)], nil)
		}
		return true
	})
}
