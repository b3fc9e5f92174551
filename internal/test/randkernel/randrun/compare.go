package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"sync"

	"github.com/gokiln/kiln/internal/test/kerneltest"
	"github.com/gokiln/kiln/internal/test/randkernel"
)

const progressEvery = 100 // kernels

// A run is what its workers have found.
type run struct {
	mu     sync.Mutex
	tally  randkernel.Tally
	failed int
}

func compare() (err error) {
	var r run
	var all sync.WaitGroup
	metal := &kerneltest.Metal{Optimize: true}
	defer metal.Close()
	work := make(chan *randkernel.Kernel)
	for range *workers {
		// Each opens the devices anew, since a fault belongs to a whole queue.
		executors, err := open(metal)
		if err != nil {
			return err
		}
		all.Go(func() {
			for k := range work {
				r.try(k, executors)
			}
		})
	}
	err = feed(work, metal)
	all.Wait()
	r.tally.Print(os.Stdout)
	if r.failed > 0 {
		err = errors.Join(err, fmt.Errorf("%d kernels differ from Go", r.failed))
	}
	return err
}

func open(metal *kerneltest.Metal) (executors []kerneltest.Executor, err error) {
	if *devices {
		if executors, _, err = kerneltest.Devices(); err != nil {
			return nil, err
		}
	}
	if *stages {
		executors = append(randkernel.Stages(), executors...)
	}
	if *onCPU {
		executors = append(executors, kerneltest.MachineCode(32)...)
	}
	if *onMetal {
		executors = append(executors, metal.Executor())
	}
	if len(executors) == 0 {
		return nil, errors.New("there is nothing to run the kernels on")
	}
	return executors, nil
}

func feed(work chan<- *randkernel.Kernel, metal *kerneltest.Metal) error {
	defer close(work)
	for kernels, err := range batches() {
		if err == nil && *onMetal {
			err = randkernel.PrepareMetal(metal, kernels)
		}
		if err != nil {
			return err
		}
		for i := range kernels {
			work <- &kernels[i]
		}
	}
	return nil
}

func (r *run) try(k *randkernel.Kernel, executors []kerneltest.Executor) {
	if *verbose {
		log.Println("seed", k.Seed)
	}
	var tally randkernel.Tally
	f := tally.Try(k, executors)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tally.Add(&tally)
	if f != nil {
		fmt.Println(f)
		if errors.Is(f.Err, kerneltest.ErrHung) {
			log.Fatal("giving up: that kernel still holds its device")
		}
		r.failed++
		if r.failed <= *shrinks && *replayDir == "" {
			shrink(f)
		}
	}
	if r.tally.Kernels%progressEvery == 0 {
		log.Printf("%d kernels tried, %d failed; agreed: %v", r.tally.Kernels, r.failed, r.tally.Agreed)
	}
}

func shrink(f *randkernel.Failure) {
	p, f, err := randkernel.Shrink(f)
	if err != nil {
		log.Println("shrinking stopped early:", err)
	}
	fmt.Printf("shrunk to:\n%s// %s\n%v\n\n", p.File(""), p.Case(""), f)
}
