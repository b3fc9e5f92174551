package grad

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/adjoint"
	"github.com/gokiln/kiln/internal/runtime/host"
	"github.com/gokiln/kiln/ir"
)

// A launchStep is one launch. Its slices have an element for each of the kernel's parameters.
type launchStep struct {
	*kernel
	site    site
	extent  [3]int
	args    []byte
	spans   []span
	classes []adjoint.Buffer // with only their Class
	kept    []*snapshot      // of each class that is needed
}

func (t *Tape) addLaunch(e *host.Event, at site) error {
	k, err := kernelOf(e)
	if err != nil {
		return fmt.Errorf("kernel %s cannot go on a tape: %w", e.Kernel.Name, err)
	}
	n := len(k.Kernel.Params)
	s := &launchStep{k, at, e.Launch.Extent, slices.Clone(e.Launch.Args), make([]span, n), make([]adjoint.Buffer, n), make([]*snapshot, n)}
	buffers, uses := e.Launch.Buffers, e.Uses
	for i, p := range k.Kernel.Params {
		if !isBuffer(p) {
			continue
		}
		if buffers[0].Memory != nil {
			s.spans[i], uses = spanOf(uses[0]), uses[1:]
		}
		buffers = buffers[1:]
	}
	s.findClasses()
	for _, class := range k.needed(s.classes) {
		if whole := s.spanOfClass(class); whole.size() > 0 {
			if s.kept[class], err = t.keep(whole); err != nil {
				return err
			}
		}
	}
	t.steps = append(t.steps, s)
	return nil
}

func (s *launchStep) findClasses() {
	for i := range s.classes {
		s.classes[i].Class = i
		for j := range i {
			if !s.spans[i].overlaps(s.spans[j]) {
				continue
			}
			keep, merge := min(s.classes[i].Class, s.classes[j].Class), max(s.classes[i].Class, s.classes[j].Class)
			for n := range i + 1 {
				if s.classes[n].Class == merge {
					s.classes[n].Class = keep
				}
			}
		}
	}
}

func (s *launchStep) spanOfClass(class int) (whole span) {
	for i, own := range s.spans {
		if s.classes[i].Class == class {
			whole = whole.union(own)
		}
	}
	return whole
}

// A launchReversal is a launch, and how its buffers depend on the inputs.
type launchReversal struct {
	*launchStep
	buffers  []adjoint.Buffer
	floats   []layout // of each buffer that varies before the launch, or after it
	gradient []gradient
}

func (s *launchStep) spread(v varying) reversal {
	if !slices.ContainsFunc(s.spans, v.has) {
		return nil
	}
	r := &launchReversal{launchStep: s, buffers: slices.Clone(s.classes), floats: make([]layout, len(s.spans))}
	causes := make([]error, len(s.spans))
	for i, own := range s.spans {
		if v.has(own) {
			causes[i] = r.describe(v, i)
		}
	}
	for i, effect := range s.effectsOf(r.buffers) {
		own := s.spans[i]
		switch {
		case effect.Varies.Declared:
			r.floats[i] = s.layouts[i].shifted(own.lo)
		case effect.Varies.Words != ir.Void:
			r.floats[i] = uniformLayout(effect.Varies.Words)
		}
		if effect.Varies != (adjoint.Varies{}) {
			v.add(own, variation{floats: r.floats[i]})
		}
		if cause := effect.Lost; cause != nil && cause.Param >= 0 && causes[cause.Param] != errOtherType {
			v.add(own, variation{lost: causes[cause.Param]})
		} else if cause != nil {
			v.add(own, variation{lost: s.refusal(&cause.Error)})
		} else if effect.Stores && causes[i] == errOtherType {
			v.add(own, variation{lost: s.refusal(errOtherType)})
		}
	}
	return r
}

// describe works out which floats of a buffer vary when the launch begins. It returns why they have no derivative, if they have none.
func (r *launchReversal) describe(v varying, param int) error {
	own, m, b := r.spans[param], r.Kernel.Params[param].Mem, &r.buffers[param]
	floats := r.layouts[param].shifted(own.lo)
	if floats != "" {
		b.Varies.Declared = true
	} else if found := v.in(own)[0].about.floats; found != "" && found.largest() == int64(len(found)) && m.Stride%found.largest() == 0 {
		floats, b.Varies.Words = found, found.types()[0]
	}
	err := v.lost(own, floats)
	if b.Lost = err != nil; err == errOtherType {
		b.Varies = adjoint.Varies{}
	} else {
		r.floats[param] = floats
	}
	return err
}

func (s *launchStep) refusal(cause error) error {
	var placed *ir.Error
	switch pos, function := s.site.locate(); {
	case function != "":
		return &Error{Kernel: s.Kernel.Name, Pos: pos, Reason: "it is a step of " + function + ", whose derivative is unknown here; give it with grad.With"}
	case errors.As(cause, &placed):
		return &Error{Kernel: s.Kernel.Name, Pos: placed.Pos, Reason: placed.Message}
	}
	return s.site.wrap(fmt.Errorf("kernel %s: %w", s.Kernel.Name, cause))
}

func (r *launchReversal) plan(p *Pass) (bool, error) {
	effects, matters := r.effectsOf(r.buffers), false
	for i, effect := range effects {
		r.buffers[i].Wanted = effect.Stores && r.floats[i] != "" && p.needed.has(r.spans[i])
		matters = matters || r.buffers[i].Wanted
	}
	if !matters {
		return false, nil
	}
	for i, effect := range effects {
		if effect.Loads && r.floats[i] != "" {
			r.buffers[i].Wanted = true
			p.need(r.spans[i], r.floats[i])
		}
	}
	for i, b := range r.buffers {
		if b.Wanted {
			p.reserve(r.spanOfClass(b.Class), r.floats[i])
		}
	}
	// What one parameter stores, another of its class may load, and that may then need the adjoints of both.
	for i, b := range r.buffers {
		if effects[i].Loads && r.floats[i] == "" && r.classVaries(b.Class) {
			r.buffers[i].Wanted = true
			p.reserve(r.spanOfClass(b.Class), cmp.Or(r.layouts[i], r.floats[b.Class]))
		}
	}
	return true, nil
}

func (r *launchReversal) classVaries(class int) bool {
	for i, floats := range r.floats {
		if floats != "" && r.buffers[i].Class == class {
			return true
		}
	}
	return false
}

func (r *launchReversal) compile(p *Pass) (err error) {
	if r.gradient, err = r.gradientOf(r.buffers, p.spread); err != nil {
		return r.refusal(err)
	}
	for _, g := range r.gradient {
		if err := r.load(p, g); err != nil {
			return err
		}
	}
	return nil
}

func (r *launchReversal) load(p *Pass, g gradient) error {
	for _, arg := range g.Args {
		if isKept := arg.Kind == adjoint.Kept || arg.Kind == adjoint.Copied; isKept && r.kept[arg.Of] == nil && r.spans[arg.Of].size() > 0 {
			return r.refusal(errors.New("internal error: the tape has not kept argument " + r.Kernel.Params[arg.Of].Name))
		}
	}
	return g.compiled.Load(p.tape.queue)
}
