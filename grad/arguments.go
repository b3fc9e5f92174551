package grad

import (
	"cmp"
	"reflect"
	"slices"
	"unsafe"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/abi/params"
	"github.com/gokiln/kiln/internal/compiler/adjoint"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

const (
	defaultUndoLimit = 1 << 12
	maxUndoLimit     = 1 << 30
)

func (r *launchReversal) run(p *Pass) {
	for _, g := range r.gradient {
		r.launch(p, g)
	}
}

func (r *launchReversal) launch(p *Pass, g gradient) {
	grid := r.extent
	if g.Share != [3]int{} {
		for axis, size := range g.Share {
			grid[axis] = (grid[axis] + size - 1) / size
		}
	}
	args := make([]any, len(g.Args))
	for i, arg := range g.Args {
		args[i] = r.argument(p, arg, g.Kernel.Params[i], grid)
	}
	if !g.Logs {
		g.compiled.Launch(p.step, grid[:cmp.Or(g.Kernel.Rank, 3)], args...)
		return
	}
	set := func(kind adjoint.ArgKind, value any) {
		if i := slices.Index(g.Args, adjoint.Arg{Kind: kind}); i >= 0 {
			args[i] = value
		}
	}
	units, threadsInUnit := grid[0]*grid[1]*grid[2], max(edit.Threads(g.Kernel), 1)
	together, entries := p.shareLog(units, threadsInUnit)
	set(adjoint.Log, kiln.Temp[uint64](p.step, together*threadsInUnit*entries*adjoint.LogEntry/8))
	set(adjoint.LogThreads, together*threadsInUnit)
	set(adjoint.LogEntries, entries)
	for first := 0; first < units; first += together {
		set(adjoint.First, first)
		g.compiled.Launch(p.step, []int{min(together, units-first)}, args...)
	}
}

// shareLog divides the memory for undo logs. It returns how many indices or groups run together, and the entries for each thread.
func (p *Pass) shareLog(units, threadsInUnit int) (together, entries int) {
	device := p.step.Device().Info()
	bytes := min(device.Memory/64, 1<<30) // which a queue keeps for the next time
	if device.Driver == "cpu" || device.Software {
		bytes = min(bytes, 64<<20) // as few threads run at once
	}
	room, least := int(bytes/adjoint.LogEntry), cmp.Or(p.tape.UndoLimit, defaultUndoLimit)
	together = min(units, max(room/least/threadsInUnit, 1))
	return together, max(least, min(room/(together*threadsInUnit), 1<<22))
}

func (r *launchReversal) argument(p *Pass, arg adjoint.Arg, param ir.Param, grid [3]int) any {
	switch arg.Kind {
	case adjoint.Same:
		size, _ := params.Slot(param)
		return valueOf(param, r.args[r.offsets[arg.Of]:][:size])
	case adjoint.Length:
		_, length := abi.ReadBuffer(r.args, r.offsets[arg.Of])
		return int64(length)
	case adjoint.Address:
		address, _ := abi.ReadBuffer(r.args, r.offsets[arg.Of])
		return address
	case adjoint.Start:
		return r.spans[arg.Of].lo - aligned(r.spanOfClass(r.classes[arg.Of].Class)).lo
	case adjoint.Extent:
		return r.extent[arg.Of]
	case adjoint.Groups:
		return grid[arg.Of]
	case adjoint.Kept, adjoint.Copied, adjoint.Shadow:
		return words(p.step, r.memory(p, arg), param.Mem.Stride)
	}
	return nil
}

func (r *launchReversal) memory(p *Pass, arg adjoint.Arg) *kiln.Buffer[byte] {
	s := r.spanOfClass(arg.Of)
	if s.size() == 0 {
		return nil
	}
	if slices.ContainsFunc(r.classes[arg.Of+1:], func(b adjoint.Buffer) bool { return b.Class == arg.Of }) {
		s = aligned(s)
	}
	if arg.Kind == adjoint.Shadow {
		return p.shadowOf(s)
	}
	kept := r.kept[arg.Of].part(s)
	if arg.Kind == adjoint.Kept {
		return kept
	}
	copied := kiln.Temp[byte](p.step, kept.Len())
	kiln.Copy(p.step, copied, kept)
	return copied
}

// scalarTypes has a Go type that package jit takes for each of the IR's.
var scalarTypes = map[ir.Type]reflect.Type{
	ir.Bool: reflect.TypeFor[bool](), ir.F32: reflect.TypeFor[float32](), ir.F64: reflect.TypeFor[float64](),
	ir.I8: reflect.TypeFor[int8](), ir.I16: reflect.TypeFor[int16](), ir.I32: reflect.TypeFor[int32](), ir.I64: reflect.TypeFor[int64](),
	ir.U8: reflect.TypeFor[uint8](), ir.U16: reflect.TypeFor[uint16](), ir.U32: reflect.TypeFor[uint32](), ir.U64: reflect.TypeFor[uint64](),
}

// valueOf returns the argument that some bytes of an argument block stand for.
func valueOf(param ir.Param, bytes []byte) any {
	if param.Value == nil {
		return bytes
	}
	value := reflect.New(cmp.Or(scalarTypes[param.Value.Type], scalarTypes[param.Value.Type.Unsigned()]))
	copy(unsafe.Slice((*byte)(value.UnsafePointer()), len(bytes)), bytes)
	return value.Elem().Interface()
}
