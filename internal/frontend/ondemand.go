package frontend

import (
	"bytes"
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gokiln/kiln/internal/abi/stored"
	"github.com/gokiln/kiln/internal/frontend/source"
	"github.com/gokiln/kiln/internal/frontend/translate"
	"golang.org/x/tools/go/ssa"
)

// onDemandWord marks a kernel whose types and functions come from the calls that lead to its launcher.
const onDemandWord = "ondemand"

// LauncherName returns the name of a kernel's launcher.
func LauncherName(kernel string) string {
	first, size := utf8.DecodeRuneInString(kernel)
	if token.IsExported(kernel) {
		return "Launch" + kernel
	}
	return "launch" + string(unicode.ToUpper(first)) + kernel[size:]
}

// onDemandLaunchers returns the names of the launchers of a file's ondemand kernels.
func onDemandLaunchers(text []byte) (launchers []string) {
	if !bytes.Contains(text, []byte(onDemandWord)) {
		return nil
	}
	file, _ := parser.ParseFile(token.NewFileSet(), "", text, parser.ParseComments|parser.SkipObjectResolution)
	for _, decl := range file.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok {
			if d := readDirective(fn); d != nil && d.onDemand {
				launchers = append(launchers, LauncherName(fn.Name.Name))
			}
		}
	}
	return launchers
}

// template completes an ondemand kernel, which has nothing to translate yet.
func (b *build) template(k *Kernel) {
	k.OnDemand, k.Module = true, b.file.Package.Module()
	if len(functionParams(b.program.SSA.FuncValue(k.Func))) > stored.MaxFunctions {
		b.refuse(k.Func.Pos(), fmt.Sprintf("a kernel can take at most %d functions", stored.MaxFunctions), "pass a type that has them as methods")
	}
	// Without an instance there are no calls to follow, so this takes all that is mentioned.
	reached, seen := []ast.Node{b.decl}, map[ast.Node]bool{b.decl: true}
	add := func(obj types.Object) {
		file := b.FileAt(obj.Pos())
		if file == nil || file.Package.Module() != k.Module || file.Package.Library() {
			return
		}
		if decl := b.program.Declaration(obj); decl != nil && !seen[decl] && (file == b.file || !isTest(file.Path)) {
			reached, seen[decl] = append(reached, decl), true
		}
	}
	for i := 0; i < len(reached); i++ {
		info := b.FileAt(reached[i].Pos()).Package.Info
		for n := range ast.Preorder(reached[i]) {
			id, _ := n.(*ast.Ident)
			if obj := info.Uses[id]; obj != nil {
				add(obj)
				if named, ok := obj.Type().(*types.Named); ok {
					for method := range named.Methods() {
						add(method)
					}
				}
			}
		}
	}
	k.Reach = b.program.Reach(reached, nil)
}

func isTest(path string) bool { return strings.HasSuffix(path, "_test.go") }

// Leads returns where the packages of one load may call ondemand kernels.
func Leads(loaded []*Package) source.Leads {
	if len(loaded) == 0 {
		return source.Leads{}
	}
	return loaded[0].program.LeadsTo(onDemandLaunchers)
}

// LoadInstances compiles the instances of ondemand kernels that the calls in some packages ask for.
// Those calls have no types without the launchers, so it loads the packages again, with the outputs of
// kiln gen that are on disk or in the overlay. It returns nothing if no package can have such a call.
func LoadInstances(config Config, leads source.Leads) ([]*Package, error) {
	if len(leads.Folders) == 0 {
		return nil, nil
	}
	program, err := source.Load(source.Config{
		Dir: config.Dir, Tags: config.Tags, Env: config.Env, Overlay: config.Overlay,
		Launchers: true, Wanted: func([]byte) bool { return true },
	}, leads.Folders...)
	if err != nil {
		return nil, err
	}
	finder := &demandFinder{program: program, leads: leads.Names, demands: map[*ssa.Function][]demand{}}
	compiler := translate.NewCompiler(program)
	var packages []*Package
	for _, root := range program.Roots {
		p := newPackage(config, program, root)
		if root.Types != nil {
			p.meet(compiler, p.demandsIn(root, finder))
		}
		p.Errors, p.Warnings = tidy(p.Errors), tidy(p.Warnings)
		packages = append(packages, p)
	}
	return packages, nil
}

