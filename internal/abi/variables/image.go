package variables

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"unsafe"
)

// A Snapshot is some variables, and all that they lead to, as they were at one time.
type Snapshot struct {
	Image []byte // for live variables

	watched []watched
	maps    []func() bool // report whether each is as it was
	// pinned is what the watched references led to. A string or a boxed value is compared by its
	// address alone, so the garbage collector must not give that to another.
	pinned []unsafe.Pointer
}

// watched is a piece of the program's memory, and what it held.
type watched struct{ now, then []byte }

// Current reports whether the variables are still as they were. The pointers are among the bytes that
// it compares, so if none has changed there is no other memory to look at. It allocates nothing, but to walk a map.
func (s *Snapshot) Current() bool {
	for _, w := range s.watched {
		if !bytes.Equal(w.now, w.then) {
			return false
		}
	}
	return !slices.ContainsFunc(s.maps, func(current func() bool) bool { return !current() })
}

// A Root is a variable in the program's memory.
type Root struct {
	Name   string
	At     unsafe.Pointer
	Type   int
	Offset int64 // in an image
}

// A region is a run in the program's memory that a snapshot takes in.
type region struct {
	run[unsafe.Pointer]
	root      *Root
	own       bool // it is a root itself
	immutable bool
	offset    int64 // in the image
}

// A survey finds the regions that some variables lead to.
type survey struct {
	Host
	regions []*region
	boxes   map[unsafe.Pointer]Target[unsafe.Pointer] // by the address of the interface or function value
	scanned map[runEnd]uintptr                        // from where
	pinned  []unsafe.Pointer
	tables  map[unsafe.Pointer]unsafe.Pointer // by the map that each is a copy of
	maps    []func() bool
	err     error
}

// Slices of one array mostly share the end of their capacity, so runs are told apart by that.
type runEnd struct {
	end uintptr
	typ int
}

func (s *survey) span(r *region) (start, end uintptr) {
	return uintptr(r.at), uintptr(r.at) + uintptr(r.count*s.Types[r.typ].HostSize)
}

func newSurvey(l *Layout, roots []Root) *survey {
	s := &survey{Host: Host{l}, boxes: map[unsafe.Pointer]Target[unsafe.Pointer]{}, scanned: map[runEnd]uintptr{}, tables: map[unsafe.Pointer]unsafe.Pointer{}}
	for i, root := range roots {
		s.regions = append(s.regions, &region{run: run[unsafe.Pointer]{root.At, root.Type, 1}, root: &roots[i], own: true, offset: root.Offset})
	}
	for i := 0; i < len(s.regions); i++ {
		s.scan(s.regions[i])
	}
	// A region comes before those that lie in it.
	slices.SortStableFunc(s.regions, func(a, b *region) int {
		aStart, aEnd := s.span(a)
		bStart, bEnd := s.span(b)
		return cmp.Or(cmp.Compare(aStart, bStart), cmp.Compare(bEnd, aEnd))
	})
	return s
}

// scan adds the regions that the references in r lead to.
func (s *survey) scan(r *region) {
	start, end := s.span(r)
	t := &s.Types[r.typ]
	done, ok := s.scanned[runEnd{end, r.typ}]
	if !ok {
		done = end
	}
	if t.Plain || start >= done {
		return
	}
	s.scanned[runEnd{end, r.typ}] = start
	s.leaves(run[unsafe.Pointer]{r.at, r.typ, int64(done-start) / t.HostSize}, 0, func(at unsafe.Pointer, t *Type, _ int64, _ int64) {
		if t.Plain || t.Kind == Unread {
			return
		}
		s.pinned = append(s.pinned, addressIn(at, t))
		to, size := s.target(at, t)
		if to.Case < 0 && s.err == nil {
			s.err = s.unlisted(r.root, at, t)
		}
		if size.count > 0 && s.Types[size.typ].HostSize > 0 {
			s.regions = append(s.regions, &region{run: size, root: r.root, immutable: t.Kind != Slice && t.Kind != Pointer})
		}
	})
}

