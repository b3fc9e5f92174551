package jit

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"unsafe"

	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/abi/params"
	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/runtime/host"
	"github.com/gokiln/kiln/ir"
)

// pass adds the arguments to call. On the CPU device it also returns them for the interpreter.
func (k *Kernel) pass(call *host.Call, args []any) (onCPU []interp.Arg, err error) {
	declared := k.source.Params
	if len(args) != len(declared) {
		return nil, fmt.Errorf("the kernel has %d parameters, but the launch gives %d", len(declared), len(args))
	}
	for i, p := range declared {
		name := p.Name
		if name == "" {
			name = strconv.Itoa(i + 1)
		}
		var arg interp.Arg
		size, align := params.Slot(p)
		switch {
		case p.Value != nil:
			var bytes [8]byte
			arg.Bits, err = scalarBits(p.Value.Type, args[i])
			binary.LittleEndian.PutUint64(bytes[:], arg.Bits)
			call.Value(bytes[:size], align)
		case p.Mem.Space == ir.Argument:
			arg.Bytes, err = arrayBytes(p.Mem, args[i])
			call.Value(arg.Bytes, align)
		default:
			arg, err = passBuffer(call, name, p.Mem, args[i])
		}
		if err != nil {
			return nil, fmt.Errorf("argument %s: %w", name, err)
		}
		if call.OnCPU() {
			onCPU = append(onCPU, arg)
		}
	}
	return onCPU, nil
}

var kinds = [reflect.UnsafePointer + 1]ir.Type{
	reflect.Bool: ir.Bool, reflect.Float32: ir.F32, reflect.Float64: ir.F64,
	reflect.Int8: ir.I8, reflect.Int16: ir.I16, reflect.Int32: ir.I32, reflect.Int64: ir.I64, reflect.Int: ir.I64,
	reflect.Uint8: ir.U8, reflect.Uint16: ir.U16, reflect.Uint32: ir.U32, reflect.Uint64: ir.U64, reflect.Uint: ir.U64,
	reflect.Uintptr: ir.U64,
}

var smallFloats = map[reflect.Type]ir.Type{
	reflect.TypeFor[gpu.Float16](): ir.F16, reflect.TypeFor[gpu.BFloat16](): ir.BF16,
	reflect.TypeFor[gpu.Float8E4M3](): ir.F8E4M3, reflect.TypeFor[gpu.Float8E5M2](): ir.F8E5M2,
}

// scalarType returns the IR's type for a Go type, or Void if it has none.
func scalarType(t reflect.Type) ir.Type {
	switch {
	case t == nil:
		return ir.Void
	case t.Kind() == reflect.Struct:
		return smallFloats[t]
	}
	return kinds[t.Kind()]
}

func stands(given, want ir.Type) bool {
	return given == want || want.IsFloat() && want.Bits() < 32 && given == want.Unsigned()
}

func scalarBits(want ir.Type, arg any) (uint64, error) {
	// These are the types that untyped constants take.
	n, isInt := arg.(int)
	x, isFloat := arg.(float64)
	switch {
	case isInt && want.IsInt():
		bits := uint64(n) & arith.Mask(want)
		return bits, inRange(arith.Extend(want, bits) == int64(n) && (n >= 0 || want.IsSigned()), want, arg)
	case (isInt || isFloat) && want.IsFloat():
		bits := arith.Format(want).Encode(x)
		if isInt {
			bits = arith.Eval(ir.OpConvert, want, ir.I64, uint64(n))
		}
		rounded := arith.Format(want).Decode(bits)
		return bits, inRange(rounded-rounded == 0 || x-x != 0, want, arg)
	case !stands(scalarType(reflect.TypeOf(arg)), want):
		return 0, fmt.Errorf("got %T, want %v", arg, want)
	}
	v := reflect.ValueOf(arg)
	if v.Kind() == reflect.Struct {
		v = v.Field(0)
	}
	switch {
	case v.CanInt():
		return uint64(v.Int()) & arith.Mask(want), nil
	case v.CanUint():
		return v.Uint(), nil
	case want == ir.F32:
		return uint64(math.Float32bits(float32(v.Float()))), nil
	case want == ir.F64:
		return math.Float64bits(v.Float()), nil
	case v.Bool():
		return 1, nil
	}
	return 0, nil
}

