//go:build darwin || (linux && (amd64 || arm64))

package metal

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/engine"
)

const (
	// The queue blocks past this many command buffers. The engine lets fewer commands run ahead.
	maxCommandBuffers = 1024
	lastBatch         = math.MaxInt64

	statusCompleted = 4 // values of MTLCommandBufferStatus
	statusError     = 5

	errorTimeout     = 2 // values of MTLCommandBufferError
	errorOutOfMemory = 8
)

// A stream is a command queue. The last command buffer of each batch sets an event to the batch's number.
type stream struct {
	encoder
	event   object
	awaited []mark // by the open command buffer
	stamps  engine.Stamp
	timed   bool // the open command buffer follows a stamp that no other has matched

	// The backend's progress lock guards the rest.
	committed []piece // oldest first
	done      uint64
	failure   error
	busy      time.Duration                  // the sum over the timed pieces that have ended
	readings  map[engine.Stamp]time.Duration // of busy
}

// A mark is a batch of another stream.
type mark struct {
	stream *stream
	batch  uint64
}

// A piece is a command buffer that has been committed. Metal times nothing smaller, so each stamp ends one too.
type piece struct {
	commands object       // nil for a stamp that follows no command
	batch    uint64       // that ends with it, or 0
	stamp    engine.Stamp // that follows it, or 0
	timed    bool
	awaited  []mark
}

// NewStream implements engine.Backend.
func (b *backend) NewStream() (engine.Stream, error) {
	defer b.pop(b.push())
	s := &stream{encoder: encoder{backend: b}, readings: map[engine.Stamp]time.Duration{}}
	var err error
	if s.queue, err = b.make(b.device, newCommandQueue, maxCommandBuffers); err == nil {
		s.event, err = b.make(b.device, newSharedEvent)
	}
	if err != nil {
		s.destroy()
		return nil, err
	}
	b.progress.Lock()
	defer b.progress.Unlock()
	b.streams = append(b.streams, s)
	return s, nil
}

// destroy drops the commands that were never committed.
func (s *stream) destroy() {
	s.end()
	s.release(s.commands)
	s.release(s.event)
	s.release(s.queue)
}

func (s *stream) Replay(r engine.Recording) error { return r.(*engine.List).Play(s) }

// encodeEvent encodes a signal or a wait, which come between encoders.
func (s *stream) encodeEvent(what selector, event object, value uint64) error {
	if err := s.open(); err != nil {
		return err
	}
	s.end()
	s.send(s.commands, what, uintptr(event), uintptr(value))
	return nil
}

func (s *stream) Await(other engine.Stream, batch uint64) error {
	defer s.pop(s.push())
	o := other.(*stream)
	s.awaited = append(s.awaited, mark{o, batch})
	return s.encodeEvent(encodeWaitForEvent, o.event, batch)
}

func (s *stream) Submit(batch uint64) error {
	defer s.pop(s.push())
	if err := s.encodeEvent(encodeSignalEvent, s.event, batch); err != nil {
		return err
	}
	s.commit(piece{batch: batch})
	return nil
}

// commit starts the open command buffer, if there is one, as the given piece.
func (s *stream) commit(p piece) {
	s.end()
	s.send(s.commands, commit)
	p.commands, p.timed, p.awaited = s.commands, s.timed, s.awaited
	s.commands, s.awaited = 0, nil
	s.progress.Lock()
	defer s.progress.Unlock()
	s.committed = append(s.committed, p)
}

func (s *stream) Stamp() (engine.Stamp, error) {
	defer s.pop(s.push())
	s.stamps++
	s.commit(piece{stamp: s.stamps})
	s.timed = !s.timed // stamps come in pairs
	return s.stamps, nil
}

func (s *stream) Elapsed(from, to engine.Stamp) (time.Duration, error) {
	s.progress.Lock()
	defer s.progress.Unlock()
	elapsed := s.readings[to] - s.readings[from]
	delete(s.readings, from)
	delete(s.readings, to)
	return elapsed, nil
}

func (s *stream) Done() (uint64, error) {
	s.progress.Lock()
	defer s.progress.Unlock()
	if len(s.committed) > 0 {
		defer s.pop(s.push())
		s.collect(lastBatch)
	}
	return s.done, s.failure
}

// collect releases the pieces that have ended, as far as the end of a batch. The caller holds the progress lock.
// It reads their status, and not the event: a command buffer that fails may set that or not.
func (s *stream) collect(batch uint64) {
	for len(s.committed) > 0 && s.done < batch && (s.failure == nil || batch == lastBatch) && s.hasEnded(&s.committed[0]) {
		p := s.committed[0]
		s.committed = slices.Delete(s.committed, 0, 1)
		if p.timed && p.commands != 0 {
			seconds := s.double(p.commands, gpuEndTime) - s.double(p.commands, gpuStartTime)
			s.busy += time.Duration(max(seconds, 0) * float64(time.Second))
		}
		if p.stamp != 0 {
			s.readings[p.stamp] = s.busy
		}
		if p.batch != 0 && s.failure == nil {
			s.done = p.batch
		}
		s.release(p.commands)
	}
}

// hasEnded also notes a failure, of the piece or of the work that it waited for.
func (s *stream) hasEnded(p *piece) bool {
	for _, m := range p.awaited {
		m.stream.collect(m.batch)
		if m.stream.failure != nil {
			s.fail(m.stream.failure)
		} else if m.stream.done < m.batch {
			return false
		}
	}
	if p.commands == 0 {
		return true
	}
	state := s.send(p.commands, status)
	if state == statusError {
		s.fail(s.errorOf(p.commands))
	}
	return state == statusCompleted || state == statusError
}

// fail ends the stream's life, and lets go of the streams that await it.
func (s *stream) fail(err error) {
	if s.failure == nil {
		s.failure = err
		s.send(s.event, setSignaledValue, lastBatch)
	}
}

func (s *stream) errorOf(commands object) error {
	failure := s.object(commands, commandError)
	reason := s.describe(failure)
	switch code := s.send(failure, errorCode); {
	case code == errorTimeout || isInteractivity(reason):
		return fmt.Errorf("%w: %w (%s)", driver.ErrDeviceLost, engine.ErrTimeout, reason)
	case code == errorOutOfMemory:
		return fmt.Errorf("%w: %w (%s)", driver.ErrDeviceLost, driver.ErrOutOfMemory, reason)
	}
	return fmt.Errorf("%w (%s)", driver.ErrDeviceLost, reason)
}

// isInteractivity reports whether macOS stopped the work to keep the display moving, which it calls an internal error.
func isInteractivity(reason string) bool { return strings.Contains(reason, "Impacting Interactivity") }

func (s *stream) Sleep(batch uint64, limit time.Duration) error {
	defer s.pop(s.push())
	if s.is(s.event, waitUntilSignaledValue, uintptr(batch), uintptr(max(limit.Milliseconds(), 1))) {
		runtime.Gosched() // the status follows the event shortly
	}
	return nil
}
