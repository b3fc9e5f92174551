package source

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/token"
	"os"
	"slices"

	"github.com/gokiln/kiln/internal/abi/stored"
)

// maxFileBytes has room for the largest table, with a line for each of its bytes.
const maxFileBytes = 128 << 20

// An unread list was kept from the parser for its length. Unless it is a table of plain numbers, it is past the limit.
type unread struct {
	brace   token.Pos
	numbers int    // as in a stored.HugeList
	text    []byte // of those, unless they are too many
}

// An abridged file has blanks in place of its huge lists, whose places count from its start.
type abridged struct {
	text  []byte
	lists []unread
}

// Read returns a file's text, from the overlay if it is there. Lists that no parser should see are blank.
func (p *Program) Read(path string) ([]byte, error) {
	if known, ok := p.abridged.Load(path); ok {
		return known.(*abridged).text, nil
	}
	text, lent := p.config.Overlay[path]
	if !lent {
		if info, err := os.Stat(path); err == nil && info.Size() > maxFileBytes {
			return nil, fmt.Errorf("%s has more than the limit of %d MiB for a file of source", ShortPath(path), maxFileBytes>>20)
		}
		var err error
		if text, err = os.ReadFile(path); err != nil {
			return nil, err
		}
	}
	huge := stored.HugeLists(text)
	if len(huge) == 0 || p.config.Initialises {
		return text, nil
	}
	if lent {
		text = bytes.Clone(text)
	}
	p.abridged.Store(path, abridge(text, huge))
	return text, nil
}

// abridge overwrites the lists in text.
func abridge(text []byte, huge []stored.HugeList) *abridged {
	a := &abridged{text: text}
	for _, list := range huge {
		u := unread{brace: token.Pos(list.Start - 1), numbers: list.Numbers}
		if 0 < u.numbers && u.numbers <= stored.MaxNumbers {
			u.text = bytes.Clone(text[list.Start:list.End])
		}
		a.lists = append(a.lists, u)
	}
	// The parser keeps eight bytes for each line. So a list becomes one line, unless the file counts its lines in its own way.
	renumbered := bytes.Contains(text, []byte("//line ")) || bytes.Contains(text, []byte("/*line "))
	stored.Blank(text, huge)
	if renumbered {
		return a
	}
	for _, list := range slices.Backward(huge) {
		joinLines(text[:list.End], list.Start)
	}
	return a
}

// joinLines makes one line of the blanks that run from start to the end of text. A directive keeps the place of what follows.
func joinLines(text []byte, start int) {
	line, column := 1+bytes.Count(text, []byte("\n")), len(text)-bytes.LastIndexByte(text, '\n')
	for i := start; i < len(text); i++ {
		text[i] = ' '
	}
	directive := fmt.Sprintf("/*line :%d:%d*/", line, column)
	copy(text[len(text)-len(directive):], directive)
}

// takeUnread strikes off the unread lists that n holds. It reports whether there were any, and the most numbers in one.
func (pkg *Package) takeUnread(n ast.Node) (found bool, numbers int) {
	pkg.unread = slices.DeleteFunc(pkg.unread, func(u unread) bool {
		held := n.Pos() <= u.brace && u.brace < n.End()
		if held {
			found, numbers = true, max(numbers, u.numbers)
		}
		return held
	})
	return found, numbers
}

// unreadNumbers stands for all the elements of a literal.
type unreadNumbers struct {
	ast.BadExpr
	text []byte
}

// read yields each number with its index.
func (u *unreadNumbers) read(yield func(int64, ast.Expr) bool) {
	s := stored.ScanWithoutLines(u.text)
	for i, last := int64(0), token.ILLEGAL; last != token.EOF; {
		_, kind, spelling := s.Scan()
		if kind.IsLiteral() {
			var e ast.Expr = &ast.BasicLit{Kind: kind, Value: spelling}
			if last == token.SUB {
				e = &ast.UnaryExpr{Op: token.SUB, X: e}
			}
			if !yield(i, e) {
				return
			}
			i++
		}
		last = kind
	}
}
