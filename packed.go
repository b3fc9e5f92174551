package kiln

import (
	"context"
	"fmt"
	"reflect"
	"sync"
	"unsafe"

	"github.com/gokiln/kiln/internal/runtime/host"
)

var errCopyOfPacked = fmt.Errorf("kiln: copy: elements that hold pointers are %w, since those lead into their own buffer; download and upload them", ErrUnsupported)

var packedTypes sync.Map // of struct and array types, to whether they hold pointers

// isPacked reports whether a buffer of T also holds what its elements point to.
func isPacked[T any]() bool {
	t := reflect.TypeFor[T]()
	if t.Kind() != reflect.Struct && t.Kind() != reflect.Array {
		return pointerIn(t) != nil
	}
	holds, known := packedTypes.Load(t)
	if !known {
		holds = pointerIn(t) != nil
		packedTypes.Store(t, holds)
	}
	return holds.(bool)
}

func uploadPacked[T any](d *Device, src []T) (*Buffer[T], error) {
	b := new(Buffer[T])
	if err := host.UploadPacked(b.inner(), d.inner(), reflect.TypeFor[T](), unsafe.Pointer(unsafe.SliceData(src)), len(src)); err != nil {
		return nil, err
	}
	return b, nil
}

func write[T any](q *host.Queue, dst *Buffer[T], src []T) error {
	if isPacked[T]() {
		return q.WritePacked(dst.inner(), reflect.TypeFor[T](), unsafe.Pointer(unsafe.SliceData(src)), len(src))
	}
	return q.Write(dst.inner(), bytesOf(src), len(src))
}

func read[T any](ctx context.Context, q *host.Queue, dst []T, src *Buffer[T]) error {
	if !isPacked[T]() {
		return q.Read(ctx, bytesOf(dst), len(dst), src.inner())
	}
	values, err := q.ReadPacked(ctx, reflect.TypeFor[T](), len(dst), src.inner())
	if err == nil {
		copy(dst, unsafe.Slice((*T)(values), len(dst)))
	}
	return err
}
