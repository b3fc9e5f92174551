package uniform

import (
	"fmt"
	"path"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// Refusals returns an error for each barrier that not all threads are known to reach together, and
// likewise for subgroup operations. Of those that one condition spoils, only the first is named.
func (info *Info) Refusals() (errs []*ir.Error) {
	blamed := map[*ir.Value]bool{}
	culprits := map[int32]*ir.Value{}
	for v := range info.kernel.Body.All() {
		var format string
		switch {
		case v.Op.GroupWide() && info.Reach(v) < Group:
			format = "not all threads of the group may reach this %s: %s can differ between them; " +
				"move it out of the condition, or make the condition the same for all with Uniform"
		case v.Op.SubgroupWide() && info.Reach(v) < Subgroup:
			format = "not all lanes of the subgroup may reach this %s: %s can differ between them; " +
				"move it out of the condition, and let the other lanes give a neutral value"
		default:
			continue
		}
		if branch := info.culprit(info.reach.Get(v), culprits); !blamed[branch] {
			blamed[branch] = true
			errs = append(errs, &ir.Error{Pos: v.Pos, Message: fmt.Sprintf(format, noun(v.Op), condition(branch))})
		}
	}
	return errs
}

func noun(op ir.Op) string {
	switch op {
	case ir.OpBarrier:
		return "barrier"
	case ir.OpUniform:
		return "call of Uniform"
	}
	return "subgroup operation"
}

// culprit returns the conditional that parts the threads on their way to a point. A test of a flag
// passes the blame to the conditional that set the flag.
func (info *Info) culprit(at int32, known map[int32]*ir.Value) *ir.Value {
	if at == 0 {
		return nil
	}
	found, ok := known[at]
	if !ok {
		n := &info.nodes[at]
		found = n.branch
		if found == nil || isFlag(found.Args[0]) {
			if earlier := info.culprit(n.cause, known); earlier != nil {
				found = earlier
			}
		}
		known[at] = found
	}
	return found
}

func isFlag(v *ir.Value) bool {
	if (v.Op == ir.OpEq || v.Op == ir.OpNe) && v.Args[1].Op == ir.OpConst && v.Args[0].Type == ir.U32 {
		v = v.Args[0]
	}
	return v.Op == ir.OpResult || v.Op == ir.OpCarried
}

func condition(branch *ir.Value) string {
	for _, pos := range []*ir.Pos{branch.Args[0].Pos, branch.Pos} {
		if pos != nil {
			short := *pos
			short.File = path.Base(pos.File)
			return "the condition at " + short.String()
		}
	}
	return "a condition before it"
}

// Races returns a warning for each plain store that all threads make to one place.
func (info *Info) Races() (warnings []*ir.Error) {
	k := info.kernel
	who := "every index"
	if k.Rank == 0 {
		if edit.Threads(k) == 1 {
			return nil
		}
		who = "every thread of the group"
	}
	seen := map[string]bool{}
	for v := range k.Body.All() {
		if v.Op != ir.OpStore || v.Mem.Space == ir.Private || info.Reach(v) < Group || info.Value(v.Args[0]) < Group {
			continue
		}
		if place := v.Pos.String(); !seen[place] {
			seen[place] = true
			warnings = append(warnings, &ir.Error{Pos: v.Pos,
				Message: who + " writes to the same place, which is a race; use an atomic operation, or let only one of them write"})
		}
	}
	return warnings
}
