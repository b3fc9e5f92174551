package fuse

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/abi/params"
	"github.com/gokiln/kiln/ir"
)

// A Recipe is all that a fused kernel is made of. The sizes and addresses of a launch are its arguments.
type Recipe struct {
	rank    int
	parts   []part   // the run, in order
	extent  [3]term  // of the run, if there is a host
	widths  [2]int64 // if they are not 0, the first of those as constants, and the indices' numbers fit 32 bits
	host    *part    // the reduction or product that does the run's work, if any
	sites   []site   // in the host
	cells   []holder // as the run's
	slots   []slot   // the parameters, of which the first is an f32 that is always zero
	limited bool     // after them comes the count that Limit adds

	args    []byte
	buffers map[bufferKey]int
}

// A part is one step's kernel.
type part struct {
	source *Source
	slots  []int   // for each of its parameters
	edits  []int64 // for each of its values
	rank   int     // of the run
	extent [3]term // its own, if partial
	flat   bool
	// partial says that it leaves out some of the run's indices.
	partial bool
}

// The edits of an instruction.
const (
	asItIs = iota
	passes // of a check or a conditional
	fails
	firstCell // and up: an access is to that cell, or in a host at that site. For a division, it is the divisor
)

// A slot is a parameter of a source, or an i64 if that is nil.
type slot struct {
	source   *Source
	param    int
	writable bool
}

// A term is 0, 1, or from firstSlot up the slot that has it. So the usual kernel does no needless arithmetic.
type term int

const firstSlot = 2

// A holder says how a cell is kept in a variable, and where in a buffer it is: at the byte
// offset + scale * (start + the sum of each axis of the index times its slope).
type holder struct {
	slot          int
	typ           ir.Type // that it is stored as
	scale, offset int64
	start         term
	slopes        [3]term
	load, store   bool // before and after the run
	through       bool // the run's own stores stay
	inOrder       bool // the sum is the number of the index, counted row by row
}

// A site is an instruction of the host that gives or takes the elements of a cell.
type site struct {
	cell  int
	kept  bool // a product stores its own result too
	shift term // from the cell of the index zero to the instruction's buffer: in bytes for a tile, and else in cells
}

type bufferKey struct {
	view   span
	length int64
	elem   ir.Type
	stride int64
}

func newRecipe(rank int) *Recipe {
	r := &Recipe{rank: rank, args: make([]byte, abi.HeaderSize(abi.Axes(rank))), buffers: map[bufferKey]int{}}
	r.slots, r.args = []slot{{}}, abi.AppendValue(r.args, make([]byte, 4), 4)
	return r
}

func (r *Recipe) addNumber(n int64) term {
	r.slots = append(r.slots, slot{})
	r.args = abi.AppendValue(r.args, binary.LittleEndian.AppendUint64(nil, uint64(n)), 8)
	return term(firstSlot + len(r.slots) - 1)
}

func (r *Recipe) term(n int64) term {
	if 0 <= n && n < firstSlot {
		return term(n)
	}
	return r.addNumber(n)
}

func (r *Recipe) terms(extent [3]int) (terms [3]term) {
	for axis, n := range extent {
		terms[axis] = r.term(int64(n))
	}
	return terms
}

// addParam returns the slot for one of a launch's parameters. Equal buffers share one.
func (r *Recipe) addParam(l *launch, i int) int {
	p := l.kernel.Params[i]
	s := slot{source: l.Source, param: i}
	if m := p.Mem; m != nil && m.Space == ir.Buffer {
		s.writable = !m.ReadOnly
		key := bufferKey{l.view(m), l.length(m), m.Elem, m.Stride}
		if known, ok := r.buffers[key]; ok {
			r.slots[known].writable = r.slots[known].writable || s.writable
			return known
		}
		r.buffers[key] = len(r.slots)
	}
	_, align := params.Slot(p)
	r.slots, r.args = append(r.slots, s), abi.AppendValue(r.args, l.argument(i), align)
	return len(r.slots) - 1
}

func (r *Recipe) newPart(l *launch) part {
	p := part{source: l.Source, edits: make([]int64, l.kernel.NumValues())}
	for i := range l.kernel.Params {
		p.slots = append(p.slots, r.addParam(l, i))
	}
	return p
}

