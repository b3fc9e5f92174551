package cuda

import (
	"runtime"
	"structs"

	"github.com/gokiln/kiln/internal/runtime/driver/engine"
	"github.com/gokiln/kiln/internal/runtime/driver/native"
)

// kernelNode is CUDA_KERNEL_NODE_PARAMS_v1.
type kernelNode struct {
	_             structs.HostLayout
	function      uintptr
	groups, group [3]uint32
	shared        uint32
	parameters    **byte
	_             uintptr
}

// clearNode is CUDA_MEMSET_NODE_PARAMS.
type clearNode struct {
	_             structs.HostLayout
	address       uint64
	pitch         uintptr
	_             uint32 // the value
	elementSize   uint32
	width, height uintptr
}

// copyNode is CUDA_MEMCPY3D.
type copyNode struct {
	_                    structs.HostLayout
	src, dst             copySide
	width, height, depth uintptr
}

type copySide struct {
	_             structs.HostLayout
	_             [4]uintptr // x, y, z and level of detail
	memoryType    uint32
	_             uintptr // a host address
	address       uint64
	_             [2]uintptr // an array, and a reserved word
	pitch, height uintptr
}

// A builder makes a graph that is a chain of waves, whose nodes each wait for the whole wave before. It adds them
// one by one, because capturing a stream would fail whenever other code in the process waits for the whole device.
type builder struct {
	*backend
	graph        uintptr
	before, wave []uintptr
	overlapped   uintptr // the latest node, if the next kernel may start while it runs
}

// addNode starts a wave, unless the node joins the latest.
func addNode[T any](b *builder, f function, node *T, joins bool) error {
	if !joins {
		b.before, b.wave = b.wave, nil
	}
	var after uintptr
	if len(b.before) > 0 {
		after = native.Address(&b.before[0])
	}
	// Functions that take no context do not look at the last argument.
	added, err := b.create(f, b.graph, after, uintptr(len(b.before)), native.Address(node), b.handle)
	runtime.KeepAlive(node)
	b.wave, b.overlapped = append(b.wave, added), 0
	return err
}

func (b *builder) Dispatch(d *engine.Dispatch) error {
	node := &kernelNode{function: uintptr(d.Pipeline), shared: uint32(dynamicShared(d.Shared)), parameters: new(&d.Args[0])}
	for axis := range d.Groups {
		node.groups[axis], node.group[axis] = uint32(d.Groups[axis]), uint32(d.Group[axis])
	}
	var err error
	if d.Overlaps && !d.Continues && len(b.wave) == 1 && b.overlapped != 0 {
		err = b.addOverlapping(node)
	} else {
		err = addNode(b, cuGraphAddKernelNode, node, d.Continues)
	}
	if d.Overlaps {
		b.overlapped = b.wave[len(b.wave)-1]
	}
	return err
}

// edge is CUgraphEdgeData.
type edge struct {
	_                      structs.HostLayout
	fromPort, toPort, kind uint8
	_                      [5]uint8
}

// addOverlapping starts a wave with a kernel that is launched early, and itself waits for the one before it.
func (b *builder) addOverlapping(node *kernelNode) error {
	const programmatic = 1 // both a port and a kind of edge
	from, early := b.wave, &edge{fromPort: programmatic, kind: programmatic}
	b.wave = nil
	err := addNode(b, cuGraphAddKernelNode, node, false)
	if b.before = from; err != nil {
		return err
	}
	defer runtime.KeepAlive(early)
	return b.call(cuGraphAddDependencies, b.graph, native.Address(&from[0]), native.Address(&b.wave[0]), native.Address(early), 1)
}

func (b *builder) Copy(dst, src engine.Region) error {
	side := func(r engine.Region) copySide {
		const unified = 4
		return copySide{memoryType: unified, address: r.Address(), pitch: uintptr(r.Size), height: 1}
	}
	return addNode(b, cuGraphAddMemcpyNode, &copyNode{src: side(src), dst: side(dst), width: uintptr(dst.Size), height: 1, depth: 1}, false)
}

func (b *builder) Clear(dst engine.Region) error {
	return addNode(b, cuGraphAddMemsetNode, &clearNode{address: dst.Address(), pitch: uintptr(dst.Size), elementSize: 4, width: uintptr(dst.Size / 4), height: 1}, false)
}

type recording struct {
	primary
	handle uintptr
}

// Record implements engine.Backend.
func (b *backend) Record(fill func(engine.Recorder) error) (engine.Recording, error) {
	graph, err := b.create(cuGraphCreate, 0)
	if err != nil {
		return nil, err
	}
	defer b.try(cuGraphDestroy, graph)
	if err := fill(&builder{backend: b, graph: graph}); err != nil {
		return nil, err
	}
	handle, err := b.create(cuGraphInstantiateWithFlags, graph, 0)
	if err != nil {
		return nil, err
	}
	return &recording{b.primary, handle}, nil
}

func (r *recording) Free() { r.try(cuGraphExecDestroy, r.handle) }
