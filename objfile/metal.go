package objfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	mainSymbol     = "_agc.main"
	prologueSymbol = "_agc.main.constant_program"
)

// A Kernel is the machine code that Apple's compiler made of one function for one GPU.
type Kernel struct {
	Name     string // empty if the archive has lost its symbols
	Stage    string // "compute", "vertex" or "fragment"; empty for an object that was taken out of its archive
	CPU      CPU
	Code     []byte
	Prologue []byte // the constant program, which runs first; nil if there is none
}

// Kernels returns the native code of every function in a Metal archive, for every Apple GPU in it.
// If parts of the archive are damaged, it returns the other kernels and an error.
// If there is no such code, the error wraps [ErrNotFound].
func (f *File) Kernels() ([]Kernel, error) {
	var kernels []Kernel
	var faults []error
	holder := map[*Object]Kernel{}
	for o := range f.All() {
		// A slice of another kind is no fault, but a function's object must be readable.
		if o.Err != nil && (o.Name != "" || !errors.Is(o.Err, ErrUnknownFormat) && o.Err != ErrNotInFile) {
			faults = append(faults, o.Err)
		}
		if o.Err != nil || !o.isGPUCode() {
			continue
		}
		for _, s := range o.Sections {
			for _, inner := range s.Objects {
				holder[inner] = Kernel{Stage: strings.TrimPrefix(s.Name, "__"), CPU: o.CPU}
			}
		}
		k := Kernel{Name: o.Name, Stage: holder[o].Stage, CPU: cmp.Or(holder[o].CPU, o.CPU)}
		if err := k.read(o); err != nil {
			faults = append(faults, err)
		} else if k.Code != nil {
			kernels = append(kernels, k)
		}
	}
	if kernels == nil && faults == nil {
		return nil, fmt.Errorf("native code for an Apple GPU: %w", ErrNotFound)
	}
	return kernels, errors.Join(faults...)
}

func (k *Kernel) read(o *Object) (err error) {
	k.Code, err = o.optionalCode(mainSymbol)
	if err == nil {
		k.Prologue, err = o.optionalCode(prologueSymbol)
	}
	if _, placed := errors.AsType[*FormatError](err); err != nil && !placed {
		return errorAt(o.source, o.Offset, err)
	}
	return err
}

func (o *Object) optionalCode(name string) ([]byte, error) {
	symbol, err := o.Symbol(name)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	code, err := o.Code(symbol)
	if err != nil {
		return nil, err
	}
	return readAll(code)
}

// A namedRange is the part of a section that holds one function's object.
type namedRange struct {
	name       string
	start, end uint64
}

// functionRanges pairs the symbols __NAME_begin and __NAME_end, and sorts each section's ranges.
// A range without an end runs to the next one.
func functionRanges(o *Object) map[*Section][]namedRange {
	type edge struct {
		section *Section
		name    string
	}
	ranges, ends := map[*Section][]namedRange{}, map[edge][]uint64{}
	for s, err := range o.Symbols() {
		name, marked := strings.CutPrefix(s.Name, "__")
		if err != nil || !marked || s.Section == nil || !s.Section.InFile || s.position > s.Section.Size {
			continue // whoever lists the symbols meets the error
		}
		if name, ok := strings.CutSuffix(name, "_begin"); ok {
			ranges[s.Section] = append(ranges[s.Section], namedRange{name, s.position, s.Section.Size})
		} else if name, ok := strings.CutSuffix(name, "_end"); ok {
			ends[edge{s.Section, name}] = append(ends[edge{s.Section, name}], s.position)
		}
	}
	for _, positions := range ends {
		slices.Sort(positions)
	}
	for section, list := range ranges {
		slices.SortStableFunc(list, func(a, b namedRange) int { return cmp.Compare(a.start, b.start) })
		for i := range list {
			own := ends[edge{section, list[i].name}]
			if n, _ := slices.BinarySearch(own, list[i].start+1); n < len(own) {
				list[i].end = own[n]
			} else if i+1 < len(list) {
				list[i].end = list[i+1].start
			}
		}
	}
	return ranges
}

var stageSections = []string{"__compute", "__vertex", "__fragment"}

// openFunction reads one range. Other sections than the stages' mark ranges too, which need not be objects.
func (p *opener) openFunction(s *Section, function namedRange, depth int) []*Object {
	start, end := s.Offset+int64(function.start), s.Offset+int64(function.end)
	if start == end || !slices.Contains(stageSections, s.Name) && !p.startsObject(start, end) {
		return nil
	}
	_, objects, _ := p.open(start, end-start, depth, false) // each object holds its own error
	for _, o := range objects {
		if o.Format != MetalLibrary {
			o.Name = function.name
		}
	}
	return objects
}
