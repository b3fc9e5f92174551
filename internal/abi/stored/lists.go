package stored

import (
	"bytes"
	"go/scanner"
	"go/token"
)

// MaxElements is the most that the literals of one declaration may have, unless they are a list of plain numbers.
const MaxElements = 1 << 21

// MaxNumbers is the most that such a list may have, which is the most bytes in a table.
const MaxNumbers = 1 << 24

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
	s, skipped := ScanWithoutLines(text), token.Pos(0)
	for {
		at, kind, _ := s.Scan()
		at += skipped
		g, begins := &open[len(open)-1], last == token.LBRACE || last == token.COMMA
		switch {
		case kind == token.EOF:
			return lists
		case kind == token.LBRACE:
			g.mixed = true
			length, commas := hopelessRun(text[at:])
			open = append(open, group{start: int(at), commas: commas, numbers: commas})
			if length > 0 {
				skipped = at + token.Pos(length)
				s = ScanWithoutLines(text[skipped:])
			}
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

// hopelessRun returns the length of the numbers that text starts with, up to their last comma, if they are
// more than MaxNumbers. The scanner would take seconds over them.
func hopelessRun(text []byte) (length, commas int) {
	inNumber := false
scan:
	for i, c := range text {
		switch {
		case '0' <= c && c <= '9':
			inNumber = true
		case c == ',':
			inNumber, length, commas = false, i+1, commas+1
		case c <= ' ' || c == '-':
			inNumber = false
		case c != '.' && !(inNumber && ('a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c == '+')):
			break scan
		}
	}
	if commas <= MaxNumbers {
		return 0, 0
	}
	return length, commas
}

// ScanWithoutLines returns a scanner that keeps no table of lines. Its positions are offsets plus one.
func ScanWithoutLines(text []byte) *scanner.Scanner {
	s, file := new(scanner.Scanner), token.NewFileSet().AddFile("", 1, len(text))
	file.AddLine(len(text) - 1) // after which it takes no earlier one
	s.Init(file, text, nil, 0)
	return s
}

// Blank overwrites the lists with spaces. All else keeps its line and column.
func Blank(text []byte, lists []HugeList) {
	for _, list := range lists {
		for i := list.Start; i < list.End; i++ {
			if text[i] != '\n' {
				text[i] = ' '
			}
		}
	}
}

// withoutNumbers returns text with blanks for the huge lists that mention no name.
func withoutNumbers(text []byte) []byte {
	var plain []HugeList
	for _, list := range HugeLists(text) {
		if list.Numbers > 0 {
			plain = append(plain, list)
		}
	}
	if len(plain) > 0 {
		text = bytes.Clone(text)
		Blank(text, plain)
	}
	return text
}
