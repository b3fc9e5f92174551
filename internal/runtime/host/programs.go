package host

import (
	"maps"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gokiln/kiln/internal/runtime/driver"
)

// A Holder stands for a kernel that may not last as long as the process. Devices unload the kernel
// when its Holder is collected, and graphs keep the Holder alive.
type Holder struct{ _ byte }

// loaded is a kernel's place in a device's table. A failed load is tried again, since memory
// may have been short.
type loaded struct {
	kernel  *driver.Kernel
	mu      sync.Mutex
	program driver.Program
	cleanup runtime.Cleanup // if the kernel has a Holder
}

func (d *Device) slotOf(k *driver.Kernel) *atomic.Pointer[loaded] {
	return &d.recent[uintptr(unsafe.Pointer(k))/unsafe.Sizeof(*k)%uintptr(len(d.recent))]
}

func (d *Device) load(k *driver.Kernel, h *Holder) (driver.Program, error) {
	slot := d.slotOf(k)
	if l := slot.Load(); l != nil && l.kernel == k {
		return l.program, nil
	}
	return d.loadInto(slot, k, h)
}

func (d *Device) loadInto(slot *atomic.Pointer[loaded], k *driver.Kernel, h *Holder) (driver.Program, error) {
	d.mu.Lock()
	l := d.programs[k]
	if l == nil {
		l = &loaded{kernel: k}
		d.programs[k] = l
		if h != nil {
			l.cleanup = runtime.AddCleanup(h, d.unload, l)
		}
	}
	d.mu.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.program == nil {
		program, err := d.driver.Load(k)
		if err != nil {
			return nil, err
		}
		l.program = program
	}
	slot.Store(l)
	return l.program, nil
}

// Load prepares a kernel ahead of its first launch.
func (d *Device) Load(k *driver.Kernel) error {
	err := d.enter()
	if err == nil {
		defer d.leave()
		_, err = d.load(k, nil)
	}
	return failed("load "+k.Name, err)
}

func (d *Device) unload(l *loaded) {
	if d.enter() != nil {
		return
	}
	defer d.leave()
	d.slotOf(l.kernel).CompareAndSwap(l, nil)
	d.mu.Lock()
	delete(d.programs, l.kernel)
	maps.DeleteFunc(d.limited, func(_, limited *driver.Kernel) bool { return limited == l.kernel })
	d.mu.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.program != nil {
		l.program.Free()
	}
	_ = d.tell(&Event{Op: OpUnload, Kernel: l.kernel}, func() error { return nil })
}
