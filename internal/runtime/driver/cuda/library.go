package cuda

import (
	"fmt"

	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/native"
)

// A function is an entry of the driver's library.
type function int

const (
	cuInit function = iota
	cuDriverGetVersion
	cuGetErrorName
	cuGetErrorString
	cuDeviceGetCount
	cuDeviceGet
	cuDeviceGetName
	cuDeviceTotalMem
	cuDeviceGetAttribute
	cuDevicePrimaryCtxRetain
	cuCtxGetCurrent
	cuCtxSetCurrent
	cuCtxPushCurrent
	cuCtxPopCurrent
	cuThreadExchangeStreamCaptureMode
	cuMemAlloc
	cuMemHostAlloc
	cuMemHostGetDevicePointer
	cuPointerGetAttribute
	cuMemcpyAsync
	cuMemsetD32Async
	cuModuleLoadDataEx
	cuModuleGetFunction
	cuFuncSetAttribute
	cuLaunchKernel
	cuStreamCreate
	cuStreamWaitEvent
	cuEventCreate
	cuEventRecord
	cuEventQuery
	cuEventElapsedTime
	cuGraphCreate
	cuGraphAddKernelNode
	cuGraphAddMemcpyNode
	cuGraphAddMemsetNode
	cuGraphInstantiateWithFlags
	cuGraphAddDependencies
	cuGraphLaunch
	cuGraphAddNode
	cuGraphConditionalHandleCreate
	cuTensorMapEncodeTiled
	cuLaunchKernelEx

	// These end or free something, and name it by a handle that knows its context.
	cuStreamSynchronize
	cuMemFree
	cuMemFreeHost
	cuModuleUnload
	cuStreamDestroy
	cuEventDestroy
	cuGraphDestroy
	cuGraphExecDestroy
	functionCount
)

func (f function) frees() bool { return f >= cuStreamSynchronize }

// onlyQueues reports whether the function just adds work to its stream, which no other thread's capture minds.
func (f function) onlyQueues() bool {
	return f == cuLaunchKernel || f == cuLaunchKernelEx || f == cuMemcpyAsync || f == cuMemsetD32Async
}

// optional reports whether an older driver may lack the function.
func (f function) optional() bool {
	return f == cuGraphAddDependencies || f == cuGraphAddNode || f == cuGraphConditionalHandleCreate || f == cuTensorMapEncodeTiled || f == cuLaunchKernelEx
}

