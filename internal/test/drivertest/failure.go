package drivertest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
)

// A Saboteur stands between a driver and its library, counts objects, and makes one call fail.
type Saboteur struct {
	// The library's results for a lost device, a lack of memory and any other failure.
	Lost, Short, Other int32
	// Harmless lists the functions whose failure need not be reported, and
	// Repeated those that are called so often that only their first calls are failed.
	Harmless, Repeated []string

	mu     sync.Mutex
	calls  map[string]int // by function
	live   map[string]int // by kind of object
	victim string
	nth    int
	result int32
}

// Strikes counts a call that can fail, and reports whether it must, and with what.
func (s *Saboteur) Strikes(function string) (uintptr, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.calls == nil {
		return 0, false
	}
	s.calls[function]++
	return uintptr(uint32(s.result)), function == s.victim && s.calls[function] == s.nth
}

// Count notes that n objects of a kind were made, or freed if n is negative.
func (s *Saboteur) Count(kind string, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.live == nil {
		return
	}
	if s.live[kind] += n; s.live[kind] == 0 {
		delete(s.live, kind)
	}
}

// FailEach runs work once for each call that it makes, and each way in which that can fail.
func (s *Saboteur) FailEach(t *testing.T, work func() error) {
	calls, failed := s.attempt(t, "", 0, 0, work), 0
	for _, victim := range slices.Sorted(maps.Keys(calls)) {
		last := calls[victim]
		if slices.Contains(s.Repeated, victim) {
			last = min(last, 12)
		}
		for nth := 1; nth <= last; nth++ {
			s.attempt(t, victim, nth, s.Lost, work)
			s.attempt(t, victim, nth, s.Short, work)
			if failed++; nth == 1 {
				s.attempt(t, victim, nth, s.Other, work)
			}
		}
	}
	t.Logf("failed each of %d calls of %d functions", failed, len(calls))
}

// attempt runs work with one call failing, and returns how often each function was called.
func (s *Saboteur) attempt(t *testing.T, victim string, nth int, result int32, work func() error) map[string]int {
	s.mu.Lock()
	s.calls, s.live, s.victim, s.nth, s.result = map[string]int{}, map[string]int{}, victim, nth, result
	s.mu.Unlock()
	name := fmt.Sprintf("call %d of %s gives %d", nth, victim, result)
	watchdog := time.AfterFunc(2*time.Minute, func() { panic(name + ": no end") })
	defer watchdog.Stop()
	err := work()

	s.mu.Lock()
	defer s.mu.Unlock()
	calls, live := s.calls, s.live
	s.calls, s.live = nil, nil
	struck := nth > 0 && calls[victim] >= nth
	switch {
	case err == nil:
		// A lack of memory may be got round.
		if struck && result != s.Short && !slices.Contains(s.Harmless, victim) {
			t.Errorf("%s: no error", name)
		}
	case !struck || !strings.Contains(err.Error(), victim) || strings.Contains(err.Error(), "\n"):
		t.Errorf("%s: %v", name, err)
	case errors.Is(err, driver.ErrDeviceLost): // any failure to submit or to wait ends the device
	case result == s.Lost || errors.Is(err, driver.ErrOutOfMemory) != (result == s.Short):
		t.Errorf("%s: the error has the wrong type: %v", name, err)
	}
	if len(live) > 0 {
		t.Errorf("%s: leaked %v", name, live)
	}
	return calls
}

// Exercise opens a device, uses every part of it and closes it, and returns the first error.
// A step that fails without losing the device is tried again, and all must go right from there.
func (s Subject) Exercise(ctx context.Context) error {
	d, err := s.Open()
	if err != nil {
		return err
	}
	var first, broken error
	do := func(step func() error) {
		if broken != nil || errors.Is(first, driver.ErrDeviceLost) {
			return
		}
		err := step()
		if err != nil && first == nil {
			if first = err; errors.Is(err, driver.ErrDeviceLost) {
				return
			}
			err = step()
		}
		if err != nil {
			broken = fmt.Errorf("after %v\nthe device went wrong: %v", first, err)
		}
	}
	s.exercise(ctx, d, do)
	if err := d.Close(); first == nil || err != nil && strings.Contains(err.Error(), "\n") {
		first = err
	}
	return cmp.Or(broken, first)
}

func (s Subject) exercise(ctx context.Context, d driver.Device, do func(step func() error)) {
	var (
		plain, spilled driver.Program
		q, other       driver.Queue
		g              driver.Graph
		a, b           = driver.Span{Size: 8}, driver.Span{Size: 8}
		got            = make([]byte, 8)
	)
	step := func(p driver.Program, n int) *driver.Launch { return Step(p, [3]int{n, 1, 1}, a, 1, 1) }
	second := func(s driver.Span) driver.Span { return driver.Span{Memory: s.Memory, Offset: 4, Size: 4} }
	do(func() (err error) { plain, err = d.Load(s.Plain); return })
	do(func() (err error) { spilled, err = d.Load(s.Spilled); return })
	do(func() (err error) { q, err = d.NewQueue(); return })
	do(func() (err error) { other, err = d.NewQueue(); return })
	do(func() (err error) { a.Memory, err = d.Upload([]byte{9, 0, 0, 0, 9, 0, 0, 0}); return })
	do(func() (err error) { b.Memory, err = d.Alloc(65 << 20); return })
	do(func() (err error) {
		g, err = d.NewGraph([]driver.Command{{Dst: second(a), Clear: true}, {Launch: step(plain, 2)}, {Dst: b, Src: &a}})
		return
	})
	do(func() error { return q.Launch(step(plain, 3)) })
	do(func() error {
		err := q.Wait(ctx)
		if _, ok := err.(*abi.Fault); ok {
			return nil
		}
		return cmp.Or(err, errors.New("no error came\nwhere a fault was due"))
	})
	do(func() error { return q.Write(a, []byte{1, 0, 0, 0, 2, 0, 0, 0}) })
	do(func() error { return q.Launch(step(spilled, 2)) })
	do(func() error {
		return q.(driver.Timer).Time(func() error { return replay(q, g) }, func(time.Duration) {})
	})
	do(func() error { return q.Launch(step(plain, 2)) })
	do(func() error { return other.After(q) })
	do(func() error { return other.Copy(second(b), second(a)) })
	do(func() error { g.Free(); a.Memory.Free(); return nil })
	do(func() error { return other.Read(ctx, got, b) })
	do(func() error { return q.Wait(ctx) })
	do(func() error {
		if want := []byte{13, 0, 0, 0, 8, 0, 0, 0}; !bytes.Equal(got, want) {
			return fmt.Errorf("read %v\nwant %v", got, want)
		}
		return nil
	})
}
