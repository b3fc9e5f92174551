package main

import (
	"fmt"
	"strconv"

	"github.com/gokiln/kiln/internal/compiler/lower"
)

// explain gives, as text with no file, what the optimiser made of each kernel.
func explain(job *buildJob) ([]buildOutput, error) {
	return job.eachKernel(func(k buildKernel) ([]buildOutput, error) {
		e, err := lower.Explain(k.Kernel)
		if err != nil {
			return nil, err
		}
		text := fmt.Appendf(nil, "kernel %s\n\tgroups of %dx%dx%d threads", k.file, e.Group[0], e.Group[1], e.Group[2])
		if e.Indices > 1 {
			text = fmt.Appendf(text, ", %d indices each", e.Indices)
		}
		text = fmt.Appendf(text, "\n\t%d bytes of shared memory, %d of private memory\n", e.Shared, e.Private)
		if e.Guarded {
			text = append(text, "\ta test at the start picks the fast code, described here, or else the code as written\n"...)
		}
		for _, v := range k.uses.Live {
			text = fmt.Appendf(text, "\teach launch reads package variable %s, which %s\n", v.Name, inert(v.Why))
		}
		for _, v := range k.uses.Constants {
			if v.Doubt == "" {
				text = fmt.Appendf(text, "\tpackage variable %s is a constant\n", v.Name)
			} else {
				text = fmt.Appendf(text, "\tthe kernel needs the first value of package variable %s, so each launch compares it: it %s\n", v.Name, inert(v.Doubt))
			}
		}
		if len(e.Notes) == 0 {
			text = append(text, "\tno checks and no 64-bit arithmetic remain\n"...)
		}
		for _, note := range e.Notes {
			place := ""
			if note.File != "" {
				place = fmt.Sprintf("%s:%d: ", note.File, note.Line)
			}
			text = fmt.Appendf(text, "\t%s: %s\n", inert(place+note.What), note.Why)
		}
		return []buildOutput{{text: text}}, nil
	})
}

// inert quotes text from a user's file if a terminal could take it for commands.
func inert(text string) string {
	for _, r := range text {
		if !strconv.IsPrint(r) {
			return strconv.Quote(text)
		}
	}
	return text
}
