package translate

import (
	"maps"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// A whole program can be the one thread of a kernel, which is how Go's own test programs judge the
// translation. That thread runs its package's initialisers, and has the package's variables to itself.

// startProgram emits all that comes before the kernel's function.
func (t *translator) startProgram() {
	pkg := t.request.Func.Pkg
	pkg.Build()
	t.owned = map[*ssa.Global]word{}
	for _, name := range slices.Sorted(maps.Keys(pkg.Members)) {
		if g, ok := pkg.Members[name].(*ssa.Global); ok && g.Object() != nil && t.elemOf(g.Type()).size > 0 {
			t.frame.pos = g.Pos()
			if err := t.program.Broken(g.Object()); err != nil {
				t.refuseAt(err.Pos, err.Msg, "")
			}
			t.owned[g] = t.newVariable(t.elemOf(g.Type()).typ, name)
		}
	}
	t.inline(pkg.Func("init"), nil, nil, nil)
}
