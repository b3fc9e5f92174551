package launch

import (
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/cpu"
	"github.com/gokiln/kiln/internal/runtime/host"
	"github.com/gokiln/kiln/internal/runtime/marks"
)

// These are the CPU's driver, with queues that drop launches.
type (
	idleDriver struct{ driver.Driver }
	idleDevice struct{ driver.Device }
	idleQueue  struct {
		driver.Queue
		latest marks.Ticket
	}
)

func (d idleDriver) Open(index int) (driver.Device, error) {
	device, err := d.Driver.Open(index)
	return idleDevice{device}, err
}

func (d idleDevice) NewQueue() (driver.Queue, error) {
	q, err := d.Device.NewQueue()
	return &idleQueue{q, marks.Ticket{Epoch: new(marks.Epoch)}}, err
}

func (q *idleQueue) Launch(l *driver.Launch) error {
	q.latest.Number++
	l.Ticket = q.latest
	return nil
}

// BenchmarkLaunch times what a launch of saxpy costs before it reaches a GPU's driver.
func BenchmarkLaunch(b *testing.B) {
	host.Register("idle", idleDriver{cpu.Driver})
	d, err := kiln.OpenDevice("idle")
	if err != nil {
		b.Fatal(err)
	}
	defer d.Close()
	x, err := kiln.Alloc[float32](d, 1)
	k := &Kernel{variants: make([]driver.Kernel, 1)}
	k.once.Do(func() {})
	b.ReportAllocs()
	for err == nil && b.Loop() {
		a, call := float32(2), Elements(d, k, 0, 1)
		Value(call, &a)
		Slice(call, "x", x, Reads)
		Slice(call, "y", x, Writes)
		err = call.Run()
	}
	if err != nil {
		b.Fatal(err)
	}
}
