package spirv_test

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/spirv"
)

func ExampleCompile() {
	b := ir.NewElementKernel("fill", 1)
	b.Store(b.Output("x", ir.F32), b.Index(0), b.Scalar("value", ir.F32))
	k, err := b.Finish()
	if err != nil {
		log.Fatal(err)
	}
	m, err := spirv.Compile(k, spirv.Options{ABI: spirv.Descriptor})
	if err != nil {
		log.Fatal(err)
	}
	// m.Words goes to vkCreateShaderModule, and m.JSON says how to launch it.
	var launch struct{ Format, Rank int }
	err = json.Unmarshal(m.JSON, &launch)
	fmt.Printf("%#x %+v %v\n", m.Words[0], launch, err)
	// Output: 0x7230203 {Format:1 Rank:1} <nil>
}