func (r *Recipe) addRun(from *run, cells []*cell) {
	for _, l := range from.launches {
		p := r.newPart(l)
		p.rank, p.flat, p.partial = from.rank, from.flat(l), from.partial(l)
		if p.partial {
			p.extent = r.terms(l.Extent)
		}
		for v, outcome := range l.outcomes {
			p.edits[v.ID] = fails
			if outcome {
				p.edits[v.ID] = passes
			}
		}
		r.parts = append(r.parts, p)
	}
	for i, c := range cells {
		for _, u := range c.users {
			r.parts[u.launch].edits[u.ID] = firstCell + int64(i)
		}
		r.addCell(c, from)
	}
	if first := from.launches[0]; first.Limited {
		r.limited, r.args = true, abi.AppendBuffer(r.args, uint64(first.count.lo), 1)
	}
}

func (r *Recipe) addCell(c *cell, from *run) {
	home := from.launches[c.home.launch]
	h := holder{
		slot: r.parts[c.home.launch].slots[home.params[c.home.Mem]], typ: c.home.typ(),
		load: c.exposed, store: c.filled && !c.dead, through: !c.filled && !c.dead, inOrder: c.stride(from.extent) > 0,
	}
	if h.typ == ir.Bool {
		h.typ = ir.U8 // another step may leave any byte there
	}
	for _, slope := range c.slopes {
		for slope != 0 {
			h.scale, slope = slope, h.scale%slope
		}
	}
	h.scale = max(h.scale, -h.scale, c.first.size())
	for axis, slope := range c.slopes {
		h.slopes[axis] = r.term(slope / h.scale)
	}
	first := c.first.lo - home.view(c.home.Mem).lo
	h.start, h.offset = r.term(first/h.scale), first%h.scale
	r.cells = append(r.cells, h)
}

// fixDivisors makes constants of those that are known. That costs a compilation for each
// value, and is for code that a thread repeats many times with nothing to hide a division behind.
func (r *Recipe) fixDivisors(from *run) {
	for i, l := range from.launches {
		for v, divisor := range l.divisors {
			r.parts[i].edits[v.ID] = divisor
		}
	}
}

// addHost follows addRun.
func (r *Recipe) addHost(l *launch, extent [3]int) {
	r.host, r.extent = new(r.newPart(l)), r.terms(extent)
	if volume(extent) <= math.MaxInt32 {
		for axis := range r.parts[0].rank - 1 {
			r.widths[axis] = int64(extent[axis])
		}
	}
}

func (r *Recipe) addSite(v *ir.Value, cell int, shift int64, kept bool) {
	r.host.edits[v.ID] = firstCell + int64(len(r.sites))
	r.sites = append(r.sites, site{cell, kept, r.term(shift)})
}

func (r *Recipe) stage(steps int, extent [3]int, faulting int, unwritten []int) Stage {
	args := abi.EndBlock(r.args)
	r.args, r.buffers = nil, nil
	return Stage{abi.Stage{Steps: steps, Extent: extent, Args: args, Faulting: faulting, Unwritten: unwritten}, r}
}

func (r *Recipe) allParts() []part {
	if r.host == nil {
		return r.parts
	}
	return append(slices.Clip(r.parts), *r.host)
}

// Confined reports whether a CPU must check each access of the kernel.
func (r *Recipe) Confined() bool {
	return slices.ContainsFunc(r.allParts(), func(p part) bool { return p.source.confined })
}

// Digest sums up all that Build depends on.
func (r *Recipe) Digest() [sha256.Size]byte {
	var d digester
	d.add(int64(r.rank), int64(len(r.parts)), int64(len(r.sites)), int64(len(r.cells)), int64(len(r.slots)))
	d.terms(r.extent[:]...)
	d.add(r.widths[:]...)
	d.flags(r.limited)
	for _, p := range r.allParts() { // a slot's source is the first part that has it
		d = append(d, p.source.digest[:]...)
		d.add(int64(p.rank))
		d.flags(p.flat, p.partial, p.source.confined)
		d.terms(p.extent[:]...)
		for _, slot := range p.slots {
			d.add(int64(slot))
		}
		d.add(p.edits...)
	}
	for _, s := range r.sites {
		d.add(int64(s.cell), int64(s.shift))
		d.flags(s.kept)
	}
	for _, h := range r.cells {
		d.add(int64(h.slot), int64(h.typ), h.scale, h.offset, int64(h.start))
		d.terms(h.slopes[:]...)
		d.flags(h.load, h.store, h.through, h.inOrder)
	}
	return sha256.Sum256(d)
}

type digester []byte

func (d *digester) add(numbers ...int64) {
	for _, n := range numbers {
		*d = binary.AppendVarint(*d, n)
	}
}

func (d *digester) terms(terms ...term) {
	for _, t := range terms {
		d.add(int64(t))
	}
}

func (d *digester) flags(flags ...bool) { *d, _ = binary.Append(*d, binary.LittleEndian, flags) }
