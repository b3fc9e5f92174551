package target

import (
	"crypto/sha256"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/rehearsal"
	"github.com/gokiln/kiln/internal/diskcache"
	"github.com/gokiln/kiln/ir"
)

// A Kernel compiles its IR once for each kind of device, and keeps GPU code between runs.
type Kernel struct {
	// Digest sums up all that Source returns, places included.
	Digest func() [sha256.Size]byte
	// Source returns the verified IR. It is not called if the cache has the code.
	Source func() (*ir.Kernel, error)

	// Confine has a CPU check each access, for IR that may lack checks of its own.
	Confine bool

	prepared atomic.Value // for fusing; its type is hidden, to keep it out of programs that record no graph
	programs sync.Map     // from a device's description to its func() (*abi.Program, error)

	inspecting sync.Once
	inspection abi.Inspection
	inspectErr error
}

// Compile returns the code for a device. Any number of goroutines may call it.
func (k *Kernel) Compile(device abi.Target) (*abi.Program, error) {
	device.Machine.Confine = device.Machine.Confine || k.Confine && device.Name == abi.TargetCPU
	description := fmt.Sprint(device)
	once, _ := k.programs.LoadOrStore(description, sync.OnceValues(func() (*abi.Program, error) {
		return k.throughCache(device, description)
	}))
	return once.(func() (*abi.Program, error))()
}

func (k *Kernel) throughCache(device abi.Target, description string) (*abi.Program, error) {
	// Whoever watches the compiler wants it to run. Code for the CPU is never taken from a file.
	watched := os.Getenv("KILN_DUMP") != "" || os.Getenv("KILN_VERIFY") == "1"
	if watched || gpus[device.Name] == nil || compilerVersion() == "" {
		return k.compile(device)
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q %x", compilerVersion(), description, k.Digest()))
	if p := decode(diskcache.Get(key)); p != nil {
		return p, nil
	}
	p, err := k.compile(device)
	if err != nil {
		return nil, err
	}
	diskcache.Put(key, encode(p))
	return p, nil
}

// recoverAs turns a mistake of the compiler into an error, since it runs inside users' programs.
func recoverAs(err *error, target string) {
	if os.Getenv("KILN_TRACE") != "" {
		return
	}
	if r := recover(); r != nil {
		*err = fmt.Errorf("internal error in compiling for %s: %v (KILN_TRACE=1 shows where)", target, r)
	}
}

func (k *Kernel) compile(device abi.Target) (p *abi.Program, err error) {
	defer recoverAs(&err, device.Name)
	source, err := k.Source()
	if err != nil {
		return nil, err
	}
	return Compile(source, device)
}

// Inspect returns what the compiler knows of the kernel's use of memory. Any number of goroutines may call it.
func (k *Kernel) Inspect() (abi.Inspection, error) {
	k.inspecting.Do(func() { k.inspection, k.inspectErr = k.inspect() })
	return k.inspection, k.inspectErr
}

func (k *Kernel) inspect() (_ abi.Inspection, err error) {
	defer recoverAs(&err, "the interpreter")
	source, err := k.Source()
	if err != nil {
		return nil, err
	}
	p, err := rehearsal.Sliced(source)
	if err != nil {
		return nil, err
	}
	return p, nil
}
