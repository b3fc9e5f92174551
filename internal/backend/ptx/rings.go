package ptx

import (
	"bytes"
	"strings"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/abi/intrinsic"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/ir"
)

// Each stage of a ring has two mbarriers. "Full" completes a phase when the producer has arrived and its
// bytes have landed, and "empty" when the consumer's warps have handed the stage back.
// A role keeps, for each ring, the stage that it came to last and the parity of that lap.
// Those live in registers of their own, since they carry over from one group to the next.

const barrierBytes = 8

// These return offsets in shared memory. Each ring has its full barriers, its empty ones, and a word through
// which the producer's warps share a stage. Then come one for each role's end, and one at which those warps meet.
func (r *role) full(ring int) int    { return r.barriers + ring*(2*r.plan.Stages+1)*barrierBytes }
func (r *role) empty(ring int) int   { return r.full(ring) + r.plan.Stages*barrierBytes }
func (r *role) mailbox(ring int) int { return r.empty(ring) + r.plan.Stages*barrierBytes }
func (r *role) ended(part tiles.Role) int {
	return r.full(r.plan.Rings) + int(part-tiles.Consumer)*barrierBytes
}
func (r *role) meeting() int     { return r.ended(tiles.Producer) + barrierBytes }
func (r *role) barriersEnd() int { return r.meeting() + barrierBytes }

// writeBarriers shares the setting up between the warps, since each can only do one barrier at a time.
// The thread's warp is in %t0.
func (r *role) writeBarriers(out *bytes.Buffer) {
	type barrier struct{ offset, arrivals int }
	all := []barrier{{r.ended(tiles.Consumer), r.threads}, {r.ended(tiles.Producer), tiles.ProducerThreads}, {r.meeting(), tiles.ProducerThreads}}
	for ring := range r.plan.Rings {
		for stage := range r.plan.Stages {
			all = append(all, barrier{r.full(ring) + stage*barrierBytes, 1}, barrier{r.empty(ring) + stage*barrierBytes, r.threads / warpSize})
		}
	}
	const warps = 4 // one for each scheduler
	writeCode(out, `
		elect.sync _|%%q1, -1;
		@!%%q1 bra $ready;`)
	for warp := range warps {
		writeCode(out, `
			setp.ne.u32 %%q0, %%t0, %[1]d;
			@%%q0 bra $not%[1]d;`, warp)
		for i := warp; i < len(all); i += warps {
			writeCode(out, "mbarrier.init.shared::cta.b64 [%%shared+%d], %d;", all[i].offset, all[i].arrivals)
		}
		writeCode(out, `
			fence.mbarrier_init.release.cluster;
			$not%d:`, warp)
	}
	writeCode(out, "$ready:")
}

// writeRingStart puts the role at the end of the lap before the first, which a fresh barrier counts as complete.
func (r *role) writeRingStart(out *bytes.Buffer) {
	for ring := range r.plan.Rings {
		writeCode(out, `
			mov.u32 %%stage%[1]d, %[2]d;
			mov.u32 %%phase%[1]d, 1;
			mov.pred %%used%[1]d, 0;`, ring, r.plan.Stages-1)
	}
	writeCode(out, "mov.u32 %%met, 1;")
}

// writeExit ends a role. Shared memory goes to another group afterwards, so the copy engine must be done with it.
func (r *role) writeExit(out *bytes.Buffer) {
	if r.Role == tiles.Consumer {
		writeCode(out, "cp.async.bulk.wait_group.read 0;")
	}
	for ring := 0; ring < r.plan.Rings && r.Role == tiles.Producer; ring++ {
		// Each lane of the ring's warp takes one stage. Those after the last that was filled belong to the lap before.
		writeCode(out, `
			sub.u32 %%t0, %%thread, %[5]d;
			setp.ge.u32 %%q0, %%t0, %[2]d;
			@%%q0 bra $drained%[1]d;
			setp.gt.u32 %%q0, %%t0, %%stage%[1]d;
			selp.u32 %%t1, 1, 0, %%q0;
			xor.b32 %%t1, %%t1, %%phase%[1]d;
			mad.lo.u32 %%t0, %%t0, %[3]d, %%shared;
			$drain%[1]d:
			mbarrier.try_wait.parity.shared::cta.b64 %%q0, [%%t0+%[4]d], %%t1;
			@!%%q0 bra $drain%[1]d;
			$drained%[1]d:`, ring, r.plan.Stages, barrierBytes, r.full(ring), tiles.Owner(ring)*warpSize)
	}
	writeCode(out, `
		mbarrier.arrive.shared::cta.b64 _, [%%shared+%d];
		ret;`, r.ended(r.Role))
}

