package translate

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"

	"github.com/gokiln/kiln/ir"
)

// A closure or interface value has no identity, so one that would outlive the iteration that made
// it is copied. Its contents are saved in storage beside the variable that keeps it, and that
// variable names a proxy. Whatever reads the variable makes a new value from the storage.

// maxNesting is how many saved values may lie inside each other. Past that they are linked (linked.go).
const maxNesting = 3

// save returns w as it can be kept at an offset in holder.
func (t *translator) save(w word, holder *object, offset *ir.Value) word {
	home, anywhere := t.homeOf(holder), t.lifeOf(holder).anywhere
	kept := word{v: w.v, tag: w.tag, to: slices.Clone(w.to)}
	for i, x := range w.to {
		if l := t.live[x.object]; l != nil && l.pooled != nil { // its contents are in a table already
			is := t.op(ir.OpEq, w.tag, t.tagOf(x.object))
			kept.v, kept.tag, kept.to[i] = t.choose(is, l.piece.v, kept.v), t.choose(is, t.tagOf(l.pooled), kept.tag), target{object: l.pooled}
			continue
		}
		if x.fn == nil && x.dynamic == nil || !t.outlives(x.object, home) {
			continue
		}
		proxy := t.proxy(holder, x.object)
		if proxy == nil {
			continue
		}
		if storage := t.lifeOf(proxy.storage); !proxy.linked {
			storage.home, storage.anywhere = home, anywhere
		}
		is := t.op(ir.OpEq, w.tag, t.tagOf(x.object))
		onHeap := proxy.storage.arena != nil
		at := t.newMerge(intType)
		t.branch(is, func() {
			if proxy.linked {
				t.give(at, scalar(t.link(x.object, proxy)))
				return
			}
			slot := t.slotIn(proxy, offset, kept.v)
			if onHeap {
				t.retain(t.loop, home)
				slot = t.takeFromHeap(proxy.storage, t.contentsOf(x.object), t.int(1))
				t.give(at, scalar(slot.v))
			}
			t.storeContents(slot, x.object)
		}, func() {
			if onHeap {
				t.give(at, scalar(kept.v))
			}
		})
		if onHeap {
			kept.v = t.take(at).words[0].v
		}
		kept.tag, kept.to[i] = t.choose(is, t.tagOf(proxy), kept.tag), target{object: proxy}
	}
	kept.to = normalise(kept.to)
	return kept
}

func (t *translator) storeContents(slot word, obj *object) {
	for n, f := range t.contentsOf(obj).fields {
		t.store(t.field(slot, f), f.shape, t.content(obj, n, f.typ))
	}
}

// restore replaces the proxies in a word that was read from a holder, some bytes after offset.
func (t *translator) restore(w word, offset *ir.Value, bytes int64) word {
	made := word{v: w.v, tag: w.tag, to: slices.Clone(w.to)}
	for i, x := range w.to {
		if x.storage == nil {
			continue
		}
		key := t.nextSite(nil)
		key.object = x.object
		obj := t.objectAt(key)
		obj.fn, obj.dynamic, obj.restored = x.fn, x.dynamic, true
		t.live[obj].made = x.firstMade
		is := t.op(ir.OpEq, w.tag, t.tagOf(x.object))
		if x.pooled {
			t.live[obj].pooled = x.object
		}
		if x.linked || x.pooled {
			t.live[obj].piece = new(t.slotIn(x.object, nil, w.v))
		} else {
			t.branch(is, func() {
				for _, f := range t.contentsOf(obj).fields {
					part := t.load(t.field(t.slotIn(x.object, t.op(ir.OpAdd, offset, t.int(bytes)), w.v), f), f.shape)
					t.live[obj].contents = append(t.live[obj].contents, part)
				}
			}, nil)
		}
		made.tag, made.to[i] = t.choose(is, t.tagOf(obj), made.tag), target{object: obj}
	}
	made.to = normalise(made.to)
	return made
}

// proxy returns what holder names in place of all values like obj, or nil if they cannot be saved there.
func (t *translator) proxy(holder, obj *object) *object {
	if proxy := t.linkedProxy(obj); proxy != nil || t.initialising != nil {
		return proxy
	}
	kind := t.kindOf(obj)
	size := times(kind.shape.size, holder.size/referenceSize)
	onHeap := holder.arena != nil && holder.arena.name == "heap"
	if holder.nesting == maxNesting || size > maxLocalBytes && !onHeap {
		t.nowLinked = append(t.nowLinked, kind)
		return nil
	}
	kind.serial = boolInt(onHeap)
	return lookup(&holder.proxies, kind, func() *object {
		proxy := t.newProxy(obj)
		proxy.storage.size, proxy.storage.nesting = size, holder.nesting+1
		if onHeap {
			holder.arena.adopt(proxy.storage)
		}
		return proxy
	})
}

func (t *translator) newProxy(obj *object) *object {
	proxy, storage, contents := t.newObject(""), t.newObject("saved"), t.contentsOf(obj)
	proxy.permanent, proxy.fn, proxy.dynamic, proxy.storage = true, obj.fn, obj.dynamic, storage
	proxy.firstMade = t.live[obj].made
	storage.space, storage.elem, storage.holdsReferences = ir.Private, contents.element(), contents.references > 0
	return proxy
}

// contentsOf returns a struct with a field for each thing that a closure or interface value holds.
func (t *translator) contentsOf(obj *object) *shape {
	if obj.fn == nil {
		return t.structOf([]types.Type{obj.dynamic})
	}
	var parts []types.Type
	for _, v := range obj.fn.FreeVars {
		parts = append(parts, v.Type())
	}
	return t.structOf(parts)
}

func (t *translator) structOf(parts []types.Type) *shape {
	fields := make([]*types.Var, len(parts))
	for i, typ := range parts {
		fields[i] = types.NewField(token.NoPos, nil, fmt.Sprint("F", i), typ, false)
	}
	return t.shape(types.NewStruct(fields, nil))
}

// slotIn returns the place in a proxy's storage that belongs to an offset in its holder.
// On the heap and in a pool each value has a piece of its own, and the offset of its reference says where.
func (t *translator) slotIn(proxy *object, offset, own *ir.Value) word {
	if proxy.storage.arena != nil || proxy.pooled {
		slot := t.pointTo(proxy.storage)
		slot.v = own
		return slot
	}
	return t.element(t.pointTo(proxy.storage), t.op(ir.OpDiv, offset, t.int(referenceSize)), t.contentsOf(proxy))
}
