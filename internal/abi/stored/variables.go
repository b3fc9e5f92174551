package stored

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/abi/variables"
)

// Variables is what a kernel's launches do about package variables.
type Variables struct {
	Names []Name // in the order of the launcher's pointers to them
	// Forms has those of each instance, the fastest first. A launch runs the first whose constants are the program's.
	Forms     [][]Form
	Witnesses []Witness `json:",omitempty"`
}

// A Form is one of an archive's kernels.
type Form struct {
	Number int
	variables.Uses
}

// A Witness lets a launch see, from the syntax of its package, that a variable is still a constant. It lists the
// declarations that did more with it than plainly read it when the compiler found that none of them writes it.
type Witness struct {
	Name
	Depth   int      // how many fields and indices down its parts hold no pointers
	Keys    bool     `json:",omitempty"` // it has a map whose keys hold pointers
	Fields  []string `json:",omitempty"` // in its type; any other selector is a method
	Aliases []string `json:",omitempty"` // other names through which it could be written
	Readers []string `json:",omitempty"` // the keys of the functions that are lent it, and of the types that it passes through
	Others  []string `json:",omitempty"` // the paths of further packages that declare its types or its readers
	Trusted []string `json:",omitempty"` // digests
}

// Holds reports whether the packages have no such declaration besides the trusted ones.
func (w *Witness) Holds(home *Syntax, others ...*Syntax) bool {
	return !slices.ContainsFunc(w.Suspects(home, others...), func(digest string) bool { return !slices.Contains(w.Trusted, digest) })
}

// Suspects returns the digests of the declarations that could write the variable, for all that their syntax shows.
func (w *Witness) Suspects(home *Syntax, others ...*Syntax) []string {
	suspects := map[*Declaration]bool{}
	methods := map[string][]*Declaration{}
	for _, s := range append(others, home) {
		s.addMethodSignatures(methods)
		for _, key := range w.Readers {
			for _, d := range s.decls[key] {
				suspects[d] = true
			}
		}
	}
	for _, f := range home.files {
		for _, offset := range w.suspectMentions(f, home, methods) {
			for _, d := range f.At(offset) {
				suspects[d] = true
			}
		}
	}
	// A call of a method comes to lend the variable if its receiver becomes a pointer, or another method hides it.
	for _, d := range slices.Collect(maps.Keys(suspects)) {
		for name := range d.selectors() {
			for _, signature := range methods[name] {
				suspects[signature] = true
			}
		}
	}
	digests := map[string]bool{}
	for d := range suspects {
		sum := sha256.New()
		d.digest(sum, nil)
		digests[hex.EncodeToString(sum.Sum(nil)[:8])] = true
	}
	if order := orderOfInits(suspects); order != "" {
		digests[order] = true
	}
	return slices.Sorted(maps.Keys(digests))
}

// orderOfInits sums up the order in which the init functions among the declarations run, if there are several.
func orderOfInits(decls map[*Declaration]bool) string {
	var inits []*Declaration
	for d := range decls {
		if strings.HasPrefix(d.Key, "init#") {
			inits = append(inits, d)
		}
	}
	if len(inits) < 2 {
		return ""
	}
	slices.SortFunc(inits, func(a, b *Declaration) int { return cmp.Or(strings.Compare(a.file.Name, b.file.Name), a.start-b.start) })
	sum := sha256.New()
	for _, d := range inits {
		io.WriteString(sum, d.Key)
	}
	return hex.EncodeToString(sum.Sum(nil)[:8])
}

func (w *Witness) suspectMentions(f *File, home *Syntax, methods map[string][]*Declaration) (offsets []int) {
	// A file that only declares a large table is not parsed again.
	mentions := bytes.Count(f.text, []byte(w.Key))
	if slices.ContainsFunc(f.decls, func(d *Declaration) bool { return d.Key == w.Key }) {
		mentions--
	}
	if mentions == 0 && len(w.Aliases) == 0 {
		return nil
	}
	files := token.NewFileSet()
	tree, _ := parser.ParseFile(files, f.Name, withoutNumbers(f.text), parser.SkipObjectResolution) // it has been parsed before
	ast.PreorderStack(tree, nil, func(n ast.Node, stack []ast.Node) bool {
		id, ok := n.(*ast.Ident)
		if ok && (id.Name == w.Key && !w.onlyReads(id, stack, home, methods) || slices.Contains(w.Aliases, id.Name)) && !isLocal(id, stack) {
			offsets = append(offsets, files.File(id.Pos()).Offset(id.Pos()))
		}
		return true
	})
	return offsets
}

// onlyReads follows a name outwards through fields, indices and calls of it, and judges what is done with that part.
func (w *Witness) onlyReads(part ast.Expr, stack []ast.Node, home *Syntax, methods map[string][]*Declaration) bool {
	isBuiltin := func(id *ast.Ident) bool { return home.Lookup(id.Name) == nil && !isLocal(id, stack) }
	depth := 0
	for _, parent := range slices.Backward(stack) {
		switch parent := parent.(type) {
		case *ast.ParenExpr, *ast.StarExpr:
		case *ast.SelectorExpr:
			if parent.X != part || !slices.Contains(w.Fields, parent.Sel.Name) || methods[parent.Sel.Name] != nil {
				return parent.X != part
			}
			depth++
		case *ast.IndexExpr:
			if parent.X != part {
				return true
			}
			depth++
		case *ast.CallExpr:
			if parent.Fun != part || w.Depth == 0 {
				return w.readIn(parent, part, depth, isBuiltin)
			}
		default:
			return w.readIn(parent, part, depth, isBuiltin)
		}
		part = parent.(ast.Expr)
	}
	return false
}

func (w *Witness) readIn(parent ast.Node, part ast.Expr, depth int, isBuiltin func(*ast.Ident) bool) bool {
	switch parent := parent.(type) {
	case *ast.Field, *ast.BinaryExpr:
		return true
	case *ast.ValueSpec:
		return depth >= w.Depth || !slices.Contains(parent.Values, part)
	case *ast.AssignStmt:
		if slices.Contains(parent.Lhs, part) {
			return parent.Tok == token.DEFINE
		}
	case *ast.IncDecStmt:
		return false
	case *ast.UnaryExpr:
		return parent.Op != token.AND
	case *ast.SliceExpr:
		return parent.X != part
	case *ast.RangeStmt:
		if parent.X != part {
			return parent.Tok == token.DEFINE
		}
		return parent.Value == nil && !w.Keys || depth+1 >= w.Depth
	case *ast.CallExpr:
		if callee, ok := parent.Fun.(*ast.Ident); ok && (callee.Name == "len" || callee.Name == "cap") && isBuiltin(callee) {
			return true
		}
	}
	return depth >= w.Depth
}

// HasWitness reports whether there is one for a variable.
func (v *Variables) HasWitness(pkg, name string) bool {
	return slices.ContainsFunc(v.Witnesses, func(w Witness) bool { return w.Name == Name{pkg, name} })
}

// Comparable reports whether a variable's fingerprint shows every write to it. That of one with pointers does not:
// it leaves out a slice's spare capacity, and what it shares with other variables.
func (v *Variables) Comparable(w Witness) bool {
	partial := func(c variables.Constant) bool { return c.Partial && c.Package == w.Package && c.Name == w.Key }
	return w.Depth == 0 && !slices.ContainsFunc(slices.Concat(v.Forms...), func(f Form) bool { return slices.ContainsFunc(f.Constants, partial) })
}
