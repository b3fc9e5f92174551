package cuda

import (
	"time"

	"github.com/gokiln/kiln/internal/runtime/driver/engine"
	"github.com/gokiln/kiln/internal/runtime/driver/native"
)

// Stamp records an event that keeps the time.
func (s *stream) Stamp() (engine.Stamp, error) {
	if len(s.spareStamps) == 0 {
		event, err := s.create(cuEventCreate, 0)
		if err != nil {
			return 0, err
		}
		s.stamps, s.spareStamps = append(s.stamps, event), append(s.spareStamps, event)
	}
	last := len(s.spareStamps) - 1
	event := s.spareStamps[last]
	if err := s.call(cuEventRecord, event, s.handle); err != nil {
		return 0, err
	}
	s.spareStamps = s.spareStamps[:last]
	return engine.Stamp(event), nil
}

func (s *stream) Elapsed(from, to engine.Stamp) (time.Duration, error) {
	s.spareStamps = append(s.spareStamps, uintptr(from), uintptr(to))
	err := s.call(cuEventElapsedTime, native.Address(&s.milliseconds), uintptr(from), uintptr(to))
	return time.Duration(float64(s.milliseconds) * float64(time.Millisecond)), err
}
