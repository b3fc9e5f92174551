package stored

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"slices"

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
	Fields  []string `json:",omitempty"` // in its type; any other selector is a method
	Aliases []string `json:",omitempty"` // other names through which it could be written
	Readers []string `json:",omitempty"` // the keys of the functions that are lent it
	Trusted []string `json:",omitempty"` // digests
}

// Holds reports whether the package has no such declaration besides the trusted ones.
func (w *Witness) Holds(s *Syntax) bool {
	return !slices.ContainsFunc(w.Suspects(s), func(digest string) bool { return !slices.Contains(w.Trusted, digest) })
}

// Suspects returns the digests of the declarations that could write the variable, for all that their syntax shows.
func (w *Witness) Suspects(s *Syntax) []string {
	files, suspects := map[*File]bool{}, map[*Declaration]bool{}
	for key, decls := range s.decls {
		for _, d := range decls {
			files[d.file] = true
			if slices.Contains(w.Readers, key) {
				suspects[d] = true
			}
		}
	}
	methods := s.methodSignatures()
	for f := range files {
		for _, offset := range w.suspectMentions(f, methods) {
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
	return slices.Sorted(maps.Keys(digests))
}

func (w *Witness) suspectMentions(f *File, methods map[string][]*Declaration) (offsets []int) {
	// A file that only declares a large table is not parsed again.
	mentions := bytes.Count(f.text, []byte(w.Key))
	if slices.ContainsFunc(f.decls, func(d *Declaration) bool { return d.Key == w.Key }) {
		mentions--
	}
	if mentions == 0 && len(w.Aliases) == 0 {
		return nil
	}
	files := token.NewFileSet()
	tree, _ := parser.ParseFile(files, f.Name, f.text, parser.SkipObjectResolution) // it has been parsed before
	ast.PreorderStack(tree, nil, func(n ast.Node, stack []ast.Node) bool {
		if id, ok := n.(*ast.Ident); ok && (id.Name == w.Key && !w.onlyReads(id, stack, methods) || slices.Contains(w.Aliases, id.Name)) {
			offsets = append(offsets, files.File(id.Pos()).Offset(id.Pos()))
		}
		return true
	})
	return offsets
}

// onlyReads follows a name outwards through fields and indices, and judges what is done with that part.
func (w *Witness) onlyReads(part ast.Expr, stack []ast.Node, methods map[string][]*Declaration) bool {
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
		default:
			return w.readIn(parent, part, depth)
		}
		part = parent.(ast.Expr)
	}
	return false
}

func (w *Witness) readIn(parent ast.Node, part ast.Expr, depth int) bool {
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
		return parent.Value == nil || depth+1 >= w.Depth
	case *ast.CallExpr:
		if callee, ok := parent.Fun.(*ast.Ident); ok && (callee.Name == "len" || callee.Name == "cap") {
			return true
		}
	}
	return depth >= w.Depth
}

// HasWitness reports whether there is one for a variable.
func (v *Variables) HasWitness(pkg, name string) bool {
	return slices.ContainsFunc(v.Witnesses, func(w Witness) bool { return w.Name == Name{pkg, name} })
}

// IsPartial reports whether a form takes a variable for a constant that a launch cannot compare in full.
func (v *Variables) IsPartial(pkg, name string) bool {
	partial := func(c variables.Constant) bool { return c.Partial && c.Package == pkg && c.Name == name }
	return slices.ContainsFunc(slices.Concat(v.Forms...), func(f Form) bool { return slices.ContainsFunc(f.Constants, partial) })
}
