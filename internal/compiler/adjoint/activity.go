package adjoint

import (
	"cmp"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A state says how a value depends on the inputs.
type state struct {
	// float is set if it varies with them. An integer can, as long as it only carries a float's bits from place to place.
	float ir.Type
	lost  *Cause
}

// activity is what varies in one kind of launch, and what of that the loss depends on.
type activity struct {
	kernel  *ir.Kernel
	buffers []Buffer
	regions map[*ir.Memory]*region
	params  map[*ir.Memory]int
	sources map[*ir.Value][]*ir.Value // of each result and carried value
	states  []state                   // by ID
	active  []bool                    // by ID: it varies, and the loss depends on it
	effects []Effect
	changed bool
}

func analyze(k *ir.Kernel, typed bool, buffers []Buffer) *activity {
	a := &activity{
		kernel: k, buffers: buffers, sources: map[*ir.Value][]*ir.Value{},
		states: make([]state, k.NumValues()), active: make([]bool, k.NumValues()), effects: make([]Effect, len(k.Params)),
	}
	a.findRegions(typed)
	edit.Flows(k, func(from, to *ir.Value) { a.sources[to] = append(a.sources[to], from) })
	for a.changed = true; a.changed; {
		a.changed = false
		a.spread(k.Body)
	}
	a.markActive()
	return a
}

func (a *activity) state(v *ir.Value) state {
	if v.ID >= len(a.states) {
		return state{}
	}
	return a.states[v.ID]
}

func (a *activity) isActive(v *ir.Value) bool { return v.ID < len(a.active) && a.active[v.ID] }

func (a *activity) spread(block *ir.Block) {
	merge := func(values []*ir.Value, at *ir.Value) {
		for _, v := range values {
			for _, from := range a.sources[v] {
				a.join(&a.states[v.ID], a.state(from), at)
			}
		}
	}
	for _, v := range block.Values {
		for _, inner := range v.Blocks {
			merge(inner.Params, v)
			a.spread(inner)
		}
		merge(v.Results, v)
		if edit.Accesses(v) {
			a.access(v)
		} else if v.Type != ir.Void {
			a.join(&a.states[v.ID], a.compute(v), v)
		}
	}
}

// join adds s to what is known of a value or a memory.
func (a *activity) join(known *state, s state, at *ir.Value) {
	joined := state{cmp.Or(known.float, s.float), cmp.Or(known.lost, s.lost)}
	if s.float != ir.Void && s.float != joined.float {
		joined.lost = lose(joined, at, throughBits).lost
	}
	if joined != *known {
		*known, a.changed = joined, true
	}
}

const throughBits = "a float passes through its bits here, or through a function of package math whose derivative is unknown; " +
	"give the derivative with gpu.WithGradient, or stop it with gpu.StopGradient"

// lose returns s without its derivative, if it varies.
func lose(s state, at *ir.Value, why string) state {
	if s.lost == nil && s.float != ir.Void {
		s.lost = &Cause{ir.Error{Pos: at.Pos, Message: why}, -1}
	}
	return state{lost: s.lost}
}

// operands returns those that an instruction has a derivative by.
func operands(v *ir.Value) []*ir.Value {
	switch v.Op {
	case ir.OpFloor, ir.OpCeil, ir.OpTrunc, ir.OpRoundEven, ir.OpSubgroupBallot:
		return nil
	case ir.OpConvert:
		if v.Args[0].Type.IsFloat() && !v.Type.IsFloat() {
			return nil
		}
	case ir.OpSelect, ir.OpSurrogate:
		return v.Args[1:]
	case ir.OpSubgroupShuffle:
		return v.Args[:1]
	}
	if v.Type.Scalar() == ir.Bool || edit.Accesses(v) {
		return nil
	}
	return v.Args
}

// moves reports whether an instruction leaves the bits of each lane as they are.
func moves(v *ir.Value) bool {
	switch v.Op {
	case ir.OpSelect, ir.OpSubgroupShuffle, ir.OpUniform, ir.OpVector, ir.OpExtract:
		return true
	case ir.OpBitcast:
		return v.Type.Lanes() == v.Args[0].Type.Lanes()
	case ir.OpConvert:
		return v.Type.IsInt() && v.Args[0].Type.IsInt() && v.Type.Size() == v.Args[0].Type.Size()
	}
	return false
}

// changesSign reports whether v flips or clears the top bit of an integer, which is how small floats are negated.
func changesSign(v *ir.Value) bool {
	if v.Op != ir.OpXor && v.Op != ir.OpAnd || !v.Type.IsInt() || v.Type.Lanes() > 1 || v.Args[1].Op != ir.OpConst {
		return false
	}
	top := uint64(1) << (v.Type.Bits() - 1)
	mask := v.Args[1].Imm & (top<<1 - 1)
	return v.Op == ir.OpXor && mask == top || v.Op == ir.OpAnd && mask == top-1
}

func (a *activity) compute(v *ir.Value) (s state) {
	for _, x := range operands(v) {
		from := a.state(x)
		switch {
		case moves(v), changesSign(v):
			from = as(v.Type, from, v)
		case !v.Type.IsFloat() || !x.Type.IsFloat() || v.Op == ir.OpBitcast:
			from = lose(from, v, throughBits)
		case from.float != ir.Void:
			from.float = v.Type.Scalar()
		}
		if s.float != ir.Void && from.float != s.float {
			from = lose(from, v, throughBits)
		}
		s = state{cmp.Or(s.float, from.float), cmp.Or(s.lost, from.lost)}
	}
	return s
}

// as returns the state of a value's bits when they are taken for a t.
func as(t ir.Type, s state, at *ir.Value) state {
	if s.float != ir.Void && s.float != t.Scalar() && (t.IsFloat() || t.Bits() != s.float.Bits()) {
		return lose(s, at, throughBits)
	}
	return s
}

// markActive goes back from the stores to the buffers that are wanted.
func (a *activity) markActive() {
	var work []*ir.Value
	mark := func(values ...*ir.Value) {
		for _, v := range values {
			if a.state(v).float != ir.Void && !a.active[v.ID] {
				a.active[v.ID], work = true, append(work, v)
			}
		}
	}
	shadow := func(r *region) {
		if r.shadowed {
			return
		}
		r.shadowed = true
		for _, store := range r.stores {
			if store.Op == ir.OpStore || store.Op == ir.OpAtomicAdd {
				mark(store.Args[1])
			}
		}
	}
	for m, i := range a.params {
		if a.buffers[i].Wanted {
			shadow(a.regions[m])
		}
	}
	for len(work) > 0 {
		v := work[len(work)-1]
		work = work[:len(work)-1]
		switch {
		case v.Op == ir.OpLoad && v.Mem.Space != ir.Buffer:
			shadow(a.regions[v.Mem])
		case a.sources[v] != nil:
			mark(a.sources[v]...)
		default:
			mark(operands(v)...)
		}
	}
}
