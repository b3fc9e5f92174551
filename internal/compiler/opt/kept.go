package opt

import (
	"slices"

	"github.com/gokiln/kiln/ir"
)

// A choice bounds a value that is selected from others and perhaps from one that its loop carries,
// as the index of the best element so far is.
type choice struct {
	others  []bound
	carried *ir.Value
	unknown bool
}

const maxChoices = 8

// include adds what v may be, here in a loop, to a choice.
func (p *prover) include(c *choice, loop, v *ir.Value, depth int) {
	switch {
	case c.unknown || v == c.carried:
	case v.Op == ir.OpSelect && depth > 0:
		p.include(c, loop, v.Args[1], depth-1)
		p.include(c, loop, v.Args[2], depth-1)
	default:
		if b := p.leaving(p.bound(v), scope{}); b.full() && len(c.others) < maxChoices {
			c.others = append(c.others, b)
		} else if v.Op == ir.OpCarried && v.Owner == loop && c.carried == nil {
			c.carried = v
		} else {
			c.unknown = true
		}
	}
}

// A round is a loop that the walk is in.
type round struct {
	loop             *ir.Value
	carried, results []choice
}

func (p *prover) newRound(loop *ir.Value) *round {
	r := &round{loop: loop, results: make([]choice, len(loop.Results))}
	for i, carried := range loop.Blocks[0].Params {
		r.carried = append(r.carried, choice{carried: carried})
		p.include(&r.carried[i], loop, loop.Args[i], 0)
	}
	return r
}

// leave notes what a break or a continue passes on.
func (p *prover) leave(r *round, exit *ir.Value) {
	choices := r.carried
	if exit.Op == ir.OpBreak {
		choices = r.results
	}
	for i, arg := range exit.Args {
		p.include(&choices[i], r.loop, arg, 3)
	}
}

// conclude bounds the results that a loop has kept from one round to the next.
func (p *prover) conclude(r *round) {
	for i, c := range r.results {
		if c.unknown || c.carried == nil {
			continue
		}
		kept := r.carried[slices.Index(r.loop.Blocks[0].Params, c.carried)]
		if kept.unknown {
			continue
		}
		all := kept.others[0]
		for _, b := range slices.Concat(kept.others[1:], c.others) {
			all = p.union(all, b)
		}
		if all.full() {
			p.facts[r.loop.Results[i]] = all
		}
	}
}
