package ptx

import (
	"math"

	"github.com/gokiln/kiln/ir"
)

var axes = [...]string{".x", ".y", ".z"}

func threads(k *ir.Kernel) int { return k.Group[0] * k.Group[1] * k.Group[2] }

func (w *writer) threadPlace(v *ir.Value) operand {
	switch v.Op {
	case ir.OpLocal:
		return w.def(word, "mov.u32", w.localAlong(v.Imm))
	case ir.OpGroup:
		return w.def(word, "mov.u32", w.groupAlong(v.Imm))
	case ir.OpLane:
		return w.def(word, "mov.u32", "%laneid")
	case ir.OpLanes:
		return number(warpSize)
	case ir.OpSubgroup:
		return w.warp()
	}
	return number((threads(w.kernel) + warpSize - 1) / warpSize)
}

// warp returns the warp's place in the group. The register %warpid does not: it may change as a thread runs.
func (w *writer) warp() operand {
	linear, stride := w.def(word, "mov.u32", w.threadX()), w.kernel.Group[0]
	for axis := 1; axis < len(axes); axis++ {
		if size := w.kernel.Group[axis]; size > 1 {
			linear = w.def(word, "mad.lo.u32", w.def(word, "mov.u32", "%tid"+axes[axis]), number(stride), linear)
			stride *= size
		}
	}
	return w.def(word, "shr.u32", linear, "5")
}

// memberMask returns the lanes that this warp has.
func (w *writer) memberMask() operand {
	all, n := number(uint32(math.MaxUint32)), threads(w.kernel)
	if n%warpSize == 0 {
		return all
	}
	if w.members == "" {
		defer w.atEntry()()
		last := w.operator(ir.OpEq, ir.U32, w.warp(), number(n/warpSize))
		w.members = w.choose(ir.U32, last, number(1<<(n%warpSize)-1), all)
	}
	return w.members
}

var reductions = map[ir.Op]ir.Op{ir.OpSubgroupSum: ir.OpAdd, ir.OpSubgroupMin: ir.OpMin, ir.OpSubgroupMax: ir.OpMax}

func (w *writer) subgroup(v *ir.Value) operand {
	t, x := v.Args[0].Type, w.Scalar(v.Args[0])
	switch v.Op {
	case ir.OpSubgroupAny:
		return w.def(predicate, "vote.sync.any.pred", x, w.memberMask())
	case ir.OpSubgroupAll:
		return w.def(predicate, "vote.sync.all.pred", x, w.memberMask())
	case ir.OpSubgroupBallot:
		return w.convert(w.def(word, "vote.sync.ballot.b32", x, w.memberMask()), ir.U32, ir.U64)
	case ir.OpSubgroupShuffle:
		if mask := partner(v.Args[1]); mask != 0 {
			return w.shuffle("bfly", t, x, number(mask))
		}
		return w.shuffle("idx", t, x, w.def(word, "and.b32", w.Scalar(v.Args[1]), number(warpSize-1)))
	case ir.OpSubgroupPrefixSum:
		return w.prefixSum(t, x)
	}
	// Partners combine the same two values, so all lanes end with the same bits.
	for distance := warpSize / 2; distance > 0; distance /= 2 {
		x = w.operator(reductions[v.Op], t, x, w.shuffle("bfly", t, x, number(distance)))
	}
	return x
}

// partner returns the mask if a lane's number is the thread's own with some bits flipped, and otherwise 0.
func partner(lane *ir.Value) int64 {
	unconverted := func(v *ir.Value) *ir.Value {
		for v.Op == ir.OpConvert && v.Type.IsInt() && v.Args[0].Type.IsInt() {
			v = v.Args[0]
		}
		return v
	}
	if lane = unconverted(lane); lane.Op != ir.OpXor || unconverted(lane.Args[0]).Op != ir.OpLane {
		return 0
	}
	mask, constant := lane.Args[1].Int()
	if !constant {
		return 0
	}
	return mask & (warpSize - 1)
}

func (w *writer) prefixSum(t ir.Type, x operand) operand {
	lane := w.def(word, "mov.u32", "%laneid")
	for distance := 1; distance < warpSize; distance *= 2 {
		sum := w.operator(ir.OpAdd, t, w.shuffle("up", t, x, number(distance)), x)
		x = w.choose(t, w.operator(ir.OpLt, ir.U32, lane, number(distance)), x, sum)
	}
	return w.choose(t, w.operator(ir.OpEq, ir.U32, lane, "0"), w.constant(t, 0), w.shuffle("up", t, x, "1"))
}

// shuffle returns another lane's x, a word at a time.
func (w *writer) shuffle(mode string, t ir.Type, x, lane operand) operand {
	switch classOf(t) {
	case predicate:
		return w.convert(w.shuffle(mode, ir.U32, w.convert(x, t, ir.U32), lane), ir.U32, t)
	case double:
		low, high := w.register(word), w.register(word)
		w.emit("mov.b64", list(low, high), w.inRegister(x, t))
		return w.def(double, "mov.b64", list(w.shuffle(mode, ir.U32, low, lane), w.shuffle(mode, ir.U32, high, lane)))
	}
	// The bound is the lowest lane to read from when going up, and otherwise the highest.
	bound := number(warpSize - 1)
	if mode == "up" {
		bound = "0"
	}
	return w.def(word, "shfl.sync."+mode+".b32", w.inRegister(x, t), lane, bound, w.memberMask())
}
