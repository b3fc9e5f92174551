package host

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
)

var errOnlyLaunches = fmt.Errorf("kiln: this is %w on the queue that UpTo returns, which is only for a kernel's own launcher, and for functions that say so", driver.ErrUnsupported)

// Limited returns a Ref for the Queue behind q, on which a launch leaves out the indices from the int in count up.
func Limited(q Queuer, count *View) Ref {
	r := RefOf(q)
	if r.count = count; count == nil {
		r.count = new(View)
	}
	return r
}

// Unlimited undoes Limited, and returns the count. That is nil if q has none.
func Unlimited(q Queuer) (r Ref, count *View) {
	r = RefOf(q)
	count, r.count = r.count, nil
	return r, count
}

// addCount makes the call one of the limited kernel, and returns the code to run.
func (c *Call) addCount(code driver.HostKernel) driver.HostKernel {
	if c.count.length != 1 {
		c.Fail(fmt.Errorf("the count needs a buffer of length 1, not %d", c.count.length))
		return code
	}
	if slices.ContainsFunc(c.uses, c.count.writtenBy) {
		c.Fail(errors.New("the kernel may write the count that it takes its extent from"))
		return code
	}
	limited, err := c.queue.device.limitedKernel(c.kernel)
	if c.Fail(err); err != nil {
		return code
	}
	c.kernel = limited
	if c.Buffer("count", c.count, false); code == nil || c.err != nil {
		return code
	}
	return &limitedCode{code, Pointer(c.count)}
}

func (d *Device) limitedKernel(k *driver.Kernel) (*driver.Kernel, error) {
	d.mu.Lock()
	limited := d.limited[k]
	d.mu.Unlock()
	if limited != nil {
		return limited, nil
	}
	if k.Fuser == nil {
		return nil, fmt.Errorf("an extent from a buffer is %w for this kernel", driver.ErrUnsupported)
	}
	code, err := k.Fuser.Limited()
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.limited[k] == nil {
		d.limited[k] = &driver.Kernel{Package: k.Package, Name: k.Name, Compile: code.Compile, Inspect: code.Inspect, Fuser: k.Fuser}
	}
	return d.limited[k], nil
}

// limitedCode is a limited kernel as Go code.
type limitedCode struct {
	driver.HostKernel
	count unsafe.Pointer
}

func (l *limitedCode) Run(lo, hi int) error {
	count := *(*int)(l.count)
	if count < 0 || count > l.Units() {
		site := abi.Site{Text: abi.CountOutOfRange, Operands: []string{"i64", "i64"}}
		fault := site.Fault("", []uint64{uint64(count), uint64(l.Units())})
		fault.Place = abi.AtIndex(lo)
		return fault
	}
	if lo >= count {
		return nil
	}
	return l.HostKernel.Run(lo, min(hi, count))
}
