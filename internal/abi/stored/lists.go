package stored

import (
	"bytes"
	"go/scanner"
	"go/token"
)

// MaxElements is the most that the literals of one declaration may have, unless they are a list of plain numbers.
const MaxElements = 1 << 21

// A HugeList is text in braces with more than MaxElements commas. Go's parser would take 80 bytes for each.
type HugeList struct {
	Start, End int // the offsets of what lies between the braces
	Numbers    int // how many it has, if it is only numbers that may be negated
}

// HugeLists returns those of a file's text that hold no other.
func HugeLists(text []byte) (lists []HugeList) {
	if bytes.Count(text, []byte(",")) < MaxElements {
		return nil
	}
	type group struct {
		start, commas, numbers int
		mixed, holdsHuge       bool
	}
	open, last := []group{{}}, token.ILLEGAL
	s := ScanWithoutLines(text)
	for {
		at, kind, _ := s.Scan()
		g, begins := &open[len(open)-1], last == token.LBRACE || last == token.COMMA
		switch {
		case kind == token.EOF:
			return lists
		case kind == token.LBRACE:
			g.mixed = true
			open = append(open, group{start: int(at)})
		case kind == token.RBRACE && len(open) > 1:
			open = open[:len(open)-1]
			outer, huge := &open[len(open)-1], max(g.commas, g.numbers) > MaxElements
			if g.mixed {
				g.numbers = 0
			}
			if huge && !g.holdsHuge {
				lists = append(lists, HugeList{g.start, int(at) - 1, g.numbers})
			}
			outer.commas, outer.holdsHuge = outer.commas+g.commas, outer.holdsHuge || huge
		case kind == token.COMMA:
			g.commas++
		case kind == token.SUB && begins:
		case token.INT <= kind && kind <= token.CHAR && (begins || last == token.SUB):
			g.numbers++
		default:
			g.mixed = true
		}
		last = kind
	}
}

// ScanWithoutLines returns a scanner that keeps no table of lines. Its positions are offsets plus one.
func ScanWithoutLines(text []byte) *scanner.Scanner {
	s, file := new(scanner.Scanner), token.NewFileSet().AddFile("", 1, len(text))
	file.AddLine(len(text) - 1) // after which it takes no earlier one
	s.Init(file, text, nil, 0)
	return s
}

// Blank returns a copy of text with spaces in place of the lists. All else keeps its line and column.
func Blank(text []byte, lists []HugeList) []byte {
	if len(lists) > 0 {
		text = bytes.Clone(text)
	}
	for _, list := range lists {
		for i := list.Start; i < list.End; i++ {
			if text[i] != '\n' {
				text[i] = ' '
			}
		}
	}
	return text
}

// withoutNumbers blanks the huge lists that mention no name.
func withoutNumbers(text []byte) []byte {
	var plain []HugeList
	for _, list := range HugeLists(text) {
		if list.Numbers > 0 {
			plain = append(plain, list)
		}
	}
	return Blank(text, plain)
}
