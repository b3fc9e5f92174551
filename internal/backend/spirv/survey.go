package spirv

import (
	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/ir"
)

// A survey is what must be known of the whole kernel before any of it is written.
type survey struct {
	uses             map[*ir.Memory]*usage
	subgroups        bool
	fragments        bool // cooperative matrices, which always need the memory model
	indexesArguments bool // at run time
	writesBuffers    bool // other than the status
	synchronises     bool // by a barrier or an ordered atomic
}

// A usage sums up the accesses to one memory. Sizes are of one lane, in bytes.
type usage struct {
	narrowest, narrowestStore int
	wideAccesses              int  // how many have 4 bytes or more
	narrowStores              int  // how many have fewer
	ragged                    bool // some access is not of one aligned quad
	widestAtomic              int
	intAtomics                bool // any atomic but a float's add
}

func newSurvey(r *lower.Result, u tiles.Unit) survey {
	s := survey{uses: map[*ir.Memory]*usage{}}
	for v := range r.Kernel.Body.All() {
		switch op := v.Op; {
		case op == ir.OpBarrier:
			s.synchronises = true
		case op == ir.OpTarget:
			s.subgroups, s.fragments = true, true
			s.access(&ir.Value{Op: ir.OpLoad, Type: quad, Imm: uint64(u.Piece()), Mem: v.Mem})
		case op.SubgroupWide(), op == ir.OpLane, op == ir.OpLanes, op == ir.OpSubgroup, op == ir.OpSubgroups:
			s.subgroups = true
		case (op.Reads() || op.Writes()) && !backend.IsStatus(r, v.Mem):
			s.access(v)
		}
	}
	return s
}

func (s *survey) access(v *ir.Value) {
	u := s.uses[v.Mem]
	if u == nil {
		u = &usage{narrowest: 8, narrowestStore: 8}
		s.uses[v.Mem] = u
	}
	t := backend.DataType(v).Scalar()
	u.ragged = u.ragged || t.Size() < 4 || backend.DataType(v).Size() != quad.Size() || v.Imm < uint64(quad.Size())
	u.narrowest = min(u.narrowest, t.Size())
	if t.Size() >= 4 {
		u.wideAccesses++
	} else if v.Op.Writes() {
		u.narrowStores++
	}
	if v.Op.Writes() {
		u.narrowestStore = min(u.narrowestStore, t.Size())
		s.writesBuffers = s.writesBuffers || v.Mem.Space == ir.Buffer
	}
	if v.Op.Atomic() {
		u.widestAtomic = max(u.widestAtomic, t.Size())
		u.intAtomics = u.intAtomics || !isFloatAdd(v)
		s.synchronises = s.synchronises || v.Imm == ir.Ordered
	}
	if v.Mem.Space == ir.Argument && backend.PositionOf(v).Index != nil {
		s.indexesArguments = true
	}
}

// needsMemoryModel reports whether one thread may have to see what another wrote to a buffer.
// Only Vulkan's memory model can promise that without sending every access past the caches.
func (s *survey) needsMemoryModel() bool { return s.synchronises && s.writesBuffers || s.fragments }

func isFloatAdd(v *ir.Value) bool { return v.Op == ir.OpAtomicAdd && v.Type.IsFloat() }
