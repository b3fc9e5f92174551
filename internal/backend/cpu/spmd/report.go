package spmd

import (
	"github.com/gokiln/kiln/ir"
)

// A Report says what became of a kernel.
type Report struct {
	Lanes   int    // in a gang
	OneLane string // why there is only one, if so
	Notes   []Note
}

// A Note is an instruction that is slower than it might be.
type Note struct {
	Kind  NoteKind
	Value *ir.Value
}

// A NoteKind says in what way.
type NoteKind string

// The kinds of note.
const (
	Gather     NoteKind = "gather"
	Scatter    NoteKind = "scatter"
	LaneByLane NoteKind = "lane by lane"
)

// note records what the usual path does. The general copy of the code is that only if there is no other.
func (g *gang) note(v *ir.Value, kind NoteKind) {
	if g.lanes > 1 && g.fallback == 0 && !g.f.Cold() && (g.speculative || !g.hasFullCopy) {
		g.program.Scatters = g.program.Scatters || kind != LaneByLane
		g.summary.Notes = append(g.summary.Notes, Note{kind, v})
	}
}
