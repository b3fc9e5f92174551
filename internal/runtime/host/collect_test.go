package host

import (
	"errors"
	"runtime/debug"
	"testing"

	"github.com/gokiln/kiln/internal/runtime/driver"
)

// cramped has room for a few small buffers, far fewer than its Info says.
type cramped struct{ driver.Device }

func (d cramped) Alloc(size int64) (driver.Memory, error) {
	if d.Reserved()+size > 4<<10 {
		return nil, driver.ErrOutOfMemory
	}
	return d.Device.Alloc(size)
}

func TestDroppedBuffersMakeRoom(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	d := openCPU(t)
	d.driver = cramped{d.driver}
	for i := range 30 {
		if err := Alloc(new(View), d, 1<<10, 1); err != nil {
			t.Fatalf("buffer %d: %v", i, err)
		}
	}
	var kept [5]*View
	var err error
	for i := range kept {
		kept[i] = new(View)
		err = errors.Join(err, Alloc(kept[i], d, 1<<10, 1))
	}
	if _, first := Address(kept[0]); first != nil || !errors.Is(err, driver.ErrOutOfMemory) {
		t.Errorf("keeping too many gave %v, and the first has %v", err, first)
	}
}
