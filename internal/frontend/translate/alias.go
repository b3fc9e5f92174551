package translate

import (
	"go/types"
	"slices"

	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

// string(b) and []byte(s) copy their bytes. A kernel aliases them instead, for as long as that cannot
// show: nothing writes through the result, and nothing writes the original between the conversion and a
// read. Once it could show, the kernel is translated again with a real copy, which needs a known size.

// maxCopied is the most memory that is set aside for a copy whose length is not known.
const maxCopied = 4096

// copyOfBytes returns the start of what a conversion between a string and bytes gives.
func (t *translator) copyOfBytes(c *ssa.Convert) (start word, ok bool) {
	from := t.windowOf(c.X)
	if alias := t.objectAt(site{instr: c, name: "alias"}); !alias.copied && t.initialising == nil {
		for _, obj := range t.objectsOf(from.start) {
			t.noteRead(from.start, obj)
		}
		alias.readsMatter = alias.readsMatter || isString(c.Type()) || from.start.aliased()
		t.live[alias].since = t.clock
		start = from.start
		start.to = slices.Clone(start.to)
		for i, x := range start.to {
			if x.object != t.null && x.object != t.refused {
				start.to[i].alias = alias
			}
		}
		start.to = normalise(start.to)
		return start, true
	}
	size, known := from.length.Int()
	if !known {
		size = 0
		for _, obj := range t.objectsOf(from.start) {
			size = max(size, obj.size)
			if obj.space == ir.Buffer || size > maxCopied {
				return word{}, false
			}
		}
	}
	to := from
	to.start = t.newVariable(types.NewArray(from.elem.typ, max(size, 0)), "bytes")
	t.copyElements(to, from)
	return to.start, true
}

func (w word) aliased() bool {
	return slices.ContainsFunc(w.to, func(x target) bool { return x.alias != nil })
}

func (t *translator) forceCopy(alias *object) {
	t.again = t.again || !alias.copied
	alias.copied = true
}

// forceCopies is called before a write through ref.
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
