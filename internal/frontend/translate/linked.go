package translate

import (
	"go/types"

	"github.com/gokiln/kiln/ir"
)

// Closures and interface values may nest without bound, as in a tree of expressions or a chain of errors.
// Storage beside each holder (escape.go) cannot keep those. Once a kind of value is found to, the kernel is translated
// again with that kind linked: each that is saved gets a piece of the heap, and the offset of its reference says which.
// One proxy then stands for them all, and their contents are loaded only where they are used.

// A kind is the closures of one function, or the interface values of one dynamic type.
func (t *translator) kindOf(obj *object) site { return site{fn: obj.fn, shape: t.contentsOf(obj)} }

// linkedProxy returns the proxy of obj's kind, or nil if that is not linked.
func (t *translator) linkedProxy(obj *object) *object {
	kind := t.kindOf(obj)
	if t.initialising != nil || !t.linked[kind] {
		return nil
	}
	return lookup(&t.arena("heap").proxies, kind, func() *object {
		proxy := t.newProxy(obj)
		proxy.linked = true
		t.arena("heap").adopt(proxy.storage)
		return proxy
	})
}

// link returns the offset of the piece that has obj's contents. Nothing tells when that is dead, so no loop gives it back.
func (t *translator) link(obj, proxy *object) *ir.Value {
	if piece := t.live[obj].piece; piece != nil {
		return piece.v
	}
	t.retain(t.loop, nil)
	piece := t.takeFromHeap(proxy.storage, t.contentsOf(obj), t.int(1))
	t.storeContents(piece, obj)
	return piece.v
}

// linkedContent loads a part of a value that was restored from such a piece.
func (t *translator) linkedContent(obj *object, i int) value {
	f := t.contentsOf(obj).fields[i]
	return t.load(t.field(*t.live[obj].piece, f), f.shape)
}

// equalContents compares two interface values of one type. Linked ones can be followed only so far at compile time.
func (t *translator) equalContents(a, b *object, typ types.Type) *ir.Value {
	if t.lifeOf(a).piece != nil && t.lifeOf(b).piece != nil {
		if t.comparing == maxNesting {
			t.refuse("a device cannot compare values of type "+typeName(typ)+", which may nest without end", "compare them with a function of your own")
			return t.b.Bool(false)
		}
		t.comparing++
		defer func() { t.comparing-- }()
	}
	return t.equal(t.shape(typ), t.unbox(a), t.unbox(b))
}
