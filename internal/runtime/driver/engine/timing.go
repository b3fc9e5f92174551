package engine

import (
	"slices"
	"time"
)

// A timing adds up the laps of one call of Time.
type timing struct {
	total  time.Duration
	report func(time.Duration)
}

// A lap is one command between two stamps. Each timing ends with a lap that has none.
type lap struct {
	timing   *timing
	batch    uint64
	from, to Stamp
}

// Time implements driver.Timer. Each command has its own stamps, which leaves out
// the time that the device spends waiting for the next.
func (q *Queue) Time(work func() error, report func(time.Duration)) error {
	t := &timing{report: report}
	q.lock()
	q.timed = t
	q.unlock()
	err := work()
	q.lock()
	defer q.unlock()
	q.timed = nil
	q.laps = append(q.laps, lap{timing: t})
	q.readLaps()
	return err
}

func (q *Queue) startLap() error {
	from, err := q.stream.Stamp()
	if err != nil {
		return q.device.note(err)
	}
	q.laps = append(q.laps, lap{timing: q.timed, batch: q.submitted + 1, from: from})
	q.add(load{commands: 1})
	return nil
}

// endLap follows a command whose recording gave err.
func (q *Queue) endLap(err error) error {
	to, stampErr := q.stream.Stamp()
	if stampErr != nil {
		// The command is queued, so an ordinary error would say that it does not run.
		return q.device.lose(stampErr)
	}
	l := &q.laps[len(q.laps)-1]
	l.batch, l.to = q.submitted+1, to
	q.add(load{commands: 1})
	return err
}

// readLaps reports the timings whose commands are known to have ended. The queue is locked.
func (q *Queue) readLaps() {
	n := 0
	for ; n < len(q.laps) && q.laps[n].batch <= q.done.Load() && q.device.failure() == nil; n++ {
		l := q.laps[n]
		if l.from == 0 {
			l.timing.report(l.timing.total)
			continue
		}
		elapsed, err := q.stream.Elapsed(l.from, l.to)
		if err != nil {
			q.device.lose(err)
		}
		l.timing.total += elapsed
	}
	q.laps = slices.Delete(q.laps, 0, n)
}
