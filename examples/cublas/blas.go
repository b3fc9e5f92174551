//go:build linux && (amd64 || arm64)

package main

import (
	"fmt"

	"github.com/ebitengine/purego"
)

// blas is a cuBLAS handle, with the functions that use it.
type blas struct {
	handle  uintptr
	destroy func(handle uintptr) int32
	sgemm   func(handle uintptr, transposeA, transposeB, m, n, k int32,
		alpha *float32, a uint64, strideA int32, b uint64, strideB int32, beta *float32, c uint64, strideC int32) int32
}

func status(call string, code int32) error {
	if code != 0 {
		return fmt.Errorf("%s failed with status %d", call, code)
	}
	return nil
}

func loadBLAS() (uintptr, error) {
	for _, name := range []string{"libcublas.so", "libcublas.so.13", "libcublas.so.12", "libcublas.so.11"} {
		if library, err := purego.Dlopen(name, purego.RTLD_NOW); err == nil {
			return library, nil
		}
	}
	return 0, errNoBLAS
}

// openBLAS returns a handle that queues its work on the stream.
func openBLAS(stream uintptr) (*blas, error) {
	library, err := loadBLAS()
	if err != nil {
		return nil, err
	}
	var (
		b         blas
		create    func(handle *uintptr) int32
		setStream func(handle, stream uintptr) int32
	)
	purego.RegisterLibFunc(&create, library, "cublasCreate_v2")
	purego.RegisterLibFunc(&setStream, library, "cublasSetStream_v2")
	purego.RegisterLibFunc(&b.destroy, library, "cublasDestroy_v2")
	purego.RegisterLibFunc(&b.sgemm, library, "cublasSgemm_v2")
	if err := status("cublasCreate", create(&b.handle)); err != nil {
		return nil, err
	}
	if err := status("cublasSetStream", setStream(b.handle, stream)); err != nil {
		b.close()
		return nil, err
	}
	return &b, nil
}

// multiply queues product = x*y, for n by n matrices that are stored by rows.
// cuBLAS stores them by columns, so it is given the factors in the other order.
func (b *blas) multiply(n int, x, y, product uint64) error {
	size, one, zero := int32(n), float32(1), float32(0)
	return status("cublasSgemm", b.sgemm(b.handle, 0, 0, size, size, size, &one, y, size, x, size, &zero, product, size))
}

func (b *blas) close() { b.destroy(b.handle) }
