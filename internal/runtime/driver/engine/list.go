package engine

import "slices"

// A List is a Recording that keeps its commands in Go, for a backend that has no form of its own for them.
type List struct{ commands []listed }

// A listed command is a dispatch, or else a copy, or with no src a clear.
type listed struct {
	dispatch *Dispatch
	dst, src Region
}

// NewList returns the commands that fill gives to a recorder.
func NewList(fill func(Recorder) error) (Recording, error) {
	l := new(List)
	if err := fill(l); err != nil {
		return nil, err
	}
	return l, nil
}

// Dispatch implements Recorder.
func (l *List) Dispatch(d *Dispatch) error {
	kept := *d
	kept.Args = slices.Clone(d.Args)
	l.commands = append(l.commands, listed{dispatch: &kept})
	return nil
}

// Copy implements Recorder.
func (l *List) Copy(dst, src Region) error {
	l.commands = append(l.commands, listed{dst: dst, src: src})
	return nil
}

// Clear implements Recorder.
func (l *List) Clear(dst Region) error { return l.Copy(dst, Region{}) }

// Play gives the commands to a recorder, which must not change them.
func (l *List) Play(to Recorder) (err error) {
	for i := 0; i < len(l.commands) && err == nil; i++ {
		switch c := &l.commands[i]; {
		case c.dispatch != nil:
			err = to.Dispatch(c.dispatch)
		case c.src.Block != nil:
			err = to.Copy(c.dst, c.src)
		default:
			err = to.Clear(c.dst)
		}
	}
	return err
}

// Free implements Recording.
func (l *List) Free() {}
