package pass

import (
	"cmp"
	"slices"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/llvm"
)

// passVariables makes further parameters of the variables that only the host can provide: those in device memory,
// constants that the host sets, and shared memory whose size the launch gives. It comes after normalize.
func (u *unit) passVariables() {
	var sized []*llvm.Variable
	for _, v := range slices.Clone(u.m.Variables) {
		if space, marked := v.Attrs.Lookup(air.MarkBuffer); marked {
			u.passDown([]*llvm.Variable{v}, max(slices.Index(air.SpaceNames[:], space), air.Device))
		} else if v.IsDeclaration() && v.Typ.AddrSpace == air.Threadgroup {
			sized = append(sized, v)
		}
	}
	// All of CUDA's extern __shared__ arrays start at one address.
	if len(sized) > 0 {
		u.passDown(sized, air.Threadgroup)
	}
}

// passDown gives each function that reaches the variables one parameter in their place.
func (u *unit) passDown(variables []*llvm.Variable, space int) {
	u.makePointersOpaque()
	v, uses := variables[0], u.m.Uses()
	users := map[*llvm.Function]bool{}
	for _, variable := range variables {
		for _, use := range uses[variable] {
			in, ok := use.User.(*llvm.Instr)
			if !ok {
				u.refuse(holder(uses, use), "%s becomes a buffer, so a variable cannot start with its address", air.Name(variable))
			}
			users[in.Block.Func] = true
		}
	}
	needy := u.withCallers(func(f *llvm.Function) bool { return users[f] })
	params := map[*llvm.Function]llvm.Value{}
	for _, f := range u.functions(func(f *llvm.Function) bool { return needy[f] }) {
		name := cmp.Or(air.SourceName(v.Name), v.Name)
		for _, taken := range f.Locals() {
			if taken == name {
				name += ".variable"
			}
		}
		p := addParam(f, name, llvm.Pointer(nil, space))
		params[f] = p
		f.Attrs.Func = f.Attrs.Func.Without(memoryAttrs...)
		with := map[llvm.Value]llvm.Value{}
		u.prepend(f, func(b *llvm.Builder) {
			// The address computation records the type, so that the host is told the variable's size.
			var address llvm.Value = p
			if space != air.Threadgroup {
				address = b.GEP(v.ValueType, p, i64(0))
			}
			for _, variable := range variables {
				with[variable] = u.reinterpret(b, address, variable.Typ)
			}
		})
		f.Replace(with)
	}
	for callee, calls := range u.calls() {
		for _, call := range calls {
			if needy[callee] {
				passArguments(call, params[call.Block.Func])
				call.Call.Attrs.Func = call.Call.Attrs.Func.Without(memoryAttrs...)
			}
		}
	}
	u.prune()
}
