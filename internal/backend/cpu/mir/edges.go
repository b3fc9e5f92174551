package mir

import "slices"

// A place is a real register or, if that is InFrame, the home of a value.
type place struct {
	class Class
	phys  Phys
	home  Reg
}

type transfer struct{ from, to place }

func placeOf(class Class, p Phys, r Reg) place {
	if p != InFrame {
		r = None
	}
	return place{class, p, r}
}

// resolve gives an edge the moves that turn the registers at its start into those at its end.
func (a *allocator) resolve(e *edge) {
	exit, entry := &e.from.exit, e.to.entry
	if *exit == *entry && len(e.args) == 0 {
		return
	}
	exit.eachHeld(func(r Reg, p Phys) {
		life := &a.lives[r]
		if life.start < e.to.start && life.end >= e.to.start && entry[a.class(r)][p] != r && entry.find(a.class(r), r) == InFrame {
			e.moves = a.save(e.moves, r, p, min(e.from.weight(), e.to.weight()))
		}
	})
	var pending []transfer
	add := func(from, to Reg) {
		class := a.class(to)
		t := transfer{placeOf(class, exit.find(class, from), from), placeOf(class, entry.find(class, to), to)}
		if from == Frame {
			t.from = place{class, a.machine.Frame, None}
		}
		if from != None && t.from != t.to {
			pending = append(pending, t)
		}
	}
	entry.eachHeld(func(r Reg, p Phys) {
		if exit[a.class(r)][p] != r && !slices.Contains(e.to.params, r) {
			add(r, r)
		}
	})
	for i, p := range e.to.params {
		add(e.args[i], p)
	}
	a.sequence(e, pending)
}

// sequence orders transfers that are meant to happen at once.
func (a *allocator) sequence(e *edge, pending []transfer) {
	readers := map[place]int{}
	for _, t := range pending {
		readers[t.from]++
	}
	for len(pending) > 0 {
		before := len(pending)
		pending = slices.DeleteFunc(pending, func(t transfer) bool {
			if readers[t.to] > 0 {
				return false
			}
			a.transfer(e, t, readers)
			readers[t.from]--
			return true
		})
		if len(pending) == before { // only cycles are left
			t := &pending[0]
			aside := a.temporary(e, t.from.class, readers)
			a.transfer(e, transfer{t.from, aside}, readers)
			readers[t.from]--
			readers[aside]++
			t.from = aside
		}
	}
}

// temporary returns a place that the edge does not need: a register if there is one.
func (a *allocator) temporary(e *edge, class Class, readers map[place]int) place {
	for _, p := range a.machine.Registers[class] {
		if spare := (place{class, p, None}); e.to.entry[class][p] == None && readers[spare] == 0 {
			return spare
		}
	}
	return place{class, InFrame, a.newValue(class, e.from)}
}

func (a *allocator) transfer(e *edge, t transfer, readers map[place]int) {
	emit := func(from, to place) {
		in := Instr{Form: move, Aux: uint8(from.class), At: [4]Phys{from.phys}, DstAt: to.phys}
		if from.phys == InFrame {
			in.Form, in.Args[0] = reload, from.home
		} else if to.phys == InFrame {
			in.Form, in.Args[0] = store, to.home
		}
		e.moves = append(e.moves, in)
	}
	if t.from.phys != InFrame || t.to.phys != InFrame {
		emit(t.from, t.to)
		return
	}
	through := a.temporary(e, t.from.class, readers)
	if through.phys == InFrame {
		borrowed := place{through.class, a.machine.Registers[through.class][0], None}
		emit(borrowed, through)
		defer emit(through, borrowed)
		through = borrowed
	}
	emit(t.from, through)
	emit(through, t.to)
}
