package interp

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/ir"
)

// A worker runs one index or group at a time.
type worker struct {
	*Job
	shared []byte
	crew   []thread // one for each thread of a group, or one for all if they never wait
}

// cacheLineWords of spare room keep two workers' registers from sharing a cache line.
const cacheLineWords = 16

func (j *Job) newWorker() *worker {
	regions := slices.Clone(j.regions)
	for i, m := range j.memories {
		if m.Space == ir.Constant {
			regions[i].bytes = m.Data
		}
	}
	w := &worker{Job: j, shared: j.carve(ir.Shared, regions), crew: make([]thread, 1)}
	if j.cooperates {
		w.crew = make([]thread, j.threads)
	}
	for i := range w.crew {
		t := &w.crew[i]
		*t = thread{Job: j, registers: append(make([]uint64, 0, len(j.registers)+cacheLineWords), j.registers...), regions: slices.Clone(regions)}
		t.private = j.carve(ir.Private, t.regions)
	}
	return w
}

// start makes t the thread with the given number in a unit.
func (t *thread) start(unit [3]uint64, number int) {
	*(*[3]uint64)(t.registers[regUnit:]) = unit
	if t.kernel.Rank == 0 {
		*(*[3]uint64)(t.registers[regLocal:]) = place(number, t.kernel.Group)
		t.registers[regLane], t.registers[regSubgroup] = uint64(number%t.launch.Lanes), uint64(number/t.launch.Lanes)
	}
	fill(t.private, unstored)
	t.next = 0
}

func (w *worker) runUnit(unit [3]uint64) error {
	if w.launch.DirtyShared {
		fill(w.shared, unstored)
	} else if len(w.shared) > 0 {
		clear(w.shared)
	}
	if w.cooperates {
		for i := range w.crew {
			w.crew[i].start(unit, i)
		}
		return w.runTogether()
	}
	for i := range w.threads {
		w.crew[0].start(unit, i)
		if err := w.crew[0].run(); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) runTogether() error {
	for {
		for lanes := range slices.Chunk(w.crew, w.launch.Lanes) {
			if err := runSubgroup(lanes); err != nil {
				return err
			}
		}
		in, err := meet(w.crew, ir.Op.GroupWide, "is not reached by all threads of the group")
		if in == nil {
			return err
		}
		if v := in.source; v.Op == ir.OpUniform {
			for i := range w.crew {
				copy(w.crew[i].registers[in.to:], w.crew[0].registers[in.x:][:v.Type.Lanes()])
			}
		}
	}
}

// runSubgroup runs until each lane has returned or waits for the whole group.
func runSubgroup(lanes []thread) error {
	for {
		for i := range lanes {
			if err := lanes[i].run(); err != nil {
				return err
			}
		}
		in, err := meet(lanes, ir.Op.SubgroupWide, "is not reached by all lanes of the subgroup")
		if in == nil {
			return err
		}
		exchange(in, lanes)
	}
}

// meet returns the instruction of that kind at which all the threads wait, or nil if none does.
func meet(threads []thread, kind func(ir.Op) bool, complaint string) (*instruction, error) {
	first := slices.IndexFunc(threads, func(t thread) bool { return kind(t.stopped.source.Op) })
	if first < 0 {
		return nil, nil
	}
	in := threads[first].stopped
	for i := range threads {
		if threads[i].stopped != in {
			return nil, threads[i].undefined(in.source, complaint)
		}
	}
	return in, nil
}

var reductions = map[ir.Op]ir.Op{
	ir.OpSubgroupSum: ir.OpAdd, ir.OpSubgroupPrefixSum: ir.OpAdd, ir.OpSubgroupMin: ir.OpMin, ir.OpSubgroupMax: ir.OpMax,
	ir.OpSubgroupAny: ir.OpOr, ir.OpSubgroupAll: ir.OpAnd, ir.OpSubgroupBallot: ir.OpOr,
}

// exchange carries out a subgroup operation. Sums go from the lowest lane up.
func exchange(in *instruction, lanes []thread) {
	v := in.source
	if v.Op == ir.OpSubgroupShuffle {
		for i := range lanes {
			r := lanes[i].registers
			r[in.to] = 0x0101010101010101 * unstored & arith.Mask(v.Type)
			if from := r[in.y] % r[regLanes]; from < uint64(len(lanes)) {
				r[in.to] = lanes[from].registers[in.x]
			}
		}
		return
	}
	combine := arith.For(reductions[v.Op], v.Type, v.Type)
	var total uint64
	for i := range lanes {
		r := lanes[i].registers
		r[in.to] = total
		x := r[in.x]
		if v.Op == ir.OpSubgroupBallot {
			x <<= i
		}
		if i > 0 {
			x = combine(total, x, 0)
		}
		total = x
	}
	if v.Op != ir.OpSubgroupPrefixSum {
		for i := range lanes {
			lanes[i].registers[in.to] = total
		}
	}
}
