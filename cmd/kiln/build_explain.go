package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/ir"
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
		text = append(text, arenaLines(k.Kernel)...)
		e.Notes = slices.DeleteFunc(e.Notes, func(n lower.Note) bool { return exhausted.MatchString(strings.TrimPrefix(n.What, "check: ")) })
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

// arenaLines lists the lines that use the heap or the stack. The front end checks for room at each,
// and the kernel has not been optimised, so no such check is gone.
func arenaLines(k *ir.Kernel) (text []byte) {
	seen := map[string]bool{}
	for v := range k.Body.All() {
		match := exhausted.FindStringSubmatch(v.Text)
		if v.Op != ir.OpCheck || v.Pos == nil || match == nil {
			continue
		}
		line := fmt.Sprintf("\t%s:%d: uses %s\n", inert(v.Pos.File), v.Pos.Line, match[1])
		if !seen[line] {
			seen[line], text = true, append(text, line...)
		}
	}
	return text
}

var exhausted = regexp.MustCompile(`^(the thread's \w+ of \d+ bytes) is used up`)

// inert quotes text from a user's file if a terminal could take it for commands.
func inert(text string) string {
	for _, r := range text {
		if !strconv.IsPrint(r) {
			return strconv.Quote(text)
		}
	}
	return text
}
