// Package jit runs kernels that a program builds with package ir, on any Kiln device.
//
// A kernel is compiled for a device when it is first launched there, or by [Kernel.Load].
// The device "cpu" runs it as vector code, and "go" in an interpreter. Both check every access.
package jit

import (
	"crypto/sha256"
	"fmt"
	"io"
	"sync"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/internal/backend/target"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/host"
	"github.com/gokiln/kiln/ir"
)

func init() { tiles.Link() }

// A Kernel is ready to launch on any device, from any number of goroutines.
type Kernel struct {
	source      *ir.Kernel
	compiled    *driver.Kernel // which devices hold, and so must not lead back to this Kernel
	holder      host.Holder
	interpreted func() (*interp.Program, error)
}

// Compile checks k and returns it in the form that can be launched. It keeps no reference to k.
// Kernels with the same content, places included, give the same Kernel and so share their code.
// The garbage collector frees that, on every device, once the Kernel and the graphs that launch it are dropped.
// Pass what varies from launch to launch as parameters.
func Compile(k *ir.Kernel) (*Kernel, error) {
	if err := ir.Verify(k); err != nil {
		return nil, err
	}
	key := content(k)
	if found := cache.find(key); found != nil {
		return found, nil
	}
	if err := lower.Check(k); err != nil {
		return nil, err
	}
	return cache.add(key, newKernel(k.Clone(), key)), nil
}

func content(k *ir.Kernel) [sha256.Size]byte {
	hash := sha256.New()
	io.WriteString(hash, k.String())
	// The text leaves out places in IR text, but faults and races name them.
	for v := range k.Body.All() {
		if v.Op == ir.OpCheck || v.Mem != nil {
			fmt.Fprintf(hash, "%q", v.Pos)
		}
	}
	return [sha256.Size]byte(hash.Sum(nil))
}

func newKernel(source *ir.Kernel, digest [sha256.Size]byte) *Kernel {
	for _, m := range source.Arrays {
		m.Data = append([]byte(nil), m.Data...)
	}
	code := &target.Kernel{
		Digest: func() [sha256.Size]byte { return digest },
		Source: func() (*ir.Kernel, error) { return source, nil },
		// Nothing says that the IR checks its indices, and on a CPU a stray one would reach Go's heap.
		Confine: true,
	}
	// A race is reported by its places.
	checked := &target.Kernel{Source: func() (*ir.Kernel, error) { return placed(source), nil }}
	return &Kernel{
		source:      source,
		compiled:    &driver.Kernel{Name: source.Name, Compile: code.Compile, Inspect: checked.Inspect, Fuser: code},
		interpreted: sync.OnceValues(func() (*interp.Program, error) { return interpret(source) }),
	}
}

// placed returns k, or if it names no source, a copy whose places are the lines of its text.
func placed(k *ir.Kernel) *ir.Kernel {
	for v := range k.Body.All() {
		if v.Pos != nil {
			return k
		}
	}
	if parsed, err := ir.Parse(k.Name+".String()", []byte(k.String())); err == nil {
		return parsed[0]
	}
	return k
}

// Load compiles the kernel for q's device now, so that the first launch there does not have to.
// If the kernel is past one of the device's limits, the error names it and wraps [kiln.ErrUnsupported].
func (k *Kernel) Load(q kiln.Queue) error {
	// An empty launch does all but run.
	call := k.begin(q, [3]int{})
	if call.OnCPU() {
		_, err := k.programFor(q)
		call.Fail(err)
	}
	return call.Run(nil)
}

// Launch queues a run of the kernel, and returns at once as a generated launcher does.
//
// For an element kernel, extent has the number of indices along each of its axes. For a group
// kernel it has the number of groups along one to three axes, or is nil for the kernel's own Grid.
//
// There is one argument for each parameter. A buffer takes a *[kiln.Buffer] of its element type,
// or nil. Small floats are the types of package gpu or the unsigned integers of their size, and
// vectors and records are any type of their size. A scalar takes its own Go type; an int or a
// float64 also does, if it is in range and an integer is not asked to hold a float. An argument
// array takes a value of its size that holds no pointers, or a []byte of that length.
func (k *Kernel) Launch(q kiln.Queue, extent []int, args ...any) error {
	size, err := k.size(extent)
	call := k.begin(q, size)
	call.Fail(err)
	onCPU, err := k.pass(call, args)
	call.Fail(err)
	var job driver.HostKernel
	if call.OnCPU() {
		job, err = k.bind(q, size, onCPU)
		call.Fail(err)
	}
	return call.Run(job)
}

func (k *Kernel) begin(q kiln.Queue, size [3]int) *host.Call {
	call := host.Begin(q, k.compiled, k.source.Rank, size[0], size[1], size[2])
	call.HeldBy(&k.holder)
	return call
}

func (k *Kernel) size(extent []int) ([3]int, error) {
	size := [3]int{1, 1, 1}
	copy(size[:], extent)
	switch rank, grid := k.source.Rank, k.source.Grid; {
	case rank > 0 && len(extent) != rank:
		return size, fmt.Errorf("the kernel has rank %d, but the extent is %v", rank, extent)
	case len(extent) > len(size):
		return size, fmt.Errorf("the grid %v has more than three axes", extent)
	case len(extent) == 0 && grid == [3]int{}:
		return size, fmt.Errorf("the kernel carries no grid, so the launch must give one")
	case len(extent) == 0:
		return grid, nil
	}
	return size, nil
}
