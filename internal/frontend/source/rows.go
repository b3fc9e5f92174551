package source

import (
	"go/ast"
	"go/token"
	"go/types"
	"reflect"
	"slices"
	"strconv"
)

// The rows of a long table mostly differ only in their numbers and strings, which mean the same wherever
// they stand. So go/types is shown one row of each pattern. Of
//
//	{"a", 1.5, true}, {"b", 2.5, true}, {"c", 0.5, false}
//
// it sees the first and the third. The second gets the first's very node for true, which go/types then knows.

// A longTable is a package variable's literal of many rows.
type longTable struct {
	*ast.CompositeLit
	name   *ast.Ident
	rows   []ast.Expr
	models []int // for each row, the first with its pattern
}

func longTables(specs []*ast.ValueSpec) (tables []*longTable) {
	for _, spec := range specs {
		for i, e := range spec.Values[:min(len(spec.Values), len(spec.Names))] {
			if literal, ok := e.(*ast.CompositeLit); ok && len(literal.Elts) >= manyRows {
				tables = append(tables, &longTable{CompositeLit: literal, name: spec.Names[i], rows: literal.Elts})
			}
		}
	}
	return tables
}

// isSound reports whether a first check has found the table's type, and no error in it.
func (t *longTable) isSound(info *types.Info, faulty []token.Pos) bool {
	v := info.Defs[t.name]
	return v != nil && (validity{}).holds(v.Type()) && !slices.ContainsFunc(faulty, func(at token.Pos) bool { return t.Pos() <= at && at < t.End() })
}

// sampleCode leaves only a sample of each table that is more than data, and too long for that. The sample
// has a row of each outline, so all that the rows do with package variables can still be seen.
func (p *Program) sampleCode(pkg *Package, config types.Config, syntax []*ast.File, specs []*ast.ValueSpec) {
	tables := slices.DeleteFunc(longTables(specs), func(t *longTable) bool { return countRows(t.rows) <= maxComputed })
	if len(tables) == 0 {
		return
	}
	for _, t := range tables {
		if _, t.Elts = findModels(t.rows, appendOutline); !slices.ContainsFunc(t.Elts, isKeyed) {
			setRows(t.CompositeLit, t.Elts, len(t.rows))
		}
	}
	info, faulty := p.checkDeclarations(pkg, config, syntax)
	for _, t := range tables {
		var past bool
		switch {
		case !t.isSound(info, faulty):
		case isMap(info.TypeOf(t.CompositeLit)):
			past = countRows(t.rows) > mostElements(info, t.CompositeLit)
		case !slices.ContainsFunc(t.rows, isKeyed): // or else the sample may have another length
			past = !isTable(info, t.CompositeLit, info.Defs[t.name].Type(), true)
		}
		if past {
			pkg.shortened[t.CompositeLit] = t.rows
		} else {
			t.Elts = t.rows
		}
	}
}

// appendOutline spells the syntax tree of e, without any of its plain numbers and strings.
func appendOutline(outline []byte, e ast.Expr) []byte {
	ast.Inspect(e, func(n ast.Node) bool {
		switch n := n.(type) {
		case nil:
			outline = append(outline, ')')
		case *ast.Ident:
			outline = append(outline, n.Name...)
		case *ast.UnaryExpr:
			outline = append(outline, n.Op.String()...)
		default:
			outline = append(outline, reflect.TypeOf(n).String()...)
		}
		return true
	})
	return outline
}

func isKeyed(row ast.Expr) bool {
	_, keyed := row.(*ast.KeyValueExpr)
	return keyed
}

