package translate

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"

	"github.com/gokiln/kiln/ir"
)

// A closure or interface value has no identity, so one that would outlive the iteration that made
// it is copied. Its contents are parked in a lot beside the variable that keeps it, and that
// variable names a stand-in. Whatever reads the variable makes a new value from the lot.

// maxNesting is how many parked values may lie inside each other. A loop that wraps a value in each iteration has no bound.
const maxNesting = 3

// park returns w as it can be kept at an offset in holder.
func (t *translator) park(w word, holder *object, offset *ir.Value) word {
	home := t.lifeOf(holder)
	kept := word{v: w.v, tag: w.tag, to: slices.Clone(w.to)}
	for i, x := range w.to {
		if x.fn == nil && x.dynamic == nil || !t.outlives(x.object, home.home) {
			continue
		}
		standIn, contents := t.standIn(holder, x.object), t.contentsOf(x.object)
		if standIn == nil {
			continue
		}
		lot := t.lifeOf(standIn.lot)
		lot.home, lot.anywhere = home.home, home.anywhere
		is := t.op(ir.OpEq, w.tag, t.tagOf(x.object))
		t.branch(is, func() {
			for n, f := range contents.fields {
				t.store(t.field(t.bay(standIn, offset), f), f.shape, t.content(x.object, n, f.typ))
			}
		}, nil)
		kept.tag, kept.to[i] = t.choose(is, t.tagOf(standIn), kept.tag), target{object: standIn}
	}
	kept.to = normalise(kept.to)
	return kept
}

// unpark replaces the stand-ins in a word that was read from a holder, some bytes after offset.
func (t *translator) unpark(w word, offset *ir.Value, bytes int64) word {
	made := word{v: w.v, tag: w.tag, to: slices.Clone(w.to)}
	for i, x := range w.to {
		if x.lot == nil {
			continue
		}
		key := t.nextSite(nil)
		key.object = x.object
		obj := t.objectAt(key)
		obj.fn, obj.dynamic, obj.unparked = x.fn, x.dynamic, true
		t.live[obj].made = x.origin
		is := t.op(ir.OpEq, w.tag, t.tagOf(x.object))
		t.branch(is, func() {
			for _, f := range t.contentsOf(obj).fields {
				part := t.load(t.field(t.bay(x.object, t.op(ir.OpAdd, offset, t.int(bytes))), f), f.shape)
				t.live[obj].contents = append(t.live[obj].contents, part)
			}
		}, nil)
		made.tag, made.to[i] = t.choose(is, t.tagOf(obj), made.tag), target{object: obj}
	}
	made.to = normalise(made.to)
	return made
}

// standIn returns what holder names in place of all values like obj, or nil if they cannot be parked there.
func (t *translator) standIn(holder, obj *object) *object {
	contents := t.contentsOf(obj)
	size := times(contents.size, holder.size/referenceSize)
	if t.initialising != nil || holder.nesting == maxNesting || size > maxLocalBytes {
		return nil
	}
	return lookup(&holder.standIns, site{fn: obj.fn, shape: contents}, func() *object {
		standIn, lot := t.newObject(""), t.newObject("parked")
		standIn.permanent, standIn.fn, standIn.dynamic, standIn.lot = true, obj.fn, obj.dynamic, lot
		standIn.origin = t.live[obj].made
		lot.space, lot.size, lot.elem, lot.nesting = ir.Private, size, contents.element(), holder.nesting+1
		return standIn
	})
}

// contentsOf returns a struct with a field for each thing that a closure or interface value holds.
func (t *translator) contentsOf(obj *object) *shape {
	var fields []*types.Var
	add := func(typ types.Type) {
		fields = append(fields, types.NewField(token.NoPos, nil, fmt.Sprint("F", len(fields)), typ, false))
	}
	if obj.fn == nil {
		add(obj.dynamic)
	} else {
		for _, v := range obj.fn.FreeVars {
			add(v.Type())
		}
	}
	return t.shape(types.NewStruct(fields, nil))
}

// bay returns the place in a stand-in's lot that belongs to an offset in its holder.
func (t *translator) bay(standIn *object, offset *ir.Value) word {
	return t.element(t.pointTo(standIn.lot), t.op(ir.OpDiv, offset, t.int(referenceSize)), t.contentsOf(standIn))
}
