package host

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/cpu"
	"github.com/gokiln/kiln/internal/runtime/marks"
)

// A Call is one launch while its arguments are gathered: Begin, then Value or Buffer for each
// parameter in order, then Run. The first error is kept for Run to return. Calls are pooled, so
// that a launch allocates nothing.
type Call struct {
	queue   *Queue // nil unless entered
	kernel  *driver.Kernel
	holder  *Holder
	launch  driver.Launch
	buffers []namedView // in use until Run ends
	uses    []marks.Use // of the buffers
	image   *Image
	keeper  *Keeper
	count   *View // that the extent is taken from
	err     error
}

type namedView struct {
	*View
	name string
}

// headerRoom holds any header. Clearing a fixed size takes a few stores, and no call.
const headerRoom = 64

var calls = sync.Pool{New: func() any { return &Call{launch: driver.Launch{Args: make([]byte, 0, 2*headerRoom)}} }}

// Begin starts a launch of k. Rank is that of an element kernel, or 0 for a group kernel, whose
// extent counts groups. The axes that the kernel lacks have an extent of 1.
func Begin(q Queuer, k *driver.Kernel, rank, x, y, z int) *Call {
	c := calls.Get().(*Call)
	extent := &c.launch.Extent
	c.kernel, extent[0], extent[1], extent[2] = k, x, y, z
	axes := abi.Axes(rank)
	*(*[headerRoom]byte)(c.launch.Args[:headerRoom]) = [headerRoom]byte{}
	c.launch.Args = c.launch.Args[:abi.HeaderSize(axes)]
	ref := RefOf(q)
	c.keeper, c.count = ref.keeper, ref.count
	if c.err = c.keeper.Err(); c.err != nil {
		return c
	}
	if c.err = ref.taker().enter(); c.err == nil {
		c.queue = ref.taker()
		if uint(x)|uint(y)|uint(z) >= plainExtent {
			c.err = checkExtent(extent, axes, rank == 0)
		}
	}
	return c
}

// Below plainExtent on each axis, a launch passes every check.
const plainExtent = 1 << (bits.UintSize/3 - 1)

func checkExtent(extent *[3]int, axes int, groups bool) error {
	least := min(extent[0], extent[1], extent[2])
	switch {
	case least < 0 && groups:
		return fmt.Errorf("the grid %s is negative, or has more than three axes", formatExtent(extent, axes))
	case least < 0:
		return fmt.Errorf("negative extent %s", formatExtent(extent, axes))
	case least == 0:
		return nil
	case groups && int64(max(extent[0], extent[1], extent[2])) > abi.MaxGroups:
		return fmt.Errorf("the grid %s has more than %d groups along an axis", formatExtent(extent, axes), int64(abi.MaxGroups))
	case axes > 1 && (extent[1] > math.MaxInt/extent[0] || extent[2] > math.MaxInt/(extent[0]*extent[1])):
		return fmt.Errorf("the extent %s is impossible: its product overflows an int", formatExtent(extent, axes))
	}
	return nil
}

func formatExtent(extent *[3]int, axes int) string {
	text := fmt.Sprint(extent[0])
	for _, n := range extent[1:axes] {
		text += fmt.Sprintf("x%d", n)
	}
	return text
}

// Fail makes Run return err, unless an error came before it.
func (c *Call) Fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// HeldBy gives the kernel a Holder. Every call of that kernel must give the same one.
func (c *Call) HeldBy(h *Holder) { c.holder = h }

// OnCPU reports whether Run needs the kernel as Go code.
func (c *Call) OnCPU() bool {
	if c.err != nil || c.queue.device.Info.Driver != CPU {
		return false
	}
	program, err := c.queue.device.load(c.kernel, c.holder)
	return err == nil && cpu.NeedsGo(program)
}

// Extent returns what Begin was given.
func (c *Call) Extent() [3]int { return c.launch.Extent }

// Value adds a scalar or an argument array.
func (c *Call) Value(data []byte, align int) {
	if len(data) > 0 {
		c.launch.Args = abi.AppendValue(c.launch.Args, data, align)
	}
}

