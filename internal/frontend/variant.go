package frontend

import (
	"fmt"
	"go/constant"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/frontend/translate"
	"golang.org/x/tools/go/ssa"
)

// A variant is an instance that has yet to be translated.
type variant struct {
	Instance
	fn        *ssa.Function
	functions map[int]*ssa.Function // by parameter
}

func (v *variant) request(k *Kernel, d *directive) translate.Request {
	fixed := map[int]constant.Value{}
	for _, f := range v.Fixed {
		fixed[f.Param] = f.Value
	}
	return translate.Request{Name: v.Name, Func: v.fn, Rank: k.Rank, Group: k.Group, Unchecked: d.unchecked, FastMath: d.fastMath, Heap: d.sizes["heap"], Stack: d.sizes["stack"], Fixed: fixed, Functions: v.functions}
}

// variants lists what the directive asks for: by type arguments, those with most fixed first.
func (b *build) variants(kernel *types.Func) (all []*variant) {
	var order []*ssa.Function
	byTypes := map[*ssa.Function][]*variant{}
	add := func(fn *ssa.Function, fixed []Fixed) {
		same := func(a, b Fixed) bool { return a.Param == b.Param && constant.Compare(a.Value, token.EQL, b.Value) }
		if !slices.ContainsFunc(byTypes[fn], func(v *variant) bool { return slices.EqualFunc(v.Fixed, fixed, same) }) {
			byTypes[fn] = append(byTypes[fn], &variant{Instance{TypeArgs: fn.TypeArgs(), Fixed: fixed, Signature: fn.Signature}, fn, nil})
		}
	}
	for i, c := range b.directive.choices {
		fn := b.function(kernel, i)
		if fn == nil || !b.checkParameters(fn.Signature) {
			continue
		}
		if byTypes[fn] == nil {
			order = append(order, fn)
		}
		add(fn, nil)
		add(fn, b.fixed(c, fn.Signature))
	}
	for _, fn := range order {
		slices.SortStableFunc(byTypes[fn], func(a, b *variant) int { return len(b.Fixed) - len(a.Fixed) })
		all = append(all, byTypes[fn]...)
	}
	for _, v := range all {
		v.Name = b.name(kernel, v)
	}
	return all
}

// function returns the kernel with the type arguments of one choice.
func (b *build) function(kernel *types.Func, choice int) *ssa.Function {
	fn := b.program.SSA.FuncValue(kernel)
	if kernel.Signature().TypeParams().Len() == 0 {
		b.program.Body(fn)
		return fn
	}
	maker := fn.Pkg.Func(instantiator(kernel.Name(), choice))
	if err := b.program.Body(maker); err != nil {
		b.refuse(b.directive.choices[choice].pos, err.Msg, "")
		return nil
	}
	return maker.Blocks[0].Instrs[0].(*ssa.MakeInterface).X.(*ssa.Function)
}

func (b *build) fixed(c choice, s *types.Signature) (list []Fixed) {
	for _, set := range c.fixed {
		i := slices.IndexFunc(slices.Collect(s.Params().Variables()), func(p *types.Var) bool { return p.Name() == set.name })
		basic, ok := s.Params().At(i).Type().Underlying().(*types.Basic)
		if !ok || i == 0 || basic.Info()&(types.IsInteger|types.IsBoolean|types.IsFloat) == 0 {
			b.refuse(c.pos, "parameter "+set.name+" cannot be given fixed values", "only numbers and booleans after the first parameter can")
			continue
		}
		given, err := types.Eval(b.Fset, b.file.Package.Types, b.file.Syntax.Name.Pos(), fmt.Sprintf("%s(%s)", basic.Name(), set.value))
		if err != nil || given.Value == nil {
			b.refuse(c.pos, fmt.Sprintf("%s is not a constant of %s's type, %s", set.value, set.name, basic.Name()), "")
			continue
		}
		list = append(list, Fixed{i, given.Value})
	}
	return list
}

var notInName = regexp.MustCompile(`[^\pL\pN]+`)

func (b *build) name(kernel *types.Func, v *variant) string {
	name := kernel.Name()
	add := func(part string) { name += "_" + strings.Trim(notInName.ReplaceAllString(part, "_"), "_") }
	for _, t := range v.TypeArgs {
		add(types.TypeString(t, func(*types.Package) string { return "" }))
	}
	for _, f := range v.Functions {
		add(f.Func.Name())
	}
	for _, f := range v.Fixed {
		add(v.Signature.Params().At(f.Param).Name() + strings.ReplaceAll(f.Value.String(), "-", "m"))
	}
	for name != kernel.Name() && (b.taken[name] || kernel.Pkg().Scope().Lookup(name) != nil) {
		name += "_"
	}
	b.taken[name] = true
	return name
}