// writeFirstTurn has the second warp group pass the turn to the first.
func (r *role) writeFirstTurn(out *bytes.Buffer) {
	writeCode(out, `
		setp.ge.u32 %%q0, %%t0, %d;
		@%%q0 bar.arrive %d, %d;`, r.threads/warpSize/2, firstTurn, r.threads)
}

// betweenRoles translates the instructions for rings and for the copy engine.
func (w *writer) betweenRoles(v *ir.Value) []operand {
	r, n := w.role, 0
	if len(v.Args) > 0 {
		n = int(v.Args[0].Imm)
	}
	stage := "%stage" + number(n)
	switch v.Intrinsic {
	case intrinsic.RingAcquire: // the stage's lap before must be over
		next, phase := w.following(n)
		w.await(w.stageBarrier(r.empty(n), next), w.def(word, "xor.b32", phase, "1"))
		return []operand{next}
	case intrinsic.RingFill:
		w.advance(n)
		w.emit("@"+w.elected()+" mbarrier.arrive.expect_tx.shared::cta.b64", "_", w.stageBarrier(r.full(n), stage), w.Scalar(v.Args[1]))
	case intrinsic.RingPass:
		writeCode(w.out, `
			mbarrier.test_wait.parity.shared::cta.b64 %%q0, [%%shared+%d], 0;
			@%%q0 bra.uni $exit;`, r.ended(tiles.Consumer))
	case intrinsic.RingMeet:
		return []operand{w.meet(v)}
	case intrinsic.RingAwait:
		w.advance(n)
		w.await(w.stageBarrier(r.full(n), stage), "%phase"+number(n))
		return []operand{w.def(word, "mov.u32", stage)}
	case intrinsic.RingRelease:
		w.emit("@"+w.elected()+" mbarrier.arrive.shared::cta.b64", "_", w.stageBarrier(r.empty(n), stage))
	case intrinsic.RingReleaseEarlier:
		used := "%used" + number(n)
		earlier := w.choose(ir.U32, w.def(predicate, "setp.eq.u32", stage, "0"), number(r.plan.Stages-1), w.typed("sub", ir.U32, stage, "1"))
		w.emit("@"+w.def(predicate, "and.pred", w.elected(), used)+" mbarrier.arrive.shared::cta.b64", "_", w.stageBarrier(r.empty(n), earlier))
		w.emit("mov.pred", used, "1")
	case intrinsic.RingReleaseHeld:
		used := "%used" + number(n)
		w.emit("@"+w.def(predicate, "and.pred", w.elected(), used)+" mbarrier.arrive.shared::cta.b64", "_", w.stageBarrier(r.empty(n), stage))
		w.emit("mov.pred", used, "0")
	case intrinsic.TurnWait, intrinsic.TurnPass:
		w.turn(v.Intrinsic == intrinsic.TurnPass)
	case intrinsic.AwaitLaunches:
		w.out.WriteString(overlapMark)
	case intrinsic.NextGroup:
		w.emit("bra.uni", "$next")
	case intrinsic.MapMatrix:
		w.describeMap(v)
	case intrinsic.MapField:
		at := r.program.MapsOffset() + n*abi.MapBytes + int(v.Args[1].Imm)
		return []operand{w.def(double, "ld.param.s64", address{base: argumentsName}.at(at))}
	case intrinsic.TensorLoad:
		shared, tensor := w.tensorOperands(v)
		ring := int(v.Args[6].Imm)
		full := w.stageBarrier(r.full(ring), "%stage"+number(ring))
		w.emit("@"+w.elected()+" cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes", shared, tensor, full)
	case intrinsic.TensorStore:
		shared, tensor := w.tensorOperands(v)
		w.emit("@"+w.elected()+" cp.async.bulk.tensor.4d.global.shared::cta.bulk_group", tensor, shared)
		w.emit("cp.async.bulk.commit_group")
	case intrinsic.TensorWait:
		w.emit("cp.async.bulk.wait_group.read", number(n))
		w.emit("bar.warp.sync", "-1")
	case intrinsic.TensorFence:
		w.emit("cp.async.bulk.wait_group", "0")
		w.emit("fence.proxy.async")
	case intrinsic.Divide: // a loop that ends at once, since the role has not
		writeCode(w.out, `
			%[1]s:
			mbarrier.test_wait.parity.shared::cta.b64 %%q0, [%%shared+%[2]d], 1;
			@!%%q0 bra.uni %[1]s;`, w.newLabel(), r.ended(r.Role))
	case intrinsic.WarpPublish:
		w.emit("fence.proxy.async.shared::cta")
		w.emit("bar.warp.sync", "-1")
	default:
		w.fail(v.Pos, "PTX has no instruction %q", v.Intrinsic)
	}
	return []operand{"0"}
}