// demandsIn returns the demands that a package's own code settles, and reports those that cannot be met.
func (p *Package) demandsIn(pkg *source.Package, finder *demandFinder) (settled []demand) {
	functions := []*ssa.Function{p.program.SSA.Package(pkg.Types).Func("init")} // has the variables' initialisers
	for _, file := range pkg.Files {
		for _, decl := range file.Syntax.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok && fn.Name.Name != "_" && !file.Launchers() {
				functions = append(functions, p.program.SSA.FuncValue(pkg.Info.Defs[fn.Name].(*types.Func)))
			}
		}
	}
	for _, fn := range functions {
		if fn == nil {
			continue
		}
		for _, d := range finder.of(fn) {
			if d.refusal != nil {
				p.Errors = append(p.Errors, d.refusal)
			} else if d.settled() {
				d.site = cmp.Or(d.site, pkg.Files[0].Syntax.Package)
				settled = append(settled, d)
			}
		}
	}
	p.refuseBrokenCallers(pkg, finder)
	return settled
}

// refuseBrokenCallers reports the errors that hide a demand: code that has one gets no body in go/ssa.
func (p *Package) refuseBrokenCallers(pkg *source.Package, finder *demandFinder) {
	if len(pkg.Errors) == 0 {
		return
	}
	// The declaration around a place is the last one to begin before it.
	var declared []types.Object
	for _, obj := range pkg.Info.Defs {
		if _, isFunc := obj.(*types.Func); obj != nil && p.program.Declaration(obj) != nil && (isFunc || obj.Parent() == pkg.Types.Scope()) {
			declared = append(declared, obj)
		}
	}
	slices.SortFunc(declared, func(a, b types.Object) int { return cmp.Compare(a.Pos(), b.Pos()) })
	for id, obj := range pkg.Info.Uses {
		callee, ok := obj.(*types.Func)
		if !ok || !finder.leads[callee.Name()] {
			continue
		}
		after, _ := slices.BinarySearchFunc(declared, id.Pos(), func(obj types.Object, pos token.Pos) int { return cmp.Compare(obj.Pos(), pos) })
		fn := p.program.SSA.FuncValue(callee.Origin())
		if after == 0 || fn == nil {
			continue
		}
		err := p.program.Broken(declared[after-1])
		if err != nil && slices.ContainsFunc(finder.of(fn), func(d demand) bool { return d.refusal == nil && !d.settled() }) {
			p.fail(err.Pos, err.Msg, "kiln gen must understand "+declared[after-1].Name()+", to make the instances that its calls ask for")
		}
	}
}

// meet compiles the demands: into one kernel for each template, in each set of builds that calls it.
func (p *Package) meet(compiler *translate.Compiler, demands []demand) {
	type home struct {
		template   types.Object
		constraint string
		test       bool
	}
	homeOf := func(d demand) home {
		file := p.FileAt(d.site)
		return home{d.kernel.Object().(*types.Func).Origin(), source.Constraint(file.Syntax), isTest(file.Path)}
	}
	byHome := map[home][]demand{}
	for i, d := range demands {
		own := homeOf(d)
		// An instance is made once, for the first call among those in the widest set of builds.
		covers := func(other demand) bool {
			at := homeOf(other)
			return other.kernel == d.kernel && slices.Equal(other.functions, d.functions) &&
				(at.constraint == "" || at.constraint == own.constraint) && (!at.test || own.test)
		}
		if !slices.ContainsFunc(demands[:i], covers) && !slices.ContainsFunc(demands[i:], func(o demand) bool { return covers(o) && homeOf(o) != own }) {
			byHome[own] = append(byHome[own], d)
		}
	}
	lists := slices.SortedFunc(maps.Values(byHome), func(a, b []demand) int {
		return cmp.Or(strings.Compare(a[0].kernel.String(), b[0].kernel.String()), cmp.Compare(a[0].site, b[0].site))
	})
	for _, list := range lists {
		fn := homeOf(list[0]).template.(*types.Func)
		decl := p.program.Declaration(fn).(*ast.FuncDecl)
		b := &build{Package: p, compiler: compiler, file: p.FileAt(fn.Pos()), decl: decl, directive: readDirective(decl), taken: map[string]bool{}}
		b.instances(fn, list)
	}
}

