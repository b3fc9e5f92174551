package embedded

import (
	"fmt"
	"hash/fnv"
	"strings"
)

// Declarations holds the top-level declarations of a file as tokens, with no comments but Kiln's
// directives. The keys are "Name", "Type.Method" and, for an import, the quoted path. The names
// of a parenthesised group share the whole group, since a constant's value depends on its place.
type Declarations map[string][]Token

// Declare splits a Go file. Text that is not valid Go gives some result.
func Declare(source []byte) Declarations {
	decls, depth := Declarations{}, 0
	var directives, tokens []Token
	for _, t := range scan(string(source)) {
		switch {
		case t.Kind == "COMMENT":
			if strings.HasPrefix(t.Text, "//kiln:") {
				t.Text = strings.TrimSpace(t.Text)
				directives = append(directives, t)
			}
		case t.Kind == ";" && depth == 0:
			decls.add(tokens, directives)
			directives, tokens = nil, nil
		default:
			tokens = append(tokens, t)
			depth += nesting(t.Kind)
		}
	}
	return decls
}

func nesting(kind string) int {
	switch kind {
	case "(", "[", "{":
		return 1
	case ")", "]", "}":
		return -1
	}
	return 0
}

func (d Declarations) add(tokens, directives []Token) {
	if len(tokens) < 2 {
		return
	}
	switch tokens[0].Kind {
	case "func":
		d[functionKey(tokens[1:])] = append(tokens, directives...)
	case "import":
		for i, t := range tokens {
			if t.Kind != "STRING" || len(t.Text) < 2 {
				continue
			}
			key := `"` + t.Text[1:len(t.Text)-1] + `"`
			if before := tokens[i-1].Kind; before == "IDENT" || before == "." {
				d[key] = append(d[key], tokens[i-1])
			}
			d[key] = append(d[key], t)
		}
	case "const", "var", "type":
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
		case t.Kind == "IDENT" && depth == 0:
			return receiver + t.Text
		case t.Kind == "IDENT" && depth == 1:
			receiver = t.Text + "."
		}
	}
	return ""
}

// declaredNames is given what follows "const", "var" or "type".
func declaredNames(tokens []Token) (names []string) {
	if tokens[0].Kind == "(" {
		tokens = tokens[1:]
	}
	depth, inNames, afterName := 0, true, false
	for _, t := range tokens {
		depth += nesting(t.Kind)
		switch {
		case t.Kind == ";" && depth == 0:
			inNames, afterName = true, false
		case inNames && !afterName && t.Kind == "IDENT":
			names, afterName = append(names, t.Text), true
		case inNames && t.Kind == ",":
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
			if tokens[0].Kind != "func" || t.Kind == "COMMENT" {
				t.Line = 0
			}
			if t.Kind == ";" {
				t.Text, t.Line = "", 0
			}
			fmt.Fprintln(sum, t.Line, t.Kind, t.Text)
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}
