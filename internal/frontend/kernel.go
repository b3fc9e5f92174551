package frontend

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/frontend/source"
	"github.com/gokiln/kiln/internal/frontend/translate"
	"github.com/gokiln/kiln/ir"
)

func (p *Package) compile(compiler *translate.Compiler, pkg *source.Package) {
	taken := map[string]bool{}
	for _, file := range pkg.Files {
		attached := map[*ast.Comment]bool{}
		for _, decl := range file.Syntax.Decls {
			fn, ok := decl.(*ast.FuncDecl)
			if !ok {
				continue
			}
			if d := readDirective(fn); d != nil {
				for _, c := range fn.Doc.List {
					attached[c] = true
				}
				b := &build{Package: p, compiler: compiler, file: file, decl: fn, directive: d, taken: taken}
				b.kernel()
			}
		}
		p.strayDirectives(file.Syntax, attached)
	}
	p.excludedKernels(pkg)
}

func (p *Package) strayDirectives(file *ast.File, attached map[*ast.Comment]bool) {
	for _, group := range file.Comments {
		for _, c := range group.List {
			switch {
			case isDirective(c) && !attached[c]:
				p.fail(c.Pos(), "this directive marks nothing", "put it directly above a top-level function, with no blank line between")
			case !isDirective(c) && isNearMiss(c.Text):
				p.fail(c.Pos(), "this comment is not a directive that Kiln knows", "write "+marker+" in just that way, with no space after the slashes")
			}
		}
	}
}

const portableAdvice = "move it to a file that every system builds, so that all devices run the same code"

// excludedKernels reports the kernels that loading missed because their files are for other systems, or use cgo.
func (p *Package) excludedKernels(pkg *source.Package) {
	for _, path := range pkg.Excluded {
		text, err := p.program.Read(path)
		if err != nil {
			continue
		}
		file, err := parser.ParseFile(p.Fset, path, text, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil || pkg.Name != "" && strings.TrimSuffix(file.Name.Name, "_test") != pkg.Name {
			continue
		}
		problem, advice := " is built for only some systems or processors", portableAdvice
		if slices.ContainsFunc(file.Imports, func(spec *ast.ImportSpec) bool { return spec.Path.Value == `"C"` }) {
			problem, advice = " is in a file that uses cgo", "move it to another file of the package"
		} else if source.Portable(path, source.Constraint(file)) {
			continue
		}
		for _, decl := range file.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok && readDirective(fn) != nil {
				p.fail(fn.Name.Pos(), "kernel "+fn.Name.Name+problem, advice)
			}
		}
	}
}

// A build is the compilation of one kernel.
type build struct {
	*Package
	compiler  *translate.Compiler
	file      *source.File
	decl      *ast.FuncDecl
	directive *directive
	taken     map[string]bool // names of instances
	failed    bool
}

func (b *build) refuse(pos token.Pos, message, advice string) {
	b.failed = true
	b.fail(pos, message, advice)
}

func (b *build) kernel() {
	for _, problem := range b.directive.problems {
		b.refuse(problem.pos, problem.message, problem.advice)
	}
	fn := b.file.Package.Info.Defs[b.decl.Name].(*types.Func)
	k := &Kernel{Func: fn, File: b.file.Path, Constraint: source.Constraint(b.file.Syntax), Group: b.directive.group}
	b.Kernels = append(b.Kernels, k)
	if err := b.program.Broken(fn); err != nil {
		b.refuse(err.Pos, err.Msg, "")
	} else {
		k.Rank = b.kind(fn)
	}
	if b.failed {
		return
	}
	if b.directive.onDemand {
		b.template(k)
		return
	}
	var reached []ast.Node
	for _, decl := range b.file.Syntax.Decls { // what the type arguments name
		for i := range b.directive.choices {
			if f, ok := decl.(*ast.FuncDecl); ok && f.Name.Name == instantiator(fn.Name(), i) {
				reached = append(reached, f)
			}
		}
	}
	b.translate(k, b.variants(fn), reached)
}

