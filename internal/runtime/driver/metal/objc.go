//go:build darwin || (linux && (amd64 || arm64))

package metal

import (
	"fmt"
	"runtime"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/gokiln/kiln/internal/runtime/driver/native"
)

// An object is an Objective-C id. Zero is nil.
//
// A method whose name starts with "new" returns an object that the caller must release. Any other
// returns one that lasts only until the pool around the call ends, unless it is retained.
type object uintptr

// A selector is a method's name.
type selector int

const (
	retain selector = iota
	release
	newInstance
	count
	objectAtIndex
	stringWithUTF8String
	utf8String
	fileURLWithPath
	errorCode
	localizedDescription

	deviceName
	supportsFamily
	hasUnifiedMemory
	recommendedMaxWorkingSetSize
	maxBufferLength
	maxThreadgroupMemoryLength
	newCommandQueue
	newSharedEvent
	newBuffer
	newBufferWithBytes
	newBufferWithBytesNoCopy
	newLibrary
	newPipeline
	newBinaryArchive

	newFunction
	maxTotalThreadsPerThreadgroup
	threadExecutionWidth
	contents
	setSignaledValue
	waitUntilSignaledValue
	setComputeFunction
	addComputePipelineFunctions
	serializeToURL

	commandBuffer
	computeCommandEncoder
	blitCommandEncoder
	encodeSignalEvent
	encodeWaitForEvent
	commit
	status
	commandError
	gpuStartTime
	gpuEndTime

	setComputePipelineState
	setBuffer
	setBytes
	dispatchThreadgroups
	copyFromBuffer
	fillBuffer
	endEncoding
	selectorCount
)

var selectorNames = [selectorCount]string{
	retain:               "retain",
	release:              "release",
	newInstance:          "new",
	count:                "count",
	objectAtIndex:        "objectAtIndex:",
	stringWithUTF8String: "stringWithUTF8String:",
	utf8String:           "UTF8String",
	fileURLWithPath:      "fileURLWithPath:",
	errorCode:            "code",
	localizedDescription: "localizedDescription",

	deviceName:                   "name",
	supportsFamily:               "supportsFamily:",
	hasUnifiedMemory:             "hasUnifiedMemory",
	recommendedMaxWorkingSetSize: "recommendedMaxWorkingSetSize",
	maxBufferLength:              "maxBufferLength",
	maxThreadgroupMemoryLength:   "maxThreadgroupMemoryLength",
	newCommandQueue:              "newCommandQueueWithMaxCommandBufferCount:",
	newSharedEvent:               "newSharedEvent",
	newBuffer:                    "newBufferWithLength:options:",
	newBufferWithBytes:           "newBufferWithBytes:length:options:",
	newBufferWithBytesNoCopy:     "newBufferWithBytesNoCopy:length:options:deallocator:",
	newLibrary:                   "newLibraryWithData:error:",
	newPipeline:                  "newComputePipelineStateWithFunction:error:",
	newBinaryArchive:             "newBinaryArchiveWithDescriptor:error:",

	newFunction:                   "newFunctionWithName:",
	maxTotalThreadsPerThreadgroup: "maxTotalThreadsPerThreadgroup",
	threadExecutionWidth:          "threadExecutionWidth",
	contents:                      "contents",
	setSignaledValue:              "setSignaledValue:",
	waitUntilSignaledValue:        "waitUntilSignaledValue:timeoutMS:",
	setComputeFunction:            "setComputeFunction:",
	addComputePipelineFunctions:   "addComputePipelineFunctionsWithDescriptor:error:",
	serializeToURL:                "serializeToURL:error:",

	commandBuffer:         "commandBuffer",
	computeCommandEncoder: "computeCommandEncoder",
	blitCommandEncoder:    "blitCommandEncoder",
	encodeSignalEvent:     "encodeSignalEvent:value:",
	encodeWaitForEvent:    "encodeWaitForEvent:value:",
	commit:                "commit",
	status:                "status",
	commandError:          "error",
	gpuStartTime:          "GPUStartTime",
	gpuEndTime:            "GPUEndTime",

	setComputePipelineState: "setComputePipelineState:",
	setBuffer:               "setBuffer:offset:atIndex:",
	setBytes:                "setBytes:length:atIndex:",
	dispatchThreadgroups:    "dispatchThreadgroups:threadsPerThreadgroup:",
	copyFromBuffer:          "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:",
	fillBuffer:              "fillBuffer:range:value:",
	endEncoding:             "endEncoding",
}

// frameworks holds the system's functions that the driver calls.
type frameworks struct {
	msgSend, getClass, registerName, pushPool, popPool uintptr
	copyAllDevices, createDefaultDevice                uintptr
	createData, releaseData, sysctl                    uintptr

	sendForDouble func(to object, selector uintptr) float64
	selectors     [selectorCount]uintptr
}

