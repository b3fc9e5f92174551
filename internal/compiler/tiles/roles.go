package tiles

import (
	"cmp"
	"math"
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// On Hopper a kernel can be expanded twice, for warps with separate roles. The consumer is the kernel
// less the copying of its walks. The producer, on four further warps, is only that copying, with the
// arithmetic and the branches that lead to it. They meet at a ring of stages for each walk: the producer
// has the copy engine fill a stage, the consumer waits for it, multiplies it and hands it back.
// So the producer runs ahead by as many tiles as there are stages, and no barrier keeps the consumer's warps in step.

// A Role is the part of a kernel that some of a group's warps run.
type Role uint8

// The roles.
const (
	Alone Role = iota // the whole kernel
	Consumer
	Producer
)

// ProducerThreads is how many threads the producer adds to a group.
const ProducerThreads = warpGroupLanes

// A Plan says how a kernel is divided between a consumer and a producer.
type Plan struct {
	Rings  int             // the walks that the producer copies
	Stages int             // in each ring
	Maps   []abi.TensorMap // for each ring, each store and each ring's slices, without their formulas
	// Persistent says that one group of the device may run the launch's groups in turn. The producer
	// then reads one's first tiles while the consumer stores the result of the one before.
	Persistent bool
	// Crowded says that the consumer holds more than its sums in registers, and needs all that it can get.
	Crowded bool
	// Blind says that the producer reads nothing but its tiles, so nothing that another launch wrote can lead it astray.
	Blind bool

	// loose says that the consumer's warps have no memory in common and fail only together. They then need no
	// barrier between groups, so that one warp group stores its result while the other still multiplies.
	loose      bool
	readsAlone bool         // a thread reads a buffer with no barrier after it
	stores     []*ir.Value  // that the copy engine does
	afterWrite []*ir.Value  // what may follow a write to a buffer
	pieces     int          // that a warp has of the smallest of those
	buffers    int          // in which it puts them
	staging    *ir.Memory   // all of the buffers
	unknown    *edit.Spread // what the producer cannot work out
	faults     []*ir.Value  // the returns that follow a panic
}

// A ring is the stages of a walk that the producer fills.
type ring struct {
	number   int
	sliceMap int   // the number of the map for its slices, or 0 if it is never trimmed
	feed     *feed // in the producer
	// twin is the tile's transpose in the same memory, or nil. It is used in the tile's place if the
	// matrix is stored by columns, which the variable turned says, since the copy engine cannot transpose.
	twin   *tile
	turned *ir.Memory
	// If the tile is used only between its step and the end of that block, these products wait for its
	// stage and hand it back. Otherwise each step does the one, and the step after it the other.
	firstUse, lastUse *ir.Value
	// If it is used only after its step in a loop that streams, its last stage is handed back after that loop.
	loop *ir.Value
}

// PlanFor returns the plan for a kernel that a unit with a role suits.
func PlanFor(k *ir.Kernel, u Unit) *Plan { return linked().planFor(k, u) }

func (compiler) planFor(k *ir.Kernel, u Unit) *Plan {
	s := newSurvey(k)
	return newPlan(k, newLayout(u, edit.Threads(k), s), s)
}

// newPlan returns nil if the kernel cannot be divided. Otherwise it gives the tiles their rings.
func newPlan(k *ir.Kernel, l *layout, s *survey) *Plan {
	if k.Group[0] != l.threads || l.threads > 2*warpGroupLanes { // more would leave each thread too few registers
		return nil
	}
	p := &Plan{}
	for _, t := range s.tiles {
		if !t.staged() || len(t.walks) == 0 {
			continue
		}
		if len(t.walks) > 1 || t.walks[0].Mem.Space != ir.Buffer {
			return nil
		}
		t.ring = &ring{number: p.Rings}
		p.Rings++
	}
	if p.Rings == 0 || !p.separate(k, s) {
		return nil
	}
	p.planRings(k, s)
	p.planStores(k, l, s)
	p.Crowded = s.crowded()
	p.planTrims(s)
	if !p.divideRoom(k, l, s) {
		return nil
	}
	p.Persistent = p.evenlyLong(k, s)
	p.Blind = !has(k, func(v *ir.Value) bool { return readsBuffer(v) && !p.unknown.Marked(v) })
	p.loose = !has(k, p.joinsWarps)
	p.readsAlone = has(k, func(v *ir.Value) bool { return readsBuffer(v) || v.Op == ir.OpTileNext && !s.feeds(v) })
	return p
}

// joinsWarps reports whether v makes one warp of the consumer depend on another.
func (p *Plan) joinsWarps(v *ir.Value) bool {
	return v.Mem != nil && v.Mem.Space == ir.Shared || writesBuffer(v) && v.Op != ir.OpTileStore || v.Op == ir.OpCheck && p.unknown.Marked(v)
}

func readsBuffer(v *ir.Value) bool { return v.Op == ir.OpLoad && v.Mem.Space == ir.Buffer }

// feeds reports whether v starts or steps the walk of a ring.
func (s *survey) feeds(v *ir.Value) bool {
	return (v.Op == ir.OpTileWalk || v.Op == ir.OpTileNext) && s.view(v.Args[0]).ring != nil
}

func writesBuffer(v *ir.Value) bool {
	return (v.Op.Writes() || v.Op.Atomic() || v.Op == ir.OpTileStore) && v.Mem.Space == ir.Buffer
}

// separate reports whether the producer can tell which tiles to copy without the consumer's help.
// It must not need what differs between threads, or what the group itself may have written.
func (p *Plan) separate(k *ir.Kernel, s *survey) bool {
	stale := map[*ir.Value]bool{}
	for _, v := range following(k, writesBuffer) {
		stale[v] = v.Op == ir.OpTileWalk || readsBuffer(v)
	}
	p.unknown = dependents(k, func(v *ir.Value) bool {
		switch {
		case v.Op == ir.OpTile || s.feeds(v):
			return stale[v]
		case edit.Accesses(v):
			return stale[v] || v.Op.Atomic() || v.Mem.Space == ir.Shared || writesBuffer(v)
		}
		return v.Op.OnTiles() || v.Op.GroupWide() || v.Op.SubgroupWide() || slices.Contains(ofThread, v.Op)
	})
	var last *ir.Value
	for v := range k.Body.All() {
		if s.feeds(v) && p.unknown.Marked(v) {
			return false
		}
		if v.Op == ir.OpReturn && last != nil && last.Op == ir.OpCheck && last.Args[0].Op == ir.OpConst && last.Args[0].Imm == 0 {
			p.faults = append(p.faults, v)
		}
		last = v
	}
	// The code that an unknown return skips may have no part in the walks.
	return !p.unknownReturnFeeds(k.Body, s, false)
}

// ofThread are the operations whose value or effect belongs to one thread of the consumer.
var ofThread = []ir.Op{ir.OpLocal, ir.OpLane, ir.OpSubgroup, ir.OpSubgroups, ir.OpPrint}

func (p *Plan) unknownReturn(v *ir.Value) bool {
	return v.Op == ir.OpReturn && p.unknown.Marked(v) && !slices.Contains(p.faults, v)
}

// unknownReturnFeeds reports whether an unknown return in a block comes before a feed. More says that one follows the block.
func (p *Plan) unknownReturnFeeds(block *ir.Block, s *survey, more bool) bool {
	for _, v := range slices.Backward(block.Values) {
		feeds := holds(v, s.feeds)
		if more && p.unknownReturn(v) {
			return true
		}
		for _, inner := range v.Blocks {
			if p.unknownReturnFeeds(inner, s, more || feeds && v.Op == ir.OpLoop) {
				return true
			}
		}
		more = more || feeds
	}
	return false
}

// planRings finds each ring's uses, and describes its tensor map.
func (p *Plan) planRings(k *ir.Kernel, s *survey) {
	var streamed []*ir.Value
	for loop := range k.Body.All() {
		if loop.Op == ir.OpLoop {
			s.findUses(loop)
		}
		if len(s.streamed(loop)) > 0 {
			streamed = append(streamed, loop.Blocks[0].Values...)
		}
	}
	for _, t := range s.tiles {
		if t.ring == nil {
			continue
		}
		m := abi.TensorMap{ElemSize: t.Elem.Size(), Box: [2]int{t.Rows, panelCols(t.TileShape)}, Ragged: true}
		twin := &tile{TileShape: ir.TileShape{Elem: t.Elem, Rows: t.Cols, Cols: t.Rows}, factor: true}
		if s.mayTurn(t, twin, streamed) {
			t.ring.twin, m.TurnedBox = twin, [2]int{twin.Rows, panelCols(twin.TileShape)}
		}
		p.Maps = append(p.Maps, m)
	}
}

// mayTurn reports whether all of t's products lie in loops that stream, and could read its twin.
func (s *survey) mayTurn(t, twin *tile, streamed []*ir.Value) bool {
	for _, v := range s.products {
		for axis, arg := range v.Args[1:] {
			if x := s.view(arg); x.tile == t && !(slices.Contains(streamed, v) && readable(view{twin, !x.transposed}, axis)) {
				return false
			}
		}
	}
	return true
}

// findUses looks in a loop for the rings whose only step, and all of whose products, follow each other there.
func (s *survey) findUses(loop *ir.Value) {
	block := loop.Blocks[0].Values
	for at, step := range block {
		if step.Op != ir.OpTileNext || !s.feeds(step) {
			continue
		}
		t := s.view(step.Args[0]).tile
		uses := slices.DeleteFunc(slices.Clone(s.products), func(v *ir.Value) bool { return !s.names(v, t) })
		if t.steps > 1 || slices.ContainsFunc(uses, func(v *ir.Value) bool { return slices.Index(block, v) < at }) {
			continue
		}
		last := uses[len(uses)-1]
		if len(s.streamed(loop)) > 0 {
			t.ring.loop = loop
		} else if !edit.Summarize(block[at:slices.Index(block, last)]...).Has(edit.Escapes) {
			t.ring.firstUse, t.ring.lastUse = uses[0], last
		}
	}
}

// planStores gives the copy engine each store that only other stores have to wait for.
func (p *Plan) planStores(k *ir.Kernel, l *layout, s *survey) {
	p.afterWrite = following(k, writesBuffer)
	usesBuffer := func(v *ir.Value) bool {
		return v.Op == ir.OpTileNext || v.Mem != nil && v.Mem.Space == ir.Buffer && !v.Op.Pure() && v.Op != ir.OpTileStore
	}
	for v := range k.Body.All() {
		if v.Op != ir.OpTileStore || !writesBuffer(v) {
			continue
		}
		x := s.view(v.Args[0])
		later := following(k, func(other *ir.Value) bool { return other == v })
		if x.Rows >= l.bandRows() && x.Cols*x.Elem.Size() >= stepBytes && !x.transposed && !slices.ContainsFunc(later, usesBuffer) {
			p.stores = append(p.stores, v)
			p.pieces = min(cmp.Or(p.pieces, math.MaxInt), x.Rows/l.bandRows()*x.Cols/panelCols(x.TileShape))
			p.Maps = append(p.Maps, abi.TensorMap{ElemSize: x.Elem.Size(), Box: [2]int{warpSide, panelCols(x.TileShape)}})
		}
	}
}

// divideRoom shares memory out between the stages and the stores' buffers, and reports whether there is enough.
func (p *Plan) divideRoom(k *ir.Kernel, l *layout, s *survey) bool {
	const fewest, enough, most, mostBuffers = 2, 3, 8, 4
	fixed, stage, buffer := 0, 0, 0
	for _, m := range k.Arrays {
		if m.Space == ir.Shared {
			fixed += int(m.Size())
		}
	}
	for _, t := range s.tiles {
		if t.ring != nil {
			stage += l.arrange(t).bytes
		} else if t.factor && (t.notLeft || !l.unit.inRegisters(view{tile: t})) {
			fixed += l.arrange(t).bytes
		}
	}
	if len(p.stores) > 0 {
		buffer = l.threads / warpLanes * pieceBytes
	}
	// One warp group leaves the unit idle while it stores, so room for a second group is worth more than further stages.
	room := l.Shared/2 - fixed
	if l.threads > warpGroupLanes || (room-buffer)/stage < enough {
		room = l.Shared - fixed
	}
	p.Stages = min((room-buffer)/stage, most)
	// A store that has a buffer for each piece never waits for memory.
	if n := (room - min(p.pieces, mostBuffers)*buffer) / stage; n >= enough && !p.Crowded {
		p.Stages = min(p.Stages, n)
	}
	if p.Stages >= fewest && buffer > 0 {
		p.buffers = min(1<<log2((room-p.Stages*stage)/buffer), mostBuffers)
	}
	return p.Stages >= fewest
}

// evenlyLong reports whether groups are independent, end as one, and take as many steps as each other.
// If some took longer, the device would share them out better than a fixed order does.
func (p *Plan) evenlyLong(k *ir.Kernel, s *survey) bool {
	ofGroup := dependents(k, func(v *ir.Value) bool { return v.Op == ir.OpGroup })
	defer ofGroup.Release()
	return !has(k, func(v *ir.Value) bool {
		return v.Op.Atomic() || p.unknownReturn(v) || v.Op == ir.OpTileNext && ofGroup.Marked(v)
	})
}
