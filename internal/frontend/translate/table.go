package translate

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/types"
	"maps"
	"slices"

	"github.com/gokiln/kiln/internal/frontend/source"
	"golang.org/x/tools/go/ssa"
)

// A kernel sees a package variable as the running program has it. One whose first value can be computed
// (evaluate.go), and that nothing changes (source/writes.go), is a constant. Any other is live (live.go).

// A table is a package variable's first value.
type table struct {
	global   *ssa.Global
	object   *object
	problem  string // why the value is not known
	tooLarge bool   // that is one of the limits
	doubt    string // why it may not stay

	holds     source.Contents
	grounds   source.Grounds
	inputs    []*table   // that it was computed from
	functions []ast.Node // that computed it
	shares    *object    // the variable that its closure shares with one that writes it, if that is all the doubt
}

func (known *table) hasPointers() bool { return changeableBytes(known.object) > known.object.size }

func variableOf(g *ssa.Global) *types.Var { return g.Object().(*types.Var) }

func (t *translator) tableOf(g *ssa.Global) *table {
	if t.tables[g] == nil {
		t.evaluate(g)
	}
	return t.tables[g]
}

// global returns a pointer to a package variable.
func (t *translator) global(g *ssa.Global) word {
	if own, ok := t.owned[g]; ok {
		return own
	}
	if t.elemOf(g.Type()).size == 0 {
		return t.emptyVariable()
	}
	if t.initialising != nil {
		return t.pointTo(t.input(g))
	}
	named := t.canReach(g)
	if named && !slices.Contains(t.named, g) {
		t.named = append(t.named, g)
	}
	if why := t.whyLive(g); why != "" {
		return t.liveVariable(g, why)
	}
	known := t.tableOf(g)
	switch {
	case known.problem != "":
		t.refuseVariable(known, known.problem)
	case named && known.shares != nil:
		t.shareCaptured(known)
		t.use(known)
		return t.pointTo(known.object)
	case known.doubt != "" && !(named && t.comparable(known)):
		t.refuseVariable(known, known.doubt)
	default:
		t.use(known)
		return t.pointTo(known.object)
	}
	return t.pointTo(t.refused)
}

// canReach reports whether launches can look at a variable.
func (t *translator) canReach(g *ssa.Global) bool {
	return t.request.Running && t.program.Nameable(variableOf(g))
}

// public reports whether launches look at a variable of the standard library. Code that
// the compiler never saw may write an exported one, so each launch compares it.
func (t *translator) public(g *ssa.Global) bool {
	return t.request.Running && t.program.ExportedByLibrary(variableOf(g))
}

// whyLive says why launches must read a variable, if there is a running program to read it from.
func (t *translator) whyLive(g *ssa.Global) string {
	if _, isMap := variableOf(g).Type().Underlying().(*types.Map); isMap && t.public(g) {
		return "is an exported map, so any importer could write it"
	}
	if why, ok := t.whys[g]; ok || !t.canReach(g) {
		return why
	}
	// A sure doubt spares computing a value that would not be used.
	var why string
	if doubt, _ := t.program.Changes(variableOf(g), source.Contents{Writable: !t.leadsToCode(g.Type())}); doubt != nil {
		why = t.describeDoubt(doubt)
	}
	if why == "" || t.pinned[g] {
		known := t.tableOf(g)
		why = cmp.Or(known.problem, known.doubt)
		if t.general && why == "" {
			why = "differs from its value in the source"
		}
		if known.tooLarge || known.problem == "" && (t.pinned[g] || known.shares != nil || known.doubt == "" && !t.comparable(known)) {
			why = ""
		}
	}
	t.whys[g] = why
	return why
}

func (t *translator) refuseVariable(known *table, reason string) {
	advice := "pass its value to the kernel as an argument"
	if !t.request.Running && !known.tooLarge && t.program.Nameable(variableOf(known.global)) {
		advice = "code that is built ahead of time has no running program to read it from, so " + advice
	}
	t.refuseOnce("package variable "+known.global.Name()+" "+reason, advice)
}

// use notes that the kernel depends on a first value, and so on what that was computed from.
func (t *translator) use(known *table) {
	if slices.Contains(t.constants, known) {
		return
	}
	t.constants = append(t.constants, known)
	t.functions = append(t.functions, known.functions...)
	for _, input := range known.inputs {
		if input.doubt == "" { // or else the doubt is this one's too, and each launch compares it
			t.use(input)
		}
	}
}

// input returns a variable that an initialiser uses.
func (t *translator) input(g *ssa.Global) *object {
	if !t.program.HasBodies(g.Pkg.Pkg) {
		t.refuse("it reads "+g.Pkg.Pkg.Name()+"."+g.Name(), "")
		return t.refused
	}
	if obj := t.member(g); obj != nil {
		return obj
	}
	known := t.tableOf(g)
	if known.problem != "" {
		t.initialising.tooLarge = t.initialising.tooLarge || known.tooLarge
		t.refuse("package variable "+g.Name()+" "+known.problem, "")
		return t.refused
	}
	if !slices.Contains(t.initialising.inputs, known) {
		t.initialising.inputs = append(t.initialising.inputs, known)
	}
	return known.object
}

func (t *translator) describeDoubt(d *source.Doubt) string {
	return fmt.Sprintf("may change: it %s (%s)", d.How, t.placeName(d.Pos))
}

