package air

import (
	"fmt"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/text"
)

// Symbols adds functions to a module, and finds them again by name.
type Symbols struct {
	module  *llvm.Module
	globals map[string]llvm.GlobalValue
	next    map[string]int
}

// NewSymbols indexes the globals that m has now.
func NewSymbols(m *llvm.Module) *Symbols {
	s := &Symbols{m, map[string]llvm.GlobalValue{}, map[string]int{}}
	for _, g := range m.Globals() {
		s.globals[g.Base().Name] = g
	}
	return s
}

// Add appends f to the module, with a number after its name if that is taken.
func (s *Symbols) Add(f *llvm.Function) {
	for stem := f.Name; s.globals[f.Name] != nil; {
		s.next[stem]++
		f.Name = fmt.Sprintf("%s.%d", stem, s.next[stem])
	}
	s.globals[f.Name], s.module.Functions = f, append(s.module.Functions, f)
}

// Function returns the function of that name, or nil.
func (s *Symbols) Function(name string) *llvm.Function {
	f, _ := s.globals[name].(*llvm.Function)
	return f
}

// Declare returns the function of that name, which it declares if need be.
// It panics with an *Error if the module uses the name for something else.
func (s *Symbols) Declare(name string, sig *llvm.Type) *llvm.Function {
	if s.globals[name] == nil {
		s.globals[name] = s.module.NewFunction(name, sig)
	}
	g := s.globals[name]
	f, _ := g.(*llvm.Function)
	if f == nil || f.ValueType != sig {
		panic(Errorf(s.module, g, "%s has the type %v, but is needed as %v", Name(g), g.Base().ValueType, sig))
	}
	return f
}

// Call adds a call of a function that is declared to fit the arguments.
func (s *Symbols) Call(b *llvm.Builder, name string, result *llvm.Type, args ...llvm.Value) *llvm.Instr {
	return b.Call(s.Declare(name, Signature(result, args)), args...)
}

// Signature returns the type of a function that takes args.
func Signature(result *llvm.Type, args []llvm.Value) *llvm.Type {
	params := make([]*llvm.Type, len(args))
	for i, arg := range args {
		params[i] = arg.Type()
	}
	return llvm.Func(result, params...)
}

// Routine returns the function of that name. The first time, it takes it from source:
// LLVM text with typed pointers that defines @routine, and declares what that calls.
func (s *Symbols) Routine(name, source string) *llvm.Function {
	if f, ok := s.globals[name].(*llvm.Function); ok {
		return f
	}
	parsed, err := text.ParseStrict(name, source)
	if err != nil {
		panic(err)
	}
	routine, callees := parsed.Function("routine"), map[llvm.Value]llvm.Value{}
	for _, f := range parsed.Functions {
		if f != routine {
			callees[f] = s.Declare(f.Name, f.ValueType)
		}
	}
	routine.Replace(callees)
	for in := range routine.Instrs() {
		in.Pos = 0
	}
	routine.Name, routine.Pos, routine.Linkage = name, 0, llvm.Internal
	s.Add(routine)
	return routine
}

// Reach returns the globals that roots lead to, themselves included.
func Reach(roots ...llvm.GlobalValue) map[llvm.GlobalValue]bool {
	reached, seen := map[llvm.GlobalValue]bool{}, map[llvm.Value]bool{}
	var work []llvm.Value
	visit := func(values ...llvm.Value) {
		for _, v := range values {
			switch v.(type) {
			case llvm.GlobalValue, *llvm.Expr, *llvm.Aggregate:
				if !seen[v] {
					seen[v], work = true, append(work, v)
				}
			}
		}
	}
	for _, root := range roots {
		visit(root)
	}
	for i := 0; i < len(work); i++ {
		switch v := work[i].(type) {
		case *llvm.Expr:
			visit(v.Args...)
		case *llvm.Aggregate:
			visit(v.Elems...)
		case llvm.GlobalValue:
			reached[v] = true
			for _, slot := range llvm.GlobalOperands(v) {
				visit(*slot)
			}
		}
		if f, ok := work[i].(*llvm.Function); ok {
			for in := range f.Instrs() {
				for slot := range in.Operands() {
					visit(*slot)
				}
			}
		}
	}
	return reached
}

// SharedBytes returns how much threadgroup memory the variables that a kernel reaches take.
func SharedBytes(m *llvm.Module, kernel *llvm.Function) (total uint64) {
	layout, reached := NewLayout(), Reach(kernel)
	for _, v := range m.Variables {
		if reached[v] && v.Typ.AddrSpace == Threadgroup && v.ValueType.IsSized() {
			align := max(v.Align, layout.Align(v.ValueType))
			total = (total+align-1)/align*align + min(layout.Size(v.ValueType), 1<<40)
		}
	}
	return total
}
