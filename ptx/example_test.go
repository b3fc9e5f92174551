package ptx_test

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/ptx"
)

func ExampleCompile() {
	b := ir.NewElementKernel("fill", 1)
	b.Store(b.Output("x", ir.F32), b.Index(0), b.Scalar("value", ir.F32))
	k, err := b.Finish()
	if err != nil {
		log.Fatal(err)
	}
	m, err := ptx.Compile(k, ptx.Options{})
	if err != nil {
		log.Fatal(err)
	}
	// m.Text goes to cuModuleLoadData, and m.JSON says how to launch it.
	var launch struct{ Format, Rank int }
	err = json.Unmarshal(m.JSON, &launch)
	fmt.Printf("%s %+v %v\n", m.Entry, launch, err)
	// Output: fill {Format:1 Rank:1} <nil>
}
