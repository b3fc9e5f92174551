package main

import (
	"fmt"
	"runtime"
	"time"

	"github.com/gokiln/kiln/internal/compiler/opt"
	"github.com/gokiln/kiln/internal/test/kerneltest"
	"github.com/gokiln/kiln/internal/test/randkernel"
)

func reduceOne() error {
	for kernels, err := range batches() {
		if err != nil {
			return err
		}
		for _, k := range kernels {
			if k.Seed == *firstSeed {
				return reduceKernel(&k)
			}
		}
	}
	return fmt.Errorf("no kernel has the seed %d", *firstSeed)
}

func reduceKernel(k *randkernel.Kernel) error {
	var openings []kerneltest.Executor
	for range min(runtime.GOMAXPROCS(0), 8) {
		devices, _, err := kerneltest.Devices()
		if err != nil {
			return err
		}
		f := new(randkernel.Tally).Try(k, devices)
		if f == nil {
			return fmt.Errorf("seed %d agrees with Go on every device", k.Seed)
		}
		openings = append(openings, f.Executor)
	}
	compiled, err := kerneltest.Parse("kernel", k.IR)
	if err != nil {
		return err
	}
	opt.Simplify(compiled)
	fmt.Print(randkernel.Reduce(compiled, &k.Trial.Launch, openings, time.Now().Add(*reduce)))
	return nil
}
