//go:build linux && (amd64 || arm64)

package metalsim

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/gokiln/kiln/internal/abi"
	compiler "github.com/gokiln/kiln/internal/backend/metal"
	"github.com/gokiln/kiln/internal/backend/target"
	"github.com/gokiln/kiln/internal/diskcache"
	"github.com/gokiln/kiln/internal/runtime/driver/metal"
	"github.com/gokiln/kiln/internal/runtime/driver/native"
	"github.com/gokiln/kiln/internal/runtime/host"
	"github.com/gokiln/kiln/internal/test/metalrun"
	"github.com/gokiln/kiln/metallib"
)

//go:embed c
var sources embed.FS

func init() {
	target.Register(abi.TargetMetal, compiler.ForDevice)
	host.Register(host.Metal, metal.StandIn(Symbol))
}

// Available returns an error if the stand-in cannot be built here.
func Available() error {
	_, err := library()
	return err
}

var library = sync.OnceValues(func() (uintptr, error) {
	if err := metalrun.Available(); err != nil {
		return 0, err
	}
	handle, err := load(nil, purego.RTLD_GLOBAL, func() ([]byte, error) {
		files, _ := fs.Sub(sources, "c")
		return metalrun.SharedRuntime(files)
	})
	if err != nil {
		return 0, err
	}
	address, err := purego.Dlsym(handle, "standin_compile")
	if err == nil {
		*native.Pointer[uintptr](address) = native.Callback(compile)
	}
	return handle, err
})

// Symbol returns the address of something in the stand-in, or 0.
func Symbol(name string) uintptr {
	handle, err := library()
	if err != nil {
		return 0
	}
	address, _ := purego.Dlsym(handle, name)
	return address
}

// built keeps shared libraries for tests that turn the cache on disk off.
var built sync.Map

// load opens the shared library that build makes of an input.
func load(input []byte, mode int, build func() ([]byte, error)) (uintptr, error) {
	key := sha256.Sum256(fmt.Appendf(nil, "metalsim %s %s", diskcache.BuildID(), input))
	once, _ := built.LoadOrStore(key, sync.OnceValues(func() ([]byte, error) {
		if code := diskcache.Get(key); code != nil {
			return code, nil
		}
		code, err := build()
		if err == nil {
			diskcache.Put(key, code)
		}
		return code, err
	}))
	code, err := once.(func() ([]byte, error))()
	if err != nil {
		return 0, err
	}
	file, err := os.CreateTemp("", "metalsim-*.so")
	if err != nil {
		return 0, err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(code)
	if err := errors.Join(err, file.Close()); err != nil {
		return 0, err
	}
	return purego.Dlopen(file.Name(), purego.RTLD_NOW|mode)
}

// compile is the stand-in's way to LLVM.
func compile(bytes *byte, size, macOS int, message *byte, room int) uintptr {
	handle, err := compileFor(unsafe.Slice(bytes, size), macOS)
	if err != nil {
		text := unsafe.Slice(message, room)
		text[copy(text[:room-1], err.Error())] = 0
	}
	return handle
}

func compileFor(code []byte, macOS int) (uintptr, error) {
	l, err := metallib.Parse(code)
	if err != nil {
		return 0, err
	}
	if needs := int(l.Deployment.Major); needs > macOS {
		return 0, fmt.Errorf("the library is for macOS %d, and this is %d", needs, macOS)
	}
	return load(code, purego.RTLD_LOCAL, func() ([]byte, error) { return metalrun.SharedKernels(code) })
}

// A Model is a kind of Mac.
type Model int

// The models, in the order of the stand-in's table.
const (
	AppleSilicon Model = iota // with macOS 15
	IntelMac                  // with a card that has its own memory, no matrices, and macOS 14
	VirtualMac                // which lists no device, but has a default one
)

// Driver returns a driver that finds a Mac of that model. The stand-in must be Available.
func (m Model) Driver() *metal.System {
	model := native.Pointer[int64](Symbol("standin_model"))
	defer func(usual int64) { *model = usual }(*model)
	*model = int64(m)
	system := metal.StandIn(Symbol)
	_, _ = system.Devices() // which keeps any error
	return system
}

var (
	saboteur    atomic.Pointer[func(call string) int]
	askSaboteur = native.Callback(func(call *byte) int { return (*saboteur.Load())(native.GoString(call)) })
)

// Sabotage has strikes asked about each call that can fail, until stop is called. An answer other
// than 0 fails the call, and for "commit" is the MTLCommandBufferError of that command buffer.
// With "registers" and "width" it is asked whether a pipeline has smaller limits than usual.
func Sabotage(strikes func(call string) int) (stop func()) {
	hook := native.Pointer[atomic.Uintptr](Symbol("standin_fails"))
	saboteur.Store(&strikes)
	hook.Store(askSaboteur)
	return func() { hook.Store(0) }
}

// Leak returns an error if an object is alive, other than a device that only the driver's list holds.
func Leak() error {
	if class := native.GoString(native.Pointer[byte](native.Call(Symbol("standin_leaks")))); class != "" {
		return fmt.Errorf("an object of %s is leaked", class)
	}
	return nil
}

var archive *byte // which C points to

// SetArchive names the file that the stand-in writes in place of every binary archive.
func SetArchive(path string) {
	archive = native.CString(path)
	*native.Pointer[uintptr](Symbol("standin_archive")) = native.Address(archive)
}