// A name without a suffix may be an older function with narrower arguments.
var symbols = [functionCount]string{
	cuInit:                            "cuInit",
	cuDriverGetVersion:                "cuDriverGetVersion",
	cuGetErrorName:                    "cuGetErrorName",
	cuGetErrorString:                  "cuGetErrorString",
	cuDeviceGetCount:                  "cuDeviceGetCount",
	cuDeviceGet:                       "cuDeviceGet",
	cuDeviceGetName:                   "cuDeviceGetName",
	cuDeviceTotalMem:                  "cuDeviceTotalMem_v2",
	cuDeviceGetAttribute:              "cuDeviceGetAttribute",
	cuDevicePrimaryCtxRetain:          "cuDevicePrimaryCtxRetain",
	cuCtxGetCurrent:                   "cuCtxGetCurrent",
	cuCtxSetCurrent:                   "cuCtxSetCurrent",
	cuCtxPushCurrent:                  "cuCtxPushCurrent_v2",
	cuCtxPopCurrent:                   "cuCtxPopCurrent_v2",
	cuThreadExchangeStreamCaptureMode: "cuThreadExchangeStreamCaptureMode",
	cuMemAlloc:                        "cuMemAlloc_v2",
	cuMemFree:                         "cuMemFree_v2",
	cuMemHostAlloc:                    "cuMemHostAlloc",
	cuMemFreeHost:                     "cuMemFreeHost",
	cuMemHostGetDevicePointer:         "cuMemHostGetDevicePointer_v2",
	cuPointerGetAttribute:             "cuPointerGetAttribute",
	cuMemcpyAsync:                     "cuMemcpyAsync",
	cuMemsetD32Async:                  "cuMemsetD32Async",
	cuModuleLoadDataEx:                "cuModuleLoadDataEx",
	cuModuleGetFunction:               "cuModuleGetFunction",
	cuFuncSetAttribute:                "cuFuncSetAttribute",
	cuModuleUnload:                    "cuModuleUnload",
	cuLaunchKernel:                    "cuLaunchKernel",
	cuLaunchKernelEx:                  "cuLaunchKernelEx",
	cuStreamCreate:                    "cuStreamCreate",
	cuStreamDestroy:                   "cuStreamDestroy_v2",
	cuStreamSynchronize:               "cuStreamSynchronize",
	cuStreamWaitEvent:                 "cuStreamWaitEvent",
	cuEventCreate:                     "cuEventCreate",
	cuEventRecord:                     "cuEventRecord",
	cuEventQuery:                      "cuEventQuery",
	cuEventElapsedTime:                "cuEventElapsedTime",
	cuEventDestroy:                    "cuEventDestroy_v2",
	cuGraphCreate:                     "cuGraphCreate",
	cuGraphDestroy:                    "cuGraphDestroy",
	cuGraphAddKernelNode:              "cuGraphAddKernelNode", // the first version, which CUDA 11 has too
	cuGraphAddMemcpyNode:              "cuGraphAddMemcpyNode",
	cuGraphAddMemsetNode:              "cuGraphAddMemsetNode",
	cuGraphInstantiateWithFlags:       "cuGraphInstantiateWithFlags",
	cuGraphAddDependencies:            "cuGraphAddDependencies_v2",
	cuGraphLaunch:                     "cuGraphLaunch",
	cuGraphAddNode:                    "cuGraphAddNode",
	cuGraphConditionalHandleCreate:    "cuGraphConditionalHandleCreate",
	cuTensorMapEncodeTiled:            "cuTensorMapEncodeTiled",
	cuGraphExecDestroy:                "cuGraphExecDestroy",
}

// A result is a CUresult.
type result int32

const (
	success               result = 0
	outOfMemory           result = 2
	noDevice              result = 100
	invalidContext        result = 201
	unsupportedPTXVersion result = 222
	invalidHandle         result = 400
	contextIsDestroyed    result = 709
	notReady              result = 600
)

// kind returns the error of package driver that the result stands for, if any.
func (r result) kind() error {
	switch r {
	case outOfMemory:
		return driver.ErrOutOfMemory
	case 4, 46, contextIsDestroyed, // the driver has shut down, or the device or context is gone
		214, 220, 226, // hardware errors
		700, 702, 710, 714, 715, 716, 717, 718, 719, 721, // a kernel crashed, which ends its context
		810, 999: // the server ended this client; cause unknown
		return driver.ErrDeviceLost
	}
	return nil
}

// A library holds the address of each function.
//
// A pointer that a call is given comes from native.Address, and must be used or kept alive after it.
type library [functionCount]uintptr

func (l *library) try(f function, args ...uintptr) result {
	return result(native.Call32(l[f], args...))
}

func (l *library) call(f function, args ...uintptr) error { return l.check(f, l.try(f, args...)) }

func (l *library) check(f function, r result) error {
	if r == success {
		return nil
	}
	var name, text *byte
	l.try(cuGetErrorName, uintptr(r), native.Address(&name))
	l.try(cuGetErrorString, uintptr(r), native.Address(&text))
	detail := fmt.Sprintf("%s: %s, %s", symbols[f], native.GoString(name), native.GoString(text))
	if name == nil {
		detail = fmt.Sprintf("%s: CUDA error %d", symbols[f], r)
	}
	return &callError{r, detail}
}

type callError struct {
	result result
	detail string
}

func (e *callError) Unwrap() error { return e.result.kind() }

func (e *callError) Error() string {
	if kind := e.Unwrap(); kind != nil {
		return fmt.Sprintf("%v (%s)", kind, e.detail)
	}
	return e.detail
}
