package grad

import "github.com/gokiln/kiln"

// A copyStep is a copy, or with no source a write or a clear.
type copyStep struct{ to, from span }

type copyReversal struct {
	*copyStep
	moved []segment[variation] // the floats of the source that vary, and once planned, that the loss depends on
	clear []segment[struct{}]
}

func (c *copyStep) spread(v varying) reversal {
	r, shift := &copyReversal{copyStep: c}, c.to.lo-c.from.lo
	parts, overwrites := v.in(c.from), v.has(c.to)
	var arrived []segment[variation]
	for _, part := range parts {
		there := segment[variation]{span{c.to.alloc, part.lo + shift, part.hi + shift}, part.about}
		if part.about.lost == nil {
			there.about = variation{floats: part.about.floats.shifted(shift)}
			if lost := v.lost(part.span, part.about.floats); lost != nil || shift%part.about.floats.largest() != 0 {
				there.about = variation{lost: errOtherType}
			} else {
				r.moved = append(r.moved, part)
			}
		}
		arrived = append(arrived, there)
	}
	v.remove(c.to)
	for _, there := range arrived {
		v.add(there.span, there.about)
	}
	if len(parts) == 0 && !overwrites {
		return nil
	}
	return r
}

func (r *copyReversal) target(s span) span {
	shift := r.to.lo - r.from.lo
	return span{r.to.alloc, s.lo + shift, s.hi + shift}
}

func (r *copyReversal) plan(p *Pass) (bool, error) {
	r.clear = p.needed.in(r.to)
	var wanted []segment[variation]
	for _, part := range r.moved {
		if p.needed.has(r.target(part.span)) {
			wanted = append(wanted, part)
		}
	}
	r.moved = wanted
	p.needed.remove(r.to)
	for _, part := range r.clear {
		p.reserve(part.span, "")
	}
	for _, part := range r.moved {
		p.reserve(r.target(part.span), "")
		p.need(part.span, part.about.floats)
	}
	return len(r.clear) > 0, nil
}

func (r *copyReversal) run(p *Pass) {
	// The two ends may overlap, so the adjoints are set aside first.
	var adjoints []*kiln.Buffer[byte]
	for _, part := range r.moved {
		there := p.shadowOf(r.target(part.span))
		aside := kiln.Temp[byte](p.step, int(aligned(part.span).size()*p.spread))
		start := int((part.lo - aligned(part.span).lo) * p.spread)
		kiln.Copy(p.step, aside.Slice(start, start+there.Len()), there)
		adjoints = append(adjoints, aside)
	}
	for _, part := range r.clear {
		kiln.Clear(p.step, p.shadowOf(part.span))
	}
	for i, part := range r.moved {
		p.move(p.adjoints(part.span), end{adjoints[i], part.lo - aligned(part.span).lo, p.spread}, part.span, part.about.floats)
	}
}
