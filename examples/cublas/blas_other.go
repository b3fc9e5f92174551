//go:build !(linux && (amd64 || arm64))

package main

import "fmt"

type blas struct{}

func openBLAS(uintptr) (*blas, error) {
	return nil, fmt.Errorf("%w: this example loads it only on Linux", errNoBLAS)
}

func (*blas) multiply(int, uint64, uint64, uint64) error { return errNoBLAS }

func (*blas) close() {}
