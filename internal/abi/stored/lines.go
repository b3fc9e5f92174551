package stored

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"maps"
	"path"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// A Name is that of a top-level declaration in a program.
type Name struct {
	Package string // the import path
	Key     string // see [Syntax]
}

// A Layout is how a declaration lies in its file.
type Layout struct {
	File   string // the base name
	Line   int    // the first
	Tokens []int  // how many start on each line
}

// Lines has the layout of each declaration that stored IR has places in.
type Lines map[Name]Layout

// find returns a token's line, and its file as the import path and the base name.
func (l Lines) find(token Token) (file string, line int, err error) {
	layout, before := l[token.Name], 0
	for i, count := range layout.Tokens {
		before += count
		if token.Number < before {
			return token.Package + "/" + layout.File, layout.Line + i, nil
		}
	}
	return "", 0, fmt.Errorf("the table of lines lacks a part of %s", token.Key)
}

var linesHeading = []string{"file", "declaration", "lines skipped", "tokens on each line"}

// linesInRow keeps rows short, so that a small edit gives a small diff.
const linesInRow = 32

// Encode returns the table as CSV. A row counts its lines from the end of the row above it, so
// moving all the code of a file changes one number. Only the first row of a file names it.
func (l Lines) Encode() []byte {
	file := func(n Name) string { return n.Package + "/" + l[n].File }
	names := slices.Collect(maps.Keys(l))
	sort.Slice(names, func(i, j int) bool {
		a, b := names[i], names[j]
		return cmp.Or(strings.Compare(file(a), file(b)), l[a].Line-l[b].Line, strings.Compare(a.Key, b.Key)) < 0
	})
	var text bytes.Buffer
	out := csv.NewWriter(&text)
	out.Write(linesHeading)
	current, next := "", 1
	for _, name := range names {
		heading, line := "", l[name].Line
		if file(name) != current {
			heading, current, next = file(name), file(name), 1
		}
		for counts := range slices.Chunk(l[name].Tokens, linesInRow) {
			out.Write([]string{heading, name.Key, strconv.Itoa(line - next), strings.Trim(fmt.Sprint(counts), "[]")})
			line += len(counts)
			heading, next = "", line
		}
	}
	out.Flush()
	return text.Bytes()
}

// DecodeLines reads what Encode wrote.
func DecodeLines(text string) (Lines, error) {
	in := csv.NewReader(strings.NewReader(text))
	in.FieldsPerRecord = len(linesHeading)
	rows, err := in.ReadAll()
	if err != nil {
		return nil, damaged(err)
	}
	lines, file, next := Lines{}, "", 1
	for _, row := range rows[min(1, len(rows)):] {
		if row[0] != "" {
			file, next = row[0], 1
		}
		skipped, err := strconv.Atoi(row[2])
		if err != nil {
			return nil, damaged(err)
		}
		next += skipped
		name := Name{path.Dir(file), row[1]}
		layout, begun := lines[name]
		if !begun {
			layout = Layout{File: path.Base(file), Line: next}
		}
		for word := range strings.FieldsSeq(row[3]) {
			count, err := strconv.Atoi(word)
			if err != nil {
				return nil, damaged(err)
			}
			layout.Tokens = append(layout.Tokens, count)
			next++
		}
		lines[name] = layout
	}
	return lines, nil
}

// Lines returns the part of a table that is about the kernel's own declarations.
func (s *Sources) Lines(all Lines) Lines {
	own := Lines{}
	for _, p := range s.Packages {
		for key := range p.Digests {
			if layout, ok := all[Name{p.Path, key}]; ok {
				own[Name{p.Path, key}] = layout
			}
		}
	}
	return own
}
