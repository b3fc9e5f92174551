package conformance

import (
	"errors"
	"testing"

	"github.com/gokiln/kiln"
)

func TestAScopeOwnsItsBuffers(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		s := kiln.NewScope(d)
		x, y := kiln.Put(s, []int32{1, 2}), kiln.Make[int32](s, 2)
		step := s.Record(func(s *kiln.Scope) {
			between := kiln.Temp[int32](s, 2)
			kiln.Copy(s, between, x)
			launchAdd(s, 2, 10, between)
			kiln.Copy(s, y, between)
		})
		step.Launch(s)
		holds(t, y, 11, 12)
		ok(t, s.Close(), s.Close())
		if open := d.Memory().Buffers; open != 0 {
			t.Errorf("%d buffers are open", open)
		}
		is(t, step.Launch(d), kiln.ErrClosed)
		is(t, errOf(kiln.Make[int32](s, 1).Download()), kiln.ErrClosed)
	})
}

func TestAScopeKeepsTheFirstError(t *testing.T) {
	own := errors.New("the caller's own")
	mistakes := map[string]func(s *kiln.Scope){
		"negative length": func(s *kiln.Scope) { kiln.Make[int32](s, -1) },
		"holds pointers":  func(s *kiln.Scope) { kiln.Temp[*int](s, 1) },
		"negative extent": func(s *kiln.Scope) { launchAdd(s, -1, 0, nil) },
		"lengths differ":  func(s *kiln.Scope) { s.Record(func(s *kiln.Scope) { kiln.Write(s, nil, []int32{1}) }) },
		"out of range":    func(s *kiln.Scope) { fault(s); s.Sync(t.Context()) },
		"caller's own":    func(s *kiln.Scope) { kiln.Fail(kiln.NewScope(s), own) },
	}
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		for words, mistake := range mistakes {
			s, outside := kiln.NewScope(d), upload[int32](d, 0)
			before := kiln.Make[int32](s, 1)
			mistake(s)
			after := kiln.Make[int32](s, 4).Slice(1, 3)
			for _, err := range []error{
				launchAdd(s, 1, 1, outside), kiln.Write(s, outside, []int32{5}), kiln.Fail(s, errors.New("a later one")),
				s.Record(func(*kiln.Scope) {}).Launch(s), errOf(before.Download()), launchAdd(d, 1, 1, after), s.Err(), s.Close(),
			} {
				says(t, err, words)
			}
			holds(t, outside, 0)
		}
	})
}

func TestAScopeOfNoQueue(t *testing.T) {
	s := kiln.NewScope((*kiln.Device)(nil))
	kiln.Put(s, []int32{1})
	says(t, s.Close(), "the device is nil")
}

func TestALaunchOnAScopeAllocatesNothing(t *testing.T) {
	s := kiln.NewScope(open(t, "cpu"))
	x := kiln.Make[int32](s, 0)
	const runs = 5000 // under the race detector pools drop items at random, and fewer runs give unsteady means
	if n := testing.AllocsPerRun(runs, func() { launchAdd(s, 0, 1, x) }); n > testing.AllocsPerRun(runs, func() { launchAdd(s.Device(), 0, 1, x) }) {
		t.Errorf("%v allocations", n)
	}
}
