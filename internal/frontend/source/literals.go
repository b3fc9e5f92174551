package source

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"iter"
	"slices"

	"github.com/gokiln/kiln/internal/abi/stored"
)

// go/ssa spends several instructions on each element of a literal. A package variable whose initialiser
// is only data is therefore kept from it, and the translation reads the syntax.

const (
	// maxElements is the most elements in the literals of one declaration, since go/types takes 300 bytes for each.
	maxElements = stored.MaxElements
	// maxBuilt is the most in a function, or in a map of constants. Those become code, which takes far more.
	maxBuilt = 1 << 18
	// maxComputed is the most in any other initialiser that is more than data. Each may become an object, and a case wherever a kernel reads one.
	maxComputed = 1 << 15
	// longList is the length from which a list of plain numbers is kept from go/types too. It then counts as one element.
	longList = 1 << 10
	// manyRows is the length from which any other list's size is worked out before its elements are checked.
	manyRows = 1 << 14
)

const tooManyBytes = "takes more than the limit of 16 MiB"

// boundLiterals runs before the types are checked.
func (p *Program) boundLiterals(pkg *Package, config types.Config, syntax []*ast.File) {
	var long []*ast.ValueSpec
	pkg.shortened = map[*ast.CompositeLit][]ast.Expr{}
	for spec := range valueSpecs(syntax) {
		if spec.End()-spec.Pos() < 2*longList {
			continue
		}
		for _, e := range spec.Values {
			pkg.shortenList(e)
		}
		switch unread, numbers := pkg.takeUnread(spec); {
		case numbers > stored.MaxNumbers:
			p.dropLiteral(pkg, spec, tooManyBytes)
		case unread || countElements(spec) > maxElements:
			p.dropLiteral(pkg, spec, fmt.Sprintf("has more than the limit of %d elements", maxElements))
		default:
			long = append(long, spec)
		}
	}
	if p.config.Fits != nil {
		p.dropOversized(pkg, config, syntax, long)
	}
	p.sampleCode(pkg, config, syntax, long)
	p.shortenTables(pkg, config, syntax, long)
	for _, list := range pkg.unread {
		p.refuseLocal(pkg, list.brace)
	}
	for _, file := range syntax {
		for _, decl := range file.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok && fn.End()-fn.Pos() > 2*maxBuilt {
				p.boundLocalLiterals(pkg, fn)
			}
		}
	}
}

func (p *Program) boundLocalLiterals(pkg *Package, fn *ast.FuncDecl) {
	ast.Inspect(fn, func(n ast.Node) bool {
		literal, ok := n.(*ast.CompositeLit)
		if ok && countElements(literal) > maxBuilt {
			literal.Elts = nil
			p.refuseLocal(pkg, literal.Pos())
		}
		return !ok
	})
}

func (p *Program) refuseLocal(pkg *Package, at token.Pos) {
	message := fmt.Sprintf("a literal in a function has more than the limit of %d elements; make it a package variable", maxBuilt)
	pkg.Errors = append(pkg.Errors, types.Error{Fset: p.Fset, Pos: at, Msg: message})
}

func (p *Program) dropLiteral(pkg *Package, spec *ast.ValueSpec, problem string) {
	for i, e := range spec.Values {
		spec.Values[i] = &ast.BadExpr{From: e.Pos(), To: e.End()}
	}
	pkg.Errors = append(pkg.Errors, types.Error{Fset: p.Fset, Pos: spec.Pos(), Msg: fmt.Sprint("the literal of ", spec.Names[0], " ", problem)})
	pkg.huge = append(pkg.huge, spec)
}

