package cuda

import (
	"encoding/binary"
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver/engine"
)

// A short copy takes the card less time than the host needs to ask for it. A kernel that does its own waiting
// costs the host a third less than the driver's copy, so cards that have those use one. The driver's clear is as cheap as a launch.
const (
	copyThreads = 256
	longestCopy = 1 << 20 // in bytes
	hotCopies   = 100     // a stream that makes fewer does not repay loading the kernel
)

// copyProgram gives each thread a word. Its arguments are the two addresses and the bytes.
// Its load is volatile, so that the assembler leaves that after the wait.
var copyProgram = &abi.Program{Entry: "kiln_copy", Code: []byte(`.version 7.8
.target sm_90
.address_size 64

.visible .entry kiln_copy(.param .align 8 .b8 args[24])
{
	.reg .b64 %dst, %src, %size, %at;
	.reg .b32 %group, %threads, %me, %word;
	.reg .pred %inside;
	ld.param.u64 %dst, [args];
	ld.param.u64 %src, [args+8];
	ld.param.u64 %size, [args+16];
	mov.u32 %group, %ctaid.x;
	mov.u32 %threads, %ntid.x;
	mov.u32 %me, %tid.x;
	mad.lo.u32 %me, %group, %threads, %me;
	mul.wide.u32 %at, %me, 4;
	setp.lt.u64 %inside, %at, %size;
	add.u64 %dst, %dst, %at;
	add.u64 %src, %src, %at;
	griddepcontrol.wait;
	@%inside ld.volatile.global.u32 %word, [%src];
	@%inside st.global.u32 [%dst], %word;
	ret;
}
`)}

// A copier is what one stream knows of that kernel.
type copier struct {
	backend *backend // nil if the card cannot run it
	copies  int      // that it could have made, up to hotCopies
	kernel  engine.Pipeline
	args    [24]byte
}

func newCopier(b *backend) copier {
	if !slices.Contains(b.card.traits.Info.Features, abi.FeatureOverlap) {
		return copier{}
	}
	return copier{backend: b}
}

// takes counts a copy, and reports whether the kernel is to make it.
func (c *copier) takes(dst, src engine.Region) bool {
	onCard := dst.Block.Host == nil && src.Block.Host == nil
	words := (dst.Address()|src.Address()|uint64(dst.Size))%4 == 0
	if c.backend == nil || !onCard || !words || dst.Size > longestCopy {
		return false
	}
	c.copies = min(c.copies+1, hotCopies)
	return c.copies == hotCopies
}

func (s *stream) copyByKernel(dst, src engine.Region) (err error) {
	c, le := &s.copier, binary.LittleEndian
	if c.kernel == 0 {
		if c.kernel, err = c.backend.ownKernel(copyProgram); err != nil {
			return err
		}
	}
	le.PutUint64(c.args[:], dst.Address())
	le.PutUint64(c.args[8:], src.Address())
	le.PutUint64(c.args[16:], uint64(dst.Size))
	groups := (int(dst.Size)/4 + copyThreads - 1) / copyThreads
	return s.Dispatch(&engine.Dispatch{
		Pipeline: c.kernel, Args: c.args[:], Groups: [3]int{groups, 1, 1}, Group: [3]int{copyThreads, 1, 1}, Overlaps: true,
	})
}
