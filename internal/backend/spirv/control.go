package spirv

import (
	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/internal/binary/spirv/spec"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A join is a block that branches reach with values.
type join struct {
	label  id
	edges  []edge
	values []*ir.Value // of a conditional
}

type edge struct {
	from   id
	values []id
}

type loop struct {
	merge, next join
	body        *ir.Block
	results     []*ir.Value
	steps       map[*ir.Value]int64 // of its counters
	flat        *join               // where its exits go first, if they are flattened
}

//go:noinline
func (w *writer) open(label id) {
	w.out.add(spec.OpLabel, label)
	w.label, w.line = label, ir.Pos{}
	w.addresses.Label()
}

//go:noinline
func (w *writer) terminate(op spec.Op, operands ...uint32) {
	w.out.add(op, operands...)
	w.label = 0
}

func (w *writer) branch(to *join, values []*ir.Value) {
	to.edges = append(to.edges, edge{w.label, w.Flatten(values)})
	w.terminate(spec.OpBranch, to.label)
}

// block translates b up to the first instruction that control cannot pass.
func (w *writer) block(b *ir.Block, yield *join) {
	before, leave := w.addresses.Enter(b, func(m *ir.Memory, p backend.Position) id { return w.advanced(w.base(m), p) })
	defer leave()
	defer w.enter(b)()
	for _, v := range b.Values {
		w.markLine(v.Pos)
		if !w.opts.Descriptors {
			before(v)
		}
		switch v.Op {
		case ir.OpIf, ir.OpLoop:
			w.construct(v)
		case ir.OpYield:
			w.branch(yield, v.Args)
		case ir.OpBreak, ir.OpContinue, ir.OpReturn:
			w.countExit(v.Op)
			if w.endsOpaquely(b) {
				w.exitOpaquely(v, yield)
			} else {
				w.jump(v)
			}
		default:
			w.Define(v, w.instruction(v))
		}
		if w.label == 0 {
			return
		}
	}
}

func (w *writer) jump(v *ir.Value) {
	switch {
	case v.Op == ir.OpReturn:
		if w.pool != nil {
			w.leaveSlot()
		}
		w.terminate(spec.OpReturn)
	case w.loop.flat != nil:
		w.leaveFlat(v)
	case v.Op == ir.OpContinue:
		w.branch(&w.loop.next, v.Args)
	default:
		w.branch(&w.loop.merge, v.Args)
	}
}

func (w *writer) construct(v *ir.Value) {
	w.depth++
	if w.depth >= maxNesting {
		w.fail(v.Pos, "conditionals and loops nest deeper than SPIR-V's limit of %d", maxNesting)
	}
	w.checkDepth()
	before := w.nesting
	if v.Op == ir.OpIf {
		w.conditional(v)
	} else {
		w.nesting.joins = false
		w.repeat(v)
	}
	w.depth--
	w.countLevel(v, before)
}

func (w *writer) conditional(v *ir.Value) {
	cond := w.Scalar(v.Args[0])
	merge := join{label: w.newID(), values: v.Results}
	targets := [2]id{w.newID(), w.newID()}
	if b := v.Blocks[1]; b.Values[0].Op == ir.OpYield {
		targets[1] = merge.label
		merge.edges = []edge{{w.label, w.Flatten(b.Values[0].Args)}}
	}
	w.out.add(spec.OpSelectionMerge, merge.label, uint32(spec.SelectionControlNone))
	w.terminate(spec.OpBranchConditional, cond, targets[0], targets[1])
	for i, label := range targets {
		if label != merge.label {
			w.open(label)
			w.block(v.Blocks[i], &merge)
		}
	}
	w.merge(&merge, v.Results)
}

// repeat writes a header of phis, the body, and one block that takes every continue to the back edge.
func (w *writer) repeat(v *ir.Value) {
	body := v.Blocks[0]
	outer, header := w.loop, join{label: w.newID()}
	w.loop = &loop{body: body, merge: join{label: w.newID()}, next: join{label: w.newID()}, steps: edit.Steps(v), results: v.Results}
	w.branch(&header, v.Args)
	later := w.newIDs(len(header.edges[0].values))
	header.edges = append(header.edges, edge{w.loop.next.label, later})
	w.merge(&header, body.Params)
	first, control := w.newID(), spec.LoopControlNone
	if v.Flags.Has(ir.NoUnroll) || w.lowered.StagesTiles || hasManyLoads(body) {
		control = spec.LoopControlDontUnroll
	}
	w.out.add(spec.OpLoopMerge, w.loop.merge.label, w.loop.next.label, uint32(control))
	w.terminate(spec.OpBranch, first)

	w.open(first)
	if v.Flags.Has(ir.Wrapping) {
		w.hideCounters(body)
	}
	if w.flattens(w.loop) {
		w.flatBody(w.loop)
	} else {
		w.block(body, nil)
	}

	w.open(w.loop.next.label)
	w.phis(&w.loop.next, body.Params, later)
	w.terminate(spec.OpBranch, header.label)
	w.merge(&w.loop.merge, v.Results)
	w.loop = outer
}

// hasManyLoads reports whether one iteration of a loop has enough loads in flight to keep memory busy.
// Unrolling such a loop would only cost registers.
func hasManyLoads(body *ir.Block) bool {
	const many = 16
	loads := 0
	for _, v := range body.Values {
		if v.Op == ir.OpLoad && v.Mem.Space == ir.Buffer {
			loads++
		}
	}
	return loads >= many
}

// merge opens a join, and defines values as what the branches brought.
func (w *writer) merge(j *join, values []*ir.Value) {
	w.open(j.label)
	if len(j.edges) == 0 {
		w.terminate(spec.OpUnreachable)
		return
	}
	ids := w.newIDs(len(j.edges[0].values))
	w.phis(j, values, ids)
	for _, v := range values {
		w.Define(v, ids[:v.Type.Lanes()])
		ids = ids[v.Type.Lanes():]
	}
}

// phis gives the ids in results to the lanes of values.
func (w *writer) phis(j *join, values []*ir.Value, results []id) {
	i := 0
	for _, v := range values {
		if 2*len(j.edges)+2 > maxOperands {
			w.fail(v.Pos, "a loop has more ways out or round than a SPIR-V instruction can list")
		}
		for range v.Type.Lanes() {
			operands := []uint32{w.typ(v.Type.Scalar()), results[i]}
			for _, e := range j.edges {
				operands = append(operands, e.values[i], e.from)
			}
			w.out.add(backend.Either(len(j.edges) > 0, spec.OpPhi, spec.OpUndef), operands...)
			i++
		}
	}
}

func (w *writer) newIDs(n int) []id {
	ids := make([]id, n)
	for i := range ids {
		ids[i] = w.newID()
	}
	return ids
}