// dropOversized spares go/types the rows of tables that are sure to be too large. Their size depends on their
// type, which a first check of the package's declarations finds while the long lists are empty.
func (p *Program) dropOversized(pkg *Package, config types.Config, syntax []*ast.File, specs []*ast.ValueSpec) {
	type list struct {
		*ast.CompositeLit
		rows []ast.Expr
		spec *ast.ValueSpec
	}
	var lists []list
	for _, spec := range specs {
		ast.Inspect(spec, func(n ast.Node) bool {
			if literal, ok := n.(*ast.CompositeLit); ok && len(literal.Elts) >= manyRows {
				lists, literal.Elts = append(lists, list{literal, literal.Elts, spec}), nil
			}
			_, code := n.(*ast.FuncLit)
			return !code
		})
	}
	if len(lists) == 0 {
		return
	}
	info, _ := p.checkDeclarations(pkg, config, syntax)
	for _, l := range lists {
		l.Elts = l.rows
		typ := cmp.Or(info.TypeOf(l.CompositeLit), types.Type(types.Typ[types.Invalid]))
		rows, ok := typ.Underlying().(interface{ Elem() types.Type })
		if ok && (validity{}).holds(typ) && !p.rowsFit(rows.Elem(), l.rows) && !slices.Contains(pkg.huge, ast.Spec(l.spec)) {
			p.dropLiteral(pkg, l.spec, tooManyBytes)
		}
	}
}

// checkDeclarations is a first look at a package's types. It returns the places of the errors, which the real check meets again.
func (p *Program) checkDeclarations(pkg *Package, config types.Config, syntax []*ast.File) (info *types.Info, faulty []token.Pos) {
	info = &types.Info{Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}}
	config.IgnoreFuncBodies = true
	config.Error = func(err error) {
		if e, ok := errors.AsType[types.Error](err); ok {
			faulty = append(faulty, e.Pos)
		}
	}
	config.Check(pkg.Path, p.Fset, syntax, info)
	return info, faulty
}

// rowsFit reports whether some rows are within the limit, and likewise the literals that they point to.
func (p *Program) rowsFit(row types.Type, rows []ast.Expr) bool {
	if pointer, ok := row.Underlying().(*types.Pointer); ok {
		literals := slices.DeleteFunc(slices.Clone(rows), func(e ast.Expr) bool { return LiteralIn(e) == nil })
		if !p.config.Fits(types.NewArray(pointer.Elem(), int64(len(literals)))) {
			return false
		}
	}
	return p.config.Fits(types.NewArray(row, int64(len(rows))))
}

// valueSpecs yields the declarations of package variables and constants.
func valueSpecs(files []*ast.File) iter.Seq[*ast.ValueSpec] {
	return func(yield func(*ast.ValueSpec) bool) {
		for _, file := range files {
			for _, decl := range file.Decls {
				group, ok := decl.(*ast.GenDecl)
				for i := 0; ok && i < len(group.Specs); i++ {
					if values, ok := group.Specs[i].(*ast.ValueSpec); ok && !yield(values) {
						return
					}
				}
			}
		}
	}
}

// shortenList turns []int32{1, -2, ..., 9} into []int32{n: 9}, which has the same type, and keeps the elements aside.
func (pkg *Package) shortenList(e ast.Expr) {
	literal, ok := e.(*ast.CompositeLit)
	if !ok {
		return
	}
	list, ok := literal.Type.(*ast.ArrayType)
	if !ok {
		return
	}
	if name, ok := list.Elt.(*ast.Ident); !ok || name.Name == "any" || types.Universe.Lookup(name.Name) == nil {
		return
	}
	rows, length := literal.Elts, len(literal.Elts)
	if i := slices.IndexFunc(pkg.unread, func(u unread) bool { return u.brace == literal.Lbrace && u.text != nil }); i >= 0 {
		rows, length = []ast.Expr{&unreadNumbers{text: pkg.unread[i].text}}, pkg.unread[i].numbers
		pkg.unread = slices.Delete(pkg.unread, i, i+1)
	} else if length < longList || slices.ContainsFunc(rows, func(e ast.Expr) bool { return numberIn(e) == nil }) {
		return
	}
	pkg.shortened[literal] = rows
	for _, first := range Elements(nil, &ast.CompositeLit{Elts: rows}, types.Typ[types.Invalid]) {
		setRows(literal, []ast.Expr{first}, length)
		break
	}
}

// plainIn is like numberIn, and takes a string too.
func plainIn(e ast.Expr) *ast.BasicLit {
	if plain, ok := e.(*ast.BasicLit); ok {
		return plain
	}
	return numberIn(e)
}

