package main

import (
	"fmt"
	"math"
	"strconv"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/memprof"
	"github.com/google/pprof/profile"
	"github.com/ianlancetaylor/demangle"
)

// A hintReport is what "kiln memprof" shows. Ids are strings in JSON, whose numbers may not hold 64 bits.
type hintReport struct {
	Allocations []hintAllocation `json:"allocations"`
}

type hintAllocation struct {
	Place     string        `json:"place"`
	Function  string        `json:"function"`
	Symbol    string        `json:"symbol"`
	Allocator string        `json:"allocator"`
	Hint      string        `json:"hint,omitempty"`
	Contexts  []hintContext `json:"contexts"`
}

type hintContext struct {
	Tag         string      `json:"tag"`
	MoreTags    []string    `json:"moreTags,omitempty"`
	AllContexts bool        `json:"allContexts,omitempty"` // the tag is from the call's attribute
	Bytes       uint64      `json:"bytes,omitempty"`
	Sizes       []hintSize  `json:"sizes,omitempty"`
	Stack       []hintFrame `json:"stack"`
}

type hintSize struct {
	FullContext uint64 `json:"fullContext,string"`
	Bytes       uint64 `json:"bytes"`
}

type hintFrame struct {
	ID          uint64 `json:"id,string"`
	Function    string `json:"function,omitempty"`
	Symbol      string `json:"symbol,omitempty"`
	InlinedInto string `json:"inlinedInto,omitempty"` // all that is known without debug information
	File        string `json:"file,omitempty"`
	Line        uint32 `json:"line,omitempty"`
	Column      uint32 `json:"column,omitempty"`
}

func loadHintReport(paths []string) (*hintReport, error) {
	report, index := &hintReport{Allocations: []hintAllocation{}}, memprof.Index{}
	for _, path := range paths {
		in, f, err := loadKnownInput(path)
		if err != nil {
			return nil, err
		}
		if f != llvmText && f != llvmBitcode {
			return nil, fmt.Errorf("%s: is %s, not LLVM text or bitcode", in.name, f.name)
		}
		modules, err := in.llvmModules()
		for i := 0; err == nil && i < len(modules); i++ {
			err = report.add(modules[i], index)
		}
		if err != nil {
			return nil, err
		}
	}
	resolved := map[uint64]hintFrame{}
	for id, frame := range index {
		resolved[id] = newHintFrame(id, frame)
	}
	for _, a := range report.Allocations {
		for _, c := range a.Contexts {
			for i, f := range c.Stack {
				if known, ok := resolved[f.ID]; ok && f.Symbol == "" {
					c.Stack[i] = known
				}
			}
		}
	}
	return report, nil
}

func (r *hintReport) add(m *llvm.Module, index memprof.Index) error {
	allocations, err := memprof.Allocations(m)
	if err != nil {
		return err
	}
	for _, a := range allocations {
		symbol := a.Call.Block.Func.Name
		entry := hintAllocation{Place: m.Source.Place(a.Call.Pos), Function: demangled(symbol), Symbol: symbol, Allocator: "indirect call", Hint: a.Hint}
		if callee, ok := llvm.StripCasts(a.Call.Call.Callee).(llvm.GlobalValue); ok {
			entry.Allocator = demangled(callee.Base().Name)
		}
		for _, c := range a.Contexts {
			entry.Contexts = append(entry.Contexts, newHintContext(c))
		}
		if len(a.Contexts) == 0 {
			entry.Contexts = []hintContext{attributeContext(a)}
		}
		r.Allocations = append(r.Allocations, entry)
	}
	return index.Add(m)
}

func newHintContext(c memprof.Context) hintContext {
	context := hintContext{Tag: c.Tag, MoreTags: c.MoreTags}
	for _, size := range c.Sizes {
		context.Bytes += min(size.Bytes, math.MaxUint64-context.Bytes)
		context.Sizes = append(context.Sizes, hintSize(size))
	}
	for _, id := range c.Stack {
		context.Stack = append(context.Stack, hintFrame{ID: id})
	}
	return context
}

// attributeContext stands for all the contexts of an allocation, of which only the call is known.
func attributeContext(a memprof.Allocation) hintContext {
	context := hintContext{Tag: a.Hint, AllContexts: true}
	for _, frame := range memprof.Frames(a.Call) {
		context.Stack = append(context.Stack, newHintFrame(frame.ID(), frame))
	}
	if context.Stack == nil {
		context.Stack = []hintFrame{newHintFrame(0, memprof.Frame{Symbol: a.Call.Block.Func.Name})}
	}
	return context
}

func newHintFrame(id uint64, f memprof.Frame) hintFrame {
	if f.Inlined {
		return hintFrame{ID: id, InlinedInto: demangled(f.Symbol)}
	}
	return hintFrame{ID: id, Function: demangled(f.Symbol), Symbol: f.Symbol, File: f.File, Line: f.Line, Column: f.Column}
}

func demangled(symbol string) string {
	const log2Longest = 12 // a short symbol can stand for a name of any length
	if len(symbol) > 1<<log2Longest {
		return symbol
	}
	return demangle.Filter(symbol, demangle.MaxLength(log2Longest))
}

// title names the frame's function, or else gives its id.
func (f *hintFrame) title() string {
	switch id := strconv.FormatUint(f.ID, 10); {
	case f.Function != "":
		return f.Function
	case f.InlinedInto != "":
		return id + ", inlined into " + f.InlinedInto
	default:
		return id
	}
}

// profile has a sample for each context, labelled with its tag.
func (r *hintReport) profile() *profile.Profile {
	mapping := &profile.Mapping{ID: 1, HasFunctions: true, HasFilenames: true, HasLineNumbers: true}
	p := &profile.Profile{DefaultSampleType: "contexts", Mapping: []*profile.Mapping{mapping}, SampleType: []*profile.ValueType{
		{Type: "contexts", Unit: "count"}, {Type: "cold_contexts", Unit: "count"}, {Type: "space", Unit: "bytes"}, {Type: "cold_space", Unit: "bytes"}}}
	locations := map[hintFrame]*profile.Location{}
	for _, a := range r.Allocations {
		for _, c := range a.Contexts {
			bytes := int64(min(c.Bytes, math.MaxInt64))
			sample := &profile.Sample{Value: []int64{1, 0, bytes, 0}, Label: map[string][]string{"hint": {c.Tag}}}
			if c.Tag == memprof.Cold {
				sample.Value[1], sample.Value[3] = 1, bytes
			}
			for _, f := range c.Stack {
				if locations[f] == nil {
					id := uint64(len(locations) + 1)
					function := &profile.Function{ID: id, Name: f.title(), SystemName: f.Symbol, Filename: f.File}
					locations[f] = &profile.Location{ID: id, Mapping: mapping, Line: []profile.Line{{Function: function, Line: int64(f.Line), Column: int64(f.Column)}}}
					p.Function, p.Location = append(p.Function, function), append(p.Location, locations[f])
				}
				sample.Location = append(sample.Location, locations[f])
			}
			p.Sample = append(p.Sample, sample)
		}
	}
	return p
}
