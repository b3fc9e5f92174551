package ptx

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/internal/compiler/uniform"
	"github.com/gokiln/kiln/ir"
)

// A kernel with roles is lowered twice, as package tiles explains, and each is a scope of one entry:
//
//	set up the barriers
//	if the thread is one of the kernel's own { for each group that falls to this one { the consumer } }
//	else                                     { for each group that falls to this one { the producer } }
//
// A role that ends, as after a fault, arrives at a barrier of its own. The other looks at that
// whenever it has to wait, and so never waits for ever.

// A role is the state of a writer that translates a consumer or a producer.
type role struct {
	tiles.Role
	plan     *tiles.Plan
	uniform  *uniform.Info
	program  *abi.Program
	threads  int          // of the consumer
	barriers int          // where they start in shared memory
	unmapped bool         // the driver cannot work some stride out
	waits    bytes.Buffer // the loops of long waits, which lie out of the way
	turns    bool         // its warp groups take turns
}

// What a multiprocessor of sm_90 has.
const (
	processorShared    = 228 << 10
	reservedShared     = 1 << 10 // of that, for each group
	processorRegisters = 64 << 10
)

// The named barriers, beside 0 for the whole group.
const (
	consumerBarrier = 1
	firstTurn       = 2
)

// compileRoles returns nil if the kernel is better off without roles.
func (g *generation) compileRoles(k *ir.Kernel, unit tiles.Unit, shape abi.Shape) (*abi.Program, error) {
	plan := tiles.PlanFor(k, unit)
	var p abi.Program
	var writers [2]*writer
	for i, part := range []tiles.Role{tiles.Consumer, tiles.Producer} {
		unit.Role = part
		target := g.target(unit, shape)
		target.Ungated = part == tiles.Producer && plan.Blind
		lowered, err := lower.Kernel(k, target)
		if err != nil {
			return nil, err
		}
		w := newWriter(lowered, lowered.Program.Size, part == tiles.Consumer)
		w.recent, w.role = true, &role{Role: part, plan: plan, uniform: uniform.Analyze(w.kernel), program: &p, threads: k.Group[0]}
		if part == tiles.Consumer {
			p = lowered.Program
			p.Target, p.Entry, p.Inline, p.Requires = abi.TargetPTX, entryName(k.Name), p.Size, g.requires
			p.Roles = &abi.Roles{Maps: plan.Maps}
			w.placeRoles()
		} else {
			w.shareWith(writers[0])
		}
		w.block(w.kernel.Body, nil)
		if w.err != nil || w.role.unmapped || p.GroupsOffset()+abi.GroupsBytes > parameterLimit {
			return nil, w.err
		}
		writers[i] = w
	}
	p.Group[0] += tiles.ProducerThreads
	p.Code = g.assembleRoles(&p, writers[0], writers[1])
	return &p, nil
}

// placeRoles lays the consumer's shared memory out, with the barriers at its end.
func (w *writer) placeRoles() {
	r := w.role
	r.barriers = abi.Align(w.packShared(), barrierBytes)
	r.program.Shared = r.barriersEnd()
	w.declareShared(r.program.Shared)
}

// shareWith gives the producer the consumer's rings.
func (w *writer) shareWith(consumer *writer) {
	w.shared, w.role.barriers = map[*ir.Memory]int{}, consumer.role.barriers
	for _, m := range w.kernel.Arrays {
		for theirs, offset := range consumer.shared {
			if m.Space == ir.Shared && m.Name == theirs.Name {
				w.shared[m] = offset
			}
		}
	}
}

