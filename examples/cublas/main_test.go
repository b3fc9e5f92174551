package main

import (
	"errors"
	"testing"

	"github.com/gokiln/kiln"
)

func TestProduct(t *testing.T) {
	dev, err := kiln.OpenDevice("cuda:0")
	if err != nil {
		t.Skip(err)
	}
	defer dev.Close()
	for _, n := range []int{1, 37, 1024} {
		product, err := compute(n)
		if errors.Is(err, errNoBLAS) {
			t.Skip(err)
		}
		if err == nil {
			err = check(product, n)
		}
		if err != nil {
			t.Errorf("size %d: %v", n, err)
		}
	}
}

func TestCheckRefusesAWrongProduct(t *testing.T) {
	if check(make([]float32, 37*37), 37) == nil {
		t.Error("a product of zeros passed")
	}
}