// instances adds the kernel that holds a template's instances for some demands.
func (b *build) instances(fn *types.Func, demands []demand) {
	site := b.FileAt(demands[0].site)
	if b.directive == nil || !b.directive.onDemand {
		b.refuse(demands[0].site, "the launcher of "+fn.FullName()+" is stale", `run "kiln gen" in its package`)
		return
	}
	template := &Kernel{Func: fn}
	b.template(template)
	k := &Kernel{Func: fn, Template: template, File: site.Path, Constraint: source.Constraint(site.Syntax), Group: b.directive.group, Rank: b.kind(fn)}
	b.Kernels = append(b.Kernels, k)
	var variants []*variant
	var reached []ast.Node
	for _, d := range demands {
		v := &variant{Instance{TypeArgs: d.kernel.TypeArgs(), Signature: d.kernel.Signature, Site: d.site}, d.kernel, map[int]*ssa.Function{}}
		named := v.TypeArgs
		for i, param := range functionParams(d.kernel) {
			given := d.functions[i].(*ssa.Function)
			v.functions[param] = given
			v.Functions = append(v.Functions, Function{given.Object().(*types.Func).Origin(), given.TypeArgs()})
			named = slices.Concat(named, given.TypeArgs())
		}
		v.Name = b.name(fn, v)
		for _, t := range named {
			reached = b.appendDeclarations(reached, t)
		}
		before := len(b.Errors)
		if b.checkParameters(withoutFunctions(d.kernel)) {
			variants = append(variants, v)
		}
		b.Blame(k, &v.Instance, b.Errors[before:])
	}
	b.translate(k, variants, reached)
}

// appendDeclarations adds the syntax of the named types in t, on which an instance depends.
func (b *build) appendDeclarations(list []ast.Node, t types.Type) []ast.Node {
	anyPart(t, func(part types.Type) bool {
		if named, ok := part.(*types.Named); ok {
			if decl := b.program.Declaration(named.Obj()); decl != nil {
				list = append(list, decl)
			}
		}
		return false
	})
	return list
}

// withoutFunctions returns the signature of what a launch sends to the device.
func withoutFunctions(kernel *ssa.Function) *types.Signature {
	params := slices.Collect(kernel.Signature.Params().Variables())
	for _, i := range slices.Backward(functionParams(kernel)) {
		params = slices.Delete(params, i, i+1)
	}
	return types.NewSignatureType(nil, nil, nil, types.NewTuple(params...), nil, false)
}

// Blame ties errors in an instance that was made on demand to the call that asked for it.
// One inside the kernel's own package moves there, since the caller's types must be the cause.
func (p *Package) Blame(k *Kernel, instance *Instance, errors []*Diagnostic) {
	if k.Template == nil {
		return
	}
	site, home := p.Fset.Position(instance.Site), p.FileAt(k.Func.Pos()).Package
	kernel := home.Name + "." + k.Func.Name()
	for _, d := range errors {
		inside := slices.ContainsFunc(home.Files, func(f *source.File) bool { return f.Path == d.Pos.Filename })
		if !d.Pos.IsValid() || inside && home.Path != p.Path {
			d.Pos, d.Chain, d.Message = site, nil, "this call cannot have its instance of "+kernel+": "+d.Message
		} else {
			d.Chain = append(d.Chain, Call{kernel, "package " + p.Name, site})
		}
	}
}
