// Randrun compares Kiln with the Go compiler on random kernels, at each stage and on each device.
//
//	go run ./internal/test/randkernel/randrun -n 10000
//
// From -seed 1000000000 on, every kernel has a heap and recursion.
// For a machine without Go, build this program, save batches with -save, and carry both there
// for -replay. Back where there is Go, -seed S -n 1 shrinks a failure and -print shows its source.
// A failure that only that machine's device shows is cut down there by -replay DIR -seed S -reduce 30s.
package main

import (
	"flag"
	"fmt"
	"iter"
	"log"
	"os"
	"path/filepath"
	"runtime"

	"github.com/gokiln/kiln/internal/test/randkernel"
)

var (
	count     = flag.Int("n", 1000, "how many kernels")
	firstSeed = flag.Uint64("seed", 1, "the first kernel's seed; the others follow it")
	batchSize = flag.Int("batch", 250, "kernels in one Go package")
	workers   = flag.Int("j", runtime.GOMAXPROCS(0), "how many kernels to try at once")
	shrinks   = flag.Int("shrink", 1, "how many failures to shrink")
	stages    = flag.Bool("stages", true, "run in the interpreter, before and after lowering")
	devices   = flag.Bool("devices", true, "run on every GPU driver's devices")
	onCPU     = flag.Bool("cpu", true, "run as machine code, in each instruction set that this processor has")
	onMetal   = flag.Bool("metal", false, "also compile to Metal libraries, and run those on the CPU through LLVM's optimiser")
	saveDir   = flag.String("save", "", "write the batches to this `folder`, and run nothing")
	replayDir = flag.String("replay", "", "run the batches in this `folder`")
	reduce    = flag.Duration("reduce", 0, "with -replay, spend this long on cutting down the IR of the kernel that -seed names")
	show      = flag.Bool("print", false, "print the kernels, and run nothing")
	verbose   = flag.Bool("v", false, "name each seed before it runs, to find one that crashes a driver")
)

func main() {
	flag.Parse()
	if flag.NArg() > 0 || *count < 1 || *batchSize < 1 || *workers < 1 {
		flag.Usage()
		os.Exit(2)
	}
	log.SetFlags(log.Ltime)
	job := compare
	if *show {
		job = printAll
	} else if *saveDir != "" {
		job = save
	} else if *reduce > 0 {
		job = reduceOne
	}
	if err := job(); err != nil {
		log.Fatal(err)
	}
}

func printAll() error {
	for _, p := range randkernel.Generate(*firstSeed, *count) {
		fmt.Printf("%s// %s\n\n", p.File(""), p.Case(""))
	}
	return nil
}

func save() error {
	if err := os.MkdirAll(*saveDir, 0o777); err != nil {
		return err
	}
	for kernels, err := range batches() {
		if err == nil {
			err = randkernel.Save(filepath.Join(*saveDir, fmt.Sprintf("%08d.batch", kernels[0].Seed)), kernels)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func batches() iter.Seq2[[]randkernel.Kernel, error] {
	return func(yield func([]randkernel.Kernel, error) bool) {
		if *replayDir == "" {
			for done := 0; done < *count; done += *batchSize {
				if !yield(randkernel.Build(randkernel.Generate(*firstSeed+uint64(done), min(*batchSize, *count-done)))) {
					return
				}
			}
			return
		}
		paths, _ := filepath.Glob(filepath.Join(*replayDir, "*.batch"))
		if len(paths) == 0 {
			yield(nil, fmt.Errorf("%s holds no saved batches", *replayDir))
		}
		for i := 0; i < len(paths) && yield(randkernel.Load(paths[i])); i++ {
		}
	}
}