// numberIn returns the number that e is, or is the negation of, or else nil.
func numberIn(e ast.Expr) *ast.BasicLit {
	if sign, ok := e.(*ast.UnaryExpr); ok && sign.Op == token.SUB {
		e = sign.X
	}
	if number, ok := e.(*ast.BasicLit); ok && number.Kind != token.STRING {
		return number
	}
	return nil
}

// Constant returns the value of a constant in a Literal, and nil for nil.
func Constant(info *types.Info, e ast.Expr) constant.Value {
	plain := plainIn(e)
	if plain == nil {
		return info.Types[e].Value
	}
	value := constant.MakeFromLiteral(plain.Value, plain.Kind, 0)
	if e != plain {
		return constant.UnaryOp(token.SUB, value, 0)
	}
	return value
}

func countElements(n ast.Node) (count int) {
	ast.Inspect(n, func(n ast.Node) bool {
		if literal, ok := n.(*ast.CompositeLit); ok {
			count += len(literal.Elts)
		}
		return count <= maxElements
	})
	return count
}

func countRows(rows []ast.Expr) int {
	if len(rows) == 1 {
		return 0 // they are unread numbers
	}
	return countElements(&ast.CompositeLit{Elts: rows})
}

// TooLarge reports whether a package variable's literal was past the limit, and so was not read.
func (p *Program) TooLarge(v *types.Var) bool {
	return slices.ContainsFunc(p.byTypes[v.Pkg()].huge, func(spec ast.Spec) bool { return spec.Pos() <= v.Pos() && v.Pos() < spec.End() })
}

func (pkg *Package) setLiteralsAside() {
	pkg.literals = map[*types.Var]ast.Expr{}
	pkg.Info.InitOrder = slices.DeleteFunc(pkg.Info.InitOrder, func(init *types.Initializer) bool {
		literal, ok := init.Rhs.(*ast.CompositeLit)
		whole, v := pkg.shortened[literal], init.Lhs[0]
		limit := mostElements(pkg.Info, init.Rhs)
		switch data := ok && isTable(pkg.Info, literal, v.Type(), whole != nil || countElements(literal) >= longList); {
		case data && whole != nil:
			pkg.literals[v] = &ast.CompositeLit{Elts: whole}
		case data:
			pkg.literals[v] = literal
		case !pkg.Standard && (countElements(init.Rhs) > limit || countRows(whole) > limit):
			for _, v := range init.Lhs {
				pkg.uncomputed = append(pkg.uncomputed, v)
				pkg.broken[v] = types.Error{Pos: v.Pos(), Msg: fmt.Sprintf("its literal is more than data, and has more than the limit of %d elements", limit)}
			}
		case whole != nil:
			pkg.broken[v] = types.Error{Pos: v.Pos(), Msg: "a long list of numbers is put in an interface here; give it a variable of its own"}
		default:
			return false
		}
		return true
	})
}

// mostElements returns the limit of an initialiser that is more than data.
func mostElements(info *types.Info, e ast.Expr) int {
	literal, ok := e.(*ast.CompositeLit)
	if !ok || info.TypeOf(e) == nil || !isMap(info.TypeOf(e)) {
		return maxComputed
	}
	for _, row := range literal.Elts {
		pair, ok := row.(*ast.KeyValueExpr)
		if !ok || info.Types[pair.Key].Value == nil {
			return maxComputed
		}
		inner, _ := pair.Value.(*ast.CompositeLit)
		if empty := inner != nil && len(inner.Elts) == 0; info.Types[pair.Value].Value == nil && !empty { // as in a set
			return maxComputed
		}
	}
	return maxBuilt
}

// Uncomputed reports whether a package variable's literal is too much code to run at compile time.
func (p *Program) Uncomputed(v *types.Var) bool {
	return slices.Contains(p.byTypes[v.Pkg()].uncomputed, v)
}

// Literal returns a package variable's initialiser if that is only data, and what its expressions mean.
func (p *Program) Literal(v *types.Var) (ast.Expr, *types.Info) {
	pkg := p.byTypes[v.Pkg()]
	return pkg.literals[v], pkg.Info
}

