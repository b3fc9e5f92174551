package translate

import (
	"go/types"

	"github.com/gokiln/kiln/internal/frontend/source"
	"github.com/gokiln/kiln/ir"
)

// recordFloats returns the Floats of a memory whose elements have this shape.
func (s *shape) recordFloats() []ir.Floats {
	if s.scalar != ir.Void {
		return nil // the memory's own type says it
	}
	return s.floats()
}

// floats lists where a value that holds no references has its floats.
func (s *shape) floats() (all []ir.Floats) {
	if t := s.floatType(); t != ir.Void {
		return []ir.Floats{{Type: t, Count: 1, Step: s.size}}
	}
	for _, field := range s.fields {
		for _, f := range field.floats() {
			f.Offset += field.offset
			all = appendFloats(all, f)
		}
	}
	if s.count > 0 {
		for _, f := range s.elem.floats() {
			all = append(all, repeatFloats(f, s.count, s.elem.size)...)
		}
	}
	return all
}

// floatType returns the type of a float, small ones included, and Void for anything else.
func (s *shape) floatType() ir.Type {
	if s.scalar.IsFloat() {
		return s.scalar
	}
	// A type that is defined as a small float has the very same struct.
	record, ok := s.typ.Underlying().(*types.Struct)
	if !ok || record.NumFields() != 1 || record.Field(0).Pkg().Path() != source.GPUPath {
		return ir.Void
	}
	for name, t := range smallFloats {
		if record.Field(0).Pkg().Scope().Lookup(name).Type().Underlying() == record {
			return t
		}
	}
	return ir.Void
}

// appendFloats joins f to the last run if it carries straight on from it.
func appendFloats(all []ir.Floats, f ir.Floats) []ir.Floats {
	if len(all) > 0 {
		last := &all[len(all)-1]
		if last.Type == f.Type && last.Step == f.Step && last.Offset+last.Count*last.Step == f.Offset {
			last.Count += f.Count
			return all
		}
	}
	return append(all, f)
}

// repeatFloats gives the runs for an array, each of whose elements has f.
func repeatFloats(f ir.Floats, elements, size int64) (all []ir.Floats) {
	if f.Count*f.Step == size {
		f.Count *= elements
		return []ir.Floats{f}
	}
	// The floats form a grid, which is cut along its longer side.
	runs, apart := elements, size
	if f.Count < elements {
		runs, apart, f.Count, f.Step = f.Count, f.Step, elements, size
	}
	for range runs {
		all = append(all, f)
		f.Offset += apart
	}
	return all
}

// notePunning marks the memories that a cast leads to, since a gradient cannot go by the types of their accesses.
func (t *translator) notePunning(ref word) {
	for _, obj := range t.objectsOf(ref) {
		if t.initialising == nil && obj.live == nil && (obj.space == ir.Buffer || obj.space == ir.Shared || obj.space == ir.Private) {
			t.memory(obj).Punned = true
		}
	}
}
