package translate

import (
	"maps"
	"slices"

	"github.com/gokiln/kiln/internal/frontend/structure"
	"golang.org/x/tools/go/ssa"
)

// A machine is some functions that call each other, as one graph without those calls. Node 0 starts a
// binary search on a state, which is the number of the node to go to: a function's entry, or the place
// after a call. Each call and each return sets the state and goes back to node 0.
type machine struct {
	graph    structure.Graph
	tree     *structure.Tree
	segments map[int]*segment // the other nodes are the search's
	pivots   map[int]int      // those test whether the state is below this
	entries  map[*ssa.Function]int
	calls    []*segment // those that end in a call which returns to them
}

// finished is the state in which the outermost call has returned.
const finished = structure.Exit

// A segment is a part of a block that none of the machine's calls interrupts.
type segment struct {
	node    int
	block   *ssa.BasicBlock
	code    []ssa.Instruction
	call    *ssa.Call // that follows the code
	next    *segment  // where that returns to, or nil for a tail call
	resumes *segment  // the one whose call returns here
	before  []*segment
	live    []ssa.Value // across the call
}

func (c *Compiler) newMachine(r *recursion) *machine {
	m := &machine{graph: structure.Graph{nil}, segments: map[int]*segment{}, pivots: map[int]int{}, entries: map[*ssa.Function]int{}}
	states := []int{finished}
	for _, fn := range r.members {
		all := m.addFunction(fn, c.bodyOf(fn).schedule, r)
		m.entries[fn] = all[0].node
		findLive(all)
		for _, s := range all {
			if s == all[0] || s.resumes != nil {
				states = append(states, s.node)
			}
		}
	}
	search := m.search(states)
	m.graph[0] = []int{search}
	m.tree = structure.Build(m.graph)
	return m
}

// search returns the node that goes to the one of the sorted states that the machine is in.
func (m *machine) search(states []int) int {
	if len(states) == 1 {
		return states[0]
	}
	half := len(states) / 2
	successors := []int{m.search(states[:half]), m.search(states[half:])}
	m.pivots[len(m.graph)] = states[half]
	m.graph = append(m.graph, successors)
	return len(m.graph) - 1
}

// addFunction cuts a function's blocks at the calls, and returns the segments. The entry is the first.
func (m *machine) addFunction(fn *ssa.Function, schedule [][]ssa.Instruction, r *recursion) (all []*segment) {
	hasFrame := slices.ContainsFunc(slices.Collect(maps.Keys(r.lent)), func(a *ssa.Alloc) bool { return a.Parent() == fn })
	add := func(block *ssa.BasicBlock) *segment {
		s := &segment{node: len(m.graph), block: block}
		m.graph, m.segments[s.node], all = append(m.graph, nil), s, append(all, s)
		return s
	}
	first, final := make([]*segment, len(fn.Blocks)), make([]*segment, len(fn.Blocks))
	for i, block := range fn.Blocks {
		s := add(block)
		first[i] = s
		for n, instr := range schedule[i] {
			call, ok := instr.(*ssa.Call)
			if !ok || !r.calls[call] {
				s.code = append(s.code, instr)
				continue
			}
			s.call = call
			if !hasFrame && onlyReturns(call, schedule[i][n+1:]) {
				break
			}
			s.next, m.calls = add(block), append(m.calls, s)
			s.next.resumes, s.next.before = s, []*segment{s}
			s = s.next
		}
		final[i] = s
	}
	for _, s := range all {
		if _, returns := last(s.block).(*ssa.Return); returns || s.call != nil {
			m.graph[s.node] = []int{0}
			continue
		}
		for _, succ := range s.block.Succs {
			to := first[succ.Index]
			m.graph[s.node], to.before = append(m.graph[s.node], to.node), append(to.before, s)
		}
	}
	return all
}

// onlyReturns reports whether the rest of a call's block does nothing but return its results.
func onlyReturns(call *ssa.Call, rest []ssa.Instruction) bool {
	if jump, ok := rest[0].(*ssa.Jump); ok {
		rest = jump.Block().Succs[0].Instrs
	}
	var results []ssa.Value
	if call.Call.Signature().Results().Len() == 1 {
		results = append(results, call)
	}
	for _, instr := range rest {
		switch instr := instr.(type) {
		case *ssa.Return:
			return len(results) == call.Call.Signature().Results().Len() && slices.Equal(instr.Results, results)
		case *ssa.Extract:
			if instr.Tuple != call || instr.Index != len(results) {
				return false
			}
			results = append(results, instr)
		default:
			return false
		}
	}
	return false
}

// findLive lists the values that are live across each call of one function, by walking back from their uses.
func findLive(all []*segment) {
	defined := map[ssa.Value]*segment{}
	for _, s := range all {
		for _, instr := range s.code {
			if v, ok := instr.(ssa.Value); ok {
				defined[v] = s
			}
		}
		if s.call != nil {
			defined[s.call] = s.next
		}
	}
	type use struct {
		v  ssa.Value
		in *segment
	}
	seen := map[use]bool{}
	var visit func(v ssa.Value, s *segment)
	visit = func(v ssa.Value, s *segment) {
		if seen[use{v, s}] || defined[v] == s {
			return
		}
		seen[use{v, s}] = true
		if s.resumes != nil {
			s.resumes.live = append(s.resumes.live, v)
			if variable := localUnder(v); variable != nil {
				visit(variable, s)
			}
		}
		for _, before := range s.before {
			visit(v, before)
		}
	}
	for _, s := range all {
		for _, v := range s.uses() {
			switch v.(type) {
			case ssa.Instruction, *ssa.Parameter, *ssa.FreeVar:
				visit(v, s)
			}
		}
	}
}

// uses returns the values that a segment needs, those that it gives to phis included.
func (s *segment) uses() (values []ssa.Value) {
	code := s.code
	if s.call != nil {
		code = append(slices.Clip(code), s.call)
	}
	for _, instr := range code {
		switch instr := instr.(type) {
		case *ssa.Phi:
			continue
		case *ssa.Next:
			values = append(values, instr.Iter.(*ssa.Range).X)
		}
		for _, operand := range instr.Operands(nil) {
			values = append(values, *operand)
		}
	}
	if s.call == nil {
		for succ := range s.block.Succs {
			for _, operand := range phiOperands(s.block, succ) {
				values = append(values, operand)
			}
		}
	}
	return values
}

// isLocal reports whether v is a variable whose address never leaves its function's own loads and stores.
func isLocal(v ssa.Value) bool {
	a, ok := v.(*ssa.Alloc)
	return ok && !a.Heap && !slices.ContainsFunc(*a.Referrers(), func(user ssa.Instruction) bool {
		_, joins := user.(*ssa.Phi)
		return joins
	})
}

// localUnder returns the local variable that an address is a part of, or nil.
func localUnder(address ssa.Value) ssa.Value {
	switch address := address.(type) {
	case *ssa.FieldAddr:
		return localUnder(address.X)
	case *ssa.IndexAddr:
		return localUnder(address.X)
	}
	if isLocal(address) {
		return address
	}
	return nil
}
