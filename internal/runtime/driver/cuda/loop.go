package cuda

import (
	"encoding/binary"
	"runtime"
	"structs"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver/engine"
	"github.com/gokiln/kiln/internal/runtime/driver/native"
)

// loopVersion is the first CUDA whose graphs have loops with any work in them.
const loopVersion = 12040

// condition tells a loop to go on if any byte of its flag is set, and no launch has faulted.
// Its arguments are the loop's handle, the address of the gate's owner, and the flag's address and size.
var condition = &abi.Program{Entry: "kiln_condition", Code: []byte(`.version 8.3
.target sm_75
.address_size 64

.extern .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value);

.visible .entry kiln_condition(.param .align 8 .b8 args[32])
{
	.reg .b64 %handle, %gate, %flag, %size, %wide;
	.reg .b32 %owner, %value;
	.reg .pred %is, %more;
	ld.param.u64 %handle, [args];
	ld.param.u64 %gate, [args+8];
	ld.param.u64 %flag, [args+16];
	ld.param.u64 %size, [args+24];
	ld.global.u32 %owner, [%gate];
	setp.eq.u64 %is, %size, 1;
	@%is ld.global.u8 %wide, [%flag];
	setp.eq.u64 %is, %size, 2;
	@%is ld.global.u16 %wide, [%flag];
	setp.eq.u64 %is, %size, 4;
	@%is ld.global.u32 %wide, [%flag];
	setp.eq.u64 %is, %size, 8;
	@%is ld.global.u64 %wide, [%flag];
	setp.ne.u64 %more, %wide, 0;
	setp.eq.and.u32 %more, %owner, 0, %more;
	selp.b32 %value, 1, 0, %more;
	{
		.param .b64 handle;
		.param .b32 value;
		st.param.b64 [handle], %handle;
		st.param.b32 [value], %value;
		call.uni cudaGraphSetConditional, (handle, value);
	}
	ret;
}
`)}

// loopNode is CUgraphNodeParams, with CUDA_CONDITIONAL_NODE_PARAMS.
type loopNode struct {
	_            structs.HostLayout
	nodeType     uint32
	_            [3]uint32
	handle       uint64
	kind, bodies uint32
	body         uintptr // the driver sets it to the address of the body's graph
	context      uintptr
	_            [26]uint64
}

// While implements engine.Looper. A kernel sets the condition before the loop, and again at the end of each round.
func (b *builder) While(flag, gate engine.Region, fill func(engine.Recorder) error) error {
	const conditionalNode, whileKind = 13, 1
	kernel, err := b.backend.ownKernel(condition)
	if err != nil {
		return err
	}
	handle, err := b.create(cuGraphConditionalHandleCreate, b.graph, b.handle, 0, 0)
	if err != nil {
		return err
	}
	test := &engine.Dispatch{Pipeline: kernel, Groups: [3]int{1, 1, 1}, Group: [3]int{1, 1, 1}}
	for _, word := range []uint64{uint64(handle), gate.Address() + abi.GateOwner, flag.Address(), uint64(flag.Size)} {
		test.Args = binary.LittleEndian.AppendUint64(test.Args, word)
	}
	if err := b.Dispatch(test); err != nil {
		return err
	}
	node := &loopNode{nodeType: conditionalNode, handle: uint64(handle), kind: whileKind, bodies: 1, context: b.handle}
	if err := addNode(b, cuGraphAddNode, node, false); err != nil {
		return err
	}
	body := &builder{backend: b.backend, graph: *native.Pointer[uintptr](node.body)}
	runtime.KeepAlive(node)
	if err := fill(body); err != nil {
		return err
	}
	return body.Dispatch(test)
}
