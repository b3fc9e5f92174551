package mir

import (
	"fmt"
	"strings"

	"github.com/gokiln/kiln/internal/abi"
)

// Code is what an Encoder has written so far.
type Code struct {
	Bytes []byte
	// Listing, unless it is nil, gets the same in the syntax of LLVM's assembler.
	Listing *strings.Builder
	Labels  map[int]int // their offsets
}

// The labels that every function has, beside those of its blocks.
const (
	StartLabel  = -1 - iota // where the host calls first
	ResumeLabel             // and after a pause
	PauseLabel              // of the routine that pauses
	FirstLocalLabel
	BodyLabel = 1
)

// Mark puts a label here.
func (c *Code) Mark(label int) {
	if c.Labels == nil {
		c.Labels = map[int]int{}
	}
	c.Labels[label] = len(c.Bytes)
	if c.Listing != nil {
		fmt.Fprintf(c.Listing, "%s:\n", LabelName(label))
	}
}

// LabelName returns a label as a listing has it.
func LabelName(label int) string {
	switch {
	case label > 0:
		return fmt.Sprint(".L", label)
	case label <= FirstLocalLabel:
		return fmt.Sprint(".Lskip", FirstLocalLabel-label)
	}
	return [...]string{".Lstart", ".Lresume", ".Lpause"}[StartLabel-label]
}

// Fill gives p the code, whose jumps must be resolved.
func (c *Code) Fill(p *abi.MachineProgram) {
	p.Code, p.Start, p.Resume, p.Body = c.Bytes, c.Labels[StartLabel], c.Labels[ResumeLabel], c.Labels[BodyLabel]
}
