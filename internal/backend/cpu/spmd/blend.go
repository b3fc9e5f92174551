package spmd

import (
	"slices"

	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/ir"
)

// Where the fields of a struct are treated nearly alike, they are no bundle:
//
//	out[i] = Body{p.X + v.X, p.Y + v.Y, p.Z + v.Z, p.Mass}
//
// But if each comes only from fields in the same position, they need no shuffles either. Each kind of
// arithmetic, here p + v and plain p, is done on all the interleaved floats, and blends pick the right ones.

// A wholeStruct is the vectors that hold a struct of floats for each lane, as they are in memory.
type wholeStruct struct {
	fields int
	shares []value // as in a bundle
}

// A wholeField is where a load finds its float in those.
type wholeField struct {
	*wholeStruct
	position int
}

// floatFields returns how many fields of type t the elements of a buffer have, or 0 if they hold anything else.
// Arithmetic on other bits might meet denormals, which are slow.
func floatFields(m *ir.Memory, t ir.Type) int {
	n := m.Stride / int64(t.Size())
	allFloats := m.Elem == t || len(m.Floats) == 1 && m.Floats[0].Type == t && m.Floats[0].Count == n
	return either(t.IsFloat() && m.Space == ir.Buffer && allFloats && n > 1 && n <= maxPermuted, int(n), 0)
}

// movesNeighbours reports whether each lane of the gang has an element of memory, next to that of the last.
func (g *gang) movesNeighbours(p *place) bool {
	return !g.masked() && p.shape.kind == linear && p.shape.stride == 1 && p.scale == p.access.Mem.Stride
}

// loadWhole loads the structs around some fields. That is dead code unless a store blends them.
func (g *gang) loadWhole(p *place, loads []*ir.Value) {
	byStart := map[int64]*wholeStruct{}
	for _, v := range loads {
		delete(g.wholeFields, v)
		fields, size := floatFields(v.Mem, v.Type), int64(v.Type.Size())
		if fields == 0 || v.Offset < 0 || v.Offset%size != 0 || !g.movesNeighbours(p) {
			continue
		}
		start := v.Offset - v.Offset%p.scale
		if byStart[start] == nil {
			byStart[start] = &wholeStruct{fields, g.loadBundle(g.firstAddress(p, nil).Plus(int(start)), v.Type, fields)}
		}
		g.wholeFields[v] = wholeField{byStart[start], int((v.Offset - start) / size)}
	}
}

// storeWhole stores fields, which are in order, by blending. It reports whether it could, and that paid.
func (g *gang) storeWhole(p *place, fields []field) bool {
	t := fields[0].t
	if floatFields(p.access.Mem, t) != len(fields) || !g.movesNeighbours(p) {
		return false
	}
	var sources []*ir.Value
	for i, f := range fields {
		if f.t != t || f.offset != fields[0].offset+int64(i*t.Size()) {
			return false
		}
		sources = append(sources, f.source)
	}
	b := &blender{gang: g, t: t}
	shares := b.compute(sources)
	if shares == nil || b.steps > b.sortedSteps/len(fields)+shuffleSteps {
		return false // what has been emitted is dead
	}
	g.storeBundle(g.firstAddress(p, nil).Plus(int(fields[0].offset)), shares)
	return true
}

const (
	shuffleSteps = 3  // about what sorting and interleaving cost, for each vector
	maxBlended   = 32 // steps, which bounds the walk
)

// A blender computes the fields of a struct where they lie.
type blender struct {
	*gang
	t           ir.Type
	steps       int // instructions for each vector
	sortedSteps int // that all fields take together if they are sorted into lanes
}

// compute returns the shares that hold a value in each position. A nil value is one that does not
// matter. The result is nil if some value needs a field in another position, or anything else that varies.
func (b *blender) compute(values []*ir.Value) (shares []value) {
	left := slices.Clone(values)
	for at := range left {
		first := left[at]
		if first == nil {
			continue
		}
		like := make([]*ir.Value, len(left))
		for i, v := range left {
			if v != nil && b.alike(first, v) {
				like[i], left[i] = v, nil
			}
		}
		part := b.computeAlike(first, like)
		if part == nil {
			return nil
		}
		shares = b.blend(like, part, shares)
	}
	return shares
}

// alike reports whether one instruction on whole vectors gives both values.
func (b *blender) alike(v, w *ir.Value) bool {
	if b.shape(v).uniform() || b.shape(w).uniform() {
		return v == w
	}
	return v.Op == w.Op && v.Type == w.Type && b.wholeFields[v].wholeStruct == b.wholeFields[w].wholeStruct
}

func (b *blender) computeAlike(first *ir.Value, values []*ir.Value) []value {
	switch {
	case first.Type != b.t || b.steps > maxBlended:
		return nil
	case b.shape(first).uniform():
		return slices.Repeat([]value{b.get(first)}, len(values))
	case first.Op == ir.OpLoad:
		return b.loaded(first, values)
	case !first.Op.Pure() || len(first.Args) == 0 || first.Op == ir.OpConvert || first.Op == ir.OpBitcast:
		return nil
	}
	b.steps++
	operands := make([][]value, len(values)) // by share
	for arg := range first.Args {
		sources := make([]*ir.Value, len(values))
		for i, v := range values {
			if v != nil {
				sources[i] = v.Args[arg]
			}
		}
		shares := b.compute(sources)
		if shares == nil {
			return nil
		}
		for i, x := range shares {
			operands[i] = append(operands[i], x)
		}
	}
	shares := make([]value, len(values))
	for i, v := range values {
		shares[i] = b.op(first.Op, operands[i]...)
		b.sortedSteps += either(v != nil, 1, 0)
	}
	return shares
}

// loaded returns the struct that some loads come from, if each is of the field in its position.
func (b *blender) loaded(first *ir.Value, loads []*ir.Value) []value {
	whole := b.wholeFields[first].wholeStruct
	if whole == nil || whole.fields != len(loads) || !b.f.Available(whole.shares[0].parts()[0]) {
		return nil
	}
	for i, v := range loads {
		if v != nil && b.wholeFields[v].position != i {
			return nil
		}
	}
	return whole.shares
}

// blend returns x in the positions where chosen has a value, and elsewhere others, if there are any yet.
func (b *blender) blend(chosen []*ir.Value, x, others []value) (shares []value) {
	if others == nil {
		return x
	}
	if !b.f.Invariant(x[0].parts()[0]) || !b.f.Invariant(others[0].parts()[0]) {
		b.steps++
	}
	for share := range x {
		mask := b.build(ir.Bool, func(part int) mir.Reg {
			var lanes uint64
			for lane := range b.perVector {
				if chosen[(share*b.lanes+part*b.perVector+lane)%len(chosen)] != nil {
					lanes |= 1 << lane
				}
			}
			return b.constMask(lanes)
		})
		shares = append(shares, b.choose(mask, x[share], others[share]))
	}
	return shares
}
