package translate

import (
	"slices"

	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

// string(b) and []byte(s) copy their bytes. A kernel aliases them instead, for as long as that cannot
// show: nothing writes through the result or looks at its address, and nothing writes the original between
// the conversion and a read. Once it could show, the kernel is translated again with a real copy.

// maxCopied is the most memory that is set aside for a copy whose length is not known. A longer one is on the heap.
const maxCopied = 4096

// copyOfBytes returns the start of what a conversion between a string and bytes gives.
func (t *translator) copyOfBytes(c *ssa.Convert) (start word) {
	from := t.windowOf(c.X)
	if alias := t.objectAt(site{instr: c, name: "alias"}); !alias.copied && t.initialising == nil {
		for _, obj := range t.objectsOf(from.start) {
			t.noteRead(from.start, obj)
		}
		alias.readsMatter = alias.readsMatter || isString(c.Type()) || slices.ContainsFunc(from.start.to, mayChange)
		t.live[alias].since = t.clock
		start = from.start
		start.to = slices.Clone(start.to)
		for i, x := range start.to {
			if x.object != t.null && x.object != t.refused {
				start.to[i].alias = alias
			}
		}
		start.to = normalise(start.to)
		return start
	}
	to := t.newArray(from.elem, t.roomFor(from), "bytes")
	t.copyElements(to, from)
	return to.start
}

// roomFor returns the length of a copy, or a constant bound on it if there is a small one.
func (t *translator) roomFor(bytes window) *ir.Value {
	if bytes.length.Op == ir.OpConst {
		return bytes.length
	}
	var size int64
	for _, obj := range t.objectsOf(bytes.start) {
		size = max(size, obj.size)
		if obj.space == ir.Buffer || obj.arena != nil || size > maxCopied {
			return bytes.length
		}
	}
	return t.int(size)
}

// mayChange reports whether a string's bytes may be another name for a slice's, by an alias or by package unsafe.
func mayChange(x target) bool { return x.alias != nil || x.unbounded || x.space == ir.Private }

func (w word) aliased() bool {
	return slices.ContainsFunc(w.to, func(x target) bool { return x.alias != nil })
}

func (t *translator) forceCopy(alias *object) {
	t.again = t.again || !alias.copied
	alias.copied = true
}

// forceCopies is called before a write through ref, and before its address can show.
func (t *translator) forceCopies(ref word) {
	for _, x := range ref.to {
		if x.alias != nil {
			t.forceCopy(x.alias)
		}
	}
}

// aliasClass returns whose writes can change obj. It is nil for memory that threads share, since buffers may overlap.
func aliasClass(obj *object) *object {
	if obj.space == ir.Buffer && obj.live == nil || obj.space == ir.Shared {
		return nil
	}
	if obj.arena != nil {
		return obj.arena.object
	}
	return obj
}

func (t *translator) noteRead(ref word, obj *object) {
	for _, x := range ref.to {
		if x.object != obj || x.alias == nil || !x.alias.readsMatter {
			continue
		}
		life := t.lifeOf(x.alias)
		if t.written[aliasClass(obj)] > life.since {
			t.forceCopy(x.alias)
		}
		for l := t.loop; l != nil && !life.born.inside(l); l = l.outer {
			if !slices.Contains(l.reads, x) {
				l.reads = append(l.reads, x)
			}
		}
	}
}

func (t *translator) noteWrite(to *object) {
	t.clock++
	t.written[to] = t.clock
	for l := t.loop; l != nil; l = l.outer {
		for _, x := range l.reads {
			if aliasClass(x.object) == to {
				t.forceCopy(x.alias)
			}
		}
	}
}
