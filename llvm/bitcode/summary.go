package bitcode

import (
	"cmp"
	"slices"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/bitstream"
	"github.com/gokiln/kiln/llvm/internal/summary"
)

// sourceName returns the name of the source file, by which LLVM tells the kinds of summary apart.
func (w *writer) sourceName() string {
	switch {
	case len(w.m.Summary) == 0:
		return w.m.SourceFilename
	case summary.IsCombined(w.m):
		return ""
	case w.m.Source != nil:
		return cmp.Or(w.m.SourceFilename, w.m.Source.Name, "<unknown>")
	}
	return cmp.Or(w.m.SourceFilename, "<unknown>")
}

func (w *writer) writeSummary(out *bitstream.Writer) {
	if len(w.m.Summary) == 0 {
		return
	}
	records, err := summary.Encode(w.m, w.globals, w.symbol)
	if err != nil {
		w.global, w.pos = nil, 0
		w.fail("%v", err)
	}
	write := func(block uint64, records []summary.Record) {
		if len(records) == 0 {
			return
		}
		out.Enter(block, 3)
		for _, r := range records {
			out.Record(r.Code, r.Ops...)
		}
		out.End()
	}
	write(blockSummaryPaths, records.Paths)
	if thin, ok := w.m.Flag("ThinLTO").(*llvm.IntConst); ok && llvm.IsZero(thin) {
		write(blockFullSummary, records.Summary)
	} else {
		write(blockThinSummary, records.Summary)
	}
}

// keepRecords returns the records of a block that can be understood only after the whole module.
func (r *reader) keepRecords(block *bitstream.Reader) (kept []summary.Record) {
	r.records(block, func() { kept = append(kept, summary.Record{Code: r.Code, Ops: slices.Clone(r.Ops)}) })
	return kept
}

func (r *reader) readSummary() {
	if len(r.summary.Summary) == 0 {
		return
	}
	c := summary.Context{In: r.in, Module: r.m, Hash: r.hash, Strings: r.strtab, Release: r.release}
	for _, v := range r.values {
		if g, ok := v.(llvm.GlobalValue); ok {
			c.Globals = append(c.Globals, g)
		}
	}
	r.m.Summary = summary.Decode(r.summary, c)
}
