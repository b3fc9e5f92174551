//go:build (darwin || linux || windows) && (amd64 || arm64)

package vulkan

import (
	"testing"

	"github.com/gokiln/kiln/internal/runtime/driver/engine"
	"github.com/gokiln/kiln/internal/runtime/driver/native"
	"github.com/gokiln/kiln/internal/runtime/driver/vulkan/vk"
)

// An event is a barrier, or work in one stage with the accesses in dstAccess.
type event struct {
	barrier              bool
	src, dst             vk.PipelineStageFlags
	srcAccess, dstAccess vk.AccessFlags
}

// A tracer stands in for Vulkan, and lists what a device would be given.
// No real driver can judge barriers: a missing one seldom changes a result.
type tracer struct {
	buffers   [][]event // by handle
	submitted []event
	loose     bool // work was left to another command buffer's barrier
}

var (
	dispatched  = event{dst: compute, dstAccess: vk.AccessShaderReadBit | vk.AccessShaderWriteBit}
	transferred = event{dst: transfer, dstAccess: vk.AccessTransferReadBit | vk.AccessTransferWriteBit}
	hostRead    = event{dst: hostStage, dstAccess: vk.AccessHostReadBit}
)

// sealed reports whether work of either kind could follow a command buffer with no further barrier.
func sealed(events []event) bool {
	for i, e := range events {
		if !e.barrier && !(sees(e, dispatched, events[i:]) && sees(e, transferred, events[i:])) {
			return false
		}
	}
	return true
}

func (tr *tracer) find(name string) uintptr {
	return native.Callback(func(a, b, c, _, _, f uintptr) uintptr {
		switch name {
		case "vkAllocateCommandBuffers":
			*native.Pointer[uintptr](c), tr.buffers = uintptr(len(tr.buffers)), append(tr.buffers, nil)
		case "vkBeginCommandBuffer":
			tr.buffers[a] = nil
		case "vkCmdDispatch":
			tr.buffers[a] = append(tr.buffers[a], dispatched)
		case "vkCmdCopyBuffer", "vkCmdFillBuffer":
			tr.buffers[a] = append(tr.buffers[a], transferred)
		case "vkCmdExecuteCommands":
			secondary := tr.buffers[*native.Pointer[uintptr](c)]
			tr.loose = tr.loose || !sealed(tr.buffers[a]) || !sealed(secondary)
			tr.buffers[a] = append(tr.buffers[a], secondary...)
		case "vkCmdPipelineBarrier":
			m := native.Pointer[vk.MemoryBarrier](f)
			tr.buffers[a] = append(tr.buffers[a], event{true, vk.PipelineStageFlags(b), vk.PipelineStageFlags(c), m.SrcAccessMask, m.DstAccessMask})
		case "vkQueueSubmit":
			tr.loose = tr.loose || !sealed(tr.buffers[*native.Pointer[vk.SubmitInfo](c).CommandBuffers])
			tr.submitted = append(append(tr.submitted, tr.buffers[*native.Pointer[vk.SubmitInfo](c).CommandBuffers]...), hostRead)
		case "vkGetSemaphoreCounterValue":
			*native.Pointer[uint64](c) = 0
		}
		return 0
	})
}

// sees reports whether one of the barriers makes the writes of earlier visible to later.
func sees(earlier, later event, between []event) bool {
	writes := earlier.dstAccess & (vk.AccessShaderWriteBit | vk.AccessTransferWriteBit)
	for _, b := range between {
		if b.barrier && b.src&earlier.dst != 0 && b.srcAccess&writes == writes &&
			b.dst&later.dst != 0 && b.dstAccess&later.dstAccess == later.dstAccess {
			return true
		}
	}
	return false
}

func TestEveryCommandSeesAllBeforeIt(t *testing.T) {
	tr := new(tracer)
	commands := vk.Resolve(tr.find)
	region, dispatch := engine.Region{Block: new(engine.Block), Size: 5}, &engine.Dispatch{Args: []byte{0}}
	const kinds, length = 6, 5
	for sequence := range kinds * kinds * kinds * kinds * kinds {
		*tr = tracer{buffers: [][]event{nil}}
		b := &backend{instance: &instance{Commands: commands}, adapter: new(adapter), queues: make([]hardwareQueue, 1)}
		b.mover = engine.Pipeline(sequence % 7 % 2)
		s, batch := must(b.NewStream())(t), uint64(0)
		steps := [kinds]func(engine.Recorder) error{
			func(r engine.Recorder) error { return r.Dispatch(dispatch) },
			func(r engine.Recorder) error { return r.Copy(region, region) },
			func(r engine.Recorder) error { return r.Clear(region) },
			func(engine.Recorder) error { batch++; return s.Submit(batch) },
		}
		for i := range 2 {
			steps[4+i] = func(engine.Recorder) error { return s.Replay(must(b.Record(steps[i]))(t)) }
		}
		for i, rest := 0, sequence; i < length; i, rest = i+1, rest/kinds {
			must(0, steps[rest%kinds](s))(t)
		}
		must(0, s.Submit(batch+1))(t)
		if tr.loose {
			t.Fatalf("work has no barrier in its own command buffer: %+v", tr.submitted)
		}
		for j, later := range tr.submitted {
			for i, earlier := range tr.submitted[:j] {
				if !earlier.barrier && !later.barrier && earlier != hostRead && !sees(earlier, later, tr.submitted[i:j]) {
					t.Fatalf("event %d does not see event %d in %+v", j, i, tr.submitted)
				}
			}
		}
	}
}