// elected returns a predicate that holds in one lane of the warp.
func (w *writer) elected() operand {
	one := w.register(predicate)
	w.emit("elect.sync", "_|"+one, "-1")
	return one
}

func (w *writer) stageBarrier(first int, stage operand) operand {
	return address{base: w.def(word, "mad.lo.u32", stage, number(barrierBytes), "%shared")}.at(first)
}

func (w *writer) tensorOperands(v *ir.Value) (shared, tensor operand) {
	shared = "[" + w.typed("add", ir.U32, w.base(v.Mem), w.Scalar(v.Args[1])) + "]"
	description := w.typed("add", ir.U64, "%maps", number(int(v.Args[0].Imm)*abi.MapBytes))
	var at []operand
	for _, x := range v.Args[2:6] {
		at = append(at, w.inRegister(w.Scalar(x), ir.U32))
	}
	return shared, "[" + description + ", {" + strings.Join(at, ", ") + "}]"
}

// following returns a ring's next stage, and the parity of its lap.
func (w *writer) following(ring int) (stage, phase operand) {
	stage = w.typed("add", ir.U32, "%stage"+number(ring), "1")
	wraps := w.def(predicate, "setp.eq.u32", stage, number(w.role.plan.Stages))
	return w.choose(ir.U32, wraps, "0", stage), w.def(word, "xor.b32", "%phase"+number(ring), w.choose(ir.U32, wraps, "1", "0"))
}

func (w *writer) advance(ring int) {
	stage, phase := w.following(ring)
	w.emit("mov.u32", "%stage"+number(ring), stage)
	w.emit("mov.u32", "%phase"+number(ring), phase)
}

// await waits until a barrier's phase of that parity is complete. If the other role has ended, the producer ends
// too. The consumer goes on: it comes to the check at which the producer stopped, or has failed there already.
func (w *writer) await(barrier, parity operand) {
	again, ready := w.newLabel(), w.newLabel()
	other, giveUp := tiles.Producer, ready
	if w.role.Role == tiles.Producer {
		other, giveUp = tiles.Consumer, "$exit"
	}
	writeCode(w.out, `
		mbarrier.try_wait.parity.shared::cta.b64 %%q0, %[1]s, %[2]s;
		@!%%q0 bra.uni %[3]s;
		%[4]s:`, barrier, parity, again, ready)
	// The end is tested first, so that what the other role did before it ended is never missed.
	writeCode(&w.role.waits, `
		%[3]s:
		mbarrier.test_wait.parity.shared::cta.b64 %%q1, [%%shared+%[5]d], 0;
		mbarrier.try_wait.parity.shared::cta.b64 %%q0, %[1]s, %[2]s;
		@%%q0 bra.uni %[4]s;
		@!%%q1 bra.uni %[3]s;
		bra.uni %[6]s;`, barrier, parity, again, ready, w.role.ended(other), giveUp)
}

// meet translates a RingMeet.
func (w *writer) meet(v *ir.Value) operand {
	r, shared := w.role, address{base: "%shared"}
	if len(v.Args) > 0 {
		ring := int(v.Args[0].Imm)
		first := w.def(predicate, "setp.eq.u32", "%thread", number(tiles.Owner(ring)*warpSize))
		w.emit("@"+first+" st.shared.u32", shared.at(r.mailbox(ring)), w.inRegister(w.Scalar(v.Args[1]), ir.U32))
	}
	w.emit("mbarrier.arrive.shared::cta.b64", "_", shared.at(r.meeting()))
	w.emit("xor.b32", "%met", "%met", "1")
	w.await(shared.at(r.meeting()), "%met")
	if len(v.Args) == 0 {
		return "0"
	}
	return w.def(word, "ld.shared.u32", shared.at(r.mailbox(int(v.Args[0].Imm))))
}

// turn waits at the warp group's own barrier, or arrives at the other's.
func (w *writer) turn(pass bool) {
	r := w.role
	if r.threads == tiles.ProducerThreads {
		return
	}
	r.turns = true
	first := w.def(predicate, "setp.lt.u32", "%thread", number(r.threads/2))
	if pass {
		w.emit("bar.arrive", w.choose(ir.U32, first, number(firstTurn+1), number(firstTurn)), number(r.threads))
	} else {
		w.emit("bar.sync", w.choose(ir.U32, first, number(firstTurn), number(firstTurn+1)), number(r.threads))
	}
}