// judge finds the doubts of variables that were computed together. Those that share memory share them.
func (t *translator) judge(tables []*table, ranged bool) {
	own, owners := map[*table]string{}, map[*object][]*table{}
	for _, known := range tables {
		known.holds = t.contentsOfTable(known.object)
		doubt, grounds := t.program.Changes(variableOf(known.global), known.holds)
		if doubt == nil {
			doubt = t.program.Captured(known.holds)
		}
		if doubt != nil {
			own[known] = t.describeDoubt(doubt)
		} else if ranged && t.canReach(known.global) && !t.comparable(known) {
			own[known] = "may differ from run to run: the code that computes it ranges over a map"
		}
		known.doubt, known.grounds = own[known], grounds
		for _, obj := range reachable(known.object) {
			if obj.space != 0 && !obj.text {
				owners[obj] = append(owners[obj], known)
			}
		}
	}
	for _, known := range tables {
		for _, input := range known.inputs {
			if known.doubt == "" && input.doubt != "" {
				known.doubt = "is computed from " + input.global.Name() + ", which " + input.doubt
			}
		}
		sound := known.doubt == ""
		for _, obj := range reachable(known.object) {
			for _, other := range owners[obj] {
				if sibling := other.global.Object(); other != known && !slices.Contains(known.grounds.Aliases, sibling) {
					known.grounds.Aliases = append(append(known.grounds.Aliases, sibling), other.grounds.Aliases...)
					known.grounds.Readers = append(known.grounds.Readers, other.grounds.Readers...)
				}
				if known.doubt == "" && own[other] != "" {
					known.doubt = "shares memory with " + other.global.Name() + ", which " + own[other]
				}
			}
		}
		if sound && known.doubt != "" {
			known.shares = sharedByClosures(known, tables)
		}
	}
}

// contentsOfTable sums up what a table leads to.
func (t *translator) contentsOfTable(table *object) (holds source.Contents) {
	sealed := map[*object]bool{} // the text of errors.New, which no code can write
	all := reachable(table)
	for _, obj := range all {
		switch {
		case obj.dynamic != nil:
			holds.Dynamic = append(holds.Dynamic, obj.dynamic)
			sealed[obj.held[0]] = types.TypeString(obj.dynamic, nil) == "*errors.errorString"
		case obj.fn != nil && obj.fn.Parent() != nil && t.isSupport(obj.fn.Parent()):
			holds.Cached = true
		case obj.fn != nil && len(obj.fn.FreeVars) > 0:
			holds.Closures = append(holds.Closures, obj.fn)
		}
	}
	for _, obj := range all {
		for _, c := range obj.cells {
			writable := func(x target) bool { return x.space != 0 && !x.text }
			holds.Writable = holds.Writable || !sealed[obj] && slices.ContainsFunc(c.to, writable)
		}
	}
	return holds
}

// reachable returns the objects that a table may lead to.
func reachable(table *object) []*object {
	seen, work := map[*object]bool{}, []*object{table}
	for len(work) > 0 {
		from := work[len(work)-1]
		work = work[:len(work)-1]
		if seen[from] {
			continue
		}
		seen[from] = true
		work = append(work, from.held...)
		for _, c := range from.cells {
			for _, x := range c.to {
				work = append(work, x.object)
			}
		}
	}
	return slices.SortedFunc(maps.Keys(seen), func(a, b *object) int { return a.id - b.id })
}

// leadsToCode reports whether a value of the type can hold or point to a function or an interface value.
func (c *Compiler) leadsToCode(typ types.Type) bool {
	return c.typeLeadsTo(typ, func(part types.Type) bool {
		_, function := part.Underlying().(*types.Signature)
		return function || types.IsInterface(part)
	})
}

// typeLeadsTo reports whether a value of the type can hold or point to one of a type that is wanted.
func (c *Compiler) typeLeadsTo(typ types.Type, wanted func(types.Type) bool) bool {
	seen := map[*shape]bool{}
	var visit func(typ types.Type) bool
	visit = func(typ types.Type) bool {
		s := c.shape(typ)
		if seen[s] {
			return false
		}
		seen[s] = true
		if wanted(typ) {
			return true
		}
		switch u := typ.Underlying().(type) {
		case *types.Struct:
			return slices.ContainsFunc(s.fields, func(f field) bool { return visit(f.typ) })
		case interface{ Elem() types.Type }:
			return visit(u.Elem())
		}
		return false
	}
	return visit(typ)
}

// runsOnce reports whether a call is of a sync.Once whose work has been done at compile time.
func (t *translator) runsOnce(fn *ssa.Function) bool {
	method, ok := fn.Object().(*types.Func)
	if !ok || method.Name() != "Do" || method.FullName() != source.OnceDo || !t.program.OutOfReach(t.frame.fn.Pos()) {
		return false
	}
	call, ok := t.frame.instr.(*ssa.Call)
	if !ok || len(call.Call.Args) != 2 || call.Call.StaticCallee() != fn {
		return false
	}
	once, global := source.Root(call.Call.Args[0]).(*ssa.Global)
	_, plain := call.Call.Args[1].(*ssa.Function)
	// In its own package's initialisation, the work comes in the midst of what is being computed.
	return global && plain && (t.initialising == nil || t.initialising.members[0].Pkg != once.Pkg)
}
