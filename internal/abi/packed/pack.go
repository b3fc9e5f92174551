package packed

import (
	"reflect"
	"unsafe"
)

const (
	// margin is left at both ends of a block. So nothing has the offset 0, and no pointer lies past the end.
	margin = 16
	// A string of up to shortString bytes gets a copy of its own. That spares sorting it,
	// and keeps neighbouring strings together.
	shortString = 64
)

// A Plan says where some values, and all that they lead to, go in a block.
type Plan struct {
	Size  int // of the block, a multiple of 8
	First int // the offset of the first value

	runs    []run
	pieces  pieces
	offsets []uintptr // of the pieces
	strings uintptr   // where the short strings start
}

// NewPlan plans for the n values of type t at an address, which must not change until they are packed.
// The slices that they hold lose their spare capacity.
func NewPlan(t reflect.Type, at unsafe.Pointer, n int) (*Plan, error) {
	root, err := runOf(t, at, n)
	if err != nil {
		return nil, err
	}
	var stringBytes uintptr
	p := &Plan{First: margin}
	p.runs = reach(root, func(at unsafe.Pointer, ref *reference) run {
		to := hostTarget(at, ref)
		if isShort(to, ref) {
			stringBytes += to.count
			return run{}
		}
		return to
	})
	p.pieces = join(p.runs)
	p.offsets = make([]uintptr, len(p.pieces))
	end := uintptr(margin)
	place := func(i int) {
		p.offsets[i] = end
		if p.pieces[i].shared {
			p.offsets[i] += p.pieces[i].start % 8 // all that lies in it stays aligned
		}
		end = roundUp(p.offsets[i] + p.pieces[i].size)
	}
	if i, offset, found := p.pieces.find(at); found {
		place(i)
		p.First = int(p.offsets[i] + offset)
	}
	for i := range p.pieces {
		if p.offsets[i] == 0 {
			place(i)
		}
	}
	p.strings, p.Size = end, int(roundUp(end+stringBytes)+margin)
	return p, nil
}

func roundUp(offset uintptr) uintptr { return (offset + 7) &^ 7 }

func isShort(to run, ref *reference) bool {
	return ref.kind == reflect.String && to.count <= shortString
}

func hostTarget(at unsafe.Pointer, ref *reference) run {
	to := run{*(*unsafe.Pointer)(at), ref.times, ref.elem}
	if ref.kind != reflect.Pointer {
		to.count *= *word(at, lengthWord)
	}
	if to.at == nil {
		to.count = 0
	}
	return to
}

// Pack fills a block of at least Size bytes, which is aligned for pointers.
func (p *Plan) Pack(block []byte, base uintptr) {
	for i, piece := range p.pieces {
		copy(block[p.offsets[i]:], piece.bytes())
	}
	next := p.strings
	for _, from := range p.runs {
		if from.plain() || from.size() == 0 {
			continue
		}
		copied := block[p.offsetOf(from.at):]
		from.each(func(offset uintptr, ref *reference) {
			to, out := hostTarget(unsafe.Add(from.at, offset), ref), unsafe.Pointer(&copied[offset])
			switch {
			case to.at == nil:
			case to.size() == 0:
				*word(out, dataWord) = base + margin
			case isShort(to, ref):
				*word(out, dataWord) = base + next
				next += uintptr(copy(block[next:], unsafe.String((*byte)(to.at), to.count)))
			default:
				*word(out, dataWord) = base + p.offsetOf(to.at)
			}
			if ref.kind == reflect.Slice {
				*word(out, capacityWord) = *word(out, lengthWord)
			}
		})
	}
}

func (p *Plan) offsetOf(at unsafe.Pointer) uintptr {
	i, offset, _ := p.pieces.find(at)
	return p.offsets[i] + offset
}
