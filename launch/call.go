package launch

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/cputhread"
	"github.com/gokiln/kiln/internal/runtime/host"
)

// A Call is one launch. [Elements] or [Groups] starts it, [Value], [Slice] and [Pointer] add its
// arguments in order, and one of the Run methods ends it and returns the first error.
type Call host.Call

func (c *Call) inner() *host.Call { return (*host.Call)(c) }

// Elements starts the launch of an element kernel, whose extent has one to three axes.
func Elements(q kiln.Queue, k *Kernel, variant int, extent ...int) *Call {
	size, rank := [3]int{1, 1, 1}, min(len(extent), 3)
	for axis := range rank {
		size[axis] = extent[axis]
	}
	return k.begin(q, variant, rank, size[0], size[1], size[2])
}

// Groups starts the launch of a group kernel.
func Groups(q kiln.Queue, k *Kernel, variant int, grid kiln.Grid) *Call {
	return k.begin(q, variant, 0, grid.X, grid.Y, grid.Z)
}

func (k *Kernel) begin(q kiln.Queue, variant, rank, x, y, z int) *Call {
	kernel, image, err := k.variant(variant)
	c := host.Begin(q, kernel, rank, x, y, z)
	c.SetImage(image)
	c.Fail(err)
	return (*Call)(c)
}

// NoInstance returns the error for type arguments that the kernel's directives do not list
// together. They are the parameters of F, a function type.
func NoInstance[F any](k *Kernel) error {
	return fmt.Errorf("kiln: launch %s: the types %s are %w together: add a //kiln:kernel line that lists them",
		k.Name, reflect.TypeFor[F]().String()[len("func"):], kiln.ErrUnsupported)
}

// Value adds an argument that holds no pointers.
func Value[T any](c *Call, v *T) {
	c.inner().Value(unsafe.Slice((*byte)(unsafe.Pointer(v)), unsafe.Sizeof(*v)), int(unsafe.Alignof(*v)))
}

// An Access is what a kernel may do to a buffer.
type Access bool

// The kinds of access.
const (
	Reads  Access = false
	Writes Access = true
)

func viewOf[T any](b *kiln.Buffer[T]) *host.View {
	if b == nil {
		return nil
	}
	return host.ViewOf(b)
}

// Slice adds an argument that the kernel sees as a slice or a string.
func Slice[T any](c *Call, name string, b *kiln.Buffer[T], access Access) {
	c.inner().Buffer(name, viewOf(b), bool(access))
}

// Pointer adds an argument that the kernel sees as a pointer.
func Pointer[T any](c *Call, name string, b *kiln.Buffer[T], access Access) {
	Slice(c, name, b, access)
	checkPointer(c, name, b)
}

func checkPointer[T any](c *Call, name string, b *kiln.Buffer[T]) {
	if b != nil && b.Len() != 1 {
		c.inner().Fail(fmt.Errorf("argument %s: a pointer needs a buffer of length 1, not %d; Slice picks one element", name, b.Len()))
	}
}

// OnCPU reports whether the call is valid so far, and must end in RunElements, RunRows or RunGroups.
func (c *Call) OnCPU() bool { return c.inner().OnCPU() }

// Run ends a call that is not on the CPU.
func (c *Call) Run() error { return c.inner().Run(nil) }

// RunElements ends a call of one axis on the CPU. Loop runs the indices from lo up to hi.
func (c *Call) RunElements(loop func(lo, hi int)) error {
	return c.inner().Run(&elements{c.inner().Extent(), loop})
}

// RunRows is like RunElements for two or three axes. Loop runs a part of the row at y and z.
func (c *Call) RunRows(loop func(lo, hi, y, z int)) error {
	return c.inner().Run(&rows{c.inner().Extent(), loop})
}

// RunGroups ends a call on the CPU, with groups of x by y by z threads.
func (c *Call) RunGroups(x, y, z int, thread func(gpu.Thread)) error {
	return c.inner().Run(&groups{cputhread.Grid{Groups: c.inner().Extent(), Size: [3]int{x, y, z}}, thread})
}

// Locate is deferred by a loop over indices, with the X that it has come to and the other axes. It notes them in a panic.
func Locate(x *int, rest ...int) {
	if value := recover(); value != nil {
		fault := cputhread.Describe(value)
		fault.Place = abi.AtIndex(append([]int{*x}, rest...)...)
		panic(cputhread.Described{Fault: fault})
	}
}

type elements struct {
	extent [3]int
	loop   func(lo, hi int)
}

func volume(size [3]int) int { return size[0] * size[1] * size[2] }

func (e *elements) Units() int { return volume(e.extent) }

func (e *elements) Run(lo, hi int) error {
	e.loop(lo, hi)
	return nil
}

type rows struct {
	extent [3]int
	loop   func(lo, hi, y, z int)
}

func (r *rows) Units() int { return volume(r.extent) }

func (r *rows) Run(lo, hi int) error {
	width, height := r.extent[0], r.extent[1]
	x, y, z := lo%width, lo/width%height, lo/width/height
	for left := hi - lo; left > 0; x = 0 {
		n := min(width-x, left)
		r.loop(x, x+n, y, z)
		left -= n
		if y++; y == height {
			y, z = 0, z+1
		}
	}
	return nil
}

type groups struct {
	grid   cputhread.Grid
	thread func(gpu.Thread)
}

func (g *groups) Units() int { return volume(g.grid.Groups) }

func (g *groups) Run(lo, hi int) error { return cputhread.Run(g.grid, lo, hi, g.thread) }

// HostPointer returns the first element of a buffer that a call on the CPU has been given.
func HostPointer[T any](b *kiln.Buffer[T]) *T { return (*T)(host.Pointer(viewOf(b))) }

// HostSlice is like [HostPointer], for all the elements.
func HostSlice[T any](b *kiln.Buffer[T]) []T { return unsafe.Slice(HostPointer(b), b.Len()) }

// HostString is like [HostPointer], for a string.
func HostString(b *kiln.Buffer[byte]) string { return unsafe.String(HostPointer(b), b.Len()) }

// Field returns the field at an offset in s, for a field that another package does not export.
func Field[F, S any](s *S, offset uintptr) *F { return (*F)(unsafe.Add(unsafe.Pointer(s), offset)) }
