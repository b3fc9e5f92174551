// Package vk is the part of Vulkan's C interface that Kiln uses.
//
// Names are Vulkan's, less their prefixes. A command takes no allocator, and returns an error for
// a negative result. Whatever a command is given a pointer to is moved to the heap.
package vk

//go:generate go run ./gen $VULKAN_SDK/share/vulkan/registry/vk.xml vk_gen.go

import (
	"fmt"
	"runtime"
	"structs"
	"unsafe"

	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/native"
)

// Bool is VkBool32.
type Bool uint32

// True is VK_TRUE.
const True Bool = 1

// Version packs a version of the API.
func Version(major, minor uint32) uint32 { return major<<22 | minor<<12 }

// A Loader is the address of vkGetInstanceProcAddr.
type Loader uintptr

// OpenLoader loads the system's Vulkan library.
func OpenLoader() (Loader, error) {
	names := []string{"libvulkan.so.1", "libvulkan.so"}
	switch runtime.GOOS {
	case "windows":
		names = []string{"vulkan-1.dll"}
	case "darwin":
		names = nil
		for _, library := range []string{"libvulkan.1.dylib", "libMoltenVK.dylib"} {
			names = append(names, library, "/opt/homebrew/lib/"+library, "/usr/local/lib/"+library)
		}
	}
	library, err := native.Open(names...)
	if err != nil {
		return 0, err
	}
	if entry := library.Symbol("vkGetInstanceProcAddr"); entry != 0 {
		return Loader(entry), nil
	}
	return 0, fmt.Errorf("%s lacks vkGetInstanceProcAddr", names[0])
}

// Find returns the address of a function, or 0. Instance 0 has those that make an instance.
func (l Loader) Find(instance Instance, name string) uintptr {
	text := native.CString(name)
	defer runtime.KeepAlive(text)
	return native.Call(uintptr(l), uintptr(instance), native.Address(text))
}

// Commands returns the functions of an instance and its devices.
func (l Loader) Commands(instance Instance) *Commands {
	return Resolve(func(name string) uintptr { return l.Find(instance, name) })
}

// An Error is a command's failure.
type Error struct {
	Command string
	Result  Result
}

func check(command string, result Result) error {
	if result >= 0 {
		return nil
	}
	return &Error{command, result}
}

func (e *Error) Error() string {
	name, ok := resultNames[e.Result]
	if !ok {
		name = fmt.Sprint("VkResult ", int32(e.Result))
	}
	if kind := e.Unwrap(); kind != nil {
		return fmt.Sprintf("%v (%s: %s)", kind, e.Command, name)
	}
	return e.Command + ": " + name
}

// Unwrap returns the error of package driver that the result stands for, if any.
func (e *Error) Unwrap() error {
	switch e.Result {
	case ErrorOutOfHostMemory, ErrorOutOfDeviceMemory, ErrorTooManyObjects, ErrorMemoryMapFailed:
		return driver.ErrOutOfMemory
	case ErrorDeviceLost:
		return driver.ErrDeviceLost
	}
	return nil
}

// linked marks a structure that starts as a link does, and so has this type's alignment already.
// It forbids ==, so that no program carries code to compare them.
type linked struct {
	_ structs.HostLayout
	_ [0]func()
}

// chained is a pointer to a structure that starts as a link does. Functions are generic over
// the pointer, and not the structure, so that all their instances share one body.
type chained interface{ structureType() StructureType }

type link struct {
	sType StructureType
	next  unsafe.Pointer
}

func linkOf[P chained](p P) *link { return *(**link)(unsafe.Pointer(&p)) }

// New sets the SType of a structure, and returns it.
func New[P chained](p P) P {
	linkOf(p).sType = p.structureType()
	return p
}

// Chain is New, and puts the structure at the front of a chain.
func Chain[P chained](next *unsafe.Pointer, p P) P {
	l := linkOf(New(p))
	l.next, *next = *next, unsafe.Pointer(l)
	return p
}

// List calls a command that returns an array twice: for the length, and for the elements.
func List[T any](command func(count *uint32, elements *T) error) ([]T, error) {
	var count uint32
	if err := command(&count, nil); err != nil || count == 0 {
		return nil, err
	}
	elements := make([]T, count)
	if err := command(&count, &elements[0]); err != nil {
		return nil, err
	}
	return elements[:count], nil
}

// Strings returns a C array of C strings, and its length.
func Strings(texts []string) (uint32, **byte) {
	pointers := make([]*byte, len(texts)+1)
	for i, text := range texts {
		pointers[i] = native.CString(text)
	}
	return uint32(len(texts)), &pointers[0]
}

// ChainIf is Chain if the device knows the structure, and otherwise returns it as it is.
func ChainIf[P chained](next *unsafe.Pointer, p P, known bool) P {
	if !known {
		return p
	}
	return Chain(next, p)
}