// DropLiterals frees the rows of all tables. No kernel may be translated after it.
func (p *Program) DropLiterals() {
	for _, pkg := range p.loaded {
		pkg.literals, pkg.shortened = nil, nil
	}
	p.abridged.Clear()
}

// isTable reports whether a variable's literal is data. In a long one, interface values may be. In a short
// one they stay apart, so that a kernel which picks one by a constant is compiled for its type alone.
func isTable(info *types.Info, literal *ast.CompositeLit, t types.Type, long bool) bool {
	return !types.IsInterface(t) && isData(info, literal, t, long)
}

// DynamicType returns the type that a constant or a literal in a table gives an interface value, and nil for nil.
func DynamicType(info *types.Info, e ast.Expr) types.Type {
	if plain := plainIn(e); plain != nil {
		return plainTypes[plain.Kind]
	}
	switch literal := LiteralIn(e); {
	case literal == nil && info.Types[e].IsNil():
		return nil
	case literal == nil:
		return types.Default(info.TypeOf(e))
	case e == literal:
		return info.TypeOf(literal.Type)
	default:
		return types.NewPointer(info.TypeOf(literal.Type))
	}
}

var plainTypes = map[token.Token]types.Type{
	token.INT: types.Typ[types.Int], token.FLOAT: types.Typ[types.Float64], token.IMAG: types.Typ[types.Complex128],
	token.CHAR: types.Universe.Lookup("rune").Type(), token.STRING: types.Typ[types.String],
}

// isData reports whether an expression, as a value of type t, is a constant, nil, or a literal of an array,
// slice or struct of those, or the address of such a literal. With boxes it may have interface values too.
func isData(info *types.Info, e ast.Expr, t types.Type, boxes bool) bool {
	literal := LiteralIn(e)
	switch meaning := info.Types[e]; {
	case meaning.IsNil():
		return true
	case types.IsInterface(t):
		known := meaning.Type != nil && (literal != nil || meaning.Value != nil)
		// One that lay directly in another would make their pool's values nest without end, and they could not be compared.
		return boxes && known && isData(info, e, DynamicType(info, e), !holds(DynamicType(info, e), types.IsInterface))
	case isUnsafe(t):
		return false
	case literal == nil:
		return meaning.Value != nil
	}
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		t = pointer.Elem()
	}
	if isMap(t) {
		return false
	}
	for i, element := range Elements(info, literal, t) {
		var part types.Type
		if fields, ok := t.Underlying().(*types.Struct); ok {
			part = fields.Field(int(i)).Type()
		} else {
			part = t.Underlying().(interface{ Elem() types.Type }).Elem()
		}
		if !isData(info, element, part, boxes) {
			return false
		}
	}
	return true
}

func isMap(t types.Type) bool {
	_, ok := t.Underlying().(*types.Map)
	return ok
}

// LiteralIn returns the composite literal that e is, or is the address of. It is nil for any other expression.
func LiteralIn(e ast.Expr) *ast.CompositeLit {
	if address, ok := e.(*ast.UnaryExpr); ok && address.Op == token.AND {
		e = address.X
	}
	literal, _ := e.(*ast.CompositeLit)
	return literal
}

// Elements yields the elements of a literal of an array, slice or struct type, each with its index or the number of its field.
func Elements(info *types.Info, literal *ast.CompositeLit, t types.Type) iter.Seq2[int64, ast.Expr] {
	fields, isStruct := t.Underlying().(*types.Struct)
	return func(yield func(int64, ast.Expr) bool) {
		var i int64
		for _, e := range literal.Elts {
			if all, ok := e.(*unreadNumbers); ok {
				all.read(yield)
				return
			}
			if pair, ok := e.(*ast.KeyValueExpr); ok && isStruct {
				e, i = pair.Value, 0
				for fields.Field(int(i)).Name() != pair.Key.(*ast.Ident).Name {
					i++
				}
			} else if ok {
				e = pair.Value
				i, _ = constant.Int64Val(constant.ToInt(info.Types[pair.Key].Value))
			}
			if !yield(i, e) {
				return
			}
			i++
		}
	}
}
