package abi

import (
	"fmt"
	"path"
	"strings"
)

// A Fault is what would have been a panic in Go.
type Fault struct {
	Kernel  string
	File    string // without its folder
	Line    int
	Message string
	Calls   string // that led from the kernel to the line, innermost first, each made by CallLine
	Place
}

// A Place is the part of a launch that faulted. The zero Place is unknown.
type Place struct {
	Rank          int // how many axes Index has; 0 for a group kernel
	Index         [3]int
	Grouped       bool // Group and Thread are set
	Group, Thread [3]int
}

// AtIndex returns the place of an element kernel's index, which has 1 to 3 axes.
func AtIndex(index ...int) Place {
	p := Place{Rank: len(index)}
	copy(p.Index[:], index)
	return p
}

// AtThread returns the place of a group kernel's thread.
func AtThread(group, thread [3]int) Place { return Place{Grouped: true, Group: group, Thread: thread} }

// CallLine describes one call on the way from a kernel to a fault.
func CallLine(callee, caller, file string, line int) string {
	return fmt.Sprintf("%s is called by %s at %s:%d\n", callee, caller, path.Base(file), line)
}

func (f *Fault) Error() string {
	var out strings.Builder
	fmt.Fprintf(&out, "kiln: kernel %s: ", f.Kernel)
	if f.File != "" {
		fmt.Fprintf(&out, "%s:%d: ", f.File, f.Line)
	}
	out.WriteString(f.Message)
	switch {
	case f.Grouped:
		fmt.Fprintf(&out, " (in thread %s of group %s)", coordinates(f.Thread[:]), coordinates(f.Group[:]))
	case f.Rank > 0:
		fmt.Fprintf(&out, " (at index %s)", coordinates(f.Index[:f.Rank]))
	}
	for call := range strings.Lines(f.Calls) {
		out.WriteString("\n\t" + strings.TrimSuffix(call, "\n"))
	}
	return out.String()
}

// coordinates spells axes as "3,0,1".
func coordinates(axes []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(axes), "[]"), " ", ",")
}
