package embedded

import (
	"fmt"
	"go/scanner"
	"go/token"
	"hash/fnv"
	"strconv"
	"strings"
)

// A Token is a word of Go source.
type Token struct {
	Kind         token.Token
	Text         string
	Line, Offset int
}

// Declarations holds the top-level declarations of a file as tokens, with no comments but Kiln's
// directives. The keys are "Name", "Type.Method" and, for an import, the quoted path. The names
// of a parenthesised group share the whole group, since a constant's value depends on its place.
type Declarations map[string][]Token

// Declare splits a Go file. Text that is not valid Go gives some result.
func Declare(source []byte) Declarations {
	file := token.NewFileSet().AddFile("", -1, len(source))
	var s scanner.Scanner
	s.Init(file, source, nil, scanner.ScanComments)
	decls := Declarations{}
	var directives, tokens []Token
	for depth := 0; ; {
		pos, kind, text := s.Scan()
		t := Token{kind, text, file.PositionFor(pos, false).Line, file.Offset(pos)}
		switch {
		case kind == token.EOF:
			return decls
		case kind == token.COMMENT:
			if strings.HasPrefix(text, "//kiln:") {
				t.Text = strings.TrimSpace(text)
				directives = append(directives, t)
			}
		case kind == token.SEMICOLON && depth == 0:
			decls.add(tokens, directives)
			directives, tokens = nil, nil
		default:
			tokens = append(tokens, t)
			depth += nesting(kind)
		}
	}
}

func nesting(kind token.Token) int {
	switch kind {
	case token.LPAREN, token.LBRACK, token.LBRACE:
		return 1
	case token.RPAREN, token.RBRACK, token.RBRACE:
		return -1
	}
	return 0
}

func (d Declarations) add(tokens, directives []Token) {
	if len(tokens) < 2 {
		return
	}
	switch tokens[0].Kind {
	case token.FUNC:
		d[functionKey(tokens[1:])] = append(tokens, directives...)
	case token.IMPORT:
		for i, t := range tokens {
			if path, err := strconv.Unquote(t.Text); t.Kind == token.STRING && err == nil {
				if before := tokens[i-1].Kind; before == token.IDENT || before == token.PERIOD {
					d[strconv.Quote(path)] = append(d[strconv.Quote(path)], tokens[i-1])
				}
				d[strconv.Quote(path)] = append(d[strconv.Quote(path)], t)
			}
		}
	case token.CONST, token.VAR, token.TYPE:
		for _, name := range declaredNames(tokens[1:]) {
			d[name] = tokens
		}
	}
}

// functionKey is given what follows "func".
func functionKey(tokens []Token) string {
	receiver, depth := "", 0
	for _, t := range tokens {
		depth += nesting(t.Kind)
		switch {
		case t.Kind == token.IDENT && depth == 0:
			return receiver + t.Text
		case t.Kind == token.IDENT && depth == 1:
			receiver = t.Text + "."
		}
	}
	return ""
}

// declaredNames is given what follows "const", "var" or "type".
func declaredNames(tokens []Token) (names []string) {
	if tokens[0].Kind == token.LPAREN {
		tokens = tokens[1:]
	}
	depth, inNames, afterName := 0, true, false
	for _, t := range tokens {
		depth += nesting(t.Kind)
		switch {
		case t.Kind == token.SEMICOLON && depth == 0:
			inNames, afterName = true, false
		case inNames && !afterName && t.Kind == token.IDENT:
			names, afterName = append(names, t.Text), true
		case inNames && t.Kind == token.COMMA:
			afterName = false
		default:
			inNames = false
		}
	}
	return names
}

// Digest sums up the declarations with these keys. Comments, spacing and line endings do not
// count. The lines of a function do, since faults name them.
func (d Declarations) Digest(keys []string) string {
	sum := fnv.New64a()
	done := map[*Token]bool{}
	for _, key := range keys {
		tokens := d[key]
		fmt.Fprintln(sum, key, len(tokens))
		if len(tokens) == 0 || done[&tokens[0]] {
			continue
		}
		done[&tokens[0]] = true
		for _, t := range tokens {
			if tokens[0].Kind != token.FUNC || t.Kind == token.COMMENT {
				t.Line = 0
			}
			if t.Kind == token.SEMICOLON {
				t.Text, t.Line = "", 0
			}
			fmt.Fprintln(sum, t.Line, t.Kind, t.Text)
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}
