package grad

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/internal/runtime/host"
)

// A Rule gives the derivative of some work, in place of that of its kernels.
type Rule struct {
	Inputs  []Buffer // that the results have a derivative by
	Outputs []Buffer // that the work overwrites whole
	Keep    []Buffer // whose contents before the work Backward asks for
	// Backward queues work that turns the gradients by the outputs into those by the inputs.
	// If it is nil, the outputs count as constants.
	Backward func(*Pass) error

	partly bool // the outputs have gaps, and Backward sees to their adjoints
}

// With returns a queue that passes work on to q. On a tape, all that it is given counts as one step with that rule,
// so nothing else may come between. It also serves for a graph that will be launched on a tape, and anywhere else it is q.
func With(q kiln.Queue, rule Rule) kiln.Queue { return kiln.Named(q, customName, &rule) }

const customName = "grad.With"

// A callStep is work that has a rule.
type callStep struct {
	*Rule
	site          site
	label         *host.Label
	kept          []*snapshot
	reads, writes []span // besides the inputs and outputs
}

// addCall starts a step for the work that has a label.
func (t *Tape) addCall(label *host.Label, rule *Rule, at site) error {
	call := &callStep{site: at, Rule: rule, label: label, kept: make([]*snapshot, len(rule.Keep))}
	for _, b := range slices.Concat(rule.Inputs, rule.Outputs, rule.Keep) {
		if b.size() > 0 && host.DeviceOf(b.view) != host.QueueOf(t.queue).Device() {
			return errors.New("a buffer of the rule belongs to another device")
		}
	}
	for i, b := range rule.Keep {
		if b.size() == 0 {
			continue
		}
		var err error
		if call.kept[i], err = t.keep(b.span); err != nil {
			return err
		}
	}
	t.steps = append(t.steps, call)
	return nil
}

func (c *callStep) note(uses []host.Use) {
	for _, u := range uses {
		s := spanOf(u)
		within := func(b Buffer) bool { return b.contains(s) }
		switch {
		case slices.ContainsFunc(c.Outputs, within):
		case u.Writes:
			c.writes = append(c.writes, s)
		case !slices.ContainsFunc(c.Inputs, within) && !slices.ContainsFunc(c.writes, s.overlaps):
			c.reads = append(c.reads, s)
		}
	}
}

func (c *callStep) refusal(does string) error {
	return c.site.wrap(fmt.Errorf("the work on the queue that %s returned %s", c.label.Name, does))
}

// A callReversal is a call, and which of its inputs vary.
type callReversal struct {
	*callStep
	varying []Buffer
	out     map[span]*kiln.Buffer[byte] // the gradients by the outputs
	given   []given
}

func (c *callStep) spread(v varying) reversal {
	r, touched := &callReversal{callStep: c}, slices.ContainsFunc(c.writes, v.has)
	var lost error
	if c.Backward != nil {
		for _, b := range c.Inputs {
			if v.has(b.span) {
				r.varying, lost = append(r.varying, b), cmp.Or(lost, v.lost(b.span, b.floats()))
			}
		}
		if slices.ContainsFunc(c.reads, v.has) {
			lost = c.refusal("reads a buffer that varies, and that is not among its rule's Inputs")
		}
	}
	varies := len(r.varying) > 0 || lost != nil
	for _, s := range c.writes {
		if varies || v.has(s) {
			v.add(s, variation{lost: c.refusal("writes a buffer that is not among its rule's Outputs")})
		}
	}
	for _, b := range c.Outputs {
		if touched = touched || v.has(b.span); !c.partly {
			v.remove(b.span)
		}
		if lost != nil {
			v.add(b.span, variation{lost: lost})
		} else if varies && b.layout != "" {
			v.add(b.span, variation{floats: b.floats()})
		}
	}
	if !varies && !touched {
		return nil
	}
	return r
}

func (r *callReversal) plan(p *Pass) (bool, error) {
	if !slices.ContainsFunc(r.Outputs, func(b Buffer) bool { return p.needed.has(b.span) }) {
		return false, nil
	}
	for _, b := range r.Outputs {
		if p.reserve(b.span, b.layout); !r.partly {
			p.needed.remove(b.span)
		}
	}
	for _, b := range r.varying {
		p.need(b.span, b.layout)
	}
	return true, nil
}

func (r *callReversal) run(p *Pass) {
	p.call, r.out = r, map[span]*kiln.Buffer[byte]{}
	defer func() { p.call = nil }()
	if r.partly {
		kiln.Fail(p.step, r.Backward(p))
		return
	}
	for _, b := range r.Outputs {
		if len(r.varying) > 0 && b.size() > 0 && b.layout != "" {
			r.out[b.span] = kiln.Temp[byte](p.step, int(b.size()))
			p.read(r.out[b.span], b)
		}
	}
	for _, b := range r.Outputs {
		if b.size() > 0 {
			kiln.Clear(p.step, p.shadowOf(b.span))
		}
	}
	if len(r.varying) == 0 {
		return
	}
	kiln.Fail(p.step, r.Backward(p))
	for _, given := range r.given {
		p.move(p.adjoints(given.span), end{bytes: given.bytes}, given.span, given.floats())
	}
}

// Kept returns what b, which is among the rule's Keep, held before the work.
func Kept[T any](p *Pass, b *kiln.Buffer[T]) *kiln.Buffer[T] {
	of := Of(b)
	if of.size() == 0 {
		return nil
	}
	i := slices.IndexFunc(p.call.Keep, func(kept Buffer) bool { return kept.contains(of.span) })
	if i < 0 {
		return unlisted[T](p, b, "Keep")
	}
	return viewAs[T](p.step, p.call.kept[i].part(of.span))
}

// Output returns the gradient of the loss by b, which is among the rule's Outputs. The rule may overwrite it.
func Output[T any](p *Pass, b *kiln.Buffer[T]) *kiln.Buffer[T] {
	bytes, listed := p.call.out[Of(b).span]
	if !listed && b.Len() > 0 {
		return unlisted[T](p, b, "Outputs")
	}
	return viewAs[T](p.step, bytes)
}

// Input returns a new buffer of zeros, to set to the gradient by b, which is among the rule's Inputs. If a rule asks more than once,
// the buffers add up. The result is nil if b does not depend on any target.
func Input[T any](p *Pass, b *kiln.Buffer[T]) *kiln.Buffer[T] {
	of := Of(b)
	same := func(other Buffer) bool { return other.span == of.span && other.layout == of.layout }
	if of.size() > 0 && !slices.ContainsFunc(p.call.Inputs, same) {
		return unlisted[T](p, b, "Inputs")
	}
	if !slices.ContainsFunc(p.call.varying, same) {
		return nil
	}
	bytes := kiln.Temp[byte](p.step, int(of.size()))
	kiln.Clear(p.step, bytes)
	p.call.given = append(p.call.given, given{of, bytes})
	return viewAs[T](p.step, bytes)
}

// given is a gradient by an input.
type given struct {
	Buffer
	bytes *kiln.Buffer[byte]
}

func unlisted[T any](p *Pass, b *kiln.Buffer[T], list string) *kiln.Buffer[T] {
	kiln.Fail(p.step, p.call.site.wrap(fmt.Errorf("a rule asks about a buffer that is not among its %s", list)))
	return kiln.Temp[T](p.step, b.Len())
}
