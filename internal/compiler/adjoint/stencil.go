package adjoint

import (
	"cmp"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A stencil is an element kernel whose indices each own a cell of a buffer, and load from the cells around that.
type stencil struct {
	taps   map[*ir.Value]*tap
	grids  []*grid
	fields []*cellField
	shifts []*shift
}

// A grid says which cell of a region an index owns: the one at the sum of its coordinates times their strides.
type grid struct {
	region  *region
	cell    int64        // its size in bytes
	strides []polynomial // in cells, for each axis
	axes    []int        // from the least stride, which is 1, to the greatest
}

// A cellField is a float in each cell of a grid.
type cellField struct {
	*grid
	offset int64
	float  ir.Type
}

// A shift is the distance from an index to a neighbour, along each axis.
type shift [3]polynomial

// A tap is a load that is guessed to read a field of a neighbour's cell.
type tap struct {
	field *cellField
	shift *shift
	exact bool
}

const maxShifts = 32

// findStencil returns nil for any other kernel, and for one whose threads cannot be run for their adjoints alone.
func findStencil(t *tree) *stencil {
	if t.kernel.Rank == 0 || edit.Contains(t.kernel.Body, ir.OpLoop) || t.revisits() {
		return nil
	}
	s, g := &stencil{taps: map[*ir.Value]*tap{}}, newGuesser(t)
	for v := range t.kernel.Body.All() {
		if t.isCommonStore(v) && t.isActive(v.Args[1]) {
			return nil
		}
		if v.Op != ir.OpLoad || v.Mem.Space != ir.Buffer || v.Type.Lanes() > 1 || !t.isActive(v) {
			continue
		}
		if r := t.regions[v.Mem]; r.shadowed && !r.several && len(r.stores) == 0 && !t.isAlone(v) {
			s.add(t, v, g.of(v.Args[0]))
		}
	}
	if len(s.shifts) < 2 || len(s.shifts) > maxShifts {
		return nil
	}
	return s
}

// add makes a load a tap, if its index has the form of one.
func (s *stencil) add(t *tree, load *ir.Value, index guess) {
	if max(load.Scale, load.Offset, -load.Offset) >= maxScale {
		return
	}
	varying, rest := index.times(constant(load.Scale)).plus(constant(load.Offset)).split()
	g := s.gridOf(t.regions[load.Mem], t.kernel.Rank, varying)
	if g == nil {
		return
	}
	// The bytes that are less than a cell choose the field, and whole cells make the shift.
	var offset int64
	if last := len(rest) - 1; last >= 0 && len(rest[last].factors) == 0 {
		offset = (rest[last].scale%g.cell + g.cell) % g.cell
	}
	cells, odd := rest.minus(constant(offset)).divide(constant(g.cell))
	if len(odd) > 0 || offset+int64(load.Type.Size()) > g.cell {
		return
	}
	var by shift
	for _, axis := range slices.Backward(g.axes) {
		by[axis], cells = cells.divide(g.strides[axis])
	}
	if len(cells) > 0 {
		return
	}
	field := cellField{g, offset, Wide(t.state(load).float)}
	s.taps[load] = &tap{
		field: intern(&s.fields, &field, func(other *cellField) bool { return *other == field }),
		shift: intern(&s.shifts, &by, func(other *shift) bool { return slices.EqualFunc(other[:], by[:], polynomial.equals) }),
		exact: index.exact,
	}
}

// intern returns the list's first item that is the same as a new one, and adds that if there is none.
func intern[T any](list *[]*T, item *T, same func(*T) bool) *T {
	if i := slices.IndexFunc(*list, same); i >= 0 {
		return (*list)[i]
	}
	*list = append(*list, item)
	return item
}

// gridOf returns the grid for the part of a byte's position that varies, or nil. A region has only one.
func (s *stencil) gridOf(r *region, rank int, varying polynomial) *grid {
	g := &grid{region: r, strides: make([]polynomial, rank)}
	for _, m := range varying {
		index := axisOf(m)
		if index == nil {
			return nil
		}
		factors, _ := m.without(factor(index)[0])
		g.strides[index.Imm] = g.strides[index.Imm].plus(polynomial{{m.scale, factors}})
	}
	for axis, stride := range g.strides {
		if varies, _ := stride.split(); len(stride) == 0 || len(varies) > 0 {
			return nil
		}
		g.axes = append(g.axes, axis)
	}
	slices.SortStableFunc(g.axes, func(a, b int) int {
		x, y := g.strides[a][0], g.strides[b][0]
		return cmp.Or(cmp.Compare(len(x.factors), len(y.factors)), cmp.Compare(x.scale, y.scale))
	})
	least := g.strides[g.axes[0]][0]
	if g.cell = least.scale; len(least.factors) > 0 || g.cell <= 0 || g.cell >= maxScale {
		return nil
	}
	for axis, stride := range g.strides {
		var odd polynomial
		if g.strides[axis], odd = stride.divide(constant(g.cell)); len(odd) > 0 {
			return nil
		}
	}
	first := intern(&s.grids, g, func(other *grid) bool { return other.region == r })
	if first.cell != g.cell || !slices.EqualFunc(first.strides, g.strides, polynomial.equals) {
		return nil
	}
	return first
}
