package ir_test

import (
	"fmt"
	"log"

	"github.com/gokiln/kiln/ir"
)

func ExampleBuilder() {
	b := ir.NewElementKernel("square", 1)
	x := b.Output("x", ir.F32)
	i := b.Index(0)
	v := b.Load(x, i)
	b.Store(x, i, b.Mul(v, v))
	k, err := b.Finish()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(k)
	// Output:
	// kiln ir 1
	//
	// kernel square rank 1 {
	// 	buffer @x: f32
	// 	%0: i64 = index 0
	// 	%1: f32 = load @x[%0]
	// 	%2: f32 = mul %1, %1
	// 	store @x[%0], %2
	// 	return
	// }
}

func ExampleParse() {
	kernels, err := ir.Parse("clear.kir", []byte(`kiln ir 1
kernel clear rank 1 {
	buffer @x: u32
	%i: i64 = index 0
	store @x[%i], u32(0)
}`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(kernels[0].Name, kernels[0].Params[0].Mem.Elem, ir.Verify(kernels[0]))
	// Output: clear u32 <nil>
}
