package vulkan

import (
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/gokiln/kiln/internal/runtime/driver/engine"
	"github.com/gokiln/kiln/internal/runtime/driver/vulkan/vk"
)

// A stream submits a command buffer for each batch, which sets a timeline semaphore to its number.
type stream struct {
	recorder // of the open batch; its command buffer is 0 between batches
	queue    *hardwareQueue
	pool     vk.CommandPool
	timeline vk.Semaphore
	used     []usedBuffer // oldest first
	clock    clock

	// What the open batch waits for.
	awaited     []vk.Semaphore
	awaitValues []uint64
	awaitStages []vk.PipelineStageFlags

	batch        uint64
	submitInfo   *vk.SubmitInfo
	timelineInfo *vk.TimelineSemaphoreSubmitInfo
}

type usedBuffer struct {
	commands vk.CommandBuffer
	batch    uint64
}

var oneTimeUse = vk.New(&vk.CommandBufferBeginInfo{Flags: vk.CommandBufferUsageOneTimeSubmitBit})

// NewStream implements engine.Backend.
func (b *backend) NewStream() (engine.Stream, error) {
	s := &stream{recorder: recorder{backend: b}}
	s.submitInfo = vk.New(&vk.SubmitInfo{CommandBufferCount: 1, CommandBuffers: &s.commands, SignalSemaphoreCount: 1, SignalSemaphores: &s.timeline})
	s.timelineInfo = vk.Chain(&s.submitInfo.Next, &vk.TimelineSemaphoreSubmitInfo{SignalSemaphoreValueCount: 1, SignalSemaphoreValues: &s.batch})
	info := vk.New(&vk.SemaphoreCreateInfo{})
	vk.Chain(&info.Next, &vk.SemaphoreTypeCreateInfo{SemaphoreType: vk.SemaphoreTypeTimeline})
	var err error
	if s.timeline, err = create(b.device, b.CreateSemaphore, info); err == nil {
		s.pool, err = b.newCommandPool(vk.CommandPoolCreateResetCommandBufferBit)
	}
	if err != nil {
		s.destroy()
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	// The first stream fills new memory for all the others, so it shares no queue if it need not.
	s.queue = &b.queues[0]
	if n := len(b.streams); n > 0 && len(b.queues) > 1 {
		s.queue = &b.queues[1+(n-1)%(len(b.queues)-1)]
	}
	b.streams = append(b.streams, s)
	return s, nil
}

func (s *stream) destroy() {
	s.DestroyCommandPool(s.device, s.pool)
	s.DestroySemaphore(s.device, s.timeline)
	for _, pool := range s.clock.pools {
		s.DestroyQueryPool(s.device, pool)
	}
}

// open starts a batch if none is open, in a command buffer that the device has finished with.
func (s *stream) open() error {
	if s.commands != 0 {
		return nil
	}
	done, err := s.Done()
	if err != nil {
		return err
	}
	if len(s.used) == 0 || s.used[0].batch > done {
		commands, err := s.newCommandBuffer(s.pool, vk.CommandBufferLevelPrimary)
		if err != nil {
			return err
		}
		s.used = append([]usedBuffer{{commands: commands}}, s.used...)
	}
	if err := s.begin(s.used[0].commands, oneTimeUse); err != nil {
		return err
	}
	s.used = slices.Delete(s.used, 0, 1)
	return nil
}

func (s *stream) Dispatch(d *engine.Dispatch) error {
	if err := s.open(); err != nil {
		return err
	}
	return s.recorder.Dispatch(d)
}

func (s *stream) Copy(dst, src engine.Region) error {
	if err := s.open(); err != nil {
		return err
	}
	return s.recorder.Copy(dst, src)
}

func (s *stream) Clear(dst engine.Region) error {
	if err := s.open(); err != nil {
		return err
	}
	return s.recorder.Clear(dst)
}

func (s *stream) Replay(r engine.Recording) error {
	if err := s.open(); err != nil {
		return err
	}
	s.seal()
	s.CmdExecuteCommands(s.commands, 1, &r.(*recording).commands)
	s.order, s.bound = order{anyWork}, 0
	return nil
}

func (s *stream) Await(other engine.Stream, batch uint64) error {
	timeline := other.(*stream).timeline
	if i := slices.Index(s.awaited, timeline); i >= 0 {
		s.awaitValues[i] = max(s.awaitValues[i], batch)
		return nil
	}
	s.awaited = append(s.awaited, timeline)
	s.awaitValues = append(s.awaitValues, batch)
	s.awaitStages = append(s.awaitStages, vk.PipelineStageAllCommandsBit)
	return nil
}

func (s *stream) Submit(batch uint64) error {
	if err := s.open(); err != nil {
		return err
	}
	s.barrier(anyWork, anyWork|hostStage)
	if err := s.EndCommandBuffer(s.commands); err != nil {
		return err
	}
	s.batch = batch
	waits := uint32(len(s.awaited))
	s.submitInfo.WaitSemaphoreCount, s.timelineInfo.WaitSemaphoreValueCount = waits, waits
	s.submitInfo.WaitSemaphores = unsafe.SliceData(s.awaited)
	s.submitInfo.WaitDstStageMask = unsafe.SliceData(s.awaitStages)
	s.timelineInfo.WaitSemaphoreValues = unsafe.SliceData(s.awaitValues)
	s.queue.Lock()
	err := s.QueueSubmit(s.queue.handle, 1, s.submitInfo, 0)
	s.queue.Unlock()
	s.used, s.commands = append(s.used, usedBuffer{s.commands, batch}), 0
	s.awaited, s.awaitValues, s.awaitStages = s.awaited[:0], s.awaitValues[:0], s.awaitStages[:0]
	return err
}

// A query is the memory for a call that any goroutine may make.
type query struct {
	value uint64
	info  *vk.SemaphoreWaitInfo
}

var queries = sync.Pool{New: func() any {
	q := new(query)
	q.info = vk.New(&vk.SemaphoreWaitInfo{SemaphoreCount: 1, Values: &q.value})
	return q
}}

func (s *stream) Done() (uint64, error) {
	q := queries.Get().(*query)
	defer queries.Put(q)
	if err := s.GetSemaphoreCounterValue(s.device, s.timeline, &q.value); err != nil {
		return 0, err
	}
	// Some drivers let go of all who wait on a lost device by setting every semaphore to its maximum.
	if q.value == ^uint64(0) {
		return 0, &vk.Error{Command: "vkGetSemaphoreCounterValue", Result: vk.ErrorDeviceLost}
	}
	return q.value, nil
}

func (s *stream) Sleep(batch uint64, limit time.Duration) error {
	q := queries.Get().(*query)
	defer queries.Put(q)
	q.value, q.info.Semaphores = batch, &s.timeline
	return s.WaitSemaphores(s.device, q.info, uint64(limit))
}