// shortenTables leaves one row of each pattern in the long tables that no code will build.
func (p *Program) shortenTables(pkg *Package, config types.Config, syntax []*ast.File, specs []*ast.ValueSpec) {
	tables := slices.DeleteFunc(longTables(specs), func(t *longTable) bool {
		return pkg.shortened[t.CompositeLit] != nil || slices.ContainsFunc(t.rows, isKeyed)
	})
	if len(tables) == 0 {
		return
	}
	for _, t := range tables {
		t.models, t.Elts = findModels(t.rows, appendPattern)
		setRows(t.CompositeLit, t.Elts, len(t.rows))
	}
	info, faulty := p.checkDeclarations(pkg, config, syntax)
	for _, t := range tables {
		switch {
		case t.isSound(info, faulty) && isTable(info, t.CompositeLit, info.Defs[t.name].Type(), true):
			for i, model := range t.models {
				t.rows[i] = withNamesOf(t.rows[model], t.rows[i])
			}
		case countRows(t.rows) <= maxBuilt:
			t.Elts = t.rows
			continue
		}
		pkg.shortened[t.CompositeLit] = t.rows
	}
}

// findModels returns for each row the first that is spelled alike, and those first rows.
func findModels(rows []ast.Expr, spell func([]byte, ast.Expr) []byte) (models []int, distinct []ast.Expr) {
	first := map[string]int{}
	var pattern []byte
	for i, row := range rows {
		pattern = spell(pattern[:0], row)
		model, seen := first[string(pattern)]
		if !seen {
			model, first[string(pattern)], distinct = i, i, append(distinct, row)
		}
		models = append(models, model)
	}
	return models, distinct
}

// appendPattern spells e without the values of its plain numbers and strings.
func appendPattern(pattern []byte, e ast.Expr) []byte {
	if plain := plainIn(e); plain != nil {
		return append(pattern, 0, byte(plain.Kind))
	}
	if pair, ok := e.(*ast.KeyValueExpr); ok {
		return appendPattern(append(appendSpelling(pattern, pair.Key), ':'), pair.Value)
	}
	literal := LiteralIn(e)
	if literal == nil {
		return appendSpelling(pattern, e)
	}
	if e != literal {
		pattern = append(pattern, '&')
	}
	if literal.Type != nil {
		pattern = appendSpelling(pattern, literal.Type)
	}
	pattern = append(pattern, '{')
	for _, element := range literal.Elts {
		pattern = append(appendPattern(pattern, element), ',')
	}
	return append(pattern, '}')
}

// appendSpelling spells e in full. Go's spelling leaves out the insides of literals, so their place stands for those.
func appendSpelling(pattern []byte, e ast.Expr) []byte {
	if name, ok := e.(*ast.Ident); ok {
		return append(pattern, name.Name...)
	}
	ast.Inspect(e, func(n ast.Node) bool {
		switch n.(type) {
		case *ast.CompositeLit, *ast.FuncLit:
			pattern = strconv.AppendInt(append(pattern, '@'), int64(n.Pos()), 10)
			return false
		}
		return true
	})
	return append(pattern, types.ExprString(e)...)
}

// withNamesOf returns e, with the nodes of a model of its pattern for all but its plain numbers and strings.
func withNamesOf(model, e ast.Expr) ast.Expr {
	pair, keyed := e.(*ast.KeyValueExpr)
	switch literal := LiteralIn(e); {
	case keyed:
		theirs := model.(*ast.KeyValueExpr)
		pair.Key, pair.Value = theirs.Key, withNamesOf(theirs.Value, pair.Value)
	case literal != nil:
		literal.Type = LiteralIn(model).Type
		for i, theirs := range LiteralIn(model).Elts {
			literal.Elts[i] = withNamesOf(theirs, literal.Elts[i])
		}
	case plainIn(e) == nil:
		return model
	}
	return e
}

// setRows gives a list some of its rows, and a key on the last that keeps its length and so its type.
func setRows(list *ast.CompositeLit, rows []ast.Expr, length int) {
	key := &ast.BasicLit{ValuePos: list.Lbrace, Kind: token.INT, Value: strconv.Itoa(length - 1)}
	last := len(rows) - 1
	list.Elts = append(rows[:last:last], &ast.KeyValueExpr{Key: key, Colon: list.Lbrace, Value: rows[last]})
}
