package translate

import (
	"encoding/binary"
	"go/types"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/abi/variables"
	"github.com/gokiln/kiln/internal/frontend/source"
	"golang.org/x/tools/go/ssa"
)

// What a launch is told of a kernel's package variables.

// A Variable is a package variable that a launch looks at.
type Variable struct {
	*types.Var
	// Grounds is set for a constant that launches do not compare each time, or cannot compare in full.
	Grounds *source.Grounds
}

// uses describes the variables of a finished kernel.
func (t *translator) uses() (uses variables.Uses, named []Variable) {
	tables := slices.DeleteFunc(slices.Clone(t.constants), func(known *table) bool { return !t.canReach(known.global) && !t.public(known.global) })
	if len(tables) > 0 {
		uses.Constants = t.describeConstants(tables, &uses.ConstantLayout)
	}
	for i, known := range tables {
		v := Variable{Var: variableOf(known.global)}
		// A fingerprint leaves out a slice's spare capacity, and which pointers of two variables are the same.
		hasPointers := known.doubt == "" && known.hasPointers()
		if c := uses.Constants[i]; t.canReach(known.global) && (!c.Watched || c.Partial || hasPointers) {
			v.Grounds = &known.grounds
		}
		if known.shares != nil {
			v.Grounds = &source.Grounds{} // only the closure must stay, and nothing else leads to that
		}
		named = append(named, v)
	}
	if len(t.image.roots) == 0 {
		return uses, named
	}
	t.imageMemory()
	live := t.newLayout(&uses.LiveLayout, true)
	for _, c := range t.image.cases {
		live.addCase(c)
	}
	for _, r := range t.image.roots {
		uses.Live = append(uses.Live, variables.Live{Variable: live.variable(r.global, r.shape), Offset: r.offset, Why: r.why, Captured: r.captured != nil})
		named = append(named, Variable{Var: variableOf(r.global)})
	}
	uses.Size, uses.Inline = t.image.size, t.inlineImage()
	return uses, named
}

func (t *translator) describeConstants(tables []*table, into *variables.Layout) (list []variables.Constant) {
	l := t.newLayout(into, false)
	memory := tableMemory{map[uint32]*object{}, l}
	for _, known := range tables {
		for _, obj := range reachable(known.object) {
			memory.objects[uint32(obj.id)] = obj
			l.addCase(obj)
		}
	}
	unseen := t.unseenInputs()
	for _, known := range tables {
		c := variables.Constant{Variable: l.variable(known.global, t.shape(t.comparedAs(known))), Partial: !t.comparable(known) || unseen[known]}
		c.Fingerprint = variables.Fingerprint(into, memory, tableAddress{known.object, 0}, c.Type)
		if known.shares == nil {
			c.Doubt = known.doubt
		}
		c.Watched = known.doubt != "" || changeableBytes(known.object) <= maxWatched
		list = append(list, c)
	}
	return list
}

// unseenInputs returns the constants that went into one which a launch cannot compare in full, such as a map.
// Their values at a launch do not show what they were then: the program may have changed one, and restored it.
func (t *translator) unseenInputs() map[*table]bool {
	unseen := map[*table]bool{}
	var add func(known *table)
	add = func(known *table) {
		for _, input := range known.inputs {
			if !unseen[input] {
				unseen[input] = true
				add(input)
			}
		}
	}
	for _, known := range t.constants {
		if len(known.inputs) > 0 && (!t.canReach(known.global) || !t.comparable(known) || known.hasPointers()) {
			add(known)
		}
	}
	return unseen
}

// maxWatched is the size up to which each launch compares a constant anyway. That takes a few nanoseconds,
// and notices a write that the program has gained since the kernel was compiled, even with no source at hand.
const maxWatched = 256

func changeableBytes(table *object) (total int64) {
	for _, obj := range reachable(table) {
		if !obj.text {
			total += obj.size
		}
	}
	return total
}

// comparable reports whether a launch can tell any other value from a table's.
func (t *translator) comparable(known *table) bool {
	all := reachable(known.object)
	// A launch sees of an unsafe.Pointer only whether it is nil.
	hides := func(typ types.Type) bool {
		return typ != nil && len(all) > 1 && t.typeLeadsTo(typ, func(part types.Type) bool { return part.Underlying() == pointerType })
	}
	return !hides(t.comparedAs(known)) && !slices.ContainsFunc(all, func(obj *object) bool { return !t.recognisable(obj) || hides(obj.dynamic) })
}

// comparedAs returns the type that a launch takes a constant for. That is its own, but for an unsafe.Pointer
// that is never assigned and leads to the start of plain data, as the secret of a hash function may.
func (t *translator) comparedAs(known *table) types.Type {
	v := variableOf(known.global)
	if v.Type().Underlying() != pointerType {
		return v.Type()
	}
	others := slices.DeleteFunc(reachable(known.object), func(obj *object) bool { return obj == known.object || obj == t.null })
	assigned, _ := t.program.Changes(v, source.Contents{})
	if assigned != nil || len(others) != 1 || len(others[0].cells) > 0 || binary.LittleEndian.Uint64(known.object.data) != 0 {
		return v.Type()
	}
	return types.NewPointer(types.NewArray(types.Typ[types.Byte], others[0].size))
}

func (c *Compiler) recognisable(obj *object) bool {
	if obj.isMap || obj.unreadable != nil || obj.dynamic != nil && strings.HasPrefix(types.TypeString(obj.dynamic, nil), "*support.") {
		return false // the host has these in another form
	}
	return (obj.fn == nil || functionNames(obj.fn) != nil) && (obj.dynamic == nil || c.typeNames(obj.dynamic) != nil)
}

// functionNames returns the Names of a case, or nil for a function that a launch cannot recognise.
func functionNames(fn *ssa.Function) []string {
	if fn.Object() == nil || fn.Pkg == nil || fn.Signature.Recv() != nil || fn.Origin() != nil || fn.Synthetic != "" {
		return nil
	}
	return declaredNames(fn.Object())
}

// typeNames is like functionNames.
func (c *Compiler) typeNames(typ types.Type) (names []string) {
	prefix := "*"
	switch typ := types.Unalias(typ).(type) {
	case *types.Basic:
		return []string{types.Typ[typ.Kind()].Name()}
	case *types.Named:
		if obj := typ.Obj(); typ.TypeArgs().Len() == 0 && obj.Pkg() != nil && obj.Parent() == obj.Pkg().Scope() && !c.program.HasNamesake(obj) {
			return declaredNames(obj)
		}
	case *types.Slice:
		prefix, names = "[]", c.typeNames(typ.Elem())
	case *types.Pointer:
		names = c.typeNames(typ.Elem())
	}
	for i := range names {
		names[i] = prefix + names[i]
	}
	return names
}

func declaredNames(obj types.Object) []string {
	names := []string{obj.Pkg().Path() + "." + obj.Name()}
	if obj.Pkg().Name() == "main" {
		names = append(names, "main."+obj.Name())
	}
	return names
}