func (g *generation) assembleRoles(p *abi.Program, consumer, producer *writer) []byte {
	r, resident := consumer.role, 1
	if r.threads == tiles.ProducerThreads && 2*(p.Shared+reservedShared) <= processorShared {
		resident = 2
	}
	if r.plan.Persistent {
		p.Roles.Resident = resident
	}
	var out bytes.Buffer
	g.writeHeader(&out)
	out.Write(consumer.globals.Bytes())
	out.Write(producer.globals.Bytes())
	fmt.Fprintf(&out, ".visible .entry %s(.param .align %d .b8 %s[%d])\n", p.Entry, abi.MapAlign, argumentsName, p.GroupsOffset()+abi.GroupsBytes)
	fmt.Fprintf(&out, ".reqntid %d, 1, 1\n.minnctapersm %d\n{\n", p.Group[0], resident)
	r.writeSetup(&out)

	// Every thread starts with an equal share of the registers. The producer gives up most of its own.
	var registers [2]string
	const step, most, ample, fewest = 8, 255, 56, 24
	producerRegisters := backend.Either(r.plan.Crowded, fewest, ample)
	if share := processorRegisters / resident / p.Group[0] / step * step; share < most {
		more := (share*p.Group[0] - producerRegisters*tiles.ProducerThreads) / r.threads / step * step
		registers[0] = fmt.Sprintf("setmaxnreg.inc.sync.aligned.u32 %d;", more)
		registers[1] = fmt.Sprintf("setmaxnreg.dec.sync.aligned.u32 %d;", producerRegisters)
	}
	writeCode(&out, `
		setp.ge.u32 %%q0, %%t0, %d;
		@%%q0 bra $producer;
		%s`, r.threads/warpSize, registers[0])
	if r.turns {
		r.writeFirstTurn(&out)
	}
	consumer.writeRole(&out)
	writeCode(&out, `
		$producer:
		%s
		and.b32 %%thread, %%thread, %d;`, registers[1], tiles.ProducerThreads-1)
	producer.writeRole(&out)
	out.WriteString("}\n")
	return out.Bytes()
}

// writeCode writes lines of PTX, each with one tab before it.
func writeCode(out *bytes.Buffer, format string, args ...any) {
	for line := range strings.Lines(fmt.Sprintf(format, args...)) {
		if line = strings.TrimSpace(line); line != "" {
			out.WriteString("\t" + line + "\n")
		}
	}
}

// writeSetup declares the registers that both roles have, and readies the barriers and the maps.
func (r *role) writeSetup(out *bytes.Buffer) {
	writeCode(out, `
		.reg .b32 %%thread, %%shared, %%met, %%group<3>, %%stage<%[1]d>, %%phase<%[1]d>, %%t<3>;
		.reg .b64 %%maps;
		.reg .pred %%q<2>, %%used<%[1]d>;
		mov.u32 %%thread, %%tid.x;
		mov.u32 %%shared, %s;
		mov.u64 %%maps, %s;
		cvta.param.u64 %%maps, %%maps;
		add.u64 %%maps, %%maps, %d;
		shr.u32 %%t0, %%thread, 5;
		shfl.sync.idx.b32 %%t0, %%t0, 0, 31, -1;
		setp.eq.u32 %%q0, %%thread, %d;`, r.plan.Rings, sharedName, argumentsName, r.program.MapsOffset(), r.threads)
	r.writePrefetches(out, 0, r.plan.Rings)
	r.writeBarriers(out)
	// The other maps are needed later, if at all. The producer's last warp fetches them, since it is the least likely to have a ring.
	writeCode(out, `
		bar.sync 0;
		setp.eq.u32 %%q0, %%thread, %d;`, r.threads+tiles.ProducerThreads-warpSize)
	r.writePrefetches(out, r.plan.Rings, len(r.plan.Maps))
}

// writePrefetches has the thread for which %q0 holds fetch some tensor maps.
func (r *role) writePrefetches(out *bytes.Buffer, first, end int) {
	for number := first; number < end; number++ {
		writeCode(out, "@%%q0 prefetch.tensormap [%%maps+%d];", number*abi.MapBytes)
	}
}

