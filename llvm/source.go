package llvm

import (
	"fmt"
	"sort"
	"strings"
	"sync"
)

// A Pos is a place in the text that a module was parsed from: a byte offset plus one.
// The zero Pos is no place.
type Pos uint32

// A Source is the file that a module was read from.
type Source struct {
	Name string
	Text string // empty for bitcode
	// PointeeError is what LLVM 14 has against text whose typed pointers had to be read as
	// opaque ones, and PointeePos is where. Otherwise it is empty.
	PointeeError string
	PointeePos   Pos

	once  sync.Once
	lines []uint32
}

// Locate returns the line and column of pos, counted from 1, and the text of that line.
// The line is 0 if there is no such place.
func (s *Source) Locate(pos Pos) (line, col int, text string) {
	if s == nil || pos == 0 || int(pos) > len(s.Text)+1 {
		return 0, 0, ""
	}
	s.once.Do(func() {
		at := uint32(0)
		for text := range strings.SplitSeq(s.Text, "\n") {
			s.lines = append(s.lines, at)
			at += uint32(len(text)) + 1
		}
	})
	line = sort.Search(len(s.lines), func(i int) bool { return s.lines[i] >= uint32(pos) })
	start, end := int(s.lines[line-1]), len(s.Text)
	if line < len(s.lines) {
		end = int(s.lines[line]) - 1
	}
	return line, int(pos) - start, strings.TrimSuffix(s.Text[start:end], "\r")
}

// Place returns "file:line:col" for pos, or as much of that as is known.
func (s *Source) Place(pos Pos) string {
	if s == nil {
		return ""
	}
	if line, col, _ := s.Locate(pos); line > 0 {
		return fmt.Sprintf("%s:%d:%d", s.Name, line, col)
	}
	return s.Name
}