// translate gives k its instances. Reached is what they depend on besides the code that they run.
func (b *build) translate(k *Kernel, variants []*variant, reached []ast.Node) {
	fn := k.Func
	reached = append([]ast.Node{b.decl}, reached...)
	calls := map[ast.Node]token.Pos{}
	var implied []source.Implied
	var instances []*Instance
	for _, v := range variants {
		before := len(b.Errors)
		request := v.request(k, b.directive)
		request.Running, request.Program = b.running, b.whole
		result := b.compiler.Translate(request)
		for _, r := range result.Refusals {
			b.failed = true
			b.Errors = append(b.Errors, b.refusal(r))
		}
		if result.Kernel != nil {
			if err := ir.Verify(result.Kernel); err != nil { // the IR has limits of its own
				b.failed = true
				b.Errors = append(b.Errors, b.Diagnose(err)...)
			}
		}
		b.Blame(k, &v.Instance, b.Errors[before:])
		maps.Copy(calls, result.Calls)
		implied = append(implied, result.Implied)
		b.warnOfFloat64(v.Signature, result.Float64)
		v.IR, v.Uses = result.Kernel, result.Uses
		k.Variables = append(k.Variables, result.Variables...)
		if general := result.General; general != nil && ir.Verify(general.Kernel) == nil {
			v.General = &Form{general.Kernel, general.Uses}
			implied = append(implied, general.Implied)
			k.Variables, reached = append(k.Variables, general.Variables...), append(reached, general.Functions...)
		}
		instances, reached = append(instances, &v.Instance), append(reached, result.Functions...)
	}
	reach := b.program.Reach(reached, calls, implied...)
	for _, use := range reach.Unportable {
		if slices.ContainsFunc(b.Errors, func(d *Diagnostic) bool { return d.Pos == b.Fset.Position(use.Pos) }) {
			b.failed = true
			continue // one message about a call is enough
		}
		what, advice := use.What, portableAdvice
		if use.Dependency != "" {
			what, advice = what+" in "+use.Dependency, translate.HostAdvice
		}
		b.refuse(cmp.Or(use.Pos, fn.Pos()), fmt.Sprintf("kernel %s depends on %s, which differs between systems or processors", fn.Name(), what), advice)
	}
	k.Reach = reach
	if !b.failed {
		k.Instances = instances
	}
}

// kind checks the kernel's declaration, and returns its rank.
func (b *build) kind(fn *types.Func) (rank int) {
	const kinds = "start with an index (int, gpu.XY or gpu.XYZ), or with gpu.Thread for a group kernel"
	s, at := fn.Signature(), fn.Pos()
	switch {
	case s.Recv() != nil:
		b.refuse(at, "a method cannot be a kernel", "write a function that takes the receiver as a parameter")
	case fn.Name() == "_" || fn.Name() == "init":
		b.refuse(at, "a kernel needs a name that can be called", "")
	case b.decl.Body == nil:
		b.refuse(at, "a kernel needs a body", "")
	case s.Results().Len() > 0:
		b.refuse(b.decl.Type.Results.Pos(), "a kernel cannot return results", "write them to a slice or through a pointer")
	case s.Variadic():
		b.refuse(at, "a kernel cannot be variadic", "take a slice")
	case s.Params().Len() == 0:
		b.refuse(at, "a kernel needs a first parameter that says which kind it is", kinds)
	}
	if b.failed {
		return 0
	}
	first := s.Params().At(0)
	rank = slices.Index([]string{source.GPUPath + ".Thread", "int", source.GPUPath + ".XY", source.GPUPath + ".XYZ"},
		types.TypeString(types.Unalias(first.Type()), nil))
	switch grouped := b.directive.group != [3]int{}; {
	case rank < 0:
		b.refuse(first.Pos(), "a kernel's first parameter cannot be a "+typeName(first.Type()), kinds)
	case rank == 0 && !grouped:
		b.refuse(b.directive.pos, "a group kernel needs a size", "add group=256, group=16x16 or the like to the directive")
	case rank > 0 && grouped:
		b.refuse(b.directive.pos, "Kiln chooses the groups of an element kernel", "remove group=, or make gpu.Thread the first parameter")
	}
	return rank
}

func typeName(t types.Type) string { return types.TypeString(t, (*types.Package).Name) }

// warnOfFloat64 points out float64 arithmetic in a kernel whose data is all float32.
func (b *build) warnOfFloat64(s *types.Signature, places []token.Pos) {
	if !mentions(s.Params(), types.Float32) || mentions(s.Params(), types.Float64) || mentions(s.Params(), types.Complex128) {
		return
	}
	for _, pos := range places {
		b.Warnings = append(b.Warnings, &Diagnostic{
			Pos:     b.Fset.Position(pos),
			Message: "float64 arithmetic in a float32 kernel is up to 64 times slower on most GPUs, and takes about 100 instructions for each operation where it is done in software, as on Metal",
			Advice:  "keep to float32, with gpu.Sqrt, gpu.Exp and their kin in place of package math",
		})
	}
}
