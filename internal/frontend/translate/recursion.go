package translate

import (
	"go/types"
	"maps"
	"slices"

	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

// Devices have no calls, so recursion becomes a loop round a state machine (segments.go), with a stack
// in a private array. Parameters, phis and whatever lives across a call are in variables, which the
// optimiser turns into registers. A call pushes those that it must keep, and the state to return to.
// A tail call pushes nothing, so a function that has only those needs no stack.
//
// Inlining finds the recursion: when it meets a function inside itself, it notes the calls on the way
// there, and the kernel is translated again.

// A recursion is the functions and calls that have been found to form cycles under one call.
type recursion struct {
	members []*ssa.Function
	calls   map[*ssa.Call]bool
	lent    map[*ssa.Alloc]bool // the variables that outlive a round of the loop, but not their call
	acyclic bool                // it is only a tree of helpers, so no call need save anything
	room    int64               // that the stack has been given for such a tree
	machine *machine            // nil once there are more
}

func newRecursion() *recursion {
	return &recursion{calls: map[*ssa.Call]bool{}, lent: map[*ssa.Alloc]bool{}}
}

// A run is the emission of a recursion in one round.
type run struct {
	*recursion
	*machine
	frames      map[*ssa.Function]*frame
	state       *ir.Memory
	variables   map[ssa.Value]holder
	results     map[*shape]holder // by the tuple of their types
	saved       map[*segment]*record
	invariant   map[ssa.Value]int
	stackFrames map[*ssa.Function]*stackFrame
	defers      map[*ssa.Function][]heldCall

	// These are as they were in the recursion when this round met it.
	lent    map[*ssa.Alloc]bool
	acyclic bool
	link    *object // the states on the stack
}

// A holder is memory for a value, or for each part of a tuple.
type holder []part

type part struct {
	at word
	*shape
}

// A record is what one call keeps on the stack. The state to return to is in its last 8 bytes.
type record struct {
	from, to holder // where the values are, and their places in the record
	size     int64
}

func (t *translator) newHolder(typ types.Type) (h holder) {
	parts := []types.Type{typ}
	if tuple, ok := typ.(*types.Tuple); ok {
		parts = nil
		for v := range tuple.Variables() {
			parts = append(parts, v.Type())
		}
	}
	for _, typ := range parts {
		h = append(h, part{t.newVariable(typ, ""), t.shape(typ)})
	}
	return h
}

func (t *translator) put(h holder, v value) {
	if len(h) == 1 && v.parts == nil {
		v = tuple(v)
	}
	for i, p := range h {
		t.store(p.at, p.shape, v.parts[i])
	}
}

func (t *translator) get(h holder) (v value) {
	for _, p := range h {
		v.parts = append(v.parts, t.load(p.at, p.shape))
	}
	if len(h) == 1 {
		return v.parts[0]
	}
	return v
}

// noteRecursion adds the calls that lead from a frame to the current instruction, and gives up this round's work on them.
func (t *translator) noteRecursion(fn *ssa.Function, c *ssa.CallCommon, root *frame) {
	r := root.context.recursion
	if root.run != nil {
		r = root.run.recursion
	}
	found := newRecursion()
	for f := t.frame; f != root.caller; f, c = f.caller, f.call {
		call, ok := f.instr.(*ssa.Call)
		if !ok || &call.Call != c || f.handler != nil {
			t.refuseRecursiveDefer(fn)
			if t.abandoned == nil && root != t.frame {
				t.abandoned = root
			}
			return
		}
		found.add(&recursion{members: []*ssa.Function{f.fn}, calls: map[*ssa.Call]bool{call: true}})
		if f.run != nil {
			found.add(f.run.recursion)
		}
	}
	if r == nil {
		r = newRecursion()
		root.context.recursion = r
	}
	r.add(found)
	t.again, t.abandoned = true, root
}

func (r *recursion) add(more *recursion) {
	for _, fn := range more.members {
		if !slices.Contains(r.members, fn) {
			r.members = append(r.members, fn)
		}
	}
	maps.Copy(r.calls, more.calls)
	r.machine, r.acyclic = nil, false
}

// recurse emits the outermost call of a recursion.
func (t *translator) recurse(c *context, fn *ssa.Function, via *object, args []value, call *ssa.CallCommon) value {
	if c.recursion.machine == nil {
		c.recursion.machine = t.newMachine(c.recursion)
	}
	caller, pos := t.frame, t.b.Pos
	r := &run{recursion: c.recursion, machine: c.recursion.machine, state: t.b.Var(t.int(finished)),
		invariant: c.recursion.invariants(fn), lent: maps.Clone(c.recursion.lent), acyclic: c.recursion.acyclic,
		frames: map[*ssa.Function]*frame{}, variables: map[ssa.Value]holder{}, results: map[*shape]holder{}, saved: map[*segment]*record{},
		defers: map[*ssa.Function][]heldCall{}}
	for _, member := range r.members {
		f := t.enter(member, lookup(&c.callees, site{fn: member}, fresh[context]))
		f.run, f.call, r.frames[member] = r, call, f
		t.declareVariables(r, args)
		t.declareDefers(r)
		t.frame, t.b.Pos = caller, pos
	}
	usesStack := len(r.machine.calls) > 0 || len(r.stackFrames) > 0
	if usesStack {
		t.declareRecords(r)
		t.makeRoomForTree(r)
		t.push(r, &record{size: 8}, finished)
	}
	t.jumpInto(r, fn, via, args)
	t.statements(&walk{
		tree: r.tree, context: c, reached: map[int]bool{},
		code:      func(node int) { t.segment(r, r.segments[node]) },
		edge:      func(node, succ int) int { return t.segmentEdge(r, node, succ) },
		condition: func(node int) *ir.Value { return t.segmentCondition(r, node) },
	}, r.tree.Body)
	t.frame, t.b.Pos = caller, pos
	if t.abandoned != nil && t.abandoned.run == r {
		t.abandoned = nil
	}
	if usesStack {
		t.pop(8)
	}
	return t.get(t.resultsOf(r, fn.Signature))
}

func (t *translator) resultsOf(r *run, s *types.Signature) holder {
	return r.results[t.shape(s.Results())]
}

// declareVariables makes the current member's, ahead of the loop. Args are those of the outermost call.
func (t *translator) declareVariables(r *run, args []value) {
	f := t.frame
	declare := func(v ssa.Value) {
		_, declared := r.variables[v]
		_, known := f.values[v]
		origin, invariant := r.invariant[v]
		switch _, iterator := v.(*ssa.Range); {
		case declared || known:
		case invariant && !isLocal(v):
			f.values[v] = args[origin]
		case iterator:
			r.variables[v] = t.newHolder(types.NewPointer(intType))
		case isLocal(v):
			f.values[v] = single(t.newVariable(t.elemOf(v.Type()).typ, v.Name()))
			if invariant {
				t.store(t.word(v), t.elemOf(v.Type()), args[origin])
			}
		default:
			r.variables[v] = t.newHolder(v.Type())
		}
	}
	declareResults := func(s *types.Signature) {
		if _, declared := r.results[t.shape(s.Results())]; !declared {
			r.results[t.shape(s.Results())] = t.newHolder(s.Results())
		}
	}
	declareResults(f.fn.Signature)
	for _, p := range f.fn.Params {
		declare(p)
	}
	for _, v := range f.fn.FreeVars {
		declare(v)
	}
	for _, block := range f.fn.Blocks {
		for _, instr := range block.Instrs {
			v, _ := instr.(ssa.Value)
			if _, joins := instr.(*ssa.Phi); joins || isLocal(v) {
				declare(v)
			}
			if a, ok := instr.(*ssa.Alloc); ok && r.lent[a] {
				t.declareLent(r, a)
			}
			if call, ok := instr.(*ssa.Call); ok && r.recursion.calls[call] {
				declareResults(call.Call.Signature())
			}
		}
	}
	for _, s := range r.machine.calls {
		if s.block.Parent() == f.fn {
			for _, v := range s.live {
				declare(v)
			}
		}
	}
}

// onStack returns an object for some of the stack's contents.
func (t *translator) onStack(s *shape) *object {
	t.again = t.again || t.arenas["stack"] == nil // handlers of panics must know of it
	key := t.nextSite(s)
	key.name = "saved"
	obj := t.objectAt(key)
	t.arena("stack").adopt(obj)
	return obj
}

// declareRecords gives each saved value an object of its own in the stack, so that their targets stay apart.
func (t *translator) declareRecords(r *run) {
	r.link = t.onStack(nil)
	for _, s := range r.machine.calls {
		saved := &record{}
		for _, v := range s.live {
			if _, invariant := r.invariant[v]; invariant || r.acyclic {
				continue
			}
			if isLocal(v) {
				saved.from = append(saved.from, part{r.frames[v.Parent()].values[v].words[0], t.elemOf(v.Type())})
			} else {
				saved.from = append(saved.from, r.variables[v]...)
			}
		}
		for _, held := range r.defers[s.block.Parent()] {
			saved.from = slices.Concat(saved.from, held.armed, held.operands)
		}
		for _, p := range saved.from {
			at := t.pointTo(t.onStack(p.shape))
			saved.size = roundUp(saved.size, p.align)
			at.v = t.int(saved.size)
			saved.to, saved.size = append(saved.to, part{at, p.shape}), saved.size+p.size
		}
		saved.size = roundUp(saved.size, 8) + 8
		r.saved[s] = saved
	}
}

// at returns the places in a record that starts at an offset in the stack.
func (t *translator) at(saved *record, start *ir.Value) holder {
	places := slices.Clone(saved.to)
	for i := range places {
		places[i].at.v = t.op(ir.OpAdd, start, places[i].at.v)
	}
	return places
}

func (t *translator) copyParts(to, from holder) {
	for i, p := range from {
		t.store(to[i].at, p.shape, t.load(p.at, p.shape))
	}
}

// topState returns a reference to the state in the last record.
func (t *translator) topState(r *run) word {
	ref := t.pointTo(r.link)
	ref.v = t.op(ir.OpSub, t.b.Get(t.top(t.arena("stack"))), t.int(8))
	return ref
}

func (t *translator) push(r *run, saved *record, state int) {
	start := t.reserve(t.arena("stack"), t.int(1), saved.size)
	t.copyParts(t.at(saved, start), saved.from)
	t.store(t.topState(r), t.shape(intType), scalar(t.int(int64(state))))
}

// pop returns the offset of the record that it removes.
func (t *translator) pop(size int64) *ir.Value {
	top := t.top(t.arena("stack"))
	start := t.op(ir.OpSub, t.b.Get(top), t.int(size))
	t.b.Set(top, start)
	return start
}

func (t *translator) jumpInto(r *run, fn *ssa.Function, via *object, args []value) {
	var captured []value
	for i, v := range fn.FreeVars {
		captured = append(captured, t.content(via, i, v.Type()))
	}
	for i, v := range fn.FreeVars {
		t.put(r.variables[v], captured[i])
	}
	for i, p := range fn.Params {
		t.put(r.variables[p], args[i]) // an invariant one has no variable
	}
	for _, held := range r.defers[fn] {
		t.put(held.armed, scalar(t.b.Bool(false)))
	}
	if frame := r.stackFrames[fn]; frame != nil {
		t.reserve(t.arena("stack"), t.int(1), frame.size)
	}
	t.b.Set(r.state, t.int(int64(r.entries[fn])))
}

func (t *translator) jumpBack(r *run, s *types.Signature, results value) {
	t.put(t.resultsOf(r, s), results)
	state := t.int(finished)
	if r.link != nil {
		state = t.load(t.topState(r), t.shape(intType)).words[0].v
	}
	t.b.Set(r.state, state)
}

// switchTo makes a segment's function the current one.
func (t *translator) switchTo(r *run, s *segment) {
	f := r.frames[s.block.Parent()]
	t.frame, t.b.Pos = f, f.callPos
	if !f.library {
		t.b.Pos = t.placeIn(f, f.pos)
	}
}

// apart keeps the sites of what is emitted for an instruction a second or third time from those of the first.
const apart = 1 << 20

func (t *translator) segment(r *run, s *segment) {
	if s == nil {
		return
	}
	t.switchTo(r, s)
	if call := s.resumes; call != nil {
		t.locate(call.call)
		t.frame.serial = apart
		saved := r.saved[call]
		t.copyParts(saved.from, t.at(saved, t.pop(saved.size)))
		t.define(call.call, t.get(t.resultsOf(r, call.call.Call.Signature())))
	}
	for _, instr := range s.code {
		if t.abandoned == nil {
			t.segmentInstruction(r, instr)
		}
	}
	if s.call != nil && t.abandoned == nil {
		t.suspend(r, s)
	}
}

func (t *translator) segmentInstruction(r *run, instr ssa.Instruction) {
	switch instr := instr.(type) {
	case *ssa.Phi:
		return
	case *ssa.Return:
		t.locate(instr)
		if frame := r.stackFrames[t.frame.fn]; frame != nil {
			t.pop(frame.size)
		}
		t.jumpBack(r, t.frame.fn.Signature, tuple(t.values(instr.Results)...))
		return
	case *ssa.Defer:
		t.holdCall(r, instr)
		return
	case *ssa.RunDefers:
		t.runHeldCalls(r, instr)
		return
	case *ssa.Alloc:
		t.segmentVariable(r, instr)
		return
	case *ssa.Store:
		if _, invariant := r.invariant[instr.Addr]; invariant && isLocal(instr.Addr) {
			return
		}
	}
	t.instruction(instr)
}

// segmentVariable starts the life of a member's variable.
func (t *translator) segmentVariable(r *run, a *ssa.Alloc) {
	t.locate(a)
	s := t.elemOf(a.Type())
	switch _, invariant := r.invariant[a]; {
	case invariant:
	case isLocal(a):
		t.store(t.word(a), s, t.zero(s))
	case r.lent[a]:
		place := t.lentVariable(r, a)
		t.store(place, s, t.zero(s))
		t.define(a, single(place))
	default:
		made := t.alloc(a)
		for _, obj := range t.objectsOf(made.words[0]) {
			if life := t.lifeOf(obj); life.born == t.loop {
				life.lend = func() bool { return t.lend(r.recursion, a) }
			}
		}
		t.define(a, made)
	}
}

// suspend emits one of the machine's calls. A target that is not a member is inlined, and returns as one would.
func (t *translator) suspend(r *run, s *segment) {
	t.locate(s.call)
	c := &s.call.Call
	callee, args := t.operands(c)
	callee = t.notNil(callee)
	if s.next != nil {
		t.push(r, r.saved[s], s.next.node)
	}
	t.dispatch(callee, nothing, func(obj *object) value {
		fn, args := t.calleeIn(obj, c), t.withReceiver(obj, c, args)
		if r.frames[fn] != nil {
			t.jumpInto(r, fn, obj, args)
		} else {
			t.jumpBack(r, c.Signature(), t.inline(fn, obj, args, c))
		}
		return value{}
	})
}

func (t *translator) segmentCondition(r *run, node int) *ir.Value {
	s := r.segments[node]
	if s == nil {
		return t.op(ir.OpLt, t.b.Get(r.state), t.int(int64(r.pivots[node])))
	}
	return t.scalar(last(s.block).(*ssa.If).Cond)
}

// segmentEdge gives the phis their values, all at once, and returns the node that the edge leads to.
func (t *translator) segmentEdge(r *run, node, succ int) int {
	s, next := r.segments[node], r.graph[node][succ]
	if s == nil || next == 0 {
		return next
	}
	t.switchTo(r, s)
	t.locate(last(s.block))
	t.frame.serial = (succ + 1) * apart
	var phis []*ssa.Phi
	var values []value
	for phi, operand := range phiOperands(s.block, succ) {
		phis, values = append(phis, phi), append(values, t.value(operand))
	}
	for i, phi := range phis {
		t.put(r.variables[phi], values[i])
	}
	return next
}