// target returns what a reference leads to, and all the memory that a kernel can reach through it.
func (s *survey) target(at unsafe.Pointer, t *Type) (Target[unsafe.Pointer], run[unsafe.Pointer]) {
	to, known := s.boxes[at]
	if !known {
		to = s.Follow(at, t)
	}
	switch {
	case to.Nil || to.Case < 0 || t.Kind == Function || t.Kind == Opaque:
		return to, run[unsafe.Pointer]{}
	case t.Kind == Interface || t.Kind == Any:
		s.boxes[at] = to
		return to, run[unsafe.Pointer]{to.At, s.Dynamic[to.Case].Type, 1}
	case t.Kind == Map:
		to.At, to.Length = s.tableOf(to.At, t), 1
	case t.Kind == Slice:
		return to, run[unsafe.Pointer]{to.At, t.Elem, int64(cap(*(*[]byte)(at)))}
	}
	return to, run[unsafe.Pointer]{to.At, t.Elem, to.Length}
}

func (s *survey) tableOf(m unsafe.Pointer, t *Type) unsafe.Pointer {
	if s.tables[m] == nil {
		var current func() bool
		s.tables[m], current = s.CopyMap(s.Layout, unsafe.Pointer(&m), t.Map)
		s.maps = append(s.maps, current)
	}
	return s.tables[m]
}

func (s *survey) unlisted(root *Root, at unsafe.Pointer, t *Type) error {
	var what string
	if t.Kind == Function {
		what = "the function " + functionName(*(*unsafe.Pointer)(at))
	} else {
		what = "a " + dynamicValue(at, t).Type().String()
	}
	return fmt.Errorf("package variable %s holds %s, which the kernel was not compiled for", root.Name, what)
}

// leaves visits the references and the plain data in a run, with their offsets in an image where it starts at offset.
func (s *survey) leaves(r run[unsafe.Pointer], offset int64, visit func(at unsafe.Pointer, t *Type, count, offset int64)) {
	t := &s.Types[r.typ]
	if t.HostSize == 0 {
		return
	}
	if t.Plain {
		visit(r.at, t, r.count, offset)
		return
	}
	for i := range r.count {
		at, offset := unsafe.Add(r.at, i*t.HostSize), offset+i*t.Size
		switch t.Kind {
		case Array:
			s.leaves(run[unsafe.Pointer]{at, t.Elem, t.Count}, offset, visit)
		case Struct:
			for _, f := range t.Fields {
				s.leaves(run[unsafe.Pointer]{unsafe.Add(at, f.HostOffset), f.Type, 1}, offset+f.Offset, visit)
			}
		default:
			visit(at, t, 1, offset)
		}
	}
}

// snapshot copies each byte that may change, once.
func (s *survey) snapshot() *Snapshot {
	var pieces []watched
	var covered uintptr
	for _, r := range s.regions {
		start, end := s.span(r)
		if r.immutable || end <= covered {
			continue
		}
		now := s.Bytes(r.at, int64(end-start))[max(covered, start)-start:]
		pieces, covered = append(pieces, watched{now, bytes.Clone(now)}), end
	}
	return &Snapshot{watched: pieces, maps: s.maps, pinned: s.pinned}
}

// Watch returns a snapshot with no image.
func Watch(l *Layout, roots []Root) *Snapshot { return newSurvey(l, roots).snapshot() }

// Capture returns a snapshot with an image, in which the roots take the first size bytes.
func Capture(l *Layout, roots []Root, size int64) (*Snapshot, error) {
	s := newSurvey(l, roots)
	if s.err != nil {
		return nil, s.err
	}
	blocks, size := s.place(size)
	snapshot := s.snapshot()
	snapshot.Image = make([]byte, size)
	for _, b := range blocks {
		s.leaves(b.run, b.offset, func(at unsafe.Pointer, t *Type, count, offset int64) {
			if t.Plain {
				copy(snapshot.Image[offset:], s.Bytes(at, count*t.Size))
			} else if t.Kind != Unread {
				s.encode(snapshot.Image[offset:], at, t, blocks)
			}
		})
	}
	return snapshot, s.err
}

