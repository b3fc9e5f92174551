package vulkan

import (
	_ "embed"
	"encoding/binary"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver/engine"
)

//go:generate glslang --target-env vulkan1.2 -g0 -o move.spv move.comp

// A kernel does the copies and clears that stay in a card's own memory. NVIDIA's vkCmdCopyBuffer
// takes 5 times as long, and up to 80 times when an address is not aligned.
//
//go:embed move.spv
var moveCode []byte

const (
	moveThreads = 256
	moveGroup   = moveThreads * 4 * 16 // bytes
	maxMove     = 1 << 15 * moveGroup  // in a dispatch: every device takes that many groups
)

var moveProgram = abi.Program{Entry: "main", Code: moveCode, Group: [3]int{moveThreads, 1, 1}}

// moveWords copies from an address, or clears if that is 0, to the whole words in dst.
// It returns the range of bytes that it has seen to, which is empty where the kernel is not used.
func (r *recorder) moveWords(dst engine.Region, src uint64) (lo, hi int64) {
	lo = -dst.Offset & 3
	hi = lo + (dst.Size-lo)&^3
	if r.mover == 0 || dst.Block.Host != nil || hi <= lo {
		return 0, 0
	}
	r.barrier(r.order.before(compute))
	le, args := binary.LittleEndian, r.moveArgs[:]
	for at := lo; at < hi; at += maxMove {
		before := (dst.Offset + at) % 16
		end := before + min(hi-at, maxMove)
		le.PutUint64(args, dst.Address()+uint64(at-before))
		le.PutUint64(args[8:], 0)
		if src != 0 {
			le.PutUint64(args[8:], src+uint64(at-before))
		}
		le.PutUint32(args[16:], uint32(before/4))
		le.PutUint32(args[20:], uint32(end/4))
		r.dispatch(r.mover, args, int((end+moveGroup-1)/moveGroup), 1, 1)
	}
	return lo, hi
}
