package opt

import (
	"cmp"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

type change struct {
	slot *slot
	old  *ir.Value
}

type promoter struct {
	k        *ir.Kernel
	slots    map[*ir.Memory][]*slot
	replaced edit.Replacements
	log      []change
	stamp    int
	stored   map[*ir.Value][]*slot // by a conditional or loop, and possibly read after it or in its next iteration
}

// Promote turns private arrays that are only reached at constant positions into SSA values.
//
// It cuts each into slots, and walks the kernel with the value that each slot holds. A slot that is stored
// in a conditional or a loop becomes one more result of it, and of a loop a carried value too.
func Promote(k *ir.Kernel) {
	if !hasVariables(k) {
		return
	}
	p := &promoter{k: k, slots: findSlots(k), stored: map[*ir.Value][]*slot{}}
	if len(p.slots) == 0 {
		return
	}
	defer p.replaced.Release()
	p.findStores()
	p.block(k.Body, nil, nil)
	k.Arrays = slices.DeleteFunc(k.Arrays, func(m *ir.Memory) bool { return p.slots[m] != nil })
}

// reached returns the slots that v loads or stores.
func (p *promoter) reached(v *ir.Value) []*slot {
	if v.Op != ir.OpLoad && v.Op != ir.OpStore || v.Mem.Space != ir.Private {
		return nil
	}
	at, _ := position(v)
	return within(p.slots[v.Mem], at, int64(edit.Accessed(v).Size()))
}

func within(slots []*slot, at, size int64) []*slot {
	find := func(at int64) int {
		i, _ := slices.BinarySearchFunc(slots, at, func(s *slot, at int64) int { return cmp.Compare(s.offset, at) })
		return i
	}
	return slots[find(at):find(at+size)]
}

// findStores lists, for each conditional and loop, the slots whose values have to pass through it.
func (p *promoter) findStores() {
	open := map[*ir.Block]bool{}
	var scope func(*ir.Block)
	scope = func(block *ir.Block) {
		open[block] = true
		for _, v := range block.Values {
			for _, s := range p.reached(v) {
				if s.stamp == 0 && v.Op == ir.OpStore {
					s.local = block
				} else if !open[s.local] {
					s.local = nil
				}
				s.stamp = -1
				if v.Op == ir.OpLoad {
					s.loaded = true
				}
			}
			for _, inner := range v.Blocks {
				scope(inner)
			}
		}
		delete(open, block)
	}
	scope(p.k.Body)
	p.storedIn(p.k.Body)
}

func (p *promoter) storedIn(block *ir.Block) (stored []*slot) {
	for _, v := range block.Values {
		if v.Op == ir.OpStore {
			stored = append(stored, p.reached(v)...)
		}
		if len(v.Blocks) == 0 {
			continue
		}
		var inside []*slot
		for _, inner := range v.Blocks {
			inside = append(inside, p.storedIn(inner)...)
		}
		p.stamp++
		p.stored[v] = slices.DeleteFunc(inside, func(s *slot) bool {
			seen := s.stamp == p.stamp
			s.stamp = p.stamp
			return seen
		})
		stored = append(stored, p.stored[v]...)
	}
	return slices.DeleteFunc(stored, func(s *slot) bool { return s.local == block || !s.loaded })
}

func (p *promoter) set(s *slot, v *ir.Value) {
	p.log = append(p.log, change{s, s.value})
	s.value = v
}

func (p *promoter) get(s *slot) *ir.Value {
	if s.value == nil {
		return p.k.Const(s.typ, 0)
	}
	return s.value
}

// block rewrites a block, and leaves the slots as it found them.
func (p *promoter) block(block *ir.Block, owner, loop *ir.Value) {
	mark := len(p.log)
	if owner != nil && owner == loop {
		for _, s := range p.stored[loop] {
			p.set(s, edit.AddCarried(p.k, loop, p.get(s)))
		}
	}
	b := &ir.Builder{Kernel: p.k, Block: block}
	for _, v := range edit.Take(block) {
		p.replaced.Args(v)
		b.Pos = v.Pos
		switch slots := p.reached(v); {
		case len(slots) > 0 && v.Op == ir.OpLoad:
			p.replaced.Set(v, p.load(b, v.Type, slots))
			continue
		case len(slots) > 0:
			p.store(b, v.Args[1], slots)
			continue
		case v.Op == ir.OpYield:
			p.pass(v, owner)
		case v.Op == ir.OpBreak, v.Op == ir.OpContinue:
			p.pass(v, loop)
		case v.Op == ir.OpIf:
			p.block(v.Blocks[0], v, loop)
			p.block(v.Blocks[1], v, loop)
		case v.Op == ir.OpLoop:
			p.block(v.Blocks[0], v, v)
		}
		if len(v.Blocks) > 0 {
			for _, s := range p.stored[v] {
				p.set(s, edit.AddResult(p.k, v, s.typ))
			}
		}
		edit.Append(b, v)
	}
	for _, c := range slices.Backward(p.log[mark:]) {
		c.slot.value = c.old
	}
	p.log = p.log[:mark]
}

func (p *promoter) pass(terminator, to *ir.Value) {
	for _, s := range p.stored[to] {
		edit.AddArg(terminator, p.get(s))
	}
}

func (p *promoter) load(b *ir.Builder, t ir.Type, slots []*slot) *ir.Value {
	if len(slots) == 1 {
		return reinterpret(b, t, p.get(slots[0]))
	}
	start, size := slots[0].offset, int64(t.Scalar().Size())
	if t.Lanes() > 1 {
		lanes := make([]*ir.Value, t.Lanes())
		for i := range lanes {
			lanes[i] = p.load(b, t.Scalar(), within(slots, start+int64(i)*size, size))
		}
		return b.Vector(lanes...)
	}
	word := b.Int(t.Unsigned(), 0)
	for _, s := range slots {
		part := b.Convert(word.Type, reinterpret(b, arith.Unsigned(s.size), p.get(s)))
		word = b.Or(word, b.Op(ir.OpShl, part, b.Int(word.Type, 8*(s.offset-start))))
	}
	return reinterpret(b, t, word)
}

func (p *promoter) store(b *ir.Builder, v *ir.Value, slots []*slot) {
	start, size := slots[0].offset, int64(v.Type.Scalar().Size())
	switch {
	case len(slots) == 1:
		p.set(slots[0], reinterpret(b, slots[0].typ, v))
	case v.Type.Lanes() > 1:
		for i := range v.Type.Lanes() {
			p.store(b, b.Extract(v, i), within(slots, start+int64(i)*size, size))
		}
	default:
		word := reinterpret(b, v.Type.Unsigned(), v)
		for _, s := range slots {
			part := b.Op(ir.OpShr, word, b.Int(word.Type, 8*(s.offset-start)))
			p.set(s, reinterpret(b, s.typ, b.Convert(arith.Unsigned(s.size), part)))
		}
	}
}

// reinterpret returns what loading a t gives where v was stored.
func reinterpret(b *ir.Builder, t ir.Type, v *ir.Value) *ir.Value {
	switch {
	case t == v.Type:
		return v
	case v.Type == ir.Bool:
		return b.Bitcast(t, b.Convert(ir.U8, v))
	case t == ir.Bool:
		return b.Convert(t, b.Bitcast(ir.U8, v))
	}
	return b.Bitcast(t, v)
}
