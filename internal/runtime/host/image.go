package host

import (
	"sync"
	"unsafe"

	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/cpu"
)

// An Image is the package variables that a launch sees. It never changes: new values make a new Image.
type Image struct {
	Data   []byte // the kernel's last argument, if there is any
	Inline bool   // that is an argument array, and not a buffer
	// Record returns what a graph runs in place of a kernel's Go code, which would see the variables' later values.
	Record func(code driver.HostKernel, args HostArguments) driver.HostKernel
}

// HostArguments is a launch on a device that runs Go code.
type HostArguments struct {
	Extent  [3]int
	Lanes   int
	Block   []byte
	Buffers [][]byte
}

// An imageCopy is the latest image of a kernel on one device.
type imageCopy struct {
	mu       sync.Mutex
	image    *Image
	view     *View
	recorded bool // a graph may use it
}

// SetImage gives the launch its package variables.
func (c *Call) SetImage(image *Image) { c.image = image }

// addImage adds the image after the other arguments, and returns the code to run.
func (c *Call) addImage(code driver.HostKernel) driver.HostKernel {
	switch image := c.image; {
	case image.Inline:
		c.Value(image.Data, 8)
	case image.Data != nil:
		c.uploadImage()
	}
	if c.err != nil || code == nil || c.queue.recording == nil {
		return code
	}
	args := HostArguments{Extent: c.launch.Extent, Lanes: c.queue.device.Info.Lanes, Block: append([]byte(nil), c.launch.Args...)}
	for _, use := range c.launch.Buffers {
		var bytes []byte
		if use.Memory != nil {
			bytes = unsafe.Slice((*byte)(cpu.Pointer(use.Memory, use.Offset)), use.Size)
		}
		args.Buffers = append(args.Buffers, bytes)
	}
	return c.image.Record(code, args)
}

// uploadImage puts a changed image in new memory, since queued launches and graphs still read the old one.
func (c *Call) uploadImage() {
	d := c.queue.device
	d.mu.Lock()
	held := d.images[c.kernel]
	if held == nil {
		held = &imageCopy{}
		d.images[c.kernel] = held
	}
	d.mu.Unlock()

	held.mu.Lock()
	defer held.mu.Unlock()
	if held.image != c.image {
		view, data := new(View), c.image.Data
		upload := func(int64) (driver.Memory, error) { return d.driver.Upload(data) }
		if err := view.own(d, len(data)/8, 8, &Allocation{Origin: OfVariables}, upload); err != nil {
			c.Fail(failed("package variables", err))
			return
		}
		if !held.recorded { // or else the collector frees it, after the graphs
			Close(held.view)
		}
		held.image, held.view, held.recorded = c.image, view, false
	}
	held.recorded = held.recorded || c.queue.recording != nil
	c.Buffer("package variables", held.view, false)
}
