// Package frontend finds the kernels in Go packages and compiles them to IR.
//
// Go parameters become IR parameters in order. A bool, integer or float is a scalar. A slice,
// pointer or string is a buffer, with the scalars that package packed describes if its elements hold more of those. Any other type without those is an argument array, unless its size
// is zero. A struct or array that holds buffers is its fields or elements, each by these rules.
// If the kernel has live package variables, their image comes last.
package frontend

import (
	"go/constant"
	"go/token"
	"go/types"
	"strings"

	"github.com/gokiln/kiln/internal/abi/variables"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/internal/frontend/source"
	"github.com/gokiln/kiln/internal/frontend/translate"
	"github.com/gokiln/kiln/ir"
)

func init() { tiles.Link() }

// Config says where and how to load packages.
type Config struct {
	Dir     string
	Tags    []string
	Env     []string // added to the process's
	Overlay map[string][]byte
	OwnOnly bool // leave out the packages in the module cache and in vendor folders
	// Running says that launchers will run the kernels, and can read package variables for them.
	Running bool
	// Programs makes each kernel a whole program of one thread, which initialises and owns its package's variables.
	Programs bool
}

// SplitTags reads a list of build tags as the go command does.
func SplitTags(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }

// A Package is a Go package together with its own tests. Its external tests are another.
type Package struct {
	Path, Name, Dir  string
	Fset             *token.FileSet
	Types            *types.Package // nil if it has no kernels
	Kernels          []*Kernel
	Errors, Warnings []*Diagnostic
	Generated        []string // earlier outputs that this build includes

	program *source.Program
	running bool
	whole   bool // its kernels are whole programs
}

// A Kernel is a function that is marked //kiln:kernel.
type Kernel struct {
	Func       *types.Func
	File       string
	Constraint string // the expression on the file's //go:build line
	Rank       int    // 0 for a group kernel
	Group      [3]int
	Instances  []*Instance          // none if the kernel has errors
	Reach      source.Reach         // the user's declarations that it depends on
	Variables  []translate.Variable // that any of its forms uses, perhaps more than once

	OnDemand bool    // it has no instances: the packages that call it make those
	Module   string  // the path of the module of such a kernel
	Template *Kernel // set if it holds this package's instances of such a kernel; File is then that of a call
}

// An Instance is a kernel with its type arguments, and perhaps some parameters, fixed.
type Instance struct {
	Name      string // unique in the package, and fit to name a file
	TypeArgs  []types.Type
	Fixed     []Fixed // none for the general variant, which is the last with its TypeArgs
	Signature *types.Signature
	IR        *ir.Kernel
	Uses      variables.Uses
	// General is the form for a program whose constant variables differ from the source's. It may be nil.
	General *Form

	// An instance that is made on demand has a function for each parameter of function type, and a call that asks for it.
	Functions []Function
	Site      token.Pos
}

// A Function is a top-level function that is compiled into an instance.
type Function struct {
	Func     *types.Func
	TypeArgs []types.Type
}

// Ambiguous reports whether other type arguments could give the function the same signature.
func (f Function) Ambiguous() bool {
	generic := f.Func.Signature()
	for param := range generic.TypeParams().TypeParams() {
		if !anyPart(generic, func(part types.Type) bool { return part == param }) {
			return true
		}
	}
	return false
}

// A Form is IR, and the package variables that a launch looks at for it.
type Form struct {
	IR   *ir.Kernel
	Uses variables.Uses
}

// Fixed is the value that a variant is compiled for. The parameter keeps its place.
type Fixed struct {
	Param int // in Signature.Params
	Value constant.Value
}

func newPackage(config Config, program *source.Program, root *source.Package) *Package {
	return &Package{
		Path: root.Path, Name: root.Name, Dir: root.Dir, Fset: program.Fset, Types: root.Types,
		Generated: root.Generated, program: program, running: config.Running, whole: config.Programs,
	}
}

// FileAt returns the file that holds pos.
func (p *Package) FileAt(pos token.Pos) *source.File { return p.program.FileAt(pos) }

// Load compiles the kernels of the packages that match the patterns. Earlier outputs of kiln gen
// count as empty, and errors matter only where a kernel reaches them.
func Load(config Config, patterns ...string) ([]*Package, error) {
	program, err := source.Load(source.Config{
		Dir: config.Dir, Tags: config.Tags, Env: config.Env, Overlay: config.Overlay, OwnOnly: config.OwnOnly, Initialises: config.Programs,
		Fits: translate.Fits, Wanted: MentionsKernel, Extend: instantiations,
	}, patterns...)
	if err != nil {
		return nil, err
	}
	compiler := translate.NewCompiler(program)
	var packages []*Package
	for _, root := range program.Roots {
		p := newPackage(config, program, root)
		if root.Types != nil {
			p.compile(compiler, root)
		}
		p.Errors, p.Warnings = tidy(p.Errors), tidy(p.Warnings)
		packages = append(packages, p)
	}
	program.DropLiterals()
	return packages, nil
}
