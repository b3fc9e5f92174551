package mir

import "slices"

// An Encoder writes one processor's code. Labels are numbered from 1.
type Encoder interface {
	// Instr writes an instruction whose registers are chosen.
	Instr(in *Instr)
	Move(class Class, to, from Phys)
	// Store and Load move a whole register to and from an offset in the frame.
	Store(class Class, offset int, from Phys)
	Load(class Class, to Phys, offset int)
	SetInt(to Phys, n int64)

	// Bind puts a label here. If aligned is set, a hot loop starts at it.
	Bind(label int, aligned bool)
	Jump(label int)
	// Branch jumps if the outcome of the test is the one given.
	Branch(test *Instr, outcome bool, label int)
	// Poll takes cost from the budget of instructions, pauses if that is used up, and jumps.
	Poll(cost, label int)
}

// Home returns the offset in the frame at which a value is kept while it is in no register.
func (f *Func) Home(r Reg) int {
	v := &f.values[r]
	if v.home == 0 {
		size := 8
		if v.class == Vector {
			size = f.machine.VectorBytes
		}
		v.home = int32(f.Reserve(size, size))
	}
	return int(v.home)
}

// Frame returns the size of the frame of an assembled function, and the constants that it must start with, by offset.
func (f *Func) Frame() (size int, constants map[int]string) {
	constants = map[int]string{}
	for r, data := range f.data {
		if home := f.values[r].home; home != 0 {
			constants[int(home)] = data
		}
	}
	return f.Reserve(0, 64), constants
}

// slowCost is what a Slow instruction takes from the budget, where an ordinary one takes 1.
const slowCost = 200

// coldDiscount divides the cost of code that seldom runs, or a light launch that has some would seem heavy.
// Even if it always runs, a step is then only that many times as long.
const coldDiscount = 8

type assembler struct {
	*allocator
	Encoder
	labels int
	stubs  []stub
}

// A stub holds the moves of a branch that is taken.
type stub struct {
	label int
	edge  *edge
}

// Assemble finishes the function, and writes it: the hot blocks in order, and then the cold ones.
func (f *Func) Assemble(e Encoder) {
	f.removeDead()
	f.schedule()
	a := &assembler{allocator: f.allocate(), Encoder: e}
	for _, b := range f.blocks {
		a.settleStores(b)
		l := b.loop
		for !l.polls && l.parent != nil {
			l = l.parent
		}
		cost := len(b.code)
		for i := range b.code {
			if b.code[i].Form.Slow {
				cost += slowCost
			}
		}
		if b.cold && l.header != nil && !l.header.cold {
			cost /= coldDiscount
		}
		l.cost += b.loop.rounds * cost
	}
	var order []*block
	for _, cold := range []bool{false, true} {
		for _, b := range f.blocks {
			if b.cold == cold && (b == f.blocks[0] || !b.forwards()) {
				a.labels++
				b.label, order = a.labels, append(order, b)
			}
		}
	}
	for i, b := range order {
		var next *block
		if i+1 < len(order) {
			next = order[i+1]
		}
		a.write(b, next)
	}
	for _, s := range a.stubs {
		a.Encoder.Bind(s.label, false)
		a.follow(s.edge, nil)
	}
}

// settleStores adds the stores of values that are stored where they are defined, and drops their other stores.
func (a *assembler) settleStores(b *block) {
	needless := func(in Instr) bool { return in.Form == evict && a.atBirth[in.Args[0]] }
	for _, e := range b.edges {
		e.moves = slices.DeleteFunc(e.moves, needless)
	}
	code := make([]Instr, 0, len(b.code))
	for _, p := range b.params {
		if a.atBirth[p] {
			code = append(code, Instr{Form: store, Args: [4]Reg{p}, At: [4]Phys{b.entry.find(a.class(p), p)}})
		}
	}
	for _, in := range b.code {
		if !needless(in) {
			code = append(code, in)
		}
		if a.atBirth[in.Dst] {
			code = append(code, Instr{Form: store, Args: [4]Reg{in.Dst}, At: [4]Phys{in.DstAt}})
		}
	}
	b.code = code
}

// forwards reports whether b only leads to a later block, so that jumps can pass over it.
func (b *block) forwards() bool {
	return len(b.code) == 0 && len(b.edges) == 1 && !b.heads && b.edges[0].bare()
}

func (e *edge) returns() bool { return e.to.start <= e.from.start }

func (e *edge) bare() bool { return len(e.moves) == 0 && !e.returns() }

func (e *edge) target() *block {
	for e.to.forwards() {
		e = e.to.edges[0]
	}
	return e.to
}

func (a *assembler) write(b, next *block) {
	a.Encoder.Bind(b.label, b.heads && b.loop.inner && !b.cold)
	a.instructions(b.code)
	switch len(b.edges) {
	case 1:
		a.follow(b.edges[0], next)
	case 2:
		taken, other, outcome := b.edges[0], b.edges[1], true
		if other.target() != next && (taken.target() == next || other.target().cold) {
			taken, other, outcome = other, taken, false
		}
		label := taken.target().label
		if !taken.bare() {
			a.labels++
			label, a.stubs = a.labels, append(a.stubs, stub{a.labels, taken})
		}
		a.Encoder.Branch(&b.test, outcome, label)
		a.follow(other, next)
	}
}

func (a *assembler) follow(e *edge, next *block) {
	a.instructions(e.moves)
	switch to := e.target(); {
	case e.returns() && to.loop.polls:
		a.Poll(min(to.loop.cost+4, 1<<24), to.label)
	case to != next:
		a.Encoder.Jump(to.label)
	}
}

func (a *assembler) instructions(code []Instr) {
	for i := range code {
		in := &code[i]
		r := in.Args[0]
		switch in.Form {
		case move:
			a.Move(max(a.class(r), Class(in.Aux)), in.DstAt, in.At[0])
		case store, evict:
			a.Store(a.class(r), a.Home(r), in.At[0])
		case reload:
			if n, ok := a.IntOf(r); ok {
				a.SetInt(in.DstAt, n)
			} else {
				a.Load(a.class(r), in.DstAt, a.Home(r))
			}
		default:
			a.Instr(in)
		}
	}
}
