package ir

import (
	"fmt"
	"strconv"
)

// Floats says where a record holds floats of one type: at Offset, and then every Step bytes, Count in all.
// Memory is untyped, so this changes no result. It is for those who must tell a record's numbers
// from its other fields, as a gradient must.
type Floats struct {
	Type                Type
	Offset, Count, Step int64
}

// String returns the text form, such as "f32[3] at 8" or "f64[4] at 0 step 16".
func (f Floats) String() string {
	text := fmt.Sprintf("%v[%d] at %d", f.Type, f.Count, f.Offset)
	if f.Step != int64(f.Type.Size()) {
		text += " step " + strconv.FormatInt(f.Step, 10)
	}
	return text
}

func (p *parser) floats() (all []Floats) {
	for more := p.accept("floats"); more; more = p.accept(",") {
		f := Floats{Type: p.typ()}
		p.expect("[")
		f.Count = p.signed(64)
		p.expect("]")
		p.expect("at")
		f.Offset, f.Step = p.signed(64), int64(f.Type.Size())
		if p.accept("step") {
			f.Step = p.signed(64)
		}
		all = append(all, f)
	}
	return all
}

// checkFloats returns what is wrong with a memory's Floats, or "".
func checkFloats(m *Memory) string {
	for _, f := range m.Floats {
		if !f.Type.valid() || !f.Type.IsFloat() || f.Type.Lanes() > 1 {
			return fmt.Sprintf("%v is not a type of float", f.Type)
		}
		size := int64(f.Type.Size())
		if f.Count < 1 || f.Offset < 0 || f.Step < size || f.Offset > m.Stride-size || f.Count-1 > (m.Stride-size-f.Offset)/f.Step {
			return fmt.Sprintf("the floats %v do not fit in an element of %d bytes", f, m.Stride)
		}
	}
	return ""
}
