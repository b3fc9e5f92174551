package metal

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/bitcode"
	"github.com/gokiln/kiln/llvm/text"
	"github.com/gokiln/kiln/llvm/verify"
	"github.com/gokiln/kiln/metallib"
)

// IsAIR reports whether a module has AIR's triple, and AIR's metadata for its version or its kernels.
func IsAIR(m *llvm.Module) bool {
	return air.Is(m) && len(m.Named("air.version"))+len(m.Named("air.kernel")) > 0
}

// CheckModule joins the ways in which a valid LLVM module breaks AIR's rules: the triple and version,
// typed pointers, address spaces, convergent barriers, and kernels whose metadata matches their parameters.
func CheckModule(m *llvm.Module) error { return errors.Join(air.Check(m)...) }

// LintModule returns the forms in a valid module that Apple's compiler has not been seen to write.
func LintModule(m *llvm.Module) []error { return air.Lint(m) }

// CheckLibrary checks the container and its hashes, verifies each module, applies [CheckModule],
// and compares the modules with the list of functions. The name begins each error.
// If lint is not nil, it is given what [LintModule] finds.
func CheckLibrary(name string, l *metallib.Library, lint func(error)) error {
	errs := prefixed(name, l.Verify())
	linkage, _ := l.Linkage() // Verify has reported any error
	for stored, err := range modules(name, l) {
		if err == nil {
			err = verify.Check(stored.Module)
		}
		if err != nil {
			errs = append(errs, err)
			continue
		}
		errs = slices.Concat(errs, air.Check(stored.Module), stored.checkFunctions())
		if l.Type == metallib.Executable && len(linkage.Libraries)+len(linkage.Imports) == 0 {
			errs = append(errs, stored.checkDefined()...)
		}
		if lint != nil {
			for _, doubt := range air.Lint(stored.Module) {
				lint(doubt)
			}
		}
	}
	return errors.Join(errs...)
}

func prefixed(name string, err error) (errs []error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			errs = append(errs, prefixed(name, err)...)
		}
	} else if err != nil {
		errs = append(errs, fmt.Errorf("%s: %w", name, err))
	}
	return errs
}

// A storedModule is a module of a library, and the functions that are said to be in it.
type storedModule struct {
	*llvm.Module
	functions []*metallib.Function
}

// modules reads one at a time.
func modules(name string, l *metallib.Library) iter.Seq2[storedModule, error] {
	return func(yield func(storedModule, error) bool) {
		users := map[*metallib.Blob][]*metallib.Function{}
		for _, f := range l.Functions {
			users[f.Module] = append(users[f.Module], f)
		}
		for _, blob := range l.Modules() {
			stored := storedModule{functions: users[blob]}
			place := fmt.Sprintf("%s(%s)", name, air.Printable(stored.functions[0].Name))
			data, err := blob.Bytes()
			if err != nil {
				err = fmt.Errorf("%s: %w", place, err)
			} else {
				stored.Module, err = bitcode.Read(place, data)
			}
			if !yield(stored, err) {
				return
			}
		}
	}
}

func (s storedModule) checkFunctions() (errs []error) {
	fail := func(format string, args ...any) { errs = append(errs, air.Errorf(s.Module, nil, format, args...)) }
	version, language := air.Versions(s.Module)
	defined, kernels := map[string]bool{}, map[string]bool{}
	for _, g := range s.Globals() {
		defined[g.Base().Name] = !g.IsDeclaration()
	}
	for _, n := range s.Named("air.kernel") {
		if f := (air.Entry{Node: n}).Function(); f != nil {
			kernels[f.Name] = true
		}
	}
	differ := func(listed, stated metallib.Version) bool {
		return listed != stated && listed != metallib.Version{} && stated != metallib.Version{}
	}
	for _, f := range s.functions {
		switch {
		case !defined[f.Name]:
			fail("the library lists %q, which its module does not define", f.Name)
		case (f.Type == metallib.Kernel) != kernels[f.Name]:
			fail("the library lists %q as %v, and !air.kernel disagrees", f.Name, f.Type)
		case differ(f.AIR, version), differ(f.Language, language):
			fail("the library gives %q AIR %v and Metal %v, but its module says %v and %v", f.Name, f.AIR, f.Language, version, language)
		}
	}
	return errs
}

// checkDefined refuses a call that nothing could supply. Sections mark what a pipeline links in later.
func (s storedModule) checkDefined() (errs []error) {
	if s.functions[0].Type != metallib.Kernel {
		return nil
	}
	var kernels []llvm.GlobalValue
	for _, n := range s.Named("air.kernel") {
		if f := (air.Entry{Node: n}).Function(); f != nil {
			kernels = append(kernels, f)
		}
	}
	reached := air.Reach(kernels...)
	for _, f := range s.Functions {
		if reached[f] && f.IsDeclaration() && f.Section == "" && f.Linkage == llvm.External && !air.IsSupplied(f.Name) {
			errs = append(errs, air.Errorf(s.Module, f, "%s is undefined, and the library imports nothing", air.Name(f)))
		}
	}
	return errs
}

// Disassemble prints each module of a library as LLVM text, after a comment that names its functions.
// The name begins each error.
func Disassemble(w io.Writer, name string, l *metallib.Library) error {
	var heading bytes.Buffer
	for stored, err := range modules(name, l) {
		if err != nil {
			return err
		}
		for _, f := range stored.functions {
			fmt.Fprintf(&heading, "; %v %s\n", f.Type, air.Printable(f.Name))
		}
		if _, err := heading.WriteTo(w); err != nil {
			return err
		}
		if err := text.Print(w, stored.Module); err != nil {
			return err
		}
		heading.WriteByte('\n')
	}
	return nil
}