// place joins regions that overlap into blocks, so that pointers which are equal in the program are
// equal in the image, and gives each block its offset. It returns them in order, and the image's size.
func (s *survey) place(size int64) ([]*region, int64) {
	var blocks []*region
	for _, r := range s.regions {
		if n := len(blocks); n == 0 || !s.join(blocks[n-1], r) {
			blocks = append(blocks, new(*r))
		}
	}
	for _, b := range blocks {
		if !b.own {
			// Keeping the address's low bits keeps the alignment of all that lies in the block.
			b.offset = (size+15)&^15 + int64(uintptr(b.at)&7)
			size = b.offset + b.count*s.Types[b.typ].Size
		}
	}
	return blocks, (size + 7) &^ 7
}

// join extends a block over a region that starts in it, and reports whether it does start there.
func (s *survey) join(block, r *region) bool {
	blockStart, blockEnd := s.span(block)
	start, end := s.span(r)
	if start >= blockEnd {
		return false
	}
	if r.own { // it can only have the block's very span
		block.own, block.offset = true, r.offset
	}
	if end <= blockEnd {
		return true
	}
	// Only runs of one type overlap in part, if arrays are taken as their elements, or else plain data.
	block.typ = s.innermost(block.typ)
	t := &s.Types[block.typ]
	if t.Plain && s.Types[r.typ].Plain {
		block.typ, t = ByteType, &s.Types[ByteType]
	} else if block.typ != s.innermost(r.typ) {
		s.err = fmt.Errorf("package variable %s leads to memory that it holds as two types", r.root.Name)
		return true
	}
	block.count = int64(end-blockStart) / t.HostSize
	return true
}

func (s *survey) innermost(typ int) int {
	for s.Types[typ].Kind == Array {
		typ = s.Types[typ].Elem
	}
	return typ
}

// encode writes a reference.
func (s *survey) encode(out []byte, at unsafe.Pointer, t *Type, blocks []*region) {
	le := binary.LittleEndian
	to, reach := s.target(at, t)
	if to.Nil || to.Case < 0 {
		return
	}
	tag := t.Tag
	switch t.Kind {
	case Function:
		tag = s.Functions[to.Case].Tag
	case Interface, Any:
		tag = s.Dynamic[to.Case].Tag
	case Opaque:
		le.PutUint64(out, uint64(uintptr(to.At))) // only ever compared
	case Slice:
		le.PutUint64(out[ReferenceSize+8:], uint64(reach.count))
		fallthrough
	case String:
		le.PutUint64(out[ReferenceSize:], uint64(to.Length))
	}
	le.PutUint32(out[TagOffset:], tag)
	if reach.count == 0 || s.Types[reach.typ].HostSize == 0 {
		return
	}
	i, exact := slices.BinarySearchFunc(blocks, uintptr(to.At), func(b *region, at uintptr) int { return cmp.Compare(uintptr(b.at), at) })
	if !exact {
		i--
	}
	b := blocks[max(i, 0)] // none comes before it only in a race
	le.PutUint64(out, uint64(b.offset+s.inImage(b.typ, int64(uintptr(to.At)-uintptr(b.at)))))
}

// inImage turns an offset in a run on the host into the offset of the same part in an image.
func (s *survey) inImage(typ int, host int64) int64 {
	t := &s.Types[typ]
	if t.Plain {
		return host
	}
	before, rest := host/t.HostSize*t.Size, host%t.HostSize
	if t.Kind == Array {
		return before + s.inImage(t.Elem, rest)
	}
	for _, f := range slices.Backward(t.Fields) {
		if f.HostOffset <= rest {
			return before + f.Offset + s.inImage(f.Type, rest-f.HostOffset)
		}
	}
	return before
}
