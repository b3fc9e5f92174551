package memprof_test

import (
	"fmt"
	"log"

	"github.com/gokiln/kiln/llvm/memprof"
	"github.com/gokiln/kiln/llvm/text"
)

// The allocation is cold when frame 2 has called its function, and not when frame 3 has.
func ExampleSetContexts() {
	m, err := text.Parse("new.ll", `
declare ptr @malloc(i64)
define ptr @new() {
  %p = call ptr @malloc(i64 8), !callsite !{i64 1}
  ret ptr %p
}`)
	if err != nil {
		log.Fatal(err)
	}
	err = memprof.SetContexts(m.Function("new").Blocks[0].Instrs[0], []memprof.Context{
		{Stack: []uint64{1, 2}, Tag: memprof.Cold},
		{Stack: []uint64{1, 3}, Tag: memprof.NotCold},
	})
	if err != nil {
		log.Fatal(err)
	}

	allocations, err := memprof.Allocations(m)
	if err != nil {
		log.Fatal(err)
	}
	for _, context := range allocations[0].Contexts {
		fmt.Println(context.Stack, context.Tag)
	}
	// Output:
	// [1 2] cold
	// [1 3] notcold
}