// writeRole writes a role's scope.
func (w *writer) writeRole(out *bytes.Buffer) {
	r := w.role
	out.WriteString("{\n")
	w.writeDeclarations(out)
	for axis, name := range axes {
		writeCode(out, "mov.u32 %%group%d, %%ctaid%s;", axis, name)
	}
	r.writeRingStart(out)
	if r.Role == tiles.Consumer || !r.plan.Blind {
		out.WriteString(overlapMark)
	}
	if r.plan.Persistent {
		r.writeGroupLoop(out)
	}
	out.Write(w.prologue.Bytes())
	out.Write(w.body.Bytes())
	writeCode(out, "$exit:")
	r.writeExit(out)
	out.Write(r.waits.Bytes())
	out.WriteString("}\n")
}

// writeGroupLoop writes the head of the loop over groups. X grows by the number that were started,
// and is carried into Y and Z.
func (r *role) writeGroupLoop(out *bytes.Buffer) {
	writeCode(out, `
		bra $group;
		$next:
		mov.u32 %%t0, %%nctaid.x;
		add.u32 %%group0, %%group0, %%t0;
		$group:`)
	for axis := range 2 {
		writeCode(out, `
			ld.param.u32 %%t0, [%s+%d];
			setp.lt.u32 %%q0, %%group%[3]d, %%t0;
			@%%q0 bra.uni $found;
			div.u32 %%t1, %%group%[3]d, %%t0;
			rem.u32 %%group%[3]d, %%group%[3]d, %%t0;
			add.u32 %%group%[4]d, %%group%[4]d, %%t1;`, argumentsName, r.program.GroupsOffset()+4*axis, axis, axis+1)
	}
	writeCode(out, `
		ld.param.u32 %%t0, [%s+%d];
		setp.ge.u32 %%q0, %%group2, %%t0;
		@%%q0 bra.uni $exit;
		$found:`, argumentsName, r.program.GroupsOffset()+8)
}

// threadX returns the register that has the thread's place along X.
func (w *writer) threadX() operand {
	if w.role != nil {
		return "%thread"
	}
	return "%tid.x"
}

// localAlong and groupAlong return the registers that have the thread's and the group's place.
func (w *writer) localAlong(axis uint64) operand {
	if axis == 0 {
		return w.threadX()
	}
	return "%tid" + axes[axis]
}

func (w *writer) groupAlong(axis uint64) operand {
	if w.role != nil {
		return "%group" + number(int(axis))
	}
	return "%ctaid" + axes[axis]
}

// barrier waits for the kernel's own threads. A producer has no barriers.
func (w *writer) barrier() {
	if w.role != nil {
		w.emit("bar.sync", number(consumerBarrier), number(w.role.threads))
	} else {
		w.emit("bar.sync", "0")
	}
}

// branch emits the jump of a conditional. The assembler keeps wgmma's descriptors in uniform registers only in
// a loop whose branches it knows all lanes to take together. A vote shows it that.
func (w *writer) branch(v *ir.Value, when string, label operand) {
	condition, jump := w.Scalar(v.Args[0]), " bra"
	if r := w.role; r != nil && r.plan.Crowded && r.Role == tiles.Consumer && w.loop != nil &&
		min(r.uniform.Reach(v), r.uniform.Value(v.Args[0])) >= uniform.Subgroup {
		condition, jump = w.def(predicate, "vote.sync.any.pred", condition, "-1"), " bra.uni"
	}
	w.emit(when+condition+jump, label)
}

// leave ends the thread.
func (w *writer) leave() {
	if len(w.holding) > 0 { // the unit must not write the registers of a thread that has gone
		w.emit("wgmma.wait_group.sync.aligned", "0")
	}
	if w.role != nil {
		w.emit("bra", "$exit")
	} else {
		w.emit("ret")
	}
}

// arrayPrefix starts the names of arrays. The tables of both roles lie in one scope.
func (w *writer) arrayPrefix() string {
	if w.role != nil && w.role.Role == tiles.Producer {
		return "$p"
	}
	return "$m"
}
