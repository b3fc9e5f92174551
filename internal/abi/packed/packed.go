// Package packed puts values that hold strings, slices and pointers into one block of memory, together
// with all that they lead to, and takes them out again.
//
// Everything in a block has Go's own layout. A pointer there is 0 for nil, and otherwise the block's base
// plus an offset in the block. The base is the block's address where Go code reads it in place, and 0 elsewhere.
// A kernel takes such values as the block, the base, a pointer to the first value and, for a slice, their number.
package packed

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"sort"
	"sync"
	"time"
	"unsafe"
)

// A layout lists the references in a Go type that is not an array.
type layout struct {
	reflect.Type
	size       uintptr
	references []reference
}

// A reference is a string, slice or pointer at an offset in a value.
type reference struct {
	offset uintptr
	kind   reflect.Kind
	elem   *layout
	times  uintptr // how many of elem one element is, if it is an array
}

// A run is some values that lie next to each other.
type run struct {
	at    unsafe.Pointer
	count uintptr
	elem  *layout
}

func (r run) start() uintptr { return uintptr(r.at) }
func (r run) size() uintptr  { return r.count * r.elem.size }
func (r run) plain() bool    { return len(r.elem.references) == 0 }

// each visits the references in a run, with their offsets in it.
func (r run) each(visit func(offset uintptr, ref *reference)) {
	for i := uintptr(0); i < r.count && !r.plain(); i++ {
		for n := range r.elem.references {
			ref := &r.elem.references[n]
			visit(i*r.elem.size+ref.offset, ref)
		}
	}
}

var described sync.Map // of reflect.Type to reference

// runOf describes n values of type t.
func runOf(t reflect.Type, at unsafe.Pointer, n int) (run, error) {
	known, ok := described.Load(t)
	if !ok {
		d := describer{types: map[reflect.Type]*layout{}}
		known = d.referenceTo(t)
		if d.unfit != nil {
			return run{}, fmt.Errorf("it holds values of type %v, which mean nothing on a device", d.unfit)
		}
		described.Store(t, known)
	}
	ref := known.(reference)
	return run{at, uintptr(n) * ref.times, ref.elem}, nil
}

type describer struct {
	types map[reflect.Type]*layout
	unfit reflect.Type
}

func (d *describer) referenceTo(t reflect.Type) reference {
	times := uintptr(1)
	for ; t.Kind() == reflect.Array; t = t.Elem() {
		times *= uintptr(t.Len())
	}
	if d.types[t] == nil {
		d.types[t] = &layout{Type: t, size: t.Size()}
		d.types[t].references = d.referencesIn(t)
	}
	if t == reflect.TypeFor[time.Location]() {
		_ = time.Local.String() // Go loads the local zone on first use, and a copy from before that would be UTC
	}
	return reference{elem: d.types[t], times: times}
}

func (d *describer) referencesIn(t reflect.Type) (all []reference) {
	add := func(part []reference, offset uintptr) {
		for _, ref := range part {
			ref.offset += offset
			all = append(all, ref)
		}
	}
	if t.PkgPath() == "unique" {
		d.unfit = t // a handle is its address, so a copy would equal no other
	}
	switch kind := t.Kind(); kind {
	case reflect.Array:
		part := d.referencesIn(t.Elem())
		for i := 0; i < t.Len() && part != nil; i++ {
			add(part, uintptr(i)*t.Elem().Size())
		}
	case reflect.Struct:
		for field := range t.Fields() {
			add(d.referencesIn(field.Type), field.Offset)
		}
	case reflect.String, reflect.Slice, reflect.Pointer:
		elem := reflect.TypeFor[byte]()
		if kind != reflect.String {
			elem = t.Elem()
		}
		ref := d.referenceTo(elem)
		ref.kind = kind
		return []reference{ref}
	case reflect.UnsafePointer, reflect.Map, reflect.Chan, reflect.Func, reflect.Interface:
		d.unfit = t
	}
	return all
}

// reach returns the root and all the runs that it leads to. Follow gives the run of one reference, or an empty one.
func reach(root run, follow func(at unsafe.Pointer, ref *reference) run) []run {
	type key struct {
		at   unsafe.Pointer
		elem *layout
	}
	runs, longest := []run{root}, map[key]uintptr{{root.at, root.elem}: root.count}
	for i := 0; i < len(runs); i++ {
		from := runs[i]
		from.each(func(offset uintptr, ref *reference) {
			to := follow(unsafe.Add(from.at, offset), ref)
			if to.count == 0 || to.elem.size == 0 {
				return
			}
			if !to.plain() {
				if longest[key{to.at, to.elem}] >= to.count {
					return
				}
				longest[key{to.at, to.elem}] = to.count
			}
			runs = append(runs, to)
		})
	}
	return runs
}

// A piece is memory that overlapping runs share, so that pointers which are equal stay equal.
type piece struct {
	start, size uintptr
	shared      bool // by several runs
	first       run  // the largest of those that start it
}

func (p piece) bytes() []byte { return unsafe.Slice((*byte)(p.first.at), p.size) }

// pieces are in the order of their addresses.
type pieces []piece

func join(runs []run) (all pieces) {
	runs = slices.Clone(runs)
	sort.Slice(runs, func(i, j int) bool {
		a, b := runs[i], runs[j]
		if a.at != b.at {
			return a.start() < b.start()
		}
		return a.size() > b.size()
	})
	for _, r := range runs {
		if n := len(all) - 1; n >= 0 && r.start() < all[n].start+all[n].size {
			all[n].size = max(all[n].size, r.start()+r.size()-all[n].start)
			all[n].shared = true
		} else if r.size() > 0 {
			all = append(all, piece{r.start(), r.size(), false, r})
		}
	}
	return all
}

// find returns the number of the piece that holds an address, and how far into it that is.
func (all pieces) find(at unsafe.Pointer) (number int, offset uintptr, found bool) {
	i, exact := slices.BinarySearchFunc(all, uintptr(at), func(p piece, at uintptr) int { return cmp.Compare(p.start, at) })
	if !exact {
		i--
	}
	if i < 0 {
		return 0, 0, false
	}
	offset = uintptr(at) - all[i].start
	return i, offset, offset < all[i].size
}

// word returns one word of a reference.
func word(at unsafe.Pointer, number uintptr) *uintptr {
	return (*uintptr)(unsafe.Add(at, number*unsafe.Sizeof(uintptr(0))))
}

// The words of a slice. A string has the first two, and a pointer the first.
const (
	dataWord = iota
	lengthWord
	capacityWord
)
