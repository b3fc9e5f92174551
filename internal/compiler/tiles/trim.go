package tiles

import (
	"github.com/gokiln/kiln/internal/abi/intrinsic"
	"github.com/gokiln/kiln/ir"
)

// The copy engine takes several times longer to make zeros for a row outside a matrix than to read one inside it.
// So a walk along an edge is trimmed: its tile is cut into slices across the walk, and only those that hold
// part of the matrix are loaded. The same ones are outside at each step, so the warp zeroes them once in each stage.

// A trim is the state of that, in variables of the producer.
type trim struct {
	on     *ir.Memory // some slices lie outside the matrix
	inside *ir.Memory // a u32: how many do not
	stale  *ir.Memory // a u32: how many stages have yet to be zeroed
}

// warpBytes is what a warp writes with one store.
const warpBytes = warpLanes * chunkBytes

// sliceRows returns the rows in a slice of a tile that is cut between its rows.
// To start a box takes as long as to make a dozen rows of zeros, so there are few.
func sliceRows(s ir.TileShape) int {
	const slices, most = 4, 32
	return max(min(s.Rows/slices, most), swizzle, warpBytes/(panelCols(s)*s.Elem.Size()))
}

// planTrims gives each ring a second map, whose box is a slice.
func (p *Plan) planTrims(s *survey) {
	for _, t := range s.tiles {
		if t.ring == nil || p.Crowded { // its producer has too few registers
			continue
		}
		m := p.Maps[t.ring.number]
		m.Box[0] = sliceRows(t.TileShape)
		if twin := t.ring.twin; twin != nil {
			m.TurnedBox[0] = sliceRows(twin.TileShape)
		}
		t.ring.sliceMap = len(p.Maps)
		p.Maps = append(p.Maps, m)
	}
}

// cutsRows reports whether the slices of t, which is stored as x, are some of the stored rows. Otherwise they are panels.
func cutsRows(t *tile, x view) bool { return (t.axis() == 1) != x.transposed }

// sliceSide returns the side of a slice across the walk.
func sliceSide(t *tile, x view) int {
	if cutsRows(t, x) {
		return sliceRows(x.TileShape)
	}
	return panelCols(x.TileShape)
}

func (e *expander) newTrim(t *tile) *trim {
	if t.ring.sliceMap == 0 {
		return nil
	}
	return &trim{e.Var(e.Bool(false)), e.Var(e.u32(0)), e.Var(e.u32(0))}
}

func (e *expander) startTrim(t *tile, m matrix) {
	state, across := t.ring.feed.trim, 1-t.axis()
	e.describeMap(t.ring.sliceMap, m)
	places := e.Convert(ir.U32, e.window(t, m).limit[across])
	e.asStored(t, func(x view) {
		side := sliceSide(t, x)
		inside := e.over(e.Add(places, e.u32(side-1)), side)
		e.Set(state.inside, inside)
		e.Set(state.on, e.Lt(inside, e.u32(t.size()[across]/side)))
	})
	e.Set(state.stale, e.u32(e.plan.Stages))
}

// loadSlices fills a stage of a trimmed walk.
func (e *expander) loadSlices(t *tile, x view, stage *ir.Value) {
	state, mem, side := t.ring.feed.trim, t.store.mem, sliceSide(t, x)
	slices, inside, first := t.size()[1-t.axis()]/side, e.Get(state.inside), e.times(stage, t.store.bytes)
	tileBytes, cols := x.Rows*x.Cols*x.Elem.Size(), panelCols(x.TileShape)
	// A slice is one box, or one in each panel.
	boxes, number, axis := 1, t.ring.number, 0
	if cutsRows(t, x) {
		boxes, number, axis = x.Cols/cols, t.ring.sliceMap, 1
	}
	boxBytes := tileBytes / slices / boxes
	eachBox := func(from, to *ir.Value, do func(slice *ir.Value, box int, position *ir.Value)) {
		e.For(from, to, func(slice *ir.Value) {
			for box := range boxes {
				do(slice, box, e.Add(e.Add(first, e.times(slice, boxBytes)), e.u32(box*tileBytes/boxes)))
			}
		})
	}

	e.If(e.Ne(e.Get(state.stale), e.u32(0)), func() {
		e.Set(state.stale, e.Sub(e.Get(state.stale), e.u32(1)))
		eachBox(inside, e.u32(slices), func(_ *ir.Value, _ int, start *ir.Value) {
			mine := e.Add(e.over(start, chunkBytes), e.modulo(e.thread, warpLanes))
			for offset := 0; offset < boxBytes; offset += warpBytes {
				e.put(position{mem, mine, chunkBytes, offset}, e.Kernel.Const(chunkType, 0))
			}
		})
		e.signal(intrinsic.WarpPublish, mem)
	}, nil)
	e.signal(intrinsic.RingFill, mem, e.u32(t.ring.number), e.times(inside, boxes*boxBytes))
	eachBox(e.u32(0), inside, func(slice *ir.Value, box int, to *ir.Value) {
		at := e.getAll(t.ring.feed.at[:])
		at[0] = e.Add(at[0], e.u32(box*cols))
		at[axis] = e.Add(at[axis], e.times(slice, side))
		e.loadBox(t, number, to, at)
	})
}
