package source

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strconv"
)

// The rows of a long table mostly differ only in their numbers and strings, which mean the same wherever
// they stand. So go/types is shown one row of each pattern. Of
//
//	{"a", 1.5, true}, {"b", 2.5, true}, {"c", 0.5, false}
//
// it sees the first and the third. The second gets the first's very node for true, which go/types then knows.

// shortenTables leaves one row of each pattern in the long tables that no code will build.
func (p *Program) shortenTables(pkg *Package, config types.Config, syntax []*ast.File, specs []*ast.ValueSpec) {
	type table struct {
		*ast.CompositeLit
		name   *ast.Ident
		rows   []ast.Expr
		models []int // for each row, the first with its pattern; nil if they have keys
	}
	var tables []table
	for _, spec := range specs {
		for i, e := range spec.Values[:min(len(spec.Values), len(spec.Names))] {
			literal, ok := e.(*ast.CompositeLit)
			if !ok || len(literal.Elts) < manyRows {
				continue
			}
			models, distinct := findModels(literal.Elts)
			tables = append(tables, table{literal, spec.Names[i], literal.Elts, models})
			if literal.Elts = nil; models != nil {
				setRows(literal, distinct, len(models))
			}
		}
	}
	if len(tables) == 0 {
		return
	}
	info, faulty := p.checkDeclarations(pkg, config, syntax)
	for _, t := range tables {
		v := info.Defs[t.name]
		sound := v != nil && (validity{}).holds(v.Type()) && !slices.ContainsFunc(faulty, func(at token.Pos) bool { return t.Pos() <= at && at < t.End() })
		switch {
		case sound && t.models != nil && isData(info, t.CompositeLit, v.Type()):
			for i, model := range t.models {
				t.rows[i] = withNamesOf(t.rows[model], t.rows[i])
			}
		case countRows(t.rows) <= maxBuilt, t.models == nil && !(sound && isMap(v.Type())):
			t.Elts = t.rows
			continue
		}
		pkg.shortened[t.CompositeLit] = t.rows
	}
}

// findModels returns for each row the first that has its pattern, and those first rows. They are nil if the rows have keys.
func findModels(rows []ast.Expr) (models []int, distinct []ast.Expr) {
	first := map[string]int{}
	var pattern []byte
	for i, row := range rows {
		if _, keyed := row.(*ast.KeyValueExpr); keyed {
			return nil, nil
		}
		pattern = appendPattern(pattern[:0], row)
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
