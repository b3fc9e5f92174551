package backend

import "github.com/gokiln/kiln/ir"

// Addresses remembers the addresses in buffers that the code so far in a block has computed, without their offsets.
// Devices' compilers share none between conditionals, and do not know when one is a single step from another.
// The zero value is empty.
type Addresses[Address any] struct {
	shared  map[scaledIndex]Address // computed before conditionals, for their arms
	reached map[scaledIndex]Address // by accesses since the block began or had a conditional or loop
}

type scaledIndex struct {
	mem   *ir.Memory
	index *ir.Value
	scale int64
}

// natural reports whether an access at p shows that its index is an i32 that is not negative.
// The difference of two such indices cannot have wrapped round.
func (p Position) natural() bool {
	return p.Index != nil && p.Index.Type == ir.I32 && p.Offset < p.Scale
}

// Of returns the address of an access at p, without its Offset, in a buffer that begins at start.
// Add emits the sum of an address and a position.
func (a *Addresses[Address]) Of(m *ir.Memory, start Address, p Position, add func(Address, Position) Address) Address {
	key, rest := scaledIndex{m, p.Index, p.Scale}, Position{Index: p.Index, Scale: p.Scale}
	if p.Index == nil {
		return start
	} else if at, ok := a.shared[key]; ok {
		return at
	} else if !p.natural() {
		return add(start, rest)
	}
	for i, term := range p.Index.Args {
		if at, ok := a.reached[scaledIndex{m, term, p.Scale}]; ok && p.Index.Op == ir.OpAdd {
			start, rest.Index = at, p.Index.Args[1-i]
		}
	}
	if a.reached == nil {
		a.reached = map[scaledIndex]Address{}
	}
	a.reached[key] = add(start, rest)
	return a.reached[key]
}

// Label forgets the accesses so far, which may not lie on every way to what follows.
func (a *Addresses[Address]) Label() { a.reached = nil }

// Enter begins a block. The caller gives each of its instructions to before, ahead of translating it, and calls leave at the end.
// Compute emits an address that several of the block's conditionals use.
func (a *Addresses[Address]) Enter(block *ir.Block, compute func(*ir.Memory, Position) Address) (before func(*ir.Value), leave func()) {
	first, wanted := map[scaledIndex]*ir.Value{}, map[*ir.Value][]scaledIndex{}
	for _, v := range block.Values {
		for i := 0; v.Op == ir.OpIf && i < len(v.Blocks); i++ {
			for _, load := range v.Blocks[i].Values {
				if load.Op != ir.OpLoad || load.Mem.Space != ir.Buffer || PositionOf(load).Index == nil {
					continue
				}
				// An index that two conditionals use is defined before both.
				key := scaledIndex{load.Mem, load.Args[0], load.Scale}
				if earlier, seen := first[key]; !seen {
					first[key] = v
				} else if earlier != nil && earlier != v {
					wanted[earlier], first[key] = append(wanted[earlier], key), nil
				}
			}
		}
	}
	var added []scaledIndex
	before = func(v *ir.Value) {
		for _, key := range wanted[v] {
			if _, known := a.shared[key]; !known {
				if a.shared == nil {
					a.shared = map[scaledIndex]Address{}
				}
				a.shared[key], added = compute(key.mem, Position{Index: key.index, Scale: key.scale}), append(added, key)
			}
		}
	}
	return before, func() {
		for _, key := range added {
			delete(a.shared, key)
		}
	}
}
