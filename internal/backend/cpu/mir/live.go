package mir

import "slices"

// removeDead drops the instructions and parameters on which no effect depends.
func (f *Func) removeDead() {
	live := make([]bool, len(f.values))
	var work []Reg
	mark := func(regs ...Reg) {
		for _, r := range regs {
			if !live[r] {
				live[r], work = true, append(work, r)
			}
		}
	}
	place := make([]int32, len(f.values)) // of a parameter among its block's, plus one
	for _, b := range f.blocks {
		for i, p := range b.params {
			place[p] = int32(i + 1)
		}
		for i := range b.code {
			if in := &b.code[i]; in.Form.Effect == Writes {
				mark(in.Args[:]...)
			}
		}
		mark(b.test.Args[:]...)
	}
	for len(work) > 0 {
		r := work[len(work)-1]
		work = work[:len(work)-1]
		if v := &f.values[r]; v.index >= 0 {
			mark(v.block.code[v.index].Args[:]...)
		} else if place[r] > 0 {
			for _, e := range v.block.preds {
				mark(e.args[place[r]-1])
			}
		}
	}
	for _, b := range f.blocks {
		b.code = slices.DeleteFunc(b.code, func(in Instr) bool { return in.Form.Effect != Writes && !live[in.Dst] })
		for _, e := range b.preds {
			kept := e.args[:0]
			for i, p := range b.params {
				if live[p] {
					kept = append(kept, e.args[i])
				}
			}
			e.args = kept
		}
		b.params = slices.DeleteFunc(b.params, func(p Reg) bool { return !live[p] })
	}
}

// A lifetime is the positions from a value's definition to its last use, or to the end of the
// outermost loop that uses it and does not define it. Blocks are in an order in which that
// covers every place where the value is still needed.
type lifetime struct {
	start, end int32
	uses       []int32 // in order, without those that seldom run
}

// eachUse visits the operands in b, with their positions.
func (b *block) eachUse(visit func(r Reg, position int32)) {
	all := func(regs []Reg, position int32) {
		for _, r := range regs {
			if r > Frame {
				visit(r, position)
			}
		}
	}
	for i := range b.code {
		all(b.code[i].Args[:], b.start+1+int32(i))
	}
	all(b.test.Args[:], b.end-1)
	for _, e := range b.edges {
		all(e.args, b.end)
	}
}

// lifetimes numbers the instructions, and finds each value's lifetime.
func (f *Func) lifetimes() []lifetime {
	lives := make([]lifetime, len(f.values))
	position := int32(0)
	for _, b := range f.blocks {
		b.start, b.end = position, position+int32(len(b.code))+2
		position = b.end + 1
		for _, p := range b.params {
			lives[p].start = b.start
		}
		for i := range b.code {
			lives[b.code[i].Dst].start = b.start + 1 + int32(i)
		}
	}
	counts, total := make([]int32, len(f.values)), 0
	for _, b := range f.blocks {
		b.eachUse(func(r Reg, _ int32) { counts[r], total = counts[r]+1, total+1 })
	}
	room := make([]int32, total)
	for r, n := range counts {
		lives[r].uses, room = room[:0:n], room[n:]
	}
	for _, b := range f.blocks {
		b.eachUse(func(r Reg, position int32) {
			life, defined := &lives[r], f.values[r].block
			if !b.cold || defined.cold {
				life.uses = append(life.uses, position)
			}
			for l := b.loop; l.depth > defined.loop.depth; l = l.parent {
				position = f.blocks[l.last].end + 1
			}
			life.end = max(life.end, position)
		})
	}
	return lives
}

// leavingLoop is the distance that stands for the rounds that a loop has yet to make.
const leavingLoop = 1 << 20

// distance returns how far off the next use of a value is, from a position in loop l.
func (f *Func) distance(life *lifetime, position int32, l *Loop) int {
	next, _ := slices.BinarySearch(life.uses, position)
	far := 0
	for ; l.depth > 0; l, far = l.parent, far+leavingLoop {
		start, end := l.header.start, f.blocks[l.last].end
		if next < len(life.uses) && life.uses[next] <= end {
			break
		}
		if life.start < start && next > 0 && life.uses[next-1] >= start {
			first, _ := slices.BinarySearch(life.uses, start)
			return far + int(end-position+life.uses[first]-start)
		}
	}
	if next == len(life.uses) {
		return far + leavingLoop
	}
	return far + int(life.uses[next]-position)
}
