package llvm

// A Use is one place where a value is an operand.
type Use struct {
	// User is an instruction, a constant, an MDValue, a DIArgList, or a global.
	User Value
	// Slot is where the user keeps the value. It is nil for a target of invoke or callbr.
	Slot *Value
}

// Uses maps each value to its uses. It is a snapshot: later changes do not show in it.
type Uses map[Value][]Use

// Uses finds the uses of all values in the body of f. It looks inside constants, counting each
// constant once, but not inside metadata nodes other than a DIArgList.
func (f *Function) Uses() Uses {
	uses := Uses{}
	uses.addBody(f)
	return uses
}

// Uses is [Function.Uses] for all of m, initialisers included.
func (m *Module) Uses() Uses {
	uses := Uses{}
	for _, g := range m.Globals() {
		for _, slot := range GlobalOperands(g) {
			uses.add(g, slot)
		}
	}
	for _, f := range m.Functions {
		uses.addBody(f)
	}
	return uses
}

func (uses Uses) addBody(f *Function) {
	for in := range f.Instrs() {
		for slot := range in.Operands() {
			uses.add(in, slot)
		}
		if in.Call != nil {
			for _, b := range in.Call.Dests {
				uses[b] = append(uses[b], Use{User: in})
			}
		}
	}
}

func (uses Uses) add(user Value, slot *Value) {
	v := *slot
	uses[v] = append(uses[v], Use{user, slot})
	if len(uses[v]) > 1 {
		return
	}
	if wrapper, ok := v.(*MDValue); ok {
		uses.add(v, &wrapper.Value)
	}
	parts := parts(v)
	for i := range parts {
		uses.add(v, &parts[i])
	}
}

// parts returns the operands of a constant or of a DIArgList.
func parts(v Value) []Value {
	switch c := v.(type) {
	case *Aggregate:
		return c.Elems
	case *Expr:
		return c.Args
	case *Node:
		if c.Is(DIArgList) {
			return c.Ops
		}
	}
	return nil
}

// GlobalOperands returns the places of the constants that g holds: its initialiser, its target,
// or its prefix, prologue and personality.
func GlobalOperands(g GlobalValue) []*Value {
	var slots, filled []*Value
	switch g := g.(type) {
	case *Variable:
		slots = []*Value{&g.Init}
	case *Alias:
		slots = []*Value{&g.Target}
	case *Function:
		slots = []*Value{&g.Prefix, &g.Prologue, &g.Personality}
	}
	for _, slot := range slots {
		if *slot != nil {
			filled = append(filled, slot)
		}
	}
	return filled
}
