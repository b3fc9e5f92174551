package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver/engine"
	"github.com/gokiln/kiln/internal/runtime/driver/native"
)

// A backend is an opened device. Calls that free something ignore their result:
// they fail only once the context has ended, and has taken everything with it.
type backend struct {
	primary
	card *card

	mu      sync.Mutex
	streams []*stream
	modules map[engine.Pipeline]uintptr
	origin  uintptr // of all tensors, once there is one

	compiling sync.Mutex
	own       map[*abi.Program]engine.Pipeline // this package's kernels, once they are needed
}

// Alloc implements engine.Backend.
func (b *backend) Alloc(place engine.Place, size int64) (*engine.Block, error) {
	if place == engine.OnDevice {
		address, err := b.create(cuMemAlloc, uintptr(size))
		if err != nil {
			return nil, err
		}
		return &engine.Block{Address: uint64(address)}, nil
	}
	const mappedToDevice = 2
	host, err := b.create(cuMemHostAlloc, uintptr(size), mappedToDevice)
	if err != nil {
		return nil, err
	}
	address, err := b.create(cuMemHostGetDevicePointer, host, 0)
	if err != nil {
		b.try(cuMemFreeHost, host)
		return nil, err
	}
	return &engine.Block{Address: uint64(address), Host: unsafe.Slice(native.Pointer[byte](host), size)}, nil
}

// Free implements engine.Backend.
func (b *backend) Free(block *engine.Block) {
	if block.Host != nil {
		b.try(cuMemFreeHost, native.Address(&block.Host[0]))
	} else {
		b.try(cuMemFree, uintptr(block.Address))
	}
}

// Compile implements engine.Backend. The driver keeps its own cache on disk.
func (b *backend) Compile(p *abi.Program) (engine.Pipeline, error) {
	const errorLog, errorLogSize = 5, 6 // values of CUjit_option
	code, entry, log := slices.Concat(p.Code, []byte{0}), native.CString(p.Entry), make([]byte, 8<<10)
	options, values := [...]uint32{errorLog, errorLogSize}, [...]uintptr{native.Address(&log[0]), uintptr(len(log) - 1)}
	defer runtime.KeepAlive([]any{code, entry, &options, &values})
	module, err := b.create(cuModuleLoadDataEx, native.Address(&code[0]), uintptr(len(options)), native.Address(&options), native.Address(&values))
	if err != nil {
		return 0, compileError(err, native.GoString(&log[0]))
	}
	kernel, err := b.create(cuModuleGetFunction, module, native.Address(entry))
	if bytes := dynamicShared(p.Shared); bytes > 0 && err == nil {
		const maxDynamicShared = 8 // a value of CUfunction_attribute
		err = b.call(cuFuncSetAttribute, kernel, maxDynamicShared, uintptr(bytes))
	}
	if err != nil {
		b.try(cuModuleUnload, module)
		return 0, fmt.Errorf("loading its entry %q: %w", p.Entry, err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.modules == nil {
		b.modules = map[engine.Pipeline]uintptr{}
	}
	b.modules[engine.Pipeline(kernel)] = module
	return engine.Pipeline(kernel), nil
}

// ownKernel compiles one of this package's kernels at its first use.
func (b *backend) ownKernel(p *abi.Program) (engine.Pipeline, error) {
	b.compiling.Lock()
	defer b.compiling.Unlock()
	var err error
	if b.own[p] == 0 {
		b.own[p], err = b.Compile(p)
	}
	return b.own[p], err
}

// Unload implements engine.Backend.
func (b *backend) Unload(p engine.Pipeline) {
	b.mu.Lock()
	module := b.modules[p]
	delete(b.modules, p)
	b.mu.Unlock()
	b.try(cuModuleUnload, module)
}

// dynamicShared returns how much of a program's shared memory its launches must ask for.
func dynamicShared(bytes int) int {
	if bytes > abi.StaticShared {
		return bytes
	}
	return 0
}

func compileError(err error, log string) error {
	what := "could not compile it"
	if e, ok := errors.AsType[*callError](err); ok && e.result == unsupportedPTXVersion {
		what = "is too old to compile it"
	}
	if log = strings.TrimSpace(log); log != "" {
		log = "\n" + log
	}
	return fmt.Errorf("the NVIDIA driver %s: %w%s", what, err, log)
}

// Check implements engine.Backend.
func (b *backend) Check() error { return nil }

// Drain implements engine.Backend.
func (b *backend) Drain() {
	for _, s := range b.streams {
		b.try(cuStreamSynchronize, s.handle)
	}
}

// Close implements engine.Backend.
func (b *backend) Close() {
	for _, s := range b.streams {
		s.destroy()
	}
	for _, module := range b.modules {
		b.try(cuModuleUnload, module)
	}
	if b.origin != 0 {
		b.try(cuMemFree, b.origin)
	}
}