func newFrameworks(find func(symbol string) uintptr) (*frameworks, error) {
	f := new(frameworks)
	for symbol, address := range map[string]*uintptr{
		"objc_msgSend": &f.msgSend, "objc_getClass": &f.getClass, "sel_registerName": &f.registerName,
		"objc_autoreleasePoolPush": &f.pushPool, "objc_autoreleasePoolPop": &f.popPool,
		"MTLCopyAllDevices": &f.copyAllDevices, "MTLCreateSystemDefaultDevice": &f.createDefaultDevice,
		"dispatch_data_create": &f.createData, "dispatch_release": &f.releaseData, "sysctlbyname": &f.sysctl,
	} {
		if *address = find(symbol); *address == 0 {
			return nil, fmt.Errorf("the system's libraries lack %s", symbol)
		}
	}
	purego.RegisterFunc(&f.sendForDouble, f.msgSend)
	for s, name := range selectorNames {
		f.selectors[s] = callWithText(f.registerName, name)
	}
	return f, nil
}

func callWithText(function uintptr, text string) uintptr {
	chars := native.CString(text)
	defer runtime.KeepAlive(chars)
	return native.Call(function, native.Address(chars))
}

// A pool is an autorelease pool. It belongs to a thread, so the goroutine stays on that until it is popped.
// Every message is sent inside one: "defer f.pop(f.push())".
type pool uintptr

func (f *frameworks) push() pool {
	runtime.LockOSThread()
	return pool(native.Call(f.pushPool))
}

func (f *frameworks) pop(p pool) {
	native.Call(f.popPool, uintptr(p))
	runtime.UnlockOSThread()
}

// send calls a method whose arguments and result are integers or pointers. An NSRange counts as two.
func (f *frameworks) send(to object, s selector, args ...uintptr) uintptr {
	all := [12]uintptr{uintptr(to), f.selectors[s]}
	return native.Call(f.msgSend, all[:2+copy(all[2:], args)]...)
}

func (f *frameworks) object(to object, s selector, args ...uintptr) object {
	return object(f.send(to, s, args...))
}

// is calls a method that returns a BOOL, which fills only the lowest byte of its register.
func (f *frameworks) is(to object, s selector, args ...uintptr) bool {
	return uint8(f.send(to, s, args...)) != 0
}

func (f *frameworks) double(to object, s selector) float64 {
	return f.sendForDouble(to, f.selectors[s])
}

// An mtlSize is an MTLSize.
type mtlSize [3]uintptr

// sendSizes calls a method that takes two MTLSize. They must be on the heap, and the method may overwrite them.
func (f *frameworks) sendSizes(to object, s selector, sizes *[2]mtlSize) {
	a, b := &sizes[0], &sizes[1]
	if runtime.GOARCH == "arm64" { // which passes a large struct as the address of a copy
		f.send(to, s, native.Address(a), native.Address(b))
		return
	}
	// On amd64 it goes on the stack, as do the arguments that follow the six registers.
	f.send(to, s, 0, 0, 0, 0, a[0], a[1], a[2], b[0], b[1], b[2])
}

// release does nothing with nil, as any message does.
func (f *frameworks) release(o object) { f.send(o, release) }

func (f *frameworks) class(name string) object { return object(callWithText(f.getClass, name)) }

// string returns an autoreleased NSString. Metal throws an exception for nil, so that is an error.
func (f *frameworks) string(text string) (object, error) {
	chars := native.CString(text)
	defer runtime.KeepAlive(chars)
	return f.make(f.class("NSString"), stringWithUTF8String, native.Address(chars))
}

func (f *frameworks) text(nsString object) string {
	return native.GoString(native.Pointer[byte](f.send(nsString, utf8String)))
}

// make calls a method that returns nil if it fails, and does not say why.
func (f *frameworks) make(to object, s selector, args ...uintptr) (object, error) {
	if made := f.object(to, s, args...); made != 0 {
		return made, nil
	}
	return 0, fmt.Errorf("%s gave nil", selectorNames[s])
}

// try calls a method that takes an object and an NSError**, and returns nil or NO if it fails.
// Only the result says whether it did: the NSError may be a warning.
func (f *frameworks) try(to object, s selector, argument object) (object, error) {
	var failure object
	result := f.object(to, s, uintptr(argument), native.AddressOf(unsafe.Pointer(&failure)))
	if s == addComputePipelineFunctions || s == serializeToURL {
		result &= 0xff // a BOOL
	}
	if result == 0 {
		return 0, fmt.Errorf("%s: %s", selectorNames[s], f.describe(failure))
	}
	return result, nil
}

func (f *frameworks) describe(nsError object) string {
	if nsError == 0 {
		return "no reason is given"
	}
	return f.text(f.object(nsError, localizedDescription))
}
