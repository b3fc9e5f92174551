package metal_test

import (
	"fmt"
	"log"

	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/metal"
	"github.com/gokiln/kiln/metallib"
)

func ExampleBuilder() {
	b := ir.NewElementKernel("fill", 1)
	b.Store(b.Output("x", ir.F32), b.Index(0), b.Scalar("value", ir.F32))
	k, err := b.Finish()
	if err != nil {
		log.Fatal(err)
	}
	builder, err := metal.NewBuilder(metal.Options{})
	if err != nil {
		log.Fatal(err)
	}
	if err := builder.AddKernel(k); err != nil {
		log.Fatal(err)
	}
	library, err := builder.Library("kernels")
	if err != nil {
		log.Fatal(err)
	}
	// library.Bytes is a .metallib file, and library.JSON says how to bind the arguments.
	parsed, err := metallib.Parse(library.Bytes)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(parsed.Functions[0].Name, parsed.Functions[0].Type)
	// Output: fill kernel
}
