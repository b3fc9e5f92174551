package adjoint

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A region is an array, or a class of buffers that overlap.
type region struct {
	first         *ir.Memory
	several       bool // it has more memories than the first
	punned        bool // what is stored as one type may be loaded as another
	loads, stores []*ir.Value
	held          [ir.F8E5M2 + 1]state // by the type of the access
	words         ir.Type              // that its integers may be the bits of, or Void
	lostParam     int                  // one of its buffers that is Lost, or -1
	shadowed      bool
}

func (a *activity) findRegions(typed bool) {
	k := a.kernel
	a.regions, a.params = map[*ir.Memory]*region{}, map[*ir.Memory]int{}
	add := func(m *ir.Memory) { a.regions[m] = &region{first: m, punned: m.Punned || !typed, lostParam: -1} }
	for _, m := range k.Arrays {
		add(m)
	}
	for i, p := range k.Params {
		if p.Mem == nil {
			continue
		}
		add(p.Mem)
		if p.Mem.Space != ir.Buffer {
			continue
		}
		r := a.regions[k.Params[a.buffers[i].Class].Mem]
		a.regions[p.Mem], a.params[p.Mem] = r, i
		if r.first != p.Mem {
			r.several = true
			r.punned = r.punned || p.Mem.Punned || p.Mem.Elem != r.first.Elem || !slices.Equal(p.Mem.Floats, r.first.Floats)
		}
		r.start(p.Mem, a.buffers[i], i)
	}
	for v := range k.Body.All() {
		if !edit.Accesses(v) {
			continue
		}
		r := a.regions[v.Mem]
		if v.Op.Writes() {
			r.stores = append(r.stores, v)
		}
		if v.Op.Reads() && v.Op != ir.OpAtomicAdd {
			r.loads = append(r.loads, v)
		}
	}
}

// start notes what a buffer holds when the launch begins.
func (r *region) start(m *ir.Memory, b Buffer, param int) {
	if b.Lost {
		r.lostParam = param
	}
	if words := b.Varies.Words; words != ir.Void {
		r.held[words].float, r.words = words, words
	}
	if !b.Varies.Declared {
		return
	}
	if len(Floats(m)) == 0 { // a nested buffer may have any
		r.held[ir.F32].float, r.held[ir.F64].float = ir.F32, ir.F64
	}
	for _, f := range Floats(m) {
		r.held[f.Type].float = f.Type
		if f.Type.Bits() < 32 { // Go has these as integers
			r.held[f.Type.Unsigned()].float = f.Type
		}
	}
}

// field returns the float that an access to a buffer reaches, or Void if it reaches none. It is false if that is unknown.
func field(v *ir.Value) (_ ir.Type, known bool) {
	m, t := v.Mem, edit.Accessed(v)
	if len(m.Floats) == 0 || v.Scale%m.Stride != 0 && v.Args[0].Op != ir.OpConst || t.Lanes() > 1 {
		return ir.Void, false
	}
	index, _ := v.Args[0].Int()
	at, size := ((index*v.Scale+v.Offset)%m.Stride+m.Stride)%m.Stride, int64(t.Size())
	for _, f := range m.Floats {
		// The last float that starts before the access ends.
		n := min((at+size-1-f.Offset)/f.Step, f.Count-1)
		if start := f.Offset + n*f.Step; at+size > f.Offset && start+int64(f.Type.Size()) > at {
			return f.Type, start == at && f.Type.Size() == t.Size()
		}
	}
	return ir.Void, true
}

func (a *activity) access(v *ir.Value) {
	r := a.regions[v.Mem]
	var effect *Effect
	if i, ok := a.params[v.Mem]; ok {
		effect = &a.effects[i]
		effect.Loads = effect.Loads || v.Op.Reads() && v.Op != ir.OpAtomicAdd
		effect.Stores = effect.Stores || v.Op.Writes()
	}
	old := a.read(r, v)
	if v.Op == ir.OpLoad {
		a.join(&a.states[v.ID], old, v)
		return
	}
	noDerivative := fmt.Sprintf("%v has no derivative", v.Op)
	if v.Type != ir.Void {
		a.join(&a.states[v.ID], lose(old, v, "the result of "+noDerivative), v)
	}
	if !v.Op.Writes() {
		return
	}
	stored := a.state(v.Args[len(v.Args)-1])
	switch {
	case v.Op == ir.OpStore:
		stored.lost = cmp.Or(stored.lost, r.cuts(v))
	case v.Op != ir.OpAtomicAdd || !v.Type.IsFloat():
		stored = state{lost: cmp.Or(lose(stored, v, noDerivative).lost, lose(old, v, noDerivative).lost)}
	}
	if effect != nil {
		stored = effect.note(v, stored)
	}
	a.join(&r.held[edit.Accessed(v).Scalar()], stored, v)
	if stored.float != ir.Void {
		a.join(&r.held[stored.float], stored, v)
	}
}

// read returns the state of what an access finds.
func (a *activity) read(r *region, v *ir.Value) state {
	t := edit.Accessed(v).Scalar()
	s := r.held[t]
	if r.words != ir.Void && t.IsInt() {
		bits := as(t, state{float: r.words}, v)
		s = state{cmp.Or(bits.float, s.float), cmp.Or(s.lost, bits.lost)}
	}
	switch float, known := field(v); {
	case known && !(r.several && r.punned):
		s = as(t, state{r.held[float].float, cmp.Or(s.lost, r.held[float].lost)}, v)
	case r.punned:
		for _, other := range r.held {
			other = as(t, other, v)
			if s.float != ir.Void && other.float != s.float {
				other = lose(other, v, throughBits)
			}
			s = state{cmp.Or(s.float, other.float), cmp.Or(s.lost, other.lost)}
		}
	}
	if s.lost == nil && r.lostParam >= 0 {
		name := a.kernel.Params[r.lostParam].Name
		s.lost = &Cause{ir.Error{Pos: v.Pos, Message: "the buffer of " + name + " holds floats that are read as another type here"}, r.lostParam}
	}
	return s
}

// cuts returns a cause if a store may overwrite a part of a float that varies.
func (r *region) cuts(store *ir.Value) *Cause {
	if _, known := field(store); known || !r.punned {
		return nil
	}
	for _, s := range r.held {
		if s.float != ir.Void && s.float.Bits() > edit.Accessed(store).Bits() {
			return lose(s, store, throughBits).lost
		}
	}
	return nil
}

// note adds a store to an effect. It returns the state that is left, which is lost if the buffer's type has no place for it.
func (e *Effect) note(store *ir.Value, s state) state {
	if s.float == ir.Void {
		e.Lost = cmp.Or(e.Lost, s.lost)
		return s
	}
	m, declared := store.Mem, Floats(store.Mem)
	float, known := field(store)
	isDeclared := slices.ContainsFunc(declared, func(f ir.Floats) bool { return f.Type == s.float })
	// A buffer of integers may carry floats of their size, and a nested one has floats that its type does not show.
	fits := m.Stride == int64(s.float.Size()) || store.Args[1].Type == s.float && !m.Punned && m.Stride%int64(s.float.Size()) == 0
	switch {
	case known && float == s.float, !known && isDeclared && (len(m.Floats) == 0 || store.Args[1].Type.IsFloat() || s.float.Bits() < 32):
		e.Varies.Declared = true
	case len(declared) == 0 && fits && cmp.Or(e.Varies.Words, s.float) == s.float:
		e.Varies.Words = s.float
	default:
		s = lose(s, store, throughBits)
	}
	e.Lost = cmp.Or(e.Lost, s.lost)
	return s
}
