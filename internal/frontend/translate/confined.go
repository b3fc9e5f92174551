package translate

import (
	"slices"

	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

// A member of a recursion may lend a variable to its calls, as in "next := board; search(&next)". The variable outlives
// one round of the machine's loop, but it need not stay on the heap: if nothing keeps its address, it ends with its call.
// So each call takes a frame on the stack for such variables.

// A stackFrame is the lent variables of one member.
type stackFrame struct {
	size   int64
	places map[*ssa.Alloc]word // whose offsets count from its start
}

// lend takes a variable off the heap from the next round on, and reports whether it can.
func (t *translator) lend(r *recursion, a *ssa.Alloc) bool {
	if !r.lent[a] && !t.confined(a) {
		return false
	}
	r.lent[a], r.machine, t.again = true, nil, true
	return true
}

// confined reports whether a variable's address only goes down into calls, and never into memory, a result or the next iteration.
func (t *translator) confined(a *ssa.Alloc) bool {
	type flow struct {
		ssa.Value
		inCallee bool
	}
	seen := map[flow]bool{}
	for work := []flow{{a, false}}; len(work) > 0; work = work[1:] {
		at := work[0]
		if seen[at] {
			continue
		}
		seen[at] = true
		for _, user := range *at.Referrers() {
			switch user := user.(type) {
			case *ssa.UnOp, *ssa.BinOp:
			case *ssa.Store:
				if user.Val == at.Value {
					return false
				}
			case *ssa.FieldAddr, *ssa.IndexAddr, *ssa.Slice, *ssa.ChangeType, *ssa.SliceToArrayPointer:
				work = append(work, flow{user.(ssa.Value), at.inCallee})
			case *ssa.Phi:
				if !at.inCallee && a.Block().Index > 0 {
					return false
				}
				work = append(work, flow{user, at.inCallee})
			case *ssa.Call:
				receivers, known := t.receiversOf(at.Value, &user.Call)
				if !known {
					return false
				}
				for _, p := range receivers {
					work = append(work, flow{p, true})
				}
			default:
				return false
			}
		}
	}
	return true
}

// receiversOf returns the parameters that a call gives a value to, if that is all that it does with it.
func (t *translator) receiversOf(v ssa.Value, c *ssa.CallCommon) (receivers []*ssa.Parameter, known bool) {
	if builtin, ok := c.Value.(*ssa.Builtin); ok {
		return nil, slices.Contains([]string{"len", "cap", "copy", "clear"}, builtin.Name())
	}
	fn := c.StaticCallee()
	if fn == nil || isKnownByName(fn) || t.program.Body(fn) != nil || len(fn.Blocks) == 0 {
		return nil, false
	}
	for i, arg := range c.Args {
		if arg == v {
			receivers = append(receivers, fn.Params[i])
		}
	}
	return receivers, true
}

// declareLent makes room for a lent variable of the current member.
func (t *translator) declareLent(r *run, a *ssa.Alloc) {
	s := t.elemOf(a.Type())
	frame := lookup(&r.stackFrames, a.Parent(), func() *stackFrame { return &stackFrame{places: map[*ssa.Alloc]word{}} })
	place := t.pointTo(t.onStack(s))
	place.v, place.to[0].holdsReferences = t.int(frame.size), s.references > 0
	frame.places[a], frame.size = place, frame.size+roundUp(s.size, 8)
}

// lentVariable returns the address of one. While a member's own code runs, its frame is the last thing on the stack.
func (t *translator) lentVariable(r *run, a *ssa.Alloc) word {
	frame := r.stackFrames[a.Parent()]
	place := frame.places[a]
	start := t.op(ir.OpSub, t.b.Get(t.top(t.arena("stack"))), t.int(frame.size))
	place.v = t.op(ir.OpAdd, start, place.v)
	return place
}
