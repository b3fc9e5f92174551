package vulkan

import (
	"unsafe"

	"github.com/gokiln/kiln/internal/runtime/driver/engine"
	"github.com/gokiln/kiln/internal/runtime/driver/vulkan/vk"
)

const (
	compute   = vk.PipelineStageComputeShaderBit
	transfer  = vk.PipelineStageTransferBit
	anyWork   = compute | transfer
	hostStage = vk.PipelineStageHostBit
)

// An order places barriers so that each command sees all before it. Even launches that share no
// buffer need one, because each reads the gate that the one before may have closed.
type order struct {
	last vk.PipelineStageFlags // the stages whose writes no barrier has made visible yet
}

// before returns the stages on the two sides of the barrier that precedes a command.
func (o *order) before(next vk.PipelineStageFlags) (from, to vk.PipelineStageFlags) {
	from, o.last = o.last, next
	// A barrier covers every earlier command of its stages. So a run of dispatches
	// can leave it to the barrier at its end to show their writes to transfers.
	if from == compute && next == compute {
		return from, compute
	}
	return from, anyWork
}

// accesses returns how the stages write and read memory.
func accesses(stages vk.PipelineStageFlags) (writes, reads vk.AccessFlags) {
	if stages&compute != 0 {
		writes, reads = vk.AccessShaderWriteBit, vk.AccessShaderReadBit
	}
	if stages&transfer != 0 {
		writes, reads = writes|vk.AccessTransferWriteBit, reads|vk.AccessTransferReadBit
	}
	if stages&hostStage != 0 {
		writes, reads = writes|vk.AccessHostWriteBit, reads|vk.AccessHostReadBit
	}
	return writes, reads
}

// A recorder fills a command buffer.
type recorder struct {
	*backend
	commands vk.CommandBuffer
	order    order
	bound    engine.Pipeline
	// What Vulkan is given pointers to is kept here, so that recording allocates nothing.
	barrierInfo vk.MemoryBarrier
	copyInfo    vk.BufferCopy
	moveArgs    [24]byte
}

func (r *recorder) begin(commands vk.CommandBuffer, info *vk.CommandBufferBeginInfo) error {
	if err := r.BeginCommandBuffer(commands, info); err != nil {
		return err
	}
	if r.barrierInfo.SType == 0 {
		r.barrierInfo = *vk.New(&vk.MemoryBarrier{})
	}
	r.commands, r.order, r.bound = commands, order{anyWork}, 0
	return nil
}

func (r *recorder) barrier(from, to vk.PipelineStageFlags) {
	r.barrierInfo.SrcAccessMask, _ = accesses(from)
	writes, reads := accesses(to)
	r.barrierInfo.DstAccessMask = writes | reads
	r.CmdPipelineBarrier(r.commands, from, to, 0, 1, &r.barrierInfo, 0, nil, 0, nil)
}

func (r *recorder) Dispatch(d *engine.Dispatch) error {
	if !d.Continues {
		r.barrier(r.order.before(compute))
	}
	r.dispatch(d.Pipeline, d.Args, d.Groups[0], d.Groups[1], d.Groups[2])
	return nil
}

func (r *recorder) dispatch(pipeline engine.Pipeline, args []byte, x, y, z int) {
	if r.bound != pipeline {
		r.bound = pipeline
		r.CmdBindPipeline(r.commands, vk.PipelineBindPointCompute, vk.Pipeline(pipeline))
	}
	r.CmdPushConstants(r.commands, r.layout, vk.ShaderStageComputeBit, 0, uint32(len(args)), unsafe.Pointer(&args[0]))
	r.CmdDispatch(r.commands, uint32(x), uint32(y), uint32(z))
}

func (r *recorder) Copy(dst, src engine.Region) error {
	var lo, hi int64
	if src.Block.Host == nil {
		lo, hi = r.moveWords(dst, src.Address())
	}
	r.copyRange(dst, src, 0, lo)
	r.copyRange(dst, src, hi, dst.Size)
	return nil
}

func (r *recorder) copyRange(dst, src engine.Region, lo, hi int64) {
	if lo < hi {
		r.barrier(r.order.before(transfer))
		r.copyInfo = vk.BufferCopy{SrcOffset: uint64(src.Offset + lo), DstOffset: uint64(dst.Offset + lo), Size: uint64(hi - lo)}
		r.CmdCopyBuffer(r.commands, bufferOf(src), bufferOf(dst), 1, &r.copyInfo)
	}
}

func (r *recorder) Clear(dst engine.Region) error {
	if _, cleared := r.moveWords(dst, 0); cleared == 0 {
		r.barrier(r.order.before(transfer))
		r.CmdFillBuffer(r.commands, bufferOf(dst), uint64(dst.Offset), uint64(dst.Size), 0)
	}
	return nil
}

// seal follows the command buffer's work with a barrier of its own, before another buffer's runs.
// By the specification, the barrier that starts the other covers it. But there NVIDIA's driver
// waits for neither copies nor dispatches: a graph behind a Write read old data 260 times in 263.
func (r *recorder) seal() {
	if r.order.last != anyWork { // which stands for the work of other buffers
		r.barrier(r.order.last, anyWork)
	}
}

// A recording is a secondary command buffer, in a pool of its own. It starts and ends with a barrier.
type recording struct {
	recorder
	pool vk.CommandPool
}

func (b *backend) newCommandPool(flags vk.CommandPoolCreateFlags) (vk.CommandPool, error) {
	return create(b.device, b.CreateCommandPool, vk.New(&vk.CommandPoolCreateInfo{Flags: flags, QueueFamilyIndex: b.adapter.family}))
}

func (b *backend) newCommandBuffer(pool vk.CommandPool, level vk.CommandBufferLevel) (vk.CommandBuffer, error) {
	return create(b.device, b.AllocateCommandBuffers, vk.New(&vk.CommandBufferAllocateInfo{CommandPool: pool, Level: level, CommandBufferCount: 1}))
}

// Record implements engine.Backend.
func (b *backend) Record(fill func(engine.Recorder) error) (engine.Recording, error) {
	pool, err := b.newCommandPool(0)
	if err != nil {
		return nil, err
	}
	r := &recording{recorder{backend: b}, pool}
	commands, err := b.newCommandBuffer(pool, vk.CommandBufferLevelSecondary)
	if err == nil {
		err = r.begin(commands, vk.New(&vk.CommandBufferBeginInfo{
			Flags:           vk.CommandBufferUsageSimultaneousUseBit,
			InheritanceInfo: vk.New(&vk.CommandBufferInheritanceInfo{}),
		}))
	}
	if err == nil {
		err = fill(r)
	}
	if err == nil {
		r.seal()
		err = b.EndCommandBuffer(commands)
	}
	if err != nil {
		r.Free()
		return nil, err
	}
	return r, nil
}

func (r *recording) Free() { r.DestroyCommandPool(r.device, r.pool) }
