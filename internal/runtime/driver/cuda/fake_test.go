//go:build linux && (amd64 || arm64)

package cuda

import (
	"encoding/binary"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"unsafe"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver/native"
	"github.com/gokiln/kiln/internal/test/drivertest"
)

// A fake is a library that does all work at once in Go, and knows only the kernel of package
// drivertest and the one that copies. It objects to dead handles, and to threads that are not ready for a call.
type fake struct {
	t *testing.T

	mu      sync.Mutex
	threads map[int]*fakeThread
	objects map[uintptr]*fakeObject // by handle or address
	last    uintptr
}

type fakeThread struct {
	contexts []uintptr
	mode     int32
}

type fakeObject struct {
	memory []byte
	spills bool     // of a module
	nodes  []func() // of a graph
}

const fakeContext = 77

func newFake(t *testing.T) *fake {
	return &fake{t: t, threads: map[int]*fakeThread{}, objects: map[uintptr]*fakeObject{}}
}

func bytesAt[N uintptr | uint64](address, size N) []byte {
	return unsafe.Slice(native.Pointer[byte](uintptr(address)), size)
}

func set[T any](address uintptr, value T) { *native.Pointer[T](address) = value }

func (k *fake) call(f function, a []uintptr) result {
	k.mu.Lock()
	defer k.mu.Unlock()
	thread := k.threads[syscall.Gettid()]
	if thread == nil {
		thread = &fakeThread{contexts: []uintptr{0}}
		k.threads[syscall.Gettid()] = thread
	}
	current := &thread.contexts[len(thread.contexts)-1]
	switch f {
	case cuInit, cuGetErrorName, cuGetErrorString, cuDeviceGet, cuDeviceGetName:
	case cuDriverGetVersion:
		set[int32](a[0], loopVersion)
	case cuDeviceGetCount:
		set[int32](a[0], 1)
	case cuDeviceTotalMem:
		set[int64](a[0], 1<<32)
	case cuDeviceGetAttribute:
		set[int32](a[0], 1024)
	case cuDevicePrimaryCtxRetain:
		set[uintptr](a[0], fakeContext)
	case cuCtxGetCurrent:
		set(a[0], *current)
	case cuCtxSetCurrent:
		*current = a[0]
	case cuCtxPushCurrent:
		thread.contexts = append(thread.contexts, a[0])
	case cuCtxPopCurrent:
		thread.contexts = thread.contexts[:len(thread.contexts)-1]
	case cuThreadExchangeStreamCaptureMode:
		mode := native.Pointer[int32](a[0])
		thread.mode, *mode = *mode, thread.mode
	default:
		if *current != fakeContext && !f.frees() {
			return invalidContext
		}
		if thread.mode != relaxed && !slices.Contains([]function{cuLaunchKernel, cuLaunchKernelEx, cuMemcpyAsync, cuMemsetD32Async}, f) && !f.frees() {
			k.t.Errorf("%s could spoil another thread's capture", symbols[f])
		}
		k.work(f, a)
	}
	return success
}

func (k *fake) use(handle uintptr) *fakeObject {
	if k.objects[handle] == nil {
		k.t.Errorf("handle %#x is not alive", handle)
		return new(fakeObject)
	}
	return k.objects[handle]
}

func (k *fake) create(out uintptr, o *fakeObject) {
	k.last++
	handle := k.last
	if o.memory != nil {
		handle = native.Address(&o.memory[0])
	}
	k.objects[handle] = o
	set(out, handle)
}