// Buffer adds a buffer, which may be nil. The name is for errors.
func (c *Call) Buffer(name string, v *View, writes bool) {
	if c.err != nil {
		return
	}
	use := grow(&c.launch.Buffers)
	if v.empty() {
		*use = driver.Use{Writes: writes}
		c.launch.Args = abi.AppendBuffer(c.launch.Args, 0, 0)
		return
	}
	if err := v.use(c.queue, writes); err != nil {
		c.err = fmt.Errorf("argument %s: %w", name, err)
		return
	}
	a, size := v.alloc, v.size()
	use.Memory, use.Offset, use.Size, use.Writes = a.memory, v.offset, size, writes
	held := grow(&c.buffers)
	held.View, held.name = v, name
	marked := grow(&c.uses)
	marked.Set, marked.Lo, marked.Hi, marked.Writes = &a.marks, v.offset, v.offset+size, writes
	c.launch.Args = abi.AppendBuffer(c.launch.Args, a.address+uint64(v.offset), v.length)
}

// grow adds an element with any contents, to be filled in place. That is quicker than append.
func grow[T any](s *[]T) *T {
	n := len(*s)
	if n == cap(*s) {
		*s = slices.Grow(*s, 1)
	}
	*s = (*s)[:n+1]
	return &(*s)[n]
}

// Run queues the launch and ends the Call. Code is needed only if OnCPU.
func (c *Call) Run(code driver.HostKernel) error {
	defer c.end()
	if c.err == nil && c.image != nil {
		code = c.addImage(code)
	}
	if c.err == nil && c.count != nil {
		code = c.addCount(code)
	}
	if c.err == nil {
		c.err = c.submit(code)
	}
	if c.err != nil {
		return c.keeper.Keep(failed("launch "+c.kernel.Name, c.err))
	}
	return nil
}

func (c *Call) submit(code driver.HostKernel) (err error) {
	l := &c.launch
	if l.Program, err = c.queue.device.load(c.kernel, c.holder); err != nil || min(l.Extent[0], l.Extent[1], l.Extent[2]) == 0 {
		return err
	}
	if err := c.queue.checkNotRecording(); err != nil {
		return err
	}
	l.Args = abi.EndBlock(l.Args)
	l.Host = code
	if c.queue.needsEvents() {
		return c.queue.give(c.event())
	}
	return c.queue.launch(l, c.uses)
}

func (c *Call) event() *Event {
	e := &Event{Op: OpLaunch, Command: driver.Command{Launch: &c.launch}, Kernel: c.kernel, holder: c.holder, limited: c.count != nil, Uses: make([]Use, 0, len(c.buffers)), marked: slices.Clone(c.uses)}
	for _, use := range c.launch.Buffers {
		if i := len(e.Uses); use.Memory != nil {
			e.Uses = append(e.Uses, c.buffers[i].useOf(c.buffers[i].name, use.Writes))
		}
	}
	return e
}

func cloneLaunch(l *driver.Launch) *driver.Launch {
	if l == nil {
		return nil
	}
	kept := *l
	kept.Args, kept.Buffers = slices.Clone(l.Args), slices.Clone(l.Buffers)
	return &kept
}

func (c *Call) end() {
	for i := range c.buffers {
		c.buffers[i].alloc.done()
		c.buffers[i].View, c.uses[i].Set = nil, nil
	}
	if c.queue != nil {
		c.queue.leave()
	}
	l := &c.launch
	for i := range l.Buffers {
		l.Buffers[i].Memory = nil
	}
	c.queue, c.kernel, c.buffers, c.err = nil, nil, c.buffers[:0], nil
	c.holder, c.uses, c.image, c.keeper, c.count = nil, c.uses[:0], nil, nil, nil
	l.Program, l.Host, l.Ticket.Epoch, l.Args, l.Buffers = nil, nil, nil, l.Args[:0], l.Buffers[:0]
	calls.Put(c)
}
