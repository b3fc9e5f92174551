package program

import (
	"fmt"
	"regexp"
	"strings"
)

// A node is a piece of source. Its text is safe whatever its children are: it ends, has no race
// and does nothing that Go leaves unspecified. So they can be changed freely while shrinking.
type node struct {
	text     string // "#" stands for the next child, and "$" for the suffix of package-level names
	children []*node
	role     role
	typ      *typ // of a value
}

type role uint8

const (
	fixed     role = iota
	value          // has no effect and cannot fault
	statement      // may be removed
	list           // of statements
)

// text fills each "#" in format. Nodes become children, and anything else is printed.
func text(format string, args ...any) *node {
	n := &node{}
	pieces := strings.Split(format, "#")
	for i, arg := range args {
		if child, ok := arg.(*node); ok {
			n.children, arg = append(n.children, child), "#"
		}
		n.text += pieces[i] + fmt.Sprint(arg)
	}
	n.text += strings.Join(pieces[len(args):], "?")
	return n
}

func expr(t *typ, format string, args ...any) *node {
	n := text(format, args...)
	n.role, n.typ = value, t
	return n
}

func stmt(format string, args ...any) *node {
	n := text(format+"\n", args...)
	n.role = statement
	return n
}

func joined(nodes []*node, separator string) *node {
	return &node{text: strings.TrimSuffix(strings.Repeat("#"+separator, len(nodes)), separator), children: nodes}
}

func statements(nodes ...*node) *node {
	n := joined(nodes, "")
	n.role = list
	return n
}

func (n *node) write(out *strings.Builder) {
	for i, piece := range strings.Split(n.text, "#") {
		if i > 0 {
			n.children[i-1].write(out)
		}
		out.WriteString(piece)
	}
}

func (n *node) String() string {
	var out strings.Builder
	n.write(&out)
	return out.String()
}

var labelLine = regexp.MustCompile(`^(L\d+):\n`)

// tidy indents the lines, and drops the labels that nothing uses.
func tidy(source string) string {
	var out strings.Builder
	depth := 0
	for line := range strings.Lines(source) {
		if m := labelLine.FindStringSubmatch(line); m != nil && !strings.Contains(source, " "+m[1]+"\n") {
			continue
		}
		if line[0] == '}' {
			depth--
		}
		indent := depth
		if strings.HasSuffix(line, ":\n") || line == "\n" {
			indent = max(0, depth-1)
		}
		out.WriteString(strings.Repeat("\t", indent) + line)
		if strings.HasSuffix(line, "{\n") {
			depth++
		}
	}
	return out.String()
}