func inRange(ok bool, want ir.Type, arg any) error {
	if !ok {
		return fmt.Errorf("%v does not fit %v", arg, want)
	}
	return nil
}

// arrayBytes returns a copy, since the caller may reuse its argument at once.
func arrayBytes(m *ir.Memory, arg any) ([]byte, error) {
	bytes, isBytes := arg.([]byte)
	if t := reflect.TypeOf(arg); !isBytes {
		if t == nil || holdsPointers(t) {
			return nil, fmt.Errorf("got %T, want a value of %d bytes that holds no pointers", arg, m.Size())
		}
		held := reflect.New(t)
		held.Elem().Set(reflect.ValueOf(arg))
		bytes = unsafe.Slice((*byte)(held.UnsafePointer()), t.Size())
	}
	if int64(len(bytes)) != m.Size() {
		return nil, fmt.Errorf("got %T of %d bytes, want %d", arg, len(bytes), m.Size())
	}
	return slices.Clone(bytes), nil
}

func holdsPointers(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return holdsPointers(t.Elem())
	case reflect.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return holdsPointers(f.Type) })
	}
	return t.Kind() > reflect.Complex128
}

func passBuffer(call *host.Call, name string, m *ir.Memory, arg any) (interp.Arg, error) {
	view, err := viewOf(m, arg)
	if err != nil {
		return interp.Arg{}, err
	}
	call.Buffer(name, view, !m.ReadOnly)
	if view == nil || !call.OnCPU() {
		return interp.Arg{}, nil
	}
	n := host.Len(view)
	return interp.Arg{Bits: uint64(n), Bytes: unsafe.Slice((*byte)(host.Pointer(view)), int64(n)*m.Stride)}, nil
}

func viewOf(m *ir.Memory, arg any) (*host.View, error) {
	buffer, ok := arg.(host.Viewer)
	v := reflect.ValueOf(arg)
	switch {
	case arg == nil:
		return nil, nil
	case !ok || v.Kind() != reflect.Pointer:
		return nil, fmt.Errorf("got %T, want a *kiln.Buffer of %v", arg, m.Elem)
	case v.IsNil():
		return nil, nil
	}
	view := host.ViewOf(buffer)
	address, err := host.Locate(view)
	given, lane := elementType(arg), m.Elem.Scalar()
	switch {
	case err != nil || address == 0:
		return view, nil // closed or empty, which the call sees for itself
	case host.Stride(view) != m.Stride:
		return nil, fmt.Errorf("the elements of %T have %d bytes, want %d; kiln.View gives a buffer another type", arg, host.Stride(view), m.Stride)
	case given != ir.Void && m.Stride == int64(lane.Size()) && !stands(given, lane):
		return nil, fmt.Errorf("got a buffer of %v, want %v; kiln.View gives a buffer another type", given, lane)
	case address%uint64(lane.Size()) != 0:
		return nil, errors.New("the buffer does not start at a multiple of the size of " + lane.String())
	}
	return view, nil
}

var elementTypes sync.Map // from the reflect.Type of a buffer to an ir.Type

// elementType returns the scalar type of a buffer's elements, or Void if they are of another kind.
func elementType(buffer any) ir.Type {
	t := reflect.TypeOf(buffer)
	known, ok := elementTypes.Load(t)
	if !ok {
		known = ir.Void
		if at, ok := t.MethodByName("At"); ok && at.Type.NumOut() > 0 {
			known = scalarType(at.Type.Out(0))
		}
		elementTypes.Store(t, known)
	}
	return known.(ir.Type)
}