func (k *fake) work(f function, a []uintptr) {
	addNode := func(node func()) {
		k.use(a[1]).nodes = append(k.use(a[1]).nodes, node)
		set[uintptr](a[0], 1)
	}
	switch f {
	case cuMemAlloc, cuMemHostAlloc:
		memory, err := syscall.Mmap(-1, 0, int(a[1]), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
		if err != nil {
			panic(err)
		}
		k.create(a[0], &fakeObject{memory: memory})
	case cuModuleLoadDataEx:
		k.create(a[0], &fakeObject{spills: strings.Contains(native.GoString(native.Pointer[byte](a[1])), "// spills")})
	case cuStreamCreate, cuEventCreate, cuGraphCreate:
		k.create(a[0], new(fakeObject))
	case cuGraphInstantiateWithFlags:
		k.create(a[0], &fakeObject{nodes: k.use(a[1]).nodes})
	case cuMemHostGetDevicePointer, cuModuleGetFunction:
		k.use(a[1])
		set(a[0], a[1])
	case cuMemcpyAsync:
		k.use(a[3])
		copy(bytesAt(a[0], a[2]), bytesAt(a[1], a[2]))
	case cuMemsetD32Async:
		k.use(a[3])
		clear(bytesAt(a[0], min(4*a[2], 1<<20))) // the test looks no further, and pages are slow to touch
	case cuLaunchKernel:
		k.use(a[8])
		k.kernel(a[0], *native.Pointer[*byte](a[9]))()
	case cuLaunchKernelEx:
		config := native.Pointer[launchConfig](a[0])
		k.use(config.stream)
		k.use(a[1])
		args := *native.Pointer[*[3]uint64](a[2])
		size := min(args[2], 4*uint64(config.groups[0]*config.group[0]))
		copy(bytesAt(args[0], size), bytesAt(args[1], size))
	case cuGraphAddKernelNode:
		node := native.Pointer[kernelNode](a[4])
		addNode(k.kernel(node.function, *node.parameters))
	case cuGraphAddMemcpyNode:
		node := *native.Pointer[copyNode](a[4])
		addNode(func() {
			copy(bytesAt(node.dst.address, uint64(node.width)), bytesAt(node.src.address, uint64(node.width)))
		})
	case cuGraphAddMemsetNode:
		node := *native.Pointer[clearNode](a[4])
		addNode(func() { clear(bytesAt(node.address, uint64(node.width)*uint64(node.elementSize))) })
	case cuGraphLaunch:
		k.use(a[1])
		for _, node := range k.use(a[0]).nodes {
			node()
		}
	case cuEventRecord, cuStreamWaitEvent:
		k.use(a[0])
		k.use(a[1])
	case cuEventElapsedTime:
		k.use(a[1])
		k.use(a[2])
	case cuEventQuery, cuStreamSynchronize:
		k.use(a[0])
	case cuMemFree, cuMemFreeHost, cuModuleUnload, cuStreamDestroy, cuEventDestroy, cuGraphDestroy, cuGraphExecDestroy:
		if memory := k.use(a[0]).memory; memory != nil {
			_ = syscall.Munmap(memory)
		}
		delete(k.objects, a[0])
	default:
		k.t.Errorf("the fake lacks %s", symbols[f])
	}
}

// kernel returns a launch along one axis and of one round.
func (k *fake) kernel(module uintptr, block *byte) func() {
	args, le, spills := slices.Clone(unsafe.Slice(block, 88)), binary.LittleEndian, k.use(module).spills
	return func() {
		gate, report := bytesAt(le.Uint64(args[abi.GateOffset:]), abi.GateSize), bytesAt(le.Uint64(args[abi.ReportOffset:]), abi.ReportLog)
		out, last := bytesAt(le.Uint64(args[64:]), 4*le.Uint64(args[72:])), args[80:]
		if spills {
			last = bytesAt(le.Uint64(last), drivertest.SpillSize)[drivertest.SpillSize-8:]
		}
		for i := 0; i < int(le.Uint64(args[abi.ExtentOffset(0):])) && le.Uint32(gate) == 0; i++ {
			if 4*i < len(out) {
				le.PutUint32(out[4*i:], le.Uint32(out[4*i:])*3+le.Uint32(last)+uint32(i))
				continue
			}
			copy(gate, args[abi.LaunchOffset:][:4])
			copy(report[abi.ReportProgram:], args[abi.ProgramOffset:][:4])
			le.PutUint32(report[abi.ReportSite:], 1)
		}
	}
}
