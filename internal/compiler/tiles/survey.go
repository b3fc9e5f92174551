package tiles

import (
	"slices"

	"github.com/gokiln/kiln/ir"
)

// A survey lists a kernel's tiles, and how each is used.
type survey struct {
	tiles    []*tile
	named    map[*ir.Value]*tile
	products []*ir.Value
}

func newSurvey(k *ir.Kernel) *survey {
	s := &survey{named: map[*ir.Value]*tile{}}
	s.visit(k.Body, 0)
	return s
}

func (s *survey) visit(b *ir.Block, loops int) {
	for _, v := range b.Values {
		if v.Op == ir.OpTile {
			s.named[v] = &tile{TileShape: v.TileShape(), pos: v.Pos}
			s.tiles = append(s.tiles, s.named[v])
		}
		if v.Op == ir.OpTileMulAdd {
			s.products = append(s.products, v)
		}
		for i, arg := range v.Args {
			if x := s.view(arg); x.tile != nil {
				x.note(v, i)
			}
		}
		s.noteFactors(v, loops)
		for _, inner := range v.Blocks {
			if v.Op == ir.OpLoop {
				s.visit(inner, loops+1)
			} else {
				s.visit(inner, loops)
			}
		}
	}
}

func (s *survey) noteFactors(v *ir.Value, loops int) {
	switch v.Op {
	case ir.OpTileLoad:
		t := s.view(v.Args[0])
		t.loopsAtLoad = max(t.loopsAtLoad, loops)
	case ir.OpTileMulAdd:
		flip := s.view(v.Args[0]).transposed
		for i, arg := range swapped([2]*ir.Value(v.Args[1:]), flip) {
			x := s.view(arg).flipped(flip)
			left := i == 0 && !x.transposed
			x.left, x.notLeft, x.loopsAtProduct = x.left || left, x.notLeft || !left, max(x.loopsAtProduct, loops)
		}
	}
}

func (s *survey) view(v *ir.Value) view {
	t, transposed := v.Tile()
	return view{s.named[t], transposed}
}

// names reports whether t is an operand of v.
func (s *survey) names(v *ir.Value, t *tile) bool {
	return slices.ContainsFunc(v.Args, func(arg *ir.Value) bool { return s.view(arg).tile == t })
}

// touches reports whether v, or an instruction inside it, reads or writes t.
func (s *survey) touches(v *ir.Value, t *tile) bool {
	return holds(v, func(v *ir.Value) bool { return v.Op != ir.OpTileTranspose && s.names(v, t) })
}

// crowded reports whether the threads hold more than their sums in registers while they multiply.
func (s *survey) crowded() bool {
	return slices.ContainsFunc(s.tiles, func(t *tile) bool { return t.factor && (!t.staged() || isFloat8(t.Elem)) })
}

// A tile is all that is known of one OpTile.
type tile struct {
	ir.TileShape
	pos                         *ir.Pos
	factor, sum, loaded, other  bool // its uses
	steps                       int  // instructions that step its walks
	left, notLeft               bool // which kinds of factor it is, after any transposing
	walks                       []*ir.Value
	loopsAtLoad, loopsAtProduct int // the most around those operations

	slots     []*ir.Memory // the thread's elements, unless it is staged
	store     *storage     // its home if it is staged, and otherwise where it is copied when others must see it
	turned    bool         // its storage is transposed
	walk      *walk
	ring      *ring       // if a producer fills its storage
	held      []*ir.Value // by band, while wgmma has the sum
	narrowing *narrowing  // if it is a sum whose last columns may be left out
	// accumulators hold a sum of opaque fragments. Its slots are then only a copy, made for other operations.
	accumulators []*ir.Value
	// kept are copies of the slots as left factors, where those need not pass through shared memory.
	kept []*ir.Value
}

func (t *tile) note(v *ir.Value, operand int) {
	switch {
	case v.Op == ir.OpTileMulAdd && operand > 0:
		t.factor = true
	case v.Op == ir.OpTileMulAdd:
		t.sum, t.other = true, true
	case v.Op == ir.OpTileLoad, v.Op == ir.OpTileClear:
		t.loaded = true
	case v.Op == ir.OpTileWalk:
		t.walks = append(t.walks, v)
	case v.Op == ir.OpTileNext:
		t.steps++
	case v.Op != ir.OpTileTranspose:
		t.other = true
	}
}

// staged reports whether the tile lives in shared memory.
func (t *tile) staged() bool {
	return t.factor && !t.other && !(t.loaded && len(t.walks) > 0) && t.Cols*t.Elem.Size() >= chunkBytes
}

func (t *tile) size() [2]int { return [2]int{t.Rows, t.Cols} }

// A view is a tile, or its transpose.
type view struct {
	*tile
	transposed bool
}

func (x view) flipped(flip bool) view { return view{x.tile, x.transposed != flip} }

// shape returns the view's rows and columns.
func (x view) shape() [2]int { return swapped(x.size(), x.transposed) }

// swapped exchanges a row and a column if flip is set.
func swapped[T any](pair [2]T, flip bool) [2]T {
	if flip {
		return [2]T{pair[1], pair[0]}
	}
	return pair
}
