package opt

import (
	"slices"
	"sort"

	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A slot is a run of bytes in a private array that every access covers wholly or not at all.
type slot struct {
	offset, size int64
	typ          ir.Type
	value        *ir.Value // at the point that the walk has reached; nil before any store

	loaded bool
	local  *ir.Block // holds every access, and starts with a store; nil if there is no such block
	stamp  int
}

// maxSlots keeps large arrays in memory, where a device would put them anyway.
const maxSlots = 1024

// position returns the byte that an access reaches, if that is a constant within an array.
func position(v *ir.Value) (int64, bool) {
	index, ok := v.Args[0].Int()
	at := index*v.Scale + v.Offset
	return at, ok && at >= 0 && at <= v.Mem.Size()-int64(edit.Accessed(v).Size())
}

// findSlots cuts each array that can be promoted at both ends of every lane of every access.
func findSlots(k *ir.Kernel) map[*ir.Memory][]*slot {
	type use struct {
		at  int64
		typ ir.Type
	}
	uses := map[*ir.Memory][]use{}
	dynamic := map[*ir.Memory]bool{}
	for v := range k.Body.All() {
		if !edit.Accesses(v) || v.Mem.Space != ir.Private {
			continue
		}
		if at, ok := position(v); ok && at%int64(edit.Accessed(v).Scalar().Size()) == 0 {
			uses[v.Mem] = append(uses[v.Mem], use{at, edit.Accessed(v)})
		} else {
			dynamic[v.Mem] = true
		}
	}
	all := map[*ir.Memory][]*slot{}
	for m, list := range uses {
		if dynamic[m] {
			continue
		}
		if first := list[0]; !slices.ContainsFunc(list, func(u use) bool { return u != first }) {
			all[m] = []*slot{{offset: first.at, size: int64(first.typ.Size()), typ: first.typ}}
			continue
		}
		var cuts []int64
		types := map[[2]int64]ir.Type{}
		for _, u := range list {
			size := int64(u.typ.Scalar().Size())
			for at := u.at; at < u.at+int64(u.typ.Size()); at += size {
				key := [2]int64{at, size}
				old, seen := types[key]
				if !seen {
					cuts = append(cuts, at, at+size)
				}
				// A bool cannot hold the other values of a byte. Otherwise floats win: zeroing is what uses integers.
				if !seen || old == ir.Bool || u.typ.IsFloat() {
					types[key] = u.typ.Scalar()
				}
			}
		}
		if slots := cutSlots(cuts, types); len(slots) <= maxSlots {
			all[m] = slots
		}
	}
	return all
}

// cutSlots makes the slots between cuts. The types of lanes are keyed by their position and size.
func cutSlots(cuts []int64, types map[[2]int64]ir.Type) (slots []*slot) {
	covered := func(at, size int64) bool { return types[[2]int64{at &^ (size - 1), size}] != ir.Void }
	sort.Slice(cuts, func(i, j int) bool { return cuts[i] < cuts[j] })
	cuts = slices.Compact(cuts)
	for i, at := range cuts[:len(cuts)-1] {
		for end := cuts[i+1]; at < end && (covered(at, 1) || covered(at, 2) || covered(at, 4) || covered(at, 8)); {
			size := int64(8)
			for at%size != 0 || at+size > end {
				size /= 2
			}
			t := types[[2]int64{at, size}]
			if t == ir.Void || t == ir.Bool && (covered(at, 2) || covered(at, 4) || covered(at, 8)) {
				t = arith.Unsigned(size)
			}
			slots = append(slots, &slot{offset: at, size: size, typ: t})
			at += size
		}
	}
	return slots
}
